"""The cumulative-link likelihood: a row's class says between which two thresholds a latent variable fell.

The parameters are the slopes on the orthonormalised columns, and then the thresholds in the units of the
orthonormalised intercept. The design's intercept only centres the other columns: the thresholds take its place.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.design import Design
from statlearn.solvers.links import Link
from statlearn.solvers.r_factor import RFactor

_TAIL = 1e-5  # a smaller probability is found through logarithms, since a difference of two would lose its digits
_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


class _Latent(NamedTuple):
    """A distribution with exact tails. A GLM's links stop short of 0 and 1, which lets a far outlier bias the fit."""

    cdf: Callable[[Vector], Vector]
    density: Callable[[Vector, Vector], Vector]  # from x and the cdf
    log_density_slope: Callable[[Vector, Vector], Vector]  # likewise
    log_cdf: Callable[[Vector], Vector]
    log_survival: Callable[[Vector], Vector]
    log_density: Callable[[Vector], Vector]


def _exp(x: Vector) -> Vector:
    return np.exp(np.minimum(x, 700))  # the most that stays finite


def _log_gumbel_tail(x: Vector) -> Vector:
    return np.where(x < -40, x, np.log(-np.expm1(-_exp(x))))  # there they agree to the last digit


def _cauchy_cdf(x: Vector) -> Vector:
    return np.arctan2(1, -x) / np.pi


_LATENTS = {
    "logit": _Latent(
        cdf=lambda x: 1 / (1 + _exp(-x)),
        density=lambda x, cdf: cdf * (1 - cdf),
        log_density_slope=lambda x, cdf: 1 - 2 * cdf,
        log_cdf=special.log_expit,
        log_survival=lambda x: special.log_expit(-x),
        log_density=lambda x: special.log_expit(x) + special.log_expit(-x),
    ),
    "probit": _Latent(
        cdf=special.ndtr,
        density=lambda x, cdf: np.exp(-(x**2) / 2 - _LOG_ROOT_TWO_PI),
        log_density_slope=lambda x, cdf: -x,
        log_cdf=special.log_ndtr,
        log_survival=lambda x: special.log_ndtr(-x),
        log_density=lambda x: -(x**2) / 2 - _LOG_ROOT_TWO_PI,
    ),
    "cloglog": _Latent(
        cdf=lambda x: -np.expm1(-_exp(x)),
        density=lambda x, cdf: np.exp(x - _exp(x)),
        log_density_slope=lambda x, cdf: 1 - _exp(x),
        log_cdf=_log_gumbel_tail,
        log_survival=lambda x: -_exp(x),
        log_density=lambda x: x - _exp(x),
    ),
    "loglog": _Latent(
        cdf=lambda x: np.exp(-_exp(-x)),
        density=lambda x, cdf: np.exp(-x - _exp(-x)),
        log_density_slope=lambda x, cdf: _exp(-x) - 1,
        log_cdf=lambda x: -_exp(-x),
        log_survival=lambda x: _log_gumbel_tail(-x),
        log_density=lambda x: -x - _exp(-x),
    ),
    "cauchit": _Latent(
        cdf=_cauchy_cdf,
        density=lambda x, cdf: 1 / (np.pi * (1 + x**2)),
        log_density_slope=lambda x, cdf: -2 * x / (1 + x**2),
        log_cdf=lambda x: np.log(_cauchy_cdf(x)),
        log_survival=lambda x: np.log(_cauchy_cdf(-x)),
        log_density=lambda x: -np.log(np.pi * (1 + x**2)),
    ),
}


class _Limit(NamedTuple):
    """The upper or lower end of each row's interval. The last class has no upper one, and the first no lower."""

    at: Vector
    exists: Mask
    cdf: Vector


