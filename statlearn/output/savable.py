"""`save`, for every result that has a table."""

from pathlib import Path

import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import listing
from statlearn.base.files import write_atomically
from statlearn.base.types import FilePath
from statlearn.output.document import Block, Grid, Heading, Printable, as_text
from statlearn.output.formats.latex import as_latex
from statlearn.output.formats.markdown import as_markdown
from statlearn.output.formats.parts import parts_of
from statlearn.output.formats.spreadsheet import as_csv
from statlearn.output.formats.word import as_word
from statlearn.output.grids import RULE, frame_grid, has_row_labels
from statlearn.output.page import page

TABLE_ENDINGS = (".docx", ".tex", ".html", ".md", ".txt", ".csv")


class Savable(Printable):
    """A result that can be written as a document or a spreadsheet. It has a `table`, or its own `_saved_table`."""

    def _saved_table(self) -> pd.DataFrame:
        """What a CSV file holds."""
        return self.table  # type: ignore[attr-defined]

    def _how_to_store(self) -> str:
        """For someone who took `save` for that of a fitted model."""
        return "To keep the result itself, pickle it."

    def _document(self) -> list[Block]:
        """The printout, and the table if the printout has none."""
        blocks = [block for block in self._blocks() if block != RULE]
        if not any(isinstance(block, Grid) for block in blocks) and len(table := self._saved_table()):
            blocks.append(frame_grid(table, labels=has_row_labels(table), missing=""))
        return blocks

    def _page(self) -> str:
        first, *rest = blocks = self._document()
        if isinstance(first, Heading) and not first.text.endswith(":"):
            return page(first.text, "", {"": rest})
        return page("Results", "", {"": blocks})

    @public
    def save(self, path: FilePath) -> Path:
        """Write the result in the format of the file's ending: .docx, .tex, .html, .md, .txt or .csv.

        A document holds what is printed, with its notes. A CSV file holds only the table, with its numbers unrounded.
        R: ``knitr::kable``, ``write.csv``.

        Returns
        -------
        Path
            The file.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ year", sl.dataset("auto")).anova().save("anova.docx")  # doctest: +SKIP
        """
        writers = {
            ".docx": lambda: as_word(parts_of(self._document())),
            ".tex": lambda: as_latex(parts_of(self._document())).encode(),
            ".html": lambda: self._page().encode(),
            ".md": lambda: as_markdown(parts_of(self._document())).encode(),
            ".txt": lambda: f"{as_text(self._blocks())}\n".encode(),
            ".csv": lambda: as_csv(self._saved_table()),
        }
        ending = Path(path).suffix.lower()
        if ending not in TABLE_ENDINGS:
            raise ValueError(
                f"save writes this result as a table, so the file's name must end in one of {listing(TABLE_ENDINGS)}, "
                f"and {Path(path).name!r} does not. {self._how_to_store()}"
            )
        return write_atomically(Path(path), writers[ending]())
