"""What fixest's names stand for, so that a model table can label them and set them beside another model's."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from statlearn.formula.blueprint import Blueprint
from statlearn.formula.indicators import indicator_names
from statlearn.formula.syntax import Call, children, deparse
from statlearn.formula.transform_state import State
from statlearn.inference.estimates import Estimates
from statlearn.inference.table_rows import Piece, Row, estimate_rows
from statlearn.models.absorbed.rows import column_names, indicator_calls


def _cell_pieces(call: Call, state: State, cell: int) -> tuple[Piece, ...]:
    """The variables of an i(), with their levels in one of its cells."""
    first, *others = (
        deparse(children(node)[0] if isinstance(node, Call) and node.function == "factor" else node)
        for node in children(call)
    )
    other_levels = state["other_levels"] or [""]
    level, other_level = divmod(cell, len(other_levels))
    own = (first, state["levels"][level])
    return (own, (others[0], other_levels[other_level])) if state["has_other"] else (own,)


def _with_left_out(rows: list[Row], call: Call, state: State) -> list[Row]:
    """The rows of an i() of one factor, and a reference row for each level that has no column."""
    by_cell = dict(zip(state["cells"].tolist(), rows, strict=True))
    names = indicator_names(state | {"cells": np.arange(len(state["levels"]))}, children(call))
    return [
        by_cell.get(cell) or Row(name, None, rows[0].variables, _cell_pieces(call, state, cell), r_name=name)
        for cell, name in enumerate(names)
    ]


def fixest_rows(estimates: Estimates, blueprint: Blueprint) -> list[Row]:
    states = blueprint.memory.states
    calls = {label: call for label, call in indicator_calls(blueprint.terms).items() if label in states}
    names = column_names(blueprint, instrumented=np.empty(0, np.intp))

    def described(row: Row) -> Row:
        if row.place is None:
            return row
        pieces: list[Piece] = []
        for variable, suffix in row.pieces:
            if variable in calls:
                cell = states[variable]["cells"][int(suffix or 1) - 1]
                pieces += _cell_pieces(calls[variable], states[variable], cell)
            else:
                pieces.append((variable, suffix))
        column = estimates.design_columns[row.place]
        r_name = "" if row.name == blueprint.names[column] else row.name
        is_instrumented = row.name != names[column]
        return replace(row, name=names[column], pieces=tuple(pieces), r_name=r_name, is_instrumented=is_instrumented)

    rows: list[Row] = []
    for term, group in groupby(map(described, estimate_rows(estimates, blueprint)), lambda row: row.term):
        own = list(group)
        is_one_factor = term in calls and not states[term]["other_levels"]
        rows += _with_left_out(own, calls[term], states[term]) if is_one_factor else own
    return rows
