"""Repeating a choice among candidates inside each fold."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import DataError
from statlearn.resampling.folds import Plan, check_scheme
from statlearn.resampling.scheme import Scheme
from statlearn.selection.comparison import Comparison, common_loss, places_among
from statlearn.selection.comparison_table import one_se_place
from statlearn.selection.validation import CrossValidation


@dataclass(frozen=True, eq=False)
class Procedure:
    """Cross-validate the candidates, and take the best, or the simplest within one standard error."""

    comparison: Comparison
    call: str
    one_se: bool = False

    def _choose_and_predict(self, train: Index, test: Index) -> Matrix:
        cv_run = self.comparison.run(train)
        place = one_se_place(self.comparison, cv_run) if self.one_se else cv_run.best
        return self.comparison.candidates[place].held_out(train, test)

    def _outer_fold(self, plan: Plan, split: tuple[int, int]) -> Matrix:
        return self._choose_and_predict(plan.train(*split), plan.test(*split))

    def held_out(self, place: int, train: Index, test: Index) -> Matrix:
        """The same for rows of one candidate's own table."""
        chosen = self.comparison.candidates[place]
        if any(candidate.back_transform for candidate in self.comparison.candidates):
            raise DataError(
                "This model was chosen among responses on different scales. Cross-validate the choice with nested()."
            )
        places = places_among(chosen.positions, test)
        means = self._choose_and_predict(np.flatnonzero(np.isin(chosen.positions, train)), places[places >= 0])
        return pd.api.extensions.take(means, np.where(places >= 0, np.cumsum(places >= 0) - 1, -1), allow_fill=True)

    def _outer_scheme(self, folds: Any, repeats: int | None, strata: Any, groups: Any, seed: int | None) -> Scheme:
        own, first = self.comparison.scheme, self.comparison.candidates[0]
        asked = Scheme.of(
            first.source._recipe.table,
            2 if folds is None else folds,
            repeats or 1,
            strata,
            groups,
            own.seed if seed is None else seed,
        )
        asked = asked.take(first.positions)
        if gaps := asked.gaps():
            raise DataError(f"{' and '.join(gaps)} has missing values in rows that the search used. Fill them in.")
        if folds is not None:
            return asked.following(own)
        check_scheme([0] if own.folds is None else own.folds, repeats or 1, strata is not None, groups is not None)
        return replace(own, repeats=repeats or own.repeats, seed=asked.seed, columns=own.columns | asked.columns)

    def validate(
        self, folds: Any, loss: Any, repeats: int | None, strata: Any, groups: Any, seed: int | None, n_jobs: int | None
    ) -> CrossValidation:
        comparison = replace(self.comparison, n_jobs=n_jobs or self.comparison.n_jobs)
        if loss is not None:
            comparison = replace(comparison, loss=common_loss(comparison.candidates, loss, comparison.truth.y))
        plan = comparison.plan(comparison.all_rows, self._outer_scheme(folds, repeats, strata, groups, seed))
        cv_run = comparison.run_splits(partial(self._outer_fold, plan), 1, plan, "Nested cross-validation")
        return CrossValidation.of(self.call, comparison, cv_run, ["The whole search was repeated in each fold."])
