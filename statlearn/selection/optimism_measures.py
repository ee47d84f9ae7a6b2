"""The measures that optimism() corrects, under the names that rms gives them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.formula.response import Response
from statlearn.inference.classifiers.recalibration import NoLineError, calibration_line
from statlearn.inference.protocols import family_of
from statlearn.models.fit import Fit
from statlearn.resampling.loss_choice import LossLike, find_loss
from statlearn.resampling.losses import Loss

Measures = Callable[[Response, Matrix], dict[str, float]]  # of the truth, and predictions with rows on the first axis


def _loss_alone(loss: Loss, truth: Response, predicted: Matrix) -> dict[str, float]:
    return {loss.name: loss.score(truth.y, predicted.T, truth.weights)}


def _of_ranks(loss: Loss, truth: Response, predicted: Matrix) -> dict[str, float]:
    concordance = loss.score(truth.y, predicted.T, truth.weights)
    return {"C": concordance, "Dxy": 2 * concordance - 1}


def _of_events(area: Loss, brier: Loss, truth: Response, p: Vector) -> dict[str, float]:
    try:
        intercept, slope = calibration_line(truth.y, p, truth.row_weights)[0]
    except NoLineError:
        intercept = slope = np.nan
    line = {"Intercept": intercept, "Slope": slope}
    return _of_ranks(area, truth, p) | line | {"B": brier.score(truth.y, p, truth.weights)}


def _of_classes(losses: list[Loss], truth: Response, p: Matrix) -> dict[str, float]:
    return {loss.name: loss.score(truth.y, p.T, truth.weights) for loss in losses}


@np.errstate(all="ignore")
def _of_numbers(truth: Response, means: Vector) -> dict[str, float]:
    shares = truth.row_weights / truth.total_weight
    level, mean_prediction = shares @ truth.y, shares @ means
    y, x = truth.y - level, means - mean_prediction
    error = shares @ (truth.y - means) ** 2
    slope = shares @ (x * y) / (shares @ x**2) if np.ptp(means) else np.nan
    line = {"Intercept": level - slope * mean_prediction, "Slope": slope}
    measures = {"R-square": 1 - error / (shares @ y**2), "MSE": error} | line
    return {name: float(value) for name, value in measures.items()}


def measures_for(fit: Fit, loss: LossLike | None, y: Vector) -> tuple[Measures, Loss]:
    """The measures, and a loss that says what form of prediction they take."""
    find = partial(
        find_loss, response_spec=fit.response_spec, families=[family_of(fit)], y=y, choosing=False, models=[fit]
    )
    kind = fit.response_spec.kind
    if loss is not None:
        chosen = find(loss)
        return partial(_loss_alone, chosen), chosen
    if kind == "binary":
        return partial(_of_events, find("auc"), find("brier")), find("auc")
    if kind == "classes":
        return partial(_of_classes, [find("log_loss"), find("brier"), find("zero_one")]), find("brier")
    if kind == "survival":
        return partial(_of_ranks, find("concordance")), find("concordance")
    return _of_numbers, find("mse")
