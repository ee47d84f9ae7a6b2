"""Pictures of a penalised path."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.output.axes import COLOURS, GREY, plain, prepared, shortened, spread_apart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELS = 14


def _lambda_axis(ax: "Axes", lambdas: Vector, sizes: Index) -> None:
    """Lambda falls from left to right, as the models grow; their sizes run along the top."""
    ax.set_xscale("log")
    ax.xaxis.set_inverted(True)
    marks = np.unique(np.linspace(0, len(lambdas) - 1, 8).round().astype(int))
    top = ax.secondary_xaxis("top")
    top.set_xticks(lambdas[marks], [str(sizes[mark]) for mark in marks], fontsize=9)
    top.minorticks_off()
    top.set_xlabel("non-zero coefficients", fontsize=9)


def path_plot(
    ax: "Axes | None", lambdas: Vector, curves: Matrix, names: Sequence[str], y_label: str, title: str = ""
) -> "Axes":
    """`curves` is lambdas x names. The largest are coloured and named."""
    from matplotlib.collections import LineCollection

    ax = prepared(ax, "λ", y_label, title)
    shown = lambdas > 0
    lambdas, curves = lambdas[shown], curves[shown]
    order = np.argsort(-np.abs(curves).max(axis=0), kind="stable")
    named, rest = order[:_MOST_LABELS], order[_MOST_LABELS:]
    ax.add_collection(
        LineCollection([np.column_stack([lambdas, curves[:, j]]) for j in rest], colors=GREY, linewidths=0.5, alpha=0.5)
    )
    ax.axhline(0, color="black", linewidth=0.6)
    lines = [
        ax.plot(
            lambdas,
            curves[:, j],
            color=COLOURS[k % len(COLOURS)],
            label=plain(names[j]),
            marker="o" if len(lambdas) == 1 else "",
        )[0]
        for k, j in enumerate(named)
    ]
    _lambda_axis(ax, lambdas, (curves != 0).sum(axis=1))
    ax.margins(x=0)
    heights = spread_apart(curves[-1, named], np.ptp(ax.get_ylim()) / 20) if len(named) else np.empty(0)
    for line, j, height in zip(lines, named, heights, strict=True):
        ax.annotate(
            shortened(names[j]),
            (lambdas[-1], curves[-1, j]),
            (1.04, height),
            textcoords=("axes fraction", "data"),
            color=line.get_color(),
            fontsize=8.5,
            va="center",
            arrowprops={"arrowstyle": "-", "color": line.get_color(), "linewidth": 0.5, "relpos": (0, 0.5)},
        )
    return ax


def cv_plot(
    ax: "Axes | None",
    curves: Mapping[str, tuple[Vector, Vector]],
    chosen: str,
    errors: Vector,
    sizes: Index,
    marks: Mapping[str, float],
    loss: str,
) -> "Axes":
    """Each curve is (lambdas, losses). The chosen one has error bars."""
    ax = prepared(ax, "λ", f"cross-validated {loss}")
    for k, (label, (lambdas, losses)) in enumerate(curves.items()):
        shown, colour = lambdas > 0, COLOURS[k % len(COLOURS)]
        if label == chosen:
            ax.errorbar(
                lambdas[shown],
                losses[shown],
                errors[shown],
                fmt="o",
                markersize=3,
                color=colour,
                ecolor="#c4c4c4",
                elinewidth=1,
                label=label,
            )
            _lambda_axis(ax, lambdas[shown], sizes[shown])
        else:
            ax.plot(lambdas[shown], losses[shown], color=colour, linewidth=1, label=label)
    for (label, value), style in zip(marks.items(), ("--", ":"), strict=True):
        ax.axvline(value, color="black", linestyle=style, linewidth=1, label=f"{label} = {value:.3g}")
    ax.legend(frameon=True, framealpha=0.9, edgecolor="none", fontsize=9)
    return ax