class _Intervals:
    """Each row's probability of lying between its limits, and the derivatives of its logarithm in them."""

    def __init__(self, latent: _Latent, thresholds: Vector, eta: Vector, codes: Index) -> None:
        def limit(at: Vector, exists: Mask, beyond: float) -> _Limit:
            return _Limit(at, exists, np.where(exists, latent.cdf(at), beyond))

        padded = np.append(thresholds, 0)
        self.latent = latent
        self.upper = limit(padded[codes] - eta, codes < len(thresholds), 1)
        self.lower = limit(padded[codes - 1] - eta, codes > 0, 0)
        self.probability = self.upper.cdf - self.lower.cdf
        self.log_probability = np.log(self.probability)
        self.tail = np.flatnonzero(self.probability < _TAIL)
        if len(self.tail):
            self.log_probability[self.tail] = self._log_tail_probability()

    def _log_tail_probability(self) -> Vector:
        upper = self.upper
        lower = self.lower
        rows = self.tail

        def logged(function: Callable[[Vector], Vector], limit: _Limit, beyond: float) -> Vector:
            return np.where(limit.exists[rows], function(limit.at[rows]), beyond)

        is_high = lower.cdf[rows] > 0.5
        log_cdf, log_survival = self.latent.log_cdf, self.latent.log_survival
        larger = np.where(is_high, logged(log_survival, lower, 0), logged(log_cdf, upper, 0))
        smaller = np.where(is_high, logged(log_survival, upper, -np.inf), logged(log_cdf, lower, -np.inf))
        return larger + np.log(-np.expm1(smaller - larger))

    def _density_ratio(self, limit: _Limit) -> Vector:
        ratio = self.latent.density(limit.at, limit.cdf) / self.probability
        if len(self.tail):
            ratio[self.tail] = np.exp(self.latent.log_density(limit.at[self.tail]) - self.log_probability[self.tail])
        return np.where(limit.exists, ratio, 0)

    def scores(self) -> tuple[Vector, Vector]:
        """The derivatives in the upper limit and in the lower."""
        return self._density_ratio(self.upper), -self._density_ratio(self.lower)

    def information(self, upper_score: Vector, lower_score: Vector) -> tuple[Vector, Vector, Vector]:
        """Minus the second derivatives: in the upper limit, in the lower, and across the two."""
        slope = self.latent.log_density_slope
        return (
            upper_score * (upper_score - slope(self.upper.at, self.upper.cdf)),
            lower_score * (lower_score - slope(self.lower.at, self.lower.cdf)),
            upper_score * lower_score,
        )


