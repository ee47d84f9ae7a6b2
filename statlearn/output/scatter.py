"""Points and smoothers that stay quick and legible at any number of rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.output.axes import VERMILION

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 5000
_FEW_POINTS = 500
_BINS = 160
_WIDTH_OF_A_CONSTANT = 1e-9  # relative; its bins need some width
_ROWS_FOR_EDGES = 20_000


def points(ax: Axes, x: Vector, y: Vector, colour: str = "#4a5560", label: str | None = None) -> None:
    """Dots or, where they would only make a blot, a shaded count of rows."""
    finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[finite], y[finite]
    if len(x) > MOST_POINTS:
        _shaded_counts(ax, x, y, colour)
        return
    size, alpha = (14, 0.6) if len(x) < _FEW_POINTS else (6, 0.35)
    ax.scatter(x, y, s=size, color=colour, alpha=alpha, linewidths=0, label=label)


def _equal_bins(values: Vector) -> tuple[Vector, Index]:
    """The edges, and each value's bin."""
    low = values.min()
    step = (np.ptp(values) or max(abs(low), 1) * _WIDTH_OF_A_CONSTANT) / _BINS
    return low + step * np.arange(_BINS + 1), np.minimum(((values - low) / step).astype(np.intp), _BINS - 1)


def _shaded_counts(ax: Axes, x: Vector, y: Vector, colour: str) -> None:
    from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba

    x_edges, across = _equal_bins(x)
    y_edges, up = _equal_bins(y)
    counts = np.bincount(up * _BINS + across, minlength=_BINS**2).reshape(_BINS, _BINS)
    shades = LinearSegmentedColormap.from_list("rows", [to_rgba(colour, 0.25), to_rgba(colour, 1)])
    scale = LogNorm(1, max(counts.max(), 2))
    ax.pcolormesh(x_edges, y_edges, np.ma.masked_equal(counts, 0), cmap=shades, norm=scale, rasterized=True)
    ax.use_sticky_edges = False


def binned(x: Vector, y: Vector, bins: int, weights: Vector | None = None) -> tuple[Vector, Vector, Vector]:
    """The means of x and y, and the weight, in bins of about equal size."""
    sample = np.sort(x[:: max(len(x) // _ROWS_FOR_EDGES, 1)])
    codes = np.searchsorted(sample[(np.arange(1, bins) * len(sample) - 1) // bins], x)
    weights = np.ones(len(x)) if weights is None else weights
    sizes, across, up = (np.bincount(codes, weights * values) for values in (1, x, y))
    filled = sizes > 0
    return across[filled] / sizes[filled], up[filled] / sizes[filled], sizes[filled]


def smoother(ax: Axes, x: Vector, y: Vector, colour: str = VERMILION, robust: bool = True) -> None:
    """R's lowess; of bin means, with a narrower window, where the rows are many."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[finite], y[finite]
    share = 2 / 3
    passes = 3 if robust else 0
    if len(x) > MOST_POINTS:
        x, y, _ = binned(x, y, 200)
        share = 0.15
        passes = 0
    if len(np.unique(x)) > 4:
        with np.errstate(all="ignore"):
            curve = lowess(y, x, frac=max(share, 5 / len(x)), it=passes, delta=0.01 * np.ptp(x))
        ax.plot(*curve.T, color=colour, linewidth=1.6)


def thinned(rows: int, most: int = 2000) -> Index:
    """Places in a sorted vector that keep both tails whole."""
    if rows <= most:
        return np.arange(rows)
    from_each_end = np.geomspace(1, rows / 2, most // 4).astype(np.intp) - 1
    evenly = np.linspace(0, rows - 1, most // 2).astype(np.intp)
    return np.unique(np.concatenate([from_each_end, rows - 1 - from_each_end, evenly]))
