"""strata() in a formula: groups of rows that each have a baseline, or a scale, of their own."""

from collections.abc import Sequence

import numpy as np

from statlearn.formula.groupings import combination
from statlearn.formula.specials import Arguments, Special, SpecialColumns, State
from statlearn.formula.terms import SpecialTerm
from statlearn.tables.levels import as_factor, ranks
from statlearn.tables.values import Factor, Unusable, Value, take


def labelled_cells(columns: Arguments, with_names: bool = True) -> Factor:
    """A level for each combination that occurs, the last column changing fastest, under labels such as "a=1, b=2"."""
    factors = {name: as_factor(value) for name, value in columns.items()}
    codes = ranks(combination(list(factors.values())[::-1]))
    examples = np.empty(codes.max(initial=-1) + 1, np.intp)
    examples[codes] = np.arange(len(codes))
    parts = [
        [f"{name}={label}" if with_names else str(label) for label in take(factor, examples).labels()]
        for name, factor in factors.items()
    ]
    return Factor(codes, list(map(", ".join, zip(*parts, strict=True))))


def _learn(term: SpecialTerm, columns: Arguments, constants: Arguments) -> State:
    if constants or not columns:
        raise Unusable("it takes one or more columns, and no settings.")
    return {}


def _apply(state: State, columns: Arguments) -> Value:
    """As in R, levels speak for themselves where every column is a factor."""
    return labelled_cells(columns, not all(isinstance(value, Factor) for value in columns.values()))


def _is_state(state: object) -> bool:
    return state == {}


STRATA = {"strata": Special("strata", _learn, _apply, _is_state, is_nuisance=True)}


def strata_in(specials: Sequence[SpecialColumns]) -> Factor | None:
    """Of all strata() terms together. Its levels are those of these rows, so match them to others by their labels."""
    factors = [as_factor(special.values) for special in specials if special.role == "strata"]
    if len(factors) < 2:
        return factors[0] if factors else None
    found = as_factor(combination(factors[::-1]))
    examples = np.unique(found.codes, return_index=True)[1]
    parts = [take(factor, examples).labels() for factor in factors]
    return Factor(found.codes, [", ".join(map(str, labels)) for labels in zip(*parts, strict=True)])
