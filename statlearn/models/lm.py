"""Linear models."""

from collections.abc import Mapping, Sequence
from typing import Any

from statlearn.arguments import names_checked
from statlearn.families import find_family
from statlearn.formula.frame import Frame
from statlearn.formula.response import Observed, Outcome, family_response
from statlearn.inference.diagnosis import diagnose
from statlearn.inference.regression import Regression
from statlearn.models.likelihood import LikelihoodFit
from statlearn.models.recipe import Recipe
from statlearn.models.regression import check_tolerance
from statlearn.partitioned.frame import PartitionedFrame, training_frame
from statlearn.partitioned.regression import fit_partitions
from statlearn.resampling.nests import Nest
from statlearn.solvers.glm import solve_linear
from statlearn.solvers.newton import Problem
from statlearn.threads import serial_blas


class Lm(LikelihoodFit):
    """A fitted linear model."""

    def _solve_on(self, frame: Frame, observed: Observed) -> Regression:
        return _least_squares(frame, observed, self._model.tol)

    def _nest(self, label: str | None = None, widths: Sequence[int] = ()) -> Nest | None:
        blueprint, model = self._blueprint, self._model
        if self._search is not None or not blueprint.span_is_fixed or not model.rank:
            return None
        if label is None:
            return Nest(model, [model.kept])
        return (
            Nest(model, [blueprint.leading_columns(label, width) for width in widths])
            if model.rank == len(model.names)
            else None
        )


def _least_squares(frame: Frame, observed: Observed, tol: float) -> Regression:
    problem = Problem(frame.design, observed.y, find_family("gaussian"), observed.weights, frame.offset)
    solution, residuals = solve_linear(problem, tol)
    return Regression(frame, problem, solution, tol, residuals)


def linear_model(frame: Frame, tol: float) -> tuple[Outcome, Observed, Regression]:
    frame.blueprint.check_memory_of_inverse()
    outcome, observed = family_response(frame, find_family("gaussian"))
    return outcome, observed, _least_squares(frame, observed, tol)


@serial_blas()
@names_checked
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
    frame = training_frame(formula, data, weights, offset, subset, na_action, contrasts)
    if isinstance(frame, PartitionedFrame):
        outcome, observed, model = fit_partitions(frame, find_family("gaussian"), tol, linear=True)
    else:
        outcome, observed, model = linear_model(frame, tol)
    return Lm(
        Recipe.of(lm, frame.request, data, tol=tol), frame, outcome, observed, tuple(diagnose(model)), model
    )._announced()
