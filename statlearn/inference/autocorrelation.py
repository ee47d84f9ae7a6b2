"""Newey and West's covariance, for rows that are a series in time."""

import numpy as np

from statlearn.base.arguments import whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.base.types import Grouping
from statlearn.formula.groupings import complete_codes
from statlearn.inference.row_scores import RowScores
from statlearn.inference.training import TrainingRows

_BARTLETT_CONSTANT = 1.1447  # Newey and West (1994), table I
_ROUNDING = 1e-14  # of the scores' largest variance; a row that is fitted exactly leaves a direction with no more


def series_rows(rows: TrainingRows, order_by: Grouping | None) -> Index:
    """The rows of non-zero weight, in the order of time."""
    used = np.flatnonzero(rows.response.row_weights)
    if order_by is None:
        return used
    ways = rows.groupings("order_by", order_by)
    if len(ways) != 1:
        raise ValueError(f"order_by takes one column, such as the date, and this names {len(ways)}.")
    return used[np.argsort(complete_codes("order_by", ways[0].values, np.arange(len(rows)))[used], kind="stable")]


def _prewhitened(series: Matrix, order: int) -> tuple[Matrix, Matrix]:
    """The residuals of a vector autoregression, and the matrix that turns their long-run sums into the series'."""
    n, width = series.shape
    if not order:
        return series, np.eye(width)
    if n - order <= order * width:
        raise DataError(f"{n} rows are too few to prewhiten the scores of {width} coefficients. Pass prewhite=False.")
    past = np.hstack([series[order - lag : n - lag] for lag in range(1, order + 1)])
    slopes = np.linalg.lstsq(past.T @ past, past.T @ series[order:], _ROUNDING)[0]
    recolour = np.linalg.inv(np.eye(width) - slopes.reshape(order, width, width).sum(axis=0))
    return series[order:] - past @ slopes, recolour


def _automatic_lag(total: Vector, n: int, is_prewhitened: bool) -> int:
    """Newey and West's (1994) choice, from the autocovariances of one sum of the scores."""
    lags = np.arange(1, int((3 if is_prewhitened else 4) * (n / 100) ** (2 / 9)) + 1)
    covariances = np.array([total[lag:] @ total[:-lag] for lag in lags])
    long_run = total @ total + 2 * covariances.sum()
    if not long_run:
        return 0
    return int(_BARTLETT_CONSTANT * ((2 * lags @ covariances / long_run) ** 2 * n) ** (1 / 3))


def _bartlett_sum(series: Matrix, lag: int) -> Matrix:
    """Two rows j apart share lag + 1 - j windows of lag + 1 rows, so the windows' sums give Bartlett's weights."""
    n = len(series)
    reach = min(lag + 1, n)
    totals = np.cumsum(series, axis=0)
    parts = (totals[:reach], totals[reach:] - totals[: n - reach], totals[-1] - totals[n - reach : -1])
    whole_series = (lag + 1 - reach) * np.outer(totals[-1], totals[-1])
    return (sum(part.T @ part for part in parts) + whole_series) / (lag + 1)


def newey_west_meat(scores: RowScores, rows: Index, lag: int | None, prewhite: int) -> tuple[Matrix, int]:
    """The long-run variance of the scores of these `rows`, in the coordinates of the covariance's root; and its lag."""
    estimates = scores.estimates
    order = whole("prewhite", int(prewhite) if isinstance(prewhite, bool | np.bool_) else prewhite, 0)
    if (scores.cases[rows] != 1).any():
        raise DataError("Newey-West errors need one row for each time, and this model's weights count several cases.")
    series, recolour = _prewhitened(scores.by_row()[rows], order)
    if lag is None:
        counted = np.array([estimates.labels[j] != "(Intercept)" or estimates.rank == 1 for j in estimates.kept], float)
        lag = _automatic_lag(series @ np.linalg.solve(estimates.root[estimates.kept], counted), len(rows), order > 0)
    return recolour.T @ _bartlett_sum(series, whole("lag", lag, 0)) @ recolour, lag
