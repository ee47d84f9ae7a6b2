"""The formula functions that make factors."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from statlearn.base import limits
from statlearn.base.arrays import Vector
from statlearn.base.errors import listing, suggestion
from statlearn.formula.contrasts import Contrast, contrast_matrix, patsy_contrast
from statlearn.formula.operators import check_lengths
from statlearn.formula.transform_state import State
from statlearn.output.numbers import format_general
from statlearn.tables.dates import in_one_zone
from statlearn.tables.levels import as_factor, labelled, spelled_like
from statlearn.tables.values import (
    Argument,
    Columns,
    Dates,
    Factor,
    Unusable,
    Value,
    flag,
    length,
    missing,
    one_string,
    vector,
    whole_number,
)

# What reorder() can order by, under R's names and pandas'.
_SUMMARIES = {name: name for name in ("mean", "median", "sum", "min", "max", "var")} | {"sd": "std", "length": "size"}


def _labels(value: Value) -> list[str]:
    return [label for label in as_factor(value).labels() if label is not None]


def learn_factor(
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    exclude: Value | str = "NA",
    ordered: Argument = None,
) -> State:
    factor = as_factor(x)
    chosen = factor.used_levels() if levels is None else _labels(spelled_like(as_factor(levels), factor.levels))
    if len(set(chosen)) < len(chosen):
        raise Unusable("a level is listed twice.")
    if levels is not None and (found := factor.used_levels()) and set(found).isdisjoint(chosen):
        raise Unusable(f"none of its values, {listing(found, 4)}, is among the levels {listing(chosen, 4)}.")
    excluded = [] if exclude is None or isinstance(exclude, str) else _labels(exclude)
    chosen = [level for level in chosen if level not in excluded]
    names = chosen if labels is None else _labels(labels)
    if len(names) == 1 and len(chosen) > 1:
        names = [f"{names[0]}{j + 1}" for j in range(len(chosen))]
    if len(names) != len(chosen):
        raise Unusable(f"there are {len(names)} labels for the {len(chosen)} levels {listing(chosen)}.")
    return {
        "levels": chosen,
        "labels": names,
        "ordered": factor.ordered if ordered is None else flag(ordered, "ordered"),
        # Values that training left out stay missing. Any other strange value is an unseen level.
        "left_out": sorted({*excluded, *([] if levels is None else factor.levels)} - set(chosen)),
        "others_are_missing": False,  # true in a saved model, which does not list what was left out
        "missing_is_level": _missing_is_level(factor, levels, exclude),
    }


def _missing_is_level(factor: Factor, levels: Value | None, exclude: Value | str | None) -> bool:
    """As in R, NA is a level like any other once `exclude` is given without it."""
    if isinstance(exclude, str) or (exclude is not None and missing(exclude).any()):
        return False
    if levels is None:
        return bool(missing(factor).any())
    listed = np.atleast_1d(missing(levels))
    if listed[:-1].any():
        raise Unusable('NA can only be the last level. To put it first, write relevel(addNA(x), "NA").')
    return bool(listed.any())


def learn_droplevels(x: Value, exclude: Value | str = "NA") -> State:
    return learn_factor(x, exclude=exclude)


def learn_missing_level(x: Value, ifany: Value | bool = False) -> State:
    return {**learn_as_factor(x), "missing_is_level": bool(missing(x).any())}


def learn_ordered(x: Value, levels: Value | None = None, labels: Value | None = None) -> State:
    return learn_factor(x, levels, labels, ordered=True)


def apply_factor(state: State, x: Value) -> Factor:
    factor = spelled_like(as_factor(x), [*state["levels"], *state["left_out"]])
    met = {*state["levels"], *state["left_out"]}
    unseen = [] if state["others_are_missing"] else [level for level in factor.levels if level not in met]
    codes = factor.recoded(state["levels"] + unseen).codes
    labels = list(state["labels"])
    if state["missing_is_level"]:
        codes = np.where(factor.codes < 0, len(labels), codes + (codes >= len(labels)))
        labels.append("NA")
    known = set(labels)
    # An unseen value must not pass for a level whose label it happens to equal.
    labels += [f"{level} (unlabelled)" if level in known else level for level in unseen]
    return replace(labelled(codes, labels, ordered=state["ordered"]), known=len(known))


def learn_as_factor(x: Value) -> State:
    state = learn_factor(x)
    if isinstance(x, Factor) and not x.text:  # unlike factor(), this keeps the unused levels
        state |= {"levels": list(x.levels), "labels": list(x.levels)}
    return state


def learn_relevel(x: Value, ref: Value) -> State:
    state = learn_as_factor(x)
    levels = state["levels"]
    if isinstance(ref, Factor) or not isinstance(x, Factor):
        first = one_string(spelled_like(as_factor(ref), levels), "ref")
    else:
        first = levels[whole_number(ref, "ref, which counts the levels unless it is in quotes,", 1, len(levels)) - 1]
    if state["ordered"]:
        raise Unusable("an ordered factor has no reference level. Use factor(..., ordered = FALSE) first.")
    if first not in levels:
        raise Unusable(f"{first!r} is not among the levels {listing(levels)}.{suggestion(first, levels)}")
    levels = [first, *(level for level in levels if level != first)]
    return {**state, "levels": levels, "labels": levels}


def learn_reorder(
    x: Value,
    X: Value,
    FUN: Value | str = "mean",
    *,
    na_rm: Value | bool = False,
    order: Argument = None,
    decreasing: Value | bool = False,
) -> State:
    """As in R, a level whose summary is missing comes last, and ties keep their order."""
    summary = one_string(FUN, "FUN")
    if summary not in _SUMMARIES:
        raise Unusable(f"FUN must be one of {listing(_SUMMARIES, 8, quote=False)}, not {summary}.")
    if length(X) != length(x) or length(x) is None:
        raise Unusable("it needs a factor, and a value in each row to order its levels by.")
    state = learn_as_factor(x)
    codes = as_factor(x).recoded(state["levels"]).codes
    groups = pd.Series(np.zeros(len(codes)) if summary == "length" else vector(X)).groupby(codes)
    found = groups.agg(_SUMMARIES[summary])
    if not flag(na_rm, "na.rm"):
        found = found.where(groups.count() == groups.size())
    scores = found.reindex(range(len(state["levels"]))).to_numpy(float)
    places = np.argsort(-scores if flag(decreasing, "decreasing") else scores, kind="stable")
    levels = [state["levels"][place] for place in places]
    ordered = state["ordered"] if order is None else flag(order, "order")
    return {**state, "levels": levels, "labels": levels, "ordered": ordered}


def learn_interaction(
    *factors: Value, drop: Value | bool = False, sep: Value | str = ".", lex_order: Value | bool = False
) -> State:
    if not factors:
        raise Unusable("it needs the factors to combine.")
    state: State = {"parts": [learn_as_factor(factor) for factor in factors], "sep": one_string(sep, "sep")}
    state["lexical"] = flag(lex_order, "lex.order")
    if math.prod(len(part["levels"]) for part in state["parts"]) > limits.DESIGN_COLUMNS:
        raise Unusable(f"it would have more than {limits.DESIGN_COLUMNS:,} levels.")
    crossed = _crossed(state, factors)
    if len(set(crossed.levels)) < len(crossed.levels):
        raise Unusable(f"different combinations get the same label with sep = {state['sep']!r}. Choose another sep.")
    return {**state, "levels": crossed.used_levels() if flag(drop, "drop") else crossed.levels}


def _crossed(state: State, values: Sequence[Value]) -> Factor:
    check_lengths(*values)
    if len(values) != len(state["parts"]):
        raise Unusable("each of its factors needs a value in every row.")
    factors = [apply_factor(part, value) for part, value in zip(state["parts"], values, strict=True)]
    order = 1 if state["lexical"] else -1  # the last in this order changes fastest
    codes = np.array(0)
    for factor in factors[::order]:
        codes = np.where(
            (codes < 0) | (factor.codes < 0), -1, np.multiply(codes, len(factor.levels), dtype=int) + factor.codes
        )
    combinations = itertools.product(*(factor.levels for factor in factors[::order]))
    return Factor(codes, [state["sep"].join(combination[::order]) for combination in combinations])


def apply_interaction(state: State, *values: Value) -> Factor:
    return _crossed(state, values).conformed(state["levels"], ordered=False)


def _interval_labels(breaks: Vector, right: bool, closed: bool, digits: int) -> list[str]:
    for places in range(digits, 18):
        ends = [format_general(end, places) for end in breaks]
        if len(set(ends)) == len(ends):
            break
    if ends[0] == "-Inf" and ends[-1] == "Inf":  # R pads the two to one width
        ends[-1] = " Inf"
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in itertools.pairwise(ends)]
    if closed and right:
        labels[0] = "[" + labels[0][1:]
    elif closed:
        labels[-1] = labels[-1][:-1] + "]"
    return labels


def learn_cut(
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value | bool = False,
    right: Value | bool = True,
    dig_lab: Value | int = 3,
    ordered_result: Value | bool = False,
) -> State:
    if isinstance(x, Dates) and isinstance(breaks, Factor):
        raise Unusable(
            "its breaks must be a number of intervals, or dates in as.Date(). For the months of each year, write "
            "substr(x, 1, 7); for years, substr(x, 1, 4)."
        )
    values = vector(x)
    ends = np.sort(vector(in_one_zone([x, breaks], constants=True)[1]))
    if len(ends) == 1:
        present = values[np.isfinite(values)]
        if not len(present) or present.min() == present.max():
            raise Unusable("it needs at least two distinct values.")
        ends = np.linspace(present.min(), present.max(), whole_number(breaks, "the number of intervals", 2, 10_000) + 1)
        ends[[0, -1]] += np.array([-1, 1]) * (ends[-1] - ends[0]) / 1000  # R widens the range by this much
    if len(ends) < 2 or not (ends[1:] > ends[:-1]).all():
        raise Unusable(f"the breaks must all differ, and are {listing(map(format_general, ends), quote=False)}.")
    is_right = flag(right, "right")
    closed = flag(include_lowest, "include.lowest")
    names: list[str] | None
    if labels is None:
        names = _interval_labels(ends, is_right, closed, whole_number(dig_lab, "dig.lab", 1, 17))
    else:
        names = None if (given := _labels(labels)) == ["FALSE"] else given
    if names is not None and len(names) != len(ends) - 1:
        raise Unusable(f"there are {len(names)} labels for {len(ends) - 1} intervals.")
    return {
        "breaks": ends,
        "labels": names,
        "right": is_right,
        "closed": closed,
        "ordered": flag(ordered_result, "ordered_result"),
    }


def apply_cut(state: State, x: Value) -> Value:
    values = vector(x)
    ends = state["breaks"]
    codes = np.searchsorted(ends, values, "left" if state["right"] else "right") - 1
    if state["closed"]:
        codes[values == ends[0]] = 0
        codes[values == ends[-1]] = len(ends) - 2
    codes[codes >= len(ends) - 1] = -1
    if state["labels"] is None:
        return np.where(codes < 0, np.nan, codes + 1)
    return labelled(codes, state["labels"], ordered=state["ordered"])


def named_contrast(name: str, argument: Value | None = None) -> Factor:
    """A call such as Treatment("a"), as the contrast's name with the request attached for C() to read."""
    return Factor(np.array(0), [name], text=True, contrast=patsy_contrast(name, argument))


