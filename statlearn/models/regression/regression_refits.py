"""Folds and resamples of a regression, solved again from the design that it already has."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix
from statlearn.inference.estimates import NullSpace
from statlearn.inference.prediction import means_of
from statlearn.inference.scoring import Predict
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import Fit
from statlearn.models.model_call import ModelCall
from statlearn.models.refits import Refits
from statlearn.models.regression.linear_folds import LinearFolds, keeps_its_digits
from statlearn.models.regression.regression import Regression
from statlearn.models.regression.regression_submodels import LeastSquaresSubmodels
from statlearn.resampling.cv_shortcut import CvShortcut
from statlearn.solvers.batched_irls import batched_irls
from statlearn.solvers.least_squares import least_squares
from statlearn.solvers.r_factor import RFactor

_BATCH_CELLS = 400_000
_BATCH_TOL = 1e-17
_SOUND = 0.05  # the least eigenvalue of a resample's information, where the fit's own is the identity
_CERTAIN = 1e-4  # how near its bound a separated row's mean comes
_NEGLIGIBLE = 1e-6  # of a column's length
_ROUNDING = 1e-8  # the share of a column's typical size that is left to excuse a row from an exact relation


def newly_unidentified(resample: RFactor, fit: RFactor) -> Mask:
    """The columns whose coefficients a resample cannot estimate as the fit does.

    Those are the ones that only it aliases, and those that stand in for them, as the intercept and the other levels
    do when the reference level is not drawn.
    """
    lost = np.setdiff1d(resample.aliased, fit.aliased)
    shares = np.abs(resample.relations(lost)) * fit.norms[:, None]
    return (shares > _NEGLIGIBLE * fit.norms[lost]).any(axis=1)


def unidentified(resample: Regression, fit: Regression) -> Mask:
    """The same, or under separation the coefficients that the rows which are not separated leave open."""
    solution, rows = resample.solution, resample.rows
    assert rows is not None
    if solution.converged:
        return newly_unidentified(solution.r_factor, fit.solution.r_factor)
    y = rows.problem.y
    is_certain = np.isin(y, rows.family.bounds) & (np.abs(rows.mu - y) < _CERTAIN)
    others = np.flatnonzero(~is_certain & (rows.prior_weights > 0))
    if solution.separating_direction is None or not len(others):
        return np.ones(len(solution.beta), bool)
    return newly_unidentified(least_squares(rows.design.take(others), y[others]).r_factor, fit.solution.r_factor)


class ResolvingRefits(Refits):
    """For a model that can fit a resample of its design, and then says which coefficients that leaves unidentified."""

    def __init__(self, fit: Fit, resolve: Callable[[ModelCall, TrainingRows], Fit]) -> None:
        super().__init__(fit)
        self.resolve = resolve

    def _refitted(self, call: ModelCall, rows: Index) -> Fit:
        return replace(self.resolve(call, self.rows.resampled(rows, call.table)), warnings=(), search=None)


class RegressionRefits(ResolvingRefits):
    """For lm and glm, whose family stays the same in every fold and resample."""

    def __init__(self, fit: Fit, resolve: Callable[[ModelCall, TrainingRows], Fit], model: Regression) -> None:
        super().__init__(fit, resolve)
        assert model.rows is not None
        self.model = model
        self.fitted_rows = model.rows
        self.keeps_its_design = fit.search is None and fit.blueprint.span_is_fixed
        self.learned_columns = bool(fit.blueprint.relearning())  # else a refit would have the very same design

    def held_out(self, train: Index, test: Index, predict: Predict = means_of) -> Matrix:
        model, problem = self.model, self.fitted_rows.problem
        if predict is means_of and self.keeps_its_design and model.solution.converged:
            found = model.solved(problem.take(train))
            r_factor = found.solution.r_factor
            has_same_columns = np.array_equal(r_factor.kept, model.solution.r_factor.kept)
            if found.is_regular and has_same_columns and (not self.learned_columns or keeps_its_digits(r_factor)):
                with np.errstate(all="ignore"):
                    return model.family.link.inverse(problem.take(test).predictor(found.solution.beta))
        return super().held_out(train, test, predict)

    @property
    def batch_size(self) -> int:
        return max(_BATCH_CELLS // max(len(self.rows) * self.model.solution.r_factor.rank, 1), 1)

    def resampled_coefficients(self, counts: Index) -> Matrix:
        model, rows = self.model, self.fitted_rows
        r_factor = model.solution.r_factor
        betas, is_solved = np.zeros((len(counts), rows.design.p)), np.zeros(len(counts), bool)
        if len(counts) > 1 and r_factor.rank and model.is_regular and model.method != "firth":
            columns = rows.design.dot(r_factor.root)
            informations = (columns.T * (counts * rows.working_weights)[:, None]) @ columns
            sound = np.flatnonzero(np.linalg.eigvalsh(informations)[:, 0] > _SOUND)
            starts = np.tile(r_factor.factor @ model.solution.beta, (len(sound), 1))
            inverses = np.linalg.inv(informations[sound])
            found, _, is_solved[sound] = batched_irls(
                rows.problem, columns, starts, inverses, _BATCH_TOL, counts[sound]
            )
            betas[sound] = found @ r_factor.root.T
        for place in np.flatnonzero(~is_solved):
            one = model.solved(replace(rows.problem, weights=counts[place] * rows.prior_weights))
            betas[place] = np.where(unidentified(one, model), np.nan, one.solution.beta)
        betas[:, r_factor.aliased] = np.nan
        return betas


class LeastSquaresRefits(RegressionRefits):
    def _aliasing_holds_in_every_row(self) -> bool:
        """One huge value in two columns aliases them, and a fold that holds that row out can tell them apart."""
        model, rows = self.model, self.fitted_rows
        null_space = NullSpace.of(model.solution.r_factor, rows.total_working_weight, model.tol)
        if null_space is None:
            return True
        return not len(replace(null_space, typical=_ROUNDING * null_space.typical).inestimable(rows.design))

    def shortcut(self, label: str | None = None, widths: Sequence[int] = ()) -> CvShortcut | None:
        blueprint, r_factor = self.fit.blueprint, self.model.solution.r_factor
        if not self.keeps_its_design or not r_factor.rank or (label is not None and len(r_factor.aliased)):
            return None
        if not self._aliasing_holds_in_every_row():
            return None
        members = [r_factor.kept] if label is None else [blueprint.leading_columns(label, width) for width in widths]
        submodels = LeastSquaresSubmodels(self.model.estimates(blueprint.names), self.model, self.rows)
        return LinearFolds(self.fitted_rows, submodels, members)
