"""What a model of classes gets from its probabilities."""

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.docstrings import documented
from statlearn.base.types import DataLike
from statlearn.inference.classifiers.calibration import Calibration, calibration
from statlearn.inference.classifiers.confusion import Confusion, Threshold, confusion
from statlearn.inference.classifiers.predictions import (
    CLASSIFIER_PARAMETERS,
    ClassPredictions,
    JudgedRows,
    check_classes,
)
from statlearn.inference.classifiers.roc import Roc, roc_curve
from statlearn.inference.scoring import scorable_rows
from statlearn.models.fit import Fit
from statlearn.partitioned.scoring import are_partitioned, roc_of_partitions
from statlearn.tables.table import as_table

_FLATTERED = "These are the training rows, which flatter a model."


class ClassifierVerbs(Fit):
    """For a model that can have a response of classes. It needs nothing more than its means."""

    def _judged(self, data: DataLike | None, verb: str) -> ClassPredictions:
        check_classes(self.response_spec, verb)
        table = None if data is None else as_table(data)
        response, means, new = scorable_rows(self, table)
        if table is None:
            frame = self.training.in_memory().frame
            rows = JudgedRows(frame.spec.table.frame, frame.positions)
            notes = [_FLATTERED]
        else:
            rows = JudgedRows(table.frame, np.arange(len(table)) if new.rows is None else new.rows)
            notes = []
        return ClassPredictions(self.response_spec.classes, response, means, rows, tuple(notes))

    @public
    @documented(CLASSIFIER_PARAMETERS)
    def roc(self, data: DataLike | None = None, *, event: object = None) -> Roc:
        """The ROC curve, with the area under it. R: ``pROC::roc``.

        Returns
        -------
        Roc
            With `auc`, `confint()`, `test()`, `best_threshold()`, `table` and `plot()`.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").roc().auc, 2)
        0.93
        """
        if are_partitioned(self, data):
            check_classes(self.response_spec, "roc")
            return roc_of_partitions(self, data, event, [_FLATTERED] if data is None else [])
        return roc_curve(self._judged(data, "roc").against_the_rest(event, "roc"))

    @public
    @documented(CLASSIFIER_PARAMETERS)
    def calibration(self, data: DataLike | None = None, bins: int = 10, *, event: object = None) -> Calibration:
        """Predicted against observed rates, in bins of about equal size. R: ``caret::calibration``.

        Returns
        -------
        Calibration
            With `table`, `slope`, `intercept` and `plot()`.

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").calibration(bins=4).table)
        4
        """
        return calibration(self._judged(data, "calibration").against_the_rest(event, "calibration"), bins)

    @public
    @documented(CLASSIFIER_PARAMETERS)
    def confusion(self, data: DataLike | None = None, threshold: Threshold | None = None) -> Confusion:
        """True classes against those that the model calls. R: ``caret::confusionMatrix``.

        Parameters
        ----------
        threshold : float, cost() or BestThreshold, optional
            For two classes, the probability above which a row is called an event. By default, the fit's `threshold`.

        Returns
        -------
        Confusion
            With `table` and `accuracy`, and for two classes `sensitivity`, `specificity` and `precision`.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.multinom("Species ~ Sepal.Length", sl.dataset("iris")).confusion().accuracy, 2)
        0.75
        """
        return confusion(self._judged(data, "confusion"), threshold, self.threshold)
