"""fixest's i(): a column for each level of a factor, which may be multiplied by a number or crossed with a factor."""

from collections.abc import Container, Iterable, Sequence

import numpy as np

from statlearn.base import limits
from statlearn.base.arrays import Index
from statlearn.base.errors import listing
from statlearn.formula.syntax import Call, Node, children, deparse, walk
from statlearn.formula.transform_state import State
from statlearn.tables.levels import as_factor, spelled_like
from statlearn.tables.values import Columns, Factor, Unusable, Value, vector


def _named_levels(argument: str, value: Value, levels: list[str]) -> list[str]:
    named = spelled_like(as_factor(value), levels).used_levels()
    if unknown := [level for level in named if level not in levels]:
        raise Unusable(f"{argument} has {listing(unknown)}, which is not among the levels {listing(levels, 8)}.")
    return named


def _codes(value: Value, levels: list[str]) -> Index:
    factor = spelled_like(as_factor(value), levels)
    if unseen := [level for level in factor.used_levels() if level not in levels]:
        raise Unusable(f"{listing(unseen, 5)} was not seen in training. Known levels: {listing(levels, 12)}.")
    return factor.recoded(levels).codes


def _cells(state: State, factor: Value, other: Value | None) -> Index:
    """-1 where a level is missing."""
    codes = _codes(factor, state["levels"]).astype(np.int64)
    if not state["other_levels"] or other is None:
        return codes
    others = _codes(other, state["other_levels"])
    return np.where((codes < 0) | (others < 0), -1, codes * len(state["other_levels"]) + others)


def learn_indicators(factor: Value, *var: Value, ref: Value | None = None, keep: Value | None = None) -> State:
    """A factor on its own loses its first level, unless `ref` or `keep` says which."""
    if len(var) > 2 or (len(var) == 2 and ref is not None):
        raise Unusable("it takes a factor, a second column, and then ref = or keep =.")
    levels, other, ref = as_factor(factor).used_levels(), next(iter(var), None), var[1] if len(var) == 2 else ref
    if other is not None and np.size(other.codes if isinstance(other, Factor) else vector(other)) == 1:
        raise Unusable("its second argument is a column. Name a reference level with ref =.")
    state: State = {"levels": levels, "other_levels": other.used_levels() if isinstance(other, Factor) else []}
    kept = set(levels if keep is None else _named_levels("keep", keep, levels))
    kept -= set([] if ref is None else _named_levels("ref", ref, levels))
    cells = np.unique(_cells(state, factor, other))
    cells = cells[(cells >= 0) & np.isin(levels, list(kept))[cells // max(len(state["other_levels"]), 1)]]
    is_whole_factor = ref is None and keep is None and (other is None or isinstance(other, Factor))
    if not len(cells := cells[1:] if is_whole_factor else cells):
        raise Unusable("no level is left beside the reference.")
    return state | {"cells": cells, "has_other": other is not None}


def apply_indicators(state: State, factor: Value, other: Value | None = None) -> Value:
    cells = _cells(state, factor, other)
    if (needed := 8 * cells.size * len(state["cells"])) > limits.memory():
        raise Unusable(f"it would need {limits.memory_text(needed)}. In feols, put the factor after the bar.")
    values = np.where(cells < 0, np.nan, 1.0 if other is None or state["other_levels"] else vector(other))
    return Columns((state["cells"][:, None] == cells) * values)


def indicator_names(state: State, arguments: Sequence[Node]) -> list[str]:
    """As fixest has them: year::2, year::2:x and year::2:region::north."""
    first, second, *_ = [
        deparse(children(node)[0] if isinstance(node, Call) and node.function == "factor" else node)
        for node in (*arguments, *arguments)
    ]
    others = [f":{second}::{level}" for level in state["other_levels"]] or [f":{second}" if state["has_other"] else ""]
    return [f"{first}::{state['levels'][cell // len(others)]}{others[cell % len(others)]}" for cell in state["cells"]]


def indicated_factors(nodes: Iterable[Node], own_functions: Container[str]) -> list[Node]:
    """What each i() in some expressions takes as a factor, though it may hold numbers."""
    if "i" in own_functions:
        return []
    calls = [part for node in nodes for part in walk(node) if isinstance(part, Call) and part.function == "i"]
    return [node for call in calls for node in [value for name, value in call.arguments if name is None][:1]]
