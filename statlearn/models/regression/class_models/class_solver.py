"""Multinomial and ordinal regression by Newton's method, in orthonormal coordinates of the design."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from statlearn.base.arrays import Matrix, Rows, Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import serial_blas
from statlearn.design import Design, Working
from statlearn.models.regression.class_models.multinomial_likelihood import Multinomial
from statlearn.models.regression.class_models.ordinal_likelihood import Ordinal
from statlearn.solvers.links import Link
from statlearn.solvers.newton import Minimum, Objective, Point, Progress, Quadratic, minimise
from statlearn.solvers.r_factor import ALIASING_TOL, RFactor, factorise

# How far a separating direction may move a row against its class, as a share of its longest move.
_TIGHT_SLACK, _LOOSE_SLACK = 1e-9, 1e-3
_LEAST_MOVE = 1e-2
_RULED_OUT, _NEGLIGIBLE = 1e-30, 1e-6  # probabilities
_SMALL_PIVOT = 1e-4  # in these coordinates, a healthy fit's information is about the variance of a class indicator
_SOUND_PIVOT = 1e-3  # as a share of its column; a smaller one costs the covariance more than six digits
_EXACT_TOL = 1e-13  # for a factor of columns whose aliasing is already known


@dataclass(frozen=True, eq=False)
class ClassProblem:
    design: Design
    y: Vector  # each row's class, from 0
    classes: int
    weights: Vector
    offset: Vector | None = None
    link: Link | None = None  # of the cumulative probabilities; none for multinomial

    def take(self, rows: Rows) -> "ClassProblem":
        offset = None if self.offset is None else self.offset[rows]
        return replace(self, design=self.design.take(rows), y=self.y[rows], weights=self.weights[rows], offset=offset)


@dataclass(frozen=True, eq=False)
class ClassSolution:
    """Multinomial estimates run class by class from the second. Ordinal ones are the slopes, then the thresholds."""

    estimates: Vector  # zero where aliased
    root: Matrix  # of their covariance
    r_factor: RFactor  # of the design
    deviance: float
    converged: bool
    separating_direction: Vector | None  # how fast each estimate runs off, without its sign

    @property
    def rank(self) -> int:
        return self.root.shape[1]


def _likelihood(problem: ClassProblem, r_factor: RFactor) -> Multinomial | Ordinal:
    codes = problem.y.astype(np.intp)
    if problem.link is None:
        return Multinomial(problem.design, codes, problem.classes, problem.weights, r_factor)
    return Ordinal(problem.design, codes, problem.classes, problem.weights, r_factor, problem.link, problem.offset)


class _ClassDeviance(Objective):
    """The deviance as a function of the free parameters: the likelihood's own are `origin + basis @ free`."""

    def __init__(self, problem: ClassProblem, r_factor: RFactor, held: Mapping[int, float]) -> None:
        self.likelihood = _likelihood(problem, r_factor)
        self.floor = Objective.floor * min(float(problem.weights.mean()), 1)
        self.default = self.likelihood.start()
        self.held = np.array(list(held), np.intp)
        self.held_values = np.array(list(held.values()), float)
        self.origin = np.zeros(len(self.default))
        self.basis: Matrix | None = None  # none stands for the identity
        if held:
            self._hold(self.held_values)

    def _hold(self, values: Vector) -> None:
        constraints = self.likelihood.to_estimates(np.eye(len(self.origin)))[self.held]
        is_aliased = ~constraints.any(axis=1)
        if values[is_aliased].any():
            raise ValueError("An aliased coefficient can be held only at zero.")
        count = np.count_nonzero(~is_aliased)
        axes, upper = np.linalg.qr(constraints[~is_aliased].T, mode="complete")
        self.origin = axes[:, :count] @ np.linalg.solve(upper[:count].T, values[~is_aliased])
        self.basis = axes[:, count:]

    def spanned(self, free: Matrix) -> Matrix:
        return free if self.basis is None else self.basis @ free

    def parameters(self, free: Vector) -> Vector:
        return self.origin + self.spanned(free)

    def start_near(self, theta: Vector) -> Point:
        """The start whose predictors are nearest to those of `theta`, among those that have the held values."""
        if self.basis is None:
            return self.evaluate(theta)
        nearest = self.parameters(theta @ self.basis)
        return self.evaluate(self.likelihood.made_admissible(nearest, theta, self.held) @ self.basis)

    def evaluate(self, at: Vector) -> Point:
        deviance, derivatives = self.likelihood.evaluate(self.parameters(at))

        def quadratic() -> Quadratic:
            gradient, information = derivatives()
            if self.basis is None:
                return Quadratic.of(at, gradient, information)
            information = np.triu(information) + np.triu(information, 1).T
            return Quadratic.of(at, gradient @ self.basis, self.basis.T @ information @ self.basis)

        return Point(deviance, quadratic)

    def separating_direction(self, quadratic: Quadratic, progress: Progress) -> Vector | None:
        if not (progress.is_slow or progress.is_last or (progress.is_done and progress.iteration == 0)):
            return None
        margins = self.likelihood.margins(self.spanned(quadratic.step))
        # Any change of slope moves a far outlier a long way, but that says nothing once its class is certain.
        in_favour = margins.max(where=self._rival_chances(quadratic) > _RULED_OUT, initial=0)
        slack = _LOOSE_SLACK if progress.is_done or progress.is_last else _TIGHT_SLACK
        return quadratic.step if in_favour > _LEAST_MOVE and -margins.min() <= slack * in_favour else None

    def spent_directions(self, quadratic: Quadratic) -> list[Vector]:
        """Separating directions that the search has followed so far that its steps no longer show them."""
        factor = quadratic.factor
        if not (factor.diagonal() < _SMALL_PIVOT).any():
            return []
        margins = self.likelihood.margins(self.spanned(quadratic.at))
        if margins.min() >= 0 and margins.max() > _LEAST_MOVE:  # every row is classed rightly
            return [quadratic.at]
        curvatures, axes = np.linalg.eigh(factor.T @ factor)
        still_matters = self._rival_chances(quadratic) > _NEGLIGIBLE

        def moves_nothing_that_matters(axis: Vector) -> bool:
            moves = np.abs(self.likelihood.margins(self.spanned(axis)))
            return bool(moves.max(where=still_matters, initial=0) <= _TIGHT_SLACK * moves.max())

        return list(filter(moves_nothing_that_matters, axes.T[curvatures < _SMALL_PIVOT**2]))

    def _rival_chances(self, quadratic: Quadratic) -> Matrix:
        return self.likelihood.rival_chances(self.parameters(quadratic.at))

    def minimum(self, start: Vector | None) -> Minimum:
        """From the given estimates or, if that leads nowhere, from the fit without predictors."""
        if start is not None:
            point = self.start_near(self.likelihood.from_estimates(start))
            if np.isfinite(point.deviance):
                found = minimise(self, point)
                if found.converged or found.separating_direction is not None:
                    return found
        point = self.start_near(self.default)
        if not np.isfinite(point.deviance):
            raise DataError("No coefficients were found that give every row's class a chance. Check the offset.")
        return minimise(self, point)

    def solution(self, found: Minimum, r_factor: RFactor) -> ClassSolution:
        """The result in terms of the design's own columns."""
        to_estimates, factor = self.likelihood.to_estimates, found.quadratic.factor
        estimates = to_estimates(self.parameters(found.estimate))
        estimates[self.held] = self.held_values
        root = to_estimates(self.spanned(lapack.dtrtri(factor)[0] if factor.size else factor))
        root[self.held] = 0
        shown = found.separating_direction
        directions = self.spent_directions(found.quadratic) if shown is None else [shown]
        speeds = np.abs(to_estimates(self.spanned(np.array(directions).T))).max(axis=1) if directions else None
        return ClassSolution(estimates, root, r_factor, found.deviance, found.converged and not directions, speeds)


