import decimal

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import statlearn as sl
from tests.tables.samples import PLAIN, SEEDED, columns


@pytest.mark.parametrize("convert", [polars.from_pandas, pyarrow.table, lambda frame: frame.to_dict("list")])
def test_every_kind_of_table_gives_the_same_design(mixed, convert):
    frame = mixed[["x", "g", "flag"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(sl.model_matrix("~ .^2", convert(frame)), sl.model_matrix("~ .^2", frame))


DTYPES = {
    "x": ["int8", "uint8", "uint64", "Int16", "Float32", "int64[pyarrow]", "object", lambda x: x.map(decimal.Decimal)],
    "h": ["float32", "float16", "Float64", "double[pyarrow]", pd.SparseDtype(float, 0.0)],
    "g": [
        "object",
        "string[python]",
        "category",
        pd.ArrowDtype(pyarrow.string()),
        pd.ArrowDtype(pyarrow.dictionary(pyarrow.int8(), pyarrow.string())),
    ],
    "flag": ["boolean", "object", "bool[pyarrow]", "category"],
    "day": [
        "datetime64[s]",
        "timestamp[ms][pyarrow]",
        "date32[pyarrow]",
        lambda day: day.dt.date,
        lambda day: day.dt.tz_localize("UTC"),
        lambda day: day.dt.to_period("D"),
    ],
    "wait": ["timedelta64[ns]", "duration[s][pyarrow]", "object"],
}


INDEXES = [
    [7] * 40,
    list("abcdefghij") * 4,
    pd.MultiIndex.from_product([range(8), list("vwxyz")]),
    pd.date_range("2001", periods=40),
    np.linspace(1, 0, 40),
]


FORMULA = "y ~ I(x * x * x) + poly(h, 2) * g + flag + day + wait"


EXPECTED = sl.lm(FORMULA, PLAIN, weights="x")


@settings(SEEDED, max_examples=80)
@given(
    st.fixed_dictionaries({name: st.sampled_from(kinds) for name, kinds in DTYPES.items()}),
    st.sampled_from(INDEXES),
    st.permutations(range(40)),
    st.permutations(list(PLAIN.columns)),
)
def test_no_dtype_index_or_order_changes_a_fit(dtypes, index, rows, columns):
    changed = PLAIN.assign(
        **{name: kind(PLAIN[name]) if callable(kind) else PLAIN[name].astype(kind) for name, kind in dtypes.items()}
    )
    changed = changed.set_axis(index).iloc[rows][columns]
    pd.testing.assert_series_equal(sl.lm(FORMULA, changed, weights=changed["x"]).coef(), EXPECTED.coef(), rtol=1e-8)
    np.testing.assert_allclose(EXPECTED.predict(changed), EXPECTED.fitted().iloc[rows])


def test_polars_and_arrow_give_the_same_fit_with_missing_values():
    holed = PLAIN.mask(np.eye(40, 7, -3, bool)).convert_dtypes()
    expected = sl.lm(FORMULA, PLAIN.drop(range(3, 10))).predict(PLAIN)
    enum = polars.from_pandas(holed).cast({"g": polars.Enum(["u", "v", "w"])})
    for table in (holed, pyarrow.table(holed), enum, enum.cast({"g": polars.Categorical}).reverse()):
        fit = sl.lm(FORMULA, table)
        assert list(fit.coef().index) == list(EXPECTED.coef().index)
        np.testing.assert_allclose(fit.predict(PLAIN), expected)


def test_a_series_is_aligned_by_index_or_refused(mixed):
    pd.testing.assert_series_equal(
        sl.lm("y ~ x", mixed, weights=mixed.w.sort_index()).coef(), sl.lm("y ~ x", mixed, weights="w").coef()
    )
    with pytest.raises(sl.DataError, match="index of offset differs"):
        sl.lm("y ~ x", mixed, offset=mixed.z.reset_index(drop=True))


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "int64[pyarrow]", object])
def test_long_identifiers_are_never_merged(dtype):
    data = pd.DataFrame({"v": pd.Series([2**60, 2**60 + 1, 5, None], dtype=dtype)})
    with pytest.raises(sl.DataError, match=r"'v'.*1152921504606846977.*astype\('string'\)"):
        sl.model_matrix("~ factor(v)", data)
    assert sl.model_matrix("~ factor(v)", data.astype("string")).shape == (3, 3)
    assert sl.model_matrix("~ factor(v)", data[1:]).shape == (2, 2)


