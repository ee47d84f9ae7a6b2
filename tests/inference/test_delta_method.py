import numpy as np
import pytest

import statlearn as sl

FUNCTIONS = ["exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "plogis", "qlogis", "pnorm", "dnorm"]


@pytest.mark.parametrize("g", [*(f"{name}(a)" for name in [*FUNCTIONS, "sin", "cos", "tan", "atan", "tanh"]), "a^-a"])
def test_the_error_is_the_slope_times_the_coefficients_error(mixed, g):
    fit = sl.lm("I(flag + 0) ~ 1", mixed)
    mean, error = fit.tidy()[["estimate", "std_error"]].iloc[0]
    low, high = (fit.delta_method(g, constants={"a": mean + step}).table["Estimate"].item() for step in (-1e-6, 1e-6))
    found = fit.delta_method(g, parameter_names=["a"]).tidy()
    assert found["std_error"].item() == pytest.approx(abs(high - low) / 2e-6 * error, 1e-6)
    assert list(found) == ["term", "estimate", "std_error", "conf_low", "conf_high"]


def test_a_coefficient_may_be_written_as_r_writes_it(mixed):
    fit = sl.lm("y ~ x + I(x^2)", mixed)
    table = fit.delta_method(["(Intercept) / I(x^2)", "Intercept / `I(x^2)`", "`(Intercept)` * I(x^2)^-1"]).table
    np.testing.assert_allclose(table["Estimate"], fit.coef().iloc[0] / fit.coef().iloc[2])
    np.testing.assert_allclose(table["SE"], table["SE"].iloc[0])


@pytest.mark.filterwarnings("ignore:.*is aliased")
@pytest.mark.parametrize("g", ["x + twice", "log(-x^2)"])
def test_what_does_not_exist_is_nan_with_a_warning(mixed, g):
    fit = sl.lm("y ~ x + twice", mixed.assign(twice=2 * mixed.x))
    with pytest.warns(sl.StatlearnWarning, match="has no standard error"):
        assert fit.delta_method([g, "x"]).table["SE"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("g", "message"),
    [("xx / 2", "xx is not a coefficient"), ("floor(x)", "cannot be differentiated"), ("x /", "cannot be read")],
)
def test_a_bad_expression_is_named(mixed, g, message):
    with pytest.raises(sl.FormulaError, match=message):
        sl.lm("y ~ x", mixed).delta_method(g)
