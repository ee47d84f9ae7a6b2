"""Folds of a partitioned frame, and scores from sums of losses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, suggestion
from statlearn.formula.model_frame import ModelFrame
from statlearn.partitioned.checksums import FirstPasses, RowsChangedError
from statlearn.partitioned.partitioned_frame import PartitionedFrame, Reader, schema_of
from statlearn.partitioned.partitions import DaskFrame, Partitions
from statlearn.partitioned.pooled_levels import pooled_distinct
from statlearn.partitioned.ranking import class_totals, pooled_areas
from statlearn.resampling.folds import Folding, Holdout, Plan, check_scheme, random_plan
from statlearn.resampling.losses import Loss
from statlearn.resampling.scheme import Resampling, labelled_plan
from statlearn.resampling.scores import Scores
from statlearn.tables.levels import as_factor, level_codes, spelled_like
from statlearn.tables.table import Table
from statlearn.tables.values import Value, missing

MOST_FOLDS = 100
_BYTES_TO_DRAW_A_ROW = 48


def fold_column(repeat: int) -> str:
    return f"(fold {repeat})"


@dataclass(frozen=True, eq=False)
class Folded:
    """The complete rows as a Dask DataFrame, with a column of folds for each repeat."""

    plan: Folding
    data: DaskFrame

    @property
    def columns(self) -> list[str]:
        return [fold_column(repeat) for repeat in range(self.plan.repeats)]

    def parts(self) -> Partitions:
        """The refits have watched the other columns for changes."""
        names = list(map(str, self.data.columns))
        return Partitions.of(self.data, names, unused=set(names).difference(self.columns))

    def side(self, repeat: int, fold: int, held_out: bool) -> DaskFrame:
        chosen = (self.data[fold_column(repeat)] == fold) == held_out
        return self.data[chosen].drop(columns=self.columns)


def _complete(readers: Sequence[Reader], part: pd.DataFrame) -> pd.DataFrame:
    for reader in readers:
        part = part if (complete := reader.complete(part)) is None else complete
    return part


def complete_places(readers: Sequence[Reader], part: pd.DataFrame) -> Index:
    """Where the rows are that all the readers use."""
    return _complete(readers, part.reset_index(drop=True)).index.to_numpy()


def _with_labels(labels: Index, part: pd.DataFrame) -> pd.DataFrame:
    if labels.shape[1] != len(part):
        raise RowsChangedError
    return part.assign(**{fold_column(repeat): own for repeat, own in enumerate(labels)})


def _given(complete: Partitions, name: str) -> tuple[Plan, list[Any]]:
    def labels(part: pd.DataFrame) -> list[Value]:
        if gaps := int(missing(column := Table(part).column(name)).sum()):
            raise DataError(f"folds={name!r} is missing in {count(gaps, 'row')}. Fill them in, or leave them out.")
        return [column]

    occupied = complete.then(lambda part: part if len(part) else None)
    codes, names = level_codes(pooled_distinct(f"folds={name!r}", occupied, labels)[0])

    def attach(part: pd.DataFrame) -> pd.DataFrame:
        own = spelled_like(as_factor(Table(part).column(name)), names).recoded(names).codes
        return _with_labels(own[None].astype(np.int8), part)

    return labelled_plan(codes, names), [attach] * len(complete.parts)


def _drawn(complete: Partitions, size: int, folds: object, repeats: int, seed: int) -> tuple[Plan, list[Any]]:
    """The folds that the whole frame would get in memory, sent to the workers at one byte a row."""
    plan, sizes = random_plan(size, folds, repeats, seed, None, None), complete.each(len)
    if sum(sizes) != size:
        raise RowsChangedError
    shares = np.split(plan.labels.astype(np.int8), np.cumsum(sizes)[:-1], axis=1)
    return plan, [partial(_with_labels, labels) for labels in shares]


def check_folds_suit_partitions(scheme: Resampling, schema: Table) -> None:
    folds, repeats, strata, groups, _ = scheme
    check_scheme(folds, repeats, strata is not None, groups is not None)
    is_column = isinstance(folds, str) and folds in schema
    if (
        strata is not None
        or groups is not None
        or not (is_column or isinstance(folds, int | float | np.integer | Holdout))
    ):
        hint = suggestion(folds, schema.names) if isinstance(folds, str) and not is_column else ""
        raise ValueError(
            "On a Dask DataFrame, folds is a number, holdout() or the name of a column, without strata= or groups=. "
            f"For other folds, put their labels in a column.{hint}"
        )


@dataclass(frozen=True, eq=False)
class CommonRows:
    """The rows of a Dask DataFrame that each of some fits can use, in the columns that their refits need."""

    source: Partitions
    frames: Sequence[PartitionedFrame]
    columns: Sequence[str]
    size: int

    @staticmethod
    def of(frames: Sequence[PartitionedFrame], columns: Sequence[str]) -> "CommonRows":
        first_passes = reduce(FirstPasses.joined, (frame.tables.first_passes for frame in frames))
        source = replace(frames[0].tables, first_passes=first_passes)
        common = CommonRows(source, frames, columns, frames[0].size)
        others_have_all = all(not frame.dropped.rows and frame.spec.subset is None for frame in frames[1:])
        return common if others_have_all else replace(common, size=common.parts().pooled(len))

    def among(self, rows: DaskFrame) -> "CommonRows":
        """Those in a part of the data, such as a fold's training rows."""
        common = replace(self, source=Partitions.of(rows, self.frames[0].columns))
        return replace(common, size=common.parts().pooled(len))

    @property
    def readers(self) -> list[Reader]:
        return [frame.reader for frame in self.frames]

    def parts(self) -> Partitions:
        """A data frame for each partition, which may be empty."""
        watched = tuple(dict.fromkeys(columns for frame in self.frames for columns in frame.tables.watched))
        parts = replace(self.source.with_columns(self.columns), watched=watched)
        return parts.then(partial(_complete, self.readers))

    def like(self) -> pd.DataFrame:
        like = schema_of(self.source.data).frame
        return like[[name for name in like.columns if str(name) in self.columns]]

    def frame(self) -> DaskFrame:
        parts = self.parts()
        return parts.as_frame([pd.DataFrame] * len(parts.parts), self.like())

    def split(self, scheme: Resampling) -> Folded:
        check_folds_suit_partitions(scheme, schema_of(self.source.data))
        folds, repeats, size = scheme.folds, scheme.repeats, self.size
        if isinstance(folds, str):
            rows = replace(self, columns=[*self.columns, folds])
            plan, attach = _given(complete := rows.parts(), folds)
        else:
            needed = _BYTES_TO_DRAW_A_ROW * size * repeats
            self.frames[0].blueprint.check_memory(needed, "Drawing folds, unlike a column of them,")
            rows = self
            plan, attach = _drawn(complete := rows.parts(), size, folds, repeats, scheme.seed)
        if plan.folds > MOST_FOLDS:
            raise ValueError(f"There are {plan.folds:,} folds, and the limit on a Dask DataFrame is {MOST_FOLDS}.")
        like = _with_labels(np.zeros((repeats, 0), np.int8), rows.like())
        folding = Folding(names=plan.names, description=plan.description, repeats=repeats, rows=size)
        return Folded(folding, complete.as_frame(attach, like))


