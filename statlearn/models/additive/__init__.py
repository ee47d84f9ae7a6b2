"""Additive models: penalised splines whose smoothness is estimated with the fit."""
