"""The search over a negative binomial's theta, for models that must be fitted afresh at each value."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

Found = TypeVar("Found")

_LEAST_THETA, _LARGEST_THETA = 1e-4, 1e7


def best_over_theta(fit: Callable[[float, Found | None], tuple[float, Found]]) -> Found:
    """`fit` gets a theta and the best fit so far, to start from. It gives a criterion to minimise, and its own fit."""
    from scipy.optimize import minimize_scalar

    best: Found | None = None
    least = np.inf

    def value(log_theta: float) -> float:
        nonlocal best, least
        criterion, found = fit(float(np.exp(log_theta)), best)
        if best is None or criterion < least:
            best, least = found, criterion
        return criterion

    minimize_scalar(value, bounds=np.log([_LEAST_THETA, _LARGEST_THETA]), options={"xatol": 1e-5})
    assert best is not None
    return best


def is_as_good_as_poisson(theta: float) -> bool:
    return theta > _LARGEST_THETA / 100
