"""Candidates on common rows and folds. Everything that cross-validates goes through here."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import DataError, collected_warnings, count, listing
from statlearn.formula.response import Response
from statlearn.models.fit import Fit
from statlearn.models.model_call import ModelCall, Search
from statlearn.resampling.cv_shortcut import CvShortcut
from statlearn.resampling.folds import Plan
from statlearn.resampling.loop import run_all
from statlearn.resampling.losses import Loss, find_loss
from statlearn.resampling.scheme import Scheme
from statlearn.resampling.scores import Scores, best_index, check_loss_suits, score_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice(Search):
    """A search by cross-validation. `scheme` is for the rows of the fit's table at `positions`."""

    scheme: Scheme
    positions: Index


def places_among(positions: Index, wanted: Index) -> Index:
    """Where each wanted row first comes, or -1.

    >>> places_among(np.array([4, 4, 7]), np.array([7, 5, 4])).tolist()
    [2, -1, 0]
    """
    distinct, first = np.unique(positions, return_index=True)
    return np.append(first, -1)[pd.Index(distinct).get_indexer(wanted)]


@dataclass(frozen=True, eq=False)
class Candidate:
    """`rows` are the common rows' places in the frame of `source`.

    That is the candidate's own fit, unless `recipe` is given: then the candidate is made from it only when needed.
    """

    name: Any
    source: Fit
    rows: Index
    params: dict[str, Any] = field(default_factory=dict)
    recipe: ModelCall | None = None
    back_transform: Callable[[Vector], Vector] | None = None

    @cached_property
    def fit(self) -> Fit:
        with collected_warnings():
            return self.source if self.recipe is None else self.recipe.refit()

    @property
    def positions(self) -> Index:
        """The common rows' places in the table of `source`."""
        return self.source._frame.positions[self.rows]

    def own_scheme(self) -> tuple[Scheme, Index]:
        """The folds of any search within the candidate, and the common rows' places there; -1 where it had none."""
        search, recipe = self.source._search, self.source._recipe
        if isinstance(search, Choice):
            return search.scheme, places_among(search.positions, self.positions)
        folds, groups = recipe.arguments.get("folds", 10), recipe.arguments.get("groups")
        return Scheme.of(recipe.table, folds, 1, None, groups, 1), self.positions

    def on_common_scale(self, means: Matrix) -> Matrix:
        with np.errstate(all="ignore"):
            return means if self.back_transform is None else np.asarray(self.back_transform(means), float)

    def held_out(self, train: Index, test: Index) -> Matrix:
        if self.recipe is None:
            return self.on_common_scale(self.source._held_out(self.rows[train], self.rows[test]))
        positions = self.positions
        return self.on_common_scale(self.recipe.held_out(positions[train], positions[test]))


@dataclass(frozen=True, eq=False)
class CvRun:
    """One cross-validation of all candidates. Those `out` failed on most rows, and take no part."""

    plan: Plan
    predicted: Matrix  # candidates x repeats x rows, then classes
    scored: Mask  # repeats x rows
    out: Mask
    scores: Scores
    losses: Matrix | None
    notes: list[str]

    @cached_property
    def summary(self) -> tuple[Vector, Vector]:
        estimates, errors = self.scores.summary()
        return np.where(self.out, np.nan, estimates), np.where(self.out, np.nan, errors)

    @property
    def best(self) -> int:
        return best_index(self.summary[0], self.scores.loss)


def _fold_job(candidates: Sequence[Candidate], rows: Index, plan: Plan, job: tuple[int, int, int]) -> Matrix:
    return candidates[job[0]].held_out(rows[plan.train(*job[1:])], rows[plan.test(*job[1:])])


