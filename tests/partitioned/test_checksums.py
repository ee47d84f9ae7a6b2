"""A Dask DataFrame must give the same rows on every pass, in any order."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import statlearn as sl
from statlearn.partitioned.checksums import checksum

CHANGED = "other rows than on an earlier pass"


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def altered(cars, change):
    rng = np.random.default_rng(0)
    return dd.from_pandas(cars, 3).map_partitions(lambda part: change(part, rng))


@pytest.mark.parametrize("fitter", [sl.lm, sl.glm, sl.glmnet, sl.cv_glmnet])
@pytest.mark.parametrize(
    "change",
    [
        lambda part, rng: part.sample(frac=0.5, random_state=rng),
        lambda part, rng: part[rng.random(len(part)) < 0.9],
        lambda part, rng: part.assign(weight=rng.normal(size=len(part))),
        lambda part, rng: part.assign(mpg=rng.permutation(part["mpg"])),
    ],
)
def test_a_random_step_is_refused(cars, fitter, change):
    with pytest.raises(sl.DataError, match=CHANGED):
        fitter("mpg ~ weight + year", altered(cars, change))


def test_a_random_column_that_the_model_leaves_out_is_no_matter(cars):
    few = cars[["mpg", "weight"]]
    data = altered(few, lambda part, rng: part.assign(noise=rng.normal(size=len(part))))
    spread, held = sl.lm("mpg ~ . - noise", data), sl.lm("mpg ~ weight", few)
    pd.testing.assert_frame_equal(spread.vcov(cluster="weight"), held.vcov(cluster="weight"))


@pytest.mark.parametrize(
    "verb",
    [
        lambda fit: fit.vcov("HC1"),
        lambda fit: fit.vcov(cluster="year"),
        lambda fit: fit.emmeans(),
        lambda fit: fit.avg_slopes(by="origin"),
        lambda fit: fit.drop1(),
        lambda fit: sl.anova(fit.update("~ mpg"), fit),
    ],
)
def test_a_file_that_is_written_again_after_the_fit_is_refused(cars, tmp_path, verb):
    path = tmp_path / "cars.csv"
    cars.to_csv(path, index=False)
    fit = sl.glm("cylinders ~ weight + mpg", dd.from_map(pd.read_csv, [path]), "poisson")
    edited = cars.assign(weight=cars["weight"] + (np.arange(len(cars)) == 7))
    edited.to_csv(path, index=False)
    with pytest.raises(sl.DataError, match="some values have changed among 'cylinders', 'mpg', 'weight'"):
        verb(fit)
    pd.testing.assert_series_equal(fit.update().coef(), fit.update(data=edited).coef())


def test_new_rows_that_the_model_cannot_take_are_called_new(cars):
    parts = [cars]
    fit = sl.glm("cylinders ~ weight + mpg", dd.from_map(lambda j: parts[j], [0]), "poisson")
    parts[0] = cars.assign(cylinders=-cars["cylinders"])
    with pytest.raises(sl.DataError, match=CHANGED):
        fit.drop1()


def test_rows_may_come_in_any_order(cars):
    data = altered(cars, lambda part, rng: part.sample(frac=1, random_state=rng)).shuffle("year")
    spread, held = (sl.glm("mpg ~ ns(weight, 2) + factor(origin)", own, "Gamma") for own in (data, cars))
    pd.testing.assert_frame_equal(spread.avg_slopes(cluster="mpg").table, held.avg_slopes(cluster="mpg").table)
    spread, held = (sl.cv(sl.lm("mpg ~ weight", own), "origin") for own in (data, cars))
    assert spread.estimate == pytest.approx(held.estimate)


@pytest.mark.parametrize(
    "call", [lambda data: sl.cv(sl.lm("mpg ~ weight", data)), lambda data: sl.cv_glmnet("mpg ~ weight + year", data)]
)
def test_folds_that_are_drawn_by_position_need_one_order(cars, call):
    with pytest.raises(sl.DataError, match=CHANGED):
        call(altered(cars, lambda part, rng: part.sample(frac=1, random_state=rng)))


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1.0, -1.0, np.nan]),
        pd.Series([1, 2, 3], dtype="int8"),
        pd.Series([2**60, 2**60 + 1, None], dtype="Int64"),
        pd.Series([0.5, 1.5, None], dtype="float32[pyarrow]"),
        pd.Series([True, False, None], dtype="boolean"),
        pd.Series(["a", "b", None], dtype="string[pyarrow]"),
        pd.Series(["a", 1, None], dtype=object),
        pd.Series(["a", "b", None], dtype="category"),
        pd.Series(pd.to_datetime(["2020-01-01", "2020-01-02", None])),
        pd.Series(pd.to_datetime(["2020-01-01", "2020-01-02", None], utc=True)),
        pd.Series([0.0, 1.0, 2.0], dtype="Sparse[float]"),
    ],
)
def test_a_checksum_sees_values_and_not_their_order(column):
    rows, names = pd.DataFrame({"a": column, "b": [1.0, 2.0, 3.0]}), ["a", "b"]
    whole = checksum(rows, names)
    assert (checksum(rows[2:], names) + checksum(rows.iloc[[1, 0]], names)) % 2**64 == whole
    for order in ([1, 0, 2], [2, 1, 0], [0, 0, 2]):
        assert checksum(rows.assign(a=column.array.take(order)), names) != whole


def test_changes_of_sign_do_not_cancel():
    rows = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
    assert len({checksum(own, ["a", "b"]) for own in (rows, -rows, rows * [1, -1], rows * [-1, 1])}) == 4


def test_compare_notices_a_change_in_a_column_that_only_a_later_fit_reads(cars):
    parts = [cars]
    data = dd.from_map(lambda j: parts[j], [0])
    fits = [sl.lm("mpg ~ year", data), sl.lm("mpg ~ year + weight", data)]
    parts[0] = cars.assign(weight=2 * cars["weight"])
    with pytest.raises(sl.DataError, match=CHANGED):
        sl.compare(fits, folds=2)


@pytest.mark.parametrize(
    ("first", "second"),
    [([1, -2], [3, None]), ([True, False], [True, None]), ([1.5, 2], [None, None]), (["a", "b"], [np.nan, np.nan])],
)
@pytest.mark.filterwarnings("ignore:The behavior of DataFrame concatenation")  # pandas 2, of the all-missing part
def test_a_checksum_is_the_same_when_joining_partitions_changes_a_dtype(first, second):
    parts = [pd.DataFrame({"a": first}), pd.DataFrame({"a": second})]
    assert sum(checksum(part, ["a"]) for part in parts) % 2**64 == checksum(pd.concat(parts), ["a"])


def test_small_files_may_be_grouped_differently_for_other_columns(cars, tmp_path):
    """Dask joins more files when it reads fewer columns, and one file's gap makes floats of its neighbours' values."""
    rows = cars[["mpg", "weight", "year", "cylinders"]].astype({"weight": "Int64"})
    rows.loc[rows.index[0], "weight"] = None
    for number in range(8):
        table = pa.Table.from_pandas(rows.iloc[number::8], preserve_index=False)
        parquet.write_table(table.replace_schema_metadata(), tmp_path / f"{number}.parquet")
    data, rows = (own[own["mpg"] > 10] for own in (dd.read_parquet(tmp_path), rows))
    assert len(data[["mpg", "weight"]].to_delayed()) < len(data.to_delayed())
    spread, held = (sl.lm("mpg ~ weight", own) for own in (data, rows))
    clusters = ["year", "cylinders"]
    pd.testing.assert_frame_equal(spread.vcov(cluster=clusters), held.vcov(cluster=clusters))
