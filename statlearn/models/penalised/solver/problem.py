"""What a penalised problem is, and what solving it gives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import xlogy

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.design import Design


@dataclass(frozen=True)
class Likelihood:
    """A canonical family, for many fits at once: eta is fits x classes x rows. Only multinomial has several classes."""

    name: str
    evaluate: Callable[[Matrix, Matrix], tuple[Matrix, Matrix]]  # from eta and y: each row's loss, and the means
    variance: Callable[[Matrix], Matrix]
    saturated: Callable[[Matrix], Matrix]  # the least loss that a row can have
    link: Callable[[Matrix], Matrix]
    # glmnet ends a path when the deviance explained has grown by less than `least_gain` in `lag` steps.
    least_gain: float = 1e-5
    gain_is_relative: bool = False
    lag: int = 1

    def means(self, eta: Matrix) -> Matrix:
        return self.evaluate(eta, np.zeros((eta.shape[-2], 1)))[1]


def _gaussian(eta: Matrix, y: Matrix) -> tuple[Matrix, Matrix]:
    return np.square(y - eta)[..., 0, :] / 2, eta.copy()


def _binomial(eta: Matrix, y: Matrix) -> tuple[Matrix, Matrix]:
    capped = np.minimum(eta, 700)
    odds = np.exp(capped)
    total = odds + 1
    odds /= total
    loss = np.log(total, out=total)
    loss -= np.multiply(capped, y, out=capped)
    return loss[..., 0, :], odds


def _poisson(eta: Matrix, y: Matrix) -> tuple[Matrix, Matrix]:
    mu = np.exp(np.minimum(eta, 600))
    loss = eta * y
    return np.subtract(mu, loss, out=loss)[..., 0, :], mu


def _multinomial(eta: Matrix, y: Matrix) -> tuple[Matrix, Matrix]:
    below = eta - eta.max(axis=-2, keepdims=True)
    mu = np.exp(below)
    total = mu.sum(axis=-2, keepdims=True)
    mu /= total
    below *= y
    return np.log(total[..., 0, :]) - below.sum(axis=-2), mu


def _none(y: Matrix) -> Vector:
    return np.zeros(y.shape[-1])


_LIKELIHOODS = [
    Likelihood("gaussian", _gaussian, np.ones_like, _none, lambda mu: mu, gain_is_relative=True),
    Likelihood(
        "binomial",
        _binomial,
        lambda mu: np.maximum(mu * (1 - mu), 1e-16),
        lambda y: -(xlogy(y, y) + xlogy(1 - y, 1 - y))[0],
        lambda mu: np.log(mu / (1 - mu)),
    ),
    Likelihood("poisson", _poisson, lambda mu: mu, lambda y: (y - xlogy(y, y))[0], np.log, 1e-4, True, 4),
    # Its Hessian in eta is diag(mu) - mu mu'. `variance` is the first part.
    Likelihood("multinomial", _multinomial, lambda mu: mu, _none, np.log),
]
LIKELIHOODS = {likelihood.name: likelihood for likelihood in _LIKELIHOODS}


@dataclass(frozen=True, eq=False)
class NetProblem:
    """The design's first column is always ones. Without `intercept`, its coefficient stays zero."""

    design: Design
    y: Matrix  # classes x rows
    family: str
    weights: Vector | None
    offset: Vector | None
    intercept: bool

    def pooled(self, measure: Callable[["NetProblem"], Any]) -> Any:
        """A sum over all the rows, which may also lie in partitions."""
        return measure(self)

    def take(self, rows: Index) -> "NetProblem":
        weights, offset = (None if values is None else values[rows] for values in (self.weights, self.offset))
        return replace(self, design=self.design.take(rows), y=self.y.take(rows, axis=1), weights=weights, offset=offset)

    def blind_outside(self, rows: Mask | bool = True) -> "NetProblem":
        """The same for a fit to those `rows` that have weight, but no wild value in another can spoil its sums."""
        used = np.asarray(rows if self.weights is None else rows & (self.weights > 0))
        return self if used.all() else replace(self.take(stand_ins(used)), weights=self.weights)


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

    def at(self, lambdas: Vector) -> "NetSettings":
        return replace(self, lambdas=np.unique(lambdas)[::-1])


@dataclass(frozen=True, eq=False)
class Fits:
    """Which rows each fit learns from: every row is in one cell, and a fit uses some of the cells."""

    cells: Index
    uses: Mask  # fits x cells

    def sizes(self) -> Index:
        return self.uses @ np.bincount(self.cells, minlength=self.uses.shape[1])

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

    def at(self, lambdas: Vector, gamma: float = 1) -> Matrix:
        """Coefficients interpolated linearly in lambda, as in glmnet, and held at the path's ends."""
        position = np.interp(-lambdas, -self.lambdas, np.arange(len(self.lambdas)))
        left = np.floor(position).astype(np.intp)
        share = (position - left)[:, None, None]
        values = (
            self.values
            if gamma == 1 or self.relaxed is None
            else gamma * self.values + (1 - gamma) * self.relaxed.values
        )
        return (1 - share) * values[left] + share * values[np.minimum(left + 1, len(values) - 1)]

    def predictor(self, design: Design, offset: Vector | None, values: Matrix) -> Matrix:
        """Lambdas x classes x rows, from values as `at` gives them."""
        flat = values.reshape(-1, values.shape[-1])
        if design.is_small:
            eta = flat @ design.dense()[:, self.columns].T
        else:
            full = np.zeros((len(flat), design.p))
            full[:, self.columns] = flat
            eta = design.dot(full.T).T
        eta = eta.reshape(*values.shape[:2], design.n)
        return eta if offset is None else eta + offset


def spreads(centre: Vector, means: Matrix, squares: Matrix) -> Matrix:
    """Standard deviations from the moments of the centred columns. A constant column's is exactly zero."""
    variances = squares - means**2
    return np.sqrt(np.where(variances > 1e-13 * squares + 1e-28 * centre**2, variances, 0))


def off_centre(means: Matrix, squares: Matrix, least_share: float = 1e-6) -> Mask:
    """Which columns lie so far from the centre, for their spread, that their moments about it have lost digits."""
    return squares - means**2 < least_share * squares


def own_spreads(problem: NetProblem, fits: Fits, wanted: Mask) -> Matrix:
    """Fits x columns: the `wanted` standard deviations, each about one of its fit's own rows, and zero elsewhere."""
    found, columns = np.zeros(wanted.shape), np.flatnonzero(wanted.any(axis=0))
    if not len(columns):
        return found
    design, weights = problem.design.select(columns), fits.weights(problem.weights)
    origins, sums = design.dense(weights.argmax(axis=1)), np.zeros((2, len(weights), len(columns)))
    for rows in problem.design.dense_spans():
        block = design.dense(rows)
        for k in np.flatnonzero(wanted.any(axis=1)):
            moved = block - origins[k]
            sums[:, k] += weights[k, rows] @ moved, weights[k, rows] @ moved**2
    found[:, columns] = spreads(origins, *sums)
    return found * wanted
