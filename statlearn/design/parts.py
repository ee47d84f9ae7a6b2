"""What terms are made of. A term's columns are all the products of its parts' columns, the first part fastest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import as_strided

from statlearn.base.arrays import Index, Matrix, Rows, Vector
from statlearn.base.threads import spans, thread_map

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LONG = 2000  # rows, from which a call for each column costs nothing beside its work
_CELLS_WORTH_A_THREAD = 500_000


def _is_beside(column: Vector, other: Vector) -> bool:
    return column.base is other.base and column.strides == other.strides


@dataclass(frozen=True, eq=False)
class Numeric:
    """Numeric columns: a list of vectors, or a matrix with one column in each of its rows."""

    columns: Sequence[Vector] | Matrix

    @staticmethod
    def side_by_side(columns: list[Vector]) -> "Numeric":
        """Without a copy: as a matrix where the columns are evenly spaced in one array, as a data frame's often are."""
        first = columns[0]
        is_large = len(columns) > 2 and first.size > _LONG
        if is_large and first.base is not None and all(_is_beside(column, first) for column in columns):
            gaps = np.diff([column.ctypes.data for column in columns])
            if (gaps == gaps[0]).all():
                shape = (len(columns), len(first))
                return Numeric(as_strided(first, shape, (gaps[0], *first.strides), writeable=False))
        return Numeric(columns)

    @property
    def width(self) -> int:
        return len(self.columns)

    def take(self, rows: Rows) -> "Numeric":
        columns = self.columns
        if isinstance(rows, slice):
            return Numeric(
                columns[:, rows] if isinstance(columns, np.ndarray) else [column[rows] for column in columns]
            )
        if isinstance(columns, np.ndarray) and len(rows) < _LONG:
            return Numeric(columns[:, rows])
        taken = np.empty((len(columns), len(rows)))

        def gather(part: slice) -> None:
            for column, target in zip(columns[part], taken[part], strict=True):
                column.take(rows, out=target, mode="wrap")  # the default mode fills a buffer first

        thread_map(gather, spans(len(columns), max(_CELLS_WORTH_A_THREAD // max(len(rows), 1), 1)))
        return Numeric(taken)

    def write(self, rows: slice, out: Matrix, centre: Vector | None) -> None:
        """Copy some rows into `out`, less any `centre`."""
        if centre is None and isinstance(self.columns, np.ndarray):
            out[:] = self.columns[:, rows]
        elif centre is None:
            for j, column in enumerate(self.columns):
                out[j] = column[rows]
        elif isinstance(self.columns, np.ndarray):
            np.subtract(self.columns[:, rows], centre[:, None], out=out)
        else:
            for column, shift, target in zip(self.columns, centre, out, strict=True):
                np.subtract(column[rows], shift, out=target)


@dataclass(frozen=True, eq=False)
class Sparse:
    """Numeric columns that are mostly zeros. It is always the only part of its term."""

    matrix: "csr_array"  # rows x columns

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    def take(self, rows: Rows) -> "Sparse":
        return Sparse(self.matrix[rows])

    def block(self, rows: slice) -> Matrix:
        """Some rows with their zeros, and one column in each row."""
        return self.matrix[rows].toarray().T


@dataclass(frozen=True, eq=False)
class Coding:
    """How a factor's levels become columns: by a table, or else as dummies for all levels but `baseline`."""

    levels: int
    baseline: int | None = None
    table: Matrix | None = None

    @property
    def width(self) -> int:
        return self.table.shape[1] if self.table is not None else self.levels - (self.baseline is not None)

    @cached_property
    def dummies(self) -> Index:
        """The levels that have a column, where there is no table."""
        levels = np.arange(self.levels)
        return levels if self.baseline is None else levels[levels != self.baseline]

    def rows(self, levels: Index) -> Matrix:
        return self.table[levels] if self.table is not None else (levels[:, None] == self.dummies).astype(float)

    def columns(self, levels: Index) -> Matrix:
        """The transpose of `rows`, laid out for the block engine. Dummies are true or false."""
        return self.dummies[:, None] == levels if self.table is None else self.table.T.take(levels, axis=1)


@dataclass(frozen=True, eq=False)
class Coded:
    """A factor, as each row's level number."""

    codes: Index
    coding: Coding

    @property
    def width(self) -> int:
        return self.coding.width

    def take(self, rows: Rows) -> "Coded":
        return Coded(self.codes[rows], self.coding)


Part = Numeric | Sparse | Coded
Term = tuple[Part, ...]  # the empty term is the intercept


def width(term: Term) -> int:
    return math.prod([part.width for part in term])


def numeric_parts(term: Term) -> Term:
    return tuple(part for part in term if not isinstance(part, Coded))


def sparse_part(term: Term) -> Sparse | None:
    return term[0] if term and isinstance(term[0], Sparse) else None
