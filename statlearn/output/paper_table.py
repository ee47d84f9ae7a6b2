"""A table of several models, in the formats of a paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.files import write_atomically
from statlearn.base.types import FilePath
from statlearn.output.document import Block, Grid, Note, as_html, as_text
from statlearn.output.formats.latex import as_latex
from statlearn.output.formats.markdown import as_markdown
from statlearn.output.formats.parts import PaperGrid, parts_of
from statlearn.output.formats.word import as_word
from statlearn.output.savable import Savable

_MARKS = 3  # the room for stars, or a bracket, beyond a number


def _aligned(cell: str) -> str:
    """So that numbers end under one another."""
    number = cell.rstrip("*)]")
    return number + cell[len(number) :].ljust(_MARKS)


@dataclass(frozen=True, eq=False, repr=False)
class ModelTable(Savable):
    """Fits side by side, as `model_table` makes them. R: ``modelsummary::modelsummary``.

    Attributes
    ----------
    notes : list of str
        The lines beneath the table.
    """

    _grid: PaperGrid
    _columns: pd.Index
    _estimates: pd.DataFrame
    _estimate_labels: Sequence[str]
    notes: Sequence[str]

    @property
    def table(self) -> pd.DataFrame:
        """The cells, as text."""
        return pd.DataFrame(np.transpose(self._grid.columns), self._grid.labels, self._columns)

    def tidy(self) -> pd.DataFrame:
        """The numbers behind the cells. R: ``broom::tidy`` of each fit.

        Returns
        -------
        DataFrame
            The rows of each fit's own `tidy` table that are shown, after a column `model`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.model_table([sl.lm("mpg ~ year", sl.dataset("auto"))]).tidy())[:3]
        ['model', 'term', 'estimate']
        """
        return self._estimates.copy()

    def to_text(self) -> str:
        """The table as it prints. R: ``modelsummary(output = "default")``.

        Returns
        -------
        str

        Examples
        --------
        >>> import statlearn as sl
        >>> "1.230***" in sl.model_table([sl.lm("mpg ~ year", sl.dataset("auto"))]).to_text()
        True
        """
        return as_text(self._blocks()) + "\n"

    def to_html(self) -> str:
        """The table as a piece of HTML. R: ``modelsummary(output = "html")``.

        Returns
        -------
        str

        Examples
        --------
        >>> import statlearn as sl
        >>> "<table>" in sl.model_table([sl.lm("mpg ~ year", sl.dataset("auto"))]).to_html()
        True
        """
        return as_html(self._blocks())

    def to_markdown(self) -> str:
        """The table in Markdown. R: ``modelsummary(output = "markdown")``.

        Returns
        -------
        str

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.model_table([sl.lm("mpg ~ year", sl.dataset("auto"))]).to_markdown()[0]
        '|'
        """
        return as_markdown(parts_of(self._document()))

    def to_latex(self) -> str:
        """The table in LaTeX. R: ``modelsummary(output = "latex")``.

        Returns
        -------
        str

        Examples
        --------
        >>> import statlearn as sl
        >>> "tabular" in sl.model_table([sl.lm("mpg ~ year", sl.dataset("auto"))]).to_latex()
        True
        """
        return as_latex(parts_of(self._document()))

    @public
    def to_word(self, path: FilePath) -> Path:
        """Write the table as a Word document. R: ``modelsummary(output = "table.docx")``.

        Returns
        -------
        Path
            The file.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.model_table([sl.lm("mpg ~ year", sl.dataset("auto"))]).to_word("table.docx")  # doctest: +SKIP
        """
        return write_atomically(Path(path), as_word(parts_of(self._document())))

    def _saved_table(self) -> pd.DataFrame:
        """Not the cells, since a spreadsheet reads a standard error in parentheses as a negative number."""
        numbers = self.tidy()
        numbers.insert(1, "label", list(self._estimate_labels))
        return numbers

    def _document(self) -> list[Block]:
        return [self._grid, *map(Note, self.notes)]

    def _blocks(self) -> list[Block]:
        grid = self._grid
        headers = [header + " " * _MARKS for header in grid.headers]
        columns = [list(map(_aligned, column)) for column in grid.columns]
        return [Grid(headers, columns, grid.labels), "", *map(Note, self.notes)]
