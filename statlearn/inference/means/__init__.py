"""Marginal means and trends, and their contrasts, tests, letters and plots, as in R's emmeans."""
