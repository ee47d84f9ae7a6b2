"""A Cox model fitted again: to some of its columns, or to resampled rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.formula.specials import SpecialColumns
from statlearn.formula.strata import strata_in
from statlearn.inference.estimates import Estimates
from statlearn.inference.row_scores import RowScores
from statlearn.inference.submodels import HeldFit, Submodel, Submodels
from statlearn.inference.training import TrainingRows
from statlearn.models.model_call import ModelCall
from statlearn.models.refits import Refits
from statlearn.models.survival.cox_rows import CoxRows
from statlearn.models.survival.cox_solver import solve_cox
from statlearn.tables.levels import as_factor

if TYPE_CHECKING:
    from statlearn.models.fit import Fit


class CoxSubmodels(Submodels):
    is_sequential = True

    def __init__(self, estimates: Estimates, rows: CoxRows) -> None:
        strata = " + ".join(sorted(special.label for special in rows.training.blueprint.terms.specials))
        ties = rows.problem.likelihood.ties
        super().__init__(estimates, f"a Cox model with {ties} ties{f' and {strata}' if strata else ''}")
        self.rows, self.problem = rows, rows.problem

    def fit(self, columns: Index) -> Submodel:
        found = solve_cox(replace(self.problem, design=self.problem.design.select(np.union1d(0, columns))))
        is_found = found.converged or found.separating_direction is not None
        return Submodel(-2 * found.loglik if is_found else np.nan, found.root.shape[1])

    def held(self, place: int, value: float, start: Vector | None) -> HeldFit | None:
        problem, others = self.problem, np.setdiff1d(self.estimates.kept, place)
        column = problem.design.dot(np.eye(problem.design.p)[place + 1])[self.rows.sets.order]
        offset = value * (column - np.median(column)) + (0 if problem.offset is None else problem.offset)
        found = solve_cox(replace(problem, design=problem.design.select(np.append(0, others + 1)), offset=offset))
        values = np.zeros(len(self.estimates.values))
        values[others], values[place] = found.beta, value
        is_found = found.converged or found.separating_direction is not None
        return HeldFit(-2 * found.loglik, values) if is_found and np.isfinite(found.loglik) else None


class CoxScores(RowScores):
    def __init__(self, estimates: Estimates, cases: Vector, scores: Matrix) -> None:
        super().__init__(estimates, cases)
        self.scores = scores

    def block(self, rows: slice) -> Matrix:
        return self.scores[rows]


class CoxRefits(Refits):
    """Clusters, and clogit's matched sets, stay together in folds and resamples."""

    def __init__(
        self, fit: "Fit", together: Index | None, matched: Callable[[ModelCall, TrainingRows], "Fit"] | None
    ) -> None:
        super().__init__(fit)
        self.together, self.matched = together, matched

    def rows_together(self) -> Index | None:
        return self.together

    def _refitted(self, call: ModelCall, rows: Index) -> "Fit":
        """A matched set that is drawn twice counts as two."""
        if self.matched is None:
            return super()._refitted(call, rows)
        training, copies = self.rows.resampled(rows, call.table), pd.Series(rows).groupby(rows).cumcount().to_numpy()
        if (strata := strata_in(training.frame.specials)) is not None:
            sets = SpecialColumns("sets", "strata", as_factor(strata.codes + len(strata.levels) * copies))
            training = replace(training, frame=replace(training.frame, specials=(sets,)))
        return self.matched(call, training)
