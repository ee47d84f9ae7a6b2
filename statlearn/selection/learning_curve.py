"""learning_curve(): would more rows help?"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import warn
from statlearn.base.random_streams import Stream
from statlearn.base.threads import serial_blas
from statlearn.base.types import Grouping
from statlearn.inference.named_fits import check_fit
from statlearn.models.fit import Fit
from statlearn.output.table_result import TableResult, tidied
from statlearn.resampling.folds import Folds, Plan, shuffled
from statlearn.resampling.loop import run_all
from statlearn.resampling.loss_choice import LossLike
from statlearn.resampling.losses import Loss
from statlearn.resampling.scheme import Resampling
from statlearn.selection.comparison import Comparison
from statlearn.selection.cv import solo_comparison
from statlearn.selection.fold_log import FoldLog, Job
from statlearn.selection.plots import learning_plot
from statlearn.selection.selection import refuse_selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearningCurve(TableResult):
    """Training and cross-validated loss by the number of training rows. R: ``caret::learning_curve_dat``."""

    _loss: Loss

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw both losses against the number of rows. R has nothing like it.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.learning_curve(sl.lm("mpg ~ weight", sl.dataset("auto"))).plot()
        """
        return learning_plot(ax, self._table.dropna(subset="cv"), self._loss.name, bool(self._loss.higher_is_better))

    def _tidy_table(self) -> pd.DataFrame:
        return tidied(self._table.rename(columns={"cv": "estimate"}))


def _on_fewer_rows(comparison: Comparison, plan: Plan, order: Index, sizes: Index, job: Job) -> tuple[Matrix, float]:
    """Held-out predictions, and the training loss. Each size's rows include those of the smaller ones."""
    place, repeat, fold = job
    test = plan.test(repeat, fold)
    train = np.sort(order[plan.trains_on(fold, plan.labels[repeat, order])][: sizes[place]])
    predicted = comparison.candidates[0].held_out(train, np.concatenate([test, train]), comparison.predict)
    truth = comparison.truth.take(train)
    return predicted[: len(test)], comparison.loss.score(truth.y, predicted[len(test) :].T, truth.weights)


def _row_counts(sizes: ArrayLike, most: int) -> Index:
    asked = np.array(sizes, float, ndmin=1)
    counts = np.unique(np.round(np.where(asked <= 1, asked * most, asked)))
    if not (len(counts) and counts[0] >= 2 and counts[-1] <= most):
        raise ValueError(
            f"sizes={sizes!r} must each come to between 2 and {most:,} rows, which is all that a fold can learn from."
        )
    return counts.astype(np.intp)


@public
@serial_blas()
def learning_curve(
    fit: Fit,
    sizes: ArrayLike = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0),
    *,
    folds: Folds = 10,
    loss: LossLike | None = None,
    repeats: int = 1,
    strata: Grouping | None = None,
    groups: Grouping | None = None,
    seed: int = 1,
    n_jobs: int | None = None,
) -> LearningCurve:
    """Training and cross-validated loss when each fold learns from fewer rows: would more rows help?

    R: ``caret::learning_curve_dat``.

    Parameters
    ----------
    fit : fitted model
        Any model.
    sizes : list of numbers
        Each is a share, up to 1, of the rows that a fold can learn from, or a count of them.

    Returns
    -------
    LearningCurve
        With `table` and `plot()`.

    Examples
    --------
    >>> import statlearn as sl
    >>> list(sl.learning_curve(sl.lm("mpg ~ weight", sl.dataset("auto")), [20, 100]).table.index)
    [20, 100]
    """
    refuse_selection(fit, "learning_curve")
    resampling = Resampling(folds, repeats, strata, groups, seed)
    comparison, notes = solo_comparison(check_fit(fit, "learning_curve"), loss, n_jobs, resampling)
    plan = comparison.plan(comparison.all_rows)
    counts = _row_counts(sizes, min(len(plan.train(*split)) for split in plan.splits))
    classes = comparison.truth.y[:, -1] if fit.response_spec.kind == "survival" else comparison.truth.y
    by_class = None if fit.response_spec.kind == "numeric" else np.round(classes).astype(np.int64)
    order = shuffled(Stream(seed), len(comparison.index), by_class)
    jobs = [(place, *split) for place in range(len(counts)) for split in plan.splits]
    predicted = comparison.empty_predictions(len(counts), plan)
    log = FoldLog(plan, [f"size {size}" for size in counts])
    training = np.full((len(counts), plan.repeats, plan.folds), np.nan)
    attempts = run_all(partial(_on_fewer_rows, comparison, plan, order, counts), jobs, "Learning curve", n_jobs)
    for job, attempt in zip(jobs, attempts, strict=True):
        log.add(job, attempt)
        if attempt.value is not None:
            predicted[job[0], job[1], plan.test(*job[1:])], training[job] = attempt.value
    run = comparison.judge(comparison.all_rows, plan, predicted, log)
    for note in run.notes:
        warn(note)
    columns = {
        "train": pd.DataFrame(training.reshape(len(counts), -1)).mean(axis=1).to_numpy(),
        "cv": run.summary[0],
        "se": run.summary[1],
    }
    heading = ["Learning curve of", fit.call.text(), f"{comparison.loss} by training rows; {plan.description}"]
    return LearningCurve(
        heading, pd.DataFrame(columns, pd.Index(counts, name="rows")), (*notes, *run.notes), _loss=comparison.loss
    )
