"""Which terms a penalised fit selected, and how much each matters."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix
from statlearn.design import Sums, Working
from statlearn.formula.blueprint import Blueprint
from statlearn.models.penalised.solver.problem import NetProblem, Path, PooledProblem

NO_P_VALUES = "Penalised estimates are shrunk and were selected on these rows, so they have no ordinary p-values."
STANDARDISED = (
    "standardised: the standard deviation of the term's share of the linear predictor, "
    "signed where it is one coefficient."
)


def terms_of_path(blueprint: Blueprint, path: Path) -> Index:
    """The term, counted from 0, of each of the path's columns after the first."""
    return blueprint.assign[path.columns[1:] - (not blueprint.terms.intercept)] - 1


def selected_numbers(blueprint: Blueprint, path: Path, values: Matrix) -> Index:
    return np.unique(terms_of_path(blueprint, path)[(values[:, 1:] != 0).any(axis=0)])


def share_of_folds(blueprint: Blueprint, fold_paths: Sequence[Path], strength: float) -> pd.Series:
    """For each term, the share of the folds that select it at one lambda."""
    chosen = [selected_numbers(blueprint, path, path.at(np.array([strength]))[0]) for path in fold_paths]
    counts = np.bincount(np.concatenate(chosen), minlength=len(blueprint.widths))
    return pd.Series(counts / len(chosen), blueprint.terms.labels)


def term_covariances(blueprint: Blueprint, path: Path, problem: PooledProblem) -> dict[int, Matrix]:
    """Among the path's columns of each term that has several."""

    def scan(columns: Index, part: NetProblem) -> Sums:
        weights = part.weights
        return part.design.select(columns).scan(
            None, lambda rows, _: Working(None if weights is None else weights[rows], None)
        )

    terms, found = terms_of_path(blueprint, path), {}
    for term in np.flatnonzero(np.bincount(terms) > 1).tolist():
        gram = problem.pooled(partial(scan, np.append(0, path.columns[1:][terms == term]))).gram
        found[term] = gram[1:, 1:] / gram[0, 0] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0] ** 2
    return found


def selected_terms(blueprint: Blueprint, path: Path, values: Matrix, covariances: Mapping[int, Matrix]) -> pd.DataFrame:
    """The largest first. `values` is classes x the path's columns."""
    terms, rows = terms_of_path(blueprint, path), {}
    for term in selected_numbers(blueprint, path, values):
        own = 1 + np.flatnonzero(terms == term)
        if len(own) == 1:
            sizes = values[:, own[0]] * path.spreads[own[0]]
        else:
            sizes = np.sqrt(np.maximum(np.vecdot(values[:, own] @ covariances[term], values[:, own]), 0))
        is_single = blueprint.widths[term] == 1 and len(values) == 1
        estimate = values[0, own[0]] if is_single else np.nan
        size = sizes[0] if is_single else np.linalg.norm(sizes)
        rows[blueprint.terms.labels[term]] = np.count_nonzero(values[:, own].any(axis=0)), estimate, size
    types = {"columns": int, "estimate": float, "standardised": float}
    table = pd.DataFrame(list(rows.values()), list(rows), list(types)).astype(types)
    return table.iloc[np.argsort(-table["standardised"].abs().to_numpy(), kind="stable")]
