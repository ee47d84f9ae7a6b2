"""Points and smoothers that stay quick and legible at any number of rows."""

from typing import Any

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.output.axes import VERMILION

MOST_POINTS = 5000
_BINS = 160


def points(ax: Any, x: Vector, y: Vector, colour: str = "#4a5560", label: str | None = None) -> None:
    """Dots or, where they would only make a blot, a shaded count of rows."""
    finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[finite], y[finite]
    if len(x) <= MOST_POINTS:
        ax.scatter(
            x,
            y,
            s=14 if len(x) < 500 else 6,
            color=colour,
            alpha=0.6 if len(x) < 500 else 0.35,
            linewidths=0,
            label=label,
        )
        return
    from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba

    edges = [np.linspace(values.min(), values.max() + (np.ptp(values) or 1) * 1e-9, _BINS + 1) for values in (x, y)]
    across, up = (
        np.minimum(((values - own[0]) / (own[1] - own[0])).astype(np.intp), _BINS - 1)
        for values, own in zip((x, y), edges, strict=True)
    )
    counts = np.bincount(up * _BINS + across, minlength=_BINS**2).reshape(_BINS, _BINS)
    shades = LinearSegmentedColormap.from_list("rows", [to_rgba(colour, 0.25), to_rgba(colour, 1)])
    ax.pcolormesh(
        *edges, np.ma.masked_equal(counts, 0), cmap=shades, norm=LogNorm(1, max(counts.max(), 2)), rasterized=True
    )
    ax.use_sticky_edges = False


def binned(x: Vector, y: Vector, bins: int, weights: Vector | None = None) -> tuple[Vector, Vector, Vector]:
    """The means of x and y, and the weight, in bins of about equal size."""
    sample = np.sort(x[:: max(len(x) // 20_000, 1)])
    codes = np.searchsorted(sample[(np.arange(1, bins) * len(sample) - 1) // bins], x)
    weights = np.ones(len(x)) if weights is None else weights
    sizes, across, up = (np.bincount(codes, weights * values) for values in (1, x, y))
    return across[sizes > 0] / sizes[sizes > 0], up[sizes > 0] / sizes[sizes > 0], sizes[sizes > 0]


def smoother(ax: Any, x: Vector, y: Vector, colour: str = VERMILION, robust: bool = True) -> None:
    """R's lowess; of bin means, with a narrower window, where the rows are many."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    finite = np.isfinite(x) & np.isfinite(y)
    x, y, share = x[finite], y[finite], 2 / 3
    if len(x) > MOST_POINTS:
        (x, y, _), share, robust = binned(x, y, 200), 0.15, False
    if len(np.unique(x)) > 4:
        with np.errstate(all="ignore"):
            ax.plot(*lowess(y, x, max(share, 5 / len(x)), 3 * robust, 0.01 * np.ptp(x)).T, color=colour, linewidth=1.6)


def thinned(rows: int, most: int = 2000) -> Any:
    """Places in a sorted vector that keep both tails whole."""
    if rows <= most:
        return np.arange(rows)
    from_each_end = np.geomspace(1, rows / 2, most // 4).astype(np.intp) - 1
    return np.unique(
        np.concatenate([from_each_end, rows - 1 - from_each_end, np.linspace(0, rows - 1, most // 2).astype(np.intp)])
    )
