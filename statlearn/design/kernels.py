"""The compiled loop that sums cross-products from factor codes."""

import numpy as np

from statlearn.arrays import Index, Matrix, Vector
from statlearn.compiled import kernel


@kernel
def add_indicator_sums(
    block: Matrix,
    dense: int,
    cells: Index,
    first_row: int,
    slots: Index,
    weights: Vector,
    values: Vector,
    gram: Matrix,
    score: Vector,
) -> None:
    """Add one block's indicators to `gram` and `score`. An empty `weights`, `values` or `gram` stands for none."""
    numeric = np.empty(dense)
    column = np.empty(len(slots), np.uint64)
    entry = np.empty(len(slots))
    for i in range(block.shape[1]):
        for s in range(len(slots)):
            column[s] = slots[s, 1] + cells[slots[s, 0], first_row + i]
            entry[s] = 1.0 if slots[s, 2] < 0 else block[slots[s, 2], i]
        if len(values):
            for s in range(len(slots)):
                score[column[s]] += entry[s] * values[i]
        if len(gram):
            for j in range(dense):
                numeric[j] = block[j, i]
            for s in range(len(slots)):
                weighted = entry[s] * weights[i] if len(weights) else entry[s]
                at = column[s]
                for j in range(dense):
                    gram[at, j] += weighted * numeric[j]
                for t in range(s + 1):
                    gram[at, column[t]] += weighted * entry[t]
