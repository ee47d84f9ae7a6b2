"""What an expression can evaluate to. Numbers are arrays, with NaN for missing; a constant has no dimensions."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from statlearn.base.arrays import Index, Mask, Matrix, Rows, Vector
from statlearn.base.errors import listing
from statlearn.tables.conversion import EXACT_INTEGERS

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_GLANCE = 10_000  # rows, which nearly always show every level of a long column
_SHORT = 1000  # values, below which a sum is no quicker than testing each

NO_ZONE = ""
MIXED_ZONES = "(mixed)"


class Unusable(Exception):
    """Raised by a formula function. The evaluator says in which expression."""


class NeedsNumbers(Unusable):
    """A function was given labels where it needs numbers. They may be numbers that were read as text."""


@dataclass(frozen=True, eq=False)
class Logical:
    values: Vector  # 0, 1 or NaN


@dataclass(frozen=True, eq=False)
class Dates:
    """Days since 1970: in UTC for times with a zone, and as written for those with `NO_ZONE`.

    A zone of None is for values that were computed from a training column, and so are in that column's zone.
    """

    values: Vector
    zone: str | None = None


@dataclass(frozen=True, eq=False)
class Columns:
    values: Matrix  # one column in each row, so that a vector broadcasts against it
    names: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class SparseColumns:
    """A table holds it, and a term may be it. No expression meets one, since the table fills in its zeros first."""

    matrix: "csr_array"  # rows x columns

    def rows_with(self, entries: Mask) -> Mask:
        """Which rows hold any of these stored entries."""
        rows = np.zeros(self.matrix.shape[0], bool)
        rows[np.searchsorted(self.matrix.indptr, np.flatnonzero(entries), "right") - 1] = True
        return rows


@dataclass(frozen=True, eq=False)
class Factor:
    codes: Index  # -1 for missing
    levels: Sequence[str]
    ordered: bool = False
    text: bool = False  # plain strings, which nobody has called a factor
    contrast: Any = None  # from C()
    known: int | None = None  # in new data, the levels past this many were not seen in training

    def per_row(self, by_level: ArrayLike, missing: ArrayLike | None) -> Vector:
        """For each row, its level's entry in `by_level`, or `missing`."""
        return np.append(by_level, np.asarray(missing))[self.codes]

    def labels(self) -> list[str | None]:
        return [None if code < 0 else self.levels[code] for code in np.atleast_1d(self.codes)]

    def counts(self) -> Index:
        return np.bincount(self.codes.ravel() + 1, minlength=len(self.levels) + 1)[1:]

    def ranks(self) -> Vector:
        """The levels' numbers from 1. An unseen level has none."""
        numbers = np.arange(1.0, len(self.levels) + 1)
        if self.known is not None:
            numbers[self.known :] = np.nan
        return self.per_row(numbers, np.nan)

    def recoded(self, levels: Sequence[str]) -> "Factor":
        """The same values under other levels. A value that is not among them goes missing."""
        if levels == self.levels:
            return self if self.known is None else Factor(self.codes, levels, self.ordered, self.text, self.contrast)
        places = {level: i for i, level in enumerate(levels)}
        codes = self.per_row(np.array([places.get(level, -1) for level in self.levels], np.int32), np.int32(-1))
        return replace(self, codes=codes, levels=levels, known=None)

    def conformed(self, levels: Sequence[str], ordered: bool) -> "Factor":
        """Under the training levels, followed by any others, so that nothing is lost."""
        if levels == self.levels:
            return Factor(self.codes, levels, ordered, False, self.contrast, len(levels))
        known = set(levels)
        others = [level for level in self.levels if level not in known]
        return replace(self.recoded([*levels, *others]), ordered=ordered, text=False, known=len(levels))

    def _first_counts(self) -> Index:
        """Those of the first rows, if they show every level, as a long column's nearly always do; or else of all."""
        counts = replace(self, codes=self.codes[:_GLANCE]).counts()
        return counts if counts.all() else self.counts()

    def used_levels(self, among: Mask | None = None) -> list[str]:
        counts = self.counts() if self.codes.size <= 10 * _GLANCE else self._first_counts()
        if among is not None:
            counts = np.where(among, counts, 0)
        return list(itertools.compress(self.levels, counts.tolist()))


Value = np.ndarray | Logical | Dates | Columns | SparseColumns | Factor
Argument = Value | float | np.generic | None  # of a formula function: a value, a default written in Python, or NULL


