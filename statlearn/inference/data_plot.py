"""plot(): the data behind a formula, before any fit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.errors import FormulaError
from statlearn.base.types import DataLike, PerRow
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.formula.response import BinomialResponse
from statlearn.formula.screening import Screen
from statlearn.formula.syntax import deparse
from statlearn.output.axes import several
from statlearn.output.data_plots import Axis, data_plot, histogram
from statlearn.tables.levels import level_codes
from statlearn.tables.values import Columns, Dates, Factor, Logical, Value, numbers, raw, take

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PANELS = 24


@runtime_checkable
class Plots(Protocol):
    def plot(self, ax: "Axes | None" = None) -> "Axes | Sequence[Axes]": ...


def axis_of(label: str, value: Value, as_levels: bool = False) -> Axis:
    if as_levels or isinstance(value, Factor | Logical):
        return Axis(label, *level_codes(value))
    if isinstance(value, Columns) and len(value.values) > 1:
        raise FormulaError(f"{label} has several columns, and a plot needs one.")
    return Axis(label, numbers(value).ravel(), is_date=isinstance(value, Dates))


@public
def plot(
    formula: str | Plots, data: DataLike | None = None, *, subset: PerRow | None = None, ax: "Axes | None" = None
) -> "Axes | Sequence[Axes]":
    """Show the data before any fit: the response against each variable, or with no response each one's distribution.

    Numbers get points and a smoother, a factor gets box plots, and a response of classes gets rates.
    R: ``plot(formula, data)``.

    Parameters
    ----------
    formula : str
        An R formula with up to 24 variables on its right. A fit or a result in its place draws its own plot.

    Returns
    -------
    Axes or list of Axes
        One for each variable.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.plot("mpg ~ horsepower", sl.dataset("auto")).get_xlabel()
    'horsepower'
    """
    if isinstance(formula, Plots):  # R's plot(fit)
        return formula.plot(ax)
    frame = learn(bind(formula, data, subset=subset))
    blueprint = frame.blueprint
    screen = Screen(Evaluator(frame.spec.table, blueprint.memory))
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
    across = [axis_of(label, take(value, frame.positions)) for label, value in columns.items()]
    axes = several(ax, len(across), 2 if len(across) <= 4 else 3)
    response, weights = frame.response, None
    if response is None or blueprint.terms.response is None:
        drawn = [histogram(own, x) for own, x in zip(axes, across, strict=True)]
    else:
        label = deparse(blueprint.terms.response)
        if isinstance(response, Columns) and len(response.values) == 2:
            observed = BinomialResponse(label).observe(response, None)
            y, weights = Axis(label, observed.y, ("failure", "success")), observed.weights
        else:
            y = axis_of(label, response, as_levels=bool(np.isin(raw(response), (0, 1)).all()))
        drawn = [data_plot(own, x, y, weights) for own, x in zip(axes, across, strict=True)]
    return drawn[0] if len(drawn) == 1 else drawn
