"""tune's grid: its checks, and its values written into the formula."""

import inspect
from collections.abc import Callable, Collection, Mapping
from numbers import Real

import numpy as np

from statlearn.base.errors import suggestion
from statlearn.formula.functions import FUNCTIONS, find_function
from statlearn.formula.parser import parse_expression
from statlearn.formula.syntax import (
    Call,
    Formula,
    Keyword,
    Name,
    Node,
    Number,
    String,
    Unary,
    names_in,
    substitute,
    walk,
)
from statlearn.tables.table import Table

_MOST_CANDIDATES = 10_000


def _written(value: object, table: Table, is_term: bool) -> Node:
    """A grid value as it would stand in the formula. Text is a column, else a piece of formula or an argument."""
    if value is None or isinstance(value, bool | np.bool_):
        return Keyword("NULL" if value is None else "TRUE" if value else "FALSE")
    if isinstance(value, str):
        if value in table:
            return Name(value)
        return parse_expression(value) if is_term else String(value)
    if isinstance(value, Collection):
        return Call("c", tuple((None, _written(one, table, False)) for one in value))
    if not isinstance(value, Real):
        raise TypeError(f"The grid's value {value!r} cannot stand in a formula. Give numbers, text, or lists of them.")
    number = float(value)
    size: Node = Number(abs(number)) if np.isfinite(number) else Keyword("NA" if np.isnan(number) else "Inf")
    return Unary("-", size) if number < 0 else size


def filled(tree: Formula, values: Mapping[str, object], table: Table) -> Formula:
    def fill(side: Node) -> Node:
        in_calls = {name for node in walk(side) if isinstance(node, Call) for name in names_in(node)}
        nodes = {
            key: _written(value, table, key not in in_calls) for key, value in values.items() if key in names_in(side)
        }
        return substitute(side, lambda name: nodes.get(name.key, name))

    return Formula(None if tree.left is None else fill(tree.left), fill(tree.right))


def checked_grid(
    grid: Mapping[str, Collection[object]] | None,
    fitter: Callable[..., object],
    tree: Formula,
    table: Table,
    fixed: Mapping[str, object],
) -> tuple[dict[str, list[object]], set[str]]:
    """Each key's values, and the keys that are names in the formula."""
    if not isinstance(grid, Mapping) or not grid:
        raise TypeError('grid must be a dict from names to the values to try, such as {"k": range(1, 11)}.')
    sides = [side for side in (tree.left, tree.right) if side is not None]
    free = {node.key for side in sides for node in walk(side) if isinstance(node, Name) and node.key not in table}
    parameters = list(inspect.signature(fitter).parameters.values())[2:]
    arguments = [parameter.name for parameter in parameters]
    for key, values in grid.items():
        if key not in free and key not in arguments and not any(p.kind == p.VAR_KEYWORD for p in parameters):
            why = (
                "a column of the data"
                if key in table
                else "neither a name in the formula nor an argument of the fitter"
            )
            raise ValueError(f"The grid's key {key!r} is {why}.{suggestion(str(key), [*free - {'.'}, *arguments])}")
        if key in fixed:
            raise ValueError(f"{key} is both in the grid and given a fixed value.")
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise ValueError(f"grid[{key!r}] must be a list or range of values to try, not {values!r}.")
    if np.prod([float(len(values)) for values in grid.values()]) > _MOST_CANDIDATES:
        raise ValueError(f"The grid has more than {_MOST_CANDIDATES:,} combinations. Make it coarser.")
    plain = {
        key: [value.item() if isinstance(value, np.generic) else value for value in values]
        for key, values in grid.items()
    }
    return plain, free & grid.keys()


def swept_polynomial(tree: Formula, grid: Mapping[str, list[object]], in_formula: set[str]) -> Call | None:
    """The call, if all that the grid changes is the degree of one polynomial in one variable."""
    key, degrees = next(iter(grid.items()))
    if len(grid) > 1 or not in_formula or not all(type(degree) is int and degree > 0 for degree in degrees):
        return None
    nodes = [node for side in (tree.left, tree.right) if side is not None for node in walk(side)]
    calls = [
        node
        for node in nodes
        if isinstance(node, Call)
        and find_function(node.function) is FUNCTIONS["poly"]
        and len(node.arguments) > 1
        and node.arguments[1] in ((None, Name(key)), ("degree", Name(key)))
    ]
    return calls[0] if len(set(calls)) == 1 and len(calls) == nodes.count(Name(key)) else None


def setting_label(params: Mapping[str, object]) -> str:
    return ", ".join(
        f"{key} = {value:.4g}" if isinstance(value, float) else f"{key} = {value}" for key, value in params.items()
    )
