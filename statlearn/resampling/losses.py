"""Measures of how far predictions are from the truth.

Predictions have the rows on their last axis, so that one call scores many candidates. For more than two classes the
axis before it holds each class's probability, and the truth is the class's number.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import one_of
from statlearn.solvers.families import Family, find_family


@dataclass(frozen=True)
class Loss:
    """Either a loss for each row, which is averaged and then finished, or a score for a whole set of rows."""

    name: str
    per_row: Callable[[Vector, Matrix], Matrix] | None = None
    whole: Callable[[Vector, Vector, Vector | None], float] | None = None
    root: bool = False  # report the square root of the mean
    higher_is_better: bool = False
    threshold: float | None = None  # the probability above which a row is called an event

    @property
    def worst(self) -> float:
        """A prediction that the loss cannot take is as wrong as can be."""
        return -np.inf if self.higher_is_better else np.inf

    def score(self, y: Vector, predicted: Matrix, weights: Vector | None) -> float:
        if self.whole is not None:
            return self.whole(y, predicted, weights)
        assert self.per_row is not None
        mean = float(np.average(self.per_row(y, predicted), weights=weights))
        return mean**0.5 if self.root else mean

    def __repr__(self) -> str:
        if self.higher_is_better and self.name != "auc":  # it was inferred, so it is said
            return f"{self.name} (higher is better)"
        return self.name if self.threshold is None else f"{self.name}, with threshold {self.threshold:.4g}"


@dataclass(frozen=True)
class _Cost:
    false_negative: float
    false_positive: float

    def __call__(self, y: Vector, p: Matrix) -> Matrix:
        threshold = self.false_positive / (self.false_negative + self.false_positive)
        return np.where(p > threshold, self.false_positive * (1 - y), self.false_negative * y)


def cost(*, false_negative: float, false_positive: float) -> Loss:
    """The mean cost of wrong calls, when each row is called in the way that costs least.

    >>> cost(false_negative=4, false_positive=1)
    cost(false_negative=4, false_positive=1), with threshold 0.2
    """
    if not (0 < false_negative < np.inf and 0 < false_positive < np.inf):
        raise ValueError(
            f"Both costs must be positive, not false_negative={false_negative!r}, false_positive={false_positive!r}."
        )
    name = f"cost(false_negative={false_negative:g}, false_positive={false_positive:g})"
    return Loss(
        name, _Cost(false_negative, false_positive), threshold=false_positive / (false_negative + false_positive)
    )


def tallies(y: Vector, p: Vector, weights: Vector | None) -> tuple[Vector, Vector, Vector]:
    """The distinct predictions in increasing order, and the weight of events and of others at each."""
    scores, ranks = np.unique(p, return_inverse=True)
    events, others = (np.bincount(ranks, share if weights is None else share * weights) for share in (y, 1 - y))
    return scores, events, others


def auc(y: Vector, p: Vector, weights: Vector | None) -> float:
    """The chance that an event outranks a non-event, with ties counted half. NaN without both.

    >>> auc(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8]), None)
    0.75
    """
    _, events, others = tallies(y, p, weights)
    pairs = events.sum() * others.sum()
    return float(events @ (np.cumsum(others) - others / 2) / pairs) if pairs else np.nan


def _squared(y: Vector, mu: Matrix) -> Matrix:
    return (y - mu) ** 2


def _absolute(y: Vector, mu: Matrix) -> Matrix:
    return np.abs(y - mu)


def _bounded(p: Matrix) -> Matrix:
    # A learner that says "never" and is wrong gets a large loss, not an infinite one.
    return np.clip(p, 1e-15, 1 - 1e-15)


def _binary_log_loss(y: Vector, p: Matrix) -> Matrix:
    p = _bounded(p)
    return -(y * np.log(p) + (1 - y) * np.log1p(-p))


def _binary_deviance(y: Vector, p: Matrix) -> Matrix:
    return find_family("binomial").unit_deviance(y, _bounded(p))


def _binary_brier(y: Vector, p: Matrix) -> Matrix:
    return y * (1 - p) ** 2 + (1 - y) * p**2  # a row that is a share counts as the trials it stands for


def indicators(y: Vector, classes: int) -> Matrix:
    return (np.arange(classes)[:, None] == y).astype(float)


def _class_log_loss(y: Vector, p: Matrix) -> Matrix:
    return -np.log(_bounded(p[..., y.astype(np.intp), np.arange(len(y))]))


def _class_deviance(y: Vector, p: Matrix) -> Matrix:
    return 2 * _class_log_loss(y, p)


def _class_error(y: Vector, p: Matrix) -> Matrix:
    return (p.argmax(axis=-2) != y).astype(float)


def _class_brier(y: Vector, p: Matrix) -> Matrix:
    return ((indicators(y, p.shape[-2]) - p) ** 2).sum(axis=-2)


_SIZES = [Loss("mse", _squared), Loss("rmse", _squared, root=True), Loss("mae", _absolute)]
_BY_KIND = {
    "numeric": _SIZES,
    "binary": [
        Loss("log_loss", _binary_log_loss),
        Loss("deviance", _binary_deviance),
        Loss("brier", _binary_brier),
        Loss("zero_one", _Cost(1, 1), threshold=0.5),
        Loss("auc", whole=auc, higher_is_better=True),
        *_SIZES,
    ],
    "classes": [
        Loss("log_loss", _class_log_loss),
        Loss("deviance", _class_deviance),
        Loss("brier", _class_brier),
        Loss("zero_one", _class_error),
    ],
}
_GLMNET_NAMES = {"numeric": {}, "binary": {"class": "zero_one"}, "classes": {"class": "zero_one", "mse": "brier"}}
_RESPONSES = {
    "numeric": "a numeric response",
    "binary": "a response of two classes",
    "classes": "a response of classes",
}


def _users_rows(function: Callable[..., Any], own_axes: int, y: Vector, predicted: Matrix) -> Matrix:
    if predicted.ndim > own_axes:
        return np.array([_users_rows(function, own_axes, y, one) for one in predicted])
    return np.asarray(function(y.copy(), predicted.T.copy()), float)


def _users_whole(function: Callable[..., Any], y: Vector, predicted: Matrix, weights: Vector | None) -> float:
    if weights is not None and np.ptp(weights):
        raise ValueError(
            "This loss returns one number, so the weights cannot be applied. Make it return one loss per row."
        )
    return float(_users_rows(function, predicted.ndim, y, predicted))


def _tried(function: Callable[..., Any], y: Vector, predicted: Matrix) -> Vector:
    """NaN where the function cannot take these made-up predictions."""
    try:
        return _users_rows(function, predicted.ndim, y, predicted)
    except (ArithmeticError, ValueError):
        return np.array(np.nan)


def _lead(function: Callable[..., Any], y: Vector, good: Matrix) -> float:
    """How far good predictions rate above the same ones given to the wrong rows, or zero if that does not show."""
    order, wrong = np.argsort(y), np.empty_like(good)
    # Not the opposite order, which a squared correlation rates as highly as the right one.
    wrong[..., order] = good[..., np.roll(order, -(-len(y) // 3))]
    biased = (good + good[..., order[:1]]) / 2  # gives the size of a real change, to tell it from rounding
    best, worst, far = np.broadcast_arrays(*(_tried(function, y, own) for own in (good, wrong, biased)))
    if not (usable := np.isfinite(best) & np.isfinite(worst)).any():
        return 0.0
    size = np.abs(worst[usable]).mean() + np.abs(np.where(np.isfinite(far), far, 0)).mean()
    lead = float((best - worst)[usable].mean())
    return lead if abs(lead) > 1e-10 * size else 0.0


def _all_but_perfect(y: Vector, kind: str, classes: int) -> list[Matrix]:
    """A hair inside the truth's range, since a likelihood may take neither a mean of zero nor an error of zero.

    Numbers miss on each side in turn, so that a penalty for missing on one side is not taken for a reward.
    """
    if kind != "numeric":
        return [_bounded(indicators(y, classes) if kind == "classes" else y)]
    hair = 1e-12 * (np.abs(y).max() or 1)
    return [np.maximum(np.minimum(y + miss, y.max() - hair), y.min() + hair) for miss in (hair, -hair)]


@np.errstate(all="ignore")
def _users_loss(function: Callable[..., Any], y: Vector, probes: list[Matrix]) -> Loss:
    """A function of truth and prediction may return a value for each row, or one number for them all."""
    name, axes = getattr(function, "__name__", "loss").replace("<lambda>", "loss"), probes[0].ndim
    with warnings.catch_warnings(action="ignore"):
        if (shape := _users_rows(function, axes, y, probes[0]).shape) not in ((), y.shape):
            raise ValueError(
                f"The loss {name} must return one number, or one for each of the {len(y)} rows, not shape {shape}."
            )
        leads = [_lead(function, y, good) for good in probes]
        if axes == 1 and not any(leads):  # it may reward nothing short of equality
            leads = [_lead(function, y, y)]
    is_score = min(leads) > 0
    if shape:
        return Loss(name, partial(_users_rows, function, axes), higher_is_better=is_score)
    return Loss(name, whole=partial(_users_whole, function), higher_is_better=is_score)


def _family_deviance(family: Family, y: Vector, mu: Matrix) -> Matrix:
    return family.unit_deviance(y, mu)


def find_loss(loss: Any, kind: str, family: Family | None, y: Vector, classes: int = 0) -> Loss:
    """By default: log loss for classes, the family's deviance for counts and the like, and else squared error."""
    if isinstance(loss, Loss):
        if kind != "binary":
            raise ValueError(f"loss={loss.name} is for a response of two classes, and this is {_RESPONSES[kind]}.")
        return loss
    if loss is cost:
        raise TypeError("loss=cost needs its two costs, as in cost(false_negative=5, false_positive=1).")
    if callable(loss):
        return _users_loss(loss, y, _all_but_perfect(y, kind, classes))
    known = {found.name: found for found in _BY_KIND[kind]}
    if kind == "numeric":
        deviance = {"deviance": Loss("deviance", _squared if family is None else partial(_family_deviance, family))}
        known = known | deviance if family is None or family.name == "gaussian" else deviance | known
    if isinstance(loss, str):
        loss = _GLMNET_NAMES[kind].get(loss, loss)
    if loss is not None:
        one_of(f"For {_RESPONSES[kind]}, loss", loss, known)
    return known[next(iter(known)) if loss is None else loss]
