"""The expected numbers are those of R's glmnet with thresh = 1e-16, through predict and broom."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose as close

import statlearn as sl

RIGHT = "~ weight + year + acceleration"
LAMBDAS = [0.1, 0.02]


def test_tidy_and_glance_of_a_path_are_brooms(cars):
    fit = sl.glmnet(f"mpg {RIGHT}", cars, lambda_=[2, 0.5])
    table = fit.tidy()
    assert table["term"].tolist() == ["(Intercept)", "(Intercept)", "weight", "weight", "year", "year"]
    assert table["lambda"].tolist() == [2, 0.5, 2, 0.5, 2, 0.5]
    close(table["estimate"], [11.8414262, -7.8000832, -0.00483117, -0.00618185, 0.3420616, 0.6535041], rtol=1e-5)
    assert len(fit.tidy(return_zeros=True)) == 8
    assert fit.glance().iloc[0].to_dict() == pytest.approx({"nulldev": 23818.993, "nobs": 392})


def test_tidy_of_a_multinomial_path_lists_each_class_as_broom_does(cars):
    table = sl.glmnet(f"factor(origin) {RIGHT}", cars, "multinomial", lambda_=LAMBDAS).tidy()
    assert "".join(table["y_level"]) == "111122223333"
    third = table[table["y_level"] == "3"]
    assert third["term"].tolist() == ["(Intercept)", "(Intercept)", "weight", "year"]
    close(third["estimate"], [0.798214, 0.531694, -0.000611339, 0.0202605], rtol=1e-4)


def test_glance_of_a_cross_validated_path_is_brooms(cars):
    found = sl.cv_glmnet(f"mpg {RIGHT}", cars, seed=1).glance().iloc[0].to_dict()
    assert found == pytest.approx({"lambda_min": 0.035435877, "lambda_1se": 0.83787757, "nobs": 392})


def test_probs_of_two_classes_have_a_column_for_each_class_at_each_lambda(cars):
    fit = sl.glmnet(f"mpg > 25 {RIGHT}", cars, "binomial", lambda_=LAMBDAS)
    probs = fit.predict(cars.head(2), type="probs")
    expected = np.array([[0.112737868, 0.0052745365], [0.087767483, 0.0027441855]])
    close(probs.xs("TRUE", axis=1, level=1), expected, rtol=1e-4)
    close(probs.xs("FALSE", axis=1, level=1), 1 - expected, rtol=1e-4)
    close(fit.residuals().head(2), -expected, rtol=1e-4)


def test_multinomial_residuals_are_the_class_indicators_less_rs_probabilities(cars):
    fit = sl.glmnet(f"factor(origin) {RIGHT}", cars, "multinomial", lambda_=LAMBDAS)
    expected = np.array([[0.89350085, 0.071348857, 0.035150298], [0.92699064, 0.050241859, 0.022767504]])
    close(fit.predict(cars.head(2), s=0.02, type="probs"), expected, rtol=1e-4)
    close(fit.residuals()["s1"].head(2), [1, 0, 0] - expected, rtol=1e-4)


def test_fitted_values_include_the_offset(cars):
    fit = sl.glmnet(f"cylinders {RIGHT}", cars, "poisson", lambda_=LAMBDAS, offset="log(year / 70)", weights="origin")
    close(fit.fitted(s=0.02).head(2), [6.3474492, 6.7453646], rtol=1e-5)
    assert fit.glance()["nulldev"].item() == pytest.approx(304.66843)


def test_residuals_keep_a_place_for_an_excluded_row(cars):
    gappy = cars.assign(year=cars["year"].mask(cars.index == 1))
    fit = sl.glmnet(f"mpg {RIGHT}", gappy, lambda_=0.5, na_action="exclude")
    pd.testing.assert_series_equal(fit.residuals(), gappy["mpg"] - fit.predict(gappy), check_names=False)


@pytest.mark.filterwarnings("ignore:The solution misses")
@pytest.mark.parametrize("seed", range(12))
def test_an_unscaled_multinomial_fit_beside_far_outliers_is_right_or_says_that_it_missed(seed):
    """Past 1e5, an outlier either is fitted perfectly or holds its coefficient at zero, so 1e9 changes nothing more."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(200, 4))
    y = pd.Categorical((x[:, :3] + rng.gumbel(size=(200, 3))).argmax(axis=1))
    signs = rng.choice([-1, 1], 1 + seed % 2)
    probabilities = []
    for outlier in (1e5, 1e9):
        x[: len(signs), seed % 4] = outlier * signs
        data = pd.DataFrame(x, columns=list("abcd")).assign(y=y)
        fit = sl.glmnet("y ~ .", data, "multinomial", standardize=False, lambda_=[0.1, 0.03, 0.003])
        probabilities.append(fit.fitted()[2:])
    assert np.allclose(*probabilities, atol=5e-4) != bool(fit.warnings)
