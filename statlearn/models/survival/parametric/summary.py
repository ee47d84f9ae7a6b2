"""The summary of a survreg fit, and the lines that it shares with the fit's printout."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from statlearn.inference.summary import Summary
from statlearn.output.document import Block, Heading, NamedValues
from statlearn.output.numbers import format_number, format_p_values, format_together


def scale_blocks(scale: float | pd.Series, is_fixed: bool, digits: int) -> list[Block]:
    if isinstance(scale, pd.Series):
        return [Heading("Scale:"), NamedValues(list(scale.index), format_together(scale, digits), gap=1)]
    return [f"Scale{' fixed at' if is_fixed else '='} {format_number(scale, digits)}"]


def null_test(loglik: tuple[float, float], df: int) -> tuple[float, float]:
    """The likelihood ratio statistic against the intercept alone, and its p-value."""
    statistic = 2 * (loglik[1] - loglik[0])
    return (statistic, float(special.chdtrc(df, max(statistic, 0)))) if df > 0 else (np.nan, np.nan)


def likelihood_lines(loglik: tuple[float, float], df: int, digits: int) -> list[str]:
    null, own = (format_number(round(value, 1)) for value in loglik)
    lines = [f"Loglik(model)= {own}   Loglik(intercept only)= {null}"]
    if df > 0 and not np.isnan(loglik[0]):
        statistic, p_value = null_test(loglik, df)
        shown = format_p_values([p_value], digits)[0]
        lines.append(f"        Chisq= {format_number(round(statistic, 2))} on {df} degrees of freedom, p= {shown}")
    return lines


@dataclass(frozen=True, eq=False, repr=False)
class SurvregSummary(Summary):
    """The summary of a parametric survival model. R: ``summary.survreg``.

    Attributes
    ----------
    dist : str
        The distribution's name.
    scale : float or Series
        With strata, one for each.
    loglik : tuple of float
        Of the intercept alone, and of the model.
    iter, n : int
        The numbers of Newton's steps and of rows.
    """

    dist: str
    scale: float | pd.Series
    loglik: tuple[float, float]
    iter: int
    n: int
    _test_df: int

    @property
    def _headers(self) -> list[str]:
        return ["Value", "Std. Error", "z", "p"]

    @property
    def chi(self) -> float:
        """The likelihood ratio statistic against the intercept alone."""
        return 2 * (self.loglik[1] - self.loglik[0])

    def _body(self) -> list[Block]:
        is_fixed = not (self._estimates.design_columns < 0).any()
        return [
            *self._coefficient_blocks(),
            "",
            *scale_blocks(self.scale, is_fixed, 3),
            "",
            f"{self.dist} distribution",
            *likelihood_lines(self.loglik, self._test_df, 2),
            f"Number of Newton-Raphson Iterations: {self.iter}",
            f"n= {self.n}",
        ]
