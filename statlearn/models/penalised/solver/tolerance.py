"""How closely each fit is solved: the least fall in deviance that is still worth a step."""

import numpy as np

from statlearn.base.arrays import Mask, Matrix, Vector
from statlearn.design.moments import OUTLYING, Bulk
from statlearn.models.penalised.solver.likelihood import response_kind
from statlearn.models.penalised.solver.problem import TINY, FitTotals, ProblemShape
from statlearn.models.penalised.solver.quadratic_models import QuadraticModel
from statlearn.models.penalised.solver.sparse_model import SparseModel

_CLOSELY = 1e-4  # of thresh, for the fit that the user sees
_FEW_COLUMNS = 100  # up to here, least squares costs no more to solve closely
_FEW_ENTRIES = 100_000  # of sparse columns, likewise
_ROUNDING = 1e-14  # of a sum of deviances
_ROUNDING_OF_ORIGINS = 2e-15  # of a predictor, for each standard deviation that a column lies from zero
_LEAST_SHARE = 1e-20  # of the null deviance. Any less, and the solver would chase rounding errors.
_MOST_ROUNDING = 1e-7  # beyond this, rounding is reported as a miss
_SKEWED = 5  # a mean count, in medians
_LEAST_UNEXPLAINED = 1e-3  # glmnet's own paths end here


class Tolerance:
    """As in glmnet it is `thresh` times the null deviance, but less where outliers would make that too coarse."""

    def __init__(self, shape: ProblemShape, model: QuadraticModel, totals: FitTotals, bulk: Bulk) -> None:
        # A fold only scores lambdas, so glmnet's own standard serves where going further would cost time.
        is_cheap = model.is_exact and shape.columns <= _FEW_COLUMNS
        if isinstance(model, SparseModel):
            is_cheap = len(model.entries.values) <= _FEW_ENTRIES
        self.closeness = np.where((totals.sizes == shape.rows) | is_cheap, _CLOSELY, 1.0)
        # Newton's last step leaves far less than it gained, the more so if the curvature is new at every step.
        self.newton_ratio = (1 if model.screen is None else 10) / np.sqrt(self.closeness)
        self.least_share: float = _LEAST_SHARE
        if not model.is_exact and model.screen is None:
            # Its passes take the columns about their own origins, and the intercept must cancel those.
            origins = np.divide(
                np.abs(model.centre), model.spreads, np.zeros_like(model.spreads), where=model.spreads > 0
            )
            self.least_share = np.clip((_ROUNDING_OF_ORIGINS * origins.max()) ** 2, _LEAST_SHARE, _MOST_ROUNDING)
        self.saturated = totals.saturated
        # An ordinary row's variance function is no more than about this, and nor is its curvature.
        self.ordinary_variance = max(float(bulk.median[-1]), 1.0) if shape.family == "poisson" else 1.0
        self.has_outlying_counts = shape.family == "poisson" and totals.y_means.max() > _SKEWED * self.ordinary_variance
        # About the most null deviance that a response without outliers would have.
        self.most_ordinary = OUTLYING * bulk.deviation[-1] ** 2 / self.ordinary_variance
        self.has_unbounded_response = response_kind(shape.family) in ("gaussian", "poisson")
        if not isinstance(shape.family, str):  # its deviance has other units than the squared response
            self.most_ordinary /= shape.family.variance(totals.y_means[:, 0])
        shares = np.minimum(bulk.deviation[:-1], model.spreads) / np.maximum(model.spreads, TINY)
        shares = np.tile(np.where((shares > 0) & (shares * OUTLYING < 1), shares, 1), shape.classes)
        self.outlying = np.flatnonzero((shares < 1).any(axis=0))
        self.ordinary_shares = shares[:, self.outlying]

    def set(self, thresh: float, null_deviance: Vector) -> None:
        self.least = self.least_share * null_deviance
        self.usual = np.maximum(thresh * np.minimum(null_deviance, self.most_ordinary) * self.closeness, self.least)
        self.well_explained = _LEAST_UNEXPLAINED * null_deviance
        # How far the deviance may seem to rise in a step that is kept.
        self.slack = 2 * thresh * null_deviance + self.least + _ROUNDING * (null_deviance + np.abs(self.saturated))

    def at(self, beta: Matrix, deviance: Vector) -> Vector:
        tol = self.usual
        if self.has_unbounded_response and (deviance < self.well_explained).any():
            # Outliers that the model explains may be nearly all of the null deviance.
            tol = np.maximum(tol * np.minimum(deviance / self.well_explained, 1), self.least)
        if len(self.outlying):
            # An outlier's curvature keeps its column's steps short, and their gains small, far from the optimum.
            shares = np.where(beta[:, self.outlying] != 0, self.ordinary_shares, 1)
            tol = np.maximum(tol * shares.min(axis=1), self.least)
        return tol

    def still_serves(self, tol: Vector, beta: Matrix, deviance: Vector) -> Mask:
        """Whether the tolerance that led to these coefficients is about the one that they call for."""
        return ~(tol > 10 * self.at(beta, deviance))
