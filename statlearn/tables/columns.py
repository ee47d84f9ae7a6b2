"""The one place where a user's column, of whatever type, becomes a value."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.errors import DataError
from statlearn.tables.levels import label_of, labelled, text
from statlearn.tables.values import Columns, Dates, Logical, Value, numbers, raw

_NUMBERS = frozenset({"floating", "integer", "integer-na", "mixed-integer-float", "decimal", "empty"})
_DAY = pd.Timedelta(days=1)


def _floats(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float, na_value=np.nan)


def _exact_floats(name: str, column: pd.Series) -> np.ndarray:
    """Integers as floats, unless that would merge some, as it does long identifiers."""
    values = _floats(column)
    if (np.abs(values) >= 2**53).any() and column.nunique() > pd.Series(values).nunique():
        raise DataError(
            f"Column {name!r} has integers too long to tell apart as floats, such as {column.dropna().max()}. "
            "If they are labels, convert it with .astype('str'); if they are amounts, with .astype(float)."
        )
    return values


def without_dictionary(column: Any) -> Any:
    """An unordered Arrow dictionary is only a way to store values, in an order that follows the rows'."""
    is_storage = str(column.type).startswith("dictionary") and not column.type.ordered
    return column.cast(column.type.value_type) if is_storage else column


def column_value(name: str, column: pd.Series) -> Value:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind == "f":
        return np.asarray(column.to_numpy(), float)
    if isinstance(dtype, pd.ArrowDtype) and str(dtype).startswith("dictionary"):
        return column_value(name, without_dictionary(column.array.__arrow_array__()).to_pandas())
    if isinstance(dtype, pd.CategoricalDtype):
        labels = [label_of(level) for level in dtype.categories.tolist()]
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

    held = {"M": "datetime", "m": "timedelta"}.get(dtype.kind)
    if held is None:
        column = column.astype(object)
        column = column.where(column.notna(), None)
        held = pd.api.types.infer_dtype(column, skipna=True)
    if held in _NUMBERS:
        return _exact_floats(name, column) if held.startswith("integer") else _floats(column)
    if held == "boolean":
        return Logical(_floats(column))
    if held in ("date", "datetime", "datetime64"):
        return Dates(days_since_1970(column))
    if held in ("timedelta", "timedelta64"):
        return _floats(pd.to_timedelta(column) / _DAY)
    odd = None if held == "string" else next((v for v in column if not isinstance(v, str | float | int | None)), None)
    if odd is not None:
        raise DataError(
            f"Column {name!r} holds values of type {type(odd).__name__}, such as {odd!r}. "
            "Convert it to numbers, text or dates."
        )
    return text(column.to_numpy())


def days_since_1970(column: pd.Series | pd.Index) -> np.ndarray:
    """A time with a zone is an instant, so it is counted in UTC."""
    moments = pd.DatetimeIndex(pd.to_datetime(column, utc=True)).tz_localize(None)
    return (moments.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def is_series(thing: Any) -> bool:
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
        return Dates(days_since_1970(pd.Series([thing])).reshape(()))
    if isinstance(thing, pd.DataFrame):
        stacked = [_number_column(f"{name}${label}", column) for label, column in thing.items()]
        return Columns(np.array(stacked), [str(label) for label in thing.columns])
    if isinstance(thing, set | frozenset):
        thing = sorted(thing, key=str)
    if type(thing).__module__.partition(".")[0] in ("polars", "pyarrow"):
        return python_value(name, thing.to_pandas())
    if isinstance(thing, dict) or not pd.api.types.is_list_like(thing):
        raise DataError(f"{name!r} is a {type(thing).__name__}, which a formula cannot use as data.")
    try:
        if getattr(thing, "ndim", 1) == 2 or (isinstance(thing, list) and thing and isinstance(thing[0], list)):
            return Columns(np.array(thing, float).T.copy())
        column = pd.Series(thing, copy=True)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name!r} is neither a vector nor a matrix of numbers: {error}") from None
    return column_value(name, column)


def _number_column(name: str, column: pd.Series) -> np.ndarray:
    value = column_value(name, column)
    if raw(value).dtype.kind != "f" and not isinstance(value, np.ndarray):
        raise DataError(f"{name!r} is not numeric, so its table cannot stand as a matrix. Pass the table as the data.")
    return numbers(value)
