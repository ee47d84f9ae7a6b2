"""Sparse matrices and sparse pandas columns. They stay sparse as whole terms, and are filled in for any other use."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base import limits
from statlearn.base.errors import DataError
from statlearn.tables.values import Columns, SparseColumns

_FILLED_SHARE = 1 / 8  # of the memory for a fit, since arithmetic on a matrix makes several copies of it


def is_sparse_matrix(thing: object) -> bool:
    # Nobody holds one without having imported scipy.sparse, and importing it here would slow every first fit.
    library = sys.modules.get("scipy.sparse")
    return library is not None and library.issparse(thing)


def _is_zero(value: Any) -> bool:
    return value is not pd.NA and value == 0


def leaves_out_zeros(dtype: object) -> bool:
    """Whether a pandas column stores numbers without their zeros, or logicals without their falses."""
    return isinstance(dtype, pd.SparseDtype) and dtype.subtype.kind in "fiub" and _is_zero(dtype.fill_value)


def holds_sparse_numbers(dtype: Any) -> bool:
    return leaves_out_zeros(dtype) and dtype.subtype.kind != "b"


def sparse_logicals_as_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """As ones and zeros, since a logical column is a factor, which is filled in."""
    labels = [label for label, dtype in frame.dtypes.items() if leaves_out_zeros(dtype) and dtype.kind == "b"]
    return frame.astype(dict.fromkeys(labels, pd.SparseDtype(float, 0))) if labels else frame


def from_sparse_matrix(name: str, matrix: Any) -> SparseColumns:
    """A copy, which later edits cannot reach."""
    from scipy import sparse

    if matrix.dtype.kind not in "fiub" or matrix.ndim > 2:
        raise DataError(f"{name!r} is a sparse array of {matrix.dtype} and shape {matrix.shape}. Give a real matrix.")
    rows = sparse.csr_array(matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix, dtype=float, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return SparseColumns(rows)


def from_sparse_columns(columns: Sequence[pd.arrays.SparseArray]) -> SparseColumns:
    from scipy import sparse

    values = [column.sp_values for column in columns]
    rows = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    starts = np.cumsum([0, *map(len, values)])
    matrix = sparse.csc_array((np.concatenate(values, dtype=float), rows, starts), (len(columns[0]), len(columns)))
    return from_sparse_matrix("", matrix)


def check_can_fill(what: str, cells: int, way_out: str) -> None:
    if 8 * cells > _FILLED_SHARE * limits.memory():
        raise DataError(
            f"This would fill in the zeros of {what}, which takes {limits.memory_text(8 * cells)}. "
            f"The limit here is {limits.memory_text(_FILLED_SHARE * limits.memory())}. {way_out}"
        )


def filled(name: str, value: SparseColumns) -> Columns:
    rows, columns = value.matrix.shape
    way_out = "It stays sparse only as a term by itself, so transform it before the fit, as with its .log1p()."
    check_can_fill(f"the sparse matrix {name!r}", rows * columns, way_out)
    return Columns(value.matrix.toarray(order="F").T)
