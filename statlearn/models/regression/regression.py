"""A fitted linear or generalised linear model as numbers, and its `Estimates`."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.inference.estimates import Estimates, NullSpace
from statlearn.models.regression.firth import fit_firth
from statlearn.models.regression.fitted_rows import FittedRows, LeastSquaresRows, RowStatistics
from statlearn.solvers.families import Family
from statlearn.solvers.glm_problem import PooledProblem, Problem, Solution
from statlearn.solvers.irls import refit, solve_linear
from statlearn.solvers.least_squares import needs_precision, precise_sums
from statlearn.solvers.r_factor import Size
from statlearn.storage.records import NOT_SAVED

Method = Literal["least squares", "maximum likelihood", "firth"]

# A residual sum of squares below this share of the fitted one is only rounding.
_PERFECT = 1e-27


@dataclass(frozen=True, eq=False)
class Regression:
    """In memory it has `rows`. On Dask it has `partitions` and `stored` statistics, and once loaded just the latter."""

    family: Family
    method: Method
    tol: float
    solution: Solution
    stored: RowStatistics | None = None
    rows: FittedRows | None = field(default=None, metadata=NOT_SAVED)
    partitions: PooledProblem | None = field(default=None, metadata=NOT_SAVED)

    @staticmethod
    def of(rows: FittedRows, method: Method, tol: float) -> "Regression":
        return Regression(rows.family, method, tol, rows.solution, rows=rows)

    @staticmethod
    def by_least_squares(problem: Problem, tol: float) -> "Regression":
        solution, residuals = solve_linear(problem, tol)
        return Regression.of(LeastSquaresRows(problem, solution, exact_residuals=residuals), "least squares", tol)

    @property
    def statistics(self) -> FittedRows | RowStatistics:
        found = self.rows or self.stored
        assert found is not None
        return found

    def without_rows(self) -> "Regression":
        return replace(
            self, stored=RowStatistics.of(self.rows) if self.rows else self.stored, rows=None, partitions=None
        )

    @property
    def is_regular(self) -> bool:
        """Whether the estimate is an interior maximum of the likelihood."""
        return self.solution.converged and not self.solution.on_boundary

    @property
    def is_perfect(self) -> bool:
        fitted = self.solution.r_factor.factor @ self.solution.beta
        return bool(self.statistics.pearson_statistic <= _PERFECT * (fitted @ fitted))

    def solved(self, problem: Problem, trials: Vector | None = None) -> "Regression":
        """The same model for other rows, weights or offsets of the same columns."""
        if self.method == "least squares":
            return Regression.by_least_squares(problem, self.tol)
        if self.method == "firth":
            solution = fit_firth(problem, self.tol)
        else:
            solution = refit(problem, self.solution.beta if self.is_regular else None, self.tol)
        return Regression.of(FittedRows(problem, solution, trials), self.method, self.tol)

    def fitted_part(self, problem: Problem, trials: Vector | None) -> FittedRows:
        """Some of the training rows at the estimate, with residuals as precise as the fit's own."""
        beta = self.solution.beta
        size = Size(self.statistics.nobs, len(beta), False)
        if self.method != "least squares" or not needs_precision(size, self.solution.r_factor):
            return FittedRows(problem, self.solution, trials)
        y = problem.y if problem.offset is None else problem.y - problem.offset
        residuals = np.empty(len(y))
        precise_sums(problem.design, beta, y, problem.weights, residuals)
        return LeastSquaresRows(problem, self.solution, exact_residuals=residuals)

    def estimates(self, names: list[str]) -> Estimates:
        family = self.family
        statistics = self.statistics
        r_factor = self.solution.r_factor
        df_residual = statistics.nobs - r_factor.rank
        dispersion = 1.0
        null_space = None
        if not family.fixed_dispersion:
            dispersion = statistics.pearson_statistic / df_residual if df_residual else np.nan
        if len(r_factor.aliased):
            null_space = NullSpace.of(r_factor, statistics.total_working_weight, self.tol)
        return Estimates(
            names,
            self.solution.beta,
            r_factor.root,
            dispersion,
            null_space=null_space,
            aliased=r_factor.aliased,
            loglik=statistics.loglik,
            deviance=self.solution.deviance,
            extra_parameters=family.extra_parameters,
            df_residual=df_residual,
            df=np.inf if family.fixed_dispersion else df_residual,
            contrast_df=float(df_residual) if family.name in ("gaussian", "Gamma") else np.inf,  # as in R's emmeans
            is_exact=self.method == "least squares",
        )
