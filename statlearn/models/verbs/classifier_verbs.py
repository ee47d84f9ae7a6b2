"""What a model of classes gets from its probabilities."""

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import one_of
from statlearn.base.types import DataLike
from statlearn.formula.response import Response
from statlearn.inference.classifiers import Calibration, Confusion, Roc, calibration, confusion, roc_curve
from statlearn.inference.prediction import class_calls
from statlearn.inference.scoring import scorable_rows
from statlearn.models.fit import Fit
from statlearn.resampling.losses import Loss, indicators
from statlearn.tables.levels import label_of
from statlearn.tables.table import as_table

_PARAMETERS = parameter_table("""
data : DataFrame or dict, optional
    Rows with the response. By default the training rows, which flatter a model.
event : label, optional
    The class to set against the rest. It is needed with three or more classes.
""")


class ClassifierVerbs(Fit):
    """For a model that can have a response of classes. It needs nothing more than its means."""

    def _judged(self, data: DataLike | None, verb: str) -> tuple[Response, Matrix, list[str]]:
        spec = self.response_spec
        if spec.kind in ("numeric", "survival"):
            kind = "numeric" if spec.kind == "numeric" else "a time to an event"
            raise ValueError(f"{verb} is for a model of classes, and the response {spec.label} is {kind}.")
        if data is not None:
            return *scorable_rows(self, as_table(data))[:2], []
        return *scorable_rows(self, None)[:2], ["These are the training rows, which flatter a model."]

    def _against_the_rest(
        self, data: DataLike | None, event: object, verb: str
    ) -> tuple[Vector, Vector, Vector | None, list[str]]:
        """Whether each row is the event, its probability of being so, the weights, and notes."""
        response, means, notes = self._judged(data, verb)
        classes, y = list(self.response_spec.classes), response.y
        if event is None and means.ndim > 1:
            raise ValueError(
                f"With {len(classes)} classes, {verb} sets one against the rest: pass event={classes[0]!r}."
            )
        if event is not None:
            one_of("event", label_of(event), classes)
        place = 1 if event is None else classes.index(label_of(event))
        if means.ndim > 1:
            y, means = (y == place).astype(float), means[:, place]
        elif place == 0:
            y, means = 1 - y, 1 - means
        return y, means, response.weights, [f"Event: {classes[place]!r}.", *notes]

    @public
    @documented(_PARAMETERS)
    def roc(self, data: DataLike | None = None, *, event: object = None) -> Roc:
        """The ROC curve, with the area under it. R: ``pROC::roc``.

        Returns
        -------
        Roc
            With `auc`, `confint()`, `table` and `plot()`.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").roc().auc, 2)
        0.93
        """
        return roc_curve(*self._against_the_rest(data, event, "roc"))

    @public
    @documented(_PARAMETERS)
    def calibration(self, data: DataLike | None = None, bins: int = 10, *, event: object = None) -> Calibration:
        """Predicted against observed rates, in bins of about equal size. R: ``caret::calibration``.

        Parameters
        ----------
        bins : int
            How many bins.

        Returns
        -------
        Calibration
            With `table` and `plot()`.

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.glm("mpg > 25 ~ weight", sl.dataset("auto"), "binomial").calibration(bins=4).table)
        4
        """
        y, p, weights, notes = self._against_the_rest(data, event, "calibration")
        return calibration(y, p, weights, bins, notes)

    @public
    @documented(_PARAMETERS)
    def confusion(self, data: DataLike | None = None, threshold: float | Loss | None = None) -> Confusion:
        """True classes against those that the model calls. R: ``caret::confusionMatrix``.

        Parameters
        ----------
        threshold : float or cost(), optional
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
        response, means, notes = self._judged(data, "confusion")
        cut = self.threshold if threshold is None else threshold.threshold if isinstance(threshold, Loss) else threshold
        if cut is None or not 0 <= cut <= 1 or (means.ndim > 1 and threshold is not None):
            raise ValueError(f"threshold={threshold!r} must be a probability, and is for a response of two classes.")
        if means.ndim > 1:
            heading, shares = "Confusion table", indicators(response.y, means.shape[1])
        else:
            heading, shares = f"Confusion table, at threshold {cut:.4g}", np.array([1 - response.y, response.y])
        calls = class_calls(means, cut).astype(np.intp)
        return confusion(shares, calls, response.weights, self.response_spec.classes, heading, notes)
