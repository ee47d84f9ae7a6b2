"""The Tweedie density for powers between 1 and 2, as a sum over the number of gamma amounts (Dunn and Smyth 2005)."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.threads import spans

# The terms form a bell. Sampled at most this many standard deviations apart, their sum is right to rounding.
_WIDEST_STRIDE = 0.8
_TERMS_EACH_SIDE = 24
_ROWS_AT_ONCE = 2000
_NODES = 14  # for each unit of the log dispersion


def saturated_tweedie(y: Vector, power: float, dispersion: float) -> tuple[Vector, Vector]:
    """The log density of each positive `y` when it is its own mean, and the slope of that in the log dispersion.

    >>> saturated_tweedie(np.array([2.0]), 1.5, 1.0)[0].round(3)
    array([-1.512])
    """
    shape = (2 - power) / (power - 1)  # of one amount
    densities, slopes = np.empty((2, len(y)))
    for rows in spans(len(y), _ROWS_AT_ONCE):
        rate = y[rows, None] ** (2 - power) / (dispersion * (2 - power))  # the mean number of amounts
        stride = np.maximum(np.floor(_WIDEST_STRIDE * np.sqrt(rate / (1 + shape))), 1)
        first = np.maximum(np.round(rate) - _TERMS_EACH_SIDE * stride, 1)
        counts = first + stride * np.arange(2 * _TERMS_EACH_SIDE + 1)
        poisson = counts * np.log(rate) - rate - special.gammaln(counts + 1)
        gamma = counts * shape * np.log(rate * shape) - rate * shape - special.gammaln(counts * shape)
        terms = poisson + gamma
        largest = terms.max(axis=1, keepdims=True)
        shares = np.exp(terms - largest)
        total = shares.sum(axis=1)
        densities[rows] = largest[:, 0] + np.log(total * stride[:, 0] / y[rows])
        slopes[rows] = (1 + shape) * np.vecdot(shares, rate - counts) / total
    return densities, slopes


class SaturatedLikelihood:
    """The log likelihood of a model that fits every row, as a function of the dispersion.

    A search asks for it thousands of times, so each stretch of the log dispersion is interpolated when first needed.
    `exact` gives a row for each of some dispersions: the log likelihood, and its slope.
    """

    def __init__(self, exact: Callable[[Vector], Matrix]) -> None:
        self.exact = exact
        self.pieces: dict[int, Matrix] = {}

    def _piece(self, start: int) -> Matrix:
        if start not in self.pieces:
            nodes = chebyshev.chebpts1(_NODES)
            self.pieces[start] = chebyshev.chebfit(nodes, self.exact(np.exp(start + (nodes + 1) / 2)), _NODES - 1)
        return self.pieces[start]

    def __call__(self, dispersion: Vector | float) -> tuple[Vector, Vector]:
        """The log likelihood, and its slope in the log dispersion."""
        logs = np.log(np.ravel(dispersion))
        starts, found = np.floor(logs), np.full((2, len(logs)), np.nan)
        for start in np.unique(starts[np.isfinite(starts)]):
            within = starts == start
            found[:, within] = chebyshev.chebval(2 * (logs[within] - start) - 1, self._piece(int(start)))
        values, slopes = found.reshape(2, *np.shape(dispersion))
        return values, slopes


class SaturatedTweedie(SaturatedLikelihood):
    def __init__(self, y: Vector, weights: Vector | None, power: float) -> None:
        super().__init__(self._sums)
        amounts, places = np.unique(y, return_inverse=True)
        self.amounts = amounts[amounts > 0]  # a zero that is its own mean is certain
        self.weights = np.bincount(places, weights)[amounts > 0]
        self.power = power

    def _sums(self, dispersions: Vector) -> Matrix:
        return np.array([np.dot(saturated_tweedie(self.amounts, self.power, one), self.weights) for one in dispersions])
