"""Linear models."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar, cast

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Vector
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.model_frame import ModelFrame
from statlearn.inference.covariance import Covariance
from statlearn.inference.distributions import f_tail
from statlearn.inference.training import TrainingRows
from statlearn.models.experiments.factor_verbs import FactorVerbs
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.multivariate.fitting import fit_responses, has_several_responses
from statlearn.models.multivariate.mlm import Mlm
from statlearn.models.refits import Refits
from statlearn.models.regression.diagnosis import diagnose
from statlearn.models.regression.diagnostic_verbs import DiagnosticVerbs
from statlearn.models.regression.on_partitions import fit_partitions
from statlearn.models.regression.regression import Regression
from statlearn.models.regression.regression_fit import RegressionFit, check_tolerance, fitted_rows, problem_of
from statlearn.models.regression.regression_refits import LeastSquaresRefits
from statlearn.models.regression.summaries import LinearSummary
from statlearn.models.training_data import training_frame, training_rows
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.partitioned.partitioned_frame import PartitionedFrame
from statlearn.partitioned.partitioned_rows import PartitionedRows
from statlearn.solvers.families import find_family
from statlearn.solvers.glm_problem import Solution

AnyLm = TypeVar("AnyLm", bound="Lm")


class Decomposition(NamedTuple):
    """A response split into an effect for each `kept` column, after those before it, and its weighted residuals."""

    kept: Index
    effects: Vector
    residuals: Vector


@dataclass(frozen=True, eq=False, repr=False)
class Lm(RegressionFit, DiagnosticVerbs, EstimateVerbs[LinearSummary], PredictorVerbs, TermVerbs, FactorVerbs):
    """A fitted linear model, as `lm` returns it. R: class ``lm``."""

    def refits(self) -> Refits:
        """How `cv` and `boot` fit this model again to some of its rows."""
        return LeastSquaresRefits(self, self._on_resample, self._model)

    def decomposition(self) -> Decomposition:
        """What a test of several responses needs from each. Users call `manova`."""
        solution = self._model.solution
        residuals = fitted_rows(self, self._model).residuals("pearson")
        return Decomposition(solution.r_factor.kept, solution.r_factor.factor @ solution.beta, residuals)

    def _least_squares(self) -> Solution:
        return self._model.solution

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> LinearSummary:
        return LinearSummary(self.call.text(), notes, self.estimates, found, self._model, self.training)

    def _measures(self) -> dict[str, float]:
        summary = self.summary()
        statistic, numerator, denominator = [np.nan] * 3 if summary.fstatistic is None else summary.fstatistic
        own = {
            "r_squared": summary.r_squared,
            "adj_r_squared": summary.adj_r_squared,
            "sigma": summary.sigma,
            "statistic": statistic,
            "p_value": float(f_tail(statistic, numerator, denominator)),
            "df": numerator if np.isnan(numerator) else int(numerator),
        }
        return own | super()._measures()


@public
@serial_blas()
def lm(
    formula: str,
    data: DataLike | None = None,
    *,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    tol: float = 1e-7,
) -> Lm:
    """Fit a linear model by least squares. The data may be a Dask DataFrame. R: ``stats::lm``.

    Several responses, as in ``cbind(y1, y2) ~ x``, give an `Mlm`. Its ``fit["y1"]`` is the `Lm` of one of them.

    Parameters
    ----------
    tol : float
        A column is aliased when the earlier ones leave less than this share of its length.

    Returns
    -------
    Lm
        With `summary`, `predict`, `anova`, `emmeans`, `plot` and more.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.lm("mpg ~ horsepower", sl.dataset("auto"))
    Call:
    lm(formula = mpg ~ horsepower)
    <BLANKLINE>
    Coefficients:
    (Intercept)   horsepower
        39.9359      -0.1578
    """
    check_tolerance(tol)
    frame = training_frame(formula, data, weights, offset, subset, na_action, contrasts)
    if isinstance(frame, ModelFrame) and has_several_responses(frame):
        # The formula's text decides the class, which a type checker cannot see.
        return cast(
            Lm, fit_responses(Mlm, ModelCall.of(lm, frame.spec, data, tol=tol), frame, lm, partial(solved, Lm, tol))
        )
    return fit_linear(Lm, lm, frame, data, tol)


def fit_linear(
    kind: type[AnyLm], fitter: Callable[..., object], frame: ModelFrame | PartitionedFrame, data: object, tol: float
) -> AnyLm:
    """A least-squares fit of this class, whose refits call `fitter`."""
    rows = training_rows(frame, "gaussian")
    return announced(solved(kind, tol, ModelCall.of(fitter, frame.spec, data, tol=tol), rows))


def solved(kind: type[AnyLm], tol: float, call: ModelCall, rows: TrainingRows | PartitionedRows) -> AnyLm:
    """The least-squares fit to these rows, with its warnings not yet raised."""
    family = find_family("gaussian")
    rows.blueprint.check_memory_of_inverse()
    if isinstance(rows, TrainingRows):
        model = Regression.by_least_squares(problem_of(rows, family), tol)
    else:
        model = fit_partitions(rows, family, "least squares", tol)
    estimates = model.estimates(rows.blueprint.names)
    if not estimates.df_residual:  # the fit is exact, and any residuals are rounding
        estimates = replace(estimates, deviance=0.0, loglik=np.inf)
    return kind(call, rows, warnings=diagnose(model, rows), estimates=estimates, _model=model)
