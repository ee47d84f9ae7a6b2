"""Trees and loss curves."""

import textwrap
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.output.axes import BLUE, COLOURS, GREY, new_axes, plain, prepared, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABEL_WIDTH = 22
_SET_WIDTH = 19
_MOST_MARKED_EPOCHS = 50
_RANGE_FOR_LOG_SCALE = 50


def _across(numbers: Sequence[int]) -> dict[int, float]:
    """Leaves side by side, and each parent midway between its children. Parents come first."""
    leaves = [number for number in numbers if 2 * number not in numbers]
    places = {number: float(place) for place, number in enumerate(leaves)}
    for number in reversed(numbers):
        if number not in places:
            places[number] = (places[2 * number] + places[2 * number + 1]) / 2
    return places


def _in_lines(condition: str) -> str:
    """The column's name, and below it the rest. A set of levels may take two lines."""
    name, is_set, levels = condition.partition(" in {")
    if is_set:
        lines = textwrap.wrap("in {" + levels, _SET_WIDTH, max_lines=2, placeholder=" …}", break_on_hyphens=False)
        return "\n".join([shortened(name, _LABEL_WIDTH), *map(plain, lines)])
    for sign in (" <= ", " > ", " != ", " = "):
        name, found, rest = condition.rpartition(sign)
        if found:
            return f"{shortened(name, _LABEL_WIDTH)}\n{shortened(sign.lstrip() + rest, _LABEL_WIDTH)}"
    return plain(condition)


def _leaf_colours(values: Vector) -> Matrix:
    """A tint of each class's colour, or a blue that deepens with the number."""
    from matplotlib.colors import to_rgb

    if values.dtype.kind == "i":
        return 1 - 0.35 * (1 - np.array([to_rgb(COLOURS[value % len(COLOURS)]) for value in values]))
    strengths = 0.08 + 0.5 * (values - values.min()) / (np.ptp(values) or 1)
    return 1 - np.outer(strengths, 1 - np.array(to_rgb(BLUE)))


def tree_plot(ax: "Axes | None", boxes: Mapping[int, tuple[str, Sequence[str]]], values: Vector, title: str) -> "Axes":
    """`boxes` has each node's condition and lines of text; the children of k are 2k and 2k + 1.

    `values` colour the nodes: whole numbers as classes, and others by size.
    """
    across = _across(list(boxes))
    leaves = int(max(across.values())) + 1
    levels = max(boxes).bit_length()
    if ax is None:
        ax = new_axes(size=(max(6.8, 0.95 * leaves), max(4.4, 1.05 * levels)))[0]
    ax = prepared(ax, "", "", title)
    ax.set(xlim=(-0.6, leaves - 0.4), ylim=(levels - 0.55, -0.2))
    ax.set_axis_off()
    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi  # in points
    font_size = float(np.clip(min(width / leaves / 7.5, height / levels / 7), 4, 9))
    write = partial(ax.text, ha="center", va="center", fontsize=font_size)
    for (number, (condition, lines)), colour in zip(boxes.items(), _leaf_colours(values), strict=True):
        x, y = across[number], number.bit_length() - 1
        if number > 1:
            ax.plot([across[number // 2], x, x], [y - 1, y - 1, y], color=GREY, linewidth=1)
            write(x, y - 0.6, _in_lines(condition), bbox={"facecolor": "white", "edgecolor": "none", "pad": 1})
        if 2 * number not in boxes:
            box = {"boxstyle": "round", "facecolor": colour, "edgecolor": GREY}
            write(x, y + 0.05, "\n".join(shortened(line, 16) for line in lines), bbox=box)
    return ax


def loss_plot(ax: "Axes | None", epochs: Vector, losses: Vector, label: str) -> "Axes":
    ax = prepared(ax, "epoch", label, "Training loss")
    ax.plot(epochs, losses, color=BLUE, marker="o" if len(epochs) <= _MOST_MARKED_EPOCHS else None, markersize=3)
    if losses.min() > 0 and losses.max() > _RANGE_FOR_LOG_SCALE * losses.min():
        ax.set_yscale("log")
    ax.locator_params(axis="x", integer=True)
    return ax
