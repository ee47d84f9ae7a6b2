"""Which rows a model is fitted to: those of the subset that are complete, and what was dropped."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask, Vector
from statlearn.base.errors import (
    DataError,
    TermError,
    count,
    listing,
)
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.screening import Screen
from statlearn.formula.syntax import Name
from statlearn.tables.values import raw


@dataclass(frozen=True)
class Dropped:
    """How many rows were incomplete, and in how many of them each column was missing."""

    rows: int
    of: int
    by_column: dict[str, int]
    gaps: dict[str, Mask] = field(default_factory=dict)  # where in the table each was missing

    def notes(self) -> list[str]:
        if not self.rows:
            return []
        return [f"Dropped {self.rows:,} of {self.of:,} rows for missing values in {self.reasons()}."]

    def reasons(self) -> str:
        worst_first = sorted(self.by_column.items(), key=lambda item: -item[1])
        return listing((f"{name} ({rows:,})" for name, rows in worst_first), quote=False)


def subset_rows(spec: ModelSpec) -> Index | None:
    """The rows that the subset keeps, each as often as it names them; or none for all."""
    if not isinstance(spec.subset, Name):
        return None
    uses = raw(spec.table.column(spec.subset.id))
    return np.repeat(np.arange(len(uses)), np.nan_to_num(uses, nan=1).astype(np.intp))  # unknown counts as incomplete


def complete_rows(spec: ModelSpec, screen: Screen) -> tuple[Index | None, Dropped]:
    rows = subset_rows(spec)
    incomplete = screen.incomplete()
    size = len(spec.table)
    offered = size if rows is None else len(rows)
    by_column = {
        name: found for name, gap in screen.gaps.items() if (found := int((gap if rows is None else gap[rows]).sum()))
    }
    if incomplete is not None and by_column:
        rows = np.flatnonzero(~incomplete) if rows is None else rows[~incomplete[rows]]
    if screen.faults:
        screen.refuse_faults(None if rows is None else np.bincount(rows, minlength=size) > 0)
    return rows, Dropped(0 if rows is None else offered - len(rows), offered, by_column, screen.gaps)


def check_rows_remain(spec: ModelSpec, dropped: Dropped) -> None:
    if not dropped.of:
        raise DataError("The data has no rows." if spec.subset is None else "subset leaves no rows.")
    if dropped.rows == dropped.of:
        raise TermError(
            f"None of the {dropped.of:,} rows is complete. Missing values: {dropped.reasons()}. "
            "Fill them in, or leave the column out."
        )
    if dropped.rows and spec.na_action == "fail":
        raise DataError(
            f"{count(dropped.rows, 'row')} with missing values, in {dropped.reasons()}. "
            'na_action="omit" leaves them out.'
        )


def refuse_negative_weights(weights: Vector, index: pd.Index) -> None:
    negative = np.flatnonzero(weights < 0)
    if len(negative):
        raise DataError(
            f"weights are negative in {count(len(negative), 'row')}, first {weights[negative[0]]:g} in row "
            f"{index[negative[:1]].tolist()[0]!r}. Each must be zero or more."
        )


def refuse_no_weight(total: float) -> None:
    if not total:
        raise DataError("weights are zero in every row, which leaves nothing to fit.")
