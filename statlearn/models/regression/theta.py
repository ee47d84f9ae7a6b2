"""Negative binomial regression: the coefficients and theta in turn, which are nearly independent."""

from dataclasses import replace

import numpy as np
from scipy import special

from statlearn.base.arrays import Vector
from statlearn.solvers.families import negative_binomial
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.irls import fit_glm, refit

LARGEST_THETA = 1e7  # beyond it, the distribution is Poisson's to within rounding
_MOST_ROUNDS = 100


def theta_derivatives(y: Vector, mu: Vector, weights: Vector | None, theta: float) -> tuple[float, float]:
    """The score and the observed information."""
    weights = np.ones(len(y)) if weights is None else weights
    tabled = y.max() < len(y) and not (y % 1).any()
    counts, shares = (np.arange(y.max() + 1), np.bincount(y.astype(np.intp), weights)) if tabled else (y, weights)
    gap = (mu - y) / (mu + theta)
    score = shares @ (special.digamma(counts + theta) - special.digamma(theta)) + weights @ (gap - np.log1p(mu / theta))
    trigammas = special.zeta(2, theta) - special.zeta(2, counts + theta)
    return float(score), float(shares @ trigammas + weights @ ((gap - mu / theta) / (mu + theta)))


def _best_theta(y: Vector, mu: Vector, weights: Vector | None, theta: float | None) -> float:
    excess = np.average((y - mu) ** 2 - y, weights=weights)  # the score for 1 / theta, at zero
    if excess <= 0:
        return LARGEST_THETA
    theta = theta or float(np.average(mu**2, weights=weights) / excess)
    for _ in range(_MOST_ROUNDS):
        score, information = theta_derivatives(y, mu, weights, theta)
        curvature = information * theta - score  # on the log scale, over theta
        step = float(np.clip(score / curvature, -1, 1)) if curvature > 0 else np.sign(score)
        theta = min(theta * np.exp(step), LARGEST_THETA)
        if abs(step) < 1e-7 or theta == LARGEST_THETA:
            break
    return float(theta)


def fit_negative_binomial(problem: Problem, tol: float) -> tuple[Problem, Solution]:
    """From a Poisson problem to the same under the best theta, and its solution."""
    solution, theta, steps, link = fit_glm(problem, tol), None, 0, problem.family.link
    for _ in range(_MOST_ROUNDS):
        last, steps = theta, steps + solution.iterations
        theta = _best_theta(problem.y, link.inverse(problem.predictor(solution.beta)), problem.weights, theta)
        if last is not None and abs(np.log(theta / last)) < 1e-7:
            return problem, replace(solution, iterations=steps)
        problem = replace(problem, family=negative_binomial(theta, link.name))
        solution = refit(problem, solution.beta if solution.converged else None, tol)
    return problem, replace(solution, converged=False)
