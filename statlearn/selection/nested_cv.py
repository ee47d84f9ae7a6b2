"""Repeating a choice among candidates inside each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import DataError
from statlearn.base.types import Grouping
from statlearn.inference.scoring import Predict
from statlearn.models.search import Search
from statlearn.partitioned.partitions import DaskFrame
from statlearn.resampling.folds import Folds, Plan, check_scheme
from statlearn.resampling.loss_choice import LossLike
from statlearn.resampling.scheme import Resampling, Scheme
from statlearn.selection.candidates import Choice, Entrant, places_among
from statlearn.selection.comparison import Comparison, common_loss
from statlearn.selection.comparison_table import one_se_place
from statlearn.selection.cv_result import CrossValidation, cv_result, result_of_run
from statlearn.selection.partitioned_candidates import PartitionedSearch, Refitted
from statlearn.selection.partitioned_comparison import PartitionedComparison, partitioned_loss
from statlearn.selection.repeat_code import Code

_REPEATED = "The whole search was repeated in each fold."


def _check_one_scale(candidates: Sequence[Entrant]) -> None:
    if any(candidate.back_transform for candidate in candidates):
        raise DataError(
            "This model was chosen among responses on different scales. Cross-validate the choice with nested()."
        )


@dataclass(frozen=True, eq=False)
class Procedure:
    """Cross-validate the candidates, and take the best, or the simplest within one standard error."""

    comparison: Comparison
    call: str
    one_se: bool = False

    def _choose_and_predict(self, train: Index, test: Index, predict: Predict) -> Matrix:
        run = self.comparison.run(train)
        place = one_se_place(run, self.comparison.candidates, self.comparison.shortcut) if self.one_se else run.best
        return self.comparison.candidates[place].held_out(train, test, predict)

    def _outer_fold(self, plan: Plan, predict: Predict, split: tuple[int, int]) -> Matrix:
        return self._choose_and_predict(plan.train(*split), plan.test(*split), predict)

    def held_out(self, place: int, train: Index, test: Index, predict: Predict) -> Matrix:
        """The same for rows of one candidate's own table. A row that the search did not have gets NaN."""
        _check_one_scale(self.comparison.candidates)
        positions = self.comparison.candidates[place].positions
        places = places_among(positions, test)
        # A resample has copies of rows. They are kept, and sorted so that the inner folds keep them together.
        drawn = np.sort(places_among(positions, train))
        known = self._choose_and_predict(drawn[drawn >= 0], places[places >= 0], predict)
        predicted = np.full((len(test), *known.shape[1:]), np.nan)
        predicted[places >= 0] = known
        return predicted

    def _outer_scheme(
        self,
        folds: Folds | None,
        repeats: int | None,
        strata: Grouping | None,
        groups: Grouping | None,
        seed: int | None,
    ) -> Scheme:
        own, first = self.comparison.scheme, self.comparison.candidates[0]
        seed = own.seed if seed is None else seed
        any_folds = 2 if folds is None else folds  # only the other arguments are then read
        asked = Scheme.of(first.call.table, any_folds, repeats or 1, strata, groups, seed).take(first.positions)
        if gaps := asked.gaps():
            raise DataError(f"{' and '.join(gaps)} has missing values in rows that the search used. Fill them in.")
        if folds is not None:
            return asked.following(own)
        check_scheme([0] if own.folds is None else own.folds, repeats or 1, strata is not None, groups is not None)
        return replace(own, repeats=repeats or own.repeats, seed=seed, columns=own.columns | asked.columns)

    def validate(
        self,
        folds: Folds | None,
        loss: LossLike | None,
        repeats: int | None,
        strata: Grouping | None,
        groups: Grouping | None,
        seed: int | None,
        n_jobs: int | None,
    ) -> CrossValidation:
        """`loss` scores the outer folds. The choice within them is still made by the search's own."""
        outer = replace(self.comparison, n_jobs=n_jobs or self.comparison.n_jobs)
        if loss is not None:
            outer = replace(outer, loss=common_loss(outer.candidates, loss, outer.truth, choosing=False))
        outer = replace(outer, scheme=self._outer_scheme(folds, repeats, strata, groups, seed))
        plan = outer.plan(outer.all_rows)
        run = outer.run_splits(partial(self._outer_fold, plan, outer.predict), 1, plan, "Nested cross-validation")
        return result_of_run(self.call, outer, run, [_REPEATED])

    def search(self, place: int, note: str, code: Code) -> Search:
        """What the chosen candidate keeps of the procedure."""
        return Choice(
            note,
            held_out=partial(self.held_out, place),
            validate=self.validate,
            scheme=self.comparison.scheme,
            positions=self.comparison.candidates[place].positions,
            code=code,
        )


@dataclass(frozen=True, eq=False)
class PartitionedProcedure:
    """The same on a Dask DataFrame."""

    comparison: PartitionedComparison
    call: str
    one_se: bool = False

    def _chosen_on(self, rows: DaskFrame) -> Refitted:
        inner = replace(self.comparison, common=self.comparison.common.among(rows))
        run = inner.run()
        place = one_se_place(run, inner.candidates) if self.one_se else run.best
        return inner.candidates[place].refitted(inner.common.frame())

    def _repeat(self, rows: DaskFrame) -> Refitted:
        _check_one_scale(self.comparison.candidates)
        chosen = self._chosen_on(rows)
        return replace(chosen, searched=[*self.comparison.common.readers, *chosen.searched])

    @property
    def _columns(self) -> list[str]:
        folds = self.comparison.resampling.folds
        return [*self.comparison.common.columns, *([folds] if isinstance(folds, str) else [])]

    def validate(
        self,
        folds: Folds | None,
        loss: LossLike | None,
        repeats: int | None,
        strata: Grouping | None,
        groups: Grouping | None,
        seed: int | None,
        n_jobs: int | None,
    ) -> CrossValidation:
        """As for a `Procedure`. The workers are Dask's, so `n_jobs` plays no part."""
        inner, own = self.comparison, self.comparison.resampling
        if folds is None:
            folds, repeats = own.folds, repeats or own.repeats
        outer = PartitionedComparison(
            inner.candidates,
            replace(inner.common, columns=self._columns),
            Resampling(folds, repeats or 1, strata, groups, own.seed if seed is None else seed),
            inner.loss if loss is None else partitioned_loss(inner.candidates, loss, choosing=False),
        )
        run = outer.run(self._chosen_on)
        return cv_result(self.call, run.plan, run.scores, [_REPEATED], run.notes)

    def search(self, place: int, note: str, code: Code) -> Search:
        """What the chosen candidate keeps of the procedure."""
        return PartitionedSearch(note, validate=self.validate, repeat=self._repeat, columns=self._columns)
