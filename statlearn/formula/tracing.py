"""Proving that a Python function works row by row, by running it on columns that allow nothing else.

A traced column takes part in arithmetic, numpy's elementwise functions and pandas' string methods. It has no length,
no items and no summaries, so a function that gets through cannot have looked from one row to another.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.lib.mixins import NDArrayOperatorsMixin

_ELEMENTWISE = (np.where, np.clip, np.round, np.around, np.nan_to_num, np.zeros_like, np.ones_like, np.copy)
_OF_LISTS = (np.column_stack, np.select)
# These look each value up in a fixed table. The number says which argument holds the values.
_LOOKUPS = {np.interp: 0, np.digitize: 0, np.isin: 0, np.polyval: 1, np.searchsorted: 1}
_ELEMENTWISE_METHODS = frozenset({"astype", "clip", "round", "copy", "fillna", "isna", "notna", "to_numpy"})
_LOOKUP_METHODS = frozenset({"isin", "map", "apply"})
_STRING_METHODS_ACROSS_ROWS = frozenset({"cat", "get_dummies", "extractall"})


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("This may look at other rows.")


def _operand(value: Any) -> Any:
    """A traced column's values, or a single constant. Any other vector would be matched to the rows by position."""
    if isinstance(value, Traced):
        return value.column
    return value if np.ndim(value) == 0 else _refuse()


def _traced(result: object) -> "Traced":
    return Traced(result) if isinstance(result, np.ndarray | pd.Series) else _refuse()


def _elementwise(function: Callable[..., object], given: Iterable[object], named: Mapping[str, object]) -> "Traced":
    return _traced(function(*map(_operand, given), **{name: _operand(value) for name, value in named.items()}))


def _with_fixed_arguments(function: Callable[..., object]) -> Callable[..., "Traced"]:
    def call(*given: object, **named: object) -> Traced:
        if any(isinstance(value, Traced) for value in (*given, *named.values())):
            _refuse()
        return _traced(function(*given, **named))

    return call


class _TracedStrings:
    """What `.str` gives."""

    def __init__(self, column: pd.Series) -> None:
        self.column = column

    def __getitem__(self, key: object) -> "Traced":
        return _traced(self.column.str[key])

    def __getattr__(self, name: str) -> Callable[..., "Traced"]:
        if name in _STRING_METHODS_ACROSS_ROWS:
            raise AttributeError(name)
        return _with_fixed_arguments(getattr(self.column.str, name))


class Traced(NDArrayOperatorsMixin):
    def __init__(self, column: Any) -> None:
        self.column = column

    __array__ = __bool__ = __repr__ = _refuse

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **named: object) -> "Traced":
        if method != "__call__" or ufunc.signature is not None:  # a reduction, or a product of matrices
            _refuse()
        return _elementwise(ufunc, inputs, named)

    def __array_function__(self, function: Any, _: object, given: tuple[Any, ...], named: dict[str, Any]) -> "Traced":
        if function in _ELEMENTWISE:
            return _elementwise(function, given, named)
        if function in _OF_LISTS:
            arguments = [list(map(_operand, one)) if isinstance(one, list | tuple) else _operand(one) for one in given]
        elif function in _LOOKUPS:
            arguments = [_operand(one) if place == _LOOKUPS[function] else one for place, one in enumerate(given)]
        else:
            _refuse()
        return _with_fixed_arguments(function)(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        if name == "str":
            return _TracedStrings(self.column)
        if name in _LOOKUP_METHODS:
            return _with_fixed_arguments(getattr(self.column, name))
        if name in _ELEMENTWISE_METHODS:
            return lambda *given, **named: _elementwise(getattr(self.column, name), given, named)
        raise AttributeError(name)
