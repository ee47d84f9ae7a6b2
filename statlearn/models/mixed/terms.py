"""(x | g) in a formula: the columns on the left of the bar, and the groupings on its right."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from operator import itemgetter

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix
from statlearn.formula.blueprint import Blueprint, Levels
from statlearn.formula.contrasts import coding_for
from statlearn.formula.parser import parse_formula
from statlearn.formula.specials import Arguments, Special, State
from statlearn.formula.syntax import Bracket, Chain, Formula, Name, Node, deparse
from statlearn.formula.terms import GROUPED, SpecialTerm, Terms, expand
from statlearn.formula.transform_state import TransformState
from statlearn.storage.archive import DAMAGE
from statlearn.storage.records import from_plain
from statlearn.tables.levels import LOGICAL_LEVELS, as_factor, spelled_like
from statlearn.tables.values import Columns, Factor, Logical, Unusable, Value, column_count, length

_MOST_COLUMNS = 20  # whose covariance has 210 parameters
NEW_GROUP = -1


@lru_cache(maxsize=64)
def _terms_of(left: str) -> Terms:
    return expand(parse_formula(f"~ {left}"))


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """One bracket, as plain data. Its values have a row of level numbers for each grouping, and then its columns."""

    left: str
    is_split: bool  # by a double bar, so that each term on the left varies on its own
    levels: dict[str, list[str]]  # of every variable that is a factor or makes a grouping
    ordered: list[str]
    suffixes: dict[str, list[str]]  # of the variables that have several columns
    groups: list[str]  # lme4's names for the groupings
    group_variables: list[list[str]]
    combinations: list[Index]  # for each grouping, those of its variables' levels that occur, as flat indices

    @cached_property
    def blocks(self) -> list[Blueprint]:
        """The sets of columns that each have a covariance matrix."""
        terms = _terms_of(self.left)
        parts = [terms]
        if self.is_split:
            parts = [replace(terms, terms=())] if terms.intercept else []
            parts += [replace(terms, terms=(term,), intercept=False) for term in terms.terms]
        factors = {}
        for label in terms.variables.keys() & self.levels.keys():
            factor = Factor(np.empty(0, np.intp), self.levels[label], label in self.ordered)
            factors[label] = Levels(self.levels[label], *coding_for(factor))
        return [Blueprint(part, TransformState(), factors, self.suffixes, {}, ()) for part in parts]

    def _shape(self, grouping: int) -> list[int]:
        return [len(self.levels[label]) for label in self.group_variables[grouping]]

    def group_labels(self, grouping: int) -> list[str]:
        labels = self.group_variables[grouping]
        if len(labels) == 1:
            return self.levels[labels[0]]
        places = np.unravel_index(self.combinations[grouping], self._shape(grouping))
        parts = [np.array(self.levels[label], object)[own] for label, own in zip(labels, places, strict=True)]
        return list(map(":".join, zip(*parts, strict=True)))

    def _factor(self, label: str, value: Value) -> Factor:
        factor, levels = as_factor(value), self.levels[label]
        return factor if factor.levels == levels else spelled_like(factor, levels).recoded(levels)

    def values(self, columns: Arguments) -> Matrix:
        read = {key: self._factor(key, value) if key in self.levels else value for key, value in columns.items()}
        rows = length(next(iter(columns.values()))) or 0
        found = np.empty((len(self.groups) + sum(len(block.assign) for block in self.blocks), rows))
        for grouping, labels in enumerate(self.group_variables):
            codes = [as_factor(read[label]).codes for label in labels]
            if len(codes) == 1:
                found[grouping] = codes[0]
            else:
                keys = np.ravel_multi_index(codes, self._shape(grouping), "clip")
                found[grouping] = pd.Index(self.combinations[grouping]).get_indexer(keys)
                found[grouping, np.min(codes, axis=0) < 0] = NEW_GROUP
        start = len(self.groups)
        for block in self.blocks:
            for label in block.terms.variables.keys() - self.levels.keys():
                if column_count(read[label]) != len(self.suffixes.get(label, [""])):
                    raise Unusable(f"{label} has another number of columns than it had in training.")
            design = replace(block.design(read, rows), is_derived=True)  # type: ignore[arg-type]
            found[start : start + design.p] = design.dense().T
            start += design.p
        return found


def _plain_name(node: Node) -> str:
    return node.key if isinstance(node, Name) else deparse(node)


def _grouping_terms(node: Node) -> list[tuple[str, list[str]]]:
    """Each one's name and variables. As in lme4, a/b gives b:a and then a."""
    if isinstance(node, Bracket):
        return _grouping_terms(node.inner)
    if isinstance(node, Chain) and set(node.operators) == {"/"}:
        parts = [_grouping_terms(operand) for operand in node.operands]
        if all(len(part) == 1 for part in parts):
            nested = parts[0]
            for ((name, labels),) in parts[1:]:
                outer, outer_labels = nested[0]
                written = f"({outer})" if len(outer_labels) > 1 else outer
                nested.insert(0, (f"{name}:{written}", [*labels, *outer_labels]))
            return nested
    terms = expand(Formula(None, node))
    if terms.offsets or not terms.terms:
        raise Unusable("the right of the bar must name the column of the groups, as in (1 | subject).")
    return [(":".join(_plain_name(terms.variables[label]) for label in term), list(term)) for term in terms.terms]


