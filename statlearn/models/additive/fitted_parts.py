"""An additive model's means and residuals, in one part of its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.base.threads import spans
from statlearn.models.additive.working_model import AdditiveRows
from statlearn.solvers.glm_problem import residuals_of
from statlearn.tables.values import take

_BLOCK_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class FittedPart:
    rows: AdditiveRows
    eta: Vector
    mu: Vector

    @staticmethod
    def of(beta: Vector, rows: AdditiveRows) -> "FittedPart":
        """`beta` is in the formula's order."""
        eta = rows.design.dot(beta)
        if rows.offset is not None:
            eta += rows.offset
        return FittedPart(rows, eta, rows.family.link.inverse(eta))

    def residuals_of_kind(self, kind: str) -> Vector:
        """In blocks, so that no long vector is made along the way."""
        rows, found = self.rows, np.empty(len(self.eta))
        for own in spans(len(found), _BLOCK_ROWS):
            found[own] = residuals_of(
                rows.family, rows.y[own], self.eta[own], self.mu[own], take(rows.weights, own), kind
            )
        return found

    @cached_property
    def residuals(self) -> Vector:
        """The deviance residuals."""
        return self.residuals_of_kind("deviance")

    def deviance(self) -> float:
        return float(self.residuals @ self.residuals)
