"""Statistical tables as blocks."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix, Vector
from statlearn.output.document import Block, Grid
from statlearn.output.numbers import format_p_values, format_together, stars

RULE = "---"
LEGEND = "Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"


def with_stars(grid: Grid, p_values: Sequence[float]) -> list[Block]:
    marks = [stars(p) for p in p_values]
    if not any(marks):
        return [grid]
    marked = Grid([*grid.headers, ""], [*grid.columns, marks], grid.labels, [*grid.left_aligned, len(grid.headers)])
    return [marked, RULE, LEGEND]


def coefficient_table(
    labels: Sequence[str], headers: Sequence[str], values: Matrix, digits: int = 4, df: Vector | float = np.inf
) -> list[Block]:
    """Estimates and standard errors to the same decimal place, any `df` of their own, then statistics and p-values."""
    pair = values[:, :2]
    sizes = np.abs(pair[np.isfinite(pair) & (pair != 0)])
    places = max(1, digits - 1 - math.floor(math.log10(sizes.min()))) if sizes.size else digits
    both = format_together([round(value, places) for value in pair.ravel("F").tolist()], digits)
    width = max(map(len, both))
    both = [text.rjust(width) for text in both]
    statistics = format_together([round(value, digits - 1) for value in values[:, 2].tolist()], digits)
    columns = [both[: len(labels)], both[len(labels) :], statistics, format_p_values(values[:, 3], digits - 1)]
    for i in np.flatnonzero(~np.isnan(values[:, 0])):  # NA is for aliased rows; NaN for what cannot be computed
        for column in columns:
            column[i] = "NaN" if column[i].strip() == "NA" else column[i]
    if isinstance(df, np.ndarray):
        headers = [*headers[:2], "df", *headers[2:]]
        columns.insert(2, format_together(np.round(df, 2).tolist(), 7))
    return with_stars(Grid(headers, columns, labels), values[:, 3].tolist())


def has_row_labels(frame: pd.DataFrame) -> bool:
    """Whether the index says more than each row's position."""
    index = frame.index
    return not (isinstance(index, pd.RangeIndex) and index.start == 0 and index.name is None)


def frame_grid(frame: pd.DataFrame, digits: int = 4, labels: bool = True, missing: str = "NA") -> Grid:
    """Each numeric column in a format of its own, as R prints a data frame."""
    columns = []
    left = []
    for j, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "f":
            columns.append(format_together(column, digits, missing))
        else:
            columns.append([missing if value is None or value is pd.NA else str(value) for value in column])
            if column.dtype.kind not in "iu":
                left.append(j)
    return Grid(list(map(str, frame.columns)), columns, list(map(str, frame.index)) if labels else None, left)
