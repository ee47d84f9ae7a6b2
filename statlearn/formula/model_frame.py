"""Learning a Blueprint from training data, and the rows and columns that a model is then fitted to."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Mask, Vector
from statlearn.base.errors import DataError, FormulaError, TermError, count, listing, suggestion, warn
from statlearn.base.threads import serial_blas
from statlearn.design import Design
from statlearn.formula.blueprint import Blueprint, Levels, read_numbers, read_offsets, read_variables
from statlearn.formula.contrasts import coding_for
from statlearn.formula.evaluate import Evaluator, TransformState
from statlearn.formula.model_spec import ModelSpec, bind, column_or_expression
from statlearn.formula.screening import Screen
from statlearn.formula.syntax import Name, Node, deparse, names_in
from statlearn.formula.terms import Terms, expand
from statlearn.tables.csv_hints import doubtful_levels, is_total, misread_text, shifted_columns, unnamed_column
from statlearn.tables.levels import as_factor
from statlearn.tables.table import FEW_COLUMNS, Table
from statlearn.tables.values import Columns, Factor, Logical, Unusable, Value, missing, raw, take


@dataclass(frozen=True)
class Dropped:
    """How many rows were incomplete, and in how many of them each column was missing."""

    rows: int
    of: int
    by_column: dict[str, int]
    gaps: dict[str, Mask] = field(default_factory=dict)  # where in the table each was missing

    def notes(self) -> list[str]:
        return [f"Dropped {self.rows:,} of {self.of:,} rows for missing values in {self.reasons()}."] * bool(self.rows)

    def reasons(self) -> str:
        worst_first = sorted(self.by_column.items(), key=lambda item: -item[1])
        return listing((f"{name} ({rows:,})" for name, rows in worst_first), quote=False)


@dataclass(frozen=True, eq=False)
class ModelFrame:
    spec: ModelSpec
    blueprint: Blueprint
    design: Design
    response: Value | None
    weights: Vector | None
    offset: Vector | None
    rows: Index | None  # of the table; none for all
    dropped: Dropped

    @cached_property
    def positions(self) -> Index:
        return np.arange(self.design.n) if self.rows is None else self.rows

    @property
    def index(self) -> pd.Index:
        index = self.spec.table.index
        return index if self.rows is None else index.take(self.rows)

    def take(self, rows: Index) -> "ModelFrame":
        """Some of the rows, under the same blueprint."""
        response, weights, offset = (take(part, rows) for part in (self.response, self.weights, self.offset))
        design, dropped = self.design.take(rows), Dropped(0, len(rows), {})
        return ModelFrame(self.spec, self.blueprint, design, response, weights, offset, self.positions[rows], dropped)

    @property
    def reported_rows(self) -> Index | None:
        """The table's rows that residuals and fitted values have. Under na_action="exclude", dropped ones count."""
        return _subset_rows(self.spec) if self.spec.na_action == "exclude" else self.rows

    def by_row(self, values: np.ndarray, columns: Any = None) -> Any:
        """Values for the rows used, on the caller's index, with NaN for any excluded row."""
        rows, index = self.reported_rows, self.spec.table.index
        if self.spec.na_action == "exclude" and self.dropped.rows:
            used = np.isin(np.arange(len(index)) if rows is None else rows, self.positions)
            values, given = np.full((len(used), *values.shape[1:]), np.nan), values
            values[used] = given
        index = index if rows is None else index.take(rows)
        return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index, columns)


def _subset_rows(spec: ModelSpec) -> Index | None:
    if not isinstance(spec.subset, Name):
        return None
    uses = raw(spec.table.column(spec.subset.id))
    return np.repeat(np.arange(len(uses)), np.nan_to_num(uses, nan=1).astype(np.intp))  # unknown counts as incomplete


def plain_runs(terms: Terms, table: Table) -> dict[int, int]:
    if len(terms.terms) <= FEW_COLUMNS:
        return {}
    numeric = table.plain_numbers
    plain = {label for label, node in terms.variables.items() if type(node) is Name and node.key in numeric}
    runs, start = {}, 0
    for is_plain, group in itertools.groupby([len(term) == 1 and term[0] in plain for term in terms.terms]):
        size = len(list(group))
        if is_plain and size > FEW_COLUMNS:
            runs[start] = start + size
        start += size
    return runs


def _complete_rows(spec: ModelSpec, screen: Screen) -> tuple[Index | None, Dropped]:
    rows, incomplete, size = _subset_rows(spec), screen.incomplete(), len(spec.table)
    offered = size if rows is None else len(rows)
    by_column = {
        name: found for name, gap in screen.gaps.items() if (found := int((gap if rows is None else gap[rows]).sum()))
    }
    if incomplete is not None and by_column:
        rows = np.flatnonzero(~incomplete) if rows is None else rows[~incomplete[rows]]
    if screen.faults:
        screen.refuse_faults(None if rows is None else np.bincount(rows, minlength=size) > 0)
    return rows, Dropped(0 if rows is None else offered - len(rows), offered, by_column, screen.gaps)


