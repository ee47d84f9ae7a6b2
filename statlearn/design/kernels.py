"""The compiled loops that work from factor codes. A slot is (term, first column, carried block row or -1)."""

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.compiled import kernel


@kernel
def add_indicator_effects(
    block: Matrix, cells: Index, first_row: int, slots: Index, gamma: Matrix, eta: Matrix
) -> None:
    for term, start, carried in slots:
        codes = cells[term, first_row:]
        for k in range(len(eta)):
            effects = gamma[k, start:]
            for i in range(block.shape[1]):
                eta[k, i] += effects[np.uint32(codes[i])] * (1.0 if carried < 0 else block[carried, i])


@kernel
def add_indicator_scores(
    block: Matrix, cells: Index, first_row: int, slots: Index, values: Matrix, score: Matrix
) -> None:
    for term, start, carried in slots:
        codes = cells[term, first_row:]
        for k in range(len(values)):
            sums = score[k, start:]
            for i in range(block.shape[1]):
                sums[np.uint32(codes[i])] += values[k, i] * (1.0 if carried < 0 else block[carried, i])


@kernel
def add_indicator_products(
    block: Matrix, cells: Index, first_row: int, slots: Index, dense: int, weights: Vector, gram: Matrix
) -> None:
    """Each indicator's products with the first `dense` rows of the block, and with the indicators up to itself."""
    numeric = np.empty(dense)
    column = np.empty(len(slots), np.uint64)
    entry = np.empty(len(slots))
    for i in range(block.shape[1]):
        for j in range(dense):
            numeric[j] = block[j, i]
        for s in range(len(slots)):
            at = column[s] = np.uint64(slots[s, 1] + cells[slots[s, 0], first_row + i])
            entry[s] = 1.0 if slots[s, 2] < 0 else block[slots[s, 2], i]
            weighted = entry[s] * weights[i]
            for j in range(dense):
                gram[at, j] += weighted * numeric[j]
            for t in range(s + 1):
                gram[at, column[t]] += weighted * entry[t]
