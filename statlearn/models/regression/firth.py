"""Firth's penalised likelihood, whose estimates are finite even under separation."""

from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.base.threads import serial_blas
from statlearn.solvers.fisher_scoring import first_step, fisher_scoring
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.r_factor import RFactor, factorise

_MOST_ROUNDS = 1000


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
    design, prior = problem.design, 1.0 if problem.weights is None else problem.weights
    beta = first_step(problem, tol)[0] if start is None else start.copy()
    moving, columns = problem, np.arange(design.p) if free is None else free
    if free is not None:
        held = beta.copy()
        held[free] = 0
        moving = replace(problem.select(free), offset=problem.predictor(held))
    r_factor = None
    for rounds in range(1, _MOST_ROUNDS + 1):  # noqa: B007
        sums, weights = problem.scan(beta), problem.working_weights(beta)
        r_factor = factorise(design, sums, lambda weights=weights: weights, tol, r_factor)  # type: ignore[misc]
        leverage = weights * design.row_norms(r_factor.root)
        total = prior + leverage * problem.family.is_binomial
        found = fisher_scoring(
            replace(moving, y=(prior * problem.y + leverage / 2) / total, weights=total), beta[columns], tol, maxit=2
        )
        moved = np.square(r_factor.factor[:, columns] @ (found.beta - beta[columns])).sum()
        beta[columns] = found.beta
        if moved < 1e-18:
            break
    assert r_factor is not None
    return Solution(beta, r_factor, float(sums.total), rounds, bool(moved < 1e-12))
