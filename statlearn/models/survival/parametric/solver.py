"""The maximum of survreg's likelihood, by Newton's method on orthonormal columns and the logs of the scales."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack, solve_triangular

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.design import Design, Working
from statlearn.models.survival.parametric.likelihood import Ends, RowTerms
from statlearn.solvers.newton import Objective, Point, Progress, Quadratic, minimise
from statlearn.solvers.r_factor import ALIASING_TOL, RFactor, factorise
from statlearn.solvers.separation import LOOSE_SLACK

_SETTLED = 1e-3  # the most that a last step may move a log scale, or a row's predictor in units of its scale
_FURTHEST_START = 5.0  # in scales; Newton's method comes down an exponential tail by only one scale a step
_LONGEST_SCALE_STEP = 2.0  # in its log


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows of positive weight. `log_scales` has one for each stratum, which is NaN where it is to be estimated."""

    design: Design
    ends: Ends
    weights: Vector
    offset: Vector
    strata: Index
    log_scales: Vector


@dataclass(frozen=True, eq=False)
class Solution:
    """`root` is that of the covariance of the coefficients and then the estimated log scales."""

    beta: Vector
    log_scales: Vector
    root: Matrix
    loglik: float
    r_factor: RFactor
    iterations: int
    converged: bool
    separating_direction: Vector | None


def _r_factor(design: Design, weights: Vector) -> RFactor:
    sums = design.scan(None, lambda rows, _: Working(weights[rows], None))
    return factorise(design, sums, lambda: weights, ALIASING_TOL)


