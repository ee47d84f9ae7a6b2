"""A printout's blocks, reduced to the headings, paragraphs and tables of a document."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from statlearn.output.document import Block, Grid, Heading, NamedValues, Note
from statlearn.output.grids import RULE

Alignment = Literal["left", "center", "right"]

_MOST_ACROSS = 8  # a longer named vector runs down the page
_SPACE_OR_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")


@dataclass(frozen=True, kw_only=True)
class PaperGrid(Grid):
    """A grid with centred columns, and a rule above the row at which its footer starts."""

    footer_start: int
    span: int = 1  # the columns of one model, which stay side by side


@dataclass(frozen=True)
class Tabular:
    head: list[str]
    body: list[list[str]]
    alignments: list[Alignment]
    footer_start: int | None
    label_columns: int  # the leading columns, which say what each row is
    span: int

    @property
    def widths(self) -> list[int]:
        """Of each column, in characters."""
        return [max(map(len, column)) for column in zip(self.head, *self.body, strict=True)]

    def continues(self, place: int) -> bool:
        """Whether a row belongs to the one above, as a standard error does to its estimate."""
        return self.footer_start is not None and place < len(self.body) and not self.body[place][0]


Part = Heading | Note | Tabular


def _one_line(text: str) -> str:
    return _SPACE_OR_CONTROL.sub(" ", text).strip()


def _tabular(grid: Grid) -> Tabular:
    footer_start = grid.footer_start if isinstance(grid, PaperGrid) else None
    usual: Alignment = "right" if footer_start is None else "center"
    alignments: list[Alignment] = ["left" if j in grid.left_aligned else usual for j in range(len(grid.headers))]
    columns = [[header, *cells] for header, cells in zip(grid.headers, grid.columns, strict=True)]
    if grid.labels is not None:
        columns.insert(0, ["", *grid.labels])
        alignments.insert(0, "left")
    head, *body = (list(map(_one_line, row)) for row in zip(*columns, strict=True))
    label_columns = next((j for j, alignment in enumerate(alignments) if alignment != "left"), 1)
    span = grid.span if isinstance(grid, PaperGrid) else 1
    return Tabular(head, body, alignments, footer_start, label_columns, span)


def parts_of(blocks: Sequence[Block]) -> list[Part]:
    parts: list[Part] = []
    for block in blocks:
        match block:
            case Grid():
                parts.append(_tabular(block))
            case NamedValues(names, values) if len(names) > _MOST_ACROSS:
                parts.append(_tabular(Grid([""], [values], names)))
            case NamedValues(names, values) if names:
                parts.append(_tabular(Grid(names, [[value] for value in values])))
            case Heading(text):
                parts.append(Heading(_one_line(text)))
            case Note(text) | str(text) if text.strip() and text != RULE:
                parts.append(Note(_one_line(text)))
    return parts
