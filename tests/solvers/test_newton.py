"""The Newton driver, and the objectives of GLMs and of theta."""

import operator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pytest
from scipy import optimize, stats

from statlearn.design import Design
from statlearn.models.regression.theta import LARGEST_THETA, fit_negative_binomial
from statlearn.solvers.families import Family, find_family
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.irls import fit_glm, null_deviance, refit
from statlearn.solvers.newton import Objective, Point, Quadratic, minimise
from statlearn.solvers.r_factor import Size


@dataclass
class Curve(Objective):
    """A function of one parameter, from minus the log likelihood and its two derivatives."""

    derivatives: object
    lowest: float = -np.inf

    def evaluate(self, at):
        value, slope, curvature = self.derivatives(at[0])
        deviance = 2 * value if at[0] > self.lowest else np.inf
        return Point(deviance, lambda: Quadratic.of(at, np.array([-slope]), np.array([[curvature]])))

    def minimum(self, start, maxit=100):
        return minimise(self, self.evaluate(np.array([start])), maxit)


def hyperbola(x):
    return np.hypot(1, x), x / np.hypot(1, x), np.hypot(1, x) ** -3


def test_step_halving_converges_where_plain_newton_diverges():
    found = Curve(hyperbola).minimum(30.0)
    assert found.converged
    assert found.estimate == pytest.approx(0, abs=1e-12)


def test_a_start_where_the_objective_is_not_convex_still_goes_downhill():
    found = Curve(lambda x: (np.log1p(x**2), 2 * x / (1 + x**2), 2 * (1 - x**2) / (1 + x**2) ** 2)).minimum(3.0)
    assert found.estimate == pytest.approx(0, abs=1e-12)


def test_a_minimum_beyond_the_admissible_parameters_ends_on_their_boundary():
    found = Curve(hyperbola, lowest=0.5).minimum(3.0)
    assert found.on_boundary
    assert found.estimate == pytest.approx(0.5)


def test_a_search_that_is_cut_short_has_not_converged():
    found = Curve(hyperbola).minimum(30.0, maxit=1)
    assert (found.iterations, found.converged) == (1, False)


def test_acceleration_mends_an_information_that_is_only_approximate():
    plain, accelerated = (Curve(lambda x: (100 + x**2 / 2, x, 15.0)) for _ in range(2))
    accelerated.is_exact = False
    assert accelerated.minimum(0.1).iterations < 5 < 50 < plain.minimum(0.1).iterations


def problem_of(columns, y, *family):
    design = Design.of(np.column_stack([np.ones(len(y)), columns]), True)
    return Problem(design, np.array(y, float), find_family(*family))


@dataclass(frozen=True)
class InParts:
    """No more than the protocol."""

    parts: list[Problem]
    size: Size
    family: Family
    total_weight: float
    has_offset: bool

    def pooled(self, measure, join=operator.add):
        return reduce(join, map(measure, self.parts))

    def changed(self, change, columns):
        return replace(self, parts=list(map(change, self.parts)), size=self.size._replace(p=columns))


@pytest.mark.parametrize("link", ["log", "sqrt"])
def test_rows_in_parts_give_the_fit_of_rows_in_memory(link):
    rng = np.random.default_rng(0)
    x = rng.normal(size=90)
    whole = problem_of(np.column_stack([x, 2 * x]), rng.poisson(np.exp(2 + x / 3)), "poisson", link)
    whole = replace(whole, offset=rng.random(90) / 5)
    parts = [whole.take(slice(first, first + 30)) for first in (0, 30, 60)]
    in_parts = InParts(parts, Size(90, 3, False), whole.family, 90.0, True)
    np.testing.assert_allclose(refit(in_parts).beta, refit(whole).beta, rtol=1e-9)
    assert null_deviance(in_parts, True) == pytest.approx(null_deviance(whole, True), rel=1e-12)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_a_glm_is_called_separated_exactly_when_a_linear_program_finds_a_direction(link):
    verdicts = []
    for seed in [*range(40), 162, 230]:
        rng = np.random.default_rng(seed)
        n = rng.integers(12, 80)
        columns = np.column_stack([rng.normal(size=n).round(seed % 2 * 5), np.arange(n) < rng.integers(1, 9)])
        y = columns[:, 0] * rng.choice([1, 4, 30]) + rng.logistic(size=n) > 0
        problem = problem_of(columns, y, "binomial", link)
        margins = problem.design.dense() * (2 * problem.y - 1)[:, None]
        verdicts.append(optimize.linprog(-margins.sum(axis=0), -margins, np.zeros(n), bounds=(-1, 1)).fun < -1e-6)
        found = fit_glm(problem)
        assert (found.separating_direction is not None) == verdicts[-1] != found.converged, seed
    assert 0 < sum(verdicts) < len(verdicts)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_a_sentinel_in_its_expected_class_is_not_separation(link):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    y = x + rng.logistic(size=300) > 0
    found = fit_glm(problem_of(np.append(x, 99_999_999), np.append(y, 1), "binomial", link))
    assert found.converged
    np.testing.assert_allclose(found.beta, fit_glm(problem_of(x, y, "binomial", link)).beta, rtol=1e-6)


@pytest.mark.parametrize(("theta", "mean"), [(0.05, 3), (2, 0.3), (2, 1e6), (300, 100)])
def test_theta_maximises_the_likelihood(theta, mean):
    rng = np.random.default_rng(1)
    x = rng.normal(size=400)
    y = rng.negative_binomial(theta, theta / (theta + mean * np.exp(x / 2)))
    weights = rng.integers(0, 3, 400).astype(float)
    problem, solution = fit_negative_binomial(replace(problem_of(x, y, "poisson"), weights=weights), 1e-11)
    mu = np.exp(problem.predictor(solution.beta))

    def loglik(factor):
        size = problem.family.theta * factor
        return weights @ stats.nbinom.logpmf(y, size, size / (size + mu))

    assert solution.converged
    assert loglik(1) > max(loglik(0.9999), loglik(1.0001))


def test_counts_that_vary_less_than_poissons_have_the_largest_theta():
    problem = problem_of(np.arange(20), [3, 4] * 10, "poisson")
    assert fit_negative_binomial(problem, 1e-11)[0].family.theta == LARGEST_THETA
