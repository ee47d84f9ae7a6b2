"""broom's tables for a regression."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix
from statlearn.inference import influence
from statlearn.inference.distributions import f_tail
from statlearn.inference.regression import Regression


def tidy_table(
    keys: Mapping[str, Sequence[str]], tests: Matrix, ends: Matrix | None, exponentiate: bool
) -> pd.DataFrame:
    """As in broom, `exponentiate` changes the estimates and interval, and not the standard errors."""
    scale = np.exp if exponentiate else np.asarray
    columns: dict[str, Any] = {
        **keys,
        "estimate": scale(tests[:, 0]),
        "std_error": tests[:, 1],
        "statistic": tests[:, 2],
        "p_value": tests[:, 3],
    }
    with np.errstate(over="ignore"):
        return pd.DataFrame(
            columns if ends is None else columns | {"conf_low": scale(ends[:, 0]), "conf_high": scale(ends[:, 1])}
        )


def glance(model: Regression, summary: Any) -> pd.DataFrame:
    if model.is_linear:
        statistic, numerator, denominator = summary._f_test if summary._model_df else (np.nan,) * 3
        row = {
            "r_squared": summary.r_squared,
            "adj_r_squared": summary.adj_r_squared,
            "sigma": summary.sigma,
            "statistic": statistic,
        }
        row |= {"p_value": f_tail(statistic, numerator, denominator), "df": numerator}
    else:
        row = {"null_deviance": summary.null_deviance, "df_null": summary.df_null}
    row |= {
        "loglik": model.loglik,
        "aic": model.information_criterion(2),
        "bic": model.information_criterion(np.log(model.nobs)),
    }
    return pd.DataFrame(
        [row | {"deviance": model.solution.deviance, "df_residual": model.df_residual, "nobs": model.nobs}]
    )


def row_measures(model: Regression) -> dict[str, Any]:
    return {
        ".resid": model.residuals("response" if model.is_linear else "deviance"),
        ".hat": model.leverage,
        ".sigma": influence.sigma_without(model),
        ".cooksd": influence.cooks_distance(model),
        ".std.resid": influence.standardised(model),
    }
