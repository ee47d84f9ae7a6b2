"""The passes over the rows: a quadratic model of the deviance, and the penalised fit for given smoothing parameters."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from statlearn.base.arrays import Vector
from statlearn.inference.parts import OnePart, Parts
from statlearn.models.additive.additive_design import AdditiveDesign, Block
from statlearn.models.additive.criteria import Numbers
from statlearn.models.additive.gram import Gram, Inverse
from statlearn.solvers.families import Family
from statlearn.solvers.glm_problem import PooledProblem, Problem, Solution
from statlearn.solvers.irls import fit_glm
from statlearn.solvers.least_squares import least_squares
from statlearn.solvers.newton import Objective, Point, Quadratic, minimise
from statlearn.solvers.r_factor import RFactor
from statlearn.solvers.row_likelihood import RowLikelihood
from statlearn.solvers.tweedie_density import SaturatedTweedie


class Working(NamedTuple):
    """Near `beta`, the deviance is ``deviance - 2 score @ step + step @ gram @ step``."""

    beta: Vector
    deviance: float
    score: Vector
    gram: Gram

    def plus(self, other: "Working") -> "Working":
        return Working(self.beta, self.deviance + other.deviance, self.score + other.score, self.gram.plus(other.gram))


@dataclass(frozen=True, eq=False)
class AdditiveProblem(ABC):
    """Its rows come in parts, and every weight is positive. Coefficients are in the order of the design's blocks."""

    design: AdditiveDesign
    family: Family
    _: KW_ONLY
    ridge: float = 0.0  # on the parametric coefficients, to keep separated ones finite

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of rows."""

    @abstractmethod
    def parts(self) -> "Parts[AdditiveRows]": ...

    @abstractmethod
    def parametric(self) -> PooledProblem:
        """The GLM without the smooths."""

    @abstractmethod
    def parametric_fit(self) -> Solution: ...

    @abstractmethod
    def flat_fit(self, level: float | None) -> tuple[Vector, RFactor]:
        """Least squares on the parametric columns: of one `level` of the linear predictor, or else of the response."""

    @abstractmethod
    def saturated_with_shape(self, scale: Numbers) -> tuple[Numbers, Numbers]:
        """What `saturated` gives for a family that `has_shape`."""

    @property
    def is_linear(self) -> bool:
        return self.family.is_gaussian and self.family.link.name == "identity"

    @property
    def has_shape(self) -> bool:
        """Whether the scale changes the density's shape, so that the best one has no closed form."""
        return self.family.name == "Gamma" or self.family.is_compound_poisson

    def working(self, beta: Vector, expected: bool = False) -> Working:
        """The deviance is infinite where the family admits no such means."""
        found = self.parts().pooled(lambda rows: rows.own_working(beta, expected), Working.plus)
        if not self.ridge:
            return found
        ridge, gram = self.ridge * (np.arange(len(beta)) < self.design.places[0].stop), found.gram
        gram = gram._replace(dense=gram.dense + np.diag(ridge[: len(gram.dense)]))
        return Working(beta, found.deviance + ridge @ beta**2, found.score - ridge * beta, gram)

    def expected_gram(self, working: Working) -> Gram:
        return working.gram if self.family.is_canonical else self.working(working.beta, expected=True).gram

    def trace_gradient(self, beta: Vector, matrix: Gram, expected: bool) -> Vector:
        """The gradient in `beta` of the trace of `matrix` times the information."""
        return self.parts().pooled(lambda rows: rows.own_trace_gradient(beta, matrix, expected))

    @cached_property
    def _saturated_at_one(self) -> float:
        return self.parts().pooled(AdditiveRows.own_saturated_at_one)

    def saturated(self, scale: Numbers) -> tuple[Numbers, Numbers]:
        """The log likelihood of a model that fits every row, and minus twice its slope in the log of the scale."""
        if self.has_shape:
            return self.saturated_with_shape(scale)
        return self._saturated_at_one - self.size * np.log(scale) / 2, self.size


