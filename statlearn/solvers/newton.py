"""Maximum likelihood for a GLM by Fisher scoring with step halving: one pass over the rows per step."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from statlearn.arrays import ALL, Index, Mask, Matrix, Rows, Vector
from statlearn.design import Design, Sums, Working
from statlearn.errors import DataError
from statlearn.families import Family
from statlearn.solvers.triangle import Triangle, factorise_parts
from statlearn.threads import serial_blas

# The fall in deviance that a step promises, as a share of the deviance.
_CONVERGED, _NEARLY_CONVERGED = 1e-16, 1e-8
_MOST_HALVINGS = 40


@dataclass(frozen=True, eq=False)
class Problem:
    """The scoring loop reaches the rows only through `pooled` and `changed`, so they may also lie in partitions."""

    design: Design
    y: Vector
    family: Family
    weights: Vector | None = None
    offset: Vector | None = None

    def pooled(self, measure: Callable[["Problem"], Any], join: Callable[[Any, Any], Any] = operator.add) -> Any:
        """A measure of all the rows, which is joined from those of their parts if they come in parts."""
        return measure(self)

    def changed(self, change: Callable[["Problem"], "Problem"], columns: int) -> "Problem":
        """The problem after a change to each part, which leaves it so many columns."""
        return change(self)

    def factorise(
        self, sums: Sums, weigh: Callable[["Problem"], Vector | None], tol: float, like: Triangle | None = None
    ) -> Triangle:
        def pooled(measure: Callable[..., Any], join: Callable[[Any, Any], Any]) -> Any:
            return self.pooled(lambda part: measure(part.design, weigh(part)), join)

        return factorise_parts(self.design, sums, pooled, tol, like)

    def take(self, rows: Rows) -> "Problem":
        weights, offset = (None if values is None else values[rows] for values in (self.weights, self.offset))
        return Problem(self.design.take(rows), self.y[rows], self.family, weights, offset)

    def select(self, columns: Index) -> "Problem":
        return self.changed(lambda part: replace(part, design=part.design.select(columns)), len(columns))

    def weighted_rows(self) -> "Problem":
        """The problem without the rows whose weight is zero."""
        return self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))

    def predictor(self, beta: Vector) -> Vector:
        eta = self.design.dot(beta)
        return eta if self.offset is None else eta + self.offset

    def working(self, rows: slice, eta: Matrix, counts: Matrix | None = None) -> Working:
        """The working weights, each row's score, and the deviance: infinite where the family admits no such mean.

        `eta` may have a row for each of several fits, and `counts` then multiplies each one's weights.
        """
        family, y = self.family, self.y[rows]
        mu = family.link.inverse(eta)
        if not family.admits(eta, mu):
            return Working(None, None, np.inf)
        slope = family.link.slope(eta, mu)
        ratio, deviances = slope / family.variance(mu), family.unit_deviance(y, mu)
        for weights in (None if self.weights is None else self.weights[rows], counts):
            if weights is not None:
                ratio *= weights
                deviances *= weights
        return Working(ratio * slope, ratio * (y - mu), deviances.sum(axis=-1))

    def scan(self, beta: Vector, gram: bool = True) -> Sums:
        def scan_part(part: Problem) -> Sums:
            offset = part.offset
            return part.design.scan(
                beta, lambda rows, eta: part.working(rows, eta if offset is None else eta + offset[rows]), gram
            )

        return self.pooled(scan_part)

    def working_weights(self, beta: Vector) -> Any:
        return self.working(ALL, self.predictor(beta)).weights

    def mean_response(self) -> float:
        total = self.pooled(lambda part: part.y.sum() if part.weights is None else (part.y * part.weights).sum())
        return float(total / self.total_weight)

    @cached_property
    def total_weight(self) -> float:
        return float(self.pooled(lambda part: part.design.n if part.weights is None else part.weights.sum()))


@dataclass(frozen=True, eq=False)
class Solution:
    beta: Vector  # zero for aliased columns
    triangle: Triangle  # of the information matrix, for a dispersion of one
    deviance: float
    iterations: int
    converged: bool
    on_boundary: bool = False
    runaway: Vector | None = None  # under separation, a direction along which the likelihood rises for ever


def _first_working(problem: Problem, rows: slice) -> Working:
    family = problem.family
    eta = family.link.link(family.start(problem.y[rows], 1.0 if problem.weights is None else problem.weights[rows]))
    weights, scores, _ = problem.working(rows, eta)
    if weights is None or scores is None or not np.isfinite(eta).all():
        return Working(None, None, np.inf)
    return Working(weights, scores + weights * (eta if problem.offset is None else eta - problem.offset[rows]))


def first_step(problem: Problem, tol: float) -> tuple[Vector, Triangle | None]:
    """Coefficients to start from: a scoring step from means near the responses, or else the flat model."""
    sums = problem.pooled(lambda part: part.design.scan(None, lambda rows, _: _first_working(part, rows)))
    if not np.isfinite(sums.total):
        return _flat_start(problem), None
    triangle = problem.factorise(sums, lambda part: _first_working(part, ALL).weights, tol)
    return triangle.root @ triangle.effects(sums.score), triangle


def _flat_start(problem: Problem) -> Vector:
    """The coefficients that come nearest to giving every row the mean response."""
    level = problem.family.link.link(np.array(problem.mean_response()))
    furthest = np.maximum if level < 0 else np.minimum  # keeps every row on the side of `level` that is away from zero
    level = level - problem.pooled(lambda part: 0 if part.offset is None else furthest.reduce(part.offset), furthest)
    sums = problem.pooled(lambda part: part.design.scan(None, lambda _, zeros: Working(None, zeros + level)))
    triangle = problem.factorise(sums, lambda _: None, 1e-7)
    return triangle.root @ triangle.effects(sums.score)


def _runs_away(problem: Problem, step: Vector, slack: float) -> bool:
    """Whether the step moves some rows towards a bound that their response lies on, and leaves all others be."""
    bounds = problem.family.bounds
    with np.errstate(all="ignore"):
        ends = problem.family.link.link(np.array(bounds, float))

    def longest_moves(part: Problem) -> tuple[float, float]:
        moves, free = part.design.dot(step), np.zeros(part.design.n, bool)
        for bound, end in zip(bounds, ends, strict=True):
            if abs(end) > 1e15:  # infinite, but for the rounding in tan(pi / 2)
                free |= (part.y == bound) & (moves * np.sign(end) > 0)
        return np.abs(moves).max(), np.abs(moves[~free]).max(initial=0)

    reach, of_the_others = problem.pooled(longest_moves, np.maximum)
    return bool(reach > 1e-3 and of_the_others <= slack * reach)


def _direction_of_perfect_rows(problem: Problem, beta: Vector) -> Vector | None:
    """The part of `beta` that only perfectly fitted rows have any say in, if it is a way to run off."""
    family = problem.family

    def is_perfect(part: Problem) -> Mask:
        return np.isin(part.y, family.bounds) & (np.abs(family.link.inverse(part.predictor(beta)) - part.y) < 1e-4)

    def scan_others(part: Problem) -> Sums:
        others = 1.0 - is_perfect(part)
        return part.design.scan(None, lambda rows, _: Working(others[rows], None))

    if not problem.pooled(lambda part: is_perfect(part).sum()):
        return None
    triangle = problem.factorise(problem.pooled(scan_others), lambda part: 1.0 - is_perfect(part), 1e-9)
    direction = triangle.null_space @ beta[triangle.aliased]
    return direction if _runs_away(problem, direction, 1e-6) else None


def _extrapolated(triangle: Triangle, beta: Vector, step: Vector, last_beta: Vector, last_step: Vector) -> Vector:
    """Anderson's secant step. Under a link that is not canonical, scoring alone may creep or zigzag."""
    now, change = triangle.factor @ step, triangle.factor @ (step - last_step)
    secant = step - (now @ change) / (change @ change) * (beta - last_beta + step - last_step)
    ahead = triangle.factor @ secant
    return secant if ahead @ now > 0 and ahead @ ahead < 400 * (now @ now) else step


