"""Least squares on the dummies of several groupings, which are never built.

The grouping with most levels is taken out exactly, by its means. Conjugate gradients solve for the other levels.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import DataError

TOLERANCE, _ROUNDING = 1e-10, 1e-14  # of a column's length: within the largest grouping's levels, and between them
_STEPS_FOR_EACH_LEVEL = 20


@dataclass(frozen=True, eq=False)
class Groupings:
    """Each row's level in each grouping. Levels are numbered in one series, and some may have no rows."""

    codes: Index  # groupings x rows
    edges: Index  # where each grouping's numbers start, and then their count

    @property
    def size(self) -> int:
        return int(self.edges[-1])

    @cached_property
    def counts(self) -> Vector:
        """Of each level's rows."""
        from statlearn.models.absorbed.kernels import level_sums

        ones = np.broadcast_to(1.0, self.codes.shape[1])
        return level_sums(self.codes, ones, ones, self.size)

    @property
    def levels(self) -> Index:
        """How many occur in each grouping."""
        return np.add.reduceat(self.counts > 0, self.edges[:-1], dtype=int)

    @cached_property
    def split(self) -> tuple[Index, Index]:
        """The codes of the largest grouping, and those of the others."""
        largest = np.diff(self.edges).argmax()
        return self.codes[largest : largest + 1], np.delete(self.codes, largest, axis=0) if largest else self.codes[1:]

    @cached_property
    def cells(self) -> "Cells":
        from statlearn.models.absorbed.kernels import moving_cells

        (largest,), others = self.split
        combined = others[0] if len(others) else largest
        for codes in others[1:]:
            combined = pd.factorize(combined * np.int64(self.size) + codes)[0].astype(np.int32)
        of_rows, starts, examples = moving_cells(largest, combined, self.size)
        levels, is_linked = others.take(examples, axis=1), np.zeros(self.size, bool)
        is_linked[levels] = True
        places = np.cumsum(is_linked, dtype=np.uint32) - is_linked
        return Cells(of_rows[None], starts, places.take(levels), np.flatnonzero(is_linked))


class Cells(NamedTuple):
    """Those of `moving_cells`. Only the levels that some group links to others are left to solve for."""

    of_rows: Index
    starts: Index
    levels: Index  # other groupings x cells, as places among those
    linked: Index


class Absorber:
    def __init__(self, groupings: Groupings, weights: Vector) -> None:
        from statlearn.models.absorbed.kernels import level_sums

        self.size, self.weights, self.cells = groupings.size, weights, groupings.cells
        self.largest, self.others = groupings.split
        cells, ones = self.cells, np.broadcast_to(1.0, len(weights))
        totals = level_sums(self.largest, weights, ones, self.size)
        self.inverse_totals = 1 / np.where(totals > 0, totals, np.inf)
        self.cell_weights = level_sums(cells.of_rows, weights, ones, cells.levels.shape[1] + 1)[:-1]
        self.scales = (
            level_sums(cells.levels, self.cell_weights, ones[: cells.levels.shape[1]], len(cells.linked)) ** -0.5
        )

    def _take_out_means(self, values: Vector) -> Vector:
        from statlearn.models.absorbed.kernels import level_sums, subtract_effects

        means = level_sums(self.largest, self.weights, values, self.size) * self.inverse_totals
        subtract_effects(self.largest, means, values)
        return means

    def _product(self, scaled: Vector) -> Vector:
        from statlearn.models.absorbed.kernels import within_product

        return self.scales * within_product(
            self.cells.starts, self.cells.levels, self.cell_weights, self.scales * scaled
        )

    def absorb(self, values: Vector, tolerance: float) -> Vector:
        """Turn centred values into their residuals, in place, and give the effect of each level."""
        from scipy.sparse.linalg import LinearOperator, cg

        from statlearn.models.absorbed.kernels import level_sums, subtract_effects

        effects, linked = self._take_out_means(values), self.cells.linked
        if size := len(linked):
            within = np.einsum("i,i,i", self.weights, values, values)
            between = np.sum(effects**2 / np.where(self.inverse_totals > 0, self.inverse_totals, 1))
            right = self.scales * level_sums(self.others, self.weights, values, self.size)[linked]
            least = max(tolerance * np.sqrt(within), _ROUNDING * np.sqrt(between))
            system = LinearOperator((size, size), self._product, dtype=float)
            scaled, failed = cg(system, right, rtol=0, atol=least, maxiter=_STEPS_FOR_EACH_LEVEL * size + 100)
            if failed:
                raise DataError(
                    "The fixed effects did not converge: their levels are linked too weakly, or by rows of too little "
                    "weight. Leave out a grouping, or the smallest weights."
                )
            others = np.zeros(self.size)
            others[linked] = self.scales * scaled
            subtract_effects(self.others, others, values)
            effects += others + self._take_out_means(values)
        return effects
