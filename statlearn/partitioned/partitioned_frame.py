"""Learning one Blueprint over all partitions, and reading each partition under it."""

import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.errors import DataError
from statlearn.base.types import Contrasts, PerRow
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.checking import training_ranges
from statlearn.formula.evaluate import Evaluator, TransformState
from statlearn.formula.model_frame import (
    Dropped,
    ModelFrame,
    Variables,
    check_reading,
    complete_variables,
    draw_up,
    offsets_of,
    plain_runs,
    states_to_relearn,
)
from statlearn.formula.model_spec import ARGUMENT_COLUMNS, ModelSpec, bind, column_or_expression
from statlearn.formula.scope import capture
from statlearn.formula.specials import Specials
from statlearn.formula.syntax import Name, Node, deparse, names_in
from statlearn.formula.terms import Terms, expand
from statlearn.partitioned.checksums import RowsChangedError
from statlearn.partitioned.column_survey import check_not_shifted, partition_table, survey_columns
from statlearn.partitioned.partitions import DaskFrame, DaskSource, Partitions, by_field
from statlearn.partitioned.pooled_levels import digest, join_digests
from statlearn.partitioned.row_wise import by_position, check_not_array
from statlearn.partitioned.special_terms import learn_special_terms
from statlearn.partitioned.states import learn_states, relearn_imprecise_bases
from statlearn.tables.table import Table
from statlearn.tables.values import Logical, Value, missing


@dataclass(frozen=True, eq=False)
class Reader:
    """What a worker needs to read a partition."""

    spec: ModelSpec
    terms: Terms
    runs: dict[int, int]
    memory: TransformState
    floats: list[str]  # integer columns that some partition holds as floats

    def table(self, part: pd.DataFrame) -> Table | None:
        return partition_table(part, self.spec.table, self.memory, self.floats)

    def complete(self, part: pd.DataFrame) -> pd.DataFrame | None:
        """The rows that the model uses, with the whole frame's categories, which a share of the rows may not show."""
        if (table := self.table(part)) is None:
            return None
        rows, part = self.variables(table).rows, table.frame.copy(deep=False)
        for name in self.memory.column_levels:
            factor = Evaluator(table, self.memory).value(Name(name))
            part.isetitem(table.places[name], pd.Categorical.from_codes(factor.codes, factor.levels, factor.ordered))
        return part if rows is None else part.take(rows)

    def variables(self, table: Table) -> Variables:
        spec, evaluator = replace(self.spec, table=table), Evaluator(table, self.memory)
        if spec.subset is not None:
            if not isinstance(uses := evaluator.variable(spec.subset)[0], Logical):
                raise DataError("On a Dask DataFrame, subset must be true or false for each row, as in x > 0.")
            table.extras["(subset)"], spec = uses.values, replace(spec, subset=ARGUMENT_COLUMNS["subset"])
        return complete_variables(spec, self.terms, self.runs, evaluator)

    def frame(self, blueprint: Blueprint, table: Table) -> ModelFrame | None:
        found = self.variables(table)
        if found.dropped.rows == found.dropped.of:
            return None
        if any(missing(blueprint.known(label, found.values[label])).any() for label in blueprint.factors):
            raise RowsChangedError
        for name in self.memory.column_kinds:  # for the verbs that read columns, as the whole frame would hold them
            if name in table.converted:
                table.converted[name] = self.memory.conformed(name, table.converted[name])
        return found.frame(replace(self.spec, table=table), blueprint)


@dataclass(frozen=True, eq=False)
class PartitionedFrame:
    """What a formula has learned from all the partitions, and the way to read each of them under it."""

    reader: Reader
    blueprint: Blueprint
    dropped: Dropped
    columns: list[str]
    tables: Partitions
    response_digest: Value | None  # the response's kind and levels

    @property
    def spec(self) -> ModelSpec:
        return self.reader.spec

    @property
    def size(self) -> int:
        return self.dropped.of - self.dropped.rows

    @property
    def frames(self) -> Partitions:
        reader, blueprint = self.reader, self.blueprint
        return self.tables.then(lambda table: reader.frame(blueprint, table))

    @cached_property
    def ranges(self) -> dict[str, tuple[float, float]]:
        def widest(first: Any, second: Any) -> Any:
            return {
                name: (float(np.fmin(low, second[name][0])), float(np.fmax(high, second[name][1])))
                for name, (low, high) in first.items()
            }

        return self.frames.pooled(training_ranges, widest)

    def tables_of(self, data: DaskFrame, more: Sequence[str] = ()) -> Partitions:
        return Partitions.of(data, [*self.columns, *more]).then(self.reader.table)

    def on(self, tables: Partitions) -> "PartitionedFrame":
        """The same complete rows, from other partitions."""
        return replace(self, tables=tables)

    def relearned(self, training: Partitions) -> "PartitionedFrame":
        """With knots, bases and statistics learned from some of the rows. The columns stay."""
        blueprint, stale = self.blueprint, states_to_relearn(self.blueprint)
        kept = {key: state for key, state in blueprint.memory.states.items() if key not in stale}
        memory = replace(blueprint.memory, states=kept)
        learn_states([*blueprint.terms.variables.values(), *blueprint.offsets], training, self.spec.table, memory)
        return replace(self, reader=replace(self.reader, memory=memory), blueprint=replace(blueprint, memory=memory))


