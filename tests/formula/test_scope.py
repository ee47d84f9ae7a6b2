import numpy as np
import pandas as pd

import statlearn as sl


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


def test_the_callers_numbers_work_in_any_expression(cars):
    cutoff = 75
    fit = sl.lm("mpg / cutoff ~ weight + (weight > 40 * cutoff)", cars, subset="year > cutoff", offset="year / cutoff")
    assert fit.nobs() == (cars.year > cutoff).sum()
