"""statsmodels and the native loop give the same GLMs, and the fit says which of them it came from."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import statlearn as sl
from statlearn.design import Design
from statlearn.models.regression.engines import Labels, fit_by_engine, statsmodels_result
from statlearn.solvers.families import FAMILIES, find_family, negative_binomial
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.irls import fit_glm, solve_linear

NAMES = ["(Intercept)", "tiny", "huge", "alias", "year"]
KEPT = [0, 1, 2, 4]


def labels_of(problem, names=None):
    n, p, _ = problem.size
    return Labels(names or [f"x{j}" for j in range(p)], pd.Index([f"r{i}" for i in range(n)]), "y")


def awkward(family, seed=0, n=300):
    """With weights of which some are zero, an offset, an aliased column, mixed scales and a far origin."""
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.uniform(-1, 1, (4, n))
    matrix = np.column_stack([np.ones(n), a * 1e-9, b * 1e9, 1 + b, 2000 + 10 * c])
    low, high = family.link.link(np.array([0.2, 0.7] if family.is_binomial else [3.0, 6.0]))
    offset = (high - low) * d / 20
    mu = family.link.inverse((low + high) / 2 + (high - low) * (a + b - c) / 7 + offset)
    if family.is_count:
        y = (rng.random(n) < mu) if family.is_binomial else rng.poisson(mu)
    else:
        y = mu * rng.gamma(20, 1 / 20, n)
    return Problem(Design.of(matrix, True), y.astype(float), family, rng.integers(0, 4, n).astype(float), offset)


def errors(solution):
    return np.linalg.norm(solution.r_factor.root, axis=1)


def logistic(x, y):
    design = Design.of(np.column_stack([np.ones(len(y)), x]), True)
    return Problem(design, np.array(y, float), find_family("binomial"))


@pytest.mark.parametrize(("name", "link"), [(name, link) for name, family in FAMILIES.items() for link in family.links])
def test_statsmodels_gives_the_estimate_and_it_is_the_native_one(name, link):
    problem = awkward(find_family(name, link))
    labels = labels_of(problem, NAMES)
    found, native = fit_by_engine(problem, labels), fit_by_engine(problem, labels, "native")
    assert (found.engine, native.engine, native.result) == ("statsmodels", "native", None)

    result, solution = found.result, found.solution
    assert result.params.to_dict() == {NAMES[j]: solution.beta[j] for j in KEPT}
    assert result.fittedvalues.index.equals(labels.index[problem.weights > 0])
    assert result.df_resid == np.count_nonzero(problem.weights) - len(KEPT)
    assert solution.beta[3] == 0
    np.testing.assert_allclose(solution.beta, native.solution.beta, rtol=1e-7)
    np.testing.assert_allclose(errors(solution), errors(native.solution), rtol=1e-7)
    assert solution.deviance == pytest.approx(native.solution.deviance, rel=1e-12)
    np.testing.assert_allclose(result.bse, errors(solution)[KEPT] * np.sqrt(result.scale), rtol=1e-7)

    made = statsmodels_result(problem, native.solution, labels)
    for field in ("params", "bse", "pvalues", "deviance", "llf", "aic", "scale", "df_model", "resid_pearson"):
        np.testing.assert_allclose(getattr(made, field), getattr(result, field), rtol=1e-5, atol=1e-7, err_msg=field)


def test_statsmodels_does_the_converging():
    problem = awkward(find_family("binomial"))
    found = fit_by_engine(problem, labels_of(problem))
    start = found.result.fit_history["params"][1]
    assert not np.allclose(start, found.result.params, rtol=1e-7, atol=0)


def test_the_loans_data_go_to_statsmodels():
    loans = sl.dataset("loans")
    fit, matrix = sl.glm("Status ~ .", loans, family="binomial"), sl.model_matrix("Status ~ .", loans)
    y = (loans.Status == sorted(loans.Status.unique())[1]).loc[matrix.index].to_numpy(float)
    problem = Problem(Design.of(matrix.to_numpy(), True), y, find_family("binomial"))
    found = fit_by_engine(problem, Labels(list(matrix), matrix.index, "Status"))
    assert found.engine == "statsmodels"
    np.testing.assert_allclose(found.result.params.abs(), fit.coef().dropna().abs(), rtol=1e-7)


def test_the_size_chooses_the_engine_unless_the_user_does(monkeypatch):
    rng = np.random.default_rng(0)
    n = 200_000 // 2 + 1
    problem = logistic(rng.normal(size=n), rng.random(n) < 0.3)
    labels, ordinary = labels_of(problem), problem.take(slice(1, None))
    assert fit_by_engine(ordinary, labels_of(ordinary)).engine == "statsmodels"
    assert fit_by_engine(problem, labels).engine == "native"
    assert fit_by_engine(problem, labels, "statsmodels").engine == "statsmodels"
    monkeypatch.setattr("statlearn.base.limits.memory", lambda: 1e6)
    with pytest.raises(sl.DataError, match='engine="native"'):
        fit_by_engine(problem, labels, "statsmodels")


@pytest.mark.parametrize("engine", ["auto", "statsmodels"])
@pytest.mark.parametrize("link", FAMILIES["binomial"].links[:4])
@pytest.mark.parametrize("y", [[0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1]])
def test_the_native_loop_finishes_a_separated_fit(engine, link, y):
    problem = replace(logistic([1, 2, 3, 4, 4 + (y[3] == 0), 6, 7, 8], y), family=find_family("binomial", link))
    found = fit_by_engine(problem, labels_of(problem), engine)
    assert (found.engine, found.result) == ("native", None)
    assert found.solution.separating_direction is not None


def test_an_estimate_on_the_boundary_is_native_and_its_result_stays_there():
    problem = replace(logistic(np.arange(8), [0, 0, 0, 1, 3, 2, 7, 9]), family=find_family("poisson", "identity"))
    found = fit_by_engine(problem, labels_of(problem))
    assert found.engine == "native"
    assert found.solution.on_boundary
    assert statsmodels_result(problem, found.solution, labels_of(problem)).params.tolist() == list(found.solution.beta)


def test_a_wrong_estimate_marked_as_converged_fails_the_check(monkeypatch):
    from statsmodels.genmod.generalized_linear_model import GLM

    fit = GLM.fit
    monkeypatch.setattr(GLM, "fit", lambda *given, **named: fit(*given, **named | {"wls_method": "pinv"}))
    problem = awkward(find_family("poisson"))
    found = fit_by_engine(problem, labels_of(problem))
    assert found.engine == "native"
    np.testing.assert_array_equal(found.solution.beta, fit_glm(problem).beta)


@pytest.mark.parametrize("maxit", range(1, 8))
def test_maxit_bounds_the_steps_of_both_engines_together(maxit):
    problem = awkward(find_family("binomial", "cauchit"))
    assert fit_by_engine(problem, labels_of(problem), maxit=maxit).solution.iterations <= maxit


def test_the_result_survives_pickling_and_shares_nothing_with_the_fit():
    problem = awkward(find_family("poisson"))
    problem = replace(problem, weights=problem.weights + 1)
    found = fit_by_engine(problem, labels_of(problem))
    ours = [problem.design.dense(), problem.y, problem.weights, problem.offset, found.solution.beta]
    for result in (found.result, statsmodels_result(problem, found.solution, labels_of(problem))):
        copy = pickle.loads(pickle.dumps(result))
        pd.testing.assert_series_equal(copy.bse, result.bse)
        assert "x4" in str(copy.summary())
        model = result.model
        for theirs in (model.exog, model.endog, model.var_weights, model.offset, result.params.to_numpy()):
            assert not any(np.shares_memory(theirs, own) for own in ours)


@pytest.mark.parametrize("form", ["proportions", "counts", "weighted counts"])
def test_grouped_binomial_counts_have_the_binomial_likelihood(form):
    rng = np.random.default_rng(2)
    sizes, x = rng.integers(0, 12, 80).astype(float), rng.normal(size=80)
    events = rng.binomial(sizes.astype(int), 0.4)
    repeats = rng.integers(0, 3, 80) if form == "weighted counts" else 1
    problem = replace(logistic(x, events / np.maximum(sizes, 1)), weights=sizes * repeats, offset=x**2 / 9)
    trials = None if form == "proportions" else sizes
    found = fit_by_engine(problem, labels_of(problem), trials=trials)
    mu = problem.family.link.inverse(problem.predictor(found.solution.beta))
    loglik = (repeats * stats.binom.logpmf(events, sizes, mu)).sum()
    for result in (found.result, statsmodels_result(problem, found.solution, labels_of(problem), trials)):
        assert (result.llf, result.aic) == pytest.approx((loglik, 4 - 2 * loglik), rel=1e-12)
        assert result.deviance == pytest.approx(found.solution.deviance)
        np.testing.assert_allclose(result.bse, errors(found.solution), rtol=1e-7)


def test_a_negative_binomial_result_has_its_likelihood():
    problem = awkward(negative_binomial(3.0))
    solution = fit_glm(problem)
    mu = np.exp(problem.predictor(solution.beta))
    loglik = problem.weights @ stats.nbinom.logpmf(problem.y, 3, 3 / (3 + mu))
    assert statsmodels_result(problem, solution, labels_of(problem)).llf == pytest.approx(loglik, rel=1e-12)


def test_a_least_squares_result_keeps_columns_on_any_scale():
    problem = awkward(find_family("gaussian"))
    solution = solve_linear(problem, 1e-7)[0]
    result = statsmodels_result(problem, solution, labels_of(problem, NAMES), least_squares=True)
    df = np.count_nonzero(problem.weights) - len(KEPT)
    assert (result.df_model, result.df_resid) == (3, df)
    np.testing.assert_allclose(result.params, solution.beta[KEPT], rtol=1e-9)
    np.testing.assert_allclose(result.bse, errors(solution)[KEPT] * np.sqrt(solution.deviance / df), rtol=1e-7)


def test_neither_engine_takes_the_edge_of_a_log_binomial_for_a_maximum_or_loses_columns_there():
    edges = 0
    for seed in range(80):
        rng = np.random.default_rng(seed)
        n = rng.integers(4, 50)
        x = np.column_stack([rng.normal(size=n).round(seed % 2 * 5), np.arange(n) < rng.integers(1, 9)])
        y = x[:, 0] * rng.choice([0.3, 1, 4]) + rng.logistic(size=n) > 0
        problem = replace(logistic(x, y), family=find_family("binomial", "log"))
        native = fit_glm(problem)
        assert native.r_factor.rank == np.linalg.matrix_rank(problem.design.dense()), seed
        if native.on_boundary:
            edges += 1
            assert fit_by_engine(problem, labels_of(problem)).engine == "native", seed
    assert edges
