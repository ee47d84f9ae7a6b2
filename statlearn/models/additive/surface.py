"""The criterion of a working model, as a function of the log smoothing parameters. It needs no pass over the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import EPSILON, Index, Mask, Matrix, Vector
from statlearn.models.additive.criteria import Criterion, Numbers
from statlearn.models.additive.gram import Gram, Inverse
from statlearn.models.additive.working_model import Working


class Derivatives(NamedTuple):
    gradient: Vector
    hessian: Matrix


@dataclass(frozen=True, eq=False)
class Surface:
    """For least squares it is exact. Otherwise it has the true value at the working model's own optimum and, given the
    `tilt`, the true gradient too.
    """

    criterion: Criterion
    penalties: Matrix  # smoothing parameters x columns
    working: Working
    measured: Gram  # the information that the complexity is measured by
    tilt: Vector | None = None  # the complexity's gradient in the coefficients, which act on it through the weights

    @cached_property
    def is_penalised(self) -> Mask:
        return self.penalties.sum(axis=0) > 0

    @cached_property
    def supports(self) -> list[Index]:
        return [np.flatnonzero(row) for row in self.penalties]

    def at(self, log_sp: Vector) -> "Place":
        """It raises LinAlgError where the penalised information is not positive definite."""
        parts = np.exp(log_sp)[:, None] * self.penalties
        penalty = parts.sum(axis=0)
        inverse = Inverse.of(self.working.gram, penalty)
        step = inverse.times(self.working.score - penalty * self.working.beta)
        if self.criterion.name == "ML":
            return Place(self, parts, penalty, step, inverse, Inverse.of(self.measured, penalty, self.is_penalised))
        is_same = self.measured is self.working.gram
        return Place(self, parts, penalty, step, inverse, inverse if is_same else Inverse.of(self.measured, penalty))

    def misfit_and_complexity(
        self, penalty: Matrix, step: Matrix, log_determinant: Numbers, diagonal: Matrix
    ) -> tuple[Numbers, Numbers]:
        """For one place, or a row for each of several. The last two arguments are those of the measuring inverse."""
        working = self.working
        misfit = working.deviance + np.vecdot(step, working.gram.times(step) - 2 * working.score)
        misfit = np.maximum(misfit, EPSILON * working.deviance + 1e-290)  # an exact fit leaves just rounding
        if self.criterion.is_likelihood:
            misfit = misfit + np.vecdot(penalty, (working.beta + step) ** 2)
            complexity = log_determinant - np.log(penalty[..., self.is_penalised]).sum(axis=-1)
        else:
            complexity = penalty.shape[-1] - np.vecdot(penalty, diagonal)
        return misfit, complexity if self.tilt is None else complexity + step @ self.tilt


@dataclass(frozen=True, eq=False)
class Place:
    """A surface at some smoothing parameters."""

    surface: Surface
    parts: Matrix  # each penalty's diagonal, times its smoothing parameter
    penalty: Vector  # their sum
    step: Vector  # from the working model's coefficients to the best ones here
    inverse: Inverse
    measuring: Inverse

    @property
    def beta(self) -> Vector:
        return self.surface.working.beta + self.step

    @cached_property
    def measures(self) -> tuple[Numbers, Numbers]:
        own = self.measuring
        return self.surface.misfit_and_complexity(self.penalty, self.step, own.log_determinant, own.diagonal)

    @cached_property
    def value(self) -> float:
        criterion, (misfit, complexity) = self.surface.criterion, self.measures
        return float(criterion.of_misfit(misfit).value + criterion.of_complexity(complexity).value)

    @cached_property
    def moves(self) -> Matrix:
        """The coefficients' derivative in each log smoothing parameter."""
        return -self.inverse.times(self.parts * self.beta)

    @cached_property
    def whitened_parts(self) -> Matrix:
        """root' S root, for each penalty S and the root of the measuring inverse."""
        root = self.measuring.root
        found = np.empty((len(self.parts), root.shape[1], root.shape[1]))
        for own, part, support in zip(found, self.parts, self.surface.supports, strict=True):
            rows = root[support]
            np.matmul(rows.T * part[support], rows, out=own)
        return found

    def _of_product(self, vector: Vector) -> Derivatives:
        """Of the coefficients' product with a fixed vector."""
        gradient, crossed = self.moves @ vector, (self.parts * self.inverse.times(vector)) @ self.moves.T
        return Derivatives(gradient, np.diag(gradient) - crossed - crossed.T)

    def _of_misfit(self) -> Derivatives:
        pulls = self.parts * self.beta
        crossed = pulls @ self.moves.T
        if self.surface.criterion.is_likelihood:
            gradient = pulls @ self.beta
            return Derivatives(gradient, np.diag(gradient) + 2 * crossed)
        gradient, hessian = self._of_product(-2 * self.penalty * self.beta)
        return Derivatives(gradient, hessian - 2 * crossed - 2 * (self.moves * self.penalty) @ self.moves.T)

    def _of_complexity(self) -> Derivatives:
        parts, whole, shared = self.parts, self.measuring.diagonal, self.measuring.shared
        flat = self.whitened_parts.reshape(len(parts), -1)
        traces, pairs = parts @ whole, flat @ flat.T + (parts * (whole**2 - shared**2)) @ parts.T
        if self.surface.criterion.is_likelihood:
            shares = parts / np.where(self.surface.is_penalised, self.penalty, 1)
            gradient = traces - shares.sum(axis=1)
            return Derivatives(gradient, np.diag(gradient) - pairs + shares @ shares.T)
        gradient = pairs.sum(axis=1) - traces
        # An eliminated random effect's share of these is approximate, which can only slow the search.
        triples = (self.whitened_parts @ self.whitened_parts.sum(axis=0)).reshape(flat.shape) @ flat.T
        triples += (parts * self.penalty * (whole**3 - shared**3)) @ parts.T
        return Derivatives(gradient, np.diag(gradient) + 2 * (pairs - triples))

    @cached_property
    def derivatives(self) -> Derivatives:
        """Of the criterion, in the log smoothing parameters."""
        criterion, misfit, complexity = self.surface.criterion, self._of_misfit(), self._of_complexity()
        if self.surface.tilt is not None:
            tilted = self._of_product(self.surface.tilt)
            complexity = Derivatives(complexity.gradient + tilted.gradient, complexity.hessian + tilted.hessian)
        first, second = criterion.of_misfit(self.measures[0]), criterion.of_complexity(self.measures[1])
        hessian = first.slope * misfit.hessian + first.curvature * misfit.gradient[:, None] * misfit.gradient
        hessian += (
            second.slope * complexity.hessian + second.curvature * complexity.gradient[:, None] * complexity.gradient
        )
        return Derivatives(first.slope * misfit.gradient + second.slope * complexity.gradient, hessian)

    def along(self, parameter: int, ratios: Vector) -> Vector:
        """The criterion with one smoothing parameter multiplied by each ratio, by Woodbury's identity.

        The penalty must not be that of the eliminated random effect.
        """
        support, changes = self.surface.supports[parameter], ratios[:, None] - 1
        sizes = np.sqrt(self.parts[parameter, support])

        def updated(inverse: Inverse) -> tuple[Matrix, Matrix, Matrix]:
            rows = inverse.root[support] * sizes[:, None]
            values, vectors = np.linalg.eigh(rows @ rows.T)
            return vectors, vectors.T @ rows @ inverse.root.T, 1 + changes * values

        vectors, directions, growth = updated(self.inverse)
        steps = self.step - (changes / growth * (sizes * self.beta[support] @ vectors)) @ directions
        if self.measuring is not self.inverse:
            _, directions, growth = updated(self.measuring)
        misfit, complexity = self.surface.misfit_and_complexity(
            self.penalty - self.parts[parameter] + ratios[:, None] * self.parts[parameter],
            steps,
            self.measuring.log_determinant + np.log(growth).sum(axis=1),
            self.measuring.diagonal - changes / growth @ directions**2,
        )
        criterion = self.surface.criterion
        return np.asarray(criterion.of_misfit(misfit).value + criterion.of_complexity(complexity).value)
