"""Each row's log likelihood as a function of its linear predictor, for models that need its higher derivatives."""

from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.solvers.families import Family

_STEP = 1e-4  # of central differences, as a share of the distance to the family's bounds


@dataclass(frozen=True, eq=False)
class RowLikelihood:
    """Differences serve any family and link."""

    family: Family
    y: Vector
    weights: Vector | None

    def _weighted(self, values: Vector) -> Vector:
        return values if self.weights is None else values * self.weights

    def deviances(self, mu: Vector) -> Vector:
        return self._weighted(self.family.unit_deviance(self.y, mu))

    def score_and_weight(self, eta: Vector, mu: Vector | None = None) -> tuple[Vector, Vector]:
        """The gradient of the log likelihood, and the expected information."""
        mu = self.family.link.inverse(eta) if mu is None else mu
        slope, ratio = self.family.slope_over_variance(self.y, eta, mu)
        ratio = self._weighted(ratio)
        return ratio * (self.y - mu), ratio * slope

    def information(self, eta: Vector, mu: Vector, expected: bool) -> tuple[Vector, Vector]:
        """The information, observed or expected, and its slope."""
        family, (low, high) = self.family, self.family.bounds
        if family.is_canonical:  # it is then a constant times the variance
            weights, h = self.score_and_weight(eta, mu)[1], _STEP * (np.abs(mu) + (low < 0))
            rise = (family.variance(mu + h) - family.variance(mu - h)) * family.link.slope(eta, mu)
            return weights, weights * rise / (2 * h * family.variance(mu))
        room = np.minimum(mu - low, high - mu) if np.isfinite(low) else np.abs(mu)
        h = _STEP * np.minimum(room / np.abs(family.link.slope(eta, mu)), np.abs(eta) + 1)
        below, above = self.score_and_weight(eta - h), self.score_and_weight(eta + h)
        if expected:
            return (above[1] + below[1]) / 2, (above[1] - below[1]) / (2 * h)
        score = self.score_and_weight(eta, mu)[0]
        return (below[0] - above[0]) / (2 * h), (2 * score - below[0] - above[0]) / h**2
