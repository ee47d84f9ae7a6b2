"""model_table(): fits side by side, for a paper."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.errors import collected_warnings, listing, one_of
from statlearn.base.types import Grouping
from statlearn.inference.covariance import Vcov, covariance
from statlearn.inference.named_fits import Name
from statlearn.inference.protocols import Model
from statlearn.inference.table_columns import (
    Tabulated,
    one_to_a_column,
    reading_notes,
    table_caveats,
    tabulated_numbers,
)
from statlearn.inference.table_rows import (
    Row,
    hidden_notes,
    instrumented_notes,
    row_labels,
    rows_of,
    shown_keys,
    unexponentiated_notes,
    untabled_notes,
)
from statlearn.output.formats.parts import PaperGrid
from statlearn.output.numbers import stars as marks
from statlearn.output.paper_table import ModelTable

_MEASURES = {
    "nobs": ("Observations", ",.0f"),
    "r_squared": ("R²", ".3f"),
    "adj_r_squared": ("Adjusted R²", ".3f"),
    "r2_marginal": ("Marginal R²", ".3f"),
    "r2_conditional": ("Conditional R²", ".3f"),
    "loglik": ("Log likelihood", ".1f"),
    "aic": ("AIC", ".1f"),
}
_LARGEST_PLAIN = 1e7
_REFERENCE = "ref."

Option = TypeVar("Option")


def _number(value: float, digits: int) -> str:
    """Fixed decimals, unless they would hide every digit."""
    if not np.isfinite(value):
        return "NaN" if np.isnan(value) else f"{value:g}".replace("inf", "Inf")
    return f"{value:.{digits}f}" if not value or 10 ** (1 - digits) <= abs(value) < _LARGEST_PLAIN else f"{value:#.2g}"


def _p_value(value: float, digits: int) -> str:
    places = max(digits, 3)  # fewer would blur 0.05
    return f"<{10**-places:.{places}f}" if value < 10**-places else f"{value:.{places}f}".replace("nan", "NaN")


def _cell(
    row: Row | None, numbers: Sequence[Mapping[Hashable, float]], digits: int, stars: bool
) -> tuple[str, str, str]:
    """The estimate, its interval or standard error, and its p-value."""
    if row is None:
        return "", "", ""
    if row.place is None:
        return _REFERENCE, "", ""
    own = numbers[row.place]
    if np.isnan(own["estimate"]):
        return "aliased", "", ""
    estimate = _number(own["estimate"], digits)
    if "conf_low" in own:
        spread = f"[{_number(own['conf_low'], digits)}, {_number(own['conf_high'], digits)}]"
    else:
        spread = f"({_number(own['std_error'] * (own['estimate'] if own.get('exponentiated') else 1), digits)})"
    if not row.is_tested:
        return estimate, spread, ""
    significance = marks(own["p_value"]).strip(".") if stars else ""
    return estimate + significance, spread, _p_value(own["p_value"], digits)


def _stacked(
    headers: Sequence[str],
    names: Sequence[str],
    cells: Sequence[Sequence[tuple[str, str, str]]],
    footer: Mapping[str, Sequence[str]],
) -> tuple[PaperGrid, pd.Index]:
    """A column for each model, and two lines for each coefficient. A row of reference levels needs only one."""
    lines: list[Sequence[str]] = []
    for name, *across in zip(names, *cells, strict=True):
        estimates, spreads, _ = zip(*across, strict=True)
        lines.append([name, *estimates])
        if any(spreads) or _REFERENCE not in estimates:
            lines.append(["", *spreads])
    labels, *columns = zip(*lines, *([label, *texts] for label, texts in footer.items()), strict=True)
    return PaperGrid(headers, columns, list(labels), footer_start=len(lines)), pd.Index(headers)


def _wide(
    headers: Sequence[str],
    names: Sequence[str],
    cells: Sequence[Sequence[tuple[str, str, str]]],
    footer: Mapping[str, Sequence[str]],
) -> tuple[PaperGrid, pd.Index]:
    """Three columns for each model, and one line for each coefficient."""
    columns: list[Sequence[str]] = []
    for place, own in enumerate(cells):
        columns += zip(*own, *((texts[place], "", "") for texts in footer.values()), strict=True)
    titles = [title for header in headers for title in (header, "95% CI", "p")]
    grid = PaperGrid(titles, columns, [*names, *footer], footer_start=len(names), span=3)
    return grid, pd.MultiIndex.from_product([headers, ["estimate", "interval", "p_value"]])


def _by_header(argument: str, given: Mapping[Name, Option], headers: Sequence[str]) -> list[Option | None]:
    """Each model's value, or None if the dict leaves it out."""
    by_header = {str(name): value for name, value in given.items()}
    for header in by_header:
        one_of(f"A key of {argument}", header, headers)
    return [by_header.get(header) for header in headers]


