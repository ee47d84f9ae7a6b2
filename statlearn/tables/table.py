"""The data that a formula sees: the user's columns, and what was captured from the caller beside them."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask, Matrix
from statlearn.base.errors import DataError, count, listing
from statlearn.base.threads import thread_map
from statlearn.tables.columns import column_value, is_series, long_integer_labels, python_value
from statlearn.tables.conversion import as_series, from_arrow, from_polars, library_of
from statlearn.tables.fingerprints import Fingerprint, fingerprint
from statlearn.tables.sparse import (
    check_can_fill,
    filled,
    from_sparse_columns,
    holds_sparse_numbers,
    is_sparse_matrix,
    leaves_out_zeros,
)
from statlearn.tables.values import Columns, SparseColumns, Value, length, raw, take

# Up to this many columns are read one by one, as views. More are read as one matrix.
FEW_COLUMNS = 200
# Up to this many values are copied, which takes a small part of a fit's time. More get a fingerprint.
COPIED_CELLS = 250_000
_ROWS_FOR_THREADS = 200_000
RESPONSE_STATES = "response states"  # a key of Table.decided
_NO_COLUMNS = pd.DataFrame()


@dataclass(eq=False)
class Table:
    frame: pd.DataFrame
    extras: dict[str, Value] = field(default_factory=dict)  # other values with one entry per row
    captured: dict[str, Value | None] = field(default_factory=dict)  # the caller's constants
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)  # the caller's functions
    has_columns: bool = True  # false when no data was given
    closed: bool = False  # a refit's table, which has all it needs and never looks at the caller
    converted: dict[str, Value] = field(default_factory=dict)  # the frame's columns that have been read
    name: str | None = None  # what the caller calls the data
    also_missing: dict[str, Mask] = field(default_factory=dict)  # rows that a search left out, by the column they lack
    settled: dict[str, Any] = field(default_factory=dict)  # what a resample takes as learned, by the text of the call
    # What the first fit decided about a response, such as its classes, for the refits on some of its rows to keep.
    decided: dict[str, Any] = field(default_factory=dict)
    partitioned: Any = None  # a Dask DataFrame, of which `frame` has only the columns
    borrowed: bool = False  # the frame was too large to copy, so the caller can still edit its values
    # Of the borrowed columns that a fit uses: of each one alone, or of many that were read as a matrix.
    fingerprints: dict[tuple[str, ...], Fingerprint | None] = field(default_factory=dict)  # None once it has changed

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
    def _labels(self) -> list[Hashable]:
        return self.frame.columns.tolist()

    @cached_property
    def names(self) -> list[str]:
        return list(map(str, self._labels))

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def row_label(self, row: int) -> Hashable:
        """As a plain Python value, for a message."""
        return self.index[[row]].tolist()[0]

    def _place(self, name: str) -> int:
        if len(self.places) < len(self.names) and (copies := self.names.count(name)) > 1:
            raise DataError(f"The data has {copies} columns named {name!r}. Rename or drop all but one.")
        return self.places[name]

    def _series(self, name: str) -> pd.Series:
        return self.frame[self._labels[self._place(name)]]

    def stored(self, name: str) -> Value:
        """The column, which may be a sparse matrix."""
        return self.extras[name] if name in self.extras else self.column(name)

    def column(self, name: str) -> Value:
        if name in self.extras:
            value = self.extras[name]
            return filled(name, value) if type(value) is SparseColumns else value
        if name not in self.converted:
            series = self._series(name)
            if isinstance(series.dtype, pd.SparseDtype):
                way_out = "They stay sparse only as terms by themselves, with the dtype pandas.SparseDtype(float, 0)."
                check_can_fill(f"sparse columns such as {name!r}", (len(self.converted) + 1) * len(self), way_out)
            self.converted[name] = column_value(name, series)
        return self.converted[name]

    def column_for_levels(self, name: str) -> Value:
        """The column, with any integers that are too long for floats written out as labels."""
        value = self.column(name)
        if name in self.extras or not isinstance(value, np.ndarray) or value.dtype.kind != "f":
            return value
        return long_integer_labels(self._series(name), value) or value

    def narrow_float_type(self, name: str) -> np.dtype | None:
        """The column's type, if it holds floats of less than double precision."""
        if name not in self.places:
            return None
        dtype = self._series(name).dtype
        dtype = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))  # nullable, Arrow or sparse
        return dtype if dtype in (np.float16, np.float32) else None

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

    @cached_property
    def sparse_numbers(self) -> frozenset[str]:
        """The columns that pandas holds as numbers without their zeros."""
        return frozenset(itertools.compress(self.names, map(holds_sparse_numbers, self.frame.dtypes.tolist())))

    @cached_property
    def without_zeros(self) -> frozenset[str]:
        """Those and the sparse logical columns, which new data may have where a fit had numbers."""
        return frozenset(itertools.compress(self.names, map(leaves_out_zeros, self.frame.dtypes.tolist())))

    def numeric_columns(self, names: Sequence[str]) -> Columns | SparseColumns | None:
        """Many plain or sparse columns at once, without pandas' cost for each. None where that gains nothing."""
        is_plain = len(names) > FEW_COLUMNS and self.plain_numbers.issuperset(names)
        if not (is_plain or self.without_zeros.issuperset(names)) or not self.extras.keys().isdisjoint(names):
            return None
        value = self._together(names)
        if self.borrowed and tuple(names) not in self.fingerprints:
            self.fingerprints[tuple(names)] = fingerprint(_entries(value))
        return value

    def _together(self, names: Sequence[str]) -> Columns | SparseColumns:
        places = np.array([self._place(name) for name in names])
        run = slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places
        if names[0] in self.without_zeros:
            return from_sparse_columns([column.array for _, column in self.frame.iloc[:, run].items()])
        return Columns(self.frame.iloc[:, run].to_numpy(float).T)

    def guard(self, names: Iterable[str]) -> None:
        """Keep later edits to these columns from a fit: by copies if they are small, and else by fingerprints."""
        if not self.borrowed:
            return
        columns = {name: self.column(name) for name in names if name in self.places and name not in self.extras}
        shared = {}
        for name, value in columns.items():
            if isinstance(value, np.ndarray) and not value.flags.owndata and (name,) not in self.fingerprints:
                if len(columns) * len(self) <= COPIED_CELLS or name in self.sparse_numbers:
                    self.converted[name] = value.copy()
                else:
                    shared[name,] = value
        each = thread_map if len(self) > _ROWS_FOR_THREADS else map
        self.fingerprints.update(zip(shared, each(fingerprint, list(shared.values())), strict=True))

    def fixed_states(self) -> dict[str, Any]:
        """What a fit to this table must take as learned already, by the text of the call."""
        return self.settled | (self.decided.get(RESPONSE_STATES, {}) if self.closed else {})

    def known_finite(self, *names: str) -> bool:
        """Whether a fingerprint has already shown that these columns have no missing or infinite value."""
        found = self.fingerprints.get(names)
        return found is not None and found.all_finite and self.extras.keys().isdisjoint(names)

    def _changed_columns(self) -> list[tuple[str, ...]]:
        def now(names: tuple[str, ...]) -> Matrix:
            if len(names) > 1 or names[0] in self.without_zeros:
                return _entries(self._together(names))
            return raw(column_value(names[0], self._series(names[0])))

        return [names for names, before in self.fingerprints.items() if fingerprint(now(names)) != before]

    def check_unchanged(self) -> None:
        """Refuse to go on if a column that a fit uses has been edited since."""
        if self.fingerprints and (changed := self._changed_columns()):
            names = changed[0]
            which = f"Column {names[0]!r}" if len(names) == 1 else f"One of the columns {listing(names, 3)}"
            raise DataError(
                f"{which} was changed in place after the model was fitted, and the data is too large for the fit to "
                "have kept a copy. Fit the model again, to data.copy() if the data will be edited."
            )

    def copy(self, closed: bool = False) -> "Table":
        return replace(
            self,
            extras=dict(self.extras),
            captured=dict(self.captured),
            functions=dict(self.functions),
            closed=closed,
            converted=dict(self.converted),
            decided=dict(self.decided),
            fingerprints=dict(self.fingerprints),
        )

    @staticmethod
    def of_values(values: dict[str, Value], rows: int) -> "Table":
        return Table(pd.DataFrame(index=pd.RangeIndex(rows)), values, closed=True)

    def take(self, rows: Index) -> "Table":
        self.check_unchanged()
        return Table(
            self.frame.take(rows),
            {name: take(value, rows) for name, value in self.extras.items()},
            self.captured,
            self.functions,
            self.has_columns,
            closed=True,
            converted={name: take(value, rows) for name, value in self.converted.items()},
            name=self.name,
            decided=self.decided,
            borrowed=self.borrowed,
        )

    def aligned(self, name: str, series: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
        """Matched to the table's rows by its index, never by position."""
        if series.index.equals(self.index):
            return series
        if not (series.index.is_unique and self.index.isin(series.index).all()):
            absent = self.index[~self.index.isin(series.index)]
            reason = f"lacks {listing(absent, 3, quote=False)}" if len(absent) else "repeats labels"
            raise DataError(
                f"The index of {name} differs from the data's, and {reason}. "
                "Give it the data's index, or pass its .to_numpy() to match by position."
            )
        return series.reindex(self.index)

    def per_row(self, name: str, thing: object) -> Value:
        """A vector from outside the data, with one value for each row."""
        value = python_value(name, self.aligned(name, thing) if is_series(thing) else thing)
        size = 1 if value is None else length(value)
        if value is None or size != len(self):
            raise DataError(
                f"{name} has {count(1 if size is None else size, 'value')}, and the data has {count(len(self), 'row')}."
            )
        return value

    def __getstate__(self) -> dict[str, Any]:
        state = {part.name: getattr(self, part.name) for part in fields(self)}
        # Columns can be read again from the frame, unless it is borrowed and they are the copies that guard against it.
        copies = {name: value for name, value in self.converted.items() if (name,) not in self.fingerprints}
        state["converted"] = copies if self.borrowed else {}
        # Another machine may round a fingerprint differently, so only the verdicts travel.
        state["fingerprints"] = dict.fromkeys(self._changed_columns())
        return state


def _entries(value: Columns | SparseColumns) -> Matrix:
    return value.values if isinstance(value, Columns) else value.matrix.data


def is_partitioned(data: object) -> bool:
    """Whether this is a Dask DataFrame, or a table that stands for one."""
    return data.partitioned is not None if isinstance(data, Table) else hasattr(type(data), "map_partitions")


def as_table(data: object, kept: bool = True) -> Table:
    """A table that is not `kept` beyond the call needs no guard against later edits."""
    if is_partitioned(data):
        raise DataError(
            "This needs the rows in memory. Only lm, aov, glm, gam, glmnet and cv_glmnet are fitted to a Dask "
            "DataFrame, and only predict, score and roc take one as new data. "
            "Call its .compute(), on a .sample() if it is too large."
        )
    if isinstance(data, Table):
        data.check_unchanged()
        return data.copy(data.closed)
    if data is None:
        return Table.empty()
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if isinstance(data, pd.Series):  # one row, as from data.iloc[i]
        return Table(pd.DataFrame([data.tolist()], [0 if data.name is None else data.name], data.index))
    frame = _as_frame(data)
    if not kept:
        return Table(frame)
    # pandas 3 keeps its own edits from a shallow copy, but not those made to an array behind the frame.
    is_small = frame.size <= COPIED_CELLS
    return Table(frame.copy(deep=is_small), borrowed=not is_small)


def _as_frame(data: object) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if library_of(data) == "polars" and hasattr(data, "get_columns"):
        return from_polars(data)
    if library_of(data) == "pyarrow" and hasattr(data, "schema"):
        return from_arrow(data)
    way_out = ""
    if isinstance(data, str):
        way_out = " Read a file with pandas.read_csv first."
    elif is_sparse_matrix(data) or isinstance(data, np.ndarray):
        way_out = ' Give a matrix the name that it has in the formula, as in {"x": matrix}.'
    elif hasattr(data, "collect"):
        way_out = " Call its .collect() first."
    raise TypeError(
        f"The data must be a pandas, polars or Arrow table, or a dict of columns, not {type(data).__name__}.{way_out}"
    )


def row_count(thing: Any) -> int:
    return thing.shape[0] if is_sparse_matrix(thing) else len(thing)


def _from_mapping(data: Mapping[Hashable, Any]) -> Table:
    sizes = {name: row_count(column) for name, column in data.items() if pd.api.types.is_list_like(column)}
    if len(set(sizes.values())) > 1:
        found = listing((f"{name!r} has {size}" for name, size in sizes.items()), quote=False)
        raise DataError(f"The columns differ in length: {found}. Give each one value per row, or a single value.")
    index = next((column.index for column in data.values() if is_series(column)), None)
    table = Table(pd.DataFrame(index=pd.RangeIndex(max(sizes.values(), default=1)) if index is None else index))
    columns = {}
    for name, column in data.items():
        if is_sparse_matrix(column):
            table.extras[str(name)] = table.per_row(str(name), column)
        elif getattr(column, "ndim", 1) > 1:
            try:
                table.extras[str(name)] = table.per_row(repr(name), column)
            except DataError:
                if is_series(column):
                    raise
                columns[name] = list(column)  # no matrix of numbers, which matters only if the formula uses it
        elif is_series(column):
            columns[name] = table.aligned(repr(name), column)
        else:
            columns[name] = as_series(column).set_axis(table.index) if _needs_converting(column) else column
    table.frame = pd.DataFrame(columns, index=table.index)
    return table


def _needs_converting(column: object) -> bool:
    """Whether pandas might read a vector wrongly, as it does a polars factor or long integers beside a None."""
    if isinstance(column, list | tuple):
        kinds = set(map(type, column))
        return len(kinds) > 1 and not kinds.isdisjoint([int, np.int64])
    return isinstance(column, np.ma.MaskedArray) or library_of(column) in ("polars", "pyarrow")
