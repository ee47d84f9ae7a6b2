"""R's scale(), and patsy's center() and standardize()."""

from collections.abc import Callable

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.tables.values import Argument, Columns, Logical, Unusable, Value, flag, numbers, vector, whole_number

_ROUNDING = 1e-15  # a spread below this share of the centre is only rounding

ScaleState = dict[str, Vector]


def _by_column(x: Value, statistic: Callable[[Vector], float], if_empty: float) -> Vector:
    finite = (column[np.isfinite(column)] for column in np.atleast_2d(numbers(x)))
    return np.array([statistic(column) if len(column) else if_empty for column in finite], float)


def _setting(x: Value, given: Value | bool, name: str, statistic: Callable[[Vector], float], off: float) -> Vector:
    """The numbers given; or each column's statistic for TRUE, and `off` for FALSE."""
    columns = len(np.atleast_2d(numbers(x)))
    if isinstance(given, bool | Logical):
        return _by_column(x, statistic, off) if flag(given, name) else np.full(columns, off)
    if vector(given).size != columns:
        raise Unusable(f"{name} must be TRUE, FALSE or one number for each column.")
    return vector(given)


def _state(centre: Vector, spread: Vector) -> ScaleState:
    if not (np.abs(spread) > _ROUNDING * np.abs(centre)).all():
        raise Unusable("its values are all the same, so they cannot be scaled. Leave the column out.")
    return {"centre": centre, "spread": spread}


def _root_mean_square(x: Vector) -> float:
    return np.sqrt(x @ x / max(len(x) - 1, 1))


def learn_scale(x: Value, center: Value | bool = True, scale: Value | bool = True) -> ScaleState:
    centre = _setting(x, center, "center", np.mean, 0.0)
    centred = Columns(np.atleast_2d(numbers(x)) - centre[:, None])
    return _state(centre, _setting(centred, scale, "scale", _root_mean_square, 1.0))


def learn_center(x: Value) -> ScaleState:
    centre = _by_column(x, np.mean, 0.0)
    return {"centre": centre, "spread": np.ones(len(centre))}


def learn_standardize(x: Value, center: Argument = True, rescale: Argument = True, ddof: Argument = 0) -> ScaleState:
    """Unlike scale(), it divides by n, and measures the spread about the mean even if it does not centre."""
    lost = whole_number(ddof, "ddof", 0, 1)
    centre = _setting(x, flag(center, "center"), "center", np.mean, 0.0)

    def deviation(column: Vector) -> float:
        return float(column.std(ddof=lost)) if len(column) > lost else 0.0

    return _state(centre, _setting(x, flag(rescale, "rescale"), "rescale", deviation, 1.0))


def apply_scale(state: ScaleState, x: Value) -> Columns:
    scaled = (np.atleast_2d(numbers(x)) - state["centre"][:, None]) / state["spread"][:, None]
    return Columns(scaled, x.names if isinstance(x, Columns) else None)
