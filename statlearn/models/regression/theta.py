"""Negative binomial regression: the coefficients and theta in turn, which are nearly independent."""

from dataclasses import replace

import numpy as np
from scipy import special

from statlearn.base.arrays import Vector
from statlearn.solvers.families import negative_binomial
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.irls import fit_glm, refit
from statlearn.solvers.newton import Objective, Point, Quadratic, minimise

LARGEST_THETA = 1e7  # beyond it, the distribution is Poisson's to within rounding
_MOST_ROUNDS = 100
_SETTLED = 1e-7  # a round's change in log theta
_LONGEST_STEP = 1.0  # in log theta, since the likelihood is far from quadratic


class _LogTheta(Objective):
    """Minus twice the log likelihood at given means, but for a constant, as a function of log theta."""

    def __init__(self, y: Vector, mu: Vector, weights: Vector | None) -> None:
        self.y = y
        self.mu = mu
        self.weights = np.ones(len(y)) if weights is None else weights
        self.floor = float(self.weights.sum())
        self.events = float(self.weights @ y)
        # The gamma functions are dear, so they are taken once for each distinct count where that is quicker.
        self.counts, self.frequencies = y, self.weights
        if y.max() < len(y) and (y == np.floor(y)).all():
            self.counts = np.arange(y.max() + 1)
            self.frequencies = np.bincount(y.astype(np.intp), self.weights)

    def evaluate(self, at: Vector) -> Point:
        theta = float(np.exp(at[0]))
        log_ratio = np.log1p(self.mu / theta)
        ways = -special.betaln(theta, self.counts + 1) - np.log(self.counts + theta)
        loglik = self.frequencies @ ways - self.events * at[0] - self.weights @ ((self.y + theta) * log_ratio)
        return Point(-2 * float(loglik), lambda: _bounded_step(at, *self.derivatives(theta, log_ratio)))

    def derivatives(self, theta: float, log_ratio: Vector) -> tuple[float, float]:
        """The score and the observed information in theta itself, given log(1 + mu / theta)."""
        mu = self.mu
        gap = (mu - self.y) / (mu + theta)
        digammas = special.digamma(self.counts + theta) - special.digamma(theta)
        trigammas = special.zeta(2, theta) - special.zeta(2, self.counts + theta)
        score = self.frequencies @ digammas + self.weights @ (gap - log_ratio)
        information = self.frequencies @ trigammas + self.weights @ ((gap - mu / theta) / (mu + theta))
        return float(score), float(information)


def _bounded_step(log_theta: Vector, score: float, information: float) -> Quadratic:
    """Newton's step in log theta, or the longest step uphill where the likelihood is not concave."""
    theta = np.exp(log_theta[0])
    gradient = theta * score
    curvature = max(theta**2 * information - gradient, abs(gradient) / _LONGEST_STEP, np.finfo(float).tiny)
    step = min(gradient / curvature, np.log(LARGEST_THETA) - log_theta[0])
    return Quadratic(log_theta, np.array([step]), float(gradient * step), np.sqrt([[curvature]]))


def theta_derivatives(y: Vector, mu: Vector, weights: Vector | None, theta: float) -> tuple[float, float]:
    """The score and the observed information."""
    return _LogTheta(y, mu, weights).derivatives(theta, np.log1p(mu / theta))


def _best_theta(y: Vector, mu: Vector, weights: Vector | None, start: float | None) -> float:
    excess = np.average((y - mu) ** 2 - y, weights=weights)  # the score for 1 / theta, at zero
    if excess <= 0:
        return LARGEST_THETA
    if start is None or start == LARGEST_THETA:
        start = min(float(np.average(mu**2, weights=weights) / excess), LARGEST_THETA)
    objective = _LogTheta(y, mu, weights)
    log_theta = minimise(objective, objective.evaluate(np.log([start]))).estimate[0]
    return LARGEST_THETA if log_theta > np.log(LARGEST_THETA) - _SETTLED else float(np.exp(log_theta))


def fit_negative_binomial(problem: Problem, tol: float, start: Vector | None = None) -> tuple[Problem, Solution]:
    """From a Poisson problem to the same under the best theta, and its solution."""
    link = problem.family.link
    used = problem.weighted_rows()
    solution = fit_glm(used, tol, start=start)
    steps = 0
    last = None
    for _ in range(_MOST_ROUNDS):
        steps += solution.iterations
        theta = _best_theta(used.y, link.inverse(used.predictor(solution.beta)), used.weights, last)
        if last is not None and abs(np.log(theta / last)) < _SETTLED:
            return problem, replace(solution, iterations=steps)
        problem = replace(problem, family=negative_binomial(theta, link.name))
        solution = refit(replace(used, family=problem.family), solution.beta if solution.converged else None, tol)
        last = theta
    return problem, replace(solution, converged=False)
