"""Designed experiments: analysis of variance, error strata, and comparisons of treatments."""
