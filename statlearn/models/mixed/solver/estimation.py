"""From a GLM and the columns of its random effects to the mixed model's estimates."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.models.mixed.solver.laplace import GeneralisedProblem, LaplacePlace, has_edge
from statlearn.models.mixed.solver.profiled import LinearPlace, Sums
from statlearn.models.mixed.solver.random_design import RandomDesign
from statlearn.models.mixed.solver.search import Optimum, search
from statlearn.models.mixed.solver.system import theta_of
from statlearn.solvers.dispersed_counts import best_over_theta
from statlearn.solvers.families import negative_binomial
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.irls import fit_glm, solve_linear
from statlearn.solvers.r_factor import ALIASING_TOL, RFactor
from statlearn.solvers.row_likelihood import RowLikelihood

_EXACT = 1e-26  # a residual sum of squares, as a share of the response's own
_NO_VARIANCE = 1e-7  # times a level's information
_LARGEST_START = 2.0  # of a random effect's standard deviation on the link scale


@dataclass(frozen=True, eq=False)
class MixedProblem:
    """Every weight is positive."""

    fixed: Problem
    trials: Vector | None
    random: RandomDesign
    reml: bool = False
    nodes: int = 1
    estimates_theta: bool = False  # a negative binomial's

    @property
    def is_linear(self) -> bool:
        return self.fixed.family.is_gaussian


@dataclass(frozen=True, eq=False)
class MixedSolution:
    """The place is in the coordinates of the fixed effects alone, in which their columns are orthonormal."""

    problem: MixedProblem
    r_factor: RFactor
    base: Vector  # the coefficients that the place's are added to
    place: LinearPlace | LaplacePlace
    converged: bool
    separating_direction: Vector | None = None

    @property
    def beta(self) -> Vector:
        return self.base + self.r_factor.root @ self.place.coefficients

    @cached_property
    def roots(self) -> list[Matrix]:
        """Of each component's covariance in its given columns, without directions that have no variance."""
        place, found = self.place, []
        for one in self.problem.random.components:
            vectors, sizes, _ = np.linalg.svd(place.system.root[one.own, one.own])
            is_real = sizes**2 * place.level_sizes[one.own].mean() > _NO_VARIANCE
            found.append(one.mix @ (vectors * sizes)[:, is_real] * np.sqrt(place.dispersion))
        return found


def relative_theta(design: RandomDesign, roots: list[Matrix], dispersion: float) -> Vector:
    """Λ's entries, from the `roots` of a solution."""
    covariance = np.zeros((design.width, design.width))
    for one, root in zip(design.components, roots, strict=True):
        own = np.linalg.solve(one.mix, root)
        covariance[one.own, one.own] = own @ own.T / dispersion
    return theta_of(design, covariance)


def linear_sums(problem: MixedProblem) -> tuple[Sums, RFactor, Vector]:
    """With the factor and the coefficients of least squares."""
    fixed = problem.fixed
    plain, residuals = solve_linear(fixed, ALIASING_TOL)
    r_factor = plain.r_factor
    if r_factor.rank >= len(residuals) or not residuals @ residuals > _EXACT * (fixed.y @ fixed.y):
        raise DataError(
            "The fixed effects alone fit the response exactly, so no variance is left to share out. Leave out a term."
        )
    # REML's constant depends on the scale of the fixed effects' columns.
    constant = 2 * np.log(np.abs(r_factor.rows[:, r_factor.kept].diagonal())).sum() if problem.reml else 0.0
    return Sums.of(problem.random, fixed, r_factor.root, residuals, problem.reml, float(constant)), r_factor, plain.beta


def _solve_linear(problem: MixedProblem, is_thorough: bool) -> MixedSolution:
    sums, r_factor, base = linear_sums(problem)
    place, converged = search(sums.at(sums.start()), is_thorough)
    assert isinstance(place, LinearPlace)
    return MixedSolution(problem, r_factor, base, place, converged)


def _deviance_constant(problem: MixedProblem) -> float:
    """Minus twice the log likelihood, less the deviance. Any means will show it."""
    fixed = problem.fixed
    weights = np.ones(len(fixed.y)) if fixed.weights is None else fixed.weights
    mu, trials = fixed.family.start(fixed.y, weights), weights if problem.trials is None else problem.trials
    deviance = float(weights @ fixed.family.unit_deviance(fixed.y, mu))
    loglik = fixed.family.loglik(fixed.y, lambda: mu, weights, trials, deviance)
    return -2 * loglik - deviance if np.isfinite(loglik) else 0.0  # a fraction of a count has no probability


