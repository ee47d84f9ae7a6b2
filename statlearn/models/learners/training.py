"""Fitting a scikit-learn estimator to a formula's columns, and predicting from it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import warn
from statlearn.design import Design
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.response import Response, ResponseSpec
from statlearn.models.learners.complaints import complaints
from statlearn.models.learners.features import Scaling, feature_matrix, from_factors
from statlearn.models.learners.supervised import as_means, for_all_classes
from statlearn.models.learners.task import class_sizes

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@dataclass(frozen=True, eq=False)
class Trained:
    """A fitted estimator, with the scalings of the columns and the response that it was given."""

    estimator: "BaseEstimator"
    columns: Scaling
    response: Scaling
    present: Index  # the classes that had rows, which the estimator knows as 0, 1 and so on
    warnings: tuple[str, ...]

    def means(self, design: Design, classes: int) -> Matrix:
        """`classes` is their number, or 0 for a regression."""
        if not design.n:
            return np.empty((0, classes) if classes > 2 else 0)
        if len(self.present) == 1:
            return as_means(for_all_classes(np.ones((design.n, 1)), self.present, classes))
        x = self.columns.apply(feature_matrix(design))
        with complaints() as messages:  # predicting, too, changes the filters in a way that threads would make last
            values = np.asarray(self.estimator.predict_proba(x) if classes else self.estimator.predict(x), float)
        for message in messages:
            warn(message)
        if classes:
            return as_means(for_all_classes(values, self.present, classes))
        return self.response.undo(values.reshape(len(x)))


def standardising(frame: ModelFrame, x: Matrix, observed: Response) -> tuple[Scaling, Scaling]:
    """For the numeric columns, and for the response."""
    weights = observed.weights
    return Scaling.standard(x, from_factors(frame.blueprint), weights), Scaling.standard(observed.y, weights=weights)


def present_classes(response_spec: ResponseSpec, observed: Response) -> Index:
    return np.flatnonzero(class_sizes(response_spec, observed)) if response_spec.classes else np.arange(0)


def train(
    estimator: "BaseEstimator",
    x: Matrix,
    response_spec: ResponseSpec,
    observed: Response,
    columns: Scaling,
    response: Scaling,
) -> Trained:
    """`response` scales only a numeric one. A resample of one class leaves nothing to learn, and no fit is made."""
    present = present_classes(response_spec, observed)
    if len(present) == 1:
        return Trained(estimator, columns, Scaling(), present, ())
    if response_spec.classes:
        y, response = np.searchsorted(present, observed.y), Scaling()
    else:
        y = response.apply(observed.y)
    weighting = {} if observed.weights is None else {"sample_weight": observed.weights}
    with complaints() as messages:
        estimator.fit(columns.apply(x), y, **weighting)
    return Trained(estimator, columns, response, present, tuple(messages))
