"""Noticing that a Dask DataFrame gives other rows than it did. Their order, and their partitions, may change."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype, is_object_dtype

from statlearn.base.errors import DataError, listing
from statlearn.base.threads import spans
from statlearn.tables.conversion import EXACT_INTEGERS

Bits = NDArray[np.uint64]

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses nothing
_HALF_WIDTH = np.uint64(32)
_BLOCK_ROWS = 32_768  # which stay in the cache while each column is mixed in
_MODULUS = 2**64
_MISSING = np.float64(np.nan).view(np.uint64)
_NUMBERS_AS_OBJECTS = ("boolean", "floating")  # as pandas names them

_WAY_OUT = (
    "A random step without a seed does that, and so does a file that is written again, or a shuffle before folds "
    "that are drawn at random. "
    "Write the frame to Parquet, or .persist() it, and fit the model to that."
)


class RowsChangedError(DataError):
    """It is no fault of one fold's data, and must not be excused as one."""

    def __init__(
        self, message: str = f"The Dask DataFrame gave other rows than on an earlier pass. {_WAY_OUT}"
    ) -> None:
        super().__init__(message)


def _integer_bits(column: pd.Series) -> Bits:
    """Those of the same number as a float, unless a float would round it."""
    floats = column.to_numpy(float, na_value=np.nan)
    if not (is_long := np.abs(floats) >= EXACT_INTEGERS).any():
        return floats.view(np.uint64)
    whole = column.to_numpy(f"{column.dtype.kind}8", na_value=0)
    return np.where(is_long, whole.view(np.uint64), floats.view(np.uint64))


def _bits(column: pd.Series) -> Bits:
    """A number for each value, which is the same in any partition and any process.

    Dask joins small files differently for different columns. So it must not matter whether a gap in another file
    has turned integers into floats, or logical values into objects.
    """
    if is_object_dtype(column.dtype) and infer_dtype(column) in _NUMBERS_AS_OBJECTS:
        return column.to_numpy(float, na_value=np.nan).view(np.uint64)
    if column.dtype.kind in "iu":
        return _integer_bits(column)
    if column.dtype == np.float64:
        return column.to_numpy().view(np.uint64)
    if column.dtype.kind in "fb":
        return column.to_numpy(float, na_value=np.nan).view(np.uint64)
    if column.dtype.kind in "Mm":
        return pd.util.hash_pandas_object(column, index=False).to_numpy()
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):  # lists and the like, which no formula can use
        return np.zeros(len(column), np.uint64)
    hashes = pd.util.hash_array(np.array(list(map(str, distinct)), object), categorize=False)
    return np.append(hashes, _MISSING)[codes]


def _mix_in(hashes: Bits, bits: Bits) -> None:
    hashes ^= bits
    hashes *= _MULTIPLIER
    hashes ^= hashes >> _HALF_WIDTH


def checksum(part: pd.DataFrame, columns: Collection[str]) -> int:
    """The sum of a hash of each row. Those of several partitions add up to that of all their rows.

    >>> rows = pd.DataFrame({"x": [1.0, 2.0], "g": ["a", "b"]})
    >>> checksum(rows, ["x", "g"]) == checksum(rows[::-1], ["x", "g"])
    True
    >>> checksum(rows, ["x", "g"]) == checksum(rows.assign(g=["b", "a"]), ["x", "g"])
    False
    """
    watched = [_bits(column) for name, column in part.items() if str(name) in columns]
    total = 0
    for rows in spans(len(part), _BLOCK_ROWS):
        hashes = np.full(rows.stop - rows.start, _MULTIPLIER)
        for bits in watched:
            _mix_in(hashes, bits[rows])
        _mix_in(hashes, hashes >> _HALF_WIDTH)  # so that the last column is mixed as well as the others
        total += int(hashes.sum())
    return total % _MODULUS


@dataclass(frozen=True, eq=False)
class FirstPasses:
    """For each set of columns, the number of rows and the checksum that it had when it was first read."""

    seen: dict[frozenset[str], tuple[int, int]] = field(default_factory=dict)

    def joined(self, other: "FirstPasses") -> "FirstPasses":
        both = FirstPasses(dict(self.seen))
        for columns, (rows, total) in other.seen.items():
            both.check(columns, rows, total)
        return both

    def check(self, columns: frozenset[str], rows: int, total: int) -> None:
        first_rows, first_total = self.seen.setdefault(columns, (rows, total % _MODULUS))
        if rows != first_rows:
            change = f"it had {first_rows:,}, and now has {rows:,}"
        elif total % _MODULUS != first_total:
            change = f"there are as many, but some values have changed among {listing(sorted(columns))}"
        else:
            return
        raise RowsChangedError(f"The Dask DataFrame gave other rows than on an earlier pass: {change}. {_WAY_OUT}")
