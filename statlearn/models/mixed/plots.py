"""The caterpillar plot of random effects."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arrays import Vector
from statlearn.inference.distributions import critical_value
from statlearn.output.axes import BLUE, GREY, prepared, shortened
from statlearn.output.scatter import thinned

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELS, _MOST_LEVELS = 30, 300


def caterpillar(ax: "Axes", group: str, effects: pd.Series, errors: Vector) -> None:
    ranks = thinned(len(effects), _MOST_LEVELS)
    shown = np.argsort(effects.to_numpy(), kind="stable")[ranks]
    values, reach = effects.to_numpy()[shown], critical_value(0.95, np.inf) * errors[shown]
    is_labelled = len(effects) <= _MOST_LABELS
    prepared(ax, "effect, with 95% interval", group if is_labelled else f"{group}, in order", effects.name)
    ax.axvline(0, color=GREY, linestyle=":", linewidth=1)
    ax.hlines(ranks + 1, values - reach, values + reach, BLUE, linewidth=1, alpha=1 if is_labelled else 0.3)
    ax.plot(values, ranks + 1, "o", color=BLUE, markersize=4 if is_labelled else 1.5)
    if is_labelled:
        ax.set_yticks(ranks + 1, [shortened(label, 20) for label in effects.index[shown]], fontsize=7)
