"""A Blueprint as plain data, and back. Loading raises ValueError or TypeError for a part of the wrong type or shape."""

from typing import Any

import numpy as np

from statlearn.base.errors import FormulaError, listing
from statlearn.design import Coding
from statlearn.formula.blueprint import Blueprint, Levels
from statlearn.formula.contrasts import Contrast
from statlearn.formula.evaluate import TransformState
from statlearn.formula.functions import find_function
from statlearn.formula.needed_labels import lean_memory
from statlearn.formula.parser import parse_expression
from statlearn.formula.specials import Specials, State
from statlearn.formula.syntax import Bracket, Call, Name, Node, deparse, walk
from statlearn.formula.terms import GROUPED, LATER_PART, SpecialTerm, Terms
from statlearn.formula.transform_state import DATES, LABELS, LOGICAL, NUMBERS
from statlearn.storage.blueprint_checks import (
    Test,
    basis_width,
    dict_of,
    finite,
    is_count,
    is_flag,
    is_levels,
    is_state_of,
    is_text,
    is_texts,
    is_value,
    is_zone_name,
    list_of,
    optional,
    pair_of,
    record,
    require,
)
from statlearn.tables.values import Columns, Dates, Factor, Logical

_TAGGED = {"logical": Logical, "dates": Dates, "columns": Columns, "factor": Factor, "contrast": Contrast}
_KINDS = (NUMBERS, LABELS, LOGICAL, DATES)
# Format 1 lacks these keys. Without zones, times are read in UTC, as they were when the model was fitted.
_DEFAULTS: dict[str, Any] = {"column_zones": {}, "weights": None, "specials": []}

_PARTS: dict[str, Test] = {
    "response": optional(is_text),
    "variables": is_levels,
    "terms": list_of(lambda term: is_levels(term) and len(term) > 0),
    "intercept": is_flag,
    "offsets": is_texts,
    "offset_argument": is_texts,
    "weights": optional(is_text),
    "specials": list_of(record(name=is_text, text=is_text, state=dict_of(lambda _: True))),
    "runs": list_of(pair_of(is_count, is_count)),
    "suffixes": dict_of(is_texts),
    "factors": dict_of(
        record(levels=is_levels, suffixes=is_texts, baseline=optional(is_count), table=optional(finite(2)))
    ),
    "states": dict_of(lambda _: True),  # each is checked against its function
    "constants": dict_of(lambda _: True),
    "column_levels": dict_of(pair_of(is_levels, is_flag)),
    "column_kinds": dict_of(lambda kind: is_text(kind) and kind in _KINDS),
    "column_zones": dict_of(is_zone_name),
}


def _plain(value: object) -> Any:
    for tag, kind in _TAGGED.items():
        if isinstance(value, kind):
            return {"is": tag, **_plain(vars(value))}
    if isinstance(value, dict):
        return {key: _plain(one) for key, one in value.items()}
    return [_plain(one) for one in value] if isinstance(value, list | tuple) else value


def _rich(value: Any) -> Any:
    if isinstance(value, list):
        return [_rich(one) for one in value]
    if not isinstance(value, dict):
        return value
    fields = {key: _rich(one) for key, one in value.items() if key != "is"}
    if "is" not in value:
        return {"others_are_missing": False, **fields} if "left_out" in fields else fields  # format 1 lacks it
    require(is_text(value["is"]) and value["is"] in _TAGGED, "a value's tag")
    # numpy turns an array of no dimensions into a scalar, which is saved as a plain number.
    for key in fields.keys() & {"values", "codes"}:
        if type(fields[key]) in (int, float):
            fields[key] = np.array(fields[key])
    return _TAGGED[value["is"]](**fields)


def saved_expression(node: Node | None) -> str | None:
    return None if node is None else deparse(node)


def loaded_expression(text: str | None) -> Any:
    if text is None:
        return None
    require(is_text(text), "an expression")
    node = parse_expression(text)
    for call in walk(node):
        if isinstance(call, Call) and find_function(call.function) is None:
            raise ValueError(f"it calls the unknown function {call.function}")
    return node


def saved_blueprint(blueprint: Blueprint) -> dict[str, Any]:
    terms = blueprint.terms
    if functions := blueprint.memory.functions:
        raise FormulaError(
            f"The model calls your own function {listing(functions)}, and a saved model holds no code. "
            "Make its result a column of the data, and fit to that."
        )
    memory = lean_memory(blueprint)
    return {
        "response": saved_expression(terms.response),
        "variables": list(terms.variables),
        "terms": terms.terms,
        "intercept": terms.intercept,
        "offsets": list(map(deparse, terms.offsets)),
        "offset_argument": list(map(deparse, blueprint.offsets[len(terms.offsets) :])),
        "weights": saved_expression(blueprint.weights),
        "specials": [
            {"name": term.name, "text": deparse(term.node), "state": _plain(blueprint.memory.states[term.label])}
            for term in terms.specials
        ],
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
        "column_zones": memory.column_zones,
    }


