"""The distributions of survreg's errors, on the log scale so that their tails keep their digits."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from statlearn.base.arrays import Matrix, Vector

Dist = Literal["weibull", "exponential", "rayleigh", "lognormal", "loglogistic", "gaussian", "logistic", "extreme"]
_FAR_LEFT, _FAR_RIGHT = -40.0, 40.0  # beyond these, the extreme value's F(z) is exp(z) or 1 to the last digit


class Curve(NamedTuple):
    """A function's values, with its first two derivatives."""

    value: Matrix
    slope: Matrix
    curvature: Matrix


class Errors(ABC):
    """A log-concave distribution with its mode at zero. By default it is symmetric."""

    @abstractmethod
    def log_density(self, z: Matrix) -> Curve: ...

    @abstractmethod
    def log_survival(self, z: Matrix) -> Curve: ...

    @abstractmethod
    def quantile(self, p: Vector) -> Vector: ...

    def log_cdf(self, z: Matrix) -> Curve:
        value, slope, curvature = self.log_survival(-z)
        return Curve(value, -slope, curvature)

    def likeliest_start(self, width: Vector) -> Vector:
        """Where an interval of this width starts when it holds the most probability."""
        return -width / 2


class _Gaussian(Errors):
    def log_density(self, z: Matrix) -> Curve:
        return Curve(-(z**2 + np.log(2 * np.pi)) / 2, -z, np.full_like(z, -1))

    def log_survival(self, z: Matrix) -> Curve:
        hazard = np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2))
        return Curve(special.log_ndtr(-z), -hazard, hazard * (z - hazard))

    def quantile(self, p: Vector) -> Vector:
        return special.ndtri(p)


class _Logistic(Errors):
    def log_density(self, z: Matrix) -> Curve:
        value = 2 * special.log_expit(np.abs(z)) - np.abs(z)
        return Curve(value, -np.tanh(z / 2), -2 * np.exp(value))

    def log_survival(self, z: Matrix) -> Curve:
        value, hazard = special.log_expit(-z), special.expit(z)
        return Curve(value, -hazard, -hazard * np.exp(value))

    def quantile(self, p: Vector) -> Vector:
        return special.logit(p)


class _Extreme(Errors):
    """The log of an exponential time."""

    def log_density(self, z: Matrix) -> Curve:
        hazard = np.exp(z)
        return Curve(z - hazard, 1 - hazard, -hazard)

    def log_survival(self, z: Matrix) -> Curve:
        value = -np.exp(z)
        return Curve(value, value, value)

    def log_cdf(self, z: Matrix) -> Curve:
        hazard = np.exp(np.clip(z, _FAR_LEFT, _FAR_RIGHT))
        slope = 1 / special.exprel(hazard)
        return Curve(np.where(z < _FAR_LEFT, z, np.log(-np.expm1(-hazard))), slope, slope * (1 - hazard - slope))

    def quantile(self, p: Vector) -> Vector:
        return np.log(-np.log1p(-p))

    def likeliest_start(self, width: Vector) -> Vector:
        return -width - np.log(special.exprel(-width))


@dataclass(frozen=True)
class Distribution:
    """The time, or its log, is the linear predictor plus a scale times an error."""

    title: str
    errors: Errors
    is_logged: bool
    scale: float | None = None

    @property
    def has_proportional_hazards(self) -> bool:
        return isinstance(self.errors, _Extreme)

    @np.errstate(divide="ignore")
    def transformed(self, times: Matrix) -> Matrix:
        return np.log(np.maximum(times, 0)) if self.is_logged else times

    @np.errstate(over="ignore")
    def as_times(self, values: Matrix) -> Matrix:
        return np.exp(values) if self.is_logged else values


DISTRIBUTIONS = {
    "weibull": Distribution("Weibull", _Extreme(), is_logged=True),
    "exponential": Distribution("Exponential", _Extreme(), is_logged=True, scale=1.0),
    "rayleigh": Distribution("Rayleigh", _Extreme(), is_logged=True, scale=0.5),
    "lognormal": Distribution("Log Normal", _Gaussian(), is_logged=True),
    "loglogistic": Distribution("Log logistic", _Logistic(), is_logged=True),
    "gaussian": Distribution("Gaussian", _Gaussian(), is_logged=False),
    "logistic": Distribution("Logistic", _Logistic(), is_logged=False),
    "extreme": Distribution("Extreme value", _Extreme(), is_logged=False),
}
