from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose as close

import statlearn as sl
from tests.models.learners.fitters import forest


def test_importance_is_by_term_and_near_zero_for_noise(mixed):
    data = mixed.assign(y=mixed.x + 4 * (mixed.g == "b"))
    table = sl.random_forest("y ~ z + x + g", data, ntree=60, mtry=3).importance()
    assert list(table.index) == ["g", "x", "z"]
    # Shuffling an additive term adds twice its variance to the squared error.
    close(table.importance["g"], 2 * np.var(4 * (data.g == "b")), rtol=0.2)
    assert abs(table.importance["z"]) < 0.1


def test_the_out_of_bag_error_is_that_of_the_out_of_bag_predictions(iris):
    fit = sl.random_forest("Species ~ .", iris, ntree=40)
    close((fit.predicted != iris.Species.astype(str)).mean(), fit.oob_error)
    assert fit.score(loss="zero_one") < 0.02 < fit.oob_error < 0.08
    assert "that every tree saw" in repr(sl.random_forest("Species ~ .", iris, ntree=2))


def test_a_rows_own_response_plays_no_part_in_its_out_of_bag_prediction(mixed):
    data = mixed.assign(shop=[f"s{i % 30}" for i in range(len(mixed))])
    changed = data.assign(y=data.y.mask(data.index == data.index[7], 1000))
    before, after = (forest("y ~ shop + x", own).predicted for own in (data, changed))
    assert before.iloc[7] == after.iloc[7]
    assert (before != after).mean() > 0.5


def test_threads_do_not_change_a_forest(cars, monkeypatch):
    def on_threads(function, items):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(function, items))

    predictions = []
    for way in (on_threads, lambda function, items: list(map(function, items))):
        monkeypatch.setattr("statlearn.models.learners.forest.thread_map", way)
        predictions.append(forest("mpg ~ weight + factor(year)", cars).predict())
    assert predictions[0].equals(predictions[1])


@pytest.mark.parametrize(
    ("formula", "in_r"),
    [
        ("mpg ~ weight + factor(year) + factor(cylinders)", 8.9),
        ("I(mpg > 25) ~ acceleration + factor(year) + factor(origin)", 0.18),
        ("factor(origin) ~ weight + factor(year) + factor(cylinders)", 0.32),
    ],
)
def test_the_out_of_bag_error_with_factors_is_random_forests(cars, formula, in_r):
    """R's is the mean over 20 seeds of randomForest 4.7-1.2."""
    close(sl.random_forest(formula, cars).oob_error, in_r, rtol=0.06)
