"""From a mixed model's solution to what is reported of it."""

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.inference.estimates import Estimates, NullSpace
from statlearn.inference.training import TrainingRows
from statlearn.models.mixed.degrees_of_freedom import satterthwaite
from statlearn.models.mixed.record import MixedRecord, RandomEffects
from statlearn.models.mixed.solver.estimation import MixedSolution
from statlearn.models.mixed.solver.profiled import LinearPlace
from statlearn.models.mixed.solver.search import exact_hessian, inverse_root
from statlearn.solvers.glm_problem import Problem, residuals_of, weighted_residuals
from statlearn.solvers.r_factor import ALIASING_TOL
from statlearn.solvers.row_likelihood import RowLikelihood

# From either of these on, and in a singular fit, lme4's standard errors take a generalised model's variances as known.
_ROWS_FOR_KNOWN_VARIANCES, _PARAMETERS_FOR_KNOWN_VARIANCES = 10_000, 20
_LATENT_VARIANCES = {"logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6}


def _root(solution: MixedSolution, rows: int) -> Matrix:
    """Of the coefficients' covariance. In a generalised model, they are not independent of the variances."""
    place = solution.place
    if isinstance(place, LinearPlace) or any(root.shape[1] < len(root) for root in solution.roots):
        return place.root
    size = len(place.coefficients)
    if rows >= _ROWS_FOR_KNOWN_VARIANCES or len(place.theta) >= _PARAMETERS_FOR_KNOWN_VARIANCES:
        return place.root
    try:
        hessian = exact_hessian(place) / 2
        shared = hessian[:size, size:] @ inverse_root(hessian[size:, size:], place.units[size:])
        return np.linalg.inv(np.linalg.cholesky(hessian[:size, :size] - shared @ shared.T)).T
    except np.linalg.LinAlgError:  # under separation, or at a link's edge, each of which has its warning
        return place.root


def estimates_of(solution: MixedSolution, training: TrainingRows, is_rough: bool = False) -> Estimates:
    """A `rough` covariance costs nothing, and serves where just the likelihood is wanted."""
    place, r_factor, problem = solution.place, solution.r_factor, solution.problem
    extra = len(place.theta) + (problem.is_linear or problem.estimates_theta)
    return Estimates(
        training.blueprint.names,
        solution.beta,
        r_factor.root @ (place.root if is_rough else _root(solution, training.nobs)),
        place.dispersion,
        null_space=NullSpace.of(r_factor, training.total_weight, ALIASING_TOL),
        aliased=r_factor.aliased,
        loglik=-place.deviance / 2,
        extra_parameters=extra,
        df_residual=training.nobs - r_factor.rank - extra,
    )


def _random_effects(solution: MixedSolution, effects: Vector) -> list[RandomEffects]:
    place, design, found = solution.place, solution.problem.random, []
    spreads = place.system.conditional_covariance
    for pair, root in zip(design.pairs, solution.roots, strict=False):
        one, varies = pair.first, np.count_nonzero(root, axis=1, keepdims=True) > 0
        variances = np.einsum("ab,bcl,ac->al", one.mix, pair.block_of(spreads), one.mix) * place.dispersion
        shares = np.linalg.solve(one.mix, root)
        mean_variance = np.sum(np.vecdot(one.columns[:, None], one.columns) * (shares @ shares.T)) / len(one.codes)
        values, errors = one.mix @ one.part_of(effects), np.sqrt(variances.clip(0))
        found.append(RandomEffects(root, np.where(varies, values, 0), errors * varies, float(mean_variance)))
    return found


def _row_variance(problem: Problem, dispersion: float) -> float:
    """As in Nakagawa, Johnson and Schielzeth (2017); for counts, by the log-normal approximation at the mean."""
    family = problem.family
    if family.is_gaussian:
        return dispersion if problem.weights is None else dispersion * float(np.mean(1 / problem.weights))
    if family.is_binomial:
        return _LATENT_VARIANCES.get(family.link.name, np.nan)
    mean = np.array(problem.mean_response())
    return {"log": float(np.log1p(family.variance(mean) / mean**2)), "sqrt": 0.25}.get(family.link.name, np.nan)


def _quartiles(values: Vector) -> Vector:
    """It sorts the values in place, which is quicker than numpy's quantile."""
    values.sort()
    below, shares = np.divmod(np.linspace(0, len(values) - 1, 5), 1)
    lower, upper = values.take([below.astype(int), below.astype(int) + 1], mode="clip")
    return lower + shares * (upper - lower)


def record_of(solution: MixedSolution) -> MixedRecord:
    problem, place, fixed = solution.problem, solution.place, solution.problem.fixed
    effects, fixed_part = place.system.effects(place.modes[None])[0], fixed.design.dot(solution.beta)
    eta = problem.random.dot(effects)
    eta += fixed_part if fixed.offset is None else fixed_part + fixed.offset
    if problem.is_linear:
        residuals = weighted_residuals(np.subtract(fixed.y, eta, out=eta), fixed.weights)
        deviance = residuals @ residuals
    else:
        mu = fixed.family.link.inverse(eta)
        residuals = residuals_of(fixed.family, fixed.y, eta, mu, fixed.weights, "pearson")
        deviance = RowLikelihood(fixed.family, fixed.y, fixed.weights).deviances(mu).sum()
    return MixedRecord(
        family=fixed.family,
        method="REML" if problem.reml else "ML",
        nodes=problem.nodes,
        estimates_theta=problem.estimates_theta,
        converged=solution.converged,
        effects=_random_effects(solution, effects),
        residual_quartiles=_quartiles(residuals) / np.sqrt(place.dispersion),
        residual_deviance=float(deviance),
        fixed_variance=float(fixed_part.var(ddof=1)),
        row_variance=_row_variance(fixed, place.dispersion),
        satterthwaite=satterthwaite(place) if isinstance(place, LinearPlace) else None,
    )
