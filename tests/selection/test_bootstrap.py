from functools import partial

import numpy as np
import pandas as pd
import pytest

import statlearn as sl


def test_resampling_groups_allows_for_copied_rows(mixed):
    copied = mixed.iloc[np.repeat(np.arange(120), 4)].assign(person=np.repeat(np.arange(120), 4))
    grouped = sl.boot(sl.lm("y ~ x", copied), replicates=50, groups="person")
    pd.testing.assert_frame_equal(grouped.t, sl.boot(sl.lm("y ~ x", mixed), replicates=50).t)


def test_a_resample_without_the_reference_level_has_no_contrast(mixed):
    data = mixed.assign(g=["A", "A", *mixed.g[2:]])
    with pytest.warns(sl.StatlearnWarning, match="have no value for"):
        draws = sl.boot(sl.lm("y ~ x + g", data.assign(g=data.g.replace("a", "b"))), replicates=60).t
    assert draws["gb"].isna().any() and draws["x"].notna().all()


def test_a_statistic_that_refits_sees_the_resample(cars):
    fit = sl.lm("mpg ~ weight + year", cars)
    refitted = sl.boot(fit, lambda one: one.update("~ . - year").coef(), replicates=10)
    pd.testing.assert_frame_equal(refitted.t, sl.boot(fit.update("~ . - year"), replicates=10).t)


def test_a_penalised_bootstrap_keeps_its_columns(cars):
    formula = "mpg ~ scale(weight) + poly(year, 2)"
    ours = sl.boot(sl.glmnet(formula, cars, lambda_=0, thresh=1e-14), replicates=10)
    pd.testing.assert_frame_equal(ours.t, sl.boot(sl.lm(formula, cars), replicates=10).t)


def test_the_bootstrap_of_a_statistic_of_the_data_draws_rs_resamples(cars):
    found = sl.boot(cars, lambda rows: rows.mpg.corr(rows.weight), replicates=200, seed=7)
    assert (found.t0.item(), found.se.item()) == pytest.approx((-0.8322442, 0.01276972))
    lower, upper = found.confint(level=0.8, method="bca").iloc[0]
    assert lower < found.t0.item() < upper


def test_the_bootstrap_of_a_mean_is_that_of_an_intercept(mixed):
    of_fit = sl.boot(sl.lm("y ~ 1", mixed), replicates=20, groups="visits").t
    np.testing.assert_allclose(sl.boot(mixed.y, np.mean, replicates=20, groups=mixed.visits).t, of_fit)
    for statistic in (None, lambda data, index: 0):
        with pytest.raises(TypeError, match="one argument, the resampled data"):
            sl.boot(mixed, statistic)


@pytest.fixture
def rare_reference(mixed):
    """The data, and for each of 40 resamples whether it lacks the reference level."""
    data = mixed.assign(g=["a", "a", *mixed.g[2:].replace("a", "b")])
    lacks = sl.boot(data, lambda rows: "a" not in set(rows.g), replicates=40).t["t1"] == 1
    assert 0 < lacks.sum() < 40
    return data, lacks


@pytest.mark.filterwarnings("ignore:.*replicates have no value")
@pytest.mark.parametrize("fitter", [sl.lm, partial(sl.glm, family="poisson"), sl.glm_nb], ids=["lm", "glm", "glm_nb"])
@pytest.mark.parametrize(
    "statistic", [None, lambda fit: fit.coef(), lambda fit: fit.update().coef()], ids=["none", "coef", "update"]
)
def test_no_contrast_is_kept_from_a_resample_without_its_reference_level(rare_reference, fitter, statistic):
    data, lacks = rare_reference
    draws = sl.boot(fitter("I(visits^2 + 1) ~ z + g", data), statistic, replicates=40).t
    for name in ("(Intercept)", "gb", "gc"):
        assert list(draws[name].isna()) == list(lacks)
    assert draws["z"].notna().all()


@pytest.mark.filterwarnings("ignore:.*replicates have no value")
def test_values_without_labels_do_not_move_up_when_one_is_absent(rare_reference):
    data, lacks = rare_reference
    draws = sl.boot(data, lambda rows: rows.groupby("g").y.mean().reset_index().y, replicates=40).t
    labelled = sl.boot(data, lambda rows: rows.groupby("g").y.mean(), replicates=40).t
    np.testing.assert_allclose(draws[~lacks], labelled[~lacks])
    assert draws[lacks].isna().all(axis=None)
    assert labelled["b"].notna().all()


@pytest.mark.filterwarnings("ignore:.*replicates have no value")
@pytest.mark.parametrize("statistic", [None, lambda fit: fit.coef()])
def test_a_cluster_bootstrap_with_cluster_effects_gives_the_within_slope(mixed, statistic):
    data = mixed.assign(firm=np.arange(120) // 10)
    within = data[["x", "y"]] - data.groupby("firm")[["x", "y"]].transform("mean")
    found = sl.boot(sl.lm("y ~ x + factor(firm)", data), statistic, groups="firm", replicates=30).t["x"]
    expected = sl.boot(within, lambda rows: rows.x @ rows.y / (rows.x @ rows.x), groups=data.firm, replicates=30).t
    np.testing.assert_allclose(found, expected["t1"])


@pytest.mark.filterwarnings("ignore::statlearn.StatlearnWarning")
@pytest.mark.parametrize("statistic", [None, lambda fit: fit.coef()])
def test_one_separated_term_leaves_the_other_coefficients_their_replicates(mixed, statistic):
    data = mixed.assign(event=mixed.event.mask(mixed.g == "c", "yes"))
    draws = sl.boot(sl.glm("event ~ z + g", data, "binomial"), statistic, replicates=20).t
    others = sl.boot(data, lambda rows: sl.glm("event ~ z + g", rows[rows.g != "c"], "binomial").coef(), replicates=20)
    assert draws["gc"].isna().all()
    pd.testing.assert_frame_equal(draws.drop(columns="gc"), others.t, atol=1e-5)


def test_a_statistic_without_a_return_is_refused(mixed):
    with pytest.raises(TypeError, match="returned None"):
        sl.boot(mixed, lambda rows: None)
