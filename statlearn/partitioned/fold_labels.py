"""Folds of a partitioned frame, and scores from sums of losses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, suggestion
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.response import ResponseSpec
from statlearn.partitioned.partitioned_frame import PartitionedFrame, Reader, RowsChangedError, schema_of
from statlearn.partitioned.partitions import DaskFrame, Partitions
from statlearn.partitioned.pooled_levels import pooled_distinct
from statlearn.partitioned.scoring import poolable_loss
from statlearn.resampling.folds import Folding, Holdout, Plan, check_scheme, random_plan
from statlearn.resampling.loss_choice import LossLike
from statlearn.resampling.losses import Loss
from statlearn.resampling.scheme import Resampling, labelled_plan
from statlearn.resampling.scores import Scores
from statlearn.solvers.families import Family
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

    def side(self, repeat: int, fold: int, held_out: bool) -> DaskFrame:
        chosen = (self.data[fold_column(repeat)] == fold) == held_out
        return self.data[chosen].drop(columns=self.columns)


def _complete(reader: Reader, part: pd.DataFrame) -> pd.DataFrame:
    return part if (complete := reader.complete(part)) is None else complete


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


def split_partitions(frame: PartitionedFrame, scheme: Resampling, kept: Sequence[str] = ()) -> Folded:
    """`kept` are further columns that the folds' fits need."""
    folds, repeats, strata, groups, seed = scheme
    check_scheme(folds, repeats, strata is not None, groups is not None)
    data, reader = frame.tables.data, frame.reader
    is_column = isinstance(folds, str) and folds in frame.spec.table
    if (
        strata is not None
        or groups is not None
        or not (is_column or isinstance(folds, int | float | np.integer | Holdout))
    ):
        hint = suggestion(folds, frame.spec.table.names) if isinstance(folds, str) and not is_column else ""
        raise ValueError(
            "On a Dask DataFrame, folds is a number, holdout() or the name of a column, without strata= or groups=. "
            f"For other folds, put their labels in a column.{hint}"
        )
    columns = [*frame.columns, *kept, *([str(folds)] if is_column else [])]
    complete = Partitions.of(data, columns).then(partial(_complete, reader))
    if not is_column:
        frame.blueprint.check_memory(
            _BYTES_TO_DRAW_A_ROW * frame.size * repeats, "Drawing folds, unlike a column of them,"
        )
    plan, attach = _given(complete, str(folds)) if is_column else _drawn(complete, frame.size, folds, repeats, seed)
    if plan.folds > MOST_FOLDS:
        raise ValueError(f"There are {plan.folds:,} folds, and the limit on a Dask DataFrame is {MOST_FOLDS}.")
    like = schema_of(data).frame
    like = _with_labels(np.zeros((repeats, 0), np.int8), like[[name for name in like.columns if str(name) in columns]])
    folding = Folding(names=plan.names, description=plan.description, repeats=repeats, rows=frame.size)
    return Folded(folding, complete.as_frame(attach, like))


def folds_of(frame: ModelFrame, repeat: int) -> Index:
    return frame.spec.table.frame[fold_column(repeat)].to_numpy(np.int64)[frame.positions]


def summable_loss(loss: LossLike | None, response_spec: ResponseSpec, family: Family | None, choosing: bool) -> Loss:
    """A loss of the means that can be found from sums over the partitions."""
    found = poolable_loss(loss, response_spec, [family], choosing=choosing, densities=False)
    if found.per_row is None:
        raise ValueError(
            'On a Dask DataFrame, cv_glmnet cannot choose by the AUC. Use a loss for each row, such as "deviance", or '
            'tune(glmnet, ..., grid={"lambda_": values}, loss="auc").'
        )
    return found


def loss_sums(loss: Loss, y: Vector, predicted: Matrix, weights: Vector | None) -> Matrix:
    """For each candidate: the rows that count, their weight, and the weighted sums of the loss and its square."""
    assert loss.per_row is not None
    if not len(y):  # which a loss of the user's need not expect
        return np.zeros((4, len(predicted)))
    weights = np.ones(len(y)) if weights is None else weights
    losses = np.where(weights > 0, loss.per_row(y, predicted), 0)
    losses[np.isnan(losses)] = loss.worst
    sums = np.count_nonzero(weights), weights.sum(), losses @ weights, losses**2 @ weights
    return np.array(np.broadcast_arrays(*sums))


@np.errstate(all="ignore")
def scores_from(loss: Loss, plan: Folding, sums: list[Matrix]) -> Scores:
    """From the loss sums of each of the plan's splits."""
    rows, weights, losses, squares = np.stack(sums, axis=-1).reshape(4, -1, plan.repeats, plan.folds)
    means = losses / weights
    return Scores(loss, means, weights[0], rows[0], squares / weights - means**2 if plan.spread_by_rows else None)
