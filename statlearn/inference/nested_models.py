"""anova(): nested fits against one another."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix
from statlearn.base.errors import DataError, one_of, warn
from statlearn.base.threads import serial_blas
from statlearn.base.types import Grouping
from statlearn.inference.anova import AnovaType, Test, chosen_test, deviance_tests, table_of_tests
from statlearn.inference.comparability import are_nested, check_same_rows, have_same_offsets
from statlearn.inference.covariance import Covariance, Vcov, covariance
from statlearn.inference.distributions import chi_square_tail, f_tail
from statlearn.inference.hypotheses import f_test
from statlearn.inference.named_fits import check_fit
from statlearn.inference.protocols import HasEstimates, HasSubmodels, Model
from statlearn.inference.submodels import Submodels
from statlearn.inference.training import Training
from statlearn.inference.wald_terms import wald_columns, wald_test_kind
from statlearn.output.table_result import TableResult

_LIKELIHOOD_ROUNDING = 1e-8


def _check_same_kind(first: Submodels, other: Submodels, number: int) -> None:
    if why := first.why_not_comparable or other.why_not_comparable:
        raise ValueError(why)
    if first.kind not in (other.kind, other.limit_of_kind) and other.kind != first.limit_of_kind:
        raise DataError(
            f"Model 1 is {first.kind} and model {number} is {other.kind}, so neither is nested in the other. "
            "Use compare, or their AICs."
        )


def _deviance_table(models: Sequence[Submodels], heading: list[str], test: Test | None) -> TableResult:
    """Each model against the one before it, on the dispersion of the largest."""
    largest = min(models, key=lambda model: model.estimates.df_residual)
    left = np.array([model.estimates.df_residual for model in models])
    deviances = np.array([model.deviance for model in models])
    dfs, falls = -np.diff(left, prepend=np.nan), -np.diff(deviances, prepend=np.nan)
    if largest.is_nonlinear:  # as in R, each test is on the variance of the larger of its own two models
        one_of("For nls, test", test, (None, "F"))
        larger = np.arange(len(models)) - (dfs < 0)
        ratios = falls / np.where(dfs == 0, np.nan, dfs) / (deviances / left)[larger]
        columns = {"Res.Df": left, "Res.Sum Sq": deviances, "Df": dfs, "Sum Sq": falls, "F value": ratios}
        columns["Pr(>F)"] = f_tail(ratios, np.abs(dfs), left[larger])
        table = pd.DataFrame(columns, pd.RangeIndex(1, len(models) + 1))
        return table_of_tests(largest, ["Analysis of Variance Table", *heading], table, [])
    if largest.layout == "variance":
        title, columns = "Variance", {"Res.Df": left, "RSS": deviances, "Df": dfs, "Sum of Sq": falls}
    else:
        title, columns = "Deviance", {"Resid. Df": left, "Resid. Dev": deviances, "Df": dfs, "Deviance": falls}
    columns |= deviance_tests(largest, chosen_test(largest, test), falls, dfs)
    table = pd.DataFrame(columns, pd.RangeIndex(1, len(models) + 1))
    return table_of_tests(largest, [f"Analysis of {title} Table", *heading], table, [])


def _likelihood_ratio_table(
    models: Sequence[Submodels], heading: list[str], test: Test | None, rows: int
) -> TableResult:
    one_of("For these models, test", test, (None, "Chisq", "LRT"))
    logliks = np.array([model.estimates.loglik for model in models])
    parameters = np.array([model.estimates.parameters for model in models])
    dfs, statistics = np.diff(parameters, prepend=np.nan), 2 * np.diff(logliks, prepend=np.nan)
    sizes = np.where(statistics * np.sign(dfs) > -_LIKELIHOOD_ROUNDING, np.abs(statistics), np.nan)
    p_values, notes = chi_square_tail(sizes, np.abs(dfs)), []
    for place, (before, model) in enumerate(itertools.pairwise(models), 1):
        larger = model if dfs[place] > 0 else before
        if before.kind != model.kind and dfs[place] and larger.limit_of_kind:
            fewer = abs(dfs[place]) - 1
            p_values[place] = (p_values[place] + (chi_square_tail(sizes[place], fewer) if fewer else 0)) / 2
            notes.append(
                f"One of models {place} and {place + 1} lies on the other's boundary, so that p-value is from an equal "
                f"mixture of chi-squared on {fewer:g} and {fewer + 1:g} degrees of freedom."
            )
    columns = {"Parameters": parameters, "logLik": logliks, "Df": dfs, "LR stat.": statistics, "Pr(>Chi)": p_values}
    table = pd.DataFrame(columns, pd.RangeIndex(1, len(models) + 1))
    if all(model.is_sequential for model in models):
        table = table.rename(columns={"logLik": "loglik", "LR stat.": "Chisq", "Pr(>Chi)": "Pr(>|Chi|)"})
        table = table[["loglik", "Chisq", "Df", "Pr(>|Chi|)"]]
    if any(model.is_mixed for model in models):  # lme4's layout
        table = table.rename(columns={"Parameters": "npar", "LR stat.": "Chisq", "Pr(>Chi)": "Pr(>Chisq)"})
        criteria = {
            "AIC": 2 * (parameters - logliks),
            "BIC": np.log(rows) * parameters - 2 * logliks,
            "-2*log(L)": -2 * logliks,
        }
        table = table.assign(**criteria)[["npar", "AIC", "BIC", "logLik", "-2*log(L)", "Chisq", "Df", "Pr(>Chisq)"]]
        notes += dict.fromkeys(note for model in models for note in model.notes)
    return TableResult(["Likelihood ratio tests", *heading], table, notes)


def _nesting_warnings(rows: Sequence[Training], models: Sequence[Submodels]) -> list[str]:
    notes = []
    for number, pair in enumerate(itertools.pairwise(zip(rows, models, strict=True)), 1):
        if not are_nested(*pair):
            notes.append(
                f"Models {number} and {number + 1} are not nested, so that p-value is not valid. "
                "compare suits any two models."
            )
            warn(notes[-1])
    return notes


def _comparable(fits: Sequence[HasSubmodels]) -> tuple[list[Training], list[Submodels]]:
    rows, models = [fit.training for fit in fits], [fit.submodels() for fit in fits]
    for number in range(2, len(fits) + 1):
        check_same_rows(rows[0], rows[number - 1], number)
        _check_same_kind(models[0], models[number - 1], number)
    return rows, models


def _formulas(fits: Sequence[HasSubmodels]) -> list[str]:
    return [f"Model {number}: {fit.formula()}" for number, fit in enumerate(fits, 1)]


def likelihood_ratio_tests(fits: Sequence[HasSubmodels]) -> TableResult:
    """In lmtest's layout, and from the log likelihoods even where the dispersion is estimated."""
    rows, models = _comparable(fits)
    logliks = np.array([model.estimates.loglik for model in models])
    if np.isnan(logliks).any():
        raise ValueError("A quasi family has no likelihood, and so no likelihood ratio. Use anova, or waldtest.")
    parameters = np.array([model.estimates.parameters for model in models])
    dfs, statistics = np.diff(parameters, prepend=np.nan), 2 * np.abs(np.diff(logliks, prepend=np.nan))
    p_values = chi_square_tail(statistics, np.abs(dfs))
    columns = {"#Df": parameters, "LogLik": logliks, "Df": dfs, "Chisq": statistics, "Pr(>Chisq)": p_values}
    notes = [*dict.fromkeys(note for model in models for note in model.notes), *_nesting_warnings(rows, models)]
    if len({model.kind for model in models}) > 1:
        notes.append("One model lies on another's boundary, so that p-value is too large. anova allows for that.")
    table = pd.DataFrame(columns, pd.RangeIndex(1, len(fits) + 1))
    return TableResult(["Likelihood ratio test", *_formulas(fits)], table, notes)


