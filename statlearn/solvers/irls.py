"""Fitting a GLM by iteratively reweighted least squares: where the scoring loop starts, and what it is run on."""

from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import serial_blas
from statlearn.design import Design
from statlearn.solvers.fisher_scoring import first_step, fisher_scoring
from statlearn.solvers.glm_problem import PooledProblem, Problem, Solution, pooled_mean
from statlearn.solvers.least_squares import least_squares

# A tall problem starts from the fit to a sample with this many rows per column.
_SAMPLE_ROWS_PER_COLUMN = 500
_LEAST_SAMPLE = 20_000
_LARGEST_SAMPLE_SHARE = 1 / 8
_MOST_SAMPLE_STEPS = 12


@serial_blas()
@np.errstate(all="ignore")
def fit_glm(problem: Problem, tol: float = 1e-11, maxit: int = 100, start: Vector | None = None) -> Solution:
    """The maximum likelihood fit to rows in memory. `tol` decides which columns are aliased."""
    problem = problem.weighted_rows()
    if start is not None:
        return fisher_scoring(problem, start, tol, maxit)
    near = _from_a_sample(problem, tol)
    if near is not None:
        solution = fisher_scoring(problem, near, tol, min(maxit, _MOST_SAMPLE_STEPS))
        if solution.converged:  # else the sample missed a row that matters, and its fit is no good start
            return solution
    solution = refit(problem, None, tol, max(maxit - 1, 0))
    return replace(solution, iterations=solution.iterations + 1)  # R counts the first step


@np.errstate(all="ignore")
def refit(problem: PooledProblem, start: Vector | None = None, tol: float = 1e-11, maxit: int = 100) -> Solution:
    """Straight through the scoring loop: for a variation on a fitted problem, or for rows in partitions."""
    problem = _weighted_rows(problem)
    beta, r_factor = first_step(problem, tol) if start is None else (start, None)
    return fisher_scoring(problem, beta, tol, maxit, r_factor)


def _weighted_rows(problem: PooledProblem) -> PooledProblem:
    return problem.weighted_rows() if isinstance(problem, Problem) else problem


def _from_a_sample(problem: Problem, tol: float) -> Vector | None:
    """A start within about one standard error of the sample's, which saves half the passes over a tall problem."""
    n, p, _ = problem.size
    size = max(_SAMPLE_ROWS_PER_COLUMN * p, _LEAST_SAMPLE)
    if size > _LARGEST_SAMPLE_SHARE * n or not problem.family.has_one_optimum:
        return None
    rows = np.sort(np.random.default_rng(0).integers(n, size=size))
    try:
        solution = refit(problem.take(rows), None, tol, _MOST_SAMPLE_STEPS)
    except DataError:
        return None
    return solution.beta if solution.converged and solution.r_factor.rank == p else None


def solve_linear(problem: Problem, tol: float) -> tuple[Solution, Vector]:
    """The least-squares solution, and its residuals."""
    y = problem.y if problem.offset is None else problem.y - problem.offset
    found = least_squares(problem.design, y, problem.weights, tol)
    return Solution(found.beta, found.r_factor, found.rss, 1, True), found.residuals


def null_deviance(problem: PooledProblem, intercept: bool) -> float:
    """The deviance with no terms but the intercept, if there is one, and the offset."""
    problem = _weighted_rows(problem)
    if intercept and problem.has_offset:
        return refit(problem.changed(lambda part: replace(part, design=Design(part.design.n, ((),))), 1)).deviance
    family = problem.family
    mean = np.array(pooled_mean(problem)) if intercept else None

    def deviance(part: Problem) -> float:
        with np.errstate(all="ignore"):
            mu = family.link.inverse(np.zeros(1) if part.offset is None else part.offset) if mean is None else mean
            deviances = family.unit_deviance(part.y, mu)
        deviances[part.y == mu] = 0  # also where the mean is on the family's edge
        return float(deviances.sum() if part.weights is None else deviances @ part.weights)

    return problem.pooled(deviance)
