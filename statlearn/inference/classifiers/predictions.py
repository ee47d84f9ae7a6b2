"""Probabilities beside the truth, from a fit or from the folds of a cross-validation."""

from dataclasses import dataclass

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


def _scaled_weights(weights: Vector | None, rows: int) -> tuple[Vector, bool]:
    """Whole weights count trials. Others are scaled to average one, and are sampling weights if they are uneven."""
    if weights is None:
        return np.ones(rows), False
    if not (weights % 1).any():
        return weights, False
    used = weights[weights > 0]
    return weights / used.mean(), bool(used.min() < used.max())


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
        classes, y, p = self.classes, self.response.y, self.means
        if event is None and p.ndim > 1:
            raise ValueError(
                f"With {len(classes)} classes, {verb} sets one against the rest: pass event={classes[0]!r}."
            )
        if event is not None:
            one_of("event", label_of(event), classes)
        place = 1 if event is None else classes.index(label_of(event))
        if p.ndim > 1:
            y, p = (y == place).astype(float), p[:, place]
        elif place == 0:
            y, p = 1 - y, 1 - p
        counts, is_sampled = _scaled_weights(self.response.weights, len(y))
        notes = [f"Event: {classes[place]!r}.", *self.notes]
        if is_sampled:
            notes.append("The weights are not whole, so standard errors take them as sampling weights.")
        return EventPredictions(y, counts, p, self.rows, tuple(notes), is_sampled)
