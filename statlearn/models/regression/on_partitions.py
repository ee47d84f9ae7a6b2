"""lm and glm on partitions. The scoring loop runs here, and each of its passes on the workers."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.response import ResponseSpec
from statlearn.inference.regression import Regression
from statlearn.partitioned.partitioned_frame import PartitionedFrame
from statlearn.partitioned.partitions import Join, Partitions, by_field, unheld
from statlearn.partitioned.response_totals import observe
from statlearn.partitioned.statistics import Moments, quantiles
from statlearn.solvers.compensated import joined
from statlearn.solvers.families import Family
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.irls import refit
from statlearn.solvers.least_squares import needs_precision, precise_measure, precise_sums, refined
from statlearn.storage.estimates import remembering


def _size(n: int, p: int) -> Any:
    return unheld(n=n, p=p, is_small=False)


@dataclass(frozen=True, eq=False)
class PartitionedProblem(Problem):
    """Each of `parts` is a Problem whose weights are all positive."""

    parts: Partitions = field(kw_only=True)

    def pooled(self, measure: Callable[[Problem], Any], join: Join = operator.add) -> Any:
        return self.parts.pooled(measure, join)

    def changed(self, change: Callable[[Problem], Problem], columns: int) -> Problem:
        return replace(self, design=_size(self.design.n, columns), parts=self.parts.then(change))

    def weighted_rows(self) -> Problem:
        return self


@dataclass(frozen=True, eq=False)
class PartitionedRegression(Regression):
    """Each of `parts` is the Regression of one partition at the whole fit's coefficients."""

    parts: Partitions = field(kw_only=True)

    def _residual_spread(self) -> tuple[bool, Vector]:
        def moments(part: Regression) -> tuple[Any, Any]:
            return Moments.of(part.prior_weights), Moments.of(part.residuals("pearson"))

        weights, residuals = self.parts.pooled(moments, by_field(operator.add, operator.add))
        vectors = self.parts.then(lambda part: part.residuals("pearson"))
        return bool(weights.low < weights.high), quantiles(vectors, residuals, np.linspace(0, 1, 5))


def _row_sums(model: PartitionedRegression, nobs: int, total_weight: float) -> dict[str, Any]:
    family, deviance = model.family, model.solution.deviance

    def loglik(part: Regression) -> float:
        """The part's share. Where the dispersion is estimated, it must get the same estimate as the whole."""
        if not part.nobs:
            return 0.0
        if family.fixed_dispersion:
            own = part.problem.weighted_rows().scan(part.solution.beta, gram=False).total
        else:
            own = deviance * (
                part.nobs / nobs if family.name == "gaussian" else part.prior_weights.sum() / total_weight
            )
        return replace(part, solution=replace(part.solution, deviance=own)).loglik

    def sums(part: Regression) -> Vector:
        rows = part.problem.design.n
        return np.array(
            [part.pearson_statistic, part.total_working_weight, loglik(part), rows, *part.column_means * rows]
        )

    pearson, working_weight, likelihood, rows, *columns = model.parts.pooled(sums).tolist()
    return {
        "nobs": nobs,
        "pearson_statistic": deviance if model.is_linear else pearson,
        "total_working_weight": working_weight,
        "loglik": likelihood,
        "column_means": np.array(columns) / rows,
    }


def _refined(problem: Problem, solution: Solution) -> Solution:
    """Least squares with the extra precision that it would get in memory."""
    r_factor = solution.r_factor
    if not needs_precision(problem.design, r_factor):
        return solution

    def sums(beta: Vector, part: Problem) -> Matrix:
        y = part.y if part.offset is None else part.y - part.offset
        return precise_sums(part.design, beta, y, part.weights, np.empty(len(y)))

    beta, rss = refined(
        r_factor, solution.beta, lambda beta: precise_measure(r_factor, problem.pooled(partial(sums, beta), joined))
    )
    return replace(solution, beta=beta, deviance=rss)


def fit_partitions(
    frame: PartitionedFrame, family: Family, tol: float, start: Vector | None = None, maxit: int = 100, *, linear: bool
) -> tuple[ResponseSpec, Any, Regression]:
    frame.blueprint.check_memory_of_inverse()
    read, observed = observe(frame, family)

    def problem_of(part: ModelFrame) -> tuple[Problem, Vector | None]:
        own = read(part)
        return Problem(part.design, own.y, family, own.weights, part.offset), own.trials

    def in_use(part: tuple[Problem, Any]) -> Problem | None:
        return used if (used := part[0].weighted_rows()).design.n else None

    problems, design = frame.frames.then(problem_of), _size(observed.nobs, len(frame.blueprint.assign))
    offset = unheld() if frame.blueprint.offsets else None
    problem = PartitionedProblem(design, unheld(), family, unheld(), offset, parts=problems.then(in_use))
    solution = refit(remembering(problem, total_weight=observed.total_weight), start, tol, maxit)
    solution = _refined(problem, solution) if linear else solution
    solution = replace(solution, iterations=solution.iterations + (start is None))

    parts = problems.then(lambda part: Regression(unheld(), part[0], solution, tol, trials=part[1]))
    held: Any = frame
    model = PartitionedRegression(held, problem, solution, tol, unheld() if linear else None, parts=parts)
    remembering(model, **_row_sums(model, observed.nobs, observed.total_weight))
    if not frame.spec.table.closed:  # a summary must not depend on the cluster still being there; a fold needs none
        remembering(model, null_deviance=model.null_deviance, residual_digest=linear and model.residual_quartiles)
    return read.response_spec, observed, model
