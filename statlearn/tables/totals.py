"""Recognising a spreadsheet's row of totals, above or below the data. In a fit it outweighs all the other rows."""

import math
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import warn
from statlearn.tables.table import Table

_FEWEST_ROWS = 6
_FAR_OUT = 3  # a total with no label is more than this many times any one value
_ROUNDING = 1e-3  # a total may differ from the sum by this share
_ROWS_GLANCED_AT = 200
_COLUMNS_EXAMINED = 200
_DIGITS = 12  # that are trusted in a sum of floats

# A row is claimed only if ordinary data would show its signs less often than this.
_STRONG_EVIDENCE = 2e-4
_CHANCE_OF_A_LONE_BLANK = 0.01
_LABEL = re.compile(r"\W*(grand\W*)?(totals?|sum|all|overall|summe|gesamt|totaal|totale)\b", re.IGNORECASE)


def _others(values: Vector, row: int) -> Vector:
    others = np.delete(values, row).astype(float)
    return others[np.isfinite(others)]


def _may_be_total(values: Vector, row: int) -> bool:
    """Only a few parts of a total can each be a large share of it. Nearly every column fails this without a pass."""
    large = abs(float(values[row])) / _FAR_OUT
    return large > 0 and int(np.count_nonzero(np.abs(values[:_ROWS_GLANCED_AT]) >= large)) <= _FAR_OUT + 1


def _is_far_out(values: Vector, row: int) -> bool:
    return bool(abs(float(values[row])) / _FAR_OUT > np.abs(_others(values, row)).max(initial=0))


def _chance_of_matching_sum(values: Vector, row: int) -> float:
    """Roughly how often a value of this size would come as near the sum of the others by chance; 1 if it is not near.

    Among whole numbers, a 16 matches one time in 16. So does a 160 among multiples of ten.
    """
    total = float(values[row])
    others = _others(values, row)
    miss = abs(total - others.sum())
    if not miss < _ROUNDING * abs(total):
        return 1.0
    unit = 10.0 ** (math.ceil(math.log10(np.abs(others).sum())) - _DIGITS)
    step = unit * np.gcd.reduce(np.round(others / unit).astype(np.int64))
    return min(max(miss, step) / abs(total), 1.0)


def _is_labelled(table: Table, row: int) -> bool:
    """Whether the row's name, or a cell that no other row shares, is a word such as "Total"."""
    for _, column in table.frame.iloc[:, :_COLUMNS_EXAMINED].items():
        cell = column.iloc[row]
        if isinstance(cell, str) and _LABEL.match(cell) and column.isin([cell]).sum() == 1:
            return True
    return _LABEL.match(str(table.row_label(row))) is not None


def _chance_of_row(table: Table, row: int, values: Vector) -> float:
    """Roughly how often ordinary data would have a row like this one, whose entry in `values` is near their sum."""
    if _is_labelled(table, row):
        return 0.0
    if not _is_far_out(values, row):  # two like values among zeros are each the sum of the rest
        return 1.0
    chances = {_chance_of_matching_sum(values, row)}  # a set, since a column's copy is no further evidence
    for _, column in table.frame.iloc[:, :_COLUMNS_EXAMINED].items():
        if pd.isna(column.iloc[row]) is True:
            chances.add(_CHANCE_OF_A_LONE_BLANK if column.isna().sum() == 1 else 1.0)
        elif column.dtype.kind in "iuf":
            chances.add(_chance_of_matching_sum(column.to_numpy(float, na_value=np.nan), row))
    distinct = {float(f"{chance:.6g}") for chance in chances}
    return math.prod(distinct) / len(table)  # it could have been any row, and is the first or last


def warn_of_totals(table: Table, names: Iterable[str], rows: Index | None) -> None:
    """Look at the first and last of the rows in use, starting from the columns in use."""
    if len(table) < _FEWEST_ROWS:
        return
    ends = (0, len(table) - 1) if rows is None else (rows[0], rows[-1])
    for name in names:
        values = table.stored(name)
        if not isinstance(values, np.ndarray):
            continue
        for row in ends:
            is_sum = _may_be_total(values, row) and _chance_of_matching_sum(values, row) < 1
            if is_sum and _chance_of_row(table, row, values) < _STRONG_EVIDENCE:
                warn(
                    f"Row {table.row_label(row)!r} looks like a row of totals: its {name}, {values[row]:g}, is the "
                    "sum of all the others. If so, drop it, or read the file with skipfooter= or skiprows=."
                )
                return
