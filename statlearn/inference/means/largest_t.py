"""The distribution of the largest of several correlated |t| statistics, behind the adjustment that R calls "mvt"."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.threads import spans
from statlearn.inference.distributions import chi_square_tail, f_tail, two_sided_p

_MOST_DIRECTIONS = 2**16
_FEWEST_DIRECTIONS = 2**12
_BLOCK_CELLS = 2_000_000
_BINS = 500
_COSINES = np.arange(1, _BINS + 1) / _BINS


@lru_cache(maxsize=2)
def _directions(rank: int, size: int) -> Matrix:
    """Points spread evenly on the sphere, from multiples of the primes' square roots. No random number is used."""
    is_prime = np.ones(16 * rank, bool)  # long enough for as many primes as a model can have coefficients
    for number in range(2, int(len(is_prime) ** 0.5) + 1):
        is_prime[2 * number :: number] = False
    primes = np.flatnonzero(is_prime)[2 : 2 + rank]
    normal = special.ndtri(np.outer(np.arange(1, size + 1), np.sqrt(primes)) % 1)
    return normal / np.linalg.norm(normal, axis=1, keepdims=True)


def _binned(cosines: Matrix) -> Vector:
    """Each is shared between the two nearest of `_COSINES`."""
    places = cosines.ravel() * _BINS
    below = places.astype(np.intp)
    upper = np.bincount(below, places - below, _BINS + 1)
    return (np.bincount(below, minlength=_BINS + 1) - upper)[1:] + upper[:-1]


@dataclass(frozen=True, eq=False)
class LargestT:
    """The statistics are a common length, whose square has an F distribution, times their cosines with a direction.

    The length is integrated exactly, and the direction over fixed points (Genz and Bretz 2009, spherical-radial form).
    """

    tests: int
    rank: int
    largest: Vector  # the share of the directions whose largest cosine is each of `_COSINES`
    single: Vector  # the same for one statistic's cosine

    @staticmethod
    def of(root: Matrix) -> "LargestT":
        """From a root of the statistics' correlation matrix."""
        tests, rank = root.shape
        size = int(np.clip(_BLOCK_CELLS // tests, _FEWEST_DIRECTIONS, _MOST_DIRECTIONS))
        directions = _directions(rank, size)
        largest, single = np.zeros(size), np.zeros(_BINS)
        for rows in spans(tests, _BLOCK_CELLS // size):
            cosines = np.abs(root[rows] @ directions.T)
            largest = np.maximum(largest, cosines.max(axis=0))
            single += _binned(cosines)
        return LargestT(tests, rank, _binned(largest) / size, single / (size * tests))

    def tail(self, statistics: Vector, df: float) -> Vector:
        exact_single = two_sided_p(statistics, df)
        squares = (statistics[:, None] / _COSINES) ** 2
        beyond = chi_square_tail(squares, self.rank) if df == np.inf else f_tail(squares / self.rank, self.rank, df)
        tails, single = beyond @ self.largest, beyond @ self.single
        # A small tail errs as one statistic's does, which is known exactly. A tail near one needs no correction.
        with np.errstate(all="ignore"):
            corrected = np.where(single > 0, tails * (exact_single / single) ** (1 - tails), np.inf)
        return np.clip(corrected, exact_single, np.minimum(self.tests * exact_single, 1))
