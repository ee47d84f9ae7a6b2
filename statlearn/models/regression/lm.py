"""Linear models."""

from collections.abc import Mapping, Sequence
from typing import Any

from statlearn.base.arguments import public
from statlearn.base.threads import serial_blas
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.response import Response, ResponseSpec, family_response
from statlearn.inference.diagnosis import diagnose
from statlearn.inference.regression import Regression
from statlearn.models.model_call import ModelCall
from statlearn.models.regression.fitted_regression import check_tolerance
from statlearn.models.regression.likelihood import LikelihoodFit
from statlearn.models.regression.on_partitions import fit_partitions
from statlearn.partitioned.partitioned_frame import PartitionedFrame, training_frame
from statlearn.resampling.cv_shortcut import CvShortcut
from statlearn.solvers.families import find_family
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.irls import solve_linear


class Lm(LikelihoodFit):
    """A fitted linear model."""

    def _solve_on(self, frame: ModelFrame, observed: Response) -> Regression:
        return _least_squares(frame, observed, self._model.tol)

    def _cv_shortcut(self, label: str | None = None, widths: Sequence[int] = ()) -> CvShortcut | None:
        blueprint, model = self.blueprint, self._model
        if self._search is not None or not blueprint.span_is_fixed or not model.rank:
            return None
        if label is None:
            return CvShortcut(model, [model.kept])
        return (
            CvShortcut(model, [blueprint.leading_columns(label, width) for width in widths])
            if model.rank == len(model.names)
            else None
        )


def _least_squares(frame: ModelFrame, observed: Response, tol: float) -> Regression:
    problem = Problem(frame.design, observed.y, find_family("gaussian"), observed.weights, frame.offset)
    solution, residuals = solve_linear(problem, tol)
    return Regression(frame, problem, solution, tol, residuals)


def linear_model(frame: ModelFrame, tol: float) -> tuple[ResponseSpec, Response, Regression]:
    frame.blueprint.check_memory_of_inverse()
    response_spec, observed = family_response(frame, find_family("gaussian"))
    return response_spec, observed, _least_squares(frame, observed, tol)


@public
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
    frame = training_frame(formula, data, weights, offset, subset, na_action, contrasts)
    if isinstance(frame, PartitionedFrame):
        response_spec, observed, model = fit_partitions(frame, find_family("gaussian"), tol, linear=True)
    else:
        response_spec, observed, model = linear_model(frame, tol)
    return Lm(
        ModelCall.of(lm, frame.spec, data, tol=tol), frame, response_spec, observed, tuple(diagnose(model)), model
    )._announced()
