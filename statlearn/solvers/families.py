"""Error distributions, as records of small functions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy import special

from statlearn.base.arrays import EPSILON, Vector
from statlearn.base.errors import one_of
from statlearn.solvers.links import LINKS, Link, find_link

if TYPE_CHECKING:
    from statsmodels.genmod.families import Family as StatsmodelsFamily

FamilyName = Literal["gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson"]
Means = Callable[[], Vector]  # asked for only when needed, since they cost a pass over the design

_WHOLE = 1e-7  # a count may be this far from a whole number, as in R
_CERTAIN = -np.log(EPSILON)  # the log odds beyond which a probability rounds to one


@dataclass(frozen=True)
class Family:
    """An error distribution with its link. `fit.family()` gives one, and `family=` takes one in place of a name.

    R: ``stats::family``.
    """

    name: str
    link: Link
    links: tuple[str, ...]  # the canonical one first
    variance: Callable[[Vector], Vector]
    unit_deviance: Callable[[Vector, Vector], Vector]  # from y and mu
    # Each response's log density when it is its own mean, from y and the dispersion. A quasi family has none.
    saturated: Callable[[Vector, float], Vector] | None
    start: Callable[[Vector, Vector | float], Vector]  # a first mu, from y and the weights
    statsmodels_name: str
    bounds: tuple[float, float] = (0, np.inf)  # mu lies strictly between them
    fixed_dispersion: bool = False
    theta: float | None = None  # of a negative binomial, where the model estimated it
    known_theta: float | None = None  # where it was given
    power: float | None = None  # of the mean in a Tweedie variance that no other family has

    @property
    def is_binomial(self) -> bool:
        """Whether the means are probabilities."""
        return self.bounds == (0, 1)

    @property
    def is_gaussian(self) -> bool:
        """Whether the deviance is the sum of squared errors."""
        return self.statsmodels_name == "Gaussian"

    @property
    def is_count(self) -> bool:
        """Whether the response counts something, so that it can lie on the edge of the means' range."""
        if self.power is not None:
            return self.power < 2
        return self.statsmodels_name not in ("Gaussian", "Gamma", "InverseGaussian")

    @property
    def is_compound_poisson(self) -> bool:
        """Whether it is a Tweedie family that sums a Poisson number of gamma amounts."""
        return self.power is not None and 1 < self.power < 2

    @property
    def extra_parameters(self) -> int:
        """How many a likelihood counts beside the coefficients: a dispersion, or an estimated theta."""
        return int(self.theta is not None or not (self.fixed_dispersion or self.known_theta))

    @property
    def mean_name(self) -> str:
        """R's heading for a marginal mean."""
        return "prob" if self.is_binomial else "rate" if self.name.endswith("poisson") else "response"

    @property
    def is_canonical(self) -> bool:
        """Whether the link is the one under which Fisher scoring is Newton's method."""
        return self.link.name == self.links[0] and self.statsmodels_name != "NegativeBinomial"

    @property
    def has_likelihood(self) -> bool:
        """False for a quasi family."""
        return self.saturated is not None

    @property
    def has_one_optimum(self) -> bool:
        """Whether the likelihood is known to be concave, so that where a fit starts cannot matter."""
        if self.is_canonical or (self.is_binomial and self.link.name in ("probit", "cloglog")):
            return True
        is_other_tweedie = self.power is not None and not self.is_compound_poisson
        return self.link.name == "log" and not (
            is_other_tweedie or self.statsmodels_name in ("Gaussian", "InverseGaussian")
        )

    def admits(self, eta: Vector, mu: Vector) -> bool:
        """Whether every linear predictor `eta`, and every mean `mu`, is valid."""
        inside = self.bounds[0] < mu.min() and mu.max() < self.bounds[1]
        return bool(inside and not (self.link.positive and eta.min() <= 0))

    def slope_over_variance(self, y: Vector, eta: Vector, mu: Vector) -> tuple[Vector, Vector]:
        """The slope of `mu` in `eta`, and that over the variance, which make up a row's weight and score for `y`."""
        slope = self.link.slope(eta, mu)
        ratio = slope / self.variance(mu)
        if self.is_binomial and (mu.min() <= EPSILON or mu.max() >= 1 - EPSILON):
            # The link stops a hair short of 0 and 1. Times the square of a far outlier, that hair would be information.
            is_certain = np.abs(y - mu) <= EPSILON
            ratio[is_certain] *= np.minimum((_CERTAIN / eta[is_certain]) ** 4, 1)
        return slope, ratio

    def log_density(self, y: Vector, mu: Vector, dispersion: float) -> Vector:
        """The log density of each `y` at its mean `mu`, under this `dispersion`."""
        assert self.saturated is not None
        return self.saturated(y, dispersion) - self.unit_deviance(y, mu) / (2 * dispersion)

    def loglik(self, y: Vector, means: Means, weights: Vector, trials: Vector, deviance: float) -> float:
        """R's log likelihood of a fit to `y` with this `deviance`; NaN for a quasi family.

        All `weights` must be positive. Only the binomial family reads the `means` and the numbers of `trials`.
        """
        if self.saturated is None:
            return np.nan
        if self.is_binomial:
            return _binomial_loglik(y, means, weights, trials, deviance)
        if self.is_gaussian:  # R takes its weights for precisions, and the other families' for counts of rows
            return float(np.log(weights).sum() - len(y) * (np.log(2 * np.pi * deviance / len(y)) + 1)) / 2
        if self.name == "poisson" and not np.allclose(y, np.round(y), _WHOLE, _WHOLE):
            return -np.inf  # a fraction has no probability
        dispersion = 1.0 if self.fixed_dispersion or self.known_theta else deviance / weights.sum()
        return float(weights @ self.saturated(y, dispersion) - deviance / (2 * dispersion))

    def to_statsmodels(self) -> "StatsmodelsFamily":
        """A new instance each time, because statsmodels' GLM changes the one it is given."""
        from statsmodels.genmod import families

        link = getattr(families.links, self.link.statsmodels_name)
        link = link() if self.link.power is None else link(self.link.power)
        shape = {} if self.power is None else {"var_power": self.power}
        if theta := self.theta or self.known_theta:
            shape = {"alpha": 1 / theta}
        return getattr(families, self.statsmodels_name)(link, check_link=False, **shape)

    @property
    def is_built_in(self) -> bool:
        """Whether the name and the link's name say all that there is to it."""
        from statlearn.solvers.shaped_families import family_named

        known = family_named(self.name)
        return known is not None and self.link.is_built_in and self == replace(known, link=self.link)

    def __reduce__(self) -> str | tuple[object, ...]:
        from statlearn.solvers.shaped_families import restored_family

        # A lambda cannot be pickled, so the families here travel by name.
        if self.theta is not None:
            return negative_binomial, (self.theta, self.link.name)
        return (restored_family, (self.name, self.link.name)) if self.is_built_in else object.__reduce__(self)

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


