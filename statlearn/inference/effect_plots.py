"""plot_effect(): a model's curve for one column, averaged over the other factors as marginal means are."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import collected_warnings, listing, warn
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.response import Response, ResponseSpec
from statlearn.formula.screening import Screen
from statlearn.formula.survival import SurvivalResponse
from statlearn.formula.syntax import Call, deparse
from statlearn.formula.variables import read_offsets
from statlearn.inference.averaging import Cells, Grid, reference_grid_of
from statlearn.inference.covariance import covariance
from statlearn.inference.data_plot import axis_of
from statlearn.inference.distributions import wald_ends
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.means.combinations import link_means
from statlearn.inference.protocols import HasLinearPredictor, Model, family_of
from statlearn.inference.reference_grid import (
    described,
    inputs_of,
    named_columns,
    refuse_absorbed,
    size_of,
    training_column,
)
from statlearn.inference.training import TrainingRows
from statlearn.output.data_plots import Axis, add_curves, data_plot, rug_plot
from statlearn.tables.levels import as_factor
from statlearn.tables.table import Table
from statlearn.tables.values import Value, missing, raw, take

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE_POINTS = 200
_BY_QUANTILES = (0.1, 0.5, 0.9)
# A model without a linear predictor is asked for at most about this many entries of its design.
_MOST_CELLS = 2_000_000
_LEAST_SAMPLE = 24


def _balanced_sample(grid: Grid, kept: Sequence[str], averaged: Sequence[str], size: int) -> Cells:
    """Some combinations of the averaged names, with each one's values equally often, for every kept combination."""
    rng, cells = np.random.default_rng(0), grid.nesting.cells(kept)
    places = {name: np.repeat(own, size) for name, own in grid.nesting.places(kept).items()}
    for name in averaged:
        levels = grid.nesting.sizes[name]
        places[name] = np.tile(rng.permutation((np.arange(size) + 0.5) * levels // size).astype(np.intp), cells)
    new = grid.read(places, cells * size)
    rows = np.arange(new.size) if new.rows is None else new.rows
    drawn = np.bincount(rows // size, minlength=cells)
    return Cells(new, rows // size, 1 / drawn[rows // size])


def _averaged_means(model: Model, grid: Grid, kept: Sequence[str], offset: float | None) -> tuple[Matrix, bool]:
    """Means x combinations, averaged on the scale of the response; and whether the grid was too large to use whole."""
    averaged, cells = [name for name in grid.varying if name not in kept], grid.nesting.cells(kept)
    room = max(_MOST_CELLS // (cells * len(model.blueprint.assign)), _LEAST_SAMPLE)
    is_sampled = grid.nesting.cells(averaged) > room
    found = _balanced_sample(grid, kept, averaged, room) if is_sampled else grid.crossed(kept, averaged)
    new = found.new if offset is None else replace(found.new, offset=np.full(len(found.cells), offset))
    with collected_warnings():
        means = np.atleast_2d(model.means(new).T)
    sums = np.array([np.bincount(found.cells, found.shares * own, cells) for own in means])
    return np.where(found.is_whole(cells), sums, np.nan), is_sampled


@np.errstate(all="ignore")
def _marginal_curve(fit: HasLinearPredictor, grid: Grid, kept: Sequence[str], offset: float | None) -> Matrix:
    """The means of emmeans on the response scale, with their lower and upper ends: 3 x combinations."""
    found = link_means(fit, replace(grid, fixed_offset=offset), kept, covariance(fit), for_plot=True)
    eta, errors = found.estimated()
    link = fit.linear_predictor().link
    curve = np.full((3, grid.nesting.cells(kept)), np.nan)
    curve[:, grid.existing(kept)] = (
        link.inverse(eta),
        *link.interval(eta, *wald_ends(eta, errors, 0.95, found.df(fit.estimates.df)).T),
    )
    return curve


def _partial_dependence(
    model: Model, grid: Grid, kept: Sequence[str], at: Container[str], offset: float | None
) -> tuple[Matrix, bool]:
    """Means x combinations, each over the training rows (Friedman 2001); and whether it is over a sample of them."""
    training, cells = model.training.in_memory(), grid.nesting.cells(kept)
    room = max(_MOST_CELLS // (cells * len(model.blueprint.assign)), _LEAST_SAMPLE)
    rows, shares = np.arange(len(training)), training.response.row_weights / training.total_weight
    if is_sampled := len(rows) > room:
        rows, shares = np.random.default_rng(0).choice(rows, room, p=shares), np.full(room, 1 / room)
    everyone, free = np.tile(rows, cells), [name for name in grid.values if name not in kept and name not in at]
    own = {name: take(training_column(training.frame, name), everyone) for name in free}
    places = {name: np.repeat(place, len(rows)) for name, place in grid.nesting.places(kept).items()}
    places |= dict.fromkeys(own, np.arange(len(everyone)))
    new = replace(grid, values={**grid.values, **own}, fixed_offset=offset).read(places, len(everyone))
    with collected_warnings():
        means = np.atleast_2d(new.spread(model.means(new)).T)
    return means.reshape(len(means), cells, len(rows)) @ shares, is_sampled


def counts_trials(spec: ResponseSpec, response: Response) -> bool:
    """Whether a row holds a share of successes, and so is not itself of one class."""
    return spec.kind == "binary" and (response.trials is not None or bool((response.y % 1).any()))


def class_names(spec: ResponseSpec, response: Response) -> tuple[str, ...]:
    return ("failure", "success") if counts_trials(spec, response) else spec.classes


def _survival_label(model: Model, spec: SurvivalResponse) -> str:
    """A model predicts a risk or else the time itself, which goes by its own name where it is one column."""
    name = model.linear_predictor().mean_name if isinstance(model, HasLinearPredictor) else "risk"
    if name != LinearPredictor.mean_name:
        return name
    match model.blueprint.terms.response:
        case Call(_, ((None | "time", time), *_)) if spec.censoring in ("right", "left"):
            return f"predicted {deparse(time)}"
    return "predicted time"


def _curve_label(y: Axis) -> str:
    if y.levels is None:
        return y.label
    return f"probability of {y.label} = {y.levels[1]}" if len(y.levels) == 2 else f"probability of each {y.label}"


def _without_offset(
    model: Model, rows: TrainingRows, grid: Grid, at: Mapping[str, object]
) -> tuple[Axis, float | None]:
    """The responses as if all rows had one offset, and that offset.

    It is zero, so that counts become rates, unless `at` sets it.
    Only under the log and the identity can a single response be moved to another offset.
    """
    blueprint = model.blueprint
    spec = model.response_spec
    family = family_of(model)
    y = Axis(spec.label, rows.response.y, class_names(spec, rows.response) or None)
    if rows.frame.offset is None or spec.kind != "numeric":
        return y, None
    link = "identity" if family is None else family.link.name
    if link not in ("identity", "log"):
        return y, None
    inputs = list(dict.fromkeys(name for node in blueprint.offsets for name in blueprint.inputs(node)))
    common, label = 0.0, f"{spec.label} less its offset"
    if all(name in at for name in inputs):
        values = {name: grid.values[name] for name in inputs}
        found = read_offsets(Screen(Evaluator(Table.of_values(values, 1), blueprint.memory)), blueprint.offsets)
        common, label = float(np.ravel(found)[0]), f"{spec.label} at {described(values)}"  # type: ignore[arg-type]
    elif link == "log":
        label = f"rate of {spec.label}, per unit of exposure"
    shift = common - rows.frame.offset
    return Axis(label, y.values * np.exp(shift) if link == "log" else y.values + shift), common


def _caption(grid: Grid, kept: Sequence[str], shown: set[str], is_sampled: bool) -> str:
    rest = {name: value for name, value in grid.values.items() if name in shown and name not in kept}
    parts = []
    if averaged := [name for name, value in rest.items() if size_of(value) > 1]:
        parts.append(f"averaged over {'a sample of ' if is_sampled else ''}{listing(averaged, 6, quote=False)}")
    if held := {name: value for name, value in rest.items() if size_of(value) == 1}:
        parts.append(f"at {described(held)}")
    text = ", ".join(parts)
    return text[:1].upper() + text[1:]


def _one_name(known: list[str], given: str, argument: str) -> str:
    names = named_columns(known, given, argument)
    if len(names) != 1:
        raise ValueError(f"{argument} takes one column, and {given!r} names {len(names)}.")
    return names[0]


def effect_plot(
    model: Model,
    x: str,
    by: str | None,
    at: Mapping[str, object] | None,
    is_partial: bool,
    has_points: bool,
    ax: "Axes | None",
) -> "Axes":
    rows = model.training.in_memory()
    predictors = reference_grid_of(model).predictors
    at = at or {}
    focus = predictors[_one_name(list(predictors), x, "plot_effect")]
    groups = named_columns(list(predictors), by, "by")
    refuse_absorbed(model.blueprint, [focus.name, *groups])
    if focus.name in at or focus.name in groups:
        raise ValueError(f"{focus.name} runs along the axis, so it cannot be in at= or by= too.")
    column = training_column(rows.frame, focus.name)
    present = np.flatnonzero(~missing(column))
    across = axis_of(focus.name, take(column, present), focus.is_factor)
    along: Vector = np.arange(size_of(focus.values))
    own: dict[str, Value] = {}
    if not focus.is_factor:
        along = np.linspace(across.values.min(), across.values.max(), _CURVE_POINTS)
        own[focus.name] = focus.like(along)
    for name in groups:
        if not (predictors[name].is_factor or name in at):
            values = raw(training_column(rows.frame, name))
            own[name] = predictors[name].like(np.unique(np.nanquantile(values, _BY_QUANTILES, method="nearest")))
    grid, kept = Grid.of(model, at, "auto", own), [focus.name, *groups]
    if is_partial and any(size_of(grid.values[name]) > 1 for name in at if name not in groups):
        raise ValueError("With partial=True, at= holds a column at one value. For several curves, name it as by=.")
    if any(size_of(grid.values[name]) > 1 and not predictors[name].is_factor for name in at if name not in groups):
        raise ValueError("at= holds other numbers at one value each. For several curves, name their column as by=.")

    # A nested factor is drawn within its own parents, where each of its levels has one mean.
    whole = list(dict.fromkeys([*kept, *grid.nesting.with_parents(kept)]))
    y, offset = _without_offset(model, rows, grid, at)
    ends, is_sampled = None, False
    if is_partial:
        curves, is_sampled = _partial_dependence(model, grid, whole, at, offset)
    elif isinstance(model, HasLinearPredictor) and not (
        model.linear_predictor().classes or model.linear_predictor().averages_means
    ):
        means, *found = _marginal_curve(model, grid, whole, offset)
        curves, ends = means[None], np.array(found)
    else:
        curves, is_sampled = _averaged_means(model, grid, whole, offset)
    parents = grid.nesting.cells(whole[len(kept) :])
    exists = (grid.nesting.shares(whole) > 0).reshape(parents, -1)

    def over_parents(values: Matrix) -> Matrix:
        with np.errstate(invalid="ignore"):
            return np.where(exists, values.reshape(len(values), parents, -1), 0).sum(axis=1) / exists.sum(axis=0)

    curves = over_parents(curves)
    bands = None if ends is None or exists.sum(axis=0).max() > 1 else over_parents(ends).reshape(2, -1, len(along))
    if np.isnan(curves[:, exists.any(axis=0)]).any():
        warn(
            "Part of the effect is not estimable, and is not drawn: it needs a cell that the data lacks. "
            "Fix the other factors with at=."
        )

    cells = grid.nesting.places(groups)
    parts = [
        [f"{name} = {label}" for label in as_factor(take(grid.values[name], cells[name])).labels()] for name in groups
    ]
    labels = [", ".join(own) for own in zip(*parts, strict=True)] or [""]
    if len(curves) > 1:
        labels = [f"{one}, {label}" if label else one for one in model.response_spec.classes for label in labels]
    weights = take(rows.response.weights, present)
    if isinstance(model.response_spec, SurvivalResponse):  # censored times would mislead as points
        ax = rug_plot(ax, across, _survival_label(model, model.response_spec), curves if bands is None else bands)
    elif not has_points:
        ax = rug_plot(ax, across, _curve_label(y), curves if bands is None else bands)
    else:
        ax = data_plot(ax, across, replace(y, values=y.values[present]), weights, backdrop=True)
    shown = set(grid.values) if offset is None else inputs_of(model.blueprint, model.blueprint.variables)
    if isinstance(model, HasLinearPredictor):
        shown -= set(grid.at_zero(model.linear_predictor(), whole))
    caption = _caption(grid, whole, shown & set(at) if is_partial else shown, is_sampled)
    if is_partial:
        caption = f"Averaged over {'a sample of ' if is_sampled else ''}the training rows. {caption}".strip()
    return add_curves(ax, along, curves.reshape(-1, len(along)), bands, labels, focus.is_factor, caption)