@dataclass(frozen=True, eq=False)
class Comparison:
    candidates: Sequence[Candidate]
    truth: Response  # of the common rows
    index: pd.Index
    scheme: Scheme  # likewise
    loss: Loss
    shortcut: CvShortcut | None = None  # of all the candidates, where they are one
    n_jobs: int | None = None

    @property
    def all_rows(self) -> Index:
        return np.arange(len(self.index))

    def plan(self, rows: Index, scheme: Scheme | None = None) -> Plan:
        plan = (scheme or self.scheme).plan(rows, self.candidates[0].positions[rows])
        check_loss_suits(self.loss, plan)
        return plan

    def empty_predictions(self, candidates: int, plan: Plan) -> Matrix:
        response_spec = self.candidates[0].source.response_spec
        return np.full(
            (candidates, *plan.labels.shape, *[len(response_spec.classes)] * (response_spec.kind == "classes")), np.nan
        )

    def _by_shortcuts(self, rows: Index, plan: Plan) -> tuple[Matrix, list[tuple[int, int, int]]]:
        if self.shortcut is not None:
            return self.shortcut.held_out(self.candidates[0].rows[rows], plan)
        predicted, jobs = self.empty_predictions(len(self.candidates), plan), []
        for place, candidate in enumerate(self.candidates):
            shortcut = candidate.source._cv_shortcut()
            if shortcut is None:
                jobs += [(place, *split) for split in plan.splits]
            else:
                own, pending = shortcut.held_out(candidate.rows[rows], plan)
                predicted[place] = candidate.on_common_scale(own[0])
                jobs += [(place, repeat, fold) for _, repeat, fold in pending]
        return predicted, jobs

    def run(self, rows: Index, plan: Plan | None = None) -> CvRun:
        plan = plan or self.plan(rows)
        predicted, jobs = self._by_shortcuts(rows, plan)
        fold_log = FoldLog(plan, [candidate.name for candidate in self.candidates])
        attempts = run_all(partial(_fold_job, self.candidates, rows, plan), jobs, "Cross-validating", self.n_jobs)
        for job, attempt in zip(jobs, attempts, strict=True):
            fold_log.add(job, attempt)
            if attempt.value is not None:
                predicted[job[0], job[1], plan.test(*job[1:])] = attempt.value
        return self.judge(rows, plan, predicted, fold_log)

    def run_splits(self, predict: Callable[[tuple[int, int]], Matrix], models: int, plan: Plan, label: str) -> CvRun:
        """For one procedure that gives all its `models`' held-out predictions for a repeat and fold at once."""
        predicted, fold_log = self.empty_predictions(models, plan), FoldLog(plan, [""])
        for split, attempt in zip(plan.splits, run_all(predict, plan.splits, label, self.n_jobs), strict=True):
            fold_log.add((0, *split), attempt)
            if attempt.value is not None:
                predicted[:, split[0], plan.test(*split)] = attempt.value
        return self.judge(self.all_rows, plan, predicted, fold_log)

    def judge(self, rows: Index, plan: Plan, predicted: Matrix, fold_log: "FoldLog") -> CvRun:
        truth = self.truth if len(rows) == len(self.index) else self.truth.take(rows)
        tested = plan.labels >= 0 if truth.weights is None else (plan.labels >= 0) & (truth.weights > 0)
        absent = np.isnan(predicted if predicted.ndim == 3 else predicted.sum(axis=3)) & tested
        gaps, total = absent.sum(axis=(1, 2)), int(tested.sum())
        out = (gaps > total / 2) & (gaps > gaps.min())
        scored = tested & ~absent[~out].any(axis=0)
        if not scored.any():
            raise fold_log.nothing_scored()
        scores, losses = score_rows(self.loss, plan, truth.y, predicted, truth.weights, scored)
        notes = fold_log.failures()
        if out.any():
            notes.append(
                "Left out of the comparison, for predicting under half the rows: "
                f"{listing(np.array(fold_log.names, object)[out])}."
            )
        if (lost := np.flatnonzero((tested & ~scored).any(axis=0))).size:
            everyone = ", and left out for every candidate" * (len(predicted) > 1)
            notes.append(
                f"{count(len(lost), 'row')} of {len(rows):,} could not be scored{everyone} "
                f"({listing(self.index[rows[lost]], 5, quote=False)}){fold_log.why_unscored()}"
            )
        return CvRun(plan, predicted, scored, out, scores, losses, [*notes, *scores.warnings(), *fold_log.remarks()])


_UNSEEN = "each has a level or value that the other folds lack"


