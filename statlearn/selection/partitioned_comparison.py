"""Cross-validation on a Dask DataFrame: each fold is refitted over the partitions, and scored on them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from statlearn.base.arrays import Mask, Matrix, Vector
from statlearn.base.errors import DataError, collected_warnings
from statlearn.base.types import DataLike
from statlearn.formula.response import Response
from statlearn.inference.scoring import predictions_for
from statlearn.models.fit import live_call
from statlearn.partitioned.fold_labels import CommonRows, Folded, plan_of
from statlearn.partitioned.partitions import DaskFrame, Partitions, by_field
from statlearn.partitioned.ranking import class_totals, pooled_areas
from statlearn.partitioned.scoring import new_tables, poolable_loss, pooled_scores
from statlearn.partitioned.sorted_ranges import Totals
from statlearn.resampling.folds import Folding
from statlearn.resampling.loss_choice import LossLike
from statlearn.resampling.losses import Loss
from statlearn.resampling.scheme import Resampling
from statlearn.resampling.scores import Scores, check_loss_suits, fold_totals, score_rows
from statlearn.selection.candidates import rows_note
from statlearn.selection.comparison import common_families, empty_predictions
from statlearn.selection.comparison_table import scorable_test_rows, unscored_test_notes, worst_where_undefined
from statlearn.selection.fold_log import FoldLog, Job
from statlearn.selection.judging import HeldOut, NamedRows, Outcome, differences_by_row, left_out, run_notes
from statlearn.selection.partitioned_candidates import (
    PartitionedCandidate,
    Refitted,
    attempt_on_partitions,
    common_partitions,
    refit_to,
)
from statlearn.tables.table import Table, as_table, is_partitioned

Refit = Callable[[DaskFrame], Refitted]


@dataclass(frozen=True, eq=False)
class PartitionedRun(Outcome):
    plan: Folding
    out: Mask
    scores: Scores
    notes: list[str]
    parts: Partitions  # each is a HeldOut

    def row_differences(self, slopes: Matrix, reference: int, weights: Vector | None) -> Scores:
        """Each part has its own weights."""
        out, loss = self.out, self.scores.loss

        def differences(part: HeldOut) -> Scores:
            scored, truth = part.scored(out), part.truth
            losses = score_rows(loss, part.plan, truth.y, part.predicted, truth.weights, scored)[1]
            assert losses is not None
            return differences_by_row(loss, part.plan, losses * slopes, reference, scored * truth.row_weights)

        return self.parts.pooled(differences, Scores.joined)


def _held_out(
    first: PartitionedCandidate, refits: Mapping[Job, Refitted], loss: Loss, log: FoldLog, part: pd.DataFrame
) -> HeldOut | None:
    if not len(part):
        return None
    table, plan, predict = Table(part), plan_of(log.plan, part), predictions_for(loss)
    truth, tests = first.truth(table), {split: plan.test(*split) for split in plan.splits}
    tables = {split: table.take(rows) for split, rows in tests.items() if len(rows)}
    predicted = empty_predictions(first.source.response_spec, loss, len(log.names), plan)
    for (place, repeat, fold), refit in refits.items():
        if (repeat, fold) in tables:
            predicted[place, repeat, tests[repeat, fold]] = refit.predicted(tables[repeat, fold], predict)
    return HeldOut(plan, truth, predicted, part.index, np.arange(len(part)))


def _scored(loss: Loss, out: Mask, part: HeldOut) -> tuple[Scores, NamedRows, NamedRows]:
    """For the AUC, the means are still to be found."""
    scored, plan, truth = part.scored(out), part.plan, part.truth
    if loss.per_row is None:
        means = np.zeros((len(out), plan.repeats, plan.folds))
        scores = Scores(loss, means, fold_totals(plan, scored * truth.row_weights), fold_totals(plan, scored))
        return scores, *part.troubles(out, scored, None)
    scores, losses = score_rows(loss, plan, truth.y, part.predicted, truth.weights, scored)
    return scores, *part.troubles(out, scored, losses)


def _class_totals(out: Mask, part: HeldOut) -> list[Totals]:
    """For each remaining candidate, in each split."""
    scored, plan = part.scored(out), part.plan
    splits = [(repeat, np.flatnonzero((plan.labels[repeat] == fold) & scored[repeat])) for repeat, fold in plan.splits]
    return [
        class_totals(part.truth.take(rows), own[repeat, rows])
        for own in part.predicted[~out]
        for repeat, rows in splits
    ]


def _judged(parts: Partitions, loss: Loss, log: FoldLog) -> PartitionedRun:
    """Score the candidates on the held-out rows that all of them have predicted."""
    plan, out = log.plan, np.zeros(1, bool) if len(log.names) == 1 else left_out(parts.pooled(HeldOut.gaps))
    join = by_field(Scores.joined, NamedRows.joined, NamedRows.joined)
    scores, lost, unbounded = parts.pooled(partial(_scored, loss, out), join)
    if not scores.rows.any():
        raise log.nothing_scored()
    if loss.per_row is None:
        areas = np.full(scores.means.shape, np.nan)
        areas[~out] = pooled_areas(parts.then(partial(_class_totals, out))).reshape(-1, plan.repeats, plan.folds)
        scores = replace(scores, means=areas)
    return PartitionedRun(plan, out, scores, run_notes(log, out, scores, lost, unbounded), parts)


def _as_dask_frame(test: DataLike) -> DaskFrame:
    from dask import config
    from dask.dataframe import from_pandas

    if is_partitioned(test):
        return cast(DaskFrame, test)
    with config.set({"dataframe.convert-string": False}):
        return from_pandas(as_table(test).frame.reset_index(drop=True), npartitions=1)


def partitioned_loss(candidates: Sequence[PartitionedCandidate], loss: LossLike | None, choosing: bool) -> Loss:
    models = [candidate.source for candidate in candidates]
    families = common_families(candidates, loss)
    return poolable_loss(loss, models[0].response_spec, families, choosing=choosing, models=models)


@dataclass(frozen=True, eq=False)
class PartitionedComparison:
    """Candidates on common rows and folds of a Dask DataFrame."""

    candidates: Sequence[PartitionedCandidate]
    common: CommonRows
    resampling: Resampling
    loss: Loss

    shortcut = None

    @staticmethod
    def of(
        candidates: Sequence[PartitionedCandidate],
        resampling: Resampling,
        loss: LossLike | None,
        *,
        choosing: bool,
        can_transform: bool = True,
    ) -> "PartitionedComparison":
        common = common_partitions(candidates, can_transform)
        return PartitionedComparison(candidates, common, resampling, partitioned_loss(candidates, loss, choosing))

    @property
    def notes(self) -> list[str]:
        size = self.common.size
        return rows_note([candidate.name for candidate in self.candidates if candidate.frame.size > size], size)

    def _refits(self, folded: Folded, procedures: Sequence[Refit], log: FoldLog) -> dict[Job, Refitted]:
        spec, refits = self.candidates[0].source.response_spec, {}
        for place, refit in enumerate(procedures):
            for repeat, fold in folded.plan.splits:
                attempt = attempt_on_partitions(partial(refit, folded.side(repeat, fold, held_out=False)))
                log.add((place, repeat, fold), attempt)
                if attempt.value is None:
                    continue
                if len(attempt.value.fit.response_spec.classes) != len(spec.classes):
                    name = folded.plan.split_name(repeat, fold)
                    raise DataError(f"A class of {spec.label} is in {name} alone. Merge or drop rare classes.")
                refits[place, repeat, fold] = attempt.value
        return refits

    def run(self, procedure: Refit | None = None) -> PartitionedRun:
        """Of the candidates, or of one `procedure` in their place."""
        folded = self.common.split(self.resampling)
        check_loss_suits(self.loss, folded.plan)
        names: list[Hashable] = [""] if procedure else [candidate.name for candidate in self.candidates]
        log = FoldLog(folded.plan, names)
        refits = self._refits(folded, [procedure] if procedure else [one.refitted for one in self.candidates], log)
        parts = folded.parts().then(partial(_held_out, self.candidates[0], refits, self.loss, log))
        return _judged(parts, self.loss, log)

    def _on_common_rows(self, candidate: PartitionedCandidate) -> Refitted:
        if candidate.frame.size == self.common.size:
            return Refitted(candidate.source, candidate.back_transform)
        with collected_warnings():
            return Refitted(refit_to(live_call(candidate.source), self.common.frame()), candidate.back_transform)

    def training_and_test_losses(self, test: DataLike | None) -> tuple[dict[str, Vector], list[str]]:
        """Each candidate's loss on the common rows that it is fitted to, and on the test rows that all can predict."""
        first, loss, predict = self.candidates[0], self.loss, predictions_for(self.loss)
        fits = list(map(self._on_common_rows, self.candidates))

        def predicted(table: Table) -> Matrix:
            return np.array([fit.predicted(table, predict) for fit in fits])

        def trained(part: pd.DataFrame) -> tuple[Response, Matrix] | None:
            return (first.truth(table := Table(part)), predicted(table)) if len(part) else None

        columns = {"train": worst_where_undefined(loss, pooled_scores(loss, self.common.parts().then(trained)))}
        if test is None:
            return columns, []

        def tested(table: Table) -> tuple[Response, Matrix] | None:
            truth, rows = scorable_test_rows(first, table, found := predicted(table))
            return (replace(truth, y=first.on_common_scale(truth.y)), found[:, rows]) if len(rows) else None

        def sizes(table: Table) -> Vector:
            return np.array([len(scorable_test_rows(first, table, predicted(table))[1]), len(table)])

        tables = new_tables([one.fit for one in fits], _as_dask_frame(test))
        notes = unscored_test_notes(*([0, 0] if (found := tables.pooled(sizes)) is None else found.tolist()))
        return columns | {"test": worst_where_undefined(loss, pooled_scores(loss, tables.then(tested)))}, notes
