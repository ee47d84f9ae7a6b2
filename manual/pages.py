"""mkdocs hooks: the repository's own pages, under their own paths so that their links hold, and the reference."""

import re
import sys
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from manual.from_r import from_r  # noqa: E402
from manual.reference import reference_pages  # noqa: E402

WRITTEN = ["*.md", "docs/*", "vignettes/*.*", "vignettes/pages/*", "data/*.md", "data/*.t*", "tests/parity/README.md"]
SEARCHED_LAST = ["CHANGELOG.md", "docs/performance.md"]  # they name everything, and explain nothing


def linked_from(page: str, folder: str) -> list[dict[str, str]]:
    """The pages in the first column of a page's table, in its order."""
    rows = re.findall(rf"^\| \[(.*?)\]\(({folder}/.*?)\)", (ROOT / page).read_text(), re.MULTILINE)
    return [{title: (Path(page).parent / target).as_posix()} for title, target in rows]


def on_config(config: MkDocsConfig) -> None:
    config.nav = [
        {"Overview": "README.md"},
        {"From R": "from-r.md"},
        {"Manual": linked_from("README.md", "docs")},
        {"Vignettes": [{"All": "vignettes/README.md"}, *linked_from("vignettes/README.md", "pages")]},
        {"Reference": "reference/index.md"},
        {"Data": "data/README.md"},
        {"Changelog": "CHANGELOG.md"},
    ]


def on_files(files: Files, config: MkDocsConfig) -> None:
    for path in (path for pattern in WRITTEN for path in ROOT.glob(pattern)):
        files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))
    for name, text in {"from-r.md": from_r(), **reference_pages()}.items():
        files.append(File.generated(config, name, content=text))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri in SEARCHED_LAST:
        page.meta["search"] = {"boost": 0.1}
    markdown = re.sub(r" +# doctest: .*|^<BLANKLINE>$", "", markdown, flags=re.MULTILINE)
    # GitHub's tables need a bar in code to be escaped, and Python-Markdown would show the backslash.
    return re.sub(r"`[^`\n]*`", lambda code: code[0].replace(r"\|", "|"), markdown)
