import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import statlearn as sl
from statlearn.formula.parser import parse_formula


@pytest.mark.parametrize("text", ["y[-1] ~ x[, 1] + x[1:3, ] + d$x[[2]] + C(f, , 1)", "-(a + b)[2]^2 ~ f(x)[, 2][i]"])
def test_indices_and_empty_arguments_print_as_they_were_written(text):
    assert str(parse_formula(text)) == text


def test_lagged_rows_stay_paired_in_every_fold(cars):
    y = cars.mpg.to_numpy()
    by_hand = sl.lm("now ~ before", {"now": y[1:], "before": y[:-1]})
    for fit in (sl.lm("y[-1] ~ y[-length(y)]"), sl.lm("mpg[-1] ~ mpg[-392]", cars)):
        assert_allclose(fit.coef(), by_hand.coef())
        assert_allclose(sl.cv(fit, folds=5, seed=1).predictions, sl.cv(by_hand, folds=5, seed=1).predictions)


def test_chosen_rows_are_never_chosen_again_from_new_data(cars):
    fit = sl.lm("mpg ~ weight[392:1]", cars)
    with pytest.raises(sl.DataError, match="chose rows of the training data"):
        fit.predict(cars)
    assert_allclose(fit.predict({"weight[392:1]": cars.weight.to_numpy()[::-1]}), fit.fitted())


@pytest.mark.parametrize(
    "term", ["I(weight - weight[1])", "poly(weight, 3)[, 2]", "c(5, 1, 2)[origin]", "findInterval(year, c(73, 78))"]
)
def test_a_loaded_model_predicts_some_rows_as_it_fitted_them(cars, term, tmp_path):
    fit = sl.lm(f"mpg ~ {term}", cars)
    assert_allclose(sl.load(fit.save(tmp_path / "fit")).predict(cars[20:24]), fit.fitted()[20:24])


def test_a_column_of_the_callers_matrix_is_read_from_new_data():
    x = np.random.default_rng(1).normal(size=(20, 3))
    fit = sl.lm("x[, 3] ~ x[, 1]")
    assert_allclose(fit.predict({"x": x[:4]}), fit.fitted()[:4])


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("mpg ~ poly(year, 2)[, 0]", "count from 1"),
        ("mpg ~ poly(year, 2)[, 3]", "columns 1 to 2"),
        ("mpg ~ poly(year, 2)[1]", "two indices"),
        ("mpg ~ year[, 1]", "one index"),
        ("mpg ~ year[c(-1, 2)]", "cannot be mixed"),
        ("mpg ~ c(4, 7, 5)[origin + 0.5]", "whole numbers"),
        ("mpg[-1] ~ year", "392 values, and the data has 391 rows"),
        ("mpg ~ year[-1]", "391 values, and the data has 392 rows"),
        ("mpg ~ findInterval(year, weight)", "not a column"),
        ("mpg ~ I(year %in% c(1, , 2))", "is empty"),
    ],
)
def test_a_wrong_index_or_argument_is_explained(cars, formula, words):
    with pytest.raises(ValueError, match=words):
        sl.lm(formula, cars)


@pytest.mark.parametrize("formula", ["mpg[-1] ~ year[-1]", "mpg ~ I(year - year[1])", "mpg ~ fitted(first)"])
def test_partitions_have_no_positions_to_match_rows_by(cars, formula):
    first = sl.lm("mpg ~ weight", cars)  # noqa: F841
    with pytest.raises(sl.DataError, match="Make it a column first"):
        sl.lm(formula, pytest.importorskip("dask.dataframe").from_pandas(cars, npartitions=2))


def test_reordered_levels_need_only_the_factor_in_new_data(cars, tmp_path):
    fit = sl.lm("mpg ~ reorder(cylinders, mpg)", cars)
    means = cars.groupby("cylinders").mpg.mean()
    assert_allclose(sl.load(fit.save(tmp_path / "fit")).predict(pd.DataFrame({"cylinders": means.index})), means)
    assert_allclose(sorted(fit.emmeans("cylinders").table["emmean"]), sorted(means))


def test_each_fold_learns_its_own_order_of_levels(cars):
    formula = "mpg ~ as.numeric(reorder(year, mpg))"
    data = cars.assign(fold=cars.index % 2)
    found = sl.cv(sl.lm(formula, data), folds="fold").predictions
    assert_allclose(np.ravel(found)[::2], sl.lm(formula, data[data.fold == 1]).predict(data[data.fold == 0]))
