"""The fitter of parametric survival models."""

from dataclasses import replace
from numbers import Real

import numpy as np

from statlearn.base.arguments import public
from statlearn.base.errors import DataError, listing, one_of
from statlearn.base.types import Contrasts, DataLike, NaAction, PerRow
from statlearn.design import Design
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.formula.strata import STRATA, strata_in
from statlearn.formula.survival import survival_response
from statlearn.inference.estimates import Estimates, NullSpace, aliasing_note
from statlearn.inference.training import TrainingRows
from statlearn.models.fit import announced
from statlearn.models.model_call import ModelCall
from statlearn.models.regression.diagnosis import lost_rows_note
from statlearn.models.survival.parametric.distributions import DISTRIBUTIONS, Dist
from statlearn.models.survival.parametric.solver import Solution, maximise
from statlearn.models.survival.parametric.submodels import infinite_directions, problem_of
from statlearn.models.survival.parametric.survreg_fit import Survreg
from statlearn.solvers.r_factor import ALIASING_TOL


def _full_name(dist: str) -> str:
    """As in R, the start of a name will do."""
    matches = [name for name in DISTRIBUTIONS if isinstance(dist, str) and name.startswith(dist)]
    name = matches[0] if len(matches) == 1 else dist
    one_of("dist", name, DISTRIBUTIONS)
    return name


def _fixed_scale(dist: str, scale: float | None) -> float | None:
    own = DISTRIBUTIONS[dist].scale
    if scale is not None and (not isinstance(scale, Real) or not 0 <= float(scale) < np.inf):
        raise ValueError(f"scale must be a positive number, or None to estimate it, not {scale!r}.")
    if not scale:  # R's default is 0
        return own
    if own not in (None, scale):
        raise ValueError(f'dist="{dist}" has a scale of {own:g}. For another, use dist="weibull".')
    return float(scale)


def _estimates(solution: Solution, rows: TrainingRows, scale_names: list[str]) -> Estimates:
    df_residual = rows.nobs - solution.root.shape[1]
    return Estimates(
        [*rows.blueprint.names, *scale_names],
        np.append(solution.beta, solution.log_scales[: len(scale_names)]),
        solution.root,
        columns=np.append(np.arange(len(solution.beta)), np.full(len(scale_names), -1)),
        null_space=NullSpace.of(solution.r_factor, rows.nobs, ALIASING_TOL),
        aliased=solution.r_factor.aliased,
        loglik=solution.loglik,
        df_residual=df_residual,
        contrast_df=df_residual,
    )


def _warnings(solution: Solution, rows: TrainingRows) -> tuple[str, ...]:
    blueprint = rows.blueprint
    notes = [aliasing_note(solution.r_factor, blueprint.names)] if len(solution.r_factor.aliased) else []
    if solution.separating_direction is not None:
        terms = blueprint.terms_of(np.flatnonzero(infinite_directions(solution)))
        named = [term for term in terms if term != "(Intercept)"] or terms
        notes.append(
            f"A coefficient of {listing(named, quote=False)} is infinite: it sets apart rows that are all censored, as "
            "in a level with no events. Its estimate and standard error mean nothing. Merge levels, or drop the term."
        )
    elif not solution.converged:
        notes.append(
            "The fit did not converge, so its estimates and standard errors mean nothing. A scale has no estimate if "
            "the model fits its events exactly, or if there are too few of them. Use fewer terms or strata, or scale=."
        )
    return (*lost_rows_note(rows.dropped), *notes) if notes else ()


@public
def survreg(
    formula: str,
    data: DataLike | None = None,
    *,
    dist: Dist = "weibull",
    scale: float | None = None,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
) -> Survreg:
    """Fit a distribution to right-, left- or interval-censored times. R: ``survival::survreg``.

    The time, or its log, is a linear predictor plus a scale times an error. The response is a ``Surv()``, and
    ``strata()`` gives each group a scale of its own.

    Parameters
    ----------
    dist : {"weibull", "exponential", "rayleigh", "lognormal", "loglogistic", "gaussian", "logistic", "extreme"}
        The first five are models of the log of the time. "gaussian" gives a tobit model.
    scale : float, optional
        A scale to hold fixed. By default it is estimated.

    Returns
    -------
    Survreg
        With `scale`, `summary`, `predict`, `residuals`, `anova`, `emmeans`, `avg_slopes` and more.

    Examples
    --------
    >>> import statlearn as sl
    >>> fit = sl.survreg("Surv(pmin(mpg, 35), mpg < 35) ~ weight", sl.dataset("auto"), dist="gaussian")
    >>> list(fit.summary().table.index)
    ['(Intercept)', 'weight', 'Log(scale)']
    """
    name = _full_name(dist)
    fixed = _fixed_scale(name, scale)
    frame = learn(bind(formula, data, weights, offset, subset, na_action, contrasts, specials=STRATA))
    rows = TrainingRows(frame, *survival_response(frame, "survreg", "right", "left", "interval"))
    frame.blueprint.check_memory_of_inverse(copies=1.5)
    found = strata_in(frame.specials)
    if found is not None and fixed is not None:
        raise ValueError(
            f"strata() gives each group a scale of its own, but the scale is fixed at {fixed:g}. Leave out strata(), "
            "or let the scale be estimated."
        )
    problem = problem_of(rows, DISTRIBUTIONS[name], fixed)
    if problem.design.n in (len(problem.ends.right), len(problem.ends.left)):
        raise DataError(f"In {rows.response_spec.label}, every row is censored, so there are no events to fit.")

    solution = maximise(problem)
    null = maximise(replace(problem, design=Design.of(np.ones((problem.design.n, 1)), intercept=True)))
    strata = [] if found is None else [str(level) for level in found.levels]
    scale_names = [f"Log(scale[{level}])" for level in strata] if len(strata) > 1 else ["Log(scale)"]
    fit = Survreg(
        ModelCall.of(survreg, frame.spec, data, dist=name, scale=scale),
        rows,
        dist=name,
        null_loglik=null.loglik if null.converged else np.nan,
        iterations=solution.iterations,
        converged=solution.converged,
        _fixed_scale=fixed,
        _strata=strata,
        _infinite=infinite_directions(solution),
        estimates=_estimates(solution, rows, scale_names if fixed is None else []),
        warnings=_warnings(solution, rows),
    )
    return announced(fit)
