"""Trees, importance and loss curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.output.axes import BLUE, COLOURS, GREY, new_axes, plain, prepared, shortened


def _across(numbers: Sequence[int]) -> dict[int, float]:
    """Leaves side by side, and each parent midway between its children. Parents come first."""
    leaves = [number for number in numbers if 2 * number not in numbers]
    places = {number: float(place) for place, number in enumerate(leaves)}
    for number in reversed(numbers):
        if number not in places:
            places[number] = (places[2 * number] + places[2 * number + 1]) / 2
    return places


def _in_two_lines(condition: str) -> str:
    for sign in (" <= ", " > ", " in {", " != ", " = "):
        name, found, rest = condition.rpartition(sign)
        if found:
            return f"{shortened(name, 22)}\n{shortened(sign.lstrip() + rest, 22)}"
    return plain(condition)


def tree_plot(ax: Any, boxes: Mapping[int, tuple[str, Sequence[str]]], values: Vector, title: str) -> Any:
    """`boxes` has each node's condition and lines of text; the children of k are 2k and 2k + 1.

    `values` colour the nodes: whole numbers as classes, and others by size.
    """
    from matplotlib.colors import to_rgb

    across = _across(list(boxes))
    leaves, depth = int(max(across.values())) + 1, max(boxes).bit_length() - 1
    ax = new_axes(size=(max(6.8, 0.95 * leaves), max(4.4, 1.05 * (depth + 1))))[0] if ax is None else ax
    prepared(ax, "", "", title).set(xlim=(-0.6, leaves - 0.4), ylim=(depth + 0.45, -0.2))
    ax.set_axis_off()
    width, height = ax.bbox.size * 72 / ax.figure.dpi
    size = float(np.clip(min(width / leaves / 7.5, height / (depth + 1) / 7), 4, 9))
    for (number, (condition, lines)), value in zip(boxes.items(), values, strict=True):
        x, y = across[number], number.bit_length() - 1
        style = {"ha": "center", "va": "center", "fontsize": size}
        if number > 1:
            ax.plot([across[number // 2], x, x], [y - 1, y - 1, y], color=GREY, linewidth=1)
            label = _in_two_lines(condition)
            ax.text(x, y - 0.6, label, bbox={"facecolor": "white", "edgecolor": "none", "pad": 1}, **style)
        if 2 * number not in boxes:
            is_class = values.dtype.kind == "i"
            colour = np.array(to_rgb(COLOURS[value % len(COLOURS)] if is_class else BLUE))
            depth_of_colour = 0.35 if is_class else 0.08 + 0.5 * (value - values.min()) / (np.ptp(values) or 1)
            box = {"boxstyle": "round", "facecolor": 1 - depth_of_colour * (1 - colour), "edgecolor": GREY}
            ax.text(x, y + 0.05, "\n".join(shortened(line, 16) for line in lines), bbox=box, **style)
    return ax


def importance_plot(ax: Any, terms: Sequence[str], means: Vector, errors: Vector, label: str) -> Any:
    ax = prepared(ax, label, "", "Permutation importance")
    places = np.arange(len(terms))
    ax.barh(places, means, xerr=errors, color=BLUE, ecolor=GREY, height=0.7)
    ax.set_yticks(places, [shortened(term) for term in terms])
    ax.set_ylim(len(terms) - 0.4, -0.6)
    return ax


def loss_plot(ax: Any, epochs: Vector, losses: Vector, label: str) -> Any:
    ax = prepared(ax, "epoch", label, "Training loss")
    ax.plot(epochs, losses, color=BLUE, marker="o" if len(epochs) <= 50 else None, markersize=3)
    if losses.min() > 0 and losses.max() > 50 * losses.min():
        ax.set_yscale("log")
    ax.xaxis.get_major_locator().set_params(integer=True)
    return ax
