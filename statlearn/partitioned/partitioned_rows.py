"""Training rows on Dask: how to read their response, and its totals."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from statlearn.base.arrays import Vector
from statlearn.base.errors import DataError
from statlearn.base.types import Grouping
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.model_frame import Dropped, ModelFrame, refuse_no_weight
from statlearn.formula.response import (
    NumericResponse,
    Response,
    ResponseSpec,
    binomial_spec,
    check_in_range,
    class_spec,
    count_fractions,
    labelled_response,
    response_of,
)
from statlearn.inference.grid_survey import reference_grid
from statlearn.inference.parts import Parts
from statlearn.inference.reference_grid import ReferenceGrid
from statlearn.inference.training import (
    GroupedParts,
    NoRowsError,
    Ranges,
    RowPair,
    SavedTraining,
    Training,
    TrainingRows,
)
from statlearn.partitioned.grouping_columns import GroupingColumns
from statlearn.partitioned.partitioned_frame import PartitionedFrame, Reader
from statlearn.partitioned.partitions import is_same_frame
from statlearn.partitioned.pooled_levels import pooled_distinct
from statlearn.solvers.families import Family
from statlearn.tables.values import Columns, Factor, Value, numbers


@dataclass(frozen=True)
class ResponseReader:
    response_spec: ResponseSpec
    family: Family | None  # none for classes

    def __call__(self, frame: ModelFrame) -> Response:
        response = self.response_spec.observe(response_of(frame)[1], frame.weights)
        if self.family is not None:
            check_in_range(self.response_spec.label, response.y, self.family)
        return response

    def rows(self, frame: ModelFrame) -> TrainingRows:
        return TrainingRows(frame, self.response_spec, self(frame))


def _rows_in(reader: Reader, blueprint: Blueprint, read: ResponseReader, part: pd.DataFrame) -> TrainingRows | None:
    table = reader.table(part)
    frame = None if table is None else reader.frame(blueprint, table)
    return None if frame is None else read.rows(frame)


@dataclass(frozen=True, eq=False)
class PartitionedRows:
    """The rows that a model is fitted to, which stay on Dask's workers."""

    frame: PartitionedFrame
    read: ResponseReader
    nobs: int
    total_weight: float
    fractions: int  # the rows whose count is not whole
    is_weighted: bool

    @property
    def blueprint(self) -> Blueprint:
        return self.frame.blueprint

    @property
    def response_spec(self) -> ResponseSpec:
        return self.read.response_spec

    @property
    def dropped(self) -> Dropped:
        return self.frame.dropped

    @property
    def size(self) -> int:
        return self.frame.size

    @property
    def ranges(self) -> Ranges:
        return self.frame.ranges

    @cached_property
    def grid(self) -> ReferenceGrid:
        return reference_grid(self.blueprint, self.frame.frames)

    def parts(self) -> Parts[TrainingRows]:
        return self.frame.frames.then(self.read.rows)

    def reading(self) -> Callable[[pd.DataFrame], TrainingRows | None]:
        """From a partition to its training rows, if it has any."""
        return partial(_rows_in, self.frame.reader, self.blueprint, self.read)

    def grouped_parts(self, argument: str, given: Grouping, in_order: bool = True) -> GroupedParts:
        read, labels = self.reading(), GroupingColumns.learned(argument, given, self.frame.tables, in_order)

        def with_labels(part: pd.DataFrame) -> tuple[TrainingRows, list[Value]] | None:
            rows = read(part)
            return None if rows is None else (rows, labels.read(part, rows.frame.positions))

        parts = self.frame.tables.with_columns(labels.columns).then(with_labels)
        return GroupedParts(parts, labels.names, list(map(len, labels.ways)))

    def paired_parts(self, other: Training) -> Parts[RowPair]:
        if not (isinstance(other, PartitionedRows) and is_same_frame(self.frame.tables.data, other.frame.tables.data)):
            raise DataError("Fits to a Dask DataFrame can be tested against each other only if it is the same frame.")
        readings = self.reading(), other.reading()

        def paired(part: pd.DataFrame) -> RowPair | None:
            first, second = (read(part) for read in readings)
            if first is None and second is None:
                return None
            # A Dask DataFrame's index may repeat, so it is the positions that tell.
            if first is None or second is None or not np.array_equal(first.frame.positions, second.frame.positions):
                raise DataError("The models have different rows, so no test can compare them.")
            return first, second

        return self.frame.tables.beside(other.frame.tables).then(paired)

    def in_memory(self) -> NoReturn:
        raise NoRowsError(
            "This needs the training rows, and a fit to a Dask DataFrame does not hold them. It has what sums over the "
            "rows can give, such as summary, robust and clustered errors, anova, drop1, "
            'confint(method="wald"), emmeans, avg_slopes, predict, cv and save. '
            "For the rest, fit to the .compute() of the data or of a sample."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # A fit that is sent to the workers, or pickled, leaves its data behind.
        return SavedTraining, tuple(vars(SavedTraining.of(self, None, None)).values())


def _response_spec(frame: PartitionedFrame, family: Family | None) -> ResponseSpec:
    label, value = labelled_response(frame.blueprint.terms, frame.response_digest)
    if isinstance(value, Columns) and len(value.values) > 1 and family is not None and family.is_gaussian:
        raise DataError(
            f"{label} has {len(value.values)} columns, and a fit to a Dask DataFrame takes one response. "
            "Fit each on its own, or fit to the .compute() of the data or of a sample."
        )
    if family is None:
        if not isinstance(value, Factor):
            value = pooled_distinct(label, frame.frames, lambda part: [part.response])[0]
        return class_spec(label, value)
    if not family.is_binomial:
        return NumericResponse(label)
    if isinstance(value, np.ndarray):
        has_shares = frame.frames.pooled(lambda part: not np.isin(numbers(part.response), (0, 1)).all(), operator.or_)
        value = np.array([0.5 if has_shares else 0.0])
    return binomial_spec(label, value)


def partitioned_rows(frame: PartitionedFrame, family: Family | None) -> PartitionedRows:
    """This checks every row's response."""
    read = ResponseReader(_response_spec(frame, family), family)

    def totals(part: ModelFrame) -> Vector:
        response = read(part)
        fractions = 0 if family is None else count_fractions(response, family)
        return np.array([response.nobs, response.total_weight, fractions, response.weights is not None])

    nobs, total_weight, fractions, weighted_parts = frame.frames.pooled(totals)
    if not total_weight and frame.spec.weights is None:
        raise DataError(f"The response {read.response_spec.label} counts no trials at all.")
    refuse_no_weight(total_weight)
    return PartitionedRows(frame, read, int(nobs), float(total_weight), int(fractions), bool(weighted_parts))
