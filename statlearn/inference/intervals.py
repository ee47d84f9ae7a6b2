"""Confidence intervals for coefficients: Wald's, and from the profile likelihood."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, listing, suggestion, warn
from statlearn.inference.distributions import critical_value, interval_labels
from statlearn.inference.regression import Regression
from statlearn.solvers.glm_problem import Solution
from statlearn.solvers.irls import refit

_MOST_DOUBLINGS = 12


def places_of(wanted: Any, names: Sequence[str]) -> list[int]:
    if wanted is None:
        return list(range(len(names)))
    wanted = [wanted] if np.ndim(wanted) == 0 else list(wanted)
    for name in wanted:
        if name not in names:
            raise ValueError(
                f"There is no coefficient {name!r}.{suggestion(str(name), names)} There are {listing(names)}."
            )
    return [names.index(name) for name in wanted]


def interval_table(ends: Matrix, names: Sequence[str], level: float, method: str) -> pd.DataFrame:
    """The method stands in the table's corner."""
    return pd.DataFrame(ends, list(names), pd.Index(interval_labels(level), name=method))


def wald_ends(estimates: Vector, errors: Vector, level: float, df: float) -> Matrix:
    return estimates[:, None] + critical_value(level, df) * errors[:, None] * [-1, 1]


class _NoFit(Exception):
    """The other coefficients could not be fitted with this one held."""


def _profile_end(model: Regression, column: int, side: int, cutoff: float) -> float:
    """Where the root of the rise in deviance reaches the cutoff, as one coefficient moves to one side."""
    from scipy.optimize import brentq

    solution, problem = model.solution, model.problem
    others = model.kept[model.kept != column]
    values, rest = problem.design.dot(np.eye(1, len(solution.beta), column)[0]), problem.select(others)
    offset = 0 if problem.offset is None else problem.offset
    covariances = model.root @ model.root[column]
    reach = cutoff * np.sqrt(model.dispersion * covariances[column])
    tried = {0.0: (solution.beta[others], -cutoff)}
    drift = side * covariances[others] / covariances[column]
    if (
        solution.separating_direction is not None
    ):  # the standard errors mean nothing, so go in steps that the data can tell apart
        if side * solution.separating_direction[column] * np.abs(values).max() > 1e-4:
            return side * np.inf
        reach = min(reach, 4 / np.abs(values).max())

    def with_held(value: float, start: Vector | None) -> Solution:
        if model.is_firth:
            return model.firth_with_held(
                np.where(np.arange(len(solution.beta)) == column, value, solution.beta), others
            )
        return refit(replace(rest, offset=offset + values * value), start, model.tol)

    def excess(distance: float) -> float:
        if distance not in tried:
            nearest = min(tried, key=lambda known: abs(known - distance))
            start = (
                None if solution.separating_direction is not None else tried[nearest][0] + drift * (distance - nearest)
            )
            try:
                found = with_held(solution.beta[column] + side * distance, start)
            except DataError:
                raise _NoFit from None
            if not (found.converged or found.on_boundary or found.separating_direction is not None):
                raise _NoFit
            tried[distance] = (
                found.beta,
                np.sqrt(max(found.deviance - model.objective, 0) / model.dispersion) - cutoff,
            )
        return tried[distance][1]

    near, far = 0.0, 1.05 * reach
    for _ in range(_MOST_DOUBLINGS):
        try:
            if excess(far) >= 0:
                return solution.beta[column] + side * brentq(excess, near, far, xtol=1e-7 * reach)
            near, far = far, 2 * far
        except _NoFit:
            far = (near + far) / 2
    return side * np.inf if near > 1000 * reach else np.nan


def profile_ends(model: Regression, columns: Sequence[int], level: float) -> Matrix:
    cutoff = critical_value(level, np.inf)
    ends = np.full((len(columns), 2), np.nan)
    if not model.dispersion > 0:
        return ends
    for row, column in enumerate(columns):
        if column in model.kept:
            ends[row] = [_profile_end(model, column, side, cutoff) for side in (-1, 1)]
    for found, meaning in (
        (np.isinf, "never falls far enough on one side, so that end is infinite"),
        (np.isnan, "could not be followed to an end, which is NaN"),
    ):
        names = [model.names[j] for j, pair in zip(columns, ends, strict=True) if j in model.kept and found(pair).any()]
        if names:
            warn(f"The profile likelihood of {listing(names, quote=False)} {meaning}.")
    return ends