@dataclass(frozen=True, eq=False)
class Ordinal:
    design: Design
    codes: Index
    classes: int
    weights: Vector
    r_factor: RFactor
    link: Link
    offset: Vector | None

    @property
    def _cuts(self) -> int:
        return self.classes - 1

    @property
    def _unit(self) -> float:
        """The value of the orthonormalised intercept."""
        return float(self.r_factor.root[0, 0])

    def start(self) -> Vector:
        """No slopes, and the thresholds that give each class its share."""
        shares = np.cumsum(np.bincount(self.codes, self.weights, self.classes))[:-1] / self.weights.sum()
        level = 0 if self.offset is None else np.average(self.offset, weights=self.weights)
        return np.append(np.zeros(self.r_factor.rank - 1), (self.link.link(shares) + level) / self._unit)

    def to_estimates(self, theta: Matrix) -> Matrix:
        """The slopes of the design's own columns and the thresholds, for a vector or for each column of a matrix."""
        beta = self.r_factor.root[:, 1:] @ theta[: -self._cuts]
        return np.concatenate([beta[1:], self._unit * theta[-self._cuts :] - beta[0]])

    def from_estimates(self, estimates: Vector) -> Vector:
        slopes = self.r_factor.factor[1:, 1:] @ estimates[: -self._cuts]
        return np.append(slopes, (estimates[-self._cuts :] + self.r_factor.root[0, 1:] @ slopes) / self._unit)

    def made_admissible(self, theta: Vector, start: Vector, held: Index) -> Vector:
        """Put the free thresholds in order about the held ones, spaced as they are in `start`."""
        cuts = np.sort(held[held >= self.design.p - 1]) - (self.design.p - 1)
        if not len(cuts):
            return theta
        before, now = start[-self._cuts :], theta[-self._cuts :]
        if not (np.diff(now[cuts]) > 0).all():
            raise ValueError("The thresholds must be held at values that increase.")
        return np.append(theta[: -self._cuts], before + np.interp(before, before[cuts], (now - before)[cuts]))

    def evaluate(self, theta: Vector) -> tuple[float, Callable[[], tuple[Vector, Matrix]]]:
        """The deviance, and a function that gives the gradient and the information."""
        intervals = self._intervals(*self._thresholds_and_predictor(theta))
        is_ordered = (np.diff(theta[-self._cuts :]) > 0).all()
        deviance = -2 * float(self.weights @ intervals.log_probability) if is_ordered else np.inf
        return deviance, lambda: self._derivatives(intervals)

    def _derivatives(self, intervals: _Intervals) -> tuple[Vector, Matrix]:
        codes = self.codes
        weights = self.weights
        unit = self._unit

        def by_class(values: Vector) -> Vector:
            return np.bincount(codes, values, self.classes)

        def by_threshold(as_upper: Vector, as_lower: Vector) -> Vector:
            return by_class(as_upper)[:-1] + by_class(as_lower)[1:]

        def by_slope(values: Vector) -> Vector:
            return -self.r_factor.orthonormal_score(self.design, values)[1:]

        upper_score, lower_score = intervals.scores()
        gradient = np.append(
            by_slope(weights * (upper_score + lower_score)),
            unit * by_threshold(weights * upper_score, weights * lower_score),
        )
        upper, lower, across = (weights * values for values in intervals.information(upper_score, lower_score))
        neighbours = by_class(across)[1:-1]
        thresholds = np.diag(by_threshold(upper, lower)) + np.diag(neighbours, 1) + np.diag(neighbours, -1)
        upper += across
        lower += across
        mixed = unit * np.array([by_slope(upper * (codes == j) + lower * (codes == j + 1)) for j in range(self._cuts)])
        slopes = self.r_factor.orthonormal_gram(self.design, np.maximum(upper + lower, 0))[1:, 1:]
        if self.link.name == "cauchit":  # its density is not log-concave, so a row's information can be negative
            slopes -= self.r_factor.orthonormal_gram(self.design, np.maximum(-upper - lower, 0))[1:, 1:]
        return gradient, np.block([[slopes, mixed.T], [mixed, unit**2 * thresholds]])

    def row_information(self, theta: Vector) -> Vector:
        """How much each row tells about its predictor."""
        intervals = self._intervals(*self._thresholds_and_predictor(theta))
        upper, lower, across = intervals.information(*intervals.scores())
        return self.weights * np.maximum(upper + lower + 2 * across, 0)

    def margins(self, direction: Vector) -> Matrix:
        """How far a direction moves each row's upper limit up, and its lower limit down."""
        thresholds, eta = self._thresholds_and_predictor(direction)
        padded = np.append(thresholds, 0)
        upward = np.where(self.codes < self._cuts, padded[self.codes] - eta, 0)
        downward = np.where(self.codes > 0, eta - padded[self.codes - 1], 0)
        return np.array([upward, downward])

    def rival_chances(self, theta: Vector) -> Matrix:
        """The probability beyond each of those limits."""
        intervals = self._intervals(*self._thresholds_and_predictor(theta))
        return np.array([np.exp(intervals.latent.log_survival(intervals.upper.at)), intervals.lower.cdf])

    def scores(self, estimates: Vector) -> Matrix:
        """Each row's weighted gradient of the log likelihood in the estimates."""
        columns = self.design.dense()[:, 1:]
        upper, lower = self._intervals(estimates[-self._cuts :], columns @ estimates[: -self._cuts]).scores()
        cuts, codes = np.arange(self._cuts), self.codes[:, None]
        thresholds = upper[:, None] * (codes == cuts) + lower[:, None] * (codes == cuts + 1)
        scores = np.hstack([-(upper + lower)[:, None] * columns, thresholds])
        return np.where(self.weights[:, None] > 0, self.weights[:, None] * scores, 0)

    def _thresholds_and_predictor(self, theta: Vector) -> tuple[Vector, Vector]:
        return self._unit * theta[-self._cuts :], self.design.dot(self.r_factor.root[:, 1:] @ theta[: -self._cuts])

    def _intervals(self, thresholds: Vector, eta: Vector) -> _Intervals:
        eta = eta if self.offset is None else eta + self.offset
        return _Intervals(_LATENTS[self.link.name], thresholds, eta, self.codes)
