"""summary() of a linear or generalised linear model, laid out as R's."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from statlearn.inference.distributions import f_tail
from statlearn.inference.hypotheses import wald_statistic
from statlearn.inference.summary import Summary
from statlearn.inference.training import Training, TrainingRows
from statlearn.models.regression.fitted_rows import explained_squares
from statlearn.models.regression.regression import Regression
from statlearn.output.document import Block, Heading, NamedValues, Note
from statlearn.output.numbers import format_general, format_number, format_p_values, format_together, zap_small

_FEW_DF = 5  # up to which R shows every residual


def deleted_line(rows: int) -> list[Block]:
    return [f"  ({rows} {'observation' if rows == 1 else 'observations'} deleted due to missingness)"] if rows else []


@dataclass(frozen=True, eq=False, repr=False)
class _RegressionSummary(Summary):
    _model: Regression
    _training: Training

    @property
    def df(self) -> tuple[int, int, int]:
        """The rank, the residual degrees of freedom, and the number of columns."""
        return self._estimates.rank, self.df_residual, len(self._estimates.names)

    @property
    def df_residual(self) -> int:
        """The rows less the rank."""
        return int(self._estimates.df_residual)

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        """The covariance of the coefficients for a dispersion of one."""
        root, names = self._estimates.root[self._estimates.kept], self.coefficients.index
        return pd.DataFrame(root @ root.T, names, names)


class LinearSummary(_RegressionSummary):
    """The summary of a linear model. R: ``summary.lm``."""

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return math.sqrt(self._estimates.dispersion)

    @property
    def _model_df(self) -> int:
        return self._estimates.rank - self._training.blueprint.terms.intercept

    @cached_property
    def _explained(self) -> float:
        return explained_squares(self._model.solution, self._training.blueprint.terms.intercept)

    @property
    def r_squared(self) -> float:
        """The share of the response's variation that the terms explain. Without an intercept, it is about zero."""
        if not self._model_df:
            return 0.0
        total = self._explained + self._estimates.deviance
        return self._explained / total if total else np.nan

    @property
    def adj_r_squared(self) -> float:
        """The same, adjusted for the number of coefficients."""
        df = self.df_residual
        return 1 - (1 - self.r_squared) * (df + self._model_df) / df if df else np.nan

    @cached_property
    def _f_statistic(self) -> float:
        estimates = self._estimates
        if not self._covariance.is_robust:
            with np.errstate(all="ignore"):
                return float(np.divide(self._explained / self._model_df, estimates.dispersion))
        slopes = np.eye(len(estimates.names))[estimates.kept[-self._model_df :]]
        return wald_statistic(slopes @ estimates.values, slopes, self._covariance) / self._model_df

    @property
    def fstatistic(self) -> pd.Series | None:
        """The F test of all the terms: `value`, `numdf` and `dendf`. None for a model without terms."""
        if not self._model_df:
            return None
        return pd.Series([self._f_statistic, self._model_df, self.df_residual], ["value", "numdf", "dendf"], float)

    def _residual_blocks(self) -> list[Block]:
        statistics = self._model.statistics
        rows = self._model.rows
        training = self._training
        heading = Heading("Weighted Residuals:" if statistics.weights_differ else "Residuals:")
        if not self.df_residual:
            return [heading, f"ALL {self._estimates.rank} residuals are 0: no residual degrees of freedom!"]
        if self.df_residual <= _FEW_DF and rows is not None and isinstance(training, TrainingRows):
            return [
                heading,
                NamedValues(list(map(str, training.frame.index)), format_together(rows.residuals("pearson"), 4)),
            ]
        assert statistics.residual_quartiles is not None
        quartiles = format_together(zap_small(statistics.residual_quartiles.tolist(), 5), 4)
        return [heading, NamedValues(["Min", "1Q", "Median", "3Q", "Max"], quartiles)]

    def _fit_lines(self) -> list[Block]:
        statistic = self._f_statistic
        numerator = self._model_df
        denominator = self.df_residual
        plain, adjusted = (format_general(value).rjust(5) for value in (self.r_squared, self.adj_r_squared))
        shares = f"Multiple R-squared:  {plain},\tAdjusted R-squared:  {adjusted}"
        if np.isnan(statistic) and self._covariance.is_robust and denominator:
            why = "the slopes have no full covariance, as happens with no more clusters than slopes"
            return [shares, Note(f"The F-statistic does not exist: {why}.")]
        p_value = format_p_values([float(f_tail(statistic, numerator, denominator))], 4)[0]
        return [
            shares,
            f"F-statistic: {format_general(statistic):>5} on {numerator} and {denominator} DF,  p-value: {p_value}",
        ]

    def _body(self) -> list[Block]:
        sigma = format_number(float(f"{self.sigma:.4g}"), missing="NaN")
        return [
            *self._residual_blocks(),
            "",
            *self._coefficient_blocks(),
            "",
            f"Residual standard error: {sigma} on {self.df_residual} degrees of freedom",
            *deleted_line(self._training.dropped.rows),
            *(self._fit_lines() if self._model_df else []),
        ]


class GeneralisedSummary(_RegressionSummary):
    """The summary of a generalised linear model. R: ``summary.glm``."""

    @property
    def dispersion(self) -> float:
        """One for binomial and Poisson, and else Pearson's estimate."""
        return self._estimates.dispersion

    @property
    def deviance(self) -> float:
        """The residual deviance."""
        return self._estimates.deviance

    @property
    def null_deviance(self) -> float:
        """The deviance with just the intercept and any offset."""
        return self._model.statistics.null_deviance

    @property
    def df_null(self) -> int:
        """The degrees of freedom of the null deviance."""
        return self._training.nobs - self._training.blueprint.terms.intercept

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return self._estimates.information_criterion(2)

    @property
    def iter(self) -> int:
        """The number of scoring steps."""
        return self._model.solution.iterations

    def _theta_blocks(self) -> list[Block]:
        if (theta := self._model.family.theta) is None:
            return []
        lines = {
            "Theta": format_number(theta, 4, "NaN"),
            "Std. Err.": format_number(self._model.statistics.theta_error, 4, "NaN"),
            "2 x log-likelihood": format_number(2 * self._estimates.loglik, 7, "NaN"),
        }
        return ["", *(f"{name:>19}:  {text}" for name, text in lines.items())]

    def _deviance_lines(self) -> list[Block]:
        deviances = format_together([self.null_deviance, self.deviance], 5, "NaN")
        dfs = [str(self.df_null), str(self.df_residual)]
        deviance_width, df_width = max(map(len, deviances)), max(map(len, dfs))
        return [
            f"{name:>8} deviance: {deviance:>{deviance_width}}  on {df:>{df_width}}  degrees of freedom"
            for name, deviance, df in zip(("Null", "Residual"), deviances, dfs, strict=True)
        ]

    def _body(self) -> list[Block]:
        dispersion = format_number(self.dispersion, missing="NaN")
        return [
            *self._coefficient_blocks(),
            "",
            f"(Dispersion parameter for {self._model.family.name} family taken to be {dispersion})",
            "",
            *self._deviance_lines(),
            *deleted_line(self._training.dropped.rows),
            f"AIC: {format_number(self.aic, 5)}",
            "",
            f"Number of Fisher Scoring iterations: {self.iter}",
            *self._theta_blocks(),
        ]
