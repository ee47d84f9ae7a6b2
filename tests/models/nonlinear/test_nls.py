import pickle

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.models.nonlinear.curve import Curve
from statlearn.models.nonlinear.self_starting import MODELS

POWER = "mpg ~ a[origin] * (weight / 3000)^b"
TRUTHS = {
    "SSasymp": [10, 2, -1],
    "SSasympOff": [10, -1, 0.5],
    "SSasympOrig": [-10, -1],
    "SSbiexp": [8, 0.5, 4, -2],
    "SSfol": [-1.5, 0.5, -3],
    "SSfpl": [9, 1, 4, 0.8],
    "SSgompertz": [10, 5, 0.6],
    "SSlogis": [10, 4, -1],
    "SSmicmen": [10, 2],
    "SSweibull": [10, 8, -3, 2],
}


@pytest.fixture(scope="module")
def cars():
    return sl.dataset("auto")


@pytest.fixture(scope="module")
def fit(cars):
    return sl.nls(POWER, cars, {"a": 20, "b": -1})


@pytest.mark.parametrize("rows", [30, 1000])
@pytest.mark.parametrize("name", MODELS)
def test_a_self_starting_model_recovers_its_parameters(name, rows):
    model, x = MODELS[name], np.linspace(0, 10, rows)
    inputs, parameters = model.inputs.split(), model.parameters.split()
    columns = np.array([np.full(rows, 2.0), x][-len(inputs) :])
    y = Curve(model.equation, dict.fromkeys(parameters, 0), inputs, {}).means(np.array(TRUTHS[name]), columns, {})
    data = dict(zip(inputs, columns, strict=True), y=y + np.random.default_rng(1).normal(0, 1e-4, rows))
    found = sl.nls(f"y ~ {name}({', '.join(inputs + parameters)})", data)
    np.testing.assert_allclose(found.coef(), TRUTHS[name], rtol=1e-3)


def test_a_straight_curve_has_the_inference_of_lm(cars):
    curve = sl.nls("mpg ~ a[origin] + b * log(weight)", cars, {"a": 0, "b": 0}, weights="cylinders - 3")
    line = sl.lm("mpg ~ 0 + factor(origin) + log(weight)", cars, weights="cylinders - 3")
    for verb in (
        lambda one: one.confint(),
        lambda one: one.model_matrix(),
        lambda one: one.augment()[".resid"],
        lambda one: one.vcov("HC1"),
        lambda one: one.vcov("HC1", cluster="year"),
        lambda one: one.predict(cars[:3], interval="prediction", weights=2),
        lambda one: one.emmeans("origin").table.select_dtypes("number"),
        lambda one: one.emmeans("origin").pairs().table.select_dtypes("number"),
        lambda one: one.emtrends("origin", "weight").table.select_dtypes("number"),
        lambda one: one.avg_slopes(type="link").table[["estimate", "std_error"]],
        lambda one: [one.aic(), one.bic()],
    ):
        np.testing.assert_allclose(verb(curve), verb(line), rtol=1e-5)


def test_means_and_slopes_are_those_of_a_glm_with_the_same_curve(cars):
    curve = sl.nls("mpg ~ exp(a[origin] + b * weight)", cars, {"a": 3, "b": 0})
    glm = sl.glm("mpg ~ factor(origin) + weight", cars, "gaussian", "log")
    ours, theirs = curve.emmeans("origin").table, glm.emmeans("origin", type="response").table
    np.testing.assert_allclose(ours[["emmean", "SE"]], theirs[["response", "SE"]], rtol=1e-4)
    ours, theirs = (one.avg_slopes().table[["estimate", "std_error"]] for one in (curve, glm))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)
    assert ours.shape == (3, 2)
    assert curve.emmeans().table["emmean"].item() == pytest.approx(curve.emmeans("origin").table["emmean"].mean())


def test_a_loaded_curve_predicts_and_has_means(fit, cars, tmp_path):
    for copy in (sl.load(fit.save(tmp_path / "curve.statlearn")), pickle.loads(pickle.dumps(fit))):
        pd.testing.assert_frame_equal(copy.predict(cars, se_fit=True), fit.predict(cars, se_fit=True))
        pd.testing.assert_frame_equal(copy.emmeans("origin").table, fit.emmeans("origin").table)
        assert repr(copy.summary()) == repr(fit.summary())


def test_cross_validation_equals_that_of_the_same_line(cars):
    curve, line = sl.nls("mpg ~ a + b / weight", cars, {"a": 0, "b": 1}), sl.lm("mpg ~ I(1 / weight)", cars)
    np.testing.assert_allclose(*(sl.cv(one, folds=3).table.select_dtypes("number") for one in (curve, line)))
    assert "b" in repr(sl.model_table([curve, line]))


def test_a_function_of_ones_own_fits_as_its_expression_does(cars):
    def power(x, a, b):
        return a * x**b

    own, written = (
        sl.nls(f"mpg ~ {text}", cars, {"a": 100, "b": -0.5}) for text in ("power(year, a, b = b)", "a * year^b")
    )
    np.testing.assert_allclose(own.summary().table, written.summary().table, rtol=1e-4)


def test_a_start_by_level_may_come_in_any_order(cars, fit):
    with pytest.warns(sl.StatlearnWarning, match="'a3' ended on a bound"):
        found = sl.nls(POWER, cars, {"a": {3: 30, 1: 10, 2: 20}, "b": -1}, lower={"a": {3: 29, 1: 0, 2: 0}}, upper=99)
    assert found.coef()["a3"] == 29 > fit.coef()["a3"]


