"""Analysis of variance and deviance: a fit's terms, and several fits side by side."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import listing, one_of, warn
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.distributions import chi_square_tail, f_tail
from statlearn.inference.regression import Regression
from statlearn.inference.submodels import Submodel, Submodels
from statlearn.inference.term_changes import columns_by_term, droppable
from statlearn.output.table_result import TableResult

NO_RESIDUAL_DF = "The fit has no residual degrees of freedom, so there are no tests."


def anova_type(given: Any) -> int:
    one_of("type", given, (1, 2, 3, "I", "II", "III"))
    return len(given) if isinstance(given, str) else given


def term_effects(
    blueprint: Blueprint, outcome: Callable[[Index], Submodel], kind: int, per_column: int = 1
) -> tuple[Vector, Index, list[str]]:
    """The fall in deviance and the degrees of freedom of each term; and any notes.

    A term comes after the earlier ones in type 1, after all that do not contain it in type 2, and last in type 3.
    """
    columns, known = columns_by_term(blueprint), {}

    def fitted(terms: Sequence[Any]) -> Submodel:
        if (key := frozenset(terms)) not in known:
            known[key] = outcome(
                np.sort(np.concatenate([np.arange(int(blueprint.terms.intercept)), *(columns[term] for term in terms)]))
            )
        return known[key]

    terms, falls, dfs = list(columns), [], []
    for place, term in enumerate(terms):
        before = (
            terms[:place]
            if kind == 1
            else [other for other in terms if (not term <= other if kind == 2 else term != other)]
        )
        (higher, fewer), (lower, more) = fitted(before), fitted([*before, term])
        falls.append(np.maximum(higher - lower, 0))
        dfs.append(more - fewer)
    # With an empty cell, the average effect that type 3 asks about is not estimable.
    lost = [
        j
        for j, term in enumerate(terms)
        if not dfs[j] or (kind == 3 and dfs[j] < per_column * len(columns[term]) and term not in droppable(terms))
    ]
    notes = [
        (
            f"No test for {listing((blueprint.terms.labels[j] for j in lost), quote=False)}: "
            "aliased with other terms, or a cell is empty."
        )
    ] * bool(lost)
    return np.where(np.isin(np.arange(len(terms)), lost), np.nan, falls), np.array(dfs, np.intp), notes


def chosen_test(model: Regression, test: Any) -> str | None:
    one_of("test", test, (None, "F", "Chisq", "LRT", "none"))
    if test == "F" and model.family.fixed_dispersion:
        warn(f"An F test assumes an estimated dispersion, and the {model.family.name} family's is fixed. Use Chisq.")
    if test is None:
        return "Chisq" if model.family.fixed_dispersion else "F"
    return {"LRT": "Chisq", "none": None}.get(test, test)


@np.errstate(all="ignore")
def tests_of(model: Regression, test: str | None, falls: Vector, dfs: Any, quasi: bool = False) -> dict[str, Vector]:
    """The statistic and p-value of falls in deviance, on the model's dispersion or, if `quasi`, on Pearson's."""
    dispersion = np.divide(model.pearson_statistic, model.df_residual or np.nan) if quasi else model.dispersion
    scaled = (
        np.where((dfs != 0) & (falls * np.sign(dfs) >= -1e-9 * model.solution.deviance), np.abs(falls), np.nan)
        / dispersion
    )
    if test == "F" and model.family.fixed_dispersion and not quasi:
        return {"F": scaled / np.abs(dfs), "Pr(>F)": chi_square_tail(scaled, np.abs(dfs))}
    if test == "F":
        return {"F": scaled / np.abs(dfs), "Pr(>F)": f_tail(scaled / np.abs(dfs), np.abs(dfs), model.df_residual)}
    return {"Pr(>Chi)": chi_square_tail(scaled, np.abs(dfs))} if test else {}


def result(model: Regression, heading: list[str], table: pd.DataFrame, notes: list[str]) -> TableResult:
    if not (model.df_residual or model.family.fixed_dispersion):
        notes = [*notes, NO_RESIDUAL_DF]
    for note in notes:
        warn(note)
    return TableResult(heading, table, notes + ["Deviances and tests include Firth's penalty."] * model.is_firth)


def _sums_of_squares(
    model: Regression, falls: Vector, dfs: Index, labels: list[str], kind: int, test: str | None
) -> pd.DataFrame:
    tests = {
        "F value" if name == "F" else name: np.append(values, np.nan)
        for name, values in tests_of(model, test, falls, dfs, quasi=model.family.fixed_dispersion).items()
    }
    squares, dfs = np.append(falls, model.pearson_statistic), np.append(dfs, model.df_residual)
    with np.errstate(all="ignore"):
        columns = (
            {"Df": dfs, "Sum Sq": squares, "Mean Sq": squares / np.where(dfs > 0, dfs, np.nan)}
            if kind == 1
            else {"Sum Sq": squares, "Df": dfs}
        )
    table = pd.DataFrame(columns | tests, [*labels, "Residuals"])
    return table[np.append(dfs[:-1] > 0, True)] if kind == 1 else table


def anova_of_terms(model: Regression, response: str, kind: int, test: Any) -> TableResult:
    blueprint, submodels = model.frame.blueprint, Submodels(model)
    labels, is_quasi = blueprint.terms.labels, kind > 1 and test == "F"  # as in car, on an estimated dispersion
    test = test if is_quasi else chosen_test(model, test)
    falls, dfs, notes = term_effects(blueprint, submodels.outcome, kind)
    what = "Variance" if model.is_linear else "Deviance"
    heading = [f"Analysis of {what} Table" + f" (Type {'I' * kind} tests)" * (kind > 1), f"Response: {response}"]
    if model.is_linear:
        if kind == 3 and blueprint.terms.intercept:
            deviance, rank = submodels.outcome(np.arange(1, len(model.names)))
            fall = deviance - model.solution.deviance if rank < model.rank else np.nan
            falls, dfs, labels = np.append(fall, falls), np.append(model.rank - rank, dfs), ["(Intercept)", *labels]
        table = _sums_of_squares(model, falls, dfs, labels, kind, test)
    elif is_quasi:
        table = _sums_of_squares(model, falls, dfs, labels, kind, test)
    elif kind > 1:
        table = likelihood_ratios(falls / model.dispersion, dfs, labels)
    else:
        heading += [
            f"Model: {model.family.name}, link: {model.family.link.name}",
            "Terms added sequentially (first to last)",
        ]
        falls = np.where(dfs > 0, falls, 0)
        left = model.objective + np.append(np.cumsum(falls[::-1])[::-1], 0)
        falls, changes = np.append(np.nan, falls), np.append(np.nan, dfs)
        columns = {
            "Df": changes,
            "Deviance": falls,
            "Resid. Df": model.df_residual + np.append(np.cumsum(dfs[::-1])[::-1], 0),
            "Resid. Dev": left,
        }
        table = pd.DataFrame(columns | tests_of(model, test, falls, changes), ["NULL", *labels])
    return result(model, heading, table, notes)


def likelihood_ratios(statistics: Vector, dfs: Index, labels: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"LR Chisq": statistics, "Df": dfs, "Pr(>Chisq)": chi_square_tail(statistics, dfs)}, list(labels)
    )


def anova_of_models(models: Sequence[Regression], heading: list[str], test: Any) -> TableResult:
    """Each model against the one before it, on the dispersion of the largest."""
    largest = min(models, key=lambda model: model.df_residual)
    left, deviances = (
        np.array([model.df_residual for model in models]),
        np.array([model.solution.deviance for model in models]),
    )
    dfs, falls = -np.diff(left, prepend=np.nan), -np.diff(deviances, prepend=np.nan)
    names = ("Res.Df", "RSS", "Df", "Sum of Sq") if largest.is_linear else ("Resid. Df", "Resid. Dev", "Df", "Deviance")
    columns = dict(zip(names, (left, deviances, dfs, falls), strict=True)) | tests_of(
        largest, chosen_test(largest, test), falls, dfs
    )
    title = f"Analysis of {'Variance' if largest.is_linear else 'Deviance'} Table"
    return result(largest, [title, *heading], pd.DataFrame(columns, pd.RangeIndex(1, len(models) + 1)), [])


def likelihood_ratio_tests(logliks: Vector, parameters: Index, heading: list[str], test: str | None) -> TableResult:
    one_of("For these models, test", test, (None, "Chisq", "LRT"))
    dfs, statistics = np.diff(parameters, prepend=np.nan), 2 * np.diff(logliks, prepend=np.nan)
    signed = np.where(statistics * np.sign(dfs) > -1e-8, np.abs(statistics), np.nan)
    columns = {
        "Parameters": parameters,
        "logLik": logliks,
        "Df": dfs,
        "LR stat.": statistics,
        "Pr(>Chi)": chi_square_tail(signed, np.abs(dfs)),
    }
    return TableResult(["Likelihood ratio tests", *heading], pd.DataFrame(columns, pd.RangeIndex(1, len(logliks) + 1)))
