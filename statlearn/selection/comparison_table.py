"""The columns of a selection's table beyond the cross-validated loss."""

from dataclasses import replace
from typing import Any

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import DataError, collected_warnings, count
from statlearn.formula.response import Response
from statlearn.models.fit import Fit
from statlearn.resampling.scores import Scores, one_se_index, pool_rows
from statlearn.selection.comparison import Candidate, Comparison, CvRun
from statlearn.tables.table import Table


def _complexities(comparison: Comparison) -> Vector | None:
    """The candidates' complexities, where one measure fits them all."""
    if comparison.shortcut is not None:
        return np.array([len(columns) for columns in comparison.shortcut.members], float)
    units, values = zip(*(candidate.source._complexity() for candidate in comparison.candidates), strict=True)
    return np.array(values, float) if len(set(units)) == 1 and units[0] else None


def one_se_place(comparison: Comparison, cv_run: CvRun) -> int:
    return one_se_index(*cv_run.summary, comparison.loss, _complexities(comparison))


def paired_differences(cv_run: CvRun, weights: Vector | None) -> tuple[Vector, Vector, Vector]:
    """Each candidate's difference from the best on the same folds, its standard error, and its share of folds won."""
    scores, best, estimates = cv_run.scores, cv_run.best, cv_run.summary[0]
    plain = replace(scores.loss, root=False)
    with np.errstate(all="ignore"):
        # The delta method: a root's change is the mean's change over twice the root.
        slopes = (1 / (2 * estimates) if scores.loss.root else np.ones(len(estimates)))[:, None, None]
        if cv_run.losses is not None and scores.within is not None:
            scaled = cv_run.losses * slopes
            differences = pool_rows(
                plain, cv_run.plan, scaled - scaled[best], cv_run.scored * (1 if weights is None else weights)
            )
        else:
            differences = Scores(
                plain, scores.means * slopes - scores.means[best] * slopes[best], scores.weights, scores.rows
            )
        signed = np.where(
            cv_run.out[:, None, None], np.inf, -scores.means if scores.loss.higher_is_better else scores.means
        )
        least = signed.min(axis=0)
        wins = (signed <= least + 1e-12 * np.abs(least))[:, (scores.weights > 0) & ~np.isnan(least)]
        shares = (wins / np.maximum(wins.sum(axis=0), 1)).mean(axis=1)
    return (
        estimates - estimates[best],
        np.where(cv_run.out, np.nan, differences.summary()[1]),
        np.where(cv_run.out, np.nan, shares),
    )


def _on_common_rows(candidate: Candidate) -> tuple[Fit, Index]:
    """The candidate fitted to the common rows alone, and their places in its frame."""
    frame = candidate.source._frame
    if len(candidate.rows) == frame.design.n:
        return candidate.source, candidate.rows
    with collected_warnings():
        return candidate.source._recipe.refit(frame.positions[candidate.rows]), np.arange(len(candidate.rows))


def training_and_test_losses(comparison: Comparison, test: Table | None) -> tuple[dict[str, Vector], list[str]]:
    """Each candidate's loss on the common rows that it is fitted to, and on those test rows that all can predict."""
    candidates, first = comparison.candidates, comparison.candidates[0]

    def losses(truth: Response, means: Any) -> Vector:
        pairs = zip(candidates, means, strict=True)
        with np.errstate(all="ignore"):
            return np.array(
                [comparison.loss.score(truth.y, c.on_common_scale(own).T, truth.weights) for c, own in pairs]
            )

    if comparison.shortcut is not None:
        training: Any = comparison.shortcut.means(first.source._training_rows())[:, first.rows]
        tested: Any = None if test is None else comparison.shortcut.means(first.source._read(test, "missing"))
    else:
        fits = list(map(_on_common_rows, candidates))
        training = [fit._training_means()[rows] for fit, rows in fits]
        tested = None if test is None else np.array([fit._predict_means(test.copy()) for fit, _ in fits])
    if test is None:
        return {"train": losses(comparison.truth, training)}, []
    observed, rows = first.source._observe(test)
    usable = np.flatnonzero(~np.isnan(np.atleast_3d(tested[:, rows])).any(axis=(0, 2)))
    if not len(usable):
        raise DataError(
            "No row of the test data can be scored: each lacks a value, or has a level not seen in training."
        )
    truth, lost = observed.take(usable), len(test) - len(usable)
    columns = {
        "train": losses(comparison.truth, training),
        "test": losses(replace(truth, y=first.on_common_scale(truth.y)), tested[:, rows[usable]]),
    }
    return columns, [f"The test loss leaves out {count(lost, 'row')} that some candidate cannot score."] * bool(lost)
