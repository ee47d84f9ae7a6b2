"""A generalised linear model as numbers, and its solution."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from statlearn.base.arrays import ALL, Index, Matrix, Rows, Vector
from statlearn.design import Design, Sums, Working
from statlearn.solvers.families import Family
from statlearn.solvers.r_factor import RFactor, factorise_parts


@dataclass(frozen=True, eq=False)
class Problem:
    """The scoring loop reaches the rows only through `pooled` and `changed`, so they may also lie in partitions."""

    design: Design
    y: Vector
    family: Family
    weights: Vector | None = None
    offset: Vector | None = None

    def pooled(self, measure: Callable[["Problem"], Any], join: Callable[[Any, Any], Any] = operator.add) -> Any:
        """A measure of all the rows, which is joined from those of their parts if they come in parts."""
        return measure(self)

    def changed(self, change: Callable[["Problem"], "Problem"], columns: int) -> "Problem":
        """The problem after a change to each part, which leaves it so many columns."""
        return change(self)

    def factorise(
        self, sums: Sums, weigh: Callable[["Problem"], Vector | None], tol: float, like: RFactor | None = None
    ) -> RFactor:
        def pooled(measure: Callable[..., Any], join: Callable[[Any, Any], Any]) -> Any:
            return self.pooled(lambda part: measure(part.design, weigh(part)), join)

        return factorise_parts(self.design, sums, pooled, tol, like)

    def take(self, rows: Rows) -> "Problem":
        weights, offset = (None if values is None else values[rows] for values in (self.weights, self.offset))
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
        slope = family.link.slope(eta, mu)
        ratio, deviances = slope / family.variance(mu), family.unit_deviance(y, mu)
        for weights in (None if self.weights is None else self.weights[rows], counts):
            if weights is not None:
                ratio *= weights
                deviances *= weights
        return Working(ratio * slope, ratio * (y - mu), deviances.sum(axis=-1))

    def scan(self, beta: Vector, gram: bool = True) -> Sums:
        def scan_part(part: Problem) -> Sums:
            offset = part.offset
            return part.design.scan(
                beta, lambda rows, eta: part.working(rows, eta if offset is None else eta + offset[rows]), gram
            )

        return self.pooled(scan_part)

    def working_weights(self, beta: Vector) -> Any:
        return self.working(ALL, self.predictor(beta)).weights

    def mean_response(self) -> float:
        total = self.pooled(lambda part: part.y.sum() if part.weights is None else (part.y * part.weights).sum())
        return float(total / self.total_weight)

    @cached_property
    def total_weight(self) -> float:
        return float(self.pooled(lambda part: part.design.n if part.weights is None else part.weights.sum()))


@dataclass(frozen=True, eq=False)
class Solution:
    beta: Vector  # zero for aliased columns
    r_factor: RFactor  # of the information matrix, for a dispersion of one
    deviance: float
    iterations: int
    converged: bool
    on_boundary: bool = False
    separating_direction: Vector | None = (
        None  # under separation, a direction along which the likelihood rises for ever
    )
