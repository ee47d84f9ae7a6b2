"""How good a classifier's probabilities are: ROC, confusion and calibration."""
