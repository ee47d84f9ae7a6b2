"""Weighted least squares, refined on the residuals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.threads import serial_blas, thread_map
from statlearn.design import Design, Working
from statlearn.solvers.compensated import joined, residuals_and_score
from statlearn.solvers.r_factor import ALIASING_TOL, RFactor, Size, factorise

# Extra precision costs thirty operations an entry, which is nothing up to this many entries. A larger problem gets
# it where its variance inflation would cost digits, unless it is too wide to multiply out.
_PRECISE_CELLS, _PRECISE_INFLATION, _PRECISE_COLUMNS = 20_000, 1e4, 100
_MOST_REFINEMENTS = 6
# Refinement ends when the residual sum of squares falls by this share of itself, or by this share of its last fall,
# which shows that only rounding is left.
_NO_GAIN, _STALLED = 1e-22, 0.01
_LEVEL_SAMPLE = 500


@dataclass(frozen=True, eq=False)
class LeastSquares:
    beta: Vector  # zero for aliased columns
    r_factor: RFactor
    residuals: Vector
    rss: float


@serial_blas()
def least_squares(design: Design, y: Vector, weights: Vector | None = None, tol: float = ALIASING_TOL) -> LeastSquares:
    """Minimise the weighted sum of squares. `tol` decides which columns are aliased."""

    def weigh(rows: slice, values: Vector) -> Vector:
        return values if weights is None else weights[rows] * values

    # With an intercept, any level may be taken from y; a near one keeps the score small and so accurate.
    level = float(y[:: max(len(y) // _LEVEL_SAMPLE, 1)].mean()) if design.intercept else 0.0
    sums = design.scan(
        None,
        lambda rows, _: Working(None if weights is None else weights[rows], weigh(rows, y[rows] - level)),
        gram=design.p <= design.n,
    )
    r_factor = factorise(design, sums, lambda: weights, tol)
    beta = r_factor.root @ r_factor.effects(sums.score)
    beta[:1] += level

    residuals = np.empty(design.n)

    def respond(rows: slice, eta: Vector) -> Working:
        np.subtract(y[rows], eta, out=residuals[rows])
        weighted = weigh(rows, residuals[rows])
        return Working(None, weighted, weighted @ residuals[rows])

    is_precise = needs_precision(design, r_factor)

    def measure(beta: Vector) -> tuple[Vector, float]:
        if is_precise:
            return precise_measure(r_factor, precise_sums(design, beta, y, weights, residuals))
        sums = design.scan(beta, respond, gram=False)
        return sums.score, float(sums.total)

    beta, rss = refined(r_factor, beta, measure)
    return LeastSquares(beta, r_factor, residuals, rss)


def refined(r_factor: RFactor, beta: Vector, measure: Callable[[Vector], tuple[Vector, float]]) -> tuple[Vector, float]:
    """Better coefficients and their residual sum of squares. `measure` gives the centred score and that sum."""
    previous = np.inf
    for _ in range(_MOST_REFINEMENTS):
        score, rss = measure(beta)
        effects = r_factor.effects(score)
        beta = beta + r_factor.root @ effects
        gain = float(effects @ effects)
        if gain <= _NO_GAIN * rss or gain > _STALLED * previous:
            break
        previous = gain
    return beta, rss


def needs_precision(design: Design | Size, r_factor: RFactor) -> bool:
    """Whether residuals and scores are to be computed with twice the usual digits."""
    return r_factor.rank > 0 and (
        design.n * design.p <= _PRECISE_CELLS
        or (design.p <= _PRECISE_COLUMNS and r_factor.inflation() > _PRECISE_INFLATION)
    )


def precise_sums(design: Design, beta: Vector, y: Vector, weights: Vector | None, residuals: Vector) -> Matrix:
    """The score and then the residual sum of squares, in the two parts that `joined` adds. It fills `residuals`."""

    def block(rows: slice) -> Matrix:
        own = None if weights is None else weights[rows]
        residuals[rows], score = residuals_and_score(design.dense(rows), beta, y[rows], own)
        rss = residuals[rows] @ (residuals[rows] if own is None else own * residuals[rows])
        return np.hstack([score, [[rss], [0]]])

    return reduce(joined, thread_map(block, design.dense_spans()))


def precise_measure(r_factor: RFactor, sums: Matrix) -> tuple[Vector, float]:
    """The centred score and the residual sum of squares, from `precise_sums`."""
    return sums[0, :-1] - r_factor.centre * sums[0, 0], float(sums[0, -1])


def r_factor_of(design: Design, weights: Vector | None = None) -> RFactor:
    sums = design.scan(
        None, lambda rows, _: Working(None if weights is None else weights[rows], None), gram=design.p <= design.n
    )
    return factorise(design, sums, lambda: weights, ALIASING_TOL)
