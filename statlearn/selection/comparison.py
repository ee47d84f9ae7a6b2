"""Candidates on common rows and folds. Everything in memory that cross-validates goes through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import DataError, count, listing
from statlearn.formula.response import Response, ResponseSpec
from statlearn.inference.protocols import family_of
from statlearn.inference.scoring import Predict, predictions_for
from statlearn.resampling.cv_shortcut import CvShortcut
from statlearn.resampling.folds import Plan
from statlearn.resampling.loop import run_all
from statlearn.resampling.loss_choice import LossLike, find_loss
from statlearn.resampling.losses import Loss
from statlearn.resampling.scheme import Scheme
from statlearn.resampling.scores import Scores, check_loss_suits, score_rows
from statlearn.selection.candidates import Candidate, Entrant
from statlearn.selection.fold_log import FoldLog, Job
from statlearn.selection.judging import HeldOut, Outcome, differences_by_row, left_out, run_notes
from statlearn.solvers.families import Family


@dataclass(frozen=True, eq=False)
class CvRun(Outcome):
    """With the held-out predictions, which are in memory."""

    plan: Plan
    predicted: Matrix  # candidates x repeats x rows, and then any classes
    scored: Mask  # repeats x rows
    out: Mask
    scores: Scores
    losses: Matrix | None
    notes: list[str]
    scope: tuple[str, ...] = ()

    def row_differences(self, slopes: Matrix, reference: int, weights: Vector | None) -> Scores:
        assert self.losses is not None
        counted = np.where(self.scored, 1 if weights is None else weights, 0)
        return differences_by_row(self.scores.loss, self.plan, self.losses * slopes, reference, counted)

    @property
    def means(self) -> Matrix:
        """The held-out predictions, without what some losses have beside them."""
        return self.predicted[..., 0] if self.scores.loss.extras else self.predicted


def empty_predictions(spec: ResponseSpec, loss: Loss, candidates: int, plan: Plan) -> Matrix:
    shape = [candidates, *plan.labels.shape]
    if spec.kind == "classes":
        shape.append(len(spec.classes))
    elif loss.extras:
        shape.append(1 + loss.extras)
    return np.full(shape, np.nan)


def _fold_job(candidates: Sequence[Candidate], predict: Predict, rows: Index, plan: Plan, job: Job) -> Matrix:
    place, repeat, fold = job
    return candidates[place].held_out(rows[plan.train(repeat, fold)], rows[plan.test(repeat, fold)], predict)


@dataclass(frozen=True, eq=False)
class Comparison:
    candidates: Sequence[Candidate]
    truth: Response  # of the common rows
    index: pd.Index  # likewise
    scheme: Scheme  # likewise
    loss: Loss
    shortcut: CvShortcut | None = None  # for all the candidates, where they are parts of one fit
    n_jobs: int | None = None

    @property
    def all_rows(self) -> Index:
        return np.arange(len(self.index))

    @property
    def predict(self) -> Predict:
        return predictions_for(self.loss)

    def plan(self, rows: Index, scheme: Scheme | None = None) -> Plan:
        plan = (scheme or self.scheme).plan(rows, self.candidates[0].positions[rows])
        check_loss_suits(self.loss, plan)
        return plan

    def empty_predictions(self, candidates: int, plan: Plan) -> Matrix:
        return empty_predictions(self.candidates[0].source.response_spec, self.loss, candidates, plan)

    def _by_shortcuts(self, rows: Index, plan: Plan) -> tuple[Matrix, list[Job]]:
        """The predictions that need no refit, and the jobs for the rest."""
        only_means = not self.loss.extras
        if self.shortcut is not None and only_means:
            return self.shortcut.held_out(self.candidates[0].rows[rows], plan)
        predicted, jobs = self.empty_predictions(len(self.candidates), plan), []
        for place, candidate in enumerate(self.candidates):
            shortcut = candidate.refits.shortcut() if only_means else None
            if shortcut is None:
                splits = plan.splits
            else:
                own, pending = shortcut.held_out(candidate.rows[rows], plan)
                predicted[place] = candidate.on_common_scale(own[0])
                splits = [(repeat, fold) for _, repeat, fold in pending]
            jobs += [(place, repeat, fold) for repeat, fold in splits]
        return predicted, jobs

    def run(self, rows: Index) -> CvRun:
        plan = self.plan(rows)
        predicted, jobs = self._by_shortcuts(rows, plan)
        log = FoldLog(plan, [candidate.name for candidate in self.candidates])
        attempts = run_all(
            partial(_fold_job, self.candidates, self.predict, rows, plan), jobs, "Cross-validating", self.n_jobs
        )
        for (place, repeat, fold), attempt in zip(jobs, attempts, strict=True):
            log.add((place, repeat, fold), attempt)
            if attempt.value is not None:
                predicted[place, repeat, plan.test(repeat, fold)] = attempt.value
        return self.judge(rows, plan, predicted, log)

    def run_splits(self, predict: Callable[[tuple[int, int]], Matrix], models: int, plan: Plan, label: str) -> CvRun:
        """For one procedure that gives all its `models`' held-out predictions for a repeat and fold at once."""
        predicted, log = self.empty_predictions(models, plan), FoldLog(plan, [""])
        for (repeat, fold), attempt in zip(plan.splits, run_all(predict, plan.splits, label, self.n_jobs), strict=True):
            log.add((0, repeat, fold), attempt)
            if attempt.value is not None:
                predicted[:, repeat, plan.test(repeat, fold)] = attempt.value
        return self.judge(self.all_rows, plan, predicted, log)

    def judge(self, rows: Index, plan: Plan, predicted: Matrix, log: FoldLog) -> CvRun:
        """Score the candidates on the held-out rows that all of them have predicted."""
        truth = self.truth if np.array_equal(rows, self.all_rows) else self.truth.take(rows)
        part = HeldOut(plan, truth, predicted, self.index, rows)
        out = left_out(part.gaps())
        if not (scored := part.scored(out)).any():
            raise log.nothing_scored()
        scores, losses = score_rows(self.loss, plan, truth.y, predicted, truth.weights, scored)
        notes = run_notes(log, out, scores, *part.troubles(out, scored, losses))
        scope = [note for one in self.candidates for note in one.refits.held_out_notes(one.rows[rows], plan)]
        return CvRun(plan, predicted, scored, out, scores, losses, notes, tuple(dict.fromkeys(scope)))


