"""Regressions with absorbed fixed effects and instruments, as in R's fixest."""
