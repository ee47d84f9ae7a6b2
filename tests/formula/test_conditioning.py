import numpy as np
import pandas as pd
import pytest

import statlearn as sl


@pytest.mark.parametrize(
    ("term", "sentinel"),
    [
        ("poly(acceleration, 6)", 9999),
        ("poly(acceleration, 3) * factor(origin)", -99_999_999),
        ("poly(acceleration, year, degree = 3)", 999_999),
        ("scale(acceleration)", 1e15),
        ("scale(poly(acceleration, 6))", 9999),
        ("I(2 * poly(acceleration, 6))", 9999),
        ("bs(acceleration)", -999_999),
        ("bs(acceleration, knots = c(14, 17)) + year", 999_999),
    ],
)
@pytest.mark.parametrize("left_out_by", ["subset", "response", "weight"])
def test_a_sentinel_in_a_row_that_does_not_count_costs_no_digits(cars, term, sentinel, left_out_by, data_path):
    first = cars.index == 0
    data = cars.assign(acceleration=cars.acceleration.mask(first, sentinel))
    if left_out_by == "response":
        data["mpg"] = data.mpg.mask(first)
    options = {"subset": {"subset": ~first}, "weight": {"weights": 1.0 * ~first}}.get(left_out_by, {})
    fit, expected = sl.lm(f"mpg ~ {term}", data, **options), sl.lm(f"mpg ~ {term}", cars[1:])
    np.testing.assert_allclose(fit.predict(cars[1:]), expected.fitted(), rtol=1e-8)
    assert fit.deviance() == pytest.approx(expected.deviance(), rel=1e-9)


@pytest.mark.parametrize("term", ["poly(weight, 5)", "scale(weight)", "ns(weight, 4)", "bs(weight, df = 8)"])
@pytest.mark.parametrize("subset", ["year > 75", "weight < 2800", "weight > 3500"])
def test_ordinary_data_keep_the_basis_of_all_rows_as_in_r(cars, term, subset):
    some = sl.model_matrix(f"~ {term}", cars, subset=subset)
    pd.testing.assert_frame_equal(some, sl.model_matrix(f"~ {term}", cars).loc[some.index])


def test_a_penalised_fold_learns_no_basis_from_a_sentinel_of_zero_weight(cars):
    data = cars.assign(acceleration=cars.acceleration.mask(cars.index == 0, 9999), fold=cars.index % 3)
    formula = "mpg ~ poly(acceleration, 6)"
    fit = sl.cv_glmnet(formula, data, weights=1.0 * (cars.index > 0), folds="fold", lambda_=[1, 0.1])
    np.testing.assert_allclose(fit.cvm, sl.cv_glmnet(formula, data[1:], folds="fold", lambda_=[1, 0.1]).cvm, rtol=1e-4)
