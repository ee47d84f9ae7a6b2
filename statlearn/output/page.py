"""A self-contained HTML page."""

import html
import io
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from statlearn.output.document import Block, Picture, as_html

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { margin: 0 auto; max-width: 54rem; padding: 1.5rem 1rem 3rem; color: #1c2127; background: #fff;
  font: 16px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1.7rem; margin: 0 0 1rem; }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .6rem; padding-bottom: .2rem; border-bottom: 1px solid #d5d9de; }
.verdict { font-size: 1.12rem; margin: 0; padding: .8rem 1rem; background: #eef5fa; border-left: 4px solid #0072b2; }
.statlearn > div { margin: .35rem 0; }
table { border-collapse: collapse; margin: .4rem 0; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .55rem; }
thead th { border-bottom: 1px solid #1c2127; }
tbody th { font-weight: normal; }
tbody tr:nth-child(even) { background: #f5f6f8; }
figure { margin: 1rem 0; }
img { max-width: 100%; height: auto; }
figcaption { color: #555d66; font-size: .9rem; }
"""


def picture(draw: Callable[["Figure"], object], caption: str, size: tuple[float, float] = (7.2, 4.6)) -> list[Block]:
    """What `draw` puts on a figure that no window or notebook will show; nothing, if it returns False."""
    from matplotlib.figure import Figure

    figure = Figure(size, layout="constrained")
    if draw(figure) is False:
        return []
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=150)
    return [Picture(png.getvalue(), caption)]


def _section(name: str, blocks: Sequence[Block]) -> str:
    heading = f"<h2>{html.escape(name)}</h2>\n" if name else ""
    return heading + as_html(blocks)


def page(title: str, lead: str, sections: Mapping[str, Sequence[Block]]) -> str:
    body = "\n".join(_section(name, blocks) for name, blocks in sections.items() if blocks)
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
{f'<p class="verdict">{html.escape(lead)}</p>' if lead else ""}
{body}
</body>
</html>
"""
