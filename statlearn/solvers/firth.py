"""Firth's penalised likelihood, whose estimates are finite even under separation."""

from dataclasses import replace

import numpy as np

from statlearn.arrays import Index, Vector
from statlearn.solvers.newton import Problem, Solution, first_step, newton
from statlearn.solvers.triangle import Triangle, factorise
from statlearn.threads import serial_blas

_MOST_ROUNDS = 1000


def penalty(triangle: Triangle) -> float:
    """What the penalty adds to the deviance: minus the log determinant of the information."""
    return -2 * float(np.log(triangle.rows[np.arange(triangle.rank), triangle.kept]).sum())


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
    triangle = None
    for rounds in range(1, _MOST_ROUNDS + 1):  # noqa: B007
        sums, weights = problem.scan(beta), problem.working_weights(beta)
        triangle = factorise(design, sums, lambda weights=weights: weights, tol, triangle)  # type: ignore[misc]
        leverage = weights * design.row_norms(triangle.root)
        total = prior + leverage * problem.family.is_binomial
        found = newton(
            replace(moving, y=(prior * problem.y + leverage / 2) / total, weights=total), beta[columns], tol, maxit=2
        )
        moved = np.square(triangle.factor[:, columns] @ (found.beta - beta[columns])).sum()
        beta[columns] = found.beta
        if moved < 1e-18:
            break
    assert triangle is not None
    return Solution(beta, triangle, float(sums.total), rounds, bool(moved < 1e-12))