def _with_theta(problem: MixedProblem, theta: float) -> MixedProblem:
    return replace(
        problem, fixed=replace(problem.fixed, family=negative_binomial(theta, problem.fixed.family.link.name))
    )


def _generalised(problem: MixedProblem, x: Matrix) -> GeneralisedProblem:
    fixed = problem.fixed
    likelihood, offset = (
        RowLikelihood(fixed.family, fixed.y, fixed.weights),
        0.0 if fixed.offset is None else fixed.offset,
    )
    return GeneralisedProblem(problem.random, x, offset, likelihood, problem.nodes, _deviance_constant(problem))


def _first_place(generalised: GeneralisedProblem, coefficients: Vector) -> LaplacePlace:
    at, size = generalised.start(coefficients), len(coefficients)
    if generalised.likelihood.family.link.name not in ("identity", "sqrt"):
        spreads = np.concatenate([np.sqrt(np.mean(one.columns**2, axis=1)) for one in generalised.design.components])
        at[size:] = np.minimum(at[size:], _LARGEST_START / spreads[generalised.design.triangle[0]])
    for _ in range(10):  # under a link with bounds, smaller variances keep the modes within them
        try:
            return generalised.at(at)
        except np.linalg.LinAlgError:
            at[size:] /= 4
    raise DataError(
        f"No valid means can be found under the {generalised.likelihood.family.link.name} link. Use another link."
    )


def _eta(fixed: Problem, beta: Vector) -> Vector:
    return fixed.design.dot(beta) + (0.0 if fixed.offset is None else fixed.offset)


def _admits(fixed: Problem, beta: Vector) -> bool:
    eta = _eta(fixed, beta)
    return bool(fixed.family.admits(eta, fixed.family.link.inverse(eta)))


def _least_squares_inside(fixed: Problem, beta: Vector) -> Solution:
    """Halfway from a fit that may be on the edge of its link to the mean response, which is not."""
    middle = fixed.family.link.link(np.array([fixed.mean_response()]))
    return solve_linear(replace(fixed, y=(_eta(fixed, beta) + middle) / 2), ALIASING_TOL)[0]


def _solve_generalised(problem: MixedProblem, is_thorough: bool) -> MixedSolution:
    plain = fit_glm(problem.fixed, ALIASING_TOL)
    r_factor, beta = plain.r_factor, plain.beta
    # Information that vanishes under separation, or is infinite at an edge, would make poor coordinates.
    if has_edge(problem.fixed.family):
        inside = _least_squares_inside(problem.fixed, beta)
        r_factor, beta = inside.r_factor, inside.beta if _admits(problem.fixed, inside.beta) else beta
    elif plain.separating_direction is not None:
        r_factor = solve_linear(problem.fixed, ALIASING_TOL)[0].r_factor
    x, coefficients = np.ascontiguousarray(problem.fixed.design.dot(r_factor.root).T), r_factor.factor @ beta

    def under(theta: float, best: tuple[MixedProblem, Optimum] | None) -> tuple[float, tuple[MixedProblem, Optimum]]:
        own = _with_theta(problem, theta)
        generalised = _generalised(own, x)
        start = _first_place(generalised, coefficients if best is None else best[1].place.at[: len(x)])
        found = search(start, is_thorough=False)
        return found.place.deviance, (own, found)

    if problem.estimates_theta:
        problem, (place, converged) = best_over_theta(under)
    else:
        place, converged = search(_first_place(_generalised(problem, x), coefficients), is_thorough)
    assert isinstance(place, LaplacePlace)
    converged = converged and not place.is_on_edge
    return MixedSolution(problem, r_factor, np.zeros(len(beta)), place, converged, plain.separating_direction)


@np.errstate(all="ignore")
def solve(problem: MixedProblem, is_thorough: bool = True) -> MixedSolution:
    """A `thorough` search also looks for other peaks of the likelihood."""
    return (_solve_linear if problem.is_linear else _solve_generalised)(problem, is_thorough)


@np.errstate(all="ignore")
def without_random_effects(problem: MixedProblem) -> float:
    """The deviance where every variance is zero, on the scale of the mixed model's own."""
    theta = np.zeros(len(problem.random.triangle[0]))
    if problem.is_linear:
        return linear_sums(problem)[0].at(theta).deviance

    def deviance(own: MixedProblem) -> float:
        return fit_glm(own.fixed, ALIASING_TOL).deviance + _deviance_constant(own)

    if not problem.estimates_theta:
        return deviance(problem)
    return best_over_theta(lambda value, _: (found := deviance(_with_theta(problem, value)), found))
