"""Which held-out rows count, and what a cross-validation comes to. The rows may come in parts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import count, listing
from statlearn.formula.response import Response
from statlearn.resampling.folds import Folding, Plan
from statlearn.resampling.losses import Loss
from statlearn.resampling.scores import Scores, are_tied, best_index, pool_rows
from statlearn.selection.fold_log import FoldLog

_ROWS_NAMED = 5


class Outcome(ABC):
    """One cross-validation of all candidates. Those that are `out` failed on most rows, and take no part."""

    plan: Folding
    out: Mask
    scores: Scores
    notes: list[str]
    scope: tuple[str, ...] = ()  # what kind of new data the folds stand for, where that needs saying

    @abstractmethod
    def row_differences(self, slopes: Matrix, reference: int, weights: Vector | None) -> Scores:
        """The scores of each candidate's row losses less the reference's, once all are multiplied by their `slopes`."""

    @cached_property
    def summary(self) -> tuple[Vector, Vector]:
        """Each candidate's estimated loss, and its standard error."""
        estimates, errors = self.scores.summary()
        return np.where(self.out, np.nan, estimates), np.where(self.out, np.nan, errors)

    @property
    def best(self) -> int:
        """The first of those that tie for the best loss."""
        estimates = self.summary[0]
        return int(np.argmax(are_tied(estimates, estimates[best_index(estimates, self.scores.loss)])))


def differences_by_row(loss: Loss, plan: Plan, scaled: Matrix, reference: int, counted: Matrix) -> Scores:
    return pool_rows(replace(loss, root=False), plan, scaled - scaled[reference], counted)


class NamedRows(NamedTuple):
    """How many rows there are, and the labels of the first few."""

    size: int
    labels: list[object]

    def joined(self, other: "NamedRows") -> "NamedRows":
        return NamedRows(self.size + other.size, [*self.labels, *other.labels][:_ROWS_NAMED])

    def __str__(self) -> str:
        more = self.size - len(self.labels)
        return listing(self.labels, quote=False) + (f" and {more:,} more" if more else "")


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The held-out predictions for one part of the rows: candidates x repeats x rows, and then any classes."""

    plan: Plan
    truth: Response
    predicted: Matrix
    index: pd.Index
    places: Index  # of the rows in the index

    @cached_property
    def _tested(self) -> Mask:
        in_a_fold, weights = self.plan.labels >= 0, self.truth.weights
        return in_a_fold if weights is None else in_a_fold & (weights > 0)

    @cached_property
    def _absent(self) -> Mask:
        return np.isnan(self.predicted if self.predicted.ndim == 3 else self.predicted.sum(axis=3)) & self._tested

    def gaps(self) -> Index:
        """How many predictions each candidate lacks, and then how many it should have."""
        return np.append(self._absent.sum(axis=(1, 2)), self._tested.sum())

    def scored(self, out: Mask) -> Mask:
        """Repeats x rows: those that all the remaining candidates have predicted."""
        return self._tested & ~self._absent[~out].any(axis=0)

    def _named(self, rows: Index) -> NamedRows:
        return NamedRows(len(rows), list(self.index[self.places[rows[:_ROWS_NAMED]]]) if len(rows) else [])

    def troubles(self, out: Mask, scored: Mask, losses: Matrix | None) -> tuple[NamedRows, NamedRows]:
        """The rows that could not be scored, and those with an infinite loss."""
        lost = np.flatnonzero((self._tested & ~scored).any(axis=0))
        unbounded = lost[:0] if losses is None else np.flatnonzero(np.isinf(losses[~out]).any(axis=(0, 1)))
        return self._named(lost), self._named(unbounded)


def left_out(gaps: Index) -> Mask:
    """The candidates that predict under half the rows, unless none does better. `gaps` are a `HeldOut`'s."""
    lacking, tested = gaps[:-1], gaps[-1]
    return (lacking > tested / 2) & (lacking > lacking.min())


def run_notes(log: FoldLog, out: Mask, scores: Scores, lost: NamedRows, unbounded: NamedRows) -> list[str]:
    notes = log.failures()
    if out.any():
        names = [log.names[place] for place in np.flatnonzero(out).tolist()]
        notes.append(f"Left out of the comparison, for predicting under half the rows: {listing(names)}.")
    if lost.size:
        for_all = ", and left out for every candidate" if len(log.names) > 1 else ""
        notes.append(
            f"{count(lost.size, 'row')} of {log.plan.rows:,} could not be scored{for_all} ({lost}){log.why_unscored()}"
        )
    if unbounded.size:
        notes.append(
            f"{scores.loss.name} is infinite in {count(unbounded.size, 'held-out row')} ({unbounded}), where a "
            "prediction is one that it cannot take, such as a mean below zero for a positive response."
        )
    return [*notes, *scores.warnings(), *log.remarks()]