def check_rows_remain(spec: ModelSpec, dropped: Dropped) -> None:
    if not dropped.of:
        raise DataError("The data has no rows." if spec.subset is None else "subset leaves no rows.")
    if dropped.rows == dropped.of:
        raise TermError(
            f"None of the {dropped.of:,} rows is complete. Missing values: {dropped.reasons()}. "
            "Fill them in, or leave the column out."
        )
    if dropped.rows and spec.na_action == "fail":
        raise DataError(
            f"{count(dropped.rows, 'row')} with missing values, in {dropped.reasons()}. "
            'na_action="omit" leaves them out.'
        )


def _label(key: str, table: Table) -> str:
    return deparse(column_or_expression(key, table))


def contrasts_in_use(contrasts: Mapping[str, Any], terms: Terms, table: Table) -> dict[str, Any]:
    return {key: contrast for key, contrast in contrasts.items() if _label(key, table) in terms.variables}


def _chosen_contrasts(spec: ModelSpec, factors: Mapping[str, Any]) -> dict[str, Any]:
    chosen = {}
    for key, contrast in (spec.contrasts or {}).items():
        label = _label(key, spec.table)
        if label not in factors and not spec.table.closed:  # a refit may have dropped the term
            known = f"Its factors are {listing(factors)}." if factors else "It has none."
            raise FormulaError(
                f"contrasts names {key!r}, which is not a factor in the model. {known}{suggestion(key, factors)}"
            )
        chosen[label] = contrast
    return chosen


def _as_factors(values: Mapping[Any, Value], dropped: Dropped) -> dict[str, Factor]:
    """Each factor with just its used levels, and no rows."""
    factors = {}
    for label, value in values.items():
        if isinstance(value, Logical):  # as in R, both levels count, whether or not they occur
            factors[label] = as_factor(take(value, slice(0)))
        elif isinstance(value, Factor):
            factors[label] = replace(value, codes=value.codes[:0]).recoded(value.used_levels())
            if len(factors[label].levels) < 2:
                where = " in the complete rows" if dropped.rows else ""
                raise TermError(
                    f"{label} has only one level{where}, {factors[label].levels[0]!r}, so it has no effect to "
                    "estimate. Leave it out."
                )
    return factors


def _levels(label: str, factor: Factor, chosen: Any) -> Levels:
    try:
        return Levels(list(factor.levels), *coding_for(factor, chosen))
    except Unusable as problem:
        raise FormulaError(f"{label} cannot be coded: {problem}") from None


def check_reading(spec: ModelSpec, terms: Terms, values: Mapping[Any, Value], response: Value | None) -> None:
    """Refuse columns that were read from their file wrongly, and warn of those that only may have been."""
    table = spec.table
    notes: list[str | None] = []
    if table.closed:  # a refit on some rows: the whole table has passed
        return
    if (shifted := shifted_columns(table.frame)) is not None:
        raise DataError(shifted)
    for name in table.names:
        mend = unnamed_column(name)
        if mend and deparse(Name(name)) in terms.variables and name not in names_in(spec.formula.right):
            raise TermError(f"The dot would take in {name!r}, a column with no name. {mend}")
    for node, value in [*((terms.variables.get(label), v) for label, v in values.items()), (terms.response, response)]:
        if isinstance(value, Factor) and value.text and isinstance(node, Name):
            if (problem := misread_text(node.key, value)) is not None:
                raise TermError(problem)
            notes.append(doubtful_levels(deparse(node), value.used_levels()))
    for note in filter(None, notes):
        warn(note)


def _warn_of_totals(table: Table, names: Iterable[str], rows: Index | None) -> None:
    """A spreadsheet's row of totals, above or below the data, outweighs all the other rows."""
    ends = (0, len(table) - 1) if rows is None else (rows[0], rows[-1])
    for name in names:
        column = table.column(name)
        for row in ends:
            if isinstance(column, np.ndarray) and is_total(column, row):
                warn(
                    f"Row {table.row_label(row)!r} looks like a row of totals: its {name}, {column[row]:g}, is the "
                    "sum of all the others. If so, drop it, or read the file with skipfooter= or skiprows=."
                )
                return


def refuse_negative_weights(weights: Vector, index: pd.Index) -> None:
    negative = np.flatnonzero(weights < 0)
    if len(negative):
        raise DataError(
            f"weights are negative in {count(len(negative), 'row')}, first {weights[negative[0]]:g} in row "
            f"{index[negative[:1]].tolist()[0]!r}. Each must be zero or more."
        )


def refuse_no_weight(total: float) -> None:
    if not total:
        raise DataError("weights are zero in every row, which leaves nothing to fit.")


@dataclass(frozen=True, eq=False)
class Variables:
    """What the formula and the arguments come to in the complete rows."""

    values: dict[Any, Value]
    response: Value | None
    weights: Vector | None
    offset: Vector | None
    rows: Index | None
    dropped: Dropped

    def frame(self, spec: ModelSpec, blueprint: Blueprint) -> ModelFrame:
        factors = {label: levels.known(self.values[label]) for label, levels in blueprint.factors.items()}
        design = blueprint.design(self.values | factors, self.dropped.of - self.dropped.rows)
        return ModelFrame(spec, blueprint, design, self.response, self.weights, self.offset, self.rows, self.dropped)


