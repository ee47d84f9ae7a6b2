"""The ends of many profile intervals at once, with the fit's own information standing in for every Hessian.

A refit for each trial value costs a Gram matrix, and 300 columns need thousands of them. Here a step costs two products
with the design. In coordinates where the information is the identity, each end moves across its own direction by the
score there, and along it by Newton's step for the root of the rise in deviance (Venzon and Moolgavkar, 1988).
"""

import numpy as np

from statlearn.base.arrays import ALL, Index, Matrix, Vector
from statlearn.base.threads import spans, thread_map
from statlearn.solvers.glm_problem import Problem, Solution

_MOST_CELLS = 20_000_000  # of the design, which is multiplied out
_BATCH_CELLS = 200_000
_MOST_STEPS = 40
# In standard errors. An error across the direction changes an end only by its square.
_ALONG, _ACROSS = 1e-8, 1e-4


@np.errstate(all="ignore")
def _distances(problem: Problem, solution: Solution, columns: Matrix, directions: Matrix, root_rise: float) -> Vector:
    """How far along each unit direction the least deviance has risen by root_rise squared; NaN if that is not found."""
    eta = problem.predictor(solution.beta)
    found = np.full(len(directions), np.nan)
    going = np.arange(len(directions))
    moves = root_rise * directions
    last_sizes = np.full(len(directions), np.inf)
    for _ in range(_MOST_STEPS):
        _, row_scores, deviances = problem.working(ALL, eta + moves @ columns.T)
        if row_scores is None:
            break
        own = directions[going]
        scores = row_scores @ columns
        along = np.vecdot(scores, own)
        across = scores - along[:, None] * own
        gains = np.vecdot(across, across)
        roots = np.sqrt(deviances - gains - solution.deviance)
        steps = (roots - root_rise) * roots / along
        moves = moves + across + steps[:, None] * own
        is_done = (np.abs(steps) < _ALONG * root_rise) & (gains < (_ACROSS * root_rise) ** 2) & (along < 0)
        found[going[is_done]] = np.vecdot(moves, own)[is_done]
        sizes = gains + steps**2
        goes_on = ~is_done & (sizes < last_sizes)  # a step that grows says that the information is a poor guide there
        going = going[goes_on]
        moves = moves[goes_on]
        last_sizes = sizes[goes_on]
        if not len(going):
            break
    return found


def batched_profile(problem: Problem, solution: Solution, places: Index, root_rise: float) -> Matrix:
    """Places x 2, with NaN for each end that needs the slow way."""
    root = solution.r_factor.root
    if problem.design.n * root.shape[1] > _MOST_CELLS or not len(places):
        return np.full((len(places), 2), np.nan)
    columns, errors = problem.design.dot(root), np.linalg.norm(root[places], axis=1)
    units = root[places] / errors[:, None]
    directions = np.vstack([-units, units])
    batches = spans(len(directions), max(_BATCH_CELLS // problem.design.n, 1))
    distances = thread_map(lambda batch: _distances(problem, solution, columns, directions[batch], root_rise), batches)
    return solution.beta[places, None] + errors[:, None] * np.concatenate(distances).reshape(2, -1).T * [-1, 1]
