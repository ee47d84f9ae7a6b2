"""Measures of how far predictions are from the truth.

Predictions have the rows on their last axis, so that one call scores many candidates. For more than two classes the
axis before it holds each class's probability, and the truth is the class's number.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.solvers.families import find_family

_SAME_ODDS = 1e-11  # the share by which rounding may part the odds of equal rows


@dataclass(frozen=True)
class Loss:
    """Either a loss for each row, which is averaged, or a score for a whole set of rows."""

    name: str
    per_row: Callable[[Vector, Matrix], Matrix] | None = None
    whole: Callable[[Vector, Vector, Vector | None], float] | None = None
    root: bool = False  # report the square root of the mean
    higher_is_better: bool | None = False  # None for a function whose direction nobody has stated
    threshold: float | None = None  # the probability above which a row is called an event
    # How many numbers stand beside each predicted mean, and how a model gives them from the rows and their responses.
    # By default the one number is the log density of the row's response.
    extras: int = 0
    beside: Callable[..., Matrix] | None = None

    @property
    def worst(self) -> float:
        """A prediction that the loss cannot take is as wrong as can be."""
        if self.higher_is_better is None:
            return np.nan
        return -np.inf if self.higher_is_better else np.inf

    def score(self, y: Vector, predicted: Matrix, weights: Vector | None) -> float:
        if self.whole is not None:
            return self.whole(y, predicted, weights)
        assert self.per_row is not None
        mean = float(np.average(self.per_row(y, predicted), weights=weights))
        return mean**0.5 if self.root else mean

    def __repr__(self) -> str:
        if self.higher_is_better and self.name not in ("auc", "concordance"):
            return f"{self.name} (higher is better)"
        return self.name if self.threshold is None else f"{self.name}, with threshold {self.threshold:.4g}"


@dataclass(frozen=True)
class _Cost:
    false_negative: float
    false_positive: float

    @property
    def threshold(self) -> float:
        return self.false_positive / (self.false_negative + self.false_positive)

    def __call__(self, y: Vector, p: Matrix) -> Matrix:
        return np.where(p > self.threshold, self.false_positive * (1 - y), self.false_negative * y)


@public
def pinball(tau: float, y: Vector, predicted: Matrix) -> Matrix:
    """The quantile `tau` has the least of this on average."""
    return (y - predicted) * (tau - (y < predicted))


def cost(*, false_negative: float, false_positive: float) -> Loss:
    """For `loss=`: the mean cost of wrong calls, when each row is called in the way that costs least.

    R: the `cost` function of ``boot::cv.glm``.

    Parameters
    ----------
    false_negative : float
        The cost of missing an event.
    false_positive : float
        The cost of a false alarm.

    Returns
    -------
    Loss
        It calls a row an event above the probability ``false_positive / (false_positive + false_negative)``.

    Examples
    --------
    >>> cost(false_negative=4, false_positive=1)
    cost(false_negative=4, false_positive=1), with threshold 0.2
    """
    if not (0 < false_negative < np.inf and 0 < false_positive < np.inf):
        raise ValueError(
            f"Both costs must be positive, not false_negative={false_negative!r}, false_positive={false_positive!r}."
        )
    costs = _Cost(false_negative, false_positive)
    name = f"cost(false_negative={false_negative:g}, false_positive={false_positive:g})"
    return Loss(name, costs, threshold=costs.threshold)


def rounding_of(p: Vector) -> Vector:
    return _SAME_ODDS * np.abs(p * (1 - p))


def ends_of_ties(scores: Vector) -> Mask:
    """Among increasing probabilities, the last of each run that differs only by rounding.

    Equal rows must tie, and a matrix product may round each according to its place.

    >>> ends_of_ties(np.array([0.1, 0.3, 0.1 + 0.2])).tolist()
    [True, False, True]
    """
    return np.append(~(scores[1:] - scores[:-1] <= rounding_of(scores[1:])), True)


def ranked(p: Vector) -> tuple[Vector, Index]:
    """The distinct probabilities in increasing order, and each row's place among them."""
    scores, ranks = np.unique(p, return_inverse=True)
    if (is_last := ends_of_ties(scores)).all():
        return scores, ranks
    return scores[is_last], (np.cumsum(is_last) - is_last)[ranks]


def weight_below(weights: Vector) -> Vector:
    """From the weight at each of some increasing scores. Half of a score's own counts."""
    return np.cumsum(weights) - weights / 2


def auc(y: Vector, p: Vector, weights: Vector | None) -> float:
    """The chance that an event outranks a non-event, with ties counted half. NaN without both.

    >>> auc(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8]), None)
    0.75
    """
    ranks = ranked(p)[1]
    events, others = (np.bincount(ranks, share if weights is None else share * weights) for share in (y, 1 - y))
    pairs = events.sum() * others.sum()
    return float(events @ weight_below(others) / pairs) if pairs else np.nan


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


def _negative_log_density(y: Vector, pairs: Matrix) -> Matrix:
    return -pairs[..., 1, :]


LIKELIHOOD_LOSS = Loss("log_loss", _negative_log_density, extras=1)
_SIZES = [Loss("mse", _squared), Loss("rmse", _squared, root=True), Loss("mae", _absolute)]
# By the kind of response. A numeric response's deviance and log loss depend on the model, and are not here.
LOSSES = {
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
