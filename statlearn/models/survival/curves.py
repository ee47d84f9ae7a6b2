"""What survfit returns: some survival curves, and their summary at chosen times."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import finite, public
from statlearn.base.arrays import Matrix, Vector
from statlearn.models.survival.curve import Curve
from statlearn.models.survival.plots import curves_plot
from statlearn.output.document import Block, Heading, note_blocks
from statlearn.output.grids import frame_grid
from statlearn.output.savable import Savable
from statlearn.output.table_result import TableResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PRINTED = 60


def _joined(parts: Sequence[Vector], side_by_side: bool) -> Matrix:
    return np.column_stack(parts) if side_by_side else np.concatenate(parts)


class _Fields:
    """R's fields. Curves that share their times stand side by side, and others one after another."""

    def _field(self, name: str) -> Matrix:
        raise NotImplementedError

    @property
    def time(self) -> Vector:
        """The times."""
        return self._field("time")

    @property
    def n_risk(self) -> Vector:
        """The number at risk just before each."""
        return self._field("n.risk")

    @property
    def n_event(self) -> Vector:
        """The number of events since the time before."""
        return self._field("n.event")

    @property
    def n_censor(self) -> Vector:
        """The number censored since then."""
        return self._field("n.censor")

    @property
    def surv(self) -> Matrix:
        """The chance of no event so far."""
        return self._field("surv")

    @property
    def std_err(self) -> Matrix:
        """As in R: in a summary, the standard error of `surv`; in the curves themselves, that of its logarithm."""
        return self._field("std.err")

    @property
    def lower(self) -> Matrix:
        """The lower end of the interval for `surv`."""
        return self._field("lower")

    @property
    def upper(self) -> Matrix:
        """The upper end."""
        return self._field("upper")

    @property
    def cumhaz(self) -> Matrix:
        """The cumulative hazard: Nelson and Aalen's estimate."""
        return self._field("cumhaz")


def _field_of(parts: Sequence[dict[str, Vector]], name: str, side_by_side: bool) -> Matrix:
    is_shared = side_by_side and name.startswith(("time", "n."))
    return parts[0][name].copy() if is_shared else _joined([part[name] for part in parts], side_by_side)


def _long_table(curves: Sequence[Curve], parts: Sequence[dict[str, Vector]]) -> pd.DataFrame:
    labels = np.repeat([curve.label for curve in curves], [len(part["time"]) for part in parts])
    columns = {name: _field_of(parts, name, False) for name in parts[0]}
    return pd.DataFrame({"strata": labels, **columns} if curves[0].label else columns)