def common_families(candidates: Sequence[Entrant], loss: LossLike | None) -> list[Family | None]:
    """A mean that goes through a back_transform has no family."""
    transformed = any(candidate.back_transform for candidate in candidates)
    if transformed and isinstance(loss, str) and loss in ("deviance", "log_loss"):
        raise ValueError(
            f'loss="{loss}" does not exist for predictions that go through back_transform. Use "mse" or "mae".'
        )
    return [None if transformed else family_of(candidate.source) for candidate in candidates]


def common_loss(candidates: Sequence[Candidate], loss: LossLike | None, truth: Response, choosing: bool) -> Loss:
    return find_loss(
        loss,
        candidates[0].source.response_spec,
        common_families(candidates, loss),
        truth.y,
        choosing=choosing,
        weights=truth.weights,
        models=[one.source for one in candidates],
    )


def _following_searches(candidates: Sequence[Candidate], scheme: Scheme) -> tuple[Scheme, dict[str, Mask]]:
    """The scheme, keeping to the groups or the order in time of any candidate's search; and the unplaced rows."""
    unknown: dict[str, Mask] = {}
    for candidate in candidates:
        inner, places = candidate.own_scheme()
        followed = scheme.following(inner.take(np.maximum(places, 0)))
        if (places < 0).any():
            inherited = [name for name in followed.columns if name not in scheme.columns]
            unknown |= {f"the {name} of a search": places < 0 for name in inherited}
        scheme = followed
    return scheme, scheme.gaps() | unknown


def comparison_of(
    candidates: Sequence[Candidate],
    scheme: Scheme,
    loss: LossLike | None,
    n_jobs: int | None,
    *,
    choosing: bool,
    shortcut: CvShortcut | None = None,
) -> tuple[Comparison, list[str]]:
    """A comparison on those common rows that the scheme can place, and notes. The scheme is for the first's table."""
    first, notes = candidates[0], []
    scheme, gaps = _following_searches(candidates, scheme.take(first.positions))
    if gaps:
        placed = np.flatnonzero(~np.logical_or.reduce(list(gaps.values())))
        if not len(placed):
            raise DataError(f"{listing(gaps, quote=False)} is missing in every row.")
        lost = len(first.rows) - len(placed)
        notes.append(f"Dropped {count(lost, 'row')} for missing values in {listing(gaps, quote=False)}.")
        candidates = [replace(candidate, rows=candidate.rows[placed]) for candidate in candidates]
        first, scheme = candidates[0], scheme.take(placed)
    response, index = first.training.response, first.training.frame.index
    if not first.uses_all_its_rows:
        response, index = first.response, index[first.rows]
    truth = replace(response, y=first.on_common_scale(response.y))
    if first.source.response_spec.kind == "survival":
        scheme = scheme.with_default_strata(truth.y[:, -1])
    measure = common_loss(candidates, loss, truth, choosing)
    return Comparison(candidates, truth, index, scheme, measure, shortcut, n_jobs), notes
