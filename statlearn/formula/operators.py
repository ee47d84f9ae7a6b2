"""R's arithmetic, comparisons and three-valued logic."""

from collections.abc import Callable

import numpy as np

from statlearn.base import limits
from statlearn.base.arrays import Vector
from statlearn.base.errors import listing, suggestion
from statlearn.formula.dates import as_dates
from statlearn.tables.conversion import EXACT_INTEGERS
from statlearn.tables.dates import in_one_zone
from statlearn.tables.levels import as_factor, dictionary_order, spelled_like
from statlearn.tables.values import (
    Columns,
    Dates,
    Factor,
    Logical,
    NeedsNumbers,
    Unusable,
    Value,
    has_long_integers,
    like,
    missing,
    numbers,
    one_number,
    raw,
    vector,
)


def power(base: Vector, exponent: Vector) -> Vector:
    return base * base if np.ndim(exponent) == 0 and exponent == 2 else np.power(base, exponent)


_ARITHMETIC: dict[str, Callable[[Vector, Vector], Vector]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
COMPARISONS = {
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


def check_lengths(*values: Value | None) -> None:
    """R would recycle the shorter vector, which in a model is nearly always a mistake."""
    shapes = [raw(value).shape for value in values if value is not None]
    lengths = {shape[-1] for shape in shapes if shape and shape[-1] != 1}
    if len(lengths) > 1 or len({shape[0] for shape in shapes if len(shape) == 2} - {1}) > 1:
        raise Unusable(
            f"its parts differ in size: {listing((' x '.join(map(str, s[::-1])) for s in shapes if s), quote=False)}."
        )


def truth(value: Value) -> Vector:
    if isinstance(value, Logical):
        return value.values
    array = numbers(value)
    return np.where(np.isnan(array), np.nan, array != 0)


def _ranked(left: Value, right: Value, ordering: bool) -> tuple[Vector, Vector]:
    """Two values, of which one has labels, as numbers that compare as they do."""
    first, second = as_factor(left), as_factor(right)
    ranked = next((factor for factor in (first, second) if factor.ordered), None)
    if ordering and ranked is not None:
        levels = ranked.levels[: ranked.known]
        for factor in (first, second):
            if odd := [level for level in spelled_like(factor, levels).used_levels() if level not in levels]:
                raise Unusable(
                    f"{odd[0]!r} is not among the ordered levels {listing(levels)}.{suggestion(odd[0], levels)}"
                )
    elif ordering and not (first.text and second.text):
        raise NeedsNumbers(
            "only numbers, dates and ordered factors can be larger or smaller. Convert the column first."
        )
    else:
        second = spelled_like(second, first.levels)
        levels = sorted({*first.levels, *second.levels}, key=dictionary_order)
    return spelled_like(first, levels).recoded(levels).ranks(), spelled_like(second, levels).recoded(levels).ranks()


def _refuse_rounded_matches(values: Value, others: Value) -> None:
    """A long identifier equals its neighbours once it is a float, as every number written in a formula is."""
    if not has_long_integers(values):
        return
    integers = raw(values)
    long = integers[np.abs(integers) >= EXACT_INTEGERS]
    if len(matched := long[np.isin(long.astype(float), numbers(others))]):
        raise Unusable(
            f"integers as long as {matched[0]} cannot be told from their neighbours as numbers. "
            "Give the ones to match as text, in quotes."
        )


def _is_integer_column(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "i"


def _compare(operator: str, left: Value, right: Value) -> Value:
    if isinstance(left, Dates) or isinstance(right, Dates):
        left, right = in_one_zone([as_dates(left), as_dates(right)])
    if isinstance(left, Factor) or isinstance(right, Factor):
        first, second = _ranked(left, right, operator not in ("==", "!="))
    elif _is_integer_column(left) and _is_integer_column(right):
        first, second = raw(left), raw(right)
    else:
        if operator in ("==", "!="):
            _refuse_rounded_matches(left, right)
            _refuse_rounded_matches(right, left)
        first, second = numbers(left), numbers(right)
    result = np.where(np.isnan(first) | np.isnan(second), np.nan, COMPARISONS[operator](first, second))
    if result.ndim < 2:
        return Logical(result)
    return Logical(result[0]) if len(result) == 1 else like(result, left, right)


def _contains(left: Value, right: Value) -> Logical:
    if isinstance(left, Dates):
        left, right = in_one_zone([left, as_dates(right)], constants=True)
    if isinstance(left, Factor) or isinstance(right, Factor):
        factor = as_factor(left)
        wanted = set(spelled_like(as_factor(right), factor.levels).used_levels())
        found = factor.per_row([level in wanted for level in factor.levels], False)
    else:
        _refuse_rounded_matches(left, right)
        found = np.isin(vector(left) if isinstance(left, Columns) else numbers(left), numbers(right))
    return Logical(np.where(missing(left), missing(right).any(), found).astype(float))


def sequence(start: float, stop: float, step: float) -> Vector:
    steps = (stop - start) / step if step else -1.0
    if not 0 <= steps < limits.SEQUENCE_LENGTH:
        raise Unusable(
            f"no sequence of up to {limits.SEQUENCE_LENGTH:,} values goes from {start:g} to {stop:g} by {step:g}."
        )
    return start + step * np.arange(int(steps + 1e-10) + 1)


def _divides_long_integers(operator: str, left: Value, right: Value) -> bool:
    """As in id %% 10, which needs the digits that a float would lose."""
    if operator not in ("%%", "%/%") or not _is_integer_column(left) or not isinstance(right, np.ndarray):
        return False
    is_whole_divisor = (right % 1 == 0) & (right != 0) & (np.abs(right) < EXACT_INTEGERS)
    return bool(is_whole_divisor.all()) and has_long_integers(left)


def _arithmetic(operator: str, left: Value, right: Value) -> Value:
    if _divides_long_integers(operator, left, right):
        return _ARITHMETIC[operator](raw(left), raw(right).astype(np.int64))
    dates = [value for value in (left, right) if isinstance(value, Dates)]
    if len(dates) == 2:
        left, right = in_one_zone(dates)
    result = _ARITHMETIC[operator](numbers(left), numbers(right))
    shifts_a_date = operator in ("+", "-") and len(dates) == 1 and result.ndim < 2
    return Dates(result, dates[0].zone) if shifts_a_date else like(result, left, right)


def as_written(values: Vector, constants: Vector, dtype: np.dtype) -> Vector:
    """Values from a column of narrow floats, with each that is a constant rounded to that type made the constant.

    >>> as_written(np.float32([0.1, 0.2]).astype(float), np.array(0.2), np.dtype("float32")) == 0.2
    array([False,  True])
    """
    constants = np.sort(constants.ravel())
    if not len(constants):
        return values
    rounded = constants.astype(dtype).astype(float)
    nearest = np.minimum(rounded.searchsorted(values), len(rounded) - 1)
    return np.where((rounded[nearest] == values) & np.isfinite(values), constants[nearest], values)


def rounded_to(dtype: np.dtype | None, value: Value) -> Value:
    """Numbers as a narrow type of float holds them, but for those too large or too small for it."""
    if dtype is None or not isinstance(value, np.ndarray):
        return value
    rounded = value.astype(dtype).astype(float)
    return np.where(np.isfinite(rounded) & (rounded != 0), rounded, value)


def binary(operator: str, left: Value, right: Value) -> Value:
    if operator == "%in%":
        return _contains(left, right)
    if operator == ":":
        if isinstance(left, Factor) and isinstance(right, Factor):
            raise Unusable('inside a function, cross factors with interaction(a, b, sep = ":", lex.order = TRUE).')
        start, stop = one_number(left, "each end of a sequence"), one_number(right, "each end of a sequence")
        return sequence(start, stop, 1 if stop >= start else -1)
    check_lengths(left, right)
    if operator in COMPARISONS:
        return _compare(operator, left, right)
    if operator in _ARITHMETIC:
        return _arithmetic(operator, left, right)
    first, second = truth(left), truth(right)
    decisive = float(operator[0] == "|")  # one such value settles the answer, even beside a missing one
    return Logical(np.where((first == decisive) | (second == decisive), decisive, first * second))


def unary(operator: str, operand: Value) -> Value:
    if operator == "!":
        return Logical(1 - truth(operand))
    return like(-numbers(operand) if operator == "-" else numbers(operand), operand)
