"""learning_curve(): would more rows help?"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statlearn.arguments import names_checked
from statlearn.arrays import Index, Matrix
from statlearn.display.result import TableResult
from statlearn.display.selection_plots import learning_plot
from statlearn.errors import warn
from statlearn.folds import Plan, shuffled
from statlearn.losses import Loss
from statlearn.resampling.loop import run_all
from statlearn.rng import Stream
from statlearn.selection.contest import Contest, Troubles
from statlearn.selection.validation import check_fit, solo_contest
from statlearn.threads import serial_blas


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearningCurve(TableResult):
    _loss: Loss

    def plot(self, ax: Any = None) -> Any:
        return learning_plot(ax, self._table.dropna(subset="cv"), self._loss.name, self._loss.higher_is_better)


def _on_fewer_rows(
    contest: Contest, plan: Plan, order: Index, sizes: Index, job: tuple[int, int, int]
) -> tuple[Matrix, float]:
    """Held-out means, and the training loss. Each size's rows include those of the smaller ones."""
    labels, test = plan.labels[job[1]], plan.test(*job[1:])
    train = np.sort(order[plan.trains_on(job[2], labels[order])][: sizes[job[0]]])
    means, truth = contest.candidates[0].held_out(train, np.concatenate([test, train])), contest.truth.take(train)
    return means[: len(test)], contest.loss.score(truth.y, means[len(test) :].T, truth.weights)


@serial_blas()
@names_checked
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
    contest, notes = solo_contest(check_fit(fit, "learning_curve"), loss, n_jobs, folds, repeats, strata, groups, seed)
    plan, asked = contest.plan(contest.all_rows), np.array(sizes, float, ndmin=1)
    most = min(len(plan.train(*split)) for split in plan.splits)
    counts = np.unique(np.round(asked * most if asked.max(initial=0) <= 1 else asked)).astype(np.intp)
    if not len(counts) or counts[0] < 2 or counts[-1] > most:
        raise ValueError(f"sizes must come to between 2 and {most:,} rows, which is all that a fold can learn from.")
    by_class = None if fit._outcome.kind == "numeric" else np.round(contest.truth.y).astype(np.int64)
    order = shuffled(Stream(seed), len(contest.index), by_class)
    jobs = [(place, *split) for place in range(len(counts)) for split in plan.splits]
    predicted = contest.empty_predictions(len(counts), plan)
    troubles = Troubles(plan, [f"with {size} rows" for size in counts])
    training = np.full((len(counts), len(plan.labels), plan.folds), np.nan)
    attempts = run_all(partial(_on_fewer_rows, contest, plan, order, counts), jobs, "Learning curve", n_jobs)
    for job, attempt in zip(jobs, attempts, strict=True):
        troubles.add(job, attempt)
        if attempt.value is not None:
            predicted[job[0], job[1], plan.test(*job[1:])], training[job] = attempt.value
    played = contest.judge(contest.all_rows, plan, predicted, troubles)
    for note in played.notes:
        warn(note)
    columns = {
        "train": pd.DataFrame(training.reshape(len(counts), -1)).mean(axis=1).to_numpy(),
        "cv": played.summary[0],
        "se": played.summary[1],
    }
    heading = ["Learning curve of", fit._recipe.call(), f"{contest.loss} by training rows; {plan.description}"]
    return LearningCurve(
        heading, pd.DataFrame(columns, pd.Index(counts, name="rows")), (*notes, *played.notes), _loss=contest.loss
    )
