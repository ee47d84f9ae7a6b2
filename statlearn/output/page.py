"""A self-contained HTML page."""

import html
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from statlearn.output.document import Block, Picture, as_html

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STYLE = """
body { margin: 0 auto; max-width: 54rem; padding: 1.5rem 1rem 3rem; color: #1c2127; background: #fff;
  font: 16px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1.7rem; margin: 0 0 1rem; }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .6rem; padding-bottom: .2rem; border-bottom: 1px solid #d5d9de; }
.verdict { font-size: 1.12rem; margin: 0; padding: .8rem 1rem; background: #eef5fa; border-left: 4px solid #0072b2; }
.statlearn > div { margin: .35rem 0; }
table { border-collapse: collapse; margin: .4rem 0; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .55rem; overflow-wrap: normal; }
thead th { border-bottom: 1px solid #1c2127; }
tbody th { font-weight: normal; }
tbody tr:nth-child(even) { background: #f5f6f8; }
figure { margin: 1rem 0; }
img { max-width: 100%; height: auto; }
figcaption { color: #555d66; font-size: .9rem; }
.verdict p { margin: .4rem 0; }
.verdict p:nth-child(2) { font-weight: 600; }
.ranking { width: 100%; }
.ranking th, .ranking td { padding: .35rem .4rem; text-align: right; }
.ranking tr > :first-child { text-align: left; overflow-wrap: anywhere; min-width: 7rem; }
.ranking small { display: block; color: #555d66; }
.panels { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(19rem, 100%), 1fr)); gap: 0 1.5rem; }
.wide { overflow-x: auto; }
pre { padding: .7rem; background: #f5f6f8; font-size: .8rem; overflow-x: auto; }
details { margin-top: 1rem; padding-top: .6rem; border-top: 1px solid #d5d9de; }
summary { font-weight: 600; cursor: pointer; }
@media (max-width: 30rem) { .verdict { font-size: 1rem; } table { font-size: .8rem; }
  .ranking th, .ranking td { padding: .35rem .2rem; } .ranking tr > :first-child { min-width: 5.5rem; }
  thead th { white-space: normal !important; } }
@media print {
  body { max-width: none; padding: 0; font-size: 10.5pt; }
  h2, summary { break-after: avoid; }
  figure, tr, .verdict { break-inside: avoid; }
  img { max-height: 11cm; }
  pre { white-space: pre-wrap; }
  th, td { white-space: normal !important; }
  .panels { grid-template-columns: 1fr 1fr; }
  details::details-content { content-visibility: visible; }
}
"""
_PANEL_INCHES = (4.4, 3.6)  # small enough that its text can be read on a phone


@dataclass(frozen=True)
class Ranking:
    """A table of models, each with a line of detail beneath its name."""

    names: Sequence[str]
    details: Sequence[str]
    columns: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Script:
    code: str


class Panel(Picture):
    """A small picture, which stands beside its neighbours where there is room."""


Part = Block | Ranking | Script


@dataclass(frozen=True)
class Section:
    heading: str
    parts: Sequence[Part]
    is_folded: bool = False


def picture(draw: Callable[["Figure"], object], caption: str, size: tuple[float, float] = (7.2, 4.6)) -> list[Block]:
    """What `draw` puts on a figure that no window or notebook will show; nothing, if it returns False."""
    from matplotlib.figure import Figure

    figure = Figure(size, layout="constrained")
    if draw(figure) is False:
        return []
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=150)
    return [Picture(png.getvalue(), caption)]


def panel(draw: Callable[["Axes"], object], caption: str) -> list[Block]:
    drawn = picture(lambda figure: draw(figure.add_subplot()), caption, _PANEL_INCHES)
    return [Panel(one.png, caption) for one in drawn if isinstance(one, Picture)]


def _ranking_html(ranking: Ranking) -> str:
    head = "".join(f"<th>{html.escape(name)}</th>" for name in ["Model", *ranking.columns])
    rows = [
        f"<tr><th>{html.escape(name)}<small>{html.escape(detail)}</small></th>"
        + "".join(f"<td>{html.escape(cell)}</td>" for cell in cells)
        + "</tr>"
        for name, detail, *cells in zip(ranking.names, ranking.details, *ranking.columns.values(), strict=True)
    ]
    table = f'<table class="ranking"><thead><tr>{head}</tr></thead><tbody>{"".join(rows)}</tbody></table>'
    return f'<div class="wide">{table}</div>'


def _part_html(part: Part) -> str:
    if isinstance(part, Ranking):
        return _ranking_html(part)
    if isinstance(part, Script):
        return f"<pre><code>{html.escape(part.code)}</code></pre>"
    return as_html([part])


def _section_html(section: Section) -> str:
    body = ""
    for are_panels, parts in groupby(section.parts, lambda part: isinstance(part, Panel)):
        joined = "".join(map(_part_html, parts))
        body += f'<div class="panels">{joined}</div>' if are_panels else joined
    heading = html.escape(section.heading)
    if section.is_folded:
        return f"<details><summary>{heading}</summary>\n{body}</details>"
    return f"<h2>{heading}</h2>\n{body}" if heading else body


def page(title: str, lead: str, sections: Mapping[str, Sequence[Block]]) -> str:
    return report_page(title, [lead] if lead else [], [Section(name, blocks) for name, blocks in sections.items()])


def report_page(title: str, lead: Sequence[str], sections: Sequence[Section]) -> str:
    """The `lead` paragraphs stand in a box at the top. A section without parts is left out."""
    verdict = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in lead)
    body = "\n".join(_section_html(section) for section in sections if section.parts)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{html.escape(title)}</title>
<style>{_STYLE}</style>
</head>
<body>
<h1>{html.escape(title)}</h1>
{f'<div class="verdict">{verdict}</div>' if lead else ""}
{body}
</body>
</html>
"""
