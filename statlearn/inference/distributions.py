"""Tail areas and quantiles, from scipy.special because scipy.stats is slow to import and to call."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import check_level

# Past this many values, Tukey's distribution is interpolated between as many exact ones.
_TUKEY_NODES = 500
_NEGLIGIBLE_TAIL = 1e-15  # of the estimated standard deviation's distribution
_LEAST_TAIL = 1e-300  # whose logarithm can be interpolated
_ROUNDING = 1e-12

# Shares of the way to the first pole; then the upper half of a hyperbola, with the trapezoid rule's weights along it.
_SADDLE_TRIALS = special.expit(np.linspace(-9, 9, 91))
_ANGLES = np.arange(0, 16, 0.125)
_CONTOUR = (np.cosh(_ANGLES) - 1) / 2 + 1j * np.sinh(_ANGLES)
_CONTOUR_STEPS = (np.sinh(_ANGLES) / 2 + 1j * np.cosh(_ANGLES)) * np.where(_ANGLES, 0.125, 0.0625)


def is_normal(df: Vector | float) -> bool:
    return isinstance(df, float | int) and df == np.inf


def two_sided_p(statistic: Vector, df: Vector | float) -> Vector:
    return 2 * (special.ndtr(-np.abs(statistic)) if is_normal(df) else special.stdtr(df, -np.abs(statistic)))


def wald_tests(estimates: Vector, errors: Vector, df: Vector | float) -> Matrix:
    """Columns of estimates, standard errors, statistics and p-values."""
    with np.errstate(all="ignore"):
        statistics = estimates / errors
    return np.column_stack([estimates, errors, statistics, two_sided_p(statistics, df)])


def critical_value(level: float, df: float) -> float:
    """The t or normal quantile of a two-sided interval."""
    check_level(level)
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if df == np.inf else special.stdtrit(df, tail))


def wald_ends(estimates: Vector, errors: Vector, level: float, df: Vector | float) -> Matrix:
    """A lower and an upper end in each row."""
    check_level(level)
    quantiles = -special.stdtrit(df, (1 - level) / 2) if isinstance(df, np.ndarray) else critical_value(level, df)
    return estimates[:, None] + (quantiles * errors)[:, None] * [-1, 1]


def interval_labels(level: float) -> list[str]:
    """
    >>> interval_labels(0.95)
    ['2.5 %', '97.5 %']
    """
    return [f"{100 * share:.10g} %" for share in ((1 - level) / 2, (1 + level) / 2)]


def f_tail(statistic: ArrayLike, numerator: ArrayLike, denominator: ArrayLike) -> Vector:
    return special.fdtrc(numerator, denominator, statistic)


def chi_square_tail(statistic: ArrayLike, df: ArrayLike) -> Vector:
    """NaN without degrees of freedom."""
    return special.chdtrc(np.where(np.asarray(df) > 0, df, np.nan), np.maximum(statistic, 0))[()]


def _exact_range_tail(q: Vector, means: float, df: float) -> Vector:
    """By the trapezoid rule, which is exact to rounding for such smooth integrands.

    The outer integral is over the log of the estimated standard deviation, and the inner over the largest mean.
    """
    scales, weights = np.ones(1), np.ones(1)
    if df < np.inf:
        low, high = np.log(special.chdtri(df, [1 - _NEGLIGIBLE_TAIL, _NEGLIGIBLE_TAIL]) / df) / 2
        logs = np.linspace(low, high, 60 + int(400 / df))
        weights = np.exp(df * (logs - np.expm1(2 * logs) / 2))
        scales, weights = np.exp(logs), weights / weights.sum()
    spacing = 0.125
    z = np.arange(-8, 14, spacing)
    below = special.ndtr(z)
    largest = means * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) * below ** (means - 1) * spacing

    def tail(one: float) -> float:
        too_far_below = special.ndtr(z - one * scales[:, None]) / below
        return weights @ -np.expm1((means - 1) * np.log1p(-too_far_below)) @ largest

    with np.errstate(divide="ignore"):
        return np.array([tail(one) for one in q]).clip(0, 1)


def studentised_range_tail(q: ArrayLike, means: float, df: float) -> Vector:
    """Tukey's distribution. scipy's takes some milliseconds for each value, and 500 means have 124,750 pairs."""
    q = np.ravel(q)
    if len(q) <= _TUKEY_NODES:
        return _exact_range_tail(q, means, df)
    from scipy.interpolate import CubicSpline

    # The nodes are closest where the tail falls from one, and reach any value in few steps.
    finite = np.isfinite(q)
    nodes = np.sinh(np.linspace(0, np.arcsinh(q[finite].max(initial=1)), _TUKEY_NODES))
    exact = _exact_range_tail(nodes, means, df)
    usable = exact > _LEAST_TAIL
    inside = finite & (q <= nodes[usable][-1] * (1 + _ROUNDING))
    tails = np.where(np.isnan(q), np.nan, 0.0)
    tails[inside] = np.exp(CubicSpline(np.arcsinh(nodes[usable]), np.log(exact[usable]))(np.arcsinh(q[inside])))
    return np.minimum(tails, 1)


def chi_square_mixture_tail(statistic: float, weights: Vector, dfs: Vector | int, df_residual: float) -> float:
    """P(sum of weights times chi-squares > statistic), with a scale that is estimated on `df_residual`.

    It inverts the moment generating function along a hyperbola through its saddle point, so that small tails keep their
    digits.

    >>> round(chi_square_mixture_tail(12.0, np.ones(3), 1, 20) / float(f_tail(4.0, 3, 20)), 7)
    1.0
    """
    if not 0 < statistic < np.inf:
        return 1.0 if statistic <= 0 else 0.0 if statistic > 0 else np.nan
    halves = np.broadcast_to(dfs, weights.shape) / 2

    def log_integrand(s: Vector) -> Vector:
        scale = (
            s * statistic if df_residual == np.inf else np.log(1 + 2 * s * statistic / df_residual) * df_residual / 2
        )
        return -np.log(1 - 2 * s[:, None] * weights) @ halves - scale - np.log(s)

    trials = _SADDLE_TRIALS / (2 * weights.max())
    saddle = trials[log_integrand(trials).argmin()]
    curvature = (2 * weights / (1 - 2 * saddle * weights)) ** 2 @ halves + saddle**-2
    width = curvature**-0.5
    total = np.exp(log_integrand(saddle + width * _CONTOUR)) @ _CONTOUR_STEPS
    return float(np.clip(width * total.imag / np.pi, 0, 1))
