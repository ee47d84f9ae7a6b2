"""The type and shape that each part of a saved Blueprint must have. A part that has another raises ValueError."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from statlearn.formula import factors, indicators, polynomials, scaling, splines
from statlearn.formula.contrasts import Contrast
from statlearn.formula.functions import FUNCTIONS, Function
from statlearn.tables.dates import is_zone
from statlearn.tables.values import MIXED_ZONES, NO_ZONE, Columns, Dates, Factor, Logical, raw

Test = Callable[[Any], bool]


def require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"{part} has the wrong type or shape")


def is_text(value: object) -> bool:
    return isinstance(value, str)


def is_flag(value: object) -> bool:
    return isinstance(value, bool)


def is_count(value: object) -> bool:
    return type(value) is int and value >= 0


def optional(test: Test) -> Test:
    return lambda value: value is None or test(value)


def list_of(test: Test) -> Test:
    return lambda value: isinstance(value, list | tuple) and all(map(test, value))


def pair_of(first: Test, second: Test) -> Test:
    return lambda value: isinstance(value, list | tuple) and len(value) == 2 and first(value[0]) and second(value[1])


def dict_of(test: Test) -> Test:
    return lambda value: isinstance(value, dict) and all(map(test, value.values()))


def record(**tests: Test) -> Test:
    return lambda value: isinstance(value, dict) and all(name in value and tests[name](value[name]) for name in tests)


def floats(*dimensions: int) -> Test:
    return lambda value: isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.ndim in dimensions


def finite(dimensions: int) -> Test:
    return lambda value: floats(dimensions)(value) and bool(np.isfinite(value).all())


is_texts = list_of(is_text)


def is_levels(value: Any) -> bool:
    return is_texts(value) and len(set(value)) == len(value)


def is_zone_name(value: object) -> bool:
    return isinstance(value, str) and (value in (NO_ZONE, MIXED_ZONES) or is_zone(value))


def _is_factor(factor: Factor) -> bool:
    codes = factor.codes
    return (
        is_levels(factor.levels)
        and isinstance(codes, np.ndarray)
        and codes.dtype.kind == "i"
        and codes.ndim < 2
        and bool(((codes >= -1) & (codes < len(factor.levels))).all())
        and is_flag(factor.ordered)
        and is_flag(factor.text)
        and factor.contrast is None
        and optional(is_count)(factor.known)
    )


def is_value(value: object) -> bool:
    match value:
        case np.ndarray():
            return value.dtype.kind in "fi" and value.ndim < 2
        case Logical():
            return floats(0, 1)(value.values)
        case Dates():
            return floats(0, 1)(value.values) and optional(is_zone_name)(value.zone)
        case Columns():
            names = value.names
            return floats(2)(value.values) and (names is None or (is_texts(names) and len(names) == len(value.values)))
    return isinstance(value, Factor) and _is_factor(value)


def _is_contrast(contrast: object) -> bool:
    return (
        isinstance(contrast, Contrast)
        and (contrast.kind is None or is_text(contrast.kind) or is_value(contrast.kind))
        and is_count(contrast.base)
        and optional(is_count)(contrast.how_many)
        and is_flag(contrast.complete)
    )


def _is_factor_state(state: Any) -> bool:
    has_parts = record(
        levels=is_levels,
        labels=is_texts,
        ordered=is_flag,
        left_out=is_levels,
        others_are_missing=is_flag,
        missing_is_level=is_flag,
    )
    return (
        has_parts(state)
        and len(state["labels"]) == len(state["levels"])
        and optional(_is_contrast)(state.get("contrast"))
    )


def _is_interaction_state(state: Any) -> bool:
    has_parts = record(parts=list_of(_is_factor_state), sep=is_text, lexical=is_flag, levels=is_levels)
    return has_parts(state) and len(state["parts"]) > 0


def _is_cut_state(state: Any) -> bool:
    if not record(breaks=floats(1), labels=optional(is_texts), right=is_flag, closed=is_flag, ordered=is_flag)(state):
        return False
    breaks = state["breaks"]
    has_labels_for_each = state["labels"] is None or len(state["labels"]) == len(breaks) - 1
    return len(breaks) > 1 and bool((breaks[1:] > breaks[:-1]).all()) and has_labels_for_each


def _is_indicator_state(state: Any) -> bool:
    if not record(levels=is_levels, other_levels=is_texts, cells=is_numbering, has_other=is_flag)(state):
        return False
    return bool(np.isin(state["cells"], range(len(state["levels"]) * max(len(state["other_levels"]), 1))).all())


def is_numbering(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind == "i"


def _is_scale_state(state: Any) -> bool:
    return record(centre=finite(1), spread=finite(1))(state) and len(state["centre"]) == len(state["spread"])


def _is_poly_state(state: Any) -> bool:
    is_basis = record(nodes=finite(1), scales=finite(1), weights=finite(2))
    if not record(degree=is_count, bases=optional(list_of(is_basis)))(state) or state["bases"] == []:
        return False
    degree = state["degree"]
    return degree > 0 and all(
        len(basis["nodes"]) == len(basis["scales"]) == degree and basis["weights"].shape == (degree, degree + 1)
        for basis in state["bases"] or []
    )


def _is_spline_state(state: Any) -> bool:
    # scipy is told not to check these, and would read past the end of arrays that do not match.
    return (
        record(knots=finite(1), degree=is_count, mix=finite(2))(state)
        and len(state["mix"]) == len(state["knots"]) - state["degree"] - 1 > state["degree"] > 0
        and bool((np.diff(state["knots"]) >= 0).all())
    )


# By the function that applies the state.
_STATE_TESTS: Mapping[object, Test] = {
    factors.apply_factor: _is_factor_state,
    factors.apply_contrast: _is_factor_state,
    factors.apply_interaction: _is_interaction_state,
    indicators.apply_indicators: _is_indicator_state,
    factors.apply_cut: _is_cut_state,
    scaling.apply_scale: _is_scale_state,
    polynomials.apply_poly: _is_poly_state,
    **dict.fromkeys([splines.apply_bs, splines.apply_ns, splines.apply_cr, splines.apply_cc], _is_spline_state),
}


def is_state_of(function: Function, state: Any) -> bool:
    if function.apply is not None:
        return _STATE_TESTS[function.apply](state)
    if not (isinstance(state, np.ndarray | Dates) and is_value(state)):  # a summary, which is its own value
        return False
    return function is FUNCTIONS["quantile"] or raw(state).shape == ((2,) if function is FUNCTIONS["range"] else ())


def basis_width(state: Mapping[str, Any]) -> int | None:
    """The number of columns that a basis with this state has, where the state alone shows it."""
    if "mix" in state:
        return state["mix"].shape[1]
    if "cells" in state:
        return len(state["cells"])
    if "centre" in state:
        return len(state["centre"])
    if state["bases"] is None:
        return None
    return math.comb(state["degree"] + len(state["bases"]), state["degree"]) - 1
