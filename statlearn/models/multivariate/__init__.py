"""Linear models of several responses, and their multivariate tests."""
