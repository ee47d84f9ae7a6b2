"""scikit-learn's X as the table that a formula reads. Importing this imports scikit-learn."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from statlearn.base.errors import DataError, count
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.syntax import Name

# Arguments that may say something of each column, by its name or by its place in the formula
_BY_COLUMN = ("penalty_factor", "lower_limits", "upper_limits")
PASS_A_FRAME = 'Pass a data frame; in a Pipeline, call .set_output(transform="pandas") on the earlier steps.'


def has_names(X: object) -> bool:
    return hasattr(X, "columns")


def numbered_frame(X: object, fewest_rows: int = 1) -> pd.DataFrame:
    """An array's columns as x0, x1 and so on. It must hold finite numbers, as scikit-learn asks, or else labels."""
    array = np.asarray(X.toarray() if hasattr(X, "toarray") else X)
    has_labels = array.dtype.kind in "OU" and any(isinstance(value, str) for value in array.flat)
    array = check_array(array, dtype=None if has_labels else "numeric", ensure_min_samples=fewest_rows, input_name="X")
    return pd.DataFrame(array).infer_objects().add_prefix("x")


def plain_column_count(blueprint: Blueprint) -> int | None:
    """The number of terms, if the formula is a sum of numeric columns as they are, and so treats them all alike."""
    terms = blueprint.terms
    is_plain = all(len(term) == 1 and isinstance(terms.variables[term[0]], Name) for term in terms.terms)
    if is_plain and not blueprint.factors and not blueprint.offsets and not blueprint.suffixes:
        return len(terms.terms)
    return None


def refuse_arguments_by_column(arguments: Mapping[str, Any], columns: int) -> None:
    """For an array whose columns stand in for the formula's, in an order that nobody has stated."""
    for name in _BY_COLUMN:
        value = arguments.get(name, 0)
        if isinstance(value, Mapping) or np.ndim(value):
            raise DataError(
                f"{name} tells the formula's columns apart, and X is an array of {count(columns, 'column')} without "
                f"names. {PASS_A_FRAME}"
            )
