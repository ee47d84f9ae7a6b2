"""Joining the distinct values that the partitions hold."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base import limits
from statlearn.base.arrays import Index
from statlearn.base.errors import TermError
from statlearn.inference.group_totals import stacked
from statlearn.partitioned.partitions import Partitions
from statlearn.tables.levels import dictionary_order
from statlearn.tables.values import Factor, Value, raw, take


@dataclass(frozen=True, eq=False)
class Tally(Factor):
    """A factor without rows, which knows how many each level has."""

    totals: Index = field(kw_only=True)

    def counts(self) -> Index:
        return self.totals


def _check_few(name: str, size: int) -> None:
    if size > limits.DESIGN_COLUMNS:
        raise TermError(
            f"{name} has more than {limits.DESIGN_COLUMNS:,} levels, so it looks like an identifier. Leave it out."
        )


def _all_levels(name: str, first: Factor, second: Factor) -> list[str]:
    """In the order that they would have in the whole frame."""
    levels = list(dict.fromkeys([*first.levels, *second.levels]))
    _check_few(name, len(levels))
    return sorted(levels, key=dictionary_order) if first.text else levels


def digest(value: Value) -> Value:
    """What a blueprint needs to know of a variable: its kind, its columns and its levels."""
    if not isinstance(value, Factor):
        return take(value, np.arange(0))
    return Tally(**{**vars(value), "codes": value.codes[:0].copy()}, totals=value.counts())


def join_digests(name: str, first: Value, second: Value) -> Value:
    if not (isinstance(first, Tally) and isinstance(second, Tally)):
        return second if isinstance(second, Tally) else first
    levels = _all_levels(name, first, second)
    totals = sum(pd.Series(own.totals, own.levels).reindex(levels, fill_value=0) for own in (first, second))
    return replace(first, levels=levels, totals=np.asarray(totals))


def _distinct(name: str, values: list[Value]) -> list[Value]:
    columns = [column for value in values for column in np.atleast_2d(raw(value))]
    firsts = np.flatnonzero(~pd.DataFrame(dict(enumerate(columns))).duplicated())
    _check_few(name, len(firsts))
    return [take(value, firsts) for value in values]


def pooled_distinct(name: str, parts: Partitions, read: Callable[[Any], list[Value]]) -> list[Value]:
    """Each combination of the values that `read` finds in the partitions, once."""

    def join(first: list[Value], second: list[Value]) -> list[Value]:
        return _distinct(name, [stacked(*pair) for pair in zip(first, second, strict=True)])

    return parts.pooled(lambda part: _distinct(name, read(part)), join) or []
