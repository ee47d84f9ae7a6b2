"""The rows of a model table: which coefficients are shown, and under what names."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Protocol, runtime_checkable

from statlearn.base.errors import count, suggestion
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.estimates import Estimates
from statlearn.inference.protocols import HasEstimates

_MOST_NAMED = 8

Piece = tuple[str, str]  # a variable, and the level or column number that follows it in a coefficient's name


@dataclass(frozen=True)
class Row:
    """What one estimate is, or one reference level."""

    name: str  # within its component
    place: int | None  # among the fit's estimates; a reference level has none
    variables: tuple[str, ...] = ()  # of its term
    pieces: tuple[Piece, ...] = ()
    component: str = ""  # a class, or a part of the model
    r_name: str = ""  # where R has its own, such as zero_x or fit_x
    has_ratio: bool = True  # whether `exponentiate` applies to it
    is_tested: bool = True
    is_instrumented: bool = False

    @property
    def plain_name(self) -> str:
        return self._in_component(self.name)

    @property
    def full_name(self) -> str:
        return self.r_name or self.plain_name

    @property
    def term(self) -> str:
        return ":".join(self.variables) or self.name

    @property
    def names(self) -> tuple[str, ...]:
        """Those by which `keep` and `omit` find it."""
        return self.full_name, self.plain_name, self.name, self.term

    def _in_component(self, text: str) -> str:
        return f"{self.component}: {text}" if self.component else text

    def label(self, labels: Mapping[str, str]) -> str | None:
        """The label of the coefficient, or else of its term, or else one made from those of its variables."""
        for name in (self.full_name, self.plain_name):
            if name in labels:
                return labels[name]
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
        return self._in_component(text)


@runtime_checkable
class HasCoefficientRows(Protocol):
    """A model whose estimates are not simply its design's columns, under their names, says what they are."""

    def coefficient_rows(self) -> list[Row]: ...


def _with_level(label: str, level: str) -> str:
    return f"{label}: {level}" if level else label


def _column_row(blueprint: Blueprint, column: int, place: int) -> Row:
    name, term = blueprint.names[column], blueprint.assign[column]
    if not term:
        return Row(name, place)
    variables = tuple(blueprint.terms.terms[term - 1])
    found = re.fullmatch(":".join(f"{re.escape(one)}(.*)" for one in variables), name, re.DOTALL)
    return Row(name, place, variables, tuple(zip(variables, found.groups(), strict=True)) if found else ())


def with_references(rows: Sequence[Row], blueprint: Blueprint) -> list[Row]:
    """With a row for each reference level. Only a factor's main effect under treatment contrasts has one."""
    found: list[Row] = []
    for _, group in groupby(rows, lambda row: (row.component, row.variables)):
        own = list(group)
        term = ":".join(own[0].variables)
        factor = blueprint.factors.get(term)
        if factor is not None and factor.coding.baseline is not None and len(own) == len(factor.levels) - 1:
            level = factor.levels[factor.coding.baseline]
            reference = Row(term + level, None, (term,), ((term, level),), own[0].component)
            own.insert(factor.coding.baseline, reference)
        found += own
    return found


def part_rows(blueprint: Blueprint, start: int, part: str = "") -> list[Row]:
    """For one of a model's several designs, whose estimates begin at `start`. R calls them `part`_name."""
    rows = [_column_row(blueprint, column, start + column) for column in range(len(blueprint.names))]
    rows = with_references(rows, blueprint)
    return [replace(row, component=part, r_name=f"{part}_{row.name}") for row in rows] if part else rows


def estimate_rows(estimates: Estimates, blueprint: Blueprint) -> list[Row]:
    """The usual rows. An estimate beside the design's, such as a scale, is no effect, and so has no ratio."""
    columns = estimates.design_columns
    has_design = bool((columns >= 0).any())
    components = estimates.components or [""] * len(columns)
    rows = []
    for place, (name, column, component) in enumerate(zip(estimates.names, columns, components, strict=True)):
        row = _column_row(blueprint, column, place) if column >= 0 else Row(name, place, has_ratio=not has_design)
        rows.append(replace(row, name=name, component=component))
    return with_references(rows, blueprint)


def rows_of(fit: HasEstimates, size: int, reference: bool) -> dict[Hashable, Row]:
    """The first `size` estimates, each under a key that makes it the same as one in another model, as a:b is b:a."""
    rows = (
        fit.coefficient_rows() if isinstance(fit, HasCoefficientRows) else estimate_rows(fit.estimates, fit.blueprint)
    )
    seen = Counter[Hashable]()
    keyed: dict[Hashable, Row] = {}
    for row in rows:
        if reference if row.place is None else row.place < size:
            key = row.component, frozenset(row.pieces) or row.name
            seen[key] += 1  # two columns of one model may have the same name
            keyed[key, seen[key]] = row
    return keyed


