"""The best linear model of each size."""
