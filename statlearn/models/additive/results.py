"""What is reported of an additive model's solution: its estimates, its measures of fit, and what went wrong."""

import operator
from functools import partial

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import listing
from statlearn.inference.estimates import Estimates, NullSpace, aliasing_note
from statlearn.inference.parts import Parts, by_field
from statlearn.inference.training import Training
from statlearn.models.additive.additive_design import AdditiveDesign
from statlearn.models.additive.checks import small_basis_notes
from statlearn.models.additive.criteria import Marginal
from statlearn.models.additive.estimation import AdditiveSolution
from statlearn.models.additive.fitted_parts import FittedPart
from statlearn.models.additive.smooth_tests import smooth_table
from statlearn.models.additive.summary import GamRecord
from statlearn.models.additive.working_model import AdditiveProblem
from statlearn.models.regression.diagnosis import separating_terms, separation_note
from statlearn.partitioned.rows_by_place import rows_by_place
from statlearn.partitioned.statistics import Moments
from statlearn.solvers.dispersed_counts import is_as_good_as_poisson
from statlearn.solvers.glm_problem import pooled_mean
from statlearn.solvers.irls import null_deviance
from statlearn.solvers.r_factor import ALIASING_TOL

_STEP = 1e-6
_LEAST_CORRECTION = 0.1  # mgcv's floor for Fletcher's divisor
_CERTAIN = 1e-8  # how near its bound a separated row's mean comes
_FEW_ROWS, _ROWS_TRIED = 3, 200
_VAGUE = 30  # a standard error on the link scale that says nothing
_EXACT = 1e-22  # a deviance as a share of the null deviance


def _fletcher_scale(parts: Parts[FittedPart], rows: int, df_residual: float) -> float:
    """Pearson's estimate, with a correction that steadies it where counts are small (Fletcher 2012)."""

    def sums(part: FittedPart) -> Vector:
        family, mu, pearson = part.rows.family, part.mu, part.residuals_of_kind("pearson")
        if family.is_gaussian:
            return np.array([pearson @ pearson, 0])
        slopes = (family.variance(mu * (1 + _STEP)) - family.variance(mu * (1 - _STEP))) / (2 * _STEP * mu)
        return np.array([pearson @ pearson, np.sum(slopes * (part.rows.y - mu) / family.variance(mu))])

    pearson, correction = parts.pooled(sums).tolist()
    return pearson / df_residual / max(1 + correction / rows, _LEAST_CORRECTION)


def _adjusted_r_squared(problem: AdditiveProblem, parts: Parts[FittedPart], df_residual: float) -> float:
    mean = pooled_mean(problem.parametric())

    def spreads(part: FittedPart) -> tuple[Moments | None, Moments | None]:
        y, weights = part.rows.y, part.rows.weights
        if weights is None:
            return Moments.of(y - part.mu), Moments.of(y)
        roots = np.sqrt(weights)
        return Moments.of(roots * (y - part.mu)), Moments.of(roots * (y - mean))

    left, total = parts.pooled(spreads, by_field(operator.add, operator.add))
    assert left is not None and total is not None
    return float(1 - left.squares * (problem.size - 1) / (total.squares * df_residual))


def _loglik(solution: AdditiveSolution, parts: Parts[FittedPart], deviance: float, scale: float) -> float:
    family, size, criterion = solution.problem.family, solution.problem.size, solution.criterion
    has_density = family.has_likelihood or family.is_compound_poisson
    is_as_in_glm = family.fixed_dispersion or not has_density or (family.is_gaussian and not solution.settings.scale)
    if not is_as_in_glm and isinstance(criterion, Marginal):
        scale = float(criterion.best_scale(solution.optimum.place.measures[0]))
    if not is_as_in_glm and family.is_compound_poisson:
        return float(solution.problem.saturated(scale)[0] - deviance / (2 * scale))

    def loglik(part: FittedPart) -> float:
        rows, mu = part.rows, part.mu
        weights = np.ones(rows.size) if rows.weights is None else rows.weights
        if is_as_in_glm:  # where the dispersion is estimated, the part must get the same estimate as the whole
            own = part.deviance() if family.fixed_dispersion else deviance * (rows.size / size)
            return family.loglik(rows.y, lambda: mu, weights, weights if rows.trials is None else rows.trials, own)
        if family.name == "inverse.gaussian":  # mgcv takes the deviance to be what the scale implies
            return family.loglik(rows.y, lambda: mu, weights, weights, scale * weights.sum())
        return float(weights @ family.log_density(rows.y, mu, scale))

    return parts.pooled(loglik)


def _certain_rows(part: FittedPart) -> tuple[AdditiveDesign, Index]:
    """Those that are fitted with certainty."""
    y, mu, bounds = part.rows.y, part.mu, part.rows.family.bounds
    if min(mu.min(), bounds[1] - mu.max()) > _CERTAIN:
        return part.rows.design, np.arange(0)
    return part.rows.design, np.flatnonzero(np.isin(y, bounds) & (np.abs(y - mu) < _CERTAIN))


