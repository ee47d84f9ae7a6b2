"""A sparse Cholesky factor whose last columns, where it fills in, are dense and left to LAPACK.

scipy has no sparse Cholesky, and no library under a permissive licence gives the entries of the inverse that a gradient
needs.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from statlearn.base import limits
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import TermError
from statlearn.base.threads import parallel_blas

_FEW_COLUMNS = 100  # which no ordering would repay
_SAMPLED_COLUMNS, _DENSE_SHARE = 3, 0.1
_DENSE_SPEED = 50  # operations of LAPACK in the time of a sparse one
_BYTES_PER_ENTRY = 40  # some factors and inverses are alive at once
_COLUMNS_FOR_THREADS = 400


def fill_reducing_order(rows: Index, columns: Index, leading: Index, size: int) -> Index:
    """The `leading` columns, which cause no fill among themselves, and then the rest by minimum degree."""
    is_rest = np.ones(size, bool)
    is_rest[leading] = False
    rest = np.flatnonzero(is_rest)
    if len(rest) <= _FEW_COLUMNS:
        return np.concatenate([leading, rest])
    from scipy import sparse
    from scipy.sparse.linalg import spilu

    def neighbours(marked: Vector) -> Vector:
        found = np.zeros(size, bool)
        found[rows[marked[columns]]] = found[columns[marked[rows]]] = True
        return found

    def is_crowded(column: int) -> bool:
        return neighbours(neighbours(np.arange(size) == column) & ~is_rest)[rest].mean() > _DENSE_SHARE

    if all(map(is_crowded, rest[:: len(rest) // _SAMPLED_COLUMNS + 1])):
        return np.concatenate([leading, rest])
    half = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (size, size))
    links = (half + half.T)[:, rest]
    left = links[rest] + links[leading].T @ links[leading]
    # SuperLU gives its ordering only with a factor. This one drops every entry, and so costs nothing.
    dominant = sparse.csc_array(left + sparse.diags_array(1e6 * left.sum(axis=1)), dtype=float)
    options = {"SymmetricMode": True}
    places = spilu(dominant, 0.5, 1, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).perm_c
    return np.concatenate([leading, rest[np.argsort(places)]])


@dataclass(frozen=True, eq=False)
class Pattern:
    """Where a symmetric matrix and its factor have entries. One array holds the sparse columns and then the tail."""

    order: Index
    places: Index  # of each column in that order
    starts: Index  # of each sparse column, whose diagonal comes first
    indices: Index
    slots: Index  # of each of the matrix's entries

    @staticmethod
    def of(rows: Index, columns: Index, order: Index) -> "Pattern":
        """The entries must include the diagonal."""
        from statlearn.models.mixed.solver.kernels import trace_fill

        size, places = len(order), np.empty(len(order), np.uint32)
        places[order] = np.arange(size)
        rows, columns = places[rows], places[columns]
        rows, columns = np.maximum(rows, columns), np.minimum(rows, columns)
        counts, slots = np.zeros(size, np.int64), np.empty(len(rows), np.int64)
        trace_fill(rows, columns, size, counts, rows[:0], slots)
        tails = np.arange(size, -1.0, -1)
        split = int(np.argmin(np.append(0, np.cumsum(counts**2.0)) + tails**2 * (3 + tails / _DENSE_SPEED)))
        starts, tail = np.append(0, np.cumsum(counts[:split])), size - split
        if (needed := _BYTES_PER_ENTRY * (int(starts[-1]) + tail**2)) > limits.memory():
            raise TermError(
                f"The groupings cross so widely that {tail:,} random effects must be solved for together, which would "
                f"need about {limits.memory_text(needed)}. The limit here is {limits.memory_text(limits.memory())}. "
                "Leave out a grouping or its slopes, or merge its levels."
            )
        counts[:split], indices = starts[:-1], np.empty(starts[-1], np.uint32)
        trace_fill(rows, columns, split, counts, indices, slots)
        dense = np.flatnonzero(columns >= split)
        slots[dense] = starts[-1] + (rows[dense].astype(np.int64) - split) * tail + columns[dense] - split
        return Pattern(order, places.astype(np.intp), starts.astype(np.uint64), indices, slots)

    @property
    def split(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def is_in_order(self) -> bool:
        return bool((np.diff(self.order) == 1).all())

    @cached_property
    def diagonal(self) -> Index:
        tail = len(self.order) - self.split
        return np.append(self.starts[:-1].astype(np.intp), len(self.indices) + np.arange(tail) * (tail + 1))

    def tail_of(self, values: Vector) -> Matrix:
        return values[len(self.indices) :].reshape((len(self.order) - self.split,) * 2)


@dataclass(frozen=True, eq=False)
class Cholesky:
    pattern: Pattern
    values: Vector
    log_determinant: float

    @staticmethod
    def of_identity_plus(pattern: Pattern, entries: Vector) -> "Cholesky":
        """It raises LinAlgError if the sum is not positive definite."""
        from statlearn.models.mixed.solver.kernels import factorise

        values, failed = np.zeros(pattern.diagonal[-1] + 1), 0
        values[pattern.slots] = entries
        values[pattern.diagonal] += 1
        factorise(pattern.starts, pattern.indices, values, tail := pattern.tail_of(values))
        if len(tail):
            with parallel_blas(len(tail) > _COLUMNS_FOR_THREADS):
                failed = lapack.dpotrf(tail.T, overwrite_a=True, clean=False)[1]
        log_determinant = 2 * float(np.log(values[pattern.diagonal]).sum())
        if failed or not np.isfinite(log_determinant):
            raise np.linalg.LinAlgError
        return Cholesky(pattern, values, log_determinant)

    def solve(self, vectors: Matrix) -> Matrix:
        """For each row of `vectors`."""
        from statlearn.models.mixed.solver.kernels import substitute

        pattern, split = self.pattern, self.pattern.split
        found = vectors.copy() if pattern.is_in_order else vectors.take(pattern.order, axis=1)
        substitute(pattern.starts, pattern.indices, self.values, found, True)
        if found[:, split:].size:
            found[:, split:] = lapack.dpotrs(pattern.tail_of(self.values).T, found[:, split:].T)[0].T
        substitute(pattern.starts, pattern.indices, self.values, found, False)
        return found if pattern.is_in_order else found.take(pattern.places, axis=1)

    def inverse_entries(self) -> Vector:
        """Those of the inverse where the matrix has entries."""
        from statlearn.models.mixed.solver.kernels import invert

        pattern, inverse = self.pattern, self.values.copy()
        if len(tail := pattern.tail_of(inverse)):
            with parallel_blas(len(tail) > _COLUMNS_FOR_THREADS):
                lapack.dpotri(tail.T, overwrite_c=True)
        invert(pattern.starts, pattern.indices, self.values, inverse, tail)
        return inverse[pattern.slots]
