"""What the models without coefficients share: a summary of the task and the training losses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import count
from statlearn.inference.scoring import scorable_rows
from statlearn.inference.training import TrainingRows
from statlearn.models.verbs.classifier_verbs import ClassifierVerbs
from statlearn.output.document import Block, Note
from statlearn.output.numbers import format_general
from statlearn.output.table_result import TableResult
from statlearn.resampling.losses import LOSSES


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
class Supervised(ClassifierVerbs):
    """A fitted model that is judged by its predictions of classes or numbers."""

    @property
    def _classifies(self) -> bool:
        return self.response_spec.kind != "numeric"

    @property
    def _rows(self) -> TrainingRows:
        return self.training.in_memory()

    def _without_rows(self) -> NoReturn:
        raise TypeError(f"save has no format for a fit by {self.call.name}. Pickle it.")

    def _description(self) -> list[str]:
        """Sentences on what was fitted."""
        raise NotImplementedError

    def _task(self) -> str:
        task = f"Classification into {len(self.response_spec.classes)} classes" if self._classifies else "Regression"
        return f"{task}, on {count(self.nobs(), 'row')} and {count(len(self.blueprint.widths), 'term')}."

    def _summary(self, title: str, table: pd.DataFrame, notes: Sequence[str] = ()) -> TableResult:
        heading = ["Call:", *self.call.text().splitlines(), "", self._task(), *self._description(), "", title]
        return TableResult(heading, table, (*notes, *self._notes()))

    def _training_losses(self) -> pd.Series:
        response, means, _ = scorable_rows(self, None)
        names = ("zero_one", "log_loss", "brier") if self._classifies else ("mse", "rmse", "mae")
        known = {loss.name: loss for loss in LOSSES[self.response_spec.kind]}
        losses = {name: known[name].score(response.y, means.T, response.weights) for name in names}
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
