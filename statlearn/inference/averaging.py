"""A grid of predictors' values, and the design averaged over some of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import collected_warnings, listing, one_of, warn
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.formula.syntax import Name, Node, deparse
from statlearn.inference.group_totals import GroupTotals, cell_codes
from statlearn.inference.linear_predictor import LinearPredictor, group_sums
from statlearn.inference.means.weighting import CellWeights, Weighting
from statlearn.inference.nesting import NestedFactor, Nesting, check_grid_size
from statlearn.inference.protocols import Model
from statlearn.inference.reference_grid import (
    Predictor,
    ReferenceGrid,
    described,
    in_words,
    inputs_of,
    named_columns,
    size_of,
    training_column,
)
from statlearn.inference.training import NoRowsError, TrainingRows
from statlearn.tables.levels import as_factor, spelled_like
from statlearn.tables.table import Table
from statlearn.tables.values import Dates, Value, length, raw, take

_WHOLE = 1 - 1e-9  # shares that add up to less have lost a cell


class Cells(NamedTuple):
    """Rows of a grid that have a design, each with the cell that it is averaged into and its share there."""

    new: NewRows
    cells: Index
    shares: Vector

    def is_whole(self, cells: int) -> Vector:
        return np.bincount(self.cells, self.shares, cells) >= _WHOLE


def reference_grid_of(fit: Model) -> ReferenceGrid:
    if (grid := fit.training.grid) is None:
        raise NoRowsError(
            "This needs the training rows, or a reference grid from them, and this model has neither: it was saved "
            "without one, or pickled after a fit to a Dask DataFrame. Fit the model to its data again."
        )
    return grid


def _extrapolation(predictor: Predictor, values: Value) -> list[str]:
    if predictor.extent is None or not isinstance(values, np.ndarray | Dates):
        return []
    low, high = predictor.extent
    if not len(beyond := np.flatnonzero((raw(values) < low) | (raw(values) > high))):
        return []
    ends = " to ".join(in_words(predictor.like(np.array([end]))) for end in (low, high))
    note = (
        f"{described({predictor.name: take(values, beyond)})} is outside the training range, {ends}, "
        "so the model is extrapolated there."
    )
    warn(note)
    return [note]


def _places_among(values: Value, known: Value) -> Index:
    """Each value's position among the known ones, which are distinct; negative if it is none of them."""
    own = as_factor(known)
    codes = spelled_like(as_factor(values), own.used_levels()).recoded(own.levels).codes
    positions = np.full(len(own.levels) + 1, -1)
    positions[own.codes] = np.arange(len(own.codes))
    return positions[codes]


def _cases_by_cell(values: Mapping[str, Value], rows: TrainingRows) -> GroupTotals:
    places = [_places_among(training_column(rows.frame, name), own) for name, own in values.items()]
    cells = cell_codes(places, len(rows))
    return GroupTotals.of(places, cells, np.bincount(cells, rows.response.row_weights))


def _nesting(
    nested: Sequence[NestedFactor], predictors: Mapping[str, Predictor], values: Mapping[str, Value]
) -> Nesting:
    def level_numbers(name: str) -> Index:
        levels = as_factor(predictors[name].values).used_levels()
        return spelled_like(as_factor(values[name]), levels).recoded(levels).codes

    parents, seen = {}, {}
    for factor in nested:
        family = [factor.name, *factor.parents]
        levels = [level_numbers(name) for name in family]
        if all((own >= 0).all() for own in levels):  # at= may put a two-valued number between its values
            check_grid_size(math.prod(shape := [size_of(predictors[name].values) for name in family]))
            found = np.zeros(shape, bool)
            found[tuple(factor.combinations)] = True
            parents[factor.name], seen[factor.name] = factor.parents, found[np.ix_(*levels)]
    return Nesting({name: size_of(value) for name, value in values.items()}, parents, seen)