@pytest.mark.parametrize(
    "column",
    [
        polars.Series(["us", "jp", "eu", "jp"], dtype=polars.Enum(["us", "jp", "eu"])),
        polars.Series(["us", "jp", "eu", "jp"], dtype=polars.Categorical),
        pyarrow.array(["us", "jp", "eu", "jp"]).dictionary_encode(),
        pyarrow.DictionaryArray.from_arrays([0, 1, 2, 1], ["us", "jp", "eu"], ordered=True),
    ],
)
def test_a_factor_is_coded_alike_in_a_table_in_a_dict_and_as_a_variable(column):
    table = (polars.DataFrame if isinstance(column, polars.Series) else pyarrow.table)({"column": column})
    expected = sl.model_matrix("~ column", table)
    pd.testing.assert_frame_equal(sl.model_matrix("~ column", {"column": column}), expected)
    pd.testing.assert_frame_equal(sl.model_matrix("~ column"), expected)


IDENTIFIERS = [2**60 + 1, 2**60 + 2, 2**60 + 1024, None]


@pytest.mark.parametrize(
    "make",
    [
        lambda ids: {"id": ids},
        lambda ids: {"id": polars.Series(ids)},
        lambda ids: {"id": pyarrow.array(ids)},
        lambda ids: polars.DataFrame({"id": ids}),
        lambda ids: polars.DataFrame({"id": polars.Series(ids, dtype=polars.Int128)}),
        lambda ids: polars.DataFrame({"id": polars.Series(ids).cast(polars.Decimal(38, 0))}),
        lambda ids: pyarrow.table({"id": ids}),
        lambda ids: pyarrow.table(pd.DataFrame({"id": pd.Series(ids, dtype=object)})),
    ],
)
def test_long_identifiers_beside_a_null_are_refused_or_kept_whole(make):
    with pytest.raises(sl.DataError, match="too long to tell apart"):
        sl.model_matrix("~ factor(id)", make(IDENTIFIERS))
    assert columns("~ 0 + factor(id)", make(IDENTIFIERS[1:])) == [f"factor(id){one}" for one in IDENTIFIERS[1:3]]


def test_a_long_identifier_beside_a_null_is_not_predicted_as_its_neighbour():
    fit = sl.lm("y ~ factor(id)", {"y": [1, 2, 7, 8], "id": [2**60, 2**60, 2**60 + 1, 2**60 + 1]})
    np.testing.assert_allclose(fit.predict({"id": [2**60 + 1, None]}), [7.5, np.nan])


USED = {"y": [1.0, 3, 2, 5, 4, 7], "x": [1, 2, 3, 4, 5, 7]}


@pytest.mark.parametrize(
    "table",
    [
        polars.DataFrame({"other": polars.Series(range(6), dtype=polars.Int128), **USED}),
        polars.DataFrame({**USED, "other": polars.Series([object()] * 6, dtype=polars.Object)}),
        polars.DataFrame({**USED, "other": polars.Series([[1]] * 6, dtype=polars.List(polars.Int128))}),
        polars.DataFrame({**USED, "other": polars.Series([2**31 - 1] * 6, dtype=polars.Int32).cast(polars.Date)}),
        polars.DataFrame({**USED, "other": [{"a": 1}] * 6, "none": [None] * 6}),
        pyarrow.table({**USED, "other": pyarrow.array([2**31 - 1] * 6, pyarrow.date32())}),
        pyarrow.table({**USED, "other": pyarrow.array([1] * 6, pyarrow.timestamp("s", "Nowhere/Land"))}),
        pyarrow.table(
            {**USED, "other": pyarrow.UnionArray.from_sparse(pyarrow.array([0] * 6, "int8"), [pyarrow.array(range(6))])}
        ),
        {**USED, "other": np.zeros((6, 2, 2))},
        {**USED, "other": np.full((6, 2), "text")},
        pd.DataFrame({**USED, "other": [{}] * 6}),
        pd.DataFrame({**USED, "other": np.nan}, pd.date_range("2024", periods=6)),
        pd.DataFrame({**USED, "other": np.nan}, [0, 1, 2, 0, 1, 2]),
        pd.DataFrame({**USED, "other": None}, list("abcdef")),
    ],
    ids=range(14),
)
def test_a_column_that_the_formula_does_not_use_plays_no_part(table):
    fit, expected = sl.lm("y ~ x", table), sl.lm("y ~ x", USED)
    np.testing.assert_allclose(fit.predict(table), expected.fitted())
    assert sl.cv(fit, folds=2).estimate == pytest.approx(sl.cv(expected, folds=2).estimate)


