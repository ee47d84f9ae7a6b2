import numpy as np
import pandas as pd
import pytest

import statlearn as sl


def test_average_slopes_differentiate_through_bases_and_products(mixed):
    fit = sl.lm("y ~ x + I(x^2) + x:z + log(z)", mixed)
    beta, table = fit.coef(), sl.lm("y ~ poly(x, 2) + x:z + log(z)", mixed).avg_slopes().table.set_index("term")
    gradient = np.array([0, 1, 2 * mixed.x.mean(), 0, mixed.z.mean()])
    assert table.loc["x", "estimate"] == pytest.approx(gradient @ beta)
    assert table.loc["x", "std_error"] == pytest.approx(np.sqrt(gradient @ fit.vcov() @ gradient))
    assert table.loc["z", "estimate"] == pytest.approx((beta["log(z)"] / mixed.z + beta["x:z"] * mixed.x).mean())


def test_a_column_that_acts_in_steps_has_no_slope(mixed):
    with pytest.warns(sl.StatlearnWarning, match="acts in steps"):
        assert sl.lm("y ~ I(x > 0)", mixed).avg_slopes().table["estimate"].isna().all()


@pytest.mark.parametrize(
    "term", ["floor(z)", "floor(w)", "ifelse(z > 3, 1, 0)", "w + as.numeric(w >= 2)", "I(w %/% 2)"]
)
def test_a_staircase_has_no_average_slope(mixed, term):
    with pytest.warns(sl.StatlearnWarning, match="acts in steps"):
        assert sl.lm(f"y ~ {term}", mixed).avg_slopes().table.estimate.isna().all()


def test_a_hinge_written_with_a_comparison_has_an_average_slope(mixed):
    fit = sl.lm("y ~ I((z - 3) * (z > 3))", mixed)
    assert fit.avg_slopes().table.estimate.item() == pytest.approx(fit.coef().iloc[1] * (mixed.z > 3).mean())


@pytest.mark.parametrize(
    ("response", "family", "link"),
    [
        ("y", "gaussian", "identity"),
        ("event", "binomial", "cloglog"),
        ("visits", "poisson", "log"),
        ("I(1e4 * w)", "Gamma", "inverse"),
        ("I(1e4 * w)", "inverse.gaussian", "1/mu^2"),
    ],
)
def test_the_slope_of_a_plain_column_equals_that_found_by_moving_it(mixed, response, family, link):
    data, other = mixed.assign(trials=np.arange(len(mixed)) % 3), "offset(w)" if link == "log" else "z"
    plain, moved = (
        sl.glm(f"{response} ~ g + {x} + {other}", data, family, link=link, weights="trials")
        .avg_slopes("x", by="g")
        .table
        for x in ("x", "I(x)")
    )
    pd.testing.assert_frame_equal(plain, moved, rtol=1e-5)


def slope(fit, name="x"):
    return fit.avg_slopes(name).table["estimate"].to_numpy()


@pytest.mark.parametrize("term", ["log({})", "I({}^3)", "poly({}, 3)", "ns({}, 3)"])
def test_the_steps_of_common_transforms_give_the_slope_that_tried_steps_give(mixed, term):
    data = mixed.assign(x=np.exp(3 * mixed.x))
    known, tried = (sl.glm(f"event ~ {term.format(x)}", data, "binomial") for x in ("x", "abs(x)"))
    pd.testing.assert_frame_equal(known.avg_slopes().table, tried.avg_slopes().table, rtol=1e-4)


def test_the_log_of_incomes_with_zeros_has_a_slope(mixed):
    income = np.where(mixed.flag, 0, np.exp(11 + 2 * mixed.x))
    fit = sl.lm("y ~ log(x + 1)", mixed.assign(x=income))
    assert slope(fit) == pytest.approx(fit.coef().iloc[1] * np.mean(1 / (income + 1)), rel=1e-4)


@pytest.mark.parametrize("least", [1e-4, 1e-14, 1e-200])
def test_a_tiny_positive_value_spoils_no_slope(mixed, least):
    data = mixed.assign(x=np.append(least, mixed.z.iloc[1:]))
    square, log = sl.lm("y ~ x + I(x^2)", data), sl.lm("y ~ log(x)", data)
    expected = square.coef()["x"] + 2 * square.coef()["I(x^2)"] * data.x.mean()
    assert slope(square) == pytest.approx(expected)
    assert slope(sl.lm("y ~ poly(x, 2)", data)) == pytest.approx(expected)
    with np.errstate(over="ignore"):
        assert slope(log) == pytest.approx(log.coef().iloc[1] * (1 / data.x).mean())


@pytest.mark.parametrize("make", [sl.polr, sl.multinom])
@pytest.mark.parametrize("outlier", [1e4, 1e9])
def test_a_far_outlier_whose_class_is_certain_has_no_slope_of_its_own(mixed, make, outlier):
    far = mixed[mixed.grade == "high"].head(1).assign(x=outlier)
    without, beside = (slope(make("grade ~ x + g", data)) for data in (mixed, pd.concat([mixed, far])))
    np.testing.assert_allclose(beside * 121, without * 120, rtol=1e-5)


def test_a_slope_does_not_depend_on_the_origin(mixed):
    near, far = (sl.lm("y ~ poly(x, 2)", mixed.assign(x=(8 * mixed.x).round() + at)) for at in (0, 1.7e12))
    assert slope(far) == pytest.approx(slope(near), rel=1e-5)


@pytest.mark.parametrize(("make", "response"), [(sl.lm, "y"), (sl.polr, "grade")])
def test_rows_of_zero_weight_play_no_part_in_slopes(mixed, make, response):
    data = mixed.assign(w=mixed.w - 1, x=mixed.x.where(mixed.w > 1, 1e9))
    zeroed, absent = (
        make(f"{response} ~ x * g", rows, weights="w").avg_slopes(by="w").table for rows in (data, data[data.w > 0])
    )
    pd.testing.assert_frame_equal(zeroed, absent)


def test_a_root_has_no_finite_slope_at_zero(mixed):
    with pytest.warns(sl.StatlearnWarning, match="infinite slope"):
        assert np.isnan(slope(sl.lm("y ~ sqrt(visits)", mixed), "visits")).all()


def test_a_row_on_a_kink_gets_the_mean_of_its_two_slopes(mixed):
    fit = sl.lm("y ~ pmax(w - 2, 0)", mixed)
    assert slope(fit, "w") == pytest.approx(fit.coef().iloc[1] * np.heaviside(mixed.w - 2, 0.5).mean())


def test_slopes_by_two_columns_are_within_their_combinations(mixed):
    fit = sl.lm("y ~ x * g * flag", mixed)
    table = fit.avg_slopes("x", by="~ g + flag").table
    within = [sl.lm("y ~ x", rows).coef()["x"] for _, rows in mixed.groupby(["flag", "g"])]
    np.testing.assert_allclose(table["estimate"], within)
    assert list(table["g"]) == list("abcabc")


def test_find_interval_has_no_slope():
    fit = sl.lm("mpg ~ findInterval(weight, c(2500.5, 3500.5))", sl.dataset("auto"))
    with pytest.warns(sl.StatlearnWarning, match="acts in steps"):
        assert fit.avg_slopes().table["estimate"].isna().all()
