import numpy as np
import pandas as pd
import pytest

import statlearn as sl


def test_a_level_in_one_row_is_reported_and_left_out_for_all(mixed):
    data = mixed.assign(g=["lone", *mixed.g[1:]])
    with pytest.warns(sl.StatlearnWarning, match=f"1 row of 120 could not be scored.*{data.index[0]}"):
        result = sl.compare([sl.lm("y ~ x", data), sl.lm("y ~ x + g", data)])
    errors = (data.y - sl.cv(sl.lm("y ~ x", data)).predictions) ** 2
    assert result.table.loc["y ~ x", "cv"] == pytest.approx(errors.iloc[1:].mean())


@pytest.mark.filterwarnings("ignore::statlearn.StatlearnWarning")
def test_a_class_that_the_training_rows_lack_has_no_probability(mixed):
    data = mixed.assign(kind=["a", *np.where(mixed.flag[1:], "b", "c")])
    for fit in (sl.multinom("kind ~ z", data), sl.glmnet("kind ~ z", data, "multinomial", lambda_=0.1)):
        first = sl.cv(fit, 4).predictions.iloc[0]
        assert first["a"] == 0 and first.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit, cars: sl.compare([fit], test=cars.assign(mpg=np.nan)), "No row of the test data"),
        (lambda fit, cars: sl.compare([fit], back_transform="exp"), "back_transform='exp' must be a function"),
        (lambda fit, cars: sl.cv(fit, [(np.arange(9), np.arange(9, 12))]), "no splitter or pairs"),
        (lambda fit, cars: sl.cv(fit, loss=sl.cost), "needs its two costs"),
        (lambda fit, cars: sl.boot(fit, lambda own: own.summary()), "must return numbers"),
        (lambda fit, cars: sl.split(cars, "70%"), "train='70%'"),
        (lambda fit, cars: sl.step(fit, steps=-1), "steps=-1"),
    ],
)
def test_a_mistaken_argument_is_named(cars, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(sl.lm("mpg ~ weight", cars), cars)


@pytest.mark.filterwarnings("ignore::statlearn.StatlearnWarning")
@pytest.mark.parametrize("fitter", [sl.multinom, sl.polr, sl.tree, sl.naive_bayes])
def test_the_classes_of_a_cut_response_are_the_same_in_every_fold(mixed, fitter):
    classes = pd.cut(mixed.y, 3, labels=["a", "b", "c"])
    found = sl.cv(fitter("cut(y, 3) ~ x", mixed), 4)
    expected = sl.cv(fitter("classes ~ x", mixed.assign(classes=classes)), 4)
    assert found.predictions.notna().all(axis=None)
    np.testing.assert_allclose(found.predictions, expected.predictions)


def test_a_regression_tree_stays_one_in_a_fold_with_only_zeros_and_ones(mixed):
    data, folds = mixed.assign(claims=[5, *(mixed.x[1:] > 0).astype(int)]), np.arange(120) % 3
    found = sl.cv(sl.tree("claims ~ z", data), folds)
    shifted = sl.cv(sl.tree("I(claims + 10) ~ z", data), folds)
    assert found.loss == "mse"
    np.testing.assert_allclose(found.predictions + 10, shifted.predictions)


def test_rows_without_a_fold_are_blamed_on_the_argument_that_lacks_a_value(r_data):
    air = r_data("airquality")
    found = sl.cv(sl.lm("Ozone ~ Wind", air), groups="Solar.R")
    assert found.notes == ("Dropped 5 rows for missing values in groups.",)
    assert found.predictions.index.equals(air.dropna().index)
    assert "missing values in groups (7)" in repr(sl.regsubsets("Temp ~ Wind", air, criterion="cv", groups="Solar.R"))


def test_an_infinite_loss_names_its_rows_and_can_be_plotted(r_data, axes):
    fit = sl.glm("Ozone ~ Temp", r_data("airquality"), "Gamma")
    with pytest.warns(sl.StatlearnWarning, match="deviance is infinite in .* held-out rows"):
        found = sl.compare([fit], sl.forward(2, "Temp"))
    assert found.table.cv.item() == np.inf
    assert np.isfinite(found.plot(axes()).get_xlim()).all()


@pytest.mark.parametrize("left", ["scale(y)", "I(y / max(y))"])
@pytest.mark.parametrize("search", [lambda fit: fit, sl.step], ids=["plain", "step"])
def test_a_scaled_response_is_predicted_on_one_scale_in_every_fold(mixed, left, search):
    data = mixed.assign(y=[40, *mixed.y[1:]])
    fit = sl.lm(f"{left} ~ x + z", data)
    as_column = sl.lm("scaled ~ x + z", data.assign(scaled=fit.fitted() + fit.residuals()))
    np.testing.assert_allclose(sl.cv(search(fit), 4).predictions, sl.cv(search(as_column), 4).predictions)
