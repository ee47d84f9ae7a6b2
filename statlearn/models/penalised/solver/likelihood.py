"""A family's loss as the solver needs it: for many fits at once, and exact however far a row's predictor runs.

Predictors are fits x classes x rows, and responses classes x rows. Only the multinomial has several classes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.solvers.families import Family, find_family
from statlearn.solvers.row_likelihood import RowLikelihood

SolverFamily: TypeAlias = str | Family  # one of these names, which have losses of their own, or any other family
FAMILY_NAMES = ("gaussian", "binomial", "poisson", "multinomial", "cox")

_LARGEST_EXPONENT = 600  # leaves room to sum, and to multiply by a weight of zero
_LEAST_VARIANCE = 1e-40  # a coefficient with no curvature at all could never move again
_LEAST_CURVATURE_SHARE = 0.01  # of a row's expected curvature, for where its own is less or negative
INVALID_LOSS = 1e100  # of a row whose mean the family does not admit. Unlike infinity, a weight of zero cancels it.


class Likelihood(Protocol):
    def link(self, mu: Matrix) -> Matrix:
        """The predictors that give these means."""

    def means(self, eta: Matrix) -> Matrix:
        """For predictions."""

    def evaluate(self, eta: Matrix, y: Matrix) -> tuple[Matrix, Matrix]:
        """Each row's loss, fits x rows, and the means. The loss is half the deviance, plus `saturated`."""

    def saturated(self, y: Matrix) -> Vector:
        """The least loss that each row can have."""

    def residuals(self, eta: Matrix, y: Matrix, mu: Matrix) -> Matrix:
        """Minus the loss's slope in eta."""

    def curvature(self, eta: Matrix, y: Matrix, mu: Matrix) -> Matrix:
        """The loss's second derivative in eta. For the multinomial that is diag(this) - mu mu'."""


@dataclass(frozen=True)
class Canonical:
    """A family with its canonical link, for which the loss is b(eta) - y eta and the mean is b'(eta).

    The solver takes both from the cumulant function b, with one exponential. The family's own deviance goes by way of
    a mean that is kept off the edge of its range, so it costs twice as much and is flat where an outlier may lie.
    """

    family: Family

    def link(self, mu: Matrix) -> Matrix:
        return self.family.link.link(mu)

    def means(self, eta: Matrix) -> Matrix:
        return self.family.link.inverse(eta)

    def evaluate(self, eta: Matrix, y: Matrix) -> tuple[Matrix, Matrix]:
        if self.family.name == "gaussian":  # the textbook's form would cancel
            return self.family.unit_deviance(y, eta)[..., 0, :] / 2, eta
        capped = np.minimum(eta, _LARGEST_EXPONENT)
        cumulant = mu = np.exp(capped)
        if self.family.is_binomial:
            cumulant = mu + 1
            mu /= cumulant
            np.log(cumulant, out=cumulant)
        loss = np.subtract(cumulant, np.multiply(capped, y, out=capped), out=capped)
        if eta.max(initial=0) > _LARGEST_EXPONENT:  # from there it goes on in a straight line
            loss += (mu - y) * np.maximum(eta - _LARGEST_EXPONENT, 0)
        return loss[..., 0, :], mu

    def saturated(self, y: Matrix) -> Vector:
        loss, mu = self.evaluate(np.zeros_like(y), y)
        return loss - self.family.unit_deviance(y, mu)[0] / 2

    def residuals(self, eta: Matrix, y: Matrix, mu: Matrix) -> Matrix:
        return y - mu

    def curvature(self, eta: Matrix, y: Matrix, mu: Matrix) -> Matrix:
        return np.maximum(self.family.variance(mu), _LEAST_VARIANCE)


