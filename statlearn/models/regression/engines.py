"""Which engine fits a GLM: statsmodels at ordinary sizes, and the native scoring loop beyond them or where it fails."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from statlearn.base import limits
from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import DataError
from statlearn.base.library_warnings import captured_warnings
from statlearn.base.threads import serial_blas
from statlearn.design.design import PATSY_CELLS
from statlearn.solvers.families import Family
from statlearn.solvers.fisher_scoring import checked_solution, deviance_floor
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.irls import fit_glm

if TYPE_CHECKING:
    from statsmodels.genmod.generalized_linear_model import GLM, GLMResultsWrapper
    from statsmodels.regression.linear_model import RegressionResultsWrapper

Engine: TypeAlias = Literal["auto", "statsmodels", "native"]

_COPIES_OF_THE_MATRIX = 8  # that statsmodels holds at its peak
_STARTING_STEPS = 3  # native ones, because statsmodels has no step halving to bring it in from far away
_ROUNDING_RISE = 1e-9  # of the deviance, as a share of it


class _Stopping(NamedTuple):
    step: float  # in standard errors
    most_steps: int  # with engine="auto"; a fit that needs more is separated, or quicker with acceleration


# Scoring converges quadratically under a canonical link, and only linearly under any other.
_CANONICAL, _NOT_CANONICAL = _Stopping(1e-7, 12), _Stopping(1e-9, 50)


@dataclass(frozen=True, eq=False)
class Labels:
    """The names of all of a problem's columns, of all its rows, and of its response."""

    names: Sequence[str]
    index: pd.Index
    response: str


@dataclass(frozen=True, eq=False)
class EngineFit:
    solution: Solution
    engine: Literal["statsmodels", "native"]
    result: "GLMResultsWrapper | None"  # statsmodels' own, which shares no array with the solution or the problem


@serial_blas()
def fit_by_engine(
    problem: Problem,
    labels: Labels,
    engine: Engine = "auto",
    tol: float = 1e-11,
    maxit: int = 100,
    start: Vector | None = None,
    trials: Vector | None = None,
) -> EngineFit:
    """Fit a GLM, and say which engine gave the estimate. `trials` are those of a response given as two counts."""
    n, p, _ = problem.size
    if engine == "statsmodels":
        _check_memory(problem)
    if engine == "statsmodels" or (engine == "auto" and n * p <= PATSY_CELLS):
        found = _by_statsmodels(problem, labels, tol, maxit, start, trials, is_forced=engine == "statsmodels")
        if found is not None:
            return found
    return EngineFit(fit_glm(problem, tol, maxit, start), "native", None)


def _by_statsmodels(
    problem: Problem,
    labels: Labels,
    tol: float,
    maxit: int,
    start: Vector | None,
    trials: Vector | None,
    is_forced: bool,
) -> EngineFit | None:
    """statsmodels' fit, if it passes the check of its score. It may mark a wrong or infinite estimate as converged."""
    if maxit <= _STARTING_STEPS:
        return None
    used = problem.weighted_rows()
    rough = fit_glm(used, tol, _STARTING_STEPS, start)
    kept = rough.r_factor.kept
    if not len(kept) or rough.separating_direction is not None:
        return None

    stopping = _CANONICAL if problem.family.is_canonical else _NOT_CANONICAL
    steps_left = maxit - rough.iterations
    scale = rough.deviance + deviance_floor(used)
    errors = np.sqrt(scale / used.size.n) * np.linalg.norm(rough.r_factor.root[kept], axis=1)
    with captured_warnings(), np.errstate(all="ignore"):  # the check makes its own diagnosis
        model = _statsmodels_glm(problem, labels, kept, trials)
        try:
            result = model.fit(
                rough.beta[kept],
                maxiter=steps_left if is_forced else min(steps_left, stopping.most_steps),
                scale=_scale_type(problem.family),
                use_t=not problem.family.fixed_dispersion,
                tol_criterion="params",
                atol=stopping.step * errors,
                wls_method="qr",  # the default drops small singular values, and so columns on a small scale
            )
        except (ValueError, np.linalg.LinAlgError):
            return None
    if not result.converged:
        return None

    beta = np.zeros(len(rough.beta))
    beta[kept] = result.params
    solution = checked_solution(used, beta, tol, rough.r_factor)
    if solution is None or solution.deviance > rough.deviance + _ROUNDING_RISE * scale:
        return None
    iterations = rough.iterations + result.fit_history["iteration"]
    return EngineFit(replace(solution, iterations=iterations), "statsmodels", result)


def statsmodels_result(
    problem: Problem, solution: Solution, labels: Labels, trials: Vector | None = None, least_squares: bool = False
) -> "GLMResultsWrapper | RegressionResultsWrapper":
    """statsmodels' result for a fit that it did not make, without the aliased columns and the rows of no weight.

    A GLM's holds this very estimate and covariance. Its `llf` and `aic` are ours for whole binomial counts and for
    Poisson's. statsmodels counts neither a dispersion nor theta as a parameter in `aic`. Under a Gamma or inverse
    Gaussian family, or a Gaussian one with another link than the identity, its `llf` takes Pearson's dispersion.
    """
    _check_memory(problem)
    with captured_warnings(), np.errstate(all="ignore"):
        if least_squares:
            return _least_squares_result(problem, labels, solution.r_factor.kept)
        return _glm_result(problem, solution, labels, trials)


