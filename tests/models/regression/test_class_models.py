import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import statlearn as sl


def test_two_classes_in_multinom_and_polr_are_logistic_regression(mixed):
    logistic = sl.glm("event ~ x + g", mixed, "binomial")
    np.testing.assert_allclose(sl.multinom("event ~ x + g", mixed).vcov(), logistic.vcov(), rtol=1e-6)
    fits = [logistic, sl.multinom("event ~ x + g", mixed), sl.polr("factor(event) ~ x + g", mixed)]
    np.testing.assert_allclose(sl.compare(fits).table["cv"], sl.cv(logistic).estimate, rtol=1e-6)


def test_class_models_name_separation_and_polr_needs_an_order(mixed):
    with pytest.warns(sl.StatlearnWarning, match="separated: x "):
        sl.multinom("cut(x, 3) ~ x", mixed)
    with pytest.raises(sl.DataError, match="has no order"):
        sl.polr("g ~ x", mixed)


@pytest.mark.parametrize(
    ("fitter", "options", "rest"), [(sl.polr, {"method": "probit"}, "x + offset(w / 9)"), (sl.multinom, {}, "0 + x")]
)
def test_a_term_of_a_class_model_is_tested_against_the_same_model_without_it(mixed, fitter, options, rest):
    full, less = (fitter(f"cut(y, 3) ~ {rest}{more}", mixed, **options) for more in (" + z", ""))
    assert full.anova().table.loc["z", "LR Chisq"] == pytest.approx(less.deviance() - full.deviance())


def test_polr_predicts_with_its_offset_and_multinom_always_gives_tables(mixed):
    fit = sl.polr("cut(y, 3) ~ x + offset(z / 9)", mixed)
    low = stats.logistic.cdf(fit.zeta.iloc[0] - fit.coef()["x"] * mixed.x - mixed.z / 9)
    np.testing.assert_allclose(fit.predict(mixed, type="probs").iloc[:, 0], low)
    two = sl.multinom("cut(y, 2) ~ x", mixed, weights="w")
    assert two.coef().shape == (1, 2) and two.fitted().shape == (len(mixed), 2)
    assert two.glance()["nobs"][0] == len(mixed)


@pytest.mark.parametrize("make", [sl.polr, sl.multinom])
def test_weights_count_cases_in_every_verb(mixed, make):
    weighted = make("grade ~ x + g", mixed, weights="w")
    repeated = make("grade ~ x + g", mixed.loc[mixed.index.repeat(mixed.w)])
    for verb in (
        lambda fit: fit.tidy(vcov="HC1"),
        lambda fit: fit.tidy(cluster="visits", vcov="HC1"),
        lambda fit: fit.drop1(test="Chisq").table,
        lambda fit: fit.avg_slopes().table,
        lambda fit: fit.emmeans("g", at={"x": 1}, type="response").table,
    ):
        pd.testing.assert_frame_equal(verb(weighted), verb(repeated))


def test_an_ordinal_slopes_profile_end_raises_the_deviance_by_the_chi_squared_quantile(mixed):
    fit = sl.polr("grade ~ x + g", mixed)
    for end in fit.confint("x", method="profile").iloc[0]:
        held = sl.polr("grade ~ g", mixed, offset=end * mixed.x)
        assert held.deviance() - fit.deviance() == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-5)


def test_a_multinomial_profile_end_raises_the_deviance_by_the_chi_squared_quantile(mixed):
    fit = sl.multinom("grade ~ x", mixed)
    x, own = fit.model_matrix().to_numpy(), (np.arange(len(mixed)), mixed.grade.cat.codes)

    def deviance(others, end):
        eta = x @ np.append([0, 0, *others], end).reshape(3, 2).T
        return -2 * special.log_softmax(eta, axis=1)[own].sum()

    for end in fit.confint("high:x", method="profile").iloc[0]:
        least = optimize.minimize(deviance, np.zeros(3), (end,)).fun
        assert least - fit.deviance() == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-5)


def test_a_columns_name_asks_for_its_interval_in_every_class(mixed):
    fit = sl.multinom("grade ~ x + g", mixed)
    pd.testing.assert_frame_equal(fit.confint("x"), fit.confint().loc[["mid:x", "high:x"]])


def test_asking_for_no_interval_is_no_error(mixed):
    fit = sl.polr("grade ~ x", mixed)
    pd.testing.assert_series_equal(fit.predict(interval="none"), fit.predict())


def test_text_gets_an_order_as_the_error_says(mixed):
    text = mixed.astype({"grade": str})
    with pytest.raises(sl.DataError, match=r"ordered\(grade, levels = c\("):
        sl.polr("grade ~ x", text)
    fit = sl.polr("ordered(grade, levels = c('low', 'mid', 'high')) ~ x", text)
    pd.testing.assert_series_equal(fit.zeta, sl.polr("grade ~ x", mixed).zeta)
