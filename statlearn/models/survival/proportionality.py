"""cox_zph(): whether each hazard ratio stays the same over time (Grambsch and Therneau 1994)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import one_of
from statlearn.base.types import Names
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.distributions import chi_square_tail
from statlearn.inference.estimates import Estimates
from statlearn.models.survival.plots import coefficient_over_time
from statlearn.output.axes import several
from statlearn.output.table_result import TableResult
from statlearn.solvers.partial_likelihood import Hazards
from statlearn.solvers.risk_sets import RiskSets

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Transform = Literal["km", "rank", "identity", "log"]

_MOST_PANELS = 24


def schoenfeld(hazards: Hazards) -> tuple[Index, Matrix]:
    """The events, by stratum and time, with each one's columns less their mean in its risk set."""
    sets = hazards.likelihood.sets
    events = np.flatnonzero(sets.is_event)
    events = events[np.lexsort([sets.order[events], sets.last[events]])]
    return events, hazards.x[events] - hazards.slot_means[sets.last[events]]


def _transformed(sets: RiskSets, y: Matrix, transform: Transform) -> Vector:
    """A function of each slot's time. `y` holds the rows' times, whatever their strata."""
    times = np.where(sets.is_opening, y[:, -2].max(), sets.times)
    if transform == "log" and times.min() <= 0:
        raise ValueError('transform="log" needs positive times. Use "km".')
    if transform in ("identity", "log"):
        return times if transform == "identity" else np.log(times)
    whole = RiskSets.of(y)
    slots = np.searchsorted(whole.times, times, "right") - 1
    if transform == "rank":
        return (np.cumsum(whole.leaving(None)) - (whole.leaving(None) - 1) / 2)[slots]
    return 1 - np.cumprod(1 - whole.events() / np.maximum(whole.at_risk(None), 1))[slots - 1]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CoxZph(TableResult):
    """Tests of proportional hazards. The numbers are in `table`. R: ``survival::cox.zph``."""

    _times: Vector
    _across: Vector  # those times, transformed
    _coefficients: pd.DataFrame  # the scaled Schoenfeld residuals, plus the estimates

    @public
    def plot(self, ax: "Axes | Sequence[Axes] | None" = None, *, select: Names | None = None) -> "list[Axes]":
        """Each coefficient over time: its scaled Schoenfeld residuals, smoothed, with a 95% band. R: ``plot.cox.zph``.

        Parameters
        ----------
        select : str or list of str, optional
            The coefficients to draw. By default, all.

        Returns
        -------
        list of Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.coxph("Surv(time, event) ~ black + white", sl.dataset("cats")).cox_zph().plot())
        2
        """
        names = list(self._coefficients) if select is None else np.ravel(select).tolist()
        if len(names) > _MOST_PANELS:
            raise ValueError(f"plot draws up to {_MOST_PANELS} coefficients, and there are {len(names)}. Use select=.")
        for name in names:
            one_of("select", name, self._coefficients)
        axes = several(ax, len(names))
        for own, name in zip(axes, names, strict=True):
            coefficient_over_time(own, name, self._times, self._across, self._coefficients[name].to_numpy())
        return axes


def proportionality_tests(
    hazards: Hazards,
    y: Matrix,
    estimates: Estimates,
    root: Matrix,
    blueprint: Blueprint,
    transform: Transform,
    terms: bool,
) -> CoxZph:
    """Score tests for adding each term times a function of time. `root` is that of the model's own covariance."""
    one_of("transform", transform, ("km", "rank", "identity", "log"))
    if not estimates.rank:
        raise ValueError("The model has no coefficients to test.")
    sets, kept, (events, residuals) = hazards.likelihood.sets, estimates.kept, schoenfeld(hazards)
    by_slot = _transformed(sets, y, transform)
    across = by_slot[sets.last[events]]
    if not np.ptp(across):
        raise ValueError("All the events are at one time, so no effect can be seen to change.")
    by_slot = (by_slot - across.mean()) / across.std()
    score = (hazards.likelihood.deaths[events] * by_slot[sets.last[events]]) @ residuals
    taken = hazards.information(by_slot) @ root
    variance, sizes = hazards.information(by_slot**2) - taken @ taken.T, np.linalg.norm(root, axis=1)
    owners = blueprint.assign[1:]
    tests = {label: kept[owners[kept] == number] for number, label in enumerate(blueprint.terms.labels, 1)}
    tests = (tests if terms else {estimates.names[j]: np.array([j]) for j in kept}) | {"GLOBAL": kept}
    rows = {}
    for label, own in tests.items():
        if len(own):
            scaled, block = score[own] * sizes[own], variance[np.ix_(own, own)] * np.outer(sizes[own], sizes[own])
            solved, _, df, _ = np.linalg.lstsq(block, scaled, 1e-10)
            rows[label] = scaled @ solved, df, chi_square_tail(scaled @ solved, df)
    scaled_residuals = estimates.values + hazards.likelihood.deaths.sum() * residuals @ root @ root.T
    return CoxZph(
        ["Tests of proportional hazards"],
        pd.DataFrame(list(rows.values()), list(rows), ["chisq", "df", "p"]),
        ["A small p-value says that the term's hazard ratio changes over time."],
        _times=sets.times[sets.last[events]],
        _across=across,
        _coefficients=pd.DataFrame(scaled_residuals[:, kept], columns=[estimates.names[j] for j in kept]),
    )
