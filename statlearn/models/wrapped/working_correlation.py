"""geepack's estimates of a working correlation, in the form that statsmodels' GEE takes. Its own differ."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import Polynomial
from scipy.linalg import cho_factor, cho_solve, toeplitz
from statsmodels.genmod.cov_struct import CovStruct

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError

_GRID = np.linspace(-1, 1, 201)
_POLISHING_STEPS = 6


def _autocorrelation(sums: Matrix, pairs: Matrix) -> float:
    """The alpha whose powers are nearest, by least squares, to the products of residuals at each lag."""
    lags = np.arange(1, len(sums))
    squares = np.zeros(2 * len(sums))
    squares[2 * lags] = [np.trace(pairs, lag) for lag in lags]
    squares[lags] -= [2 * np.trace(sums, lag) for lag in lags]
    loss = Polynomial(squares)
    alpha = _GRID[loss(_GRID).argmin()]
    for _ in range(_POLISHING_STEPS):
        alpha -= loss.deriv()(alpha) / loss.deriv(2)(alpha)
    return float(alpha)


class WorkingCorrelation(CovStruct):
    """For rows that are sorted by cluster. `weights` divide the variances."""

    def __init__(self, corstr: str, sizes: Index, weights: Vector) -> None:
        super().__init__()
        self.corstr = corstr
        self.sizes = sizes
        self.starts = np.cumsum(sizes) - sizes
        self.root_weights = np.sqrt(weights)
        self.alpha = np.zeros(0)
        self._inverses: dict[int, Matrix] = {}

    def _products(self, residuals: Vector) -> tuple[Matrix, Matrix]:
        """For each two positions in a cluster, the sum of the residuals' products, and how many there are."""
        sums, pairs = np.zeros((2, self.sizes.max(), self.sizes.max()))
        for size in np.unique(self.sizes):
            block = residuals[self.starts[self.sizes == size, None] + np.arange(size)]
            sums[:size, :size] += block.T @ block
            pairs[:size, :size] += len(block)
        return sums, pairs

    def update(self, params: Vector) -> None:
        if self.corstr == "independence":
            return
        model = self.model
        mu = model.family.link.inverse(np.concatenate([eta for _, eta in model.cached_means]))
        residuals = (model.endog - mu) / np.sqrt(model.family.variance(mu))
        residuals /= np.sqrt(np.mean(residuals**2))
        if self.corstr == "exchangeable":
            totals = np.add.reduceat(residuals, self.starts)
            self.alpha = np.array([(totals @ totals - len(residuals)) / (self.sizes @ (self.sizes - 1))])
        elif self.corstr == "ar1":
            self.alpha = np.array([_autocorrelation(*self._products(residuals))])
        else:
            self.alpha = np.divide(*self._products(residuals))[np.triu_indices(self.sizes.max(), 1)]
        self._inverses = {}

    def _matrix(self, size: int) -> Matrix:
        if self.corstr == "ar1":
            return toeplitz(self.alpha[0] ** np.arange(size))
        upper = np.zeros((self.sizes.max(),) * 2)
        upper[np.triu_indices(len(upper), 1)] = self.alpha
        return (upper + upper.T)[:size, :size] + np.eye(size)

    def _solved(self, values: Matrix) -> Matrix:
        size = len(values)
        if not len(self.alpha):
            return values
        if self.corstr == "exchangeable":
            alpha = self.alpha[0]
            if not (alpha < 1 and 1 + (size - 1) * alpha > 0):
                raise self._impossible()
            return (values - values.sum(axis=0) * (alpha / (1 + (size - 1) * alpha))) / (1 - alpha)
        if size not in self._inverses:
            try:
                self._inverses[size] = cho_solve(cho_factor(self._matrix(size)), np.eye(size))
            except ValueError:  # LinAlgError is one
                raise self._impossible() from None
        return self._inverses[size] @ values

    def _impossible(self) -> DataError:
        return DataError(
            f"The estimated {self.corstr} correlations are not those of any distribution. "
            'Use corstr="independence", whose standard errors still allow for the clusters.'
        )

    def covariance_matrix_solve(self, expval: Vector, index: int, stdev: Vector, rhs: Sequence[Matrix]) -> list[Matrix]:
        start = self.starts[index]
        precision = self.root_weights[start : start + len(stdev)] / stdev
        return [(precision * self._solved((precision * side.T).T).T).T for side in rhs]
