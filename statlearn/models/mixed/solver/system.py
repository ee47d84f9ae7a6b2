"""The random effects' equations at one covariance (Bates, Mächler, Bolker and Walker 2015).

Over the residual variance, each level's effects have the covariance Σ = ΛΛ', and the rows have V = 1/W + ZΣZ'. All that
involves V comes from the factor of A = Λ'Z'WZΛ + I.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.models.mixed.solver.cholesky import Cholesky
from statlearn.models.mixed.solver.random_design import RandomDesign

_LEAST_ROOT = 1e-8  # it changes no likelihood, and keeps Λ invertible


@dataclass(frozen=True, eq=False)
class System:
    design: RandomDesign
    gram: Vector  # the entries of Z'WZ
    root: Matrix  # Λ
    cholesky: Cholesky

    @staticmethod
    def at(design: RandomDesign, gram: Vector, theta: Vector) -> "System":
        """`theta` holds the entries of Λ, of either sign. It raises LinAlgError if negative weights outweigh I."""
        root = np.zeros((design.width, design.width))
        root[design.triangle] = theta
        diagonal = root.reshape(-1)[:: len(root) + 1]
        diagonal[np.abs(diagonal) < _LEAST_ROOT] = _LEAST_ROOT
        return System(design, gram, root, Cholesky.of_identity_plus(design.pattern, design.mixed_entries(root.T, gram)))

    def spherical(self, products: Matrix) -> Matrix:
        """From Z'Wy for some responses, their conditional modes u, in the units in which they are independent."""
        return self.cholesky.solve(self.design.mixed(self.root.T, products))

    def effects(self, spherical: Matrix) -> Matrix:
        return self.design.mixed(self.root, spherical)

    def left_by(self, spherical: Matrix, products: Matrix) -> Matrix:
        """Z'V⁻¹y, from those."""
        return products - self.design.times(self.gram, self.effects(spherical))

    def between(self, effects: Matrix) -> Matrix:
        """The products of some vectors of effects under Z'V⁻¹Z."""
        products = self.design.times(self.gram, effects)
        scaled = self.design.mixed(self.root.T, products)
        return effects @ products.T - scaled @ self.cholesky.solve(scaled).T

    @cached_property
    def inverse(self) -> Vector:
        """The entries of A⁻¹ where Z'Z has any."""
        return self.cholesky.inverse_entries()

    @property
    def conditional_covariance(self) -> Vector:
        """Those of the effects' covariance, given the data and the fixed effects."""
        return self.design.mixed_entries(self.root, self.inverse)

    def determinant_slopes(self, shares: Vector | float = 1.0) -> Matrix:
        """Half the gradient of log |A| in Λ. With one column in all, each level's part may count by its `shares`."""
        found, inverse = np.zeros(self.root.shape), self.inverse * shares
        for pair in self.design.pairs:
            first, second, shape = pair.first.own, pair.second.own, (pair.first.width, pair.second.width)
            own, other = (entries[pair.entries].reshape(shape[0] * shape[1], -1) for entries in (self.gram, inverse))
            sums = np.vecdot(own[:, None], other).reshape(*shape, *shape)
            found[first, first] += np.einsum("abcd,bd->ac", sums, self.root[second, second])
            if pair.first is not pair.second:
                found[second, second] += np.einsum("abcd,ac->bd", sums, self.root[first, first])
        return found

    def in_covariance(self, half_gradient: Matrix) -> Matrix:
        """From half a gradient in Λ, the gradient in Σ."""
        found = np.linalg.solve(self.root.T, half_gradient.T)
        return np.tril(found) + np.tril(found, -1).T  # the lower triangle has met fewer divisions

    @cached_property
    def jacobian(self) -> Matrix:
        """How each entry of Σ's lower triangle moves with each of Λ's."""
        rows, columns = self.design.triangle
        a, b = rows[:, None], columns[:, None]
        return (a == rows) * self.root[b, columns] + (b == rows) * self.root[a, columns]

    def hessian(self, information: Matrix, in_covariance: Matrix) -> Matrix:
        """In Λ, from the first two derivatives in Σ. The first keep it regular where a variance is zero."""
        rows, columns = self.design.triangle
        bending = 2 * in_covariance[rows[:, None], rows] * (columns[:, None] == columns)
        return self.jacobian.T @ information @ self.jacobian + bending


def theta_of(design: RandomDesign, covariance: Matrix) -> Vector:
    """The entries of a Λ for this Σ, which may be singular."""
    root = np.zeros(covariance.shape)
    for one in design.components:
        values, vectors = np.linalg.eigh(covariance[one.own, one.own])
        root[one.own, one.own] = np.linalg.qr((vectors * np.sqrt(np.maximum(values, 0))).T).R.T
    return root[design.triangle]
