"""Linear models."""

from collections.abc import Mapping
from typing import Any

from statlearn.families import find_family
from statlearn.formula.frame import learn
from statlearn.formula.request import bind
from statlearn.formula.response import family_response
from statlearn.inference.diagnosis import diagnose
from statlearn.inference.regression import Regression
from statlearn.models.likelihood import LikelihoodFit, check_tolerance
from statlearn.models.recipe import Recipe
from statlearn.solvers.least_squares import least_squares
from statlearn.solvers.newton import Problem, Solution
from statlearn.threads import serial_blas


class Lm(LikelihoodFit):
    """A fitted linear model."""


@serial_blas()
def lm(
    formula: str,
    data: Any = None,
    *,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    tol: float = 1e-7,
) -> Lm:
    """Fit a linear model by least squares.

    `weights`, `offset` and `subset` are each an R expression in the columns, or one value per row.
    `na_action` is "omit", "exclude" (residuals and fitted values keep a NaN for each dropped row) or "fail".
    A column is aliased when the earlier ones leave less than `tol` of its length.

    >>> from statlearn import dataset
    >>> lm("mpg ~ horsepower", dataset("auto"))
    Call:
    lm(formula = mpg ~ horsepower)
    <BLANKLINE>
    Coefficients:
    (Intercept)   horsepower
        39.9359      -0.1578
    """
    check_tolerance(tol)
    request = bind(formula, data, weights, offset, subset, na_action, contrasts)
    frame, family = learn(request), find_family("gaussian")
    outcome, observed = family_response(frame, family)
    found = least_squares(frame.design, observed.y if frame.offset is None else observed.y - frame.offset, observed.weights, tol)
    problem = Problem(frame.design, observed.y, family, observed.weights, frame.offset)
    model = Regression(frame, problem, Solution(found.beta, found.triangle, found.rss, 1, True), tol, found.residuals)
    return Lm(Recipe.of(lm, request, data, tol=tol), frame, outcome, observed, tuple(diagnose(model)), model)._announced()
