"""The loops over rows and over sparse columns. Indices are unsigned, which spares numba its check for negative ones."""

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.compiled import kernel

_ONE = np.uint64(1)


@kernel
def cell_sums(cells: Index, first: Matrix, second: Matrix, out: Matrix) -> None:
    """Add first[a, i] second[b, i] to out[a, b, cells[i]]."""
    for a in range(len(first)):
        for b in range(len(second)):
            sums, left, right = out[a, b], first[a], second[b]
            for i in range(len(cells)):
                sums[cells[i]] += left[i] * right[i]


@kernel
def add_from_cells(cells: Index, columns: Matrix, table: Matrix, out: Vector) -> None:
    """Add columns[a, i] table[a, cells[i]] to out[i]."""
    for a in range(len(columns)):
        column, values = columns[a], table[a]
        for i in range(len(cells)):
            out[i] += column[i] * values[cells[i]]


@kernel
def symmetric_product(rows: Index, columns: Index, values: Vector, mirrored: int, vectors: Matrix, out: Matrix) -> None:
    """Add the product of each vector with a sparse matrix, whose entries from `mirrored` on stand for two."""
    for number in range(len(vectors)):
        vector, product = vectors[number], out[number]
        for entry in range(np.uint64(mirrored)):
            product[rows[entry]] += values[entry] * vector[columns[entry]]
        for entry in range(np.uint64(mirrored), np.uint64(len(values))):
            product[rows[entry]] += values[entry] * vector[columns[entry]]
            product[columns[entry]] += values[entry] * vector[rows[entry]]


@kernel
def trace_fill(rows: Index, columns: Index, split: int, ends: Index, indices: Index, slots: Index) -> None:
    """Append each row of the Cholesky factor to its columns before `split`, by the elimination tree (Liu 1990).

    `ends` counts on. Unless `indices` is empty, it gets the rows, and `slots` gets the place of each entry.
    """
    size, is_filling = len(ends), len(indices) > 0
    latest, earlier = np.full(size, -1), np.full(len(rows), -1)
    for entry in range(len(rows)):
        earlier[entry], latest[rows[entry]] = latest[rows[entry]], entry
    parents, reached = np.full(size, -1), np.full(size, -1)
    for row in range(size):
        entry = latest[row]
        while entry >= 0:
            column = np.int64(columns[entry])
            while 0 <= column < split and reached[column] != row:
                reached[column] = row
                if is_filling:
                    indices[ends[column]] = row
                ends[column] += 1
                if parents[column] < 0 and column < row:
                    parents[column] = row
                column = parents[column]
            slots[entry] = ends[columns[entry]] - 1
            entry = earlier[entry]


@kernel
def factorise(starts: Index, indices: Index, values: Vector, tail: Matrix) -> None:
    """Turn the sparse columns into the Cholesky factor's, and take them out of the lower triangle of the dense tail."""
    split = len(starts) - 1
    work, reached = np.zeros(split + len(tail)), np.full(split, 0)
    # Each finished column waits in the list of the next column that it changes.
    first, following = np.full(split, -1), np.full(split, -1)
    for j in range(split):
        for a in range(starts[j], starts[j + 1]):
            work[indices[a]] = values[a]
        k = first[j]
        while k >= 0:
            multiple = values[reached[k]]
            for a in range(np.uint64(reached[k]), starts[k + 1]):
                work[indices[a]] -= multiple * values[a]
            k = following[k]
        scale = 1 / np.sqrt(work[j])
        for a in range(starts[j], starts[j + 1]):
            values[a] = work[indices[a]] * scale
        k, reached[j], following[j] = j, starts[j], first[j]
        while k >= 0:
            waiting = following[k]
            reached[k] += 1
            if reached[k] < starts[k + 1] and indices[reached[k]] < split:
                row = indices[reached[k]]
                following[k], first[row] = first[row], k
            k = waiting
    shift = np.uint64(split)
    for j in range(split):
        for a in range(np.uint64(reached[j]), starts[j + 1]):
            line, multiple = tail[indices[a] - shift], values[a]
            for b in range(np.uint64(reached[j]), a + _ONE):
                line[indices[b] - shift] -= multiple * values[b]


@kernel
def substitute(starts: Index, indices: Index, values: Vector, vectors: Matrix, forward: bool) -> None:
    """The sparse columns' part in solving with the factor, or with its transpose."""
    split = len(starts) - 1
    for number in range(len(vectors)):
        x = vectors[number]
        for step in range(split):
            j = step if forward else split - 1 - step
            if forward:
                known = x[j] = x[j] / values[starts[j]]
                for a in range(starts[j] + _ONE, starts[j + 1]):
                    x[indices[a]] -= values[a] * known
            else:
                left = x[j]
                for a in range(starts[j] + _ONE, starts[j + 1]):
                    left -= values[a] * x[indices[a]]
                x[j] = left / values[starts[j]]


@kernel
def invert(starts: Index, indices: Index, values: Vector, inverse: Vector, tail: Matrix) -> None:
    """The inverse where the factor has entries, given its dense `tail` (Takahashi, Fagan and Chen 1973)."""
    split = len(starts) - 1
    shift, column, product = np.uint64(split), np.zeros(split + len(tail)), np.zeros(split + len(tail))
    for j in range(split - 1, -1, -1):
        below, end, in_tail = starts[j] + _ONE, starts[j + 1], starts[j] + _ONE
        for a in range(below, end):
            column[indices[a]], product[indices[a]] = values[a], 0.0
        for a in range(below, end):
            k, own, total = indices[a], values[a], 0.0
            if k < shift:
                in_tail, total = a + _ONE, inverse[starts[k]] * own
                for b in range(starts[k] + _ONE, starts[k + _ONE]):
                    total += inverse[b] * column[indices[b]]
                    product[indices[b]] += inverse[b] * own
            else:
                line = tail[k - shift]
                total = line[k - shift] * own
                for b in range(in_tail, a):
                    shared = line[indices[b] - shift]
                    total += shared * values[b]
                    product[indices[b]] += shared * own
            product[k] += total
        scale, diagonal = 1 / values[starts[j]], 1.0
        for a in range(below, end):
            inverse[a] = -scale * product[indices[a]]
            diagonal += values[a] * product[indices[a]]
            column[indices[a]] = 0.0
        inverse[starts[j]] = diagonal * scale**2
