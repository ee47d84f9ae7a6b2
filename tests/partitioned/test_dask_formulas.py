"""What a formula learns over partitions is what it learns in memory."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.formula.model_frame import design_table
from statlearn.models.training_data import training_frame
from statlearn.partitioned.states import relearn_imprecise_bases
from tests.formula.test_own_functions import OF_ONE_ROW, OF_OTHER_ROWS
from tests.formula.test_patsy_spellings import TERMS


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def partitioned(data):
    return dd.from_pandas(data, 3, sort=False)


@pytest.mark.parametrize("name", OF_OTHER_ROWS)
def test_a_function_of_other_rows_is_refused_though_every_partition_has_the_same_values(cars, name):
    own = OF_OTHER_ROWS[name]  # noqa: F841
    with pytest.raises(sl.DataError, match="depends on the other rows"):
        sl.lm("mpg ~ own(year)", partitioned(cars.assign(year=70 + cars.index % 4)))
    with pytest.raises(sl.DataError, match="depends on the other rows"):
        sl.lm("mpg ~ own(year)", cars).predict(partitioned(cars)).compute()


@pytest.mark.parametrize("name", OF_ONE_ROW)
def test_a_function_of_one_row_fits_and_predicts_as_in_memory(cars, name):
    own = OF_ONE_ROW[name]  # noqa: F841
    spread, held = sl.lm("mpg ~ own(year)", partitioned(cars)), sl.lm("mpg ~ own(year)", cars)
    for fit in (spread, held):
        np.testing.assert_allclose(fit.predict(partitioned(cars)).compute(), held.fitted())


@pytest.mark.parametrize("term", TERMS)
def test_patsys_functions_learn_over_all_partitions(mixed, term):
    data = mixed.assign(z=mixed.z.round(1), **{"fuel use": mixed.z}).reset_index(drop=True)
    pd.testing.assert_series_equal(sl.lm(f"y ~ {term}", partitioned(data)).coef(), sl.lm(f"y ~ {term}", data).coef())


def test_zones_and_narrow_floats_are_read_as_in_memory(cars):
    at = pd.date_range("2024", periods=len(cars), freq="5h", tz="Asia/Tokyo")
    data = cars.assign(at=at, x=np.float32(cars.origin / 10))
    formula = "mpg ~ weekdays(at) + I(at - min(at)) + I(x <= 0.2)"
    spread = sl.lm(formula, partitioned(data))
    pd.testing.assert_series_equal(spread.coef(), sl.lm(formula, data).coef())
    with pytest.raises(sl.DataError, match="no zone"):
        spread.predict(data.assign(at=at.tz_localize(None)))


def test_spreadsheet_day_numbers_get_their_warning(cars):
    with pytest.warns(sl.StatlearnWarning, match="spreadsheet"):
        sl.lm("mpg ~ weekdays(as.Date(day))", partitioned(cars.assign(day=45_000 + cars.index)))


def test_long_identifiers_are_not_merged_by_a_gap_in_another_partition():
    data = pd.DataFrame({"id": pd.array([2**60, 2**60 + 1, 5, 6, 5, None], "Int64"), "y": np.arange(6.0)})
    with pytest.raises(sl.DataError, match="too long to tell apart"):
        sl.lm("y ~ factor(id)", partitioned(data))


def test_a_basis_that_a_sentinel_spoils_is_learned_again_from_the_fitted_rows(cars):
    data = cars.assign(acceleration=cars.acceleration.mask(cars.index == 0, 9999))
    formula = "mpg ~ I(2 * poly(acceleration, 6)) + poly(weight, 2)"
    frame = training_frame(formula, partitioned(data), None, None, "acceleration < 999", "omit", None)
    relearn_imprecise_bases(
        frame.blueprint.terms.variables, frame.tables, frame.reader.variables, frame.spec.table, frame.blueprint.memory
    )
    expected = sl.model_matrix(formula, data, subset="acceleration < 999")
    np.testing.assert_allclose(pd.concat(frame.frames.each(design_table)), expected, atol=1e-10)


@pytest.mark.parametrize("response", ["cut(mpg, 2)", "I(mpg > median(mpg))"])
def test_a_response_keeps_its_classes_in_every_fold_on_partitions(cars, response):
    fit = sl.glm(f"{response} ~ weight", partitioned(cars), family="binomial")
    fixed = cars.assign(made=sl.model_matrix(f"~ {response}", cars).iloc[:, 1])
    plain = sl.glm("made ~ weight", fixed, family="binomial")
    assert sl.cv(fit, folds=4).estimate == pytest.approx(sl.cv(plain, folds=4).estimate)


@pytest.mark.parametrize("way", ["subset", "weights", "missing response"])
def test_a_fit_with_poly_beside_a_left_out_sentinel_is_the_fit_without_that_row(cars, way):
    marked = cars.copy()
    marked.loc[0, "acceleration"] = 99_999
    options = {} if way == "missing response" else {way: "acceleration < 999"}
    if not options:
        marked.loc[0, "mpg"] = np.nan
    formula = "mpg ~ poly(acceleration, 6)"
    fit = sl.lm(formula, partitioned(marked), **options)
    np.testing.assert_allclose(fit.predict(cars[1:]), sl.lm(formula, cars[1:]).fitted(), rtol=1e-8)