class _Likelihood(Objective):
    """Its parameters are moves from least squares, in units of the residuals' spread, and then the free log scales."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.weights = weights = problem.weights / problem.weights.mean()
        self.floor = design_rows = problem.design.n
        self.r_factor = r_factor = _r_factor(problem.design, weights)
        self.free = np.flatnonzero(np.isnan(problem.log_scales))

        y = problem.ends.centres(np.ones(design_rows)) - problem.offset
        self.origin = r_factor.root @ r_factor.orthonormal_score(problem.design, weights * y)
        fitted = problem.design.dot(self.origin)
        self.ends = problem.ends.less(fitted + problem.offset)
        residuals = y - fitted
        self.spread = max(np.sqrt(weights @ residuals**2 / design_rows), np.abs(residuals).max() / _FURTHEST_START) or 1
        self.unit = self.spread if len(self.free) else np.exp(problem.log_scales.mean())
        self.residuals = residuals
        # With these units the information is of the order of one in every parameter.
        self.scale_units = 1 / np.sqrt(self._by_stratum(weights))

    def _by_stratum(self, values: Vector) -> Vector:
        return np.bincount(self.problem.strata, values, len(self.problem.log_scales))[self.free]

    def moves(self, at: Vector) -> tuple[Vector, Vector]:
        """In the coefficients, and in the free log scales."""
        rank = self.r_factor.rank
        return self.unit * self.r_factor.root @ at[:rank], self.scale_units * at[rank:]

    def log_scales(self, at: Vector) -> Vector:
        log_scales = self.problem.log_scales.copy()
        log_scales[self.free] = np.log(self.spread) + self.moves(at)[1]
        return log_scales

    def start(self) -> Vector:
        """Least squares, raised where a small fixed scale would leave rows far up an exponential tail."""
        at = np.zeros(self.r_factor.rank + len(self.free))
        if self.ends.distribution.has_proportional_hazards:
            scales = np.exp(self.log_scales(at))[self.problem.strata]
            rise = max((self.residuals - _FURTHEST_START * scales).max(), 0) / self.unit
            at[: self.r_factor.rank] = rise * self.r_factor.orthonormal_score(self.problem.design, self.weights)
        return at

    @np.errstate(all="ignore")
    def evaluate(self, at: Vector) -> Point:
        scales = np.exp(self.log_scales(at))[self.problem.strata]
        terms = self.ends.terms(self.problem.design.dot(self.moves(at)[0]), scales)
        is_admissible = np.isfinite(terms.ddg.sum() + terms.dds.sum())
        return Point(-2 * self.weights @ terms.g if is_admissible else np.inf, lambda: self._quadratic(at, terms))

    def _score(self, values: Vector) -> Vector:
        return self.unit * self.r_factor.orthonormal_score(self.problem.design, self.weights * values)

    def _scale_columns(self, cross: Vector, own: Vector) -> Matrix:
        """The information's columns for the free scales, from each row's second derivatives."""
        above = [self._score(np.where(self.problem.strata == stratum, cross, 0)) for stratum in self.free]
        below = np.diag(self.scale_units * self._by_stratum(self.weights * own))
        return -np.vstack([np.transpose(above), below]) * self.scale_units

    def _quadratic(self, at: Vector, terms: RowTerms) -> Quadratic:
        rank, information = self.r_factor.rank, np.zeros((len(at), len(at)))
        gradient = np.append(self._score(terms.dg), self.scale_units * self._by_stratum(self.weights * terms.ds))
        curvatures = self.unit**2 * self.weights * np.maximum(-terms.ddg, 0)
        information[:rank, :rank] = self.r_factor.orthonormal_gram(self.problem.design, curvatures)
        if len(self.free):
            information[:, rank:] = self._scale_columns(terms.dsg, terms.dds)
            if lapack.dpotrf(information)[1]:
                # Each row's likelihood is concave in eta / scale and 1 / scale, so that curvature always leads uphill.
                information[:, rank:] = self._scale_columns(terms.dsg + terms.dg, terms.dds + terms.ds)
        quadratic = Quadratic.of(at, gradient, information)
        longest = np.abs(self.moves(quadratic.step)[1]).max(initial=0)
        if longest > _LONGEST_SCALE_STEP:
            return replace(quadratic, step=quadratic.step * _LONGEST_SCALE_STEP / longest)
        return quadratic

    def _towards_open_end(self, moves: Vector) -> Mask:
        return np.where(moves > 0, self.ends.upper == np.inf, self.ends.lower == -np.inf)

    def _moves_only_censored_rows(self, direction: Vector) -> bool:
        moves = self.problem.design.dot(direction)
        lengths = np.abs(moves)
        others = lengths[~self._towards_open_end(moves)].max(initial=0)
        return lengths.max() > _SETTLED * self.unit and others <= LOOSE_SLACK * lengths.max()

    def separating_direction(self, quadratic: Quadratic, progress: Progress) -> Vector | None:
        step, design = self.moves(quadratic.step)[0], self.problem.design
        if not (progress.is_near and self._moves_only_censored_rows(step)):
            return None
        # A step also moves a far outlier much more than the rest, but then no direction leaves the rest quite still.
        others = _r_factor(design, 1.0 - self._towards_open_end(design.dot(step)))
        direction = others.null_space @ step[others.aliased]
        return direction if self._moves_only_censored_rows(direction) else None


def maximise(problem: Problem) -> Solution:
    likelihood = _Likelihood(problem)
    start = likelihood.evaluate(likelihood.start())
    if not np.isfinite(start.deviance):
        raise DataError("The times lie too many scales from the model for it to be fitted. Give a larger scale=.")
    found = minimise(likelihood, start)
    r_factor, mean_weight = likelihood.r_factor, problem.weights.mean()
    factor = found.quadratic.factor
    inverse = solve_triangular(factor, np.eye(len(factor)), check_finite=False) / np.sqrt(mean_weight)
    root = np.vstack(
        [
            likelihood.unit * r_factor.root @ inverse[: r_factor.rank],
            likelihood.scale_units[:, None] * inverse[r_factor.rank :],
        ]
    )
    scales_have_settled = (np.abs(likelihood.moves(found.quadratic.step)[1]) < _SETTLED).all()
    return Solution(
        beta=likelihood.origin + likelihood.moves(found.estimate)[0],
        log_scales=likelihood.log_scales(found.estimate),
        root=root,
        loglik=float(problem.weights @ problem.ends.log_jacobian() - mean_weight * found.deviance / 2),
        r_factor=r_factor,
        iterations=found.iterations,
        converged=bool(found.converged and scales_have_settled),
        separating_direction=found.separating_direction,
    )
