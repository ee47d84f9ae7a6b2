"""Which factors are nested in which, and the share of each combination in an average over them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import listing
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.syntax import deparse
from statlearn.inference.group_totals import cell_codes, example_rows
from statlearn.inference.parts import Parts, by_key
from statlearn.tables.levels import ranks

MOST_GRID_ROWS = 1_000_000
_SCREENED_ROWS = 256  # enough to clear most pairs of factors


def check_grid_size(rows: int) -> None:
    if rows > MOST_GRID_ROWS:
        raise ValueError(
            f"The grid would have {rows:,} rows, and the limit is {MOST_GRID_ROWS:,}. Fix some values with at=."
        )


@dataclass(frozen=True, eq=False)
class NestedFactor:
    name: str
    parents: list[str]  # with their own parents
    combinations: Index  # a column for each in the data: the number of the factor's level, and then the parents'


@dataclass(frozen=True, eq=False)
class Nesting:
    """The combinations of a grid's values that count."""

    sizes: dict[str, int]  # of the whole grid
    parents: dict[str, list[str]]  # of each nested factor
    seen: dict[str, Mask]  # whether the data has each combination of a nested factor (first axis) and its parents

    def with_parents(self, names: Sequence[str]) -> list[str]:
        """In R's order: the nested factors, their parents, and the rest."""
        nested = sorted((name for name in names if name in self.parents), key=lambda name: -len(self.parents[name]))
        return list(dict.fromkeys([*nested, *(one for name in nested for one in self.parents[name]), *names]))

    def cells(self, names: Sequence[str]) -> int:
        return math.prod(self.sizes[name] for name in names)

    def places(self, names: Sequence[str]) -> dict[str, Index]:
        """For every combination, the first name changing fastest: each name's position among its values."""
        check_grid_size(cells := self.cells(names))
        shape = [self.sizes[name] for name in names]
        return dict(zip(names, np.unravel_index(np.arange(cells), shape, order="F"), strict=True)) if names else {}

    def shares(self, names: Sequence[str], averaged: Sequence[str] = ()) -> Vector:
        """Each combination's weight in a mean over the `averaged` names, and zero for one that does not exist.

        A nested factor's levels share their parents' weight equally.
        """
        places = self.places(names)
        shares = np.ones(self.cells(names))
        for name in names:
            if name in self.parents:
                own = self.seen[name] / np.maximum(self.seen[name].sum(axis=0) if name in averaged else 1, 1)
                shares *= own[tuple(places[one] for one in (name, *self.parents[name]))]
            elif name in averaged:
                shares /= self.sizes[name]
        return shares

    def notes(self) -> list[str]:
        if not self.parents:
            return []
        nests = listing((f"{name} in {' and '.join(own)}" for name, own in self.parents.items()), 10, quote=False)
        return [f"Nested, so only combinations in the data count: {nests}. To cross them, pass nesting=None."]


def _constant_within(groups: Index, codes: Matrix) -> Mask:
    """Whether each row of codes has one value in each group."""
    return (codes[:, example_rows(groups)[groups]] == codes).all(axis=1)


@dataclass(frozen=True, eq=False)
class _Evidence:
    """What some rows show of nesting, with just enough of those rows to find where other rows disagree."""

    within: Mask  # whether each level of the row's factor occurs with one level of the column's
    is_complete: Mask  # of each factor
    codes: list[Index]  # in a row of each level of each factor that may be nested

    @staticmethod
    def of(codes: Sequence[Index]) -> "_Evidence":
        is_complete = np.array([own.min() >= 0 for own in codes])
        groups = [own if complete else own + 1 for own, complete in zip(codes, is_complete, strict=True)]
        heads = np.array([own[:_SCREENED_ROWS] for own in groups])
        within = np.array([_constant_within(own, heads) for own in heads])
        np.fill_diagonal(within, False)
        for child, parent in np.argwhere(within):
            within[child, parent] = _constant_within(groups[child], groups[parent][None])[0]
        examples = [example_rows(ranks(groups[child])) for child in np.flatnonzero(within.any(axis=1))]
        rows = np.unique(np.concatenate([[0], *examples]))
        return _Evidence(within, is_complete, [own[rows] for own in codes])

    def __add__(self, other: "_Evidence") -> "_Evidence":
        both = _Evidence.of([np.append(*pair) for pair in zip(self.codes, other.codes, strict=True)])
        return _Evidence(self.within & other.within & both.within, self.is_complete & other.is_complete, both.codes)


def _within_by_formula(blueprint: Blueprint, names: Sequence[str]) -> Mask:
    """Whether every term with the row's factor has the column's too, as in a/b."""
    inputs = {label: blueprint.inputs(node) for label, node in blueprint.variables.items()}
    in_specials = [list(map(deparse, nodes)) for nodes in blueprint.term_variables[len(blueprint.terms.terms) :]]

    def in_terms(variables: Mapping[str, list[str]]) -> Matrix:
        terms = [
            {name for label in term for name in variables.get(label, ())}
            for term in (*blueprint.terms.terms, *in_specials)
        ]
        return np.array([[name in term for term in terms] for name in names], float)

    # Sharing a call, as in interaction(a, b), does not make a parent.
    alone = {label: own for label, own in inputs.items() if len(own) == 1}
    return in_terms(inputs) @ (1 - in_terms(alone)).T == 0


def _combinations(codes: Sequence[Index]) -> Index:
    """A column for each that occurs, the last factor changing fastest."""
    examples = example_rows(cell_codes(codes[::-1], len(codes[0])))
    return np.array([own[examples] for own in codes])


def find_nested(blueprint: Blueprint, names: Sequence[str], codes: Parts[list[Index]]) -> list[NestedFactor]:
    """The nesting that R's emmeans would find among the complete factors, from their level numbers in each part."""
    evidence = codes.pooled(_Evidence.of)
    by_data = evidence.within & ~np.tril(evidence.within.T)  # of two names for one factor, R nests the earlier
    within = (by_data | _within_by_formula(blueprint, names)) & np.outer(evidence.is_complete, evidence.is_complete)
    for middle in range(len(names)):  # a parent's parent is a parent
        within |= np.outer(within[:, middle], within[middle])
    np.fill_diagonal(within, False)
    within[(within & within.T).any(axis=1)] = False  # factors that only occur together, as in a:b, are crossed
    children = np.flatnonzero(within.any(axis=1)).tolist()
    families = {child: [child, *np.flatnonzero(within[child]).tolist()] for child in children}
    if not families:
        return []
    seen = codes.pooled(
        lambda part: {child: _combinations([part[j] for j in family]) for child, family in families.items()},
        by_key(lambda first, second: _combinations(list(np.hstack([first, second])))),
    )
    return [NestedFactor(names[child], [names[j] for j in families[child][1:]], seen[child]) for child in families]
