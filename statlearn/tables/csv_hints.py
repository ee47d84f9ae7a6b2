"""Recognising a table that was read from its file wrongly, and naming the `read_csv` argument that mends it."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from statlearn.base.arrays import Vector
from statlearn.base.errors import listing
from statlearn.formula.syntax import quote_name
from statlearn.tables.values import Factor

_SEPARATORS = {";": '";"', "\t": r'"\t"', "|": '"|"', ",": '","', " ": r'r"\s+"'}
_ROWS_SEARCHED, _LEVELS_EXAMINED = 30, 1000
_FEW_LABELS = 12  # so few numerals may well be labels

_NO_VALUE = re.compile(
    r"[\s?.*_/\-\u2013\u2014]*|#?n\.?/?a\.?|nan|null|nil|none|missing|unknown|n\.?d\.?|#[\w/]+[!?]", re.I
)
# Among labels, a dash or a word such as "none" may well be meant. These marks are not.
_NO_LABEL = re.compile(r"\?*|\.|#(?:div/0!|name\?|null!|num!|ref!|value!)")
_MONEY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF|kr\.?)"
_NUMBER = re.compile(
    rf"\s*(?P<before>(?:=\"|[-+\u2212(<>~'])?\s*{_MONEY}?\s*[-+\u2212]?)\s*(?P<digits>(?:\d|[.,]\d)(?:[\d.,'\u2019]|\s(?=\d{{3}}))*)(?:[eE][-+]?\d+)?"
    rf"\s*(?P<after>%|{_MONEY}|[^\W\d]{{1,4}}|-)?[)\"]?\s*"
)
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAYS = (
    r"\d{4}([-/.])\d\d?\1\d\d?",
    r"\d\d?([-/.])\d\d?\2(?:\d\d|\d{4})",
    rf"\d\d?(?:st|nd|rd|th|\.)?[- ]{_MONTH}[-, ]+\d{{2,4}}",
    rf"{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}",
)
_DATE = re.compile(rf"\s*(?:[a-z]{{3,9}},? )?(?:{'|'.join(_DAYS)})(?:[T, ]+\d\d?:\d\d.*)?\s*", re.I)


def _folded(name: object) -> str:
    return _tidied(str(name).removeprefix("ï»¿")).strip(" \"'")


def misread_header(name: str, frame: pd.DataFrame) -> str:
    """Why a table lacks a column that its file probably has, as a sentence; or nothing."""
    headers, wanted = list(map(str, frame.columns[:5000])), _folded(name)
    for header in headers:
        if _folded(header) == wanted:
            rename = f"rename it with data.rename(columns={ {header: name} })"
            if header.casefold() == name.casefold():
                return f" It has {header!r}, in another case. Write that, or {rename}."
            if header.startswith(("\ufeff", "ï»¿")):
                return f' It has {header!r}. Read the file with encoding="utf-8-sig".'
            if header.strip() != name:
                return f" It has {header!r}: {rename}."
            reread = "read the file with skipinitialspace=True, or " * (header.lstrip(" ") == name)
            return f" It has {header!r}: {reread}trim the names with data.rename(columns=str.strip)."

    def separator(text: str) -> str | None:
        return next(
            (
                written
                for mark, written in _SEPARATORS.items()
                if mark in text.strip() and wanted in map(_folded, text.split(mark))
            ),
            None,
        )

    if len(headers) == 1 and (written := separator(headers[0])):
        return f" Everything is in one column, so the file has another separator: read it with sep={written}."
    top = frame.iloc[:_ROWS_SEARCHED, :200]
    for row, (label, cells) in enumerate(zip(top.index, top.to_numpy(object), strict=True)):
        texts = [cell for cell in (*(label if isinstance(label, tuple) else [label]), *cells) if isinstance(cell, str)]
        written = next(filter(None, map(separator, texts)), None) if len(headers) == 1 else None
        if wanted in map(_folded, texts) or written:
            if pd.api.types.is_integer_dtype(frame.columns):
                return (
                    f" That name is in row {row} of the data, so the header was read as data: "
                    f"read the file with header={row}."
                )
            also = f" and sep={written}" if written else ""
            return (
                f" That name is in row {row} of the data, so a title was taken for the header: "
                f"read the file with header={row + 1}{also}, or skiprows=."
            )
    if len(headers) > 1 and sum(bool(re.fullmatch(r"-?[\d.]+", header)) for header in headers) > len(headers) / 2:
        return " Its names are numbers, so the file may have no header: read it with header=None and names=[...]."
    return ""


def shifted_columns(frame: pd.DataFrame) -> str | None:
    """A separator at the end of each row makes pandas take the first column for the index, and shift the rest."""
    index = frame.index
    if (
        (isinstance(index, pd.RangeIndex) and index.start == 0)
        or index.name is not None
        or frame.shape[1] < 2
        or len(frame) < 2
    ):
        return None
    if (index.dtype.kind in "iu" and index.is_unique) or pd.notna(frame.iat[0, -1]) or frame.iloc[:, -1].notna().any():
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


def is_total(values: Vector, row: int) -> bool:
    """Whether one value is the sum of the others, to rounding, and too large for that to be chance."""
    total = float(values[row])
    if len(values) < 6 or abs(total) <= 10 or (np.abs(values[:200]) > abs(total) / 3).sum() > 1:
        return False  # nearly every column ends here, without a pass over it
    others = np.nan_to_num(np.delete(values, row), posinf=0, neginf=0)
    is_far_out = abs(total) > 3 * float(np.abs(others).max())
    return is_far_out and abs(total - float(others.sum())) < 1e-3 * abs(total)


def _number_mends(numerals: Sequence[re.Match[str]]) -> list[str]:
    def example(part: str, pattern: str) -> str | None:
        return next((found[0] for found in numerals if re.search(pattern, found[part] or "")), None)

    mends = []
    if shown := example("digits", r",(\d{1,2}|\d{4,})$|^0?,\d+$|\.\d{3},"):
        points = ', thousands="."' * bool(example("digits", r"\.\d{3}"))
        mends.append(f'{shown!r} has a decimal comma: read the file with decimal=","{points}')
    elif shown := example("digits", r",\d{3}[.,]"):
        mends.append(f'{shown!r} has a thousands separator: read the file with thousands=","')
    elif shown := example("digits", ","):
        mends.append(f'the comma in {shown!r} could be either kind: read the file with thousands="," or decimal=","')
    elif shown := example("digits", r"\.\d{3}\."):
        mends.append(f'{shown!r} has thousands separators: read the file with thousands=".", decimal=","')
    if shown := example("digits", r"\d['\u2019\s]\d"):
        mark = re.findall(r"\d(['\u2019\s])\d", shown)[0]
        mends.append(f"{shown!r} has a thousands separator: read the file with thousands={mark!r}")
    if shown := example("after", rf"^(%|{_MONEY}|-)$") or example("before", rf"{_MONEY}|[\u2212('=]"):
        mends.append(
            f"{shown!r} has a currency, percent or other sign: "
            "take it off with converters= or .str.replace, then use pandas.to_numeric"
        )
    return mends


def misread_text(name: str, factor: Factor, must_be_numbers: bool = False) -> str | None:
    """Why a column of text is probably not labels, with the way out; or none if it may be."""
    counts = factor.counts()
    used = np.flatnonzero(counts)
    # An even sample, and both ends, which is where marks such as ? and words such as n/a sort.
    sample = (
        used
        if len(used) <= _LEVELS_EXAMINED
        else np.unique([*used[:20], *used[:: len(used) // _LEVELS_EXAMINED], *used[-20:]])
    )
    labels = [factor.levels[j] for j in sample.tolist()]
    blanks = [label for label in labels if _NO_VALUE.fullmatch(label.strip())]
    rest = [label for label in labels if label not in blanks]
    as_labels = "" if must_be_numbers else f" If labels are meant, write factor({quote_name(name)})."

    dates = [label for label in rest if _DATE.fullmatch(label)]
    if dates and len(dates) >= 0.9 * len(rest):
        order = (
            "" if re.match(r"\s*\d{4}", dates[0]) else ', and date_format= (such as "%d/%m/%Y") to say which is the day'
        )
        return (
            f"Column {name!r} holds dates as text, such as {dates[0]!r}. "
            f"Read the file with parse_dates=[{name!r}]{order}.{as_labels}"
        )

    numerals = [found for label in rest if (found := _NUMBER.fullmatch(label[:100]))]
    words = [label for label in rest if not _NUMBER.fullmatch(label[:100])]
    mends, rows = _number_mends(numerals), int(counts.sum())
    many = len(numerals) > min(_FEW_LABELS, max(rows / 2, 3)) and len(numerals) > 2 * len(words)
    units = [found[0] for found in numerals if (found["after"] or "").isalpha() or set(found["before"]) & set("<>~")]
    suspect = len(numerals) > 1 and not words and bool(mends or (blanks and not units))
    if many or suspect or (must_be_numbers and len(numerals) > len(words)):
        if odd := blanks + words:
            repeated = " (the header, repeated)" * (name in odd)
            mends.insert(
                0,
                (
                    f"{listing(odd, 4)}{repeated} is not a number: "
                    f"if it means missing, read the file with na_values={odd[:4]!r}"
                ),
            )
        if units and not mends:
            mends.append(f"{units[0]!r} is not a plain number: take the rest off with converters=")
        advice = (
            "; ".join(mends) or f"convert it with pandas.to_numeric, or read the file with dtype={{{name!r}: float}}"
        )
        return (
            f"Column {name!r} holds numbers as text, such as {numerals[0][0]!r}. "
            f"{advice[0].upper()}{advice[1:]}.{as_labels}"
        )

    if rows >= 10 and len(used) > 0.9 * rows and not must_be_numbers:
        return (
            f"Column {name!r} has {len(used):,} different values in {rows:,} rows, such as {listing(labels[:2])}, "
            "so it looks like an identifier. "
            f"Leave it out, as in ~ . - {quote_name(name)}, or read the file with index_col={name!r}.{as_labels}"
        )
    return None


def _as_it_looks(text: str) -> str:
    """Without the differences that a reader cannot see: invisible characters, and Unicode's spellings of one letter."""
    if text.isascii() and text.isprintable():
        return text
    visible = (mark for mark in text if mark.isspace() or unicodedata.category(mark) not in ("Cc", "Cf"))
    return unicodedata.normalize("NFKC", "".join(visible))


