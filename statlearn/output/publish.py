"""A table for a paper, in Markdown, LaTeX or Word. In each, a label stays text."""

import html
import io
import re
from collections.abc import Sequence

from statlearn.base.extras import require_extra
from statlearn.output.document import Grid

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "²": r"\textsuperscript{2}",
}


def _rows(grid: Grid) -> list[list[str]]:
    rows = [
        ["", *grid.headers],
        *([label, *cells] for label, *cells in zip(grid.labels or [], *grid.columns, strict=True)),
    ]
    return [[re.sub(r"[\s\x00-\x1f]+", " ", cell).strip() for cell in row] for row in rows]


def as_markdown(grid: Grid, notes: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        text = html.escape(text, quote=False)
        return re.sub(r"([\\`*_\[\]|$~^!#@])", r"\\\1", text)

    head, *body = ("| " + " | ".join(map(escaped, row)) + " |" for row in _rows(grid))
    alignment = "| :-- |" + " --: |" * len(grid.headers)
    below = [f"\n{escaped(note)}" for note in notes]
    return "\n".join([head, alignment, *body, *below]) + "\n"


def as_latex(grid: Grid, notes: Sequence[str], rule_before: int) -> str:
    """A tabular that needs no packages."""

    def escaped(text: str) -> str:
        return re.sub(r"^(\(?)-(?=\d)", r"\1$-$", text.translate(str.maketrans(_LATEX)))

    head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in _rows(grid))
    below = [rf"\multicolumn{{{len(grid.headers) + 1}}}{{l}}{{\footnotesize {escaped(note)}}} \\" for note in notes]
    lines = [r"\hline", head, r"\hline", *body[:rule_before], r"\hline", *body[rule_before:], r"\hline", *below]
    return "\n".join([rf"\begin{{tabular}}{{l{'c' * len(grid.headers)}}}", *lines, r"\end{tabular}"]) + "\n"


def as_word(grid: Grid, notes: Sequence[str], rule_before: int) -> bytes:
    require_extra("word", "Writing a Word document")
    import docx
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    document = docx.Document()
    rows = _rows(grid)
    table = document.add_table(len(rows), len(rows[0]))
    for place, (row, texts) in enumerate(zip(table.rows, rows, strict=True)):
        for column, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph.add_run(text).bold = place == 0
            paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER if column else None
            paragraph.paragraph_format.space_after = 0
    # python-docx has no borders of its own, so they go into the XML.
    for place, row_element in enumerate(document.element.iter(qn("w:tr"))):
        if place in (0, rule_before, len(rows) - 1):
            for cell_element in row_element.findall(qn("w:tc")):
                borders = OxmlElement("w:tcBorders")
                borders.append(OxmlElement("w:bottom", {qn("w:val"): "single", qn("w:sz"): "6"}))
                cell_element.get_or_add_tcPr().append(borders)
    for note in notes:
        document.add_paragraph(re.sub(r"[\x00-\x1f]+", " ", note))
    document.core_properties.author = document.core_properties.comments = ""
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()
