"""Nonlinear least squares: nls, and its self-starting models."""