@dataclass(frozen=True)
class AnyFamily:
    """Any family and link, for which the loss is half the deviance."""

    family: Family

    @np.errstate(all="ignore")
    def link(self, mu: Matrix) -> Matrix:
        return self.family.link.link(mu)

    @np.errstate(all="ignore")
    def means(self, eta: Matrix) -> Matrix:
        return self.family.link.inverse(eta)

    @np.errstate(all="ignore")
    def evaluate(self, eta: Matrix, y: Matrix) -> tuple[Matrix, Matrix]:
        mu, (low, high) = self.means(eta), self.family.bounds
        is_valid = (low < mu) & (mu < high)
        if self.family.link.positive:
            is_valid &= eta > 0
        loss = np.where(is_valid, np.fmin(self.family.unit_deviance(y, mu) / 2, INVALID_LOSS), INVALID_LOSS)
        return loss[..., 0, :], np.where(loss < INVALID_LOSS, mu, np.nan)

    def saturated(self, y: Matrix) -> Vector:
        return np.zeros(y.shape[-1])

    @np.errstate(all="ignore")
    def residuals(self, eta: Matrix, y: Matrix, mu: Matrix) -> Matrix:
        scores = (y - mu) * self.family.link.slope(eta, mu) / self.family.variance(mu)
        return np.where(np.isfinite(scores), scores, 0)

    @np.errstate(all="ignore")
    def curvature(self, eta: Matrix, y: Matrix, mu: Matrix) -> Matrix:
        found = self.family.link.slope(eta, mu) ** 2 / self.family.variance(mu)
        if not self.family.is_canonical:  # the solver's test of a last step counts on Newton's convergence
            observed = RowLikelihood(self.family, y, None).information(eta, mu, False)[0]
            found = np.fmax(observed, _LEAST_CURVATURE_SHARE * found)
        return np.where(np.isfinite(found) & (found > 0), found, _LEAST_VARIANCE)


class RelativeRisk(Canonical):
    """Given its baseline, Cox's likelihood is Poisson's. The models in cox_models.py do the fitting."""

    @np.errstate(over="ignore")
    def means(self, eta: Matrix) -> Matrix:
        return np.exp(eta)


class Multinomial:
    """A predictor for every class, as in glmnet, where the penalty settles their common level."""

    def link(self, mu: Matrix) -> Matrix:
        return np.log(mu)

    def means(self, eta: Matrix) -> Matrix:
        mu = np.exp(eta - eta.max(axis=-2, keepdims=True))
        return np.divide(mu, mu.sum(axis=-2, keepdims=True), out=mu)

    def evaluate(self, eta: Matrix, y: Matrix) -> tuple[Matrix, Matrix]:
        below = eta - eta.max(axis=-2, keepdims=True)
        mu = np.exp(below)
        total = mu.sum(axis=-2, keepdims=True)
        mu /= total
        below *= y
        return np.log(total[..., 0, :]) - below.sum(axis=-2), mu

    def saturated(self, y: Matrix) -> Vector:
        return np.zeros(y.shape[-1])

    def residuals(self, eta: Matrix, y: Matrix, mu: Matrix) -> Matrix:
        return y - mu

    def curvature(self, eta: Matrix, y: Matrix, mu: Matrix) -> Matrix:
        return mu


def class_contrast_gram(classes: int, gram_of_pair: Callable[[int, int], Matrix]) -> Matrix:
    """The quadratic form that sums, over pairs of classes, each pair's form in the difference of their coefficients."""
    total = None
    for first in range(classes):
        for second in range(first):
            gram = gram_of_pair(first, second)
            if total is None:
                total = np.zeros((*gram.shape[:-2], classes, gram.shape[-1], classes, gram.shape[-1]))
            total[..., first, :, second, :] = total[..., second, :, first, :] = -gram
            total[..., first, :, first, :] += gram
            total[..., second, :, second, :] += gram
    assert total is not None
    side = classes * total.shape[-1]
    return total.reshape(*total.shape[:-4], side, side)


def response_kind(family: SolverFamily) -> str:
    """The name of the solver's own family whose responses are like this one's: events, counts or measurements."""
    if isinstance(family, str):
        return family
    return "binomial" if family.is_binomial else "poisson" if family.is_count else "gaussian"


def glm_family(name: SolverFamily) -> Family | None:
    """The multinomial and Cox's model are no `Family`."""
    return None if name in ("multinomial", "cox") else find_family(name)


def likelihood_of(name: SolverFamily) -> Likelihood:
    if isinstance(name, Family):
        return AnyFamily(name)
    if name == "cox":
        return RelativeRisk(find_family("poisson"))
    family = glm_family(name)
    return Multinomial() if family is None else Canonical(family)
