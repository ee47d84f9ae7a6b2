"""Cross-validation of a fit to a Dask DataFrame: each fold is refitted over the partitions, and scored on them."""

from functools import partial
from typing import Any

import numpy as np

from statlearn.arrays import Matrix
from statlearn.errors import DataError, collected_warnings, count
from statlearn.formula.table import Table
from statlearn.losses import Loss
from statlearn.models.fit import Fit
from statlearn.partitioned.folds import loss_sums, scores_from, split_partitions, summable_loss
from statlearn.partitioned.frame import PartitionedFrame, schema_of
from statlearn.partitioned.partitions import unheld
from statlearn.selection.contest import Round


def _sums(fit: Fit, refit: Fit, loss: Loss, table: Table) -> Matrix:
    """The loss sums, and then the number of rows that have no prediction."""
    means, (observed, rows) = refit._predict_means(table), fit._observe(table)
    usable = np.flatnonzero(~np.isnan(means[rows]).reshape(len(rows), -1).any(axis=1))
    observed = observed.take(usable)
    sums = loss_sums(loss, observed.y, means[rows[usable]].T[None], observed.weights)
    return np.vstack([sums, [len(table) - len(usable)]])


def validate_partitions(fit: Fit, frame: PartitionedFrame, loss: Any, *scheme: Any) -> Round:
    recipe, measure = fit._recipe, summable_loss(loss, fit._outcome, fit._family)
    fit._predict_means(schema_of(recipe.table))  # a model that cannot give one prediction per row says so now
    folded, sums = split_partitions(frame, *scheme), []
    remarks: dict[str, str] = {}
    arguments = {name: value for name, value in recipe.arguments.items() if name != "subset"}
    for split in folded.plan.splits:
        training, name = folded.side(*split, held_out=False), folded.plan.split_name(*split)
        table = schema_of(training)
        table.captured, table.functions, table.closed = recipe.table.captured, recipe.table.functions, True
        table.partitioned = unheld(data=training)
        try:
            with collected_warnings() as messages:
                refit = recipe.fitter(recipe.formula, table, **arguments)
        except DataError as error:
            raise DataError(f"Without {name}: {error}") from None
        if refit._outcome.classes != fit._outcome.classes:
            raise DataError(f"A class of {fit._outcome.label} is in {name} alone. Merge or drop rare classes.")
        remarks |= {message: f"Without {name}: {message}" for message in messages if message not in fit._warnings}
        sums.append(frame.tables_of(folded.side(*split, held_out=True)).pooled(partial(_sums, fit, refit, measure)))
    scores, lost = scores_from(measure, folded.plan, [own[:-1] for own in sums]), int(sum(own[-1, 0] for own in sums))
    notes = [
        f"{count(lost, 'held-out row')} could not be scored, for want of a level or a column in the other folds."
    ] * bool(lost)
    notes += [*scores.warnings(), *list(remarks.values())[:3]]
    return Round(folded.plan, unheld(), unheld(), np.zeros(1, bool), scores, None, notes)
