"""Linear models' held-out predictions without refits: by the leave-one-out identity, or from Gram matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.design.moments import cell_moments
from statlearn.formula.blueprint import NewRows
from statlearn.models.regression.fitted_rows import FittedRows
from statlearn.models.regression.regression_submodels import LeastSquaresSubmodels
from statlearn.resampling.cv_shortcut import Pending
from statlearn.resampling.folds import Plan
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.irls import solve_linear
from statlearn.solvers.r_factor import RFactor, cholesky

# A fold that is worse conditioned than this, or has lost a column, is left to a plain refit.
_MOST_INFLATION = 1e7
_MOST_MOMENT_CELLS = 50_000_000
# Beyond this, others leave less than 1e-7 of some column's length, which is where lm calls it aliased.
_MOST_UNCENTRED_INFLATION = 1e14


def keeps_its_digits(fold: RFactor) -> bool:
    """Whether columns that were built from all the rows still tell a fold's training rows apart.

    They may not: beside an outlier, scale(x) and poly(x) are all but constant in the other rows.
    """
    return bool(np.square(fold.norms[:, None] * fold.root).sum() < _MOST_UNCENTRED_INFLATION)


def _most_inflation(moments: Matrix, centre: Vector) -> float:
    """The variance inflation up to which any of a fold's columns keep their digits, from its centred moments."""
    squares = moments.diagonal()[:-1]
    lost = squares[0] * centre[:-1] ** 2 / np.where(squares > 0, squares, np.inf)  # to centring, for each column
    return min(_MOST_INFLATION, _MOST_UNCENTRED_INFLATION / (1 + lost.max()))


def _solve(moments: Matrix, centre: Vector, columns: Index, most_inflation: float, beta: Vector) -> bool:
    """Fill in these columns' coefficients, if the moments determine them well."""
    r_factor = cholesky(moments[np.ix_(columns, columns)], centre[columns])
    if r_factor.rank < len(columns) or not r_factor.inflation() < most_inflation:
        return False
    beta[columns] = r_factor.root @ r_factor.effects(moments[-1, columns])
    beta[0] += centre[-1]
    return True


@dataclass(frozen=True, eq=False)
class LinearFolds:
    """Linear models whose members each use some of one model's columns."""

    rows: FittedRows
    submodels: LeastSquaresSubmodels
    members: Sequence[Index]

    @cached_property
    def _coefficients(self) -> Matrix:
        table = np.zeros((self.rows.design.p, len(self.members)))
        for place, columns in enumerate(self.members):
            table[columns, place] = self.submodels.solve(columns).beta
        return table

    def means(self, new: NewRows) -> Matrix:
        """Members x rows, from all the training rows."""
        eta = new.design.dot(self._coefficients)
        return new.spread(eta if new.offset is None else eta + new.offset[:, None]).T

    def held_out(self, rows: Index, plan: Plan) -> tuple[Matrix, Pending]:
        """Members x repeats x rows, NaN where a fold is pending."""
        whole = len(rows) == self.rows.problem.design.n and bool((rows[1:] > rows[:-1]).all())
        problem = self.rows.problem if whole else self.rows.problem.take(rows)
        predicted = np.full((len(self.members), *plan.labels.shape), np.nan)
        if plan.is_leave_one_out:
            return predicted, self._leave_one_out(problem, whole, predicted[:, 0])
        if (plan.folds + 1) * (problem.design.p + 1) ** 2 > _MOST_MOMENT_CELLS:
            return predicted, [(member, *split) for member in range(len(self.members)) for split in plan.splits]
        pending = []
        for repeat in range(plan.repeats):
            pending += self._by_folds(problem, plan, repeat, predicted[:, repeat])
        return predicted, pending

    def _leave_one_out(self, problem: Problem, whole: bool, out: Matrix) -> Pending:
        pending = []
        for member, columns in enumerate(self.members):
            if whole and len(columns) == self.rows.solution.r_factor.rank:
                own, root, residuals = problem, self.rows.root, self.rows.residuals("response")
            else:
                own = problem.select(columns)
                found, residuals = solve_linear(own, self.submodels.model.tol)
                root = found.r_factor.root
            leverage = own.design.row_norms(root)
            left = 1 - (leverage if problem.weights is None else leverage * problem.weights)
            out[member] = problem.y - residuals / np.where(left > 1 / _MOST_INFLATION, left, np.nan)
            pending += [(member, 0, int(row)) for row in np.flatnonzero(np.isnan(out[member]))]
        return pending

    def _by_folds(self, problem: Problem, plan: Plan, repeat: int, out: Matrix) -> Pending:
        design, labels = problem.design, plan.labels[repeat]
        y = problem.y if problem.offset is None else problem.y - problem.offset
        centre, moments = cell_moments(design, y, problem.weights, labels + 1, plan.folds + 1, design.intercept)
        # Running sums from both ends, since taking a fold from the total would lose digits to its outliers.
        before, after = np.cumsum(moments, axis=0), np.cumsum(moments[::-1], axis=0)[::-1]
        pending = []
        for fold in range(plan.folds):
            training = before[fold] if plan.is_forward or fold + 1 == plan.folds else before[fold] + after[fold + 2]
            coefficients = np.zeros((design.p, len(self.members)))
            most = _most_inflation(training, centre)
            solved = np.array(
                [
                    _solve(training, centre, columns, most, beta)
                    for columns, beta in zip(self.members, coefficients.T, strict=True)
                ]
            )
            pending += [(int(member), repeat, fold) for member in np.flatnonzero(~solved)]
            test = plan.test(repeat, fold)
            eta = design.take(test).dot(coefficients).T + (0 if problem.offset is None else problem.offset[test])
            out[:, test] = np.where(solved[:, None], eta, np.nan)
        return pending
