"""A response against one column, and fitted curves over it."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.output.axes import BLUE, COLOURS, GREY, VERMILION, abridged, mark_dates, plain, prepared, shortened
from statlearn.output.scatter import MOST_POINTS, binned, points, smoother, thinned

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DATA = "#7d8791"
_MOST_TICKS = 40
_LEVEL_CHARACTERS = 20
_CHARACTERS_ACROSS = 44  # more than this, and the levels' labels are slanted
_MOST_FLIERS = 100
_RARE = 0.4  # rates that all lie below this get a shorter axis, on which they do not look flat
_NORMAL_95 = 1.96
_LARGEST_EXACT_HALF = 1e15  # beyond it, a bin's edge cannot lie between two whole numbers


@dataclass(frozen=True, eq=False)
class Axis:
    """Numbers or, with `levels`, their places among those."""

    label: str
    values: Vector
    levels: Sequence[str] | None = None
    is_date: bool = False


def _frame(ax: Axes | None, x: Axis, y_label: str) -> Axes:
    ax = prepared(ax, abridged(x.label, 60), abridged(y_label, 60))
    if x.levels is not None:
        marks = range(0, len(x.levels), math.ceil(len(x.levels) / _MOST_TICKS))
        labels = [shortened(x.levels[mark], _LEVEL_CHARACTERS) for mark in marks]
        if sum(len(label) + 2 for label in labels) > _CHARACTERS_ACROSS:
            ax.set_xticks(marks, labels, rotation=60, ha="right", fontsize=8)
        else:
            ax.set_xticks(marks, labels)
        ax.set_xlim(-0.6, len(x.levels) - 0.4)
    elif x.is_date:
        mark_dates(ax.xaxis)
    return ax


def _boxes(ax: Axes, x: Axis, y: Vector, colour: str) -> None:
    from matplotlib.cbook import boxplot_stats

    order = np.argsort(x.values.astype(np.int32), kind="stable")
    boxes = [boxplot_stats(own)[0] for own in np.split(y[order], np.cumsum(np.bincount(x.values.astype(np.intp)))[:-1])]
    for box in boxes:
        fliers = np.sort(box["fliers"])
        shown = np.linspace(0, len(fliers) - 1, min(len(fliers), _MOST_FLIERS)).astype(np.intp)
        box["fliers"] = fliers[np.unique(shown)]
    line = {"color": colour}
    ax.bxp(
        boxes,
        range(len(boxes)),
        widths=0.55,
        manage_ticks=False,
        boxprops=line,
        whiskerprops=line,
        capprops=line,
        medianprops={"color": colour, "linewidth": 2},
        flierprops={"markersize": 3, "markeredgecolor": colour},
    )


def _rates(
    ax: Axes, x: Axis, shares: Vector, weights: Vector | None, colour: str, label: str | None, joined: bool
) -> None:
    if x.levels is None:
        across, rates, sizes = binned(x.values, shares, int(np.clip(np.sqrt(len(shares)) / 1.5, 3, 40)), weights)
    else:
        codes = x.values.astype(np.intp)
        counts = np.ones(len(shares)) if weights is None else weights
        sizes = np.bincount(codes, counts)
        across = np.flatnonzero(sizes)
        sizes = sizes[across]
        rates = np.bincount(codes, counts * shares)[across] / sizes
    # Labelled series come several to a plot, where their error bars would overlap.
    reach = _NORMAL_95 * np.sqrt(rates * (1 - rates) / sizes) if label is None else np.zeros(len(rates))
    ax.errorbar(
        across,
        rates,
        [np.minimum(reach, rates), np.minimum(reach, 1 - rates)],
        fmt="o-" if joined and x.levels is None else "o",
        color=colour,
        markersize=4,
        linewidth=1,
        elinewidth=0.7,
        label=label,
    )
    highest = ax.dataLim.y1
    top = 1.2 * highest if 0 < highest < _RARE else 1
    ax.set_ylim(-0.04 * top, 1.04 * top)


def data_plot(ax: Axes | None, x: Axis, y: Axis, weights: Vector | None = None, backdrop: bool = False) -> Axes:
    """Points with a smoother, box plots or rates, as the columns suggest. A `backdrop` is grey, with no smoother."""
    if y.levels is None:
        ax = _frame(ax, x, y.label)
        if x.levels is not None:
            _boxes(ax, x, y.values, _DATA if backdrop else BLUE)
        else:
            points(ax, x.values, y.values, _DATA if backdrop else BLUE)
            if not backdrop:
                smoother(ax, x.values, y.values)
    elif len(y.levels) == 2:
        ax = _frame(ax, x, f"share with {y.label} = {y.levels[1]}")
        _rates(ax, x, y.values, weights, _DATA if backdrop else BLUE, None, not backdrop)
        if x.levels is None and len(y.values) <= MOST_POINTS:
            ax.plot(x.values, y.values, "|", color=GREY, alpha=0.4, markersize=5)
    else:
        ax = _frame(ax, x, f"share of each {y.label}")
        for code, level in enumerate(y.levels):
            label = "_" if backdrop else plain(level)  # matplotlib leaves "_" out of a legend
            shares = (y.values == code).astype(float)
            _rates(ax, x, shares, weights, COLOURS[code % len(COLOURS)], label, not backdrop)
        if not backdrop:
            ax.legend(frameon=False, fontsize=9)
    return ax


def rug_plot(ax: Axes | None, x: Axis, y_label: str, heights: Matrix) -> Axes:
    """Just where the rows lie, on axes with room for some `heights`."""
    ax = _frame(ax, x, y_label)
    if x.levels is None:
        ticks = np.sort(x.values)[thinned(len(x.values))]
        ax.vlines(ticks, 0, 0.025, GREY, linewidth=0.6, transform=ax.get_xaxis_transform())
    finite = heights[np.isfinite(heights)]
    if finite.size:
        ax.update_datalim([(x.values[0], finite.min()), (x.values[0], finite.max())])
        ax.autoscale_view()
    return ax


def _bin_edges(values: Vector) -> Vector:
    """Whole numbers get bins of whole width, since any other width draws gaps and spikes that are not in the data."""
    count = int(np.clip(np.sqrt(len(values)), 5, 60))
    if (values % 1).any() or np.abs(values).max() > _LARGEST_EXACT_HALF:
        return np.histogram_bin_edges(values, count)
    span = np.ptp(values) + 1
    width = np.ceil(span / count)
    return values.min() - 0.5 + width * np.arange(np.ceil(span / width) + 1)


def histogram(ax: Axes | None, x: Axis) -> Axes:
    ax = _frame(ax, x, "rows")
    if x.levels is None:
        ax.hist(x.values, _bin_edges(x.values).tolist(), color=BLUE)
    else:
        ax.bar(range(len(x.levels)), np.bincount(x.values.astype(np.intp), minlength=len(x.levels)), color=BLUE)
    return ax


def _sideways(number: int, series: int) -> float:
    """How far from its level a series' mark stands, so that it hides neither the data nor another mark."""
    return 0.12 if series == 1 else 0.5 * (number + 1) / (series + 1) - 0.25


