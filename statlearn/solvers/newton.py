"""Maximum likelihood for a GLM by Fisher scoring with step halving: one pass over the rows per step."""

from dataclasses import replace
from functools import partial

import numpy as np

from statlearn.base.arrays import ALL, Mask, Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import serial_blas
from statlearn.design import Sums, Working
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.r_factor import RFactor

# The fall in deviance that a step promises, as a share of the deviance.
_CONVERGED, _NEARLY_CONVERGED = 1e-16, 1e-8
_MOST_HALVINGS = 40


def _first_working(problem: Problem, rows: slice) -> Working:
    family = problem.family
    eta = family.link.link(family.start(problem.y[rows], 1.0 if problem.weights is None else problem.weights[rows]))
    weights, scores, _ = problem.working(rows, eta)
    if weights is None or scores is None or not np.isfinite(eta).all():
        return Working(None, None, np.inf)
    return Working(weights, scores + weights * (eta if problem.offset is None else eta - problem.offset[rows]))


def first_step(problem: Problem, tol: float) -> tuple[Vector, RFactor | None]:
    """Coefficients to start from: a scoring step from means near the responses, or else the flat model."""
    sums = problem.pooled(lambda part: part.design.scan(None, lambda rows, _: _first_working(part, rows)))
    if not np.isfinite(sums.total):
        return _flat_start(problem), None
    r_factor = problem.factorise(sums, lambda part: _first_working(part, ALL).weights, tol)
    return r_factor.root @ r_factor.effects(sums.score), r_factor


def _flat_start(problem: Problem) -> Vector:
    """The coefficients that come nearest to giving every row the mean response."""
    level = problem.family.link.link(np.array(problem.mean_response()))
    furthest = np.maximum if level < 0 else np.minimum  # keeps every row on the side of `level` that is away from zero
    level = level - problem.pooled(lambda part: 0 if part.offset is None else furthest.reduce(part.offset), furthest)
    sums = problem.pooled(lambda part: part.design.scan(None, lambda _, zeros: Working(None, zeros + level)))
    r_factor = problem.factorise(sums, lambda _: None, 1e-7)
    return r_factor.root @ r_factor.effects(sums.score)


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
    r_factor = problem.factorise(problem.pooled(scan_others), lambda part: 1.0 - is_perfect(part), 1e-9)
    direction = r_factor.null_space @ beta[r_factor.aliased]
    return direction if _runs_away(problem, direction, 1e-6) else None


def _extrapolated(r_factor: RFactor, beta: Vector, step: Vector, last_beta: Vector, last_step: Vector) -> Vector:
    """Anderson's secant step. Under a link that is not canonical, scoring alone may creep or zigzag."""
    now, change = r_factor.factor @ step, r_factor.factor @ (step - last_step)
    secant = step - (now @ change) / (change @ change) * (beta - last_beta + step - last_step)
    ahead = r_factor.factor @ secant
    return secant if ahead @ now > 0 and ahead @ ahead < 400 * (now @ now) else step


@serial_blas()
@np.errstate(all="ignore")
def newton(problem: Problem, beta: Vector, tol: float, maxit: int = 100, like: RFactor | None = None) -> Solution:
    """Go on from `beta` until the score is zero. Every weight must be positive."""
    found = _score(problem, beta, tol, maxit, like)
    # Only under the canonical link does the last step always point the way that the estimates run off.
    if (
        problem.family.is_count
        and found.separating_direction is None
        and (found.iterations >= 10 or found.deviance < 1e-3)
    ):
        separating_direction = _direction_of_perfect_rows(problem, found.beta)
        return (
            found
            if separating_direction is None
            else replace(found, separating_direction=separating_direction, converged=False)
        )
    return found


def _score(problem: Problem, beta: Vector, tol: float, maxit: int, like: RFactor | None) -> Solution:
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
    previous, stalls, blocked, r_factor, last = np.inf, 0, False, like, None
    for iteration in range(maxit + 1):
        r_factor = problem.factorise(sums, partial(Problem.working_weights, beta=beta), tol, r_factor)
        if r_factor.rank < len(beta):
            beta = beta - r_factor.null_space @ beta[r_factor.aliased]
        effects = r_factor.effects(sums.score)
        step, gain, deviance = r_factor.root @ effects, float(effects @ effects), max(float(sums.total), 0.0)
        rounding = 1e-30 * np.abs(beta * r_factor.norms).sum() ** 2
        nearly = gain <= _NEARLY_CONVERGED * (deviance + floor) + rounding
        stalls += bool(nearly and gain > 0.9 * previous)  # an ill-conditioned score is rounding noise before it is zero
        done = gain <= _CONVERGED * (deviance + floor) + rounding or stalls >= 4
        here = Solution(beta, r_factor, deviance, iteration, bool(nearly), blocked)

        slow = nearly and (gain > previous / 100 or (iteration == 0 and problem.design.is_small))
        if floor and (slow or iteration == maxit) and _runs_away(problem, step, 1e-3 if done else 1e-6):
            return replace(here, separating_direction=step, converged=False)
        if done and not blocked:
            return replace(here, beta=beta + step)
        if iteration == maxit:
            break

        crawls = not (problem.family.is_canonical or blocked) and previous / 10 < gain < 1e-3 * (deviance + floor)
        step, last = _extrapolated(r_factor, beta, step, *last) if crawls and last else step, (beta, step)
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
