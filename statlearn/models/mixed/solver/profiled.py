"""A linear mixed model's deviance, with the fixed effects and the residual variance profiled out.

After one pass for the sums, it needs no rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from statlearn.base.arrays import ALL, EPSILON, Matrix, Vector
from statlearn.models.mixed.solver.random_design import RandomDesign
from statlearn.models.mixed.solver.search import Place, moment_start
from statlearn.models.mixed.solver.system import System
from statlearn.solvers.glm_problem import Problem


@dataclass(frozen=True, eq=False)
class Sums:
    """Of [X y], where X is orthonormal and y is what least squares leaves, so that little cancels."""

    design: RandomDesign
    gram: Vector  # Z'WZ
    crossed: Matrix  # [X y]'WZ
    products: Matrix  # [X y]'W[X y]
    rows: int
    reml: bool
    constant: float  # of the deviance

    @staticmethod
    def of(
        design: RandomDesign, fixed: Problem, root: Matrix, residuals: Vector, reml: bool, constant: float
    ) -> "Sums":
        """`root` makes the fixed columns orthonormal. They are worked out a block at a time."""
        crossed, products = np.zeros((root.shape[1] + 1, design.size)), np.zeros((root.shape[1] + 1,) * 2)
        blocks = fixed.design.dense_spans(at_least=2 * design.size)
        space = np.empty(len(products) * len(residuals[blocks[0]]))
        for rows in blocks:
            columns = space[: len(products) * len(residuals[rows])].reshape(len(products), -1)
            np.matmul(root.T, fixed.design.dense(rows if len(blocks) > 1 else ALL).T, out=columns[:-1])
            columns[-1] = residuals[rows]
            scaled = columns if fixed.weights is None else columns * fixed.weights[rows]
            crossed += design.tdot(scaled, rows)
            products += scaled @ columns.T
        constant -= 0 if fixed.weights is None else float(np.log(fixed.weights).sum())
        return Sums(design, design.gram(fixed.weights), crossed, products, len(residuals), reml, constant)

    @property
    def df(self) -> int:
        """What the residual sum of squares is divided by."""
        return self.rows - (len(self.products) - 1 if self.reml else 0)

    def start(self) -> Vector:
        return moment_start(self.design, self.gram, self.crossed[-1], self.products[-1, -1], self.rows)

    def at(self, theta: Vector) -> "LinearPlace":
        """It raises LinAlgError where the random effects leave nothing but rounding."""
        system = System.at(self.design, self.gram, theta)
        scaled = self.design.mixed(system.root.T, self.crossed)
        spherical = system.cholesky.solve(scaled)
        factor, failed = lapack.dpotrf(self.products - scaled @ spherical.T, lower=True)
        if failed:
            raise np.linalg.LinAlgError
        logs = 2 * np.log(factor.diagonal())
        deviance = system.cholesky.log_determinant + self.df * (1 + np.log(2 * np.pi / self.df) + logs[-1])
        deviance += self.constant + (logs[:-1].sum() if self.reml else 0)
        whitening = lapack.dtrtri(factor, lower=True)[0]
        return LinearPlace(theta, system, float(deviance), self, whitening, whitening @ spherical)


@dataclass(frozen=True, eq=False)
class LinearPlace(Place):
    sums: Sums
    whitening: Matrix  # it makes [X y] orthonormal under V⁻¹, so that its last row gives the scaled residuals
    spherical: Matrix  # of those columns

    def moved(self, at: Vector) -> "LinearPlace":
        return self.sums.at(at)

    @property
    def residual_norm(self) -> float:
        return 1 / self.whitening[-1, -1]

    @property
    def dispersion(self) -> float:
        return self.residual_norm**2 / self.sums.df

    @property
    def coefficients(self) -> Vector:
        return -self.whitening[-1, :-1] * self.residual_norm

    @property
    def root(self) -> Matrix:
        """Of the coefficients' covariance, over the dispersion."""
        return self.whitening[:-1, :-1].T

    @property
    def modes(self) -> Vector:
        return self.spherical[-1] * self.residual_norm

    @cached_property
    def rounding(self) -> float:
        losses = self.sums.products.diagonal() * self.whitening.diagonal() ** 2
        return 8 * EPSILON * float(losses[:-1].sum() + self.sums.rows * losses[-1] + abs(self.deviance))

    @cached_property
    def left(self) -> Matrix:
        """Z'V⁻¹ times the orthonormal columns."""
        return self.system.left_by(self.spherical, self.whitening @ self.sums.crossed)

    @cached_property
    def slopes(self) -> tuple[Vector, Matrix]:
        design, found = self.sums.design, self.system.determinant_slopes()
        found -= self.sums.df * design.outer(self.left[-1:], self.spherical[-1:])
        if self.sums.reml:
            found -= design.outer(self.left[:-1], self.spherical[:-1])
        return np.empty(0), found

    @cached_property
    def information(self) -> tuple[Matrix, Vector]:
        moves = self.sums.design.by_parameter(self.left[-1] * np.sqrt(self.sums.df))
        whole, taken = self.system.between(moves), moves @ self.left.T
        return whole - taken @ taken.T, whole.diagonal()

    @cached_property
    def rough_hessian(self) -> Matrix:
        return self.system.hessian(self.information[0], self.in_covariance)

    def unprofiled(self, coefficients: Vector, log_sigma: float) -> tuple[float, Vector]:
        """The ML deviance at other coefficients and residual variance, with its gradient in those, Λ and log sigma."""
        apart = np.append(np.linalg.solve(self.root, self.coefficients - coefficients), self.residual_norm)
        apart, rows, design = apart / np.exp(log_sigma), self.sums.rows, self.sums.design
        deviance = self.system.cholesky.log_determinant + apart @ apart + rows * (np.log(2 * np.pi) + 2 * log_sigma)
        in_root = self.system.determinant_slopes() - design.outer(apart[None] @ self.left, apart[None] @ self.spherical)
        in_coefficients = -np.linalg.solve(self.root.T, apart[:-1]) / np.exp(log_sigma)
        gradient = np.concatenate([in_coefficients, in_root[design.triangle], [rows - apart @ apart]])
        return float(deviance + self.sums.constant), 2 * gradient
