"""A model's predictions beside the truth, in the form that a loss takes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, warn
from statlearn.formula.model_frame import refuse_no_weight
from statlearn.formula.response import Response, observe_new
from statlearn.inference.prediction import means_of, training_means
from statlearn.inference.protocols import HasEstimates, Model, family_of
from statlearn.inference.training import NoRowsError
from statlearn.resampling.losses import Loss
from statlearn.tables.table import Table

# From a model and a table to what is scored, with the table's rows on the first axis.
Predict = Callable[[Model, Table], Matrix]


def observed_in(model: Model, table: Table) -> tuple[Response, Index]:
    """The response and weights of new data, and the rows that have both."""
    return observe_new(model.blueprint, model.response_spec, table)


def _likeliest_dispersion(model: Model) -> float:
    """The mean deviance of the training rows, which is the estimate in R's log likelihood."""
    family = family_of(model)
    assert family is not None
    if family.fixed_dispersion:
        return 1.0
    if isinstance(model, HasEstimates):
        if np.isnan(model.training.total_weight):
            raise NoRowsError("A log loss needs the training rows' total weight, which this file lacks. Fit again.")
        return model.estimates.deviance / model.training.total_weight
    response = model.training.in_memory().response
    return float(np.average(family.unit_deviance(response.y, training_means(model)), weights=response.weights))


@np.errstate(all="ignore")
def as_scored(model: Model, loss: Loss, y: Vector, means: Matrix) -> Matrix:
    """The means and, for a loss that needs it, beside each the log density of the row's response."""
    family = family_of(model)
    if not loss.needs_density or family is None:
        return means
    densities = family.log_density(y, means, _likeliest_dispersion(model))
    return np.column_stack([means, np.where(np.isnan(densities), -np.inf, densities)])


def _means_and_densities(loss: Loss, model: Model, table: Table) -> Matrix:
    response, rows = observed_in(model, table)
    pairs = np.full((len(table), 2), np.nan)
    pairs[rows] = as_scored(model, loss, response.y, means_of(model, table)[rows])
    return pairs


def predictions_for(loss: Loss) -> Predict:
    return partial(_means_and_densities, loss) if loss.needs_density else means_of


def scorable_rows(model: Model, table: Table | None) -> tuple[Response, Matrix]:
    """The response and the means, in the table's rows that have both, or in the training rows."""
    if table is None:
        return model.training.in_memory().response, training_means(model)
    means = means_of(model, table, "error")
    response, rows = observed_in(model, table)
    is_lacking = np.isnan(means[rows])
    usable = np.flatnonzero(~(is_lacking.any(axis=1) if means.ndim > 1 else is_lacking))
    if not len(usable):
        raise DataError("No row of the data can be scored: each lacks the response or a predictor.")
    if len(usable) < len(table):
        warn(
            f"The score leaves out {count(len(table) - len(usable), 'row')} of {len(table):,}, for want of a "
            "response or a prediction."
        )
    response = response.take(usable)
    refuse_no_weight(response.total_weight)
    return response, means[rows[usable]]
