"""How a column's name is written in a formula."""

import re

KEYWORDS = frozenset({"TRUE", "FALSE", "NULL", "NA", "NaN", "Inf"})
RESERVED = KEYWORDS | {"if", "else", "repeat", "while", "function", "for", "next", "break", "in"}
ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}
_SYNTACTIC = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")


def quoted(text: str, mark: str) -> str:
    return mark + text.translate(str.maketrans({**ESCAPES, mark: "\\" + mark})) + mark


def quote_name(name: str) -> str:
    """
    >>> quote_name("Sepal.Length"), quote_name("fuel use")
    ('Sepal.Length', '`fuel use`')
    """
    return name if _SYNTACTIC.fullmatch(name) and name not in RESERVED else quoted(name, "`")
