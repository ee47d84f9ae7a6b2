"""What a fit remembers of how it was made, so that it can be made again."""

import textwrap
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from inspect import signature
from typing import Any

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import DataError, listing
from statlearn.base.types import DataLike
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.scope import caller_variables
from statlearn.inference.prediction import means_of
from statlearn.inference.scoring import Predict
from statlearn.output.document import WIDTH
from statlearn.partitioned.partitioned_frame import table_standing_for
from statlearn.solvers.families import Family
from statlearn.tables.table import Table, as_table, is_partitioned

_LONGEST_FORMULA = 600
_LONGEST_ARGUMENT = 60
_BOUND = ("formula", "data", "weights", "offset", "subset", "na_action", "contrasts")  # the ModelSpec has these


@dataclass(frozen=True)
class SavedCall:
    """A call as it prints, which is all that a saved model keeps of it."""

    name: str
    formula: str
    data: str | None
    arguments: dict[str, str]

    def saved(self) -> "SavedCall":
        return self

    def text(self) -> str:
        formula = (
            self.formula if len(self.formula) < _LONGEST_FORMULA else f"{self.formula[: _LONGEST_FORMULA - 100]} ..."
        )
        pieces = [f"formula = {formula}", *(f"{name} = {text}" for name, text in self.arguments.items())]
        if self.data is not None:  # R's glm has its family before its data
            pieces.insert(1 + len({"family", "link"}.intersection(self.arguments)), f"data = {self.data}")
        text = f"{self.name}({', '.join(pieces)})"
        if len(text) <= WIDTH:
            return text
        unbroken = text.replace(" = ", "\0=\0")
        lines = textwrap.fill(unbroken, WIDTH, subsequent_indent="    ", break_on_hyphens=False, break_long_words=False)
        return lines.replace("\0", " ")


@cache
def _defaults(fitter: Callable[..., object]) -> dict[str, object]:
    parameters = signature(fitter).parameters.values()
    return {one.name: one.default for one in parameters if one.kind != one.VAR_KEYWORD}


def _is_default(value: object, default: object) -> bool:
    return value is default or (isinstance(value, str | int | float) and value == default)


def _own_copy(value: object) -> object:
    return value.copy() if isinstance(value, np.ndarray | list | dict) else value


def _argument_text(value: object) -> str:
    if isinstance(value, Family):
        return f"<{value.name}, {value.link.name} link>"
    return textwrap.shorten(str(value), _LONGEST_ARGUMENT, placeholder=" ...")


def _was_an_array(name: str, value: object) -> bool:
    """An array that is given as an argument becomes a column of the table, named as the argument in brackets."""
    return isinstance(value, str) and value.strip("`") == f"({name})"


@dataclass(frozen=True, eq=False)
class ModelCall:
    """A fitter, and all that it was given. It can be run again on any of the table's rows, in any process."""

    fitter: Callable[..., Any]
    formula: str
    table: Table
    arguments: Mapping[str, Any]  # those that differ from the fitter's defaults
    subset_text: str | None = None

    @staticmethod
    def of(fitter: Callable[..., Any], spec: ModelSpec, data: object, **arguments: object) -> "ModelCall":
        """`arguments` are the fitter's own: all but the formula, the data and what `bind` takes."""
        defaults = _defaults(fitter)
        if forgotten := [name for name in defaults if name not in arguments and name not in _BOUND]:
            raise TypeError(f"ModelCall.of needs {fitter.__name__}'s {listing(forgotten)}, which a refit would lose.")
        given = {
            name: _own_copy(value)
            for name, value in arguments.items()
            if name not in defaults or not _is_default(value, defaults[name])
        }
        if not isinstance(data, Table):
            spec.table.name = name_of(data)
        return ModelCall(fitter, str(spec.formula), spec.table, given | spec.arguments(), spec.subset_text)

    @property
    def name(self) -> str:
        return self.fitter.__name__

    def refit(self, rows: Index | None = None, formula: str | None = None, **changes: object) -> Any:
        """Learn everything anew, from these rows of the table alone. The result is whatever the fitter returns."""
        own = self if rows is None else self.on_rows(rows)
        return self.fitter(formula or self.formula, own.table.copy(closed=True), **{**own.arguments, **changes})

    def changes_for_other_columns(self) -> dict[str, None]:
        """The user's starting values would not suit a fit to other columns."""
        return {"start": None} if "start" in self.arguments else {}

    def on_rows(self, rows: Index) -> "ModelCall":
        """The call for a table of just these rows."""
        arguments = {name: value for name, value in self.arguments.items() if name != "subset"}
        return replace(self, table=self.table.take(rows), arguments=arguments)

    def held_out(self, train: Index, test: Index, predict: Predict = means_of) -> Matrix:
        return predict(self.refit(train), self.table.take(test))

    def restricted(self, frame: ModelFrame) -> "ModelCall":
        """The call that also drops the rows which a larger model of the same table lacks."""
        table = self.table.copy()
        table.also_missing = {**table.also_missing, **frame.dropped.gaps}
        return replace(self, table=table)

    def moved_to(self, data: DataLike) -> Table:
        """Other data, with the constants and functions that this fit captured."""
        table = table_standing_for(data) if is_partitioned(data) else as_table(data)
        table.captured = dict(self.table.captured)
        table.functions = dict(self.table.functions)
        table.name = name_of(data)
        return table

    def _as_written(self) -> dict[str, Any]:
        return {name: self.subset_text if name == "subset" else value for name, value in self.arguments.items()}

    def arguments_for_new_data(self, replaced: Collection[str]) -> dict[str, Any]:
        arguments = self._as_written()
        for name, value in arguments.items():
            if name not in replaced and _was_an_array(name, value):
                raise DataError(
                    f"{name} was given as values for the old rows. Pass {name}= for the new data, or {name}=None."
                )
        return arguments

    def saved(self) -> SavedCall:
        shown = {
            name: "<values>" if _was_an_array(name, value) else _argument_text(value)
            for name, value in self._as_written().items()
        }
        return SavedCall(self.name, self.formula, self.table.name, shown)

    def text(self) -> str:
        return self.saved().text()


def name_of(data: object) -> str | None:
    """What the caller calls the data, for the printed call."""
    if data is None:
        return None
    variables = (item for layer in caller_variables().maps for item in list(layer.items()))
    return next((name for name, value in variables if value is data and name[:1] != "_"), None)
