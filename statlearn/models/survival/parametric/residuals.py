"""survreg's residuals and scores, which all come from each row's derivatives of the log likelihood."""

from typing import Literal

import numpy as np

from statlearn.base.arrays import ALL, Index, Matrix, Rows, Vector
from statlearn.design import Design
from statlearn.inference.estimates import Estimates
from statlearn.inference.row_scores import RowScores
from statlearn.models.survival.parametric.likelihood import Ends

ResidualType = Literal["response", "deviance", "working", "dfbeta", "dfbetas", "ldcase", "matrix"]


class FittedRows(RowScores):
    """As in R, a row is one case whatever its weight, and its residuals are not weighted."""

    def __init__(
        self,
        estimates: Estimates,
        design: Design,
        ends: Ends,
        weights: Vector,
        eta: Vector,
        strata: Index,
        scales: Vector,
    ) -> None:
        super().__init__(estimates, 1.0 * (weights > 0))
        self.design = design
        self.ends = ends
        self.weights = weights
        self.eta = eta
        self.strata = strata
        self.scales = scales[strata]
        self.terms = ends.terms(eta, self.scales)

    def _scores(self, rows: Rows = ALL) -> Matrix:
        in_stratum = self.strata[rows, None] == np.arange(len(self.estimates.values) - self.design.p)
        return np.hstack([self.design.dense(rows) * self.terms.dg[rows, None], in_stratum * self.terms.ds[rows, None]])

    def block(self, rows: slice) -> Matrix:
        weights = self.weights[rows, None]
        return np.where(weights > 0, self._scores(rows), 0) * weights

    def _deviance(self) -> Vector:
        best = self.ends.terms(self.ends.centres(self.scales), self.scales).g
        best[self.ends.right] = best[self.ends.left] = 0
        return np.sign(self.terms.dg) * np.sqrt(2 * np.maximum(best - self.terms.g, 0))

    @np.errstate(all="ignore")
    def residuals(self, kind: ResidualType) -> Matrix:
        as_times, root = self.ends.distribution.as_times, self.estimates.root
        match kind:
            case "response":
                return as_times(self.ends.centres(self.scales)) - as_times(self.eta)
            case "deviance":
                return self._deviance()
            case "working":
                return -self.terms.dg / self.terms.ddg
            case "matrix":
                return np.column_stack(self.terms)
            case "ldcase":
                return np.square(self._scores() @ root).sum(axis=1)
        changes = self._scores() @ root @ root.T
        return changes if kind == "dfbeta" else changes / np.linalg.norm(root, axis=1)