@dataclass(frozen=True, eq=False)
class AdditiveRows(AdditiveProblem):
    """Rows in memory, which are their own only part."""

    y: Vector
    weights: Vector | None
    offset: Vector | None
    trials: Vector | None

    @property
    def size(self) -> int:
        return len(self.y)

    def parts(self) -> "Parts[AdditiveRows]":
        return OnePart(self)

    def parametric(self) -> Problem:
        return Problem(self.design.parametric, self.y, self.family, self.weights, self.offset)

    def parametric_fit(self) -> Solution:
        return fit_glm(self.parametric())

    def target(self, level: float | None) -> Vector:
        """What a flat fit is fitted to."""
        target = self.y if level is None else np.full(self.size, level)
        return target if self.offset is None else target - self.offset

    def flat_fit(self, level: float | None) -> tuple[Vector, RFactor]:
        found = least_squares(self.design.parametric, self.target(level), self.weights)
        return found.beta, found.r_factor

    def _eta(self, beta: Vector, rows: slice, block: Block) -> Vector:
        return block.dot(beta) if self.offset is None else block.dot(beta) + self.offset[rows]

    def _likelihood(self, rows: slice) -> RowLikelihood:
        return RowLikelihood(self.family, self.y[rows], None if self.weights is None else self.weights[rows])

    def own_working(self, beta: Vector, expected: bool) -> Working:
        def measure(rows: slice, block: Block) -> Working:
            eta, likelihood = self._eta(beta, rows, block), self._likelihood(rows)
            mu = self.family.link.inverse(eta)
            deviance = likelihood.deviances(mu).sum()
            score, weights = likelihood.score_and_weight(eta, mu)
            if not (expected or self.family.is_canonical):
                weights = likelihood.information(eta, mu, False)[0]
            gram = block.gram(None if self.is_linear and self.weights is None else weights)
            return Working(beta, deviance if self.family.admits(eta, mu) else np.inf, block.tdot(score), gram)

        return self.design.pooled(measure, Working.plus)

    def own_trace_gradient(self, beta: Vector, matrix: Gram, expected: bool) -> Vector:
        def measure(rows: slice, block: Block) -> Vector:
            eta = self._eta(beta, rows, block)
            slopes = self._likelihood(rows).information(eta, self.family.link.inverse(eta), expected)[1]
            return block.tdot(slopes * block.quadratic_forms(matrix))

        return self.design.pooled(measure, np.add)

    @cached_property
    def _distinct_weights(self) -> tuple[Vector, Vector]:
        if self.weights is None:
            return np.ones(1), np.array([float(len(self.y))])
        return np.unique(self.weights, return_counts=True)

    def own_saturated_at_one(self) -> float:
        """mgcv takes weights for precisions wherever there is a scale, and a quasi family's constant for zero."""
        family, weights = self.family, 1.0 if self.weights is None else self.weights
        if family.saturated is None:
            return float(np.log(self._distinct_weights[0]) @ self._distinct_weights[1] / 2)
        if family.is_binomial:
            ways = -np.log1p(weights) - special.betaln(weights * self.y + 1, weights * (1 - self.y) + 1)
            return float((ways + weights * family.saturated(self.y, 1)).sum())
        if family.fixed_dispersion:
            return float((weights * family.saturated(self.y, 1)).sum())
        return float(family.saturated(self.y, 1 / weights).sum())  # type: ignore[arg-type]

    @cached_property
    def _saturated_tweedie(self) -> SaturatedTweedie:
        """Here mgcv takes weights for counts of rows."""
        assert self.family.power is not None
        return SaturatedTweedie(self.y, self.weights, self.family.power)

    def saturated_with_shape(self, scale: Numbers) -> tuple[Numbers, Numbers]:
        if self.family.is_compound_poisson:
            value, slope = self._saturated_tweedie(scale)
            return value, -2 * slope
        weights, counts = self._distinct_weights
        shapes = weights / np.expand_dims(scale, -1)
        change = _gamma_peak(shapes) - _gamma_peak(weights)
        return self._saturated_at_one + change @ counts, 2 * shapes * (np.log(shapes) - special.psi(shapes)) @ counts


def _gamma_peak(shape: Vector) -> Vector:
    return shape * (np.log(shape) - 1) - special.gammaln(shape)


class _PenalisedDeviance(Objective):
    def __init__(self, problem: AdditiveProblem, penalty: Vector) -> None:
        self.problem, self.penalty = problem, penalty
        self.latest: Working | None = None  # where the search stands

    def evaluate(self, at: Vector) -> Point:
        return self.point(self.problem.working(at))

    def point(self, working: Working) -> Point:
        def quadratic() -> Quadratic:
            try:
                inverse = Inverse.of(working.gram, self.penalty)
            except np.linalg.LinAlgError:  # far from the optimum, the observed information may be indefinite
                inverse = Inverse.of(self.problem.expected_gram(working), self.penalty)
            self.latest, gradient = working, working.score - self.penalty * working.beta
            step = inverse.times(gradient)
            return Quadratic(working.beta, step, float(step @ gradient))

        return Point(working.deviance + working.beta**2 @ self.penalty, quadratic)


def settle(problem: AdditiveProblem, penalty: Vector, start: Working, guess: Vector) -> tuple[Working, bool]:
    """The working model at the least penalised deviance, and whether that was reached. `guess` may be nearer."""
    objective = _PenalisedDeviance(problem, penalty)
    objective.floor = 1e-8 * start.deviance  # the response may be on any scale
    known, guessed = objective.point(start), objective.evaluate(guess)
    found = minimise(objective, guessed if guessed.deviance <= known.deviance else known)
    assert objective.latest is not None
    return objective.latest, found.converged
