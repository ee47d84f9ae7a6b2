"""Markdown, with pipe tables."""

import html
import re
from collections.abc import Sequence

from statlearn.output.document import Heading, Note
from statlearn.output.formats.parts import Part, Tabular

_RULES = {"left": ":--", "center": ":-:", "right": "--:"}
_MARKUP = re.compile(r"[\\`*_\[\]|$~^!#@]|:(?=//)|(?<=www)\.")  # the last two would make links
_LIST_MARKER = re.compile(r"^(\d*)([-+]|[.)](?= ))")


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", html.escape(text, quote=False))


def _table(table: Tabular) -> str:
    head, *body = (list(map(_escaped, row)) for row in [table.head, *table.body])
    rules = [_RULES[alignment] for alignment in table.alignments]
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, rules, *body])


def _paragraph(part: Part) -> str:
    match part:
        case Heading(text):
            return f"**{_escaped(text)}**"
        case Note(text):
            return _LIST_MARKER.sub(r"\1\\\2", _escaped(text))
    return _table(part)


def as_markdown(parts: Sequence[Part]) -> str:
    return "\n\n".join(map(_paragraph, parts)) + "\n"
