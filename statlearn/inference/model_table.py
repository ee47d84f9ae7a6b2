"""model_table(): fits side by side, for a paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.errors import listing, one_of, suggestion
from statlearn.base.files import write_atomically
from statlearn.output.document import Block, Grid, Printable, as_html, as_text
from statlearn.output.numbers import stars as marks
from statlearn.output.page import page
from statlearn.output.publish import as_latex, as_markdown, as_word
from statlearn.selection.compare import named_fits

_MEASURES = {
    "nobs": ("Observations", ",.0f"),
    "r_squared": ("R²", ".3f"),
    "adj_r_squared": ("Adjusted R²", ".3f"),
    "loglik": ("Log likelihood", ".1f"),
    "aic": ("AIC", ".1f"),
}


@dataclass(frozen=True, eq=False, repr=False)
class ModelTable(Printable):
    """`save` picks the format by the file's ending: .txt, .html, .md, .tex or .docx."""

    _grid: Grid
    _estimate_rows: int
    notes: Sequence[str]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(np.transpose(self._grid.columns), self._grid.labels, list(self._grid.headers))

    def _blocks(self) -> list[Block]:
        def aligned(cell: str) -> str:  # numbers end under one another, with brackets and stars beyond them
            number = cell.rstrip("*)]")
            return number + cell[len(number) :].ljust(3)

        grid = self._grid
        return [
            Grid(
                [header + " " * 3 for header in grid.headers],
                [list(map(aligned, column)) for column in grid.columns],
                grid.labels,
            ),
            "",
            *self.notes,
        ]

    def to_text(self) -> str:
        return as_text(self._blocks()) + "\n"

    def to_html(self) -> str:
        return as_html(self._blocks())

    def to_markdown(self) -> str:
        return as_markdown(self._grid, self.notes)

    def to_latex(self) -> str:
        return as_latex(self._grid, self.notes, self._estimate_rows)

    def to_word(self, path: str | PathLike[str]) -> Path:
        return write_atomically(Path(path), as_word(self._grid, self.notes, self._estimate_rows))

    def save(self, path: str | PathLike[str]) -> Path:
        writers = {
            ".txt": self.to_text,
            ".html": lambda: page("Models", "", {"": self._blocks()}),
            ".md": self.to_markdown,
            ".tex": self.to_latex,
        }
        one_of("The file's ending", ending := Path(path).suffix.lower(), [*writers, ".docx"])
        return self.to_word(path) if ending == ".docx" else write_atomically(Path(path), writers[ending]().encode())


def _number(value: float, digits: int) -> str:
    """Fixed decimals, unless they would hide every digit."""
    if not np.isfinite(value):
        return "NaN" if np.isnan(value) else f"{value:g}".replace("inf", "Inf")
    return f"{value:.{digits}f}" if not value or 10 ** (1 - digits) <= abs(value) < 1e7 else f"{value:#.2g}"


def _cells(tidy: pd.DataFrame, digits: int, stars: bool, exponentiate: bool) -> dict[tuple[str, int], tuple[str, str]]:
    terms = tidy["term"] if "y_level" not in tidy else tidy["y_level"] + ": " + tidy["term"]
    cells = {}
    for key, row in zip(zip(terms, terms.groupby(terms).cumcount(), strict=True), tidy.itertuples(), strict=True):
        if hasattr(row, "conf_low"):
            below = f"[{_number(row.conf_low, digits)}, {_number(row.conf_high, digits)}]"
        else:
            below = f"({_number(row.std_error * (row.estimate if exponentiate else 1), digits)})"
        cells[key] = (
            ("aliased", "")
            if np.isnan(row.estimate)
            else (_number(row.estimate, digits) + marks(row.p_value).strip(".") * stars, below)
        )
    return cells


@public
def model_table(
    fits: Any,
    *,
    labels: Mapping[str, str] | None = None,
    digits: int = 3,
    stars: bool = True,
    conf_int: bool = False,
    exponentiate: bool = False,
    vcov: Any = None,
    cluster: Any = None,
) -> ModelTable:
    """A list or dict of fits, one in each column, with standard errors or 95% intervals beneath the estimates.

    `labels` renames coefficients. The result has `to_text`, `to_html`, `to_markdown`, `to_latex`, `to_word` and `save`.

    >>> from statlearn import dataset, lm
    >>> model_table([lm("mpg ~ year", dataset("auto"))]).table.loc["year", "(1)"]
    '1.230***'
    """
    whole("digits", digits, 0)
    named = named_fits(fits, "model_table")
    if lacking := [name for name, fit in named.items() if not hasattr(fit, "glance")]:
        raise TypeError(f"model_table needs estimates with standard errors, and {listing(lacking)} has none.")
    models: list[Any] = list(named.values())
    robust = {name: value for name, value in (("vcov", vcov), ("cluster", cluster)) if value is not None}
    cells = [
        _cells(fit.tidy(conf_int=conf_int, exponentiate=exponentiate, **robust), digits, stars, exponentiate)
        for fit in models
    ]
    keys, labels = list(dict.fromkeys(key for own in cells for key in own)), labels or {}
    for name in labels:
        if (name, 0) not in keys:
            raise ValueError(
                f"labels names {name!r}, which is no coefficient.{suggestion(name, (key for key, _ in keys))}"
            )
    rows = [text for name, _ in keys for text in (labels.get(name, name), "")]
    columns = [[text for key in keys for text in own.get(key, ("", ""))] for own in cells]
    glances = [fit.glance().iloc[0] for fit in models]
    footer = {"Response": [fit.response_spec.label for fit in models]}
    footer |= {
        label: [format(own[name], style) if pd.notna(own.get(name)) else "" for own in glances]
        for name, (label, style) in _MEASURES.items()
    }
    footer = {label: texts for label, texts in footer.items() if any(texts)}
    headers = (
        list(map(str, named)) if isinstance(fits, Mapping) else [f"({number})" for number in range(1, len(models) + 1)]
    )
    grid = Grid(
        headers,
        [[*column, *extra] for column, extra in zip(columns, zip(*footer.values(), strict=True), strict=True)],
        [*rows, *footer],
    )
    notes = [
        "Estimates are exponentiated. " * exponentiate
        + ("95% intervals in brackets." if conf_int else "Standard errors in parentheses.")
    ]
    notes += list(dict.fromkeys(fit._covariance(vcov, cluster).note for fit in models)) if robust else []
    return ModelTable(grid, len(rows), notes + ["* p < 0.05, ** p < 0.01, *** p < 0.001"] * stars)
