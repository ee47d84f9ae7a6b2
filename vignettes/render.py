"""Render the numbered vignettes to Markdown, with their output and pictures.

uv run vignettes/render.py        # all of them
uv run vignettes/render.py 02 07  # those whose names start so
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import jupytext
import matplotlib
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image

HERE = Path(__file__).resolve().parent
INDEX = """\
# Vignettes

Each page is a short analysis with its real output and pictures.

| page | script |
| --- | --- |
{rows}

| command | what it does |
| --- | --- |
| `uv run vignettes/02_overfitting.py` | prints one vignette's output. It opens no window, and any file goes to the current folder |
| `uv run jupytext --to ipynb vignettes/02_overfitting.py` | makes a notebook of it, which shows the pictures |
| `uv run vignettes/render.py` | writes this index and the pages in `pages/` anew; add `02` for one page |

[quickstart.py](quickstart.py) is a shorter tour. The data's sources and terms are in [data/](../data/README.md).
"""  # noqa: E501


def scripts() -> list[Path]:
    return sorted(HERE.glob("[0-9][0-9]_*.py"))


def save_small(figure: Figure, path: Path) -> None:
    """A palette of 256 colours is plenty for a plot, and makes the file a third of the size."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    Image.open(buffer).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def render(script: Path, folder: Path) -> Path:
    """Run the script cell by cell in an empty folder. Each cell is followed by what it printed and drew."""
    parts, pictures, names = [], 0, {"__name__": "__main__", "__file__": str(script)}
    for old in folder.glob(f"{script.stem}_[0-9]*.png"):
        old.unlink()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for cell in jupytext.read(script).cells:
            if cell.cell_type != "code":
                parts.append(cell.source.replace("](../", "](../../"))  # the pages lie one folder deeper
                continue
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(cell.source, f"a cell of {script.name}", "exec"), names)
            parts.append(f"```python\n{cell.source}\n```")
            if output := "\n".join(line.rstrip() for line in printed.getvalue().splitlines()).strip("\n"):
                parts.append(f"```text\n{output}\n```")
            for number in pyplot.get_fignums():
                pictures += 1
                path = folder / f"{script.stem}_{pictures}.png"
                save_small(pyplot.figure(number), path)
                parts.append(f"![Figure {pictures}]({path.name})")
            pyplot.close("all")
    parts.append(f"---\n\nRendered from [{script.name}](../{script.name}). [All vignettes](../README.md).")
    page = folder / f"{script.stem}.md"
    page.write_text("\n\n".join(parts) + "\n", "utf-8")
    return page


def index() -> str:
    def row(script: Path) -> str:
        title = jupytext.read(script).cells[0].source.splitlines()[0].lstrip("# ")
        return f"| [{int(script.name[:2])}. {title}](pages/{script.stem}.md) | [{script.name}]({script.name}) |"

    return INDEX.format(rows="\n".join(map(row, scripts())))


def main(starts: list[str]) -> None:
    chosen = [script for script in scripts() if script.name.startswith(tuple(starts) or "")]
    if not chosen:
        sys.exit(f"No vignette's name starts with {' or '.join(starts)}.")
    matplotlib.use("Agg")
    (HERE / "pages").mkdir(exist_ok=True)
    for script in chosen:
        print(render(script, HERE / "pages").relative_to(HERE.parent), flush=True)
    (HERE / "README.md").write_text(index(), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
