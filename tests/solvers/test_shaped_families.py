"""tweedie, negative_binomial and quasi, in every fitter that takes a family."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import statlearn as sl
from statlearn.models.penalised.solver import routes
from statlearn.solvers.families import find_family
from statlearn.solvers.tweedie_density import saturated_tweedie

FAMILIES = [sl.tweedie(1.5, 0), sl.tweedie(4 / 3), sl.negative_binomial(2 / 3), sl.quasi("log", "mu^2")]
FITTERS = {
    "glm": partial(sl.glm, "y ~ x + g"),
    "gam": partial(sl.gam, "y ~ s(x, k = 4) + g"),
    "feglm": partial(sl.feglm, "y ~ x | g"),
    "glmnet": partial(sl.glmnet, "y ~ x + g", lambda_=0.01),
    "cv_glmnet": partial(sl.cv_glmnet, "y ~ x + g", nlambda=5, folds=3),
}
each_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 150)
    return pd.DataFrame({"x": x, "g": rng.choice(list("abc"), 150), "y": 1.0 + rng.poisson(np.exp(1 + x))})


@each_family
@pytest.mark.parametrize("fitter", FITTERS)
def test_a_family_survives_saving_and_pickling(data, fitter, family, tmp_path):
    fit = FITTERS[fitter](data, family=family)
    for copy in (sl.load(fit.save(tmp_path / "fit.statlearn")), pickle.loads(pickle.dumps(fit))):
        np.testing.assert_allclose(copy.predict(data, type="response"), fit.predict(data, type="response"))
        assert copy.family().variance(3.0) == family.variance(3.0)


@each_family
def test_cv_scores_the_family_s_deviance_on_held_out_rows(data, family):
    folds, means = np.arange(len(data)) % 3, np.empty(len(data))
    for k in range(3):
        means[folds == k] = sl.glm("y ~ x", data[folds != k], family).predict(data[folds == k], type="response")
    found = sl.cv(sl.glm("y ~ x", data, family), folds=folds)
    assert found.estimate == pytest.approx(family.unit_deviance(data.y.to_numpy(), means).mean(), 1e-6)


@each_family
def test_the_engines_agree(data, family):
    native, other = (sl.glm("y ~ x + g", data, family, engine=engine) for engine in ("native", "statsmodels"))
    assert other.engine == "statsmodels"
    np.testing.assert_allclose(other.vcov(), native.vcov(), 1e-5)
    np.testing.assert_allclose(other.to_statsmodels().bse, np.sqrt(np.diag(native.vcov())), 1e-5)


@pytest.mark.parametrize("family", [*FAMILIES, find_family("Gamma"), find_family("poisson", "identity")], ids=str)
@pytest.mark.parametrize("unit", [1, 1e5])
@pytest.mark.parametrize("by_gram", [False, True])
def test_glmnet_without_a_penalty_is_glm(data, family, unit, by_gram, monkeypatch):
    monkeypatch.setattr(routes, "uses_gram", lambda problem: by_gram)
    scaled = data.assign(y=data.y * unit)
    net, plain = sl.glmnet("y ~ x + g", scaled, family, lambda_=0), sl.glm("y ~ x + g", scaled, family)
    np.testing.assert_allclose(net.predict(type="response"), plain.fitted(), 1e-4)


def test_glmnet_finds_zeros_that_are_separated_under_a_tweedie_family(data):
    with pytest.warns(sl.StatlearnWarning, match="separated"):
        sl.glmnet("y ~ x + g", data.assign(y=data.y * (data.g != "c")), sl.tweedie(1.5, 0), lambda_=0)


def test_glmnet_refuses_a_start_without_valid_means(data):
    with pytest.raises(sl.DataError, match="no valid Gamma mean"):
        sl.glmnet("y ~ x + g - 1", data, "Gamma")


def test_a_changed_family_is_not_saved_under_its_old_name(data, tmp_path):
    own = replace(sl.tweedie(1.5, 0), variance=lambda mu: 2 * mu**1.5)
    with pytest.raises(TypeError, match="your own"):
        sl.glm("y ~ x", data, own, engine="native").save(tmp_path / "fit.statlearn")


@pytest.mark.parametrize("power", [0.5, 1 + 1e-9, 1.5, 2 - 1e-9, 2.5])
def test_the_tweedie_deviance_is_the_integral_of_its_score(power):
    integral = integrate.quad(lambda t: 2 * (3 - t) / t**power, 1.2, 3)[0]
    assert sl.tweedie(power, 0).unit_deviance(np.array([3.0]), np.array([1.2])) == pytest.approx(integral)


@pytest.mark.parametrize("power", [1.05, 1.5, 1.95])
@pytest.mark.parametrize("dispersion", [1e-3, 0.1, 20])
def test_the_sampled_tweedie_series_equals_the_whole_sum(power, dispersion):
    counts, y = np.arange(1, 60_000), 2.0
    rate, shape = y ** (2 - power) / (dispersion * (2 - power)), (2 - power) / (power - 1)
    whole = stats.poisson.pmf(counts, rate) @ stats.gamma.pdf(y, counts * shape, scale=y / (rate * shape))
    assert saturated_tweedie(np.array([y]), power, dispersion)[0] == pytest.approx(np.log(whole), abs=1e-8)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (partial(sl.tweedie, -1), "var_power"),
        (partial(sl.negative_binomial, 0), "theta"),
        (partial(sl.quasi, "log", "mu^4"), "variance"),
    ],
)
def test_a_bad_argument_is_named(make, words):
    with pytest.raises(ValueError, match=words):
        make()
