"""The families that take an argument. Each one's name holds that argument exactly, so the name restores it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Literal, cast

import numpy as np

from statlearn.base.arguments import finite, positive, public
from statlearn.base.arrays import Vector
from statlearn.base.errors import one_of
from statlearn.solvers import families
from statlearn.solvers.families import FAMILIES, Family, find_family
from statlearn.solvers.links import LINKS, LinkName, exact_text, find_link, power_link

Variance = Literal["constant", "mu(1-mu)", "mu", "mu^2", "mu^3"]

_WITH_VARIANCE = {
    "constant": "gaussian",
    "mu(1-mu)": "binomial",
    "mu": "poisson",
    "mu^2": "Gamma",
    "mu^3": "inverse.gaussian",
}
_WITH_POWER = {0.0: "gaussian", 1.0: "poisson", 2.0: "Gamma", 3.0: "inverse.gaussian"}


def _power_deviance(power: float, y: Vector, mu: Vector) -> Vector:
    """Twice the integral of (y - t) / t^power from mu to y, written in y / mu so that little cancels."""
    ratio = y / mu
    logs = np.log(np.where(ratio > 0, ratio, 1))
    first = ratio * np.expm1((1 - power) * logs) / (1 - power)
    second = np.where(ratio > 0, np.expm1((2 - power) * logs), -1) / (2 - power)
    return 2 * mu ** (2 - power) * (first - second)


def _tweedie(power: float) -> Family:
    if power in _WITH_POWER:
        like = FAMILIES[_WITH_POWER[power]]
    else:
        like = replace(
            FAMILIES["poisson"],
            variance=lambda mu: mu**power,
            unit_deviance=partial(_power_deviance, power),
            start=lambda y, weights: np.where(y > 0, y, y.mean() / 10 or 0.1),
            statsmodels_name="Tweedie",
            power=power,
        )
    links = tuple(dict.fromkeys([power_link(1 - power).name, "log", "identity", "sqrt", "inverse", "1/mu^2"]))
    return replace(like, name=f"Tweedie({exact_text(power)})", links=links, saturated=None, fixed_dispersion=False)


def _known_theta(theta: float) -> Family:
    name = f"Negative Binomial({exact_text(theta)})"
    return replace(families.negative_binomial(theta), name=name, theta=None, known_theta=theta, fixed_dispersion=False)


def _quasi(variance: str) -> Family:
    like = FAMILIES[_WITH_VARIANCE[variance]]
    links = tuple(dict.fromkeys([*like.links, *LINKS]))
    return replace(like, name=f"quasi({variance})", links=links, saturated=None, fixed_dispersion=False)


_MAKERS: dict[str, Callable[[str], Family]] = {
    "Tweedie": lambda argument: _tweedie(float(argument)),
    "Negative Binomial": lambda argument: _known_theta(float(argument)),
    "quasi": _quasi,
}


@cache  # so that families of the same name are equal
def family_named(name: str) -> Family | None:
    """With any link. None for a user's own."""
    kind, _, argument = name.removesuffix(")").partition("(")
    try:
        return _MAKERS[kind](argument) if kind in _MAKERS else FAMILIES.get(name)
    except (KeyError, ValueError):
        return None


def restored_family(name: str, link: str) -> Family:
    """The family that has this name, with this link.

    >>> restored_family("Tweedie(1.5)", "log").variance(4.0)
    8.0
    """
    family = None if name in FAMILIES else family_named(name)
    return find_family(name, link) if family is None else replace(family, link=find_link(link))


def with_theta_known(family: Family) -> Family:
    """A fitted negative binomial's family, for a model that does not estimate theta again. Any other stays as it is."""
    return family if family.theta is None else negative_binomial(family.theta, cast(LinkName, family.link.name))


@public
def tweedie(var_power: float = 0, link_power: float | None = None) -> Family:
    """The family whose variance is a power of the mean. R: ``statmod::tweedie``; in a `gam`, ``mgcv::Tweedie``.

    Parameters
    ----------
    var_power : float
        Between 1 and 2 it suits amounts with exact zeros, such as claims. From 2 up the response must be positive.
    link_power : float, optional
        The link is this power of the mean, and 0 is the log. By default ``1 - var_power``, the canonical link.

    Returns
    -------
    Family
        For the `family` of `glm`, `glmnet`, `cv_glmnet`, `gam` and `feglm`.

    Examples
    --------
    >>> tweedie(1.5, link_power=0)
    Family: Tweedie(1.5)
    Link function: log
    """
    power = positive("var_power", var_power, or_zero=True)
    link = power_link(1 - power if link_power is None else finite("link_power", link_power))
    return restored_family(f"Tweedie({exact_text(power)})", link.name)


@public
def negative_binomial(theta: float, link: LinkName = "log") -> Family:
    """The family of counts with variance ``mu + mu^2 / theta``, for a known theta. R: ``MASS::negative.binomial``.

    As in R, `glm` also estimates a dispersion, and `gam` takes it to be 1. `glm_nb` estimates theta.

    Parameters
    ----------
    theta : float
        The smaller it is, the more the counts vary beyond Poisson's.
    link : {"log", "identity", "sqrt", "inverse"}
        The function of the mean that is linear.

    Returns
    -------
    Family
        For the `family` of `glm`, `glmnet`, `cv_glmnet`, `gam` and `feglm`.

    Examples
    --------
    >>> negative_binomial(2)
    Family: Negative Binomial(2)
    Link function: log
    """
    one_of("For the negative binomial family, link", link, FAMILIES["poisson"].links)
    return restored_family(f"Negative Binomial({exact_text(positive('theta', theta))})", link)


@public
def quasi(link: LinkName = "identity", variance: Variance = "constant") -> Family:
    """A link and a variance function, with no distribution and so no likelihood. R: ``stats::quasi``.

    Parameters
    ----------
    link : str
        Any that `glm` knows, such as "log" or "logit".
    variance : {"constant", "mu(1-mu)", "mu", "mu^2", "mu^3"}
        How the variance depends on the mean, up to the dispersion. The last two need a positive response.

    Returns
    -------
    Family
        For the `family` of `glm`, `glmnet`, `cv_glmnet`, `gam` and `feglm`.

    Examples
    --------
    >>> quasi("log", "mu^2")
    Family: quasi(mu^2)
    Link function: log
    """
    one_of("link", link, LINKS)
    one_of("variance", variance, _WITH_VARIANCE)
    return restored_family(f"quasi({variance})", link)
