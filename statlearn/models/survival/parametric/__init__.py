"""Parametric models of times to an event: survreg."""
