"""The data that a formula sees: the user's columns, and what was captured from the caller beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask, Matrix
from statlearn.base.errors import DataError, count, listing
from statlearn.tables.columns import column_value, is_series, python_value, without_dictionary
from statlearn.tables.values import Value, length, take

# Up to this many columns are read one by one, as views. More are read as one matrix.
FEW_COLUMNS = 200
_NO_COLUMNS = pd.DataFrame()


@dataclass(eq=False)
class Table:
    frame: pd.DataFrame
    extras: dict[str, Value] = field(default_factory=dict)  # other values with one entry per row
    captured: dict[str, Any] = field(default_factory=dict)  # the caller's constants
    functions: dict[str, Any] = field(default_factory=dict)  # the caller's functions
    has_columns: bool = True  # false when no data was given
    closed: bool = False  # a refit's table, which has all it needs and never looks at the caller
    converted: dict[str, Value] = field(default_factory=dict)
    name: str | None = None  # what the caller calls the data
    also_missing: dict[str, Mask] = field(default_factory=dict)  # rows that a search left out, by the column they lack
    settled: dict[str, Any] = field(default_factory=dict)  # what a resample takes as learned, by the text of the call
    # What the first fit decided about a response, such as its classes, for the refits on some of its rows to keep.
    decided: dict[str, Any] = field(default_factory=dict)
    partitioned: Any = None  # a Dask DataFrame, of which `frame` has only the columns

    @staticmethod
    def empty() -> "Table":
        return Table(_NO_COLUMNS, has_columns=False)

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, name: object) -> bool:
        return name in self.places or name in self.extras

    @property
    def index(self) -> pd.Index:
        return self.frame.index

    @cached_property
    def _labels(self) -> list[Any]:
        return self.frame.columns.tolist()

    @cached_property
    def names(self) -> list[str]:
        return list(map(str, self._labels))

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def row_label(self, row: int) -> Any:
        """As a plain Python value, for a message."""
        return self.index[[row]].tolist()[0]

    def _place(self, name: str) -> int:
        if len(self.places) < len(self.names) and (copies := self.names.count(name)) > 1:
            raise DataError(f"The data has {copies} columns named {name!r}. Rename or drop all but one.")
        return self.places[name]

    def column(self, name: str) -> Value:
        if name in self.extras:
            return self.extras[name]
        if (value := self.converted.get(name)) is None:
            value = self.converted[name] = column_value(name, self.frame[self._labels[self._place(name)]])
        return value

    @cached_property
    def plain_numbers(self) -> frozenset[str]:
        """The columns that numpy holds as floats or integers."""
        kinds = self.frame.dtypes.tolist()
        return frozenset(
            [
                name
                for name, kind in zip(self.names, kinds, strict=True)
                if isinstance(kind, np.dtype) and kind.kind in "fiu"
            ]
        )

    def numeric_columns(self, names: Sequence[str]) -> Matrix | None:
        """Many plain columns at once, one in each row, without pandas' cost for each. None where that gains nothing."""
        if (
            len(names) <= FEW_COLUMNS
            or not self.plain_numbers.issuperset(names)
            or not self.extras.keys().isdisjoint(names)
        ):
            return None
        places = np.array([self._place(name) for name in names])
        run = slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places
        return self.frame.iloc[:, run].to_numpy(float).T

    def copy(self, closed: bool = False) -> "Table":
        parts = dict(self.extras), dict(self.captured), dict(self.functions)
        return Table(
            self.frame,
            *parts,
            self.has_columns,
            closed,
            dict(self.converted),
            self.name,
            self.also_missing,
            self.settled,
            dict(self.decided),
            self.partitioned,
        )

    @staticmethod
    def of_values(values: dict[str, Value], rows: int) -> "Table":
        return Table(pd.DataFrame(index=pd.RangeIndex(rows)), values, closed=True)

    def take(self, rows: Index) -> "Table":
        extras, converted = (
            {name: take(value, rows) for name, value in held.items()} for held in (self.extras, self.converted)
        )
        return Table(
            self.frame.take(rows),
            extras,
            self.captured,
            self.functions,
            self.has_columns,
            True,
            converted,
            self.name,
            decided=self.decided,
        )

    def per_row(self, name: str, thing: Any) -> Value:
        """A vector from outside the data. One that has an index is matched by it, never by position."""
        if is_series(thing) and not thing.index.equals(self.index):
            matchable = thing.index.is_unique and self.index.isin(thing.index).all()
            if not matchable:
                absent = self.index[~self.index.isin(thing.index)]
                reason = f"lacks {listing(absent, 3, quote=False)}" if len(absent) else "repeats labels"
                raise DataError(
                    f"The index of {name} differs from the data's, and {reason}. "
                    "Give it the data's index, or pass its .to_numpy() to match by position."
                )
            thing = thing.reindex(self.index)
        value = python_value(name, thing)
        size = 1 if value is None else length(value)
        if value is None or size != len(self):
            raise DataError(
                f"{name} has {count(1 if size is None else size, 'value')}, and the data has {count(len(self), 'row')}."
            )
        return value

    def __getstate__(self) -> dict[str, Any]:
        kept = ("frame", "extras", "captured", "functions", "has_columns", "closed", "name", "also_missing", "settled")
        return {**{name: getattr(self, name) for name in (*kept, "decided", "partitioned")}, "converted": {}}


