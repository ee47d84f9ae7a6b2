"""Link functions, as records of small functions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from scipy import special

from statlearn.base.arrays import EPSILON, Vector

LinkName = Literal["identity", "log", "sqrt", "inverse", "1/mu^2", "logit", "probit", "cauchit", "cloglog"]


@dataclass(frozen=True)
class Link:
    name: str
    link: Callable[[Vector], Vector]
    inverse: Callable[[Vector], Vector]
    slope: Callable[[Vector, Vector], Vector]  # d mu / d eta, from eta and mu
    statsmodels_name: str
    positive: bool = False  # eta must be above zero
    power: float | None = None  # of the mean, in a link that has no name but that

    @property
    def is_built_in(self) -> bool:
        """Whether its name says all that there is to it."""
        return self == (LINKS.get(self.name) if self.power is None else power_link(self.power))

    def __reduce__(self) -> str | tuple[object, ...]:
        # A lambda cannot be pickled, so the links here travel by name.
        return (find_link, (self.name,)) if self.is_built_in else object.__reduce__(self)

    def interval(self, eta: Vector, lower: Vector, upper: Vector) -> tuple[Vector, Vector]:
        """An interval about eta as one for the mean. It stops where the link does."""
        if self.positive or self.name == "inverse":
            lower = np.where(eta > 0, np.maximum(lower, 0), lower)
            upper = np.where(eta < 0, np.minimum(upper, -0.0), upper)
        ends = self.inverse(lower), self.inverse(upper)
        return np.minimum(*ends), np.maximum(*ends)


def _probability(mu: Vector) -> Vector:
    # Exactly 0 or 1 would make weights and deviances infinite.
    return np.minimum(np.maximum(mu, EPSILON), 1 - EPSILON)


def _exp(eta: Vector) -> Vector:
    return np.exp(np.minimum(eta, 700))


def _above_zero(values: Vector) -> Vector:
    return np.maximum(values, EPSILON)


_LINKS = [
    Link("identity", lambda mu: mu, lambda eta: eta, lambda eta, mu: np.ones_like(eta), "Identity"),
    Link("log", np.log, lambda eta: np.maximum(_exp(eta), 1e-100), lambda eta, mu: mu, "Log"),
    Link("sqrt", np.sqrt, np.square, lambda eta, mu: 2 * eta, "Sqrt", positive=True),
    Link("inverse", np.reciprocal, np.reciprocal, lambda eta, mu: -(mu**2), "InversePower"),
    Link("1/mu^2", lambda mu: mu**-2, lambda eta: eta**-0.5, lambda eta, mu: -(mu**3) / 2, "InverseSquared", True),
    Link("logit", special.logit, lambda eta: _probability(1 / (1 + _exp(-eta))), lambda _, mu: mu * (1 - mu), "Logit"),
    Link(
        "probit",
        special.ndtri,
        lambda eta: _probability(special.ndtr(eta)),
        lambda eta, mu: _above_zero(np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi)),
        "Probit",
    ),
    Link(
        "cauchit",
        lambda mu: np.tan(np.pi * (mu - 0.5)),
        lambda eta: _probability(np.arctan2(1, -eta) / np.pi),
        lambda eta, mu: 1 / (np.pi * (1 + eta**2)),  # a floor would give a far outlier weight that it does not have
        "Cauchy",
    ),
    Link(
        "cloglog",
        lambda mu: np.log(-np.log1p(-mu)),
        lambda eta: _probability(-np.expm1(-_exp(eta))),
        lambda eta, mu: _above_zero(np.exp(eta - _exp(eta))),
        "CLogLog",
    ),
    Link(
        "loglog",
        lambda mu: -np.log(-np.log(mu)),
        lambda eta: _probability(np.exp(-_exp(-eta))),
        lambda eta, mu: _above_zero(np.exp(-eta - _exp(-eta))),
        "LogLog",
    ),
]
LINKS = {link.name: link for link in _LINKS}
_NAMED_POWERS = {0.0: "log", 1.0: "identity", 0.5: "sqrt", -1.0: "inverse", -2.0: "1/mu^2"}


def exact_text(number: float) -> str:
    """The shortest text that reads back as this number."""
    return repr(float(number)).removesuffix(".0")


def power_link(power: float) -> Link:
    """eta = mu^power, where 0 stands for the log."""
    return _power_link(round(float(power), 14))  # so that 1 - 1.3 is -0.3


@cache  # so that links of the same power are equal
def _power_link(power: float) -> Link:
    if power in _NAMED_POWERS:
        return LINKS[_NAMED_POWERS[power]]
    return Link(
        f"mu^{exact_text(power)}",
        lambda mu: mu**power,
        lambda eta: eta ** (1 / power),
        lambda eta, mu: mu / (power * eta),
        "Power",
        positive=True,
        power=power,
    )


def find_link(name: str) -> Link:
    return power_link(float(name.removeprefix("mu^"))) if name.startswith("mu^") else LINKS[name]
