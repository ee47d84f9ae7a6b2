"""The ROC curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Vector
from statlearn.base.errors import warn
from statlearn.inference.classifiers.delong import Alternative, Placements, PooledArea, delong_test
from statlearn.inference.classifiers.predictions import EventPredictions
from statlearn.inference.classifiers.threshold import BestThreshold, best_threshold
from statlearn.inference.distributions import critical_value
from statlearn.inference.hypothesis_test import HypothesisTest
from statlearn.inference.training import NoRowsError
from statlearn.output.classifier_plots import roc_plot
from statlearn.output.document import Block, Heading, Note
from statlearn.output.savable import Savable
from statlearn.resampling.losses import Loss, ranked

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Roc(Savable):
    """An ROC curve, with the area under it. R: ``pROC::roc``.

    Attributes
    ----------
    placements : Placements
        How each row ranks against the other class, from which come the area, its error and `test`. For rows on
        Dask, just the area and its variance.
    """

    _scores: Vector  # distinct and increasing
    _events: Vector
    _others: Vector
    placements: Placements | PooledArea
    _notes: tuple[str, ...]

    @property
    def auc(self) -> float:
        """The chance that an event outranks another row, with ties counted half."""
        return self.placements.area

    @property
    def se(self) -> float:
        """DeLong's standard error of the AUC."""
        return float(np.sqrt(self.placements.variance))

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

    @public
    def test(
        self, other: "Roc", *, paired: bool | None = None, alternative: Alternative = "two.sided"
    ) -> HypothesisTest:
        """DeLong's test that two curves have the same area. R: ``pROC::roc.test``.

        Parameters
        ----------
        other : Roc
            The second curve.
        paired : bool, optional
            Whether the curves are of the same rows. By default they are paired if they have the same rows of the same
            data, and independent if they share no row label. Anything between is an error.
        alternative : {"two.sided", "less", "greater"}
            "greater" is that this curve has the larger area.

        Returns
        -------
        HypothesisTest
            Its `estimate` is this area less the other.

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial")
        >>> fit.roc().test(fit.update(". ~ . + year").roc()).p_value < 0.001
        True
        """
        if not isinstance(other, Roc):
            raise TypeError(f"test takes another curve, such as fit.roc(), not a {type(other).__name__}.")
        if isinstance(self.placements, PooledArea) or isinstance(other.placements, PooledArea):
            raise NoRowsError(
                "DeLong's test matches the curves' rows, and a curve from a Dask DataFrame does not hold them. "
                'Use compare(fits, loss="auc"), or give roc the .compute() of the data or of a sample.'
            )
        return delong_test(self.placements, other.placements, paired, alternative)

    @public
    def best_threshold(self, cost: Loss | None = None, *, prevalence: float | None = None) -> BestThreshold:
        """The threshold with the largest Youden's index, or the least cost. R: ``pROC::coords(roc, "best")``.

        Parameters
        ----------
        cost : cost(), optional
            The costs of the two wrong calls. Without it, the sum of sensitivity and specificity is made largest.
        prevalence : float, optional
            With a cost, the share of events where the threshold will be used. By default, that in these rows.

        Returns
        -------
        BestThreshold
            With `threshold`, `sensitivity` and `specificity`. `confusion` takes it as its threshold.

        Examples
        --------
        >>> import statlearn as sl
        >>> curve = sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").roc()
        >>> curve.best_threshold(sl.cost(false_negative=9, false_positive=1)).sensitivity > 0.95
        True
        """
        if isinstance(self.placements, PooledArea) and self.placements.is_thinned:
            raise NoRowsError(
                "This needs every threshold, and this curve from a Dask DataFrame keeps only some. "
                "Choose among those in its table, or give roc the .compute() of the data or of a sample."
            )
        share = self._events.sum() / (self._events.sum() + self._others.sum())
        return best_threshold(self.table, share, cost, prevalence, self._notes)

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


def with_class_note(notes: Sequence[str], events: Vector, others: Vector) -> tuple[str, ...]:
    if events.any() and others.any():
        return tuple(notes)
    warn(note := "These rows hold one class only, so there is no ROC curve, and the AUC is NaN.")
    return (*notes, note)


def roc_curve(judged: EventPredictions) -> Roc:
    y, p, weights = judged.stacked()
    scores, ranks = ranked(p)
    events, others = np.bincount(ranks, weights * y), np.bincount(ranks, weights * (1 - y))
    notes = with_class_note(judged.notes, events, others)
    return Roc(scores, events, others, Placements.of(judged, ranks, events, others), notes)
