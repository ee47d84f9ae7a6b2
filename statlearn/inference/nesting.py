"""Which factors are nested in which, and the share of each combination in an average over them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import listing, one_of
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.predictors import Predictor, check_grid_size, size_of
from statlearn.tables.levels import as_factor, ranks, spelled_like
from statlearn.tables.values import Value, missing

_SCREENED_ROWS = 256  # enough to clear most pairs of factors


@dataclass(frozen=True, eq=False)
class Nesting:
    """Methods take combinations of a grid's values as `places`: for each name, the position among its values."""

    sizes: dict[str, int]  # of the whole grid
    parents: dict[str, list[str]]  # of each nested factor, with their own parents
    seen: dict[str, Mask]  # whether the data has each combination of a nested factor (first axis) and its parents

    def with_parents(self, names: Sequence[str]) -> list[str]:
        """In R's order: the nested factors, their parents, and the rest."""
        nested = sorted((name for name in names if name in self.parents), key=lambda name: -len(self.parents[name]))
        return list(dict.fromkeys([*nested, *(one for name in nested for one in self.parents[name]), *names]))

    def places(self, names: Sequence[str]) -> dict[str, Index]:
        """Of every combination, the first name changing fastest."""
        shape = [self.sizes[name] for name in names]
        check_grid_size(math.prod(shape))
        found = np.unravel_index(np.arange(math.prod(shape)), shape, order="F") if names else ()
        return dict(zip(names, found, strict=True))

    def shares(self, names: Sequence[str], averaged: Sequence[str] = ()) -> Vector:
        """Each combination's weight in a mean over the `averaged` names, and zero for one that does not exist.

        A nested factor's levels share their parents' weight equally.
        """
        places = self.places(names)
        shares = np.ones(math.prod(self.sizes[name] for name in names))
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
    members = np.empty(groups.max() + 1, np.intp)
    members[groups] = np.arange(len(groups))
    return (codes[:, members[groups]] == codes).all(axis=1)


def _within_by_data(codes: Sequence[Index]) -> Mask:
    """Whether each level of the row's factor occurs with one level of the column's."""
    heads = np.array([own[:_SCREENED_ROWS] for own in codes])
    within = np.array([_constant_within(own, heads) for own in heads])
    for child, parent in np.argwhere(within & ~np.eye(len(codes), dtype=bool)):
        within[child, parent] = _constant_within(codes[child], codes[parent][None])[0]
    return within & ~np.tril(within.T)  # of two names for one factor, R nests the earlier in the later


def _within_by_formula(blueprint: Blueprint, names: Sequence[str]) -> Mask:
    """Whether every term with the row's factor has the column's too, as in a/b."""
    inputs = {label: blueprint.inputs(node) for label, node in blueprint.terms.variables.items()}

    def in_terms(variables: Mapping[str, list[str]]) -> Matrix:
        terms = [{name for label in term for name in variables.get(label, ())} for term in blueprint.terms.terms]
        return np.array([[name in term for term in terms] for name in names], float)

    # Sharing a call, as in interaction(a, b), does not make a parent.
    alone = {label: own for label, own in inputs.items() if len(own) == 1}
    return in_terms(inputs) @ (1 - in_terms(alone)).T == 0


def _levels_of(predictor: Predictor, values: Value) -> Index:
    """The level that each of the grid's values is, or -1."""
    levels = as_factor(predictor.levels).used_levels()
    return spelled_like(as_factor(values), levels).recoded(levels).codes


def nesting_of(blueprint: Blueprint, factors: Sequence[Predictor], grid: Mapping[str, Value], nesting: Any) -> Nesting:
    """The nesting that R's emmeans would find among `factors`, or none."""
    from scipy.sparse.csgraph import shortest_path

    one_of("nesting", nesting, ("auto", None))
    sizes = {name: size_of(value) for name, value in grid.items()}
    factors = [one for one in factors if nesting and size_of(one.levels) > 1 and not missing(one.values).any()]
    if len(factors) < 2:
        return Nesting(sizes, {}, {})
    names, codes = [one.name for one in factors], [ranks(one.values) for one in factors]
    within = np.isfinite(shortest_path(_within_by_data(codes) | _within_by_formula(blueprint, names), unweighted=True))
    np.fill_diagonal(within, False)
    within[(within & within.T).any(axis=1)] = False  # factors that only occur together, as in a:b, are crossed
    parents, seen = {}, {}
    for child in np.flatnonzero(within.any(axis=1)):
        family = [child, *np.flatnonzero(within[child])]
        levels = [_levels_of(factors[j], grid[names[j]]) for j in family]
        if all((own >= 0).all() for own in levels):  # at= may put a two-valued number between its values
            check_grid_size(math.prod(shape := [size_of(factors[j].levels) for j in family]))
            found = np.zeros(shape, bool)
            found[tuple(codes[j] for j in family)] = True
            parents[names[child]] = [names[j] for j in family[1:]]
            seen[names[child]] = found[np.ix_(*levels)]
    return Nesting(sizes, parents, seen)
