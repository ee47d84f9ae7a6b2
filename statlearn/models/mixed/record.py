"""What a fitted mixed model holds beside its fixed effects, as plain data."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.inference.small_sample import SmallSample
from statlearn.solvers.families import Family


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """Of one variance component."""

    root: Matrix  # of their covariance; it has fewer columns than rows where that is singular
    values: Matrix  # columns x levels: the conditional modes
    errors: Matrix  # likewise: their conditional standard deviations
    mean_variance: float  # of the component's share in the training rows' linear predictor

    @property
    def covariance(self) -> Matrix:
        return self.root @ self.root.T

    @property
    def deviations(self) -> Vector:
        return np.linalg.norm(self.root, axis=1)

    @property
    def correlations(self) -> Matrix:
        with np.errstate(invalid="ignore"):
            return (self.covariance / np.outer(self.deviations, self.deviations)).clip(-1, 1)

    @property
    def is_singular(self) -> bool:
        return self.root.shape[1] < len(self.root)


@dataclass(frozen=True, eq=False)
class MixedRecord:
    family: Family
    method: Literal["REML", "ML"]
    nodes: int  # of the quadrature
    estimates_theta: bool
    converged: bool
    effects: list[RandomEffects]  # in the order of the blueprint's components
    residual_quartiles: Vector  # of the scaled residuals, with their extremes
    residual_deviance: float  # given the random effects
    fixed_variance: float  # of the fixed effects' share in the training rows' linear predictor
    row_variance: float  # of a row about its mean, on the link scale; NaN where the link has none
    satterthwaite: SmallSample | None  # for a linear model
    kenward_roger: SmallSample | None = None  # kept only by a saved model, which cannot work it out
