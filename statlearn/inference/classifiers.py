"""How good a classifier's probabilities are: ROC, confusion and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import warn
from statlearn.inference.distributions import critical_value
from statlearn.output.classifier_plots import calibration_plot, roc_plot
from statlearn.output.document import Block, Heading, Note, Printable
from statlearn.output.table_result import TableResult
from statlearn.resampling.losses import tallies

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_ROUNDING = 1e-12  # of a sum of weights


def trial_counts(weights: Vector | None, rows: int) -> Vector:
    """Whole weights count trials. Others only say how much each row matters, so they are scaled to average one."""
    if weights is None:
        return np.ones(rows)
    return weights * np.count_nonzero(weights) / weights.sum() if (weights % 1).any() else weights


@dataclass(frozen=True, eq=False, repr=False)
class Roc(Printable):
    """An ROC curve, with the area under it. R: ``pROC::roc``."""

    _scores: Vector  # distinct and increasing
    _events: Vector
    _others: Vector
    _notes: tuple[str, ...]

    @cached_property
    @np.errstate(all="ignore")
    def _delong(self) -> tuple[float, float]:
        events, others = self._events, self._others
        beaten = (np.cumsum(others) - others / 2) / others.sum()  # the share of others that an event there outranks
        beating = 1 - (np.cumsum(events) - events / 2) / events.sum()
        area = events @ beaten / events.sum()
        variance = sum(
            own @ (shares - area) ** 2 / own.sum() / (own.sum() - 1)
            for own, shares in ((events, beaten), (others, beating))
        )
        return float(area), float(np.sqrt(variance))

    @property
    def auc(self) -> float:
        """The chance that an event outranks another row, with ties counted half."""
        return self._delong[0]

    @property
    def se(self) -> float:
        """DeLong's standard error of the AUC."""
        return self._delong[1]

    @public
    def confint(self, level: float = 0.95) -> pd.Series:
        """DeLong's interval for the AUC. R: ``pROC::ci.auc``.

        Returns
        -------
        Series
            `lower` and `upper`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").roc().confint().round(2).tolist()
        [0.9, 0.95]
        """
        reach = critical_value(level, np.inf) * self.se
        return pd.Series(np.clip([self.auc - reach, self.auc + reach], 0, 1), ["lower", "upper"], name="DeLong")

    @property
    def table(self) -> pd.DataFrame:
        """The sensitivity and specificity at each threshold. A row is called an event above it."""
        with np.errstate(all="ignore"):
            missed, cleared = (np.append(0, np.cumsum(own)) / own.sum() for own in (self._events, self._others))
        return pd.DataFrame(
            {"threshold": np.append(-np.inf, self._scores), "sensitivity": 1 - missed, "specificity": cleared}
        )

    def tidy(self) -> pd.DataFrame:
        """The curve as a plain table. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            The same as `table`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").roc().tidy())
        ['threshold', 'sensitivity', 'specificity']
        """
        return self.table

    @public
    def plot(self, ax: "Axes | None" = None, *, label: str = "") -> "Axes":
        """Draw the curve. R: ``plot(roc)``.

        Parameters
        ----------
        label : str
            The curve's name in the legend, for comparing several on one `ax`.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").roc().plot(label="weight")
        """
        table = self.table
        legend = f"{label}: AUC {self.auc:.3f}" if label else f"AUC {self.auc:.3f}"
        return roc_plot(ax, 1 - table["specificity"].to_numpy(), table["sensitivity"].to_numpy(), legend)

    def _blocks(self) -> list[Block]:
        lower, upper = self.confint()
        counts = f"{self._events.sum():,.6g} events and {self._others.sum():,.6g} others"
        return [
            Heading("ROC curve"),
            "",
            f"AUC: {self.auc:.4f} (95% interval by DeLong: {lower:.4f} to {upper:.4f})",
            counts,
            *map(Note, self._notes),
        ]


