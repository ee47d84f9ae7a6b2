"""Learning a Blueprint from training data, and the rows and columns that a model is then fitted to."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import (
    DataError,
    collected_warnings,
    count,
)
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.design import Design
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.complete_rows import (
    Dropped,
    check_rows_remain,
    complete_rows,
    refuse_negative_weights,
    refuse_no_weight,
    subset_rows,
)
from statlearn.formula.conditioning import relearn_in_memory
from statlearn.formula.evaluate import Evaluator, TransformState
from statlearn.formula.factor_coding import learn_levels, variable_label
from statlearn.formula.model_spec import ModelSpec, bind
from statlearn.formula.reading_checks import check_reading
from statlearn.formula.response_states import response_states
from statlearn.formula.screening import Screen
from statlearn.formula.specials import Arguments, SpecialColumns, learn_specials, read_special_arguments, take_arguments
from statlearn.formula.syntax import Name, Node, deparse, names_in
from statlearn.formula.terms import Terms, expand
from statlearn.formula.variables import VariableKey, loose_terms, read_numbers, read_offsets, read_variables
from statlearn.tables.table import FEW_COLUMNS, RESPONSE_STATES, Table
from statlearn.tables.totals import warn_of_totals
from statlearn.tables.values import Columns, SparseColumns, Value, column_count, missing, take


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
    specials: tuple[SpecialColumns, ...] = ()

    @cached_property
    def positions(self) -> Index:
        return np.arange(self.design.n) if self.rows is None else self.rows

    @property
    def index(self) -> pd.Index:
        index = self.spec.table.index
        return index if self.rows is None else index.take(self.rows)

    def check_unchanged(self) -> None:
        """Refuse to go on if the training rows have been edited since the fit. Only large data can be."""
        self.spec.table.check_unchanged()

    def take(self, rows: Index) -> "ModelFrame":
        """Some of the rows, under the same blueprint."""
        return ModelFrame(
            self.spec,
            self.blueprint,
            self.design.take(rows),
            take(self.response, rows),
            take(self.weights, rows),
            take(self.offset, rows),
            self.positions[rows],
            Dropped(0, len(rows), {}),
            tuple(special.take(rows) for special in self.specials),
        )

    @property
    def reported_rows(self) -> Index | None:
        """The table's rows that residuals and fitted values have. Under na_action="exclude", dropped ones count."""
        return subset_rows(self.spec) if self.spec.na_action == "exclude" else self.rows

    def by_row(self, values: np.ndarray, columns: Sequence[object] | pd.Index | None = None) -> Any:
        """Values for the rows used, on the caller's index, with NaN for any excluded row."""
        rows = self.reported_rows
        index = self.spec.table.index
        if self.spec.na_action == "exclude" and self.dropped.rows:
            used = np.isin(np.arange(len(index)) if rows is None else rows, self.positions)
            padded = np.full((len(used), *values.shape[1:]), np.nan)
            padded[used] = values
            values = padded
        index = index if rows is None else index.take(rows)
        return (
            pd.Series(values, index, copy=True) if values.ndim == 1 else pd.DataFrame(values, index, columns, copy=True)
        )


def plain_runs(terms: Terms, table: Table) -> dict[int, int]:
    """The first and past-the-last term of each run of numeric columns that is read as one matrix.

    Those are the long runs of plain columns and, in a large table, all runs of sparse ones.
    """
    if len(terms.terms) <= FEW_COLUMNS and not (table.borrowed and table.sparse_numbers):
        return {}
    kinds = dict.fromkeys(table.plain_numbers, "plain") | dict.fromkeys(table.sparse_numbers, "sparse")
    by_label = {label: kinds.get(node.key) for label, node in terms.variables.items() if type(node) is Name}
    runs = {}
    start = 0
    for kind, group in itertools.groupby([by_label.get(term[0]) if len(term) == 1 else None for term in terms.terms]):
        size = len(list(group))
        if kind == "sparse" or (kind == "plain" and size > FEW_COLUMNS):
            runs[start] = start + size
        start += size
    return runs


def contrasts_in_use(contrasts: Contrasts, terms: Terms, table: Table) -> dict[str, object]:
    used = set(terms.variables).union(*(special.arguments for special in terms.specials))
    return {key: contrast for key, contrast in contrasts.items() if variable_label(key, table) in used}


@dataclass(frozen=True, eq=False)
class Variables:
    """What the formula and the arguments come to in the complete rows."""

    values: dict[VariableKey, Value]
    response: Value | None
    weights: Vector | None
    offset: Vector | None
    rows: Index | None
    dropped: Dropped
    special_arguments: Sequence[Arguments] = ()

    def frame(self, spec: ModelSpec, blueprint: Blueprint) -> ModelFrame:
        factors = {label: blueprint.known(label, self.values[label]) for label in blueprint.factors}
        design = blueprint.design(self.values | factors, self.dropped.of - self.dropped.rows)
        specials = blueprint.special_columns(self.special_arguments)
        return ModelFrame(
            spec, blueprint, design, self.response, self.weights, self.offset, self.rows, self.dropped, specials
        )


def offsets_of(spec: ModelSpec, terms: Terms) -> tuple[Node, ...]:
    return terms.offsets + (() if spec.offset is None else (spec.offset,))


