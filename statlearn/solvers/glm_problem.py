"""A generalised linear model as numbers, and its solution."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from statlearn.base.arrays import ALL, Index, Matrix, Rows, Vector
from statlearn.design import Design, Sums, Working
from statlearn.solvers.families import Family
from statlearn.solvers.r_factor import RFactor, Size, factorise_parts

Measure = TypeVar("Measure")


class PooledProblem(Protocol):
    """All that the scoring loop knows of a problem. Its rows come in parts, each a `Problem` with positive weights."""

    @property
    def size(self) -> Size: ...

    @property
    def family(self) -> Family: ...

    @property
    def total_weight(self) -> float: ...

    @property
    def has_offset(self) -> bool: ...

    def pooled(self, measure: Callable[["Problem"], Measure], join: Callable[[Any, Any], Any] = ...) -> Measure:
        """One pass: measure each part, and join the measures in pairs, by default by adding them."""

    def changed(self, change: Callable[["Problem"], "Problem"], columns: int) -> "PooledProblem":
        """The problem after a change to each part, which leaves it so many columns."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows in memory. As a `PooledProblem`, it is its own only part."""

    design: Design
    y: Vector
    family: Family
    weights: Vector | None = None
    offset: Vector | None = None

    @property
    def size(self) -> Size:
        return Size.of(self.design)

    @cached_property
    def total_weight(self) -> float:
        return float(self.pooled(lambda part: part.design.n if part.weights is None else part.weights.sum()))

    @property
    def has_offset(self) -> bool:
        return self.offset is not None

    def pooled(
        self, measure: Callable[["Problem"], Measure], join: Callable[[Any, Any], Any] = operator.add
    ) -> Measure:
        return measure(self)

    def changed(self, change: Callable[["Problem"], "Problem"], columns: int) -> "Problem":
        return change(self)

    def take(self, rows: Rows) -> "Problem":
        weights = None if self.weights is None else self.weights[rows]
        offset = None if self.offset is None else self.offset[rows]
        return Problem(self.design.take(rows), self.y[rows], self.family, weights, offset)

    def select(self, columns: Index) -> "Problem":
        return self.changed(lambda part: replace(part, design=part.design.select(columns)), len(columns))

    def weighted_rows(self) -> "Problem":
        """The problem without the rows whose weight is zero."""
        return self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))

    def predictor(self, beta: Vector) -> Vector:
        eta = self.design.dot(beta)
        return eta if self.offset is None else eta + self.offset

    def working(self, rows: slice, eta: Matrix, counts: Matrix | None = None) -> Working:
        """The working weights, each row's score, and the deviance: infinite where the family admits no such mean.

        `eta` may have a row for each of several fits, and `counts` then multiplies each one's weights.
        """
        family, y = self.family, self.y[rows]
        mu = family.link.inverse(eta)
        if not family.admits(eta, mu):
            return Working(None, None, np.inf)
        slope, ratio = family.slope_over_variance(y, eta, mu)
        deviances = family.unit_deviance(y, mu)
        for weights in (None if self.weights is None else self.weights[rows], counts):
            if weights is not None:
                ratio *= weights
                deviances *= weights
        return Working(ratio * slope, ratio * (y - mu), deviances.sum(axis=-1))

    def working_weights(self, beta: Vector) -> Vector:
        """Each row's weight in the information. It is NaN if the coefficients do not give valid means."""
        weights = self.working(ALL, self.predictor(beta)).weights
        return self._scanned_weights(beta) if weights is None else weights

    def _scanned_weights(self, beta: Vector) -> Vector:
        """With the rounding of the scan that admitted `beta`. Any other may take a mean on the edge over it."""
        weights = np.empty(self.design.n)

        def record(rows: slice, eta: Vector) -> Working:
            weights[rows] = self.working(rows, eta if self.offset is None else eta + self.offset[rows]).weights
            return Working(None, None)

        self.design.scan(beta, record, gram=False)
        return weights

    def scan(self, beta: Vector, gram: bool = True) -> Sums:
        return pooled_sums(self, beta, gram)

    def mean_response(self) -> float:
        return pooled_mean(self)


def pooled_sums(problem: PooledProblem, beta: Vector, gram: bool = True) -> Sums:
    """The deviance, the score and, with `gram`, the information, in one pass over the rows."""

    def scan_part(part: Problem) -> Sums:
        def respond(rows: slice, eta: Vector) -> Working:
            return part.working(rows, eta if part.offset is None else eta + part.offset[rows])

        return part.design.scan(beta, respond, gram)

    return problem.pooled(scan_part)


def pooled_mean(problem: PooledProblem) -> float:
    """The weighted mean of the response."""
    total = problem.pooled(lambda part: part.y.sum() if part.weights is None else (part.y * part.weights).sum())
    return float(total / problem.total_weight)


def pooled_r_factor(
    problem: PooledProblem,
    sums: Sums,
    weigh: Callable[[Problem], Vector | None],
    tol: float,
    like: RFactor | None = None,
) -> RFactor:
    """The R factor of the Gram matrix in `sums`. `weigh` gives a part's weights in it, should QR be needed."""

    def pooled(measure: Callable[[Design, Vector | None], Matrix], join: Callable[[Matrix, Matrix], Matrix]) -> Matrix:
        return problem.pooled(lambda part: measure(part.design, weigh(part)), join)

    return factorise_parts(problem.size, sums, pooled, tol, like)


@dataclass(frozen=True, eq=False)
class Solution:
    beta: Vector  # zero for aliased columns
    r_factor: RFactor  # of the information matrix, for a dispersion of one
    deviance: float
    iterations: int
    converged: bool
    on_boundary: bool = False
    separating_direction: Vector | None = None  # along which the likelihood rises for ever


@np.errstate(all="ignore")
def residuals_of(family: Family, y: Vector, eta: Vector, mu: Vector, weights: Vector | None, kind: str) -> Vector:
    """`kind` is "response", "working", "pearson" or "deviance"."""
    if kind in ("response", "working"):
        return y - mu if kind == "response" else (y - mu) / family.link.slope(eta, mu)
    if kind == "pearson":
        residuals = (y - mu) / np.sqrt(family.variance(mu))
    else:
        residuals = np.sign(y - mu) * np.sqrt(np.maximum(family.unit_deviance(y, mu), 0))
    return weighted_residuals(residuals, weights)


def weighted_residuals(residuals: Vector, weights: Vector | None) -> Vector:
    return residuals if weights is None else np.where(weights > 0, residuals * np.sqrt(weights), 0)
