"""A Blueprint as plain data, and back."""

from typing import Any

import numpy as np

from statlearn.base.errors import FormulaError, listing
from statlearn.design import Coding
from statlearn.formula.blueprint import Blueprint, Levels
from statlearn.formula.contrasts import Contrast
from statlearn.formula.evaluate import TransformState
from statlearn.formula.functions import find_function
from statlearn.formula.parser import parse_expression
from statlearn.formula.syntax import Call, Node, deparse, walk
from statlearn.formula.terms import Terms
from statlearn.tables.values import Columns, Dates, Factor, Logical

_TAGGED = {"logical": Logical, "dates": Dates, "columns": Columns, "factor": Factor, "contrast": Contrast}


def _plain(value: Any) -> Any:
    for tag, kind in _TAGGED.items():
        if isinstance(value, kind):
            return {"is": tag, **_plain(vars(value))}
    if isinstance(value, dict):
        return {key: _plain(one) for key, one in value.items()}
    return [_plain(one) for one in value] if isinstance(value, list | tuple) else value


def _rich(value: Any) -> Any:
    if isinstance(value, dict):
        fields = {key: _rich(one) for key, one in value.items() if key != "is"}
        return _TAGGED[value["is"]](**fields) if "is" in value else fields
    return [_rich(one) for one in value] if isinstance(value, list) else value


def saved_expression(node: Node | None) -> str | None:
    return None if node is None else deparse(node)


def loaded_expression(text: str | None) -> Any:
    node = None if text is None else parse_expression(text)
    for call in () if node is None else walk(node):
        if isinstance(call, Call) and find_function(call.function) is None:
            raise ValueError(f"it calls the unknown function {call.function}")
    return node


def saved_blueprint(blueprint: Blueprint) -> dict[str, Any]:
    terms, memory = blueprint.terms, blueprint.memory
    if memory.functions:
        raise FormulaError(
            f"The model calls your own function {listing(memory.functions)}, and a saved model holds no code. "
            "Make its result a column of the data, and fit to that."
        )
    return {
        "response": saved_expression(terms.response),
        "variables": list(terms.variables),
        "terms": terms.terms,
        "intercept": terms.intercept,
        "offsets": list(map(deparse, terms.offsets)),
        "offset_argument": list(map(deparse, blueprint.offsets[len(terms.offsets) :])),
        "runs": list(blueprint.runs.items()),
        "suffixes": blueprint.suffixes,
        "factors": {
            label: {
                "levels": factor.levels,
                "suffixes": factor.suffixes,
                "baseline": factor.coding.baseline,
                "table": factor.coding.table,
            }
            for label, factor in blueprint.factors.items()
        },
        "states": {key: _plain(state) for key, state in memory.states.items()},
        "constants": {key: _plain(value) for key, value in memory.constants.items()},
        "column_levels": memory.column_levels,
        "column_kinds": memory.column_kinds,
    }


def _levels(saved: dict[str, Any]) -> Levels:
    coding = Coding(len(saved["levels"]), saved["baseline"], saved["table"])
    if np.shape(coding.rows(np.arange(1))) != (1, len(saved["suffixes"])) or (
        coding.table is not None and len(coding.table) != coding.levels
    ):
        raise ValueError("a factor's contrasts do not match its levels")
    return Levels(saved["levels"], coding, saved["suffixes"])


def loaded_blueprint(saved: dict[str, Any]) -> Blueprint:
    offsets = tuple(map(loaded_expression, saved["offsets"]))
    variables = {label: loaded_expression(label) for label in saved["variables"]}
    if not all(label in variables for term in saved["terms"] for label in term):
        raise ValueError("a term has an unknown variable")
    terms = Terms(
        loaded_expression(saved["response"]), variables, tuple(map(tuple, saved["terms"])), saved["intercept"], offsets
    )
    states, constants = ({key: _rich(value) for key, value in saved[part].items()} for part in ("states", "constants"))
    memory = TransformState(states, constants, {}, saved["column_levels"], saved["column_kinds"])
    factors = {label: _levels(factor) for label, factor in saved["factors"].items()}
    blueprint = Blueprint(
        terms,
        memory,
        factors,
        saved["suffixes"],
        dict(saved["runs"]),
        offsets + tuple(map(loaded_expression, saved["offset_argument"])),
    )
    blueprint.check_width()
    return blueprint
