"""lm and glm on partitions. The scoring loop runs here, and each of its passes on the workers."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.formula.model_frame import ModelFrame
from statlearn.models.regression.fitted_rows import QUARTILES, FittedRows, RowStatistics, explained_squares
from statlearn.models.regression.regression import Method, Regression
from statlearn.partitioned.partitioned_rows import PartitionedRows
from statlearn.partitioned.partitions import Join, Partitions, StaysBehind, by_field
from statlearn.partitioned.statistics import Moments, quantiles
from statlearn.solvers.compensated import joined
from statlearn.solvers.families import Family
from statlearn.solvers.glm_problem import Measure, Problem, Solution
from statlearn.solvers.irls import null_deviance, refit
from statlearn.solvers.least_squares import needs_precision, precise_measure, precise_sums, refined
from statlearn.solvers.r_factor import Size


@dataclass(frozen=True, eq=False)
class PartitionedProblem(StaysBehind):
    """Each of `parts` is a Problem whose weights are all positive."""

    parts: Partitions
    size: Size
    family: Family
    total_weight: float
    has_offset: bool

    def pooled(self, measure: Callable[[Problem], Measure], join: Join = operator.add) -> Measure:
        return self.parts.pooled(measure, join)

    def changed(self, change: Callable[[Problem], Problem], columns: int) -> "PartitionedProblem":
        return replace(self, parts=self.parts.then(change), size=self.size._replace(p=columns))


def _refined(problem: PartitionedProblem, solution: Solution) -> Solution:
    """Least squares with the extra precision that it would get in memory."""
    r_factor = solution.r_factor
    if not needs_precision(problem.size, r_factor):
        return solution

    def sums(beta: Vector, part: Problem) -> Matrix:
        y = part.y if part.offset is None else part.y - part.offset
        return precise_sums(part.design, beta, y, part.weights, np.empty(len(y)))

    def measure(beta: Vector) -> tuple[Vector, float]:
        return precise_measure(r_factor, problem.pooled(partial(sums, beta), joined))

    beta, rss = refined(r_factor, solution.beta, measure)
    return replace(solution, beta=beta, deviance=rss)


def _row_sums(nobs: int, total_weight: float, part: FittedRows) -> Vector:
    """Pearson's statistic, the working weight, the log likelihood, the number of rows, and the columns' sums."""
    family = part.family
    rows = part.design.n
    loglik = 0.0
    if part.nobs:
        if family.fixed_dispersion:
            deviance = part.problem.weighted_rows().scan(part.solution.beta, gram=False).total
        else:  # the part must get the same estimate of the dispersion as the whole
            share = part.nobs / nobs if family.is_gaussian else part.prior_weights.sum() / total_weight
            deviance = share * part.solution.deviance
        loglik = replace(part, solution=replace(part.solution, deviance=deviance)).loglik
    return np.array([part.pearson_statistic, part.total_working_weight, loglik, rows, *part.column_means * rows])


def _residual_spread(parts: Partitions) -> tuple[bool, Vector]:
    """Whether the weights differ, and the residuals' quartiles."""

    def moments(part: FittedRows) -> tuple[Moments | None, Moments | None]:
        return Moments.of(part.prior_weights), Moments.of(part.residuals("pearson"))

    weights, residuals = parts.pooled(moments, by_field(operator.add, operator.add))
    vectors = parts.then(lambda part: part.residuals("pearson"))
    return bool(weights.low < weights.high), quantiles(vectors, residuals, QUARTILES)


def _statistics(
    rows: PartitionedRows, problem: PartitionedProblem, solution: Solution, parts: Partitions, is_least_squares: bool
) -> RowStatistics:
    """All are found now, so that a summary does not depend on the cluster still being there."""
    pearson, working_weight, loglik, size, *sums = parts.pooled(
        partial(_row_sums, rows.nobs, rows.total_weight)
    ).tolist()
    intercept = rows.blueprint.terms.intercept
    null = np.nan
    weights_differ = False
    quartiles = None
    is_shown = not rows.frame.spec.table.closed  # a fold's fit is not, and is spared the passes for its summary
    if is_least_squares:
        pearson, null = solution.deviance, solution.deviance + explained_squares(solution, intercept)
        if is_shown:
            weights_differ, quartiles = _residual_spread(parts)
    elif is_shown:
        null = null_deviance(problem, intercept)
    means = np.array(sums) / size
    return RowStatistics(rows.nobs, loglik, pearson, null, working_weight, means, np.nan, weights_differ, quartiles)


def fit_partitions(
    rows: PartitionedRows, family: Family, method: Method, tol: float, start: Vector | None = None, maxit: int = 100
) -> Regression:
    read, blueprint = rows.read, rows.blueprint

    def posed(part: ModelFrame) -> tuple[Problem, Vector | None]:
        response = read(part)
        return Problem(part.design, response.y, family, response.weights, part.offset), response.trials

    def with_weight(part: tuple[Problem, Vector | None]) -> Problem | None:
        return used if (used := part[0].weighted_rows()).design.n else None

    problems, size = rows.frame.frames.then(posed), Size(rows.nobs, len(blueprint.assign), False)
    problem = PartitionedProblem(problems.then(with_weight), size, family, rows.total_weight, bool(blueprint.offsets))
    solution = refit(problem, start, tol, maxit)
    if method == "least squares":
        solution = _refined(problem, solution)
    if start is None:  # R counts the first step
        solution = replace(solution, iterations=solution.iterations + 1)
    parts = problems.then(lambda part: FittedRows(part[0], solution, part[1]))
    statistics = _statistics(rows, problem, solution, parts, method == "least squares")
    return Regression(family, method, tol, solution, statistics, partitions=problem)
