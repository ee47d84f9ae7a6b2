"""ROC and calibration curves."""

from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Vector
from statlearn.output.axes import BLUE, COLOURS, GREY, plain, prepared
from statlearn.output.scatter import thinned


def roc_plot(ax: Any, false_alarms: Vector, hits: Vector, label: str) -> Any:
    ax = prepared(ax, "false positive rate (1 − specificity)", "true positive rate (sensitivity)")
    shown = thinned(len(hits))
    earlier = len(ax.get_legend_handles_labels()[0])
    ax.plot(false_alarms[shown], hits[shown], color=COLOURS[earlier % len(COLOURS)], label=plain(label))
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    ax.set_aspect("equal")
    ax.legend(frameon=False, loc="lower right", fontsize=9)
    return ax


def calibration_plot(ax: Any, table: pd.DataFrame) -> Any:
    ax, observed = prepared(ax, "predicted probability", "observed rate"), table["observed"]
    reach = np.maximum([observed - table["lower"], table["upper"] - observed], 0)
    ax.errorbar(table["predicted"], observed, reach, fmt="o-", color=BLUE, markersize=4, linewidth=1)
    top = max(table["upper"].max(), table["predicted"].max())
    ax.plot([0, top], [0, top], color=GREY, linestyle=":", linewidth=1)
    ax.set_aspect("equal")
    return ax
