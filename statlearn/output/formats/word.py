"""A Word document. python-docx is imported only when one is written."""

from __future__ import annotations

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from statlearn.base.extras import require_extra
from statlearn.output.document import Heading, Note
from statlearn.output.formats.panels import Panel, panels
from statlearn.output.formats.parts import Part, Tabular

if TYPE_CHECKING:
    from docx.document import Document
    from docx.table import _Cell

# In points.
_MARGIN = 72
_TEXT_WIDTH = 468
_PADDING = 14
_LARGEST_FONT = 10
_SMALLEST_FONT = 8
_NOTE_FONT = 9
_GAP = 6
_LEADING = 3


def _rule(cell: _Cell, sides: Sequence[str]) -> None:
    """python-docx has no borders of its own, so they go into the XML."""
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    borders = OxmlElement("w:tcBorders")
    for side in sides:
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))
    cell.paragraphs[0].paragraph_format.element.getparent().get_or_add_tcPr().append(borders)


def _font(pieces: Sequence[Panel]) -> int:
    """The largest in which every panel fits the page."""
    for font in range(_LARGEST_FONT, _SMALLEST_FONT, -1):
        if all(font * panel.width(_PADDING / font) <= _TEXT_WIDTH for panel in pieces):
            return font
    return _SMALLEST_FONT


def _add_panel(document: Document, panel: Panel, font: int) -> None:
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.shared import Pt

    table = panel.table
    widths = [font * width + _PADDING for width in panel.widths]
    added = document.add_table(0, len(widths))
    added.autofit = False
    for column, width in zip(added.columns, widths, strict=True):
        column.width = Pt(width)
    for place, texts in enumerate([table.head, *table.body]):
        for cell, text, alignment in zip(added.add_row().cells, texts, table.alignments, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph.alignment = WD_ALIGN_PARAGRAPH.from_xml(alignment)
            paragraph.paragraph_format.line_spacing = Pt(font + _LEADING)  # or an empty cell would be taller
            paragraph.paragraph_format.keep_with_next = place == 0 or table.continues(place)
            run = paragraph.add_run(text)
            run.font.size = Pt(font)
            if place == 0:
                run.bold = True
                _rule(cell, ["top", "bottom"])
            elif place in (table.footer_start, len(table.body)):
                _rule(cell, ["bottom"])
    rows = document.element.xpath("(//w:tbl)[last()]/w:tr")
    for row in rows:
        row.get_or_add_trPr().append(OxmlElement("w:cantSplit"))  # or a wrapped label could straddle two pages
    rows[0].get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeats it on each page


def _add_table(document: Document, table: Tabular) -> None:
    pieces = panels(table, _TEXT_WIDTH / _SMALLEST_FONT, _PADDING / _SMALLEST_FONT)
    font = _font(pieces)
    for number, panel in enumerate(pieces):
        if number:
            document.add_paragraph()
        _add_panel(document, panel, font)


def as_word(parts: Sequence[Part]) -> bytes:
    require_extra("word", "Writing a Word document")
    import docx
    from docx.shared import Pt

    document = docx.Document()
    section = document.sections[0]
    section.left_margin = section.right_margin = Pt(_MARGIN)
    normal = document.styles["Normal"]
    normal.font.name = "Times New Roman"
    normal.font.size = Pt(_LARGEST_FONT)
    normal.paragraph_format.space_after = Pt(2)
    normal.paragraph_format.line_spacing = 1
    for previous, part in zip([None, *parts], parts, strict=False):
        if isinstance(part, Tabular):
            if isinstance(previous, Tabular):
                document.add_paragraph()  # Word joins tables that touch
            _add_table(document, part)
            continue
        paragraph = document.add_paragraph()
        run = paragraph.add_run(part.text)
        if isinstance(part, Note):
            run.font.size = Pt(_NOTE_FONT)
        else:
            run.bold = True
            paragraph.paragraph_format.keep_with_next = True
        if isinstance(part, Heading) or isinstance(previous, Tabular):
            paragraph.paragraph_format.space_before = Pt(_GAP)

    # python-docx's template has its own author and dates.
    properties = document.core_properties
    properties.author = properties.comments = properties.last_modified_by = ""
    properties.created = properties.modified = datetime.now(UTC)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()
