"""Generalised linear models."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Vector
from statlearn.base.errors import listing, one_of
from statlearn.base.threads import serial_blas
from statlearn.formula.response import family_response, fraction_warnings
from statlearn.inference.diagnosis import diagnose
from statlearn.inference.regression import Regression
from statlearn.inference.summary import deleted_line
from statlearn.models.model_call import ModelCall
from statlearn.models.regression.firth import fit_firth
from statlearn.models.regression.fitted_regression import check_tolerance
from statlearn.models.regression.likelihood import LikelihoodFit
from statlearn.models.regression.on_partitions import fit_partitions
from statlearn.output.document import Block
from statlearn.output.numbers import format_number
from statlearn.partitioned.partitioned_frame import PartitionedFrame, training_frame
from statlearn.solvers.families import find_family
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.irls import fit_glm


class Glm(LikelihoodFit):
    """A fitted generalised linear model."""

    @property
    def converged(self) -> bool:
        return self._model.solution.converged

    @property
    def null_deviance(self) -> float:
        return self._model.null_deviance

    @property
    def df_null(self) -> int:
        return self.nobs() - self.blueprint.terms.intercept

    def _blocks(self) -> list[Block]:
        null, deviance, aic = (
            format_number(float(f"{value:.4g}")) for value in (self.null_deviance, self.deviance(), self.aic())
        )
        return [
            *super()._blocks(),
            "",
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual()} Residual",
            *deleted_line(self._frame.dropped.rows),
            f"Null Deviance:\t    {null}",
            f"Residual Deviance: {deviance} \tAIC: {aic}",
        ]


def _starting_values(start: Any, names: list[str]) -> Vector | None:
    if start is None:
        return None
    values = np.array(start, float, ndmin=1)
    if values.shape != (len(names),) or np.isinf(values).any():
        raise ValueError(f"start needs one number for each of the {len(names)} columns: {listing(names)}.")
    return np.nan_to_num(values)  # another fit's coefficients have NaN where it is aliased


@public
@serial_blas()
def glm(
    formula: str,
    data: Any = None,
    family: str = "gaussian",
    link: str | None = None,
    *,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    tol: float = 1e-11,
    start: Any = None,
    maxit: int = 100,
    method: str = "glm.fit",
) -> Glm:
    """Fit a generalised linear model by maximum likelihood. The arguments that `lm` has mean the same here.

    `family` is gaussian, binomial, poisson, Gamma, inverse.gaussian, quasibinomial or quasipoisson.
    A binomial response is 0 or 1, logical, two labels (the second is the event), a proportion with the trials as
    `weights`, or cbind(successes, failures). `method="firth"` gives finite estimates under separation.

    >>> from statlearn import dataset
    >>> glm("I(mpg > 25) ~ weight", dataset("auto"), family="binomial").coef().round(4)
    (Intercept)    9.7041
    weight        -0.0037
    dtype: float64
    """
    if isinstance(data, str) and not isinstance(family, str):
        raise TypeError(f"The data comes before the family: glm(formula, data, family={data!r}).")
    check_tolerance(tol)
    whole("maxit", maxit)
    chosen = find_family(family, link)
    one_of("method", method, ("glm.fit", "firth"))
    if method == "firth" and not (chosen.fixed_dispersion and chosen.is_canonical):
        raise ValueError('method="firth" is for the binomial family with the logit link, and poisson with the log.')
    frame = training_frame(formula, data, weights, offset, subset, na_action, contrasts)
    first = _starting_values(start, frame.blueprint.names)
    if isinstance(frame, PartitionedFrame):
        if method == "firth":
            raise ValueError('method="firth" is not available on a Dask DataFrame. Use its .compute(), or a sample\'s.')
        response_spec, observed, model = fit_partitions(frame, chosen, tol, first, maxit, linear=False)
        notes = fraction_warnings(response_spec, observed, chosen, observed.fractions)
    else:
        frame.blueprint.check_memory_of_inverse()
        response_spec, observed = family_response(frame, chosen)
        problem = Problem(frame.design, observed.y, chosen, observed.weights, frame.offset)
        solution = fit_firth(problem, tol, first) if method == "firth" else fit_glm(problem, tol, maxit, first)
        model = Regression(frame, problem, solution, tol, trials=observed.trials, is_firth=method == "firth")
        notes = fraction_warnings(response_spec, observed, chosen)
    recipe = ModelCall.of(
        glm, frame.spec, data, family=family, link=link, tol=tol, start=start, maxit=maxit, method=method
    )
    return Glm(recipe, frame, response_spec, observed, (*notes, *diagnose(model)), model)._announced()
