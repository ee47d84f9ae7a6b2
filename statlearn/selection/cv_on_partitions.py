"""Cross-validation of a fit to a Dask DataFrame: each fold is refitted over the partitions, and scored on them."""

from functools import partial

import numpy as np

from statlearn.base.arrays import Matrix
from statlearn.base.errors import DataError, collected_warnings, count
from statlearn.inference.prediction import means_of
from statlearn.inference.protocols import family_of
from statlearn.inference.scoring import observed_in
from statlearn.models.fit import Fit, live_call
from statlearn.models.model_call import ModelCall
from statlearn.partitioned.fold_labels import loss_sums, scores_from, split_partitions, summable_loss
from statlearn.partitioned.partitioned_frame import RowsChangedError, schema_of, table_standing_for
from statlearn.partitioned.partitioned_rows import PartitionedRows
from statlearn.resampling.loop import Attempt
from statlearn.resampling.loss_choice import LossLike
from statlearn.resampling.losses import Loss
from statlearn.resampling.scheme import Resampling
from statlearn.selection.cv_result import CrossValidation, cv_result
from statlearn.selection.fold_log import FoldLog
from statlearn.tables.table import Table


def _sums(fit: Fit, refit: Fit | None, loss: Loss, table: Table) -> Matrix:
    """The loss sums, and then the number of rows that count and have no prediction."""
    response, rows = observed_in(fit, table)
    means = np.full(len(rows), np.nan) if refit is None else means_of(refit, table)[rows]
    usable = np.flatnonzero(~np.isnan(means).reshape(len(rows), -1).any(axis=1))
    scored = response.take(usable)
    return np.vstack([loss_sums(loss, scored.y, means[usable].T[None], scored.weights), [response.nobs - scored.nobs]])


def _refit(call: ModelCall, training: object) -> Attempt[Fit]:
    """Only a fault in the fold's data is excused. One in the cluster must not pass for it."""
    table = table_standing_for(training)
    table.captured, table.functions = call.table.captured, call.table.functions
    table.decided, table.closed = dict(call.table.decided), True
    arguments = {name: value for name, value in call.arguments.items() if name != "subset"}
    try:
        with collected_warnings() as messages:
            return Attempt(call.fitter(call.formula, table, **arguments), None, messages)
    except RowsChangedError:
        raise
    except DataError as error:
        return Attempt(None, str(error), [])


def validate_partitions(
    fit: Fit, rows: PartitionedRows, loss: LossLike | None, resampling: Resampling
) -> CrossValidation:
    call, spec = live_call(fit), fit.response_spec
    measure = summable_loss(loss, spec, family_of(fit), choosing=False)
    means_of(fit, schema_of(call.table))  # a model that cannot give one prediction per row says so now
    inner = call.arguments.get("folds")
    folded = split_partitions(rows.frame, resampling, [inner] if isinstance(inner, str) else [])
    plan, log, sums = folded.plan, FoldLog(folded.plan, [""]), []
    for repeat, fold in plan.splits:
        attempt = _refit(call, folded.side(repeat, fold, held_out=False))
        log.add((0, repeat, fold), attempt)
        if attempt.value is not None and attempt.value.response_spec.classes != spec.classes:
            name = plan.split_name(repeat, fold)
            raise DataError(f"A class of {spec.label} is in {name} alone. Merge or drop rare classes.")
        held_out = rows.frame.tables_of(folded.side(repeat, fold, held_out=True))
        sums.append(held_out.pooled(partial(_sums, fit, attempt.value, measure)))
    if not sum(own[0, 0] for own in sums):
        raise log.nothing_scored()
    scores, warnings = scores_from(measure, plan, [own[:-1] for own in sums]), log.failures()
    if lost := int(sum(own[-1, 0] for own in sums)):
        warnings.append(f"{count(lost, 'held-out row')} could not be scored{log.why_unscored()}")
    return cv_result(call.text(), plan, scores, [], [*warnings, *scores.warnings(), *log.remarks()])
