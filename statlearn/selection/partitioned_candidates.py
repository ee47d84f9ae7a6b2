"""Fits to one Dask DataFrame as candidates: the rows that they have in common, and their refits to some of those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix
from statlearn.base.errors import DataError, collected_warnings, listing
from statlearn.formula.response import Response
from statlearn.inference.prediction import means_of
from statlearn.inference.scoring import Predict, observed_in
from statlearn.inference.training import NoRowsError
from statlearn.models.fit import Fit, live_call
from statlearn.models.model_call import ModelCall
from statlearn.models.search import Search
from statlearn.partitioned.fold_labels import CommonRows, complete_places
from statlearn.partitioned.partitioned_frame import (
    PartitionedFrame,
    Reader,
    RowsChangedError,
    schema_of,
    table_standing_for,
)
from statlearn.partitioned.partitioned_rows import PartitionedRows
from statlearn.partitioned.partitions import DaskFrame, is_same_frame
from statlearn.resampling.loop import Attempt
from statlearn.selection.candidates import BackTransform, Entrant, back_transformed
from statlearn.selection.same_target import check_same_kind, check_same_values, target_gaps
from statlearn.tables.table import Table

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Refitted:
    """What a worker needs to predict a candidate's held-out rows."""

    fit: Fit
    back_transform: BackTransform | None = None
    searched: Sequence[Reader] = ()  # of a search's candidates. A row that the search would not have had gets NaN.

    def predicted(self, table: Table, predict: Predict) -> Matrix:
        found = back_transformed(self.back_transform, predict(self.fit, table.copy()))
        if not self.searched:
            return found
        known, places = np.full(found.shape, np.nan), complete_places(self.searched, table.frame)
        known[places] = found[places]
        return known


@dataclass(frozen=True, eq=False, kw_only=True)
class PartitionedSearch(Search):
    """`repeat` makes the choice again on other rows, of which it reads these `columns`."""

    repeat: Callable[[DaskFrame], Refitted]
    columns: Sequence[str]

    def __reduce__(self) -> tuple[Any, ...]:
        # A fit that is sent to the workers, or pickled, leaves its data behind.
        return Search, (self.note,)


def is_on_dask(fit: Fit) -> bool:
    return isinstance(fit.training, PartitionedRows)


def attempt_on_partitions(job: Callable[[], Result], excused: type[Exception] = DataError) -> Attempt[Result]:
    """Only a fault in the data or the settings is excused. One in the cluster must not pass for it."""
    try:
        with collected_warnings() as messages:
            return Attempt(job(), None, messages)
    except (RowsChangedError, NoRowsError):
        raise
    except excused as error:
        return Attempt(None, str(error), [])


def refit_to(call: ModelCall, rows: DaskFrame) -> Fit:
    """With everything learned anew. The rows are all in any subset."""
    table = table_standing_for(rows)
    table.captured, table.functions = call.table.captured, call.table.functions
    table.decided, table.closed = dict(call.table.decided), True
    arguments = {name: value for name, value in call.arguments.items() if name != "subset"}
    return call.fitter(call.formula, table, **arguments)


@dataclass(frozen=True, eq=False)
class PartitionedCandidate(Entrant):
    @property
    def frame(self) -> PartitionedFrame:
        assert isinstance(self.source.training, PartitionedRows)
        return self.source.training.frame

    @property
    def columns(self) -> list[str]:
        """Those that its refits read."""
        search, inner = self.source.search, live_call(self.source).arguments.get("folds")
        searched = search.columns if isinstance(search, PartitionedSearch) else []
        return [*self.frame.columns, *searched, *([inner] if isinstance(inner, str) else [])]

    def refitted(self, rows: DaskFrame) -> Refitted:
        """Any search that chose it is repeated."""
        search = self.source.search
        if isinstance(search, PartitionedSearch):
            return replace(search.repeat(rows), back_transform=self.back_transform)
        return Refitted(refit_to(live_call(self.source), rows), self.back_transform)

    def truth(self, table: Table) -> Response:
        """Of complete rows, on the common scale."""
        response = observed_in(self.source, table)[0]
        return replace(response, y=self.on_common_scale(response.y))


def check_predicts_partitions(fit: Fit) -> None:
    """A model that cannot give one prediction per row says so now, and not in each fold."""
    means_of(fit, schema_of(live_call(fit).table))


def _check_one_frame(candidates: Sequence[PartitionedCandidate]) -> None:
    if held := [candidate.name for candidate in candidates if not is_on_dask(candidate.source)]:
        raise DataError(
            f"Some of the fits are to a Dask DataFrame, unlike {listing(held, 4)}, so their rows cannot be matched. "
            "Fit them all to the same one."
        )
    first, *others = candidates
    for other in others:
        if not is_same_frame(first.frame.tables.data, other.frame.tables.data):
            raise DataError(
                f"{first.name!r} and {other.name!r} are fitted to different Dask DataFrames, so their rows cannot be "
                "matched. Fit both to one frame that has all their columns, with subset= for any choice of rows."
            )


def _gaps(candidates: Sequence[PartitionedCandidate], part: pd.DataFrame) -> Matrix | None:
    table = Table(part)
    return target_gaps([candidate.truth(table) for candidate in candidates]) if len(part) else None


def common_partitions(candidates: Sequence[PartitionedCandidate], can_transform: bool = True) -> CommonRows:
    """The rows that all can use, once it is checked that they predict the same thing there."""
    _check_one_frame(candidates)
    for candidate in candidates:
        check_predicts_partitions(candidate.source)
    columns = [name for candidate in candidates for name in candidate.columns]
    common = CommonRows.of([candidate.frame for candidate in candidates], columns)
    if not common.size:
        raise DataError("The fits have no rows in common. Give them the same subset=.")
    if len(candidates) > 1:
        check_same_kind(candidates)
        check_same_values(candidates, common.parts().pooled(partial(_gaps, candidates), np.maximum), can_transform)
    return common
