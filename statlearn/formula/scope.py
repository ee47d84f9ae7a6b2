"""Names that are not columns: the caller's variables, captured once, when the model is fitted."""

from collections import ChainMap
from collections.abc import Container, Iterable, Mapping
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.errors import FormulaError, caller, listing, suggestion
from statlearn.formula.functions import CONSTANTS, PATSY_FUNCTIONS, find_function, unknown_function
from statlearn.formula.syntax import DOT, Bracket, Call, Chain, Name, Node, children
from statlearn.formula.terms import TERM_OPERATORS
from statlearn.tables.columns import is_series, python_value
from statlearn.tables.csv_layout import misread_header
from statlearn.tables.table import Table
from statlearn.tables.values import length

_ABSENT = object()
_BETWEEN_TERMS = TERM_OPERATORS | {"|"}
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


def caller_variables() -> ChainMap[str, Any]:
    frame = caller()[0]
    layers = [frame.f_locals]
    while frame.f_code.co_name in _COMPREHENSIONS and frame.f_back is not None:
        frame = frame.f_back
        layers.append(frame.f_locals)
    return ChainMap(*layers, frame.f_globals)


def _look_up(name: Name, variables: Mapping[str, Any]) -> Any:
    if name.owner is not None:
        try:
            return variables[name.owner][name.id]
        except (KeyError, TypeError, IndexError):
            return _ABSENT
    if name.id in variables:
        return variables[name.id]
    first, *rest = name.id.split(".")
    thing = variables.get(first, _ABSENT) if rest else _ABSENT
    for attribute in rest:
        thing = _ABSENT if thing is _ABSENT else getattr(thing, attribute, _ABSENT)
    return thing


def _wanted(
    nodes: Iterable[Node], table: Table, terms: Node | None = None, specials: Container[str] = ()
) -> tuple[dict[Name, bool], list[str]]:
    """The names that the table lacks, each with whether it is a term's whole variable; and its functions."""
    names: dict[Name, bool] = {}
    functions: list[str] = []
    waiting = [(node, node is terms or isinstance(node, Name)) for node in nodes][::-1]
    while waiting:
        node, bare = waiting.pop()
        if isinstance(node, Name):
            if node.key not in table and node.key not in table.captured and node != DOT:
                names[node] = names.get(node, False) or bare
            continue
        inner = children(node)
        if isinstance(node, Call):
            known = find_function(node.function)
            may_be_own = (known is None or node.function in PATSY_FUNCTIONS) and not (
                bare and node.function in specials
            )
            if may_be_own and node.function not in table.functions:
                functions.append(node.function)
            inner = inner if known is None else tuple(value for _, value in known.quote(node.arguments))
        is_algebra = isinstance(node, Bracket) or (isinstance(node, Chain) and node.operators[0] in _BETWEEN_TERMS)
        waiting += [(child, bare and is_algebra) for child in reversed(inner)]
    return names, functions


def capture(table: Table, nodes: Iterable[Node], terms: Node | None = None, specials: Container[str] = ()) -> None:
    """Add to the table what the expressions need from the caller. `terms` is the one that is a formula's right side."""
    names, functions = _wanted(nodes, table, terms, specials)
    if not names and not functions:
        return
    variables: Mapping[str, Any] = {} if table.closed else caller_variables()
    for function in functions:
        thing = _look_up(Name(function), variables)
        is_patsys = function in PATSY_FUNCTIONS and str(getattr(thing, "__module__", "")).startswith("patsy.")
        if callable(thing) and not is_patsys:
            table.functions[function] = thing
        elif function not in PATSY_FUNCTIONS:
            raise unknown_function(function)

    found = {}
    for name, bare in names.items():
        thing = _look_up(name, variables)
        is_data = not (thing is _ABSENT or callable(thing) or isinstance(thing, ModuleType))
        # In a notebook, a column that the data lacks often shares its name with some stray scalar.
        if is_data and not (bare and np.isscalar(thing) and name.key not in CONSTANTS):
            found[name.key] = thing
        elif name.key not in CONSTANTS:
            raise _unknown_name(name.key, table, variables)
    if not table.has_columns and not len(table):
        table.frame = pd.DataFrame(index=_index_of(found.values()))
    for key, thing in found.items():
        value = python_value(key, thing)
        if value is not None and length(value) == len(table):
            table.extras[key] = table.per_row(repr(key), thing) if is_series(thing) else value
        else:
            table.captured[key] = value


def _index_of(things: Iterable[Any]) -> pd.Index:
    """With no data, the rows are those of the first vector, under the index of any Series that is as long."""
    vectors = [thing for thing in things if pd.api.types.is_list_like(thing) and hasattr(thing, "__len__")]
    rows = len(vectors[0]) if vectors else 0
    return next((thing.index for thing in vectors if is_series(thing) and len(thing) == rows), pd.RangeIndex(rows))


def _unknown_name(name: str, table: Table, variables: Mapping[str, Any]) -> FormulaError:
    if not table.has_columns:
        return FormulaError(
            f"No data was given, and the caller has no vector named {name!r}.{suggestion(name, variables)} "
            "Pass the data as the second argument."
        )
    advice = misread_header(name, table.frame) or suggestion(name, table.names)
    return FormulaError(f"The data has no column {name!r}.{advice} Its columns are {listing(table.names, 12)}.")


def forget_rebound(table: Table, nodes: Iterable[Node]) -> None:
    """Let names that are written anew mean what they mean to the caller now."""
    variables = caller_variables()
    for name in _wanted(nodes, Table(table.frame))[0]:
        if not table.closed and _look_up(name, variables) is not _ABSENT:
            table.captured.pop(name.key, None)
            table.extras.pop(name.key, None)
