"""Each row's gradient of the log likelihood, from which robust covariances are made."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.threads import spans
from statlearn.inference.estimates import Estimates

_BLOCK_CELLS = 250_000


class RowScores(ABC):
    """A model writes `block`. Sums are given in the coordinates of the covariance's root, where they keep most digits.

    `cases` says how many independent cases each row stands for, which is zero for a row without weight.
    """

    def __init__(self, estimates: Estimates, cases: Vector) -> None:
        self.estimates = estimates
        self.cases = cases

    @abstractmethod
    def block(self, rows: slice) -> Matrix:
        """Rows x estimates, for a dispersion of one."""

    def leverage(self) -> Vector | None:
        """Each row's, for HC2 and HC3, where the model has such a thing."""
        return None

    def _blocks(self, least_rows: int = 256) -> Iterator[tuple[slice, Matrix]]:
        for rows in spans(len(self.cases), max(_BLOCK_CELLS // max(len(self.estimates.values), 1), least_rows)):
            yield rows, self.block(rows)

    def by_row(self) -> Matrix:
        """Rows x the root's columns."""
        return np.vstack([block @ self.estimates.root for _, block in self._blocks()])

    def products(self, multipliers: Vector) -> Matrix:
        """The sum over the rows of each one's multiplier times the outer product of its score."""
        root = self.estimates.root
        total = np.zeros((root.shape[1],) * 2)
        for rows, block in self._blocks():
            scores = block @ root
            total += (scores.T * multipliers[rows]) @ scores
        return total

    def cluster_sums(self, codes: Index) -> Matrix:
        """Clusters x the root's columns."""
        clusters = int(codes.max()) + 1
        sums = np.zeros((len(self.estimates.values), clusters))
        for rows, block in self._blocks(clusters):
            for total, column in zip(sums, block.T, strict=True):
                total += np.bincount(codes[rows], column, clusters)
        return sums.T @ self.estimates.root
