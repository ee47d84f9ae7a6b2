import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.solvers.families import FAMILIES, find_family


@pytest.mark.parametrize(("name", "link"), [(name, link) for name, family in FAMILIES.items() for link in family.links])
def test_each_family_equals_its_statsmodels_twin(name, link):
    family = find_family(name, link)
    twin, mu, y = family.to_statsmodels(), np.linspace(0.1, 0.9, 5), np.linspace(0.8, 0.3, 5)
    eta = family.link.link(mu)
    np.testing.assert_allclose(eta, twin.link(mu), atol=1e-12)
    np.testing.assert_allclose(family.link.inverse(eta), mu)
    np.testing.assert_allclose(family.link.slope(eta, mu), twin.link.inverse_deriv(eta))
    np.testing.assert_allclose(family.variance(mu), twin.variance(mu))
    np.testing.assert_allclose(family.unit_deviance(y, mu).sum(), twin.deviance(y, mu))


def test_statsmodels_fits_an_ordinary_glm_and_the_check_finds_nothing_to_mend(mixed, monkeypatch):
    from statsmodels.genmod.generalized_linear_model import GLM

    results, fit = [], GLM.fit
    monkeypatch.setattr(GLM, "fit", lambda *given, **named: results.append(fit(*given, **named)) or results[-1])
    ours = sl.glm("visits ~ x + g", mixed, "poisson")
    np.testing.assert_allclose(results[0].mu, ours.fitted(), rtol=1e-9)


@pytest.mark.parametrize("family", [None, "poisson", "quasipoisson"])
def test_to_statsmodels_has_the_same_table(mixed, family):
    options = {"weights": "w - 1", "offset": "z / 9"}
    fit = sl.glm("visits ~ x + g", mixed, family, **options) if family else sl.lm("visits ~ x + g", mixed, **options)
    twin = fit.to_statsmodels()
    pd.testing.assert_series_equal(twin.params, fit.coef())
    np.testing.assert_allclose(
        np.column_stack([twin.bse, twin.pvalues]), fit.summary().coefficients.iloc[:, [1, 3]], rtol=1e-6
    )


def test_an_ill_conditioned_polynomial_keeps_its_digits(data_path):
    x = np.arange(21.0)
    noise = 1e4 * np.append(
        [1, -6, 15, -20, 15, -6, 1], np.zeros(14)
    )  # a sixth difference is orthogonal to every quintic
    fit = sl.lm("y ~ poly(x, 5, raw = TRUE)", {"x": x, "y": np.vander(x, 6).sum(axis=1) + noise})
    np.testing.assert_allclose(fit.coef(), 1, rtol=1e-13)


def test_tol_decides_what_is_aliased(mixed, data_path):
    near = mixed.assign(twin=mixed.x + 1e-9 * mixed.z)
    with pytest.warns(sl.StatlearnWarning, match="twin is a linear combination of x"):
        assert np.isnan(sl.lm("y ~ x + twin", near).coef()["twin"])
    assert sl.lm("y ~ x + twin", near, tol=1e-11).coef()["twin"] == pytest.approx(
        1e9 * sl.lm("y ~ x + z", mixed).coef()["z"], rel=1e-5
    )


def test_the_summary_says_what_r_leaves_to_guess(mixed):
    holed = mixed.assign(x=mixed.x.mask(np.arange(120) < 3), z=mixed.z.mask(np.arange(120) % 60 == 0))
    text = repr(sl.glm("event ~ x + z + g", holed, "binomial").summary())
    assert "Event: event is 'yes', against 'no'." in text
    assert "Reference level: g = 'a'." in text
    assert "Dropped 4 of 120 rows for missing values in x (3), z (2)." in text
    assert "data = holed" in text


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
@pytest.mark.parametrize("response", ["x > 0", "event == 'yes' | g == 'c'", "ifelse(g == 'c', x > 0, event == 'yes')"])
def test_separation_is_named_by_term(mixed, data_path, link, response):
    with pytest.warns(sl.StatlearnWarning, match=r"separated: [^.]*\b" + ("x" if "x >" in response else "g")):
        fit = sl.glm(f"I({response}) ~ x * g", mixed, "binomial", link)
    assert "separated" in repr(fit.summary())


