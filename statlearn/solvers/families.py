"""Links and error distributions, as records of small functions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from statlearn.base.arrays import EPSILON, Vector
from statlearn.base.errors import one_of

Means = Callable[[], Vector]  # asked for only when needed, since they cost a pass over the design


@dataclass(frozen=True)
class Link:
    name: str
    link: Callable[[Vector], Vector]
    inverse: Callable[[Vector], Vector]
    slope: Callable[[Vector, Vector], Vector]  # d mu / d eta, from eta and mu
    statsmodels_name: str  # the class in statsmodels
    positive: bool = False  # eta must be above zero

    def __reduce__(self) -> tuple[Any, ...]:
        return _find_link, (self.name,)

    def interval(self, eta: Vector, lower: Vector, upper: Vector) -> tuple[Vector, Vector]:
        """An interval about eta as one for the mean. It stops where the link does."""
        if self.positive or self.name == "inverse":
            lower, upper = (
                np.where(eta > 0, np.maximum(lower, 0), lower),
                np.where(eta < 0, np.minimum(upper, -0.0), upper),
            )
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
        lambda eta, mu: _above_zero(1 / (np.pi * (1 + eta**2))),
        "Cauchy",
    ),
    Link(
        "cloglog",
        lambda mu: np.log(-np.log1p(-mu)),
        lambda eta: _probability(-np.expm1(-_exp(eta))),
        lambda eta, mu: _above_zero(np.exp(eta - _exp(eta))),
        "CLogLog",
    ),
]
LINKS = {link.name: link for link in _LINKS}


def _find_link(name: str) -> Link:
    return LINKS[name]


@dataclass(frozen=True)
class Family:
    name: str
    link: Link
    links: tuple[str, ...]  # the canonical one first
    variance: Callable[[Vector], Vector]
    unit_deviance: Callable[[Vector, Vector], Vector]  # from y and mu
    loglik: Callable[[Vector, Means, Vector, Vector, float], float] | None  # y, means, weights, trials, deviance
    start: Callable[[Vector, Any], Vector]  # a first mu, from y and the weights
    statsmodels_name: str
    bounds: tuple[float, float] = (0, np.inf)  # mu lies strictly between them
    fixed_dispersion: bool = False
    theta: float | None = None  # of a negative binomial

    @property
    def is_binomial(self) -> bool:
        return self.bounds == (0, 1)

    @property
    def is_count(self) -> bool:
        """Whether a response can lie on the edge of the means' range."""
        return self.statsmodels_name not in ("Gaussian", "Gamma", "InverseGaussian")

    @property
    def is_canonical(self) -> bool:
        return self.link.name == self.links[0] and self.theta is None

    @property
    def has_one_optimum(self) -> bool:
        """Whether the likelihood is known to be concave, so that where a fit starts cannot matter."""
        return self.is_canonical or (
            self.link.name in ("log", "probit", "cloglog")
            and self.statsmodels_name not in ("Gaussian", "InverseGaussian")
        )

    def admits(self, eta: Vector, mu: Vector) -> bool:
        inside = self.bounds[0] < mu.min() and mu.max() < self.bounds[1]
        return bool(inside and not (self.link.positive and eta.min() <= 0))

    def to_statsmodels(self) -> Any:
        """A new instance each time, because statsmodels' GLM changes the one it is given."""
        from statsmodels.genmod import families

        shape = {} if self.theta is None else {"alpha": 1 / self.theta}
        return getattr(families, self.statsmodels_name)(
            getattr(families.links, self.link.statsmodels_name)(), check_link=False, **shape
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            (find_family, (self.name, self.link.name))
            if self.theta is None
            else (negative_binomial, (self.theta, self.link.name))
        )

    def __repr__(self) -> str:
        return f"Family: {self.name}\nLink function: {self.link.name}"


def _y_log_ratio(y: Vector, mu: Vector) -> Vector:
    # The tiny addend makes 0 log 0 zero, and leaves every other value as it is.
    return y * np.log(y / mu + 1e-300)


def _binomial_deviance(y: Vector, mu: Vector) -> Vector:
    others = 1 - y
    if not np.any(y * others):  # zeros and ones need only the probability of what happened
        return -2 * np.log(np.abs(others - mu))
    return 2 * (_y_log_ratio(y, mu) + _y_log_ratio(others, 1 - mu))


def _binomial_loglik(y: Vector, means: Means, weights: Vector, trials: Vector, deviance: float) -> float:
    if ((y == 0) | (y == 1)).all() and (trials == np.round(trials)).all():
        return -deviance / 2
    mu, size, successes = means(), np.round(trials), np.round(trials * y)
    ways = special.gammaln(size + 1) - special.gammaln(successes + 1) - special.gammaln(size - successes + 1)
    return float((weights / trials) @ (ways + successes * np.log(mu) + (size - successes) * np.log1p(-mu)))