def _covariances(
    vcov: Vcov | Sequence[Vcov | None] | Mapping[Name, Vcov | None] | None, headers: Sequence[str]
) -> list[Vcov | None]:
    if isinstance(vcov, Mapping):
        return _by_header("vcov", vcov, headers)
    if isinstance(vcov, str) or not isinstance(vcov, Sequence):
        return [vcov] * len(headers)
    if len(vcov) != len(headers):
        raise ValueError(f"A list for vcov needs one entry for each model: {len(headers)}, not {len(vcov)}.")
    return list(vcov)


def _footer(models: Sequence[Tabulated], labels: Mapping[str, str], digits: int) -> dict[str, list[str]]:
    glances = [fit.glance().iloc[0] for fit in models]
    footer = {"Response": [labels.get(fit.response_spec.label, fit.response_spec.label) for fit in models]}
    own_rows = [fit.table_rows() for fit in models]
    for label in sorted(
        dict.fromkeys(label for own in own_rows for label in own), key=lambda label: label.startswith("Groups")
    ):
        values = (own.get(label) for own in own_rows)
        footer[label] = [
            "" if one is None else f"{one:,}" if isinstance(one, int) else _number(one, digits) for one in values
        ]
    for name, (label, style) in _MEASURES.items():
        footer[label] = [format(own[name], style) if pd.notna(own.get(name)) else "" for own in glances]
    return {label: texts for label, texts in footer.items() if any(texts)}


def _by_model(headers: Sequence[str], notes: Sequence[Sequence[str]]) -> list[str]:
    """Each note once, with the models that it is about unless it is about all of several."""
    lines = []
    for note in dict.fromkeys(note for own in notes for note in own):
        owners = [header for header, own in zip(headers, notes, strict=True) if note in own]
        lines.append(note if len(owners) == len(headers) else f"{', '.join(owners)}: {note}")
    return lines