def _separating_smooths(solution: AdditiveSolution, parts: Parts[FittedPart]) -> list[str]:
    """Those whose values the data leave open, in rows that are fitted with certainty."""
    design, root = solution.design, solution.inverse.root
    if not solution.problem.family.is_count:
        return []
    certain = parts.then(_certain_rows)
    if certain.pooled(lambda found: len(found[1])) < _FEW_ROWS:
        return []
    columns = rows_by_place(
        certain,
        lambda found: len(found[1]),
        lambda rows: np.arange(0, rows, rows // _ROWS_TRIED + 1),
        lambda found, places: found[0].dense(found[1][places]).T,
    ).T
    return [
        smooth.label
        for smooth, own in zip(design.smooths, design.places[1:], strict=True)
        if np.median(np.linalg.norm(columns[:, own] @ root[design.positions[own]], axis=1)) > _VAGUE
    ]


def _separation(solution: AdditiveSolution, training: Training, parts: Parts[FittedPart]) -> list[str]:
    if (direction := solution.separating_direction) is not None:
        terms = separating_terms(training.blueprint, direction, solution.r_factor.norms)
        return [separation_note(terms or ["(Intercept)"])]
    terms = _separating_smooths(solution, parts)
    return [separation_note(terms, 'Lower k, or use method="REML" and select=True.')] if terms else []


def _warnings(
    solution: AdditiveSolution, training: Training, parts: Parts[FittedPart], left: float, tests: Matrix
) -> tuple[str, ...]:
    """`left` is the share of the null deviance that is not explained."""
    family, notes = solution.problem.family, _separation(solution, training, parts)
    if not family.fixed_dispersion and not left > _EXACT:
        notes.append("The fit is perfect, so its smoothness, standard errors and p-values are rounding noise.")
    if not solution.optimum.converged and not notes:
        notes.append(
            f"The search for the smoothness did not converge, so this may not be the best {solution.criterion.name} "
            "score. Try another method or link, or a lower k."
        )
    empty = [smooth.label for smooth, df in zip(solution.design.smooths, tests[:, 1], strict=True) if not df]
    if empty and not notes:
        notes.append(
            f"The data say nothing about {listing(empty, quote=False)} beyond what other terms fit, so each is taken "
            "as zero. Merge levels that have too few rows, or leave the term out."
        )
    if len(solution.r_factor.aliased):
        notes.append(aliasing_note(solution.r_factor, training.blueprint.names))
    if solution.settings.estimates_theta and family.theta and is_as_good_as_poisson(family.theta):
        notes.append(
            'The counts vary no more than Poisson\'s do, so theta is as good as infinite. Use family="poisson".'
        )
    return tuple(notes)


def gam_results(solution: AdditiveSolution, training: Training) -> tuple[Estimates, GamRecord, tuple[str, ...]]:
    problem, design, r_factor, settings = solution.problem, solution.design, solution.r_factor, solution.settings
    family, beta = problem.family, solution.optimum.place.beta
    null = null_deviance(problem.parametric(), intercept=True)
    parts = problem.parts().then(partial(FittedPart.of, beta[design.positions]))
    df_residual = problem.size - float(solution.edf.sum())
    scale = settings.scale or _fletcher_scale(parts, problem.size, df_residual)
    r_sq = _adjusted_r_squared(problem, parts, df_residual)
    deviance, df = parts.pooled(FittedPart.deviance), np.inf if settings.scale else df_residual
    tests = smooth_table(solution, scale, df)
    edf = np.zeros(len(r_factor.centre))
    edf[r_factor.kept] = 1
    record = GamRecord(
        family=family,
        estimates_theta=settings.estimates_theta,
        scale_is_known=settings.scale is not None,
        criterion=solution.criterion.name,
        score=solution.score,
        sp=solution.sp,
        edf=np.append(edf, solution.edf[design.positions[r_factor.rank :]]),
        reference_df=float(solution.reference_df.sum()),
        smooth_tests=tests,
        null_deviance=null,
        r_sq=r_sq,
        converged=solution.optimum.converged,
        basis_notes=small_basis_notes(design, tests[:, 0], parts),
    )
    names = [f"{smooth.label}.{j}" for smooth in design.smooths for j in range(1, smooth.width + 1)]
    estimates = Estimates(
        [*training.blueprint.names, *names],
        solution.reported(beta),
        solution.root,
        scale,
        columns=np.append(np.arange(len(edf)), np.full(len(names), -1)),
        null_space=NullSpace.of(r_factor, training.total_weight, ALIASING_TOL),
        aliased=r_factor.aliased,
        loglik=_loglik(solution, parts, deviance, scale),
        deviance=deviance,
        extra_parameters=solution.aic_df(scale) - design.p + (settings.scale is None or settings.estimates_theta),
        df_residual=df_residual,
        df=df,
        contrast_df=df_residual,
    )
    return estimates, record, _warnings(solution, training, parts, np.divide(deviance, null), tests)
