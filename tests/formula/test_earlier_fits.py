import numpy as np
import pytest
from numpy.testing import assert_allclose

import statlearn as sl

FORMULA = "residuals(first)^2 ~ fitted(first) + year"


@pytest.fixture
def holed(cars):
    return cars.assign(weight=cars.weight.mask(cars.index % 9 == 0))


@pytest.mark.parametrize("na_action", ["omit", "exclude"])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), slice(50, 300, 2)])
def test_a_fits_values_go_with_their_own_rows(holed, na_action, rows):
    first = sl.lm("mpg ~ weight", holed, subset="origin < 3", na_action=na_action)
    fit = sl.lm(FORMULA, holed[rows])
    by_hand = sl.lm("e^2 ~ f + year", holed.assign(e=first.residuals(), f=first.fitted())[rows])
    assert_allclose(fit.coef(), by_hand.coef())
    assert_allclose(sl.cv(fit, folds=4, seed=1).predictions, sl.cv(by_hand, folds=4, seed=1).predictions)


def test_repeated_index_labels_do_not_mix_up_the_rows(holed):
    first = sl.lm("mpg ~ weight", holed)
    expected = sl.lm(FORMULA, holed).coef()
    repeated = holed.set_axis(holed.index % 5)
    first = first.update(data=repeated)
    assert_allclose(sl.lm(FORMULA, repeated).coef(), expected)


@pytest.mark.parametrize("change", [lambda d: d.dropna(), lambda d: d.sort_values("year", ascending=False)])
def test_an_index_that_was_reset_is_refused(holed, change):
    first = sl.lm("mpg ~ weight", holed)  # noqa: F841
    with pytest.raises(sl.DataError, match="other values than the fit saw"):
        sl.lm(FORMULA, change(holed).reset_index(drop=True))


def test_rows_that_the_fit_was_never_given_are_refused(cars):
    first = sl.lm("mpg ~ weight", cars[:100])
    with pytest.raises(sl.DataError, match="index has other rows"):
        sl.lm(FORMULA, cars)
    assert_allclose(sl.lm("mpg ~ predict(first, cars)", cars).model_matrix().iloc[:, 1], first.predict(cars))


def test_new_data_must_bring_its_own_values(cars, tmp_path):
    first = sl.lm("mpg ~ weight", cars)
    fit = sl.load(sl.lm(FORMULA, cars).save(tmp_path / "fit"))
    with pytest.raises(sl.DataError, match="came from an earlier fit"):
        fit.predict(cars)
    new = cars.assign(**{"fitted(first)": first.predict(cars)})
    assert_allclose(fit.predict(new), sl.lm(FORMULA, cars).fitted())


def test_a_fit_needs_no_data_beside_it(holed):
    first = sl.lm("mpg ~ weight", holed)
    fit = sl.lm("residuals(first) ~ fitted(first)")
    assert fit.residuals().index.equals(first.residuals().index)
    assert_allclose(fit.coef(), 0, atol=1e-10)


def test_a_fit_that_is_written_anew_in_update_is_looked_up_anew(cars):
    first = sl.lm("mpg ~ weight", cars)
    fit = sl.lm("mpg ~ fitted(first)", cars)
    first = sl.lm("mpg ~ year", cars)
    assert_allclose(fit.update(". ~ fitted(first)").fitted(), first.fitted())


def test_a_function_of_ones_own_may_be_called_predict(cars):
    predict = np.sqrt  # noqa: F841
    assert_allclose(sl.lm("mpg ~ predict(weight)", cars).coef(), sl.lm("mpg ~ sqrt(weight)", cars).coef())


def test_a_mistyped_fit_is_named(cars):
    first = sl.lm("mpg ~ weight", cars)  # noqa: F841
    with pytest.raises(sl.FormulaError, match="Did you mean 'first'"):
        sl.lm("residuals(frist) ~ year", cars)
