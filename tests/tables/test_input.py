import decimal
import io

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import statlearn as sl
from statlearn.formula.parser import parse_formula

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=300)
RNG = np.random.default_rng(2)
PLAIN = pd.DataFrame(
    {
        "y": RNG.normal(size=40).round(2),
        "x": RNG.integers(1, 120, 40).astype(float),
        "h": RNG.integers(-40, 40, 40) / 4,
        "g": RNG.choice(["u", "v", "w"], 40),
        "flag": RNG.random(40) < 0.5,
        "day": pd.Timestamp("2020-03-01") + pd.to_timedelta(RNG.integers(0, 900, 40), "D"),
        "wait": pd.to_timedelta(RNG.integers(0, 90, 40), "h"),
    }
)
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


ATOMS = [
    "y",
    "x",
    "h",
    "g",
    "flag",
    "day",
    ".",
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "1e308",
    "'u'",
    "TRUE",
    "NA",
    "NULL",
    "`a b`",
    "c()",
    "1:3",
]
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "==", "<", "&", "|"]
NAMES = ["", "", "", "degree =", "df =", "knots =", "levels =", "labels =", "raw =", "ref =", "breaks =", "x ="]


def _calls(inner):
    from statlearn.formula.functions import FUNCTIONS

    argument = st.builds("{} {}".format, st.sampled_from(NAMES), inner)
    return st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner),
        st.builds("{}({})".format, st.sampled_from(["", "", "-", "!", "I"]), inner),
        st.builds("{}({})".format, st.sampled_from(sorted(FUNCTIONS)), st.lists(argument, max_size=3).map(", ".join)),
        st.builds(
            "{}({}, {})".format,
            st.sampled_from(sorted(FUNCTIONS)),
            st.sampled_from(["x", "g", "flag", "day"]),
            argument,
        ),
    )


EXPRESSIONS = st.recursive(st.sampled_from(ATOMS), _calls, max_leaves=6)
TEXTS = st.one_of(
    EXPRESSIONS.map("y ~ {}".format),
    st.builds("{} ~ x".format, EXPRESSIONS),
    st.text("xyg~+-*^:()`'\"\\,.=%01 $[]é\n", max_size=14),
)


@pytest.mark.filterwarnings("ignore::statlearn.StatlearnWarning")
@settings(SEEDED, max_examples=1000)
@given(TEXTS)
def test_any_text_gives_a_design_or_a_formula_error(text):
    try:
        matrix = sl.model_matrix(text, PLAIN)
    except sl.FormulaError:
        return
    assert np.isfinite(matrix.to_numpy()).all()


@SEEDED
@given(
    st.one_of(
        TEXTS,
        st.builds(
            "`{}` ~ I(x == '{}' + {})".format, st.text(min_size=1), st.text(), st.floats(0, allow_infinity=False)
        ),
    )
)
def test_a_printed_formula_parses_back_to_itself(text):
    try:
        tree = parse_formula(text)
    except sl.FormulaError:
        return
    assert parse_formula(str(tree)) == tree


CLEAN = PLAIN[["y", "x", "day", "g"]].assign(x=PLAIN.x * 101.25)


def saved(frame=CLEAN, **options):
    return frame.to_csv(index=False, **options)


