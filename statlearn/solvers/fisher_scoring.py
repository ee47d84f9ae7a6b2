"""A GLM's deviance as an objective for Newton's method, with one pass over the rows for each step."""

from functools import partial

import numpy as np

from statlearn.base.arrays import ALL, Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import serial_blas
from statlearn.design import Sums, Working
from statlearn.solvers.glm_problem import PooledProblem, Problem, Solution, pooled_mean, pooled_r_factor, pooled_sums
from statlearn.solvers.newton import Objective, Point, Progress, Quadratic, minimise
from statlearn.solvers.r_factor import ALIASING_TOL, RFactor
from statlearn.solvers.separation import LOOSE_SLACK, TIGHT_SLACK, direction_of_perfect_rows, step_separates

_PREDICTOR_ROUNDING = 1e-15  # as a share of the summed lengths of its terms
# A fit that takes so many steps, or ends with so little deviance, may be separated though no step showed it.
_MANY_STEPS, _LITTLE_DEVIANCE = 10, 1e-3
_LONG_STEP = 1e-3  # as a share of the coefficient
_EDGE = 1e-7  # as a share of the largest predictor
_ZERO_SCORE = 3e-8  # in standard errors: the longest step that may be left from an estimate made elsewhere


def deviance_floor(problem: PooledProblem) -> float:
    """With counts, a deviance near zero means a saturated fit and says nothing of the scale."""
    return Objective.floor * min(problem.total_weight / problem.size.n, 1) if problem.family.is_count else 0.0


class _GlmDeviance(Objective):
    def __init__(self, problem: PooledProblem, tol: float, like: RFactor | None) -> None:
        self.problem = problem
        self.tol = tol
        self.r_factor = like  # the latest, which spares the next one a second proof of aliasing
        self.floor = deviance_floor(problem)
        self.is_exact = problem.family.is_canonical

    def evaluate(self, at: Vector) -> Point:
        sums = pooled_sums(self.problem, at)
        return Point(max(float(sums.total), 0.0), partial(self._quadratic, at, sums))

    def _quadratic(self, beta: Vector, sums: Sums) -> Quadratic:
        weigh = partial(Problem.working_weights, beta=beta)
        earlier = self.r_factor
        r_factor = pooled_r_factor(self.problem, sums, weigh, self.tol, earlier)
        if r_factor.rank < len(beta):
            redundant = r_factor.null_space @ beta[r_factor.aliased]
            # Separation can take so much weight from some rows that a column seems aliased.
            if earlier is not None and earlier.rank > r_factor.rank and self._separates(redundant, LOOSE_SLACK):
                return Quadratic(beta, redundant, 0.0, earlier.factor)
            beta = beta - redundant
        self.r_factor = r_factor
        effects = r_factor.effects(sums.score)
        rounding = float(_PREDICTOR_ROUNDING * np.abs(beta * r_factor.norms).sum()) ** 2
        return Quadratic(beta, r_factor.root @ effects, float(effects @ effects), r_factor.factor, rounding)

    def separating_direction(self, quadratic: Quadratic, progress: Progress) -> Vector | None:
        # A start that is already near shows no rate of convergence. The test costs a pass, so only small fits get it.
        starts_near = progress.is_near and progress.iteration == 0 and self.problem.size.is_small
        # An accelerated step can also hide that convergence is slow.
        ends_moving = progress.is_done and (np.abs(quadratic.step) > _LONG_STEP * np.abs(quadratic.at)).any()
        if not (progress.is_slow or progress.is_last or starts_near or ends_moving):
            return None
        slack = LOOSE_SLACK if progress.is_done else TIGHT_SLACK
        return quadratic.step if self._separates(quadratic.step, slack) else None

    def _separates(self, step: Vector, slack: float) -> bool:
        return self.problem.family.is_count and step_separates(self.problem, step, slack)

    def admissible_start(self, beta: Vector) -> Point:
        point = self.evaluate(beta)
        if not np.isfinite(point.deviance):
            point = self.evaluate(_flat_start(self.problem))
        if not np.isfinite(point.deviance):
            family = self.problem.family
            raise DataError(
                f"No coefficients were found that give every row a valid {family.name} mean under the "
                f"{family.link.name} link. Use another link or, in glm, give some as start=."
            )
        return point


