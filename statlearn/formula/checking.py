"""Which rows of new data a model cannot take, or would have to extrapolate to."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask
from statlearn.base.errors import DataError, suggestion
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.screening import Screen
from statlearn.formula.syntax import Name
from statlearn.formula.transform_state import NUMBERS, kind_of
from statlearn.tables.levels import as_factor
from statlearn.tables.table import Table
from statlearn.tables.values import Columns, Dates, Factor, SparseColumns, Value, missing, raw, take

Ranges = Mapping[str, tuple[float, float]]


class _Finding(NamedTuple):
    name: str  # of a column or term
    values: Value | None
    rows: Mask  # those at fault
    problem: str
    is_fatal: bool = False  # no term that uses the column can be evaluated


def training_ranges(frame: ModelFrame) -> dict[str, tuple[float, float]]:
    """The least and greatest value of each numeric column that the predictions rest on."""
    blueprint = frame.blueprint
    table = frame.spec.table
    sparse = table.sparse_numbers if frame.design.sparse_width else frozenset()
    ranges = {}
    for label, node in blueprint.variables.items():
        for name in blueprint.inputs(node):
            if name in sparse:  # which may be far too many to fill in
                continue
            value = table.stored(name)
            is_level = label in blueprint.levels and any(what == "levels" for _, what in blueprint.learned_calls(node))
            if isinstance(value, np.ndarray | Dates) and not is_level and name not in ranges:
                values = raw(value if frame.rows is None else take(value, frame.rows))
                ranges[name] = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return ranges


def _column_findings(name: str, evaluator: Evaluator, ranges: Ranges) -> Iterator[_Finding]:
    table = evaluator.table
    everyone = np.ones(len(table), bool)
    if name not in table:
        problem = f"no such column.{suggestion(name, table.names)}".removesuffix(".")
        yield _Finding(name, None, everyone, problem, is_fatal=True)
        return
    value = table.stored(name)
    if isinstance(value, SparseColumns):
        return
    try:
        conformed = evaluator.value(Name(name))
    except DataError as error:
        if isinstance(value, Factor) and name not in ranges:
            return  # it only serves as a factor, whose levels may come as text
        odd = everyone
        if isinstance(value, Factor):  # point at the values that made the column text, if some did
            odd = value.per_row(pd.to_numeric(pd.Series(value.levels), errors="coerce").isna().to_numpy(), False)
        was = evaluator.memory.column_kinds.get(name, NUMBERS)
        problem = str(error) if was == kind_of(value) else f"changed type: it held {was} in training"
        yield _Finding(name, value, odd if odd.any() else everyone, problem, is_fatal=True)
        return
    if name in ranges:
        ends = np.array(ranges[name])
        first, last = as_factor(Dates(ends, conformed.zone) if isinstance(conformed, Dates) else ends).labels()
        outside = (raw(value) < ends[0]) | (raw(value) > ends[1])
        yield _Finding(name, value, outside, f"outside the training range, {first} to {last}")


def _findings(blueprint: Blueprint, ranges: Ranges, table: Table) -> Iterator[_Finding]:
    nodes = blueprint.expressions
    screen = Screen(Evaluator(table, blueprint.memory))
    names = dict.fromkeys(name for node in nodes.values() for name in blueprint.inputs(node))
    in_columns = [finding for name in names for finding in _column_findings(name, screen.evaluator, ranges)]
    yield from in_columns
    broken = {finding.name for finding in in_columns if finding.is_fatal}
    for label, node in nodes.items():
        if not broken.isdisjoint(blueprint.inputs(node)):
            continue
        try:
            value = screen.read_term(label, node)
        except DataError as error:
            yield _Finding(label, None, np.ones(len(table), bool), str(error))
            continue
        if label in blueprint.levels:
            unseen = missing(blueprint.known(label, value)) & ~missing(value)
            yield _Finding(label, value, unseen, "level not seen in training")
    for name, rows in screen.gaps.items():
        yield _Finding(name, None, rows, "missing value")
    for fault in screen.faults:
        yield _Finding(fault.label, table.stored(fault.inputs[0]), fault.rows, "not a finite number")


def _shown(value: Value | None, rows: Index) -> list[Any]:
    if value is None or isinstance(value, Columns | SparseColumns):
        return [None] * len(rows)
    return value[rows].tolist() if isinstance(value, np.ndarray) else as_factor(take(value, rows)).labels()


def check_rows(blueprint: Blueprint, ranges: Ranges, table: Table) -> pd.DataFrame:
    places = []
    records = []
    for finding in _findings(blueprint, ranges, table):
        rows = np.flatnonzero(finding.rows)
        places += rows.tolist()
        records += [(finding.name, one, finding.problem) for one in _shown(finding.values, rows)]
    found = pd.DataFrame(records, table.index.take(places), ["column", "value", "problem"], dtype=object)
    return found.iloc[np.argsort(places, kind="stable")]
