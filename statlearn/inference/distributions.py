"""Tail areas and quantiles, from scipy.special because scipy.stats is slow to import and to call."""

from typing import Any

import numpy as np
from scipy import special

from statlearn.errors import check_level


def two_sided_p(statistic: Any, df: float) -> Any:
    return 2 * (special.ndtr(-np.abs(statistic)) if df == np.inf else special.stdtr(df, -np.abs(statistic)))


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
