"""Expressions that choose rows, such as y[-1].

Positions would mean other rows in a fold or in new data. So such an expression is evaluated once, on the data as it
was given, and the table then holds its value under its text.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from statlearn.base.errors import TermError
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.syntax import EMPTY, INDEXING, Call, Name, Node, children, deparse, names_in, walk
from statlearn.tables.table import Table
from statlearn.tables.values import Factor, Logical, length


def is_schema(table: Table) -> bool:
    """Whether the table has columns and no rows, as the one that stands for a Dask DataFrame has."""
    return table.has_columns and not len(table)


def _needs_holding(call: Call, evaluator: Evaluator, is_summarised: bool) -> bool:
    source, index, *_ = children(call)
    if index == EMPTY or isinstance(positions := evaluator.value(index), Factor):  # it chooses columns
        return False
    if not evaluator.varies(index):
        return evaluator.varies(source) or not is_schema(evaluator.table)
    if isinstance(positions, Logical):
        # mean(x[g == "a"]) can be learned from any rows that are in memory.
        return is_schema(evaluator.table) or not is_summarised
    is_look_up = isinstance(positions, np.ndarray) and not (positions < 1).any() and not evaluator.varies(source)
    return not is_look_up


def _hold(node: Node, table: Table, is_summarised: bool = False) -> None:
    evaluator = Evaluator(table)
    if evaluator.held_name(node) is not None:
        return
    if isinstance(node, Call) and (function := evaluator.function(node)) is not None and function.apply is None:
        is_summarised = True
    for child in children(node):
        if not isinstance(child, Name):
            _hold(child, table, is_summarised)
    if not (isinstance(node, Call) and node.function in INDEXING and _needs_holding(node, evaluator, is_summarised)):
        return
    if table.closed or is_schema(table):
        raise TermError(
            f"{deparse(node)} chooses rows by position, which a fold or a partition does not keep. "
            "Make it a column first."
        )
    value = evaluator.value(node)
    if length(value) == len(table):
        table.extras[deparse(node)] = value
    else:
        table.captured[deparse(node)] = value


@np.errstate(all="ignore")
def hold_chosen_rows(table: Table, nodes: Sequence[Node]) -> None:
    """Add to the table the value of each expression that chooses rows."""
    for node in nodes:
        _hold(node, table)


@np.errstate(all="ignore")
def with_rows_of(response: Node, table: Table, nodes: Sequence[Node]) -> Table:
    """The table, or one with as many rows as the response has if that chooses some, as in y[-1] ~ y[-n]."""
    chooses = any(isinstance(part, Call) and part.function in INDEXING for part in walk(response))
    if not chooses or table.closed or is_schema(table):
        return table
    rows = length(Evaluator(table).value(response))
    if rows is None or rows == len(table):
        return table
    used = {name: table.column(name) for node in nodes for name in names_in(node) if name in table}
    shorter = Table(pd.DataFrame(index=pd.RangeIndex(rows)), functions=table.functions, has_columns=False)
    for name, value in (table.captured | table.extras | used).items():
        if value is not None and length(value) == rows:
            shorter.extras[name] = value
        else:
            shorter.captured[name] = value
    return shorter