def roc_curve(y: Vector, p: Vector, weights: Vector | None, notes: list[str]) -> Roc:
    scores, events, others = tallies(y, p, trial_counts(weights, len(y)))
    if not (events.any() and others.any()):
        notes = [*notes, "These rows hold one class only, so there is no ROC curve, and the AUC is NaN."]
        warn(notes[-1])
    return Roc(scores, events, others, tuple(notes))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Confusion(TableResult):
    """Counts of true classes, in rows, against calls, in columns. R: ``caret::confusionMatrix``.

    Attributes
    ----------
    accuracy : float
        The share of rows that are called rightly.
    sensitivity, specificity, precision : float
        For two classes: the shares of events that are found, of others that are cleared, and of alarms that are true.
    """

    accuracy: float
    sensitivity: float
    specificity: float
    precision: float

    def tidy(self) -> pd.DataFrame:
        """The counts, one in each row. R: ``as.data.frame(table)``.

        Returns
        -------
        DataFrame
            `truth`, `called` and `n`.

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").confusion().tidy())
        4
        """
        return self._table.stack().rename("n").reset_index()

    def _shown(self) -> pd.DataFrame:
        return self._table.add_prefix("called ").add_prefix("is ", axis=0)


@np.errstate(all="ignore")
def confusion(
    shares: Matrix, calls: Index, weights: Vector | None, classes: Sequence[str], heading: str, notes: list[str]
) -> Confusion:
    """`shares` is classes x rows: how much of each row is truly of each class."""
    counts = np.array([np.bincount(calls, own if weights is None else own * weights, len(classes)) for own in shares])
    rates = {"accuracy": np.trace(counts) / counts.sum()}
    if len(classes) == 2:
        rates |= {
            "sensitivity": counts[1, 1] / counts[1].sum(),
            "specificity": counts[0, 0] / counts[0].sum(),
            "precision": counts[1, 1] / counts[:, 1].sum(),
        }
    are_whole = np.allclose(counts, counts.round(), rtol=_ROUNDING)
    table = pd.DataFrame(
        counts.round().astype(int) if are_whole else counts,
        pd.Index(classes, name="truth"),
        pd.Index(classes, name="called"),
    )
    line = ", ".join(
        f"{name} {'undefined, with no such rows' if np.isnan(rate) else format(rate, '.3f')}"
        for name, rate in rates.items()
    )
    sensitivity, specificity, precision = (
        float(rates.get(name, np.nan)) for name in ("sensitivity", "specificity", "precision")
    )
    return Confusion(
        [heading],
        table,
        [line.capitalize() + ".", *notes],
        accuracy=float(rates["accuracy"]),
        sensitivity=sensitivity,
        specificity=specificity,
        precision=precision,
    )


class Calibration(TableResult):
    """Predicted against observed rates, by bin. The numbers are in `table`. R: ``caret::calibration``."""

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the observed rates against the predicted, with their intervals. R: ``plot(calibration)``.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").calibration().plot()
        """
        return calibration_plot(ax, self._table)


def calibration(y: Vector, p: Vector, weights: Vector | None, bins: int, notes: list[str]) -> Calibration:
    """The observed rate in bins of about equal size, with Wilson's 95% intervals."""
    whole("bins", bins)
    counts = trial_counts(weights, len(y))
    codes = np.searchsorted(np.sort(p)[(np.arange(1, bins) * len(p) - 1) // bins], p)
    sizes, predicted, observed = (np.bincount(codes, counts * values).astype(float) for values in (1, p, y))
    used, z = sizes > 0, critical_value(0.95, np.inf)
    sizes = sizes[used]
    predicted, observed = predicted[used] / sizes, observed[used] / sizes
    centre = (observed * sizes + z**2 / 2) / (sizes + z**2)
    reach = z * np.sqrt(sizes * observed * (1 - observed) + z**2 / 4) / (sizes + z**2)
    table = pd.DataFrame(
        {"n": sizes, "predicted": predicted, "observed": observed, "lower": centre - reach, "upper": centre + reach}
    )
    return Calibration(
        ["Calibration"], table, ["Mean probability and observed rate by bin, with Wilson's 95% intervals.", *notes]
    )
