r"""LaTeX to \input into a document. It needs no packages."""

from collections.abc import Sequence

from statlearn.base.errors import listing, warn
from statlearn.output.document import Heading, Note
from statlearn.output.formats.latex_text import escaped, unprintable
from statlearn.output.formats.parts import Part, Tabular

_ROWS_ON_A_PAGE = 36  # a tabular cannot break, so a longer one would run off the page
_SIZES = {60: "", 72: r"\small", 78: r"\footnotesize", 110: r"\scriptsize"}  # by the characters that fit on a line
_COLUMN_GAP = 2


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(escaped, cells)) + r" \\"


def _tabulars(table: Tabular) -> str:
    width = sum(table.widths) + _COLUMN_GAP * len(table.head)
    size = next((size for most, size in _SIZES.items() if width <= most), r"\tiny")
    if size:
        size += r"\setlength{\tabcolsep}{0.4em}"
    columns = "".join(alignment[0] for alignment in table.alignments)
    pieces = []
    for start in range(0, max(len(table.body), 1), _ROWS_ON_A_PAGE):
        lines = [rf"\par\smallskip\noindent{{{size}\begin{{tabular}}{{{columns}}}", r"\hline"]
        lines += [_row(table.head), r"\hline"]
        for place, cells in enumerate(table.body[start : start + _ROWS_ON_A_PAGE], start):
            if place == table.footer_start and place > start:
                lines.append(r"\hline")
            lines.append(_row(cells))
        pieces.append("\n".join([*lines, r"\hline", r"\end{tabular}}\par\smallskip"]))
    return "\n".join(pieces)


def _paragraph(part: Part) -> str:
    match part:
        case Heading(text):
            return rf"\par\medskip\noindent\textbf{{{escaped(text)}}}\par\nopagebreak"
        case Note(text):
            return rf"{{\footnotesize\raggedright\noindent {escaped(text)}\par}}"
    return _tabulars(part)


def as_latex(parts: Sequence[Part]) -> str:
    latex = "\n".join(map(_paragraph, parts)) + "\n"
    if lacking := unprintable(latex):
        warn(
            f"pdflatex has no {listing(lacking)}, and will print code points in their place. "
            "Compile with xelatex or lualatex, and a font that has them."
        )
    return latex
