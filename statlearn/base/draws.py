"""R's random functions, on one shared stream."""

from typing import Any

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.base.random_streams import Stream

_stream = Stream(1)


def set_seed(seed: int) -> None:
    """Start the stream where R's set.seed(seed) starts it. Until this is called, it runs from seed 1.

    Folds, resamples and learners do not draw from this stream. Each takes its own `seed=`.

    >>> set_seed(1); runif(1)
    array([0.26550866])
    """
    global _stream
    _stream = Stream(seed)


def _size(n: Any, name: str = "n") -> int:
    if np.ndim(n) or not n >= 0 or n % 1:
        raise ValueError(f"{name}={n!r} is not a whole number of draws.")
    return int(n)


def _recycled(n: int, **parameters: Any) -> list[Vector]:
    for name, values in parameters.items():
        if not np.size(values) or not np.isfinite(np.asarray(values, float)).all():
            raise ValueError(f"{name} must be finite numbers, not {values!r}.")
    return [np.resize(np.asarray(values, float), _size(n)) for values in parameters.values()]


def _scaled(location: Vector, spread: Vector, draw: Any, complaint: str) -> Vector:
    if (spread < 0).any():
        raise ValueError(complaint)
    random = spread > 0  # R draws nothing for a distribution with one value
    location[random] += spread[random] * draw(int(random.sum()))
    return location


def runif(n: int, min: Any = 0, max: Any = 1) -> Vector:
    """
    >>> set_seed(1); runif(2, max=10).round(4)
    array([2.6551, 3.7212])
    """
    low, high = _recycled(n, min=min, max=max)
    return _scaled(low, high - low, _stream.uniform, "min must not be above max.")


def rnorm(n: int, mean: Any = 0, sd: Any = 1) -> Vector:
    """
    >>> set_seed(1); rnorm(2).round(4)
    array([-0.6265,  0.1836])
    """
    centre, spread = _recycled(n, mean=mean, sd=sd)
    return _scaled(centre, spread, _stream.normal, "sd must not be negative.")


def rbinom(n: int, size: Any, prob: Any) -> Index:
    """
    >>> set_seed(1); rbinom(5, 1, 0.5)
    array([0, 0, 1, 1, 0])
    """
    trials, chances = _recycled(n, size=size, prob=prob)
    if ((trials < 0) | (trials % 1 != 0) | (chances < 0) | (chances > 1)).any():
        raise ValueError("size must be a whole number of trials, and prob between 0 and 1.")
    return _stream.binomial(trials.astype(np.int64), chances)


def sample(x: Any, size: int | None = None, replace: bool = False, prob: Any = None) -> np.ndarray:
    """Draw from the values in `x`, or from 1 to `x` if it is a number. As in R, those count from 1.

    >>> set_seed(1); sample(5)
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
    drawn = (
        _stream.indices(population, size, replace) if prob is None else _stream.weighted_indices(prob, size, replace)
    )
    return drawn + 1 if values is None else values[drawn]
