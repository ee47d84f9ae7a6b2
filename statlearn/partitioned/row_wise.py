"""An expression can be evaluated partition by partition only if each row's value comes from that row alone."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.errors import DataError, TermError, count, listing
from statlearn.formula.evaluate import Evaluator, TransformState
from statlearn.formula.functions import find_function
from statlearn.formula.own_functions import OwnCall, same_value
from statlearn.formula.syntax import Call, Chain, Node, children, deparse
from statlearn.inference.group_totals import stacked
from statlearn.partitioned.partitions import Partitions
from statlearn.tables.table import Table
from statlearn.tables.values import Factor, Value, length, take

_SAMPLED_ROWS = 32
_RESHAPING = [find_function(name) for name in ("c", "rep", "seq")]


def check_not_array(name: str, given: object, *allowed: type) -> None:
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
    elif isinstance(node, Call) and (function := schema.function(node)) and function.learn is None:
        if function in _RESHAPING and schema.varies(node):
            raise by_position(node, "strings rows together")
        # findInterval's later arguments are a table to look values up in.
        operands = function.match(node.arguments)[0] if node.function == "findInterval" else list(children(node))
    else:
        return
    for operand in operands if schema.varies(node) else []:
        value = None if schema.varies(operand) else schema.value(operand)
        if value is not None and (size := length(value) or 1) > 1:
            raise by_position(operand, f"has {count(size, 'value')}")


class _Sample(NamedTuple):
    """A few rows, and the values that they have in their own partitions."""

    rows: pd.DataFrame
    value: Value

    def thinned(self) -> "_Sample":
        places = np.unique(np.linspace(0, len(self.rows) - 1, _SAMPLED_ROWS).astype(np.intp))
        return _Sample(self.rows.take(places), take(self.value, places))


def check_own_function(call: Call, tables: Partitions, memory: TransformState) -> None:
    """Every row must have the value that it has alone.

    Where a column is constant within each partition, x - x.min() passes that test. So a few rows of each partition
    must also keep their values beside those of the others.
    """
    key = deparse(call)

    def require(holds: bool) -> None:
        if not holds:
            raise TermError(
                f"{key} gives a row a value that depends on the other rows, which lie in other partitions. "
                "Write it with scale(), mean(), max() and the like, as in I(x / max(x)); or make it a column first."
            )

    def trained(rows: pd.DataFrame) -> OwnCall:
        with np.errstate(all="ignore"):
            own = Evaluator(Table(rows, closed=True), memory).own_call(call)
            own = own.trained_on(own.arguments)
        require(own.value is not None and length(own.value) == len(rows))
        return own

    def within(table: Table) -> _Sample:
        own = trained(table.frame)
        require(own.is_row_wise)
        assert own.value is not None
        return _Sample(table.frame, own.value).thinned()

    def across(first: _Sample, second: _Sample) -> _Sample:
        one = first.value
        other = second.value
        if isinstance(one, Factor) and isinstance(other, Factor) and not one.text and one.levels != other.levels:
            raise TermError(
                f"{key} has the categories {listing(one.levels)} in one partition, and {listing(other.levels)} in "
                "another. Make it return text, or give it fixed categories."
            )
        both = _Sample(pd.concat([first.rows, second.rows]), stacked(one, other))
        require(same_value(trained(both.rows).value, both.value))
        return both.thinned()

    tables.pooled(within, across, keep=False)
