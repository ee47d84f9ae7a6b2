"""Names that are not columns: the caller's variables, captured once, when the model is fitted."""

from collections import ChainMap
from collections.abc import Container, Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.errors import FormulaError, caller, listing, suggestion
from statlearn.formula.chosen_rows import hold_chosen_rows
from statlearn.formula.earlier_fits import fit_values
from statlearn.formula.functions import CONSTANTS, FIT_METHODS, REPLACEABLE, find_function, unknown_function
from statlearn.formula.syntax import DOT, INDEXING, Bracket, Call, Chain, Name, Node, children, deparse, names_in
from statlearn.formula.terms import TERM_OPERATORS
from statlearn.tables.columns import is_series, python_value
from statlearn.tables.csv_layout import misread_header
from statlearn.tables.table import Table, row_count
from statlearn.tables.values import SparseColumns, length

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


class _Wanted(NamedTuple):
    """What the table lacks."""

    names: dict[Name, bool]  # each with whether it is a term's whole variable
    functions: list[str]
    fit_calls: list[Call]  # such as residuals(fit)
    choices: list[Call]  # such as y[-1]


def _fit_named(call: Call, variables: Mapping[str, Any]) -> Any:
    first = call.arguments[0][1] if call.arguments else None
    return _look_up(first, variables) if isinstance(first, Name) else _ABSENT


def _asks_a_fit(call: Call, table: Table) -> bool:
    """Whether this is residuals(fit) or the like, and not a function of the caller's that has such a name."""
    if call.function not in FIT_METHODS or call.function in table.functions:
        return False
    variables = {} if table.closed else caller_variables()
    return hasattr(_fit_named(call, variables), "training") or not _is_own(call.function, variables.get(call.function))


def _is_own(name: str, thing: object) -> bool:
    """Whether a formula is to call this, and not its own function of the same name."""
    is_imported = str(getattr(thing, "__module__", "")).startswith(("patsy.", "statlearn."))
    return callable(thing) and not (name in REPLACEABLE and is_imported)


def _wanted(nodes: Iterable[Node], table: Table, terms: Node | None = None, specials: Container[str] = ()) -> _Wanted:
    names: dict[Name, bool] = {}
    functions: list[str] = []
    fit_calls: list[Call] = []
    choices: list[Call] = []
    waiting = [(node, node is terms or isinstance(node, Name)) for node in nodes][::-1]
    while waiting:
        node, bare = waiting.pop()
        if isinstance(node, Name):
            if node.key not in table and node.key not in table.captured and node != DOT:
                names[node] = names.get(node, False) or bare
            continue
        inner = children(node)
        if isinstance(node, Call):
            if node.function in INDEXING or node.function in FIT_METHODS:
                if deparse(node) in table.extras or deparse(node) in table.captured:
                    continue
                if _asks_a_fit(node, table):
                    fit_calls.append(node)
                    continue
                if node.function in INDEXING:
                    choices.append(node)
            known = find_function(node.function)
            may_be_own = (known is None or node.function in REPLACEABLE) and not (bare and node.function in specials)
            if may_be_own and node.function not in table.functions:
                functions.append(node.function)
            inner = inner if known is None else tuple(value for _, value in known.quote(node.arguments))
        is_algebra = isinstance(node, Bracket) or (isinstance(node, Chain) and node.operators[0] in _BETWEEN_TERMS)
        waiting += [(child, bare and is_algebra) for child in reversed(inner)]
    return _Wanted(names, functions, fit_calls, choices)


def capture(table: Table, nodes: Sequence[Node], terms: Node | None = None, specials: Container[str] = ()) -> None:
    """Add to the table what the expressions need from the caller. `terms` is the one that is a formula's right side."""
    wanted = _wanted(nodes, table, terms, specials)
    if wanted.names or wanted.functions or wanted.fit_calls:
        _take_from_caller(table, wanted)
    if wanted.choices:
        hold_chosen_rows(table, nodes)


def _take_from_caller(table: Table, wanted: _Wanted) -> None:
    variables: Mapping[str, Any] = {} if table.closed else caller_variables()
    for function in wanted.functions:
        thing = _look_up(Name(function), variables)
        if _is_own(function, thing):
            table.functions[function] = thing
        elif function not in REPLACEABLE:
            raise unknown_function(function)

    found = {}
    for name, bare in wanted.names.items():
        thing = _look_up(name, variables)
        is_data = not (thing is _ABSENT or callable(thing) or isinstance(thing, ModuleType))
        # In a notebook, a column that the data lacks often shares its name with some stray scalar.
        if is_data and not (bare and np.isscalar(thing) and name.key not in CONSTANTS):
            found[name.key] = thing
        elif name.key not in CONSTANTS:
            raise _unknown_name(name.key, table, variables)
    earlier = {deparse(call): fit_values(call, _fit_named(call, variables), variables) for call in wanted.fit_calls}
    if not table.has_columns and not len(table):
        table.frame = pd.DataFrame(index=_index_of([*(one.values for one in earlier.values()), *found.values()]))
    for key, thing in found.items():
        value = python_value(key, thing)
        if value is not None and length(value) == len(table):
            table.extras[key] = table.per_row(repr(key), thing) if is_series(thing) else value
        elif isinstance(value, SparseColumns):
            table.per_row(key, thing)  # which says how many rows each has
        else:
            table.captured[key] = value
    for key, values in earlier.items():
        table.extras[key] = values.matched_to(table, key)


def _index_of(things: Iterable[Any]) -> pd.Index:
    """With no data, the rows are those of the first vector, under the index of any Series that is as long."""
    vectors = [thing for thing in things if pd.api.types.is_list_like(thing) and hasattr(thing, "__len__")]
    rows = row_count(vectors[0]) if vectors else 0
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
    if table.closed:
        return
    wanted = _wanted(nodes, Table(table.frame))
    rebound = {name.key for name in wanted.names if _look_up(name, variables) is not _ABSENT}
    rebound |= {deparse(call) for call in wanted.fit_calls if _fit_named(call, variables) is not _ABSENT}
    rebound |= {deparse(call) for call in wanted.choices if not rebound.isdisjoint(names_in(call))}
    for key in rebound:
        table.captured.pop(key, None)
        table.extras.pop(key, None)
