"""The rows of a model table: which coefficients are shown, and under what names."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from statlearn.base.errors import count, suggestion
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.protocols import HasEstimates

_MOST_NAMED = 8


@dataclass(frozen=True)
class Row:
    component: str
    name: str
    variables: tuple[str, ...]  # of its term
    place: int | None  # among the fit's estimates; a reference level has none

    @property
    def full_name(self) -> str:
        return f"{self.component}: {self.name}" if self.component else self.name

    @property
    def term(self) -> str:
        return ":".join(self.variables) or self.name

    @property
    def pieces(self) -> list[tuple[str, str]]:
        """Each variable, and the level or column number that follows it in the name."""
        found = re.fullmatch(":".join(f"{re.escape(one)}(.*)" for one in self.variables), self.name, re.DOTALL)
        return list(zip(self.variables, found.groups(), strict=True)) if found else []

    def label(self, labels: Mapping[str, str]) -> str | None:
        """The label of the coefficient, or else of its term, or else one made from those of its variables."""
        if self.full_name in labels:
            return labels[self.full_name]
        pieces = self.pieces
        if self.name in labels:
            text = labels[self.name]
        elif self.term in labels and pieces:
            text = _with_level(labels[self.term], ", ".join(level for _, level in pieces if level))
        elif any(one in labels or one + level in labels for one, level in pieces):
            text = " × ".join(
                labels.get(one + level, _with_level(labels.get(one, one), level)) for one, level in pieces
            )
        else:
            return None
        return f"{self.component}: {text}" if self.component else text


def _with_level(label: str, level: str) -> str:
    return f"{label}: {level}" if level else label


def _with_reference(rows: list[Row], blueprint: Blueprint) -> list[Row]:
    """One term's rows. Only a factor's main effect under treatment contrasts has a reference level."""
    first = rows[0]
    factor = blueprint.factors.get(first.term)
    if factor is None or factor.coding.baseline is None or len(rows) != len(factor.levels) - 1:
        return rows
    baseline = factor.coding.baseline
    reference = Row(first.component, first.term + factor.levels[baseline], first.variables, None)
    return [*rows[:baseline], reference, *rows[baseline:]]


def rows_of(fit: HasEstimates, size: int, reference: bool) -> dict[Hashable, Row]:
    """The first `size` estimates, each under a key that makes it the same as one in another model, as a:b is b:a."""
    estimates, blueprint = fit.estimates, fit.blueprint
    terms = [(), *blueprint.terms.terms]
    components = estimates.components or [""] * size
    rows = [
        Row(components[j], estimates.names[j], tuple(terms[blueprint.assign[column]]) if column >= 0 else (), j)
        for j, column in enumerate(estimates.design_columns[:size])
    ]
    if reference:
        by_term = groupby(rows, lambda row: (row.component, row.variables))
        rows = [row for _, own in by_term for row in _with_reference(list(own), blueprint)]
    seen = Counter[Hashable]()
    keyed: dict[Hashable, Row] = {}
    for row in rows:
        key = row.component, frozenset(row.pieces) or row.name
        seen[key] += 1  # two columns of one model may have the same name
        keyed[key, seen[key]] = row
    return keyed


def row_labels(models: Sequence[Mapping[Hashable, Row]], labels: Mapping[str, str]) -> dict[Hashable, str]:
    rows = [item for own in models for item in own.items()]
    known = dict.fromkeys(name for _, row in rows for name in (row.full_name, row.name, row.term, *row.variables))
    for name, label in labels.items():
        if name not in known:
            raise ValueError(f"labels names {name!r}, which is no coefficient or term.{suggestion(name, list(known))}")
        if not isinstance(label, str):
            raise TypeError(f"The label of {name!r} must be text, not {label!r}.")
    texts: dict[Hashable, str] = {}
    for key, row in rows:
        text = row.label(labels)
        texts[key] = texts.get(key, row.full_name) if text is None else text
    return texts


def _matching(models: Sequence[Mapping[Hashable, Row]], argument: str, patterns: str | Sequence[str]) -> set[Hashable]:
    rows = [item for own in models for item in own.items()]
    keys: set[Hashable] = set()
    for pattern in patterns if isinstance(patterns, (list, tuple)) else [patterns]:
        if not isinstance(pattern, str):
            raise TypeError(f"{argument} takes a pattern or a list of them, as text, not {pattern!r}.")
        # A term comes first: factor(firm) as a regular expression would miss itself, and x would also find max.
        found = {key for key, row in rows if pattern in (row.term, row.name, row.full_name)}
        if not found:
            try:
                expression = re.compile(pattern)
            except re.error as error:
                raise ValueError(
                    f"{argument} has {pattern!r}, which is neither a term nor a regular expression: {error}."
                ) from None
            found = {key for key, row in rows if expression.search(row.full_name) or expression.search(row.name)}
        if not found:
            terms = list(dict.fromkeys(row.term for _, row in rows))
            raise ValueError(f"{argument} has {pattern!r}, which matches no coefficient.{suggestion(pattern, terms)}")
        keys |= found
    return keys


def shown_keys(
    models: Sequence[Mapping[Hashable, Row]], keep: str | Sequence[str] | None, omit: str | Sequence[str] | None
) -> list[Hashable]:
    keys = list(dict.fromkeys(key for own in models for key in own))
    wanted = set(keys) if keep is None else _matching(models, "keep", keep)
    if omit is not None:
        wanted -= _matching(models, "omit", omit)
    if keys and not wanted:
        raise ValueError("keep and omit leave no coefficient to show.")
    return [key for key in keys if key in wanted]


def hidden_notes(rows: Sequence[Row], labels: Mapping[str, str]) -> list[str]:
    """What a model adjusts for that the table does not show."""
    sizes = Counter(row.term for row in rows if row.place is not None)
    names = [
        labels.get(term, term) + (f" ({count(size, 'coefficient')})" if size > 1 else "")
        for term, size in sizes.items()
    ]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED:,} more"]
    return [f"Not shown: {', '.join(names)}."] if names else []
