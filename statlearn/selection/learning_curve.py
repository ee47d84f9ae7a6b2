"""learning_curve(): would more rows help?"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import warn
from statlearn.base.random_streams import Stream
from statlearn.base.threads import serial_blas
from statlearn.output.table_result import TableResult
from statlearn.resampling.folds import Plan, shuffled
from statlearn.resampling.loop import run_all
from statlearn.resampling.losses import Loss
from statlearn.selection.comparison import Comparison, FoldLog
from statlearn.selection.plots import learning_plot
from statlearn.selection.validation import check_fit, solo_comparison


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearningCurve(TableResult):
    _loss: Loss

    def plot(self, ax: Any = None) -> Any:
        return learning_plot(ax, self._table.dropna(subset="cv"), self._loss.name, self._loss.higher_is_better)


def _on_fewer_rows(
    comparison: Comparison, plan: Plan, order: Index, sizes: Index, job: tuple[int, int, int]
) -> tuple[Matrix, float]:
    """Held-out means, and the training loss. Each size's rows include those of the smaller ones."""
    labels, test = plan.labels[job[1]], plan.test(*job[1:])
    train = np.sort(order[plan.trains_on(job[2], labels[order])][: sizes[job[0]]])
    means, truth = comparison.candidates[0].held_out(train, np.concatenate([test, train])), comparison.truth.take(train)
    return means[: len(test)], comparison.loss.score(truth.y, means[len(test) :].T, truth.weights)


@public
@serial_blas()
def learning_curve(
    fit: Any,
    sizes: Any = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0),
    *,
    folds: Any = 10,
    loss: Any = None,
    repeats: int = 1,
    strata: Any = None,
    groups: Any = None,
    seed: int = 1,
    n_jobs: int | None = None,
) -> LearningCurve:
    """Training and cross-validated loss when each fold learns from fewer rows: `sizes` are shares of them, or counts.

    >>> from statlearn import dataset, lm
    >>> list(learning_curve(lm("mpg ~ weight", dataset("auto")), [20, 100]).table.index)
    [20, 100]
    """
    comparison, notes = solo_comparison(
        check_fit(fit, "learning_curve"), loss, n_jobs, folds, repeats, strata, groups, seed
    )
    plan, asked = comparison.plan(comparison.all_rows), np.array(sizes, float, ndmin=1)
    most = min(len(plan.train(*split)) for split in plan.splits)
    counts = np.unique(np.round(asked * most if asked.max(initial=0) <= 1 else asked)).astype(np.intp)
    if not len(counts) or counts[0] < 2 or counts[-1] > most:
        raise ValueError(f"sizes must come to between 2 and {most:,} rows, which is all that a fold can learn from.")
    by_class = None if fit.response_spec.kind == "numeric" else np.round(comparison.truth.y).astype(np.int64)
    order = shuffled(Stream(seed), len(comparison.index), by_class)
    jobs = [(place, *split) for place in range(len(counts)) for split in plan.splits]
    predicted = comparison.empty_predictions(len(counts), plan)
    fold_log = FoldLog(plan, [f"with {size} rows" for size in counts])
    training = np.full((len(counts), len(plan.labels), plan.folds), np.nan)
    attempts = run_all(partial(_on_fewer_rows, comparison, plan, order, counts), jobs, "Learning curve", n_jobs)
    for job, attempt in zip(jobs, attempts, strict=True):
        fold_log.add(job, attempt)
        if attempt.value is not None:
            predicted[job[0], job[1], plan.test(*job[1:])], training[job] = attempt.value
    cv_run = comparison.judge(comparison.all_rows, plan, predicted, fold_log)
    for note in cv_run.notes:
        warn(note)
    columns = {
        "train": pd.DataFrame(training.reshape(len(counts), -1)).mean(axis=1).to_numpy(),
        "cv": cv_run.summary[0],
        "se": cv_run.summary[1],
    }
    heading = ["Learning curve of", fit._recipe.call(), f"{comparison.loss} by training rows; {plan.description}"]
    return LearningCurve(
        heading, pd.DataFrame(columns, pd.Index(counts, name="rows")), (*notes, *cv_run.notes), _loss=comparison.loss
    )
