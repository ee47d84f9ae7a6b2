"""No learner may lose digits beside an outlier, at a tiny scale or far from zero."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose as close
from sklearn.ensemble import BaggingRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import statlearn as sl
from tests.models.learners.fitters import forest, net

# Each keeps the order of the whole numbers from 0 to 999, and keeps them distinct.
DISTORTIONS = {
    "tiny": lambda x: x * 1e-200,
    "many magnitudes": lambda x: 10.0 ** (x / 20 - 50),
    "finely spaced": lambda x: 1 + x * 2.0**-50,
    "far from zero": lambda x: 1.7e15 + x,
    "beside an outlier": lambda x: np.where(x == x.max(), 1e30, x * 1e-9),
    "two far clusters": lambda x: x * 1e-3 + 1e9 * (x >= 500),
}


def planted(seed, rows=200):
    rng = np.random.default_rng(seed)
    x, z = rng.permutation(1000)[:rows].astype(float), rng.normal(size=rows)
    y = np.round((np.sin(x / 150) + z / 2 + rng.normal(size=rows) / 4) * 1024) / 1024  # exact at any origin used here
    return pd.DataFrame({"x": x, "z": z, "y": y, "event": y > 0})


def means(fit):
    return fit.predict(type="probs") if fit.response_spec.classes else fit.predict()


@pytest.mark.parametrize("distort", DISTORTIONS.values(), ids=DISTORTIONS)
@pytest.mark.parametrize("response", ["y", "event"])
@pytest.mark.parametrize("seed", range(3))
def test_a_tree_depends_only_on_the_order_of_a_columns_values(seed, response, distort):
    data = planted(seed)
    moved = data.assign(x=distort(data.x))
    plain, fit = (sl.tree(f"{response} ~ x + z", own, cp=0, minsplit=6) for own in (data, moved))
    assert means(fit).equals(means(plain))
    rules = fit.rules()
    assert [len(moved.query(rule)) for rule in rules["rule"].head(5)] == list(rules["n"].head(5))


@pytest.mark.parametrize("distort", DISTORTIONS.values(), ids=DISTORTIONS)
def test_so_do_the_trees_of_a_forest(distort):
    data = planted(0)
    plain, fit = (forest("y ~ x + z", own) for own in (data, data.assign(x=distort(data.x))))
    for expected, found in zip(plain.estimator.trees, fit.estimator.trees, strict=True):
        np.testing.assert_array_equal(found.values, expected.values)
    close(fit.oob_error, plain.oob_error, rtol=0.1)  # a left-out row may fall on the other side of a midpoint


@pytest.mark.parametrize("outlier", [999_999, 1e15])
@pytest.mark.parametrize("seed", range(3))
def test_outliers_in_the_response_leave_the_other_branch_as_it_would_be_without_them(seed, outlier):
    data = planted(seed)
    spoiled = pd.concat([data, data.head(10).assign(x=2000.0, y=outlier)])
    close(sl.tree("y ~ x + z", spoiled, cp=0).predict(data), sl.tree("y ~ x + z", data, cp=0).predict())


@pytest.mark.parametrize("fitter", [sl.tree, forest])
@pytest.mark.parametrize(("origin", "unit"), [(2.0**36, 1), (0, 2.0**-700), (0, 2.0**700)])
def test_the_responses_origin_and_unit_do_not_change_a_tree(fitter, origin, unit):
    data = planted(1)
    moved = fitter("y ~ x + z", data.assign(y=data.y * unit + origin))
    close((moved.predict() - origin) / unit, fitter("y ~ x + z", data).predict(), atol=1e-3)


@pytest.mark.parametrize(
    ("fitter", "response"),
    [
        (sl.naive_bayes, "event"),
        (net, "event"),
        (net, "y"),
        (partial(sl.svm, tolerance=1e-8), "event"),
        (partial(sl.svm, tolerance=1e-8, scale=False, gamma=1e-4), "y"),
        (partial(sl.svm, tolerance=1e-8, scale=False, kernel="linear", cost=0.001), "y"),
        (partial(sl.learner, KNeighborsRegressor(), scale=True), "y"),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_a_columns_origin_does_not_matter(seed, fitter, response):
    data = planted(seed)
    plain, far = (fitter(f"{response} ~ x + z", own) for own in (data, data.assign(x=data.x + 1.7e12)))
    close(means(far), means(plain), atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_an_outlier_in_one_class_leaves_naive_bayes_estimates_of_the_other(seed):
    data = planted(seed)
    spoiled = data.assign(z=data.z.mask(data.index == data.event.idxmax(), 1e18))
    close(*(sl.naive_bayes("event ~ z", own).tables["z"].loc["FALSE"] for own in (spoiled, data)))


@pytest.mark.parametrize("name", ["far", "outlying", "tiny", "far response"])
@pytest.mark.parametrize("seed", range(3))
def test_gradient_descent_reaches_least_squares_on_awkward_columns(seed, name):
    data = planted(seed)
    changes = {
        "far": {"x": data.x + 1e8},
        "outlying": {"z": data.z.mask(data.index == 5, 1e9)},
        "tiny": {"z": data.z * 1e-12},
        "far response": {"y": data.y + 1e9},
    }
    data = data.assign(**changes[name])
    close(sl.gradient_descent("y ~ x + z", data).coef(), sl.lm("y ~ x + z", data).coef(), rtol=1e-4)


@pytest.mark.parametrize("name", ["tiny", "many magnitudes", "finely spaced", "far from zero"])
def test_a_scikit_learn_tree_that_cannot_tell_values_apart_says_so(name):
    data = planted(0)
    sl.learner(DecisionTreeRegressor(), "y ~ x + z", data)
    with pytest.warns(sl.StatlearnWarning, match="many values of x apart"):
        sl.learner(BaggingRegressor(DecisionTreeRegressor(), 2), "y ~ x + z", data.assign(x=DISTORTIONS[name](data.x)))
