"""How values become labelled, ordered levels."""

import datetime
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from statlearn.base.arrays import Index
from statlearn.output.numbers import format_number
from statlearn.tables.dates import on_local_clock
from statlearn.tables.values import MIXED_ZONES, Dates, Factor, Logical, Unusable, Value, raw

LOGICAL_LEVELS = ("FALSE", "TRUE")
_MILLISECONDS_IN_A_DAY = 86_400_000
_LONGEST_INTEGER = 2**64
# Spaces, punctuation and symbols sort before digits and letters, in the order of Unicode's collation.
_SYMBOLS = "\t\n\r _-\u2013\u2014,;:!?.'\u2019\"()[]{}@*/\\&#%`^\u00b0+\u00b1<=>|~\u2264\u2265$\u00a3\u00a5\u20ac"
_BASE_LETTERS = {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d"}
_PRIMARY: dict[int, str | None] = {
    **dict.fromkeys(range(0x300, 0x370)),
    **{ord(symbol): chr(rank) for rank, symbol in enumerate(_SYMBOLS)},
    **{ord(letter): base for letter, base in _BASE_LETTERS.items()},
}


def dictionary_order(label: str) -> tuple[str, str, str]:
    """A sort key like R's in an English locale: letters first, then accents, then lower case before upper.

    >>> sorted(["Zug", "émile", "apia", "Apia", "fez"], key=dictionary_order)
    ['apia', 'Apia', 'émile', 'fez', 'Zug']
    """
    folded = unicodedata.normalize("NFD", label.casefold())
    return folded.translate(_PRIMARY), folded, label.swapcase()


def _number_label(number: float) -> str:
    """To R's 15 digits, but with all of a longer whole number's, which may be an identifier.

    >>> _number_label(0.1 + 0.2), _number_label(4e15), _number_label(4e15 + 1)
    ('0.3', '4e+15', '4000000000000001')
    """
    label = format_number(number, 15)
    is_long_integer = number.is_integer() and abs(number) < _LONGEST_INTEGER and float(label) != number
    return str(int(number)) if is_long_integer else label


def label_of(value: object) -> str:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return LOGICAL_LEVELS[int(value)]
    if isinstance(value, float | np.floating):
        return _number_label(float(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


def labels_of(values: np.ndarray | pd.Index) -> list[str]:
    """As `label_of` gives them, but quickly for the thousands of whole numbers that name groups."""
    items = values.tolist()
    if values.dtype.kind in "iu":
        return list(map(str, items))
    if values.dtype.kind != "f":
        return [label_of(item) for item in items]
    # R writes a number with five zeros at its end as 1e+05.
    return [f"{item:.0f}" if item % 1 == 0 and item % 1e5 and abs(item) < 1e15 else label_of(item) for item in items]


def labelled(codes: Index, labels: Sequence[str], ordered: bool = False, text: bool = False) -> Factor:
    """A factor in which values with the same label share a level. The levels of text are in dictionary order."""
    levels = list(dict.fromkeys(labels))
    if text:
        levels.sort(key=dictionary_order)
    factor = Factor(codes, list(labels), ordered, text)
    return factor if levels == factor.levels else factor.recoded(levels)


def text(values: str | list[str] | list[str | None] | np.ndarray | ExtensionArray) -> Factor:
    """Strings, or one string, as a factor."""
    if isinstance(values, str):
        return Factor(np.array(0), [values], text=True)
    codes, found = pd.factorize(np.array(values, object) if isinstance(values, list) else values)
    return labelled(codes, [label_of(value) for value in found.tolist()], text=True)


def _distinct(array: np.ndarray) -> tuple[Index, np.ndarray]:
    if array.dtype.kind == "i" and array.size:
        low, high = int(array.min()), int(array.max())
        if high - low < max(array.size, 256):  # a table is several times quicker than hashing
            shifted = array - low if low else array
            present = np.bincount(shifted) > 0
            codes = shifted if present.all() else (np.cumsum(present) - 1)[shifted]
            return codes, np.flatnonzero(present) + low
    return pd.factorize(array, sort=True)


def as_factor(value: Value | None) -> Factor:
    """Any single column as a factor, with numbers in numeric order."""
    if isinstance(value, Factor):
        return value
    array = raw(value) if value is not None else np.empty(0)
    if array.ndim == 2 and len(array) > 1:
        raise Unusable(f"it needs one column, and got {len(array)}.")
    if isinstance(value, Logical):
        return Factor(np.where(np.isnan(array), -1, array).astype(np.int32), LOGICAL_LEVELS)
    codes, found = _distinct(array.reshape(-1))
    if isinstance(value, Dates):
        days = found if value.zone == MIXED_ZONES else on_local_clock(Dates(found, value.zone)).values
        labels = [label_of(day) for day in pd.to_datetime(np.round(days * _MILLISECONDS_IN_A_DAY), unit="ms")]
    else:
        labels = labels_of(found)
        if array.ndim and array.dtype.kind == "i":  # no two share a label
            return Factor(codes, labels)
    return labelled(codes if array.ndim else codes.reshape(()), labels)


def spelled_like(factor: Factor, levels: Sequence[str]) -> Factor:
    """The factor with each number respelled as `levels` spell it.

    100000 and 1e+05 are one value, and so are 0.2 and 0.200000002980232, which is 0.2 in single precision.
    """
    known = set(levels)
    if known.issuperset(factor.levels):
        return factor
    spellings = {number: level for level in levels if (number := exact_number(level)) is not None}
    as_singles = {_as_single(number): level for number, level in spellings.items() if number % 1}

    def respelled(label: str) -> str:
        number = None if label in known else exact_number(label)
        if number is None:
            return label
        if number % 1 and number not in spellings:
            single = _as_single(number)
            return single if single in known else as_singles.get(label, label)
        return spellings.get(number, label)

    labels = [respelled(label) for label in factor.levels]
    return replace(factor, levels=labels).recoded(list(dict.fromkeys(labels)))


def _as_single(number: float) -> str:
    return label_of(np.float32(number))


def exact_number(label: str) -> float | None:
    """The number, if the label is just how a number is written. '007' is not."""
    for kind in (int, float):
        try:
            number = kind(label)
        except ValueError:
            continue
        if label_of(number) == label:
            return number
    return None


def level_codes(value: Value) -> tuple[Index, list[str]]:
    factor = as_factor(value)
    levels = factor.used_levels()
    return factor.recoded(levels).codes.astype(np.int64), levels


def ranks(value: Value) -> Index:
    """Each row's place among the distinct values, from 0."""
    return level_codes(value)[0] if isinstance(value, Factor) else _distinct(raw(value).ravel())[0].astype(np.int64)
