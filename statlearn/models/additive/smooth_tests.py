"""Tests that a smooth is zero (Wood 2013a), or that a wholly penalised term's variance is (Wood 2013b)."""

from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.inference.distributions import chi_square_mixture_tail
from statlearn.models.additive.estimation import AdditiveSolution
from statlearn.models.additive.gram import Inverse

_MOST_EXACT_LEVELS = 500  # beyond this, a random effect's levels are taken to be estimated independently
_NO_INFORMATION = 1e-10  # as a share of what a column has before other terms are fitted


class SmoothTest(NamedTuple):
    df: float
    chi_square: float
    p_value: float


def _square_root(matrix: Matrix) -> Matrix:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.sqrt(np.maximum(values, 0))).T


def _wald_test(beta: Vector, root: Matrix, gram: Matrix, df: float, df_residual: float) -> SmoothTest:
    """On the smooth's values at the data, with their covariance inverted at the fractional rank `df`."""
    factor = _square_root(gram)
    projected = factor @ root
    values, vectors = np.linalg.eigh(projected @ projected.T)
    rank = int((values > np.finfo(float).eps ** 0.9 * values[-1]).sum())
    if not rank:
        return SmoothTest(0.0, 0.0, np.nan)
    z = ((factor @ beta @ vectors)[-rank:] / np.sqrt(values[-rank:]))[::-1]
    df = min(max(df, 1.0), rank)
    whole, fraction = int(df), df % 1
    statistic = float(z[:whole] @ z[:whole])
    if not fraction:
        return SmoothTest(df, statistic, chi_square_mixture_tail(statistic, np.ones(1), np.array([df]), df_residual))
    # The sign of the cross term is that of two eigenvectors, and so arbitrary. The p-value is the mean over both.
    statistic += fraction * z[whole] ** 2
    crossed = np.sqrt(2 * fraction * (1 - fraction)) * z[whole - 1] * z[whole]
    larger = (1 + fraction + np.sqrt(1 - fraction**2)) / 2
    weights, dfs = np.array([larger, 1 + fraction - larger, 1]), np.array([1, 1, whole - 1])
    tails = [chi_square_mixture_tail(statistic + own, weights, dfs, df_residual) for own in (crossed, -crossed)]
    return SmoothTest(df, statistic, sum(tails) / 2)


def _without_others(matrix: Matrix, own: int) -> Matrix:
    """What is left of the last `own` columns' block once the earlier columns are fitted."""
    crossed = matrix[:-own, -own:]
    return matrix[-own:, -own:] - crossed.T @ np.linalg.solve(matrix[:-own, :-own], crossed)


def _test_of_many_levels(solution: AdditiveSolution, own: Index, scale: float, df_residual: float) -> SmoothTest:
    """It needs no eigenvalues, since so many levels are estimated almost independently."""
    place, gram, is_own = solution.optimum.place, solution.gram, np.isin(np.arange(solution.design.p), own)
    beta = place.beta * is_own
    products = gram.times(beta)
    fitted = products @ Inverse.of(gram, place.penalty, ~is_own).times(products)
    statistic = float(beta @ (products + place.penalty * beta) - fitted) / scale
    weights = solution.edf[own].clip(0)
    return SmoothTest(
        int(np.count_nonzero(weights)), statistic, chi_square_mixture_tail(statistic, weights, 1, df_residual)
    )


def _variance_test(solution: AdditiveSolution, own: Index, scale: float, df_residual: float) -> SmoothTest:
    """Other random effects count as random, and other smooths as fixed."""
    design, place, gram = solution.design, solution.optimum.place, solution.gram
    is_random = np.zeros(design.p, bool)
    for smooth, columns in zip(design.smooths, design.places[1:], strict=True):
        is_random[design.positions[columns]] = smooth.is_random
    if len(own) > _MOST_EXACT_LEVELS and is_random[own[0]]:
        return _test_of_many_levels(solution, own, scale, df_residual)
    is_random &= place.penalty > 0
    is_random[own] = False
    fixed = np.append(np.setdiff1d(np.flatnonzero(~is_random), own), own)
    units = np.zeros((len(fixed), design.p))
    units[np.arange(len(fixed)), fixed] = 1
    products, size = gram.times(units), len(own)
    spread = products[:, fixed] + products[:, is_random] / place.penalty[is_random] @ products[:, is_random].T
    left = _without_others(spread + np.diag(place.penalty[fixed] * (np.arange(len(fixed)) < len(fixed) - size)), size)
    lengths = np.sqrt(spread.diagonal()[-size:] + 1e-300)
    if not (df := int((np.linalg.eigvalsh(left / np.outer(lengths, lengths)) > _NO_INFORMATION).sum())):
        return SmoothTest(0.0, 0.0, np.nan)
    factor = _square_root(left + np.diag(place.penalty[own]))
    statistic = float(np.square(factor @ place.beta[own]).sum() / scale)
    maps = factor @ solution.inverse.times(units[-size:])
    weights = np.linalg.eigvalsh((gram.times(maps) + maps * place.penalty * is_random) @ maps.T)
    return SmoothTest(df, statistic, chi_square_mixture_tail(statistic, weights[-df:].clip(0), 1, df_residual))


def smooth_table(solution: AdditiveSolution, scale: float, df_residual: float) -> Matrix:
    """Each smooth's edf, reference df, chi-square and p-value. `df_residual` is infinite where the scale is known."""
    design, place, rows = solution.design, solution.optimum.place, []
    whole_df = max(np.round(df_residual), 1)
    for columns in design.places[1:]:
        own = design.positions[columns]
        if place.penalty[own].all():
            test = _variance_test(solution, own, scale, whole_df)
        else:
            gram = solution.gram.dense[own[:, None], own]
            root, df = solution.inverse.root[own] * np.sqrt(scale), solution.reference_df[own].sum()
            test = _wald_test(place.beta[own], root, gram, df, whole_df)
        rows.append([solution.edf[own].sum(), *test])
    return np.array(rows, float).reshape(-1, 4)
