"""Covariances, intervals, tests and summaries of fitted models."""
