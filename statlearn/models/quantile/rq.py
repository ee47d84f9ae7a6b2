"""rq()."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.errors import DataError, one_of
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.inference.estimates import Estimates, NullSpace, aliasing_note
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.quantile.quantile_fit import Problem, Rq
from statlearn.models.quantile.several import Rqs
from statlearn.models.quantile.solver import solve_quantile
from statlearn.models.quantile.sparsity import covariance_root
from statlearn.models.training_data import training_rows
from statlearn.resampling.losses import pinball
from statlearn.solvers.r_factor import ALIASING_TOL


@np.errstate(divide="ignore")
def _fit(call: ModelCall, training: TrainingRows, problem: Problem, tau: float) -> Rq:
    (x, y, plain), names = problem, training.blueprint.names
    r_factor, rows = plain.r_factor, len(y)
    beta, is_unique = solve_quantile(x, y, tau, np.quantile(y, tau) * x.sum(axis=0))
    losses, weights = pinball(tau, y, x @ beta), training.response.row_weights
    spread = np.mean(losses / weights[weights > 0])  # of an asymmetric Laplace likelihood, which in R has no weights
    estimates = Estimates(
        names,
        plain.beta + r_factor.root @ beta,
        r_factor.root @ covariance_root(x, y, tau, beta, "nid"),
        null_space=NullSpace.of(r_factor, training.total_weight, ALIASING_TOL),
        aliased=r_factor.aliased,
        loglik=float(rows * (np.log(tau * (1 - tau) / spread) - 1)),
        deviance=float(losses.sum()),
        df_residual=rows - r_factor.rank,
        df=rows - r_factor.rank,
        contrast_df=rows - r_factor.rank,
    )
    warnings = [aliasing_note(r_factor, names)] if len(r_factor.aliased) else []
    if not is_unique:
        warnings.append(
            f"At tau={tau:g}, other coefficients may fit equally well, as any median of an even count does."
        )
    return announced(Rq(call, training, tau, estimates=estimates, warnings=tuple(warnings)))


@public
@serial_blas()
def rq(
    formula: str,
    data: DataLike | None = None,
    tau: float | Sequence[float] = 0.5,
    *,
    method: Literal["br", "fn", "pfn", "sfn"] = "br",
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Rq | Rqs:
    """Fit the median of a response, or any other quantile. R: ``quantreg::rq``.

    Parameters
    ----------
    tau : float or list of float
        The share of responses that lie below the prediction, or several such.
    method : {"br", "fn", "pfn", "sfn"}
        R's algorithms. Here each gives the exact solution, by the same route.

    Returns
    -------
    Rq or Rqs
        The second for several quantiles.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.rq("mpg ~ log(weight)", sl.dataset("auto"), tau=0.9).coef().round(1).tolist()
    [262.2, -29.4]
    """
    one_of("method", method, ("br", "fn", "pfn", "sfn"))
    taus = np.unique(tau)
    if not (taus.size and taus.dtype.kind == "f" and ((taus > 0) & (taus < 1)).all()):
        raise ValueError(f"tau={tau!r} must be between 0 and 1. For the ninth decile, write tau=0.9.")
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts)
    call = ModelCall.of(rq, spec, data, tau=taus.item() if taus.size == 1 else taus.tolist(), method=method)
    training = training_rows(learn(spec), "gaussian")
    problem = Problem.of(training)
    if not problem.x.shape[1]:
        raise DataError("rq needs at least one coefficient. For the plain quantile, write y ~ 1.")
    if taus.size == 1:
        return _fit(call, training, problem, taus.item())
    calls = {one: replace(call, arguments={**call.arguments, "tau": one}) for one in taus.tolist()}
    return Rqs([_fit(own, training, problem, one) for one, own in calls.items()], call.text())
