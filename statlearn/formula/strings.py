"""The formula functions that work on text."""

import re
from collections.abc import Callable

import numpy as np

from statlearn.tables.levels import as_factor, labelled
from statlearn.tables.values import Factor, Logical, Unusable, Value, flag, one_string, whole_number

_LONGEST = 10**9
# What R's patterns and Python's would read differently: named classes, word edges and escapes within brackets.
_DIALECT = re.compile(r"\[:\w+:\]|\\[<>]|\[[^\]]*\\")


def relabelled(x: Value, change: Callable[[str], str]) -> Factor:
    factor = as_factor(x)
    return labelled(factor.codes, [change(level) for level in factor.levels], text=True)


def _tested(x: Value, test: Callable[[str], float], missing: float = np.nan) -> np.ndarray:
    factor = as_factor(x)
    return np.asarray(factor.per_row([float(test(level)) for level in factor.levels], missing))


def substr(x: Value, start: Value, stop: Value | int) -> Factor:
    first, last = whole_number(start, "start", 0, _LONGEST), whole_number(stop, "stop", 0, _LONGEST)
    return relabelled(x, lambda label: label[max(first - 1, 0) : last])


def substring(text: Value, first: Value, last: Value | int = _LONGEST) -> Factor:
    return substr(text, first, last)


def nchar(x: Value) -> np.ndarray:
    return _tested(x, len)


def starts_with(x: Value, prefix: Value) -> Logical:
    return Logical(_tested(x, lambda label: label.startswith(one_string(prefix, "prefix"))))


def ends_with(x: Value, suffix: Value) -> Logical:
    return Logical(_tested(x, lambda label: label.endswith(one_string(suffix, "suffix"))))


def grepl(pattern: Value, x: Value, ignore_case: Value | bool = False, *, fixed: Value | bool = False) -> Logical:
    """As in R, a missing value does not match."""
    wanted, is_fixed = one_string(pattern, "pattern"), flag(fixed, "fixed")
    if not is_fixed and (odd := _DIALECT.search(wanted)):
        raise Unusable(f"{odd[0]} means something else in Python's patterns. List the characters, as in [0-9].")
    options = re.IGNORECASE if flag(ignore_case, "ignore.case") and not is_fixed else 0
    try:
        compiled = re.compile(re.escape(wanted) if is_fixed else wanted, options | re.DOTALL)
    except re.error as error:
        raise Unusable(f"{wanted!r} is not a pattern: {error}. For plain text, add fixed = TRUE.") from None
    return Logical(_tested(x, lambda label: compiled.search(label) is not None, 0.0))
