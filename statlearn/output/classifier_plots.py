"""ROC and calibration curves."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arrays import Vector
from statlearn.output.axes import BLUE, COLOURS, GREY, plain, prepared
from statlearn.output.scatter import thinned

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def roc_plot(ax: Axes | None, false_alarms: Vector, hits: Vector, label: str) -> Axes:
    ax = prepared(ax, "false positive rate (1 − specificity)", "true positive rate (sensitivity)")
    shown = thinned(len(hits))
    earlier = len(ax.get_legend_handles_labels()[0])
    ax.plot(false_alarms[shown], hits[shown], color=COLOURS[earlier % len(COLOURS)], label=plain(label))
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    ax.set_aspect("equal")
    ax.legend(frameon=False, loc="lower right", fontsize=9)
    return ax


def calibration_plot(ax: Axes | None, table: pd.DataFrame) -> Axes:
    ax = prepared(ax, "predicted probability", "observed rate")
    observed = table["observed"]
    reach = np.maximum([observed - table["lower"], table["upper"] - observed], 0)
    ax.errorbar(table["predicted"], observed, reach, fmt="o-", color=BLUE, markersize=4, linewidth=1)
    top = max(table["upper"].max(), table["predicted"].max())
    ax.plot([0, top], [0, top], color=GREY, linestyle=":", linewidth=1)
    ax.set_aspect("equal")
    return ax
