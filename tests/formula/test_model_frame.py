import io
import pickle

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.tables.levels import as_factor
from statlearn.tables.values import take
from tests.tables.samples import CLEAN, saved


def test_a_transform_may_fail_in_rows_that_are_not_used(cars):
    assert sl.lm("mpg ~ log(year - 70)", cars, subset="year > 70").nobs() == (cars.year > 70).sum()
    assert sl.lm("mpg ~ ifelse(year > 70, log(year - 70), 0)", cars).nobs() == len(cars)


def test_many_plain_columns_travel_as_one_matrix():
    values = np.random.default_rng(0).normal(size=(6, 500))
    values[2, 300] = np.nan
    frame = pd.DataFrame(values).add_prefix("v").assign(g=list("aabbcc"))
    matrix = sl.model_matrix("~ 0 + . + v1:v2", frame)
    assert list(matrix.index) == [0, 1, 3, 4, 5]
    np.testing.assert_array_equal(matrix.iloc[:, :500], np.delete(values, 2, axis=0))
    assert list(matrix.columns[500:]) == ["ga", "gb", "gc", "v1:v2"]


def test_empty_rows_are_dropped_and_counted():
    fit = sl.lm("y ~ x + g", pd.read_csv(io.StringIO(saved() + ",,,\n\n,,,\n")))
    pd.testing.assert_series_equal(fit.coef(), sl.lm("y ~ x + g", CLEAN).coef())
    assert "Dropped 2 of 42" in repr(fit.summary())


def test_missing_values_drop_a_row_once_for_everything(mixed):
    holed = mixed.assign(fold=np.arange(120.0) % 3)
    for place, name in enumerate(["y", "x", "w", "z", "fold"]):
        holed[name] = holed[name].mask(np.isin(np.arange(120), [place, 50]))
    options = {"weights": "w", "offset": "z", "folds": "fold"}
    fit = sl.cv_glmnet("y ~ x + g", holed, **options)
    np.testing.assert_allclose(fit.cvm, sl.cv_glmnet("y ~ x + g", holed.dropna(), **options).cvm)
    assert "Dropped 6 of 120" in repr(fit.summary())


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda cars: sl.cv_glmnet("mpg ~ .", cars, nfolds=5), "'nfolds'. Did you mean 'folds'"),
        (lambda cars: sl.boot(sl.lm("mpg ~ weight", cars), R=9), "'R'. Did you mean 'replicates'"),
        (lambda cars: sl.lm("mpg ~ weight", cars).predict(se=True), "'se'. Did you mean 'se_fit'"),
        (lambda cars: sl.lm("mpg ~ weight", cars, wieghts="year"), "'wieghts'. Did you mean 'weights'"),
        (lambda cars: sl.lm("mpg ~ weight", cars, R=9), "'R'. It takes formula, data, weights"),
        (lambda cars: sl.lm(cars[["weight", "year"]], cars.mpg), '"y ~ x" needs no data'),
    ],
)
def test_another_packages_way_of_calling_is_answered_with_ours(cars, call, advice):
    with pytest.raises(TypeError, match=advice):
        call(cars)


@pytest.mark.parametrize(
    "response", ["cut(mpg, 3)", "cut(mpg, quantile(mpg), include.lowest = TRUE)", "mpg > mean(mpg)"]
)
def test_a_response_keeps_its_classes_in_every_fold(cars, response):
    whole = learn(bind(f"{response} ~ weight", cars))
    rows = np.flatnonzero(cars.mpg < 35)
    for table in (whole.spec.table, pickle.loads(pickle.dumps(whole.spec.table))):
        fold = learn(bind(f"{response} ~ weight", table.take(rows)))
        assert as_factor(fold.response).labels() == as_factor(take(whole.response, rows)).labels()


def test_a_fold_learns_its_own_predictors_and_new_data_its_own_classes(cars):
    whole = learn(bind("cut(mpg, 3) ~ cut(weight, 3)", cars))
    light = np.flatnonzero(cars.weight < 3000)
    fold = learn(bind("cut(mpg, 3) ~ cut(weight, 3)", whole.spec.table.take(light)))
    assert fold.blueprint.names == list(sl.model_matrix("~ cut(weight, 3)", cars.iloc[light]).columns)
    fit = sl.multinom("cut(mpg, 3) ~ weight", cars)
    assert set(fit.update(data=cars[:200]).predict()).isdisjoint(fit.predict())


def test_cv_of_a_response_made_by_cut_equals_cv_of_its_column(cars):
    made = cars.assign(grade=pd.cut(cars.mpg, 3))
    by_cut, by_column = (sl.cv(sl.polr(f"{y} ~ weight", made), folds=4) for y in ("cut(mpg, 3)", "grade"))
    assert by_cut.estimate == pytest.approx(by_column.estimate)
