"""The result of cv()."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Mask, Matrix
from statlearn.base.docstrings import documented
from statlearn.base.errors import check_level, collected_warnings, count, warn
from statlearn.base.types import DataLike
from statlearn.formula.model_spec import ARGUMENT_COLUMNS
from statlearn.formula.response import Response, ResponseSpec
from statlearn.inference.classifiers.calibration import Calibration, calibration
from statlearn.inference.classifiers.confusion import Confusion, Threshold, confusion
from statlearn.inference.classifiers.predictions import (
    CLASSIFIER_PARAMETERS,
    ClassPredictions,
    JudgedRows,
    check_classes,
)
from statlearn.inference.classifiers.roc import Roc, roc_curve
from statlearn.inference.training import NoRowsError
from statlearn.models.fit import Fit
from statlearn.output.document import Block, Heading, note_blocks
from statlearn.output.numbers import format_number
from statlearn.output.savable import Savable
from statlearn.resampling.folds import Folding
from statlearn.resampling.scores import Scores
from statlearn.selection.comparison import Comparison, CvRun
from statlearn.selection.conformal import cv_plus, fold_means, rank_for
from statlearn.tables.levels import ranks
from statlearn.tables.table import as_table


class HeldOutRows(NamedTuple):
    index: pd.Index
    labels: Index  # repeats x rows
    means: Matrix  # likewise, and then any classes
    scored: Mask  # repeats x rows
    spec: ResponseSpec
    truth: Response
    source: JudgedRows
    threshold: float  # the model's own

    def class_predictions(self, notes: Sequence[str]) -> ClassPredictions:
        """Every held-out prediction as it stands. A row's mean over repeats would be an ensemble's, and flatter."""
        kept = np.flatnonzero(self.scored.any(axis=0))
        owners = np.nonzero(self.scored[:, kept])[1] if len(self.scored) > 1 else None
        groups = None if self.source.groups is None else self.source.groups[kept]
        told = ["These are held-out predictions, pooled over the folds."]
        if owners is not None:
            told.append(f"Each row counts once, shared among its predictions in {len(self.scored)} repeats.")
        if groups is not None:
            told.append(f"Any standard errors allow for the {len(np.unique(groups)):,} groups.")
        rows = JudgedRows(self.source.data, self.source.positions[kept], groups, owners)
        return ClassPredictions(
            self.spec.classes, self.truth.take(kept), self.means[self.scored], rows, (*told, *notes)
        )


def _by_repeat(values: Sequence[ArrayLike] | Matrix, index: pd.Index) -> pd.Series | pd.DataFrame:
    if len(values) == 1:
        return pd.Series(values[0], index, copy=True)
    return pd.DataFrame(np.array(values).T, index, pd.RangeIndex(1, len(values) + 1, name="repeat"))


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Savable):
    """How well a model predicts rows that it has not seen. R: the result of ``boot::cv.glm``.

    With repeats, `by_fold`, `folds` and `predictions` have a column for each.

    Attributes
    ----------
    estimate, se : float
        The loss on the held-out rows, and its standard error.
    loss : str
        Its name.
    notes : tuple of str
        Any rows that could not be scored, and any folds that failed or warned.
    """

    estimate: float
    se: float
    loss: str
    notes: tuple[str, ...]
    _subject: str
    _plan: Folding
    _scores: Scores
    _rows: HeldOutRows | None
    _fit: Fit | None = None  # unless a search with folds of its own was validated

    def _held_out(self) -> HeldOutRows:
        if self._rows is None:
            raise NoRowsError(
                "This needs the training rows, and a fit to a Dask DataFrame does not hold them. "
                "Fit to the .compute() of the data or of a sample."
            )
        return self._rows

    @property
    def by_fold(self) -> pd.Series | pd.DataFrame:
        """The loss in each fold."""
        return _by_repeat(self._scores.by_fold()[0], pd.Index(self._plan.names, name="fold"))

    @property
    def folds(self) -> pd.Series | pd.DataFrame:
        """Each row's fold; missing for a row that was only trained on."""
        rows, names = self._held_out(), np.array(self._plan.names)
        return _by_repeat([pd.api.extensions.take(names, own, allow_fill=True) for own in rows.labels], rows.index)

    @property
    def predictions(self) -> pd.Series | pd.DataFrame:
        """Each row's mean, or class probabilities, from the fit that did not see it."""
        rows = self._held_out()
        if rows.means.ndim == 2:
            return _by_repeat(rows.means, rows.index)
        tables = {
            repeat: pd.DataFrame(own, rows.index, list(rows.spec.classes), copy=True)
            for repeat, own in enumerate(rows.means, 1)
        }
        return tables[1] if len(tables) == 1 else pd.concat(tables, axis=1)

    @property
    def threshold(self) -> float | None:
        """The probability above which the loss calls a row an event."""
        return self._scores.loss.threshold

    @property
    def table(self) -> pd.DataFrame:
        """The estimate and its standard error, in one row."""
        return pd.DataFrame({"estimate": [self.estimate], "se": [self.se]}, [self.loss])

    def tidy(self) -> pd.DataFrame:
        """The estimate under the column names that every result shares. R: ``tune::collect_metrics``.

        Returns
        -------
        DataFrame
            `loss`, `estimate` and `std_error`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.cv(sl.lm("mpg ~ weight", sl.dataset("auto"))).tidy())
        ['loss', 'estimate', 'std_error']
        """
        return pd.DataFrame({"loss": [self.loss], "estimate": self.estimate, "std_error": self.se})

    def _fit_for_intervals(self) -> Fit:
        rows = self._held_out()
        if self._fit is None:
            raise ValueError(
                "Intervals are for one model. Choose it on some rows, and cross-validate it on the others."
            )
        if rows.spec.kind != "numeric":
            raise ValueError(f"Intervals are for a numeric response, and this is {rows.spec.in_words}.")
        if self._plan.is_forward or np.ptp(rows.truth.row_weights) > 0:
            raise ValueError(
                "These intervals take all rows as alike, which rows with weights or in forward folds are not. "
                "Fit without weights, and use random folds."
            )
        if ARGUMENT_COLUMNS["offset"] in self._fit.blueprint.offsets:
            raise ValueError("New rows need an offset, and the model's is an array. Fit with offset= naming a column.")
        return self._fit

    @public
    def predict(self, newdata: DataLike, *, level: float = 0.9) -> pd.DataFrame:
        """Predictions with intervals from the held-out errors, for any model. R: ``conformalInference``.

        The method is CV+. It fits each fold again, of the first repeat. Its intervals cover about the stated share of
        new rows that are like the training rows, taken all together.

        Parameters
        ----------
        newdata : DataFrame or dict
            Rows with the model's predictors.
        level : float
            The share of new responses to cover.

        Returns
        -------
        DataFrame
            `fit`, the whole model's prediction, with `lwr` and `upr`.

        Examples
        --------
        >>> import statlearn as sl
        >>> found = sl.cv(sl.lm("mpg ~ log(weight)", sl.dataset("auto")))
        >>> found.predict({"weight": [3000]}).round(1).to_numpy().tolist()
        [[22.3, 15.7, 28.9]]
        """
        check_level(level)
        fit, rows = self._fit_for_intervals(), self._held_out()
        whole, table = fit.predict(newdata, type="response"), as_table(newdata)
        labels, scored, positions = rows.labels[0], rows.scored[0], rows.source.positions
        rank, errors = rank_for(level, int(scored.sum())), np.abs(rows.truth.y - rows.means[0])
        folds = [labels == fold for fold in np.unique(labels[scored])]
        with collected_warnings():  # cv has given them
            means = np.array([fold_means(fit, positions[~own], positions[own], table) for own in folds])
        if lost := int((np.isnan(means).any(axis=0) & whole.notna()).sum()):
            warn(f"The interval is NaN in {count(lost, 'row')}, with a level that some fold's training rows lack.")
        lower, upper = cv_plus(means, [errors[own & scored] for own in folds], rank)
        return pd.DataFrame({"fit": whole, "lwr": lower, "upr": upper})

    def _judged(self, verb: str) -> ClassPredictions:
        rows = self._held_out()
        check_classes(rows.spec, verb)
        return rows.class_predictions(self.notes)

    @public
    @documented(CLASSIFIER_PARAMETERS)
    def roc(self, *, event: object = None) -> Roc:
        """The ROC curve of the held-out predictions, pooled over folds and repeats. R: ``pROC::roc``.

        Returns
        -------
        Roc
            With `auc`, `confint()`, `test()`, `best_threshold()`, `table` and `plot()`.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.cv(sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial")).roc().auc, 1)
        0.9
        """
        return roc_curve(self._judged("roc").against_the_rest(event, "roc"))

    @public
    @documented(CLASSIFIER_PARAMETERS)
    def calibration(self, bins: int = 10, *, event: object = None) -> Calibration:
        """The held-out probabilities against the observed rates. R: ``caret::calibration`` and ``rms::val.prob``.

        Returns
        -------
        Calibration
            With `table`, `slope`, `intercept` and `plot()`.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.cv(sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial")).calibration().slope, 1)
        1.0
        """
        return calibration(self._judged("calibration").against_the_rest(event, "calibration"), bins)

    @public
    def confusion(self, threshold: Threshold | None = None) -> Confusion:
        """True classes against the held-out calls, averaged over any repeats. R: ``caret::confusionMatrix``.

        Parameters
        ----------
        threshold : float, cost() or BestThreshold, optional
            For two classes, the probability above which a row is called an event. By default that of the loss, if it
            has one, and else the model's.

        Returns
        -------
        Confusion
            With `table` and `accuracy`, and for two classes `sensitivity`, `specificity` and `precision`.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.cv(sl.multinom("Species ~ Sepal.Length", sl.dataset("iris"))).confusion().accuracy, 1)
        0.7
        """
        default = self._held_out().threshold if self.threshold is None else self.threshold
        return confusion(self._judged("confusion"), threshold, default)

    def __float__(self) -> float:
        return self.estimate

    def _blocks(self) -> list[Block]:
        return [
            Heading("Cross-validation of"),
            self._subject,
            "",
            f"{self._scores.loss}: {format_number(self.estimate, 4)} (standard error {format_number(self.se, 3)})",
            f"{self._plan.rows:,} rows; {self._plan.description}",
            *note_blocks(self.notes),
        ]


def cv_result(
    subject: str, plan: Folding, scores: Scores, notes: list[str], warnings: list[str], rows: HeldOutRows | None = None
) -> CrossValidation:
    for message in warnings:
        warn(message)
    (estimate,), (error,) = scores.summary()
    return CrossValidation(
        float(estimate), float(error), scores.loss.name, (*notes, *warnings), subject, plan, scores, rows
    )


def result_of_run(subject: str, comparison: Comparison, run: CvRun, notes: list[str]) -> CrossValidation:
    first, groups = comparison.candidates[0], comparison.scheme.columns.get("groups")
    rows = HeldOutRows(
        index=comparison.index,
        labels=run.plan.labels,
        means=run.means[0],
        scored=run.scored,
        spec=first.source.response_spec,
        truth=comparison.truth,
        source=JudgedRows(first.call.table.frame, first.positions, None if groups is None else ranks(groups)),
        threshold=first.source.threshold,
    )
    return cv_result(subject, run.plan, run.scores, [*notes, *run.scope], run.notes, rows)
