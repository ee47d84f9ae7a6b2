"""Negative binomial regression."""

from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Vector
from statlearn.base.errors import one_of
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.refits import Refits
from statlearn.models.regression.diagnostic_verbs import DiagnosticVerbs
from statlearn.models.regression.fitted_rows import FittedRows
from statlearn.models.regression.generalised_fit import GeneralisedFit, glm_warnings, starting_values
from statlearn.models.regression.regression import Regression
from statlearn.models.regression.regression_fit import RegressionFit, problem_of
from statlearn.models.regression.regression_refits import ResolvingRefits
from statlearn.models.regression.summaries import GeneralisedSummary
from statlearn.models.regression.theta import LARGEST_THETA, fit_negative_binomial
from statlearn.models.training_data import training_rows
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.solvers.families import find_family

_TOL = 1e-11


def _with_best_theta(rows: TrainingRows, link: str, start: Vector | None = None) -> Regression:
    problem, solution = fit_negative_binomial(problem_of(rows, find_family("poisson", link)), _TOL, start)
    return Regression.of(FittedRows(problem, solution), "maximum likelihood", _TOL)


@dataclass(frozen=True, eq=False, repr=False)
class NegativeBinomial(
    GeneralisedFit, RegressionFit, DiagnosticVerbs, EstimateVerbs[GeneralisedSummary], PredictorVerbs, TermVerbs
):
    """A fitted negative binomial model, as `glm_nb` returns it. R: class ``negbin``.

    As in R, tests and intervals within the fit hold theta at its estimate. Folds and resamples estimate it anew.
    """

    @property
    def theta(self) -> float:
        """The variance is mu + mu^2 / theta. R: ``fit$theta``."""
        assert self._model.family.theta is not None
        return self._model.family.theta

    @property
    def se_theta(self) -> float:
        """The standard error of theta. R: ``fit$SE.theta``."""
        return self._model.statistics.theta_error

    def table_rows(self) -> dict[str, float]:
        """What `model_table` shows beneath the coefficients."""
        return {"Theta": self.theta}

    def refits(self) -> Refits:
        """How `cv` and `boot` fit this model again to some of its rows."""
        return ResolvingRefits(self, self._on_resample)

    def _solved(self, rows: TrainingRows) -> Regression:
        return _with_best_theta(rows, self._model.family.link.name)


@public
@serial_blas()
def glm_nb(
    formula: str,
    data: DataLike | None = None,
    *,
    link: Literal["log", "sqrt", "identity"] = "log",
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    start: ArrayLike | None = None,
) -> NegativeBinomial:
    """Fit counts whose variance is mu + mu^2 / theta, with theta estimated. R: ``MASS::glm.nb``.

    Parameters
    ----------
    link : {"log", "sqrt", "identity"}
        The function of the mean that is linear in the predictors.
    start : array, optional
        A first value for each coefficient.

    Returns
    -------
    NegativeBinomial
        With `theta`, and the methods of a GLM.

    Examples
    --------
    >>> import statlearn as sl
    >>> counts = {"visits": [0, 1, 9, 2, 0, 14, 3, 25], "plan": list("aaaabbbb")}
    >>> round(sl.glm_nb("visits ~ plan", counts).theta, 3)
    0.672
    """
    one_of("link", link, ("log", "sqrt", "identity"))
    frame = learn(bind(formula, data, weights, offset, subset, na_action, contrasts))
    frame.blueprint.check_memory_of_inverse(copies=2.5)
    rows = training_rows(frame, "poisson")
    model = _with_best_theta(rows, link, starting_values(start, frame.blueprint.names))
    warnings = glm_warnings(model, rows)
    if model.family.theta == LARGEST_THETA:
        warnings += (
            "The counts vary no more than Poisson's do, so theta is infinite, and shown as 1e+07. "
            'Use glm with family="poisson".',
        )
    call, estimates = (
        ModelCall.of(glm_nb, frame.spec, data, link=link, start=start),
        model.estimates(frame.blueprint.names),
    )
    return announced(NegativeBinomial(call, rows, warnings=warnings, estimates=estimates, _model=model))
