"""Calls to the user's own functions. One can be applied to new data only if each row's value comes from that row alone.

No sample of rows can show that: x / x.max() agrees with itself on any rows that include the maximum. So either the
function is traced, which proves it, or it is called on every distinct row by itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import ALL, Index, Rows, spaced_rows
from statlearn.base.errors import TermError
from statlearn.base.library_warnings import captured_warnings
from statlearn.base.threads import spans
from statlearn.formula.tracing import Traced
from statlearn.tables.columns import python_value
from statlearn.tables.levels import as_factor, label_of
from statlearn.tables.values import Factor, Logical, Value, all_finite, has_long_integers, length, raw, take

_ROWS_COMPARED_AT_ONCE = 256
_ROWS_REPEATED = 10_000  # of training, at each prediction
# numpy rounds one value and a vector of them differently. Near zero, that is measured against a typical value.
_RELATIVE_ROUNDING = 1e-10
_ROUNDING_NEAR_ZERO = 1e-13

Values = Sequence[Value | None]


@dataclass(frozen=True, eq=False)
class OwnCall:
    """A call in a formula, with the arguments that it had in training and the value that they gave.

    A fit to partitions keeps no rows: its arguments are empty, and each partition has been checked.
    """

    text: str
    function: Callable[..., object]
    names: Sequence[str | None]  # of the arguments
    varying: Sequence[bool]  # whether each argument is a column
    arguments: Values
    value: Value | None = None

    def trained_on(self, arguments: Values) -> "OwnCall":
        return replace(self, arguments=arguments, value=self._evaluated(_for_python(arguments)))

    @cached_property
    def is_row_wise(self) -> bool:
        """Whether each training row has the value that it would have alone. A fit does not ask; prediction does."""
        if not any(self.varying) or not self._rows(self.arguments) or self._is_traceable:
            return True
        return self._rows_stand_alone(_for_python(self.arguments), self.value)

    def apply(self, arguments: Values, is_refit: bool) -> Value | None:
        """The value for other rows than those of training."""
        if self.value is not None and all(map(_identical, arguments, self.arguments)):
            return self.value
        constants = zip(arguments, self.arguments, self.varying, strict=True)
        if not all(varies or _identical(new, old) for new, old, varies in constants):
            relearned = self.trained_on(arguments)  # as in f(x, mean(x)), in a fold
            self._require(relearned.is_row_wise)
            return relearned.value
        self._require(self.is_row_wise)
        checked_on_partitions = is_refit and self.value is None
        if checked_on_partitions or not self._rows(arguments) or self._is_traceable:
            if not is_refit:
                self._require_unchanged(spaced_rows(self._rows(self.arguments), _ROWS_REPEATED))
            value = self._evaluated(_for_python(arguments))
        else:
            value = self._beside_training_rows(arguments)
        if isinstance(value, Factor) and isinstance(self.value, Factor) and not self.value.text:
            return value.conformed(self.value.levels, self.value.ordered)
        return value

    def _require(self, holds: bool) -> None:
        if not holds:
            self._require_unchanged(ALL)
            raise TermError(
                f"{self.text} gives a row a value that depends on the other rows, so it cannot be applied to new data, "
                "to a fold or to a resample. Write it with scale(), mean(), max() and the like, which remember the "
                "training data, as in I(x / max(x)); or make it a column first."
            )

    def _require_unchanged(self, rows: Rows) -> None:
        """On some training rows. The function may read a variable that has been given another value since."""
        if self.value is None or length(self.value) != self._rows(self.arguments):
            return
        arguments = self._each_column(lambda value: take(value, rows), self.arguments)
        if not same_value(self._evaluated(_for_python(arguments)), take(self.value, rows)):
            raise TermError(
                f"{self.text} no longer gives the training rows the values that it gave in the fit: it is random, or "
                "it reads something that has changed since. Fit the model again, or make it a column first."
            )

    def _rows(self, arguments: Values) -> int:
        columns = (value for value, varies in zip(arguments, self.varying, strict=True) if varies)
        return max((length(value) or 0 for value in columns if value is not None), default=0)

    def _called(self, arguments: Sequence[object]) -> Any:
        pairs = list(zip(self.names, arguments, strict=True))
        named = {name: value for name, value in pairs if name is not None}
        return self.function(*(value for name, value in pairs if name is None), **named)

    def _evaluated(self, arguments: Sequence[object]) -> Value | None:
        try:
            result = self._called(arguments)
        except Exception as error:
            raise TermError(f"{self.text} failed with {type(error).__name__}: {error}") from error
        return python_value(self.text, result)

    def _each_column(self, change: Callable[..., object], *arguments: Sequence[Any]) -> list[Any]:
        """The arguments with the columns among them changed, and the constants as they are."""
        return [change(*own) if varies else own[0] for varies, *own in zip(self.varying, *arguments, strict=True)]

    @cached_property
    def _is_traceable(self) -> bool:
        try:
            with captured_warnings(), np.errstate(all="ignore"):
                result = self._called(self._each_column(Traced, _for_python(self.arguments)))
            if not isinstance(result, Traced):
                return False
            # The function might treat a traced column otherwise than an array.
            return self.value is None or same_value(python_value(self.text, result.column), self.value)
        except Exception:
            return False

    def _beside_training_rows(self, arguments: Values) -> Value:
        """New rows must leave the training rows' values as they were, and have the values that they have alone."""
        known = self._rows(self.arguments)
        together = self._each_column(_stacked, _for_python(self.arguments), _for_python(arguments))
        value = self._evaluated(self._each_column(lambda column: column.copy(), together))
        self._require(self._rows_stand_alone(together, value, known))
        self._require(not known or same_value(take(value, slice(known)), self.value))
        return take(value, slice(known, None))

    def _rows_stand_alone(self, arguments: Sequence[Any], value: Value | None, known: int = 0) -> bool:
        """Whether each row has the value that it gets alone. The first `known` rows have been tried already."""
        firsts = _first_equal_rows([column for column, varies in zip(arguments, self.varying, strict=True) if varies])
        if value is None or length(value) != len(firsts) or not same_value(take(value, firsts), value):
            return False
        untried = np.unique(firsts[firsts >= known])
        for span in spans(len(untried), _ROWS_COMPARED_AT_ONCE):
            try:
                alone = self._one_by_one(arguments, untried[span], as_labels=isinstance(value, Factor))
            except Exception:  # it cannot work on one row
                return False
            if not same_value(alone, take(value, untried[span])):
                return False
        return True

    def _one_by_one(self, arguments: Sequence[Any], rows: Index, as_labels: bool) -> Value | None:
        with captured_warnings(), np.errstate(all="ignore"):
            results = [self._called(self._each_column(partial(_row, row), arguments)) for row in rows.tolist()]
        if not as_labels:
            return python_value(self.text, np.concatenate([np.atleast_1d(result) for result in results]))
        cells = [np.asarray(result, object).item() for result in results]
        return python_value(self.text, [None if pd.isna(cell) else label_of(cell) for cell in cells])


