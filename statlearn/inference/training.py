"""What a fit knows of its training rows: the rows themselves, or what a saved model keeps of them."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NoReturn, Protocol

import numpy as np

from statlearn.base.arrays import Index
from statlearn.base.types import Grouping
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.formula.checking import training_ranges
from statlearn.formula.groupings import Groups, read_groupings
from statlearn.formula.model_frame import Dropped, ModelFrame
from statlearn.formula.response import Response, ResponseSpec
from statlearn.inference.grid_survey import reference_grid
from statlearn.inference.parts import OnePart, Parts
from statlearn.inference.reference_grid import ReferenceGrid, predictor_names
from statlearn.tables.table import Table
from statlearn.tables.values import Value, take

Ranges = dict[str, tuple[float, float]]
RowPair = tuple["TrainingRows", "TrainingRows"]


class NoRowsError(ValueError):
    """A verb needs training rows that the fit does not hold. A DataError would pass for one failed fit."""


@dataclass(frozen=True, eq=False)
class GroupedParts:
    """The training rows, with the columns that an argument such as cluster= names."""

    parts: "Parts[tuple[TrainingRows, list[Value]]]"
    names: list[str | None]  # of each way of grouping
    widths: list[int]  # how many of the columns each way combines

    def by_way(self, columns: Sequence[Value]) -> list[Sequence[Value]]:
        return [columns[end - width : end] for width, end in zip(self.widths, accumulate(self.widths), strict=True)]


class Training(Protocol):
    """Rows in memory, rows on Dask, or a saved model's record of them."""

    @property
    def blueprint(self) -> Blueprint: ...

    @property
    def response_spec(self) -> ResponseSpec: ...

    @property
    def nobs(self) -> int: ...

    @property
    def size(self) -> int:
        """The number of rows, with those of zero weight."""

    @property
    def total_weight(self) -> float: ...

    @property
    def dropped(self) -> Dropped: ...

    @property
    def ranges(self) -> Ranges | None:
        """The least and greatest value of each numeric predictor."""

    @property
    def grid(self) -> ReferenceGrid | None: ...

    def parts(self) -> "Parts[TrainingRows]":
        """For a verb that needs only sums over the rows."""

    def grouped_parts(self, argument: str, given: Grouping, in_order: bool = True) -> GroupedParts:
        """The same with each row's groups. On Dask, it takes a pass to put categories `in_order`."""

    def paired_parts(self, other: "Training") -> Parts[RowPair]:
        """Each part as this fit reads it, and as another does."""

    def in_memory(self) -> "TrainingRows":
        """The rows, or a NoRowsError that says why they are not there."""


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """The rows that a model is fitted to, in memory."""

    frame: ModelFrame
    response_spec: ResponseSpec
    response: Response

    @property
    def blueprint(self) -> Blueprint:
        return self.frame.blueprint

    @cached_property
    def nobs(self) -> int:
        return self.response.nobs

    @property
    def size(self) -> int:
        return len(self)

    @cached_property
    def total_weight(self) -> float:
        return self.response.total_weight

    @property
    def dropped(self) -> Dropped:
        return self.frame.dropped

    @cached_property
    def ranges(self) -> Ranges:
        return training_ranges(self.in_memory().frame)

    @cached_property
    def grid(self) -> ReferenceGrid:
        return reference_grid(self.blueprint, OnePart(self.in_memory().frame))

    def parts(self) -> "Parts[TrainingRows]":
        return OnePart(self.in_memory())

    def grouped_parts(self, argument: str, given: Grouping, in_order: bool = True) -> GroupedParts:
        ways = self.in_memory().groupings(argument, given)
        return GroupedParts(OnePart((self, [way.values for way in ways])), [way.name for way in ways], [1] * len(ways))

    def paired_parts(self, other: Training) -> Parts[RowPair]:
        return OnePart((self.in_memory(), other.in_memory()))

    def in_memory(self) -> "TrainingRows":
        self.frame.check_unchanged()
        return self

    def __len__(self) -> int:
        return self.frame.design.n

    @property
    def table(self) -> Table:
        """The data's own columns, in just these rows."""
        frame = self.frame
        return frame.spec.table if frame.rows is None else frame.spec.table.take(frame.rows)

    def groupings(self, argument: str, given: Grouping) -> list[Groups]:
        """Each way of grouping these rows. Labels may be one for each of the data's rows, or for each of these."""
        frame = self.frame
        if not isinstance(given, str) and isinstance(given, Sized) and len(given) == len(self) != len(frame.spec.table):
            return read_groupings(self.table, argument, given)
        ways = read_groupings(frame.spec.table, argument, given)
        return ways if frame.rows is None else [Groups(way.name, take(way.values, frame.rows)) for way in ways]

    def as_new(self) -> NewRows:
        return NewRows(self.frame.design, self.frame.offset, None, len(self), self.frame.specials)

    def with_weight(self) -> "TrainingRows | None":
        """Without the rows of zero weight, which may hold anything, since the fit never saw them."""
        if self.nobs == len(self):
            return self
        used = np.flatnonzero(self.response.row_weights)
        return self.resampled(used, self.table.take(used)) if len(used) else None

    def resampled(self, rows: Index, table: Table) -> "TrainingRows":
        """Some of the rows under the same blueprint, as if `table`, which holds just those, had been the data."""
        frame = self.frame.take(rows)
        frame = replace(frame, spec=replace(frame.spec, table=table, subset=None), rows=None)
        return TrainingRows(frame, self.response_spec, self.response.take(rows))


@dataclass(frozen=True, eq=False)
class SavedTraining:
    """What is left of the training rows in a saved model."""

    blueprint: Blueprint
    response_spec: ResponseSpec
    nobs: int
    total_weight: float
    dropped: Dropped
    ranges: Ranges | None
    grid: ReferenceGrid | None

    def __post_init__(self) -> None:
        """A grid from a damaged file must fail as it is loaded, and not when it is used."""
        if self.grid is not None and (lacking := set(predictor_names(self.blueprint)) - set(self.grid.predictors)):
            raise ValueError(f"the reference grid lacks {min(lacking)}")

    @staticmethod
    def of(training: Training, ranges: Ranges | None, grid: ReferenceGrid | None) -> "SavedTraining":
        return SavedTraining(
            training.blueprint,
            training.response_spec,
            training.nobs,
            training.total_weight,
            replace(training.dropped, gaps={}),
            ranges,
            grid,
        )

    @property
    def size(self) -> int:
        return self.dropped.of - self.dropped.rows

    def paired_parts(self, other: Training) -> NoReturn:
        self.in_memory()

    def parts(self) -> NoReturn:
        self.in_memory()

    def grouped_parts(self, argument: str, given: Grouping, in_order: bool = True) -> NoReturn:
        self.in_memory()

    def in_memory(self) -> NoReturn:
        raise NoRowsError(
            "This needs the training rows, which a loaded model does not have. Fit the model to its data again."
        )
