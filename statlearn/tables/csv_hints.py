"""Recognising a column that was read from its file wrongly, and naming the `read_csv` argument that mends it."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from statlearn.base.arrays import Index
from statlearn.base.errors import listing
from statlearn.tables.names import quote_name
from statlearn.tables.values import Factor

_LEVELS_EXAMINED = 1000
_LEVELS_AT_EACH_END = 20
_LONGEST_NUMBER = 100  # characters
_NEARLY_ALL = 0.9
_FEWEST_IDENTIFIERS = 10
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


def _number_mends(numerals: Sequence[re.Match[str]]) -> list[str]:
    def example(part: str, pattern: str) -> str | None:
        return next((found[0] for found in numerals if re.search(pattern, found[part] or "")), None)

    mends = []
    if shown := example("digits", r",(\d{1,2}|\d{4,})$|^0?,\d+$|\.\d{3},"):
        points = ', thousands="."' if example("digits", r"\.\d{3}") else ""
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
    if shown := example("digits", r"(?![0-9])\d"):
        mends.append(f"{shown!r} has other digits than 0 to 9: convert the column with .map(float)")
    return mends


def _examined_labels(factor: Factor, used: Index) -> list[str]:
    """An even sample of the levels, and both ends, which is where marks such as ? and words such as n/a sort."""
    if len(used) > _LEVELS_EXAMINED:
        ends = [*used[:_LEVELS_AT_EACH_END], *used[-_LEVELS_AT_EACH_END:]]
        used = np.unique([*ends, *used[:: len(used) // _LEVELS_EXAMINED]])
    return [factor.levels[j] for j in used.tolist()]


def _dates_as_text(name: str, labels: Sequence[str]) -> str | None:
    dates = [label for label in labels if _DATE.fullmatch(label)]
    if not dates or len(dates) < _NEARLY_ALL * len(labels):
        return None
    starts_with_year = re.match(r"\s*\d{4}", dates[0])
    order = "" if starts_with_year else ', and date_format= (such as "%d/%m/%Y") to say which is the day'
    return (
        f"Column {name!r} holds dates as text, such as {dates[0]!r}. Read the file with parse_dates=[{name!r}]{order}."
    )


def _numbers_as_text(
    name: str, labels: Sequence[str], blanks: list[str], rows: int, must_be_numbers: bool
) -> str | None:
    matches = {label: _NUMBER.fullmatch(label[:_LONGEST_NUMBER]) for label in labels}
    numerals = [found for found in matches.values() if found]
    words = [label for label, found in matches.items() if not found]
    with_units = [
        found[0] for found in numerals if (found["after"] or "").isalpha() or set(found["before"]) & set("<>~")
    ]
    mends = _number_mends(numerals)

    too_many_for_labels = len(numerals) > min(_FEW_LABELS, max(rows / 2, 3)) and len(numerals) > 2 * len(words)
    show_why_they_are_text = len(numerals) > 1 and not words and bool(mends or (blanks and not with_units))
    if not (too_many_for_labels or show_why_they_are_text or (must_be_numbers and len(numerals) > len(words))):
        return None

    if odd := blanks + words:
        repeated = " (the header, repeated)" if name in odd else ""
        way_out = f"if it means missing, read the file with na_values={odd[:4]!r}"
        mends.insert(0, f"{listing(odd, 4)}{repeated} is not a number: {way_out}")
    if with_units and not mends:
        mends.append(f"{with_units[0]!r} is not a plain number: take the rest off with converters=")
    advice = "; ".join(mends) or f"convert it with pandas.to_numeric, or read the file with dtype={{{name!r}: float}}"
    return f"Column {name!r} holds numbers as text, such as {numerals[0][0]!r}. {advice[0].upper()}{advice[1:]}."


def misread_text(name: str, factor: Factor, must_be_numbers: bool = False) -> str | None:
    """Why a column of text is probably not labels, with the way out; or none if it may be."""
    counts = factor.counts()
    used = np.flatnonzero(counts)
    rows = int(counts.sum())
    labels = _examined_labels(factor, used)
    blanks = [label for label in labels if _NO_VALUE.fullmatch(label.strip())]
    rest = [label for label in labels if label not in blanks]

    problem = _dates_as_text(name, rest) or _numbers_as_text(name, rest, blanks, rows, must_be_numbers)
    if must_be_numbers:
        return problem
    if problem is None and rows >= _FEWEST_IDENTIFIERS and len(used) > _NEARLY_ALL * rows:
        problem = (
            f"Column {name!r} has {len(used):,} different values in {rows:,} rows, such as {listing(labels[:2])}, "
            "so it looks like an identifier. "
            f"Leave it out, as in ~ . - {quote_name(name)}, or read the file with index_col={name!r}."
        )
    return None if problem is None else f"{problem} If labels are meant, write factor({quote_name(name)})."


def _as_it_looks(text: str) -> str:
    """Without the differences that a reader cannot see: invisible characters, and Unicode's spellings of one letter."""
    if text.isascii() and text.isprintable():
        return text
    visible = (mark for mark in text if mark.isspace() or unicodedata.category(mark) not in ("Cc", "Cf"))
    return unicodedata.normalize("NFKC", "".join(visible))


def tidied(text: str) -> str:
    """Without differences of case, spacing or encoding."""
    return " ".join(_as_it_looks(text).split()).casefold()


def doubtful_levels(label: str, levels: Sequence[str]) -> str | None:
    """A warning where a level stands for no value, or two differ only in how they were typed."""
    spellings: dict[str, list[str]] = {}
    for level in levels:
        spellings.setdefault(tidied(level).removesuffix("."), []).append(level)
    if blanks := [level for tidy, found in spellings.items() if _NO_LABEL.fullmatch(tidy) for level in found]:
        return (
            f"{label} has a blank level, {blanks[0]!r}. If it means missing, read the file with na_values={blanks!r}."
        )
    alike = next((found for found in spellings.values() if len(found) > 1), None)
    if alike is None:
        return None
    if len(set(map(tidied, alike))) > 1:
        difference, mend = f"differ only in a final full stop: {listing(alike)}", '.str.rstrip(".")'
    elif len({" ".join(level.split()).casefold() for level in alike}) > 1:
        difference = f"look alike but are encoded differently: {listing(map(ascii, alike), quote=False)}"
        mend = '.str.normalize("NFKC") or .replace'
    else:
        difference, mend = f"differ only in case or spaces: {listing(alike)}", ".str.strip().str.lower()"
    return f"{label} has levels that {difference}. Merge them with {mend}, or write factor({label}) to keep them apart."
