"""The part of a formula after the bar: which level of each grouping a row has, and what the levels add."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Vector
from statlearn.formula.specials import Arguments, Special, SpecialColumns
from statlearn.formula.syntax import Formula
from statlearn.formula.terms import LATER_PART, SpecialTerm, expand
from statlearn.formula.transform_state import State
from statlearn.storage.blueprint_checks import dict_of, is_levels, is_numbering, list_of, optional, record
from statlearn.tables.levels import as_factor
from statlearn.tables.values import Columns, Unusable, Value, raw

_MOST_COMBINATIONS = 2**62


def _cells(state: State, keys: list[str], codes: dict[str, Index]) -> Index:
    return np.ravel_multi_index([codes[key] for key in keys], [len(state["levels"][key]) for key in keys])


def _codes(state: State, columns: Arguments) -> dict[str, Index]:
    return {key: as_factor(columns[key]).recoded(levels).codes for key, levels in state["levels"].items()}


def _learn(term: SpecialTerm, columns: Arguments, constants: Arguments) -> State:
    terms = expand(Formula(None, term.node))
    if constants or terms.offsets or not terms.terms:
        raise Unusable("fixed effects are columns of labels, as in y ~ x | firm + year.")
    factors = {key: as_factor(value) for key, value in columns.items()}
    state: State = {"levels": {key: factor.used_levels() for key, factor in factors.items()}}
    if any(math.prod(len(state["levels"][key]) for key in keys) > _MOST_COMBINATIONS for keys in terms.terms):
        raise Unusable("it combines too many columns. Make the combination a column first.")
    written = [key for key in term.arguments if key in factors]
    groupings = sorted(map(list, terms.terms), key=lambda keys: written.index(keys[0]))
    codes = _codes(state, factors)
    cells = [np.unique(_cells(state, keys, codes)) if len(keys) > 1 else None for keys in groupings]
    return state | {"groupings": groupings, "cells": cells}


def _apply(state: State, columns: Arguments) -> Value:
    """A column for each grouping, which counts its levels from 0. A combination that was not seen has -1."""
    codes, found = _codes(state, columns), []
    for keys, known in zip(state["groupings"], state["cells"], strict=True):
        found.append(codes[keys[0]] if known is None else pd.Index(known).get_indexer(_cells(state, keys, codes)))
    return Columns(np.array(found, np.int32))


def _levels(state: State) -> dict[str, list[str]]:
    return state["levels"]


def _is_state(state: object) -> bool:
    parts = record(levels=dict_of(is_levels), groupings=list_of(is_levels), cells=list_of(optional(is_numbering)))
    return isinstance(state, dict) and parts(state) and bool(level_labels(state))


EFFECTS = {LATER_PART: Special("effects", _learn, _apply, _is_state, _levels, is_nuisance=True)}


def level_labels(state: State) -> dict[str, list[str]]:
    """Under fixest's names: a^b for a combination, whose levels are joined by underscores."""
    found = {}
    for keys, cells in zip(state["groupings"], state["cells"], strict=True):
        levels = [state["levels"][key] for key in keys]
        places = [] if cells is None else zip(*np.unravel_index(cells, list(map(len, levels))), strict=True)
        combined = ["_".join(own[j] for own, j in zip(levels, place, strict=True)) for place in places]
        found["^".join(keys)] = levels[0] if cells is None else combined
    return found


def level_edges(state: State) -> Index:
    """Where each grouping starts when all levels are numbered in one series, and then their count."""
    pairs = zip(state["groupings"], state["cells"], strict=True)
    return np.cumsum([0, *(len(state["levels"][keys[0]] if cells is None else cells) for keys, cells in pairs)])


def level_numbers(special: SpecialColumns, edges: Index) -> Index:
    """Groupings x rows, in that series; -1 where there is none."""
    codes = raw(special.values)
    numbers = codes + edges[:-1, None].astype(np.int32)
    return numbers if codes.min(initial=0) >= 0 else np.where(codes < 0, -1, numbers)


@dataclass(frozen=True, eq=False)
class Effects:
    """In fixest's form: among linked levels, every grouping after the first has zero for its first level."""

    values: Vector  # NaN for a level whose rows were all removed
    edges: Index
    components: Index  # levels that no chain of rows links have no common origin
    average: float  # over the training rows

    def __post_init__(self) -> None:
        if self.edges.ndim != 1 or not self.values.shape == self.components.shape == (self.edges[-1],):
            raise ValueError("each level needs one effect")

    @staticmethod
    def of(values: Vector, edges: Index, components: Index, average: float) -> "Effects":
        """`values` add up to zero on average, and `components` name each level's by its first level."""
        values, first = values.copy(), slice(edges[1])
        values[first] += average
        for own in map(slice, edges[1:-1], edges[2:]):
            shifts, (known, places) = np.zeros(len(values)), np.unique(components[own], return_index=True)
            shifts[known] = np.nan_to_num(values[own][places])
            values[own] -= shifts[components[own]]
            values[first] += shifts[components[first]]
        return Effects(values, edges, components.astype(np.int64), average)

    def of_rows(self, special: SpecialColumns) -> Vector:
        """Less the average. NaN where the training rows do not determine their sum."""
        numbers = level_numbers(special, self.edges)
        found = np.append(self.values, np.nan)[numbers].sum(axis=0) - self.average
        if len(numbers) > 1 and self.components.any():
            found[(self.components[numbers] != self.components[numbers[0]]).any(axis=0)] = np.nan
        return found
