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
    from matplotlib.transforms import Transform

# In points.
_FONT = 7.5
_LINE = 10
_ASIDE = 9
_LONGEST = 70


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
