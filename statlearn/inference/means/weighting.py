"""Unequal weights for the cells that a marginal mean averages over."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import count, listing, one_of
from statlearn.inference.nesting import Nesting

WeightsName = Literal["equal", "proportional", "outer", "cells", "flat"]
CellWeights: TypeAlias = WeightsName | ArrayLike | None

_DESCRIPTIONS = {
    "proportional": "in proportion to the data",
    "outer": "in proportion to each factor's own counts",
    "cells": "by each cell's count",
    "flat": "equally, where there is data,",
    "given": "with the given weights",
}


@dataclass(frozen=True, eq=False)
class Weighting:
    """Cases, each in one cell of the grid. A column that has no `places` is averaged over equally."""

    kind: str
    places: dict[str, Index]
    counts: Vector

    @staticmethod
    def of_cells(kind: str, places: dict[str, Index], counts: Vector) -> "Weighting":
        """From the cases in distinct cells. A cell with a negative place is at a level that the grid leaves out."""
        one_of("weights", kind, get_args(WeightsName))
        is_used = np.all([counts > 0, *(own >= 0 for own in places.values())], axis=0)
        if not is_used.any():
            raise ValueError(f'No training row has the levels in at=, so weights="{kind}" has nothing to count.')
        totals = np.ones(is_used.sum()) if kind == "flat" else counts[is_used]
        return Weighting(kind, {name: own[is_used] for name, own in places.items()}, totals)

    @staticmethod
    def given(weights: ArrayLike, nesting: Nesting, averaged: Sequence[str]) -> "Weighting":
        """One for each combination of the averaged names, the first changing fastest."""
        counts = np.asarray(weights, float)
        if counts.shape != (nesting.cells(averaged),):
            raise ValueError(
                f"weights has {count(counts.size, 'number')}, and each mean averages over "
                f"{count(nesting.cells(averaged), 'cell')} of {listing(averaged) or 'no factor'}. Give one for each."
            )
        if not (np.isfinite(counts).all() and (counts >= 0).all() and counts.any()):
            raise ValueError("weights must be finite and not negative, and not all zero.")
        return Weighting("given", nesting.places(averaged), counts)

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self.kind]

    @property
    def differs_by_mean(self) -> bool:
        return self.kind in ("cells", "flat")

    def _totals(self, nesting: Nesting, names: Sequence[str], cells: dict[str, Index]) -> Vector:
        """For each of the `cells`, the count of the cases that agree with it in some names."""
        names = [name for name in names if name in self.places]
        if not names:
            return self.counts.sum(keepdims=True)
        shape = [nesting.sizes[name] for name in names]
        of_cases = np.ravel_multi_index([self.places[name] for name in names], shape)
        totals = np.bincount(of_cases, self.counts, nesting.cells(names))
        return totals[np.ravel_multi_index([cells[name] for name in names], shape)]

    def shares(self, nesting: Nesting, kept: Sequence[str], averaged: Sequence[str]) -> Vector:
        """Each combination's weight in its mean, as `Nesting.shares` has it for equal weights."""
        cells = nesting.places([*kept, *averaged])
        shares = np.ones(nesting.cells([*kept, *averaged]))
        shares /= nesting.cells([name for name in averaged if name not in self.places])
        within = list(kept) if self.differs_by_mean else []
        whole = self._totals(nesting, within, cells)
        for names in [[name] for name in averaged] if self.kind == "outer" else [averaged]:
            shares *= self._totals(nesting, [*within, *names], cells) / np.where(whole > 0, whole, 1)
        return shares
