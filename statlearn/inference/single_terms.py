"""drop1 and add1: each term out, or in, on its own."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from statlearn.base.errors import listing, suggestion
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.terms import Terms
from statlearn.inference.anova import Test, chosen_test, table_of_tests
from statlearn.inference.distributions import chi_square_tail, f_tail
from statlearn.inference.protocols import HasSubmodels
from statlearn.inference.submodels import Submodel, Submodels
from statlearn.inference.term_changes import (
    Scope,
    Term,
    TermColumns,
    addable,
    droppable,
    is_coded_alike,
    scope_terms,
    term_sets,
)
from statlearn.output.table_result import TableResult


@np.errstate(all="ignore")
def _single_term_table(
    submodels: Submodels,
    labels: Sequence[str],
    fits: Sequence[Submodel],
    adding: bool,
    asked: Test | None,
    penalty: float,
) -> pd.DataFrame:
    """`fits` has the model's own, and then one for each label."""
    test = None if asked is None else chosen_test(submodels, asked)
    deviances, ranks = np.array(fits, float).T
    dfs = np.append(np.nan, np.abs(ranks[1:] - ranks[0]))
    falls = np.append(np.nan, np.where(dfs > 0, np.abs(deviances - deviances[0]), 0)[1:])
    columns = {"Df": dfs}
    if submodels.layout == "variance":
        columns |= {"Sum of Sq": falls, "RSS": deviances}
    elif submodels.layout == "deviance":
        columns["Deviance"] = deviances
    if not np.isnan(criteria := submodels.criteria(None, fits, penalty)).all():
        columns["AIC"] = criteria
    if test == "F":
        left = submodels.estimates.df_residual - (dfs if adding else 0)
        mean_squares = (deviances if adding else deviances[0]) / np.where(left > 0, left, np.nan)
        columns["F value"] = falls / dfs / mean_squares
        columns["Pr(>F)"] = f_tail(columns["F value"], dfs, left)
    elif test == "Chisq":
        changes = submodels.changes(deviances)
        statistics = np.append(np.nan, np.abs(changes[1:] - changes[0]))
        if submodels.layout != "variance":
            columns["scaled dev." if submodels.estimates_dispersion else "LRT"] = statistics
        columns["Pr(>Chi)"] = chi_square_tail(statistics, dfs)
    return pd.DataFrame(columns, ["<none>", *labels])


def terms_to_drop(blueprint: Blueprint, scope: Scope | None) -> dict[Term, str]:
    """With their labels."""
    own, columns = blueprint.terms, TermColumns(blueprint)
    labels = dict(zip(columns, own.labels, strict=True))
    asked = None if scope is None else scope_terms(blueprint, scope).terms
    for term in asked or ():
        if frozenset(term) not in columns:
            label = ":".join(term)
            raise ValueError(f"{label} is not among the terms {listing(own.labels)}.{suggestion(label, own.labels)}")
    terms = droppable(list(columns)) if asked is None else term_sets(asked)
    return {term: labels[term] for term in terms}


def drop_each(fit: HasSubmodels, scope: Scope | None, test: Test | None, penalty: float) -> TableResult:
    terms, columns = terms_to_drop(fit.blueprint, scope), TermColumns(fit.blueprint)
    submodels = fit.submodels()
    fits = submodels.neighbours(columns.of_model(columns), [columns[term] for term in terms], [])
    table = _single_term_table(submodels, list(terms.values()), fits, False, test, penalty)
    return table_of_tests(submodels, ["Single term deletions", f"Model: {fit.blueprint.terms.text()}"], table, [])


def terms_to_add(blueprint: Blueprint, scope: Scope) -> Terms:
    own, wanted = blueprint.terms, scope_terms(blueprint, scope)
    allowed = addable(term_sets(own.terms), term_sets(wanted.terms))
    if not allowed:
        raise ValueError(f"{scope!r} has no term that can be added to this model.")
    return wanted.only(term for term in wanted.terms if frozenset(term) in allowed)


def add_each(
    fit: HasSubmodels,
    widest: HasSubmodels,
    added: Terms,
    refit: Callable[[str], HasSubmodels],
    test: Test | None,
    penalty: float,
) -> TableResult:
    """`widest` is the fit with all the `added` terms, and `refit` fits any formula. All are of the same rows."""
    submodels, columns = fit.submodels(), TermColumns(widest.blueprint)
    present, candidates = term_sets(fit.blueprint.terms.terms), term_sets(added.terms)
    groups = [columns[term] for term in candidates]
    fits = submodels.widened(widest.submodels()).neighbours(columns.of_model(present), [], groups)
    if widest.blueprint.factors and submodels.why_not_comparable is None:
        terms = widest.blueprint.terms
        for place, wanted in enumerate([present, *([*present, term] for term in candidates)]):
            if not is_coded_alike(widest.blueprint, wanted):
                formula = terms.only(term for term in terms.terms if frozenset(term) in wanted).text()
                own = submodels.widened(refit(formula).submodels())
                fits[place] = Submodel(own.deviance, own.estimates.rank)
    table = _single_term_table(submodels, added.labels, fits, True, test, penalty)
    return table_of_tests(submodels, ["Single term additions", f"Model: {fit.blueprint.terms.text()}"], table, [])