def offsets_of(spec: ModelSpec, terms: Terms) -> tuple[Node, ...]:
    return terms.offsets + (() if spec.offset is None else (spec.offset,))


def complete_variables(spec: ModelSpec, terms: Terms, runs: Mapping[int, int], evaluator: Evaluator) -> Variables:
    table, screen = spec.table, Screen(evaluator)
    response = None if terms.response is None else screen.read(deparse(terms.response), terms.response)
    values = read_variables(screen, terms, runs)
    check_reading(spec, terms, values, response)
    offset = read_offsets(screen, offsets_of(spec, terms))
    weights = None if spec.weights is None else read_numbers(screen, "weights", spec.weights)

    for name in (*spec.companions, *(() if spec.subset is None else ["(subset)"])):
        screen.drop(name.strip("()"), missing(table.column(name)))
    for name, gap in table.also_missing.items():
        screen.drop(name, gap)

    rows, dropped = _complete_rows(spec, screen)
    if rows is not None:
        values = {label: take(value, rows) for label, value in values.items()}
        response, offset, weights = (take(part, rows) for part in (response, offset, weights))
    if weights is not None:
        refuse_negative_weights(weights, table.index if rows is None else table.index.take(rows))
    return Variables(values, response, weights, offset, rows, dropped)


def draw_up(spec: ModelSpec, terms: Terms, runs: dict[int, int], memory: TransformState, found: Variables) -> Blueprint:
    """Of the values, this reads only which levels occur and how many columns there are."""
    check_rows_remain(spec, found.dropped)
    factors = _as_factors(found.values, found.dropped)
    chosen = _chosen_contrasts(spec, factors)
    suffixes = {
        label: list(value.names or map(str, range(1, len(value.values) + 1)))
        for label, value in found.values.items()
        if isinstance(value, Columns) and isinstance(label, str) and len(value.values) != 1
    }
    levels = {label: _levels(label, factor, chosen.get(label)) for label, factor in factors.items()}
    blueprint = Blueprint(terms, memory, levels, suffixes, runs, offsets_of(spec, terms))
    blueprint.check_width()
    return blueprint


def learn(spec: ModelSpec) -> ModelFrame:
    table = spec.table
    terms = expand(spec.formula, table.names if table.has_columns else None)
    runs, evaluator = plain_runs(terms, table), Evaluator(table)
    found = complete_variables(spec, terms, runs, evaluator)
    blueprint = draw_up(spec, terms, runs, evaluator.memory, found)
    if found.weights is not None:
        refuse_no_weight(found.weights.sum())
    if not table.closed:
        _warn_of_totals(table, evaluator.memory.column_kinds, found.rows)
    return found.frame(spec, blueprint)


def states_to_relearn(blueprint: Blueprint) -> set[str]:
    """The calls whose knots, bases or statistics other rows would change, while the columns stay."""
    return {
        deparse(call)
        for node in (*blueprint.terms.variables.values(), *blueprint.offsets)
        for call, what in blueprint.learned_calls(node)
        if what != "levels" and call.function != "cut"
    }


def relearned_design(frame: ModelFrame, rows: Index) -> tuple[Design, Vector | None]:
    """The frame's design and offset, in the same columns, with knots, bases and statistics learned from some rows."""
    blueprint, table = frame.blueprint, frame.spec.table
    nodes = [*blueprint.terms.variables.values(), *blueprint.offsets]
    learned = states_to_relearn(blueprint)
    memory = TransformState({key: state for key, state in blueprint.memory.states.items() if key not in learned})
    teacher = Evaluator(table.take(frame.positions[rows]))
    teacher.memory = memory
    for node in nodes:
        if type(node) is not Name:
            teacher.variable(node)
    new = replace(blueprint, memory=replace(blueprint.memory, states=memory.states)).read(
        table if frame.rows is None else table.take(frame.rows)
    )
    if new.rows is not None:
        raise DataError(
            f"What the formula learns from these rows leaves {count(new.size - len(new.rows), 'row')} without a value."
        )
    return new.design, new.offset


def design_table(frame: ModelFrame) -> pd.DataFrame:
    frame.blueprint.check_memory(8 * frame.design.n * frame.design.p, "The matrix")
    matrix = frame.design.dense()
    return pd.DataFrame(matrix, frame.index, frame.blueprint.names, copy=not matrix.flags.writeable)


@public
@serial_blas()
def model_matrix(
    formula: str,
    data: Any = None,
    *,
    contrasts: Mapping[str, Any] | None = None,
    subset: Any = None,
    na_action: str = "omit",
) -> pd.DataFrame:
    """The design matrix that a model with this formula is fitted to, under R's column names.

    >>> model_matrix("~ x * g", {"x": [1, 2, 3], "g": ["a", "b", "b"]})
       (Intercept)    x   gb  x:gb
    0          1.0  1.0  0.0   0.0
    1          1.0  2.0  1.0   2.0
    2          1.0  3.0  1.0   3.0
    """
    return design_table(learn(bind(formula, data, subset=subset, na_action=na_action, contrasts=contrasts)))
