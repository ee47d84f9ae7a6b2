"""How columns vary together: scree plots, biplots and dependency graphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.output.axes import BLUE, GREY, VERMILION, new_axes, prepared, shortened, spread_apart
from statlearn.output.point_labels import label_crowd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELS = 60
_MOST_ARROWS = 12
_MOST_LEVEL_LABELS = 16  # around a circle; more are set along its radii


def scree_plot(ax: Axes | None, shares: Vector) -> Axes:
    ax = prepared(ax, "component", "% of the variance", "Scree plot")
    numbers = np.arange(1, len(shares) + 1)
    ax.bar(numbers, 100 * shares, color=BLUE, label="each")
    ax.plot(numbers, 100 * shares.cumsum(), color=VERMILION, marker="o", label="cumulative")
    ax.set_ylim(0, 104)
    ax.locator_params("x", integer=True)
    ax.legend(frameon=False, loc="center right")
    return ax


def biplot(
    ax: Axes | None,
    scores: Matrix,
    rows: Sequence[object],
    loadings: Matrix,
    names: Sequence[str],
    titles: Sequence[str],
) -> Axes:
    """Both axes have one scale, so that angles and distances can be read. The arrows are stretched alike."""
    lengths = np.hypot(*loadings.T)
    shown = np.argsort(-lengths)[:_MOST_ARROWS]
    title = "Biplot"
    if len(shown) < len(names):
        title += f", with the {len(shown)} longest of {len(names):,} arrows"
    ax = prepared(new_axes(size=(7.2, 6))[0] if ax is None else ax, titles[0], titles[1], title)
    ax.scatter(scores[:, 0], scores[:, 1], s=9 if len(scores) < 2000 else 2, color=BLUE, alpha=0.6, linewidths=0)
    reach = 0.75 * np.hypot(*scores.T).max() or 1
    tips = loadings[shown] * 0.9 * reach / lengths.max()
    texts = tips * 1.04
    for half in (tips[:, 0] < 0, tips[:, 0] >= 0):
        if half.any():
            texts[half, 1] = spread_apart(texts[half, 1], 0.035 * max(np.ptp(scores, axis=0).max(), reach))
    for j, tip, place in zip(shown, tips, texts, strict=True):
        ax.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": VERMILION, "shrinkA": 0, "shrinkB": 0})
        ax.plot(*np.column_stack([tip, place]), color=GREY, linewidth=0.5)
        side = "left" if tip[0] >= 0 else "right"
        ax.text(place[0], place[1], shortened(names[j], 20), color=VERMILION, va="center", ha=side)
    if len(rows) <= _MOST_LABELS:
        label_crowd(ax, scores, rows, BLUE)
    ax.update_datalim(texts * [1.3, 1.05])
    ax.axhline(0, color=GREY, linewidth=0.5)
    ax.axvline(0, color=GREY, linewidth=0.5)
    ax.set_aspect("equal", "datalim")
    ax.autoscale_view()
    return ax


def _bowed(start: Vector, end: Vector) -> Matrix:
    """A curve between two points on the unit circle, bent inwards so that it clears the points between them."""
    along = np.linspace(0, 1, 25)[:, None]
    gap = np.hypot(*(end - start))
    control = (start + end) / 2 * max(0.8 - 0.5 * gap, 0)
    return (1 - along) ** 2 * start + 2 * along * (1 - along) * control + along**2 * end


def _label_style(x: float, angle: float, is_crowded: bool) -> dict[str, Any]:
    """For a label that runs away from the unit circle, and is never upside down."""
    side = "left" if x >= 0 else "right"
    if is_crowded:
        return {"ha": side, "rotation": angle if x >= 0 else angle + 180, "fontsize": 7}
    return {"ha": "center" if abs(x) < 0.1 else side}


def graph_plot(ax: Axes | None, names: Sequence[str], partial: Matrix) -> Axes:
    from matplotlib.lines import Line2D
    from scipy.cluster.hierarchy import leaves_list, linkage

    ax = prepared(new_axes(size=(6.8, 6))[0] if ax is None else ax, "", "", "Partial correlations")
    pairs = np.triu_indices(len(names), 1)
    # Strongly tied columns become neighbours, so that few edges cross.
    order = leaves_list(linkage(1 - np.abs(partial[pairs]), "average", optimal_ordering=True))
    angles = np.pi / 2 - 2 * np.pi * np.argsort(order) / len(names)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    for i, j in zip(*np.nonzero(np.triu(partial, 1)), strict=True):
        size = abs(partial[i, j])
        is_positive = partial[i, j] > 0
        style: dict[str, Any] = {
            "color": BLUE if is_positive else VERMILION,
            "linestyle": "-" if is_positive else (0, (2, 1)),
        }
        ax.plot(*_bowed(places[i], places[j]).T, linewidth=0.9 + 7 * size, alpha=min(0.65 + size, 0.9), **style)
    ax.scatter(places[:, 0], places[:, 1], s=min(2500 / len(names), 110), color="white", edgecolors="black", zorder=3)
    for name, angle, (x, y) in zip(names, np.degrees(angles), places, strict=True):
        style = _label_style(x, angle, is_crowded=len(names) > _MOST_LEVEL_LABELS)
        ax.text(1.1 * x, 1.1 * y, shortened(name, 20), va="center", rotation_mode="anchor", **style)
    keys = [Line2D([], [], color=BLUE), Line2D([], [], color=VERMILION, linestyle=(0, (2, 1)))]
    ax.legend(keys, ["positive", "negative"], frameon=False, loc="lower right")
    ax.set(xlim=(-1.7, 1.7), ylim=(-1.5, 1.5), aspect="equal")
    ax.set_axis_off()
    return ax
