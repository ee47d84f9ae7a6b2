"""Models that stand on statsmodels: one adapter for any of its classes, and five under R's names."""
