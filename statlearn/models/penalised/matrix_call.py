"""R's way of calling glmnet, with a matrix and a response, as a formula and its data."""

from typing import Any, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import switch
from statlearn.base.errors import DataError, count
from statlearn.base.types import DataLike, Tabular
from statlearn.tables.conversion import library_of
from statlearn.tables.sparse import sparse_logicals_as_numbers
from statlearn.tables.table import as_table, is_partitioned, row_count

MatrixLike: TypeAlias = ArrayLike | Tabular  # which takes in scipy's sparse matrices

_MATRIX = "V"  # so that its columns get R's names: V1, V2 and so on


def _response_text(name: str, y: Any, family: object) -> str:
    if np.ndim(y) < 2 or np.shape(y)[1] == 1:
        return name
    columns = [f"{name}[, {j + 1}]" for j in range(np.shape(y)[1])]
    if family == "cox":
        labels = list(getattr(y, "columns", []))
        order = [labels.index(one) for one in ("start", "stop", "time", "status") if one in labels]
        return f"Surv({', '.join([columns[j] for j in order] if len(order) == len(columns) else columns)})"
    if family == "binomial" and len(columns) == 2:  # glmnet models the second column, and glm the first
        return f"cbind({columns[1]}, {columns[0]})"
    return name


def _as_vector(y: Any) -> Any:
    """A response of one column as a vector, which unlike a matrix may hold labels."""
    if np.shape(y)[1:] != (1,):
        return y
    if isinstance(y, pd.DataFrame):
        return y.iloc[:, 0]
    if isinstance(y, list):
        return [row[0] for row in y]
    if isinstance(y, np.matrix):
        return np.asarray(y)[:, 0]
    return y[:, 0] if isinstance(y, np.ndarray) else y


def _from_matrix(x: Any, y: Any, family: object) -> tuple[str, DataLike]:
    if is_partitioned(x) or is_partitioned(y):
        raise TypeError('A Dask DataFrame needs a formula, as in glmnet("y ~ .", data).')
    if np.ndim(x) == 1:
        raise TypeError(
            "x has one dimension. Give a matrix with a column for each predictor, or a formula and its data."
        )
    if np.ndim(x) != 2 or not hasattr(y, "__len__") or isinstance(y, str):
        raise TypeError('Give a formula and its data, as in glmnet("y ~ .", data), or a matrix and a response.')
    if row_count(x) != row_count(y):
        raise DataError(f"x has {count(row_count(x), 'row')}, and y has {row_count(y):,}. Each row needs one response.")
    y = _as_vector(y)
    if library_of(x) not in ("pandas", "polars", "pyarrow"):
        return f"{_response_text('y', y, family)} ~ {_MATRIX}", {"y": y, _MATRIX: np.array(x) if type(x) is list else x}
    table, name = as_table(x), "y"
    table.frame = sparse_logicals_as_numbers(table.frame)
    while name in table:
        name += "_"
    table.extras[name] = table.per_row("y", y)
    return f"{_response_text(name, y, family)} ~ .", cast(DataLike, table)


def formula_and_data(
    formula: str | MatrixLike | None,
    data: Any,
    x: MatrixLike | None,
    y: ArrayLike | None,
    family: object,
    intercept: bool,
) -> tuple[str, DataLike | None]:
    """From `glmnet(formula, data)`, `glmnet(x, y)` or `glmnet(x=x, y=y)`."""
    if not (isinstance(formula, str) and x is None and y is None):
        if isinstance(formula, str) or (formula is None) == (x is None) or (data is None) == (y is None):
            raise TypeError("Give either a formula and its data, or a matrix x and a response y.")
        formula, data = _from_matrix(x if formula is None else formula, y if data is None else data, family)
    return formula if switch("intercept", intercept) else f"{formula} - 1", data
