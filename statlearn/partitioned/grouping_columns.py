"""Arguments that name columns, such as cluster= and by=, read in each partition."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from statlearn.base.arrays import Index
from statlearn.base.errors import DataError
from statlearn.base.types import Grouping
from statlearn.formula.evaluate import Evaluator, TransformState
from statlearn.formula.groupings import named_parts
from statlearn.formula.scope import capture
from statlearn.formula.syntax import Name, Node, deparse, names_in
from statlearn.partitioned.column_survey import partition_table, survey_columns
from statlearn.partitioned.partitioned_frame import schema_of
from statlearn.partitioned.partitions import Partitions
from statlearn.partitioned.row_wise import by_position
from statlearn.partitioned.states import learn_states
from statlearn.tables.table import Table
from statlearn.tables.values import Columns, Factor, Value, take


def _named_ways(argument: str, given: Grouping, schema: Table) -> list[tuple[Node, ...]]:
    texts = [given] if isinstance(given, str) else given
    if not (isinstance(texts, list | tuple) and texts and all(isinstance(text, str) for text in texts)):
        raise DataError(
            f'On a Dask DataFrame, {argument} must name columns, as in {argument}="a" or {argument}=["a", "b"]. '
            "Put the labels in a column of the frame before the fit."
        )
    return [way for text in texts for way in named_parts(argument, str(text), schema)]


@dataclass(frozen=True, eq=False)
class GroupingColumns:
    """What a worker needs to find each row's labels."""

    argument: str
    ways: list[tuple[Node, ...]]  # several columns in one way stand for their combinations
    schema: Table
    memory: TransformState
    floats: list[str]
    surveyed: Sequence[Node]

    @staticmethod
    def learned(argument: str, given: Grouping, tables: Partitions, in_order: bool) -> "GroupingColumns":
        """Unless the groups are wanted `in_order`, plain columns take no pass, and may have any number of levels."""
        schema = schema_of(tables.data)
        ways = _named_ways(argument, given, schema)
        nodes = [node for way in ways for node in way]
        capture(schema, nodes)
        surveyed = [node for node in nodes if in_order or not (isinstance(node, Name) and node.key in schema)]
        memory, floats = survey_columns(surveyed, tables.data, schema)
        for node in surveyed:
            if not Evaluator(schema, memory).varies(node):
                raise by_position(node, "comes from no column")
        found = GroupingColumns(argument, ways, schema, memory, floats, surveyed)
        learn_states(surveyed, tables.with_columns(found.columns).then(found.table), schema, memory)
        return found

    @property
    def columns(self) -> list[str]:
        return [name for way in self.ways for node in way for name in names_in(node)]

    @property
    def names(self) -> list[str | None]:
        return [":".join(node.key if isinstance(node, Name) else deparse(node) for node in way) for way in self.ways]

    def table(self, part: pd.DataFrame) -> Table | None:
        return partition_table(part, self.schema, self.memory, self.floats)

    def _labels(self, node: Node, table: Table, rows: Index) -> Value:
        if isinstance(node, Name) and node not in self.surveyed:
            labels = take(table.column(node.key), rows)
            return labels.recoded(labels.used_levels()) if isinstance(labels, Factor) else labels
        labels = take(Evaluator(table, self.memory).variable(node)[0], rows)
        if isinstance(labels, Columns) and len(labels.values) > 1:
            raise DataError(f"{self.argument} is a matrix. Give its columns as a list, or name them.")
        return labels.values[0] if isinstance(labels, Columns) else labels

    def read(self, part: pd.DataFrame, rows: Index) -> list[Value]:
        """The columns of all the ways, in some rows of a partition."""
        table = self.table(part)
        assert table is not None
        return [self._labels(node, table, rows) for way in self.ways for node in way]
