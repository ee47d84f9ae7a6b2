"""Firth's penalised likelihood, whose estimates are finite even under separation."""

from dataclasses import replace
from functools import partial

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.base.threads import serial_blas
from statlearn.solvers.fisher_scoring import first_step, fisher_scoring
from statlearn.solvers.glm_problem import Problem, Solution, pooled_r_factor
from statlearn.solvers.r_factor import RFactor

_MOST_ROUNDS = 1000
_STEPS_PER_ROUND = 2
# The squared length of a round's move, in standard errors.
_SETTLED, _NEARLY_SETTLED = 1e-18, 1e-12


def penalty(r_factor: RFactor) -> float:
    """What the penalty adds to the deviance: minus the log determinant of the information."""
    return -2 * float(np.log(r_factor.rows[np.arange(r_factor.rank), r_factor.kept]).sum())


@serial_blas()
@np.errstate(all="ignore")
def fit_firth(problem: Problem, tol: float, start: Vector | None = None, free: Index | None = None) -> Solution:
    """Under a canonical link the penalty is worth half an event per unit of leverage, so each round fits such data.

    With `free`, the other coefficients stay as in `start`, and the penalty is still that of all the columns.
    """
    problem = problem.weighted_rows()
    beta = first_step(problem, tol)[0] if start is None else start.copy()
    moving = problem if free is None else _with_others_as_offset(problem, beta, free)
    columns = np.arange(len(beta)) if free is None else free
    r_factor = None
    rounds = 0
    while True:
        rounds += 1
        sums = problem.scan(beta)
        r_factor = pooled_r_factor(problem, sums, partial(Problem.working_weights, beta=beta), tol, r_factor)
        leverage = problem.working_weights(beta) * problem.design.row_norms(r_factor.root)
        found = fisher_scoring(_with_half_events(moving, leverage), beta[columns], tol, _STEPS_PER_ROUND)
        moved = np.square(r_factor.factor[:, columns] @ (found.beta - beta[columns])).sum()
        beta[columns] = found.beta
        if moved < _SETTLED or rounds == _MOST_ROUNDS:
            return Solution(beta, r_factor, float(sums.total), rounds, bool(moved < _NEARLY_SETTLED))


def _with_others_as_offset(problem: Problem, beta: Vector, free: Index) -> Problem:
    held = beta.copy()
    held[free] = 0
    return replace(problem.select(free), offset=problem.predictor(held))


def _with_half_events(problem: Problem, leverage: Vector) -> Problem:
    """Half an event more for each unit of leverage and, in a binomial, half a non-event too."""
    prior = np.ones(len(leverage)) if problem.weights is None else problem.weights
    weights = prior + leverage if problem.family.is_binomial else prior
    return replace(problem, y=(prior * problem.y + leverage / 2) / weights, weights=weights)
