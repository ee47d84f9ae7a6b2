"""Adjustments for comparing every pair among some means."""

import math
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


def adjusted_p_values(statistics: Vector, df: float, adjust: Adjustment) -> Vector:
    """For one family of tests. Those that do not exist do not count."""
    p_values, tests = two_sided_p(statistics, df), int(np.isfinite(statistics).sum())
    if adjust == "none" or tests < 2:
        return p_values
    if adjust == "tukey":
        return studentised_range_tail(np.abs(statistics) * np.sqrt(2), _means_behind(tests), df)
    if adjust == "holm":
        order = np.argsort(p_values)[:tests]
        p_values[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1))
        return np.minimum(p_values, 1)
    return np.minimum(p_values * tests, 1)


def simultaneous_quantile(level: float, tests: int, df: float, adjust: Adjustment) -> float:
    """How many standard errors the intervals of one family reach."""
    from scipy.optimize import brentq

    single = critical_value(level, df)
    if adjust == "none" or tests < 2 or np.isnan(single):
        return single
    bonferroni = critical_value(1 - (1 - level) / tests, df)
    if adjust != "tukey":
        return bonferroni
    means = _means_behind(tests)
    return brentq(lambda t: studentised_range_tail(t * np.sqrt(2), means, df)[0] - (1 - level), single, bonferroni)
