"""R's random functions, on one shared stream."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Vector
from statlearn.base.random_streams import Stream

_stream = Stream(1)


@public
def set_seed(seed: int) -> None:
    """Start the stream of `runif`, `rnorm`, `rbinom` and `sample` where R starts it.

    Until this is called, it runs from seed 1. Folds, resamples and learners do not draw from this stream: each takes
    its own `seed=`.

    R: ``set.seed``.

    Parameters
    ----------
    seed : int
        A whole number smaller than 2^31.

    Returns
    -------
    None

    Examples
    --------
    >>> from statlearn import r
    >>> r.set_seed(1)
    >>> r.runif(1)
    array([0.26550866])
    """
    global _stream
    _stream = Stream(seed)


def _size(n: Any, name: str = "n") -> int:
    if np.ndim(n) or not n >= 0 or n % 1:
        raise ValueError(f"{name}={n!r} is not a whole number of draws.")
    return int(n)


def _recycled(n: int, **parameters: ArrayLike) -> list[Vector]:
    for name, values in parameters.items():
        if not np.size(values) or not np.isfinite(np.asarray(values, float)).all():
            raise ValueError(f"{name} must be finite numbers, not {values!r}.")
    return [np.resize(np.asarray(values, float), _size(n)) for values in parameters.values()]


def _scaled(location: Vector, spread: Vector, draw: Callable[[int], Vector], complaint: str) -> Vector:
    if (spread < 0).any():
        raise ValueError(complaint)
    random = spread > 0  # R draws nothing for a distribution with one value
    location[random] += spread[random] * draw(int(random.sum()))
    return location


@public
def runif(n: int, min: ArrayLike = 0, max: ArrayLike = 1) -> Vector:
    """Draws from a uniform distribution.

    R: ``runif``.

    Parameters
    ----------
    n : int
        The number of draws.
    min : float or array
        The lower end. An array is recycled over the draws.
    max : float or array
        The upper end, recycled likewise.

    Returns
    -------
    ndarray
        The numbers that R draws after the same `set_seed`.

    Examples
    --------
    >>> from statlearn import r
    >>> r.set_seed(1)
    >>> r.runif(2, max=10).round(4)
    array([2.6551, 3.7212])
    """
    low, high = _recycled(n, min=min, max=max)
    return _scaled(low, high - low, _stream.uniform, "min must not be above max.")


@public
def rnorm(n: int, mean: ArrayLike = 0, sd: ArrayLike = 1) -> Vector:
    """Draws from a normal distribution.

    R: ``rnorm``.

    Parameters
    ----------
    n : int
        The number of draws.
    mean : float or array
        The mean. An array is recycled over the draws.
    sd : float or array
        The standard deviation, recycled likewise.

    Returns
    -------
    ndarray
        The numbers that R draws after the same `set_seed`.

    Examples
    --------
    >>> from statlearn import r
    >>> r.set_seed(1)
    >>> r.rnorm(2).round(4)
    array([-0.6265,  0.1836])
    """
    centre, spread = _recycled(n, mean=mean, sd=sd)
    return _scaled(centre, spread, _stream.normal, "sd must not be negative.")


@public
def rbinom(n: int, size: ArrayLike, prob: ArrayLike) -> Index:
    """Draws from a binomial distribution: each is a count of successes.

    R: ``rbinom``.

    Parameters
    ----------
    n : int
        The number of draws.
    size : int or array
        The number of trials. An array is recycled over the draws.
    prob : float or array
        The chance of success in one trial, recycled likewise.

    Returns
    -------
    ndarray
        The numbers that R draws after the same `set_seed`.

    Examples
    --------
    >>> from statlearn import r
    >>> r.set_seed(1)
    >>> r.rbinom(5, 1, 0.5)
    array([0, 0, 1, 1, 0])
    """
    trials, chances = _recycled(n, size=size, prob=prob)
    if ((trials < 0) | (trials % 1 != 0) | (chances < 0) | (chances > 1)).any():
        raise ValueError("size must be a whole number of trials, and prob between 0 and 1.")
    return _stream.binomial(trials.astype(np.int64), chances)


@public
def sample(
    x: int | ArrayLike, size: int | None = None, replace: bool = False, prob: ArrayLike | None = None
) -> np.ndarray:
    """A random sample, or a shuffle, of some values.

    R: ``sample``.

    Parameters
    ----------
    x : int or array
        The values to draw from. A number stands for 1 to `x`, counted from 1 as in R.
    size : int, optional
        The number of draws. By default, as many as there are values.
    replace : bool
        Whether a value can be drawn again.
    prob : array, optional
        A weight for each value. By default, all are equally likely.

    Returns
    -------
    ndarray
        The values that R draws after the same `set_seed`.

    Examples
    --------
    >>> from statlearn import r
    >>> r.set_seed(1)
    >>> r.sample(5)
    array([1, 4, 3, 5, 2])
    """
    values = np.asarray(x) if np.ndim(x) else None
    population = _size(x, "x") if values is None else len(values)
    size = population if size is None else _size(size, "size")
    available = population
    if prob is not None:
        prob = np.asarray(prob, float)
        if prob.shape != (population,) or not (np.isfinite(prob) & (prob >= 0)).all():
            raise ValueError(f"prob must be {population} numbers, none of them negative.")
        available = int((prob > 0).sum())
    if size > available and not (replace and available):
        raise ValueError(f"Cannot draw {size} from {available} values without replace=True.")
    if prob is None:
        drawn = _stream.indices(population, size, replace)
    else:
        drawn = _stream.weighted_indices(prob, size, replace)
    return drawn + 1 if values is None else values[drawn]
