"""Sums within groups of rows, for groups that may span several parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from statlearn.base import limits
from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import DataError
from statlearn.tables.levels import as_factor, dictionary_order, ranks, spelled_like
from statlearn.tables.values import Columns, Dates, Factor, Logical, Value, raw, take

_COPIES_IN_A_JOIN = 3  # of the sums: those that came, stacked, and added up


def cell_codes(columns: Sequence[Value], rows: int) -> Index:
    """Numbers the combinations that occur in some complete columns, the first column changing fastest."""
    if not columns:
        return np.zeros(rows, np.int64)
    cells = ranks(columns[-1])
    for column in reversed(columns[:-1]):
        codes = ranks(column)
        cells = ranks(cells * (codes.max() + 1) + codes)
    return cells


def example_rows(codes: Index) -> Index:
    """A row of each group, for groups that are numbered from 0. A number that no row has gets any value."""
    examples = np.empty(codes.max() + 1, np.intp)
    examples[codes] = np.arange(len(codes))
    return examples


def merged(codes: Index, sums: Matrix) -> Matrix:
    """From the sums in some groups to those in the larger groups that `codes` put them in."""
    from scipy import sparse

    groups = np.arange(len(codes))
    return sparse.csr_array((np.ones(len(codes)), (codes, groups))) @ sums


def stacked(first: Value, second: Value) -> Value:
    """One part's values and then another's, with levels in the order that the whole column would give them."""
    if not (isinstance(first, Factor) or isinstance(second, Factor)):
        both = np.concatenate([raw(first), raw(second)], axis=-1)
        return replace(first, values=both) if isinstance(first, Logical | Dates | Columns) else both
    one, other = as_factor(first), as_factor(second)
    if not (one.text and other.text):  # a number's spelling depends on whether its part holds integers or floats
        other = spelled_like(other, one.levels)
    levels = list(dict.fromkeys([*one.levels, *other.levels]))
    if one.text and len(levels) > len(one.levels):
        levels.sort(key=dictionary_order)
    return replace(one, codes=np.append(one.recoded(levels).codes, other.recoded(levels).codes), levels=levels)


@dataclass(frozen=True, eq=False)
class GroupTotals:
    """The groups are the combinations that occur in some columns, in the order of `cell_codes`."""

    keys: list[Value]  # each group's value in each column
    sums: Matrix  # an entry or a row for each group

    @staticmethod
    def of(columns: Sequence[Value], cells: Index, sums: Matrix) -> "GroupTotals":
        """From one part's columns, their `cell_codes`, and the sums in each of those cells."""
        examples = example_rows(cells)
        return GroupTotals([take(column, examples) for column in columns], sums)

    def __add__(self, other: "GroupTotals") -> "GroupTotals":
        groups = len(self.sums) + len(other.sums)
        if (needed := _COPIES_IN_A_JOIN * (self.sums.nbytes + other.sums.nbytes)) > limits.memory():
            raise DataError(
                f"The sums within some {groups:,} groups would need about {limits.memory_text(needed)}, and the limit "
                f"here is {limits.memory_text(limits.memory())}. Use larger groups, or fewer ways of grouping."
            )
        keys = [stacked(*pair) for pair in zip(self.keys, other.keys, strict=True)]
        cells = cell_codes(keys, groups)
        return GroupTotals.of(keys, cells, merged(cells, np.concatenate([self.sums, other.sums])))
