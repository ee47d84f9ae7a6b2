"""Quantile regression, as in R's quantreg."""
