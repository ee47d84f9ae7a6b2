import numpy as np
import pytest

import statlearn as sl

pytestmark = pytest.mark.filterwarnings("ignore:.*aliased")


@pytest.mark.parametrize("lag", [0, 1, 7, 119, 400])
def test_newey_west_is_the_sum_over_pairs_of_rows_with_bartletts_weights(mixed, lag):
    fit = sl.lm("y ~ x + g", mixed)
    design = fit.model_matrix().to_numpy()
    influence = fit.residuals().to_numpy()[:, None] * np.linalg.pinv(design).T
    times = np.arange(len(design))
    weights = np.maximum(1 - np.abs(times[:, None] - times) / (lag + 1), 0)
    np.testing.assert_allclose(fit.newey_west(lag, prewhite=False), influence.T @ weights @ influence, 1e-8)


@pytest.mark.parametrize("fitter", [sl.multinom, sl.polr])
def test_without_lags_newey_west_is_whites_covariance(mixed, fitter):
    fit = fitter("grade ~ x + g", mixed)
    np.testing.assert_allclose(fit.newey_west(0, prewhite=False), fit.vcov("HC0"), 1e-8)


@pytest.mark.parametrize("times", [np.arange(120) / 7, np.datetime64("2020-01-01") + np.arange(120)])
def test_order_by_restores_shuffled_rows(mixed, times):
    data = mixed.assign(time=times)
    fit, shuffled = sl.lm("y ~ x", data), sl.lm("y ~ x", data.sample(frac=1, random_state=1))
    np.testing.assert_allclose(shuffled.newey_west(order_by="time"), fit.vcov("NeweyWest"))
    assert shuffled.bgtest(2, order_by="time").statistic == pytest.approx(fit.bgtest(2).statistic)


def test_aliased_columns_and_rows_without_weight_play_no_part(mixed):
    weights = np.arange(120) % 4
    fit = sl.lm("y ~ x + I(2 * x) + g", mixed, weights=weights)
    plain = sl.lm("y ~ x + g", mixed[weights > 0], weights=weights[weights > 0])
    np.testing.assert_allclose(fit.newey_west().dropna(how="all").dropna(axis=1), plain.newey_west())
    assert fit.bgtest(3).statistic == pytest.approx(plain.bgtest(3).statistic)


def test_a_weighted_bgtest_is_that_of_the_rescaled_rows(mixed):
    data = mixed.assign(root=np.sqrt(1 + np.arange(120) % 3))
    weighted, rescaled = sl.lm("y ~ x", data, weights="root^2"), sl.lm("I(root * y) ~ 0 + root + I(root * x)", data)
    assert weighted.bgtest(2).statistic == pytest.approx(rescaled.bgtest(2).statistic)


def test_a_row_that_is_fitted_exactly_does_not_upset_prewhitening(mixed):
    fit = sl.lm("y ~ x + once", mixed.assign(once=np.arange(120) == 50))
    ratio = fit.newey_west(2).loc["x", "x"] / sl.lm("y ~ x", mixed.drop(mixed.index[50])).newey_west(2).loc["x", "x"]
    assert ratio == pytest.approx(1, abs=0.1)


def test_what_is_no_series_is_refused(mixed):
    with pytest.raises(sl.DataError, match="one row for each time"):
        sl.multinom("grade ~ x", mixed, weights=np.full(120, 2)).newey_west()
    with pytest.raises(sl.DataError, match="prewhite=False"):
        sl.lm("y ~ x", mixed[:3]).newey_west()
    with pytest.raises(ValueError, match="lag"):
        sl.lm("y ~ x", mixed).newey_west(-1)
    with pytest.raises(ValueError, match="too many lags"):
        sl.lm("y ~ x", mixed).bgtest(118)