@pytest.mark.parametrize(
    ("text", "words", "mend"),
    [
        (saved(sep=";"), 'sep=";"', {"sep": ";"}),
        (saved(sep="\t"), r'sep="\t"', {"sep": "\t"}),
        (saved(decimal=","), 'decimal=","', {"decimal": ","}),
        (saved(CLEAN.assign(x=CLEAN.x.map("{:,.2f}".format))), 'thousands=","', {"thousands": ","}),
        (
            saved(CLEAN.assign(x=CLEAN.x.map("${}".format))),
            "converters=",
            {"converters": {"x": lambda text: float(text[1:])}},
        ),
        (
            saved(CLEAN.assign(x=CLEAN.x.map("{}%".format))),
            "percent",
            {"converters": {"x": lambda text: float(text[:-1])}},
        ),
        (saved() + "1.5,?,2020-01-01,u\n", "na_values=['?']", {"na_values": ["?"]}),
        ("Sales report\n" + saved(), "header=1", {"header": 1}),
        ("Sales report,,,\n,,,\n" + saved(), "header=2", {"header": 2}),
        ("Sales report\n\n" + saved(sep=";"), 'header=1 and sep=";"', {"header": 1, "sep": ";"}),
        (saved().replace(",", ", "), "skipinitialspace=True", {"skipinitialspace": True}),
        (saved(header=["Y", "X", "day", "g"]), "another case", {"names": ["y", "x", "day", "g"], "header": 0}),
    ],
)
def test_a_misread_file_names_the_argument_that_mends_it(text, words, mend):
    with pytest.raises(ValueError) as refusal:
        sl.lm("y ~ x + g", pd.read_csv(io.StringIO(text)))
    assert words in str(refusal.value)
    pd.testing.assert_series_equal(
        sl.lm("y ~ x + g", pd.read_csv(io.StringIO(text), **mend)).coef(), sl.lm("y ~ x + g", CLEAN).coef()
    )


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%S"]
)
def test_dates_as_text_are_refused(spelling):
    with pytest.raises(sl.DataError, match=r"parse_dates=\['day'\]"):
        sl.lm("y ~ day", pd.read_csv(io.StringIO(saved(date_format=spelling))))


def test_numbers_as_text_are_recognised_wherever_they_are_used():
    text = CLEAN.assign(x=[*CLEAN.x[1:].astype(str), "n/a"])
    for formula in ("y ~ log(x)", "x ~ y", "y ~ poly(x, 2)", "y ~ x:g", "y ~ I(x > 5)"):
        with pytest.raises(sl.DataError, match=r"'x'.*na_values=\['n/a'\]"):
            sl.lm(formula, text)
    with pytest.raises(sl.DataError, match="na_values"):
        sl.lm("y ~ x", CLEAN).predict(text)
    assert sl.model_matrix("~ factor(x)", text).shape[1] == text.x.nunique()


def test_real_labels_are_not_mistaken():
    for labels in (
        ["1", "2", "3+"],
        ["10mg", "20mg"],
        ["0-9", "10-19", "20+"],
        ["none", "some"],
        ["2019", "2020"],
        ["<5", "5", "6"],
    ):
        assert sl.model_matrix("~ g", {"g": labels * 20}).shape == (20 * len(labels), len(labels))


def test_empty_rows_are_dropped_and_counted():
    fit = sl.lm("y ~ x + g", pd.read_csv(io.StringIO(saved() + ",,,\n\n,,,\n")))
    pd.testing.assert_series_equal(fit.coef(), sl.lm("y ~ x + g", CLEAN).coef())
    assert "Dropped 2 of 42" in repr(fit.summary())


def test_identifiers_saved_indexes_and_shifted_columns_are_caught():
    with pytest.raises(sl.DataError, match="identifier"):
        sl.lm("y ~ .", CLEAN.assign(name=[f"person {i}" for i in range(40)]))
    with pytest.raises(sl.DataError, match="index_col=0"):
        sl.lm("y ~ . - day", pd.read_csv(io.StringIO(CLEAN.to_csv())))
    header, _, body = PLAIN[["y", "x", "h", "g"]].to_csv(index=False).partition("\n")
    with pytest.raises(sl.DataError, match="index_col=False"):
        sl.lm("y ~ x", pd.read_csv(io.StringIO(header + "\n" + body.replace("\n", ",\n"))))


def test_a_series_is_aligned_by_index_or_refused(mixed):
    pd.testing.assert_series_equal(
        sl.lm("y ~ x", mixed, weights=mixed.w.sort_index()).coef(), sl.lm("y ~ x", mixed, weights="w").coef()
    )
    with pytest.raises(sl.DataError, match="index of offset differs"):
        sl.lm("y ~ x", mixed, offset=mixed.z.reset_index(drop=True))