def _saturated_poisson(y: Vector, dispersion: float) -> Vector:
    def at(counts: Vector) -> Vector:
        return special.xlogy(counts, counts) - counts - special.gammaln(counts + 1)

    if y.min(initial=0) >= 0 and y.max(initial=0) < len(y) and np.array_equal(whole := y.astype(np.intp), y):
        return at(np.arange(whole.max() + 1.0))[whole]  # many rows share a few counts
    return at(y)


def _saturated_gamma(y: Vector, dispersion: float) -> Vector:
    shape = 1 / dispersion
    return shape * np.log(shape) - shape - special.gammaln(shape) - np.log(y)


_BINOMIAL = Family(
    "binomial",
    LINKS["logit"],
    ("logit", "probit", "cloglog", "cauchit", "log", "identity"),
    lambda mu: mu * (1 - mu),
    _binomial_deviance,
    lambda y, dispersion: special.xlogy(y, y) + special.xlogy(1 - y, 1 - y),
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
    _saturated_poisson,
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
        lambda y, dispersion: np.full(len(y), -np.log(2 * np.pi * dispersion) / 2),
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
        _saturated_gamma,
        lambda y, weights: y,
        "Gamma",
    ),
    Family(
        "inverse.gaussian",
        LINKS["1/mu^2"],
        ("1/mu^2", "inverse", "identity", "log", "sqrt"),
        lambda mu: mu**3,
        lambda y, mu: (y - mu) ** 2 / (y * mu**2),
        lambda y, dispersion: -np.log(2 * np.pi * dispersion * y**3) / 2,
        lambda y, weights: y,
        "InverseGaussian",
    ),
    replace(_BINOMIAL, name="quasibinomial", saturated=None, fixed_dispersion=False),
    replace(_POISSON, name="quasipoisson", saturated=None, fixed_dispersion=False),
]
FAMILIES = {family.name: family for family in _FAMILIES}


def find_family(family: str | Family, link: str | None = None) -> Family:
    """A family, or R's name for one, with its usual link unless another is named.

    >>> find_family("binomial", "probit")
    Family: binomial
    Link function: probit
    """
    if isinstance(family, str) and "(" in family:
        raise ValueError(f"family={family!r}: give the link apart, as in family='binomial', link='probit'.")
    if not isinstance(family, Family):
        one_of("family", family, FAMILIES)
        family = FAMILIES[family]
    if link is None:
        return family
    one_of(f"For the {family.name} family, link", link, family.links)
    return replace(family, link=find_link(link))


def negative_binomial(theta: float, link: str = "log") -> Family:
    """Counts with variance mu + mu^2 / theta."""

    def unit_deviance(y: Vector, mu: Vector) -> Vector:
        return 2 * (_y_log_ratio(y, mu) - (y + theta) * np.log1p((y - mu) / (mu + theta)))

    def saturated(y: Vector, dispersion: float) -> Vector:
        ways = -special.betaln(theta, y + 1) - np.log(y + theta)
        return ways - theta * np.log1p(y / theta) + special.xlogy(y, y / (y + theta))

    return replace(
        find_family("poisson", link),
        name=f"Negative Binomial({theta:.5g})",
        variance=lambda mu: mu + mu**2 / theta,
        unit_deviance=unit_deviance,
        saturated=saturated,
        statsmodels_name="NegativeBinomial",
        theta=theta,
    )


def kinds_of_model(family: Family, estimates_theta: bool) -> tuple[str, str | None]:
    """In words: a model's distribution and link, and those of any simpler model that lies on its boundary."""
    if estimates_theta:
        return f"negative binomial with the {family.link.name} link", f"poisson with the {family.link.name} link"
    return f"{family.name} with the {family.link.name} link", None
