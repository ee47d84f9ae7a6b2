"""Losses against complexity."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arrays import Vector
from statlearn.output.axes import BLUE, GREEN, GREY, VERMILION, plain, prepared, shortened
from statlearn.output.numbers import format_general

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SERIES = {"train": ("training", GREY), "cv": ("cross-validated", BLUE), "test": ("test", GREEN)}


def _window(table: pd.DataFrame, best: int, higher_is_better: bool) -> tuple[float, float]:
    """A range that shows the contenders, however far an overfitted candidate runs off."""
    values = table[[name for name in _SERIES if name in table]].to_numpy()
    finite = values[np.isfinite(values)]
    estimate, error = table["cv"].iloc[best], np.nan_to_num(table["se"].iloc[best])
    if not np.isfinite(estimate):
        estimate, error = finite.max(initial=0), 0
    low, high = finite.min(initial=estimate - error), finite.max(initial=estimate + error)
    if not higher_is_better:
        worst_training = table["train"].max()
        high = min(high, max(estimate + 3 * (estimate - low), estimate + 4 * error, 1.15 * worst_training))
    margin = 0.08 * (high - low) or 0.1 * abs(high) or 1
    return low - margin, high + margin


def _curves(ax: "Axes", table: pd.DataFrame, x: Vector, window: tuple[float, float]) -> None:
    for name, (label, colour) in _SERIES.items():
        if name in table:
            values = table[name].to_numpy()
            beyond = values > window[1]
            ax.plot(x, np.minimum(values, 3 * window[1] - 2 * window[0]), "o-", color=colour, markersize=4, label=label)
            ax.plot(x[beyond], np.full(beyond.sum(), window[1]), "^", color=colour, clip_on=False)
    inside = table["cv"] <= window[1]
    ax.errorbar(x[inside], table["cv"][inside], table["se"][inside], fmt="none", ecolor=BLUE, elinewidth=0.8, alpha=0.6)
    peaks = table[[name for name in _SERIES if name in table]].max()
    if peaks.max() > window[1]:
        note = f"▲ off the scale, up to {format_general(peaks.max(), 2)}"
        ax.set_title(note, loc="right", fontsize=9, color=_SERIES[peaks.idxmax()][1])


def _against_a_number(ax: "Axes", table: pd.DataFrame, window: tuple[float, float]) -> None:
    x = table.index.to_numpy(float)
    _curves(ax, table.iloc[np.argsort(x)], np.sort(x), window)
    is_geometric = x.min() > 0 and x.max() / x.min() > 50 and np.median(x) < x.max() / 4
    if is_geometric:
        ax.set_xscale("log")
    elif table.index.dtype.kind != "f":
        _whole_ticks(ax)
    ax.set_ylim(window)


def _whole_ticks(ax: "Axes") -> None:
    from matplotlib.ticker import MaxNLocator

    ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def _row_for_each(ax: "Axes", table: pd.DataFrame, names: Sequence[str], window: tuple[float, float]) -> None:
    y = np.arange(len(table))
    for name, (label, colour) in _SERIES.items():
        if name in table:
            beyond = table[name] > window[1]
            values = table[name].where(~beyond)
            errors = table["se"].where(~beyond) if name == "cv" else None
            ax.errorbar(values, y, xerr=errors, fmt="o", color=colour, markersize=5, elinewidth=1, label=label)
            ax.plot(np.full(beyond.sum(), window[1]), y[beyond], ">", color=colour, clip_on=False)
    ax.set_yticks(y, [shortened(name, 40) for name in names], fontsize=min(10, 240 / len(y)))
    ax.set(xlim=window, ylim=(len(y) - 0.4, -0.6))
    ax.grid(axis="y", color="#eeeeee")


def loss_plot(
    ax: "Axes | None",
    table: pd.DataFrame,
    names: Sequence[str],
    marks: Mapping[str, int],
    loss: str,
    higher_is_better: bool,
) -> "Axes":
    """A curve where the table's index is one number, and else a row for each candidate."""
    window, index = _window(table, marks["best"], higher_is_better), table.index
    if index.nlevels == 1 and index.name is not None and index.dtype.kind in "iuf":
        ax = prepared(ax, index.name, loss)
        _against_a_number(ax, table, window)
        points = {label: (index[place], table["cv"].iloc[place]) for label, place in marks.items()}
    else:
        ax = prepared(ax, loss, "")
        _row_for_each(ax, table, names, window)
        points = {label: (table["cv"].iloc[place], place) for label, place in marks.items()}
    for (label, point), marker in zip(points.items(), "os", strict=True):
        if label == "best" or marks[label] != marks["best"]:
            ax.plot(
                *point,
                marker,
                markersize=11,
                markerfacecolor="none",
                markeredgecolor=VERMILION,
                markeredgewidth=1.5,
                label=plain(f"{label}: ") + shortened(names[marks[label]]),
            )
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2, frameon=False, fontsize=9)
    return ax


def learning_plot(ax: "Axes | None", table: pd.DataFrame, loss: str, higher_is_better: bool) -> "Axes":
    ax = prepared(ax, "training rows", loss)
    window = _window(table, len(table) - 1, higher_is_better)
    _curves(ax, table, table.index.to_numpy(float), window)
    ax.set_ylim(window)
    ax.legend(frameon=False)
    return ax


def size_plot(ax: "Axes | None", criterion: pd.Series, errors: pd.Series | None, best: int | None) -> "Axes":
    ax = prepared(ax, "size", criterion.name)
    ax.errorbar(criterion.index, criterion, errors, fmt="o-", color=BLUE, markersize=4, elinewidth=0.8)
    if best is not None:
        ax.plot(best, criterion[best], "o", markersize=11, markerfacecolor="none", markeredgecolor=VERMILION)
    _whole_ticks(ax)
    return ax
