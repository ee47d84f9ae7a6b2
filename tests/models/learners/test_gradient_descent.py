import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose as close

import statlearn as sl


@pytest.mark.parametrize(
    ("response", "family", "link"),
    [
        ("mpg", "gaussian", None),
        ("mpg", "Gamma", None),
        ("mpg", "inverse.gaussian", None),
        ("cylinders", "quasipoisson", None),
        ("I(mpg > 25)", "binomial", "probit"),
        ("cbind(cylinders, 9 - cylinders)", "binomial", None),
    ],
)
def test_descent_reaches_the_glm_on_correlated_columns(response, family, link, cars):
    formula = f"{response} ~ weight * year + factor(origin)"
    fit, exact = sl.gradient_descent(formula, cars, family, link), sl.glm(formula, cars, family, link)
    pd.testing.assert_series_equal(fit.coef(), exact.coef(), rtol=1e-4, atol=0)
    assert (np.diff(fit.loss_curve) < 1e-12 * fit.loss_curve[0]).all()


def test_descent_honours_an_offset(mixed):
    fits = [fitter("visits ~ x", mixed, "poisson", offset="log(z)") for fitter in (sl.gradient_descent, sl.glm)]
    close(*(fit.predict(mixed, type="response") for fit in fits), rtol=1e-5)


def test_a_fixed_rate_shrinks_the_excess_loss_geometrically(cars, axes):
    fit = sl.gradient_descent("mpg ~ weight + year", cars, learning_rate=0.1)
    excess = fit.loss_curve - sl.lm("mpg ~ weight + year", cars).score()
    close(excess[:20], excess[0] * 0.81 ** np.arange(20))
    close(fit.plot(axes()).lines[0].get_ydata(), fit.loss_curve)


@pytest.mark.parametrize("options", [{"batch_size": 32}, {"batch_size": 5, "learning_rate": 0.05}])
def test_batches_end_well_within_a_standard_error(options, mixed):
    fit, exact = (
        sl.gradient_descent("event ~ x + g", mixed, "binomial", **options),
        sl.glm("event ~ x + g", mixed, "binomial"),
    )
    assert (np.abs(fit.coef() - exact.coef()) < 0.2 * np.sqrt(np.diag(exact.vcov()))).all()


@pytest.mark.parametrize("options", [{}, {"batch_size": 16}, {"family": "poisson"}])
def test_divergence_is_an_error_about_the_learning_rate(options, mixed):
    with pytest.raises(ValueError, match=r"diverged.*learning_rate=3 is too large"):
        sl.gradient_descent("visits ~ x + z", mixed, learning_rate=3, **options)


def test_descent_warns_of_stopping_early_of_separation_and_of_aliasing(mixed):
    with pytest.warns(sl.StatlearnWarning, match="not converged after 3 epochs"):
        assert not sl.gradient_descent("y ~ x", mixed, learning_rate=0.01, epochs=3).converged
    with pytest.warns(sl.StatlearnWarning, match="separated: g"):
        sl.gradient_descent("I(g == 'a' | flag) ~ g", mixed, "binomial")
    with pytest.warns(sl.StatlearnWarning, match="twice is a linear combination of x"):
        fit = sl.gradient_descent("y ~ x + twice", mixed.assign(twice=2 * mixed.x))
    with pytest.warns(sl.StatlearnWarning, match="not estimable"):
        assert list(fit.predict({"x": [1, 1], "twice": [2, 5]}).isna()) == [False, True]


def test_a_divergence_keeps_its_loss_curve(cars):
    with pytest.raises(ValueError, match="loss_curve") as caught:
        sl.gradient_descent("mpg ~ weight", cars, learning_rate=3)
    excess = caught.value.loss_curve - sl.lm("mpg ~ weight", cars).score()
    close(excess / excess[0], 4.0 ** np.arange(11))
