"""Negative binomial regression."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from statlearn.arguments import names_checked
from statlearn.arrays import Index, Matrix
from statlearn.display.result import TableResult
from statlearn.errors import one_of
from statlearn.families import find_family
from statlearn.formula.frame import Frame, learn
from statlearn.formula.request import bind
from statlearn.formula.response import Observed, family_response, fraction_warnings
from statlearn.inference.anova import likelihood_ratio_tests
from statlearn.inference.diagnosis import diagnose
from statlearn.inference.regression import Regression
from statlearn.models.fit import Fit
from statlearn.models.glm import Glm
from statlearn.models.recipe import Recipe
from statlearn.solvers.negative_binomial import LARGEST_THETA, fit_negative_binomial
from statlearn.solvers.newton import Problem
from statlearn.threads import serial_blas

_TOL = 1e-11


class NegativeBinomial(Glm):
    """As in R, tests and intervals within the fit hold theta at its estimate. Resampling estimates it anew."""

    @property
    def theta(self) -> float:
        return float(self._family.theta or np.nan)

    @property
    def se_theta(self) -> float:
        return self._model.theta_error

    def _solve_on(self, frame: Frame, observed: Observed) -> Regression:
        return _estimated(frame, observed, self._family.link.name)

    def _held_out(self, train: Index, test: Index) -> Matrix:
        return Fit._held_out(self, train, test)

    def _resampled_estimates(self, counts: Index) -> Matrix:
        return Fit._resampled_estimates(self, counts)

    def _against(self, fits: Sequence[Any], heading: list[str], test: str | None) -> TableResult:
        return likelihood_ratio_tests(
            np.array([fit.loglik() for fit in fits]), np.array([fit.rank + 1 for fit in fits]), heading, test
        )


def _estimated(frame: Frame, observed: Observed, link: str) -> Regression:
    problem = Problem(frame.design, observed.y, find_family("poisson", link), observed.weights, frame.offset)
    return Regression(frame, *fit_negative_binomial(problem, _TOL), _TOL)


@serial_blas()
@names_checked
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
    request = bind(formula, data, weights, offset, subset, na_action, contrasts)
    frame, poisson = learn(request), find_family("poisson")
    frame.blueprint.check_memory_of_inverse()
    outcome, observed = family_response(frame, poisson)
    model = _estimated(frame, observed, link)
    notes = [*fraction_warnings(outcome, observed, poisson), *diagnose(model)]
    if model.family.theta == LARGEST_THETA:
        notes.append(
            "The counts vary no more than Poisson's do, so theta is infinite, and shown as 1e+07. "
            'Use family="poisson".'
        )
    return NegativeBinomial(
        Recipe.of(glm_nb, request, data, link=link), frame, outcome, observed, tuple(notes), model
    )._announced()
