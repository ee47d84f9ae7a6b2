"""What the models without coefficients share: predict gives classes or numbers, and summary the training losses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import count, one_of
from statlearn.base.types import DataLike, Unseen
from statlearn.models.fit import Fit
from statlearn.output.document import Block, Note
from statlearn.output.numbers import format_general
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition


def as_probabilities(means: Matrix) -> Matrix:
    """A column for each class, even where there are two."""
    return np.column_stack([1 - means, means]) if means.ndim == 1 else means


def as_means(probabilities: Matrix) -> Matrix:
    """The event's probability where there are two classes, and otherwise a column for each."""
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities


def for_all_classes(probabilities: Matrix, present: Index, classes: int) -> Matrix:
    """From the probabilities of the classes that were `present` in training. The others have none.

    >>> for_all_classes(np.array([[0.25, 0.75]]), np.array([0, 2]), 3)
    array([[0.25, 0.  , 0.75]])
    """
    if len(present) == classes:
        return probabilities
    full = np.zeros((len(probabilities), classes))
    full[:, present] = probabilities
    return full


@dataclass(frozen=True, eq=False, repr=False)
class Supervised(Fit):
    """A fitted model that is judged by its predictions of classes or numbers."""

    @property
    def _classifies(self) -> bool:
        return self.response_spec.kind != "numeric"

    @public
    @by_partition
    def predict(
        self,
        newdata: DataLike | None = None,
        *,
        type: Literal["response", "class", "probs", "prob", "raw"] | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame:
        """The likeliest class, the probability of each class, or for a regression the predicted number.

        R: ``predict``.

        Parameters
        ----------
        type : {"class", "probs", "response"}, optional
            For classes, "class" (the default) or "probs", which R also calls "prob" and "raw". For numbers, "response".

        Returns
        -------
        Series or DataFrame
            On the index of the rows, with NaN where a predictor is missing. Probabilities have a column for each class.

        Examples
        --------
        >>> from statlearn import dataset, tree
        >>> iris = dataset("iris")
        >>> tree("Species ~ .", iris).predict(iris.iloc[[0, 60]], type="probs").round(2)
            setosa  versicolor  virginica
        0      1.0        0.00       0.00
        60     0.0        0.91       0.09
        """
        if type is not None and self._classifies:
            type = "probs" if type in ("prob", "raw") else type  # rpart's and randomForest's word, and e1071's
            one_of("type", type, ("class", "probs"))
        elif type is not None:
            one_of(f"The response {self.response_spec.label} is a number, so type", type, ("response",))
        new, labelled = self._new_rows(newdata, unseen, None)
        means = self._means(new)
        if not self._classifies:
            return labelled(means)
        if type == "probs":
            return labelled(as_probabilities(means), list(self.response_spec.classes))
        return self._as_classes(labelled(self._calls(means)))

    def _description(self) -> list[str]:
        """Sentences on what was fitted."""
        raise NotImplementedError

    def _task(self) -> str:
        task = f"Classification into {len(self.response_spec.classes)} classes" if self._classifies else "Regression"
        return f"{task}, on {count(self.nobs(), 'row')} and {count(len(self.blueprint.widths), 'term')}."

    def _summary(self, title: str, table: pd.DataFrame, notes: Sequence[str] = ()) -> TableResult:
        heading = ["Call:", *self._recipe.call().splitlines(), "", self._task(), *self._description(), "", title]
        return TableResult(heading, table, (*notes, *self._notes()))

    def _training_losses(self) -> pd.Series:
        y, weights, means = self._observed.y, self._observed.weights, self._training_means().T
        names = ("zero_one", "log_loss", "brier") if self._classifies else ("mse", "rmse", "mae")
        losses = {name: self._loss(name).score(y, means, weights) for name in names}
        return pd.Series(losses).rename_axis("loss")

    def _training_note(self) -> str:
        losses = ", ".join(f"{name} {format_general(value)}" for name, value in self._training_losses().items())
        return f"On the training rows: {losses}. cv() estimates the loss on new rows."

    def summary(self) -> TableResult:
        """What was fitted, and its losses on the training rows.

        R: ``summary``.

        Returns
        -------
        TableResult
            Its `table` has a row for each loss.

        Examples
        --------
        >>> from statlearn import dataset, svm
        >>> svm("Species ~ .", dataset("iris")).summary().table.index.tolist()
        ['zero_one', 'log_loss', 'brier']
        """
        return self._summary(
            "Losses on the training rows:",
            self._training_losses().to_frame("train"),
            ["These flatter the model. cv() estimates the loss on new rows."],
        )

    def _details(self) -> list[Block]:
        """What printing shows below the description."""
        return []

    def _blocks(self) -> list[Block]:
        lines = [self._task(), *self._description()]
        return [*super()._blocks(), "", *lines, *self._details(), *map(Note, self._notes())]