def _tidied(text: str) -> str:
    return " ".join(_as_it_looks(text).split()).casefold()


def doubtful_levels(label: str, levels: Sequence[str]) -> str | None:
    """A warning where a level stands for no value, or two differ only in how they were typed."""
    spellings: dict[str, list[str]] = {}
    for level in levels:
        spellings.setdefault(_tidied(level).removesuffix("."), []).append(level)
    if blanks := [level for tidy, found in spellings.items() if _NO_LABEL.fullmatch(tidy) for level in found]:
        return (
            f"{label} has a blank level, {blanks[0]!r}. If it means missing, read the file with na_values={blanks!r}."
        )
    alike = next((found for found in spellings.values() if len(found) > 1), None)
    if alike is None:
        return None
    if len(set(map(_tidied, alike))) > 1:
        difference, mend = f"differ only in a final full stop: {listing(alike)}", '.str.rstrip(".")'
    elif len({" ".join(level.split()).casefold() for level in alike}) > 1:
        difference = f"look alike but are encoded differently: {listing(map(ascii, alike), quote=False)}"
        mend = '.str.normalize("NFKC") or .replace'
    else:
        difference, mend = f"differ only in case or spaces: {listing(alike)}", ".str.strip().str.lower()"
    return f"{label} has levels that {difference}. Merge them with {mend}, or write factor({label}) to keep them apart."
