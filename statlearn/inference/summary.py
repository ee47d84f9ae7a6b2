"""summary() of a linear or generalised linear model, laid out as R's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix
from statlearn.inference.covariance import Covariance
from statlearn.inference.distributions import f_tail, wald_tests
from statlearn.inference.hypotheses import wald_statistic
from statlearn.inference.regression import Regression
from statlearn.output.document import Block, Heading, NamedValues, Note, Printable
from statlearn.output.grids import coefficient_table
from statlearn.output.numbers import format_general, format_number, format_p_values, format_together, zap_small


def deleted_line(rows: int) -> list[Block]:
    return [f"  ({rows} observation{'s' * (rows != 1)} deleted due to missingness)"] if rows else []


def note_blocks(notes: Sequence[str]) -> list[Block]:
    return ["", *map(Note, notes)] if notes else []


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Printable):
    call: str
    notes: tuple[str, ...]  # what R's summary leaves the reader to guess, and any warnings
    _model: Regression
    _covariance: Covariance

    @cached_property
    def _tests(self) -> Matrix:
        return wald_tests(self._model.coefficients, self._model.padded(self._covariance.errors()), self._covariance.df)

    @property
    def _headers(self) -> list[str]:
        letter = "z" if self._covariance.df == np.inf else "t"
        return ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]

    @property
    def coefficients(self) -> pd.DataFrame:
        """As in R, without the aliased ones."""
        model = self._model
        return pd.DataFrame(self._tests[model.kept], [model.names[j] for j in model.kept], self._headers)

    def coef(self) -> pd.DataFrame:
        """R's coef(summary(fit))."""
        return self.coefficients

    @property
    def table(self) -> pd.DataFrame:
        return self.coefficients

    @property
    def aliased(self) -> pd.Series:
        return pd.Series(np.isnan(self._model.coefficients), self._model.names)

    @property
    def df(self) -> tuple[int, int, int]:
        return self._model.rank, self._model.df_residual, len(self._model.names)

    @property
    def df_residual(self) -> int:
        return self._model.df_residual

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        root, names = self._model.root[self._model.kept], self.coefficients.index
        return pd.DataFrame(root @ root.T, names, names)

    def _coefficient_blocks(self) -> list[Block]:
        names, lost = self._model.names, len(self._model.names) - self._model.rank
        if not names:
            return ["No Coefficients"]
        heading = f"Coefficients: ({lost} not defined because of singularities)" if lost else "Coefficients:"
        return [Heading(heading), *coefficient_table(names, self._headers, self._tests)]


class LinearSummary(Summary):
    @property
    def sigma(self) -> float:
        return math.sqrt(self._model.dispersion)

    @property
    def _model_df(self) -> int:
        return self._model.rank - self._model.frame.blueprint.terms.intercept

    @property
    def r_squared(self) -> float:
        total = self._model.null_deviance
        return 0.0 if not self._model_df else self._model.explained / total if total else np.nan

    @property
    def adj_r_squared(self) -> float:
        df = self.df_residual
        return 1 - (1 - self.r_squared) * (df + self._model_df) / df if df else np.nan

    @property
    def fstatistic(self) -> pd.Series | None:
        return pd.Series(self._f_test, ["value", "numdf", "dendf"], float) if self._model_df else None

    @property
    def _f_test(self) -> tuple[Any, int, int]:
        if self._covariance.is_robust:
            slopes = np.eye(len(self._model.names))[self._model.kept[-self._model_df :]]
            statistic = wald_statistic(slopes @ self._model.solution.beta, self._covariance.between(slopes))
            return statistic / self._model_df, self._model_df, self.df_residual
        with np.errstate(all="ignore"):
            return (
                np.divide(self._model.explained / self._model_df, self._model.dispersion),
                self._model_df,
                self.df_residual,
            )

    def _residual_blocks(self) -> list[Block]:
        heading, names, values = self._model.residual_digest
        if not self.df_residual:
            return [Heading(heading), f"ALL {self._model.rank} residuals are 0: no residual degrees of freedom!"]
        return [
            Heading(heading),
            NamedValues(names, format_together(zap_small(values, 5) if self.df_residual > 5 else values, 4)),
        ]

    def _blocks(self) -> list[Block]:
        sigma = format_number(float(f"{self.sigma:.4g}"), missing="NaN")
        blocks: list[Block] = [
            Heading("Call:"),
            self.call,
            "",
            *self._residual_blocks(),
            "",
            *self._coefficient_blocks(),
            "",
        ]
        blocks += [f"Residual standard error: {sigma} on {self.df_residual} degrees of freedom"]
        blocks += deleted_line(self._model.frame.dropped.rows)
        if self._model_df:
            statistic, numerator, denominator = self._f_test
            shares = [format_general(value).rjust(5) for value in (self.r_squared, self.adj_r_squared)]
            p_value = format_p_values([f_tail(statistic, numerator, denominator)], 4)[0]
            blocks += [
                f"Multiple R-squared:  {shares[0]},\tAdjusted R-squared:  {shares[1]}",
                f"F-statistic: {format_general(statistic):>5} on {numerator} and {denominator} DF,  p-value: {p_value}",
            ]
        return blocks + note_blocks(self.notes)


class GeneralisedSummary(Summary):
    @property
    def dispersion(self) -> float:
        return self._model.dispersion

    @property
    def deviance(self) -> float:
        return self._model.solution.deviance

    @property
    def null_deviance(self) -> float:
        return self._model.null_deviance

    @property
    def df_null(self) -> int:
        return self._model.nobs - self._model.frame.blueprint.terms.intercept

    @property
    def aic(self) -> float:
        return self._model.information_criterion(2)

    @property
    def iter(self) -> int:
        return self._model.solution.iterations

    def _theta_blocks(self) -> list[Block]:
        if (theta := self._model.family.theta) is None:
            return []
        lines = {"Theta": theta, "Std. Err.": self._model.theta_error, "2 x log-likelihood": 2 * self._model.loglik}
        return [
            "",
            *(
                f"{name:>19}:  {format_number(value, 7 if name[0] == '2' else 4, 'NaN')}"
                for name, value in lines.items()
            ),
        ]

    def _blocks(self) -> list[Block]:
        deviances, dfs = (
            format_together([self.null_deviance, self.deviance], 5, "NaN"),
            [str(self.df_null), str(self.df_residual)],
        )
        lines = [
            (
                f"{name:>8} deviance: "
                f"{deviance:>{max(map(len, deviances))}}  on {df:>{max(map(len, dfs))}}  degrees of freedom"
            )
            for name, deviance, df in zip(("Null", "Residual"), deviances, dfs, strict=True)
        ]
        return [
            *(Heading("Call:"), self.call, "", *self._coefficient_blocks(), ""),
            (
                f"(Dispersion parameter for {self._model.family.name} family taken to be "
                f"{format_number(self.dispersion, missing='NaN')})"
            ),
            *("", *lines, *deleted_line(self._model.frame.dropped.rows), f"AIC: {format_number(self.aic, 5)}", ""),
            f"Number of Fisher Scoring iterations: {self.iter}",
            *self._theta_blocks(),
            *note_blocks(self.notes),
        ]