def test_missing_values_drop_a_row_once_for_everything(mixed):
    holed = mixed.assign(fold=np.arange(120.0) % 3)
    for place, name in enumerate(["y", "x", "w", "z", "fold"]):
        holed[name] = holed[name].mask(np.isin(np.arange(120), [place, 50]))
    options = {"weights": "w", "offset": "z", "folds": "fold"}
    fit = sl.cv_glmnet("y ~ x + g", holed, **options)
    np.testing.assert_allclose(fit.cvm, sl.cv_glmnet("y ~ x + g", holed.dropna(), **options).cvm)
    assert "Dropped 6 of 120" in repr(fit.summary())


def test_check_lists_each_problem_by_row(mixed):
    fit = sl.lm("y ~ x + log(z) + g + flag", mixed)
    assert fit.check(mixed).empty
    new = pd.DataFrame(
        {"x": [0, 99, np.nan, 0], "z": [2, 2, 2, -1], "g": ["zz", "a", "a", "a"], "flag": True}, list("pqrs")
    )
    found = fit.check(new)
    assert list(zip(found.index, found["column"], found["problem"].str[:7], strict=True)) == [
        ("p", "g", "level n"),
        ("q", "x", "outside"),
        ("r", "x", "missing"),
        ("s", "z", "outside"),
        ("s", "log(z)", "not a f"),
    ]
    odd = fit.check(mixed.head(2).drop(columns="flag").assign(x=["1.5", "?"]))
    assert list(odd["column"]) == ["flag", "x", "flag"] and odd["value"].iloc[1] == "?"


WIDE = pd.DataFrame(np.zeros((3, 100))).add_prefix("v")
MANY_LEVELS = pd.DataFrame(
    {"y": np.arange(4000.0), "a": np.arange(4000) % 2000, "b": np.arange(4000) % 400, "c": np.arange(4000) % 1999}
)


@pytest.mark.parametrize(
    ("formula", "data", "words"),
    [
        ("v0 ~ .^10", WIDE, r"\.\^10 expands"),
        ("v0 ~ " + "*".join(f"v{j}" for j in range(1, 40)), WIDE, r"v1 \* v2.* expands"),
        ("v0 ~ " + "(" * 500 + "v1" + ")" * 500, WIDE, "nested more than"),
        ("v0 ~ " + "v1 + " * 300_000 + "v1", WIDE, "characters"),
        ("y ~ poly(y, 5000)", MANY_LEVELS, r"poly\(y, 5000\).*from 1 to 100"),
        ("y ~ factor(a):factor(c)", MANY_LEVELS, r"for factor\(a\):factor\(c\)"),
        ("y ~ factor(a):factor(b)", MANY_LEVELS, r"GB.*for factor\(a\):factor\(b\)"),
    ],
    ids=range(7),
)
def test_input_past_a_limit_is_refused_by_name(formula, data, words):
    with pytest.raises(sl.FormulaError, match=words):
        sl.lm(formula, data)


def test_twenty_thousand_terms_can_be_written_out():
    names = [f"v{j}" for j in range(20_000)]
    assert (
        list(sl.model_matrix("~ 0 + " + " + ".join(names), pd.DataFrame(np.zeros((2, 20_000)), columns=names)).columns)
        == names
    )


