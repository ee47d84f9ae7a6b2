"""Probabilities beside the truth, from a fit or from the folds of a cross-validation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.docstrings import parameter_table
from statlearn.base.errors import one_of
from statlearn.formula.response import Response, ResponseSpec
from statlearn.tables.levels import label_of

CLASSIFIER_PARAMETERS = parameter_table("""
data : DataFrame or dict, optional
    Rows with the response. By default the training rows, which flatter a model.
event : label, optional
    The class to set against the rest. It is needed with three or more classes.
bins : int
    How many bins.
""")


def check_classes(spec: ResponseSpec, verb: str) -> None:
    if spec.kind not in ("binary", "classes"):
        kind = "a time to an event" if spec.kind == "survival" else "numeric"
        raise ValueError(f"{verb} is for a model of classes, and the response {spec.label} is {kind}.")


class WeightSpread(NamedTuple):
    """Whole weights count trials. Others are scaled to average one, and are sampling weights if they are uneven."""

    are_whole: bool
    total: float
    rows: int  # whose weight is not zero
    least: float  # among those
    greatest: float

    @staticmethod
    def of(weights: Vector) -> "WeightSpread":
        used = weights[weights > 0]
        return WeightSpread(not (used % 1).any(), used.sum(), len(used), used.min(initial=np.inf), used.max(initial=0))

    def joined(self, other: "WeightSpread") -> "WeightSpread":
        ends = min(self.least, other.least), max(self.greatest, other.greatest)
        return WeightSpread(self.are_whole and other.are_whole, self.total + other.total, self.rows + other.rows, *ends)

    @property
    def unit(self) -> float:
        """The weight of one trial."""
        return 1.0 if self.are_whole else self.total / self.rows

    @property
    def are_sampled(self) -> bool:
        return not self.are_whole and bool(self.least < self.greatest)

    @property
    def notes(self) -> list[str]:
        if not self.are_sampled:
            return []
        return ["The weights are not whole, so standard errors take them as sampling weights."]


def event_against_the_rest(
    classes: tuple[str, ...], y: Vector, means: Matrix, event: object, verb: str
) -> tuple[Vector, Vector, str]:
    """Each row's share of events, the event's probabilities, and a note that names it."""
    if event is None and means.ndim > 1:
        raise ValueError(f"With {len(classes)} classes, {verb} sets one against the rest: pass event={classes[0]!r}.")
    if event is not None:
        one_of("event", label_of(event), classes)
    place = 1 if event is None else classes.index(label_of(event))
    if means.ndim > 1:
        y, means = (y == place).astype(float), means[:, place]
    elif place == 0:
        y, means = 1 - y, 1 - means
    return y, means, f"Event: {classes[place]!r}."


@dataclass(frozen=True, eq=False)
class JudgedRows:
    """Where the rows come from, and which predictions are theirs."""

    data: pd.DataFrame
    positions: Index  # in the data
    groups: Index | None = None  # of rows that are not independent
    owners: Index | None = None  # each prediction's row, where repeated folds give a row several

    @property
    def index(self) -> pd.Index:
        return self.data.index[self.positions]

    def repeated(self, values: Vector) -> Vector:
        """A row's value for each of its predictions."""
        return values if self.owners is None else values[self.owners]

    def shared(self, weights: Vector) -> Vector:
        """A row's weight, divided among its predictions, so that repeats add no evidence."""
        return weights if self.owners is None else weights[self.owners] / np.bincount(self.owners)[self.owners]

    def averaged(self, values: Vector) -> Vector:
        """The mean over each row's predictions."""
        return values if self.owners is None else np.bincount(self.owners, values) / np.bincount(self.owners)


@dataclass(frozen=True, eq=False)
class EventPredictions:
    """One class against the rest."""

    y: Vector  # each row's share of events
    counts: Vector  # each row's trials
    p: Vector  # one for each prediction
    rows: JudgedRows
    notes: tuple[str, ...]
    is_sampled: bool = False  # whether the counts are sampling weights, so that a heavy row is no more evidence

    @property
    def units(self) -> Index | None:
        """Each row's independent unit, unless each trial is one."""
        if self.rows.groups is None and self.is_sampled:
            return np.arange(len(self.y))
        return self.rows.groups

    def stacked(self) -> tuple[Vector, Vector, Vector]:
        """The truth, probability and weight of each prediction."""
        return self.rows.repeated(self.y), self.p, self.rows.shared(self.counts)


@dataclass(frozen=True, eq=False)
class ClassPredictions:
    """For each prediction, `means` has the event's probability, or a row of all the classes'."""

    classes: tuple[str, ...]
    response: Response
    means: Matrix
    rows: JudgedRows
    notes: tuple[str, ...] = ()

    def against_the_rest(self, event: object, verb: str) -> EventPredictions:
        y, p, note = event_against_the_rest(self.classes, self.response.y, self.means, event, verb)
        if (weights := self.response.weights) is None:
            return EventPredictions(y, np.ones(len(y)), p, self.rows, (note, *self.notes))
        spread = WeightSpread.of(weights)
        notes = (note, *self.notes, *spread.notes)
        return EventPredictions(y, weights / spread.unit, p, self.rows, notes, spread.are_sampled)
