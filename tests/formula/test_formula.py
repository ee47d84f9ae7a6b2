from fractions import Fraction

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest

import statlearn as sl


def columns(formula, data=None):
    return list(sl.model_matrix(formula, data).columns)


def test_python_spellings_give_the_columns_of_rs(cars):
    python = sl.model_matrix(
        "~ np.log(weight) + I(year**2) + C(origin) + poly(mpg, 2, raw=True) + I(cylinders %in% [4, 6])", cars
    )
    r = sl.model_matrix(
        "~ log(weight) + I(year^2) + factor(origin) + poly(mpg, 2, raw=TRUE) + I(cylinders %in% c(4, 6))", cars
    )
    np.testing.assert_array_equal(python, r)


@pytest.mark.parametrize("convert", [polars.from_pandas, pyarrow.table, lambda frame: frame.to_dict("list")])
def test_every_kind_of_table_gives_the_same_design(mixed, convert):
    frame = mixed[["x", "g", "flag"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(sl.model_matrix("~ .^2", convert(frame)), sl.model_matrix("~ .^2", frame))


def test_without_data_the_names_are_the_callers():
    size, kind, basis = np.arange(5.0), list("ababa"), np.eye(5)[:, :2]  # noqa: F841
    other = pd.DataFrame({"u": np.arange(5.0) ** 2})  # noqa: F841
    expected = ["(Intercept)", "size", "kindb", "basis1", "basis2", "other$u"]
    assert list(sl.model_matrix("~ size + kind + basis + other$u").columns) == expected


def test_a_comprehension_sees_the_variables_around_it(cars):
    shift = 3  # noqa: F841
    assert [len(sl.lm("mpg ~ poly(weight - shift, k)", cars).coef()) for k in (1, 2)] == [2, 3]


def test_a_column_comes_before_a_variable_of_the_same_name(cars):
    weight = np.zeros(len(cars))  # noqa: F841
    assert sl.lm("mpg ~ weight", cars).coef()["weight"] < 0


def test_the_callers_function_is_applied_to_new_data(cars):
    def hinge(x, at):
        return np.maximum(x - at, 0)

    ours, built_in = sl.lm("mpg ~ hinge(weight, at = 3000)", cars), sl.lm("mpg ~ pmax(weight - 3000, 0)", cars)
    np.testing.assert_allclose(ours.predict(cars.head()), built_in.predict(cars.head()))


def test_a_function_that_looks_at_other_rows_cannot_predict(cars):
    def centred(x):
        return x - x.mean()

    with pytest.raises(sl.DataError, match="depends on the other rows"):
        sl.lm("mpg ~ centred(weight)", cars).predict(cars.head())


def test_poly_is_exact_at_high_degree_on_skewed_values():
    x = np.unique(np.round(np.random.default_rng(0).lognormal(0, 1.5, 70) * 64)) / 64
    exact, previous, current, last_norm = [], [Fraction(0)] * len(x), [Fraction(1)] * len(x), 1
    points = [Fraction(value) for value in x]
    for _ in range(14):  # the three-term recurrence, in rational arithmetic
        norm = sum(value**2 for value in current)
        centre = sum(point * value**2 for point, value in zip(points, current, strict=True)) / norm
        following = [(p - centre) * c - norm / last_norm * b for p, c, b in zip(points, current, previous, strict=True)]
        previous, current, last_norm = current, following, norm
        column = np.array([float(value) for value in current])
        exact.append(column / np.linalg.norm(column))
    np.testing.assert_allclose(sl.model_matrix("~ 0 + poly(x, 14)", {"x": x}), np.transpose(exact), atol=1e-11)


def test_a_degree_20_fit_predicts_its_own_fitted_values(cars):
    fit = sl.lm("mpg ~ poly(horsepower, 20)", cars)
    np.testing.assert_allclose(fit.predict(cars.iloc[::-1]).iloc[::-1], fit.fitted(), rtol=1e-11)


def test_text_levels_sort_as_in_r():
    words = [
        " a",
        "_",
        "(a)",
        "+",
        "<1",
        "$",
        "1",
        "10",
        "2",
        "a b",
        "A b",
        "a_b",
        "a-b",
        "a1",
        "ab",
        "e",
        "E",
        "é",
        "f",
        "Z",
    ]
    assert columns("~ 0 + factor(g)", {"g": words[::-1]}) == ["factor(g)" + word for word in words]


def test_long_identifiers_keep_their_own_levels():
    assert len(columns("~ 0 + factor(id)", {"id": [2**60, 2**60 + 1, 2**60 + 2]})) == 3


def test_a_level_matches_whether_it_comes_as_an_integer_a_float_or_text():
    fit = sl.lm("y ~ factor(size)", {"y": [1.0, 2, 5, 6], "size": [5, 5, 100000, 100000]})
    for size in (100000, 1e5, "100000"):
        assert fit.predict({"size": [size]}).item() == pytest.approx(5.5)


def test_a_factors_codes_are_those_of_training():
    data = pd.DataFrame({"y": [1.0, 2.5, 3], "g": pd.Categorical(["lo", "mid", "hi"], ["lo", "mid", "hi"])})
    fit = sl.lm("y ~ as.numeric(g)", data)
    assert fit.predict({"g": ["hi"]}).item() == pytest.approx(fit.fitted().iloc[2])


def test_a_value_beyond_the_breaks_is_predicted_as_missing_with_a_warning(cars):
    with pytest.warns(sl.StatlearnWarning, match="beyond the breaks"):
        assert sl.lm("mpg ~ cut(weight, 3)", cars).predict({"weight": [99999]}).isna().all()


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


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("mpg ~ s(weight)", "no GAMs"),
        ("mpg ~ weight + (1 | origin)", "random effect"),
        ("mpg ~ weight / 1000", r"I\(weight/1000\)"),
        ("mpg ~ weight + 2", "inside I"),
        ("mpg ~ weight year", "operator is missing"),
        ("mpg = weight", "has ~ between"),
        ("mpg ~ . - wieght", "Did you mean 'weight'"),
        ("mpg ~ lgo(weight)", "no function 'lgo'"),
        ("mpg ~ ns(weight, dff = 3)", "dff ="),
        ("mpg ~ weight - offset(year)", "minus inside"),
        ("mpg ~ I(weight * c(1, 2))", "differ in size"),
        ("mpg ~ relevel(factor(origin), 'x')", "not among the levels"),
        ("~ weight", "needs a response"),
        ("mpg ~ cumsum(weight)", "other rows"),
        ("mpg ~ __import__('os')", "no function"),
    ],
)
def test_a_bad_formula_says_what_to_do(cars, formula, words):
    with pytest.raises(ValueError, match=words):
        sl.lm(formula, cars)


