"""Which rows of new data a model cannot take, or would have to extrapolate to."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask
from statlearn.base.errors import DataError, suggestion
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.screening import Screen
from statlearn.formula.syntax import Name, deparse
from statlearn.tables.levels import as_factor
from statlearn.tables.table import Table
from statlearn.tables.values import Columns, Dates, Factor, Value, missing, raw, take

Ranges = Mapping[str, tuple[float, float]]
_Finding = tuple[str, Value | None, Mask, str]  # a column or term, its values, the rows at fault, and the fault


def training_ranges(frame: ModelFrame) -> dict[str, tuple[float, float]]:
    """The least and greatest value of each numeric column that the predictions rest on."""
    blueprint, ranges = frame.blueprint, {}
    for label, node in blueprint.terms.variables.items():
        for name in blueprint.inputs(node):
            value = frame.spec.table.column(name)
            is_level = label in blueprint.factors and any(what == "levels" for _, what in blueprint.learned_calls(node))
            if isinstance(value, np.ndarray | Dates) and not is_level and name not in ranges:
                values = raw(value if frame.rows is None else take(value, frame.rows))
                ranges[name] = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return ranges


def _column_faults(name: str, evaluator: Evaluator, ranges: Ranges) -> Iterator[_Finding]:
    table, everyone = evaluator.table, np.ones(len(evaluator.table), bool)
    if name not in table:
        yield name, None, everyone, f"no such column.{suggestion(name, table.names)}".removesuffix(".")
        return
    value = table.column(name)
    try:
        evaluator.value(Name(name))
    except DataError:
        if isinstance(value, Factor) and name not in ranges:
            return  # it only serves as a factor, whose levels may come as text
        odd = everyone
        if isinstance(value, Factor):  # point at the values that made the column text, if some did
            odd = value.per_row(pd.to_numeric(pd.Series(value.levels), errors="coerce").isna().to_numpy(), False)
        yield (
            name,
            value,
            odd if odd.any() else everyone,
            f"changed type: it held {evaluator.memory.column_kinds.get(name, 'numbers')} in training",
        )
        return
    if name in ranges:
        low, high = ranges[name]
        ends = np.array([low, high])
        first, last = as_factor(Dates(ends) if isinstance(value, Dates) else ends).labels()
        yield name, value, (raw(value) < low) | (raw(value) > high), f"outside the training range, {first} to {last}"


def _findings(blueprint: Blueprint, ranges: Ranges, table: Table) -> Iterator[_Finding]:
    nodes = blueprint.terms.variables | {deparse(node): node for node in blueprint.offsets}
    screen, broken = Screen(Evaluator(table, blueprint.memory)), set()
    for name in dict.fromkeys(name for node in nodes.values() for name in blueprint.inputs(node)):
        for finding in _column_faults(name, screen.evaluator, ranges):
            broken |= set() if finding[3].startswith("outside") else {name}
            yield finding
    for label, node in nodes.items():
        if broken.isdisjoint(blueprint.inputs(node)):
            try:
                value = screen.read(label, node)
            except DataError as error:
                yield label, None, np.ones(len(table), bool), str(error)
                continue
            if label in blueprint.factors:
                yield (
                    label,
                    value,
                    missing(blueprint.factors[label].known(value)) & ~missing(value),
                    "level not seen in training",
                )
    yield from ((name, None, rows, "missing value") for name, rows in screen.gaps.items())
    yield from (
        (fault.label, table.column(fault.inputs[0]), fault.rows, "not a finite number") for fault in screen.faults
    )


def _shown(value: Value | None, rows: Index) -> list[Any]:
    if value is None or isinstance(value, Columns):
        return [None] * len(rows)
    return value[rows].tolist() if isinstance(value, np.ndarray) else as_factor(take(value, rows)).labels()


def check_rows(blueprint: Blueprint, ranges: Ranges, table: Table) -> pd.DataFrame:
    places, records = [], []
    for name, value, mask, problem in _findings(blueprint, ranges, table):
        rows = np.flatnonzero(mask)
        places += rows.tolist()
        records += [(name, one, problem) for one in _shown(value, rows)]
    found = pd.DataFrame(records, table.index.take(places), ["column", "value", "problem"], dtype=object)
    return found.iloc[np.argsort(places, kind="stable")]
