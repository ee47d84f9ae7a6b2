"""What smoothing parameters are chosen by. Each criterion adds a function of the misfit to one of the complexity.

For GCV and UBRE these are the deviance and the effective degrees of freedom. For REML and ML they are the penalised
deviance and a log determinant (Wood 2011). All are put on the scale of minus twice a log likelihood.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from statlearn.base.arrays import Vector

Numbers = Vector | float
CriterionName = Literal["GCV", "UBRE", "REML", "ML"]

_SCALE_STEPS = 30
_SCALE_TOLERANCE = 1e-10


class Curve(NamedTuple):
    """A function's value and its first two derivatives."""

    value: Numbers
    slope: Numbers
    curvature: Numbers


@dataclass(frozen=True, eq=False)
class Criterion(ABC):
    name: CriterionName
    rows: int
    gamma: float

    is_likelihood: ClassVar[bool] = False

    @abstractmethod
    def of_misfit(self, misfit: Numbers) -> Curve: ...

    @abstractmethod
    def of_complexity(self, complexity: Numbers) -> Curve: ...

    @abstractmethod
    def score(self, value: float) -> float:
        """The value as mgcv reports it."""


class Gcv(Criterion):
    def of_misfit(self, misfit: Numbers) -> Curve:
        return Curve(self.rows * np.log(misfit), self.rows / misfit, -self.rows / misfit**2)

    def of_complexity(self, complexity: Numbers) -> Curve:
        left = np.maximum(self.rows - self.gamma * complexity, 0)
        slope = 2 * self.rows * self.gamma / left
        return Curve(-2 * self.rows * np.log(left), slope, slope * self.gamma / left)

    def score(self, value: float) -> float:
        return self.rows * float(np.exp(value / self.rows))


@dataclass(frozen=True, eq=False)
class Ubre(Criterion):
    scale: float

    def of_misfit(self, misfit: Numbers) -> Curve:
        return Curve(misfit / self.scale, 1 / self.scale, 0.0)

    def of_complexity(self, complexity: Numbers) -> Curve:
        return Curve(2 * self.gamma * complexity, 2 * self.gamma, 0.0)

    def score(self, value: float) -> float:
        return self.scale * (value / self.rows - 1)


@dataclass(frozen=True, eq=False)
class Marginal(Criterion):
    """REML integrates out `unpenalised` coefficients beside the penalised ones, and ML none."""

    scale: float | None  # none where it is estimated
    unpenalised: int
    # From a scale: the saturated log likelihood, and minus twice its slope in the log of the scale.
    saturated: Callable[[Numbers], tuple[Numbers, Numbers]]
    is_skewed: bool  # as the Gamma is: that slope is then not just the number of rows

    is_likelihood = True

    def best_scale(self, misfit: Numbers) -> Numbers:
        if self.scale is not None:
            return self.scale
        scale = misfit / (self.rows - self.gamma * self.unpenalised)
        if not self.is_skewed:
            return scale
        # The secant method, in logs. Plain substitution swings ever wider for a Tweedie power near 1.
        step = gap = np.zeros_like(scale)
        for _ in range(_SCALE_STEPS):
            before, gap = gap, np.log(misfit / (self.saturated(scale)[1] - self.gamma * self.unpenalised) / scale)
            with np.errstate(all="ignore"):
                slope = (before - gap) / step
            step = gap / np.where(np.isfinite(slope), np.maximum(slope, 1), 1)
            scale = scale * np.exp(step)
            if not (np.abs(gap) > _SCALE_TOLERANCE).any():
                break
        return scale

    def of_misfit(self, misfit: Numbers) -> Curve:
        scale = self.best_scale(misfit)
        value = (misfit / scale - 2 * self.saturated(scale)[0]) / self.gamma
        value -= self.unpenalised * np.log(2 * np.pi * scale / self.gamma)
        slope = 1 / (scale * self.gamma)
        return Curve(value, slope, -slope / misfit if self.scale is None else 0.0)

    def of_complexity(self, complexity: Numbers) -> Curve:
        return Curve(complexity, 1.0, 0.0)

    def score(self, value: float) -> float:
        return value / 2
