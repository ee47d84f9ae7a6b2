"""What glmnet and cv_glmnet return for family="cox"."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn, Self

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import one_of
from statlearn.formula.blueprint import NewRows
from statlearn.formula.specials import Specials
from statlearn.formula.strata import STRATA
from statlearn.models.penalised.cox_setup import CentredBaseline
from statlearn.models.penalised.cv_fit import CvGlmnet
from statlearn.models.penalised.path_fit import Glmnet
from statlearn.models.penalised.penalised_fit import PenalisedFit
from statlearn.models.penalised.solver.cox_problem import CoxProblem, CoxRows


@dataclass(frozen=True, eq=False, repr=False)
class PenalisedCox(PenalisedFit):
    """A penalised Cox model. It has no intercept, and its mean is the relative risk."""

    _saved_baseline: CentredBaseline | None = field(default=None, kw_only=True)

    @classmethod
    def formula_specials(cls) -> Specials:
        """strata()."""
        return STRATA

    @property
    def has_proportional_hazards(self) -> bool:
        """True: `risk_scores` are log hazard ratios."""
        return True

    def risk_scores(self, new: NewRows) -> Vector:
        """The linear predictor at the fit's one lambda, or at "lambda.1se". Users call `predict`."""
        return self._at_one(None, None).predictor(new)[0, 0]

    def survival(self, new: NewRows, times: Vector) -> Matrix:
        """Rows x times: the chance of no event so far, at that lambda. Losses call it."""
        return self._baseline.survival(self.risk_scores(new), new, times)

    @cached_property
    def _baseline(self) -> CentredBaseline:
        if self._saved_baseline is not None:
            return self._saved_baseline
        reading, problem = self._at_one(None, None), self._live_problem().problem
        assert isinstance(problem, CoxProblem)
        eta = reading.path.predictor(problem.design, problem.offset, reading.values)[0, 0]
        return CentredBaseline.of(CoxRows.of(problem), eta)

    @property
    def _coefficient_names(self) -> list[str]:
        return self.blueprint.names[int(self.blueprint.terms.intercept) :]

    def _prediction_type(self, type: str) -> str:
        one_of('For family="cox", type', type, ("link", "response"))
        return type

    def _response_less(self, means: object) -> NoReturn:
        raise ValueError(
            "A penalised Cox model predicts relative risks, which cannot be taken from times. For residuals, give "
            "its predict() to coxph as an offset."
        )

    def _without_rows(self) -> Self:
        is_one_model = len(self._at(None, None).lambdas) == 1
        return replace(super()._without_rows(), _saved_baseline=self._baseline if is_one_model else None)


@dataclass(frozen=True, eq=False, repr=False)
class Coxnet(PenalisedCox, Glmnet):
    """A penalised Cox path, as `glmnet` gives it. R: an object of class ``coxnet``."""


@dataclass(frozen=True, eq=False, repr=False)
class CvCoxnet(PenalisedCox, CvGlmnet):
    """A penalised Cox path with its cross-validated losses, as `cv_glmnet` gives it. R: class ``cv.glmnet``."""

    @cached_property
    def glmnet_fit(self) -> Coxnet:
        """The path for all the rows. R: ``fit$glmnet.fit``."""
        is_same_model = len(self.lambda_) == 1 and self.gamma_1se == 1
        return Coxnet(
            self._path_call,
            self.training,
            self._record,
            warnings=self._path_warnings,
            _problem=self._problem,
            _saved_baseline=self._saved_baseline if is_same_model else None,
        )
