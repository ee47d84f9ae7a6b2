import numpy as np
import pandas as pd
import patsy
import pytest

import statlearn as sl
from statlearn.formula.design_info import design_info


def info_of(formula, data, **options):
    return design_info(sl.lm(formula, data, **options).blueprint)


def built(info, data, **options):
    return patsy.build_design_matrices([info], data, return_type="dataframe", **options)[0]


@pytest.mark.parametrize(
    "right",
    [
        "1",
        "x + z",
        "0 + g:x + flag",
        "g * flag * x + offset(z)",
        "poly(x, 2):g:ns(z, 2) + scale(z)",
        "C(g, sum) * x + ordered(w)",
        "g / factor(w) + cut(z, 3) + I(x > 0)",
    ],
)
def test_patsy_builds_some_rows_as_they_were_in_training_even_for_a_loaded_model(mixed, right, tmp_path):
    fit = sl.lm(f"y ~ {right}", mixed)
    fit.save(tmp_path / "fit.zip")
    for model in (fit, sl.load(tmp_path / "fit.zip")):
        info = design_info(model.blueprint)
        assert isinstance(info, patsy.DesignInfo)
        for rows in ([7], [9, 3, 50]):
            matrix = built(info, mixed.drop(columns="y").iloc[rows])
            pd.testing.assert_frame_equal(matrix, fit.model_matrix().iloc[rows], atol=1e-14)


def test_a_dict_serves_as_data_and_its_series_give_the_index(mixed):
    info = info_of("y ~ log(z) + factor(w)", mixed)
    expected = [[1, 0, 0, 1], [1, np.log(2), 0, 0]]
    np.testing.assert_allclose(patsy.dmatrix(info, {"z": [1, 2], "w": [3.0, 1.0], "unused": [0]}), expected)
    assert list(built(info, {"z": pd.Series([1, 2], ["p", "q"]), "w": [3, 1]}).index) == ["p", "q"]
    assert list(built(info, {"z": [1, 2], "w": pd.Series([3, 1], ["p", "q"])}).index) == ["p", "q"]


def test_a_wide_formula_has_a_term_for_each_column():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 251))).add_prefix("x")
    info = info_of("x0 ~ .", data)
    assert info.term_names == ["(Intercept)", *data.columns[1:]]
    np.testing.assert_array_equal(built(info, data).iloc[:, 1:], data.iloc[:, 1:])


def test_missing_values_follow_patsys_na_action(mixed):
    info = info_of("y ~ ns(x, 3) + g", mixed)
    new = pd.DataFrame({"x": [0, np.nan, 1, 2], "g": ["a", "b", None, "c"]}, index=list("pqrs"))
    assert list(built(info, new).index) == ["p", "s"]
    with pytest.raises(patsy.PatsyError, match="missing values"):
        built(info, new, NA_action="raise")


@pytest.mark.parametrize("variable", ["g", "factor(g)"])
def test_an_unseen_level_is_an_error_that_names_it(mixed, variable):
    with pytest.raises(patsy.PatsyError, match="'d'"):
        built(info_of(f"y ~ {variable}", mixed), {"g": ["a", "d"]})


def test_a_value_that_a_transform_cannot_take_is_an_error_and_not_a_dropped_row(mixed):
    with pytest.raises(sl.DataError, match="z = -1"):
        built(info_of("y ~ log(z)", mixed), {"z": [1, -1]})


def test_terms_and_constraints_go_by_rs_names(mixed):
    info = info_of("y ~ g * log(z)", mixed)
    slices = {"(Intercept)": slice(0, 1), "g": slice(1, 3), "log(z)": slice(3, 4), "g:log(z)": slice(4, 6)}
    assert info.term_name_slices == slices
    constraint = info.linear_constraint("(Intercept) + 2 * (gb - gc:log(z)) = 1, log(z) = 0")
    assert constraint.coefs.tolist() == [[1, 2, 0, 0, 0, -2], [0, 0, 0, 1, 0, 0]]
    assert constraint.constants.tolist() == [[1], [0]]
    assert constraint.variable_names == info.column_names
    assert list(built(info.subset("g"), {"g": ["a"]})) == ["(Intercept)", "gb", "gc"]


def test_columns_may_share_a_name_with_each_other_or_with_a_term(mixed):
    data = mixed.assign(gb=mixed.x, gc=mixed.flag)
    fit = sl.lm("y ~ g + gb + gc", data)
    info = design_info(fit.blueprint)
    pd.testing.assert_frame_equal(built(info, data), fit.model_matrix())
    assert info.column_names == ["(Intercept)", "gb", "gc", "gb", "gcTRUE"]
    assert info.linear_constraint("gc = gcTRUE").coefs.tolist() == [[0, 0, 1, 0, -1]]
    for ambiguous in ("gb = 0", {"gb": 0}):
        with pytest.raises(patsy.PatsyError, match="Several columns are named 'gb'"):
            info.linear_constraint(ambiguous)