def _restrictions(small: HasSubmodels, large: HasSubmodels, number: int) -> Matrix:
    """A row for each coefficient that the smaller model lacks."""
    inner, outer = ({fit.estimates.labels[j]: j for j in fit.estimates.kept} for fit in (small, large))
    pair = [(fit.training, fit.submodels()) for fit in (small, large)]
    if any(model.is_nonlinear for _, model in pair):
        raise ValueError("Wald's test cannot tell what values turn one curve into another. Use linear_hypothesis.")
    is_alike = pair[0][1].kind == pair[1][1].kind and have_same_offsets(small.training, large.training)
    restrictions = np.eye(len(large.estimates.values))[[j for label, j in outer.items() if label not in inner]]
    if not (is_alike and inner.keys() < outer.keys() and are_nested(*pair)):
        raise DataError(
            f"Neither of models {number} and {number + 1} is the other less some coefficients, as Wald's test needs. "
            "Use linear_hypothesis, or anova without vcov= and cluster=."
        )
    return restrictions


def wald_tests_of_fits(
    fits: Sequence[HasSubmodels], covariance_of: Callable[[HasSubmodels], Covariance], test: Test | None
) -> TableResult:
    """Each fit against the one before it, by the estimates of the larger of the two."""
    kind = wald_test_kind(fits[0].estimates, test)
    tests, notes = [(np.nan, (0, np.nan), np.nan)], []
    for number, pair in enumerate(itertools.pairwise(fits), 1):
        check_same_rows(fits[0].training, fits[number].training, number + 1)
        small, large = sorted(pair, key=lambda fit: fit.estimates.rank)
        restrictions, found, estimates = _restrictions(small, large, number), covariance_of(large), large.estimates
        df_residual = estimates.df_residual if kind == "F" else np.inf
        found = replace(found, small_sample=None)
        tests.append(f_test(restrictions @ estimates.values, restrictions, found, df_residual))
        notes += found.notes
        if np.isnan(tests[-1][0]):
            notes.append(f"Models {number} and {number + 1} have no test: the covariance is singular there.")
            warn(notes[-1])
    dfs = np.diff([fit.estimates.rank for fit in fits], prepend=np.nan)
    columns = {"Res.Df": [fit.estimates.df_residual for fit in fits], "Df": dfs, **wald_columns(kind, tests)}
    table = pd.DataFrame(columns, pd.RangeIndex(1, len(fits) + 1))
    return TableResult(["Wald test", *_formulas(fits)], table, list(dict.fromkeys(notes)))


