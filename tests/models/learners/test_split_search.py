import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose as close

import statlearn as sl


def impurity(data):
    values = data[["y"]] if data.y.dtype.kind == "f" else pd.get_dummies(data.y, dtype=float)
    return data.w @ np.square(values - np.average(values, 0, data.w)).sum(axis=1)


def factor_data(seed, levels, classes, rows):
    rng = np.random.default_rng(seed)
    code = rng.integers(levels, size=rows)
    scores = rng.normal(size=(levels, max(classes, 1)))[code] + rng.gumbel(size=(rows, max(classes, 1)))
    y = np.array(list("pqrst"))[scores.argmax(axis=1)] if classes else scores[:, 0]
    return pd.DataFrame({"g": [f"g{c:02d}" for c in code], "y": y, "w": rng.uniform(0.2, 3, rows)})


def impurity_after_one_split(data):
    fit = sl.tree("y ~ g", data, max_depth=1, minbucket=1, weights="w")
    leaf = fit.predict() if data.y.dtype.kind == "f" else fit.predict(type="probs").iloc[:, 0]
    return sum(impurity(part) for _, part in data.groupby(leaf))


@pytest.mark.parametrize("classes", [0, 2, 3, 5])
@pytest.mark.parametrize("seed", range(2))
def test_no_set_of_levels_splits_better_than_the_chosen_one(seed, classes):
    data = factor_data(seed, 6, classes, 150)
    sets = [chosen for size in (1, 2, 3) for chosen in itertools.combinations(data.g.unique(), size)]
    best = min(sum(impurity(part) for _, part in data.groupby(data.g.isin(chosen))) for chosen in sets)
    close(impurity_after_one_split(data), best)


@pytest.mark.parametrize("classes", [3, 5])
def test_the_search_among_many_levels_finds_what_trying_every_set_does(classes, monkeypatch):
    sets = [factor_data(seed, 18, classes, 500) for seed in range(10)]
    searched = list(map(impurity_after_one_split, sets))
    monkeypatch.setattr("statlearn.models.learners.tree._MOST_LEVELS_TRIED", 18)
    close(searched, list(map(impurity_after_one_split, sets)))