def split_partitions(frame: PartitionedFrame, scheme: Resampling) -> Folded:
    return CommonRows.of([frame], frame.columns).split(scheme)


def plan_of(folding: Folding, part: pd.DataFrame) -> Plan:
    """For one partition of folded rows. Its count of `rows` is still that of all partitions."""
    labels = [part[fold_column(repeat)].to_numpy(np.int64) for repeat in range(folding.repeats)]
    return Plan(labels=np.array(labels), **vars(folding))


def folds_of(frame: ModelFrame, repeat: int) -> Index:
    return frame.spec.table.frame[fold_column(repeat)].to_numpy(np.int64)[frame.positions]


def _loss_sums(loss: Loss, y: Vector, predicted: Matrix, weights: Vector | None) -> Matrix:
    """For each candidate: the rows that count, their weight, and the weighted sums of the loss and its square."""
    assert loss.per_row is not None
    if not len(y):  # which a loss of the user's need not expect
        return np.zeros((4, len(predicted)))
    weights = np.ones(len(y)) if weights is None else weights
    losses = np.where(weights > 0, loss.per_row(y, predicted), 0)
    losses[np.isnan(losses)] = loss.worst
    sums = np.count_nonzero(weights), weights.sum(), losses @ weights, losses**2 @ weights
    return np.array(np.broadcast_arrays(*sums))


def pooled_loss_sums(loss: Loss, parts: Partitions) -> Matrix:
    """The loss sums of each fold. A part has, for each, the truth and candidates x rows of predictions."""
    if loss.per_row is not None:
        return parts.pooled(lambda folds: np.array([_loss_sums(loss, own.y, p, own.weights) for own, p in folds]))
    sizes = parts.pooled(lambda folds: np.array([[own.nobs, own.total_weight] for own, _ in folds]))
    rows, weights = sizes[:, :1], sizes[:, 1:]
    totals = parts.then(lambda folds: [class_totals(own, one) for own, p in folds for one in p])
    areas = pooled_areas(totals).reshape(len(rows), -1)
    return np.stack(np.broadcast_arrays(rows, weights, areas * weights, 0), axis=1)


@np.errstate(all="ignore")
def scores_from(loss: Loss, plan: Folding, sums: list[Matrix]) -> Scores:
    """From the loss sums of each of the plan's splits."""
    rows, weights, losses, squares = np.stack(sums, axis=-1).reshape(4, -1, plan.repeats, plan.folds)
    means, has_spread = losses / weights, plan.spread_by_rows and loss.per_row is not None
    return Scores(loss, means, weights[0], rows[0], squares / weights - means**2 if has_spread else None)
