"""The training rows of a linear or generalised linear model, at its estimate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statlearn.base.arrays import ALL, Matrix, Vector, quantiles_by_rank
from statlearn.base.threads import serial_blas
from statlearn.design import Design
from statlearn.inference.estimates import Estimates
from statlearn.inference.row_scores import RowScores
from statlearn.models.regression.theta import LARGEST_THETA, theta_derivatives
from statlearn.solvers.families import Family
from statlearn.solvers.glm_problem import Problem, Solution, residuals_of, weighted_residuals
from statlearn.solvers.irls import null_deviance

QUARTILES = np.linspace(0, 1, 5)
_FULL_LEVERAGE = 1 - 1e-11


@dataclass(frozen=True, eq=False)
class RowStatistics:
    """What a summary needs of the rows, for a fit that does not hold them. FittedRows has each under the same name."""

    nobs: int
    loglik: float
    pearson_statistic: float
    null_deviance: float
    total_working_weight: float
    column_means: Vector
    theta_error: float
    weights_differ: bool
    residual_quartiles: Vector | None  # of least squares

    @staticmethod
    def of(rows: "FittedRows") -> "RowStatistics":
        return RowStatistics(
            rows.nobs,
            rows.loglik,
            rows.pearson_statistic,
            rows.null_deviance,
            rows.total_working_weight,
            rows.column_means,
            rows.theta_error,
            rows.weights_differ,
            rows.residual_quartiles,
        )


@dataclass(frozen=True, eq=False)
class FittedRows:
    """Each quantity is worked out when it is first needed."""

    problem: Problem
    solution: Solution
    trials: Vector | None = None  # of a binomial response given as successes and failures

    @property
    def family(self) -> Family:
        return self.problem.family

    @property
    def design(self) -> Design:
        return self.problem.design

    @property
    def root(self) -> Matrix:
        return self.solution.r_factor.root

    @cached_property
    def nobs(self) -> int:
        return self.design.n if self.problem.weights is None else int(np.count_nonzero(self.problem.weights))

    @property
    def prior_weights(self) -> Vector:
        return np.ones(self.design.n) if self.problem.weights is None else self.problem.weights

    @property
    def weights_differ(self) -> bool:
        return self.problem.weights is not None and bool(np.ptp(self.problem.weights))

    @cached_property
    def eta(self) -> Vector:
        return self.problem.predictor(self.solution.beta)

    @cached_property
    def mu(self) -> Vector:
        with np.errstate(all="ignore"):
            return self.family.link.inverse(self.eta)

    @cached_property
    def working_weights(self) -> Vector:
        with np.errstate(all="ignore"):
            slope, ratio = self.family.slope_over_variance(self.problem.y, self.eta, self.mu)
            return np.where(self.prior_weights > 0, self.prior_weights * ratio * slope, 0)

    @cached_property
    def total_working_weight(self) -> float:
        return float(self.working_weights.sum())

    def residuals(self, kind: str) -> Vector:
        return residuals_of(self.family, self.problem.y, self.eta, self.mu, self.problem.weights, kind)

    @property
    def residual_quartiles(self) -> Vector | None:
        return None

    @cached_property
    def scores(self) -> Vector:
        """Each row's derivative of the log likelihood in its linear predictor, for a dispersion of one."""
        return np.where(self.prior_weights > 0, self.working_weights * self.residuals("working"), 0)

    @cached_property
    def leverage(self) -> Vector:
        values = self.working_weights * self.design.row_norms(self.root)
        return np.where(values > _FULL_LEVERAGE, 1, values)

    @cached_property
    def theta_error(self) -> float:
        theta = self.family.theta
        if theta is None or theta >= LARGEST_THETA:
            return np.nan
        return theta_derivatives(self.problem.y, self.mu, self.problem.weights, theta)[1] ** -0.5

    @cached_property
    def pearson_statistic(self) -> float:
        return float(np.square(self.residuals("pearson")).sum())

    @cached_property
    def null_deviance(self) -> float:
        with serial_blas():
            return null_deviance(self.problem, self.design.intercept)

    @cached_property
    def loglik(self) -> float:
        weights = self.prior_weights
        used = ALL if self.nobs == len(weights) else np.flatnonzero(weights)
        trials = weights if self.trials is None or self.trials.max() <= 1 else self.trials
        deviance = np.float64(self.solution.deviance)  # so that a perfect fit divides by zero quietly
        with np.errstate(all="ignore"):
            return self.family.loglik(
                self.problem.y[used], lambda: self.mu[used], weights[used], trials[used], deviance
            )

    @cached_property
    def column_means(self) -> Vector:
        return self.design.tdot(np.ones(self.design.n)) / self.design.n


def explained_squares(solution: Solution, intercept: bool) -> float:
    """The weighted sum of squares that the terms explain, beyond the intercept and any offset."""
    effects = (solution.r_factor.factor @ solution.beta)[int(intercept) :]
    return float(effects @ effects)


@dataclass(frozen=True, eq=False, kw_only=True)
class LeastSquaresRows(FittedRows):
    """Least squares has its residuals already, and more exactly than y - mu would give them."""

    exact_residuals: Vector

    @cached_property
    def working_weights(self) -> Vector:
        return self.prior_weights

    def residuals(self, kind: str) -> Vector:
        return weighted_residuals(
            self.exact_residuals, self.problem.weights if kind in ("pearson", "deviance") else None
        )

    @cached_property
    def residual_quartiles(self) -> Vector:
        ordered = np.sort(self.residuals("pearson"))  # numpy's vectorised sort beats its selection of five values
        return quantiles_by_rank(ordered.take, len(ordered), QUARTILES)

    @cached_property
    def pearson_statistic(self) -> float:
        return self.solution.deviance

    @cached_property
    def null_deviance(self) -> float:
        return self.solution.deviance + explained_squares(self.solution, self.design.intercept)


class RegressionScores(RowScores):
    """A row's score is its row of the design times one number. As in R, weights do not count cases."""

    def __init__(self, estimates: Estimates, rows: FittedRows) -> None:
        super().__init__(estimates, (rows.prior_weights > 0).astype(float))
        self.rows = rows

    def block(self, rows: slice) -> Matrix:
        return self.rows.design.dense(rows) * self.rows.scores[rows, None]

    def by_row(self) -> Matrix:
        return self.rows.design.dot(self.rows.root) * self.rows.scores[:, None]

    def products(self, multipliers: Vector) -> Matrix:
        return self.rows.solution.r_factor.orthonormal_gram(self.rows.design, multipliers * self.rows.scores**2)

    def leverage(self) -> Vector:
        return self.rows.leverage
