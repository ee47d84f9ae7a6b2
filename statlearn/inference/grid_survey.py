"""Finding a reference grid from the training rows, one part at a time."""

import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.indicators import indicated_factors
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.screening import Screen
from statlearn.formula.syntax import Name, children
from statlearn.formula.variables import read_offsets
from statlearn.inference.group_totals import example_rows, stacked
from statlearn.inference.nesting import MOST_GRID_ROWS, NestedFactor, find_nested
from statlearn.inference.parts import Parts, by_key
from statlearn.inference.reference_grid import (
    Predictor,
    ReferenceGrid,
    inputs_of,
    predictor_expressions,
    predictor_names,
    size_of,
    training_column,
)
from statlearn.tables.levels import LOGICAL_LEVELS, ranks
from statlearn.tables.values import Columns, Factor, Logical, Value, missing, raw, take


class TooManyValuesError(ValueError):
    """The parts would have to send nearly a whole column."""


def _distinct(values: Value) -> Value:
    return take(values, example_rows(ranks(values)))


@dataclass(frozen=True, eq=False)
class _ColumnSummary:
    """Of the values that are present."""

    name: str
    rows: int
    values: Value  # all the distinct ones if they are `averaged`, and else a number's least and greatest
    averaged: bool
    mean: Matrix | None = None  # of each column, for numbers that are not averaged over
    has_inner_values: bool = False  # between the least and the greatest

    @staticmethod
    def of(name: str, present: Value, averaged: bool) -> "_ColumnSummary":
        numbers = raw(present)
        rows = numbers.shape[-1]
        if isinstance(present, Columns):
            return _ColumnSummary(name, rows, take(present, np.arange(1)), False, numbers.mean(axis=1, keepdims=True))
        if averaged or isinstance(present, Factor | Logical):
            return _ColumnSummary(name, rows, _distinct(present), True)
        ends = take(present, np.array([numbers.argmin(), numbers.argmax()]))
        low, high = raw(ends)
        has_inner_values = bool(((numbers != low) & (numbers != high)).any())
        return _ColumnSummary(name, rows, ends, False, numbers.mean(keepdims=True), has_inner_values)

    def __add__(self, other: "_ColumnSummary") -> "_ColumnSummary":
        both = _ColumnSummary.of(self.name, stacked(self.values, other.values), self.averaged)
        rows = self.rows + other.rows
        if size_of(both.values) > MOST_GRID_ROWS:
            raise TooManyValuesError(
                f"{self.name} has over {MOST_GRID_ROWS:,} distinct values, which are too many to average over. "
                "If the formula makes a factor of it, make that factor a column first."
            )
        if self.mean is None or other.mean is None:
            return replace(both, rows=rows)
        mean = self.mean + (other.mean - self.mean) * (other.rows / rows)
        has_inner_values = self.has_inner_values or other.has_inner_values or both.has_inner_values
        return replace(both, rows=rows, mean=mean, has_inner_values=has_inner_values)

    def predictor(self, is_coerced: bool) -> Predictor:
        name, values = self.name, self.values
        if isinstance(values, Factor | Logical):
            return Predictor(name, values, True, isinstance(values, Factor) or is_coerced, None)
        if isinstance(values, Columns):
            assert self.mean is not None
            return Predictor(name, replace(values, values=self.mean), False, False, None)
        values = _distinct(values)
        is_factor = is_coerced or (size_of(values) <= 2 and not self.has_inner_values)
        predictor = Predictor(name, values, is_factor, is_coerced, (float(raw(values)[0]), float(raw(values)[-1])))
        return predictor if is_factor or self.mean is None else replace(predictor, values=predictor.like(self.mean))


def _coerced(blueprint: Blueprint) -> set[str]:
    """The columns that the formula takes as factors, as in factor(k)."""
    nodes = predictor_expressions(blueprint)
    calls = [call for node in nodes for call, what in blueprint.learned_calls(node) if what == "levels"]
    indicated = indicated_factors(nodes, blueprint.memory.functions)
    factors = [*(child for call in calls for child in children(call)), *indicated]
    return {node.key for node in factors if isinstance(node, Name)}


def _binned(blueprint: Blueprint) -> set[str]:
    """The columns behind factors that the formula makes. As in R, a bare comparison such as x > 5 makes none."""
    nodes = blueprint.variables
    made = [
        label
        for label, levels in blueprint.levels.items()
        if tuple(levels) != LOGICAL_LEVELS or (nodes[label], "levels") in blueprint.learned_calls(nodes[label])
    ]
    indicated = indicated_factors(predictor_expressions(blueprint), blueprint.memory.functions)
    return inputs_of(blueprint, made).union(*map(blueprint.inputs, indicated))


def find_predictors(
    blueprint: Blueprint, frames: Parts[ModelFrame], names: Sequence[str], averaged: Collection[str] = ()
) -> dict[str, Predictor]:
    """Some of the model's columns. A number is at its mean, unless it is a factor or is to be `averaged` over."""
    coerced = _coerced(blueprint.population)

    def summaries(frame: ModelFrame) -> dict[str, _ColumnSummary]:
        found = {}
        for name in names:
            absent = missing(column := training_column(frame, name))
            if not absent.all():
                present = take(column, np.flatnonzero(~absent)) if absent.any() else column
                found[name] = _ColumnSummary.of(name, present, name in coerced or name in averaged)
        return found

    pooled = frames.pooled(summaries, by_key(operator.add))
    if empty := [name for name in names if name not in pooled]:
        raise ValueError(f"{empty[0]} is missing in every row of the fit, so there is no value to hold it at.")
    return {name: pooled[name].predictor(name in coerced) for name in names}


def _level_numbers(column: Value, predictor: Predictor) -> Index:
    """Each row's place among a factor's values, or -1 if it is missing."""
    if isinstance(column, Factor) and isinstance(predictor.values, Factor):
        return column.recoded(predictor.values.used_levels()).codes.astype(np.int64)
    return np.where(missing(column), -1, np.searchsorted(raw(predictor.values), raw(column)))


def _nested(blueprint: Blueprint, frames: Parts[ModelFrame], predictors: dict[str, Predictor]) -> list[NestedFactor]:
    in_terms = inputs_of(blueprint, blueprint.variables)
    factors = [one for one in predictors.values() if one.is_factor and one.name in in_terms and size_of(one.values) > 1]
    if len(factors) < 2:
        return []
    codes = frames.then(lambda frame: [_level_numbers(training_column(frame, one.name), one) for one in factors])
    return find_nested(blueprint, [one.name for one in factors], codes)


def _mean_offset(blueprint: Blueprint, frames: Parts[ModelFrame]) -> float | None:
    if not (argument := blueprint.offsets[len(blueprint.terms.offsets) :]):
        return None

    def sums(frame: ModelFrame) -> Matrix:
        offsets = read_offsets(Screen(Evaluator(frame.spec.table, blueprint.memory)), argument)
        assert offsets is not None
        return np.array([offsets[frame.positions].sum(), frame.design.n])

    total, rows = frames.pooled(sums)
    return float(total / rows)


def reference_grid(blueprint: Blueprint, frames: Parts[ModelFrame]) -> ReferenceGrid:
    blueprint = blueprint.population
    predictors = find_predictors(blueprint, frames, predictor_names(blueprint), _binned(blueprint))
    return ReferenceGrid(predictors, _nested(blueprint, frames, predictors), _mean_offset(blueprint, frames))
