"""Estimated marginal means and their pairwise contrasts, as in R's emmeans."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import count, one_of, warn
from statlearn.base.threads import spans
from statlearn.base.types import Names
from statlearn.formula.terms import GROUPED
from statlearn.inference.averaging import Grid
from statlearn.inference.covariance import Covariance, lost_error_notes
from statlearn.inference.distributions import is_normal, wald_ends
from statlearn.inference.estimates import NullSpace
from statlearn.inference.pairwise import Adjustment, adjusted_p_values, pairs_among, simultaneous_quantiles
from statlearn.inference.protocols import HasLinearPredictor
from statlearn.inference.reference_grid import named_columns, shown
from statlearn.inference.response_scale import ResponseScale, computed_response, response_scale
from statlearn.output.table_result import TableResult, beside
from statlearn.tables.levels import label_of

_BLOCK_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class Combinations:
    """Quantities that are linear in the estimates, or are taken to be by the delta method."""

    values: Vector
    projected: Matrix  # their gradients, times the covariance's root
    covariance: Covariance
    # A value may be arbitrary and a difference still be estimable, so that is judged last, from rows of the design.
    design_rows: Matrix
    null_space: NullSpace | None

    def take(self, rows: Index) -> "Combinations":
        return replace(
            self, values=self.values[rows], projected=self.projected[rows], design_rows=self.design_rows[rows]
        )

    def minus(self, other: "Combinations") -> "Combinations":
        return replace(
            self,
            values=self.values - other.values,
            projected=self.projected - other.projected,
            design_rows=self.design_rows - other.design_rows,
        )

    def estimated(self) -> tuple[Vector, Vector]:
        """The values and their standard errors; NaN where they are not estimable."""
        values = (
            self.values
            if self.null_space is None
            else np.where(self.null_space.breaks(self.design_rows), np.nan, self.values)
        )
        return values, np.where(np.isnan(values), np.nan, self.covariance.projected_errors(self.projected))

    def df(self, common: float) -> Vector | float:
        return self.covariance.df_of(self.projected, common)

    def differences(self, first: Index, second: Index, common_df: float) -> Matrix:
        """Their values, standard errors and degrees of freedom."""

        def of_block(pairs: slice) -> Matrix:
            own = self.take(first[pairs]).minus(self.take(second[pairs]))
            return np.array(np.broadcast_arrays(*own.estimated(), own.df(common_df)))

        return np.hstack(
            list(map(of_block, spans(len(first), max(_BLOCK_CELLS // max(self.projected.shape[1], 1), 1))))
        )


def _interval_names(df: Vector | float) -> tuple[str, str]:
    return ("asymp.LCL", "asymp.UCL") if is_normal(df) else ("lower.CL", "upper.CL")


def _cell_labels(name: str, values: Sequence[object]) -> list[str]:
    """As in R, a level that is a number goes with its column's name."""
    labels = [label_of(value) for value in values]
    are_numbers = pd.to_numeric(pd.Series(labels), errors="coerce").notna().any()
    return [f"{name}{label}" for label in labels] if are_numbers else labels


