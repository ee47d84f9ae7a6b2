r"""LaTeX to \input into a document. It needs no packages."""

import math
import re
from collections.abc import Sequence

from statlearn.base.errors import listing, warn
from statlearn.output.document import Heading, Note
from statlearn.output.formats.latex_text import escaped, unprintable
from statlearn.output.formats.panels import Panel, panels, text_width
from statlearn.output.formats.parts import Part, Tabular

_LINES_ON_A_PAGE = 36  # a tabular cannot break, so a longer one would run off the page
# For each size of type, the ems on a line of the article class, at whichever of 10, 11 and 12 points has fewest.
_SIZES = {r"\small": 35.5, r"\footnotesize": 38.5, r"\scriptsize": 42.0}
_USUAL_LINE = 32.5
_USUAL_GAP = 1.2
_NARROW_GAP = 0.8
_SETTINGS = {"left": r"\raggedright", "center": r"\centering", "right": r"\raggedleft"}


def _breakable(word: str, width: float) -> str:
    """A word that is wider than its column may break after a colon or the like, or else anywhere but at an accent."""
    if text_width(word) <= width:
        return escaped(word)
    runs: list[str] = []
    for part in filter(None, re.split(r"(?<=[:_,])", word)):
        runs += [part] if text_width(part) <= width else re.findall(r".{1,4}[\u0300-\u036f]*", part)
    return r"\allowbreak{}".join(map(escaped, runs))


def _cell(text: str, width: float, alignment: str) -> str:
    if text_width(text) <= width:
        return escaped(text)
    words = " ".join(_breakable(word, width) for word in text.split(" "))
    return rf"\parbox[t]{{{width:.1f}em}}{{{_SETTINGS[alignment]}\strut {words}\strut}}"


def _row(cells: Sequence[str], panel: Panel) -> str:
    return " & ".join(map(_cell, cells, panel.widths, panel.table.alignments)) + r" \\"


def _pages(panel: Panel) -> list[list[int]]:
    """The rows of each tabular."""
    pages: list[list[int]] = [[]]
    used = 0
    for place, cells in enumerate(panel.table.body):
        lines = max(
            math.ceil(text_width(text) / width) if text else 1 for text, width in zip(cells, panel.widths, strict=True)
        )
        if pages[-1] and used + lines > _LINES_ON_A_PAGE and not panel.table.continues(place):
            pages.append([])
            used = 0
        pages[-1].append(place)
        used += lines
    return pages


def _size(pieces: Sequence[Panel]) -> str:
    """The largest type in which every panel fits."""
    if max(panel.width(_USUAL_GAP) for panel in pieces) <= _USUAL_LINE:
        return ""
    widest = max(panel.width(_NARROW_GAP) for panel in pieces)
    size = next((size for size, line in _SIZES.items() if widest <= line), r"\scriptsize")
    return rf"{size}\setlength{{\tabcolsep}}{{{_NARROW_GAP / 2}em}}"


def _tabulars(table: Tabular) -> str:
    pieces = panels(table, max(_SIZES.values()), _NARROW_GAP)
    size = _size(pieces)
    lines = []
    for panel in pieces:
        columns = "".join(alignment[0] for alignment in panel.table.alignments)
        for page in _pages(panel):
            lines += [rf"\par\smallskip\noindent{{{size}\begin{{tabular}}{{{columns}}}", r"\hline"]
            lines += [_row(panel.table.head, panel), r"\hline"]
            for place in page:
                if place == panel.table.footer_start and place > page[0]:
                    lines.append(r"\hline")
                lines.append(_row(panel.table.body[place], panel))
            lines += [r"\hline", r"\end{tabular}}\par\smallskip"]
    return "\n".join(lines)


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
