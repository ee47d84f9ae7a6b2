"""The one place where a user's column, of whatever type, becomes a value."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.errors import DataError
from statlearn.tables.conversion import EXACT_INTEGERS, as_series, from_arrow_column, library_of
from statlearn.tables.dates import read_dates
from statlearn.tables.levels import labelled, labels_of, text
from statlearn.tables.sparse import from_sparse_matrix, is_sparse_matrix
from statlearn.tables.values import Columns, Dates, Factor, Logical, Value, numbers, raw

# What pandas.api.types.infer_dtype calls a column of objects.
_EXACT_NUMBERS = frozenset({"integer", "integer-na", "decimal"})
_NUMBERS = _EXACT_NUMBERS | {"floating", "mixed-integer-float", "empty"}
_DAY = pd.Timedelta(days=1)


def _floats(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float, na_value=np.nan)


def long_integers_error(name: str, example: object) -> DataError:
    return DataError(
        f"Column {name!r} has integers too long to tell apart as floats, such as {example}. "
        "If they are labels, convert it to text, with .astype('string') or polars' .cast(str); "
        "if they are amounts, to floats."
    )


def _exact_floats(name: str, column: pd.Series) -> np.ndarray:
    """Integers as floats, unless that would merge some, as it does long identifiers."""
    values = _floats(column)
    if (np.abs(values) >= EXACT_INTEGERS).any() and column.nunique() > pd.Series(values).nunique():
        raise long_integers_error(name, column.dropna().max())
    return values


def long_integer_labels(column: pd.Series, floats: np.ndarray) -> Factor | None:
    """If a column's `floats` are long integers rounded, a factor of the integers in full."""
    if column.dtype.kind == "f" or not (np.abs(floats) >= EXACT_INTEGERS).any():
        return None
    codes, found = pd.factorize(column, sort=True)
    return labelled(codes, labels_of(found))


def column_value(name: str, column: pd.Series) -> Value:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind == "f":
        return np.asarray(column.to_numpy(), float)
    if isinstance(dtype, pd.ArrowDtype) and str(dtype).startswith("dictionary"):
        return column_value(name, from_arrow_column(column.array.__arrow_array__()))
    if isinstance(dtype, pd.CategoricalDtype):
        labels = labels_of(dtype.categories)
        return labelled(column.array.codes.astype(np.int32), labels, ordered=bool(dtype.ordered))
    if isinstance(dtype, pd.PeriodDtype):
        return column_value(name, column.dt.to_timestamp())
    if dtype.kind == "b":
        return Logical(_floats(column))
    if dtype.kind in "iu" and not column.hasnans and (dtype.kind == "i" or not (column >= 2**63).any()):
        return column.to_numpy(np.int64)  # kept whole, so that factor() tells long identifiers apart
    if dtype.kind in "iuf":
        return _floats(column) if dtype.kind == "f" else _exact_floats(name, column)
    if isinstance(dtype, pd.StringDtype) or dtype.kind == "U":
        return text(column.array)
    return _inferred_value(name, column)


def _inferred_value(name: str, column: pd.Series) -> Value:
    """Of a column of times, of durations or of Python objects."""
    held = {"M": "datetime", "m": "timedelta"}.get(column.dtype.kind)
    if held is None:
        column = column.astype(object)
        column = column.where(column.notna(), None)
        held = pd.api.types.infer_dtype(column, skipna=True)
    if held in _NUMBERS:
        return _exact_floats(name, column) if held in _EXACT_NUMBERS else _floats(column)
    if held == "boolean":
        return Logical(_floats(column))
    if held in ("date", "datetime", "datetime64"):
        return read_dates(name, column)
    if held in ("timedelta", "timedelta64"):
        return _floats(pd.to_timedelta(column) / _DAY)
    odd = None if held == "string" else next((v for v in column if not isinstance(v, str | float | int | None)), None)
    if odd is not None:
        raise DataError(
            f"Column {name!r} holds values of type {type(odd).__name__}, such as {odd!r}. "
            "Convert it to numbers, text or dates."
        )
    return text(column.to_numpy())


def is_series(thing: object) -> bool:
    return isinstance(thing, pd.Series | pd.DataFrame)


def python_value(name: str, thing: Any) -> Value | None:
    """A scalar, sequence, array or frame as a value of its own, which later edits cannot reach."""
    if thing is None:
        return None
    if isinstance(thing, str):
        return text(thing)
    if isinstance(thing, bool | np.bool_):
        return Logical(np.array(float(thing)))
    if isinstance(thing, int | float | np.number):
        return np.array(float(thing))
    if isinstance(thing, datetime.date | np.datetime64):
        dates = read_dates(name, pd.Series([thing]))
        return Dates(dates.values.reshape(()), dates.zone)
    if isinstance(thing, pd.DataFrame):
        stacked = [_number_column(f"{name}${label}", column) for label, column in thing.items()]
        return Columns(np.array(stacked), [str(label) for label in thing.columns])
    if is_sparse_matrix(thing):
        return from_sparse_matrix(name, thing)
    if isinstance(thing, set | frozenset):
        thing = sorted(thing, key=str)
    if library_of(thing) in ("polars", "pyarrow"):
        return python_value(name, thing.to_pandas() if hasattr(thing, "columns") else as_series(thing))
    if isinstance(thing, dict) or not pd.api.types.is_list_like(thing):
        raise DataError(f"{name!r} is a {type(thing).__name__}, which a formula cannot use as data.")
    try:
        if getattr(thing, "ndim", 1) == 2 or (isinstance(thing, list) and thing and isinstance(thing[0], list)):
            return Columns(np.array(thing, float).T.copy())
        column = as_series(thing).copy()
    except (TypeError, ValueError) as error:
        raise DataError(f"{name!r} is neither a vector nor a matrix of numbers: {error}") from None
    return column_value(name, column)


def _number_column(name: str, column: pd.Series) -> np.ndarray:
    value = column_value(name, column)
    if raw(value).dtype.kind != "f" and not isinstance(value, np.ndarray):
        raise DataError(f"{name!r} is not numeric, so its table cannot stand as a matrix. Pass the table as the data.")
    return numbers(value)
