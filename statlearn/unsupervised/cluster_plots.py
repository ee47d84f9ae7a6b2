"""Clusters, the choice of their number, and dendrograms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.output.axes import BLUE, COLOURS, GREY, VERMILION, new_axes, prepared, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = "os^Dv"
_MOST_LABELS = 100
_MOST_IN_A_LEGEND = 15
_CROWD = 2000  # points


def _colour(cluster: int) -> str:
    return COLOURS[(cluster - 1) % len(COLOURS)]


def cluster_plot(ax: Axes | None, points: Matrix, clusters: Index, titles: Sequence[str]) -> Axes:
    """`clusters` count from 1. Each one's number marks its mean."""
    ax = prepared(ax, titles[0], titles[1], "Clusters")
    is_crowded = len(points) > _CROWD
    for number in range(1, clusters.max() + 1):
        own = points[clusters == number]
        style: dict[str, Any] = {
            "color": _colour(number),
            "marker": _MARKERS[(number - 1) % len(_MARKERS)],
            "linewidths": 0,
        }
        label = f"{number} (n = {len(own):,})"
        ax.scatter(own[:, 0], own[:, 1], s=4 if is_crowded else 24, alpha=0.7, label=label, **style)
        ring = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": _colour(number)}
        across, up = own.mean(axis=0)
        ax.text(across, up, str(number), ha="center", va="center", fontsize=9, bbox=ring)
    if clusters.max() <= _MOST_IN_A_LEGEND:
        ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), markerscale=2.5 if is_crowded else 1)
    return ax


def silhouette_plot(ax: Axes | None, numbers: Index, widths: Vector, chosen: int) -> Axes:
    ax = prepared(ax, "number of clusters", "mean silhouette width", f"Chosen: k = {chosen}")
    ax.plot(numbers, widths, color=BLUE, marker="o")
    ax.plot(chosen, widths[numbers == chosen], color=VERMILION, marker="o", markersize=9)
    ax.locator_params("x", integer=True)
    return ax


def dendrogram_plot(
    ax: Axes | None, linkage: Matrix, order: Index, labels: Sequence[object], clusters: Index | None, title: str
) -> Axes:
    """`linkage` is in scipy's form, and `order` has the rows from left to right."""
    from matplotlib.collections import LineCollection

    n = len(order)
    is_labelled = n <= _MOST_LABELS
    if ax is None:
        ax = new_axes(size=(max(6.8, 0.15 * n) if is_labelled else 6.8, 4.8))[0]
    prepared(ax, "", "height", title).spines["bottom"].set_visible(False)
    across = np.empty(2 * n - 1)
    heights = np.concatenate([np.zeros(n), linkage[:, 2]])
    across[order] = np.arange(n)
    groups = [0] * n if clusters is None else list(clusters)  # 0 for a group that spans clusters
    arches = []
    for joined, (left, right) in enumerate(linkage[:, :2].astype(np.intp), n):
        across[joined] = (across[left] + across[right]) / 2
        groups.append(groups[left] if groups[left] == groups[right] else 0)
        arches.append(np.column_stack([across[[left, left, right, right]], heights[[left, joined, joined, right]]]))
    spanning = BLUE if clusters is None else GREY
    colours = [_colour(group) if group else spanning for group in groups]
    ax.add_collection(LineCollection(arches, colors=colours[n:], linewidths=1.2 if is_labelled else 0.6))
    ax.set(xlim=(-1, n), ylim=(0, 1.03 * heights.max() or 1))
    shown = order if is_labelled else order[:0]
    ax.set_xticks(across[shown], [shortened(labels[row], 20) for row in shown], rotation=90, fontsize=7.5)
    ax.tick_params(axis="x", length=0)
    if clusters is not None:
        for row, text in zip(shown, ax.get_xticklabels(), strict=True):
            text.set_color(colours[row])
    return ax
