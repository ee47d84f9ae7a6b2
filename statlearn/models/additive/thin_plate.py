"""Thin plate regression splines (Wood 2003), in mgcv's own coefficients, on which ML and shrinkage depend."""

import math
from functools import lru_cache

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.random_streams import Stream
from statlearn.models.additive.bases import Penalised, Piecewise, Radial, monomials, radial_functions
from statlearn.models.additive.covariates import Covariates, distinct
from statlearn.models.additive.splines import too_few_values
from statlearn.tables.values import Unusable

_MOST_KNOTS = 2000  # past this, mgcv draws so many with a fixed seed
_DEFAULT_CURVES = (8, 27, 100)  # beside the polynomials, for one, two and more variables
_LEAST_EIGENVALUE = 1e-13  # as a share of the largest
_SPARE_STEPS = 10


@lru_cache(maxsize=4)
def _drawn(population: int) -> Index:
    return np.sort(Stream(1).indices(population, _MOST_KNOTS))


def _ranks_of_knots(population: int) -> Index:
    return np.arange(population) if population <= _MOST_KNOTS else _drawn(population)


def _knots(x: Covariates, given: Matrix | None, centre: Vector) -> Matrix:
    """Less the `centre`."""
    if given is not None:
        return np.unique(given - centre[:, None], axis=1)
    if x.dimension > 1:
        return x.distinct_points(centre, _ranks_of_knots)
    values = x.distinct_values()
    return distinct(values[_ranks_of_knots(len(values))] - centre[0])[None]


def _largest(values: Vector, vectors: Matrix, k: int) -> tuple[Vector, Matrix]:
    """The k eigenvalues of largest size, still in rising order."""
    kept = np.sort(np.argsort(-np.abs(values))[:k])
    return values[kept], vectors[:, kept]


def _cubic_eigenvectors(knots: Vector, k: int) -> tuple[Vector, Matrix]:
    """The eigenvalues fall as the fourth power of their number, so a short Lanczos run has them to rounding."""
    from statlearn.models.additive.kernels import cubic_lanczos

    basis, products = cubic_lanczos(knots, min(2 * k + _SPARE_STEPS, len(knots)))
    values, vectors = _largest(*np.linalg.eigh(basis @ products.T), k)
    return values, basis.T @ vectors


def _radial_eigenvectors(knots: Matrix, order: int, k: int) -> tuple[Vector, Matrix]:
    from scipy.sparse.linalg import eigsh

    matrix = radial_functions(knots, knots, order)
    if len(matrix) < 6 * k:
        return _largest(*np.linalg.eigh(matrix), k)
    return eigsh(matrix, k, v0=np.cos(np.arange(len(matrix)) ** 2.0))


def _cubic_pieces(knots: Vector, weights: Matrix, centre: float) -> Piecewise:
    """Each sum of weights[j] |x - knots[j]|^3 / 12 is a natural cubic spline. The constant and x come after them."""
    curves, h = weights.shape[1], np.diff(knots)[:, None]
    table = np.zeros((len(knots) + 1, 4, curves + 2))
    value, slope, square, cube = table[1:, :, :curves].swapaxes(0, 1)
    cube[:-1] = np.cumsum(weights[:-1], axis=0) / 6
    square[1:-1] = np.cumsum(3 * h * cube[:-1], axis=0)[:-1]
    slope[1:] = np.cumsum(h * (2 * square[:-1] + 3 * h * cube[:-1]), axis=0)
    slope -= (knots - knots[0]) ** 2 @ weights / 4
    value[1:] = np.cumsum(h * (slope[:-1] + h * (square[:-1] + h * cube[:-1])), axis=0)
    value += (knots - knots[0]) ** 3 @ weights / 12
    table[1:, 0, -2], table[1:, 0, -1], table[1:, 1, -1] = 1, knots - centre, 1
    table[0, :2] = table[1, :2]
    return Piecewise(knots, table)


def thin_plate(name: str, x: Covariates, k: int, orders: list[int], given_knots: Matrix | None) -> Penalised:
    """`k` may be 0 and `orders` empty, for mgcv's defaults."""
    d = x.dimension
    if len(orders) > 1:
        raise Unusable("a thin plate takes one value of m.")
    order = orders[0] if orders and 2 * orders[0] > d else (d + 1) // 2 + 1
    free = math.comb(order + d - 1, d)
    k = k or free + _DEFAULT_CURVES[min(d, 3) - 1]
    if k <= free:
        raise Unusable(f"k must be at least {free + 1} here, to leave room for one curve.")
    centre, is_cubic = x.means, (d, order) == (1, 2)
    knots = _knots(x, given_knots, np.zeros(1) if is_cubic else centre)
    if knots.shape[1] < k:
        raise too_few_values(name if given_knots is None else f"knots for {name}", knots.shape[1], k)

    values, vectors = _cubic_eigenvectors(knots[0], k) if is_cubic else _radial_eigenvectors(knots, order, k)
    if not np.abs(values).min() > _LEAST_EIGENVALUE * np.abs(values).max():
        raise Unusable(
            f"the values of {name} lie so unevenly, from {x.ends[0]:g} to {x.ends[1]:g}, that a thin plate of k = {k} "
            'loses its digits. Mend any outlier, take logarithms, lower k, or use bs = "cr".'
        )
    polynomials = monomials(knots - centre[:, None] if is_cubic else knots, order)
    without_polynomials = np.linalg.qr(vectors.T @ polynomials, "complete")[0][:, free:]
    weights, penalty = vectors @ without_polynomials, np.zeros((k, k))
    penalty[:-free, :-free] = (without_polynomials.T * values) @ without_polynomials
    basis: Piecewise | Radial
    if is_cubic:
        basis = _cubic_pieces(knots[0], weights, centre[0])
    else:
        stacked = np.zeros((len(weights) + free, k))
        stacked[:-free, :-free], stacked[-free:, -free:] = weights, np.eye(free)
        basis = Radial(centre, knots, order, stacked)
    means, squares = x.moments(basis)
    return Penalised(basis, penalty, free, means).transformed(np.diag(squares**-0.5))