def complete_variables(spec: ModelSpec, terms: Terms, runs: Mapping[int, int], evaluator: Evaluator) -> Variables:
    table = spec.table
    screen = Screen(evaluator)
    response = None if terms.response is None else screen.read(deparse(terms.response), terms.response)
    values = read_variables(screen, terms, runs)
    check_reading(spec, terms, values, response)
    special_arguments = read_special_arguments(screen, terms.specials)
    offset = read_offsets(screen, offsets_of(spec, terms))
    weights = None if spec.weights is None else read_numbers(screen, "weights", spec.weights)

    for name in (*spec.companions, *(() if spec.subset is None else ["(subset)"])):
        screen.drop(name.strip("()"), missing(table.column(name)))
    for name, gap in table.also_missing.items():
        screen.drop(name, gap)

    rows, dropped = complete_rows(spec, screen)
    if rows is not None:
        values = {label: take(value, rows) for label, value in values.items()}
        response, offset, weights = (take(part, rows) for part in (response, offset, weights))
        special_arguments = take_arguments(special_arguments, rows)
    if weights is not None:
        refuse_negative_weights(weights, table.index if rows is None else table.index.take(rows))
    return Variables(values, response, weights, offset, rows, dropped, special_arguments)


def draw_up(spec: ModelSpec, terms: Terms, runs: dict[int, int], memory: TransformState, found: Variables) -> Blueprint:
    """Of the values, this reads only which levels occur and how many columns there are."""
    check_rows_remain(spec, found.dropped)
    levels = learn_levels(spec, found.values, rows_were_dropped=found.dropped.rows > 0)
    suffixes = {
        label: list(getattr(value, "names", None) or map(str, range(1, column_count(value) + 1)))
        for label, value in found.values.items()
        if isinstance(value, Columns | SparseColumns) and isinstance(label, str) and column_count(value) != 1
    }
    blueprint = Blueprint(terms, memory, levels, suffixes, runs, offsets_of(spec, terms), spec.weights, spec.specials)
    blueprint.check_width()
    spec.table.decided[RESPONSE_STATES] = response_states(blueprint, found.response)
    return blueprint


def _guard_columns(spec: ModelSpec, terms: Terms, runs: Mapping[int, int]) -> None:
    """Guard the columns that are read one by one. A run's matrix gets its fingerprint when it is read."""
    labels = dict.fromkeys(label for _, term in loose_terms(terms, runs) for label in term)
    nodes = [terms.response, spec.weights, *offsets_of(spec, terms), *(terms.variables[label] for label in labels)]
    nodes += [special.node for special in terms.specials]
    spec.table.guard(name for node in nodes if node is not None for name in names_in(node))


def _relearn_imprecise_bases(terms: Terms, evaluator: Evaluator, found: Variables) -> bool:
    """Say whether any basis had to be learned again from the rows that count."""
    variables = terms.variables.values()
    if found.weights is not None and not found.weights.all():
        rows = np.flatnonzero(found.weights) if found.rows is None else found.rows[found.weights > 0]
        return relearn_in_memory(variables, rows, evaluator, {})
    return found.rows is not None and relearn_in_memory(variables, found.rows, evaluator, found.values)


def learn(spec: ModelSpec) -> ModelFrame:
    table = spec.table
    terms = expand(spec.formula, table.names if table.has_columns else None, specials=spec.specials)
    runs = plain_runs(terms, table)
    if table.borrowed:
        _guard_columns(spec, terms, runs)
    evaluator = Evaluator(table)
    found = complete_variables(spec, terms, runs, evaluator)
    if _relearn_imprecise_bases(terms, evaluator, found):
        with collected_warnings():  # they have just been given
            found = complete_variables(spec, terms, runs, evaluator)
    blueprint = draw_up(spec, terms, runs, evaluator.memory, found)
    learn_specials(spec.specials, terms.specials, found.special_arguments, evaluator)
    if found.weights is not None:
        refuse_no_weight(found.weights.sum())
    if not table.closed:
        warn_of_totals(table, evaluator.memory.column_kinds, found.rows)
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
    blueprint = frame.blueprint
    table = frame.spec.table
    stale = states_to_relearn(blueprint)
    kept = {key: state for key, state in blueprint.memory.states.items() if key not in stale}
    teacher = Evaluator(replace(table.take(frame.positions[rows]), settled=kept))
    computed = [node for node in blueprint.expressions.values() if type(node) is not Name]
    for node in computed:
        teacher.variable(node)
    has_zero_weights = frame.weights is not None and not frame.weights[rows].all()
    if has_zero_weights and relearn_in_memory(computed, np.flatnonzero(take(frame.weights, rows)), teacher, {}):
        for node in computed:
            teacher.variable(node)
    relearned = replace(blueprint, memory=replace(blueprint.memory, states=teacher.memory.states))
    new = relearned.read(table if frame.rows is None else table.take(frame.rows))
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
    data: DataLike | None = None,
    *,
    contrasts: Contrasts | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> pd.DataFrame:
    """The design matrix that a model with this formula is fitted to, under R's column names.

    The formula needs no response. If it has one, the rows that lack it are dropped too. R: ``model.matrix``.

    Returns
    -------
    DataFrame
        A row for each complete row, on the data's index, and a column for each coefficient.

    Examples
    --------
    >>> model_matrix("~ x * g", {"x": [1, 2, 3], "g": ["a", "b", "b"]})
       (Intercept)    x   gb  x:gb
    0          1.0  1.0  0.0   0.0
    1          1.0  2.0  1.0   2.0
    2          1.0  3.0  1.0   3.0
    """
    return design_table(learn(bind(formula, data, subset=subset, na_action=na_action, contrasts=contrasts)))
