"""What a penalised problem is, and what solving it gives."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Rows, Vector, spaced_rows
from statlearn.design import Design
from statlearn.design.moments import OUTLYING, ROWS_FOR_A_MEDIAN, Bulk
from statlearn.models.penalised.solver.likelihood import SolverFamily, likelihood_of

TINY = 1e-300  # stands for zero in a denominator
# Where glmnet's sequence ends, as a share of its first lambda.
TALL_MIN_RATIO = 1e-4
WIDE_MIN_RATIO = 1e-2

Measure = TypeVar("Measure")


class ProblemShape(NamedTuple):
    """All that the path solver knows of a problem, apart from its quadratic model."""

    family: SolverFamily
    intercept: bool
    rows: int
    columns: int  # with the first, which is ones
    classes: int  # one, except for the multinomial
    has_uneven_weights: bool = True  # or may have


class PooledProblem(Protocol):
    """A problem whose rows are reached only through sums, so that they may also lie in partitions."""

    @property
    def shape(self) -> ProblemShape: ...

    @property
    def bulk(self) -> Bulk: ...

    def pooled(
        self, measure: Callable[["NetProblem"], Measure], join: Callable[[Measure, Measure], Measure] = ...
    ) -> Measure:
        """A measure of all the rows, joined from those of their parts. By default they are added."""


@dataclass(frozen=True, eq=False)
class NetProblem:
    """Rows in memory. The design's first column is always ones; without `intercept`, its coefficient stays zero."""

    design: Design
    y: Matrix  # classes x rows
    family: SolverFamily
    weights: Vector | None
    offset: Vector | None
    intercept: bool

    @cached_property
    def shape(self) -> ProblemShape:
        weights = np.ones(1) if self.weights is None else self.weights[self.weights > 0]
        is_uneven = bool(weights.max(initial=0) > OUTLYING * weights.min(initial=np.inf))
        return ProblemShape(self.family, self.intercept, self.design.n, self.design.p, len(self.y), is_uneven)

    @cached_property
    def bulk(self) -> Bulk:
        """Of the columns, and last of the response."""
        rows = spaced_rows(self.design.n, ROWS_FOR_A_MEDIAN)
        return Bulk.of(np.column_stack([self.design.dense(rows), self.y[0, rows]]))

    def pooled(
        self, measure: Callable[["NetProblem"], Measure], join: Callable[[Measure, Measure], Measure] = operator.add
    ) -> Measure:
        return measure(self)

    def prior_weights(self) -> Vector:
        return np.ones(self.design.n) if self.weights is None else self.weights

    def y_less_offset(self) -> Vector:
        return self.y[0] if self.offset is None else self.y[0] - self.offset

    def predictor(self, coefficients: Matrix) -> Matrix:
        """Classes x rows, from classes x columns."""
        eta = self.design.dot(coefficients.T).T
        return eta if self.offset is None else eta + self.offset

    def take(self, rows: Rows) -> "NetProblem":
        weights, offset = (None if values is None else values[rows] for values in (self.weights, self.offset))
        y = np.ascontiguousarray(self.y[:, rows])
        return replace(self, design=self.design.take(rows), y=y, weights=weights, offset=offset)

    def only_seeing(self, rows: Mask | bool = True) -> "NetProblem":
        """The same problem for a fit to those `rows` that have weight.

        The others hold copies of them, so that no wild value among them can spoil a sum or a centre.
        """
        used = np.asarray(rows if self.weights is None else rows & (self.weights > 0))
        return self if used.all() else replace(self.take(stand_ins(used)), weights=self.weights)


class FitTotals(NamedTuple):
    """For each fit, what its null model starts from."""

    sizes: Index
    y_means: Matrix  # fits x classes
    offset_means: Matrix  # fits x 1
    saturated: Vector  # the least loss, per unit of weight


class CellTotals(NamedTuple):
    """Sums over each cell's rows. All but the first are weighted."""

    rows: Index
    weights: Vector
    y: Matrix  # cells x classes
    offsets: Vector
    saturated: Vector  # the least loss

    @staticmethod
    def of(problem: NetProblem, cells: Index, count: int) -> "CellTotals":
        weights = problem.prior_weights()
        saturated: Vector = np.zeros(count)
        if problem.family != "gaussian":
            saturated = np.bincount(cells, likelihood_of(problem.family).saturated(problem.y) * weights, count)
        return CellTotals(
            np.bincount(cells, minlength=count),
            np.bincount(cells, weights, count),
            np.column_stack([np.bincount(cells, y * weights, count) for y in problem.y]),
            np.zeros(count) if problem.offset is None else np.bincount(cells, problem.offset * weights, count),
            saturated,
        )

    def joined(self, other: "CellTotals") -> "CellTotals":
        return CellTotals(*map(np.add, self, other))

    def for_fits(self, uses: Mask) -> FitTotals:
        shares = uses / (uses @ self.weights)[:, None]
        return FitTotals(uses @ self.rows, shares @ self.y, shares @ self.offsets[:, None], shares @ self.saturated)


