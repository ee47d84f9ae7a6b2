"""Panels of residuals, for a model that has no leverages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from statlearn.base.arrays import Vector
from statlearn.output.axes import BLUE, GREY, VERMILION, prepared
from statlearn.output.scatter import points, smoother, thinned

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def normal_quantiles(ax: Axes, values: Vector) -> None:
    ordered, shown = np.sort(values), thinned(len(values))
    quantiles = special.ndtri((shown + 0.5) / len(values))
    ax.plot(quantiles, ordered[shown], ".", color=BLUE, markersize=4)
    low, high = np.quantile(values, [0.25, 0.75])
    ax.axline((0, (low + high) / 2), slope=(high - low) / (2 * special.ndtri(0.75)), color=GREY, linestyle=":")


def residual_panels(axes: Sequence[Axes], eta: Vector, mu: Vector, y: Vector, residuals: Vector, response: str) -> None:
    first, second, third, fourth = axes
    normal_quantiles(prepared(first, "Normal quantiles", "Deviance residuals", "Q-Q residuals"), residuals)
    prepared(second, "Linear predictor", "Deviance residuals", "Residuals vs linear predictor")
    second.axhline(0, color=GREY, linestyle=":")
    points(second, eta, residuals)
    smoother(second, eta, residuals, robust=False)
    prepared(third, "Deviance residuals", "Rows", "Histogram of residuals").hist(residuals, 25, color=BLUE)
    points(prepared(fourth, "Fitted values", response, "Response vs fitted"), mu, y)
    fourth.axline((mu.mean(), mu.mean()), slope=1, color=VERMILION)