@public
def model_table(
    fits: Iterable[Model] | Mapping[Name, Model],
    *,
    labels: Mapping[str, str] | None = None,
    keep: str | Sequence[str] | None = None,
    omit: str | Sequence[str] | None = None,
    reference: bool = False,
    layout: Literal["stacked", "wide"] = "stacked",
    digits: int = 3,
    stars: bool = True,
    conf_int: bool = False,
    exponentiate: bool = False,
    vcov: Vcov | Sequence[Vcov | None] | Mapping[Name, Vcov | None] | None = None,
    cluster: Grouping | Mapping[Name, Grouping | None] | None = None,
) -> ModelTable:
    """Fits side by side, one in each column, with each fit's warnings beneath. R: ``modelsummary::modelsummary``.

    Parameters
    ----------
    fits : list or dict of fitted models
        A dict's keys head the columns. A fit of several responses or quantiles gets a column for each.
    labels : dict, optional
        Other names for coefficients, terms, variables or responses, as in ``{"factor(cyl)": "Cylinders"}``. A
        variable's label also serves for its levels and its interactions, in every part of a model.
    keep, omit : str or list of str, optional
        The coefficients to show, and those to hide. Each is the name of a term or a coefficient, or else a regular
        expression to search the coefficients' names for. A note says what is hidden.
    reference : bool
        Whether each factor's reference level has a row.
    layout : {"stacked", "wide"}
        "wide" puts the estimate, its 95% interval and its p-value on one line.
    digits : int
        Decimal places.
    stars : bool
        Whether to mark small p-values.
    conf_int : bool
        Whether 95% intervals stand beneath the estimates, in place of standard errors.
    exponentiate : bool
        Whether to give ratios of means, odds or hazards. Thresholds, scales and the like stay as they are.
    vcov : str, matrix, list or dict, optional
        The covariance, as in `summary`: one for all the models, a list with one for each, or a dict by the columns'
        headings. None is the model's own.
    cluster : str, array, list or dict, optional
        The clusters, as in `summary`: the same for all the models, or a dict by the columns' headings.

    Returns
    -------
    ModelTable
        Its `save` writes Word, LaTeX, HTML, Markdown, text or CSV.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.model_table([sl.lm("mpg ~ year", sl.dataset("auto"))]).table.loc["year", "(1)"]
    '1.230***'
    """
    whole("digits", digits, 0)
    one_of("layout", layout, ["stacked", "wide"])
    named = one_to_a_column(fits)
    if lacking := [name for name, fit in named.items() if not isinstance(fit, Tabulated)]:
        raise TypeError(f"model_table needs estimates with standard errors, and {listing(lacking)} has none.")
    models = [fit for fit in named.values() if isinstance(fit, Tabulated)]
    headers = list(map(str, named)) if isinstance(fits, Mapping) else [f"({j})" for j in range(1, len(models) + 1)]
    conf_int = conf_int or layout == "wide"
    clusters = _by_header("cluster", cluster, headers) if isinstance(cluster, Mapping) else [cluster] * len(models)
    requests = list(zip(models, _covariances(vcov, headers), clusters, strict=True))
    tidies = [tabulated_numbers(*request, conf_int, exponentiate) for request in requests]

    labels = labels or {}
    rows = [rows_of(fit, len(tidy), reference) for fit, tidy in zip(models, tidies, strict=True)]
    names = row_labels(rows, labels, [fit.response_spec.label for fit in models])
    shown = {key: names[key] for key in shown_keys(rows, keep, omit)}
    cells = []
    numbers = []
    number_labels: list[str] = []
    for own, tidy in zip(rows, tidies, strict=True):
        records = tidy.to_dict("records")
        cells.append([_cell(own.get(key), records, digits, stars) for key in shown])
        estimated = {row.place: shown[key] for key, row in own.items() if key in shown and row.place is not None}
        numbers.append(tidy.iloc[list(estimated)])
        number_labels += estimated.values()
    arrange = _wide if layout == "wide" else _stacked
    grid, columns = arrange(headers, list(shown.values()), cells, _footer(models, labels, digits))

    beneath = "95% intervals in brackets." if conf_int else "Standard errors in parentheses."
    notes = [f"Estimates are exponentiated. {beneath}" if exponentiate else beneath]
    if exponentiate:
        visible = [[row for key, row in own.items() if key in shown] for own in rows]
        notes += _by_model(headers, [unexponentiated_notes(own, labels) for own in visible])
    notes += _by_model(headers, [instrumented_notes(list(own.values()), labels) for own in rows])
    with collected_warnings():  # tidy has raised them
        notes += _by_model(headers, [covariance(*request).notes for request in requests])
    hidden = [[row for key, row in own.items() if key not in shown] for own in rows]
    notes += _by_model(headers, [hidden_notes(own, labels) for own in hidden])
    notes += _by_model(headers, [untabled_notes(fit, len(tidy)) for fit, tidy in zip(models, tidies, strict=True)])
    notes += _by_model(headers, [reading_notes(fit) for fit in models])
    if stars:
        notes.append("* p < 0.05, ** p < 0.01, *** p < 0.001")
    notes += _by_model(headers, [table_caveats(*request) for request in requests])
    estimates = pd.concat(numbers, keys=headers, names=["model", None]).reset_index("model").reset_index(drop=True)
    return ModelTable(grid, columns, estimates, number_labels, notes)
