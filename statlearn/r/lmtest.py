"""The tests of R's lmtest package, under its names and defaults."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import listing, suggestion
from statlearn.base.threads import serial_blas
from statlearn.base.types import Grouping
from statlearn.inference.covariance import Covariance, Vcov, covariance
from statlearn.inference.distributions import is_normal, wald_tests
from statlearn.inference.named_fits import check_fit
from statlearn.inference.nested_models import likelihood_ratio_tests, wald_tests_of_fits, with_submodels
from statlearn.inference.protocols import HasEstimates, HasSubmodels
from statlearn.models.fit import Fit, live_call
from statlearn.models.regression.class_models.polr import Polr
from statlearn.models.regression.regression_fit import RegressionFit
from statlearn.output.table_result import TableResult

AnyVcov: TypeAlias = Vcov | Callable[..., Vcov]
Other: TypeAlias = Fit | str | int | Sequence[str | int]

_PARAMETERS = parameter_table("""
vcov : function, str or matrix, optional
    A function of a fit such as `vcovHC`, a name such as "HC3", or a matrix. By default, the model's own covariance.
fit : fitted model
    The first model.
*others : fitted model, str, int or list
    Each further model: a fit; a formula that updates the one before; or the names of terms to drop from it, or their
    numbers from 1. By default, the model with no terms.
""")


def _covariance(fit: HasEstimates, vcov: AnyVcov | None, cluster: Grouping | None = None, **named: Any) -> Covariance:
    if callable(vcov):
        return covariance(fit, vcov(fit, **named) if cluster is None else vcov(fit, cluster=cluster, **named))
    if named:
        raise TypeError(f"{listing(list(named))} would be passed to a function such as vcovHC, and vcov is not one.")
    return covariance(fit, vcov, cluster)


@public
@documented(_PARAMETERS)
def coeftest(x: Fit, vcov: AnyVcov | None = None, df: float | None = None, **named: Any) -> TableResult:
    """A test of each coefficient under any covariance. R: ``lmtest::coeftest``.

    Parameters
    ----------
    x : fitted model
        Any that has standard errors.
    df : float, optional
        The degrees of freedom of t; 0 or infinity for z. By default the residual ones for `lm` and `polr`, and else z.
    **named
        Passed to `vcov`, as in ``coeftest(fit, vcovCL, cluster="~ firm")``. R's ``vcov.`` may be written `vcov_`.

    Returns
    -------
    TableResult

    Examples
    --------
    >>> import statlearn as sl
    >>> from statlearn.r import vcovHC
    >>> coeftest(sl.lm("mpg ~ year", sl.dataset("auto")), vcovHC, type="HC1").table.shape
    (2, 4)
    """
    if not isinstance(x, HasEstimates):
        raise TypeError(f"coeftest needs standard errors, which {check_fit(x, 'coeftest').call.name} does not have.")
    if vcov is None:
        vcov = named.pop("vcov_", None)
    estimates, found = x.estimates, _covariance(x, vcov, **named)
    if df is None:
        df = estimates.df_residual if isinstance(x, Polr) else estimates.wald_df
    elif not df >= 0:
        raise ValueError(f"df={df!r} is not a number of degrees of freedom. For z tests, pass np.inf.")
    df = float(df) or np.inf
    letter, kept = "z" if is_normal(df) else "t", estimates.kept
    if isinstance(x, Polr):  # lmtest leaves out the thresholds
        kept = kept[estimates.design_columns[kept] > 0]
    table = pd.DataFrame(
        wald_tests(estimates.values[kept], found.errors()[kept], df),
        [estimates.labels[j] for j in kept],
        ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"],
    )
    return TableResult([f"{letter} test of coefficients:"], table, [*found.notes, *x.caveats()])


def _without_terms(fit: Fit, dropped: Sequence[str | int]) -> str:
    labels = fit.blueprint.terms.labels
    numbered = dict(enumerate(labels, 1))
    for term in dropped:
        if term not in labels and term not in numbered:
            raise ValueError(f"{term!r} is not among the terms {listing(labels)}.{suggestion(str(term), labels)}")
    return " - ".join([". ~ .", *(term if isinstance(term, str) else numbered[term] for term in dropped)])


def _fits(verb: str, first: Fit, others: Sequence[Other]) -> list[HasSubmodels]:
    """A model that is made here keeps to the rows of the one before it."""
    fits = [check_fit(first, verb)]
    for other in others or [first.blueprint.terms.labels]:
        if isinstance(other, str | int | list | tuple):
            last = fits[-1]
            if not (isinstance(other, str) and "~" in other):
                other = _without_terms(last, [other] if isinstance(other, str | int) else other)
            call = live_call(last)
            changed = last.update(other, **call.changes_for_other_columns())
            if changed.training.size > last.training.size:
                changed = live_call(changed).restricted(last.training.in_memory().frame).refit()
            other = changed
        fits.append(check_fit(other, verb))  # type: ignore[arg-type]
    return [with_submodels(fit, verb) for fit in fits]


@public
@documented(_PARAMETERS)
@serial_blas()
def lrtest(fit: Fit, *others: Other) -> TableResult:
    """A likelihood ratio test of each model against the one before it. R: ``lmtest::lrtest``.

    Returns
    -------
    TableResult
        A row for each model. A pair that is not nested gets a warning.

    Examples
    --------
    >>> import statlearn as sl
    >>> list(lrtest(sl.lm("mpg ~ weight + year", sl.dataset("auto")), "year").table)
    ['#Df', 'LogLik', 'Df', 'Chisq', 'Pr(>Chisq)']
    """
    return likelihood_ratio_tests(_fits("lrtest", fit, others))


@public
@documented(_PARAMETERS)
@serial_blas()
def waldtest(
    fit: Fit,
    *others: Other,
    vcov: AnyVcov | None = None,
    test: Literal["F", "Chisq"] | None = None,
    cluster: Grouping | None = None,
) -> TableResult:
    """A Wald test of each model against the one before it, by the larger one's covariance. R: ``lmtest::waldtest``.

    Parameters
    ----------
    test : {"F", "Chisq"}, optional
        By default F for `lm`, `glm` and `glm_nb`, and else chi-squared.

    Returns
    -------
    TableResult
        A row for each model.

    Examples
    --------
    >>> import statlearn as sl
    >>> list(waldtest(sl.lm("mpg ~ weight + year", sl.dataset("auto")), "year", vcov="HC3").table)
    ['Res.Df', 'Df', 'F', 'Pr(>F)']
    """
    fits = _fits("waldtest", fit, others)
    test = test or ("F" if isinstance(fit, RegressionFit) else "Chisq")
    return wald_tests_of_fits(fits, partial(_covariance, vcov=vcov, cluster=cluster), test)
