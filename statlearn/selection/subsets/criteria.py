"""The search for each size's best columns, and the criteria that choose among sizes."""

import math
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import DataError, listing
from statlearn.formula.blueprint import Blueprint
from statlearn.models.regression.regression import Regression
from statlearn.selection.subsets.searches import backward_search, exhaustive_search, forward_search
from statlearn.solvers.r_factor import upper_factor

SearchMethod = Literal["exhaustive", "forward", "backward"]

_SEARCHES = {"exhaustive": exhaustive_search, "forward": forward_search, "backward": backward_search}
# An exhaustive search takes any subsets of so many columns, or a limited number of subsets of rather more.
_ANY_SUBSETS_OF, _MOST_COLUMNS, _MOST_SUBSETS = 60, 300, 1e9


class BestSubsets(NamedTuple):
    columns: list[Index]  # of each size, with the intercept's
    rss: Vector
    warnings: tuple[str, ...]


def best_subsets(model: Regression, blueprint: Blueprint, method: SearchMethod, nvmax: int) -> BestSubsets:
    skip, r_factor, names = int(blueprint.terms.intercept), model.solution.r_factor, blueprint.names
    nobs = model.statistics.nobs
    columns = np.arange(skip, len(names)) if method == "forward" else r_factor.kept[skip:]
    if method != "forward" and len(names) >= nobs:
        raise DataError(
            f"The {method} search needs more rows ({nobs}) than columns ({len(names)}). "
            'Use method="forward" or cv_glmnet.'
        )
    largest = min(nvmax, r_factor.rank - skip, nobs - skip - 1)
    if largest < 1:
        raise DataError("There is no column to choose, or too few rows to fit one.")
    is_too_many = len(columns) > _MOST_COLUMNS or math.comb(len(columns), largest) > _MOST_SUBSETS
    if method == "exhaustive" and len(columns) > _ANY_SUBSETS_OF and is_too_many:
        raise DataError(
            f"An exhaustive search of {len(columns)} columns could take days. "
            'Lower nvmax, or use method="forward" or cv_glmnet.'
        )
    # The R factor of the centred columns and the response stands for all the rows.
    matrix = np.zeros((r_factor.rank - skip + 1, len(columns) + 1))
    matrix[:-1] = np.column_stack([r_factor.factor[:, columns], r_factor.factor @ model.solution.beta])[skip:]
    matrix[-1, -1] = np.sqrt(model.solution.deviance)
    is_constant = np.linalg.norm(matrix[:, :-1], axis=0) <= model.tol * r_factor.norms[columns]
    matrix[:, np.flatnonzero(is_constant)] = 0  # what is left of such a column is only noise
    chosen = _SEARCHES[method](matrix, largest)
    rss = np.array([upper_factor(matrix[:, np.append(own, True)])[-1, -1] ** 2 for own in chosen])
    warnings: tuple[str, ...] = ()
    if method != "forward" and len(r_factor.aliased):
        left_out = listing((names[j] for j in r_factor.aliased), quote=False)
        warnings = (f"Left out of the search, as linear combinations of earlier columns: {left_out}.",)
    return BestSubsets([np.append(np.arange(skip), columns[own]) for own in chosen], rss, warnings)


@np.errstate(all="ignore")
def criteria_table(model: Regression, intercept: bool, rss: Vector) -> pd.DataFrame:
    n, total = model.statistics.nobs, model.statistics.null_deviance
    coefficients = np.arange(1, len(rss) + 1) + intercept
    df = n - model.solution.r_factor.rank
    noise = model.solution.deviance / df if df else np.nan
    columns = {
        "rss": rss,
        "rsq": 1 - rss / total,
        "adjr2": 1 - rss / total * (n - intercept) / (n - coefficients),
        "cp": rss / noise - n + 2 * coefficients,
        "bic": n * np.log(rss / total) + coefficients * np.log(n),
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(rss) + 1, name="size"))


def best_size(criterion: pd.Series) -> int:
    return int(criterion.idxmax() if criterion.name in ("rsq", "adjr2") else criterion.idxmin())
