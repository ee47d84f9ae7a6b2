import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import statlearn as sl


@pytest.fixture
def holed(cars):
    return cars.assign(acceleration=cars.acceleration.mask(cars.index % 7 == 0))


@pytest.mark.parametrize("left", ["cbind(mpg, acceleration)", "I(cbind(mpg, acceleration))"])
def test_one_response_of_several_is_its_own_lm_on_the_rows_that_all_have(holed, left, tmp_path):
    data = holed[["mpg", "acceleration", "weight", "year"]]
    one = sl.lm(f"{left} ~ .", data, weights="year")["mpg"]
    alone = sl.lm("mpg ~ weight + year", data.dropna(), weights="year")
    assert_allclose(one.summary().coefficients, alone.summary().coefficients)
    assert_allclose(one.update(". ~ . - year").coef(), alone.update(". ~ . - year").coef())
    assert_allclose(sl.cv(one, folds=5, seed=1).predictions, sl.cv(alone, folds=5, seed=1).predictions)
    assert_allclose(sl.load(one.save(tmp_path / "one")).predict(data), alone.predict(data))


def test_an_offset_is_taken_from_every_response(cars):
    with_offset = sl.manova("cbind(mpg, acceleration) ~ weight + offset(year / 9)", cars)
    moved = sl.manova("cbind(mpg - year / 9, acceleration - year / 9) ~ weight", cars)
    assert_allclose(with_offset.anova().table, moved.anova().table)
    assert_allclose(with_offset.fitted() + with_offset.residuals(), cars[["mpg", "acceleration"]])


def test_the_tests_ignore_the_responses_units(cars):
    plain = sl.manova("cbind(mpg, acceleration) ~ factor(origin)", cars)
    scaled = sl.manova("cbind(mpg * 1e9, acceleration / 1e9 + mpg / 1e9) ~ factor(origin)", cars)
    assert_allclose(scaled.summary("Wilks").table, plain.summary("Wilks").table)


def test_excluded_rows_keep_their_places(holed):
    fit = sl.lm("cbind(mpg, acceleration) ~ weight", holed, na_action="exclude")
    assert fit.residuals()["mpg"].isna().equals(holed.acceleration.isna())
    assert_allclose(fit.anova().table, fit.update(na_action="omit").anova().table)


def test_dependent_responses_are_named(cars):
    fit = sl.manova("cbind(mpg, year, weight, both = mpg + year) ~ origin", cars)
    with pytest.raises(sl.DataError, match="mpg, year, both are zero or linearly dependent"):
        fit.summary()


@pytest.mark.parametrize(
    "verb", [sl.cv, sl.boot, lambda fit: fit.emmeans("year"), lambda fit: fit.score(), lambda fit: fit.save("unused")]
)
def test_a_verb_for_one_response_says_how_to_take_one(cars, verb):
    with pytest.raises((ValueError, AttributeError), match=r"fit\['mpg'\]"):
        verb(sl.lm("cbind(mpg, weight) ~ year", cars))


@pytest.mark.parametrize("fitter", [sl.lm, sl.aov, sl.manova])
def test_a_pickled_fit_prints_every_response(cars, fitter):
    fit = pickle.loads(pickle.dumps(fitter("cbind(mpg, weight) ~ year", cars)))
    assert all(name in repr(shown) for name in ("mpg", "weight") for shown in (fit, fit.summary(), fit.anova()))


def test_manova_refuses_one_response(cars):
    with pytest.raises(sl.FormulaError, match="several responses"):
        sl.manova("mpg ~ year", cars)


def test_a_saturated_fit_has_an_infinite_likelihood():
    with pytest.warns(sl.StatlearnWarning, match="perfect"):
        fit = sl.lm("y ~ poly(x, 2)", {"y": [0.1, 0.7, 0.3], "x": [1, 2, 4]})
    assert fit.loglik() == np.inf
