"""A printed result is a list of blocks. Each format renders the same blocks."""

import base64
import html
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH = 80
_GAP = re.compile(r"(?<=[\d%]) {2,}(?=[A-Z]|\w+ ?=)")  # between two statistics on one line


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    """Prose, which may be wrapped."""

    text: str


@dataclass(frozen=True)
class Grid:
    """A table of finished strings. `columns` holds the cells, column by column."""

    headers: Sequence[str]
    columns: Sequence[Sequence[str]]
    labels: Sequence[str] | None = None
    left_aligned: Sequence[int] = ()


@dataclass(frozen=True)
class NamedValues:
    """A named vector, set as R sets it: names above values, all of one width."""

    names: Sequence[str]
    values: Sequence[str]
    gap: int = 1


@dataclass(frozen=True)
class Picture:
    png: bytes
    caption: str


Block = str | Heading | Note | Grid | NamedValues | Picture  # a string is a line shown as it is


def _grid_lines(grid: Grid) -> list[str]:
    columns = []
    for j, (header, cells) in enumerate(zip(grid.headers, grid.columns, strict=True)):
        width = max(map(len, [header, *cells]))
        columns.append(
            [cell.ljust(width) if j in grid.left_aligned else cell.rjust(width) for cell in [header, *cells]]
        )
    if grid.labels is not None:
        width = max(map(len, grid.labels), default=0)
        columns.insert(0, [label.ljust(width) for label in ["", *grid.labels]])
    return [" ".join(cells) for cells in zip(*columns, strict=True)]


def _named_lines(named: NamedValues) -> list[str]:
    width = max(map(len, [*named.names, *named.values]), default=0)
    across = max(WIDTH // (width + named.gap), 1)
    return [
        "".join(cell.rjust(width) + " " * named.gap for cell in cells[start : start + across])
        for start in range(0, len(named.names), across)
        for cells in (named.names, named.values)
    ]


def as_text(blocks: Sequence[Block]) -> str:
    lines: list[str] = []
    for block in blocks:
        match block:
            case Grid():
                lines += _grid_lines(block)
            case NamedValues():
                lines += _named_lines(block)
            case Note(text):
                lines += textwrap.wrap(
                    text, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
                )
            case Heading(text) | str(text):
                lines.append(text)
    return "\n".join(line.rstrip() for line in lines)


def _grid_html(grid: Grid) -> str:
    def cell(tag: str, text: str, left: bool) -> str:
        side = "left" if left else "right"
        if left:  # an indent means something there, as in a tree, and HTML would drop it
            text = text.lstrip(" ").rjust(len(text), "\N{NO-BREAK SPACE}")
        return f'<{tag} style="text-align:{side};white-space:nowrap">{html.escape(text)}</{tag}>'

    def row(tag: str, label: str, cells: Sequence[str]) -> str:
        first = "" if grid.labels is None else cell("th", label, True)
        return f"<tr>{first}{''.join(cell(tag, text, j in grid.left_aligned) for j, text in enumerate(cells))}</tr>"

    rows = list(zip(*grid.columns, strict=True))
    body = "".join(row("td", "" if grid.labels is None else grid.labels[i], cells) for i, cells in enumerate(rows))
    table = f"<table><thead>{row('th', '', grid.headers)}</thead><tbody>{body}</tbody></table>"
    return f'<div style="overflow-x:auto">{table}</div>'


def as_html(blocks: Sequence[Block]) -> str:
    parts = []
    for block in blocks:
        match block:
            case Grid():
                parts.append(_grid_html(block))
            case NamedValues(names, values) if len(names) > 8:
                parts.append(_grid_html(Grid([""], [values], names)))
            case NamedValues(names, values):
                parts.append(_grid_html(Grid(names, [[value] for value in values])))
            case Picture(png, caption):
                source, text = base64.b64encode(png).decode(), html.escape(caption)
                parts.append(
                    f'<figure><img src="data:image/png;base64,{source}" '
                    f'alt="{text}"><figcaption>{text}</figcaption></figure>'
                )
            case Heading(text):
                parts.append(f'<div style="margin-top:.6em"><strong>{html.escape(text)}</strong></div>')
            case Note(text) if text:
                parts.append(f"<div>{html.escape(text)}</div>")
            case str(text) if text:
                parts.append(f"<div>{_GAP.sub('&emsp;', html.escape(text))}</div>")
    # The classes stop a notebook from typesetting a label between dollar signs as mathematics.
    return f'<div class="statlearn tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Printable:
    """Shows its blocks as text at a prompt and as HTML in a notebook."""

    def _blocks(self) -> list[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


def blocks_of(printable: Printable) -> list[Block]:
    """For a result that shows another within itself."""
    return printable._blocks()  # noqa: SLF001


def note_blocks(notes: Sequence[str]) -> list[Block]:
    return ["", *map(Note, notes)] if notes else []
