"""regsubsets(): the best linear model of each size, as in R's leaps."""

from dataclasses import replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Matrix
from statlearn.base.errors import DataError, collected_warnings, one_of
from statlearn.base.threads import serial_blas
from statlearn.base.types import Contrasts, DataLike, Grouping, NaAction, PerRow
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.inference.prediction import read_new
from statlearn.models.fit import announced, live_call
from statlearn.models.model_call import ModelCall
from statlearn.models.regression.regression import Regression
from statlearn.models.regression.regression_fit import problem_of
from statlearn.models.training_data import training_rows
from statlearn.resampling.folds import Folds, Plan
from statlearn.resampling.loss_choice import LossLike
from statlearn.resampling.scheme import Scheme
from statlearn.selection.candidates import Candidate
from statlearn.selection.comparison import CvRun, comparison_of
from statlearn.selection.subsets.criteria import SearchMethod, best_size, best_subsets, criteria_table
from statlearn.selection.subsets.subsets_fit import Subsets
from statlearn.solvers.families import find_family
from statlearn.solvers.r_factor import ALIASING_TOL


def _all_sizes(fit: Subsets, plan: Plan, split: tuple[int, int]) -> Matrix:
    positions, call = fit.training.in_memory().frame.positions, live_call(fit)
    own = call.refit(positions[plan.train(*split)])
    new = read_new(own.blueprint, call.table.take(positions[plan.test(*split)]), "missing")
    return np.array([new.spread(own.means(new, min(size, len(own.table)))) for size in fit.table.index])


def _cross_validated(fit: Subsets, scheme: Scheme, loss: LossLike | None, n_jobs: int | None) -> CvRun:
    """All sizes' held-out losses, with the search repeated in each fold."""
    candidate = Candidate("", fit, np.arange(len(fit.training.in_memory())))
    comparison, _ = comparison_of([candidate], scheme, loss, n_jobs, choosing=True)
    if comparison.loss.extras:
        raise ValueError('regsubsets does not choose by loss="log_loss". Use "mse" or "mae".')
    plan = comparison.plan(comparison.all_rows)
    with collected_warnings():
        return comparison.run_splits(partial(_all_sizes, fit, plan), len(fit.table), plan, "Searching in folds")


@public
@serial_blas()
def regsubsets(
    formula: str,
    data: DataLike | None = None,
    *,
    nvmax: int = 8,
    method: SearchMethod = "exhaustive",
    criterion: Literal["bic", "cp", "adjr2", "cv"] = "bic",
    folds: Folds = 10,
    loss: LossLike | None = None,
    repeats: int = 1,
    strata: Grouping | None = None,
    groups: Grouping | None = None,
    seed: int = 1,
    n_jobs: int | None = None,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Subsets:
    """Find the least-squares model of each size, and choose a size. R: ``leaps::regsubsets``.

    Parameters
    ----------
    nvmax : int
        The largest size, counted in columns beside the intercept.
    method : {"exhaustive", "forward", "backward"}
        Whether to try every subset, or to add or drop one column at a time.
    criterion : {"bic", "cp", "adjr2", "cv"}
        What chooses the size. "cv" repeats the search in each fold, and takes the arguments of `cv`.

    Returns
    -------
    Subsets
        With `table`, `which`, `best_size`, `coef(size)` and `plot()`.

    Examples
    --------
    >>> import statlearn as sl
    >>> list(sl.regsubsets("mpg ~ .", sl.dataset("auto")).coef().index)
    ['(Intercept)', 'weight', 'year', 'origin']
    """
    one_of("method", method, get_args(SearchMethod))
    one_of("criterion", criterion, ("bic", "cp", "adjr2", "cv"))
    whole("nvmax", nvmax)
    spec = bind(formula, data, weights, offset, subset, na_action, contrasts)
    scheme = Scheme.of(spec.table, folds, repeats, strata, groups, seed)
    if criterion != "cv" and (scheme.columns or loss is not None or (scheme.folds, repeats) != (10, 1)):
        raise ValueError('Folds and losses only matter with criterion="cv".')
    resampling = scheme.as_arguments(spec.table)
    frame = learn(replace(spec, companions=scheme.companions))
    frame.blueprint.check_memory_of_inverse()
    rows = training_rows(frame, "gaussian")
    model = Regression.by_least_squares(problem_of(rows, find_family("gaussian")), ALIASING_TOL)
    columns, rss, warnings = best_subsets(model, frame.blueprint, method, nvmax)
    table = criteria_table(model, frame.blueprint.terms.intercept, rss)
    search, choice = {"nvmax": nvmax, "method": method}, {"criterion": criterion, "loss": loss, **resampling}
    call = ModelCall.of(regsubsets, spec, data, n_jobs=None, **search, **choice)
    # Within a fold every size is scored, so its own fit needs no choice of size.
    searched = replace(call, arguments={name: value for name, value in call.arguments.items() if name not in choice})
    fit = Subsets(searched, rows, best_size=1, _model=model, _columns=columns, _table=table, _criterion=criterion)
    if criterion == "cv":
        run = _cross_validated(fit, scheme, loss, n_jobs)
        table["cv"], table["se"] = run.summary
        size, warnings = run.best + 1, (*warnings, *run.notes)
    elif table[criterion].isna().all():
        raise DataError('Cp needs more rows than columns, to estimate the noise. Use criterion="cv" or "bic".')
    else:
        size = best_size(table[criterion])
    return announced(replace(fit, call=call, warnings=warnings, best_size=size))
