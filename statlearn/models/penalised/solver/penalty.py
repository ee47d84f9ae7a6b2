"""The penalty of each fit, group by group. Unless terms are grouped, a group is one coefficient."""

from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.models.penalised.solver.problem import NetSettings, ProblemShape

TWIN_MARGIN = 1 + 1e-9  # of a squared penalty. It keeps out the twin of a column that is in.


@dataclass(frozen=True, eq=False)
class Penalties:
    """The matrices are fits x groups, class after class. Lambda multiplies `lasso` and `ridge`."""

    starts: Index  # of the groups among the coefficients, and the end of the last
    lower: Vector  # for each coefficient
    upper: Vector
    allowed: Mask  # false for constant columns, an infinite penalty_factor and an absent intercept
    # Without a penalty or limits only differences between classes count, so the last class's groups can be held still.
    # Otherwise rounding errors could drive all classes off together.
    is_reference: Mask  # for each group
    weights: Matrix  # of each group's norm, before alpha
    lasso: Matrix
    ridge: Matrix

    @staticmethod
    def of(shape: ProblemShape, settings: NetSettings, spreads: Matrix) -> "Penalties":
        """`spreads` are each fit's standard deviations."""
        classes, firsts = shape.classes, settings.starts[:-1]
        is_finite = np.isfinite(settings.penalty_factor[firsts])
        allowed = (np.maximum.reduceat(spreads, firsts, axis=1) > 0) & is_finite
        allowed[:, 0] = shape.intercept
        factors = np.where(is_finite, settings.penalty_factor[firsts], 0)
        scales = spreads[:, firsts] if settings.standardize else np.ones(allowed.shape)
        weights = np.tile(factors * np.sqrt(np.diff(settings.starts)) * scales, classes)
        starts = (np.arange(classes)[:, None] * shape.columns + firsts).ravel()
        is_reference = np.zeros((classes, len(firsts)), bool)
        if classes > 1:
            is_reference[-1] = settings.is_unlimited[firsts]
        return Penalties(
            starts=np.append(starts, classes * shape.columns),
            lower=np.tile(settings.lower, classes),
            upper=np.tile(settings.upper, classes),
            allowed=np.tile(allowed, classes),
            is_reference=is_reference.ravel(),
            weights=weights,
            lasso=settings.alpha * weights,
            ridge=np.tile((1 - settings.alpha) * factors * scales**2, classes),
        )

    @property
    def unpenalised(self) -> Mask:
        return self.allowed & (self.weights == 0)

    def norms(self, values: Matrix) -> Matrix:
        """Each group's Euclidean norm, along the last axis."""
        return np.sqrt(np.add.reduceat(values**2, self.starts[:-1], axis=-1))
