"""Estimated marginal means, and the same averages of a slope."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal

import numpy as np

from statlearn.base.errors import listing, warn
from statlearn.base.types import Names
from statlearn.formula.terms import GROUPED
from statlearn.inference.averaging import Grid, reference_grid_of
from statlearn.inference.covariance import Covariance
from statlearn.inference.means.combinations import Combinations, link_means, link_slopes, probabilities
from statlearn.inference.means.estimands import Estimands, Key
from statlearn.inference.means.weighting import CellWeights
from statlearn.inference.protocols import HasLinearPredictor
from statlearn.inference.reference_grid import (
    absorbed_columns,
    inputs_of,
    named_columns,
    refuse_absorbed,
    shown,
    size_of,
)
from statlearn.inference.response_scale import ResponseScale, computed_response, response_scale
from statlearn.tables.values import Columns, raw

_TREND_STEP = 1e-3  # of the column's range, as in R's emtrends


def _split_outside_backticks(text: str, sign: str) -> list[str]:
    return [part.strip() for part in re.split(rf"{re.escape(sign)}(?=(?:[^`]*`[^`]*`)*[^`]*$)", text)]


def _specs_and_groups(known: list[str], specs: Names | None, by: Names | None) -> tuple[list[str], list[str]]:
    if isinstance(specs, str) and specs not in known:
        *left, specs = _split_outside_backticks(specs, "~")
        if "".join(left).strip():
            raise ValueError(f'For pairwise contrasts, write emmeans("{specs}").pairs().')
        if by is None and len(parts := _split_outside_backticks(specs, "|")) == 2:
            specs, by = parts
    return named_columns(known, specs, "specs"), named_columns(known, by, "by")


def _scale_notes(scale: ResponseScale | None, computed: str | None, goes_back: bool) -> list[str]:
    if scale is not None and goes_back:
        target = f", to {scale.target}" if scale.target else ""
        return [f"Means are brought back from the {scale.name} scale{target}."]
    if scale is not None:
        return [f"Means are on the {scale.name} scale."]
    if computed is not None and goes_back:
        warn(f'These are means of {computed}: type="response" undoes only links, logarithms and square roots.')
    return []


def _interaction_notes(grid: Grid, kept: Sequence[str], at_zero: Sequence[str], slope: str | None) -> list[str]:
    """For columns that are left out, though the differences between the means depend on them."""
    terms = [inputs_of(grid.blueprint, term) for term in grid.blueprint.terms.terms if len(term) > 1]
    shared = [term for term in terms if not term.isdisjoint(kept) and (slope is None or slope in term)]
    left_out = [
        name
        for name in grid.values
        if name not in (*kept, *at_zero, *grid.nesting.parents, slope) and any(name in term for term in shared)
    ]
    notes = []
    if averaged := [name for name in left_out if size_of(grid.values[name]) > 1]:
        names = listing(averaged, 10, quote=False)
        notes.append(f"These average over an interaction with {names}, and so may mislead.")
    if held := [name for name in left_out if name not in averaged]:
        names = listing(held, 10, quote=False)
        notes.append(f"There is an interaction with {names}, so the differences change with the values in at=.")
    return notes


@dataclass(frozen=True, eq=False)
class MeansRequest:
    """The grid, and the columns to give a row for each combination of."""

    fit: HasLinearPredictor
    covariance: Covariance
    grid: Grid
    named: list[str]
    groups: list[str]
    class_name: str

    @staticmethod
    def of(
        fit: HasLinearPredictor,
        covariance: Covariance,
        specs: Names | None,
        by: Names | None,
        at: Mapping[str, object] | None,
        nesting: Literal["auto"] | None,
        weights: CellWeights,
        offset: float | None = None,
    ) -> "MeansRequest":
        classes, grid = fit.linear_predictor().classes, Grid.of(fit, at, nesting)
        grid.refuse_offset_argument(at)
        if offset is not None:
            if not isinstance(offset, Real) or not np.isfinite(offset):
                raise ValueError("offset must be one finite number, on the scale of the link, such as offset=0.")
            if classes and not fit.blueprint.offsets:
                raise ValueError("This model of classes has no offset to set. Leave offset= out.")
            grid = replace(grid, fixed_offset=float(offset))
        # With classes, the response is one more factor. It goes by the name of its column, if it has just one.
        response = fit.blueprint.terms.response
        inputs = fit.blueprint.inputs(response) if classes and response is not None else []
        class_name = inputs[0] if len(inputs) == 1 and inputs[0] not in grid.values else fit.response_spec.label
        named, groups = _specs_and_groups([*grid.values, class_name] if classes else list(grid.values), specs, by)
        groups = grid.nesting.with_parents(groups)
        named = [name for name in grid.nesting.with_parents(named) if name not in groups]
        return MeansRequest(fit, covariance, grid.weighted(fit, weights, named + groups), named, groups, class_name)

    @property
    def kept(self) -> list[str]:
        return [name for name in self.named + self.groups if name in self.grid.values]

    def _combinations(self, grid: Grid, by_class: bool) -> Combinations:
        return (probabilities if by_class else link_means)(self.fit, grid, self.kept, self.covariance)

    def _notes(self, slope: str | None) -> list[str]:
        blueprint, predictor = self.fit.blueprint, self.fit.linear_predictor()
        at_zero = self.grid.at_zero(predictor, self.kept)
        notes = self.grid.notes(self.kept, at_zero) + _interaction_notes(self.grid, self.kept, at_zero, slope)
        if slope is None and (absorbed := sorted(absorbed_columns(blueprint).intersection(self.groups))):
            notes.append(f"The effects of {listing(absorbed, quote=False)} are left out: compare only within a level.")
        notes += self.covariance.notes
        if self.covariance.small_sample is not None:
            notes.append(f"Degrees of freedom are by the {self.covariance.small_sample.method} method.")
        if any(special.name == GROUPED for special in blueprint.terms.specials) and predictor.link.name != "identity":
            notes.append("These are for a group whose random effects are zero, which is not the mean over groups.")
        if response_scale(blueprint, predictor) is None and (computed := computed_response(blueprint, predictor)):
            notes.append(f"These are in units of {computed}.")
        return notes

    def _labelled(self, means: Combinations, scale: ResponseScale | None, slope: str | None = None) -> Estimands:
        grid, kept, class_name = self.grid, self.kept, self.class_name
        named, groups = list(self.named), list(self.groups)
        cells = grid.existing(kept)
        copies = len(means.values) // len(cells)
        keys = {
            name: Key(shown(grid.values[name]), np.tile(own[cells], copies))
            for name, own in grid.nesting.places(kept).items()
        }
        if copies > 1:
            if class_name not in named + groups:
                (groups if named else named).append(class_name)
            keys[class_name] = Key(self.fit.linear_predictor().classes, np.repeat(np.arange(copies), len(cells)))
            order = np.lexsort([keys[name].places for name in named + groups])
            means, keys = means.take(order), {name: keys[name].take(order) for name in named + groups}
        elif len(kept) < len(named + groups):
            raise ValueError(
                f'The latent scale has no mean for each {class_name}. For probabilities, pass mode="prob".'
            )
        return Estimands(
            title="Estimated marginal means" if slope is None else "Estimated marginal trends",
            heading="emmean" if slope is None else f"{slope}.trend",
            means=means,
            keys=keys,
            by=groups,
            common_df=self.fit.estimates.contrast_df,
            back=None,
            scale_name=None if scale is None else scale.name,
            grid_notes=self._notes(slope),
        )

    def means(self, on_response_scale: bool) -> Estimands:
        blueprint, predictor = self.fit.blueprint, self.fit.linear_predictor()
        refuse_absorbed(blueprint, self.named)
        by_class = on_response_scale and (bool(predictor.classes) or predictor.averages_means)
        scale = None if by_class else response_scale(blueprint, predictor)
        found = self._labelled(self._combinations(self.grid, by_class), scale)
        computed = computed_response(blueprint, predictor) if scale is None else None
        back = scale if on_response_scale else None
        return replace(
            found,
            heading=predictor.mean_name if by_class or back is not None else found.heading,
            back=back,
            scale_notes=_scale_notes(scale, computed, on_response_scale),
        )

    def trends(self, var: str, step: float | None, by_class: bool) -> Estimands:
        """As in R, the slope is the change over one small step upwards."""
        grid, predictors = self.grid, reference_grid_of(self.fit).predictors
        names = named_columns(list(predictors), var, "var")
        if len(names) != 1:
            raise ValueError(f"var takes one numeric column, and {var!r} names {len(names)}.")
        refuse_absorbed(self.fit.blueprint, names)
        column = predictors[name := names[0]]
        if column.extent is None or column.has_levels or name in inputs_of(grid.blueprint, grid.blueprint.levels):
            what = "has several columns" if isinstance(column.values, Columns) else "acts as a factor"
            raise ValueError(f'{name} {what}, and so has no slope. Compare its values with emmeans("{name}").pairs().')
        if step is None:
            step = _TREND_STEP * (column.extent[1] - column.extent[0]) or _TREND_STEP
        if not isinstance(step, Real) or not np.isfinite(step) or not step:
            raise ValueError(f"delta_var must be a number other than zero, not {step!r}.")
        notes = []
        if not by_class and any(name in grid.blueprint.inputs(node) for node in grid.blueprint.offsets):
            grid = replace(grid, fixed_offset=0.0)
            notes.append(f"The slopes leave out the offset, though it depends on {name}.")
        moved = replace(grid, values=grid.values | {name: column.like(raw(grid.values[name]) + step)})
        if by_class:
            slopes = self._combinations(grid, by_class).slopes_to(self._combinations(moved, by_class), step)
        else:
            slopes = link_slopes(self.fit, (grid, moved), step, self.kept, self.covariance)
        scale = None if by_class else response_scale(self.fit.blueprint, self.fit.linear_predictor())
        if scale is not None:
            notes.append(f"Slopes are on the {scale.name} scale.")
        return replace(self._labelled(slopes, scale, name), scale_notes=notes)
