"""A model's predictions beside the truth, in the form that a loss takes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, warn
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_frame import refuse_no_weight
from statlearn.formula.response import Response, observe_new
from statlearn.inference.prediction import means_of, read_new, training_means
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
    if family.fixed_dispersion or family.known_theta:
        return 1.0
    if isinstance(model, HasEstimates):
        if np.isnan(model.training.total_weight):
            raise NoRowsError("A log loss needs the training rows' total weight, which this file lacks. Fit again.")
        return model.estimates.deviance / model.training.total_weight
    response = model.training.in_memory().response
    return float(np.average(family.unit_deviance(response.y, training_means(model)), weights=response.weights))


@np.errstate(all="ignore")
def as_scored(model: Model, loss: Loss, y: Vector, means: Matrix, new: NewRows) -> Matrix:
    """The means of the rows in `new` and, for a loss that needs more, that beside each."""
    if loss.beside is not None:
        return np.column_stack([means, loss.beside(model, new, y)])
    family = family_of(model)
    if not loss.extras or family is None:
        return means
    densities = family.log_density(y, means, _likeliest_dispersion(model))
    return np.column_stack([means, np.where(np.isnan(densities), -np.inf, densities)])


def _with_responses(model: Model, table: Table, unseen: str) -> tuple[Response, NewRows]:
    """The table's rows that have both a design and a response."""
    new, (response, rows) = read_new(model.blueprint, table, unseen), observed_in(model, table)
    with_design = np.arange(len(table)) if new.rows is None else new.rows
    return response.take(np.flatnonzero(np.isin(rows, with_design))), new.without(~np.isin(with_design, rows))


def _means_and_extras(loss: Loss, model: Model, table: Table) -> Matrix:
    response, new = _with_responses(model, table, "missing")
    return new.spread(as_scored(model, loss, response.y, model.means(new), new))


def predictions_for(loss: Loss) -> Predict:
    return partial(_means_and_extras, loss) if loss.extras else means_of


def usable_rows(model: Model, table: Table) -> tuple[Response, Matrix, NewRows]:
    """The response, the means and the design, in the table's rows that have all three."""
    response, new = _with_responses(model, table, "error")
    means = model.means(new)
    is_lacking = np.isnan(means.sum(axis=1) if means.ndim > 1 else means)
    usable = np.flatnonzero(~is_lacking)
    return response.take(usable), means[usable], new.without(is_lacking)


def check_scored(usable: int, offered: int, weight: float) -> None:
    if not usable:
        raise DataError("No row of the data can be scored: each lacks the response or a predictor.")
    if usable < offered:
        warn(
            f"The score leaves out {count(offered - usable, 'row')} of {offered:,}, for want of a "
            "response or a prediction."
        )
    refuse_no_weight(weight)


def scorable_rows(model: Model, table: Table | None) -> tuple[Response, Matrix, NewRows]:
    """The table's `usable_rows`, with a word about any others; or the training rows."""
    if table is None:
        rows = model.training.in_memory()
        return rows.response, training_means(model), rows.as_new()
    response, means, new = usable_rows(model, table)
    check_scored(len(means), len(table), response.total_weight)
    return response, means, new
