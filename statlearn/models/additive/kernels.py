"""The loops that evaluate and build bases."""

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.compiled import kernel

_ONE = np.uint64(1)  # unsigned indices spare numba its check for negative ones


@kernel
def locate(x: Vector, breaks: Vector, guide: Index) -> tuple[Index, Vector]:
    """Each x's piece, and its distance from that piece's break. `guide` counts the breaks below even points."""
    pieces, distances, buckets = np.empty(len(x), np.uint32), np.empty(len(x)), len(guide) - 1
    per_unit, last = buckets / (breaks[-1] - breaks[0]), np.uint64(len(breaks) - 1)
    for i in range(len(x)):
        bucket = np.uint64(min(max((x[i] - breaks[0]) * per_unit, 0), buckets - 1))
        low, high = np.uint64(guide[bucket]), np.uint64(guide[bucket + _ONE])
        while low + _ONE < high:
            middle = (low + high) >> _ONE
            if breaks[middle] <= x[i]:
                low = middle + _ONE
            else:
                high = middle
        # The last comparison is a coin toss, and so is made without a branch.
        low += np.uint64((low < high) & (breaks[min(low, last)] <= x[i]))
        pieces[i], distances[i] = low, x[i] - breaks[max(low, _ONE) - _ONE]
    return pieces, distances


@kernel
def fill_pieces(pieces: Index, distances: Vector, table: Matrix, out: Matrix, start: int) -> None:
    """Put each row's polynomials into `out`, from column `start`."""
    first, width = np.uint64(start), np.uint64(table.shape[2])
    for i in range(np.uint64(len(pieces))):
        h, at = distances[i], pieces[i]
        for j in range(width):
            out[i, first + j] = table[at, 0, j] + h * (table[at, 1, j] + h * (table[at, 2, j] + h * table[at, 3, j]))
    for power in range(4, table.shape[1]):
        for i in range(len(pieces)):
            for j in range(width):
                out[i, first + j] += table[pieces[i], power, j] * distances[i] ** power


@kernel
def add_powers(pieces: Index, distances: Vector, sums: Matrix) -> None:
    """Add each power of each distance to its piece's row of `sums`."""
    for i in range(len(pieces)):
        term = 1.0
        for power in range(np.uint64(sums.shape[1])):
            sums[pieces[i], power] += term
            term *= distances[i]


@kernel
def piece_sums(table: Matrix, powers: Matrix) -> Matrix:
    """The sum of each function over some rows, and of its square, from the sums of `add_powers`."""
    sums = np.zeros((2, table.shape[2]))
    for piece in range(len(table)):
        for a in range(table.shape[1]):
            for j in range(table.shape[2]):
                sums[0, j] += table[piece, a, j] * powers[piece, a]
            for b in range(table.shape[1]):
                if powers[piece, a + b]:
                    for j in range(table.shape[2]):
                        sums[1, j] += table[piece, a, j] * table[piece, b, j] * powers[piece, a + b]
    return sums


@kernel
def _add_cubes(knots: Vector, vector: Vector, out: Vector) -> None:
    """Add the sum of vector[j] |knots[i] - knots[j]|^3 / 12 over j < i, by carrying its moments from knot to knot."""
    mass = first = second = third = 0.0
    for i in range(1, len(knots)):
        h = abs(knots[i] - knots[i - 1])
        mass += vector[i - 1]
        third += h * (3 * second + h * (3 * first + h * mass))
        second += h * (2 * first + h * mass)
        first += h * mass
        out[i] += third / 12


@kernel
def cubic_lanczos(knots: Vector, steps: int) -> tuple[Matrix, Matrix]:
    """Orthonormal rows Q that span a Krylov space of E = |knots - knots'|^3 / 12, and QE."""
    n = len(knots)
    basis, products = np.zeros((steps, n)), np.zeros((steps, n))
    vector = np.cos(np.arange(n) ** 2.0)  # any start with no symmetry will do
    for step in range(steps):
        for earlier in range(2 * step):  # twice over, against rounding
            row, overlap = basis[earlier % step], 0.0
            for i in range(n):
                overlap += row[i] * vector[i]
            for i in range(n):
                vector[i] -= overlap * row[i]
        length = np.sqrt((vector * vector).sum())
        for i in range(n):
            basis[step, i] = vector[i] / length
        _add_cubes(knots, basis[step], products[step])
        _add_cubes(knots[::-1], basis[step][::-1], products[step][::-1])
        vector = products[step].copy()
    return basis, products
