from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import statlearn as sl

forest = partial(sl.random_forest, ntree=25)
net = partial(sl.neural_net, hidden=3, learning_rate=0.05, tol=0.003)
LEARNERS = [sl.tree, forest, sl.svm, sl.naive_bayes, net]
close = np.testing.assert_allclose


@pytest.fixture
def iris():
    return sl.dataset("iris")


def test_spambase_has_its_published_size_and_classes():
    spam = sl.dataset("spam")
    assert spam.shape == (4601, 58)
    assert spam["type"].value_counts(sort=False).to_dict() == {"nonspam": 2788, "spam": 1813}


@pytest.mark.parametrize("response", ["event", "flag", "I(1 * flag)"])
def test_every_learner_compares_with_a_logistic_regression(mixed, response):
    formula = f"{response} ~ x + z + g"
    fits = [sl.glm(formula, mixed, "binomial"), *(fitter(formula, mixed) for fitter in LEARNERS)]
    found = sl.compare(fits, folds=2, loss="brier")
    assert found.table["cv"].between(0.1, 0.4).all()
    assert not found.notes


@pytest.mark.parametrize("fitter", LEARNERS)
@pytest.mark.parametrize("response", ["event", "grade"])
def test_the_predicted_class_is_the_likeliest_and_is_what_zero_one_scores(fitter, response, mixed):
    fit = fitter(f"{response} ~ x + z + g", mixed)
    probabilities = fit.predict(mixed, type="probs")
    close(probabilities.sum(axis=1), 1)
    assert list(probabilities.idxmax(axis=1)) == list(fit.predict(mixed))
    close(fit.score(loss="zero_one"), (fit.predict() != mixed[response].astype(str)).mean())


@pytest.mark.parametrize("fitter", [sl.tree, forest, partial(sl.svm, tolerance=1e-8), net])
@pytest.mark.parametrize(("shift", "factor"), [(0, 1e-9), (1e9, 1)])
def test_units_of_measurement_do_not_matter(fitter, shift, factor, mixed):
    moved = mixed.assign(x=mixed.x * factor + shift, y=mixed.y * factor + shift)
    predicted = (fitter("y ~ x", moved).predict() - shift) / factor
    close(predicted, fitter("y ~ x", mixed).predict(), atol=1e-3)


@pytest.mark.parametrize("fitter", [forest, sl.svm, net])
def test_a_seed_repeats_the_fit_and_another_changes_it(fitter, mixed):
    first, again, other = (
        fitter("event ~ x + z", mixed, **seed).predict(type="probs") for seed in ({}, {"seed": 1}, {"seed": -2})
    )
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("fitter", LEARNERS)
def test_what_a_learner_cannot_honour_is_an_error(fitter, mixed):
    with pytest.raises(sl.FormulaError, match="offset"):
        fitter("event ~ x + offset(z)", mixed)
    with pytest.raises(TypeError, match="offset"):
        fitter("event ~ x", mixed, offset="z")
    with pytest.raises(sl.FormulaError, match="intercept"):
        fitter("event ~ x - 1", mixed)
    with pytest.raises(sl.DataError, match="one class, 'yes'"):
        fitter("event ~ x", mixed, subset="event == 'yes'")


