"""What is reported of an additive model's solution: its estimates, its measures of fit, and what went wrong."""

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import listing
from statlearn.base.threads import spans
from statlearn.inference.estimates import Estimates, NullSpace, aliasing_note
from statlearn.inference.training import TrainingRows
from statlearn.models.additive.checks import small_basis_notes
from statlearn.models.additive.criteria import Marginal
from statlearn.models.additive.estimation import AdditiveSolution
from statlearn.models.additive.smooth_tests import smooth_table
from statlearn.models.additive.summary import GamRecord
from statlearn.models.additive.working_model import AdditiveProblem
from statlearn.models.regression.diagnosis import separating_terms, separation_note
from statlearn.solvers.dispersed_counts import is_as_good_as_poisson
from statlearn.solvers.glm_problem import residuals_of
from statlearn.solvers.irls import null_deviance
from statlearn.solvers.r_factor import ALIASING_TOL
from statlearn.tables.values import take

_BLOCK_ROWS = 50_000
_STEP = 1e-6
_LEAST_CORRECTION = 0.1  # mgcv's floor for Fletcher's divisor
_CERTAIN = 1e-8  # how near its bound a separated row's mean comes
_FEW_ROWS, _ROWS_TRIED = 3, 200
_VAGUE = 30  # a standard error on the link scale that says nothing
_EXACT = 1e-22  # a deviance as a share of the null deviance


def _residuals(problem: AdditiveProblem, eta: Vector, mu: Vector, kind: str) -> Vector:
    """In blocks, so that no long vector is made along the way."""
    found = np.empty(len(eta))
    for rows in spans(len(eta), _BLOCK_ROWS):
        weights = take(problem.weights, rows)
        found[rows] = residuals_of(problem.family, problem.y[rows], eta[rows], mu[rows], weights, kind)
    return found


def _fletcher_scale(problem: AdditiveProblem, eta: Vector, mu: Vector, df_residual: float) -> float:
    """Pearson's estimate, with a correction that steadies it where counts are small (Fletcher 2012)."""
    family, y = problem.family, problem.y
    pearson = _residuals(problem, eta, mu, "pearson")
    correction = 1.0
    if not family.is_gaussian:
        slopes = (family.variance(mu * (1 + _STEP)) - family.variance(mu * (1 - _STEP))) / (2 * _STEP * mu)
        correction = max(1 + float(np.mean(slopes * (y - mu) / family.variance(mu))), _LEAST_CORRECTION)
    return float(pearson @ pearson) / df_residual / correction


def _adjusted_r_squared(problem: AdditiveProblem, mu: Vector, df_residual: float) -> float:
    y, roots = problem.y, 1 if problem.weights is None else np.sqrt(problem.weights)
    total = np.var(y if problem.weights is None else roots * (y - np.average(y, weights=problem.weights)))
    return float(1 - np.var(roots * (y - mu)) * (len(y) - 1) / (total * df_residual))


def _loglik(solution: AdditiveSolution, training: TrainingRows, mu: Vector, deviance: float, scale: float) -> float:
    problem, family, response = solution.problem, solution.problem.family, training.response
    weights = response.row_weights[response.row_weights > 0]
    has_density = family.has_likelihood or family.is_compound_poisson
    if family.fixed_dispersion or not has_density or (family.is_gaussian and not solution.settings.scale):
        trials = weights if response.trials is None else response.trials[response.row_weights > 0]
        return family.loglik(problem.y, lambda: mu, weights, trials, deviance)
    criterion = solution.criterion
    if isinstance(criterion, Marginal):
        scale = float(criterion.best_scale(solution.optimum.place.measures[0]))
    if family.name == "inverse.gaussian":  # mgcv takes the deviance to be what the scale implies
        return family.loglik(problem.y, lambda: mu, weights, weights, scale * weights.sum())
    if family.is_compound_poisson:
        return float(problem.saturated(scale)[0] - deviance / (2 * scale))
    return float(weights @ family.log_density(problem.y, mu, scale))


def _separating_smooths(solution: AdditiveSolution, mu: Vector) -> list[str]:
    """Those whose values the data leave open, in rows that are fitted with certainty."""
    problem, design = solution.problem, solution.design
    if not problem.family.is_count or min(mu.min(), problem.family.bounds[1] - mu.max()) > _CERTAIN:
        return []
    certain = np.flatnonzero(np.isin(problem.y, problem.family.bounds) & (np.abs(problem.y - mu) < _CERTAIN))
    if len(certain) < _FEW_ROWS:
        return []
    columns, root = design.dense(certain[:: len(certain) // _ROWS_TRIED + 1]), solution.inverse.root
    return [
        smooth.label
        for smooth, own in zip(design.smooths, design.places[1:], strict=True)
        if np.median(np.linalg.norm(columns[:, own] @ root[design.positions[own]], axis=1)) > _VAGUE
    ]


def _separation(solution: AdditiveSolution, training: TrainingRows, mu: Vector) -> list[str]:
    if (direction := solution.separating_direction) is not None:
        terms = separating_terms(training.blueprint, direction, solution.r_factor.norms)
        return [separation_note(terms or ["(Intercept)"])]
    terms = _separating_smooths(solution, mu)
    return [separation_note(terms, 'Lower k, or use method="REML" and select=True.')] if terms else []


def _warnings(
    solution: AdditiveSolution, training: TrainingRows, mu: Vector, left: float, tests: Matrix
) -> tuple[str, ...]:
    """`left` is the share of the null deviance that is not explained."""
    family, notes = solution.problem.family, _separation(solution, training, mu)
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


def gam_results(solution: AdditiveSolution, training: TrainingRows) -> tuple[Estimates, GamRecord, tuple[str, ...]]:
    problem, design, r_factor, settings = solution.problem, solution.design, solution.r_factor, solution.settings
    family, beta = problem.family, solution.optimum.place.beta
    null = null_deviance(problem.parametric(), intercept=True)
    eta = design.dot(beta[design.positions])
    if problem.offset is not None:
        eta += problem.offset
    mu = family.link.inverse(eta)
    df_residual = len(eta) - float(solution.edf.sum())
    scale = settings.scale or _fletcher_scale(problem, eta, mu, df_residual)
    r_sq = _adjusted_r_squared(problem, mu, df_residual)
    residuals = _residuals(problem, eta, mu, "deviance")
    deviance, df = float(residuals @ residuals), np.inf if settings.scale else df_residual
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
        basis_notes=small_basis_notes(design, tests[:, 0], residuals),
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
        loglik=_loglik(solution, training, mu, deviance, scale),
        deviance=deviance,
        extra_parameters=solution.aic_df(scale) - design.p + (settings.scale is None or settings.estimates_theta),
        df_residual=df_residual,
        df=df,
        contrast_df=df_residual,
    )
    return estimates, record, _warnings(solution, training, mu, np.divide(deviance, null), tests)
