"""A function of the user's as a loss. Which way is better is stated, and never inferred."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.library_warnings import captured_warnings
from statlearn.resampling.losses import Loss

LossFunction = Callable[[Vector, Matrix], ArrayLike]


def _name(function: LossFunction) -> str:
    return getattr(function, "__name__", "loss").replace("<lambda>", "loss")


@dataclass(frozen=True)
class Directed:
    """A function of truth and prediction, with the direction in which it improves. It can still be called."""

    function: LossFunction
    higher_is_better: bool

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(
                f"{self.function!r} is no function of truth and prediction. A named loss needs no wrapping."
            )

    def __call__(self, truth: Vector, prediction: Matrix) -> ArrayLike:
        return self.function(truth, prediction)

    def __repr__(self) -> str:
        return f"{'higher' if self.higher_is_better else 'lower'}_is_better({_name(self.function)})"


@public
def lower_is_better(function: LossFunction) -> Directed:
    """For `loss=`: state that a function of yours is an error, so that its lowest value wins.

    R: ``maximize = FALSE`` in caret's ``train``.

    Parameters
    ----------
    function : callable
        Takes the truth and the predictions, and returns a value for each row or one number. It sees classes as
        numbers from 0, and predictions as means or probabilities.

    Returns
    -------
    Directed
        The function with its direction.

    Examples
    --------
    >>> import statlearn as sl
    >>> cars = sl.dataset("auto")
    >>> worst_miss = sl.lower_is_better(lambda y, mean: abs(y - mean).max())
    >>> sl.compare([sl.lm("mpg ~ year", cars), sl.lm("mpg ~ weight", cars)], loss=worst_miss).best.formula()
    'mpg ~ weight'
    """
    return Directed(function.function if isinstance(function, Directed) else function, False)


@public
def higher_is_better(function: LossFunction) -> Directed:
    """For `loss=`: state that a function of yours is a score, such as a profit, so that its highest value wins.

    R: ``maximize = TRUE`` in caret's ``train``.

    Parameters
    ----------
    function : callable
        Takes the truth and the predictions, and returns a value for each row or one number. It sees classes as
        numbers from 0, and predictions as means or probabilities.

    Returns
    -------
    Directed
        The function with its direction.

    Examples
    --------
    >>> import statlearn as sl
    >>> cars = sl.dataset("auto")
    >>> near = sl.higher_is_better(lambda y, mean: abs(y - mean) < 3)
    >>> sl.compare([sl.lm("mpg ~ year", cars), sl.lm("mpg ~ weight", cars)], loss=near).best.formula()
    'mpg ~ weight'
    """
    return Directed(function.function if isinstance(function, Directed) else function, True)


def _called(function: LossFunction, own_axes: int, y: Vector, predicted: Matrix) -> Matrix:
    """The function's value for each candidate. It gets copies, and a row for each row of the data."""
    if predicted.ndim > own_axes:
        return np.array([_called(function, own_axes, y, one) for one in predicted])
    value = function(y.copy(), predicted.T.copy())
    if value is None:
        raise TypeError(f"The loss {_name(function)} must return numbers, and it returned None.")
    return np.asarray(value, float)


def _one_number(function: LossFunction, y: Vector, predicted: Matrix, weights: Vector | None) -> float:
    if weights is not None and np.ptp(weights):
        raise ValueError(
            "This loss returns one number, so the weights cannot be applied. Make it return one loss per row."
        )
    return float(_called(function, predicted.ndim, y, predicted))


def own_loss(given: LossFunction, y: Vector, example: Matrix, choosing: bool) -> Loss:
    """`example` holds valid predictions of `y`. One call on them shows whether the function returns one number."""
    function, higher = (given.function, given.higher_is_better) if isinstance(given, Directed) else (given, None)
    name = _name(function)
    if higher is None and choosing:
        raise ValueError(
            f"A model is chosen by this loss, so say which way is better: loss=lower_is_better({name}) for an error, "
            f"or loss=higher_is_better({name}) for a score."
        )
    try:
        with captured_warnings(), np.errstate(all="ignore"):
            shape = _called(function, example.ndim, y, example).shape
    except (TypeError, ValueError) as error:
        error.add_note(
            "A loss takes two arrays: the truth, with classes as numbers from 0, and the predicted means or "
            "probabilities. One that needs predicted classes must make them, as with p > 0.5."
        )
        raise
    if shape == y.shape:
        return Loss(name, partial(_called, function, example.ndim), higher_is_better=higher)
    if shape:
        raise ValueError(
            f"The loss {name} must return one number, or one for each of the {len(y)} rows, not shape {shape}."
        )
    return Loss(name, whole=partial(_one_number, function), higher_is_better=higher)
