"""Each fit's standard deviations, and whether they can be trusted."""

import numpy as np

from statlearn.base.arrays import Mask, Matrix, Vector
from statlearn.models.penalised.solver.problem import Fits, NetProblem

_ROUNDING_OF_SUMS = 1e-13  # of a mean square
ROUNDING_OF_VALUES = 1e-14  # of a column's size
_LEAST_VARIANCE_SHARE = 1e-6  # of the mean square about the centre, which leaves ten digits


def spreads(centre: Vector, means: Matrix, squares: Matrix) -> Matrix:
    """Standard deviations from the moments of the centred columns. A constant column's is exactly zero."""
    variances = squares - means**2
    rounding = _ROUNDING_OF_SUMS * squares + (ROUNDING_OF_VALUES * centre) ** 2
    return np.sqrt(np.where(variances > rounding, variances, 0))


def off_centre(means: Matrix, squares: Matrix, least_share: float = _LEAST_VARIANCE_SHARE) -> Mask:
    """Which columns lie so far from the centre, for their spread, that their moments about it have lost digits."""
    return squares - means**2 < least_share * squares


def column_moments(moments: Matrix, uses: Mask) -> tuple[Matrix, Matrix]:
    """From the cells' cross-products, each fit's means and mean squares of the centred columns, and last of y."""
    sums = uses @ moments[:, 0]
    return sums / sums[:, :1], uses @ moments.diagonal(0, 1, 2) / sums[:, :1]


def own_spreads(problem: NetProblem, fits: Fits, wanted: Mask) -> Matrix:
    """Fits x columns: the `wanted` standard deviations, each about its fit's heaviest row, and zero elsewhere."""
    found = np.zeros(wanted.shape)
    columns = np.flatnonzero(wanted.any(axis=0))
    if not len(columns):
        return found
    design = problem.design.select(columns)
    weights = fits.weights(problem.weights)
    origins = design.dense(weights.argmax(axis=1))
    sums = np.zeros((2, len(weights), len(columns)))
    for rows in problem.design.dense_spans():
        block = design.dense(rows)
        for k in np.flatnonzero(wanted.any(axis=1)):
            moved = block - origins[k]
            sums[:, k] += weights[k, rows] @ moved, weights[k, rows] @ moved**2
    found[:, columns] = spreads(origins, *sums)
    return found * wanted
