"""A mixed model fitted again: to resampled groups, or to simulated responses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index
from statlearn.base.errors import DataError, listing
from statlearn.inference.training import TrainingRows
from statlearn.models.mixed.components import VarianceComponent
from statlearn.models.model_call import ModelCall
from statlearn.models.refits import Refits
from statlearn.resampling.folds import Plan
from statlearn.tables.values import Columns, raw

if TYPE_CHECKING:
    from statlearn.models.fit import Fit


def _is_within(inner: Index, outer: Index) -> bool:
    parents = np.zeros(inner.max() + 1, outer.dtype)
    parents[inner] = outer
    return bool((parents[inner] == outer).all())


class MixedRefits(Refits):
    def __init__(
        self, fit: "Fit", components: Sequence[VarianceComponent], fitted: Callable[[ModelCall, TrainingRows], "Fit"]
    ) -> None:
        super().__init__(fit)
        self.components, self.fitted = components, fitted
        parts = (one.read(self.rows.frame.specials) for one in components)
        self.codes = {one.group: part[0] for one, part in zip(components, parts, strict=True) if part is not None}
        self.units: Index | None = None

    def units_to_draw(self, given: Index | None) -> Index:
        """Rows within a group are not independent, so by default whole groups of the outermost grouping are drawn."""
        if given is None:
            outermost = min(self.codes.values(), key=np.max)
            if not all(_is_within(codes, outermost) for codes in self.codes.values()):
                raise ValueError(
                    f"The groupings {listing(self.codes, quote=False)} are crossed, so no groups are independent of "
                    'each other. Use confint(method="boot"), or say with groups= which to draw.'
                )
            given = np.unique(outermost, return_inverse=True)[1]
        self.units = given
        return given

    def _refitted(self, call: ModelCall, rows: Index) -> "Fit":
        """A group that is drawn twice counts as two, as do the groups within it."""
        training, copies = self.rows.resampled(rows, call.table), pd.Series(rows).groupby(rows).cumcount().to_numpy()
        values = {special.label: raw(special.values).copy() for special in training.frame.specials}
        for one in self.components:
            codes = self.codes[one.group]
            if self.units is not None and _is_within(codes, self.units):
                further = pd.factorize((codes[rows] + one.levels * copies)[copies > 0])[0]
                values[one.source][one.grouping, copies > 0] = one.levels + further
        specials = tuple(replace(own, values=Columns(values[own.label])) for own in training.frame.specials)
        refit = self.fitted(call, replace(training, frame=replace(training.frame, specials=specials)))
        if len(refit.estimates.aliased) > len(self.fit.estimates.aliased):  # type: ignore[attr-defined]
            raise DataError("a level was not drawn, which would change what the coefficients mean.")
        return refit

    def held_out_notes(self, rows: Index, plan: Plan) -> list[str]:
        """Whether the folds measure predictions for new rows of known groups, or for new groups."""
        notes = []
        for group, codes in self.codes.items():
            own = codes[rows]
            is_new = [~np.isin(own[plan.test(*split)], own[plan.train(*split)]) for split in plan.splits]
            share = np.concatenate(is_new).mean()
            if share == 1:
                notes.append(f"This measures predictions for new levels of {group}, which get the population's mean.")
            else:
                some = f" In {share:.0%} of the held-out rows, the level was new." if share >= 0.005 else ""
                notes.append(
                    f"This measures predictions for new rows in known levels of {group}.{some} For new levels, pass "
                    f'groups="{group}".'
                )
        return notes
