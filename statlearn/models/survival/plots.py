"""Survival curves, and a coefficient over time."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import one_of
from statlearn.inference.distributions import critical_value
from statlearn.models.survival.curve import Curve
from statlearn.output.axes import COLOURS, GREY, VERMILION, plain, prepared, shortened
from statlearn.output.scatter import points, thinned

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES, _MOST_IN_TABLE = 12, 6
_MOST_STEPS, _MOST_MARKS = 2000, 200
_HEIGHTS = {"surv": "share without the event", "event": "share with the event", "cumhaz": "cumulative hazard"}
_STYLES = ("-", "--")
_SMOOTH_KNOTS = 4
_LABEL_CHARACTERS = 20
_HALF_A_DIGIT = 2.5  # in points


@np.errstate(divide="ignore", invalid="ignore")
def _heights(curve: Curve, fun: str) -> Matrix:
    """The curve and its band, with a first column for the start."""
    heights = np.column_stack([np.ones(3), [curve.surv, *curve.ends]])
    if fun != "cumhaz":
        return 1 - heights if fun == "event" else heights
    apart = np.log(heights[0]) - np.log(heights[1:])  # the band keeps its distance, on the scale of hazards
    cumulative = np.append(0, curve.cumhaz)
    return np.vstack([cumulative, np.where(np.isfinite(apart), cumulative + apart, np.nan).clip(0)])


def _heading_and_labels(labels: Sequence[str]) -> tuple[str, Sequence[str]]:
    """Long labels give the variable's name up to the heading, so that their levels show whole."""
    variable = labels[0].partition("=")[0]
    are_of_one_variable = all(label.startswith(f"{variable}=") and label.count("=") == 1 for label in labels)
    if not are_of_one_variable or max(map(len, labels)) <= _LABEL_CHARACTERS:
        return "at risk", labels
    return f"at risk, by {variable}", [label.partition("=")[2] for label in labels]


def _numbers_at_risk(ax: "Axes", curves: Sequence[Curve]) -> None:
    low, high = ax.get_xlim()
    ticks = np.array([tick for tick in ax.get_xticks() if low <= tick <= high])
    write = partial(ax.annotate, textcoords="offset points", fontsize=8, va="top", annotation_clip=False)
    heading, labels = _heading_and_labels([curve.label for curve in curves])
    write(shortened(heading, 60), (0, 0), (0, -36), "axes fraction", color="#555555")
    digits = max(len(f"{curve.at_risk(ticks)[0]:,.0f}") for curve in curves)
    left = -10 - _HALF_A_DIGIT * digits  # clear of the first numbers, which may be centred on the edge
    for number, (curve, label) in enumerate(zip(curves, labels, strict=True)):
        down, colour = -48 - 11 * number, COLOURS[number]
        write(shortened(label, _LABEL_CHARACTERS), (0, 0), (left, down), "axes fraction", ha="right", color=colour)
        for tick, size in zip(ticks, curve.at_risk(ticks), strict=True):
            write(f"{size:,.0f}", (tick, 0), (0, down), ("data", "axes fraction"), ha="center", color=colour)


def _beginning(curve: Curve) -> float:
    return min(0, curve.time[0]) if curve.entries is None else curve.entries[:, 0].min()


def curves_plot(
    ax: "Axes | None", curves: Sequence[Curve], fun: str, bands: bool, marks: bool, at_risk: bool
) -> "Axes":
    one_of("fun", fun, _HEIGHTS)
    if len(curves) > _MOST_CURVES:
        raise ValueError(
            f"plot draws up to {_MOST_CURVES} curves, and there are {len(curves):,}. Merge groups, or use tidy()."
        )
    ax, start = prepared(ax, "time", _HEIGHTS[fun]), min(map(_beginning, curves))
    for number, curve in enumerate(curves):
        colour, times, heights = COLOURS[number % len(COLOURS)], np.append(start, curve.time), _heights(curve, fun)
        evenly_spaced = np.linspace(0, len(times) - 1, min(len(times), _MOST_STEPS)).astype(np.intp)
        shown = np.union1d(evenly_spaced, thinned(len(times)))
        style = _STYLES[number // len(COLOURS)]
        ax.step(times[shown], heights[0, shown], style, where="post", color=colour, label=plain(curve.label))
        if bands:
            lower, upper = heights[1:, shown]
            ax.fill_between(times[shown], lower, upper, step="post", color=colour, alpha=0.15, linewidth=0)
        if marks and len(censored := np.flatnonzero(curve.n_censor) + 1):
            censored = censored[:: len(censored) // _MOST_MARKS + 1]
            ax.plot(times[censored], heights[0, censored], "|", color=colour, markersize=6)
    ax.set_xlim(start, None)
    ax.set_ylim((0, None) if fun == "cumhaz" else (0, 1.02))  # type: ignore[arg-type]
    if len(curves) > 1:
        ax.legend(frameon=False, fontsize=9)
    if at_risk and len(curves) <= _MOST_IN_TABLE:
        _numbers_at_risk(ax, curves)
    return ax


def _smooth(x: Vector, y: Vector, grid: Vector) -> tuple[Vector, Vector]:
    """A natural spline by least squares, and its standard errors."""
    from scipy.interpolate import CubicSpline

    knots = np.unique(np.quantile(x, np.linspace(0, 1, min(_SMOOTH_KNOTS, max(len(x) - 1, 2)))))
    basis = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    weights = basis(grid) @ np.linalg.pinv(columns := basis(x))
    residuals = y - columns @ np.linalg.lstsq(columns, y)[0]
    return weights @ y, np.linalg.norm(weights, axis=1) * np.sqrt(residuals @ residuals / max(len(x) - len(knots), 1))


def coefficient_over_time(ax: "Axes", name: str, times: Vector, across: Vector, values: Vector) -> None:
    prepared(ax, "time", "log hazard ratio", name)
    grid, order = np.linspace(across.min(), across.max(), 40), np.argsort(times)
    curve, errors = _smooth(across, values, grid)
    reach = critical_value(0.95, np.inf) * errors
    points(ax, across, values, "#b5bcc4")
    ax.axhline(values.mean(), color=GREY, linestyle=":")
    ax.fill_between(grid, curve - reach, curve + reach, color=VERMILION, alpha=0.2, linewidth=0, zorder=3)
    ax.plot(grid, curve, color=VERMILION, zorder=4)
    ticks = np.unique([float(f"{time:.2g}") for time in np.interp(grid[2::7], across[order], times[order])])
    ax.set_xticks(np.interp(ticks, times[order], across[order]), [f"{tick:g}" for tick in ticks])
