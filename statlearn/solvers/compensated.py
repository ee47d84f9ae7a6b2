"""Matrix-vector products with about twice float64's digits, by error-free transformations (Dekker; Knuth)."""

import numpy as np

from statlearn.base.arrays import Matrix, Vector


def _halves(values: Matrix) -> tuple[Matrix, Matrix]:
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


def _products(left: Matrix, right: Matrix) -> tuple[Matrix, Matrix]:
    """The rounded products, and what rounding took from each."""
    rounded = left * right
    (a, b), (c, d) = _halves(left), _halves(right)
    return rounded, ((a * c - rounded) + a * d + b * c) + b * d


def _sums(terms: Matrix, errors: Matrix) -> tuple[Vector, Vector]:
    """Each row's sum as a leading part and a remainder."""
    # Adding and taking away a large power of two leaves parts so coarse that their sum is exact.
    bound = np.abs(terms).max(axis=1, keepdims=True) * (2 * terms.shape[1])
    large = np.ldexp(1.0, np.frexp(bound)[1])
    coarse = (terms + large) - large
    leading, rest = coarse.sum(axis=1), ((terms - coarse) + errors).sum(axis=1)
    total = leading + rest
    absorbed = total - leading
    return total, (leading - (total - absorbed)) + (rest - absorbed)


def residuals_and_score(matrix: Matrix, beta: Vector, y: Vector, weights: Vector | None) -> tuple[Vector, Matrix]:
    """r = y - X beta and X'Wr, each right to the last digit even where its terms nearly cancel.

    The score comes as a leading part and a remainder, for `joined` to add to other rows' without loss.
    """
    residuals, rest = _sums(*_products(np.column_stack([matrix, y]), np.append(-beta, 1)))
    weighted = residuals
    if weights is not None:
        weighted, lost = _products(residuals, weights)
        rest = rest * weights + lost
    terms, errors = _products(matrix.T, weighted)
    return residuals, np.array(_sums(terms, errors + matrix.T * rest))


def joined(first: Matrix, second: Matrix) -> Matrix:
    terms = np.vstack([first, second]).T
    return np.array(_sums(terms, np.zeros_like(terms)))
