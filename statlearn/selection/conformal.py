"""Prediction intervals from held-out errors: CV+ (Barber, Candès, Ramdas and Tibshirani 2021)."""

import math

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.inference.prediction import means_of
from statlearn.models.fit import Fit, live_call
from statlearn.resampling.folds import ROUNDING_SLACK
from statlearn.tables.table import Table

_HALVINGS = 60


def fold_means(fit: Fit, train: Index, test: Index, new: Table) -> Vector:
    """Of the new rows, by the model that a fold's rows give. Those are positions in the fit's table."""
    repeat = fit.search.held_out if fit.search is not None and fit.search.held_out else live_call(fit).held_out
    return repeat(train, test, lambda model, _: means_of(model, new))


def _ranked_sum(means: Matrix, errors: list[Vector], rank: int) -> Vector:
    """For each new row, the sum of this rank, among each fold's mean plus each of its sorted errors."""
    low, high = means.min(axis=0), means.max(axis=0) + max(own[-1] for own in errors)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        below = sum(np.searchsorted(own, middle - mean, "right") for own, mean in zip(errors, means, strict=True))
        low, high = np.where(below < rank, middle, low), np.where(below < rank, high, middle)
    return high


def rank_for(level: float, rows: int) -> int:
    if (rank := math.ceil(level * (rows + 1) - ROUNDING_SLACK)) > rows:
        raise DataError(
            f"level={level} needs {math.ceil(level / (1 - level) - ROUNDING_SLACK)} held-out rows, and there are "
            f"{rows}. Ask for a lower level."
        )
    return rank


def cv_plus(means: Matrix, errors: list[Vector], rank: int) -> tuple[Vector, Vector]:
    """The lower and upper ends, from folds x new rows of `means`, and each fold's held-out absolute errors."""
    ordered = [np.sort(own) for own in errors]
    return -_ranked_sum(-means, ordered, rank), _ranked_sum(means, ordered, rank)
