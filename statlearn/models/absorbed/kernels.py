"""The loops that take group means out of a column.

Codes are groupings x rows, and number all levels in one series. An unsigned index spares numba a check of its sign.
"""

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.base.compiled import inner_kernel, kernel


@kernel
def level_sums(codes: Index, weights: Vector, values: Vector, size: int) -> Vector:
    sums = np.zeros(size)
    for own in codes:
        for i in range(len(values)):
            sums[np.uint32(own[i])] += weights[i] * values[i]
    return sums


@kernel
def subtract_effects(codes: Index, effects: Vector, values: Vector) -> None:
    for own in codes:
        for i in range(len(values)):
            values[i] -= effects[np.uint32(own[i])]


@kernel
def _number_runs(groups: Index, others: Index, previous: Index, counts: Index, runs: Index) -> None:
    for i in range(len(groups)):
        group = np.uint32(groups[i])
        counts[group] += previous[group] != others[i]
        runs[i], previous[group] = counts[group] - 1, others[i]


@kernel
def _runs_to_cells(groups: Index, firsts: Index, cells: Index, examples: Index) -> None:
    for i in range(len(groups)):
        cells[i] += firsts[np.uint32(groups[i])]
        examples[np.uint32(cells[i])] = i


def moving_cells(groups: Index, others: Index, size: int) -> tuple[Index, Index, Index]:
    """Runs of a group's rows that share their `others`, a code for all other levels, in the groups with several runs.

    It gives each row's cell, or one past the last if it has none; each group's first cell; and a row in each cell.
    """
    cells, counts = np.empty(len(groups), np.int32), np.zeros(size, np.int32)
    _number_runs(groups, others, np.full(size, -1, np.int32), counts, cells)
    counts[counts == 1] = 0
    ends = np.cumsum(counts)
    examples = np.empty(ends[-1] + 1, np.int32)
    _runs_to_cells(groups, np.where(counts > 0, ends - counts, ends[-1]).astype(np.int32), cells, examples)
    return cells, np.append(0, ends[counts > 0]).astype(np.uint32), examples[:-1]


@kernel
def within_product(starts: Index, levels: Index, weights: Vector, effects: Vector) -> Vector:
    """D'W(I - P)D times the other levels' effects, where D has their dummies and P takes each group's mean."""
    found, totals = np.zeros(len(effects)), np.empty(len(weights))
    for group in range(len(starts) - 1):
        start, size, total, weight = starts[group], np.uint32(starts[group + 1] - starts[group]), 0.0, 0.0
        for cell in range(size):
            own = effects[levels[0, start + cell]]
            for j in range(1, len(levels)):
                own += effects[levels[j, start + cell]]
            totals[cell] = own
            total += weights[start + cell] * own
            weight += weights[start + cell]
        for j in range(len(levels)):
            for cell in range(size):
                found[levels[j, start + cell]] += weights[start + cell] * (totals[cell] - total / weight)
    return found


@inner_kernel
def _root(parents: Index, level: int) -> int:
    while parents[level] != level:
        parents[level] = parents[parents[level]]
        level = parents[level]
    return level


@kernel
def linked_levels(codes: Index, size: int) -> Index:
    """For each level, the first of those that rows link it to, directly or through others."""
    parents = np.empty(size, np.int32)
    for level in range(size):
        parents[level] = level
    for j in range(1, len(codes)):
        for i in range(codes.shape[1]):
            if parents[np.uint32(codes[0, i])] != parents[np.uint32(codes[j, i])]:
                one, other = _root(parents, codes[0, i]), _root(parents, codes[j, i])
                parents[max(one, other)] = min(one, other)
    for level in range(size):
        parents[level] = parents[parents[level]]
    return parents


@kernel
def is_nested(levels: Index, clusters: Index, size: int) -> bool:
    """Whether all of each level's rows are in one cluster."""
    own = np.full(size, -1, np.int32)
    for i in range(len(levels)):
        level = np.uint32(levels[i])
        if own[level] >= 0 and own[level] != clusters[i]:
            return False
        own[level] = clusters[i]
    return True
