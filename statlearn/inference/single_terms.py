"""drop1 and add1: each term out, or in, on its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from statlearn.inference.anova import chosen_test, result
from statlearn.inference.distributions import chi_square_tail, f_tail
from statlearn.inference.regression import Regression
from statlearn.inference.submodels import Submodel
from statlearn.inference.term_changes import deviance_changes, submodel_criteria
from statlearn.output.table_result import TableResult


@np.errstate(all="ignore")
def single_term_table(
    model: Regression,
    labels: Sequence[str],
    outcomes: Sequence[Submodel],
    adding: bool,
    test: Any,
    penalty: float,
    own: float | None = None,
) -> TableResult:
    """`own` is the model's deviance where that depends on the others, as under Firth's penalty."""
    test = None if test is None else chosen_test(model, test)
    deviances, ranks = (
        np.array(values)
        for values in zip((model.objective if own is None else own, model.rank), *outcomes, strict=True)
    )
    dfs = np.append(np.nan, np.abs(ranks[1:] - model.rank))
    falls = np.where(np.isnan(dfs), np.nan, np.where(dfs > 0, np.abs(deviances - deviances[0]), 0))
    columns: dict[str, Any] = (
        {"Df": dfs, "Sum of Sq": falls, "RSS": deviances} if model.is_linear else {"Df": dfs, "Deviance": deviances}
    )
    if model.family.loglik is not None and not model.is_firth:
        columns["AIC"] = submodel_criteria(model, deviances, ranks, penalty)
    if test == "F":
        left = model.df_residual - (dfs if adding else 0)
        columns["F value"] = falls / dfs / ((deviances if adding else deviances[0]) / np.where(left > 0, left, np.nan))
        columns["Pr(>F)"] = f_tail(columns["F value"], dfs, left)
    elif test:
        statistics = np.where(
            np.isnan(dfs), np.nan, np.abs((changes := deviance_changes(model, deviances)) - changes[0])
        )
        if not model.is_linear:
            columns["LRT" if model.family.fixed_dispersion else "scaled dev."] = statistics
        columns["Pr(>Chi)"] = chi_square_tail(statistics, dfs)
    heading = [f"Single term {'additions' if adding else 'deletions'}", f"Model: {model.frame.blueprint.terms.text()}"]
    return result(model, heading, pd.DataFrame(columns, ["<none>", *labels]), [])
