"""The search for the variance parameters, by Newton's method on the exact gradient.

Λ's entries may take either sign, so there are no bounds, and a variance of zero is an ordinary minimum. The Hessian is
the average information (Gilmour, Thompson and Cullis 1995) with a secant correction or, where that is slow, exact.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.models.mixed.solver.random_design import RandomDesign
from statlearn.models.mixed.solver.system import System, theta_of
from statlearn.solvers.newton import Objective, Point, Quadratic, minimise

# In the deviance.
_NO_GAIN = 1e-12  # for each random effect, which gives every model's variances about six digits
_CLOSE, _LOWER, _CONVERGED = 1.0, 1e-7, 1e-5

_STEPS_BY_SECANT, _MOST_STEPS = 12, 300
_DIFFERENCE = 1e-5  # in standard errors
_FLAT = 1e-10  # a curvature, as a share of the largest
_LEAST_START = 0.1  # of a variance, times a level's information
_PULLS_INWARDS = 1e-4  # a gradient in a variance of zero, over a level's information
_WELL_KNOWN = 0.2  # the relative error of a standard deviation, below which no other optimum is sought
_OTHER_STARTS = (0.2, 1.0, 5.0)


@dataclass(frozen=True, eq=False)
class Place(ABC):
    """A model's deviance at some parameters, of which the entries of Λ come last."""

    at: Vector
    system: System
    deviance: float

    @abstractmethod
    def moved(self, at: Vector) -> Self:
        """It raises LinAlgError where there is no fit."""

    @property
    @abstractmethod
    def rounding(self) -> float:
        """How far rounding may move the deviance."""

    @property
    @abstractmethod
    def slopes(self) -> tuple[Vector, Matrix]:
        """The gradient in any leading parameters, and half that in Λ."""

    @property
    @abstractmethod
    def information(self) -> tuple[Matrix, Vector]:
        """The average information in Σ's entries, and its diagonal before any other parameter takes its share."""

    @property
    @abstractmethod
    def rough_hessian(self) -> Matrix: ...

    @property
    def theta(self) -> Vector:
        return self.at[-len(self.system.design.triangle[0]) :]

    @cached_property
    def gradient(self) -> Vector:
        return np.concatenate([self.slopes[0], 2 * self.slopes[1][self.system.design.triangle]])

    @cached_property
    def in_covariance(self) -> Matrix:
        return self.system.in_covariance(self.slopes[1])

    @cached_property
    def level_sizes(self) -> Vector:
        """For each of Λ's rows, the information in an average level."""
        design, diagonal = self.system.design, self.system.design.diagonal(self.system.gram)
        return np.concatenate([one.part_of(diagonal).mean(axis=1) for one in design.components])

    @cached_property
    def units(self) -> Vector:
        """Roughly the standard error of each parameter, but no more than its own size allows."""
        rows, reach = self.system.design.triangle[0], np.full(len(self.at), np.inf)
        reach[-len(rows) :] = np.sqrt(np.square(self.system.root).sum(axis=1) + 1 / self.level_sizes)[rows]
        return np.minimum(np.abs(self.rough_hessian.diagonal()) ** -0.5, reach)

    def neighbours(self) -> Iterator[tuple[float, Self]]:
        """A small step in each parameter, with its size."""
        for place, step in enumerate(self.units * max(_DIFFERENCE, np.sqrt(self.rounding))):
            yield step, self.moved(self.at + step * (np.arange(len(self.at)) == place))

    def with_covariance(self, covariance: Matrix) -> Vector:
        return np.append(self.at[: -len(self.theta)], theta_of(self.system.design, covariance))


def exact_hessian(place: Place, visit: Callable[[float, Place], object] | None = None) -> Matrix:
    """By differences of the gradient. `visit` sees each neighbour, since keeping them all could fill the memory."""
    rows = []
    for step, other in place.neighbours():
        rows.append((other.gradient - place.gradient) / step)
        if visit is not None:
            visit(step, other)
    return (np.array(rows) + np.array(rows).T) / 2


def moment_start(design: RandomDesign, gram: Vector, scores: Vector, squares: float | None, rows: int) -> Vector:
    """Λ's entries by the method of moments, from Z' times the weighted residuals of the fixed effects alone.

    `squares` is their sum of squares, where the residual variance is unknown.
    """
    sizes = design.diagonal(gram)
    is_used = sizes > 0
    explained = scores**2 / np.where(is_used, sizes, 1)
    between, levels, total = np.hstack(
        [one.part_of(np.array([explained, is_used, sizes])).sum(axis=2) for one in design.components]
    )
    residual = 1.0
    if squares is not None:
        within, df = squares - between.sum(), rows - levels.sum()
        if within < squares / 10:  # nested groupings explain the same variation twice
            within, df = squares - between.max(), rows - levels[between.argmax()]
        residual = max(within, 1e-6 * squares) / max(df, 1)
    variances = np.maximum(between / residual - levels, _LEAST_START * levels) / total
    return np.diag(np.sqrt(variances))[design.triangle]


