"""cv(): how well one model, or one whole procedure, predicts rows that it has not seen."""

from dataclasses import replace

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.threads import serial_blas
from statlearn.base.types import Grouping
from statlearn.inference.named_fits import check_fit
from statlearn.models.fit import Fit
from statlearn.resampling.folds import Folds
from statlearn.resampling.loss_choice import LossLike
from statlearn.resampling.scheme import Resampling, Scheme
from statlearn.selection.candidates import Candidate, check_predicts
from statlearn.selection.comparison import Comparison, comparison_of
from statlearn.selection.cv_result import CrossValidation, cv_result, result_of_run
from statlearn.selection.partitioned_candidates import PartitionedCandidate, is_on_dask
from statlearn.selection.partitioned_comparison import PartitionedComparison
from statlearn.selection.selection import Selection


def solo_comparison(
    fit: Fit, loss: LossLike | None, n_jobs: int | None, resampling: Resampling
) -> tuple[Comparison, list[str]]:
    check_predicts(fit)
    candidate = Candidate("", fit, np.arange(len(fit.training.in_memory())))
    return comparison_of([candidate], Scheme.of(candidate.call.table, *resampling), loss, n_jobs, choosing=False)


@public
@serial_blas()
def cv(
    fit: Fit | Selection,
    folds: Folds | None = None,
    *,
    loss: LossLike | None = None,
    repeats: int | None = None,
    strata: Grouping | None = None,
    groups: Grouping | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> CrossValidation:
    """Cross-validate a model. Each fold learns everything anew, and repeats any search that chose the model.

    R: ``boot::cv.glm``.

    Parameters
    ----------
    fit : fitted model
        Any model, or the result of `tune` or `compare`.
    folds : int, str, holdout(), forward() or array, optional
        A number of random folds, "loo" to leave one out, `holdout()`, `forward()`, a column, or one label per row.
        By default 10, or the folds of the search that chose the model.
    seed : int, optional
        ``seed=n`` draws the folds of R's ``set.seed(n); sample(rep_len(1:folds, rows))``. By default 1.

    Returns
    -------
    CrossValidation
        With `estimate`, `se`, `by_fold`, `folds` and the held-out `predictions`; and `predict()`, with intervals.
        For classes, also their
        `roc()`, `calibration()` and `confusion()`.

    Examples
    --------
    >>> import statlearn as sl
    >>> round(sl.cv(sl.lm("mpg ~ poly(horsepower, 2)", sl.dataset("auto")), folds="loo").estimate, 4)
    19.2482
    """
    if isinstance(fit, Selection):
        return fit.nested(folds, loss=loss, repeats=repeats, strata=strata, groups=groups, seed=seed, n_jobs=n_jobs)
    search = check_fit(fit, "cv").search
    if search is not None and search.validate is not None:
        return search.validate(folds, loss, repeats, strata, groups, seed, n_jobs)
    resampling = Resampling(
        10 if folds is None else folds, 1 if repeats is None else repeats, strata, groups, 1 if seed is None else seed
    )
    repeated = [] if search is None else ["The search that chose this model was repeated in each fold."]
    if is_on_dask(fit):
        run = PartitionedComparison.of([PartitionedCandidate("", fit)], resampling, loss, choosing=False).run()
        return cv_result(fit.call.text(), run.plan, run.scores, repeated, run.notes)
    comparison, notes = solo_comparison(fit, loss, n_jobs, resampling)
    notes += repeated
    return replace(result_of_run(fit.call.text(), comparison, comparison.run(comparison.all_rows), notes), _fit=fit)