@serial_blas()
@np.errstate(all="ignore")
def newton(problem: Problem, beta: Vector, tol: float, maxit: int = 100, like: Triangle | None = None) -> Solution:
    """Go on from `beta` until the score is zero. Every weight must be positive."""
    found = _score(problem, beta, tol, maxit, like)
    # Only under the canonical link does the last step always point the way that the estimates run off.
    if problem.family.is_count and found.runaway is None and (found.iterations >= 10 or found.deviance < 1e-3):
        runaway = _direction_of_perfect_rows(problem, found.beta)
        return found if runaway is None else replace(found, runaway=runaway, converged=False)
    return found


def _score(problem: Problem, beta: Vector, tol: float, maxit: int, like: Triangle | None) -> Solution:
    sums = problem.scan(beta)
    if not np.isfinite(sums.total):
        beta = _flat_start(problem)
        sums = problem.scan(beta)
    if not np.isfinite(sums.total):
        family = problem.family
        raise DataError(
            f"No coefficients were found that give every row a valid {family.name} mean under the "
            f"{family.link.name} link. Give some as start=, or use another link."
        )
    # With counts, a deviance near zero means a saturated fit and says nothing of the scale.
    floor = 0.1 if problem.family.is_count else 0.0
    floor *= min(problem.total_weight / problem.design.n, 1)
    previous, stalls, blocked, triangle, last = np.inf, 0, False, like, None
    for iteration in range(maxit + 1):
        triangle = problem.factorise(sums, partial(Problem.working_weights, beta=beta), tol, triangle)
        if triangle.rank < len(beta):
            beta = beta - triangle.null_space @ beta[triangle.aliased]
        effects = triangle.effects(sums.score)
        step, gain, deviance = triangle.root @ effects, float(effects @ effects), max(float(sums.total), 0.0)
        rounding = 1e-30 * np.abs(beta * triangle.norms).sum() ** 2
        nearly = gain <= _NEARLY_CONVERGED * (deviance + floor) + rounding
        stalls += bool(nearly and gain > 0.9 * previous)  # an ill-conditioned score is rounding noise before it is zero
        done = gain <= _CONVERGED * (deviance + floor) + rounding or stalls >= 4
        here = Solution(beta, triangle, deviance, iteration, bool(nearly), blocked)

        slow = nearly and (gain > previous / 100 or (iteration == 0 and problem.design.is_small))
        if floor and (slow or iteration == maxit) and _runs_away(problem, step, 1e-3 if done else 1e-6):
            return replace(here, runaway=step, converged=False)
        if done and not blocked:
            return replace(here, beta=beta + step)
        if iteration == maxit:
            break

        crawls = not (problem.family.is_canonical or blocked) and previous / 10 < gain < 1e-3 * (deviance + floor)
        step, last = _extrapolated(triangle, beta, step, *last) if crawls and last else step, (beta, step)
        blocked = False
        for _ in range(_MOST_HALVINGS):
            sums = problem.scan(beta + step)
            blocked |= not np.isfinite(sums.total)
            # Near the top, rounding hides the fall in deviance.
            if sums.total <= deviance + 1e-12 * (deviance + floor) + rounding or (nearly and np.isfinite(sums.total)):
                break
            step = step / 2
        else:
            return replace(here, on_boundary=blocked)
        if blocked and deviance - sums.total <= 1e-13 * (deviance + floor):
            return replace(here, on_boundary=True)
        beta, previous = beta + step, gain
    return here