def _lost_notes(values: Vector, errors: Vector, covariance: Covariance) -> list[str]:
    notes = lost_error_notes(values, errors, covariance)
    if lost := int(np.isnan(values).sum()):
        notes.append(
            f"Not estimable, and so NaN: {count(lost, 'row')}. "
            "They need a cell that the data lacks, or an aliased coefficient."
        )
        warn(notes[-1])
    return notes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MarginalMeans(TableResult):
    """A mean for each combination of some columns' values. The numbers are in `table`. R: ``emmeans::emmGrid``."""

    _means: Combinations
    _specs: dict[str, Sequence[object]]
    _by: dict[str, Sequence[object]]
    _groups: Index  # each row's combination of `by`
    _df: float
    _ratios: ResponseScale | None  # the scale to bring differences back from, if they become ratios
    _scale_name: str | None  # of the differences, unless they are in the response's own units
    _grid_notes: list[str]

    @public
    def pairs(self, adjust: Adjustment = "tukey", *, reverse: bool = False, level: float | None = None) -> TableResult:
        """Every difference between the means within each `by` group. R: ``pairs(emmeans(...))``.

        Means that were brought back from a log or logit scale give ratios or odds ratios.

        Parameters
        ----------
        adjust : {"tukey", "holm", "bonferroni", "none"}
            How p-values and intervals allow for the number of pairs in a group.
        reverse : bool
            Whether to take the earlier mean from the later.
        level : float, optional
            With it, the table also has simultaneous intervals of this coverage.

        Returns
        -------
        TableResult
            A row for each pair.

        Examples
        --------
        >>> import statlearn as sl
        >>> means = sl.lm("Sepal.Width ~ Species", sl.dataset("iris")).emmeans("Species")
        >>> means.pairs().table["estimate"].round(3).tolist()
        [0.658, 0.454, -0.204]
        """
        one_of("adjust", adjust, get_args(Adjustment))
        members = [np.flatnonzero(self._groups == group) for group in np.unique(self._groups)]
        families = [rows[pairs_among(len(rows), reverse)] for rows in members if len(rows) > 1]
        if not families:
            raise ValueError(
                "There is one mean in each group, and so no pair. Give a numeric column several values with at=."
            )
        first, second = np.vstack(families).T
        values, errors, dfs = self._means.differences(first, second, self._df)
        with np.errstate(all="ignore"):
            statistics = values / errors
        ends_of_groups = np.cumsum([len(pairs) for pairs in families])[:-1]
        by_group = list(zip(np.split(statistics, ends_of_groups), np.split(dfs, ends_of_groups), strict=True))
        tests = [int(np.isfinite(own).sum()) for own, _ in by_group]
        df = dfs if self._means.covariance.small_sample else self._df
        reach = errors * (
            0 if level is None else np.concatenate([simultaneous_quantiles(level, *own, adjust) for own in by_group])
        )
        effects = values
        spreads = errors
        ends = np.array([values - reach, values + reach])
        name = "estimate"
        sign = "-"
        notes = list(self._grid_notes)
        if self._ratios is not None:
            effects, spreads, ends = self._ratios.as_ratios().undo(values, errors, ends)
            name, sign = str(self._ratios.ratio), "/"

        results: dict[str, object] = {name: effects, "SE": spreads, "df": df}
        if level is not None:
            results |= dict(zip(_interval_names(df), ends, strict=True))
        results["z.ratio" if is_normal(df) else "t.ratio"] = statistics
        results["p.value"] = np.concatenate([adjusted_p_values(*own, adjust) for own in by_group])
        cells = zip(*(_cell_labels(*spec) for spec in self._specs.items()), strict=True)
        labels = np.array([" ".join(parts) for parts in cells], object)
        by = beside(
            {key: np.array(own, object)[first].tolist() for key, own in self._by.items()}, ["contrast", *results]
        )

        if self._scale_name is not None:
            notes.append(f"{'Tests' if self._ratios else 'Differences'} are on the {self._scale_name} scale.")
        if adjust != "none" and max(tests) > 1:
            family = count(tests[0], "pair") if len(set(tests)) == 1 else "the pairs in each group"
            notes.append(f"P-values are adjusted by {adjust.capitalize()}'s method, for {family}.")
        table = pd.DataFrame({"contrast": (labels[first] + f" {sign} " + labels[second]).tolist(), **by, **results})
        notes += _lost_notes(values, errors, self._means.covariance)
        return TableResult(["Pairwise contrasts"], table, notes, _own_columns=list(by))


def link_means(
    fit: HasLinearPredictor,
    grid: Grid,
    kept: Sequence[str],
    covariance: Covariance,
    common_offset: float | None = None,
    for_plot: bool = False,
) -> Combinations:
    """For each combination of the kept names; with several predictors, for each of them in turn."""
    estimates, predictor = fit.estimates, fit.linear_predictor().for_plots() if for_plot else fit.linear_predictor()
    matrix, offset = grid.averaged_design(predictor, kept)
    if common_offset is not None:
        offset[~np.isnan(offset)] = common_offset
    rows = predictor.link_rows(matrix, len(estimates.values))
    gradients = np.concatenate(rows)
    values = gradients @ estimates.values + np.tile(offset, len(rows))
    design_rows = np.tile(matrix[:, : len(fit.blueprint.assign) if estimates.null_space else 0], (len(rows), 1))
    return Combinations(values, gradients @ covariance.root, covariance, design_rows, estimates.null_space)