def test_the_callers_numbers_work_in_any_expression(cars):
    cutoff = 75
    fit = sl.lm("mpg / cutoff ~ weight + (weight > 40 * cutoff)", cars, subset="year > cutoff", offset="year / cutoff")
    assert fit.nobs() == (cars.year > cutoff).sum()


GRADES = pd.DataFrame(
    {
        "y": [1.0, 3, 2, 7, 5, 4, 9, 6],
        "x": [2.0, 1, 4, 3, 6, 5, 8, 9],
        "g": pd.Categorical(["lo", "mid", "hi", None] * 2, ["lo", "mid", "hi"]),
    }
)


@pytest.mark.parametrize(
    ("term", "suffixes", "rows"),
    [
        ("as.vector(g)", ["lo", "mid"], 6),
        ("as.vector(x > 4)", ["TRUE"], 8),
        ("c(g)", ["mid", "hi"], 6),
        ("c(scale(x))", [""], 8),
        ("drop(scale(x))", [""], 8),
        ("unclass(g)", [""], 6),
        ("addNA(g)", ["mid", "hi", "NA"], 8),
        ('relevel(addNA(g), "NA")', ["lo", "mid", "hi"], 8),
        ('factor(g, exclude = "mid")', ["hi", "NA"], 6),
        ('factor(g, exclude = c("mid", NA))', ["hi"], 4),
        ('factor(g, levels = c("lo", "hi"), exclude = NULL)', ["hi"], 4),
        ('factor(g, levels = c("lo", "hi", NA), exclude = NULL)', ["hi", "NA"], 6),
        ('droplevels(g, "mid")', ["hi", "NA"], 6),
    ],
)
def test_a_conversion_gives_rs_columns_and_predicts_one_row(term, suffixes, rows, tmp_path):
    fit = sl.lm(f"y ~ {term}", GRADES)
    assert (list(fit.coef().index[1:]), fit.nobs()) == ([term + suffix for suffix in suffixes], rows)
    loaded = sl.load(fit.save(tmp_path / "model"))
    for row, value in fit.fitted().items():
        assert loaded.predict(GRADES.loc[[row]]).item() == pytest.approx(value)


def test_an_excluded_value_is_not_predicted_as_the_missing_level():
    with pytest.warns(sl.StatlearnWarning, match="no value in 1 row"):
        predicted = sl.lm('y ~ factor(g, exclude = "mid")', GRADES).predict({"g": ["mid", None]})
    np.testing.assert_allclose(predicted, [np.nan, 6.5])


def test_ifelse_takes_a_factors_labels_and_not_its_codes():
    term = 'ifelse(is.na(g), "none", g)'
    assert columns(f"~ 0 + {term}", GRADES) == [term + level for level in ("hi", "lo", "mid", "none")]


@pytest.mark.parametrize(
    ("term", "values", "words"),
    [
        ("factor(v, levels = 1:2)", ["a", "b"], "none of its values, 'a'"),
        ("factor(v, levels = c(NA, 1), exclude = NULL)", [1, None], "addNA"),
        ("factor(v:v)", ["a", "b"], "interaction"),
        ("as.numeric(v)", ["a", "b"], r"as.numeric\(factor"),
        ("as.Date(v)", ["31/01/2024", "01/02/2024"], "format ="),
        ("as.Date(v)", ["2024-01-31T23:00+01:00", "2024-02-01T23:00+01:00"], "time zone"),
        ("as.Date(v)", ["2024-01-31T23:00+01:00", "2024-07-01T23:00+02:00"], "to_datetime"),
    ],
)
def test_a_conversion_that_cannot_work_names_the_way_out(term, values, words):
    with pytest.raises(sl.DataError, match=words):
        sl.model_matrix(f"~ {term}", {"v": values})


@pytest.mark.parametrize("pattern", ["[[:digit:]]", r"\\<a", r"[\\w]", "("])
def test_a_pattern_that_python_would_read_in_its_own_way_is_refused(pattern):
    with pytest.raises(sl.FormulaError, match=r"List the characters|fixed = TRUE"):
        sl.model_matrix(f"~ grepl('{pattern}', name)", {"name": ["a1", "b"]})


def test_a_level_that_first_comes_late_in_a_long_column_is_found():
    g = pd.Categorical.from_codes(np.append(np.arange(150_000) % 2, 3), ["a", "b", "unused", "late"])
    assert columns("~ 0 + g", {"g": g}) == ["ga", "gb", "glate"]
