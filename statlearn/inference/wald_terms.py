"""Wald tests of a fit's terms under any covariance: what `anova` and `drop1` give with `vcov=` or `cluster=`."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix
from statlearn.base.errors import listing, one_of, warn
from statlearn.inference.anova import Test, adjusted_for
from statlearn.inference.covariance import Covariance, covariance
from statlearn.inference.estimates import Estimates
from statlearn.inference.hypotheses import f_test, wald_statistic
from statlearn.inference.protocols import HasEstimates
from statlearn.inference.single_terms import terms_to_drop
from statlearn.inference.term_changes import Scope, TermColumns
from statlearn.inference.term_hypotheses import ColumnSpace, term_hypotheses
from statlearn.output.table_result import TableResult


def wald_test_kind(estimates: Estimates, test: Test | None) -> Literal["F", "Chisq"]:
    one_of("For Wald's tests, test", test, (None, "F", "Chisq"))
    return "F" if test == "F" or (test is None and estimates.is_exact) else "Chisq"


def wald_columns(
    kind: Literal["F", "Chisq"], tests: list[tuple[float, tuple[int, float], float]]
) -> dict[str, list[float]]:
    """From the results of `f_test`, which for chi-squared must have had infinite residual degrees of freedom."""
    statistics = [statistic * (1 if kind == "F" else dfs[0]) for statistic, dfs, _ in tests]
    return {kind: statistics, f"Pr(>{kind})": [p_value for _, _, p_value in tests]}


def _in_estimates(hypothesis: Matrix, estimates: Estimates) -> Matrix:
    """From the design's columns to the estimates. Where each class has its own, the hypothesis is about them all."""
    columns = estimates.design_columns
    copies = pd.Series(columns).groupby(columns).cumcount().to_numpy()
    rows = np.where(columns >= 0, hypothesis[:, columns], 0)
    each_class = np.bincount(columns[columns >= 0], minlength=hypothesis.shape[1])[-1]
    return np.vstack([rows * (copies == copy) for copy in range(each_class)])


def _uncorrelated(hypothesis: Matrix, others: Matrix, found: Covariance) -> Matrix:
    """The part of a hypothesis whose estimate is uncorrelated with the others', which is to assume that they hold."""
    if not (len(hypothesis) and len(others)):
        return hypothesis
    if np.isnan(wald_statistic(np.zeros(len(others)), others, found)):
        return np.full_like(hypothesis, np.nan)
    others = others / found.errors(others)[:, None]
    joint, size = found.between(np.vstack([others, hypothesis])), len(others)
    return hypothesis - joint[size:, :size] @ np.linalg.solve(joint[:size, :size], others)


def _hypotheses(fit: HasEstimates, kind: int, found: Covariance) -> dict[str, Matrix]:
    rows, estimates = fit.training, fit.estimates
    if kind == 3:
        tested = term_hypotheses(rows, 3, with_intercept=estimates.is_exact)
        return {label: _in_estimates(hypothesis, estimates) for label, hypothesis in tested.items()}
    # Type 1 keeps the hypotheses of the plain table. Type 2 follows car, which adjusts under the given covariance.
    adjusting = covariance(fit) if kind == 1 else found
    space, columns = ColumnSpace(rows), TermColumns(fit.blueprint)
    terms, hypotheses = list(columns), {}
    for place, (label, term) in enumerate(zip(fit.blueprint.terms.labels, terms, strict=True)):
        before = adjusted_for(terms, place, kind)
        through = columns.of_model([*before, term])
        own = space.beyond(columns.of_model(before), columns[term])
        later = space.beyond(through, np.setdiff1d(columns.of_model(terms), through))
        hypotheses[label] = _uncorrelated(_in_estimates(own, estimates), _in_estimates(later, estimates), adjusting)
    return hypotheses


def _table(
    heading: list[str], hypotheses: Mapping[str, Matrix], estimates: Estimates, found: Covariance, test: Test | None
) -> TableResult:
    kind = wald_test_kind(estimates, test)
    df_residual = estimates.df_residual if kind == "F" else np.inf
    tests = [f_test(rows @ estimates.values, rows, found, df_residual) for rows in hypotheses.values()]
    columns = {"Df": [len(rows) for rows in hypotheses.values()], **wald_columns(kind, tests)}
    table, warnings = pd.DataFrame(columns, list(hypotheses)), []
    for is_untested, why in (
        (table["Df"] == 0, "aliased with other terms, or a cell is empty"),
        ((table["Df"] > 0) & table[kind].isna(), "the covariance is singular there, as it is with too few clusters"),
    ):
        if is_untested.any():
            warnings.append(f"No test for {listing(list(table.index[is_untested]), quote=False)}: {why}.")
            warn(warnings[-1])
    if np.isfinite(df_residual):
        table = pd.concat([table, pd.DataFrame({"Df": [int(df_residual)]}, ["Residuals"])])
    return TableResult(heading, table, [*found.notes, *warnings])


def wald_anova(fit: HasEstimates, kind: int, test: Test | None, found: Covariance) -> TableResult:
    heading = [f"Wald Tests of Terms (Type {'I' * kind} tests)", f"Response: {fit.response_spec.label}"]
    return _table(heading, _hypotheses(fit, kind, found), fit.estimates, found, test)


def wald_drop_each(fit: HasEstimates, scope: Scope | None, test: Test | None, found: Covariance) -> TableResult:
    space, columns = ColumnSpace(fit.training), TermColumns(fit.blueprint)
    hypotheses = {}
    for term, label in terms_to_drop(fit.blueprint, scope).items():
        others = columns.of_model(other for other in columns if other != term)
        hypotheses[label] = _in_estimates(space.beyond(others, columns[term]), fit.estimates)
    heading = ["Single term deletions, by Wald tests", f"Model: {fit.blueprint.terms.text()}"]
    return _table(heading, hypotheses, fit.estimates, found, test)
