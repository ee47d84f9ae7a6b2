"""Negative binomial regression."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import one_of
from statlearn.base.threads import serial_blas
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import bind
from statlearn.formula.response import Response, family_response, fraction_warnings
from statlearn.inference.anova import likelihood_ratio_tests
from statlearn.inference.diagnosis import diagnose
from statlearn.inference.regression import Regression
from statlearn.models.fit import Fit
from statlearn.models.model_call import ModelCall
from statlearn.models.regression.glm import Glm
from statlearn.models.regression.theta import LARGEST_THETA, fit_negative_binomial
from statlearn.output.table_result import TableResult
from statlearn.solvers.families import find_family
from statlearn.solvers.glm_problem import Problem

_TOL = 1e-11


class NegativeBinomial(Glm):
    """As in R, tests and intervals within the fit hold theta at its estimate. Resampling estimates it anew."""

    @property
    def theta(self) -> float:
        return float(self._family.theta or np.nan)

    @property
    def se_theta(self) -> float:
        return self._model.theta_error

    def _solve_on(self, frame: ModelFrame, observed: Response) -> Regression:
        return _estimated(frame, observed, self._family.link.name)

    def _held_out(self, train: Index, test: Index) -> Matrix:
        return Fit._held_out(self, train, test)

    def _resampled_estimates(self, counts: Index) -> Matrix:
        return Fit._resampled_estimates(self, counts)

    def _against(self, fits: Sequence[Any], heading: list[str], test: str | None) -> TableResult:
        return likelihood_ratio_tests(
            np.array([fit.loglik() for fit in fits]), np.array([fit.rank + 1 for fit in fits]), heading, test
        )


def _estimated(frame: ModelFrame, observed: Response, link: str) -> Regression:
    problem = Problem(frame.design, observed.y, find_family("poisson", link), observed.weights, frame.offset)
    return Regression(frame, *fit_negative_binomial(problem, _TOL), _TOL)


@public
@serial_blas()
def glm_nb(
    formula: str,
    data: Any = None,
    *,
    link: str = "log",
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
) -> NegativeBinomial:
    """Fit counts whose variance is mu + mu^2 / theta, with theta estimated, as MASS's glm.nb does.

    >>> counts = {"visits": [0, 1, 9, 2, 0, 14, 3, 25], "plan": list("aaaabbbb")}
    >>> round(glm_nb("visits ~ plan", counts).theta, 3)
    0.672
    """
    one_of("link", link, ("log", "sqrt", "identity"))
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts)
    frame, poisson = learn(spec), find_family("poisson")
    frame.blueprint.check_memory_of_inverse()
    response_spec, observed = family_response(frame, poisson)
    model = _estimated(frame, observed, link)
    notes = [*fraction_warnings(response_spec, observed, poisson), *diagnose(model)]
    if model.family.theta == LARGEST_THETA:
        notes.append(
            "The counts vary no more than Poisson's do, so theta is infinite, and shown as 1e+07. "
            'Use family="poisson".'
        )
    return NegativeBinomial(
        ModelCall.of(glm_nb, spec, data, link=link), frame, response_spec, observed, tuple(notes), model
    )._announced()
