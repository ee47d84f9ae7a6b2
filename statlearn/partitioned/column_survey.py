"""The columns as the whole frame would hold them. Dask only declares their types, and each partition has its own."""

import operator
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_object_dtype

from statlearn.base.errors import DataError, listing
from statlearn.formula.evaluate import TransformState, kind_of
from statlearn.formula.functions import CONSTANTS, find_function
from statlearn.formula.syntax import Call, Node, names_in, walk
from statlearn.partitioned.partitions import DaskFrame, Partitions, by_field
from statlearn.partitioned.pooled_levels import digest, join_digests
from statlearn.tables.columns import long_integers_error
from statlearn.tables.conversion import EXACT_INTEGERS
from statlearn.tables.csv_layout import shifted_columns
from statlearn.tables.levels import label_of, spelled_like
from statlearn.tables.table import Table
from statlearn.tables.values import Factor, Value, missing, raw


def _is_open(dtype: object) -> bool:
    """Only the rows can tell a categorical's levels, what objects are, or what a file with no values lacked."""
    return dtype in (object, "category") or str(dtype) == "null[pyarrow]"


def _form(value: Value) -> tuple[str, bool]:
    return kind_of(value), isinstance(value, Factor) and value.text


def check_declared(table: Table, schema: Table) -> None:
    declared = dict(zip(schema.names, schema.frame.dtypes, strict=True))
    for name, dtype in zip(table.names, table.frame.dtypes, strict=True):
        if name in declared and dtype != declared[name] and not _is_open(declared[name]):
            value = table.column(name)
            if _form(value) != _form(schema.column(name)) and not missing(value).all():
                raise DataError(
                    f"Dask declares column {name!r} as {declared[name]}, and it holds {dtype}. "
                    "Correct the meta= that made it, or convert it with .astype."
                )


def as_in_whole(part: pd.DataFrame, memory: TransformState, floats: Sequence[str]) -> pd.DataFrame:
    """With numbers as the floats or the text that other partitions' gaps or words would make them."""
    table = Table(part)
    part = part.copy(deep=False)
    for place, (name, dtype) in enumerate(zip(table.names, part.dtypes, strict=True)):
        if name in floats:
            column = part.iloc[:, place]
            if (np.abs(raw(table.column(name)).astype(float)) >= EXACT_INTEGERS).any():
                raise long_integers_error(name, column.max())
            part.isetitem(place, column.astype(float))
        elif (
            is_object_dtype(dtype)
            and memory.column_kinds.get(name) == "labels"
            and kind_of(table.column(name)) != "labels"
        ):
            part.isetitem(place, part.iloc[:, place].map(label_of, na_action="ignore"))
    return part


def partition_table(part: pd.DataFrame, schema: Table, memory: TransformState, floats: Sequence[str]) -> Table | None:
    """None for a partition without rows."""
    if not len(part):
        return None
    check_declared(Table(part), schema)
    return Table(as_in_whole(part, memory, floats), {}, schema.captured, schema.functions, closed=True)


def check_not_shifted(data: DaskFrame, schema: Table) -> None:
    """The sign of shifted columns is in the last one, which the formula may not use."""
    index = schema.index
    if (
        isinstance(index, pd.RangeIndex | pd.DatetimeIndex)
        or index.name is not None
        or schema.frame.dtypes.iloc[-1].kind != "f"
    ):
        return

    def signs(part: pd.DataFrame) -> tuple[bool, str | None]:
        return bool(part.iloc[:, -1].notna().any()), shifted_columns(part)

    last = Partitions.of(data, schema.names[-2:])
    first_partition = replace(last, parts=last.parts[:1], watched=())  # which nearly always settles it
    for parts in (first_partition, last):
        has_values, problem = parts.pooled(signs, by_field(operator.or_, lambda first, second: first or second))
        if has_values:
            return
    if problem is not None:
        raise DataError(problem)


def _labelled_columns(nodes: Sequence[Node]) -> set[str]:
    """Those whose values may become labels, where a float is spelled unlike an integer: 1e+05 and 100000."""
    calls = [(call, find_function(call.function)) for node in nodes for call in walk(node) if isinstance(call, Call)]
    return {
        name
        for call, function in calls
        if function is not None and (function.spells or function.relearning == "levels")
        for name in names_in(call)
    }


def _join_column(name: str, first: Value, second: Value) -> Value:
    if isinstance(first, Factor) and isinstance(second, Factor) and not first.text:
        second = spelled_like(second, first.levels)
        if first.ordered and list(first.levels) != list(second.levels):
            raise DataError(
                f"Column {name!r} is ordered as {listing(first.levels)} in one partition, and as "
                f"{listing(second.levels)} in another. Give it one order with .astype(pandas.CategoricalDtype(...))."
            )
    return join_digests(name, first, second)


def survey_columns(nodes: Sequence[Node], data: DaskFrame, schema: Table) -> tuple[TransformState, list[str]]:
    """The constants and each column's kind; and the integer columns that missing values turn into floats."""
    names = dict.fromkeys(name for node in nodes for name in names_in(node))
    known = CONSTANTS | schema.captured
    memory = TransformState(
        schema.fixed_states(),
        {name: known[name] for name in names if name in known and name not in schema},
        schema.functions,
    )
    columns = {name: schema.column(name) for name in names if name in schema}
    dtypes, labelled = dict(zip(schema.names, schema.frame.dtypes, strict=True)), _labelled_columns(nodes)
    unsure = [name for name in dtypes if name in columns and _is_open(dtypes[name])]
    whole = [name for name in dtypes if name in labelled and dtypes[name].kind in "iu"]

    def held(part: pd.DataFrame) -> tuple[dict[str, Value], set[str]] | None:
        if not len(part):
            return None
        table = Table(part)
        values = {name: table.column(name) for name in unsure}
        telling = {
            name: digest(value)
            for name, value in values.items()
            if (value.levels if isinstance(value, Factor) else not missing(value).all())
        }
        return telling, {name for name in whole if raw(table.column(name)).dtype.kind == "f"}

    def join(first: dict[str, Value], second: dict[str, Value]) -> dict[str, Value]:
        return (
            second | first | {name: _join_column(name, first[name], second[name]) for name in first if name in second}
        )

    found = Partitions.of(data, unsure + whole).pooled(held, by_field(join, operator.or_)) if unsure or whole else None
    values, floats = found or ({}, set())
    for name, value in (columns | values).items():
        memory.remember(name, value)
    return memory, sorted(floats)
