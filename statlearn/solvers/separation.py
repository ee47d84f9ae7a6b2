"""Separation in a GLM: a direction that takes some means towards responses of 0 or 1, and changes no others."""

from collections.abc import Callable

import numpy as np

from statlearn.base.arrays import Mask, Vector
from statlearn.design import Sums, Working
from statlearn.solvers.glm_problem import PooledProblem, Problem, pooled_r_factor

# How far a separating direction may move the other rows' predictors, as a share of its longest move.
TIGHT_SLACK, LOOSE_SLACK = 1e-6, 1e-3
_LEAST_MOVE = 1e-3
_INFINITE = 1e15  # as near as tan(pi / 2) comes
_PERFECT_FIT = 1e-4
_RANK_TOL = 1e-9


@np.errstate(all="ignore")
def _towards_bound(part: Problem, moves: Vector) -> Mask:
    """The rows whose response is a bound of the mean, and whose predictor moves towards it and can never arrive."""
    bounds = part.family.bounds
    towards = np.zeros(len(moves), bool)
    for bound, end in zip(bounds, part.family.link.link(np.array(bounds, float)), strict=True):
        if abs(end) > _INFINITE:
            towards |= (part.y == bound) & (moves * np.sign(end) > 0)
    return towards


def _share_of_other_rows(problem: PooledProblem, direction: Vector) -> float:
    """The longest move of a row that does not go towards its bound, over the longest of all; 1 if nothing moves."""

    def longest_moves(part: Problem) -> Vector:
        moves = part.design.dot(direction)
        lengths = np.abs(moves)
        return np.array([lengths.max(), lengths[~_towards_bound(part, moves)].max(initial=0)])

    longest, of_the_others = problem.pooled(longest_moves, np.maximum)
    return float(of_the_others / longest) if longest > _LEAST_MOVE else 1.0


def _part_that_moves_only(problem: PooledProblem, vector: Vector, chosen: Callable[[Problem], Mask]) -> Vector:
    """The part of some coefficients that lies in the null space of all rows but the chosen ones."""

    def scan_others(part: Problem) -> Sums:
        others = 1.0 - chosen(part)
        return part.design.scan(None, lambda rows, _: Working(others[rows], None))

    r_factor = pooled_r_factor(problem, problem.pooled(scan_others), lambda part: 1.0 - chosen(part), _RANK_TOL)
    return r_factor.null_space @ vector[r_factor.aliased]


def step_separates(problem: PooledProblem, step: Vector, slack: float) -> bool:
    """Whether a scoring step is a separating direction, but for moves of the other rows that are dying away."""
    share = _share_of_other_rows(problem, step)
    if share == 0 or share > slack:
        return share == 0
    # A step also moves a far outlier much more than the rest, but then no direction leaves the rest quite still.
    exact = _part_that_moves_only(problem, step, lambda part: _towards_bound(part, part.design.dot(step)))
    return _share_of_other_rows(problem, exact) <= slack


def direction_of_perfect_rows(problem: PooledProblem, beta: Vector) -> Vector | None:
    """The part of `beta` that only perfectly fitted rows depend on, if it is a separating direction."""

    def is_perfect(part: Problem) -> Mask:
        low, high = part.family.bounds
        mu = part.family.link.inverse(part.predictor(beta))
        return ((part.y == low) | (part.y == high)) & (np.abs(mu - part.y) < _PERFECT_FIT)

    if not problem.pooled(lambda part: is_perfect(part).sum()):
        return None
    direction = _part_that_moves_only(problem, beta, is_perfect)
    return direction if _share_of_other_rows(problem, direction) <= TIGHT_SLACK else None
