"""The classifier inside svm. Importing this imports scikit-learn."""

import itertools

import numpy as np
from sklearn.svm import SVC

from statlearn.base.arrays import Matrix


class MarginSVC(SVC):
    """Scores a class by its worst margin against any other, so a class that wins all its pairs scores highest.

    SVC's own scores count votes. They jump at each boundary, where no calibration could then give even odds.
    """

    def decision_function(self, X: Matrix) -> Matrix:
        margins = super().decision_function(X)
        if margins.ndim == 1:
            return margins
        assert self.decision_function_shape == "ovo"
        worst = np.full((len(self.classes_), len(margins)), np.inf)
        for (first, second), margin in zip(itertools.combinations(range(len(worst)), 2), margins.T, strict=True):
            worst[first] = np.minimum(worst[first], margin)
            worst[second] = np.minimum(worst[second], -margin)
        return worst.T
