"""Cross-validation of a fit to a Dask DataFrame: each fold is refitted over the partitions, and scored on them."""

from functools import partial
from typing import Any

import numpy as np

from statlearn.base.arrays import Matrix
from statlearn.base.errors import DataError, collected_warnings, count
from statlearn.models.fit import Fit
from statlearn.partitioned.fold_labels import loss_sums, scores_from, split_partitions, summable_loss
from statlearn.partitioned.partitioned_frame import CHANGED, PartitionedFrame, schema_of
from statlearn.partitioned.partitions import unheld
from statlearn.resampling.loop import Attempt
from statlearn.resampling.losses import Loss
from statlearn.selection.comparison import CvRun, FoldLog
from statlearn.tables.table import Table


def _sums(fit: Fit, refit: Fit | None, loss: Loss, table: Table) -> Matrix:
    """The loss sums, and then the number of rows that count and have no prediction."""
    observed, rows = fit._observe(table)
    means = np.full(len(rows), np.nan) if refit is None else refit._predict_means(table)[rows]
    usable = np.flatnonzero(~np.isnan(means).reshape(len(rows), -1).any(axis=1))
    scored = observed.take(usable)
    return np.vstack([loss_sums(loss, scored.y, means[usable].T[None], scored.weights), [observed.nobs - scored.nobs]])


def _refit(fit: Fit, training: Any) -> Attempt[Fit]:
    """Only a fault in the fold's data is excused. One in the cluster must not pass for it."""
    recipe, table = fit._recipe, schema_of(training)
    table.captured, table.functions, table.closed = recipe.table.captured, recipe.table.functions, True
    table.partitioned = unheld(data=training)
    arguments = {name: value for name, value in recipe.arguments.items() if name != "subset"}
    try:
        with collected_warnings() as messages:
            return Attempt(recipe.fitter(recipe.formula, table, **arguments), None, messages)
    except DataError as error:
        if CHANGED in str(error):
            raise
        return Attempt(None, str(error), [])


def validate_partitions(fit: Fit, frame: PartitionedFrame, loss: Any, *scheme: Any) -> CvRun:
    recipe, measure = fit._recipe, summable_loss(loss, frame, fit.response_spec, fit._family)
    fit._predict_means(schema_of(recipe.table))  # a model that cannot give one prediction per row says so now
    inner = recipe.arguments.get("folds")
    folded = split_partitions(frame, scheme, [inner] if isinstance(inner, str) else [])
    plan, sums = folded.plan, []
    fold_log = FoldLog(plan, [""])
    for split in plan.splits:
        attempt = _refit(fit, folded.side(*split, held_out=False))
        fold_log.add((0, *split), attempt)
        if attempt.value is not None and attempt.value.response_spec.classes != fit.response_spec.classes:
            name = plan.split_name(*split)
            raise DataError(f"A class of {fit.response_spec.label} is in {name} alone. Merge or drop rare classes.")
        held_out = frame.tables_of(folded.side(*split, held_out=True))
        sums.append(held_out.pooled(partial(_sums, fit, attempt.value, measure)))
    if not sum(own[0, 0] for own in sums):
        raise fold_log.nothing_scored()
    scores, lost = scores_from(measure, plan, [own[:-1] for own in sums]), int(sum(own[-1, 0] for own in sums))
    unscored = [f"{count(lost, 'held-out row')} could not be scored{fold_log.why_unscored()}"] * bool(lost)
    notes = [*fold_log.failures(), *unscored, *scores.warnings(), *fold_log.remarks()]
    return CvRun(plan, unheld(), unheld(), np.zeros(1, bool), scores, None, notes)
