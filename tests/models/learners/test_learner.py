from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose as close
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor, RadiusNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import statlearn as sl


def test_least_squares_behind_a_formula_is_lm(mixed):
    estimator, formula = LinearRegression(), "y ~ poly(x, 2) + g * z + grade"
    close(sl.learner(estimator, formula, mixed).predict(mixed), sl.lm(formula, mixed).predict(mixed))
    assert not hasattr(estimator, "coef_")


def test_a_learners_scaling_is_learned_in_each_fold_and_its_settings_can_be_tuned(cars):
    folds, x = np.arange(len(cars)) // 98, cars[["weight", "acceleration"]]
    fitter = partial(sl.learner, KNeighborsRegressor(weights="distance"))
    sweep = sl.tune(fitter, "mpg ~ weight + acceleration", cars, {"n_neighbors": [9]}, folds=folds, scale=True)
    pipeline = make_pipeline(StandardScaler(), KNeighborsRegressor(9, weights="distance"))
    close(sweep.table["cv"], np.mean((cross_val_predict(pipeline, x, cars.mpg, cv=KFold(4)) - cars.mpg) ** 2), 1e-3)


def test_an_unseeded_estimator_becomes_repeatable(mixed):
    estimator = make_pipeline(StandardScaler(), ExtraTreesRegressor(3, max_depth=2))
    assert sl.learner(estimator, "y ~ x", mixed).predict().equals(sl.learner(estimator, "y ~ x", mixed).predict())


def test_an_estimator_that_cannot_do_the_job_is_refused_and_its_warnings_are_kept(mixed):
    with pytest.raises(TypeError, match="CalibratedClassifierCV"):
        sl.learner(LinearSVC(), "event ~ x", mixed)
    with pytest.raises(TypeError, match="sample_weight"):
        sl.learner(KNeighborsRegressor(), "y ~ x", mixed, weights="w")
    with pytest.raises(TypeError, match="classifier or regressor first"):
        sl.learner("y ~ x", mixed, LinearRegression())
    with pytest.raises(sl.DataError, match="holds labels"):
        sl.learner(LinearRegression(), "event ~ x", mixed)
    with pytest.warns(sl.StatlearnWarning, match="converge"):
        assert "converge" in repr(sl.learner(LogisticRegression(max_iter=1), "event ~ x + z", mixed))


def logistic(**settings):
    return LogisticRegression(tol=1e-10, max_iter=1000, **settings)


@pytest.mark.parametrize(
    ("labels", "response", "key"),
    [
        ([1, 2, 3], "factor(made)", 1),
        ([1, 2, 2], "factor(made)", 1),
        ([2.5, 1e5, 0.0], "factor(made)", 100_000),
        (["us", "eu", "Japan"], "made", "eu"),
        ([True, False, False], "made", True),
        ([True, False, False], "made", 0),
        ([1, 0, 0], "made", True),
    ],
)
def test_class_weight_goes_to_the_class_that_it_names(cars, labels, response, key):
    data = cars.assign(made=np.array(labels)[cars.origin - 1])
    found = sl.learner(logistic(class_weight={key: 10}), f"{response} ~ mpg", data)
    expected = sl.learner(logistic(), f"{response} ~ mpg", data, weights=np.where(data.made == key, 10, 1))
    close(found.predict(type="probs"), expected.predict(type="probs"), atol=1e-6)


def test_class_weight_is_found_wherever_it_is_given(cars):
    formula, weights = "factor(origin) ~ mpg", {2: 10}
    expected = sl.learner(logistic(), formula, cars, weights="ifelse(origin == 2, 10, 1)")
    search = GridSearchCV(make_pipeline(logistic()), {"logisticregression__class_weight": [weights]}, cv=2)
    fits = [
        sl.learner(make_pipeline(logistic(class_weight=weights)), formula, cars),
        sl.learner(make_pipeline(logistic()), formula, cars, logisticregression__class_weight=weights),
        sl.learner(logistic(), formula, cars, class_weight=weights).update(),
        sl.learner(search, formula, cars),
        sl.tune(partial(sl.learner, logistic()), formula, cars, {"class_weight": [weights]}, folds=2).best,
        sl.as_sklearn(sl.learner(logistic(class_weight=weights), formula, cars)).fit(cars, cars.origin).fit_,
    ]
    for fit in fits:
        close(fit.predict(type="probs"), expected.predict(type="probs"), atol=1e-6)
    assert search.param_grid == {"logisticregression__class_weight": [{2: 10}]}


def test_class_weight_keeps_its_class_in_a_fold_that_lacks_another(cars):
    folds = np.where(cars.origin == 1, 0, np.arange(len(cars)) % 2)
    fit = sl.learner(logistic(class_weight={1: 2, 2: 10}), "factor(origin) ~ mpg", cars)
    by_hand = sl.learner(logistic(class_weight={2: 10}), "factor(origin) ~ mpg", cars[folds == 1])
    held_out = sl.cv(fit, folds=folds, loss="brier").predictions[folds == 0]
    close(held_out.iloc[:, 1:], by_hand.predict(cars[folds == 0], type="probs"), atol=1e-6)


def test_class_weight_for_no_class_is_an_error(mixed):
    with pytest.raises(sl.DataError, match=r"names 1, which is no class of event\. Its classes are 'no', 'yes'"):
        sl.learner(logistic(class_weight={1: 10}), "event ~ x", mixed)


@pytest.mark.parametrize("in_a_grid", [False, True])
def test_the_seed_reaches_a_nested_splitter_and_leaves_the_users_own_alone(mixed, in_a_grid):
    splitter = StratifiedKFold(3, shuffle=True)
    estimator = make_pipeline(CalibratedClassifierCV(LinearSVC(), cv=splitter))
    if in_a_grid:
        estimator = GridSearchCV(CalibratedClassifierCV(LinearSVC()), {"cv": [splitter]}, cv=2)
    first, again, other = (sl.learner(estimator, "event ~ x", mixed, seed=s).predict(type="probs") for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
    assert splitter.random_state is None


def test_every_parameter_that_names_a_class_means_the_responses_own_value(cars):
    data = cars.assign(made=cars["origin"].clip(upper=2))
    x = data[["mpg", "acceleration"]].to_numpy()
    recall = make_scorer(recall_score, pos_label=1)
    for model in [
        DummyClassifier(strategy="constant", constant=1),
        GridSearchCV(LogisticRegression(), {"class_weight": [{1: 20}, {2: 20}]}, scoring=recall),
        RadiusNeighborsClassifier(0.5, outlier_label=1),
    ]:
        fit = sl.learner(model, "factor(made) ~ mpg + acceleration", data)
        ours = fit.predict({"mpg": [25.0, 99.0], "acceleration": [15.0, 15.0]}, type="probs")
        close(ours, model.fit(x, data["made"]).predict_proba([[25, 15], [99, 15]]), atol=1e-6)
