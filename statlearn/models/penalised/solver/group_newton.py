"""Newton's method on the groups that are in the model.

Coordinate descent steps a whole group by its greatest curvature. Where a group's columns differ in scale, or share a
level that no intercept takes up, those steps become tiny far from the optimum.
"""

from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.models.penalised.solver.penalty import Penalties
from statlearn.models.penalised.solver.quadratic_models import QuadraticModel

_MOST_STEPS = 50
_MOST_HALVINGS = 40
_LEEWAY = 30  # tolerances, since coordinate descent on well-scaled columns leaves as much
_JITTER = 1e-13  # of the diagonal, for columns that depend on others


class _Conditions(NamedTuple):
    """For some fits, fits x coefficients."""

    is_free: Mask  # the objective is smooth in it
    scores: Matrix  # the loss's negative gradient
    residuals: Matrix  # the whole objective's
    are_met: Mask  # for each fit


class GroupNewton:
    """It changes the fits' `beta` and the model's state in place."""

    def __init__(
        self, model: QuadraticModel, penalties: Penalties, beta: Matrix, working: Mask, most_curvature: float
    ) -> None:
        self.most_curvature = most_curvature
        self.model = model
        self.penalties = penalties
        self.beta = beta
        self.working = working
        self.group_of = np.repeat(np.arange(len(penalties.starts) - 1), np.diff(penalties.starts))
        self.variances = np.tile(np.where(model.spreads > 0, model.spreads, 1) ** 2, beta.shape[1] // len(model.centre))

    def conditions(self, fits: Index, lambdas: Vector, tol: Vector) -> _Conditions:
        """Of optimality, in the groups that are in. Each column is judged as if it were standardised."""
        penalties, beta, groups = self.penalties, self.beta[fits], self.group_of
        lasso = lambdas[fits, None] * penalties.lasso[fits]
        ridge = (lambdas[fits, None] * penalties.ridge[fits])[:, groups]
        norms = penalties.norms(beta)
        is_smooth = self.working[fits] & ((norms > 0) | (lasso == 0))
        is_free = is_smooth[:, groups] & (penalties.lower < beta) & (beta < penalties.upper)
        scores = self.model.negative_gradient(fits)
        residuals = scores - (_ratio(lasso, norms)[:, groups] + ridge) * beta
        levels = np.minimum(self.model.mean_curvature(fits), self.most_curvature)
        curvatures = levels[:, None] * self.variances[fits] + ridge
        is_unmet = is_free & (residuals**2 > _LEEWAY * tol[fits, None] * curvatures)
        return _Conditions(is_free, scores, residuals, np.count_nonzero(is_unmet, axis=1) == 0)

    def settle(self, fit: int, lambdas: Vector, tol: Vector) -> tuple[float, float]:
        """Returns the model's fall in deviance, and the penalty's rise. Both are zero if no step helps."""
        lasso, ridge = lambdas[fit] * self.penalties.lasso[fit], lambdas[fit] * self.penalties.ridge[fit]
        gain = rise = 0.0
        for _ in range(_MOST_STEPS):
            found = self.conditions(np.array([fit]), lambdas, tol)
            if found.are_met[0]:
                break
            places = np.flatnonzero(found.is_free[0])
            active = _ActiveGroups(
                beta=self.beta[fit, places],
                groups=self.group_of[places],
                lower=self.penalties.lower[places],
                upper=self.penalties.upper[places],
                lasso=lasso,
                ridge=ridge,
                hessian=self.model.hessian(fit, places),
            )
            step = active.line_search(found.scores[0, places], active.direction(found.residuals[0, places]))
            if step is None:  # rounding error hides whatever is left
                break
            self.model.shift(fit, places, step.change)
            self.beta[fit, places] += step.change
            gain += step.gain
            rise += step.rise
        return gain, rise


def _ratio(values: Matrix, norms: Matrix) -> Matrix:
    return np.divide(values, norms, np.zeros_like(norms), where=norms > 0)


class _Step(NamedTuple):
    change: Vector
    gain: float
    rise: float


class _ActiveGroups(NamedTuple):
    """One fit's free coefficients. `lasso` and `ridge` are for all its groups, and include lambda."""

    beta: Vector
    groups: Index
    lower: Vector
    upper: Vector
    lasso: Vector
    ridge: Vector
    hessian: Matrix

    def _by_group(self, values: Vector) -> Vector:
        return np.bincount(self.groups, values, len(self.lasso))

    def direction(self, residuals: Vector) -> Vector:
        groups, identity = self.groups, np.eye(len(self.beta))
        norms = np.sqrt(self._by_group(self.beta**2))[groups]
        units = _ratio(self.beta, norms)
        # A norm bends only across its own direction.
        across = identity - np.outer(units, units) * (groups[:, None] == groups)
        whole = self.hessian + _ratio(self.lasso[groups], norms)[:, None] * across + np.diag(self.ridge[groups])
        scales = np.sqrt(np.where(whole.diagonal() > 0, whole.diagonal(), 1))
        return np.linalg.solve(whole / np.outer(scales, scales) + _JITTER * identity, residuals / scales) / scales

    def line_search(self, scores: Vector, direction: Vector) -> _Step | None:
        """A group that would pass zero stops there."""
        beta = self.beta
        squares, along = self._by_group(beta**2), self._by_group(beta * direction)
        to_zero = np.divide(squares, -along, np.full(len(along), np.inf), where=(along < 0) & (self.lasso > 0))
        lengths = 0.5 ** np.arange(_MOST_HALVINGS)
        if to_zero.min() < 1:
            lengths = np.sort(np.append(lengths, to_zero.min()))[::-1]
        for length in lengths:
            goal = np.clip(beta + length * direction, self.lower, self.upper)
            goal[to_zero[self.groups] <= length] = 0
            change = goal - beta
            growth = self._by_group(change * (goal + beta))  # of the squared norms, without cancellation
            both_norms = np.sqrt(squares) + np.sqrt(self._by_group(goal**2))
            rise = float((_ratio(self.lasso, both_norms) + self.ridge / 2) @ growth)
            gain = float(2 * (scores @ change - rise) - change @ self.hessian @ change)
            if gain > 0:
                return _Step(change, gain, rise)
        return None