@dataclass(frozen=True, eq=False)
class Grid:
    """Each predictor's values. Methods take the names that are `kept` apart, and average over all others."""

    blueprint: Blueprint
    values: dict[str, Value]
    nesting: Nesting
    mean_offset: float | None  # of the argument offset=, which is not worked out from the grid
    warnings: list[str]
    fixed_offset: float | None = None  # in place of all the model's offsets
    weighting: Weighting | None = None

    @staticmethod
    def of(
        fit: Model,
        at: Mapping[str, object] | None,
        nesting: Literal["auto"] | None,
        own: Mapping[str, Value] | None = None,
    ) -> "Grid":
        """With the user's values from `at`, and any of the caller's `own`."""
        one_of("nesting", nesting, ("auto", None))
        if not isinstance(at, Mapping | None):
            raise TypeError('at must be a dict from columns to their values, such as {"dose": [1, 2]}.')
        blueprint = fit.blueprint.population
        reference = reference_grid_of(fit)
        at = at or {}
        predictors = reference.predictors
        named_columns(list(predictors), list(at), "at")
        values = {
            name: predictors[name].given(at[name]) if name in at else one.values for name, one in predictors.items()
        }
        if withheld := [name for name, value in values.items() if length(value) == 0]:
            raise NoRowsError(
                f"A saved model does not keep the values of {withheld[0]}, which would give away single training rows. "
                f"Say which to use, as in at={{{withheld[0]!r}: [...]}}."
            )
        in_terms = inputs_of(blueprint, blueprint.variables)  # an offset has no coefficient to extrapolate
        warnings = [note for name in at if name in in_terms for note in _extrapolation(predictors[name], values[name])]
        values |= own or {}
        found = _nesting(reference.nested if nesting else [], predictors, values)
        return Grid(blueprint, values, found, reference.mean_offset, warnings)

    def weighted(self, fit: Model, weights: CellWeights, kept: Sequence[str]) -> "Grid":
        averaged = [name for name in self.varying if name not in kept]
        if weights is None:
            return self
        if not isinstance(weights, str):
            weighting = Weighting.given(weights, self.nesting, averaged)
        elif weights == "equal":
            return self
        else:
            parts, predictors = fit.training.parts(), reference_grid_of(fit).predictors
            counted = {}
            for name in self._used:
                own, usual = self.values[name], predictors[name].values
                if size_of(usual) > 1 and (own is usual or (_places_among(own, usual) >= 0).all()):
                    if len(np.unique(_places_among(own, usual))) < size_of(own):
                        raise ValueError(
                            f"at= repeats a value of {name}, whose rows can count only once. Give it once."
                        )
                    counted[name] = own
            cells = parts.pooled(partial(_cases_by_cell, counted))
            weighting = Weighting.of_cells(weights, dict(zip(counted, map(raw, cells.keys), strict=True)), cells.sums)
        if not weighting.differs_by_mean and (nested := [name for name in averaged if name in self.nesting.parents]):
            raise ValueError(
                f"These weights are the same for every mean, and the levels of the nested factor {nested[0]} are not. "
                'Use weights="cells", or nesting=None.'
            )
        return replace(self, weighting=weighting) if averaged else self

    @property
    def _offsets(self) -> Sequence[Node]:
        """Those that are worked out from the grid."""
        return self.blueprint.terms.offsets if self.fixed_offset is None else ()

    def refuse_offset_argument(self, at: Mapping[str, object] | None) -> None:
        for argument in self.blueprint.offsets[len(self.blueprint.terms.offsets) :]:
            if not set(self.blueprint.inputs(argument)).isdisjoint(at or ()):
                raise ValueError(
                    f"at= cannot set the offset argument. Write it in the formula, as offset({deparse(argument)})."
                )

    def existing(self, kept: Sequence[str]) -> Index:
        """The numbers of the combinations that exist, of all with the first name changing fastest."""
        return np.flatnonzero(self.nesting.shares(kept))

    def columns(self, kept: Sequence[str]) -> dict[str, Value]:
        """The values in each combination that exists."""
        rows = self.existing(kept)
        return {name: take(self.values[name], places[rows]) for name, places in self.nesting.places(kept).items()}

    @property
    def varying(self) -> list[str]:
        """The columns of the terms and the formula's offsets that have something to average over."""
        return [name for name in self._used if size_of(self.values[name]) > 1 or name in self.nesting.parents]

    @property
    def _used(self) -> list[str]:
        used = {
            name
            for node in (*self.blueprint.variables.values(), *self._offsets)
            for name in self.blueprint.inputs(node)
        }
        return [name for name in self.values if name in used]

    def read(self, places: Mapping[str, Index], rows: int) -> NewRows:
        """The design at some positions among each name's values. A name that is not given is at its first."""
        first = np.zeros(rows, np.intp)
        columns = {name: take(value, places.get(name, first)) for name, value in self.values.items()}
        with collected_warnings():
            new = self.blueprint.read(Table.of_values(columns, rows), "missing", self._offsets)
        if self.fixed_offset is not None:
            return replace(new, offset=np.full(new.design.n, self.fixed_offset))
        if self.mean_offset is None:
            return new
        offset = np.full(new.design.n, self.mean_offset) + (0 if new.offset is None else new.offset)
        return replace(new, offset=offset)

    def crossed(self, kept: Sequence[str], averaged: Sequence[str]) -> Cells:
        """Every combination that exists of the kept and the averaged names. Cells number those of the kept."""
        names = [*kept, *averaged]
        if self.weighting is None:
            shares = self.nesting.shares(names, averaged)
        else:
            shares = self.weighting.shares(self.nesting, kept, averaged)
        rows = np.flatnonzero(shares)
        new = self.read({name: places[rows] for name, places in self.nesting.places(names).items()}, len(rows))
        rows = rows if new.rows is None else rows[new.rows]
        return Cells(new, rows % self.nesting.cells(kept), shares[rows])

    def averaged_design(self, predictor: LinearPredictor, kept: Sequence[str]) -> tuple[Matrix, Vector]:
        """The design and the offset in each combination that exists; NaN where part of the average is lacking.

        Terms add up, so each needs only the grid of its own columns, and the whole grid is never made.
        """
        blueprint, variables = self.blueprint, self.blueprint.variables
        # A factor that the formula makes, such as interaction(a, b), may not exist at its columns' first values.
        made = inputs_of(blueprint, [label for label in blueprint.levels if not isinstance(variables[label], Name)])
        sources = [[], *blueprint.term_variables, self._offsets]
        varying = {*self.varying, *kept}
        needs = []
        for nodes in sources:
            names = [*(name for node in nodes for name in blueprint.inputs(node)), *made.intersection(kept)]
            if self.weighting is not None and self.weighting.differs_by_mean:
                names += kept
            needs.append(frozenset(varying.intersection(self.nesting.with_parents(names))))

        rows, places = self.existing(kept), self.nesting.places(kept)
        assign = predictor.marginal_terms(blueprint, kept)
        matrix, offset = np.zeros((len(rows), len(assign))), np.zeros(len(rows))
        for need in set(needs):
            own = [name for name in kept if name in need]
            found = self.crossed(own, [name for name in self.values if name in need and name not in kept])
            size, cell = self.nesting.cells(own), np.zeros(len(rows), np.intp)
            for name in reversed(own):
                cell = cell * self.nesting.sizes[name] + places[name][rows]
            is_whole = found.is_whole(size)[cell]
            columns = np.flatnonzero(np.array([need == other for other in needs[:-1]])[assign] & (assign >= 0))
            if is_whole.any() and len(columns):
                sums = group_sums(predictor.design(found.new), found.cells, found.shares[:, None])[..., 0]
                matrix[np.ix_(is_whole, columns)] = sums[np.ix_(cell[is_whole], columns)]
            if need == needs[-1] and found.new.offset is not None:
                offset += np.bincount(found.cells, found.shares * found.new.offset, size)[cell]
            offset[~is_whole] = np.nan
        return matrix, offset

    def at_zero(self, predictor: LinearPredictor, kept: Sequence[str]) -> list[str]:
        """The columns that only random effects use, where marginal means take those as zero."""
        blueprint = self.blueprint
        counted = set(predictor.marginal_terms(blueprint, kept).tolist())
        nodes = [node for term, own in enumerate(blueprint.term_variables, 1) if term in counted for node in own]
        needed = {name for node in (*nodes, *self._offsets) for name in blueprint.inputs(node)}
        return [name for name in self._used if name not in needed and name not in kept]

    def notes(self, kept: Sequence[str], at_zero: Sequence[str]) -> list[str]:
        """What was averaged over, and what was held."""
        notes = [*self.warnings, *self.nesting.notes()]
        if self.fixed_offset is not None:
            notes.append(f"The offset is held at {self.fixed_offset:.5g}.")
        elif self.mean_offset is not None:
            notes.append(f"The offset is held at its mean, {self.mean_offset:.5g}.")
        if at_zero:
            notes.append(f"The random effects of {listing(at_zero, 10, quote=False)} are at their mean of zero.")
        rest = {name: self.values[name] for name in self._used if name not in kept and name not in at_zero}
        if averaged := [f"{name} ({size_of(value)})" for name, value in rest.items() if size_of(value) > 1]:
            how = "equally" if self.weighting is None else self.weighting.description
            notes.append(f"Averaged {how} over the levels of {listing(averaged, 10, quote=False)}.")
        if held := {name: value for name, value in rest.items() if size_of(value) == 1}:
            notes.append(f"Held at {described(held)}.")
        return notes