def raw(value: Value) -> np.ndarray:
    if type(value) is np.ndarray:
        return value
    if isinstance(value, Factor):
        return value.codes
    assert not isinstance(value, SparseColumns)
    return value.values if isinstance(value, Logical | Dates | Columns) else np.asarray(value)


def length(value: Value) -> int | None:
    """The number of rows; none for a single constant."""
    if type(value) is SparseColumns:
        return value.matrix.shape[0]
    array = raw(value)
    return array.shape[-1] if array.ndim else None


def column_count(value: Value) -> int:
    if type(value) is SparseColumns:
        return value.matrix.shape[1]
    array = raw(value)
    return len(array) if array.ndim == 2 else 1


def take(value: Any, rows: Rows) -> Any:
    if isinstance(value, Factor):
        return replace(value, codes=value.codes[rows])
    if isinstance(value, np.ndarray):
        return value[rows]
    if isinstance(value, SparseColumns):
        return SparseColumns(value.matrix[rows])
    return None if value is None else replace(value, values=value.values[..., rows])


def all_finite(array: np.ndarray) -> bool:
    if array.size < _SHORT:
        return array.dtype.kind != "f" or np.count_nonzero(np.isfinite(array)) == array.size
    # One fast sum settles nearly every case.
    with np.errstate(all="ignore"):
        return array.dtype.kind != "f" or bool(np.isfinite(array.sum()) or np.isfinite(array).all())


def has_long_integers(value: Value | None) -> bool:
    """Whether this is a column of integers, some of which a float would round."""
    if not isinstance(value, np.ndarray) or value.dtype.kind != "i":
        return False
    return bool(value.max(initial=0) >= EXACT_INTEGERS or value.min(initial=0) <= -EXACT_INTEGERS)


def by_row(mask: Mask) -> Mask:
    return np.asarray(mask.any(axis=0)) if mask.ndim == 2 else mask


def missing(value: Value) -> Mask:
    if isinstance(value, SparseColumns):
        return value.rows_with(np.isnan(value.matrix.data))
    return value.codes < 0 if isinstance(value, Factor) else by_row(np.isnan(raw(value)))


def unusable_rows(value: Value) -> Mask | None:
    """The rows that are missing or infinite, if there are any."""
    if type(value) is SparseColumns:
        return None if all_finite(value.matrix.data) else value.rows_with(~np.isfinite(value.matrix.data))
    array = raw(value)
    if isinstance(value, Factor):
        return absent if np.count_nonzero(absent := array < 0) else None
    return None if all_finite(array) else by_row(~np.isfinite(array))


def numbers(value: Value | None) -> Matrix:
    """The value as floats, for arithmetic."""
    if isinstance(value, Factor):
        raise NeedsNumbers(
            f"it needs numbers, and got {'text' if value.text else 'a factor'}: {listing(value.used_levels(), 4)}."
        )
    if value is None:
        raise Unusable("it needs numbers, and got NULL.")
    return raw(value).astype(float, copy=False)


def vector(value: Value | None) -> Vector:
    """The value as a single column of floats."""
    array = numbers(value)
    if array.ndim == 2 and len(array) != 1:
        raise Unusable(f"it needs one column, and got {len(array)}.")
    return array.reshape(-1)


def like(result: Matrix, *sources: Value | None) -> Value:
    """A numeric result, with the column names of the matrix that it came from."""
    if np.ndim(result) < 2:
        return np.asarray(result)
    return Columns(result, next(source.names for source in sources if isinstance(source, Columns)))


def one_number(value: Argument, name: str) -> float:
    array = np.ravel(value if isinstance(value, int | float | np.generic) else numbers(value))
    if array.size != 1 or np.isnan(array[0]):
        raise Unusable(f"{name} must be a single number.")
    return float(array[0])


def whole_number(value: Argument, name: str, least: int, most: int) -> int:
    number = one_number(value, name)
    if not least <= number <= most or number % 1:
        raise Unusable(f"{name} must be a whole number from {least} to {most:,}, not {number:g}.")
    return int(number)


def flag(value: Argument, name: str) -> bool:
    return bool(one_number(value, name))


def one_string(value: Argument | str, name: str) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, Factor) or value.codes.size != 1 or (label := value.labels()[0]) is None:
        raise Unusable(f"{name} must be a single piece of text, in quotes.")
    return label
