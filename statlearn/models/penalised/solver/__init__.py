"""Elastic-net paths. The folds of a cross-validation are fitted side by side, and share their passes over the data."""