@pytest.mark.parametrize(
    ("fitter", "formula", "options", "words"),
    [
        (sl.tree, "y ~ 1", {}, "at least one predictor"),
        (sl.tree, "y ~ x", {"max_depth": 0}, "max_depth=0"),
        (forest, "y ~ x + g", {"mtry": 5}, "mtry=5 is more than the formula's 4 columns"),
        (sl.svm, "y ~ x", {"kernel": "rbf"}, "'radial'"),
        (sl.svm, "y ~ x", {"kernel": "linear", "gamma": 1}, "no gamma"),
        (sl.svm, "event ~ x", {"epsilon": 1}, "for regression"),
        (sl.svm, "I(x == max(x)) ~ z", {}, "one row of class 'TRUE'"),
        (sl.naive_bayes, "I(x == max(x)) ~ z", {}, "z has no standard deviation"),
        (sl.naive_bayes, "w ~ x", {}, r"factor\(w\)"),
        (sl.naive_bayes, "event ~ x * g", {}, "interaction x:g"),
        (sl.neural_net, "y ~ x", {"hidden": (3, 2.5)}, "hidden=2.5"),
        (sl.gradient_descent, "y ~ x", {"learning_rate": -1}, "learning_rate=-1"),
    ],
)
def test_a_bad_setting_is_named(fitter, formula, options, words, mixed):
    with pytest.raises(ValueError, match=words):
        fitter(formula, mixed, **options)


def test_a_response_of_zeros_and_ones_is_classes_and_other_numbers_are_not(mixed):
    assert set(sl.tree("I(1 * (y > 0)) ~ x", mixed).predict()) == {0, 1}
    with pytest.raises(ValueError, match="The response w is a number"):
        sl.tree("w ~ x", mixed).predict(type="probs")


def test_a_value_on_a_threshold_goes_as_the_printed_rule_says():
    fit = sl.tree("y ~ x", {"x": [1] * 10 + [3] * 10, "y": [5] * 10 + [9] * 10})
    assert fit.rules()["rule"].iloc[0] == "x <= 2"
    assert fit.predict({"x": [2]}).item() == 5


def test_a_class_that_a_fold_lacks_gets_no_probability_there(iris):
    rare = iris.iloc[48:]  # both setosas fall in the first fold
    folds = np.where(rare.Species == "setosa", 0, np.arange(len(rare)) % 2)
    found = sl.cv(sl.naive_bayes("Species ~ .", rare), folds=folds, loss="zero_one")
    trained = sl.naive_bayes("Species ~ .", rare[folds == 1])
    close(found.by_fold.iloc[0], (trained.predict(rare[folds == 0]) != rare.Species[folds == 0].astype(str)).mean())


@pytest.mark.parametrize("fitter", [sl.tree, forest, net, partial(sl.gradient_descent, family="binomial")])
def test_a_report_shows_the_winners_own_plot(fitter, mixed, tmp_path):
    path = sl.compare([fitter("event ~ x + g", mixed)], folds=2).report(tmp_path / "report.html")
    assert "Diagnostics of the winner" in path.read_text("utf-8")


def test_a_trees_rules_select_exactly_the_rows_of_each_leaf(mixed):
    data = mixed.assign(far=mixed.z + 1e9, tiny=mixed.x * 1e-9)
    fit = sl.tree("y ~ tiny + far", data, max_leaves=6)
    assert fit.leaves == len(fit.rules()) == 6
    for rule, n, prediction in fit.rules().itertuples(index=False):
        rows = data.query(rule)
        assert len(rows) == n
        close([rows.y.mean(), *fit.predict(rows)], prediction)


def test_a_tree_splits_any_one_level_off_and_keeps_an_ordered_factors_order(mixed):
    def rules(formula):
        return list(sl.tree(formula, mixed, max_depth=1).rules()["rule"])

    assert rules("I(g == 'a') ~ x + g") == ["g != a", "g = a"]
    assert rules("I(event == 'no') ~ g + event") == ["event = no", "event = yes"]
    assert rules("I(grade == 'low') ~ grade") == ["grade = low", "grade != low"]
    assert "grade = mid" not in rules("I(grade == 'mid') ~ grade")


def test_pruning_harder_leaves_fewer_leaves_and_tune_prefers_fewer(cars):
    leaves = [sl.tree("mpg ~ .", cars, cp=cp).leaves for cp in (0, 0.01, 0.1, 1)]
    assert leaves[0] > leaves[1] > leaves[2] > leaves[3] == 1
    assert list(sl.tree("mpg ~ .", cars, cp=1).rules()["rule"]) == ["all rows"]
    sweep = sl.tune(sl.tree, "mpg ~ .", cars, grid={"max_depth": [12, 4, 1]}, folds=5)
    assert sweep.one_se_params == {"max_depth": 4}


