"""Generalised linear models."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Self, cast, get_args

from numpy.typing import ArrayLike

from statlearn.base.arguments import public, whole
from statlearn.base.errors import one_of
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.refits import Refits
from statlearn.models.regression.diagnostic_verbs import DiagnosticVerbs
from statlearn.models.regression.engines import Engine, fit_by_engine
from statlearn.models.regression.firth import fit_firth
from statlearn.models.regression.fitted_rows import FittedRows
from statlearn.models.regression.generalised_fit import GeneralisedFit, glm_warnings, starting_values
from statlearn.models.regression.on_partitions import fit_partitions
from statlearn.models.regression.regression import Regression
from statlearn.models.regression.regression_fit import RegressionFit, check_tolerance, labels_of, problem_of
from statlearn.models.regression.regression_refits import RegressionRefits
from statlearn.models.regression.summaries import GeneralisedSummary
from statlearn.models.training_data import training_frame, training_rows
from statlearn.models.verbs.classifier_verbs import ClassifierVerbs
from statlearn.models.verbs.estimate_verbs import EstimateVerbs
from statlearn.models.verbs.predictor_verbs import PredictorVerbs
from statlearn.models.verbs.term_verbs import TermVerbs
from statlearn.resampling.loop import is_resampling
from statlearn.solvers.families import FAMILIES, Family, FamilyName, find_family
from statlearn.solvers.links import LinkName
from statlearn.solvers.shaped_families import with_theta_known
from statlearn.storage.records import NOT_SAVED
from statlearn.tables.table import is_partitioned

if TYPE_CHECKING:
    from statsmodels.base.wrapper import ResultsWrapper


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Glm(
    GeneralisedFit,
    RegressionFit,
    DiagnosticVerbs,
    EstimateVerbs[GeneralisedSummary],
    PredictorVerbs,
    TermVerbs,
    ClassifierVerbs,
):
    """A fitted generalised linear model, as `glm` returns it. R: class ``glm``.

    Attributes
    ----------
    engine : {"statsmodels", "native"}
        Which gave the estimates.
    """

    engine: Literal["statsmodels", "native"] = "native"
    _result: object = field(default=None, metadata=NOT_SAVED)  # statsmodels' own, whose class is imported late

    def refits(self) -> Refits:
        """How `cv` and `boot` fit this model again to some of its rows."""
        return RegressionRefits(self, self._on_resample, self._model)

    def _on_resample(self, call: ModelCall, rows: TrainingRows) -> Self:
        return replace(super()._on_resample(call, rows), engine="native", _result=None)

    def caveats(self) -> list[str]:
        """What any table of this fit's numbers must say: its warnings, and how it was chosen or estimated."""
        method = ["Estimates are by Firth's penalised likelihood."] if self._model.method == "firth" else []
        return [*super().caveats(), *method]

    def to_statsmodels(self) -> "ResultsWrapper":
        return super().to_statsmodels() if self._result is None else cast("ResultsWrapper", self._result)

    to_statsmodels.__doc__ = RegressionFit.to_statsmodels.__doc__


def _check_method(family: Family, method: str, engine: Engine, is_on_dask: bool) -> None:
    one_of("method", method, ("glm.fit", "firth"))
    one_of("engine", engine, get_args(Engine))
    if method == "firth" and not (family.fixed_dispersion and family.is_canonical):
        raise ValueError('method="firth" is for the binomial family with the logit link, and poisson with the log.')
    if method == "firth" and engine == "statsmodels":
        raise ValueError("statsmodels has no Firth's method. Leave engine= out.")
    if is_on_dask and (method == "firth" or engine == "statsmodels"):
        asked = 'method="firth"' if method == "firth" else 'engine="statsmodels"'
        raise ValueError(f"{asked} is not available on a Dask DataFrame. Use its .compute(), or a sample's.")


@public
@serial_blas()
def glm(
    formula: str,
    data: DataLike | None = None,
    family: FamilyName | Family = "gaussian",
    link: LinkName | None = None,
    *,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    tol: float = 1e-11,
    start: ArrayLike | None = None,
    maxit: int = 100,
    method: Literal["glm.fit", "firth"] = "glm.fit",
    engine: Engine = "auto",
) -> Glm:
    """Fit a generalised linear model by maximum likelihood. The data may be a Dask DataFrame. R: ``stats::glm``.

    A binomial response is 0 or 1, logical, two labels (the second is the event), a proportion with the trials as
    `weights`, or ``cbind(successes, failures)``.

    Parameters
    ----------
    family : str or Family
        "gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial" or "quasipoisson"; or what
        `tweedie`, `negative_binomial` or `quasi` returns.
    link : str, optional
        Such as "probit" or "log". By default, the family's canonical link.
    tol : float
        A column is aliased when the earlier ones leave less than this share of its length.
    start : array, optional
        A first value for each coefficient.
    maxit : int
        The most scoring steps.
    method : {"glm.fit", "firth"}
        "firth" penalises the likelihood, which gives finite estimates under separation.
    engine : {"auto", "statsmodels", "native"}
        By default statsmodels fits designs of up to 200,000 entries, and the native scoring loop larger ones. The
        native loop also takes over where statsmodels' estimate fails a check of its score; `fit.engine` tells.

    Returns
    -------
    Glm
        With `summary`, `predict`, `anova`, `emmeans`, `roc` and more.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.glm("I(mpg > 25) ~ weight", sl.dataset("auto"), family="binomial").coef().round(4)
    (Intercept)    9.7041
    weight        -0.0037
    dtype: float64
    """
    if isinstance(data, str) and not isinstance(family, str):
        raise TypeError(f"The data comes before the family: glm(formula, data, family={data!r}).")
    check_tolerance(tol)
    whole("maxit", maxit)
    chosen = with_theta_known(find_family(family, link))
    _check_method(chosen, method, engine, is_partitioned(data))
    frame = training_frame(formula, data, weights, offset, subset, na_action, contrasts)
    first = starting_values(start, frame.blueprint.names)
    frame.blueprint.check_memory_of_inverse(copies=2.5)
    rows, result = training_rows(frame, chosen), None
    if not isinstance(rows, TrainingRows):
        model = fit_partitions(rows, chosen, "maximum likelihood", tol, first, maxit)
    elif method == "firth":
        problem = problem_of(rows, chosen)
        model = Regression.of(FittedRows(problem, fit_firth(problem, tol, first), rows.response.trials), "firth", tol)
    else:
        problem, own = problem_of(rows, chosen), "native" if is_resampling() else engine
        found = fit_by_engine(problem, labels_of(rows), own, tol, maxit, first, rows.response.trials)
        model = Regression.of(FittedRows(problem, found.solution, rows.response.trials), "maximum likelihood", tol)
        result = found.result
    # So that the call prints as if the family had been named:
    if isinstance(family, Family) and chosen.name in FAMILIES and chosen.is_built_in:
        family, link = chosen.name, None if chosen.is_canonical else chosen.link.name  # type: ignore[assignment]
    options = {"tol": tol, "start": start, "maxit": maxit, "method": method, "engine": engine}
    fit = Glm(
        ModelCall.of(glm, frame.spec, data, family=family, link=link, **options),
        rows,
        warnings=glm_warnings(model, rows),
        estimates=model.estimates(frame.blueprint.names),
        engine="native" if result is None else "statsmodels",
        _model=model,
        _result=result,
    )
    return announced(fit)
