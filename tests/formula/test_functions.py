import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from tests.tables.samples import columns


def test_python_spellings_give_the_columns_of_rs(cars):
    python = sl.model_matrix(
        "~ np.log(weight) + I(year**2) + C(origin) + poly(mpg, 2, raw=True) + I(cylinders %in% [4, 6])", cars
    )
    r = sl.model_matrix(
        "~ log(weight) + I(year^2) + factor(origin) + poly(mpg, 2, raw=TRUE) + I(cylinders %in% c(4, 6))", cars
    )
    np.testing.assert_array_equal(python, r)


def test_a_factors_codes_are_those_of_training():
    data = pd.DataFrame({"y": [1.0, 2.5, 3], "g": pd.Categorical(["lo", "mid", "hi"], ["lo", "mid", "hi"])})
    fit = sl.lm("y ~ as.numeric(g)", data)
    assert fit.predict({"g": ["hi"]}).item() == pytest.approx(fit.fitted().iloc[2])


def test_a_value_beyond_the_breaks_is_predicted_as_missing_with_a_warning(cars):
    with pytest.warns(sl.StatlearnWarning, match="beyond the breaks"):
        assert sl.lm("mpg ~ cut(weight, 3)", cars).predict({"weight": [99999]}).isna().all()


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
