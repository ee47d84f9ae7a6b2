"""What each row does to a regression, from its leverage and residual alone."""

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import count, warn
from statlearn.inference.estimates import Estimates
from statlearn.models.regression.fitted_rows import FittedRows


class Influence:
    def __init__(self, rows: FittedRows, estimates: Estimates) -> None:
        self.rows, self.estimates = rows, estimates
        self.is_exact = rows.leverage == 1
        # One less the leverage; NaN for a row that the model fits whatever its response.
        self.room = np.where(self.is_exact, np.nan, 1 - rows.leverage)

    def warn_of_exact_rows(self) -> None:
        if exact := int(self.is_exact.sum()):
            warn(
                f"{count(exact, 'row')} with leverage 1 would be fitted exactly whatever the response, so "
                "this measure is NaN there."
            )

    @np.errstate(all="ignore")
    def sigma_without(self) -> Vector:
        """The residual standard deviation with each row left out."""
        squares, df = self.rows.residuals("deviance") ** 2, self.estimates.df_residual - 1
        left = squares.sum() - np.nan_to_num(squares / self.room)
        return np.sqrt(np.maximum(left, 0) / (df if df > 0 else np.nan))

    @np.errstate(all="ignore")
    def standardised(self, kind: str = "deviance") -> Vector:
        return self.rows.residuals(kind) / np.sqrt(self.estimates.dispersion * self.room)

    @np.errstate(all="ignore")
    def studentised(self) -> Vector:
        rows, deviance = self.rows, self.rows.residuals("deviance")
        values = np.sign(deviance) * np.sqrt(deviance**2 + rows.leverage * rows.residuals("pearson") ** 2 / self.room)
        return values if rows.family.name in ("binomial", "poisson") else values / self.sigma_without()

    @np.errstate(all="ignore")
    def cooks_distance(self) -> Vector:
        scale = self.estimates.dispersion * self.estimates.rank
        return (self.rows.residuals("pearson") / self.room) ** 2 * self.rows.leverage / scale

    @np.errstate(all="ignore")
    def dfbetas(self) -> Matrix:
        """Rows x the coefficients that are not aliased: each one's change without the row, in standard errors."""
        rows, root = self.rows, self.rows.root[self.estimates.kept]
        changes = rows.design.dot(rows.root @ root.T / np.linalg.norm(root, axis=1))
        sizes = rows.residuals("deviance") * np.sqrt(rows.working_weights) / (self.room * self.sigma_without())
        return changes * sizes[:, None]
