"""What terms are made of. A term's columns are all the products of its parts' columns, the first part fastest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from statlearn.arrays import Index, Matrix, Rows, Vector


@dataclass(frozen=True, eq=False)
class Numeric:
    """Numeric columns: a list of vectors, or a matrix with one column in each of its rows."""

    columns: Sequence[Vector] | Matrix

    @property
    def width(self) -> int:
        return len(self.columns)

    def take(self, rows: Rows) -> "Numeric":
        if isinstance(self.columns, np.ndarray):
            return Numeric(self.columns[:, rows] if isinstance(rows, slice) else self.columns.take(rows, axis=1))
        return Numeric([column[rows] for column in self.columns])

    def write(self, rows: slice, out: Matrix, centre: Vector) -> None:
        if isinstance(self.columns, np.ndarray):
            np.subtract(self.columns[:, rows], centre[:, None], out=out)
        else:
            for column, shift, target in zip(self.columns, centre, out, strict=True):
                np.subtract(column[rows], shift, out=target)


@dataclass(frozen=True, eq=False)
class Coding:
    """How a factor's levels become columns: by a table, or else as dummies for all levels but `baseline`."""

    levels: int
    baseline: int | None = None
    table: Matrix | None = None

    @property
    def width(self) -> int:
        return self.table.shape[1] if self.table is not None else self.levels - (self.baseline is not None)

    def dummies(self) -> Index:
        """The levels that have a column, where there is no table."""
        levels = np.arange(self.levels)
        return levels if self.baseline is None else levels[levels != self.baseline]

    def rows(self, levels: Index) -> Matrix:
        return self.table[levels] if self.table is not None else (levels[:, None] == self.dummies()).astype(float)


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


Term = tuple[Numeric | Coded, ...]  # the empty term is the intercept


def width(term: Term) -> int:
    return math.prod(part.width for part in term)


def is_plain(term: Term) -> bool:
    """Whether the term's columns exist already."""
    return not term or (len(term) == 1 and isinstance(term[0], Numeric))