class FoldLog:
    """What failed or warned in the folds, told once and not once for each."""

    def __init__(self, plan: Plan, names: Sequence[Any]) -> None:
        self.plan, self.names = plan, names
        self.errors: dict[int, list[tuple[str, str]]] = {}
        self.warned: Counter[int] = Counter()
        self.first_warning: dict[int, str] = {}

    def add(self, job: tuple[int, int, int], attempt: Any) -> None:
        if attempt.error is not None:
            self.errors.setdefault(job[0], []).append((self.plan.split_name(*job[1:]), attempt.error))
        elif attempt.warnings:
            self.warned[job[0]] += 1
            self.first_warning.setdefault(job[0], attempt.warnings[0])

    def _who(self, place: int) -> str:
        return "The fit" if len(self.names) == 1 else f"Candidate {self.names[place]}"

    def failures(self) -> list[str]:
        return [
            f"{self._who(place)} failed in {listing((name for name, _ in found), 3, quote=False)}: {found[0][1]}"
            for place, found in self.errors.items()
        ]

    def nothing_scored(self) -> DataError:
        return DataError(f"No held-out row could be scored. {' '.join(self.failures()) or _UNSEEN.capitalize() + '.'}")

    def why_unscored(self) -> str:
        """The end of a sentence about rows without a prediction."""
        return "." if self.errors else f": {_UNSEEN}."

    def remarks(self) -> list[str]:
        told = [
            f"{self._who(place)} warned in {count(folds, 'fold')}: {self.first_warning[place]}"
            for place, folds in self.warned.items()
        ]
        return told[:3] + [f"{len(told) - 3} more candidates warned."] * (len(told) > 3)


def common_rows(fits: Sequence[Fit]) -> list[Index]:
    """For each fit, the places in its frame of the rows that all of them use."""
    frames = [fit._frame for fit in fits]
    tables = [frame.spec.table for frame in frames]
    same_table = all(table.index.equals(tables[0].index) for table in tables[1:])
    if same_table and all(np.array_equal(frame.positions, frames[0].positions) for frame in frames[1:]):
        return [np.arange(frames[0].design.n)] * len(fits)
    keys = [pd.Index(frame.positions) if same_table else frame.index for frame in frames]
    if not all(key.is_unique for key in keys):
        raise DataError(
            "The fits use different rows, and repeated labels leave no way to match them. "
            "Fit them all to one data frame."
        )
    shared = keys[0][np.logical_and.reduce([keys[0].isin(key) for key in keys[1:]])]
    if not len(shared):
        raise DataError("The fits have no rows in common. Fit them all to one data frame.")
    return [key.get_indexer(shared) for key in keys]


def common_loss(candidates: Sequence[Candidate], loss: Any, y: Vector) -> Loss:
    """A family's deviance is on offer only where all candidates share that family."""
    families = [None if candidate.back_transform else candidate.source._family for candidate in candidates]
    names = {None if family is None else family.name.removeprefix("quasi") for family in families}
    response_spec = candidates[0].source.response_spec
    return find_loss(loss, response_spec.kind, families[0] if len(names) == 1 else None, y, len(response_spec.classes))


def _following_searches(candidates: Sequence[Candidate], scheme: Scheme) -> tuple[Scheme, dict[str, Mask]]:
    """The scheme, keeping to the groups or the order in time of any candidate's search; and the unplaced rows."""
    unknown: dict[str, Mask] = {}
    for candidate in candidates:
        inner, places = candidate.own_scheme()
        followed = scheme.following(inner.take(np.maximum(places, 0)))
        if (places < 0).any():
            unknown |= {
                f"the {name} of a search": places < 0 for name in followed.columns if name not in scheme.columns
            }
        scheme = followed
    return scheme, scheme.gaps() | unknown


def enter(
    candidates: Sequence[Candidate], scheme: Scheme, loss: Any, n_jobs: int | None, shortcut: CvShortcut | None = None
) -> tuple[Comparison, list[str]]:
    """A contest on those common rows that the scheme can place. The scheme is for the first candidate's table."""
    first, notes = candidates[0], []
    scheme, gaps = _following_searches(candidates, scheme.take(first.positions))
    if gaps:
        placed = np.flatnonzero(~np.logical_or.reduce(list(gaps.values())))
        notes.append(
            f"Dropped {count(len(first.rows) - len(placed), 'row')} for missing values in {listing(gaps, quote=False)}."
        )
        if not len(placed):
            raise DataError(f"{listing(gaps, quote=False)} is missing in every row.")
        candidates = [replace(candidate, rows=candidate.rows[placed]) for candidate in candidates]
        first, scheme = candidates[0], scheme.take(placed)
    everyone = len(first.rows) == first.source._frame.design.n
    observed = first.source._observed if everyone else first.source._observed.take(first.rows)
    truth = replace(observed, y=first.on_common_scale(observed.y))
    measure, index = common_loss(candidates, loss, truth.y), first.source._frame.index
    return Comparison(
        candidates, truth, index if everyone else index[first.rows], scheme, measure, shortcut, n_jobs
    ), notes
