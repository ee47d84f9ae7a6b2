"""An expression can be evaluated partition by partition only if each row's value comes from that row alone."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.errors import DataError, TermError, count, listing
from statlearn.formula.evaluate import Evaluator, TransformState, same_value
from statlearn.formula.functions import find_function
from statlearn.formula.syntax import Call, Chain, Node, children, deparse
from statlearn.partitioned.partitions import Partitions
from statlearn.partitioned.pooled_levels import stacked
from statlearn.tables.table import Table
from statlearn.tables.values import Factor, Value, length, take

_PROBED_ROWS = 32
_RESHAPING = [find_function(name) for name in ("c", "rep", "seq")]


def check_not_array(name: str, given: Any, *allowed: type) -> None:
    if given is not None and not isinstance(given, (str, *allowed)):
        raise DataError(f"On a Dask DataFrame, {name} must name a column or be an expression in the columns.")


def by_position(node: Node, what: str) -> TermError:
    return TermError(
        f"{deparse(node)} {what}, and the rows of a Dask DataFrame have no positions to match. Make it a column first."
    )


def check_no_positions(node: Node, schema: Evaluator) -> None:
    """Of one step of an expression, whose arguments have been learned."""
    if isinstance(node, Chain):
        operands = [
            operand for operand, before in zip(node.operands, ("", *node.operators), strict=True) if before != "%in%"
        ]
    elif isinstance(node, Call) and (function := find_function(node.function)) and function.learn is None:
        if function in _RESHAPING and schema.varies(node):
            raise by_position(node, "strings rows together")
        operands = list(children(node))
    else:
        return
    for operand in operands if schema.varies(node) else []:
        value = None if schema.varies(operand) else schema.value(operand)
        if value is not None and (size := length(value) or 1) > 1:
            raise by_position(operand, f"has {count(size, 'value')}")


class _Probe(NamedTuple):
    rows: pd.DataFrame
    value: Value

    def thinned(self) -> "_Probe":
        places = np.unique(np.linspace(0, len(self.rows) - 1, _PROBED_ROWS).astype(np.intp))
        return _Probe(self.rows.take(places), take(self.value, places))


def check_own_function(call: Call, tables: Partitions, memory: TransformState) -> None:
    """Some rows must keep their values when they are alone, and when they are beside those of other partitions."""
    key = deparse(call)
    trusting = replace(memory, states={**memory.states, key: True})

    def require(holds: bool) -> None:
        if not holds:
            raise TermError(
                f"{key} gives a row a value that depends on the other rows, which lie in other partitions. "
                "Use scale(), mean() or sd(), or make the column first."
            )

    def evaluated(rows: pd.DataFrame) -> _Probe:
        with np.errstate(all="ignore"):
            value = Evaluator(Table(rows, closed=True), trusting).value(call)
        require(value is not None and length(value) == len(rows))
        return _Probe(rows, value)

    def within(table: Table) -> _Probe:
        whole, half = evaluated(table.frame), slice(len(table) // 2, None)
        require(same_value(take(whole.value, half), evaluated(table.frame.iloc[half]).value))
        return whole.thinned()

    def across(first: _Probe, second: _Probe) -> _Probe:
        both, size = evaluated(pd.concat([first.rows, second.rows])), len(first.rows)
        for probe, rows in ((first, slice(size)), (second, slice(size, None))):
            require(same_value(probe.value, take(both.value, rows)))
        one, other = first.value, second.value
        if isinstance(one, Factor) and isinstance(other, Factor) and not one.text and one.levels != other.levels:
            raise TermError(
                f"{key} has the categories {listing(one.levels)} in one partition, and {listing(other.levels)} in "
                "another. Make it return text, or give it fixed categories."
            )
        # The partitions' categories go on, since these few rows may lack some.
        return _Probe(both.rows, stacked(key, one, other)).thinned()

    tables.pooled(within, across, keep=False)
