"""The columns of a selection's table beyond the cross-validated loss."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, collected_warnings, count
from statlearn.formula.blueprint import NewRows
from statlearn.formula.response import Response
from statlearn.inference.prediction import means_of, read_new, training_means
from statlearn.inference.scoring import as_scored, observed_in
from statlearn.models.fit import Fit
from statlearn.resampling.cv_shortcut import CvShortcut
from statlearn.resampling.losses import Loss
from statlearn.resampling.scores import Scores, are_tied, one_se_index
from statlearn.selection.candidates import Candidate, Entrant
from statlearn.selection.comparison import Comparison
from statlearn.selection.judging import Outcome
from statlearn.tables.table import Table


def _complexities(candidates: Sequence[Entrant], shortcut: CvShortcut | None) -> Vector | None:
    """The candidates' complexities, where one measure fits them all."""
    if shortcut is not None:
        return np.array([len(columns) for columns in shortcut.members], float)
    units, values = zip(*(candidate.source.complexity() for candidate in candidates), strict=True)
    return np.array(values, float) if len(set(units)) == 1 and units[0] else None


def one_se_place(run: Outcome, candidates: Sequence[Entrant], shortcut: CvShortcut | None = None) -> int:
    return one_se_index(*run.summary, run.scores.loss, _complexities(candidates, shortcut))


@np.errstate(all="ignore")
def paired_differences(run: Outcome, weights: Vector | None, reference: int) -> tuple[Vector, Vector]:
    """Each candidate's difference from the one at `reference` on the same folds, and its standard error."""
    scores, estimates = run.scores, run.summary[0]
    plain = replace(scores.loss, root=False)
    # The delta method: a root's change is the mean's change over twice the root.
    slopes = (1 / (2 * estimates) if scores.loss.root else np.ones(len(estimates)))[:, None, None]
    if scores.within is not None:
        differences = run.row_differences(slopes, reference, weights)
    else:
        scaled = scores.means * slopes
        differences = Scores(plain, scaled - scaled[reference], scores.weights, scores.rows)
    gaps = np.where(are_tied(estimates, estimates[reference]), 0, estimates - estimates[reference])
    is_same_in_every_fold = (are_tied(scores.means, scores.means[reference]) | np.isnan(scores.means)).all(axis=(1, 2))
    errors = differences.summary()[1]
    return gaps, np.where(run.out, np.nan, np.where(is_same_in_every_fold & np.isfinite(errors), 0, errors))


@np.errstate(all="ignore")
def shares_of_folds_won(run: Outcome) -> Vector:
    """Candidates that tie share a fold."""
    scores = run.scores
    signed = np.where(run.out[:, None, None], np.inf, -scores.means if scores.loss.higher_is_better else scores.means)
    least = signed.min(axis=0)
    wins = are_tied(signed, least)[:, (scores.weights > 0) & ~np.isnan(least)]
    return np.where(run.out, np.nan, (wins / np.maximum(wins.sum(axis=0), 1)).mean(axis=1))


def _on_common_rows(candidate: Candidate) -> tuple[Fit, Index]:
    """The candidate fitted to the common rows alone, and their places among its training rows."""
    if candidate.uses_all_its_rows:
        return candidate.fit, candidate.rows
    with collected_warnings():
        return candidate.call.refit(candidate.positions), np.arange(len(candidate.rows))


def worst_where_undefined(loss: Loss, scores: Vector) -> Vector:
    return scores if loss.per_row is None else np.where(np.isnan(scores), loss.worst, scores)


def scorable_test_rows(first: Entrant, test: Table, predicted: Matrix) -> tuple[Response, Index]:
    """The rows that have a response and every candidate's prediction, and their response."""
    response, rows = observed_in(first.source, test)
    usable = np.flatnonzero(~np.isnan(np.atleast_3d(predicted[:, rows])).any(axis=(0, 2)))
    return response.take(usable), rows[usable]


def unscored_test_notes(usable: int, offered: int) -> list[str]:
    if not usable:
        raise DataError(
            "No row of the test data can be scored: each lacks a value, or has a level not seen in training."
        )
    if usable == offered:
        return []
    return [
        f"The test loss leaves out {count(offered - usable, 'row')} of {offered:,}, for want of a response or of some "
        "candidate's prediction."
    ]


def training_and_test_losses(comparison: Comparison, test: Table | None) -> tuple[dict[str, Vector], list[str]]:
    """Each candidate's loss on the common rows that it is fitted to, and on those test rows that all can predict."""
    candidates, first, loss = comparison.candidates, comparison.candidates[0], comparison.loss
    shortcut = None if loss.extras else comparison.shortcut
    fits = [(first.source, first.rows)] * len(candidates) if shortcut else list(map(_on_common_rows, candidates))

    @np.errstate(all="ignore")
    def losses(truth: Response, means: Sequence[Matrix] | Matrix, rows_of: Callable[[Fit, Index], NewRows]) -> Vector:
        scored = [
            as_scored(fit, loss, truth.y, candidate.on_common_scale(own), rows_of(fit, rows))
            if loss.extras
            else candidate.on_common_scale(own)
            for candidate, (fit, rows), own in zip(candidates, fits, means, strict=True)
        ]
        return worst_where_undefined(loss, np.array([loss.score(truth.y, own.T, truth.weights) for own in scored]))

    def training_rows(fit: Fit, rows: Index) -> NewRows:
        return fit.training.in_memory().as_new().part(rows)

    if shortcut is not None:
        trained: Sequence[Matrix] | Matrix = shortcut.means(first.training.as_new())[:, first.rows]
    else:
        trained = [training_means(fit)[rows] for fit, rows in fits]
    columns = {"train": losses(comparison.truth, trained, training_rows)}
    if test is None:
        return columns, []

    if shortcut is not None:
        tested = shortcut.means(read_new(first.source.blueprint, test, "missing"))
    else:
        tested = np.array([means_of(fit, test.copy()) for fit, _ in fits])
    truth, rows = scorable_test_rows(first, test, tested)
    notes = unscored_test_notes(len(rows), len(test))

    def test_rows(fit: Fit, _: Index) -> NewRows:
        return read_new(fit.blueprint, test.take(rows), "missing")

    columns["test"] = losses(replace(truth, y=first.on_common_scale(truth.y)), tested[:, rows], test_rows)
    return columns, notes