def is_partitioned(data: Any) -> bool:
    """Whether this is a Dask DataFrame, or a table that stands for one."""
    return data.partitioned is not None if isinstance(data, Table) else hasattr(type(data), "map_partitions")


def as_table(data: Any, kept: bool = True) -> Table:
    """A table that is not `kept` beyond the call needs no guard against later edits."""
    if is_partitioned(data):
        raise DataError(
            "This needs the rows in memory. Only lm, glm, glmnet, cv_glmnet, cv and predict work on a Dask DataFrame. "
            "Call its .compute(), on a .sample() if it is too large."
        )
    if isinstance(data, Table):
        return data.copy(data.closed)
    if data is None:
        return Table.empty()
    if isinstance(data, pd.DataFrame):
        # pandas copies on write, so later edits cannot reach a shallow copy.
        return Table(data.copy(deep=False) if kept else data)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, pd.Series):  # one row, as from data.iloc[i]
        return Table(pd.DataFrame([data.tolist()], [0 if data.name is None else data.name], data.index))
    library = type(data).__module__.partition(".")[0]
    if library == "polars" and hasattr(data, "to_pandas") and hasattr(data, "schema"):
        return Table(_from_polars(data))
    if library == "pyarrow" and hasattr(data, "schema"):
        if not data.schema.pandas_metadata:  # with it, a dictionary was a Categorical, whose order is meant
            data = type(data).from_arrays(list(map(without_dictionary, data.columns)), names=data.schema.names)
        return Table(data.to_pandas())
    way_out = " Call its .collect() first." if hasattr(data, "collect") else ""
    way_out = " Read a file with pandas.read_csv first." if isinstance(data, str) else way_out
    raise TypeError(
        f"The data must be a pandas, polars or Arrow table, or a dict of columns, not {type(data).__name__}.{way_out}"
    )


def _from_polars(data: Any) -> pd.DataFrame:
    import polars

    # A polars Categorical has no order of its own, and an Enum's order is no claim that its levels are ranked.
    frame = data.cast({polars.Categorical: polars.String}).to_pandas()
    for name, kind in data.schema.items():
        if isinstance(kind, polars.Enum):
            frame[name] = pd.Categorical(frame[name].astype(object), kind.categories.to_list())
    return frame


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    sizes = {name: len(column) for name, column in data.items() if pd.api.types.is_list_like(column)}
    if len(set(sizes.values())) > 1:
        found = listing((f"{name!r} has {size}" for name, size in sizes.items()), quote=False)
        raise DataError(f"The columns differ in length: {found}. Give each one value per row, or a single value.")
    index = next((column.index for column in data.values() if is_series(column)), None)
    table = Table(pd.DataFrame(index=pd.RangeIndex(max(sizes.values(), default=1)) if index is None else index))
    columns = {}
    for name, column in data.items():
        if getattr(column, "ndim", 1) == 2 or (is_series(column) and not column.index.equals(table.index)):
            value = table.per_row(repr(name), column)
            if column.ndim == 2:
                table.extras[str(name)] = value
                continue
        columns[name] = column.to_pandas().array if hasattr(column, "to_pandas") else column
    table.frame = pd.DataFrame(columns, index=table.index)
    return table
