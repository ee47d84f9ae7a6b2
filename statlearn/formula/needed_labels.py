"""Leaving out of a saved model the category labels that its predictions do not depend on.

A label that a function does not know passes through it unchanged. So a list of labels is needed only where their order
is read, as in as.numeric(size), and for the levels that have a column in the design.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from statlearn.formula.blueprint import Blueprint
from statlearn.formula.factors import apply_interaction
from statlearn.formula.functions import FUNCTIONS, find_function
from statlearn.formula.syntax import Bracket, Call, Chain, Name, Node, children, deparse, walk
from statlearn.formula.transform_state import State, TransformState
from statlearn.tables.levels import exact_number, label_of
from statlearn.tables.values import Factor, Value

_READ_ORDER = [FUNCTIONS[name] for name in ("as.numeric", "as.double", "as.integer", "unclass")]
_PASS_ORDER_ON = [FUNCTIONS[name] for name in ("I", "c", "rep", "drop", "offset", "[")]


def _read_in_order(node: Node, is_read: bool = False) -> Iterator[str]:
    """The names and calls within an expression whose levels' order affects its value."""
    match node:
        case Name():
            if is_read:
                yield node.key
            return
        case Call():
            if is_read:
                yield deparse(node)
            function = find_function(node.function)
            is_read = function in _READ_ORDER or (is_read and function in _PASS_ORDER_ON)
        case Chain():
            is_read = node.operators[0] in ("<", "<=", ">", ">=")
        case _:
            is_read = is_read and isinstance(node, Bracket)
    for child in children(node):
        yield from _read_in_order(child, is_read)


def _has_two_spellings(label: str) -> bool:
    """As 100000 and 1e+05 have. New data is respelled as training had it."""
    number = exact_number(label)
    return number is not None and number % 1 == 0 and label_of(int(number)) != label_of(float(number))


def _needed(levels: Collection[str], in_design: Collection[str]) -> list[str]:
    return [level for level in levels if level in in_design or _has_two_spellings(level)]


def _lean_factor(state: State, in_design: Collection[str], keeps_order: bool, is_listed: bool) -> Any:
    if "contrast" in state:
        state = {**state, "contrast": None}  # the Blueprint has the coding that it led to
    if is_listed:  # the formula lists the levels, and need not list all the values that are not among them
        return {**state, "left_out": [], "others_are_missing": state["others_are_missing"] or bool(state["left_out"])}
    if keeps_order or state["labels"] != state["levels"]:
        return state
    levels = _needed(state["levels"], in_design)
    return {**state, "levels": levels, "labels": levels}


def _lean_state(call: Call, state: Any, in_design: Collection[str], keeps_order: bool) -> Any:
    function = find_function(call.function)
    if function is None or function.relearning != "levels":
        return state
    if function.apply is not apply_interaction:
        return _lean_factor(state, in_design, keeps_order, is_listed="levels" in function.match(call.arguments)[1])
    parts = [_lean_factor(part, in_design, keeps_order=False, is_listed=False) for part in state["parts"]]
    return {**state, "parts": parts, "levels": state["levels"] if keeps_order else _needed(state["levels"], in_design)}


def _lean_constant(value: Value | None, keeps_order: bool) -> Value | None:
    return value.recoded(value.used_levels()) if isinstance(value, Factor) and not keeps_order else value


def lean_memory(blueprint: Blueprint) -> TransformState:
    """The blueprint's memory with just the labels that prediction and scoring need, and no special's state."""
    memory = blueprint.memory
    nodes = [*blueprint.expressions.values(), *filter(None, [blueprint.terms.response, blueprint.weights])]
    in_order = {name for node in nodes for name in _read_in_order(node)}
    # A special term may read the order of its factors.
    for term in blueprint.terms.specials:
        nodes += term.arguments.values()
        in_order.update(name for node in term.arguments.values() for name in _read_in_order(node, is_read=True))
    in_design = {level for factor in blueprint.factors.values() for level in factor.levels}
    calls = {deparse(one): one for node in nodes for one in walk(node) if isinstance(one, Call)}
    names = {one.key for node in nodes for one in walk(node) if isinstance(one, Name)}
    return replace(
        memory,
        states={
            key: _lean_state(calls[key], state, in_design, keeps_order=key in in_order)
            for key, state in memory.states.items()
            if key in calls
        },
        constants={
            name: _lean_constant(value, name in in_order)
            for name, value in memory.constants.items()
            if name in names or name in calls
        },
        column_levels={
            name: (levels if name in in_order else _needed(levels, in_design), ordered)
            for name, (levels, ordered) in memory.column_levels.items()
        },
    )
