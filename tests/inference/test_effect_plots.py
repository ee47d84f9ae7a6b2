import numpy as np
import pytest

import statlearn as sl


def curve(ax):
    return ax.lines[-1].get_data()


def test_other_factors_are_averaged_over_so_that_one_block_cannot_reverse_the_order(r_data, axes):
    oats = r_data("oats")
    fit = sl.lm("Y ~ B * V + N * V", oats)
    drawn = curve(fit.plot_effect("V", ax=axes()))[1]
    np.testing.assert_allclose(drawn, oats.groupby("V").Y.mean())
    in_first_block = curve(fit.plot_effect("V", at={"B": "I"}, ax=axes()))[1]
    assert in_first_block.argmax() == drawn.argmin()


@pytest.mark.parametrize(
    ("formula", "offset"),
    [("visits ~ x + offset(log(z))", None), ("visits ~ x", "log(z)"), ("visits ~ x", "array")],
)
def test_with_an_offset_both_the_data_and_the_curve_are_rates(mixed, formula, offset, axes):
    fit = sl.glm(formula, mixed, "poisson", offset=np.log(mixed.z.to_numpy()) if offset == "array" else offset)
    ax = fit.plot_effect("x", ax=axes())
    x, rates = curve(ax)
    np.testing.assert_allclose(rates, np.exp(fit.coef().iloc[0] + fit.coef()["x"] * x))
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], mixed.visits / mixed.z)
    assert "rate of visits" in ax.get_ylabel()


def test_an_exposure_in_at_moves_the_data_with_the_curve(mixed, axes):
    fit = sl.glm("visits ~ x + offset(log(z))", mixed, "poisson")
    ax = fit.plot_effect("x", at={"z": 1000}, ax=axes())
    x, means = curve(ax)
    np.testing.assert_allclose(means, fit.predict({"x": x, "z": 1000}, type="response"))
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], 1000 * mixed.visits / mixed.z)


@pytest.mark.parametrize("make", [sl.polr, sl.multinom])
def test_each_class_is_drawn_at_its_marginal_mean(mixed, make, axes):
    fit = make("grade ~ g * flag + x", mixed)
    drawn = [line.get_ydata() for line in fit.plot_effect("g", ax=axes()).lines[-3:]]
    np.testing.assert_allclose(np.ravel(drawn), fit.emmeans("g", type="response").table["prob"])


def test_partial_dependence_is_the_mean_prediction_over_the_rows():
    cars = sl.dataset("auto")
    fit = sl.glm("mpg > 25 ~ weight * acceleration + year + factor(origin)", cars, "binomial", weights="cylinders")
    ax = fit.plot_effect("weight", at={"year": 75}, partial=True, points=False)
    (along, heights), places = ax.lines[-1].get_data(), [0, 40, -1]
    means = [fit.predict(cars.assign(weight=along[j], year=75), type="response") for j in places]
    np.testing.assert_allclose(heights[places], np.average(means, axis=1, weights=cars.cylinders))
    assert len(ax.lines) == 1
