"""model_table(): fits side by side, for a paper."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.errors import collected_warnings, listing, suggestion
from statlearn.base.types import Grouping
from statlearn.inference.covariance import Vcov, covariance
from statlearn.inference.named_fits import Name, named_fits
from statlearn.inference.protocols import HasEstimates, Model
from statlearn.output.document import Grid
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


@runtime_checkable
class _Tabulated(HasEstimates, Protocol):
    def tidy(
        self, *, conf_int: bool, exponentiate: bool, vcov: Vcov | None, cluster: Grouping | None
    ) -> pd.DataFrame: ...

    def glance(self) -> pd.DataFrame: ...

    def caveats(self) -> list[str]: ...

    def table_rows(self) -> dict[str, float]: ...


def _number(value: float, digits: int) -> str:
    """Fixed decimals, unless they would hide every digit."""
    if not np.isfinite(value):
        return "NaN" if np.isnan(value) else f"{value:g}".replace("inf", "Inf")
    return f"{value:.{digits}f}" if not value or 10 ** (1 - digits) <= abs(value) < _LARGEST_PLAIN else f"{value:#.2g}"


def _row_keys(fit: HasEstimates) -> dict[Hashable, str]:
    """For each coefficient, what makes it the same as one in another model, as a:b is b:a; and its label."""
    estimates, blueprint = fit.estimates, fit.blueprint
    terms, seen = [(), *blueprint.terms.terms], Counter[Hashable]()
    keys: dict[Hashable, str] = {}
    components = estimates.components or [""] * len(estimates.names)
    for component, name, column in zip(components, estimates.names, estimates.design_columns, strict=True):
        term = terms[blueprint.assign[column]] if column >= 0 else ()
        parts = tuple(sorted(name.split(":"))) if len(term) > 1 else (name,)
        key = component, frozenset(term if len(term) > 1 else ()), parts
        seen[key] += 1  # two columns of one model may have the same name
        keys[key, seen[key]] = f"{component}: {name}" if component else name
    return keys


def _cells(tidy: pd.DataFrame, digits: int, stars: bool, exponentiate: bool) -> list[tuple[str, str]]:
    """Each estimate, and what stands beneath it."""
    cells = []
    for row in tidy.itertuples():
        if "conf_low" in tidy:
            below = f"[{_number(row.conf_low, digits)}, {_number(row.conf_high, digits)}]"
        else:
            below = f"({_number(row.std_error * (row.estimate if exponentiate else 1), digits)})"
        significance = marks(row.p_value).strip(".") if stars else ""
        cells.append(
            ("aliased", "") if np.isnan(row.estimate) else (_number(row.estimate, digits) + significance, below)
        )
    return cells


def _footer(models: Sequence[_Tabulated], digits: int) -> dict[str, list[str]]:
    glances = [fit.glance().iloc[0] for fit in models]
    footer = {"Response": [fit.response_spec.label for fit in models]}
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
    digits: int = 3,
    stars: bool = True,
    conf_int: bool = False,
    exponentiate: bool = False,
    vcov: Vcov | None = None,
    cluster: Grouping | None = None,
) -> ModelTable:
    """Fits side by side, one in each column, with each fit's warnings beneath. R: ``modelsummary::modelsummary``.

    Parameters
    ----------
    fits : list or dict of fitted models
        A dict's keys head the columns.
    labels : dict, optional
        Other names for some coefficients, as in ``{"wt": "Weight"}``.
    digits : int
        Decimal places.
    stars : bool
        Whether to mark small p-values.
    conf_int : bool
        Whether 95% intervals stand beneath the estimates, in place of standard errors.

    Returns
    -------
    ModelTable
        Its `save` writes text, HTML, Markdown, LaTeX or Word.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.model_table([sl.lm("mpg ~ year", sl.dataset("auto"))]).table.loc["year", "(1)"]
    '1.230***'
    """
    whole("digits", digits, 0)
    named = named_fits(fits, "model_table")
    if lacking := [name for name, fit in named.items() if not isinstance(fit, _Tabulated)]:
        raise TypeError(f"model_table needs estimates with standard errors, and {listing(lacking)} has none.")
    models = [fit for fit in named.values() if isinstance(fit, _Tabulated)]
    headers = list(map(str, named)) if isinstance(fits, Mapping) else [f"({j})" for j in range(1, len(models) + 1)]
    tidies = [fit.tidy(conf_int=conf_int, exponentiate=exponentiate, vcov=vcov, cluster=cluster) for fit in models]
    tidies = [tidy[: len(fit.estimates.names)] for fit, tidy in zip(models, tidies, strict=True)]
    keys = [dict(list(_row_keys(fit).items())[: len(tidy)]) for fit, tidy in zip(models, tidies, strict=True)]

    labels, names = labels or {}, [name for own in keys for name in own.values()]
    for name in labels:
        if name not in names:
            raise ValueError(f"labels names {name!r}, which is no coefficient.{suggestion(name, names)}")
    rows: dict[Hashable, str] = {}
    for key, name in (item for own in keys for item in own.items()):
        rows[key] = labels.get(name, rows.get(key, name))
    footer, columns = _footer(models, digits), []
    for place, (own, tidy) in enumerate(zip(keys, tidies, strict=True)):
        cells = dict(zip(own, _cells(tidy, digits, stars, exponentiate), strict=True))
        columns.append(
            [text for key in rows for text in cells.get(key, ("", ""))] + [row[place] for row in footer.values()]
        )
    grid = Grid(headers, columns, [*(text for name in rows.values() for text in (name, "")), *footer])

    beneath = "95% intervals in brackets." if conf_int else "Standard errors in parentheses."
    notes = [f"Estimates are exponentiated. {beneath}" if exponentiate else beneath]
    with collected_warnings():  # tidy has raised them
        notes += _by_model(headers, [covariance(fit, vcov, cluster).notes for fit in models])
    if stars:
        notes.append("* p < 0.05, ** p < 0.01, *** p < 0.001")
    notes += _by_model(headers, [fit.caveats() for fit in models])
    estimates = pd.concat(tidies, keys=headers, names=["model", None]).reset_index("model").reset_index(drop=True)
    return ModelTable(grid, 2 * len(rows), estimates, notes)
