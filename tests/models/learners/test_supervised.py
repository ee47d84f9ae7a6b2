from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose as close
from sklearn.linear_model import LogisticRegression

import statlearn as sl
from tests.models.learners.fitters import LEARNERS, forest, net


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
        (forest, "y ~ x + g", {"mtry": 5}, "mtry=5 is more than the formula's 2 columns"),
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


def test_a_class_that_a_fold_lacks_gets_no_probability_there(iris):
    rare = iris.iloc[48:]  # both setosas fall in the first fold
    folds = np.where(rare.Species == "setosa", 0, np.arange(len(rare)) % 2)
    found = sl.cv(sl.naive_bayes("Species ~ .", rare), folds=folds, loss="zero_one")
    trained = sl.naive_bayes("Species ~ .", rare[folds == 1])
    close(found.by_fold.iloc[0], (trained.predict(rare[folds == 0]) != rare.Species[folds == 0].astype(str)).mean())


@pytest.mark.parametrize("fitter", [sl.tree, net, partial(sl.gradient_descent, family="binomial")])
def test_a_report_shows_the_winners_own_plot(fitter, mixed, tmp_path):
    path = sl.compare([fitter("event ~ x + g", mixed)], folds=2).report(tmp_path / "report.html")
    assert "Diagnostics of the model" in path.read_text("utf-8")


@pytest.mark.parametrize("spelling", ["prob", "raw"])
def test_rs_words_for_probabilities_work(mixed, spelling):
    fit = sl.naive_bayes("event ~ x + g", mixed)
    assert fit.predict(type=spelling).equals(fit.predict(type="probs"))


@pytest.mark.parametrize("fitter", [partial(sl.learner, LogisticRegression(), scale=True), sl.naive_bayes])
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
