"""residuals(fit), fitted(fit) and the like in a formula: an earlier fit's values, matched to the data's rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.errors import DataError, FormulaError, suggestion
from statlearn.formula.chosen_rows import is_schema
from statlearn.formula.functions import FIT_METHODS
from statlearn.formula.syntax import Call, Name, String, deparse
from statlearn.tables.levels import as_factor
from statlearn.tables.table import Table, as_table
from statlearn.tables.values import Factor, Value, raw, take


@dataclass(frozen=True)
class FitValues:
    """A value for each row of `source`, which is the data that the earlier fit was given. Rows it left out have NaN."""

    values: pd.Series | pd.DataFrame
    source: Table
    used_columns: list[str]

    def matched_to(self, table: Table, label: str) -> Value:
        """By index. An index that was reset can pair the wrong rows, so the columns in common must agree too."""
        way_out = f"Keep the index of the data that the fit was given, or make {label} a column yourself."
        if is_schema(table):
            raise DataError(f"{label} cannot be matched to the rows of a Dask DataFrame. Make it a column first.")
        is_same_index = self.source.index.equals(table.index)
        if not (is_same_index or (self.source.index.is_unique and table.index.isin(self.source.index).all())):
            raise DataError(f"{label} cannot be matched to the data, whose index has other rows. {way_out}")
        rows = np.arange(len(table)) if is_same_index else self.source.index.get_indexer(table.index)
        shared = [name for name in self.used_columns if name in table and name in self.source]
        shared = shared or [name for name in self.source.names if name in table]
        if not shared and not is_same_index:
            raise DataError(f"{label} comes from data with other rows and no column in common with this. {way_out}")
        for name in shared:
            if not _agree(take(self.source.column(name), rows), table.column(name)):
                raise DataError(
                    f"{label} cannot be matched to the data: under the same index, column {name!r} has other values "
                    f"than the fit saw. {way_out}"
                )
        return table.per_row(label, self.values.iloc[rows].set_axis(table.index))


def _agree(before: Value, now: Value) -> bool:
    if isinstance(before, Factor) or isinstance(now, Factor):  # numbers may have been made a factor since
        return np.array_equal(as_factor(before).recoded(as_factor(now).levels).codes, as_factor(now).codes)
    return np.array_equal(raw(before), raw(now), equal_nan=True)


def _options(call: Call, variables: Mapping[str, Any]) -> dict[str, Any]:
    options = {}
    for name, node in call.arguments[1:]:
        if isinstance(node, String) and (name == "type" or (name is None and call.function != "predict")):
            options["type"] = node.value
        elif (
            isinstance(node, Name)
            and node.key in variables
            and call.function == "predict"
            and name in (None, "newdata")
        ):
            options["newdata"] = variables[node.key]
        else:
            raise FormulaError(
                f"In a formula, {call.function}() takes a fit, a type in quotes and, for predict, the name of the new "
                f"data. It cannot take {deparse(node)}. Make {deparse(call)} a column first."
            )
    return options


def fit_values(call: Call, fit: Any, variables: Mapping[str, Any]) -> FitValues:
    """`fit` is what the caller's `variables` hold under the name of the call's first argument."""
    if not hasattr(fit, "training"):
        given = deparse(call.arguments[0][1]) if call.arguments else "nothing"
        fits = [name for name, thing in variables.items() if "training" in getattr(thing, "__dict__", ())]
        raise FormulaError(
            f"{call.function}() needs the name of a model that statlearn fitted, and got {given}."
            f"{suggestion(given, fits)}"
        )
    options = _options(call, variables)
    try:
        method = getattr(fit, FIT_METHODS[call.function])
    except AttributeError as problem:
        raise FormulaError(f"{deparse(call)} cannot be evaluated: {problem}") from None
    values = method(**options)
    used_columns = list(fit.blueprint.memory.column_kinds)
    if "newdata" in options:
        return FitValues(values, as_table(options["newdata"], kept=False), used_columns)
    frame = fit.training.in_memory().frame
    source, rows = frame.spec.table, frame.reported_rows
    if len(values) != len(source if rows is None else rows):
        raise FormulaError(f"{deparse(call)} does not have one value for each row that the model was fitted to.")
    if rows is not None:
        rows, firsts = np.unique(rows, return_index=True)  # a subset may repeat a row
        values = values.iloc[firsts].set_axis(rows).reindex(range(len(source))).set_axis(source.index)
    return FitValues(values, source, used_columns)
