"""Names beside a few points, kept clear of one another."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Matrix
from statlearn.output.axes import GREY, shortened, spread_apart

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import RendererBase
    from matplotlib.text import Annotation, Text
    from matplotlib.transforms import Transform

# In points.
_FONT = 7.5
_LINE = 10
_ASIDE = 9
_LONGEST = 70
_AROUND = (  # a label's offset from its point, and its alignment
    ((0, 2), "center", "bottom"),
    ((0, -2), "center", "top"),
    ((3, 0), "left", "center"),
    ((-3, 0), "right", "center"),
    ((2, 2), "left", "bottom"),
    ((-2, 2), "right", "bottom"),
    ((2, -2), "left", "top"),
    ((-2, -2), "right", "top"),
)


def _anchor(ax: Axes, points: Matrix, which: int, side: int, renderer: RendererBase) -> Transform:
    """Where one label goes. It is found at each drawing, since the limits and the layout change until then."""
    from matplotlib.transforms import Affine2D

    scale = ax.figure.dpi / 72
    line = _LINE * scale
    across, up = ax.transData.transform(points).T
    heights = spread_apart(up, line)
    steps = line * np.argsort(np.argsort(heights))
    heights = np.clip(heights - steps, ax.bbox.y0 + line / 2, ax.bbox.y1 - line / 2 - steps.max()) + steps
    in_the_way = (np.abs(up - heights[which]) < line) & (np.abs(across - across[which]) < _LONGEST * scale)
    start = side * np.max(side * across[in_the_way], initial=side * across[which])
    return Affine2D().translate(start + side * _ASIDE * scale, heights[which])


def label_points(ax: Axes, points: Matrix, labels: Sequence[object]) -> None:
    """Each label has a line of its own, and a stroke that leads to its point."""
    finite = np.flatnonzero(np.isfinite(points).all(axis=1))
    middle = np.mean(ax.get_xlim())
    for which, row in enumerate(finite.tolist()):
        side = -1 if points[row, 0] > middle else 1
        stroke = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "relpos": (float(side < 0), 0.5)}
        label = ax.annotate(
            shortened(labels[row], 18),
            tuple(points[row]),
            (0, 0),
            textcoords=partial(_anchor, ax, points[finite], which, side),
            ha="right" if side < 0 else "left",
            va="center",
            fontsize=_FONT,
            arrowprops=stroke | {"patchA": None},
        )
        label.set_in_layout(False)


def _place_clear(labels: Sequence[Annotation], others: Sequence[Text], renderer: RendererBase) -> None:
    from matplotlib.text import Text

    taken = [Text.get_window_extent(text, renderer) for text in others if text.get_text()]
    for label in labels:
        label.set_visible(True)
        for offset, across, up in _AROUND:
            label.set(position=offset, horizontalalignment=across, verticalalignment=up)
            box = label.get_window_extent(renderer)
            if label.figure.bbox.count_contains(box.get_points()) == 2 and not box.count_overlaps(taken):
                taken.append(box)
                break
        else:
            label.set_visible(False)


def label_crowd(ax: Axes, points: Matrix, labels: Sequence[object], colour: str) -> None:
    """Each label takes a free side of its point, clear of the text already there. With no side free, it is left out."""
    from matplotlib.artist import Artist

    others = list(ax.texts)
    texts = [
        ax.annotate(shortened(label, 20), tuple(point), (0, 0), textcoords="offset points", fontsize=7, color=colour)
        for label, point in zip(labels, points, strict=True)
    ]
    for text in texts:
        text.set_in_layout(False)
    placer = ax.add_artist(Artist())  # drawn before the labels, once the limits and the layout are settled
    placer.set(zorder=0, in_layout=False)
    placer.draw = partial(_place_clear, texts, others)  # type: ignore[method-assign]