@serial_blas()
@np.errstate(all="ignore")
def fisher_scoring(
    problem: PooledProblem, beta: Vector, tol: float, maxit: int = 100, like: RFactor | None = None
) -> Solution:
    """Go on from `beta` until the score is zero. Every weight must be positive."""
    objective = _GlmDeviance(problem, tol, like)
    found = minimise(objective, objective.admissible_start(beta), maxit)
    direction = found.separating_direction
    # Only under the canonical link does the last step always point the way that the estimates run off.
    is_suspect = found.iterations >= _MANY_STEPS or found.deviance < _LITTLE_DEVIANCE
    if direction is None and problem.family.is_count and is_suspect:
        direction = direction_of_perfect_rows(problem, found.estimate)
    assert objective.r_factor is not None
    converged = found.converged and direction is None
    return Solution(
        found.estimate, objective.r_factor, found.deviance, found.iterations, converged, found.on_boundary, direction
    )


@np.errstate(all="ignore")
def checked_solution(problem: PooledProblem, beta: Vector, tol: float, like: RFactor) -> Solution | None:
    """The solution at just this estimate, if it is an interior maximum at which the same columns are aliased."""
    objective = _GlmDeviance(problem, tol, like)
    point = objective.evaluate(beta)
    if not np.isfinite(point.deviance):
        return None
    quadratic = point.quadratic()
    assert objective.r_factor is not None
    dispersion = (point.deviance + objective.floor) / problem.size.n
    is_stationary = quadratic.gain <= _ZERO_SCORE**2 * dispersion + quadratic.rounding
    if not (is_stationary and np.array_equal(objective.r_factor.kept, like.kept)):
        return None
    if objective.separating_direction(quadratic, Progress(is_done=True)) is not None:
        return None
    if not problem.family.is_canonical and problem.pooled(partial(_touches_edge, beta=beta), np.logical_or):
        return None
    return Solution(beta, objective.r_factor, point.deviance, iterations=0, converged=True)


def _touches_edge(part: Problem, beta: Vector) -> bool:
    """Whether a slight change in the predictor would give some row a mean that the family does not admit."""
    family, eta = part.family, part.predictor(beta)
    margin = _EDGE * np.abs(eta).max(initial=1 if family.is_count else 0)
    return not all(family.admits(moved, family.link.inverse(moved)) for moved in (eta - margin, eta + margin))


def first_step(problem: PooledProblem, tol: float) -> tuple[Vector, RFactor | None]:
    """Coefficients to start from: a scoring step from means near the responses, or else the flat model."""
    sums = problem.pooled(lambda part: part.design.scan(None, lambda rows, _: _first_working(part, rows)))
    if not np.isfinite(sums.total):
        return _flat_start(problem), None
    r_factor = pooled_r_factor(problem, sums, lambda part: _first_working(part, ALL).weights, tol)
    return r_factor.root @ r_factor.effects(sums.score), r_factor


def _first_working(part: Problem, rows: slice) -> Working:
    """The working weights, and their products with the working response, at the family's first means."""
    family = part.family
    eta = family.link.link(family.start(part.y[rows], 1.0 if part.weights is None else part.weights[rows]))
    weights, scores, _ = part.working(rows, eta)
    if weights is None or scores is None or not np.isfinite(eta).all():
        return Working(None, None, np.inf)
    return Working(weights, scores + weights * (eta if part.offset is None else eta - part.offset[rows]))


def _flat_start(problem: PooledProblem) -> Vector:
    """The coefficients that come nearest to giving every row the mean response."""
    level = problem.family.link.link(np.array(pooled_mean(problem)))
    furthest = np.maximum if level < 0 else np.minimum  # keeps every row on the side of `level` that is away from zero
    level = level - problem.pooled(lambda part: 0 if part.offset is None else furthest.reduce(part.offset), furthest)
    sums = problem.pooled(lambda part: part.design.scan(None, lambda _, zeros: Working(None, zeros + level)))
    r_factor = pooled_r_factor(problem, sums, lambda _: None, ALIASING_TOL)
    return r_factor.root @ r_factor.effects(sums.score)
