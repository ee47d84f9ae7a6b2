"""A penalised path with lambda chosen by cross-validation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.docstrings import documented
from statlearn.base.types import Contrasts, DataLike, Grouping, NaAction, PerRow
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.penalised.arguments import (
    NET_OPTIONS,
    NET_PARAMETERS,
    ByColumn,
    NetFamily,
    check_alpha,
    leading_arguments,
    solver_family,
)
from statlearn.models.penalised.cox_fit import CvCoxnet
from statlearn.models.penalised.cox_setup import refuse_partitions
from statlearn.models.penalised.cv_fit import CvGlmnet
from statlearn.models.penalised.diagnosis import fold_warnings, path_warnings
from statlearn.models.penalised.glmnet import glmnet
from statlearn.models.penalised.matrix_call import MatrixLike, formula_and_data
from statlearn.models.penalised.records import Curve, CvRecord, PathRecord, best_curve
from statlearn.models.penalised.setup import PathProblem
from statlearn.models.penalised.solver.problem import NetSettings, Path
from statlearn.resampling.folds import Folds
from statlearn.resampling.loss_choice import LossLike
from statlearn.resampling.scheme import Resampling
from statlearn.resampling.scores import Scores
from statlearn.solvers.links import LinkName
from statlearn.tables.table import is_partitioned


def _alphas(given: float | Sequence[float]) -> list[float]:
    several: list[Any] = np.ravel(given).tolist() if np.ndim(given) and np.size(given) else [given]
    return list(dict.fromkeys(map(check_alpha, several)))


def _curve(settings: NetSettings, path: Path, scores: Scores) -> Curve:
    gammas = np.array(settings.gammas, float)
    estimates, errors = (values.reshape(len(gammas), -1) for values in scores.summary())
    return Curve(settings.alpha, path.lambdas, gammas, estimates, errors)


@public
@documented(NET_PARAMETERS)
def cv_glmnet(
    formula: str | MatrixLike | None = None,
    data: DataLike | ArrayLike | None = None,
    family: NetFamily = "gaussian",
    *,
    x: MatrixLike | None = None,
    y: ArrayLike | None = None,
    link: LinkName | None = None,
    alpha: float | Sequence[float] = 1,
    folds: Folds = 10,
    repeats: int = 1,
    strata: Grouping | None = None,
    groups: Grouping | None = None,
    loss: LossLike | None = None,
    seed: int = 1,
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
) -> CvGlmnet:
    """Fit a penalised path, and choose its lambda by cross-validation. R: ``glmnet::cv.glmnet``.

    Each fold learns its own scaling, polynomial bases and spline knots. The default loss is mse for gaussian, and
    else deviance. For "cox" that is glmnet's grouped deviance, and "concordance" (or "C") and "brier" serve too.

    Parameters
    ----------
    alpha : float or list of float
        The mix of penalties, from 0 for ridge to 1 for the lasso. Several are searched on the same folds.
    seed : int
        Gives the folds of R's ``set.seed(seed); cv.glmnet(...)``. For "cox", random folds share out the events instead.

    Returns
    -------
    CvGlmnet
        The path and its losses, with `lambda_min`, `lambda_1se`, `coef`, `predict`, `summary`, `inference` and `plot`.

    See Also
    --------
    glmnet : The path alone.

    Examples
    --------
    >>> from statlearn import dataset
    >>> round(cv_glmnet("mpg ~ .", dataset("auto"), seed=1).lambda_1se, 4)
    0.7634
    """
    from statlearn.models.penalised.fold_setup import in_memory, on_partitions

    options = {name: value for name, value in locals().items() if name in NET_OPTIONS}
    name, alphas = solver_family(family, link), _alphas(alpha)
    formula, data = formula_and_data(formula, data, x, y, family, intercept)
    model = formula, data, weights, offset, subset, na_action, contrasts
    measure = "deviance" if loss is None and name != "gaussian" else loss
    if name == "cox":
        refuse_partitions(data)
    prepare = on_partitions if is_partitioned(data) else in_memory
    setup = prepare(model, Resampling(folds, repeats, strata, groups, seed), name, measure, options)
    training, problem, plan = setup.training, setup.problem, setup.plan
    frame = training.frame

    tried = [replace(setup.settings, alpha=one) for one in alphas]
    runs = [setup.validate(settings) for settings in tried]
    curves = [_curve(settings, run.path, run.scores) for settings, run in zip(tried, runs, strict=True)]
    best = best_curve(curves, setup.loss)
    settings, run = tried[best], runs[best]

    has_one_lambda = lambda_ is not None and np.ndim(lambda_) == 0
    record = PathRecord(name, settings.alpha, run.path, run.path.null_deviance * training.total_weight, has_one_lambda)
    validation = CvRecord(
        curves=tuple(curves),
        chosen=best,
        loss_name=setup.loss.name,
        higher_is_better=bool(setup.loss.higher_is_better),
        cost_threshold=setup.loss.threshold,
        fold_paths=tuple(run.fold_paths),
        folds=plan.description,
        rows_are_independent=not (plan.is_grouped or plan.is_forward),
    )
    of_path = path_warnings(problem, settings, run.path, frame.blueprint)
    of_folds = fold_warnings(run.fold_troubles, name, settings, frame.blueprint) + run.scores.warnings()
    arguments = {**leading_arguments(family, link), "alpha": alpha, "loss": loss, **setup.fold_arguments, **options}
    kind = CvCoxnet if name == "cox" else CvGlmnet
    fit = kind(
        ModelCall.of(cv_glmnet, frame.spec, data, **arguments),
        training,
        record,
        validation,
        ModelCall.of(glmnet, frame.spec, data, **leading_arguments(family, link), alpha=settings.alpha, **options),
        of_path,
        warnings=of_path + of_folds,
        threshold=setup.loss.threshold or 0.5,
        _problem=PathProblem(problem, settings),
    )
    return announced(fit)
