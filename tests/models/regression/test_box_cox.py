import numpy as np
import pytest

import statlearn as sl

CARS = sl.dataset("auto")


def test_the_profile_is_the_likelihood_of_each_weighted_fit_with_its_jacobian():
    weights, powers = np.arange(len(CARS)) % 3, [-1, 0.01, 0.5]
    logs = np.log(CARS.mpg[weights > 0]).sum()
    expected = [
        sl.lm("z ~ weight", CARS.assign(z=CARS.mpg**power / power), weights=weights).loglik() + power * logs
        for power in powers
    ]
    np.testing.assert_allclose(
        np.diff(sl.lm("mpg ~ weight", CARS, weights=weights).boxcox(powers).y), np.diff(expected)
    )


def test_the_ends_of_the_interval_are_where_the_likelihood_has_fallen_by_half_a_chi_squared(axes):
    fit = sl.lm("mpg ~ weight", CARS)
    found = fit.boxcox()
    best, *ends = fit.boxcox([found.lambda_, *found.confint()]).y
    assert best > found.y.max()
    np.testing.assert_allclose(2 * (best - np.array(ends)), 3.841459, 1e-6)
    assert len(found.plot(axes()).lines) == 5


def test_a_best_power_beyond_the_grid_is_said_to_be():
    found = sl.lm("mpg ~ weight", CARS).boxcox([1, 2])
    assert found.confint().isna().all()
    assert "Widen lambda_" in str(found)


def test_boxcox_needs_a_positive_response_of_a_linear_model_without_an_offset():
    for fit, message in (
        (sl.lm("I(mpg - 9) ~ weight", CARS), "zero or negative in 1 row"),
        (sl.lm("mpg ~ weight + offset(year)", CARS), "offset"),
        (sl.glm("cylinders ~ weight", CARS, "poisson"), "is for lm"),
    ):
        with pytest.raises(ValueError, match=message):
            fit.boxcox()