@pytest.mark.parametrize("dtype", ["float32", "float16", "Float32", "float[pyarrow]"])
@pytest.mark.parametrize(
    "term",
    [
        "I(x <= 0.2)",
        "I(0.7 > x)",
        "I(abs(-x) == 0.1)",
        "I(round(x, 1) == 0.2)",
        "I(x %in% c(0.3, 0.1))",
        "cut(x, c(0, 0.2, 0.7, 1))",
    ],
)
def test_a_narrow_float_equals_the_constant_that_it_prints_as(dtype, term):
    data = pd.DataFrame({"x": [0.1, 0.2, 0.3, 0.5, 0.7, 0.9]})
    pd.testing.assert_frame_equal(sl.model_matrix(f"~ {term}", data.astype(dtype)), sl.model_matrix(f"~ {term}", data))


def test_a_subset_of_float32_keeps_the_rows_that_pandas_keeps():
    data = pd.DataFrame({"x": np.float32([0.1, 0.2, 0.3]), "wide": np.float32([0.1, 0.2, 0.3]).astype(float)})
    for name in data:
        assert len(sl.model_matrix("~ x", data, subset=f"{name} <= 0.2")) == (data[name] <= 0.2).sum()


def test_a_float32_level_is_the_level_that_it_prints_as():
    data = pd.DataFrame({"y": [1.0, 2, 5, 6], "x": np.float32([0.2, 0.2, 0.5, 0.5])})
    assert sl.lm("y ~ factor(x, levels = c(0.5, 0.2))", data).nobs() == 4
    assert sl.lm("y ~ factor(x)", data).predict({"x": [0.2]}).item() == pytest.approx(1.5)


@pytest.mark.parametrize("term", ["factor(id)", "as.character(id)", "interaction(id)"])
@pytest.mark.parametrize("kind", [polars.Series, pyarrow.array, pd.Series])
def test_identifiers_of_sixteen_digits_beside_a_null_stay_apart(kind, term):
    ids = [4 * 10**15 + 1, 4 * 10**15 + 2, 4 * 10**15 + 3]
    found = sl.model_matrix(f"~ 0 + {term}", {"id": kind([*ids, None])})
    assert list(found.columns) == [f"{term}{number}" for number in ids]


def test_a_masked_array_does_not_merge_long_identifiers():
    ids = np.ma.array([2**60 + 1, 2**60 + 2, 2**61, 0], mask=[False, False, False, True])
    with pytest.raises(sl.DataError, match="too long"):
        sl.model_matrix("~ factor(id)", {"id": ids})


@pytest.mark.parametrize("test", ["id == {}", "{} == id", "!(id != {})", "id %in% c({})"])
def test_a_long_identifier_is_matched_in_quotes_and_never_as_a_rounded_number(test):
    wanted = 2**60 + 1
    close = {"id": [wanted, wanted + 1, 5]}
    with pytest.raises(sl.DataError, match="in quotes"):
        sl.model_matrix("~ 1", close, subset=test.format(wanted))
    for data in (close, {"id": pd.array([wanted, 2**61, None], "Int64")}):
        with_mark = sl.model_matrix(f"~ I({test.format(repr(str(wanted)))})", data)
        assert with_mark.iloc[:2, 1].tolist() == [1, 0]


def test_long_integers_keep_their_last_digits_in_remainders_and_beside_each_other():
    data = {"a": 2**60 + np.arange(4), "b": 2**60 + np.array([0, 0, 2, 2])}
    found = sl.model_matrix("~ I(a %% 4) + I(a == b)", data)
    assert found.iloc[:, 1:].T.to_numpy().tolist() == [[0, 1, 2, 3], [1, 0, 1, 0]]


@pytest.mark.parametrize("test", ["x * 10 <= 2", "x - 0.2 <= 0", "(x + z) / 2 >= 0.35", "7 == 100 * x", "x + z == 0.3"])
def test_comparing_arithmetic_on_float32_keeps_the_rows_that_pandas_keeps(test):
    data = pd.DataFrame(
        np.random.default_rng(0).integers(60, size=(2000, 2)) / 100, columns=["x", "z"], dtype="float32"
    )
    kept = eval(test, {"x": data["x"], "z": data["z"]})
    assert sl.model_matrix("~ x", data, subset=test).index.equals(data.index[kept])


def test_long_identifiers_pass_whole_through_an_own_function_and_are_not_merged_by_ifelse():
    def last_digit(ids):
        return ids % 10

    data = {"id": 10**18 + np.arange(3)}
    assert sl.model_matrix("~ 0 + last_digit(id)", data).iloc[:, 0].tolist() == [0, 1, 2]
    with pytest.raises(sl.DataError, match=r"as\.character"):
        sl.model_matrix("~ factor(ifelse(id > 0, id, 0))", data)
    assert sl.model_matrix("~ factor(ifelse(id > 0, as.character(id), 0))", data).shape == (3, 3)