def learn_contrast(
    object: Value,
    contr: Value | None = None,
    how_many: Argument = None,
    *,
    base: Argument = 1,
    contrast: Value | None = None,
    levels: Value | None = None,
) -> State:
    """`contrast` and `levels` are patsy's arguments."""
    if contr is not None and contrast is not None:
        raise Unusable("it takes one contrast.")
    given = contrast if contr is None else contr
    if isinstance(given, Factor) and given.text and given.contrast is not None:
        request = given.contrast
    else:
        kind = one_string(given, "the contrast") if isinstance(given, Factor) else given
        request = Contrast(kind, whole_number(base, "base", 1, limits.DESIGN_COLUMNS), complete=True)
    if how_many is not None:
        request = replace(request, how_many=whole_number(how_many, "how.many", 1, limits.DESIGN_COLUMNS))
    return {**(learn_as_factor(object) if levels is None else learn_factor(object, levels)), "contrast": request}


def apply_contrast(state: State, x: Value) -> Factor:
    return replace(apply_factor(state, x), contrast=state["contrast"])


def contrast_function(name: str) -> Callable[..., Columns]:
    def make(n: Value, base: Value | int = 1) -> Columns:
        size = length(n)
        levels = _labels(n) if size and size > 1 else [str(j + 1) for j in range(whole_number(n, "n", 2, 5000))]
        return contrast_matrix(name, levels, whole_number(base, "base", 1, len(levels)))

    return make
