"""Adjustments for comparing every pair among some means."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.inference.distributions import critical_value, studentised_range_tail, two_sided_p

Adjustment = Literal["tukey", "holm", "bonferroni", "none"]


def pairs_among(means: int, reverse: bool) -> Index:
    """A row for each pair, in R's order."""
    return np.column_stack(np.tril_indices(means, -1) if reverse else np.triu_indices(means, 1))


def _means_behind(pairs: int) -> int:
    return round((1 + math.sqrt(1 + 8 * pairs)) / 2)


def _by_df(function: Callable[[Index, float], Vector | float], dfs: Vector) -> Vector:
    """From a function of some places and the degrees of freedom that they share, to six digits."""
    found = np.full(len(dfs), np.nan)
    rounded = dfs if (dfs == dfs[0]).all() else np.exp(np.round(np.log(dfs), 6))
    for df in np.unique(rounded[~np.isnan(rounded)]).tolist():
        places = np.flatnonzero(rounded == df)
        found[places] = function(places, df)
    return found


def adjusted_p_values(statistics: Vector, dfs: Vector, adjust: Adjustment) -> Vector:
    """For one family of tests. Those that do not exist do not count."""
    p_values, tests = two_sided_p(statistics, dfs), int(np.isfinite(statistics).sum())
    if adjust == "none" or tests < 2:
        return p_values
    if adjust == "tukey":
        ranges = np.abs(statistics) * np.sqrt(2)
        return _by_df(lambda places, df: studentised_range_tail(ranges[places], _means_behind(tests), df), dfs)
    if adjust == "holm":
        order = np.argsort(p_values)[:tests]
        p_values[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1))
        return np.minimum(p_values, 1)
    return np.minimum(p_values * tests, 1)


def simultaneous_quantiles(level: float, statistics: Vector, dfs: Vector, adjust: Adjustment) -> Vector:
    """How many standard errors each interval of one family reaches."""
    return _by_df(lambda _, df: simultaneous_quantile(level, int(np.isfinite(statistics).sum()), df, adjust), dfs)


@lru_cache(maxsize=16)
def simultaneous_quantile(level: float, tests: int, df: float, adjust: Adjustment) -> float:
    from scipy.optimize import brentq

    single = critical_value(level, df)
    if adjust == "none" or tests < 2 or np.isnan(single):
        return single
    bonferroni = critical_value(1 - (1 - level) / tests, df)
    if adjust != "tukey":
        return bonferroni
    means = _means_behind(tests)
    return brentq(lambda t: studentised_range_tail(t * np.sqrt(2), means, df)[0] - (1 - level), single, bonferroni)