def stand_ins(used: Mask) -> Index:
    """Each used row's own number, and that of some used row for each of the others.

    >>> stand_ins(np.array([False, True, True, False]))
    array([1, 1, 2, 2])
    """
    rows = np.arange(len(used))
    rows[~used] = np.resize(rows[used], len(used) - used.sum())
    return rows


@dataclass(frozen=True, eq=False)
class NetSettings:
    """The vectors have one entry for each column, the first included."""

    alpha: float
    penalty_factor: Vector
    lower: Vector
    upper: Vector
    starts: Index  # of the groups of columns that enter together, and the end of the last
    lambdas: Vector | None = None  # decreasing
    nlambda: int = 100
    min_ratio: float | None = None
    standardize: bool = True
    thresh: float = 1e-7
    relax: bool = False
    # From the null gradient, where ridge runs on rotated columns.
    first_lambda: Callable[[Matrix], Vector] | None = None

    @property
    def gammas(self) -> tuple[float, ...]:
        """The blends of the relaxed and the penalised fit that cross-validation tries, as in glmnet."""
        return (0, 0.25, 0.5, 0.75, 1) if self.relax else (1,)

    def min_ratios(self, rows: Index, columns: int) -> Vector:
        """Where glmnet's sequence ends for fits to so many rows. `columns` counts the first."""
        usual = np.where(rows < columns - 1, WIDE_MIN_RATIO, TALL_MIN_RATIO)
        return usual if self.min_ratio is None else np.full_like(usual, self.min_ratio)

    @property
    def has_groups(self) -> bool:
        return len(self.starts) - 1 < len(self.penalty_factor)

    @cached_property
    def is_unlimited(self) -> Mask:
        return np.isinf(self.lower) & np.isinf(self.upper)

    @cached_property
    def has_a_limit_of_zero(self) -> bool:
        return not (self.lower.all() and self.upper.all())


@dataclass(frozen=True, eq=False)
class Fits:
    """Which rows each fit learns from: every row is in one cell, and a fit uses some of the cells."""

    cells: Index
    uses: Mask  # fits x cells

    def only(self, fit: int) -> "Fits":
        return Fits(self.cells, self.uses[fit : fit + 1])

    def rows(self, fit: int) -> Mask:
        return self.uses[fit, self.cells]

    def weights(self, prior: Vector | None) -> Matrix:
        """Fits x rows, each summing to one."""
        weights = self.uses.take(self.cells, axis=1) * (1.0 if prior is None else prior)
        return np.divide(weights, weights.sum(axis=1, keepdims=True), out=weights)


@dataclass(frozen=True, eq=False)
class Path:
    """Coefficients on the columns' own scale, for the `columns` that are ever non-zero, the first included."""

    lambdas: Vector
    columns: Index
    values: Matrix  # lambdas x classes x columns
    dev_ratio: Vector
    null_deviance: float  # per unit of weight
    spreads: Vector  # the standard deviations of `columns`
    missed: Mask  # where the optimality conditions were not met
    relaxed: "Path | None" = None

    def check_sizes(self, classes: int, columns: int) -> None:
        """For a path that was read from a file. `columns` counts the design's, and the intercept."""
        steps, used = self.lambdas.shape, self.columns.shape
        shapes = self.values.shape, self.dev_ratio.shape, self.missed.shape, self.spreads.shape
        if shapes != ((*steps, classes, *used), steps, steps, used) or self.columns.dtype.kind != "i":
            raise ValueError("the parts of the path do not agree in size")
        if not 0 <= self.columns.min() <= self.columns.max() < columns:
            raise ValueError("the path has columns that the design lacks")
        if self.relaxed is not None:
            self.relaxed.check_sizes(classes, columns)

    def selected(self) -> Mask:
        """Lambdas x columns after the first: whether any class has a non-zero coefficient."""
        return np.count_nonzero(self.values[..., 1:], axis=1) > 0

    def at(self, lambdas: Vector, gamma: float = 1) -> Matrix:
        """Coefficients interpolated linearly in lambda, as in glmnet, and held at the path's ends."""
        position = np.interp(-lambdas, -self.lambdas, np.arange(len(self.lambdas)))
        left = np.floor(position).astype(np.intp)
        share = (position - left)[:, None, None]
        values = self.values
        if gamma != 1 and self.relaxed is not None:
            values = gamma * values + (1 - gamma) * self.relaxed.values
        found, following = values[left], values[np.minimum(left + 1, len(values) - 1)]
        found *= 1 - share  # in place, since a wide path is large
        following *= share
        return np.add(found, following, out=found)

    def predictor(self, design: Design, offset: Vector | None, values: Matrix) -> Matrix:
        """Lambdas x classes x rows, from values as `at` gives them."""
        flat = values.reshape(-1, values.shape[-1])
        if design.is_small:
            eta = flat @ design.dense()[:, self.columns].T
        elif design.sparse_width:
            eta = design.select(self.columns).dot(flat.T).T
        else:
            full = np.zeros((len(flat), design.p))
            full[:, self.columns] = flat
            eta = design.dot(full.T).T
        eta = eta.reshape(*values.shape[:2], design.n)
        return eta if offset is None else eta + offset