def _design_factor(design: Design, weights: Vector, tol: float) -> RFactor:
    sums = design.scan(None, lambda rows, _: Working(weights[rows], None))
    return factorise(design, sums, lambda: weights, tol)


def _is_ill_conditioned(factor: Matrix) -> bool:
    return bool((factor.diagonal() < _SOUND_PIVOT * np.linalg.norm(factor, axis=0)).any())


@serial_blas()
@np.errstate(all="ignore")
def fit_classes(
    problem: ClassProblem, held: Mapping[int, float] | None = None, start: Vector | None = None
) -> ClassSolution:
    """Maximise the likelihood.

    `held` maps positions in the estimates to values at which they stay; `root` and `rank` are then those of the
    others. `start` is a vector like the estimates, and need not have the held values.
    """
    held = held or {}
    if not problem.weights.all():
        problem = problem.take(np.flatnonzero(problem.weights))
    r_factor = _design_factor(problem.design, problem.weights, ALIASING_TOL)
    objective = _ClassDeviance(problem, r_factor, held)
    found = objective.minimum(start)
    solution = objective.solution(found, r_factor)
    if solution.separating_direction is not None or not _is_ill_conditioned(found.quadratic.factor):
        return solution

    # A far outlier sets the scale of its column, yet tells nothing once its class is certain.
    weights = objective.likelihood.row_information(objective.parameters(found.estimate))
    reweighted = _design_factor(problem.design, weights, _EXACT_TOL)
    if not np.array_equal(reweighted.kept, r_factor.kept):
        return solution
    objective = _ClassDeviance(problem, reweighted, held)
    again = objective.solution(objective.minimum(solution.estimates), r_factor)
    return again if again.converged or again.separating_direction is not None else solution


@np.errstate(all="ignore")
def class_scores(problem: ClassProblem, solution: ClassSolution, rows: slice) -> Matrix:
    """Rows x estimates: each of these rows' weighted gradient of the log likelihood."""
    return _likelihood(problem.take(rows), solution.r_factor).scores(solution.estimates)