class Optimum(NamedTuple):
    place: Place
    converged: bool


class _Descent(Objective):
    def __init__(self, start: Place) -> None:
        self.level = start.deviance  # only changes from it mean anything
        self.latest = start
        self.steps = 0
        self.correction: Matrix | float = 0.0
        self.gain = np.inf

    def evaluate(self, at: Vector) -> Point:
        try:
            return self.point(self.latest.moved(at))
        except np.linalg.LinAlgError:
            return Point(np.inf, lambda: Quadratic(at, at, 0.0))

    def point(self, place: Place) -> Point:
        return Point(place.deviance - self.level, lambda: self._step(place))

    def _hessian(self, place: Place) -> Matrix:
        if self.steps > _STEPS_BY_SECANT + len(place.theta):
            with suppress(np.linalg.LinAlgError):  # a neighbour is beyond the edge of a link
                return exact_hessian(place)
        if self.gain < _CLOSE * np.sqrt(place.system.design.size):  # farther off, a secant says little of here
            step = place.at - self.latest.at
            missed = place.gradient - self.latest.gradient - (place.rough_hessian + self.correction) @ step
            if abs(missed @ step) > 0.01 * np.linalg.norm(missed * place.units) * np.linalg.norm(step / place.units):
                self.correction = self.correction + np.outer(missed, missed) / (missed @ step)
        return place.rough_hessian + self.correction

    def _step(self, place: Place) -> Quadratic:
        units = place.units
        values, vectors = np.linalg.eigh(self._hessian(place) * units * units[:, None])
        curvatures = np.maximum(np.abs(values), _FLAT * max(values[-1], 1))
        step = -units * (vectors @ ((place.gradient * units) @ vectors / curvatures))
        self.latest, self.steps, self.gain = place, self.steps + 1, -float(place.gradient @ step) / 2
        size = len(place.theta)
        reach = np.abs(place.theta).max() + 1 / np.sqrt(place.level_sizes.min())
        step /= max(np.abs(step[-size:]).max() / reach, 1)
        return Quadratic(place.at, step, self.gain, rounding=_NO_GAIN * place.system.design.size + place.rounding)


def descend(start: Place) -> Optimum:
    descent = _Descent(start)
    minimise(descent, descent.point(start), _MOST_STEPS)
    return Optimum(descent.latest, descent.gain < _CONVERGED + descent.latest.rounding)


def _off_the_boundary(place: Place) -> Vector | None:
    """A variance of zero has no gradient in Λ, and may yet be no minimum. The gradient in Σ shows it."""
    design, sizes = place.system.design, np.sqrt(place.level_sizes)
    values, vectors = np.linalg.eigh(place.in_covariance / np.outer(sizes, sizes))
    if values[0] > -_PULLS_INWARDS * np.sqrt(design.size):
        return None
    direction, root = vectors[:, 0] / sizes, place.system.root
    return place.with_covariance(root @ root.T + _LEAST_START * np.outer(direction, direction))


def _other_starts(place: Place) -> list[Vector]:
    """Where the data say little of some variance, the likelihood may have another peak."""
    rows, columns = place.system.design.triangle
    is_diagonal = rows == columns
    if (place.units[-len(rows) :] < _WELL_KNOWN * np.abs(place.theta))[is_diagonal].all():
        return []
    return [np.append(place.at[: -len(rows)], size * is_diagonal) for size in _OTHER_STARTS]


def _better(best: Optimum, at: Vector) -> Optimum:
    try:
        rival = descend(best.place.moved(at))
    except np.linalg.LinAlgError:
        return best
    margin = _LOWER + best.place.rounding
    is_better = rival.place.deviance < best.place.deviance + (margin if rival.converged > best.converged else -margin)
    return rival if is_better else best


def search(start: Place, is_thorough: bool = True) -> Optimum:
    best = descend(start)
    for at in _other_starts(best.place) if is_thorough else ():
        best = _better(best, at)
    for _ in best.place.theta:
        if (inside := _off_the_boundary(best.place)) is None or (found := _better(best, inside)) is best:
            break
        best = found
    return best


def inverse_root(hessian: Matrix, units: Vector) -> Matrix:
    """A root of the inverse, in those directions in which differences can tell the curvature from zero."""
    values, vectors = np.linalg.eigh(hessian * units * units[:, None])
    is_curved = values > _DIFFERENCE
    return units[:, None] * vectors[:, is_curved] / np.sqrt(values[is_curved])
