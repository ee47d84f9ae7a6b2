"""The best columns of each size for least squares: greedily, or exactly by branch and bound.

Each search takes a matrix with the response as its last column, from which any intercept has been projected out. Its
rows may be those of a triangular factor. It returns, for each size from one, whether each column is in.
"""

import numpy as np

from statlearn.base.arrays import Mask, Matrix
from statlearn.solvers.r_factor import ALIASING_TOL, upper_factor

_NODES_BETWEEN_LOOKS = 200_000  # for Ctrl-C, which compiled code cannot see


def forward_search(
    matrix: Matrix,
    largest: int,
) -> Mask:
    left, chosen = matrix.copy(), np.zeros((largest + 1, matrix.shape[1] - 1), bool)
    floor = ALIASING_TOL**2 * np.square(matrix[:, :-1]).sum(axis=0)
    for size in range(1, largest + 1):
        squares = np.square(left[:, :-1]).sum(axis=0)
        usable = (squares > floor) & ~chosen[size - 1]
        if not usable.any():
            return chosen[1:size]
        gains = (left[:, -1] @ left[:, :-1]) ** 2 / np.where(usable, squares, 1)
        best = int(np.where(usable, gains, -1).argmax())
        chosen[size] = chosen[size - 1]
        chosen[size, best] = True
        left -= np.outer(left[:, best], left[:, best] @ left / squares[best])
    return chosen[1:]


def backward_search(matrix: Matrix, largest: int) -> Mask:
    present, chosen = np.ones(matrix.shape[1] - 1, bool), []
    while present.any():
        chosen.append(present.copy())
        upper = upper_factor(matrix[:, np.append(present, True)])[: present.sum()]
        inverse = np.linalg.inv(upper[:, :-1])
        costs = (inverse @ upper[:, -1]) ** 2 / np.square(inverse).sum(axis=1)  # the rise in RSS without each
        present[np.flatnonzero(present)[costs.argmin()]] = False
    return np.array(chosen[::-1][:largest])


def exhaustive_search(matrix: Matrix, largest: int) -> Mask:
    from statlearn.selection.subsets.branch_and_bound import explore

    p = matrix.shape[1] - 1
    factors, orders = np.zeros((p + 1, p + 1, p + 1)), np.zeros((p + 1, p), np.int64)
    upper = upper_factor(matrix / np.maximum(np.linalg.norm(matrix, axis=0), np.finfo(float).tiny))
    factors[0, :, : len(upper)], orders[0] = upper.T, np.arange(p)
    levels, bounds = np.zeros((p + 1, 3), np.int64), np.full(largest + 1, np.inf)
    levels[0] = 0, p, -1
    best, depth = np.zeros((largest + 1, p), bool), 0
    while depth >= 0:
        depth = explore(factors, orders, levels, depth, bounds, best, _NODES_BETWEEN_LOOKS)
    return best[1:]
