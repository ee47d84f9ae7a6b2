"""What the left of the formula learns once, for every fold and resample."""

from typing import Any

from statlearn.formula.blueprint import Blueprint
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.syntax import Call, Name, deparse, walk
from statlearn.tables.table import Table
from statlearn.tables.values import Value


def response_states(blueprint: Blueprint, response: Value | None) -> dict[str, Any]:
    """What a refit must keep so that its response means the same: its scale, its classes, and own functions."""
    node = blueprint.terms.response
    if node is None or response is None or isinstance(node, Name):
        return {}
    evaluator = Evaluator(Table.empty(), blueprint.memory)
    states = {}
    for call in walk(node):
        if not isinstance(call, Call) or deparse(call) not in blueprint.memory.states:
            continue
        function = evaluator.function(call)
        if function is None or call.function == "cut" or function.relearning != "levels":
            states[deparse(call)] = blueprint.memory.states[deparse(call)]
    return states
