from functools import partial

import dask.dataframe as dd
import numpy as np
import pytest

import statlearn as sl


def test_a_function_may_give_row_losses_or_one_number(mixed):
    fit = sl.lm("y ~ x", mixed)
    for loss in (lambda y, p: abs(y - p), lambda y, p: abs(y - p).mean()):
        assert sl.cv(fit, loss=loss).estimate == pytest.approx(sl.cv(fit, loss="mae").estimate)


def test_a_score_is_printed_as_one(cars):
    fit = sl.lm("mpg ~ weight", cars)
    assert "higher is better" in str(sl.cv(fit, loss=sl.higher_is_better(lambda y, p: -abs(y - p))))
    assert "higher is better" not in str(sl.cv(fit, loss=lambda y, p: abs(y - p)))


def miss(y, mean):
    return abs(y - mean)


def minus_miss(y, mean):
    return -abs(y - mean)


CHOOSERS = {
    "compare": lambda data, loss: sl.compare([sl.lm("y ~ w", data), sl.lm("y ~ x", data)], 4, loss=loss).best.formula(),
    "tune": lambda data, loss: sl.tune(sl.lm, "y ~ v", data, {"v": ["w", "x"]}, folds=4, loss=loss).best_params,
    "regsubsets": lambda data, loss: sl.regsubsets("y ~ x + z + g", data, criterion="cv", folds=4, loss=loss).best_size,
    "cv_glmnet": lambda data, loss: sl.cv_glmnet("y ~ x + z", data, folds=4, nlambda=20, loss=loss).lambda_min,
    "cv_glmnet on Dask": lambda data, loss: (
        sl.cv_glmnet("y ~ x + z", on_dask(data), folds=3, nlambda=8, loss=loss).lambda_min
    ),
}


def on_dask(data):
    return dd.from_pandas(data[["y", "x", "z"]].reset_index(drop=True), npartitions=2)


@pytest.mark.parametrize("chooser", CHOOSERS)
def test_the_stated_direction_decides_the_choice(mixed, chooser):
    choose = partial(CHOOSERS[chooser], mixed)
    best = choose("mae")
    assert choose(sl.lower_is_better(miss)) == best
    assert choose(sl.higher_is_better(minus_miss)) == best
    assert choose(sl.higher_is_better(miss)) != best


@pytest.mark.parametrize("chooser", CHOOSERS)
def test_nothing_is_chosen_by_a_function_without_a_direction(mixed, chooser):
    with pytest.raises(ValueError, match=r"lower_is_better\(miss\).*higher_is_better\(miss\)"):
        CHOOSERS[chooser](mixed, miss)


@pytest.mark.parametrize(
    "measure",
    [
        lambda data, loss: sl.lm("y ~ x", data).score(data, loss),
        lambda data, loss: sl.cv(sl.lm("y ~ x", data), loss=loss).estimate,
        lambda data, loss: sl.cv(sl.lm("y ~ x", on_dask(data)), 3, loss=loss).estimate,
        lambda data, loss: sl.learning_curve(sl.lm("y ~ x", data), [1], folds=3, loss=loss).table.cv.item(),
        lambda data, loss: sl.tune(sl.lm, "y ~ poly(x, k)", data, {"k": [1, 2]}, folds=3).nested(loss=loss).estimate,
    ],
    ids=["score", "cv", "cv on Dask", "learning_curve", "nested"],
)
def test_a_function_needs_no_direction_where_nothing_is_chosen(mixed, measure):
    assert measure(mixed, minus_miss) == pytest.approx(-measure(mixed, "mae"))


def test_a_score_and_its_negative_have_the_same_standings(mixed):
    tables = [
        sl.tune(sl.lm, "y ~ poly(x, k)", mixed, {"k": [1, 3, 9]}, loss=loss).table
        for loss in (sl.lower_is_better(miss), sl.higher_is_better(minus_miss))
    ]
    np.testing.assert_allclose(tables[1], tables[0] * [-1, -1, 1, -1, 1, 1])


def test_a_function_that_is_no_loss_is_told_what_a_loss_is(mixed):
    fit = sl.lm("y ~ x", mixed)
    with pytest.raises(TypeError, match="returned None"):
        sl.cv(fit, loss=lambda y, mean: None)
    with pytest.raises(TypeError, match="A loss takes two arrays"):
        sl.cv(fit, loss=lambda y: y)
