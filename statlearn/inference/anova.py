"""Analysis of variance and deviance of one fit's terms."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import listing, one_of, warn
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.distributions import chi_square_tail, f_tail
from statlearn.inference.protocols import HasSubmodels
from statlearn.inference.submodels import Submodel, Submodels
from statlearn.inference.term_changes import Term, TermColumns, droppable
from statlearn.output.labels import as_index
from statlearn.output.table_result import TableResult

AnovaType = Literal[1, 2, 3, "I", "II", "III"]
Test = Literal["F", "Chisq", "LRT", "none"]

# A larger model's deviance may come out above a smaller one's by this share, through rounding alone.
_ROUNDING = 1e-9


class _Effects(NamedTuple):
    labels: list[str]
    falls: Vector  # in deviance; NaN where a term has no test
    dfs: Index


def anova_type(given: AnovaType) -> int:
    one_of("type", given, (1, 2, 3, "I", "II", "III"))
    return len(given) if isinstance(given, str) else given


def adjusted_for(terms: Sequence[Term], place: int, kind: int) -> list[Term]:
    """A term comes after the earlier ones in type 1, after all that do not contain it in type 2, and last in type 3."""
    if kind == 1:
        return list(terms[:place])
    return [other for other in terms if not (terms[place] <= other if kind == 2 else terms[place] == other)]


def _term_effects(blueprint: Blueprint, submodels: Submodels, kind: int) -> _Effects:
    columns = TermColumns(blueprint)
    terms = list(columns)
    known: dict[frozenset[Term], Submodel] = {}

    def fitted(present: Sequence[Term]) -> Submodel:
        if (key := frozenset(present)) not in known:
            known[key] = submodels.fit(np.sort(columns.of_model(present)))
        return known[key]

    falls, dfs = np.empty(len(terms)), np.empty(len(terms), np.intp)
    for place, term in enumerate(terms):
        before = adjusted_for(terms, place, kind)
        smaller, larger = fitted(before), fitted([*before, term])
        dfs[place] = larger.rank - smaller.rank
        # With an empty cell, the average effect that type 3 asks about is not estimable.
        lacks_a_cell = (
            kind == 3
            and term not in droppable(terms)
            and dfs[place] < np.isin(submodels.estimates.design_columns, columns[term]).sum()
        )
        falls[place] = np.nan if lacks_a_cell or not dfs[place] else np.maximum(smaller.deviance - larger.deviance, 0)
    return _Effects(blueprint.terms.labels, falls, dfs)


def chosen_test(submodels: Submodels, test: Test | None) -> Literal["F", "Chisq"] | None:
    if submodels.layout == "likelihood":
        one_of("For this model, test", test, (None, "Chisq", "LRT", "none"))
    one_of("test", test, (None, "F", "Chisq", "LRT", "none"))
    if test is None:
        return "F" if submodels.estimates_dispersion else "Chisq"
    if test == "F" and not submodels.estimates_dispersion:
        warn(f"An F test assumes an estimated dispersion, and that of {submodels.kind} is fixed. Use Chisq.")
    return None if test == "none" else "F" if test == "F" else "Chisq"


@np.errstate(all="ignore")
def deviance_tests(
    submodels: Submodels, test: str | None, falls: Vector, dfs: Vector, on_pearson: bool = False
) -> dict[str, Vector]:
    """The statistic and p-value of falls in deviance, on the model's own dispersion or on Pearson's estimate."""
    estimates = submodels.estimates
    dispersion = submodels.pearson_statistic / (estimates.df_residual or np.nan) if on_pearson else estimates.dispersion
    is_tested = (dfs != 0) & (falls * np.sign(dfs) >= -_ROUNDING * estimates.deviance)
    scaled, dfs = np.where(is_tested, np.abs(falls), np.nan) / dispersion, np.abs(dfs)
    if test != "F":
        return {"Pr(>Chi)": chi_square_tail(scaled, dfs)} if test else {}
    if on_pearson or submodels.estimates_dispersion:
        return {"F": scaled / dfs, "Pr(>F)": f_tail(scaled / dfs, dfs, estimates.df_residual)}
    return {"F": scaled / dfs, "Pr(>F)": chi_square_tail(scaled, dfs)}


def table_of_tests(submodels: Submodels, heading: list[str], table: pd.DataFrame, warnings: list[str]) -> TableResult:
    if submodels.estimates_dispersion and not submodels.estimates.df_residual:
        warnings = [*warnings, "The fit has no residual degrees of freedom, so there are no tests."]
    for message in warnings:
        warn(message)
    return TableResult(heading, table, [*warnings, *submodels.notes])


@np.errstate(all="ignore")
def _sums_of_squares(submodels: Submodels, effects: _Effects, kind: int, test: str | None) -> pd.DataFrame:
    tests = deviance_tests(submodels, test, effects.falls, effects.dfs, on_pearson=True)
    squares = np.append(effects.falls, submodels.pearson_statistic)
    dfs = np.append(effects.dfs, int(submodels.estimates.df_residual))
    columns = {"Sum Sq": squares, "Df": dfs}
    if kind == 1:
        columns = {"Df": dfs, "Sum Sq": squares, "Mean Sq": squares / np.where(dfs > 0, dfs, np.nan)}
    columns |= {"F value" if name == "F" else name: np.append(values, np.nan) for name, values in tests.items()}
    table = pd.DataFrame(dict(enumerate(columns.values())), as_index([*effects.labels, "Residuals"]))
    table.columns = as_index(list(columns))
    return table[np.append(effects.dfs > 0, True)] if kind == 1 and not effects.dfs.all() else table


def _with_intercept(submodels: Submodels, effects: _Effects) -> _Effects:
    estimates = submodels.estimates
    without = submodels.fit(np.arange(1, len(estimates.values)))
    df = estimates.rank - without.rank
    fall = without.deviance - submodels.deviance if df else np.nan
    return _Effects(["(Intercept)", *effects.labels], np.append(fall, effects.falls), np.append(df, effects.dfs))


def _still_to_come(values: Vector) -> Vector:
    return np.append(np.cumsum(values[::-1])[::-1], 0)


def _sequential_deviances(submodels: Submodels, effects: _Effects, test: str | None) -> pd.DataFrame:
    falls = np.where(effects.dfs > 0, effects.falls, 0)
    columns = {
        "Df": np.append(np.nan, effects.dfs),
        "Deviance": np.append(np.nan, falls),
        "Resid. Df": int(submodels.estimates.df_residual) + _still_to_come(effects.dfs),
        "Resid. Dev": submodels.deviance + _still_to_come(falls),
    }
    tests = deviance_tests(submodels, test, columns["Deviance"], columns["Df"])
    return pd.DataFrame(columns | tests, ["NULL", *effects.labels])


def _sequential_likelihoods(submodels: Submodels, effects: _Effects, test: str | None) -> pd.DataFrame:
    falls, dfs = np.where(effects.dfs > 0, effects.falls, 0), np.append(np.nan, effects.dfs)
    columns = {
        "loglik": submodels.estimates.loglik - _still_to_come(falls) / 2,
        "Chisq": np.append(np.nan, falls),
        "Df": dfs,
    }
    if test is not None:
        columns["Pr(>|Chi|)"] = chi_square_tail(columns["Chisq"], dfs)
    return pd.DataFrame(columns, ["NULL", *effects.labels])


def _likelihood_ratios(submodels: Submodels, effects: _Effects, test: str | None) -> pd.DataFrame:
    statistics = effects.falls / submodels.estimates.dispersion
    columns = {"LR Chisq": statistics, "Df": effects.dfs}
    if test is not None:
        columns["Pr(>Chisq)"] = chi_square_tail(statistics, effects.dfs)
    return pd.DataFrame(columns, effects.labels)


def anova_of_terms(fit: HasSubmodels, kind: int, asked: Test | None) -> TableResult:
    """For type 3, the fit must have contrasts that sum to zero."""
    submodels = fit.submodels()
    layout = submodels.layout
    # As in car, F tests of types 2 and 3 estimate the dispersion in every family.
    test = "F" if layout == "deviance" and kind > 1 and asked == "F" else chosen_test(submodels, asked)
    effects = _term_effects(fit.blueprint, submodels, kind)
    warnings = []
    if untested := [label for label, fall in zip(effects.labels, effects.falls, strict=True) if np.isnan(fall)]:
        warnings.append(f"No test for {listing(untested, quote=False)}: aliased with other terms, or a cell is empty.")

    title = f"Analysis of {'Variance' if layout == 'variance' else 'Deviance'} Table"
    if kind > 1 or layout == "likelihood":
        title += f" (Type {'I' * kind} tests)"
    heading = [title, f"Response: {fit.response_spec.label}"]
    if layout == "variance" and kind == 3 and fit.blueprint.terms.intercept:
        effects = _with_intercept(submodels, effects)
    if layout == "variance" or (kind > 1 and asked == "F"):
        table = _sums_of_squares(submodels, effects, kind, test)
    elif kind == 1 and submodels.is_sequential:
        table = _sequential_likelihoods(submodels, effects, test)
    elif kind > 1 or layout == "likelihood":
        table = _likelihood_ratios(submodels, effects, test)
    else:
        heading += [f"Model: {submodels.kind}", "Terms added sequentially (first to last)"]
        table = _sequential_deviances(submodels, effects, test)
    return table_of_tests(submodels, heading, table, warnings)
