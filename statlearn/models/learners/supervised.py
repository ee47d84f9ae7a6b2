"""What the models without coefficients share: the response decides the task, and predict gives classes or numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix
from statlearn.base.errors import DataError, FormulaError, count, listing, one_of
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.response import Response, ResponseSpec, class_response, family_response, response_of
from statlearn.formula.syntax import deparse
from statlearn.models.fit import Fit
from statlearn.models.learners.features import Recoding, feature_matrix, recoded
from statlearn.output.document import Block, Note
from statlearn.output.numbers import format_general
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.solvers.families import find_family
from statlearn.tables.values import Factor, Logical, numbers


def _response(frame: ModelFrame, who: str, classifies: bool | None) -> tuple[ResponseSpec, Response]:
    label, value = response_of(frame)
    is_labels = isinstance(value, Factor | Logical)
    is_classes = is_labels or bool(((numbers(value) == 0) | (numbers(value) == 1)).all())
    if classifies and not is_classes:
        raise DataError(
            f"{who} predicts classes, and the response {label} holds numbers. "
            f"If they stand for classes, write factor({label})."
        )
    if classifies is False and isinstance(value, Factor):
        raise DataError(
            f"{who} predicts numbers, and the response {label} holds labels ({listing(value.used_levels(), 4)}). "
            "Use a classifier."
        )
    if not (is_classes if classifies is None else classifies):
        return family_response(frame, find_family("gaussian"))
    response_spec, observed = class_response(frame)
    return (
        family_response(frame, find_family("binomial"))
        if len(response_spec.classes) == 2
        else (response_spec, observed)
    )


def read_task(
    spec: ModelSpec, who: str, recode: Recoding, classifies: bool | None = None
) -> tuple[ModelFrame, ResponseSpec, Response]:
    """Labels, true or false, and 0 or 1 are classes, unless the model can only do one of the two tasks."""
    frame = learn(spec)
    terms = frame.blueprint.terms
    if terms.offsets:
        raise FormulaError(f"{who} cannot honour the offset {deparse(terms.offsets[0])}. Make it a term, or use glm.")
    if not terms.terms:
        raise FormulaError(f"{who} needs at least one predictor on the right of ~.")
    if not terms.intercept:
        raise FormulaError(f"{who} has no intercept column to remove. Leave the - 1 or + 0 out of the formula.")
    return recoded(frame, recode), *_response(frame, who, classifies)


def rows_that_count(frame: ModelFrame, response_spec: ResponseSpec, observed: Response) -> tuple[Matrix, Response]:
    """The features and the response without the rows of zero weight, for a model that needs rows of every class."""
    x = feature_matrix(frame.design)
    if observed.weights is None:
        return x, observed
    rows = np.flatnonzero(observed.weights)
    if lacking := [name for k, name in enumerate(response_spec.classes) if not (observed.y[rows] == k).any()]:
        raise DataError(
            f"Every row of class {listing(lacking)} in {response_spec.label} has zero weight. "
            "Give some a weight, or leave them out with subset=."
        )
    return x[rows], observed.take(rows)


def as_probabilities(means: Matrix) -> Matrix:
    """A column for each class, even where there are two."""
    return np.column_stack([1 - means, means]) if means.ndim == 1 else means


def as_means(probabilities: Matrix) -> Matrix:
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities


@dataclass(frozen=True, eq=False, repr=False)
class Supervised(Fit):
    @property
    def _classifies(self) -> bool:
        return self.response_spec.kind != "numeric"

    @public
    @by_partition
    def predict(self, newdata: Any = None, *, type: str | None = None, unseen: str = "error") -> Any:
        """For classes, the likeliest, or with `type="probs"` a column of probabilities for each. Otherwise numbers.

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
        return pd.Series({name: self._loss(name).score(y, means, weights) for name in names})

    def _training_note(self) -> str:
        losses = ", ".join(f"{name} {format_general(value)}" for name, value in self._training_losses().items())
        return f"On the training rows: {losses}. cv() estimates the loss on new rows."

    def summary(self) -> TableResult:
        """What was fitted, and its losses on the training rows."""
        return self._summary(
            "Losses on the training rows:",
            self._training_losses().to_frame("train"),
            ["These flatter the model. cv() estimates the loss on new rows."],
        )

    def _details(self) -> list[Block]:
        return []

    def _blocks(self) -> list[Block]:
        lines = [self._task(), *self._description()]
        return [*super()._blocks(), "", *lines, *self._details(), *map(Note, self._notes())]
