"""The one loop over folds or resamples, and the sums that are made of its results."""