def test_a_far_outlier_is_not_taken_for_separation(mixed):
    far = mixed.assign(x=mixed.x.where(np.arange(120) != mixed.event.eq("yes").argmax(), 1e6))
    assert sl.glm("event ~ x", far, "binomial").converged


def test_a_level_with_only_zero_counts_is_separated(mixed):
    with pytest.warns(sl.StatlearnWarning, match="separated: g "):
        sl.glm("I(visits * (g != 'c')) ~ x + g", mixed, "poisson")


def test_a_fit_that_is_cut_short_says_so(mixed):
    with pytest.warns(sl.StatlearnWarning, match="did not converge"):
        assert not sl.glm("event ~ x + g", mixed, "binomial", maxit=1).converged


def test_a_perfect_fit_says_so(mixed):
    with pytest.warns(sl.StatlearnWarning, match="exact function of x"):
        sl.lm("I(2 * x + 1) ~ x", mixed)


def test_a_tall_fit_started_from_a_sample_has_a_zero_score():
    rng = np.random.default_rng(1)
    x = rng.normal(size=200_000)
    data = {"x": x, "y": rng.poisson(np.exp(0.3 * x))}
    residuals = sl.glm("y ~ x", data, "poisson").residuals("response")
    assert abs(residuals.sum()) + abs(residuals @ x) < 1e-5


def test_a_glm_interval_is_the_links_interval_transformed(mixed):
    fit = sl.glm("visits ~ x", mixed, "poisson")
    link = fit.predict(mixed, se_fit=True)
    response = fit.predict(mixed, type="response", interval="confidence")
    np.testing.assert_allclose(response["upr"], np.exp(link["fit"] + 1.959963984540054 * link["se_fit"]))


def test_an_offset_given_as_values_is_never_forgotten(mixed):
    fit = sl.glm("visits ~ x", mixed, "poisson", offset=np.log(mixed.z))
    with pytest.raises(sl.DataError, match="offset="):
        fit.predict(mixed)
    np.testing.assert_allclose(fit.predict(mixed, offset="log(z)"), fit.predict())


def test_a_weighted_prediction_interval_needs_the_new_weights(mixed):
    fit = sl.lm("y ~ x", mixed, weights="w")
    with pytest.warns(sl.StatlearnWarning, match="weight 1"):
        fit.predict(mixed, interval="prediction")
    pd.testing.assert_frame_equal(
        fit.predict(mixed, interval="prediction", weights="w"), fit.predict(interval="prediction")
    )


def test_row_numbers_in_subset_count_from_one_and_only_inside_quotes(cars):
    train = np.array([1, 2, 3, 30, 30])
    pd.testing.assert_series_equal(
        sl.lm("mpg ~ weight", cars, subset="train").coef(), sl.lm("mpg ~ weight", cars.iloc[train - 1]).coef()
    )
    with pytest.raises(sl.DataError, match="from 0 or, as in R, from 1"):
        sl.lm("mpg ~ weight", cars, subset=train)


def test_update_changes_arguments_data_and_offsets(mixed):
    fit = sl.glm("visits ~ x + g + offset(log(z))", mixed, "poisson", subset="z > 2", contrasts={"g": "contr.sum"})
    direct = sl.glm("visits ~ x", mixed.head(90), "quasipoisson", subset="z > 2")
    updated = fit.update(". ~ . - g - offset(log(z))", mixed.head(90), family="quasipoisson")
    pd.testing.assert_frame_equal(updated.vcov(), direct.vcov())


def test_results_cannot_be_changed_through_what_they_return(mixed):
    fit = sl.lm("y ~ x", mixed)
    before = fit.predict().copy()
    for result in (fit.coef(), fit.fitted(), fit.predict(), fit.model_matrix(), fit.residuals()):
        result.iloc[:] = 0.0
    pd.testing.assert_series_equal(fit.predict(), before)
    assert fit.residuals().any()


def test_warnings_point_at_the_users_line(mixed):
    with pytest.warns(sl.StatlearnWarning) as caught:
        sl.lm("y ~ x + I(2 * x)", mixed)
    assert caught[0].filename == __file__


def test_datasets_credit_their_source_and_terms(r_data):
    assert (sl.datasets().map(len) > 0).all(axis=None)
    assert all(len(sl.dataset(name)) for name in sl.datasets().index)
    pd.testing.assert_frame_equal(sl.dataset("auto"), r_data("Auto"))
