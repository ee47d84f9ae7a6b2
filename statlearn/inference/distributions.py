"""Tail areas and quantiles, from scipy.special because scipy.stats is slow to import and to call."""

from typing import Any

import numpy as np
from scipy import special

from statlearn.base.errors import check_level


def two_sided_p(statistic: Any, df: float) -> Any:
    return 2 * (special.ndtr(-np.abs(statistic)) if df == np.inf else special.stdtr(df, -np.abs(statistic)))


def wald_tests(estimates: Any, errors: Any, df: float) -> Any:
    """Columns of estimates, standard errors, statistics and p-values."""
    with np.errstate(all="ignore"):
        statistics = estimates / errors
    return np.column_stack([estimates, errors, statistics, two_sided_p(statistics, df)])


def critical_value(level: float, df: float) -> float:
    """The t or normal quantile of a two-sided interval."""
    check_level(level)
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if df == np.inf else special.stdtrit(df, tail))


def f_tail(statistic: Any, numerator: Any, denominator: Any) -> Any:
    return special.fdtrc(numerator, denominator, statistic)


def interval_labels(level: float) -> list[str]:
    """
    >>> interval_labels(0.95)
    ['2.5 %', '97.5 %']
    """
    return [f"{100 * share:.10g} %" for share in ((1 - level) / 2, (1 + level) / 2)]


def chi_square_tail(statistic: Any, df: Any) -> Any:
    """NaN without degrees of freedom."""
    return special.chdtrc(np.where(np.asarray(df) > 0, df, np.nan), np.maximum(statistic, 0))[()]


def studentised_range_tail(q: Any, means: int, df: float) -> Any:
    """Tukey's distribution by the trapezoid rule, which is exact to rounding for such smooth integrands.

    scipy's takes some milliseconds for each value, and a factor of 50 levels has over a thousand.
    """
    scales, weights = np.ones(1), np.ones(1)
    if df < np.inf:
        low, high = np.log(special.chdtri(df, [1 - 1e-15, 1e-15]) / df) / 2
        logs = np.linspace(low, high, 60 + int(400 / df))
        weights = np.exp(df * (logs - np.expm1(2 * logs) / 2))
        scales, weights = np.exp(logs), weights / weights.sum()
    z = np.arange(-8, 14, 0.125)
    below = special.ndtr(z)
    largest = means * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) * below ** (means - 1) * 0.125
    with np.errstate(divide="ignore"):
        return np.array(
            [
                weights @ -np.expm1((means - 1) * np.log1p(-special.ndtr(z - one * scales[:, None]) / below)) @ largest
                for one in np.ravel(q)
            ]
        ).clip(0, 1)
