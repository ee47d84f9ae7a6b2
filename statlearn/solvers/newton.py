"""Newton's method with step halving, for every model that is fitted by maximum likelihood.

A model subclasses `Objective`. Its value is on the scale of a deviance, minus twice the log likelihood; the gradient
and the information are those of the log likelihood itself.

>>> class Rate(Objective):  # the log of a Poisson mean, from 12 events in 4 units of time
...     def evaluate(self, at):
...         expected = 4 * np.exp(at)
...         deviance = 2 * (expected - 12 * at).item()
...         return Point(deviance, lambda: Quadratic.of(at, 12 - expected, np.diag(expected)))
>>> rate = Rate()
>>> np.exp(minimise(rate, rate.evaluate(np.zeros(1))).estimate).round(12)
array([3.])
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from statlearn.base.arrays import Matrix, Vector

# Falls in deviance, as shares of the deviance.
_CONVERGED = 1e-16
_NEAR = 1e-8
_WORTH_ACCELERATING = 1e-3
_ROUNDING_RISE, _ROUNDING_RISE_NEAR = 1e-12, 1e-3  # near the minimum, rounding may hide the whole fall
_NO_FALL = 1e-13

# The gain of a step over that of the step before. Near a regular maximum it tends to zero.
_SLOW, _CRAWLING, _STALLED = 0.01, 0.1, 0.9
_MOST_STALLS = 4
_MOST_HALVINGS = 40
_LONGEST_SECANT = 20  # in Newton steps
_FLAT = 1e-14  # a curvature below this share of the largest is rounding noise
_RIDGE_GROWTH = 100


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The quadratic model of the deviance about a point, and Newton's step to its minimum."""

    at: Vector
    step: Vector
    gain: float  # the fall in deviance that the step promises
    factor: Matrix = field(default_factory=lambda: np.empty((0, 0)))  # R, with R'R the information; if it is known
    rounding: float = 0.0  # a gain that rounding alone could give

    @staticmethod
    def of(at: Vector, gradient: Vector, information: Matrix) -> "Quadratic":
        """From the upper triangle of an information matrix whose parameters are on like scales."""
        factor = _ridged_cholesky(information)
        step = lapack.dpotrs(factor, gradient)[0] if len(at) else gradient
        return Quadratic(at, step, float(gradient @ step), factor)


def _ridged_cholesky(information: Matrix) -> Matrix:
    """The Cholesky factor, after adding what ridge it takes to make the matrix safely positive definite."""
    if not information.size:
        return information
    flat = _FLAT * (np.abs(information.diagonal()).max() or 1.0)
    ridge = 0.0
    while True:
        factor, failed = lapack.dpotrf(information + ridge * np.eye(len(information)) if ridge else information)
        if not np.isfinite(ridge) or (not failed and factor.diagonal().min() ** 2 >= max(flat, ridge) / 2):
            return factor
        ridge = max(flat, _RIDGE_GROWTH * ridge)


class Point(NamedTuple):
    """The objective at some parameters. The derivatives are asked for only if the search moves there."""

    deviance: float  # not finite where the parameters are inadmissible
    quadratic: Callable[[], Quadratic]


@dataclass(frozen=True)
class Progress:
    """How near the minimum the search is, judged by the gain of the next step."""

    iteration: int = -1
    gain: float = np.inf
    stalls: int = 0
    is_near: bool = False
    is_done: bool = False
    is_slow: bool = False  # near, but not closing in as Newton's method does on a regular maximum
    is_crawling: bool = False
    is_last: bool = False  # no more steps are allowed

    def after(self, quadratic: Quadratic, scale: float, maxit: int) -> "Progress":
        gain = quadratic.gain
        is_near = bool(gain <= _NEAR * scale + quadratic.rounding)
        # An ill-conditioned gradient becomes rounding noise before it becomes zero.
        stalls = self.stalls + int(gain > _STALLED * self.gain) if is_near else 0
        return Progress(
            iteration=self.iteration + 1,
            gain=gain,
            stalls=stalls,
            is_near=is_near,
            is_done=gain <= _CONVERGED * scale + quadratic.rounding or stalls >= _MOST_STALLS,
            is_slow=is_near and gain > _SLOW * self.gain,
            is_crawling=_CRAWLING * self.gain < gain < _WORTH_ACCELERATING * scale,
            is_last=self.iteration + 1 == maxit,
        )


class Objective(ABC):
    """What Newton's method needs to know of a model."""

    floor = 0.1  # added to the deviance in judging what is small, since a saturated fit's is zero
    is_exact = True  # whether the information is the second derivative, and not just its expectation

    @abstractmethod
    def evaluate(self, at: Vector) -> Point: ...

    def separating_direction(self, quadratic: Quadratic, progress: Progress) -> Vector | None:
        """A direction along which the likelihood rises for ever, if the step shows one."""
        return None


@dataclass(frozen=True, eq=False)
class Minimum:
    estimate: Vector
    deviance: float
    quadratic: Quadratic
    iterations: int
    converged: bool
    on_boundary: bool = False
    separating_direction: Vector | None = None


def minimise(objective: Objective, start: Point, maxit: int = 100) -> Minimum:
    """Go on from an admissible point until the gradient is zero, or it is clear that it never will be."""
    point = start
    progress = Progress()
    previous: Quadratic | None = None
    blocked = False  # whether the last step met the edge of the admissible parameters
    while True:
        quadratic = point.quadratic()
        scale = abs(point.deviance) + objective.floor
        progress = progress.after(quadratic, scale, maxit)
        here = Minimum(quadratic.at, point.deviance, quadratic, progress.iteration, progress.is_near, blocked)

        direction = objective.separating_direction(quadratic, progress)
        if direction is not None:
            return replace(here, converged=False, separating_direction=direction)
        if progress.is_done and not blocked:
            return replace(here, estimate=quadratic.at + quadratic.step)
        if progress.is_last:
            return here

        step = quadratic.step
        if previous is not None and progress.is_crawling and not objective.is_exact and not blocked:
            step = _accelerated(quadratic, previous)
        rise = _ROUNDING_RISE_NEAR if progress.is_near else _ROUNDING_RISE
        ceiling = point.deviance + rise * scale + quadratic.rounding
        lower, blocked = _halve_until_lower(objective, quadratic.at, step, ceiling)
        if lower is None or (blocked and point.deviance - lower.deviance <= _NO_FALL * scale):
            return replace(here, on_boundary=blocked)
        point = lower
        previous = quadratic


def _halve_until_lower(objective: Objective, at: Vector, step: Vector, ceiling: float) -> tuple[Point | None, bool]:
    """The first admissible point with a deviance under the ceiling, and whether any on the way was inadmissible."""
    blocked = False
    for _ in range(_MOST_HALVINGS):
        point = objective.evaluate(at + step)
        if not np.isfinite(point.deviance):
            blocked = True
        elif point.deviance <= ceiling:
            return point, blocked
        step = step / 2
    return None, blocked


def _accelerated(quadratic: Quadratic, previous: Quadratic) -> Vector:
    """Anderson's secant step, for when steps by the expected information creep or zigzag."""
    factor, step = quadratic.factor, quadratic.step
    plain = factor @ step
    change = factor @ (step - previous.step)
    secant = step - (plain @ change) / (change @ change) * (quadratic.at - previous.at + step - previous.step)
    proposed = factor @ secant
    is_sound = proposed @ plain > 0 and proposed @ proposed < _LONGEST_SECANT**2 * (plain @ plain)
    return secant if is_sound else step
