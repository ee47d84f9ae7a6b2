"""A table of several models, in the formats of a paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import one_of
from statlearn.base.files import write_atomically
from statlearn.base.types import FilePath
from statlearn.output.document import Block, Grid, Note, Printable, as_html, as_text
from statlearn.output.page import page
from statlearn.output.publish import as_latex, as_markdown, as_word

_MARKS = 3  # the room for stars, or a bracket, beyond a number


def _aligned(cell: str) -> str:
    """So that numbers end under one another."""
    number = cell.rstrip("*)]")
    return number + cell[len(number) :].ljust(_MARKS)


@dataclass(frozen=True, eq=False, repr=False)
class ModelTable(Printable):
    """Fits side by side, as `model_table` makes them. R: ``modelsummary::modelsummary``.

    Attributes
    ----------
    notes : list of str
        The lines beneath the table.
    """

    _grid: Grid
    _estimate_rows: int
    _estimates: pd.DataFrame
    notes: Sequence[str]

    @property
    def table(self) -> pd.DataFrame:
        """The cells, as text."""
        return pd.DataFrame(np.transpose(self._grid.columns), self._grid.labels, list(self._grid.headers))

    def tidy(self) -> pd.DataFrame:
        """The numbers behind the cells. R: ``broom::tidy`` of each fit.

        Returns
        -------
        DataFrame
            Each fit's own `tidy` table, after a column `model`.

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
        return as_markdown(self._grid, self.notes)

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
        return as_latex(self._grid, self.notes, self._estimate_rows)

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
        return write_atomically(Path(path), as_word(self._grid, self.notes, self._estimate_rows))

    @public
    def save(self, path: FilePath) -> Path:
        """Write the table in the format of the file's ending: .txt, .html, .md, .tex or .docx.

        R: ``modelsummary(output = path)``.

        Returns
        -------
        Path
            The file.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.model_table([sl.lm("mpg ~ year", sl.dataset("auto"))]).save("table.tex")  # doctest: +SKIP
        """
        writers = {
            ".txt": self.to_text,
            ".html": lambda: page("Models", "", {"": self._blocks()}),
            ".md": self.to_markdown,
            ".tex": self.to_latex,
        }
        one_of("The file's ending", ending := Path(path).suffix.lower(), [*writers, ".docx"])
        return self.to_word(path) if ending == ".docx" else write_atomically(Path(path), writers[ending]().encode())

    def _blocks(self) -> list[Block]:
        grid = self._grid
        headers = [header + " " * _MARKS for header in grid.headers]
        columns = [list(map(_aligned, column)) for column in grid.columns]
        return [Grid(headers, columns, grid.labels), "", *map(Note, self.notes)]
