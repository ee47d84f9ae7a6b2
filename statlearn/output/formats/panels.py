"""Fitting a table to the width of a page: long text wraps, and further columns go into panels beneath."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from unicodedata import east_asian_width

from statlearn.output.formats.parts import Tabular

# Widths are in ems. Those of characters are Computer Modern's, rounded up; Times is narrower.
_CHARACTERS = {
    **dict.fromkeys("0123456789*abcdeghknopqsuvxyz_/$?", 0.52),
    **dict.fromkeys(" .,:;!'|ijl[]", 0.3),
    **dict.fromkeys("()frtI", 0.39),
    **dict.fromkeys("mMW%—", 1.0),
}
_OTHER_CHARACTER = 0.78
_WIDE_CHARACTER = 1.0
_LONGEST_HEADING = 7.0
_LONGEST_CELL = 16.0
_LABELS_SHARE = 0.45  # of the page; where the labels take more, each panel repeats only their first column


def text_width(text: str) -> float:
    return sum(
        _WIDE_CHARACTER if east_asian_width(one) in "WF" else _CHARACTERS.get(one, _OTHER_CHARACTER) for one in text
    )


@dataclass(frozen=True)
class Panel:
    table: Tabular
    widths: list[float]  # a cell that is wider than its column wraps

    def width(self, gap: float) -> float:
        return sum(self.widths) + gap * len(self.widths)


def _of_columns(table: Tabular, columns: list[int]) -> Tabular:
    """A table of models also loses the rows that none of these models has."""
    head, *body = ([row[j] for j in columns] for row in (table.head, *table.body))
    footer_start = table.footer_start
    if footer_start is not None:
        filled = [place for place, row in enumerate(body) if any(row[1:])]
        body = [body[place] for place in filled]
        footer_start = bisect_left(filled, footer_start)
    alignments = [table.alignments[j] for j in columns]
    return replace(table, head=head, body=body, alignments=alignments, footer_start=footer_start)


def _groups(table: Tabular, start: int) -> list[list[int]]:
    """The columns that stay side by side: those of one model, or a p-value and its stars, which have no heading."""
    groups: list[list[int]] = []
    for j in range(start, len(table.head)):
        if groups and ((j - start) % table.span or (table.span == 1 and table.head[j - 1] and not table.head[j])):
            groups[-1].append(j)
        else:
            groups.append([j])
    return groups


def _side_by_side(table: Tabular, widths: list[float], room: float, gap: float) -> list[Panel]:
    """As many columns in each panel as fit, after the labels."""

    def taken(columns: list[int]) -> float:
        return sum(widths[j] + gap for j in columns)

    labels = list(range(table.label_columns))
    if taken(labels) > _LABELS_SHARE * room:
        labels = labels[:1]
    groups = _groups(table, len(labels))
    if labels and (excess := taken(labels) + max(map(taken, groups), default=0) - room) > 0:
        widths[0] = max(widths[0] - excess, min(widths[0], _LONGEST_HEADING))
    runs: list[list[int]] = [[]]
    for group in groups:
        if runs[-1] and taken([*labels, *runs[-1], *group]) > room:
            runs.append([])
        runs[-1] += group
    return [Panel(_of_columns(table, [*labels, *run]), [widths[j] for j in [*labels, *run]]) for run in runs]


def panels(table: Tabular, room: float, gap: float) -> list[Panel]:
    """The table in pieces no wider than `room`, where each column also takes a `gap`."""
    heads = list(map(text_width, table.head))
    cells = [max((text_width(row[j]) for row in table.body), default=0.0) for j in range(len(heads))]
    whole = Panel(table, list(map(max, heads, cells)))
    if whole.width(gap) <= room:
        return [whole]
    wrapped = [
        max(min(head, _LONGEST_HEADING), min(cell, _LONGEST_CELL)) for head, cell in zip(heads, cells, strict=True)
    ]
    return _side_by_side(table, wrapped, room, gap)
