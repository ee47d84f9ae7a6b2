"""What the left of the formula learns once, for every fold and resample."""

from typing import Any

import numpy as np

from statlearn.formula.blueprint import Blueprint
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.syntax import Call, Name, deparse, walk
from statlearn.tables.table import Table
from statlearn.tables.values import Factor, Logical, Value, raw


def response_states(blueprint: Blueprint, response: Value | None) -> dict[str, Any]:
    """What a refit must keep so that its response means the same: whatever defines classes, and own functions."""
    node = blueprint.terms.response
    if node is None or response is None or isinstance(node, Name):
        return {}
    evaluator = Evaluator(Table.empty(), blueprint.memory)
    states = {}
    for call in walk(node):
        if not isinstance(call, Call) or deparse(call) not in blueprint.memory.states:
            continue
        function = evaluator.function(call)
        if function is None or call.function == "cut" or (function.relearning != "levels" and _has_classes(response)):
            states[deparse(call)] = blueprint.memory.states[deparse(call)]
    return states


def _has_classes(response: Value) -> bool:
    is_zero_one = raw(response).size > 0 and bool(np.isin(raw(response), (0, 1)).all())
    return isinstance(response, Factor | Logical) or is_zero_one
