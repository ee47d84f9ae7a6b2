"""A fitted linear or generalised linear model as numbers: the one record that all inference reads."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statlearn.base.arrays import ALL, Index, Matrix, Vector, quantiles_by_rank
from statlearn.base.threads import serial_blas
from statlearn.design import Design
from statlearn.formula.model_frame import ModelFrame
from statlearn.models.regression.firth import fit_firth, penalty
from statlearn.models.regression.theta import LARGEST_THETA, theta_derivatives
from statlearn.solvers.batched_irls import batched_irls
from statlearn.solvers.families import Family
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.irls import null_deviance, refit, solve_linear


@dataclass(frozen=True, eq=False)
class Regression:
    frame: ModelFrame
    problem: Problem
    solution: Solution
    tol: float
    least_squares: Vector | None = None  # lm's residuals, which it has more exactly than y - mu would give
    trials: Vector | None = None  # of a binomial response given as successes and failures
    is_firth: bool = False

    @property
    def is_linear(self) -> bool:
        return self.least_squares is not None

    @property
    def family(self) -> Family:
        return self.problem.family

    @property
    def names(self) -> list[str]:
        return self.frame.blueprint.names

    @property
    def kept(self) -> Index:
        return self.solution.r_factor.kept

    @property
    def rank(self) -> int:
        return self.solution.r_factor.rank

    @property
    def root(self) -> Matrix:
        return self.solution.r_factor.root

    @cached_property
    def nobs(self) -> int:
        weights = self.problem.weights
        return self.problem.design.n if weights is None else int(np.count_nonzero(weights))

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def test_df(self) -> float:
        """The degrees of freedom of a coefficient's t statistic; infinite where it is a z."""
        return np.inf if self.family.fixed_dispersion else self.df_residual

    @property
    def prior_weights(self) -> Vector:
        return np.ones(self.problem.design.n) if self.problem.weights is None else self.problem.weights

    @cached_property
    def eta(self) -> Vector:
        return self.problem.predictor(self.solution.beta)

    @cached_property
    def mu(self) -> Vector:
        with np.errstate(all="ignore"):
            return self.family.link.inverse(self.eta)

    @cached_property
    def working_weights(self) -> Vector:
        if self.is_linear:
            return self.prior_weights
        with np.errstate(all="ignore"):
            unit = self.family.link.slope(self.eta, self.mu) ** 2 / self.family.variance(self.mu)
        return np.where(self.prior_weights > 0, self.prior_weights * unit, 0)

    @np.errstate(all="ignore")
    def residuals(self, kind: str) -> Vector:
        weights, family = self.problem.weights, self.family
        values = self.problem.y - self.mu if self.least_squares is None else self.least_squares
        if kind == "response" or (kind == "working" and self.is_linear):
            return values
        if kind == "working":
            return values / family.link.slope(self.eta, self.mu)
        if not self.is_linear and kind == "pearson":
            values = values / np.sqrt(family.variance(self.mu))
        elif not self.is_linear:
            values = np.sign(values) * np.sqrt(np.maximum(family.unit_deviance(self.problem.y, self.mu), 0))
        return values if weights is None else np.where(weights > 0, values * np.sqrt(weights), 0)

    @cached_property
    def residual_quartiles(self) -> tuple[str, list[str], list[float]]:
        """A heading, labels and values."""
        is_weighted, quartiles = self._residual_spread()
        return "Weighted " * is_weighted + "Residuals:", ["Min", "1Q", "Median", "3Q", "Max"], quartiles.tolist()

    def _residual_spread(self) -> tuple[bool, Vector]:
        """Whether the weights differ, and the quartiles."""
        weights = self.problem.weights
        ordered = np.sort(self.residuals("pearson"))  # numpy's vectorised sort beats its selection of five values
        quartiles = quantiles_by_rank(ordered.take, len(ordered), np.linspace(0, 1, 5))
        return weights is not None and bool(np.ptp(weights)), quartiles

    @cached_property
    def residual_digest(self) -> tuple[str, list[str], list[float]]:
        """The quartiles or, as in R, all the residuals where there are few."""
        if self.df_residual > 5:
            return self.residual_quartiles
        return self.residual_quartiles[0], list(map(str, self.frame.index)), self.residuals("pearson").tolist()

    @cached_property
    def scores(self) -> Vector:
        """Each row's derivative of the log likelihood in its linear predictor, for a dispersion of one."""
        return np.where(self.prior_weights > 0, self.working_weights * self.residuals("working"), 0)

    @cached_property
    def leverage(self) -> Vector:
        values = self.working_weights * self.problem.design.row_norms(self.root)
        return np.where(values > 1 - 1e-11, 1, values)

    @cached_property
    def theta_error(self) -> float:
        theta = self.family.theta
        if theta is None or theta >= LARGEST_THETA:
            return np.nan
        return theta_derivatives(self.problem.y, self.mu, self.problem.weights, theta)[1] ** -0.5

    @property
    def objective(self) -> float:
        """What the estimate minimises: the deviance, with any penalty."""
        return self.solution.deviance + (penalty(self.solution.r_factor) if self.is_firth else 0)

    @property
    def is_perfect(self) -> bool:
        return bool(
            self.pearson_statistic <= 1e-27 * np.square(self.solution.r_factor.factor @ self.solution.beta).sum()
        )

    @cached_property
    def pearson_statistic(self) -> float:
        return self.solution.deviance if self.is_linear else float(np.square(self.residuals("pearson")).sum())

    @cached_property
    def dispersion(self) -> float:
        if self.family.fixed_dispersion:
            return 1.0
        return self.pearson_statistic / self.df_residual if self.df_residual else np.nan

    def resolve(self, problem: Problem, start: Vector | None = None) -> Solution:
        """Solve a variation with other rows, weights or offset. With other columns, it needs its own `start`."""
        if self.is_linear:
            return solve_linear(problem, self.tol)[0]
        if self.is_firth:
            return fit_firth(problem, self.tol)
        return refit(problem, (self.solution.beta if start is None else start) if self.is_regular else None, self.tol)

    def under_family_of(self, other: "Regression") -> "Regression":
        """The same columns at another negative binomial fit's theta."""
        if self.family.theta == other.family.theta:
            return self
        problem = replace(self.problem, family=other.family)
        return replace(self, problem=problem, solution=self.resolve(problem))

    def within(self, columns: Index, solution: Solution) -> "Regression":
        """A submodel, for its likelihood and dispersion. Its names are still the whole model's."""
        return replace(self, problem=self.problem.select(columns), solution=solution)

    def firth_with_held(self, beta: Vector, free: Index) -> Solution:
        """The penalised fit of the `free` coefficients, with the others as in `beta`. Its deviance has the penalty."""
        found = fit_firth(self.problem, self.tol, beta, free)
        return replace(found, beta=found.beta[free], deviance=found.deviance + penalty(found.r_factor))

    def resampled(self, counts: Index) -> Matrix:
        """The coefficients under each row of counts; NaN for any that a resample cannot estimate as the fit does."""
        problem, r_factor = self.problem, self.solution.r_factor
        betas, solved = np.zeros((len(counts), len(self.names))), np.zeros(len(counts), bool)
        if len(counts) > 1 and self.rank and self.is_regular and not self.is_firth:
            columns = problem.design.dot(self.root)
            informations = (columns.T * (counts * self.working_weights)[:, None]) @ columns
            sound = np.flatnonzero(np.linalg.eigvalsh(informations)[:, 0] > 0.05)  # the fit's own is the identity
            starts = np.tile(r_factor.factor @ self.solution.beta, (len(sound), 1))
            found, _, solved[sound] = batched_irls(
                problem, columns, starts, np.linalg.inv(informations[sound]), 1e-17, counts[sound]
            )
            betas[sound] = found @ self.root.T
        for place in np.flatnonzero(~solved):
            one = self.resolve(replace(problem, weights=counts[place] * self.prior_weights))
            betas[place] = np.where(
                (one.r_factor.entangled & ~r_factor.entangled) | (not one.converged), np.nan, one.beta
            )
        betas[:, r_factor.aliased] = np.nan
        return betas

    @property
    def is_regular(self) -> bool:
        """Whether the estimate is an interior maximum of the likelihood."""
        return self.solution.converged and not self.solution.on_boundary

    def padded(self, values: np.ndarray) -> np.ndarray:
        """A copy with NaN for the aliased coefficients, along every axis."""
        values, aliased = values.copy(), self.solution.r_factor.aliased
        values[aliased] = values[..., aliased] = np.nan
        return values

    @property
    def coefficients(self) -> Vector:
        return self.padded(self.solution.beta)

    @cached_property
    def null_deviance(self) -> float:
        intercept = self.frame.blueprint.terms.intercept
        if self.is_linear:
            return self.solution.deviance + self.explained
        with serial_blas():
            return null_deviance(self.problem, intercept)

    @property
    def explained(self) -> float:
        """The weighted sum of squares that the terms explain, beyond the intercept and any offset."""
        effects = (self.solution.r_factor.factor @ self.solution.beta)[int(self.frame.blueprint.terms.intercept) :]
        return float(effects @ effects)

    @cached_property
    def loglik(self) -> float:
        if self.family.loglik is None:
            return np.nan
        weights = self.prior_weights
        used = ALL if self.nobs == len(weights) else np.flatnonzero(weights)
        trials = weights if self.trials is None or self.trials.max() <= 1 else self.trials
        with np.errstate(all="ignore"), serial_blas():
            return self.family.loglik(
                self.problem.y[used],
                lambda: self.mu[used],
                weights[used],
                trials[used],
                np.float64(self.solution.deviance),
            )

    @property
    def parameters(self) -> int:
        return self.rank + (not self.family.fixed_dispersion) + (self.family.theta is not None)

    def information_criterion(self, penalty: float) -> float:
        return -2 * self.loglik + penalty * self.parameters

    @cached_property
    def column_means(self) -> Vector:
        design = self.problem.design
        return design.tdot(np.ones(design.n)) / design.n

    def inestimable(self, design: Design) -> Index:
        r_factor = self.solution.r_factor
        if not len(r_factor.aliased):
            return r_factor.aliased
        return r_factor.inestimable(design, self.total_working_weight, self.tol)

    @cached_property
    def total_working_weight(self) -> float:
        return float(self.working_weights.sum())
