"""The effects and means in the cells of each term that is made of factors."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from statlearn.base import limits
from statlearn.base.arrays import Index, Mask, Vector
from statlearn.base.errors import DataError, listing
from statlearn.design import Coded
from statlearn.formula.model_frame import ModelFrame
from statlearn.solvers.glm_problem import Solution

_ORTHOGONAL = 1e-7  # the share of a column's length that may lie along another term


def factor_codes(frame: ModelFrame) -> dict[str, Index]:
    """Each factor's level number in each row."""
    blueprint = frame.blueprint
    labels = [label for term in blueprint.terms.terms for label in term if label in blueprint.factors]
    codes = [part.codes for term in frame.design.terms for part in term if isinstance(part, Coded)]
    return dict(zip(labels, codes, strict=True))


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of a least-squares fit's terms. A term's effects are what it adds to the terms before it."""

    frame: ModelFrame
    solution: Solution

    @staticmethod
    def of(frame: ModelFrame, solution: Solution, verb: str) -> "Cells":
        if frame.weights is not None:
            raise ValueError(f"{verb} counts the rows in each cell, and so cannot allow for weights. Use emmeans.")
        cells = Cells(frame, solution)
        if not cells.terms:
            raise ValueError(
                f"{verb} needs a term that is made of factors, and {frame.blueprint.terms.text()} has none. "
                "If a column of numbers names groups, write it within factor()."
            )
        return cells

    @cached_property
    def _estimated(self) -> Index:
        """The term, counted from 1, of each column that is not aliased."""
        return self.frame.blueprint.assign[self.solution.r_factor.kept]

    @cached_property
    def _variables(self) -> list[set[str]]:
        """Those of the intercept, and then of each term."""
        return [set(), *map(set, self.frame.blueprint.terms.terms)]

    @cached_property
    def terms(self) -> dict[str, int]:
        """The numbers, from 1, of the terms that are made of factors and have degrees of freedom."""
        blueprint = self.frame.blueprint
        return {
            label: number
            for number, label in enumerate(blueprint.terms.labels, 1)
            if self._variables[number] <= blueprint.factors.keys() and number in self._estimated
        }

    def _levels(self, term: str) -> dict[str, list[str]]:
        blueprint = self.frame.blueprint
        levels = {label: blueprint.factors[label].levels for label in blueprint.terms.terms[self.terms[term] - 1]}
        if (size := math.prod(map(len, levels.values()))) > limits.DESIGN_COLUMNS * len(levels):
            raise DataError(f"{term} has {size:,} cells, which is too many to list. Use emmeans for some of them.")
        return levels

    def labels(self, term: str) -> list[str]:
        """The cells' names. As in R, the first factor changes fastest."""
        return [":".join(reversed(cell)) for cell in itertools.product(*reversed(self._levels(term).values()))]

    def shaped(self, term: str, values: np.ndarray) -> pd.Series | pd.DataFrame:
        """A Series for one factor. For more, the second is across, and the others are down."""
        levels = self._levels(term)
        indexes = [pd.Index(own, name=label) for label, own in levels.items()]
        if len(indexes) == 1:
            return pd.Series(values, indexes[0])
        across = indexes.pop(1)
        down = indexes[0] if len(indexes) == 1 else pd.MultiIndex.from_product(indexes)
        array = np.moveaxis(values.reshape([len(own) for own in levels.values()], order="F"), 1, -1)
        return pd.DataFrame(array.reshape(len(down), -1), down, across)

    def _totals(self, term: str, values: Vector | None) -> np.ndarray:
        levels, codes = self._levels(term), factor_codes(self.frame)
        shape = [len(own) for own in levels.values()]
        cells = np.ravel_multi_index([codes[label] for label in levels], shape, order="F")
        return np.bincount(cells, values, math.prod(shape))

    def counts(self, term: str) -> Index:
        return self._totals(term, None)

    def _projection(self, columns: Mask) -> Vector:
        """The part of the fitted values that some of the estimated columns add to those before them."""
        r_factor = self.solution.r_factor
        effects = r_factor.factor @ self.solution.beta
        return self.frame.design.dot(r_factor.root @ np.where(columns, effects, 0))

    def _averaged(self, term: str, columns: Mask) -> Vector:
        with np.errstate(invalid="ignore"):
            return self._totals(term, self._projection(columns)) / self.counts(term)

    def _within(self, number: int) -> Mask:
        """Which estimated columns belong to a term, its margins or the intercept."""
        return np.array([own <= self._variables[number] for own in self._variables])[self._estimated]

    def margins(self, term: str) -> list[str]:
        """The term, and the others that it contains."""
        own = self._variables[self.terms[term]]
        return [label for label, number in self.terms.items() if self._variables[number] <= own]

    def effects(self, term: str) -> Vector:
        return self._averaged(term, self._estimated == self.terms[term])

    def means(self, term: str) -> Vector:
        """The grand mean, plus the effects of the term and its margins."""
        return self._averaged(term, self._within(self.terms[term]))

    def grand_mean(self) -> float:
        return float(self._projection(self._estimated == 0).mean())

    @cached_property
    def _overlaps(self) -> Mask:
        """For each pair of estimated columns, whether they are correlated beyond what their shared margins explain."""
        r_factor = self.solution.r_factor
        factor = r_factor.factor[:, r_factor.kept]
        is_margin = np.array([self._within(number) for number in range(len(self._variables))])[self._estimated].T
        # Without an intercept, the first term holds the grand mean, which every column shares.
        if not self.frame.blueprint.terms.intercept:
            total = self.frame.design.tdot(np.ones(self.frame.design.n))
            ones = total @ r_factor.root
            factor = factor - np.outer(ones, total[r_factor.kept]) / self.frame.design.n
        overlaps = (np.abs(factor) > _ORTHOGONAL * np.linalg.norm(factor, axis=0)) & ~is_margin
        return np.triu(overlaps) | np.triu(overlaps).T

    def is_orthogonal(self, term: str) -> bool:
        """Whether the term's means are the same whatever the order of the terms."""
        within = self._within(self.terms[term])
        return not self._overlaps[np.ix_(within, ~within)].any()

    def imbalance_notes(self, terms: list[str]) -> list[str]:
        uneven = [term for term in terms if not self.is_orthogonal(term)]
        if not uneven:
            return []
        return [
            f"The design is not balanced for {listing(uneven, quote=False)}. As in R, these means allow only for the "
            "terms that come earlier in the formula. emmeans() allows for them all, with exact standard errors."
        ]
