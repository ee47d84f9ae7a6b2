"""Ridge, lasso and elastic-net paths."""

import numpy as np
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.docstrings import documented
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.formula.strata import STRATA
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.penalised.arguments import (
    NET_OPTIONS,
    NET_PARAMETERS,
    ByColumn,
    NetFamily,
    check_alpha,
    leading_arguments,
    net_settings,
    solver_family,
)
from statlearn.models.penalised.cox_fit import Coxnet
from statlearn.models.penalised.cox_setup import refuse_partitions
from statlearn.models.penalised.diagnosis import path_warnings
from statlearn.models.penalised.matrix_call import MatrixLike, formula_and_data
from statlearn.models.penalised.path_fit import Glmnet
from statlearn.models.penalised.records import PathRecord
from statlearn.models.penalised.setup import PathProblem, pose
from statlearn.models.training_data import training_frame
from statlearn.solvers.links import LinkName


@public
@documented(NET_PARAMETERS)
def glmnet(
    formula: str | MatrixLike | None = None,
    data: DataLike | ArrayLike | None = None,
    family: NetFamily = "gaussian",
    *,
    x: MatrixLike | None = None,
    y: ArrayLike | None = None,
    link: LinkName | None = None,
    alpha: float = 1,
    lambda_: ArrayLike | None = None,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    standardize: bool = True,
    intercept: bool = True,
    thresh: float = 1e-7,
    penalty_factor: ByColumn | None = None,
    lower_limits: ByColumn | None = None,
    upper_limits: ByColumn | None = None,
    relax: bool = False,
    group: bool = False,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Glmnet:
    """Fit a model with a lasso, ridge or elastic-net penalty, at each of many strengths. R: ``glmnet::glmnet``.

    Parameters
    ----------
    alpha : float
        The mix of penalties, from 0 for ridge to 1 for the lasso.

    Returns
    -------
    Glmnet
        The path, with `coef`, `predict`, `summary` and `plot`.

    See Also
    --------
    cv_glmnet : Chooses lambda by cross-validation.

    Examples
    --------
    >>> from statlearn import dataset
    >>> glmnet("mpg ~ weight + year + acceleration", dataset("auto")).coef(s=1).round(4)
    (Intercept)    -1.2529
    weight         -0.0057
    year            0.5497
    acceleration    0.0000
    dtype: float64
    """
    options = {name: value for name, value in locals().items() if name in NET_OPTIONS}
    name = solver_family(family, link)
    formula, data = formula_and_data(formula, data, x, y, family, intercept)
    model = formula, data, weights, offset, subset, na_action, contrasts
    if name == "cox":
        refuse_partitions(data)
    frame = learn(bind(*model, STRATA)) if name == "cox" else training_frame(*model)
    settings = net_settings(frame.blueprint, check_alpha(alpha), **options)
    training, problem = pose(frame, name)
    posed = PathProblem(problem, settings)
    path = posed.solve()
    has_one_lambda = lambda_ is not None and np.ndim(lambda_) == 0
    record = PathRecord(name, settings.alpha, path, path.null_deviance * training.total_weight, has_one_lambda)
    call = ModelCall.of(glmnet, frame.spec, data, **leading_arguments(family, link), alpha=alpha, **options)
    warnings = path_warnings(problem, settings, path, frame.blueprint)
    kind = Coxnet if name == "cox" else Glmnet
    return announced(kind(call, training, record, warnings=warnings, _problem=posed))