def _saturated_poisson(y: Vector) -> Vector:
    """Each count's log probability when it is its own mean. A count that is not whole has no probability."""
    whole = np.round(y)
    tabled = whole.max() < len(y)
    counts = np.arange(whole.max() + 1) if tabled else whole
    values = special.xlogy(counts, counts) - counts - special.gammaln(counts + 1)
    values = values[whole.astype(np.intp)] if tabled else values
    return values if np.allclose(y, whole, 1e-7, 1e-7) else values - np.inf


def _poisson_loglik(y: Vector, means: Means, weights: Vector, trials: Vector, deviance: float) -> float:
    return float(weights @ _saturated_poisson(y) - deviance / 2)


def _gaussian_loglik(y: Vector, means: Means, weights: Vector, trials: Vector, deviance: float) -> float:
    return float(np.log(weights).sum() - len(y) * (np.log(2 * np.pi * deviance / len(y)) + 1)) / 2


def _gamma_loglik(y: Vector, means: Means, weights: Vector, trials: Vector, deviance: float) -> float:
    shape = weights.sum() / deviance
    scaled = shape * y / means()
    return float(weights @ (shape * np.log(scaled) - scaled - np.log(y) - special.gammaln(shape)))


def _inverse_gaussian_loglik(y: Vector, means: Means, weights: Vector, trials: Vector, deviance: float) -> float:
    total = weights.sum()
    return -float(total * (1 + np.log(2 * np.pi * deviance / total)) + 3 * weights @ np.log(y)) / 2


_BINOMIAL = Family(
    "binomial",
    LINKS["logit"],
    ("logit", "probit", "cloglog", "cauchit", "log", "identity"),
    lambda mu: mu * (1 - mu),
    _binomial_deviance,
    _binomial_loglik,
    lambda y, weights: (weights * y + 0.5) / (weights + 1),
    "Binomial",
    bounds=(0, 1),
    fixed_dispersion=True,
)
_POISSON = Family(
    "poisson",
    LINKS["log"],
    ("log", "identity", "sqrt", "inverse"),
    lambda mu: mu,
    lambda y, mu: 2 * (_y_log_ratio(y, mu) - (y - mu)),
    _poisson_loglik,
    lambda y, weights: y + 0.1,
    "Poisson",
    fixed_dispersion=True,
)
_FAMILIES = [
    Family(
        "gaussian",
        LINKS["identity"],
        ("identity", "log", "inverse", "sqrt"),
        np.ones_like,
        lambda y, mu: (y - mu) ** 2,
        _gaussian_loglik,
        lambda y, weights: y,
        "Gaussian",
        bounds=(-np.inf, np.inf),
    ),
    _BINOMIAL,
    _POISSON,
    Family(
        "Gamma",
        LINKS["inverse"],
        ("inverse", "identity", "log", "sqrt"),
        np.square,
        lambda y, mu: 2 * ((y - mu) / mu - np.log(y / mu)),
        _gamma_loglik,
        lambda y, weights: y,
        "Gamma",
    ),
    Family(
        "inverse.gaussian",
        LINKS["1/mu^2"],
        ("1/mu^2", "inverse", "identity", "log", "sqrt"),
        lambda mu: mu**3,
        lambda y, mu: (y - mu) ** 2 / (y * mu**2),
        _inverse_gaussian_loglik,
        lambda y, weights: y,
        "InverseGaussian",
    ),
    replace(_BINOMIAL, name="quasibinomial", loglik=None, fixed_dispersion=False),
    replace(_POISSON, name="quasipoisson", loglik=None, fixed_dispersion=False),
]
FAMILIES = {family.name: family for family in _FAMILIES}


def find_family(name: str, link: str | None = None) -> Family:
    """A family by R's name, with its usual link unless another is named.

    >>> find_family("binomial", "probit")
    Family: binomial
    Link function: probit
    """
    if isinstance(name, str) and "(" in name:
        raise ValueError(f"family={name!r}: give the link apart, as in family='binomial', link='probit'.")
    one_of("family", name, FAMILIES)
    family = FAMILIES[name]
    if link is None:
        return family
    one_of(f"For the {name} family, link", link, family.links)
    return replace(family, link=LINKS[link])


def negative_binomial(theta: float, link: str = "log") -> Family:
    """Counts with variance mu + mu^2 / theta."""

    def unit_deviance(y: Vector, mu: Vector) -> Vector:
        return 2 * (_y_log_ratio(y, mu) - (y + theta) * np.log1p((y - mu) / (mu + theta)))

    def loglik(y: Vector, means: Means, weights: Vector, trials: Vector, deviance: float) -> float:
        ways = -special.betaln(theta, y + 1) - np.log(y + theta)
        return float(weights @ (ways - theta * np.log1p(y / theta) + special.xlogy(y, y / (y + theta))) - deviance / 2)

    shaped = replace(
        find_family("poisson", link),
        name=f"Negative Binomial({theta:.5g})",
        statsmodels_name="NegativeBinomial",
        theta=theta,
    )
    return replace(shaped, variance=lambda mu: mu + mu**2 / theta, unit_deviance=unit_deviance, loglik=loglik)
