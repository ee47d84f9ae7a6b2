"""A table that prints with a heading and notes."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from statlearn.output.document import Block, Grid, Heading, Note, Printable
from statlearn.output.grids import frame_grid, with_stars
from statlearn.output.numbers import format_p_values

_P_VALUE_HEADINGS = ("Pr(>", "p.value", "p_value")


@dataclass(frozen=True, eq=False, repr=False)
class TableResult(Printable):
    """The numbers are in `.table`."""

    heading: Sequence[str]
    _table: pd.DataFrame
    notes: Sequence[str] = ()

    @property
    def table(self) -> pd.DataFrame:
        return self._table.copy(deep=False)

    def _shown(self) -> pd.DataFrame:
        return self._table

    def _blocks(self) -> list[Block]:
        frame = self._shown()
        grid = frame_grid(
            frame, labels=not isinstance(frame.index, pd.RangeIndex) or frame.index.start == 1, missing=""
        )
        body: list[Block] = [grid] if len(frame) else []
        if len(frame) and str(frame.columns[-1]).startswith(_P_VALUE_HEADINGS):
            shown = ["" if text == "NA" else text for text in format_p_values(frame.iloc[:, -1], 4)]
            body = with_stars(
                Grid(grid.headers, [*grid.columns[:-1], shown], grid.labels, grid.left_aligned),
                frame.iloc[:, -1].tolist(),
            )
        title, *subtitles = self.heading
        return [Heading(title), *subtitles, "", *body, *([""] if self.notes and body else []), *map(Note, self.notes)]
