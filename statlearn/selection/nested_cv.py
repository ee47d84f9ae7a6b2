"""Repeating a choice among candidates inside each fold."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import DataError
from statlearn.base.types import Grouping
from statlearn.inference.scoring import Predict
from statlearn.resampling.folds import Folds, Plan, check_scheme
from statlearn.resampling.loss_choice import LossLike
from statlearn.resampling.scheme import Scheme
from statlearn.selection.candidates import places_among
from statlearn.selection.comparison import Comparison, common_loss
from statlearn.selection.comparison_table import one_se_place
from statlearn.selection.cv_result import CrossValidation, result_of_run


@dataclass(frozen=True, eq=False)
class Procedure:
    """Cross-validate the candidates, and take the best, or the simplest within one standard error."""

    comparison: Comparison
    call: str
    one_se: bool = False

    def _choose_and_predict(self, train: Index, test: Index, predict: Predict) -> Matrix:
        run = self.comparison.run(train)
        place = one_se_place(self.comparison, run) if self.one_se else run.best
        return self.comparison.candidates[place].held_out(train, test, predict)

    def _outer_fold(self, plan: Plan, predict: Predict, split: tuple[int, int]) -> Matrix:
        return self._choose_and_predict(plan.train(*split), plan.test(*split), predict)

    def held_out(self, place: int, train: Index, test: Index, predict: Predict) -> Matrix:
        """The same for rows of one candidate's own table. A row that the search did not have gets NaN."""
        if any(candidate.back_transform for candidate in self.comparison.candidates):
            raise DataError(
                "This model was chosen among responses on different scales. Cross-validate the choice with nested()."
            )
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
        return result_of_run(self.call, outer, run, ["The whole search was repeated in each fold."])
