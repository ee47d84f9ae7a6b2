"""Plots of means or contrasts with their intervals, and of interactions."""

from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Matrix
from statlearn.inference.means.estimands import Estimands, Key
from statlearn.output.axes import COLOURS, GREY, plain, prepared, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELS = 40
_DODGE = 0.04  # of the distance between levels, so that intervals do not hide each other
_MARKERS = "osD^v"


def _estimates_and_ends(rows: Estimands, results: dict[str, object]) -> tuple[Matrix, str]:
    estimates, _, _, lower, upper = results.values()
    is_on_scale = rows.back is None and rows.scale_name is not None
    return np.array(
        [estimates, lower, upper]
    ), f"{rows.heading} ({rows.scale_name} scale)" if is_on_scale else rows.heading


def _series_name(rows: Estimands, names: list[str], row: int) -> str:
    return plain(", ".join(f"{name} = {rows.keys[name].take(np.array([row])).labels()[0]}" for name in names))


def interval_plot(rows: Estimands, results: dict[str, object], ax: "Axes | None") -> "Axes":
    """A line for each row, from the top, with a gap and a colour for each group."""
    numbers, heading = _estimates_and_ends(rows, results)
    ax = prepared(ax, heading, ", ".join(rows.specs))
    heights, groups = np.zeros(numbers.shape[1]), rows.groups(rows.by)
    top = 0
    for number, own in enumerate(groups):
        heights[own] = top - np.arange(len(own))
        top -= len(own) + 1
        colour = COLOURS[number % len(COLOURS)]
        ax.hlines(heights[own], *numbers[1:, own], color=colour, linewidth=2)
        ax.plot(numbers[0, own], heights[own], "o", color=colour, label=_series_name(rows, rows.by, own[0]))
    if rows.weights is not None:
        ax.axvline(0 if rows.back is None else 1, color=GREY, linewidth=1, zorder=0)
    step = -(-len(heights) // _MOST_LABELS)
    labels = rows.labels(rows.specs, with_names=False)
    ax.set_yticks(heights[::step], [shortened(label, 48) for label in labels[::step]])
    ax.set_ylim(top + 1.4, 0.6)
    if rows.by:
        ax.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def interaction_plot(rows: Estimands, results: dict[str, object], x: str, has_ends: bool, ax: "Axes | None") -> "Axes":
    """A line across `x` for each combination of the other keys."""
    numbers, heading = _estimates_and_ends(rows, results)
    ax = prepared(ax, x, heading)
    key, traces = rows.keys[x], [name for name in rows.keys if name != x]
    is_numeric = all(isinstance(level, int | float) for level in key.levels)
    marks = np.array(key.levels, float) if is_numeric else np.arange(len(key.levels))
    gap = np.ptp(marks) / max(len(marks) - 1, 1) or 1
    groups = rows.groups(traces)
    for number, group in enumerate(groups):
        own = group[np.argsort(marks[key.places[group]])]
        across = marks[key.places[own]].astype(float)
        colour = COLOURS[number % len(COLOURS)]
        if has_ends:
            across += _DODGE * gap * (number - (len(groups) - 1) / 2)
            ax.vlines(across, *numbers[1:, own], color=colour, linewidth=1.2)
        marker = _MARKERS[number % len(_MARKERS)]
        ax.plot(across, numbers[0, own], marker=marker, color=colour, label=_series_name(rows, traces, own[0]))
    if not is_numeric:
        step = -(-len(marks) // _MOST_LABELS)
        labels = Key(key.levels, np.arange(len(marks))).labels()
        ax.set_xticks(marks[::step], [shortened(label, 20) for label in labels[::step]])
    if traces:
        ax.legend(frameon=False, fontsize=9)
    return ax
