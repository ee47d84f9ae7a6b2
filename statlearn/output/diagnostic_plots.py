"""R's diagnostic panels, and estimates with their intervals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.output.axes import BLUE, GREY, prepared, several, shortened
from statlearn.output.point_labels import label_points
from statlearn.output.scatter import points, smoother, thinned

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LARGEST_PLAIN = 1e6
_MOST_SPIKES = 5000  # the shorter ones would be hidden behind these


def _largest(values: Vector) -> Index:
    """The places of the three values farthest from zero, which R labels."""
    sizes = np.nan_to_num(np.abs(values))
    return np.argpartition(-sizes, min(2, len(sizes) - 1))[:3]


def _name(ax: Axes, x: Vector, y: Vector, labels: pd.Index) -> None:
    label_points(ax, np.column_stack([x, y]), list(labels))


def _quantile_panel(ax: Axes, values: Vector, index: pd.Index, folded: bool) -> None:
    usable = np.flatnonzero(np.isfinite(values))
    sizes = np.abs(values[usable]) if folded else values[usable]
    if len(sizes) < 2:
        return
    ordered = np.sort(sizes)
    shown = thinned(len(sizes))
    edge = 3 / 8 if len(sizes) <= 10 else 1 / 2  # as in R's ppoints

    def quantile(shares: Vector) -> Vector:
        return special.ndtri((1 + shares) / 2 if folded else shares)

    def at_rank(ranks: Index) -> Vector:
        return quantile((ranks + 1 - edge) / (len(sizes) + 1 - 2 * edge))

    points(ax, at_rank(shown), ordered[shown])
    sample = ordered if len(shown) == len(ordered) else ordered[:: len(ordered) // 1000]
    quartiles = np.quantile(sample, [0.25, 0.75])
    theory = quantile(np.array([0.25, 0.75]))
    ax.axline((theory[0], quartiles[0]), slope=np.diff(quartiles)[0] / np.diff(theory)[0], color=GREY, linestyle=":")
    top = _largest(sizes)
    _name(ax, at_rank(np.searchsorted(ordered, sizes[top])), sizes[top], index[usable[top]])


def _scatter_panel(ax: Axes, x: Vector, y: Vector, extremity: Vector, index: pd.Index, robust: bool) -> None:
    points(ax, x, y)
    smoother(ax, x, y, robust=robust)
    top = _largest(extremity)
    _name(ax, x[top], y[top], index[top])


def _distance_panel(ax: Axes, distances: Vector, index: pd.Index) -> None:
    tallest = np.argsort(-np.nan_to_num(distances))[:_MOST_SPIKES]
    top = _largest(distances)
    ax.vlines(tallest, 0, distances[tallest], color=BLUE, linewidth=0.8)
    ax.set_ylim(bottom=0)
    _name(ax, top, distances[top], index[top])


def _distance_contours(ax: Axes, rank: int) -> None:
    limits = {"xlim": (0, ax.get_xlim()[1]), "ylim": ax.get_ylim()}
    grid = np.linspace(0, min(limits["xlim"][1], 1), 200)[1:]
    for distance in (0.5, 1):
        bound = np.sqrt(distance * rank * (1 - grid) / grid)
        ax.plot(grid, bound, grid, -bound, color=GREY, linestyle="--", linewidth=0.8)
    ax.set(**limits)
    if np.sqrt(0.5 * rank * (1 - grid[-1]) / grid[-1]) < np.abs(limits["ylim"]).max():
        ax.set_title("- - Cook's 0.5, 1", loc="right", fontsize=8, color=GREY)


def diagnostic_panels(
    axes: Axes | Sequence[Axes] | np.ndarray | None,
    which: Sequence[int],
    values: Matrix,
    rank: int,
    index: pd.Index,
    is_linear: bool,
) -> list[Axes]:
    """The rows of `values`: the predictor, residuals, both standardised kinds, leverage and Cook's distance."""
    fitted, residuals, deviance, pearson, leverage, distances = values
    panels = several(axes, len(which))
    across = "Fitted values" if is_linear else "Linear predictor"
    kind = "Standardised residuals" if is_linear else "Std. Pearson residuals"
    for ax, number in zip(panels, which, strict=True):
        ax.locator_params(axis="x", nbins=5)  # a small panel has no room for more long numbers
        if number == 1:
            prepared(ax, across, "Residuals" if is_linear else "Pearson residuals", "Residuals vs fitted")
            ax.axhline(0, color=GREY, linestyle=":")
            _scatter_panel(ax, fitted, residuals, residuals, index, is_linear)
        elif number == 2:
            prepared(ax, "Theoretical quantiles", kind if is_linear else "|Std. deviance residuals|", "Q-Q residuals")
            _quantile_panel(ax, deviance, index, not is_linear)
        elif number == 3:
            prepared(ax, across, f"√|{kind}|", "Scale-location")
            _scatter_panel(ax, fitted, np.sqrt(np.abs(pearson)), pearson, index, is_linear)
        elif number == 4:
            _distance_panel(
                prepared(ax, "Position among the rows used", "Cook's distance", "Cook's distance"), distances, index
            )
        else:
            prepared(ax, "Leverage", kind, "Residuals vs leverage").axhline(0, color=GREY, linestyle=":")
            _scatter_panel(ax, leverage, pearson, distances, index, is_linear)
            _distance_contours(ax, rank)
    return panels


def _log_scale(ax: Axes) -> None:
    from statlearn.output.ratio_ticks import RatioLocator

    ax.set_xscale("log")
    ax.xaxis.set_major_locator(RatioLocator())
    ax.xaxis.set_major_formatter(lambda x, _: f"{x:.10g}" if x < _LARGEST_PLAIN else f"{x:g}")
    ax.minorticks_off()


def estimates_plot(
    ax: Axes | None, names: Sequence[str], estimates: Vector, ends: Matrix, label: str, ratios: bool
) -> Axes:
    ax = prepared(ax, label, "")
    y = np.arange(len(names))
    ax.axvline(1 if ratios else 0, color=GREY, linestyle=":")
    ax.plot(estimates, y, "o", color=BLUE)
    finite = np.isfinite(ends) & (ends > 0) if ratios else np.isfinite(ends)
    ax.plot(ends[finite], np.column_stack([y, y])[finite], "|", color=BLUE)
    if ratios:
        _log_scale(ax)
    window = ax.get_xlim()
    ax.hlines(y, *np.clip(ends, *window).T, color=BLUE)  # an infinite end runs to the edge
    ax.set_yticks(y, [shortened(name, 40) for name in names], fontsize=min(10, 240 / max(len(y), 1)))
    ax.set(xlim=window, ylim=(len(y) - 0.4, -0.6))
    return ax