def test_plots_keep_labels_as_text_and_fit_a_large_tree(cars, axes):
    data = cars.rename(columns={"weight": r"$\oops$"})
    for cp in (0, 1):
        ax = axes()
        assert sl.tree("mpg ~ .", data, cp=cp).plot(ax) is ax
        assert ("the top 4 levels" in ax.get_title("left")) == (cp == 0)
    assert len(forest("mpg ~ .", data).plot(axes(), top=5).patches) == 5


def test_out_of_bag_error_is_scikit_learns(iris):
    fit = sl.random_forest("Species ~ .", iris, ntree=40)
    direct = RandomForestClassifier(40, oob_score=True, random_state=1).fit(iris.iloc[:, :4], iris.Species)
    close(fit.oob_error, 1 - direct.oob_score_)
    close((fit.predicted != iris.Species.astype(str)).mean(), fit.oob_error)
    assert "that every tree saw" in repr(sl.random_forest("Species ~ .", iris, ntree=2))


def test_importance_is_by_term_and_near_zero_for_noise(mixed):
    data = mixed.assign(y=mixed.x + 4 * (mixed.g == "b"))
    table = sl.random_forest("y ~ z + x + g", data, ntree=60, mtry=3).importance()
    assert list(table.index) == ["g", "x", "z"]
    # Shuffling an additive term adds twice its variance to the squared error.
    close(table.importance["g"], 2 * np.var(4 * (data.g == "b")), rtol=0.2)
    assert abs(table.importance["z"]) < 0.1


def test_calibration_keeps_the_machines_own_classes_and_is_right_on_average():
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"x": rng.normal(size=1200)})
    data["y"] = 2 * data.x - 1 + rng.logistic(size=len(data)) > 0
    fit = sl.svm("y ~ x", data, kernel="linear", scale=False)
    assert list(fit.predict()) == list(SVC(kernel="linear").fit(data[["x"]], data.y).predict(data[["x"]]))
    close(fit.predict(type="probs")["TRUE"], 1 / (1 + np.exp(1 - 2 * data.x)), atol=0.08)


def test_an_svms_probabilities_pass_through_even_odds_between_two_of_three_classes(iris):
    fit = sl.svm("Species ~ Petal.Length", iris)
    probabilities = fit.predict({"Petal.Length": np.linspace(4, 6, 400)}, type="probs")["virginica"]
    assert probabilities.iloc[0] < 0.05 < 0.95 < probabilities.iloc[-1]
    assert probabilities.diff().abs().max() < 0.02


def test_a_constant_column_leaves_the_others_scaled(cars):
    plain, padded = (
        sl.svm(f"mpg ~ weight + {right}", cars.assign(k=5.0), gamma=0.5, tolerance=1e-8)
        for right in ("year", "year + k")
    )
    close(padded.predict(), plain.predict(), rtol=1e-6)


def test_naive_bayes_gives_a_far_value_to_the_class_that_makes_it_likeliest(iris):
    fit = sl.naive_bayes("Species ~ Petal.Length", iris)
    assert list(fit.predict({"Petal.Length": [9, 12, 500]})) == ["virginica"] * 3


def test_naive_bayes_uses_the_threshold_for_a_level_that_a_class_never_had():
    fit = sl.naive_bayes("y ~ g", {"y": list("aabb"), "g": list("uuuv")})
    close(fit.predict({"g": ["v"]}, type="probs")["a"], 0.001 / 0.501)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
def test_a_network_learns_what_no_line_can(activation):
    data = pd.DataFrame(np.random.default_rng(1).uniform(-1, 1, (200, 2)), columns=["a", "b"])
    fit = sl.neural_net("I(a * b > 0) ~ a + b", data, hidden=8, activation=activation, decay=0.01, learning_rate=0.05)
    assert fit.score(loss="zero_one") < 0.05
    assert fit.loss_curve.iloc[-1] < fit.loss_curve.iloc[0] / 3


