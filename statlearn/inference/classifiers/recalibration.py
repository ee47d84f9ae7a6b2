"""The logistic regression of the truth on a model's log odds: Cox (1958)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.solvers.newton import Objective, Point, Quadratic, minimise


class NoLineError(ValueError):
    """The calibration line has no finite estimate."""


@dataclass(frozen=True, eq=False)
class Recalibration(Objective):
    """`columns` has a row for each coefficient."""

    columns: Matrix
    offset: Vector | float
    y: Vector
    weights: Vector
    groups: Index | None

    def evaluate(self, at: Vector) -> Point:
        eta = at @ self.columns + self.offset
        odds = np.exp(-np.abs(eta))  # of the less likely class, which cannot overflow
        deviance = 2 * self.weights @ (np.log1p(odds) + np.maximum(eta, 0) - self.y * eta)

        def quadratic() -> Quadratic:
            residuals = self.y - np.where(eta > 0, 1, odds) / (1 + odds)
            information = (self.columns * (self.weights * odds / (1 + odds) ** 2)) @ self.columns.T
            return Quadratic.of(at, self.columns @ (self.weights * residuals), information)

        return Point(float(deviance), quadratic)

    def solve(self, start: Vector) -> tuple[Vector, Matrix]:
        """The estimates and their covariance, which is clustered if there are groups."""
        found = minimise(self, self.evaluate(start))
        if not found.converged:
            raise NoLineError("its estimate did not converge")
        root = np.linalg.inv(np.triu(found.quadratic.factor))
        covariance = root @ root.T
        if self.groups is None:
            return found.estimate, covariance
        residuals = self.weights * (self.y - special.expit(found.estimate @ self.columns + self.offset))
        pulls = covariance @ np.array([np.bincount(self.groups, column * residuals) for column in self.columns])
        size = len(np.unique(self.groups))
        return found.estimate, pulls @ pulls.T * (size / (size - 1) if size > 1 else np.nan)


def _on_log_odds(y: Vector, p: Vector, weights: Vector, groups: Index | None) -> Recalibration:
    """The model with an intercept alone. A row that is certain and right adds nothing to it, and is left out."""
    is_open = (p > 0) & (p < 1)
    if not (is_used := is_open & (weights > 0)).all():
        if (~is_open & (weights > 0) & (y != p)).any():
            raise NoLineError("a probability of exactly 0 or 1 is wrong, and its log odds are infinite")
        y, p, weights = y[is_used], p[is_used], weights[is_used]
        groups = None if groups is None else groups[is_used]
    if not ((y > 0).any() and (y < 1).any()):
        raise NoLineError("the rows with probabilities between 0 and 1 do not hold both classes")
    return Recalibration(np.ones((1, len(y))), np.log(p / (1 - p)), y, weights, groups)


def in_the_large(y: Vector, p: Vector, weights: Vector, groups: Index | None = None) -> tuple[Vector, Matrix]:
    """The intercept when the slope is held at one, and its variance."""
    return _on_log_odds(y, p, weights, groups).solve(np.zeros(1))


def calibration_line(y: Vector, p: Vector, weights: Vector, groups: Index | None = None) -> tuple[Vector, Matrix]:
    """The intercept and the slope, and their covariance."""
    level = _on_log_odds(y, p, weights, groups)
    log_odds = np.asarray(level.offset)
    events, others = log_odds[level.y > 0], log_odds[level.y < 1]
    if events.min() >= others.max() or events.max() <= others.min():
        raise NoLineError("the probabilities are all equal, or separate the classes")
    centre, scale = log_odds.mean(), log_odds.std()
    line = replace(level, columns=np.vstack([level.columns, (log_odds - centre) / scale]), offset=0.0)
    estimates, covariance = line.solve(np.array([centre, scale]))
    back = np.array([[1, -centre / scale], [0, 1 / scale]])
    return back @ estimates, back @ covariance @ back.T