def _bar_of(term: SpecialTerm) -> Chain:
    assert isinstance(term.node, Bracket)
    assert isinstance(term.node.inner, Chain)
    return term.node.inner


def groupings_of(term: SpecialTerm) -> tuple[Terms, list[tuple[str, list[str]]]]:
    """The terms on the left of the bar, and the groupings on its right."""
    left, right = _bar_of(term).operands
    return _terms_of(deparse(left)), _grouping_terms(right)


def _learn(term: SpecialTerm, columns: Arguments, constants: Arguments) -> State:
    if constants:
        raise Unusable(f"{next(iter(constants))} is not a column.")
    bar, (left, groupings) = _bar_of(term), groupings_of(term)
    if left.offsets or not (left.intercept or left.terms):
        raise Unusable(
            "the left of the bar needs an intercept or a slope, as in (1 | g) or (0 + x | g), and no offset."
        )
    factors = {label: as_factor(columns[label]) for _, labels in groupings for label in labels}
    if both := [label for label in left.variables if label in factors and not isinstance(columns[label], Factor)]:
        raise Unusable(f"{both[0]} is on both sides of the bar, and cannot vary within its own groups.")
    factors |= {label: as_factor(value) for label, value in columns.items() if isinstance(value, Factor | Logical)}
    levels = {label: factor.used_levels() for label, factor in factors.items()}
    for label in left.variables.keys() & levels.keys():
        if isinstance(columns[label], Logical):
            levels[label] = list(LOGICAL_LEVELS)
        elif len(levels[label]) < 2:
            raise Unusable(f"{label} has only one level, {levels[label][0]!r}. Leave it out.")
    combinations = []
    for _, labels in groupings:
        shape = [len(levels[label]) for label in labels]
        if len(labels) == 1:
            combinations.append(np.arange(shape[0]))
        else:
            keys = np.ravel_multi_index([factors[label].recoded(levels[label]).codes for label in labels], shape)
            combinations.append(np.sort(pd.unique(keys)))
    state = {
        "left": deparse(bar.operands[0]),
        "is_split": bar.operators[0] == "||",
        "levels": levels,
        "ordered": [label for label, factor in factors.items() if factor.ordered],
        "suffixes": {
            label: list(value.names or map(str, range(1, len(value.values) + 1)))
            for label, value in columns.items()
            if isinstance(value, Columns) and len(value.values) != 1
        },
        "groups": [name for name, _ in groupings],
        "group_variables": [labels for _, labels in groupings],
        "combinations": combinations,
    }
    _check_widths(RandomTerm(**state))  # type: ignore[arg-type]
    return state


def _check_widths(term: RandomTerm) -> None:
    for block in term.blocks:
        if (width := len(block.assign)) > _MOST_COLUMNS:
            widest = block.terms.labels[int(np.argmax(block.widths))]
            raise Unusable(
                f"it has {width} columns, whose covariance has {width * (width + 1) // 2:,} parameters. The limit is "
                f"{_MOST_COLUMNS} columns. For a factor's one variance, write (1 | {term.groups[0]}:{widest})."
            )


def _is_state(state: object) -> bool:
    try:
        term = from_plain(RandomTerm, state)
        labels = [term.group_labels(grouping) for grouping in range(len(term.groups))]
    except DAMAGE:
        return False
    return bool(labels and term.blocks)


def _grouping_variables(state: State) -> set[str]:
    on_the_left = _terms_of(state["left"]).variables
    return {label for labels in state["group_variables"] for label in labels if label not in on_the_left}


def _apply(state: State, columns: Arguments) -> Value:
    return Columns(RandomTerm(**state).values(columns))


RANDOM_TERMS = {
    GROUPED: Special("random", _learn, _apply, _is_state, itemgetter("levels"), takes_new_levels=_grouping_variables)
}
