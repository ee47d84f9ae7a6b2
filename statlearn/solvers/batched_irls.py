"""Many variations of one small GLM at once, where one at a time would be mostly Python's overhead."""

import numpy as np

from statlearn.base.arrays import ALL, Mask, Matrix, Vector
from statlearn.solvers.glm_problem import Problem

_MOST_STEPS = 30
_ROUNDING_RISE = 1e-12  # of the deviance, as a share of it


@np.errstate(all="ignore")
def batched_irls(
    problem: Problem, columns: Matrix, starts: Matrix, inverses: Matrix, tol: float, counts: Matrix | None = None
) -> tuple[Matrix, Vector, Mask]:
    """Scoring steps with a fixed inverse information for each variation, which is zero for any column it leaves out.

    `counts` multiplies each variation's row weights. Returns coefficients, deviances, and which variations got to
    where a step would lower the deviance by less than `tol` of it. The others need the full solver.
    """
    beta = starts.copy()
    deviances = np.full(len(starts), np.inf)
    converged = np.zeros(len(starts), bool)
    active = np.arange(len(starts))
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        eta = beta[active] @ columns.T
        if problem.offset is not None:
            eta += problem.offset
        _, scores, totals = problem.working(ALL, eta, None if counts is None else counts[active])
        if scores is None:
            break
        gradients = scores @ columns
        steps = (inverses[active] @ gradients[..., None])[..., 0]
        gains = np.vecdot(steps, gradients)
        falling = totals <= deviances[active] * (1 + _ROUNDING_RISE)
        beta[active] += steps
        deviances[active] = totals
        converged[active] = falling & (gains <= tol * totals)
        active = active[falling & ~converged[active]]
    return beta, deviances, converged
