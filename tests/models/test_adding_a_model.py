"""The example in docs/architecture.md."""

import re
import sys
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import statlearn as sl
from statlearn import models

GUIDE = Path(__file__).parents[2] / "docs" / "architecture.md"
FORMULA = "mpg ~ weight + factor(origin)"


@pytest.fixture(scope="module")
def tlm():
    (source,) = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    module = sys.modules["student"] = types.ModuleType("student")
    exec(source, vars(module))
    yield module.tlm
    del sys.modules["student"]


def test_its_summary_has_the_maximum_likelihood_estimates(tlm, cars):
    fit = tlm("mpg ~ scale(weight)", cars)
    x = fit.model_matrix().to_numpy()

    def deviance(values):
        return -stats.t.logpdf(cars.mpg, 4, x @ values[:2], values[2]).sum()

    best = optimize.minimize(deviance, [20, 0, 3], method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-10}).x
    np.testing.assert_allclose([*fit.summary().coefficients["Estimate"], fit.scale], best, rtol=1e-6)
    assert "tlm(formula = mpg ~ scale(weight), data = cars)" in str(fit.summary())


def test_with_normal_errors_its_marginal_means_and_losses_are_those_of_lm(tlm, cars):
    fit, plain = tlm(FORMULA, cars, df=1e12), sl.lm(FORMULA, cars)
    found, expected = fit.emmeans("origin").tidy(), plain.emmeans("origin").tidy()
    np.testing.assert_allclose(found["estimate"], expected["estimate"])
    np.testing.assert_allclose(found["std_error"], expected["std_error"] * np.sqrt(388 / 392))
    assert sl.cv(fit).estimate == pytest.approx(sl.cv(plain).estimate)


def test_its_folds_keep_its_own_argument_and_its_weights_and_offset(tlm, cars):
    labels, options = np.arange(len(cars)) % 2, {"df": 2, "weights": "cylinders", "offset": "year / 2"}
    by_hand = [tlm(FORMULA, cars[labels != fold], **options).score(cars[labels == fold]) for fold in (0, 1)]
    np.testing.assert_allclose(sl.cv(tlm(FORMULA, cars, **options), labels).by_fold, by_hand)


def test_it_is_saved_whole(tlm, cars, tmp_path):
    fit = tlm(FORMULA, cars, df=3)
    loaded = sl.load(fit.save(tmp_path / "model"))
    assert (type(loaded), loaded.scale, str(loaded.summary())) == (type(fit), fit.scale, str(fit.summary()))
    pd.testing.assert_frame_equal(loaded.emmeans("origin").tidy(), fit.emmeans("origin").tidy())
    pd.testing.assert_frame_equal(loaded.predict(cars, se_fit=True), fit.predict(cars, se_fit=True))


def test_a_class_of_the_same_name_elsewhere_is_not_mistaken_for_it(tlm, cars, tmp_path):
    fit = tlm(FORMULA, cars)
    namesake = type("Tlm", (type(fit),), {"__module__": "elsewhere"})
    assert type(sl.load(fit.save(tmp_path / "model"))) is type(fit) is not namesake


def test_its_formula_sees_the_callers_variables_and_not_its_own(tlm, cars):
    df = np.arange(392.0) % 7
    expected = tlm("mpg ~ x", cars.assign(x=cars.weight / (df + 1))).coef()
    np.testing.assert_allclose(tlm("mpg ~ I(weight / (df + 1))", cars).coef(), expected)


def test_an_argument_that_refits_would_lose_is_named(cars):
    def forgetful(formula, data, *, power=1, weights=None):
        return models.ModelCall.of(forgetful, models.bind(formula, data, weights), data)

    with pytest.raises(TypeError, match="'power'"):
        forgetful(FORMULA, cars, power=2)
