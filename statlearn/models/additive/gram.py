"""X'WX, and its inverse once a diagonal penalty is added.

The widest random effect comes last. Its own block is diagonal, so it is eliminated at little cost.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from statlearn.base.arrays import Mask, Matrix, Vector


class Gram(NamedTuple):
    """A symmetric matrix, but for the entries between two levels of the last random effect. No row has two levels."""

    dense: Matrix
    cross: Matrix  # levels x dense columns
    levels: Vector

    def plus(self, other: "Gram") -> "Gram":
        return Gram(self.dense + other.dense, self.cross + other.cross, self.levels + other.levels)

    def diagonal(self) -> Vector:
        return np.concatenate([self.dense.diagonal(), self.levels])

    def times(self, vectors: Matrix) -> Matrix:
        """For one vector, or for a row of `vectors` each."""
        if not len(self.levels):
            return vectors @ self.dense
        first, last = vectors[..., : len(self.dense)], vectors[..., len(self.dense) :]
        return np.concatenate([first @ self.dense + last @ self.cross, first @ self.cross.T + last * self.levels], -1)


@dataclass(frozen=True, eq=False)
class Inverse:
    """``root @ root.T + diag(rest)`` is the inverse of a Gram matrix plus a diagonal."""

    root: Matrix  # columns x dense columns
    rest: Vector  # zero for the dense columns
    log_determinant: float  # of the matrix that was inverted

    @staticmethod
    def of(gram: Gram, penalty: Vector, only: Mask | None = None) -> "Inverse":
        """With `only`, of those columns' block, and zero elsewhere. A matrix that has none raises LinAlgError."""
        q = len(gram.dense)
        matrix, cross, rest, log_levels = gram.dense + np.diag(penalty[:q]), gram.cross, np.zeros(len(penalty)), 0.0
        if len(gram.levels):
            pivots = gram.levels + penalty[q:]
            if pivots.min() <= 0:
                raise np.linalg.LinAlgError
            rest[q:] = 1 / pivots if only is None else only[q:] / pivots
            log_levels = -np.log(rest[rest > 0]).sum()
            cross = gram.cross * rest[q:, None]
            matrix -= gram.cross.T @ cross
        if only is not None:
            matrix = np.where(np.outer(only[:q], only[:q]), matrix, np.eye(q))
        factor, failed = lapack.dpotrf(matrix) if q else (matrix, 0)
        if failed:
            raise np.linalg.LinAlgError
        root = lapack.dtrtri(factor)[0] if q else factor
        if only is not None:
            root = root * only[:q]
        if len(gram.levels):
            root = np.vstack([root, -cross @ root])
        return Inverse(root, rest, 2 * np.log(factor.diagonal()).sum() + log_levels)

    @cached_property
    def shared(self) -> Vector:
        """The part of the diagonal that comes from the root."""
        return np.vecdot(self.root, self.root)

    @cached_property
    def diagonal(self) -> Vector:
        return self.shared + self.rest

    def times(self, vectors: Matrix) -> Matrix:
        return vectors @ self.root @ self.root.T + vectors * self.rest

    def as_gram(self) -> Gram:
        first, last = np.split(self.root, [self.root.shape[1]])
        return Gram(first @ first.T, last @ first.T, self.diagonal[len(first) :])

    def around(self, middle: Vector) -> Gram:
        """This matrix times diag(middle) times this matrix."""
        q, own = self.root.shape[1], self.rest * middle
        left = self.root @ ((self.root.T * middle) @ self.root) + own[:, None] * self.root
        diagonal = np.vecdot(left, self.root) + own * self.diagonal
        return Gram(left[:q] @ self.root[:q].T, left[q:] @ self.root[:q].T, diagonal[q:])
