"""Times to an event: curves, the log-rank test, and Cox and parametric models."""
