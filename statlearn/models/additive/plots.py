"""A panel for each smooth, and the panels of residuals."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.inference.parts import Parts
from statlearn.inference.training import TrainingRows
from statlearn.models.additive.covariates import Covariates
from statlearn.models.additive.smooths import Smooth
from statlearn.output.axes import BLUE, GREY, prepared
from statlearn.output.residual_plots import normal_quantiles
from statlearn.output.scatter import points, thinned
from statlearn.partitioned.partitions import Partitions
from statlearn.tables.values import raw

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE_POINTS, _SURFACE_POINTS = 200, 50
_MOST_TICKS = 1000
_TOO_FAR = 0.1  # from any row, as a share of the ranges; mgcv leaves a surface blank there
_BAND = 1.96  # standard errors


class Effect(NamedTuple):
    """A smooth, with its coefficients and the rows of their covariance's root."""

    smooth: Smooth
    beta: Vector
    root: Matrix
    edf: float

    @property
    def title(self) -> str:
        return f"{self.smooth.label}, edf {self.edf:.3g}"


def drawn_inputs(smooth: Smooth, parts: Parts[TrainingRows]) -> Matrix:
    """The smooth's variables and any `by`. Of rows on Dask, a sample that spans them, in its own level and in all."""
    inputs = parts.then(lambda rows: raw(rows.frame.specials[smooth.source].values))
    if not isinstance(inputs, Partitions):
        return inputs.pooled(lambda own: own)
    whole = Covariates(inputs, len(smooth.variables)).sample()
    if smooth.by_level is None:
        return whole
    in_level = inputs.then(lambda own: own[:, is_in] if (is_in := own[-1] == smooth.by_level).any() else None)
    return np.hstack([whole[:, whole[-1] != smooth.by_level], Covariates(in_level, len(smooth.variables)).sample()])


def _curve(ax: Axes, effect: Effect, x: Matrix, residuals: Vector | None, rug: bool) -> None:
    basis, grid = effect.smooth.basis, np.linspace(x.min(), x.max(), _CURVE_POINTS)
    prepared(ax, effect.smooth.variables[0], "effect on the linear predictor", effect.title)
    if residuals is not None:
        points(ax, x[0], basis.columns(x) @ effect.beta + residuals)
    columns = basis.columns(grid[None])
    curve, errors = columns @ effect.beta, np.linalg.norm(columns @ effect.root, axis=1)
    ax.axhline(0, color=GREY, linestyle=":", linewidth=1)
    ax.fill_between(grid, curve - _BAND * errors, curve + _BAND * errors, color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(grid, curve, color=BLUE)
    if rug:
        ticks = np.sort(x[0])[thinned(x.shape[1], _MOST_TICKS)]
        ax.vlines(ticks, 0, 0.025, GREY, linewidth=0.6, transform=ax.get_xaxis_transform())


def _surface(ax: Axes, effect: Effect, x: Matrix, in_all_levels: Matrix, rug: bool) -> None:
    """Over the first two variables, with any others at their medians. In its own level, one may not vary."""
    from scipy.spatial import KDTree

    names, medians = effect.smooth.variables, np.median(x[2:], axis=1)
    held = "".join(f"\nat {name} = {value:.3g}" for name, value in zip(names[2:], medians, strict=True))
    prepared(ax, names[0], names[1], effect.title + held)
    mesh = np.array(np.meshgrid(*(np.linspace(one.min(), one.max(), _SURFACE_POINTS) for one in in_all_levels[:2])))
    grid, ranges = mesh.reshape(2, -1), np.ptp(in_all_levels[:2], axis=1)
    heights = effect.smooth.basis.columns(np.vstack([grid, np.outer(medians, np.ones(grid.shape[1]))])) @ effect.beta
    heights[KDTree(x[:2].T / ranges).query(grid.T / ranges)[0] > _TOO_FAR] = np.nan
    heights, largest = heights.reshape(mesh.shape[1:]), np.nanmax(np.abs(heights))
    filled = ax.contourf(*mesh, heights, 10, cmap="RdBu_r", vmin=-1.3 * largest, vmax=1.3 * largest)
    ax.clabel(ax.contour(*mesh, heights, filled.levels, colors="#333333", linewidths=0.6), fontsize=8)
    if rug:
        ax.plot(*x[:2, :: x.shape[1] // _MOST_TICKS + 1], ".", color="#333333", markersize=1.5)


def smooth_panel(ax: Axes, effect: Effect, inputs: Matrix, residuals: Vector | None, rug: bool) -> None:
    """`residuals` are working ones, which are added to the curve."""
    smooth = effect.smooth
    if smooth.is_random:
        normal_quantiles(prepared(ax, "Normal quantiles", "effects", effect.title), effect.beta)
        return
    multipliers = smooth.multipliers(inputs)
    rows = slice(None) if smooth.by_level is None or multipliers is None else np.flatnonzero(multipliers)
    x = inputs[: len(smooth.variables), rows]
    if len(x) > 1:
        _surface(ax, effect, x, inputs, rug)
    else:  # a curve that multiplies a number is in other units than the residuals
        has_residuals = residuals is not None and (multipliers is None or smooth.by_level is not None)
        _curve(ax, effect, x, residuals[rows] if residuals is not None and has_residuals else None, rug)