@pytest.mark.parametrize("response", ["y", "event"])
def test_a_networks_loss_is_the_mean_loss_plus_decay_whatever_the_batches(response, mixed):
    fit = sl.neural_net(f"{response} ~ x + z", mixed, hidden=(3, 2), decay=0.5, batch_size=40, activation="tanh")
    squares = sum(np.square(layer).sum() for layer in fit.estimator.coefs_)
    units = mixed.y.var() if response == "y" else 1
    close(fit.loss_curve.iloc[-1], fit.score() + units * 0.5 * squares / len(mixed), rtol=0.02)


def test_a_network_that_has_not_settled_says_so(mixed):
    with pytest.warns(sl.StatlearnWarning, match="not settled after 5 epochs"):
        sl.neural_net("event ~ x", mixed, epochs=5)


@pytest.mark.parametrize(
    ("response", "family", "link"),
    [
        ("mpg", "gaussian", None),
        ("mpg", "Gamma", None),
        ("mpg", "inverse.gaussian", None),
        ("cylinders", "quasipoisson", None),
        ("I(mpg > 25)", "binomial", "probit"),
        ("cbind(cylinders, 9 - cylinders)", "binomial", None),
    ],
)
def test_descent_reaches_the_glm_on_correlated_columns(response, family, link, cars):
    formula = f"{response} ~ weight * year + factor(origin)"
    fit, exact = sl.gradient_descent(formula, cars, family, link), sl.glm(formula, cars, family, link)
    pd.testing.assert_series_equal(fit.coef(), exact.coef(), rtol=1e-4, atol=0)
    assert (np.diff(fit.loss_curve) < 1e-12 * fit.loss_curve[0]).all()


def test_descent_honours_an_offset(mixed):
    fits = [fitter("visits ~ x", mixed, "poisson", offset="log(z)") for fitter in (sl.gradient_descent, sl.glm)]
    close(*(fit.predict(mixed, type="response") for fit in fits), rtol=1e-5)


def test_a_fixed_rate_shrinks_the_excess_loss_geometrically(cars, axes):
    fit = sl.gradient_descent("mpg ~ weight + year", cars, learning_rate=0.1)
    excess = fit.loss_curve - sl.lm("mpg ~ weight + year", cars).score()
    close(excess[:20], excess[0] * 0.81 ** np.arange(20))
    close(fit.plot(axes()).lines[0].get_ydata(), fit.loss_curve)


@pytest.mark.parametrize("options", [{"batch_size": 32}, {"batch_size": 5, "learning_rate": 0.05}])
def test_batches_end_well_within_a_standard_error(options, mixed):
    fit, exact = (
        sl.gradient_descent("event ~ x + g", mixed, "binomial", **options),
        sl.glm("event ~ x + g", mixed, "binomial"),
    )
    assert (np.abs(fit.coef() - exact.coef()) < 0.2 * np.sqrt(np.diag(exact.vcov()))).all()


@pytest.mark.parametrize("options", [{}, {"batch_size": 16}, {"family": "poisson"}])
def test_divergence_is_an_error_about_the_learning_rate(options, mixed):
    with pytest.raises(ValueError, match=r"diverged.*learning_rate=3 is too large"):
        sl.gradient_descent("visits ~ x + z", mixed, learning_rate=3, **options)


def test_descent_warns_of_stopping_early_of_separation_and_of_aliasing(mixed):
    with pytest.warns(sl.StatlearnWarning, match="not converged after 3 epochs"):
        assert not sl.gradient_descent("y ~ x", mixed, learning_rate=0.01, epochs=3).converged
    with pytest.warns(sl.StatlearnWarning, match="separated: g"):
        sl.gradient_descent("I(g == 'a' | flag) ~ g", mixed, "binomial")
    with pytest.warns(sl.StatlearnWarning, match="twice is a linear combination of x"):
        fit = sl.gradient_descent("y ~ x + twice", mixed.assign(twice=2 * mixed.x))
    with pytest.warns(sl.StatlearnWarning, match="not estimable"):
        assert list(fit.predict({"x": [1, 1], "twice": [2, 5]}).isna()) == [False, True]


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


