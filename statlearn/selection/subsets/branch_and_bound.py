"""The dropping-columns tree of Gatu and Kontoghiorghes, with columns reordered near its root.

A node is an ordered list of columns, of which the first are fixed. Its triangular factor gives the residual sum of
squares of every leading run at once. Each child drops one free column and fixes those before it, so no model below a
node fits better than the node's own, and that is the bound.
"""

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.compiled import inner_kernel, kernel

_REORDERED_FROM = 12  # free columns; below that, a good order saves less than it costs


@inner_kernel
def _rotate(factor: Matrix, column: int, row: int, last: int) -> None:
    """Zero the entry below `row` in a column, for it and the columns up to `last`. `factor` is held transposed."""
    length = np.sqrt(factor[column, row] ** 2 + factor[column, row + 1] ** 2)
    if length > 0:
        cosine, sine = factor[column, row] / length, factor[column, row + 1] / length
        for j in range(column, last + 1):
            top, bottom = factor[j, row], factor[j, row + 1]
            factor[j, row], factor[j, row + 1] = cosine * top + sine * bottom, cosine * bottom - sine * top


@inner_kernel
def _reorder(factor: Matrix, order: Index, fixed: int, size: int, costs: Vector, row: Vector) -> None:
    """Put first the free columns whose loss would cost most, so that the largest subtrees have the worst bounds."""
    for j in range(fixed, size):
        coefficient = squares = 0.0
        for k in range(j, size):  # row j of the factor's inverse
            total = 1.0 if k == j else 0.0
            for i in range(j, k):
                total -= row[i] * factor[k, i]
            row[k] = total / factor[k, k]
            coefficient += row[k] * factor[size, k]
            squares += row[k] ** 2
        costs[j] = coefficient**2 / squares
    for start in range(fixed + 1, size):
        j = start
        while j > fixed and costs[j] > costs[j - 1]:
            costs[j], costs[j - 1], order[j], order[j - 1] = costs[j - 1], costs[j], order[j - 1], order[j]
            factor[j - 1, j] = 0.0
            for i in range(fixed, j + 1):
                factor[j, i], factor[j - 1, i] = factor[j - 1, i], factor[j, i]
            _rotate(factor, j - 1, j - 1, size)
            j -= 1


@kernel
def explore(factors: Matrix, orders: Index, levels: Index, depth: int, bounds: Vector, best: Mask, budget: int) -> int:
    """Go on from `depth` for `budget` nodes.

    Each row of `levels` is a node's fixed count, size and last child (or -1).
    """
    costs, row, largest = np.empty(orders.shape[1]), np.empty(orders.shape[1]), len(bounds) - 1
    while depth >= 0 and budget > 0:
        factor, order = factors[depth], orders[depth]
        fixed, size, child = levels[depth, 0], levels[depth, 1], levels[depth, 2] - 1
        if levels[depth, 2] < 0:
            if size - fixed >= _REORDERED_FROM and fixed + 2 < largest:
                _reorder(factor, order, fixed, size, costs, row)
            rss = factor[size, size] ** 2
            for length in range(size, fixed, -1):
                if length <= largest and rss < bounds[length]:
                    bounds[length] = rss
                    for j in range(orders.shape[1]):
                        best[length, j] = False
                    for j in range(length):
                        best[length, order[j]] = True
                rss += factor[size, length - 1] ** 2
            child = min(size - 2, largest - 1)
        # The small subtrees come first: they hold the good models, which tighten the bounds.
        while child >= fixed and factor[size, size] ** 2 >= bounds[child + 1]:
            child -= 1
        if child < fixed:
            depth -= 1
            continue
        levels[depth, 2] = child
        below = factors[depth + 1]
        for j in range(child, size):
            for i in range(child, j + 2):
                below[j, i] = factor[j + 1, i]
        for j in range(size - 1):
            orders[depth + 1, j] = order[j + (j >= child)]
        for j in range(child, size):
            _rotate(below, j, j, size - 1)
        depth += 1
        levels[depth, 0], levels[depth, 1], levels[depth, 2] = child, size - 1, -1
        budget -= 1
    return depth
