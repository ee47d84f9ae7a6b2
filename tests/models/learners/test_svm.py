import numpy as np
import pandas as pd
from numpy.testing import assert_allclose as close
from sklearn.svm import SVC

import statlearn as sl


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
