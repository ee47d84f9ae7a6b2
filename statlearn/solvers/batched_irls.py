"""Many variations of one small GLM at once, where one at a time would be mostly Python's overhead."""

import numpy as np

from statlearn.base.arrays import ALL, Mask, Matrix, Vector
from statlearn.solvers.glm_problem import Problem

_MOST_STEPS = 30


@np.errstate(all="ignore")
def batched_irls(
    problem: Problem, columns: Matrix, starts: Matrix, inverses: Matrix, tol: float, counts: Matrix | None = None
) -> tuple[Matrix, Vector, Mask]:
    """Scoring steps with a fixed inverse information for each variation, which is zero for any column it leaves out.

    `counts` multiplies each variation's row weights. Returns coefficients, deviances, and which variations got to
    where a step would lower the deviance by less than `tol` of it. The others need the full solver.
    """
    beta, deviances, converged = starts.copy(), np.full(len(starts), np.inf), np.zeros(len(starts), bool)
    going = np.arange(len(starts))
    for _ in range(_MOST_STEPS):
        eta = beta[going] @ columns.T
        _, scores, totals = problem.working(
            ALL, eta if problem.offset is None else eta + problem.offset, None if counts is None else counts[going]
        )
        if scores is None:
            break
        gradients = scores @ columns
        steps = (inverses[going] @ gradients[..., None])[..., 0]
        gains, falling = np.vecdot(steps, gradients), totals <= deviances[going] * (1 + 1e-12)
        beta[going] += steps
        deviances[going], converged[going] = totals, falling & (gains <= tol * totals)
        if not len(going := going[falling & ~converged[going]]):
            break
    return beta, deviances, converged