def _tidy_curves(table: pd.DataFrame) -> pd.DataFrame:
    names = {"surv": "estimate", "std.err": "std_error", "lower": "conf_low", "upper": "conf_high"}
    return table.rename(columns=lambda name: names.get(name, name.replace(".", "_")))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CurveSummary(_Fields, TableResult):
    """Survival curves at some times. `table` has a row for each curve and time. R: ``summary.survfit``."""

    _parts: Sequence[dict[str, Vector]]
    _side_by_side: bool

    def _field(self, name: str) -> Matrix:
        return _field_of(self._parts, name, self._side_by_side)

    def _shown(self) -> pd.DataFrame:
        return self._table.drop(columns=["n.censor", "cumhaz"])

    def _tidy_table(self) -> pd.DataFrame:
        return _tidy_curves(self._table)


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalCurves(_Fields, Savable):
    """The chance of no event by each time, in each group or for each new row. R: an object of class ``survfit``.

    Attributes
    ----------
    call : str
        The call that made the curves.
    notes : tuple of str
        Which status is the event, and any rows that were dropped.
    """

    call: str
    notes: Sequence[str]
    _curves: Sequence[Curve]
    _side_by_side: bool = False
    _is_predicted: bool = False  # a model's curves have no rows of their own to mark or to count

    @cached_property
    def _steps(self) -> list[dict[str, Vector]]:
        return [
            {"time": one.time, "n.risk": one.n_risk, "n.event": one.n_event, "n.censor": one.n_censor, "surv": one.surv}
            | {"std.err": one.std_err, "lower": one.ends[0], "upper": one.ends[1], "cumhaz": one.cumhaz}
            for one in self._curves
        ]

    def _field(self, name: str) -> Matrix:
        return _field_of(self._steps, name, self._side_by_side)

    @property
    def _labels(self) -> list[str]:
        return [curve.label or "all" for curve in self._curves]

    @property
    def strata(self) -> pd.Series:
        """The number of times in each curve."""
        return pd.Series([len(curve.time) for curve in self._curves], self._labels)

    @property
    def n(self) -> pd.Series:
        """The number of rows behind each curve."""
        return pd.Series([curve.records for curve in self._curves], self._labels)

    def _medians(self) -> pd.DataFrame:
        level = self._curves[0].level
        rows = [
            (one.records, one.n_risk.max(), one.n_event.sum(), *one.quantiles(0.5, to_last_time=False))
            for one in self._curves
        ]
        columns = ["records", "n.max", "events", "median", f"{level:g}LCL", f"{level:g}UCL"]
        return pd.DataFrame(rows, self._labels, columns)

    @property
    def table(self) -> pd.DataFrame:
        """Each curve's size, events, restricted mean, and median with its interval. R: ``summary(fit)$table``."""
        medians = self._medians()
        return pd.concat([medians.iloc[:, :3], self.rmean(), medians.iloc[:, 3:]], axis=1)

    @public
    def rmean(self, until: float | None = None) -> pd.DataFrame:
        """The mean time without the event, up to some time: the area under each curve. R: ``print(fit, rmean=)``.

        Parameters
        ----------
        until : float, optional
            By default, the last time in any curve.

        Returns
        -------
        DataFrame
            `rmean` and `se(rmean)`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.survfit("Surv(time, event) ~ black", sl.dataset("cats")).rmean(100)["rmean"].round(1).tolist()
        [52.7, 54.9]
        """
        until = max(curve.time[-1] for curve in self._curves) if until is None else finite("until", until)
        if until < min(curve.time[0] for curve in self._curves):
            raise ValueError(f"until={until:g} is before the first time in the data.")
        rows = [curve.restricted_mean(until) for curve in self._curves]
        return pd.DataFrame(rows, self._labels, ["rmean", "se(rmean)"])

    @public
    def quantile(self, probs: ArrayLike = (0.25, 0.5, 0.75)) -> pd.DataFrame:
        """The times by which some shares have had their event. R: ``quantile.survfit``.

        Parameters
        ----------
        probs : float or array
            The shares.

        Returns
        -------
        DataFrame
            `quantile`, `lower` and `upper`, for each curve and share. They are NaN where a curve never falls so far.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.survfit("Surv(time, event) ~ 1", sl.dataset("cats")).quantile()["quantile"].tolist()
        [21.0, 47.0, 97.0]
        """
        shares = np.ravel(probs).tolist()
        if not all(isinstance(share, int | float) and 0 < share <= 1 for share in shares):
            raise ValueError("probs must be shares above 0, and up to 1.")
        rows = [curve.quantiles(share) for curve in self._curves for share in shares]
        index = pd.MultiIndex.from_product([self._labels, shares], names=["strata", "share"])
        return pd.DataFrame(rows, index, ["quantile", "lower", "upper"])

    @public
    def summary(self, times: ArrayLike | None = None, *, extend: bool = False) -> CurveSummary:
        """The curves at some times. R: ``summary.survfit``.

        Parameters
        ----------
        times : float or array, optional
            By default, those of the events.
        extend : bool
            Whether to keep times after a curve's last row has left.

        Returns
        -------
        CurveSummary
            With `table`, and R's fields, such as `surv`, `std_err`, `lower` and `upper`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.survfit("Surv(time, event) ~ 1", sl.dataset("cats")).summary(times=[30, 90]).surv.round(2).tolist()
        [0.65, 0.27]
        """
        chosen = None if times is None else np.sort([finite("times", time) for time in np.ravel(times).tolist()])
        parts = [curve.at(chosen, extend) for curve in self._curves]
        notes = [*self.notes, f"Intervals: {100 * self._curves[0].level:g}%, of type {self._curves[0].conf_type}."]
        table = _long_table(self._curves, parts)
        return CurveSummary(["Survival", self.call], table, notes, _parts=parts, _side_by_side=self._side_by_side)

    def tidy(self) -> pd.DataFrame:
        """Every step of the curves, as a plain table. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            `time`, `n_risk`, `n_event`, `n_censor`, `estimate`, `conf_low`, `conf_high`, `cumhaz`, any `strata`, and
            `std_error`, which as in broom is that of the estimate's logarithm.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.survfit("Surv(time, event) ~ 1", sl.dataset("cats")).tidy())[:5]
        ['time', 'n_risk', 'n_event', 'n_censor', 'estimate']
        """
        return _tidy_curves(_long_table(self._curves, self._steps))

    @public
    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        fun: Literal["surv", "event", "cumhaz"] = "surv",
        conf_int: bool = True,
        marks: bool = True,
        at_risk: bool = True,
    ) -> "Axes":
        """The curves, with their bands, censoring marks and the numbers at risk. R: ``plot.survfit``.

        Parameters
        ----------
        fun : {"surv", "event", "cumhaz"}
            What to draw: survival, one less that, or the cumulative hazard.
        conf_int : bool
            Whether to draw pointwise intervals.
        marks : bool
            Whether to mark the times at which rows are censored.
        at_risk : bool
            Whether to write the numbers at risk beneath.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.survfit("Surv(time, event) ~ sex", sl.dataset("cats")).plot()
        """
        is_observed = not self._is_predicted
        return curves_plot(ax, self._curves, fun, conf_int, marks and is_observed, at_risk and is_observed)

    def _blocks(self) -> list[Block]:
        table = self._medians()
        if (table["records"] == table["n.max"]).all():
            table = table.drop(columns="n.max").rename(columns={"records": "n"})
        grid = frame_grid(table[:_MOST_PRINTED], labels=bool(self._curves[0].label))
        blocks: list[Block] = [Heading("Call:"), self.call, "", grid]
        if len(table) > _MOST_PRINTED:
            blocks.append(f"and {len(table) - _MOST_PRINTED:,} more curves, which are in .table")
        return [*blocks, *note_blocks(self.notes)]
