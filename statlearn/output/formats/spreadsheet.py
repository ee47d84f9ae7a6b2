"""CSV that is safe to open in a spreadsheet."""

import csv
import re

import pandas as pd

from statlearn.output.grids import has_row_labels

_FORMULA = re.compile(r"\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")  # the four signs, and their full-width forms
_SIGNED_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")


def _as_text(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes first."""
    if isinstance(value, str) and _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        return "'" + value
    return value


def as_csv(table: pd.DataFrame) -> bytes:
    if has_row_labels(table):
        table = table.reset_index(names=[name or "" for name in table.index.names], allow_duplicates=True)
    columns = [
        column if column.dtype.kind in "biuf" else column.astype(object).map(_as_text) for _, column in table.items()
    ]
    header = [str(_as_text(str(name))) for name in table.columns]
    text = pd.concat(columns, axis=1).to_csv(
        header=header, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\r\n"
    )
    return text.encode("utf-8-sig")  # Excel reads UTF-8 only after a byte order mark
