"""A generalised mixed model's deviance, by Laplace's approximation or by adaptive quadrature, with its exact gradient.

As in lme4, the determinant is that of the expected information.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import lapack

from statlearn.base.arrays import EPSILON, Matrix, Vector
from statlearn.models.mixed.solver.random_design import RandomDesign
from statlearn.models.mixed.solver.search import Place, moment_start
from statlearn.models.mixed.solver.system import System
from statlearn.solvers.families import Family
from statlearn.solvers.newton import Objective, Point, Quadratic, minimise
from statlearn.solvers.row_likelihood import RowLikelihood

# Gains of a step towards the modes. Newton's method squares them, so one step after the first is as good as exact.
_ONE_MORE_STEP, _NO_MORE_STEPS = 1e-8, 1e-18
_ON_THE_EDGE = 1e-6  # of the linear predictor, as a share of its mean size


def has_edge(family: Family) -> bool:
    """Whether some linear predictors have no valid mean."""
    return family.link.name in ("identity", "sqrt") or (family.is_binomial and family.link.name == "log")


@dataclass(frozen=True, eq=False)
class GeneralisedProblem:
    design: RandomDesign
    x: Matrix  # orthonormal columns x rows
    offset: Vector | float
    likelihood: RowLikelihood
    nodes: int  # of the quadrature; one for Laplace's approximation
    constant: float  # of the deviance

    def start(self, coefficients: Vector) -> Vector:
        score, weights = self.likelihood.score_and_weight(coefficients @ self.x + self.offset)
        theta = moment_start(self.design, self.design.gram(weights), self.design.tdot(score[None])[0], None, len(score))
        return np.append(coefficients, theta)

    def at(self, at: Vector, near: "LaplacePlace | None" = None) -> "LaplacePlace":
        """It raises LinAlgError if the modes cannot be found."""
        size = len(self.x)
        objective = _PenalisedDeviance(self, at[:size] @ self.x + self.offset, at[size:])
        start = objective.evaluate(np.zeros(self.design.size) if near is None else near.modes_at(at))
        if not np.isfinite(start.deviance):
            start = objective.evaluate(np.zeros(self.design.size))
        if not np.isfinite(start.deviance) or not (found := minimise(objective, start)).converged or found.on_boundary:
            raise np.linalg.LinAlgError
        if found.quadratic.gain > _NO_MORE_STEPS:
            objective.evaluate(found.estimate).quadratic()
        modes = objective.latest
        system = modes.system
        if not self.likelihood.family.is_canonical:
            system = System.at(self.design, self.design.gram(modes.expected), at[size:])
        integral = (_laplace if self.nodes == 1 else _quadrature)(self, modes, system)
        deviance = integral.deviance + system.cholesky.log_determinant + self.constant
        return LaplacePlace(at, system, deviance, self, modes, integral)


class _Modes(NamedTuple):
    spherical: Vector
    deviance: float  # with the penalty
    eta: Vector
    mu: Vector
    score: Vector  # of each row, like the next two
    expected: Vector
    observed: Vector
    pulls: Vector  # Z' times the score
    system: System  # under the observed information


class _PenalisedDeviance(Objective):
    latest: _Modes

    def __init__(self, problem: GeneralisedProblem, fixed: Vector, theta: Vector) -> None:
        self.problem, self.fixed, self.theta = problem, fixed, theta
        self.root = np.zeros((problem.design.width,) * 2)
        self.root[problem.design.triangle] = theta

    def evaluate(self, at: Vector) -> Point:
        design, likelihood, family = self.problem.design, self.problem.likelihood, self.problem.likelihood.family
        eta = design.dot(design.mixed(self.root, at[None])[0])
        eta += self.fixed
        mu = family.link.inverse(eta)
        deviance = float(likelihood.deviances(mu).sum() + at @ at) if family.admits(eta, mu) else np.inf

        def quadratic() -> Quadratic:
            score, expected = likelihood.score_and_weight(eta, mu)
            observed = expected if family.is_canonical else likelihood.information(eta, mu, False)[0]
            try:
                system = System.at(design, design.gram(observed), self.theta)
            except np.linalg.LinAlgError:  # far from the modes, the observed information may be indefinite
                system = System.at(design, design.gram(expected), self.theta)
            pulls = design.tdot(score[None])
            gradient = design.mixed(self.root.T, pulls) - at
            step = system.cholesky.solve(gradient)[0]
            self.latest = _Modes(at, deviance, eta, mu, score, expected, observed, pulls[0], system)
            return Quadratic(at, step, float(gradient[0] @ step), rounding=_ONE_MORE_STEP)

        return Point(deviance, quadratic)


class _Integral(NamedTuple):
    """The deviance but for the determinant, and its derivatives with the modes and their spread held still."""

    deviance: float
    in_eta: Vector
    half_in_root: Matrix
    in_modes: Vector | float = 0.0
    shares: Vector | None = None  # how much of a change in each level's determinant reaches the deviance


def _laplace(problem: GeneralisedProblem, modes: _Modes, system: System) -> _Integral:
    return _Integral(modes.deviance, -2 * modes.score, -problem.design.outer(modes.pulls[None], modes.spherical[None]))


def _quadrature(problem: GeneralisedProblem, modes: _Modes, system: System) -> _Integral:
    """Gauss and Hermite's rule about each level's mode, for a model with one random column."""
    design, likelihood, (component,) = problem.design, problem.likelihood, problem.design.components
    nodes, node_weights = special.roots_hermitenorm(problem.nodes)
    spreads, root = np.sqrt(system.inverse), system.root.item()
    points, reach = modes.spherical + nodes[:, None] * spreads, design.dot(root * spreads)
    logs, scores = np.empty(points.shape), np.empty((len(nodes), len(reach)))
    for number, node in enumerate(nodes):
        mu = likelihood.family.link.inverse(eta := modes.eta + node * reach)
        if not likelihood.family.admits(eta, mu):
            raise np.linalg.LinAlgError
        logs[number] = -np.bincount(component.codes, likelihood.deviances(mu), component.levels) / 2
        scores[number] = likelihood.score_and_weight(eta, mu)[0]
    logs += (np.log(node_weights / node_weights.sum()) + nodes**2 / 2)[:, None] - points**2 / 2
    posterior = np.exp(logs - (highest := logs.max(axis=0)))
    totals = posterior.sum(axis=0)
    posterior /= totals
    pulls = design.tdot(scores)
    slopes = 2 * posterior * (points - root * pulls)
    return _Integral(
        -2 * float((np.log(totals) + highest).sum()),
        -2 * np.einsum("ki,ki->i", posterior.take(component.codes, axis=1), scores),
        -design.outer(posterior * pulls, points),
        slopes.sum(axis=0),
        1 - nodes @ slopes * spreads / 2,
    )


@dataclass(frozen=True, eq=False)
class LaplacePlace(Place):
    problem: GeneralisedProblem
    found: _Modes
    integral: _Integral

    dispersion = 1.0

    def moved(self, at: Vector) -> "LaplacePlace":
        return self.problem.at(at, self)

    @property
    def coefficients(self) -> Vector:
        return self.at[: len(self.problem.x)]

    @property
    def modes(self) -> Vector:
        return self.found.spherical

    @property
    def rounding(self) -> float:
        return 50 * EPSILON * abs(self.deviance)

    def _leaves_the_link(self, reach: Vector | float) -> bool:
        """Whether some row has no valid mean at that distance from its linear predictor."""
        family = self.problem.likelihood.family
        return any(
            not family.admits(eta, family.link.inverse(eta)) for eta in (self.found.eta - reach, self.found.eta + reach)
        )

    @property
    def is_on_edge(self) -> bool:
        """Whether a bound of the link stopped the search, whatever the gradient."""
        reach = _ON_THE_EDGE * float(np.abs(self.found.eta).mean())
        return has_edge(self.problem.likelihood.family) and self._leaves_the_link(reach)

    @property
    def is_held_by_edge(self) -> bool:
        """Whether a bound is within a conditional error of some row. It then shrinks the variances."""
        family = self.problem.likelihood.family
        if not has_edge(family) or family.link.name == "sqrt":  # under which a row's information stays finite
            return False
        variances = self.problem.design.quadratic_forms(self.system.conditional_covariance)
        return self._leaves_the_link(np.sqrt(np.maximum(variances, 0)))

    @cached_property
    def _weighted_x(self) -> tuple[Matrix, Matrix]:
        """X'WX and X'WZ."""
        scaled = self.problem.x * self.found.expected
        return scaled @ self.problem.x.T, self.problem.design.tdot(scaled)

    def modes_at(self, at: Vector) -> Vector:
        """The modes at other parameters, under this place's quadratic model of the rows."""
        design, size, system = self.problem.design, len(self.coefficients), self.system
        products = self.found.pulls + design.times(system.gram, system.effects(self.modes[None]))
        products -= (at[:size] - self.coefficients) @ self._weighted_x[1]
        is_same = np.array_equal(at[size:], self.theta)
        return (system if is_same else System.at(design, system.gram, at[size:])).spherical(products)[0]

    @cached_property
    def slopes(self) -> tuple[Vector, Matrix]:
        """The determinant moves with the weights, and so with the modes, which themselves move with the parameters."""
        design, system, found, integral = self.problem.design, self.system, self.found, self.integral
        through_weights = design.quadratic_forms(system.conditional_covariance)
        through_weights *= self.problem.likelihood.information(found.eta, found.mu, True)[1]
        if integral.shares is not None:
            through_weights *= integral.shares.take(design.components[0].codes)
        in_modes = design.mixed(system.root.T, design.tdot(through_weights[None])) + integral.in_modes
        adjoint = found.system.cholesky.solve(in_modes)
        indirect = through_weights - found.observed * design.dot(system.effects(adjoint)[0])
        in_root = design.outer(design.tdot(indirect[None]), self.modes[None]) + design.outer(found.pulls[None], adjoint)
        half = system.determinant_slopes(1.0 if integral.shares is None else integral.shares) + integral.half_in_root
        return self.problem.x @ (integral.in_eta + indirect), half + in_root / 2

    @cached_property
    def _fixed(self) -> tuple[Matrix, Matrix]:
        """X'V⁻¹X and X'V⁻¹Z."""
        products, crossed = self._weighted_x
        spherical = self.system.spherical(crossed)
        return products - self.system.effects(spherical) @ crossed.T, self.system.left_by(spherical, crossed)

    @cached_property
    def root(self) -> Matrix:
        """Of the coefficients' covariance, if the variances were known."""
        if not len(self.coefficients):
            return np.empty((0, 0))
        information = self._fixed[0]
        identity = np.eye(len(information))
        factor, failed = lapack.dpotrf(information + EPSILON * information.trace() * identity)
        if failed:  # a row at the edge of its link has so much weight that rounding swamps the others
            rounding = EPSILON * self._weighted_x[0].trace() + abs(np.linalg.eigvalsh(information)[0])
            factor, failed = lapack.dpotrf(information + 2 * rounding * identity)
        if failed:
            raise np.linalg.LinAlgError
        return lapack.dtrtri(factor)[0]

    @cached_property
    def _averages(self) -> tuple[Matrix, Matrix]:
        """The average information in Σ's entries, and half their mixed derivative with the coefficients."""
        moves = self.problem.design.by_parameter(self.found.pulls)
        return self.system.between(moves), moves @ self._fixed[1].T

    @property
    def information(self) -> tuple[Matrix, Vector]:
        whole, taken = self._averages[0], self._averages[1] @ self.root
        return whole - taken @ taken.T, whole.diagonal()

    @cached_property
    def rough_hessian(self) -> Matrix:
        whole, mixed = self._averages
        taken, crossed = mixed @ self.root, 2 * self.system.jacobian.T @ mixed
        in_theta = self.system.hessian(whole + taken @ taken.T, self.in_covariance)
        return np.vstack([np.hstack([2 * self._fixed[0], crossed.T]), np.hstack([crossed, in_theta])])