def test_a_dose_of_zero_has_a_gradient():
    x = np.repeat([0, 1, 2, 4, 8, 16.0], 2)
    data = {"x": x, "y": 5 / (1 + (x / 3) ** 0.7) + np.tile([-0.1, 0.1], 6)}
    np.testing.assert_allclose(sl.nls("y ~ a / (1 + (x / k)^h)", data, {"a": 4, "k": 1, "h": 0.5}).coef(), [5, 3, 0.7])


@pytest.mark.parametrize(
    ("right", "options", "words"),
    [
        ("a * exp(b * weight)", {"start": {"a": 1, "b": 1}}, "another start for b = 1:"),
        ("a * log(year - k)", {"start": {"a": 1, "k": 75}}, "another start for k = 75:"),
        ("a * b * year", {"start": {"a": 1, "b": 1}}, "cannot determine 'a', 'b'"),
        ("a + exp(-b * weight)", {"start": {"a": 1, "b": 1}}, "cannot determine 'b'"),
        ("a * year^b", {"start": {"a": 1}}, "'b' is no column of the data and has no starting value"),
        ("a * year", {"start": {"a": 1, "z": 1}}, "start has 'z'"),
        ("a * year", {"start": {"a": 1}, "lower": 2}, "a starts at 1"),
        ("a * year", {"start": {"a": None}}, "gives a the value None"),
        ("a[origin] * year", {"start": {"a": [1, 2]}}, "one for each of '1', '2', '3'"),
        ("floor(a * year)", {"start": {"a": 1}}, r"floor\(\)"),
        ("SSlogis(year, a, b)", {}, r"SSlogis\(input, Asym, xmid, scal\)"),
    ],
)
def test_a_bad_start_names_the_parameter(cars, right, options, words):
    with pytest.raises(ValueError, match=words):
        sl.nls(f"mpg ~ {right}", cars, **options)


def test_a_curve_whose_best_fit_is_at_infinity_is_refused():
    x = np.arange(1.0, 11)
    with pytest.raises(sl.DataError, match=r"Vm|K"):
        sl.nls("y ~ Vm * x / (K + x)", {"x": x, "y": x**1.2}, {"Vm": 10, "K": 5}, lower=0)


def test_a_curve_has_no_terms_to_test(fit):
    for verb in (sl.anova, lambda one: one.predict(type="terms")):
        with pytest.raises(ValueError, match="no terms"):
            verb(fit)


@pytest.mark.parametrize(
    "formula",
    [
        "mpg ~ a + b * (weight - mean(weight))",
        "mpg ~ a + b * weight / max(weight)",
        "mpg / max(mpg) ~ a + b * scale(weight)",
        "mpg ~ a[origin] + b * (weight - mean(mpg))",
    ],
)
def test_summaries_are_of_the_complete_rows_in_the_subset(formula, cars):
    gappy, start = cars.assign(mpg=cars["mpg"].where(cars["weight"] < 4000)), {"a": 1, "b": 1}
    fit = sl.nls(formula, gappy, start, subset="year < 78")
    used = gappy.query("year < 78").dropna()
    plain = sl.nls(formula, used, start)
    np.testing.assert_allclose(fit.coef(), plain.coef())
    np.testing.assert_allclose(fit.predict(cars), plain.predict(cars))
    np.testing.assert_allclose(sl.cv(fit, 3).estimate, sl.cv(plain, 3).estimate)
    later = sl.nls(formula, gappy.query("year > 75").dropna(), start)
    np.testing.assert_allclose(fit.update(subset="year > 75").coef(), later.coef())


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("pnorm(x, m, s)", "pnorm((x - m) / s)"),
        ("plogis(x, m, s)", "1 / (1 + exp((m - x) / s))"),
        ("dnorm(x, m, s)", "dnorm((x - m) / s) / s"),
        ("s * pnorm(x, m)", "s * pnorm(x - m)"),
        ("log(x + m, s)", "log(x + m) / log(s)"),
        ("ifelse(x > m & x < s, m, s * x)", "ifelse((x > m) * (x < s), m, s * x)"),
        ("ifelse(x < m | x > s, m, s * x)", "ifelse((x < m) + (x > s), m, s * x)"),
    ],
)
def test_parameters_pass_through_locations_scales_bases_and_logic(short, long):
    at = (np.array([1.5, 3.5]), np.arange(1.0, 6)[None], {})
    one, other = (Curve(text, {"m": 0, "s": 0}, ["x"], {}) for text in (short, long))
    np.testing.assert_allclose(one.means(*at), other.means(*at))
    np.testing.assert_allclose(one.gradient(*at), other.gradient(*at))


@pytest.mark.parametrize(
    ("part", "message"), [("factor(origin)", r"^factor\(origin\) holds text"), ("poly(year, 2)", r"^poly.* 2 columns")]
)
def test_a_part_that_is_not_one_column_of_numbers_is_named_as_written(part, message, cars):
    with pytest.raises(sl.FormulaError, match=message):
        sl.nls(f"mpg ~ a + b * {part}", cars, {"a": 1, "b": 1})


def test_the_columns_of_a_basis_can_each_have_a_parameter(cars):
    fit = sl.nls("mpg ~ a + b * poly(year, 2)[, 1] + c * poly(year, 2)[, 2]", cars, {"a": 1, "b": 1, "c": 1})
    np.testing.assert_allclose(fit.coef(), sl.lm("mpg ~ poly(year, 2)", cars).coef())
