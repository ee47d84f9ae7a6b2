from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose as close
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import has_fit_parameter

import statlearn as sl
from tests.models.learners.fitters import forest


def test_a_grid_search_of_an_exported_fit_agrees_with_tune(cars):
    grid, formula = {"cost": [0.1, 10]}, "mpg ~ log(weight) + year"
    search = GridSearchCV(sl.as_sklearn(sl.svm(formula, cars)), grid, cv=KFold(4), scoring="neg_mean_squared_error")
    search.fit(cars.drop(columns="mpg"), cars.mpg)
    sweep = sl.tune(sl.svm, formula, cars, grid, folds=np.arange(len(cars)) // 98)
    close(-search.cv_results_["mean_test_score"], sweep.table["cv"])
    assert "as_sklearn" in search._repr_html_()


def test_an_exported_classifier_gives_the_callers_own_classes(mixed):
    fit = sl.glm("event ~ x + g", mixed, "binomial")
    estimator = clone(sl.as_sklearn(fit)).fit(mixed, np.where(mixed.event == "yes", 9, 10))
    assert is_classifier(estimator)
    assert list(estimator.classes_) == [9, 10]
    close(estimator.predict_proba(mixed)[:, 0], fit.predict(mixed, type="response"))
    assert set(estimator.predict(mixed)) == {9, 10}
    with pytest.raises(sl.DataError, match="for want of a value"):
        estimator.predict(mixed.assign(x=mixed.x.where(mixed.x > 0)))
    with pytest.raises(ValueError, match="Did you mean 'link'"):
        estimator.set_params(linc="probit")


def test_a_pipeline_may_pass_an_array_only_where_the_order_of_columns_cannot_matter(cars):
    x = cars[["year", "weight"]]
    plain, curved = sl.lm("mpg ~ weight + year", cars), sl.lm("mpg ~ poly(weight, 2) + year", cars)
    close(make_pipeline(StandardScaler(), sl.as_sklearn(plain)).fit(x, cars.mpg).predict(x), plain.predict())
    with pytest.raises(sl.DataError, match="set_output"):
        make_pipeline(StandardScaler(), sl.as_sklearn(curved)).fit(x, cars.mpg)
    named = make_pipeline(StandardScaler().set_output(transform="pandas"), sl.as_sklearn(curved))
    close(named.fit(x, cars.mpg).predict(x), curved.predict())


def test_an_exported_dot_never_takes_the_response_for_a_predictor(cars):
    fit = sl.lm("log(mpg) ~ . - origin", cars)
    close(sl.as_sklearn(fit).fit(cars, np.log(cars.mpg)).predict(cars), fit.predict())
    weighted = sl.as_sklearn(fit).fit(cars, np.log(cars.mpg), sample_weight=cars.year)
    close(weighted.predict(cars), fit.update(weights="year").predict())


def test_an_arrays_columns_are_never_given_the_formulas_names(cars):
    x = cars[["weight", "year"]]
    estimator = sl.as_sklearn(sl.lm("mpg ~ year + weight - 1", cars)).fit(x.to_numpy(), cars.mpg)
    expected = sl.lm("mpg ~ weight + year - 1", cars).coef().set_axis(["x0", "x1"])
    pd.testing.assert_series_equal(estimator.fit_.coef(), expected)
    with pytest.raises(sl.DataError, match="fitted to an array"):
        estimator.predict(x)
    close(estimator.fit(x, cars.mpg).predict(x[["year", "weight"]]), estimator.predict(x))
    with pytest.raises(sl.DataError, match="fitted to named columns"):
        estimator.predict(x.to_numpy())


@pytest.mark.parametrize("factors", [[0, 1], {"year": 0}])
def test_an_argument_for_each_column_needs_their_names(cars, factors):
    estimator = sl.as_sklearn(sl.glmnet("mpg ~ year + weight", cars, lambda_=1)).set_params(penalty_factor=factors)
    with pytest.raises(sl.DataError, match="penalty_factor tells the formula's columns apart"):
        estimator.fit(cars[["weight", "year"]].to_numpy(), cars.mpg)


@pytest.mark.parametrize(
    ("fitter", "is_offered"),
    [
        (sl.lm, True),
        (sl.tree, True),
        (partial(sl.learner, LinearRegression()), True),
        (forest, False),
        (partial(sl.learner, KNeighborsRegressor()), False),
        (partial(sl.lm, weights="year"), False),
    ],
)
def test_sample_weight_is_offered_only_where_it_works(cars, fitter, is_offered):
    estimator = clone(sl.as_sklearn(fitter("mpg ~ weight", cars)))
    assert has_fit_parameter(estimator, "sample_weight") == is_offered
    if is_offered:
        weighted = estimator.fit(cars, cars.mpg, sample_weight=cars.year).predict(cars)
        close(weighted, fitter("mpg ~ weight", cars, weights="year").predict())


def test_an_exported_regressor_regresses_on_zeros_and_ones(cars):
    estimator = sl.as_sklearn(sl.svm("mpg ~ weight", cars))
    y = 1.0 * (cars.mpg > 25)
    close(estimator.fit(cars, y).predict(cars), estimator.fit(cars, y + 5).predict(cars) - 5, atol=0.01)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("fitter", "response", "why_weights_are_not_repeats"),
    [
        (sl.lm, "mpg", "the check has more columns than rows, so its predictions are not estimable"),
        (partial(sl.glm, family="binomial"), "I(mpg > 25)", "likewise"),
        (sl.tree, "factor(origin)", "a tree's least sizes count rows"),
        (partial(sl.random_forest, ntree=10), "mpg", None),
        (sl.naive_bayes, "factor(origin)", None),
        (partial(sl.glmnet, lambda_=0.01), "mpg", None),
    ],
)
def test_scikit_learns_own_checks_pass(cars, fitter, response, why_weights_are_not_repeats):
    results = check_estimator(sl.as_sklearn(fitter(f"{response} ~ .", cars)), on_fail=None)
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    if why_weights_are_not_repeats:
        failed -= {f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")}
    assert len(results) > 40
    assert not failed