@pytest.mark.parametrize("spelling", ["prob", "raw"])
def test_rs_words_for_probabilities_work(mixed, spelling):
    fit = sl.naive_bayes("event ~ x + g", mixed)
    assert fit.predict(type=spelling).equals(fit.predict(type="probs"))


@pytest.mark.parametrize("fitter", [partial(sl.learner, LogisticRegression(C=0.01), scale=True), sl.naive_bayes])
def test_means_and_spreads_count_weights_as_repeated_rows(fitter, iris):
    data = iris.assign(w=np.arange(150) % 4)
    weighted = fitter("Species ~ Sepal.Length", data, weights="w")
    repeated = fitter("Species ~ Sepal.Length", data.loc[data.index.repeat(data.w)])
    close(weighted.predict(iris, type="probs"), repeated.predict(iris, type="probs"), atol=1e-6)


@pytest.mark.parametrize("fitter", [sl.svm, sl.naive_bayes, net])
def test_rows_of_zero_weight_play_no_part(fitter, iris):
    data, formula = iris.assign(w=np.arange(150) % 3), "Species ~ Petal.Width"
    fit, without = fitter(formula, data, weights="w"), fitter(formula, data[data.w > 0], weights="w")
    close(fit.predict(iris, type="probs"), without.predict(iris, type="probs"))
    assert fitter is not sl.svm or fit.index.equals(without.index)
    with pytest.raises(sl.DataError, match="class 'setosa' in Species has zero weight"):
        fitter(formula, iris, weights=1.0 * (iris.Species != "setosa"))


def test_a_drawn_threshold_is_short_and_parts_the_training_rows_as_the_exact_one_does(cars):
    from matplotlib.figure import Figure

    fit = sl.tree("mpg ~ log(horsepower)", cars, max_depth=1)
    drawn = next(text.get_text() for text in fit.plot(Figure().add_subplot()).texts if "<=" in text.get_text())
    cut = drawn.split()[-1]
    assert len(cut) == 4 < len(fit.rules()["rule"].iloc[0].split()[-1])
    assert (np.log(cars.horsepower) <= float(cut)).sum() == fit.rules()["n"].iloc[0]


def test_a_split_on_a_date_is_told_as_a_date():
    data = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40, freq="2D"), "y": np.repeat([2.0, 5.0], 20)})
    assert list(sl.tree("y ~ day", data).rules()["rule"]) == ["day <= 2024-02-09", "day > 2024-02-09"]


def test_a_divergence_keeps_its_loss_curve(cars):
    with pytest.raises(ValueError, match="loss_curve") as caught:
        sl.gradient_descent("mpg ~ weight", cars, learning_rate=3)
    excess = caught.value.loss_curve - sl.lm("mpg ~ weight", cars).score()
    close(excess / excess[0], 4.0 ** np.arange(11))


@pytest.mark.parametrize(
    ("fitter", "arguments", "message"),
    [
        (sl.svm, {"kernel": "polynomial", "coef0": "a"}, "coef0='a' is not a finite number"),
        (sl.svm, {"kernel": "polynomial", "degree": 500, "gamma": 100}, "Lower gamma or degree"),
        (sl.neural_net, {"learning_rate": 1e200, "activation": "relu", "epochs": 5}, "Lower learning_rate=1e"),
    ],
)
def test_an_argument_that_breaks_the_solver_is_named(iris, fitter, arguments, message):
    with pytest.raises(ValueError, match=message):
        fitter("Sepal.Length ~ Petal.Length", iris, **arguments)
