"""The models that take part in a cross-validation, on the rows that they have in common."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, collected_warnings, count, listing
from statlearn.formula.response import Response
from statlearn.inference.prediction import means_of
from statlearn.inference.scoring import Predict
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import Fit
from statlearn.models.model_call import ModelCall
from statlearn.models.refits import Refits
from statlearn.models.search import Search
from statlearn.resampling.scheme import Scheme
from statlearn.selection.repeat_code import Code

BackTransform = Callable[[Vector], Vector]


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice(Search):
    """A search by cross-validation. `scheme` is for the rows of the fit's table at `positions`."""

    scheme: Scheme
    positions: Index
    code: Code  # that makes the choice again


def places_among(positions: Index, wanted: Index) -> Index:
    """Where each wanted row first comes, or -1.

    >>> places_among(np.array([4, 4, 7]), np.array([7, 5, 4])).tolist()
    [2, -1, 0]
    """
    distinct, first = np.unique(positions, return_index=True)
    return np.append(first, -1)[pd.Index(distinct).get_indexer(wanted)]


def back_transformed(inverse: BackTransform | None, means: Matrix) -> Matrix:
    with np.errstate(all="ignore"):
        return means if inverse is None else np.asarray(inverse(means), float)


@dataclass(frozen=True, eq=False)
class Entrant:
    """What a candidate has wherever its rows are."""

    name: Hashable
    source: Fit
    _: KW_ONLY
    params: dict[str, object] = field(default_factory=dict)
    back_transform: BackTransform | None = None

    @cached_property
    def fit(self) -> Fit:
        return self.source

    def on_common_scale(self, means: Matrix) -> Matrix:
        return back_transformed(self.back_transform, means)


@dataclass(frozen=True, eq=False)
class Candidate(Entrant):
    """`rows` are the common rows' places among the training rows of `source`.

    That is the candidate's own fit, unless it has an `own_call`: then it is made from that only when needed.
    """

    rows: Index
    own_call: ModelCall | None = None

    @cached_property
    def refits(self) -> Refits:
        return self.source.refits()

    @property
    def training(self) -> TrainingRows:
        return self.refits.rows

    @property
    def call(self) -> ModelCall:
        return self.own_call or self.refits.call

    @cached_property
    def fit(self) -> Fit:
        with collected_warnings():
            return self.source if self.own_call is None else self.own_call.refit()

    @property
    def positions(self) -> Index:
        """The common rows' places in the table of `source`."""
        return self.training.frame.positions[self.rows]

    @property
    def uses_all_its_rows(self) -> bool:
        return len(self.rows) == len(self.training)

    @property
    def response(self) -> Response:
        """Of the common rows, on the candidate's own scale."""
        return self.training.response.take(self.rows)

    def own_scheme(self) -> tuple[Scheme, Index]:
        """The folds of any search within the candidate, and the common rows' places there; -1 where it had none."""
        search, call = self.source.search, self.refits.call
        if isinstance(search, Choice):
            return search.scheme, places_among(search.positions, self.positions)
        if (together := self.refits.rows_together()) is not None:
            return Scheme(10, 1, 1, {"groups": together}, {}), self.rows
        folds, groups = call.arguments.get("folds", 10), call.arguments.get("groups")
        return Scheme.of(call.table, folds, 1, None, groups, 1), self.positions

    def held_out(self, train: Index, test: Index, predict: Predict = means_of) -> Matrix:
        if self.own_call is None:
            return self.on_common_scale(self.refits.held_out(self.rows[train], self.rows[test], predict))
        positions = self.positions
        return self.on_common_scale(self.own_call.held_out(positions[train], positions[test], predict))


def check_predicts(fit: Fit) -> None:
    """A model that cannot give one prediction per row says so now, and not in each fold."""
    fit.means(fit.training.in_memory().as_new().first())


def common_rows(fits: Sequence[Fit]) -> list[Index]:
    """For each fit, the places among its training rows of those that all of them use."""
    frames = [fit.training.in_memory().frame for fit in fits]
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


def rows_note(larger: Sequence[Hashable], rows: int) -> list[str]:
    """`larger` names the candidates that have more than the common rows."""
    if not larger:
        return []
    return [f"Compared on the {count(rows, 'row')} that all can use; {listing(larger, 4)} could use more."]


def common_rows_note(candidates: Sequence[Candidate]) -> list[str]:
    return rows_note([one.name for one in candidates if not one.uses_all_its_rows], len(candidates[0].rows))
