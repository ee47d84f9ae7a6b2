"""What a fit remembers of how it was made, so that it can be made again."""

import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import DataError
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.scope import caller_variables
from statlearn.output.document import WIDTH
from statlearn.partitioned.partitioned_frame import table_for
from statlearn.tables.table import Table


@cache
def _defaults(fitter: Callable[..., Any]) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in signature(fitter).parameters.items()}


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (isinstance(value, str | int | float) and value == default)


def _own_copy(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray | list | dict) else value


@dataclass(frozen=True, eq=False)
class ModelCall:
    fitter: Callable[..., Any]
    formula: str
    table: Table
    arguments: Mapping[str, Any]  # those that differ from the fitter's defaults
    subset_text: str | None = None

    @staticmethod
    def of(fitter: Callable[..., Any], spec: ModelSpec, data: Any, **arguments: Any) -> "ModelCall":
        defaults = _defaults(fitter)
        given = {name: _own_copy(value) for name, value in arguments.items() if not _is_default(value, defaults[name])}
        if not isinstance(data, Table):
            spec.table.name = name_of(data)
        return ModelCall(fitter, str(spec.formula), spec.table, given | spec.arguments(), spec.subset_text)

    def refit(self, rows: Index | None = None, formula: str | None = None, **changes: Any) -> Any:
        """Learn everything anew, from these rows of the table alone."""
        own = self if rows is None else self.on_rows(rows)
        return self.fitter(formula or self.formula, own.table.copy(closed=True), **{**own.arguments, **changes})

    def on_rows(self, rows: Index) -> "ModelCall":
        """The recipe for a table of just these rows."""
        arguments = {name: value for name, value in self.arguments.items() if name != "subset"}
        return replace(self, table=self.table.take(rows), arguments=arguments)

    def held_out(self, train: Index, test: Index) -> Matrix:
        return self.refit(train)._predict_means(self.table.take(test))

    def restricted(self, frame: ModelFrame) -> "ModelCall":
        """The recipe that also drops the rows which a larger model of the same table lacks."""
        table = self.table.copy()
        table.also_missing = {**table.also_missing, **frame.dropped.gaps}
        return replace(self, table=table)

    def moved_to(self, data: Any) -> Table:
        """Other data, with the constants and functions that this fit captured."""
        table = table_for(data)
        table.captured, table.functions, table.name = (
            dict(self.table.captured),
            dict(self.table.functions),
            name_of(data),
        )
        return table

    def arguments_for_new_data(self, replaced: Collection[str]) -> dict[str, Any]:
        arguments = {**self.arguments, **({"subset": self.subset_text} if "subset" in self.arguments else {})}
        for name, value in arguments.items():
            if name not in replaced and isinstance(value, str) and value.strip("`") == f"({name})":
                raise DataError(
                    f"{name} was given as values for the old rows. Pass {name}= for the new data, or {name}=None."
                )
        return arguments

    def shown_arguments(self) -> dict[str, str]:
        given = {**self.arguments, **({"subset": self.subset_text} if "subset" in self.arguments else {})}
        return {
            name: "<values>"
            if str(value).strip("`") == f"({name})"
            else textwrap.shorten(str(value), 60, placeholder=" ...")
            for name, value in given.items()
        }

    def call(self) -> str:
        pieces = [f"formula = {self.formula if len(self.formula) < 600 else self.formula[:500] + ' ...'}"]
        pieces += [f"{name} = {text}" for name, text in self.shown_arguments().items()]
        if self.table.name is not None:
            pieces.insert(1 + ("family" in self.arguments) + ("link" in self.arguments), f"data = {self.table.name}")
        text = f"{self.fitter.__name__}({', '.join(pieces)})"
        if len(text) <= WIDTH:
            return text
        unbroken = text.replace(" = ", "\0=\0")
        return textwrap.fill(
            unbroken, WIDTH, subsequent_indent="    ", break_on_hyphens=False, break_long_words=False
        ).replace("\0", " ")


def name_of(data: Any) -> str | None:
    """What the caller calls the data, for the printed call."""
    if data is None:
        return None
    layers = caller_variables().maps
    return next(
        (name for layer in layers for name, value in list(layer.items()) if value is data and name[:1] != "_"), None
    )


@dataclass(frozen=True, eq=False)
class Search:
    """How a model was chosen. `held_out` repeats the choice on some rows of the fit's table, and predicts others."""

    note: str
    held_out: Callable[[Index, Index], Matrix]
    steps: pd.DataFrame | None = None
    threshold: float | None = None  # of the loss that it was chosen by
    validate: Callable[..., Any] | None = None  # takes the place of cv, where the search has folds of its own
