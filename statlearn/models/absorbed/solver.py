"""Least squares, two-stage least squares and scoring, on columns from which the fixed effects are absorbed.

Each column gets its mean back, so an intercept among them stands for the average fixed effect.
"""

from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import product, thread_map
from statlearn.design import Design
from statlearn.models.absorbed.absorber import TOLERANCE, Absorber, Groupings
from statlearn.solvers.families import Family
from statlearn.solvers.least_squares import LeastSquares, least_squares

_ABSORBED = 1e-8  # the share of a column's spread that is only rounding
_NO_GAIN, _STILL_MOVING = 1e-11, 0.3  # as a share of the deviance; and a step in some row's predictor
_FIRST_TOLERANCE = 1e-2  # for the effects, which need to be exact only as the steps shrink
_MOST_STEPS, _MOST_HALVINGS = 100, 30
_ROWS_FOR_THREADS = 20_000


class WithinColumns:
    """Columns that lose their fixed effects in place, under any weights in turn."""

    def __init__(self, groupings: Groupings | None, columns: list[Vector]) -> None:
        self.groupings, self.columns = groupings, columns
        self.effects = np.zeros((len(columns), 0 if groupings is None else groupings.size))  # that each has lost
        self.spreads = np.zeros(len(columns))

    def absorb(self, weights: Vector, tolerance: float = TOLERANCE) -> None:
        """A column that the effects explain becomes constant."""
        if self.groupings is None:
            return
        absorber, total = Absorber(self.groupings, weights), weights.sum()

        def absorb(j: int) -> None:
            column = self.columns[j]
            column -= (mean := product(weights, column) / total)
            self.spreads[j] = self.spreads[j] or product(column, column)
            self.effects[j] += absorber.absorb(column, tolerance)
            if product(column, column) < _ABSORBED**2 * self.spreads[j]:
                column[:] = 0
            column += mean

        list((thread_map if len(weights) > _ROWS_FOR_THREADS else map)(absorb, range(len(self.columns))))

    def effects_left(self, slopes: Vector) -> Vector:
        """Those of the first column, less the next ones times their slopes."""
        return self.effects[0] - slopes @ self.effects[1 : 1 + len(slopes)]


@dataclass(frozen=True, eq=False)
class Solution:
    """The last least squares problem. For a model with instruments, `x` has the first stage's fitted values."""

    x: Matrix
    fit: LeastSquares
    residuals: Vector  # working ones
    weights: Vector
    deviance: float
    effects: Vector  # of the levels, about their average
    means: Vector | None = None  # of a GLM
    trouble: str = ""


@np.errstate(all="ignore")
def solve_glm(
    groupings: Groupings | None,
    x: Matrix,
    has_intercept: bool,
    y: Vector,
    prior: Vector,
    offset: Vector,
    family: Family,
) -> Solution:
    """`x` is overwritten. Each step absorbs from what the step before left, which is then nearly right."""
    mu = family.start(y, prior)
    eta, deviance = family.link.link(mu), np.inf
    within, previous, tolerance = np.zeros(len(y)), offset, _FIRST_TOLERANCE
    columns = WithinColumns(groupings, [within, *x.T[int(has_intercept) :]])
    for _ in range(_MOST_STEPS):
        slope, ratio = family.slope_over_variance(y, eta, mu)
        weights, working = prior * slope * ratio, eta + (y - mu) / slope
        within += working - previous
        columns.absorb(weights, tolerance)
        fit, previous = least_squares(Design.of(x, has_intercept), within, weights), working
        step = working - fit.residuals - eta
        for _ in range(_MOST_HALVINGS):
            mu = family.link.inverse(eta + step)
            reached = float(prior @ family.unit_deviance(y, mu)) if family.admits(eta + step, mu) else np.nan
            if reached <= deviance + _NO_GAIN * (deviance + 1):
                break
            step /= 2
        else:
            raise DataError(f"No step keeps the means valid under the {family.link.name} link. Use the usual link.")
        gain, eta, deviance = deviance - reached, eta + step, reached
        if gain < _NO_GAIN * (deviance + 1) and tolerance == TOLERANCE:
            trouble = "separated" if np.abs(step).max() > _STILL_MOVING else ""
            break
        tolerance = min(tolerance, max(TOLERANCE, gain / (deviance + 1) * _FIRST_TOLERANCE))
    else:
        trouble = "unfinished"
    effects = columns.effects_left(fit.beta[int(has_intercept) :])
    return Solution(x, fit, (y - mu) / family.link.slope(eta, mu), weights, deviance, effects, mu, trouble)