def add_curves(
    ax: Axes, x: Vector, curves: Matrix, bands: Matrix | None, labels: Sequence[str], discrete: bool, note: str
) -> Axes:
    """`curves` is labels x values of x; `bands` has lower and upper ends before those."""
    window = ax.get_ylim()
    for k, (curve, label) in enumerate(zip(curves, labels, strict=True)):
        colour = VERMILION if len(labels) == 1 else COLOURS[k % len(COLOURS)]
        at = x + _sideways(k, len(labels)) if discrete else x
        ax.plot(
            at, curve, "D" if discrete else "-", color=colour, linewidth=2, markersize=5, label=plain(label), zorder=4
        )
        if bands is not None and discrete:
            ax.vlines(at, *bands[:, k], color=colour, linewidth=2, zorder=4)
        elif bands is not None:
            ax.fill_between(at, *bands[:, k], color=colour, alpha=0.22, linewidth=0, zorder=3)
    low, high = ax.get_ylim()
    room = np.ptp(window) / 2  # a wild curve must not flatten the data
    ax.set_ylim(max(low, window[0] - room), min(high, window[1] + room))
    ax.set_title(plain(textwrap.fill(note, 85, max_lines=2)), loc="left", fontsize=8.5, color="#555555")
    if len(labels) > 1:
        ax.legend(frameon=False, fontsize=9)
    return ax