def with_submodels(fit: Model, verb: str) -> HasSubmodels:
    """The fit, if it can be tested against others."""
    if isinstance(fit, HasSubmodels):
        return fit
    if isinstance(fit, HasEstimates):
        raise TypeError(
            f"{verb} has no test of {fit.call.name} fits by their likelihood. Use linear_hypothesis, or compare."
        )
    raise TypeError(f"{verb} needs one or more fits that have a likelihood. For any others, use compare.")


@public
@serial_blas()
def anova(
    *fits: Model,
    test: Test | None = None,
    type: AnovaType | None = None,
    vcov: Vcov | None = None,
    cluster: Grouping | None = None,
) -> TableResult:
    """Test each fit against the one before it. For one fit, this is `fit.anova()`.

    With `vcov` or `cluster`, the tests are Wald's. R: ``stats::anova``, and ``lmtest::waldtest``.

    Parameters
    ----------
    *fits : fitted models
        Nested models of the same rows, in any order. A Poisson fit is nested in a negative binomial one.
    test : {"F", "Chisq", "LRT", "none"}, optional
        By default F where the dispersion is estimated, and else chi-squared.
    type : {1, 2, 3}, optional
        For one fit, the type of the tests of its terms.

    Returns
    -------
    TableResult
        A row for each model. A pair that is not nested gets a warning.

    Examples
    --------
    >>> import statlearn as sl
    >>> small = sl.lm("mpg ~ weight", sl.dataset("auto"))
    >>> round(float(sl.anova(small, small.update("~ . + acceleration")).table["F"][2]), 3)
    9.155
    """
    if not fits:
        raise TypeError("anova needs one or more fits.")
    checked = [with_submodels(check_fit(fit, "anova"), "anova") for fit in fits]
    if len(fits) == 1 and not hasattr(fits[0], "anova"):
        raise ValueError(f"This {fits[0].call.name} fit has no terms to test. Give anova a smaller and a larger fit.")
    if len(fits) == 1:  # a model's own anova need not take them all
        asked = {"type": type, "test": test, "vcov": vcov, "cluster": cluster}
        named = {name: value for name, value in asked.items() if value is not None}
        return fits[0].anova(**named)  # type: ignore[attr-defined]
    if type is not None:
        raise ValueError("type= is for the terms of one fit.")
    if vcov is not None or cluster is not None:
        return wald_tests_of_fits(checked, partial(covariance, vcov=vcov, cluster=cluster), test)
    rows, models = _comparable(checked)
    notes, heading = _nesting_warnings(rows, models), _formulas(checked)
    by_likelihood = any(model.layout == "likelihood" or model.limit_of_kind for model in models)
    found = (
        _likelihood_ratio_table(models, heading, test, rows[0].nobs)
        if by_likelihood
        else _deviance_table(models, heading, test)
    )
    return TableResult(found.heading, found.table, [*found.notes, *notes])
