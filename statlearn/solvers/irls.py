"""Which way a GLM is fitted. statsmodels fits those of ordinary size; the scoring loop checks every one."""

import threading
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import serial_blas
from statlearn.design import Design
from statlearn.solvers.fisher_scoring import first_step, fisher_scoring
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.least_squares import least_squares
from statlearn.solvers.r_factor import RFactor

ORDINARY_CELLS = 10_000
# A tall problem starts from the fit to a sample with this many rows per column.
_SAMPLE_ROWS_PER_COLUMN = 500
_LEAST_SAMPLE = 20_000
_warning_filters = threading.Lock()


@serial_blas()
@np.errstate(all="ignore")
def fit_glm(problem: Problem, tol: float = 1e-11, maxit: int = 100, start: Vector | None = None) -> Solution:
    problem = problem.weighted_rows()
    if start is None:
        start = _from_a_sample(problem, tol)
    if start is not None:
        return fisher_scoring(problem, start, tol, maxit)
    beta, r_factor = first_step(problem, tol)
    steps = 1
    design = problem.design
    if r_factor is not None and r_factor.rank and design.n * design.p <= ORDINARY_CELLS and design.is_small:
        beta, taken = _by_statsmodels(problem, beta, r_factor, min(maxit - 1, 12))
        steps += taken
    solution = fisher_scoring(problem, beta, tol, max(maxit - steps, 0), r_factor)
    return replace(solution, iterations=solution.iterations + steps)


def solve_linear(problem: Problem, tol: float) -> tuple[Solution, Vector]:
    """The least-squares solution, and its residuals."""
    y = problem.y if problem.offset is None else problem.y - problem.offset
    found = least_squares(problem.design, y, problem.weights, tol)
    return Solution(found.beta, found.r_factor, found.rss, 1, True), found.residuals


def statsmodels_glm(problem: Problem, endog: Any, exog: Any, **more: Any) -> Any:
    from statsmodels.genmod.generalized_linear_model import GLM

    family = problem.family.to_statsmodels()
    return GLM(endog, exog, family, offset=problem.offset, var_weights=problem.weights, **more)


def _by_statsmodels(problem: Problem, beta: Vector, r_factor: RFactor, maxit: int) -> tuple[Vector, int]:
    """statsmodels' estimate and its number of steps, or the start again if it fails or does worse."""
    start = problem.scan(beta, gram=False).total
    if maxit < 1 or not np.isfinite(start):
        return beta, 0
    # Orthonormal columns, since aliasing and mixed scales give statsmodels wrong fits marked as converged.
    columns = problem.design.dot(r_factor.root)
    from statsmodels.tools.sm_exceptions import ModelWarning

    with _warning_filters, warnings.catch_warnings():
        warnings.simplefilter("ignore", ModelWarning)  # the scoring loop makes its own diagnosis
        try:
            model = statsmodels_glm(problem, problem.y, columns, hasconst=False)
            result = model.fit(r_factor.factor @ beta, maxit, scale=1.0, atol=1e-12, rtol=1e-10, wls_method="qr")
        except (ValueError, np.linalg.LinAlgError):
            return beta, 0
    found = r_factor.root @ result.params
    # It has no step halving and no test for separation, so an unfinished run is no good place to go on from.
    if not (result.converged and problem.scan(found, gram=False).total <= start):
        return beta, 0
    return found, result.fit_history["iteration"]


def _from_a_sample(problem: Problem, tol: float) -> Vector | None:
    """A start within about one standard error of the sample's, which saves half the passes over a tall problem."""
    design = problem.design
    size = max(_SAMPLE_ROWS_PER_COLUMN * design.p, _LEAST_SAMPLE)
    if design.n < 8 * size:
        return None
    rows = np.sort(np.random.default_rng(0).integers(design.n, size=size))
    sample = problem.take(rows)
    try:
        beta, r_factor = first_step(sample, tol)
        solution = fisher_scoring(sample, beta, tol, 12, r_factor)
    except DataError:
        return None
    return solution.beta if solution.converged and solution.r_factor.rank == design.p else None


def null_deviance(problem: Problem, intercept: bool) -> float:
    """The deviance with no terms but the intercept, if there is one, and the offset."""
    problem = problem.weighted_rows()
    if intercept and problem.offset is not None:
        return refit(problem.changed(lambda part: replace(part, design=Design(part.design.n, ((),))), 1)).deviance
    family, mean = problem.family, np.array(problem.mean_response()) if intercept else None

    def deviance(part: Problem) -> float:
        with np.errstate(all="ignore"):
            mu = family.link.inverse(np.zeros(1) if part.offset is None else part.offset) if mean is None else mean
            deviances = family.unit_deviance(part.y, mu)
        deviances[part.y == mu] = 0  # also where the mean is on the family's edge
        return float(deviances.sum() if part.weights is None else deviances @ part.weights)

    return problem.pooled(deviance)


@np.errstate(all="ignore")
def refit(problem: Problem, start: Vector | None = None, tol: float = 1e-11, maxit: int = 100) -> Solution:
    """A variation on a problem that has been fitted once, straight through the scoring loop."""
    problem = problem.weighted_rows()
    beta, r_factor = first_step(problem, tol) if start is None else (start, None)
    return fisher_scoring(problem, beta, tol, maxit, r_factor)