def _levels(label: str, saved: dict[str, Any]) -> Levels:
    coding = Coding(len(saved["levels"]), saved["baseline"], saved["table"])
    if coding.table is None:
        fits_levels = coding.baseline is not None and coding.baseline < coding.levels
    else:
        fits_levels = coding.baseline is None and len(coding.table) == coding.levels
    require(fits_levels and coding.width == len(saved["suffixes"]), f"the coding of {label}")
    return Levels(saved["levels"], coding, saved["suffixes"])


def _special_term(saved: dict[str, Any]) -> SpecialTerm:
    term = SpecialTerm(saved["name"], parse_expression(saved["text"]))
    has_its_form = term.name == LATER_PART or (
        term.node.function == term.name
        if isinstance(term.node, Call)
        else term.name == GROUPED and isinstance(term.node, Bracket)
    )
    require(has_its_form, f"the term {saved['text']}")
    for node in term.arguments.values():
        loaded_expression(deparse(node))
    return term


def _special_states(saved: dict[str, Any], terms: Terms, specials: Specials) -> dict[str, State]:
    states = {}
    for term, part in zip(terms.specials, saved["specials"], strict=True):
        states[term.label] = _rich(part["state"])
        require(
            term.name in specials and specials[term.name].is_state(states[term.label]), f"the state of {term.label}"
        )
    return states


def _terms(saved: dict[str, Any]) -> Terms:
    variables = {label: loaded_expression(label) for label in saved["variables"]}
    terms = tuple(map(tuple, saved["terms"]))
    require(all(label in variables for term in terms for label in term), "a term")
    require(variables.keys() >= saved["factors"].keys() | saved["suffixes"].keys(), "the list of variables")
    offsets = tuple(map(loaded_expression, saved["offsets"]))
    return Terms(
        loaded_expression(saved["response"]),
        variables,
        terms,
        saved["intercept"],
        offsets,
        tuple(map(_special_term, saved["specials"])),
    )


def _runs(saved: dict[str, Any], terms: Terms) -> dict[int, int]:
    edges = [0, *(edge for run in saved["runs"] for edge in run), len(terms.terms)]
    require(edges == sorted(edges), "a run of columns")
    for start, stop in saved["runs"]:
        run = terms.terms[start:stop]
        require(run and all(len(term) == 1 and isinstance(terms.variables[term[0]], Name) for term in run), "a run")
    return dict(saved["runs"])


def _memory(saved: dict[str, Any]) -> TransformState:
    states = {key: _rich(state) for key, state in saved["states"].items()}
    for key, state in states.items():
        call = loaded_expression(key)
        function = find_function(call.function) if isinstance(call, Call) else None
        require(function and function.learn and is_state_of(function, state), f"the state of {key}")
    constants = {name: _rich(value) for name, value in saved["constants"].items()}
    for name, value in constants.items():
        require(value is None or is_value(value), f"the constant {name}")
    return TransformState(states, constants, {}, saved["column_levels"], saved["column_kinds"], saved["column_zones"])


def _check_states(blueprint: Blueprint) -> None:
    """A call with no state would learn one from the new data."""
    states = blueprint.memory.states
    nodes = [*blueprint.expressions.values(), *filter(None, [blueprint.terms.response, blueprint.weights])]
    for call in (one for node in nodes for one in walk(node) if isinstance(one, Call)):
        function = find_function(call.function)
        if function is None or function.learn is None:
            continue
        key = deparse(call)
        require(key in states, f"the state of {key}")
        if (function.is_basis or call.function == "i") and key in blueprint.terms.variables:
            require(basis_width(states[key]) in (None, len(blueprint.suffixes.get(key, [""]))), f"the state of {key}")


def loaded_blueprint(saved: dict[str, Any], specials: Specials | None = None) -> Blueprint:
    """`specials` are those of the fitter that made the model."""
    require(isinstance(saved, dict), "the blueprint")
    saved = _DEFAULTS | saved
    for part, test in _PARTS.items():
        require(part in saved and test(saved[part]), f"the blueprint's {part!r}")
    terms = _terms(saved)
    memory = _memory(saved)
    memory.states |= _special_states(saved, terms, specials or {})
    blueprint = Blueprint(
        terms,
        memory,
        {label: _levels(label, factor) for label, factor in saved["factors"].items()},
        saved["suffixes"],
        _runs(saved, terms),
        terms.offsets + tuple(map(loaded_expression, saved["offset_argument"])),
        loaded_expression(saved["weights"]),
        specials or {},
    )
    _check_states(blueprint)
    blueprint.check_width()
    return blueprint
