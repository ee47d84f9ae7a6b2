"""The numbers behind plot() and plot_effect()."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix
from statlearn.base.errors import FormulaError, collected_warnings
from statlearn.formula.blueprint import NewRows
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import bind
from statlearn.formula.response import Response, ResponseSpec
from statlearn.formula.screening import Screen
from statlearn.formula.syntax import deparse
from statlearn.inference.predictors import crossed, described, fixed_values, named, predictors_of, size_of
from statlearn.output.axes import several
from statlearn.output.data_plots import Axis, add_curves, data_plot, histogram
from statlearn.tables.levels import as_factor, level_codes
from statlearn.tables.values import Columns, Dates, Factor, Logical, Value, missing, numbers, raw, take

_CURVE_POINTS = 200
_MOST_PANELS = 24


def _axis(label: str, value: Value, as_levels: bool = False) -> Axis:
    if as_levels or isinstance(value, Factor | Logical):
        return Axis(label, *level_codes(value))
    if isinstance(value, Columns) and len(value.values) > 1:
        raise FormulaError(f"{label} has several columns, and a plot needs one.")
    return Axis(label, numbers(value).ravel(), is_date=isinstance(value, Dates))


def _rows(axis: Axis, rows: Any) -> Axis:
    return Axis(axis.label, axis.values[rows], axis.levels, axis.is_date)


@public
def plot(formula: Any, data: Any = None, *, subset: Any = None, ax: Any = None) -> Any:
    """Show the data before any fit: the response against each variable, or with no response each one's distribution.

    Numbers get points and a smoother, a factor gets box plots, and a response of classes gets rates.
    Returns the axes, or a list of them for several variables.

    >>> from statlearn import dataset
    >>> plot("mpg ~ horsepower", dataset("auto")).get_xlabel()
    'horsepower'
    """
    if hasattr(formula, "plot"):  # R's plot(fit)
        return formula.plot(ax)
    frame = learn(bind(formula, data, subset=subset))
    blueprint, screen = frame.blueprint, Screen(Evaluator(frame.spec.table, frame.blueprint.memory))
    columns: dict[str, Value] = {}
    for label, node in blueprint.terms.variables.items():
        if label in blueprint.suffixes:  # a basis is shown by the columns that it is made from
            columns |= {name: frame.spec.table.column(name) for name in blueprint.inputs(node)}
        else:
            columns[label] = screen.read(label, node)
    if not 0 < len(columns) <= _MOST_PANELS:
        raise FormulaError(
            f"plot needs from 1 to {_MOST_PANELS} variables on the right of ~, and this has {len(columns)}."
        )
    across = [_axis(label, take(value, frame.positions)) for label, value in columns.items()]
    axes, response, weights = several(ax, len(across), 2 if len(across) <= 4 else 3), frame.response, None
    if response is None or blueprint.terms.response is None:
        drawn = [histogram(own, x) for own, x in zip(axes, across, strict=True)]
    else:
        label = deparse(blueprint.terms.response)
        if isinstance(response, Columns) and len(response.values) == 2:
            observed = ResponseSpec(label, "binary").observe(response, None)
            y, weights = Axis(label, observed.y, ("failure", "success")), observed.weights
        else:
            y = _axis(label, response, as_levels=bool(np.isin(raw(response), (0, 1)).all()))
        drawn = [data_plot(own, x, y, weights) for own, x in zip(axes, across, strict=True)]
    return drawn[0] if len(drawn) == 1 else drawn


def effect_plot(
    frame: ModelFrame,
    response_spec: ResponseSpec,
    observed: Response,
    curves: Callable[[NewRows], tuple[Matrix, Matrix | None]],
    name: str,
    by: str | None,
    at: Mapping[str, Any] | None,
    ax: Any,
) -> Any:
    """`curves` gives the means for new rows and, if it can, their lower and upper ends as two columns."""
    predictors = predictors_of(frame)
    focus, groups = named(predictors, [name], "plot_effect")[0], named(predictors, None if by is None else [by], "by")
    predictor, (fixed, _) = predictors[focus], fixed_values(frame, predictors, at)
    rows = np.flatnonzero(~missing(predictor.values))
    x = _axis(focus, predictor.present, predictor.is_factor)
    along = (
        np.arange(len(x.levels)) if x.levels is not None else np.linspace(x.values.min(), x.values.max(), _CURVE_POINTS)
    )
    grid = {focus: predictor.levels if predictor.is_factor else predictor.like(along)}
    for group in groups:
        other = predictors[group]
        grid[group] = fixed.get(
            group,
            other.levels
            if other.is_factor
            else other.like(np.unique(np.quantile(raw(other.present), [0.1, 0.5, 0.9], method="nearest"))),
        )
    held = {key: fixed.get(key, other.typical) for key, other in predictors.items() if key not in grid}
    if focus in fixed or focus in groups or any(size_of(value) > 1 for value in held.values()):
        raise ValueError("at= holds other columns at one value each. For several curves, name their column as by=.")
    with collected_warnings():
        new = frame.blueprint.read(crossed(grid | held), "missing")
        means, ends = curves(new)
    labels = [f"{group} = {label}" for group in groups for label in as_factor(grid[group]).labels()] or [""]
    values = new.spread(means).T.reshape(-1, len(along))
    if response_spec.kind == "classes":
        labels = [f"{one}{', ' * bool(label)}{label}" for one in response_spec.classes for label in labels]
    y = Axis(response_spec.label, observed.y, response_spec.classes or None)
    ax = data_plot(ax, x, _rows(y, rows), None if observed.weights is None else observed.weights[rows], backdrop=True)
    bands = None if ends is None else new.spread(ends).T.reshape(2, -1, len(along))
    return add_curves(ax, along, values, bands, labels, predictor.is_factor, f"At {described(held)}" if held else "")