@pytest.mark.parametrize("twin", ["Su\u0308d", "S\u00fcd\u200b", "\ufeffS\u00fcd", "\uff33\u00fcd"], ids=ascii)
def test_levels_that_look_alike_but_are_encoded_differently_get_a_warning(twin):
    data = PLAIN.assign(region=["S\u00fcd", "Nord", twin, "Nord"] * 10)
    with pytest.warns(sl.StatlearnWarning, match="encoded differently") as caught:
        sl.lm("y ~ region", data)
    assert ascii(twin) in str(caught[0].message)
    assert len(sl.lm("y ~ factor(region)", data).coef()) == 3


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "int64[pyarrow]", object])
def test_long_identifiers_are_never_merged(dtype):
    data = pd.DataFrame({"v": pd.Series([2**60, 2**60 + 1, 5, None], dtype=dtype)})
    with pytest.raises(sl.DataError, match=r"'v'.*1152921504606846977.*astype\('str'\)"):
        sl.model_matrix("~ factor(v)", data)
    assert sl.model_matrix("~ factor(v)", data.astype("str")).shape == (3, 3)
    assert sl.model_matrix("~ factor(v)", data[1:]).shape == (2, 2)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda cars: sl.cv_glmnet("mpg ~ .", cars, nfolds=5), "'nfolds'. Did you mean 'folds'"),
        (lambda cars: sl.boot(sl.lm("mpg ~ weight", cars), R=9), "'R'. Did you mean 'replicates'"),
        (lambda cars: sl.lm("mpg ~ weight", cars).predict(se=True), "'se'. Did you mean 'se_fit'"),
        (lambda cars: sl.lm("mpg ~ weight", cars, wieghts="year"), "'wieghts'. Did you mean 'weights'"),
        (lambda cars: sl.lm("mpg ~ weight", cars, R=9), "'R'. It takes formula, data, weights"),
        (lambda cars: sl.glmnet(cars[["weight", "year"]], cars.mpg), '"y ~ x" needs no data'),
    ],
)
def test_another_packages_way_of_calling_is_answered_with_ours(cars, call, advice):
    with pytest.raises(TypeError, match=advice):
        call(cars)


@pytest.mark.parametrize("place", [0, 40])
def test_a_row_of_totals_gets_a_warning_unless_it_is_left_out(place):
    rows = CLEAN[["y", "x"]]
    data = pd.concat([rows[:place], rows.sum().round().to_frame().T, rows[place:]], ignore_index=True)
    with pytest.warns(sl.StatlearnWarning, match=f"Row {place} looks like a row of totals: its x"):
        sl.lm("y ~ log(x)", data)
    assert sl.lm("y ~ x", data, subset=data.index != place).nobs() == 40


@pytest.mark.parametrize("x", [2.0 ** np.arange(20), [0, 1] * 5 + [5], [*range(10), 500], [0] * 9 + [50]])
def test_a_large_last_value_is_not_taken_for_a_total(x):
    assert len(sl.model_matrix("~ x", {"x": x})) == len(x)


@pytest.mark.parametrize(
    ("odd", "words"), [(" ?", r"na_values=\[' \?'\]"), (".", "na_values"), ("#REF!", "na_values"), ("u.", "full stop")]
)
def test_a_stray_mark_among_labels_gets_a_warning(odd, words):
    with pytest.warns(sl.StatlearnWarning, match=words):
        sl.lm("y ~ g", PLAIN.assign(g=[odd, *PLAIN.g[1:]]))


def test_plus_and_minus_are_labels():
    assert sl.model_matrix("~ g", {"g": ["+", "-"] * 5}).shape == (10, 2)


@pytest.mark.parametrize(
    ("header", "words"), [("x ", "'x ': trim"), ("x\n", "trim"), ("x\u200b", "rename it"), ("X", "{'X': 'x'}")]
)
def test_a_name_that_is_nearly_right_gets_a_mend_that_works(header, words):
    with pytest.raises(sl.FormulaError, match=words):
        sl.lm("y ~ x", CLEAN.rename(columns={"x": header}))


def test_a_dot_takes_in_no_unnamed_column_wherever_it_stands():
    twice_saved = pd.read_csv(io.StringIO(pd.read_csv(io.StringIO(CLEAN.to_csv())).to_csv()))
    for data in (twice_saved, twice_saved.iloc[:, [2, 1, 3]]):
        with pytest.raises(sl.DataError, match="a column with no name"):
            sl.lm("y ~ .", data)


def test_numbers_that_a_spreadsheet_wrapped_as_text_are_no_identifier():
    with pytest.raises(sl.DataError, match=r"numbers as text.*converters="):
        sl.lm("y ~ x", CLEAN.assign(x=CLEAN.x.map('="{}"'.format)))