def schema_of(data: Any) -> Table:
    """A table with the frame's columns and no rows."""
    from dask.dataframe.utils import make_meta

    if isinstance(data, Table):
        return replace(data.copy(data.closed), partitioned=None)
    if getattr(data, "ndim", 0) != 2:
        raise TypeError(f"The data must be a Dask DataFrame with named columns, not a {type(data).__name__}.")
    return Table(make_meta(data))


def table_standing_for(data: Any) -> Table:
    """A table with no rows that a fitter takes in place of a Dask DataFrame."""
    return replace(schema_of(data), partitioned=DaskSource(data))


def _bound(
    formula: str,
    data: DaskFrame,
    given: dict[str, Any],
    na_action: str,
    contrasts: Contrasts | None,
    specials: Specials | None,
) -> ModelSpec:
    for name, value in given.items():
        check_not_array(name, value)
    spec = bind(formula, schema_of(data), given["weights"], given["offset"], None, na_action, contrasts, specials)
    if (subset := given["subset"]) is None:
        return spec
    node = column_or_expression(subset, spec.table)
    capture(spec.table, [node])
    return replace(spec, subset=node, subset_text=deparse(node))


def _survey(tables: Partitions, reader: Reader) -> Variables:
    """Also checks the reading of text columns which, as in memory, is judged on all their rows."""
    terms, kinds = reader.terms, reader.memory.column_kinds
    left = "" if terms.response is None else deparse(terms.response)
    plain = {label: node for label, node in {**terms.variables, left: terms.response}.items() if isinstance(node, Name)}
    labels = {label: node for label, node in plain.items() if kinds.get(node.key) == "labels"}

    def digests(table: Table) -> tuple[Any, ...]:
        found, evaluator = reader.variables(table), Evaluator(table, reader.memory)
        values = {label: digest(value) for label, value in found.values.items()}
        response = {} if found.response is None else {left: digest(found.response)}
        as_read = {label: digest(evaluator.value(node)) for label, node in labels.items()}
        return values, response, as_read, found.dropped.rows, found.dropped.of, Counter(found.dropped.by_column)

    def join_each(first: Mapping[Any, Any], second: Mapping[Any, Any]) -> dict[Any, Any]:
        return {label: join_digests(label, value, second[label]) for label, value in first.items()}

    found = tables.pooled(digests, by_field(*[join_each] * 3, *[operator.add] * 3))
    if found is None:
        raise DataError("The data has no rows.")
    values, response, as_read, incomplete, offered, by_column = found
    check_reading(
        reader.spec, terms, {label: as_read[label] for label in values if label in as_read}, as_read.get(left)
    )
    return Variables(values, response.get(left), None, None, None, Dropped(incomplete, offered, dict(by_column)))


def _learned(spec: ModelSpec, data: DaskFrame) -> PartitionedFrame:
    schema = spec.table
    terms = expand(spec.formula, schema.names, specials=spec.specials)
    arguments = terms.response, spec.weights, spec.subset
    nodes: list[Node] = [*terms.variables.values(), *offsets_of(spec, terms), *filter(None, arguments)]
    in_specials = [node for term in terms.specials for node in term.arguments.values()]
    columns = [name for node in (spec.formula.right, *nodes) for name in names_in(node)]
    if not schema.closed:
        check_not_shifted(data, schema)
    reader = Reader(spec, terms, plain_runs(terms, schema), *survey_columns([*nodes, *in_specials], data, schema))
    for node in nodes:
        if not Evaluator(schema, reader.memory).varies(node):
            raise by_position(node, "comes from no column")
    unused = set(columns).difference(*map(names_in, [*nodes, *in_specials]))  # as in y ~ . - id
    tables = Partitions.of(data, columns, unused).then(reader.table)
    learn_states([*nodes, *in_specials], tables, schema, reader.memory)
    found = _survey(tables, reader)
    if found.dropped.rows or spec.subset is not None or spec.weights is not None:
        relearn_imprecise_bases(terms.variables, tables, reader.variables, schema, reader.memory)
    blueprint = draw_up(spec, terms, reader.runs, reader.memory, found)
    learn_special_terms(spec.specials, terms.specials, tables, reader.variables, Evaluator(schema, reader.memory))
    schema.partitioned = tables
    return PartitionedFrame(
        reader=reader,
        blueprint=blueprint,
        dropped=found.dropped,
        columns=columns,
        tables=tables,
        response_digest=found.response,
    )


def learn_partitions(
    formula: str,
    data: Any,
    weights: PerRow | None,
    offset: PerRow | None,
    subset: PerRow | None,
    na_action: str,
    contrasts: Contrasts | None,
    specials: Specials | None = None,
) -> PartitionedFrame:
    """`data` is a Dask DataFrame, or a table that stands for one."""
    spec = _bound(
        formula, data, {"weights": weights, "offset": offset, "subset": subset}, na_action, contrasts, specials
    )
    return _learned(spec, data.partitioned.data if isinstance(data, Table) else data)
