"""polars and Arrow data as pandas data. A column comes out the same alone as in its table.

A type that pandas lacks becomes Python objects, so that it troubles only a formula that uses its column.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from statlearn.base.extras import require_extra

if TYPE_CHECKING:
    import polars
    import pyarrow

    ArrowColumn: TypeAlias = pyarrow.Array | pyarrow.ChunkedArray

# Past this, floats cannot hold every integer.
EXACT_INTEGERS = 2**53


def library_of(thing: object) -> str:
    return type(thing).__module__.partition(".")[0]


def _is_plain_in_arrow(column: "ArrowColumn") -> bool:
    """Whether to_pandas() gives what is wanted. It would turn integers beside a null into floats."""
    from pyarrow import types

    kind = column.type
    if types.is_int64(kind) or types.is_uint64(kind):
        return not column.null_count
    tests = (types.is_integer, types.is_floating, types.is_boolean, types.is_string, types.is_large_string)
    return any(test(kind) for test in tests)


def _is_plain_in_polars(column: "polars.Series") -> bool:
    import polars

    if column.dtype in (polars.Int64, polars.UInt64):
        return not column.has_nulls()
    return column.dtype in (polars.Float64, polars.Float32, polars.Int32, polars.Boolean, polars.String)


def from_arrow_column(column: "ArrowColumn", keep_dictionary: bool = False) -> pd.Series:
    """An unordered dictionary is only a way to store values, in an order that follows the rows', so it is undone."""
    import pyarrow

    try:
        if pyarrow.types.is_dictionary(column.type) and not (column.type.ordered or keep_dictionary):
            column = column.cast(column.type.value_type)
        nullable = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}
        return column.to_pandas(types_mapper=nullable.get if column.null_count else None)
    except (pyarrow.ArrowException, ValueError, LookupError, OverflowError):
        return pd.Series(list(column), dtype=object)


def from_polars_column(column: "polars.Series") -> pd.Series:
    import polars

    require_extra("arrow", "Reading polars data")
    if isinstance(column.dtype, polars.Enum):  # its order is no claim that its levels are ranked
        codes = column.to_physical().cast(polars.Int64).fill_null(-1).to_numpy()
        return pd.Series(pd.Categorical.from_codes(codes, column.dtype.categories.to_list()))
    if isinstance(column.dtype, polars.Categorical):  # it has no order of its own
        column = column.cast(polars.String)
    if column.dtype != polars.Object:
        try:
            return from_arrow_column(column.to_arrow())
        except ValueError:  # Arrow lacks the type, as it does 128-bit integers
            pass
    return pd.Series(column.to_list(), dtype=object)


def _with_columns(plain: pd.DataFrame, others: dict[int, pd.Series], names: Sequence[str]) -> pd.DataFrame:
    """The plain columns, with the others put in their places."""
    if not others:
        return plain
    plain.columns = pd.Index([place for place in range(len(names)) if place not in others], int)
    whole = pd.concat([plain, pd.DataFrame(others, copy=False)], axis=1)
    return whole[list(range(len(names)))].set_axis(names, axis=1)


def from_polars(data: Any) -> pd.DataFrame:
    require_extra("arrow", "Reading polars data")
    columns = enumerate(data.get_columns())
    others = {place: from_polars_column(column) for place, column in columns if not _is_plain_in_polars(column)}
    names = data.columns
    return _with_columns(data.drop([names[place] for place in others]).to_pandas(), others, names)


def from_arrow(data: "pyarrow.Table") -> pd.DataFrame:
    import pyarrow

    # In a table that came from pandas, a dictionary was a Categorical, whose order is meant.
    from_pandas = bool(data.schema.pandas_metadata)
    if from_pandas:
        try:
            return data.to_pandas(integer_object_nulls=True)  # which also restores its index
        except (pyarrow.ArrowException, ValueError):
            pass
    columns = enumerate(data.columns)
    others = {
        place: from_arrow_column(column, keep_dictionary=from_pandas)
        for place, column in columns
        if not _is_plain_in_arrow(column)
    }
    plain = data.select([place for place in range(data.num_columns) if place not in others])
    return _with_columns(plain.to_pandas(ignore_metadata=True), others, data.schema.names)


def as_series(column: Any) -> pd.Series:
    """Any vector as a pandas Series, which may share its memory."""
    if library_of(column) == "polars":
        return from_polars_column(column)
    if library_of(column) == "pyarrow":
        return from_arrow_column(column)
    if isinstance(column, np.ma.MaskedArray) and column.dtype.kind in "iu":
        return pd.Series(pd.arrays.IntegerArray(column.data, np.ma.getmaskarray(column)))
    series = pd.Series(column, copy=False)
    if (
        isinstance(column, list | tuple)
        and series.dtype == float
        and (np.abs(series.to_numpy()) >= EXACT_INTEGERS).any()
    ):
        return pd.Series(column, dtype=object)  # pandas makes floats of integers beside a None
    return series
