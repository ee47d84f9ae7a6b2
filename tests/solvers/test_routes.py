"""Each route that size chooses gives the plain route's answer, beside outliers, far origins and rare levels."""

from dataclasses import replace

import numpy as np
import pytest

import statlearn as sl
from statlearn.design import Design
from statlearn.solvers.batched_irls import batched_irls
from statlearn.solvers.families import find_family
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.irls import fit_glm, refit
from statlearn.solvers.least_squares import least_squares

PLANTS = ["outlier", "contrary outlier", "twin outliers", "origin", "rare level", "near alias", "alias", "scales"]
FAMILIES = [("binomial", "logit"), ("binomial", "probit"), ("poisson", "log"), ("Gamma", "log")]
SEEDS = range(4)
every_plant = pytest.mark.parametrize("plant", PLANTS)
every_family = pytest.mark.parametrize("family", FAMILIES, ids="-".join)

ROUTES = {
    "qr": {"r_factor._INFLATION_SMALL": 0},
    "small": {},
    "tall": {"design.SMALL_CELLS": -1, "least_squares._PRECISE_CELLS": 0},
    "wide": {"design.SMALL_CELLS": -1, "least_squares._PRECISE_CELLS": 0, "least_squares._PRECISE_COLUMNS": 0},
    "huge": {"design.SMALL_CELLS": -1, "least_squares._PRECISE_CELLS": 0, "r_factor._HUGE_OPERATIONS": 0},
    "sampled": {"design.SMALL_CELLS": -1, "irls._SAMPLE_ROWS_PER_COLUMN": 1, "irls._LEAST_SAMPLE": 120},
}


def by_route(route, solve, problem):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ROUTES[route].items():
            patch.setattr(f"statlearn.{'design' if name.startswith('design') else 'solvers'}.{name}", value)
        return solve(replace(problem, design=replace(problem.design)))  # with nothing cached by another route


def planted(plant, family, seed, n=1000):
    rng = np.random.default_rng(seed)
    family = find_family(*family)
    x = rng.normal(size=(n, 3))
    mu = family.link.inverse(0.3 - 0.6 * x[:, 0] + 0.3 * x[:, 1])
    draws = {
        "gaussian": lambda: mu + rng.normal(size=n),
        "binomial": lambda: 1.0 * (rng.random(n) < mu),
        "poisson": lambda: 1.0 * rng.poisson(mu),
        "Gamma": lambda: mu * rng.gamma(5, 1 / 5, n),
    }
    y = draws[family.name]()
    row, far = rng.integers(n - 2), rng.choice([99, 9999, 999_999, 99_999_999])
    if "outlier" in plant:
        x[row, : 1 + (plant == "twin outliers")] = far
        if family.is_count:
            y[row] = plant == "contrary outlier"
    elif plant == "origin":
        x[:, 0] += min(far, 999_999)
    elif plant == "rare level":
        x[:, 2] = np.isin(np.arange(n), [row, row + 1])
        y[row : row + 2] = [1, 0] if family.is_count else y[:2]
    elif plant == "near alias":
        x[:, 2] = x[:, 0] + x[:, 2] / min(far, 999_999)
    elif plant == "alias":
        x[row, 0] = far
        x[:, 2] = x[:, 0] - 2 * x[:, 1]
    else:
        x *= [1e-9, 1e9, 1]
    weights = rng.integers(1, 4, n).astype(float) if seed % 2 else None
    return Problem(Design.of(np.column_stack([np.ones(n), x]), True), y, family, weights)


def assert_same(found, plain, seed):
    np.testing.assert_array_equal(found.r_factor.kept, plain.r_factor.kept, f"seed {seed}")
    kept = plain.r_factor.kept
    errors, plain_errors = (np.linalg.norm(fit.r_factor.root[kept], axis=1) for fit in (found, plain))
    np.testing.assert_allclose((found.beta - plain.beta)[kept] / plain_errors, 0, atol=1e-6, err_msg=f"seed {seed}")
    np.testing.assert_allclose(errors, plain_errors, rtol=1e-6, err_msg=f"seed {seed}")


@every_plant
@pytest.mark.parametrize("route", ["small", "tall", "wide", "huge"])
def test_least_squares_is_the_same_by_every_route(plant, route):
    def solve(problem):
        return least_squares(problem.design, problem.y, problem.weights)

    for seed in SEEDS:
        problem = planted(plant, ("gaussian",), seed)
        found, plain = by_route(route, solve, problem), by_route("qr", solve, problem)
        assert_same(found, plain, seed)
        assert found.rss == pytest.approx(plain.rss, rel=1e-9)


@every_plant
@every_family
@pytest.mark.parametrize("route", ["small", "tall", "huge", "sampled"])
def test_a_glm_is_the_same_by_every_route(plant, family, route):
    for seed in SEEDS:
        problem = planted(plant, family, seed)
        found, plain = by_route(route, fit_glm, problem), by_route("qr", fit_glm, problem)
        assert (found.converged, plain.converged) == (True, True), seed
        assert_same(found, plain, seed)
        assert found.deviance == pytest.approx(plain.deviance, rel=1e-9)


def test_the_sampled_route_does_start_from_a_sample():
    problem = planted("scales", FAMILIES[2], 0)
    assert by_route("sampled", fit_glm, problem).iterations < by_route("tall", fit_glm, problem).iterations


@every_plant
@every_family
def test_what_batched_irls_calls_converged_is_the_refit(plant, family):
    finished = 0
    for seed in SEEDS:
        problem = planted(plant, family, seed)
        whole, n = fit_glm(problem), len(problem.y)
        columns = problem.design.dot(whole.r_factor.root)
        counts = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), 6)
        informations = (columns.T * (counts * problem.working_weights(whole.beta))[:, None]) @ columns
        sound = np.linalg.eigvalsh(informations)[:, 0] > 0.05
        counts, inverses = counts[sound], np.linalg.inv(informations[sound])
        starts = np.tile(whole.r_factor.factor @ whole.beta, (len(counts), 1))
        betas, deviances, converged = batched_irls(problem, columns, starts, inverses, 1e-17, counts)
        for beta, deviance, own in zip(betas[converged], deviances[converged], counts[converged], strict=True):
            plain = refit(replace(problem, weights=own * (1.0 if problem.weights is None else problem.weights)))
            assert_same(replace(plain, beta=whole.r_factor.root @ beta), plain, seed)
            assert deviance == pytest.approx(plain.deviance, rel=1e-9)
        finished += converged.sum()
    assert finished


@pytest.mark.parametrize("route", ["tall", "huge", "sampled"])
@pytest.mark.parametrize("plant", ["outlier", "origin"])
@pytest.mark.parametrize("formula", ["y ~ g * x", "y ~ 0 + g + x"])
def test_factor_codes_give_the_fit_of_their_dummies_with_a_rare_reference_level(route, plant, formula):
    for seed in SEEDS:
        problem = planted(plant, ("poisson", "log"), seed)
        levels = np.random.default_rng(seed).choice(list("bcd"), len(problem.y))
        levels[np.flatnonzero(problem.y)[:4]] = "a"
        data = {"y": problem.y, "x": problem.design.dense()[:, 1], "g": levels}

        def table(_, data=data):
            return sl.glm(formula, data, "poisson").summary().coefficients.to_numpy()

        found, plain = by_route(route, table, problem), by_route("qr", table, problem)
        np.testing.assert_allclose(found[:, 1], plain[:, 1], rtol=1e-6)
        np.testing.assert_allclose(found[:, 2], plain[:, 2], rtol=1e-6, atol=1e-6)
