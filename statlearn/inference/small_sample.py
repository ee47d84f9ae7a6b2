"""Degrees of freedom for standard errors that rest on several estimated variances, as a mixed model's do."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from statlearn.base.arrays import Matrix, Vector

Ddf = Literal["Satterthwaite", "Kenward-Roger"]

_FEWEST = 2  # degrees of freedom, at which an F distribution stops having a mean
_ALIKE = 1e-8


@dataclass(frozen=True, eq=False)
class SmallSample:
    """Its matrices are in the coordinates of the covariance's root, in which the covariance is the identity.

    Methods take combinations of the estimates times that root.
    """

    method: Ddf
    changes: Matrix  # in the covariance, for one standard error in each of some independent variance parameters
    inflation: Matrix | None = None  # of the covariance

    @np.errstate(all="ignore")
    def df(self, projected: Matrix) -> Vector:
        """For each combination's t statistic."""
        spread = sum(np.vecdot(projected @ change, projected) ** 2 for change in self.changes)
        return 2 * np.vecdot(projected, projected) ** 2 / spread

    def of_f_test(self, projected: Matrix) -> tuple[float, float]:
        """For a test of all the combinations together: the denominator's degrees of freedom, and a multiple of F."""
        if len(projected) == 1:
            return self.df(projected).item(), 1.0
        independent = np.linalg.svd(projected, full_matrices=False)[2]
        if self.method == "Kenward-Roger":
            return _matched_moments(independent @ self.changes @ independent.T)
        dfs = self.df(independent)
        if np.ptp(dfs) < _ALIKE * dfs.min():
            return float(dfs.mean()), 1.0
        if dfs.min() <= _FEWEST:
            return _FEWEST, 1.0
        excess = np.sum(2 / (dfs - 2))  # of the mean of their squared t statistics' sum (Fai and Cornelius 1996)
        return float(2 * (len(dfs) + excess) / excess), 1.0


@np.errstate(all="ignore")
def _matched_moments(changes: Matrix) -> tuple[float, float]:
    """Kenward and Roger (1997), section 4, in their letters."""
    q = changes.shape[1]
    a1, a2 = np.square(changes.trace(axis1=1, axis2=2)).sum(), np.square(changes).sum()
    if abs(a1 - q * a2) < _ALIKE * a1:  # the test is exact, where the formulas below can be 0 / 0
        return float(2 * q / a2), 1.0
    b, g = (a1 + 6 * a2) / (2 * q), ((q + 1) * a1 - (q + 4) * a2) / ((q + 2) * a2)
    c1, c2, c3 = np.array([g, q - g, q + 2 - g]) / (3 * q + 2 * (1 - g))
    mean, variance = 1 / (1 - a2 / q), 2 / q * (1 + c1 * b) / ((1 - c2 * b) ** 2 * (1 - c3 * b))
    df = 4 + (q + 2) / (q * variance / (2 * mean**2) - 1)
    return float(df), float(df / (mean * (df - 2)))
