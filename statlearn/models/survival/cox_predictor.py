"""The way from a Cox model's coefficients to a row's risk, relative to some reference."""

from dataclasses import dataclass, field, replace

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.formula.blueprint import NewRows
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.models.survival.baseline import stratum_numbers


@dataclass(frozen=True)
class CoxPredictor(LinearPredictor):
    """The design has an intercept, whose place the reference takes."""

    centres: Matrix = field(kw_only=True)  # the reference's columns: in one row, or in one for each of the strata
    strata: list[str] = field(kw_only=True, default_factory=list)
    offset: float = field(kw_only=True, default=0.0)  # the reference's
    centres_means: bool = field(kw_only=True, default=False)  # R's marginal means are relative to zero

    def _numbers(self, new: NewRows) -> np.ndarray:
        return stratum_numbers(self.strata, new) if self.strata else np.zeros(new.design.n, np.intp)

    def eta(self, values: Vector, new: NewRows) -> Matrix:
        reference = (self.centres @ values + self.offset)[self._numbers(new)]
        return super().eta(np.append(0, values), new) - reference[:, None]

    def gradient(self, by_column: Matrix, size: int) -> Vector:
        return by_column[1:, 0] - by_column[0, 0] * self.centres[0]

    def link_rows(self, matrix: Matrix, size: int) -> Matrix:
        return (matrix[:, 1:] - matrix[:, :1] * self.centres[0] if self.centres_means else matrix[:, 1:])[None]

    def variances(self, estimates: Estimates, new: NewRows) -> Vector:
        numbers, found = self._numbers(new), np.empty(new.design.n)
        for rows in new.design.dense_spans():
            projected = (new.design.dense(rows)[:, 1:] - self.centres[numbers[rows]]) @ estimates.root
            found[rows] = np.vecdot(projected, projected)
        return found

    def for_plots(self) -> "CoxPredictor":
        return replace(self, centres_means=True)
