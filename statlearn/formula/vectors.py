"""The formula functions that combine, convert and summarise vectors."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base import limits
from statlearn.base.arrays import Vector
from statlearn.base.errors import listing
from statlearn.formula.operators import check_lengths, sequence, truth
from statlearn.formula.strings import relabelled
from statlearn.tables.dates import in_one_zone
from statlearn.tables.levels import as_factor, dictionary_order, labelled, text
from statlearn.tables.values import (
    Columns,
    Dates,
    Factor,
    Logical,
    Unusable,
    Value,
    flag,
    like,
    missing,
    numbers,
    one_number,
    one_string,
    raw,
    vector,
    whole_number,
)


def _of_common_kind(result: Vector, *sources: Value) -> Value:
    if result.ndim < 2 and all(isinstance(source, Logical) for source in sources):
        return Logical(result)
    zones = [source.zone for source in sources if isinstance(source, Dates)]
    if result.ndim < 2 and len(zones) == len(sources):
        return Dates(result, next(filter(None, zones), zones[0]))
    return like(result, *sources)


def combine(*values: Value | None) -> Value | None:
    present = in_one_zone([value for value in values if value is not None])
    if len(present) == 1:  # its levels stay, and a column of one row does not turn into a constant
        return numbers(present[0]).ravel() if isinstance(present[0], Columns) else present[0]
    if any(isinstance(value, Factor) for value in present):
        return text([label for value in present for label in as_factor(value).labels()])
    if not present:
        return None
    joined = np.concatenate([numbers(value).ravel() for value in present])
    return _of_common_kind(joined, *present)


def cbind(*named: tuple[str, Value]) -> Columns:
    if not named:
        raise Unusable("it needs at least one column.")
    blocks = [np.atleast_2d(numbers(value)) for _, value in named]
    check_lengths(*(block[0] for block in blocks))
    rows = max(block.shape[1] for block in blocks) if all(block.size for block in blocks) else 0
    names: list[str] = []
    for name, value in named:
        if not isinstance(value, Columns):
            names.append(name)
        else:
            names += value.names or [str(j + 1) for j in range(len(value.values))]
    return Columns(
        np.vstack([np.broadcast_to(block, (len(block), rows)) for block in blocks]), names if any(names) else None
    )


def ifelse(test: Value, yes: Value, no: Value) -> Value:
    check_lengths(test, yes, no)
    chosen = truth(test)
    yes, no = in_one_zone([yes, no])
    if isinstance(yes, Factor) or isinstance(no, Factor):
        first, second = as_factor(yes), as_factor(no)
        levels = sorted({*first.used_levels(), *second.used_levels()}, key=dictionary_order)
        codes = np.where(chosen == 1, first.recoded(levels).codes, second.recoded(levels).codes)
        return Factor(np.where(np.isnan(chosen), -1, codes), levels, text=True)
    result = np.where(np.isnan(chosen), np.nan, np.where(chosen == 1, numbers(yes), numbers(no)))
    return like(result, test, yes, no) if result.ndim == 2 else _of_common_kind(result, yes, no)


def extreme(plain: np.ufunc, skipping: np.ufunc) -> Callable[..., Value]:
    def parallel(first: Value, *more: Value, na_rm: Value | bool = False) -> Value:
        check_lengths(first, *more)
        values = in_one_zone([first, *more])
        result = reduce(skipping if flag(na_rm, "na.rm") else plain, map(numbers, values))
        if isinstance(values[0], Dates) and np.ndim(result) < 2:
            return Dates(np.asarray(result), values[0].zone)
        return like(result, first, *more)

    return parallel


def across_columns(mean: bool) -> Callable[..., Vector]:
    def total(x: Value, na_rm: Value | bool = False) -> Vector:
        if not isinstance(x, Columns):
            raise Unusable("it needs several columns, such as cbind(a, b).")
        counted = ~(np.isnan(x.values) & flag(na_rm, "na.rm"))
        return x.values.sum(axis=0, where=counted) / (counted.sum(axis=0) if mean else 1)

    return total


def log(x: Value, base: Value | None = None) -> Value:
    check_lengths(x, base)
    return like(np.log(numbers(x)) if base is None else np.log(numbers(x)) / np.log(numbers(base)), x, base)


def box_cox(u: Value, lambda_: Value) -> Value:
    power = one_number(lambda_, "lambda")
    logged = np.log(np.where(numbers(u) == 0, np.nan, numbers(u)))  # it is defined for positive values only
    return like(logged if power == 0 else np.expm1(power * logged) / power, u)


def round_to(x: Value, digits: Value | int = 0) -> Value:
    values, places = numbers(x), whole_number(digits, "digits", -300, 300)
    scale = 10.0**places
    below, above = np.floor(values * scale), np.ceil(values * scale)
    down, up = values - below / scale, above / scale - values
    # R takes the nearer of the two candidates as doubles, and the even one in a tie.
    return like(np.where((down < up) | ((down == up) & (below % 2 == 0)), below, above) / scale, x)


def find_interval(
    x: Value,
    vec: Value,
    rightmost_closed: Value | bool = False,
    all_inside: Value | bool = False,
    left_open: Value | bool = False,
) -> Vector:
    values, ends = map(vector, in_one_zone([x, vec]))
    if not len(ends) or np.isnan(ends).any() or (ends[1:] < ends[:-1]).any():
        raise Unusable("vec must be in increasing order, with no missing value.")
    is_left_open = flag(left_open, "left.open")
    found = np.searchsorted(ends, values, "left" if is_left_open else "right")
    if flag(rightmost_closed, "rightmost.closed"):
        if is_left_open:
            found[values == ends[0]] = 1
        else:
            found[values == ends[-1]] = len(ends) - 1
    if flag(all_inside, "all.inside"):
        found = np.clip(found, 1, len(ends) - 1)
    return np.where(np.isnan(values), np.nan, found).reshape(() if raw(x).ndim == 0 else -1)


def as_numeric(x: Value) -> Value:
    if not isinstance(x, Factor):
        return vector(x) if isinstance(x, Columns) else numbers(x)
    if not x.text:
        return np.asarray(x.ranks())
    parsed = pd.to_numeric(pd.Series(x.levels, dtype=object), errors="coerce").to_numpy(float)
    if odd := x.used_levels(np.isnan(parsed)):
        raise Unusable(
            f"{listing(odd, 4)} is not a number. Mend the column, or read it with na_values={odd[:4]!r}. "
            "For the levels' numbers, write as.numeric(factor(...))."
        )
    return np.asarray(x.per_row(parsed, np.nan))


def as_character(x: Value) -> Factor:
    return relabelled(x, str)


def as_vector(x: Value) -> Value:
    if isinstance(x, Factor):
        return as_character(x)
    return x if isinstance(x, Logical) else as_numeric(x)


def unclass(x: Value) -> Value:
    return as_numeric(x) if isinstance(x, Dates) or (isinstance(x, Factor) and not x.text) else x


def drop(x: Value) -> Value:
    return vector(x) if isinstance(x, Columns) and len(x.values) == 1 else x


def is_na(x: Value) -> Logical:
    return Logical(np.asarray(missing(x), float))


def paste(default: str) -> Callable[..., Factor]:
    def join(first: Value, *more: Value, sep: Value | str = default) -> Factor:
        check_lengths(first, *more)
        factors = [as_factor(value) for value in (first, *more)]
        codes = np.array(np.broadcast_arrays(*(np.atleast_1d(factor.codes) for factor in factors)))
        mixes, rows = np.unique(codes, axis=1, return_inverse=True)
        words = [[*factor.levels, "NA"] for factor in factors]
        labels = [
            one_string(sep, "sep").join(own[code] for own, code in zip(words, mix, strict=True)) for mix in mixes.T
        ]
        return labelled(rows.ravel(), labels, text=True)

    return join


def seq(
    from_: Value | int = 1, to: Value | None = None, by: Value | None = None, length_out: Value | None = None
) -> Vector:
    start = one_number(from_, "from")
    if length_out is not None:
        size = whole_number(length_out, "length.out", 1, limits.SEQUENCE_LENGTH)
        if to is not None:
            return np.linspace(start, one_number(to, "to"), size)
        return start + np.arange(size) * (1.0 if by is None else one_number(by, "by"))
    start, stop = (1.0, start) if to is None else (start, one_number(to, "to"))
    return sequence(start, stop, (1 if stop >= start else -1) if by is None else one_number(by, "by"))


def rep(x: Value, times: Value | int = 1, *, each: Value | int = 1) -> Value:
    held = np.atleast_1d(raw(x))
    most = limits.SEQUENCE_LENGTH // max(held.size, 1)
    repeats = whole_number(each, "each", 1, most)
    repeated = np.tile(np.repeat(held, repeats), whole_number(times, "times", 1, most // repeats))
    return replace(x, codes=repeated) if isinstance(x, Factor) else _of_common_kind(repeated, x)


def _present(*values: Value) -> Vector:
    joined = np.concatenate([numbers(value).ravel() for value in values])
    joined = joined[~np.isnan(joined)]
    if not len(joined):
        raise Unusable("there are no values to summarise.")
    return joined


def summary(statistic: Callable[[Vector], ArrayLike], keeps_dates: bool = False) -> Callable[..., Value]:
    """A statistic of the values present."""

    def learn(x: Value, *, na_rm: Value | bool = True) -> Value:
        result = np.asarray(statistic(_present(x)), float)
        return Dates(result, x.zone) if keeps_dates and isinstance(x, Dates) else result

    return learn


def pooled_summary(statistic: Callable[[Vector], ArrayLike]) -> Callable[..., Value]:
    def learn(x: Value, *more: Value, na_rm: Value | bool = True) -> Value:
        return summary(statistic, keeps_dates=True)(combine(x, *more))

    return learn


def variance(x: Vector) -> float:
    return float(x.var(ddof=1)) if len(x) > 1 else np.nan


def quantile(x: Value, probs: Value | None = None, na_rm: Value | bool = True, names: Value | bool = False) -> Value:
    shares = np.linspace(0, 1, 5) if probs is None else numbers(probs)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise Unusable("probs must lie between 0 and 1.")
    return np.asarray(np.quantile(_present(x), shares))
