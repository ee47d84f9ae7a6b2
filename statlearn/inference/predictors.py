"""The data's columns behind a model's terms, and grids of values for them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statlearn.base.errors import listing, suggestion, warn
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.model_spec import ARGUMENT_COLUMNS
from statlearn.formula.operators import as_dates
from statlearn.formula.syntax import Name, children
from statlearn.output.numbers import format_number
from statlearn.tables.columns import python_value
from statlearn.tables.levels import as_factor, ranks, spelled_like
from statlearn.tables.table import Table
from statlearn.tables.values import Columns, Dates, Factor, Logical, Value, length, missing, raw, take

MOST_GRID_ROWS = 1_000_000


@dataclass(frozen=True, eq=False)
class Predictor:
    name: str
    values: Value  # in the rows of the fit
    is_coerced: bool  # a number that the formula makes a factor

    @cached_property
    def present(self) -> Value:
        absent = missing(self.values)
        return take(self.values, np.flatnonzero(~absent)) if absent.any() else self.values

    @cached_property
    def is_factor(self) -> bool:
        """As in R's emmeans, a number with two values counts as one."""
        if self.is_coerced or isinstance(self.values, Factor | Logical):
            return True
        numbers = raw(self.present)
        return numbers.ndim == 1 and bool(((numbers == numbers.min()) | (numbers == numbers.max())).all())

    @cached_property
    def levels(self) -> Value:
        codes = ranks(self.present)
        firsts = np.empty(codes.max() + 1, np.intp)
        firsts[codes] = np.arange(len(codes))
        return take(self.present, firsts)

    def like(self, numbers: np.ndarray) -> Value:
        return Dates(numbers) if isinstance(self.values, Dates) else numbers

    @property
    def mean(self) -> Value:
        means = raw(self.present).mean(axis=-1, keepdims=True)
        return Columns(means, self.values.names) if isinstance(self.values, Columns) else self.like(means)

    @property
    def typical(self) -> Value:
        """The commonest level, or the mean."""
        return take(self.levels, np.array([np.bincount(ranks(self.present)).argmax()])) if self.is_factor else self.mean

    def given(self, values: Any) -> Value:
        found = python_value(self.name, values if np.ndim(values) else [values])
        assert found is not None
        if isinstance(self.values, Factor) or self.is_coerced:
            known = as_factor(self.levels).used_levels()
            if strange := [
                label for label in spelled_like(as_factor(found), known).used_levels() if label not in known
            ]:
                raise ValueError(
                    f"{self.name} has no level {strange[0]!r}.{suggestion(strange[0], known)} Its levels are "
                    f"{listing(known)}."
                )
        return as_dates(found) if isinstance(self.values, Dates) else found


def predictors_of(frame: ModelFrame) -> dict[str, Predictor]:
    blueprint, table = frame.blueprint, frame.spec.table
    nodes = [*blueprint.terms.variables.values(), *blueprint.offsets]
    calls = [call for node in nodes for call, what in blueprint.learned_calls(node) if what == "levels"]
    coerced = {child.key for call in calls for child in children(call) if isinstance(child, Name)}
    names = dict.fromkeys(name for node in nodes for name in blueprint.inputs(node))
    return {
        name: Predictor(
            name, table.column(name) if frame.rows is None else take(table.column(name), frame.rows), name in coerced
        )
        for name in names
    }


def named(predictors: Mapping[str, Predictor], names: Any, argument: str) -> list[str]:
    """Names of predictors, from one, a list, or a formula's worth such as "a * b"."""
    if isinstance(names, str) and names not in predictors:
        names = [part.strip().strip("`") for part in names.lstrip("~ ").replace("*", "+").replace(":", "+").split("+")]
    names = [] if names is None else [names] if isinstance(names, str) else list(names)
    known = [name for name in predictors if name != ARGUMENT_COLUMNS["offset"].id]
    for name in names:
        if name not in predictors:
            raise ValueError(
                f"{argument} names {name!r}, which is no column that the model "
                f"uses.{suggestion(str(name), known)} It uses {listing(known, 12)}."
            )
    return list(dict.fromkeys(names))


def size_of(value: Value) -> int:
    return length(value) or 1


def fixed_values(frame: ModelFrame, predictors: Mapping[str, Predictor], at: Any) -> tuple[dict[str, Value], list[str]]:
    """The values of at=, and a note of any that extrapolate. An offset has no coefficient, so any value will do."""
    fixed = {name: predictors[name].given(at[name]) for name in named(predictors, list(at or {}), "at")}
    notes, fitted = [], inputs_of(frame.blueprint, frame.blueprint.terms.variables)
    for name, values in fixed.items():
        one = predictors[name]
        if name in fitted and isinstance(one.values, np.ndarray | Dates) and isinstance(values, np.ndarray | Dates):
            low, high = raw(one.present).min(), raw(one.present).max()
            if len(beyond := np.flatnonzero((raw(values) < low) | (raw(values) > high))):
                ends = " to ".join(_text(one.like(np.array([end]))) for end in (low, high))
                notes.append(
                    f"{described({name: take(values, beyond)})} is outside the training range, {ends}, "
                    "so the model is extrapolated there."
                )
                warn(notes[-1])
    return fixed, notes


def inputs_of(blueprint: Blueprint, labels: Iterable[str]) -> set[str]:
    """The columns behind some of the terms' variables."""
    return {name for label in labels for name in blueprint.inputs(blueprint.terms.variables[label])}


def check_grid_size(rows: int) -> None:
    if rows > MOST_GRID_ROWS:
        raise ValueError(
            f"The grid would have {rows:,} rows, and the limit is {MOST_GRID_ROWS:,}. Fix some values with at=."
        )


def crossed(values: Mapping[str, Value]) -> Table:
    """Every combination, the first name changing fastest."""
    check_grid_size(rows := math.prod(map(size_of, values.values())))
    columns, stride = {}, 1
    for name, value in values.items():
        columns[name] = take(value, np.arange(rows) // stride % size_of(value))
        stride *= size_of(value)
    return Table.of_values(columns, rows)


def shown(value: Value) -> Sequence[Any]:
    """Values as a table should hold them: numbers as numbers, and the rest as labels."""
    return raw(value).tolist() if isinstance(value, np.ndarray) else as_factor(value).labels()


def _text(value: Value) -> str:
    if isinstance(value, np.ndarray | Columns):
        return listing((format_number(number, 5) for number in raw(value).ravel()), 4, quote=False)
    return listing(shown(Dates(np.round(value.values)) if isinstance(value, Dates) else value), 4, quote=False)


def described(values: Mapping[str, Value]) -> str:
    return listing((f"{name.strip('()')} = {_text(value)}" for name, value in values.items()), 10, quote=False)