def _glm_result(problem: Problem, solution: Solution, labels: Labels, trials: Vector | None) -> "GLMResultsWrapper":
    """Made without iterating, which would carry statsmodels away from an estimate on a boundary."""
    from statsmodels.genmod.generalized_linear_model import GLMResults, GLMResultsWrapper

    kept = solution.r_factor.kept
    beta = solution.beta[kept]
    root = solution.r_factor.root[kept]
    model = _statsmodels_glm(problem, labels, kept, trials)
    model.scaletype = _scale_type(problem.family)
    model.mu = model.predict(beta)
    model.scale = model.estimate_scale(model.mu)
    model.weights = problem.weighted_rows().working_weights(solution.beta)
    result = GLMResults(model, beta, root @ root.T, model.scale, use_t=not problem.family.fixed_dispersion)
    result.method = "IRLS"
    result.mle_settings = {"optimizer": "IRLS"}
    result.fit_history = {"iteration": solution.iterations}
    result.converged = solution.converged
    return GLMResultsWrapper(result)


def _least_squares_result(problem: Problem, labels: Labels, kept: Index) -> "RegressionResultsWrapper":
    from statsmodels.regression.linear_model import OLS, WLS

    rows = _rows_with_weight(problem)
    exog = _exog(problem, labels, rows, kept)
    y = problem.y if problem.offset is None else problem.y - problem.offset
    endog = pd.Series(y[rows], exog.index, name=labels.response)
    intercept = problem.design.intercept  # R's R-squared is about the mean only when the formula has one
    if problem.weights is None:
        model = OLS(endog, exog, hasconst=intercept)
    else:
        model = WLS(endog, exog, problem.weights[rows], hasconst=intercept)
    # statsmodels' own rank loses columns on a small scale.
    model.df_model = float(len(kept) - intercept)
    model.df_resid = float(len(rows) - len(kept))
    return model.fit(method="qr")


def _statsmodels_glm(problem: Problem, labels: Labels, kept: Index, trials: Vector | None) -> "GLM":
    """The problem on copies of its arrays, under the user's labels."""
    from statlearn.models.regression.full_rank_glm import GLM

    rows = _rows_with_weight(problem)
    exog = _exog(problem, labels, rows, kept)
    y = problem.y[rows]
    weights = None if problem.weights is None else problem.weights[rows]
    sizes = _group_sizes(problem.family, y, weights, None if trials is None else trials[rows])
    if sizes is None or weights is None:
        endog = pd.Series(y, exog.index, name=labels.response)
    else:  # only with two counts does statsmodels' likelihood have the binomial coefficients
        counts = np.column_stack([y * sizes, (1 - y) * sizes])
        endog = pd.DataFrame(counts, exog.index, [f"{labels.response}[{part}]" for part in ("successes", "failures")])
        weights = None if np.array_equal(weights, sizes) else weights / sizes
    return GLM(
        endog,
        exog,
        problem.family.to_statsmodels(),
        offset=None if problem.offset is None else problem.offset[rows],
        var_weights=weights,
        hasconst=problem.design.intercept,
    )


def _group_sizes(family: Family, y: Vector, weights: Vector | None, trials: Vector | None) -> Vector | None:
    """The trials behind each proportion, if the likelihood depends on them other than as weights."""
    if not (family.is_binomial and family.fixed_dispersion) or ((y == 0) | (y == 1)).all():
        return None
    return weights if trials is None or trials.max() <= 1 else trials


def _rows_with_weight(problem: Problem) -> Index:
    return np.arange(problem.size.n) if problem.weights is None else np.flatnonzero(problem.weights)


def _exog(problem: Problem, labels: Labels, rows: Index, kept: Index) -> pd.DataFrame:
    matrix, index = problem.design.dense()[:, kept], labels.index
    if len(rows) < len(matrix):
        matrix, index = matrix[rows], index[rows]
    return pd.DataFrame(matrix, index.copy(), [labels.names[j] for j in kept], copy=False)


def _scale_type(family: Family) -> str | None:
    """Pearson's dispersion wherever R estimates one, which includes the quasi families."""
    return None if family.fixed_dispersion else "X2"


def _check_memory(problem: Problem) -> None:
    n, p, _ = problem.size
    needed = _COPIES_OF_THE_MATRIX * n * p * np.dtype(float).itemsize
    if needed > limits.memory():
        raise DataError(
            f"statsmodels would need about {limits.memory_text(needed)} for {n:,} rows by {p:,} columns, and only "
            f'{limits.memory_text(limits.memory())} can be used. Use fewer rows, or fit with engine="native".'
        )
