"""Comparing every pair among some means, and critical values that hold for a whole family of comparisons."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.inference.distributions import critical_value, studentised_range_tail


def pairs_among(means: int, reverse: bool) -> Index:
    """A row for each pair, in R's order."""
    return np.column_stack(np.tril_indices(means, -1) if reverse else np.triu_indices(means, 1))


@np.errstate(divide="ignore")
def sidak(p_values: Vector, tests: int) -> Vector:
    return -np.expm1(tests * np.log1p(-p_values))


def tukey_tail(statistics: Vector, pairs: int, df: float) -> Vector:
    means = (1 + math.sqrt(1 + 8 * pairs)) / 2
    return studentised_range_tail(np.abs(statistics) * np.sqrt(2), round(means), df)


def quantile_of(tail: Callable[[Vector], Vector], level: float, tests: int, df: float) -> float:
    """Of the largest of some |t| statistics. It lies between one test's critical value and Bonferroni's."""
    from scipy.optimize import brentq

    def excess(statistic: float) -> float:
        return tail(np.array([statistic]))[0] - (1 - level)

    single, bonferroni = critical_value(level, df), critical_value(1 - (1 - level) / tests, df)
    if tests < 2 or np.isnan(single) or excess(single) <= 0:
        return single
    return bonferroni if excess(bonferroni) >= 0 else brentq(excess, single, bonferroni)


@lru_cache(maxsize=16)
def tukey_quantile(level: float, tests: int, df: float) -> float:
    return quantile_of(lambda statistics: tukey_tail(statistics, tests, df), level, max(tests, 1), df)