def row_labels(
    models: Sequence[Mapping[Hashable, Row]], labels: Mapping[str, str], responses: Sequence[str]
) -> dict[Hashable, str]:
    rows = [item for own in models for item in own.items()]
    known = dict.fromkeys(
        name for _, row in rows for name in (*row.names, *row.variables, *(one for one, _ in row.pieces))
    )
    for name, label in labels.items():
        if name not in known and name not in responses:
            raise ValueError(f"labels names {name!r}, which is no coefficient or term.{suggestion(name, list(known))}")
        if not isinstance(label, str):
            raise TypeError(f"The label of {name!r} must be text, not {label!r}.")
    texts: dict[Hashable, str] = {}
    for key, row in sorted(rows, key=lambda item: bool(item[1].r_name)):  # a row that x shares with fit_x is called x
        # Beside "zero: Dose", zero_x is written in the same way.
        texts.setdefault(key, row.plain_name if labels and row.component else row.full_name)
    return texts | {key: text for key, row in rows if (text := row.label(labels)) is not None}


def _matching(models: Sequence[Mapping[Hashable, Row]], argument: str, patterns: str | Sequence[str]) -> set[Hashable]:
    rows = [item for own in models for item in own.items()]
    keys: set[Hashable] = set()
    for pattern in patterns if isinstance(patterns, (list, tuple)) else [patterns]:
        if not isinstance(pattern, str):
            raise TypeError(f"{argument} takes a pattern or a list of them, as text, not {pattern!r}.")
        # A term comes first: factor(firm) as a regular expression would miss itself, and x would also find max.
        found = {key for key, row in rows if pattern in row.names}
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


def _in_order(models: Sequence[Mapping[Hashable, Row]]) -> list[Hashable]:
    """As they first appear, but by component and by term, with an intercept first, and scales and thresholds last."""
    rows: dict[Hashable, Row] = {}
    for own in models:
        for key, row in own.items():
            rows.setdefault(key, row)
    components: dict[str, int] = {}
    terms: dict[Hashable, int] = {}

    def position(row: Row) -> tuple[bool, int, bool, int]:
        term = row.component, frozenset(variable for variable, _ in row.pieces) or row.name
        return (
            not (row.has_ratio or row.component),
            components.setdefault(row.component, len(components)),
            row.name != "(Intercept)",
            terms.setdefault(term, len(terms)),
        )

    positions = {key: position(row) for key, row in rows.items()}
    return sorted(rows, key=positions.__getitem__)


def shown_keys(
    models: Sequence[Mapping[Hashable, Row]], keep: str | Sequence[str] | None, omit: str | Sequence[str] | None
) -> list[Hashable]:
    keys = _in_order(models)
    wanted = set(keys) if keep is None else _matching(models, "keep", keep)
    if omit is not None:
        wanted -= _matching(models, "omit", omit)
    if keys and not wanted:
        raise ValueError("keep and omit leave no coefficient to show.")
    return [key for key in keys if key in wanted]


def _term_list(rows: Sequence[Row], labels: Mapping[str, str]) -> str:
    sizes = Counter((row.component, row.term) for row in rows if row.place is not None)
    names = []
    for (component, term), size in sizes.items():
        name = f"{component}: {labels.get(term, term)}" if component else labels.get(term, term)
        names.append(f"{name} ({count(size, 'coefficient')})" if size > 1 else name)
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED:,} more"]
    return ", ".join(names)


def hidden_notes(rows: Sequence[Row], labels: Mapping[str, str]) -> list[str]:
    """What a model adjusts for that the table does not show."""
    terms = _term_list(rows, labels)
    return [f"Not shown: {terms}."] if terms else []


def untabled_notes(fit: HasEstimates, size: int) -> list[str]:
    """Estimates beyond the first `size` are those of special terms, such as smooths, and mean nothing one by one."""
    if size == len(fit.estimates.names):
        return []
    terms = [special.label for special in fit.blueprint.terms.specials]
    return [f"Also in the model: {', '.join(terms)}."] if terms else []


def unexponentiated_notes(rows: Sequence[Row], labels: Mapping[str, str]) -> list[str]:
    terms = _term_list([row for row in rows if not row.has_ratio], labels)
    return [f"Not exponentiated: {terms}."] if terms else []


def instrumented_notes(rows: Sequence[Row], labels: Mapping[str, str]) -> list[str]:
    """A label, or a row that is shared with another model, hides R's mark on the name."""
    terms = _term_list([row for row in rows if row.is_instrumented], labels)
    return [f"Instrumented: {terms}."] if terms else []