def _row(row: int, column: Any) -> Any:
    one = column[row : row + 1]
    return one.reset_index(drop=True) if isinstance(one, pd.Series) else one.copy()


def _stacked(first: Any, second: Any) -> Any:
    if isinstance(first, pd.Series):
        return pd.concat([first, second], ignore_index=True)
    return np.concatenate([first, second]) if len(first) else second


def _first_equal_rows(columns: Sequence[Any]) -> Index:
    """For each row, the first one that has the same values in all the columns."""
    groups = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        for vector in column.T if column.ndim == 2 else [column]:
            codes, found = pd.factorize(vector, use_na_sentinel=False)
            groups = pd.factorize(groups * len(found) + codes)[0]
    return np.unique(groups, return_index=True)[1][groups]


def _for_python(arguments: Values) -> list[Any]:
    return [None if value is None else _python_argument(value) for value in arguments]


def _python_argument(value: Value) -> object:
    """A copy, which the function is free to change."""
    if isinstance(value, Factor):
        if value.codes.ndim == 0:
            return value.labels()[0]
        return pd.Series(pd.Series(list(value.levels)).array.take(value.codes, allow_fill=True))
    array = raw(value)
    if has_long_integers(value):
        return array.copy()
    array = array.astype(bool if isinstance(value, Logical) and all_finite(array) else float)
    if array.ndim:
        return array.T
    return int(array) if array.dtype != bool and float(array).is_integer() else array.item()


def _identical(first: Value | None, second: Value | None) -> bool:
    if first is None or second is None or isinstance(first, Factor) or isinstance(second, Factor):
        return first is second or (type(first) is type(second) and same_value(first, second))
    return np.array_equal(raw(first), raw(second), equal_nan=True)


def same_value(first: Value | None, second: Value | None) -> bool:
    """The same labels, or the same numbers to rounding."""
    if first is None or second is None or raw(first).shape != raw(second).shape:
        return False
    if isinstance(first, Factor) or isinstance(second, Factor):
        one = as_factor(first)
        other = as_factor(second)
        return np.array_equal(one.conformed(other.levels, other.ordered).codes, other.codes)
    numbers = raw(second)
    if np.array_equal(raw(first), numbers, equal_nan=True):
        return True
    sizes = np.abs(numbers[np.isfinite(numbers)])
    near_zero = _ROUNDING_NEAR_ZERO * np.median(sizes) if sizes.size else 0.0
    return np.allclose(raw(first), numbers, _RELATIVE_ROUNDING, near_zero, equal_nan=True)
