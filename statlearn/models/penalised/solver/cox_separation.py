"""Whether the partial likelihood rises for ever along some columns that have no penalty.

The fit has then run so far along such a direction that hardly any information is left in it. An outlier can do that
too, so the direction counts only if going as far again loses nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.models.penalised.solver.cox_problem import CoxProblem, CoxRows

_ALIASED = 1e-10  # an eigenvalue of information with a unit diagonal
_SPENT = 1e-3  # of a direction's information at zero
_LEAST_PART = 1e-3  # of the strongest column's, in a direction


@dataclass(frozen=True, eq=False)
class CoxSearch:
    """For one solution. A direction has an entry for each of the `columns`."""

    problem: CoxProblem
    columns: Index  # that have no penalty
    lower: Vector
    upper: Vector
    fitted: Matrix  # 1 x all columns
    negligible: float  # a deviance

    @cached_property
    def _sample(self) -> CoxRows:
        return CoxRows.of(self.problem)

    @cached_property
    def _x(self) -> Matrix:
        x = self.problem.design.select(self.columns).dense()
        return self.problem.within_strata(x - np.median(x[self._sample.rows], axis=0))

    def _information(self, eta: Vector) -> Matrix:
        return self._sample.at(eta, np.ascontiguousarray(self._x[self._sample.rows]))[0].information()

    def _spent_part(self, eta: Vector) -> tuple[Vector, Vector]:
        """The coefficients' part in the directions whose information is spent, and each column's strength in it."""
        at_zero, at_fit = self._information(np.zeros(len(eta))), self._information(eta)
        if not np.isfinite(at_fit).all():
            return np.zeros(len(self.columns)), np.zeros(len(self.columns))
        scales = np.sqrt(np.where(at_zero.diagonal() > 0, at_zero.diagonal(), np.inf))
        sizes, axes = np.linalg.eigh(at_zero / np.outer(scales, scales))
        basis = axes[:, sizes > _ALIASED] / np.sqrt(sizes[sizes > _ALIASED]) / scales[:, None]
        shares, mixes = np.linalg.eigh(basis.T @ at_fit @ basis)
        spent = basis @ mixes[:, shares < _SPENT]
        part = spent @ (spent.T @ at_zero @ self.fitted[0, self.columns])
        return part, np.abs(part) * np.sqrt(np.abs(at_zero.diagonal()))

    def direction(self) -> Vector | None:
        eta = self.problem.predictor(self.fitted)[0]
        part, strengths = self._spent_part(eta)
        is_stopped = np.isfinite(np.where(part > 0, self.upper, self.lower))
        part = np.where(is_stopped, 0, part)
        if not part.any():
            return None
        ceiling = self._sample.at(eta)[1] + self.negligible

        def runs_off(direction: Vector) -> bool:
            change = self._x @ direction
            return self._sample.at(eta + change)[1] <= ceiling < self._sample.at(eta - change)[1]

        strong = np.where(strengths > _LEAST_PART * strengths.max(), part, 0)
        if runs_off(part):
            return strong
        # An outlier's column may be mixed in, so each is tried alone.
        alone = [one for one in np.diag(part)[part != 0] if runs_off(one)]
        return np.sum(alone, axis=0) if alone else None

    def needed_columns(self, direction: Vector) -> Index:
        return self.columns[direction != 0]
