"""What all plots share. matplotlib is imported only when something is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9")
BLUE, VERMILION, GREEN = COLOURS[:3]
GREY = "#8a8a8a"


def plain(text: object) -> str:
    """A user's label, safe from being read as mathematics or, in a legend, as a hidden entry."""
    text = str(text).replace("$", r"\$")
    return " " + text if text.startswith("_") else text


def abridged(text: object, most: int) -> str:
    text = str(text)
    return text if len(text) <= most else f"{text[: most - 11]}…{text[-10:]}"


def shortened(text: object, most: int = 32) -> str:
    """Abridged and plain, and so not for `prepared`, which makes its labels plain itself."""
    return plain(abridged(text, most))


def new_axes(count: int = 1, columns: int = 2, size: tuple[float, float] = (6.8, 4.4)) -> list[Axes]:
    from matplotlib import pyplot

    columns = min(columns, count)
    rows = -(-count // columns)
    scale = 1 if count == 1 else 0.72
    figure = pyplot.figure(figsize=(size[0] * columns * scale, size[1] * rows * scale), layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def prepared(ax: Axes | None, x: object, y: object, title: object = "") -> Axes:
    """The axes, or new ones, with these labels."""
    ax = new_axes()[0] if ax is None else ax
    ax.set_xlabel(plain(x))
    ax.set_ylabel(plain(y))
    ax.set_title(plain(title), loc="left", fontsize=11)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def mark_dates(axis: Axis) -> None:
    """For an axis of days since 1970."""
    from matplotlib import dates

    axis.set_major_locator(locator := dates.AutoDateLocator())
    axis.set_major_formatter(dates.ConciseDateFormatter(locator))


def spread_apart(positions: Vector, gap: float) -> Vector:
    """The nearest positions, in the same order, that are at least `gap` apart."""
    from scipy.optimize import isotonic_regression

    order = np.argsort(positions)
    steps = gap * np.arange(len(positions))
    moved = np.empty(len(positions))
    moved[order] = isotonic_regression(positions[order] - steps).x + steps
    return moved


def several(axes: Axes | Sequence[Axes] | np.ndarray | None, count: int, columns: int = 2) -> list[Axes]:
    """The axes for a plot of `count` panels: those given, or else a new figure's."""
    panels = new_axes(count, columns) if axes is None else list(np.array(axes, object).flat)
    if len(panels) != count:
        raise ValueError(f"This plot has {count} panels, and ax= holds {len(panels)}.")
    return panels
