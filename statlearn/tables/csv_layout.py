"""Recognising a file whose header or separator was misread, and naming the `read_csv` argument that mends it."""

import re

import numpy as np
import pandas as pd

from statlearn.tables.csv_hints import tidied
from statlearn.tables.names import quote_name

_SEPARATORS = {";": '";"', "\t": r'"\t"', "|": '"|"', ",": '","', " ": r'r"\s+"'}  # each as it is written in Python
_MISREAD_BYTE_ORDER_MARK = "ï»¿"
_HEADERS_SEARCHED = 5000
_ROWS_SEARCHED = 30
_CELLS_SEARCHED_IN_A_ROW = 200


def _folded(name: str) -> str:
    return tidied(name.removeprefix(_MISREAD_BYTE_ORDER_MARK)).strip(" \"'")


def _separator_around(name: str, text: str) -> str | None:
    """The separator that makes the name one of the text's fields, if there is one."""
    for mark, written in _SEPARATORS.items():
        if mark in text.strip() and _folded(name) in map(_folded, text.split(mark)):
            return written
    return None


def _nearly_named(name: str, header: str) -> str:
    rename = f"rename it with data.rename(columns={ {header: name} })"
    trim = "trim the names with data.rename(columns=str.strip)"
    if header.casefold() == name.casefold():
        return f" It has {header!r}, in another case. Write that, or {rename}."
    if header.startswith(("\ufeff", _MISREAD_BYTE_ORDER_MARK)):
        return f' It has {header!r}. Read the file with encoding="utf-8-sig".'
    if header.lstrip(" ") == name:
        return f" It has {header!r}: read the file with skipinitialspace=True, or {trim}."
    return f" It has {header!r}: {trim if header.strip() == name else rename}."


def _header_among_rows(name: str, frame: pd.DataFrame) -> str:
    top = frame.iloc[:_ROWS_SEARCHED, :_CELLS_SEARCHED_IN_A_ROW]
    for row, (label, cells) in enumerate(zip(top.index, top.to_numpy(object), strict=True)):
        labels = label if isinstance(label, tuple) else [label]
        texts = [cell for cell in (*labels, *cells) if isinstance(cell, str)]
        separators = [_separator_around(name, text) for text in texts if frame.shape[1] == 1]
        separator = next(filter(None, separators), None)
        if separator is None and _folded(name) not in map(_folded, texts):
            continue
        found = f" That name is in row {row} of the data, so"
        also = f" and sep={separator}" if separator else ""
        if pd.api.types.is_integer_dtype(frame.columns):
            return f"{found} the header was read as data: read the file with header={row}{also}."
        return f"{found} a title was taken for the header: read the file with header={row + 1}{also}, or skiprows=."
    return ""


def misread_header(name: str, frame: pd.DataFrame) -> str:
    """Why a table lacks a column that its file probably has, as a sentence; or nothing."""
    headers = list(map(str, frame.columns[:_HEADERS_SEARCHED]))
    wanted = _folded(name)
    for header in headers:
        if _folded(header) == wanted:
            return _nearly_named(name, header)
    if len(headers) == 1 and (separator := _separator_around(name, headers[0])):
        return f" Everything is in one column, so the file has another separator: read it with sep={separator}."
    if advice := _header_among_rows(name, frame):
        return advice
    numerals = [header for header in headers if re.fullmatch(r"-?[\d.]+", header)]
    if len(headers) > 1 and len(numerals) > len(headers) / 2:
        return " Its names are numbers, so the file may have no header: read it with header=None and names=[...]."
    return ""


def _numbers_the_rows(index: pd.Index) -> bool:
    """Whether an index counts rows, as it does after filtering or after stacking whole frames."""
    if index.dtype.kind not in "iu":
        return False
    values = index.to_numpy()
    return index.is_unique or bool(
        values[0] == 0 and values.max() > 1 and ((np.diff(values) == 1) | (values[1:] == 0)).all()
    )


def shifted_columns(frame: pd.DataFrame) -> str | None:
    """A separator at the end of each row makes pandas take the first column for the index, and shift the rest."""
    index = frame.index
    if isinstance(index, pd.RangeIndex | pd.DatetimeIndex | pd.PeriodIndex) or min(frame.shape) < 2:
        return None
    if any(name is not None for name in index.names) or pd.isna(frame.iat[0, -1]) is not True:
        return None
    # Each level of the index pushes one column off the end, and pandas makes no objects of empty fields.
    last = frame.iloc[:, -index.nlevels :]
    if last.notna().any(axis=None) or last.dtypes.iloc[-1] == np.dtype(object) or _numbers_the_rows(index):
        return None
    return (
        f"The last column, {frame.columns[-1]!r}, is empty and the index holds values such as "
        f"{index[:1].tolist()[0]!r}. If the file's rows end "
        "in a separator, every column has the next one's values: read it with index_col=False. "
        "If not, drop that column."
    )


def unnamed_column(name: str) -> str | None:
    """The way to be rid of a column whose name pandas had to make up; or none if it has a name."""
    if not name.startswith("Unnamed: "):
        return None
    if name == "Unnamed: 0":
        return "Read the file with index_col=0."
    return f"Leave it out, as in ~ . - {quote_name(name)}, or read the file with usecols=."