def _probabilities(fit: HasLinearPredictor, grid: Grid, kept: Sequence[str], covariance: Covariance) -> Combinations:
    """Class by class. As in R, it is the probabilities that are averaged, and so the whole grid is needed."""
    estimates, size = fit.estimates, grid.nesting.cells(kept)
    found = grid.crossed(kept, [name for name in grid.varying if name not in kept])
    is_whole = found.is_whole(size)
    is_whole[found.cells[estimates.inestimable(found.new.design)]] = False
    predictor = fit.linear_predictor()
    averages = np.full((len(predictor.classes), size, 1 + len(estimates.values)), np.nan)
    if is_whole.any():
        cells = np.flatnonzero(is_whole)
        averages[:, cells] = predictor.averages(estimates.values, *found)[:, cells]
    flat = averages[:, grid.existing(kept)].reshape(-1, averages.shape[2])
    return Combinations(flat[:, 0], flat[:, 1:] @ covariance.root, covariance, flat[:, :0], None)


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


def marginal_means(
    fit: HasLinearPredictor,
    covariance: Covariance,
    specs: Names | None,
    by: Names | None,
    at: Mapping[str, object] | None,
    nesting: Literal["auto"] | None,
    on_response_scale: bool,
    level: float,
) -> MarginalMeans:
    predictor, grid = fit.linear_predictor(), Grid.of(fit, at, nesting)
    grid.refuse_offset_argument(at)
    # With classes, the response is one more factor. It goes by the name of its column, if it has just one.
    response = fit.blueprint.terms.response
    inputs = fit.blueprint.inputs(response) if predictor.classes and response is not None else []
    class_name = inputs[0] if len(inputs) == 1 and inputs[0] not in grid.values else fit.response_spec.label
    named, groups = _specs_and_groups([*grid.values, class_name] if predictor.classes else list(grid.values), specs, by)
    groups = grid.nesting.with_parents(groups)
    named = [name for name in grid.nesting.with_parents(named) if name not in groups]
    kept = [name for name in named + groups if name in grid.values]

    by_class = on_response_scale and bool(predictor.classes)
    means = (_probabilities if by_class else link_means)(fit, grid, kept, covariance)
    places = {name: own[grid.existing(kept)] for name, own in grid.nesting.places(kept).items()}
    labels = {name: shown(grid.values[name]) for name in kept}
    if (copies := len(means.values) // len(grid.existing(kept))) > 1:
        if class_name not in named + groups:
            (groups if named else named).append(class_name)
        places = {name: np.tile(own, copies) for name, own in places.items()}
        places[class_name] = np.arange(len(means.values)) * copies // len(means.values)
        labels[class_name] = predictor.classes
        order = np.lexsort([places[name] for name in named + groups])
        means, places = means.take(order), {name: own[order] for name, own in places.items()}
    elif len(kept) < len(named + groups):
        raise ValueError(
            f'The latent scale has no mean for each {class_name}. For probabilities, pass type="response".'
        )
    cells = {name: [labels[name][place] for place in places[name]] for name in named + groups}
    group_codes = np.zeros(len(means.values), np.intp)
    for name in reversed(groups):
        group_codes = group_codes * len(labels[name]) + places[name]

    df = means.df(fit.estimates.contrast_df)
    scale = None if by_class else response_scale(fit.blueprint, predictor)
    computed = computed_response(fit.blueprint, predictor) if scale is None else None
    values, errors = means.estimated()
    ends = wald_ends(values, errors, level, df).T
    grid_notes = grid.notes(kept, grid.at_zero(predictor, kept)) + covariance.notes
    if covariance.small_sample is not None:
        grid_notes.append(f"Degrees of freedom are by the {covariance.small_sample.method} method.")
    if any(special.name == GROUPED for special in fit.blueprint.terms.specials) and predictor.link.name != "identity":
        grid_notes.append("These are for a group whose random effects are zero, which is not the mean over groups.")
    if computed is not None:
        grid_notes.append(f"These are in units of {computed}.")
    notes = [*grid_notes, *_scale_notes(scale, computed, on_response_scale), f"Confidence level: {level:g}."]
    notes += _lost_notes(values, errors, covariance)
    back = scale if on_response_scale else None
    if back is not None:
        values, errors, ends = back.undo(values, errors, ends)
    heading = predictor.mean_name if by_class or back is not None else "emmean"
    results = {heading: values, "SE": errors, "df": df, **dict(zip(_interval_names(df), ends, strict=True))}
    keys = beside(cells, results)
    return MarginalMeans(
        ["Estimated marginal means"],
        pd.DataFrame(keys | results),
        notes,
        _own_columns=list(keys),
        _means=means,
        _specs={name: cells[name] for name in named},
        _by={name: cells[name] for name in groups},
        _groups=group_codes,
        _df=fit.estimates.contrast_df,
        _ratios=back if back is not None and back.ratio else None,
        _scale_name=None if scale is None else scale.name,
        _grid_notes=grid_notes,
    )
