import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import statlearn as sl

DUMMIES = "factor(firm) + factor(year)"


def panel(rows=400, firms=30, seed=3):
    rng = np.random.default_rng(seed)
    firm, year = rng.integers(firms, size=rows), rng.integers(6, size=rows)
    effect, (x, z, e) = rng.normal(size=firms)[firm] + year / 5, rng.normal(size=(3, rows))
    data = pd.DataFrame({"firm": firm, "year": year, "x": x + effect, "z": z, "price": z + e + rng.normal(size=rows)})
    return data.assign(
        g=rng.choice(["a", "b", "c"], rows),
        w=rng.uniform(0.5, 2, rows),
        y=data.x + effect - data.price + e,
        n=rng.poisson(np.exp(1 + data.x / 4 + effect / 2)),
    )


@pytest.fixture
def data():
    return panel()


@pytest.mark.parametrize("rows", [400, 25_000])
@pytest.mark.parametrize("origin", [0, 1e5])
def test_absorbing_gives_the_fit_with_dummies(rows, origin):
    data = panel(rows).eval(f"x = x + {origin}").eval(f"y = y + {origin}")
    fit, plain = (
        sl.feols("y ~ x + g | firm + year", data, weights="w"),
        sl.lm(f"y ~ x + g + {DUMMIES}", data, weights="w"),
    )
    assert_allclose(fit.summary().table, plain.summary().table.loc[["x", "gb", "gc"]], rtol=1e-6, atol=1e-12)
    assert_allclose(fit.predict(data), plain.fitted(), rtol=1e-11, atol=1e-8)


def test_a_chain_of_weakly_linked_firms_gives_the_fit_with_dummies():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"worker": np.arange(900) // 3, "x": rng.normal(size=900), "y": rng.normal(size=900)})
    data["firm"] = data.worker + (np.arange(900) % 3 == 2)
    data = pd.concat([data, data.assign(y=rng.normal(size=900), x=rng.normal(size=900))])
    plain = sl.lm("y ~ x + factor(worker) + factor(firm)", data)
    assert_allclose(sl.feols("y ~ x | worker + firm", data).residuals(), plain.residuals(), atol=1e-8)


@pytest.mark.parametrize(("family", "link"), [("poisson", None), ("Gamma", "log"), ("binomial", "probit")])
def test_an_absorbed_glm_is_the_glm_with_dummies(data, family, link):
    response = {"poisson": "n", "Gamma": "I(n + 1)", "binomial": "z > 0"}[family]
    fit = sl.feglm(f"{response} ~ x + offset(w / 9) | firm + year", data, family, link)
    plain = sl.glm(f"{response} ~ x + offset(w / 9) + {DUMMIES}", data, family, link)
    assert_allclose(fit.fitted(), plain.fitted(), rtol=1e-4)
    assert fit.deviance() == pytest.approx(plain.deviance())


def test_the_effects_are_the_dummies_coefficients(data):
    effects, plain = sl.feols("y ~ x | firm + year", data).fixef(), sl.lm(f"y ~ 0 + x + {DUMMIES}", data).coef()
    assert_allclose([*effects["firm"], *effects["year"]], [*plain[1:31], 0, *plain[31:]], atol=1e-9)
    assert sl.feols("y ~ x | g^year", data).fixef()["g^year"].index[:2].tolist() == ["a_0", "a_1"]


def test_differences_of_means_and_slopes_are_those_with_dummies(data):
    fit, plain = sl.feols("y ~ x * g | firm", data), sl.lm("y ~ x * g + factor(firm)", data)
    for verb in (lambda one: one.emmeans("g").pairs(), lambda one: one.avg_slopes("x")):
        assert_allclose(*(verb(one).tidy()[["estimate", "std_error"]] for one in (fit, plain)), rtol=1e-6)
    centre = sl.feols("y ~ x | firm", data).emmeans().tidy()
    assert_allclose(
        centre[["estimate", "std_error"]].iloc[0], [data.y.mean(), sl.lm("y ~ x + factor(firm)", data).sigma() / 20]
    )


def test_removed_rows_are_counted_with_their_reason(data):
    data.loc[data.firm == 0, "n"], data.loc[data.index[data.firm == 1][:1], "firm"] = 0, 99
    data.loc[data.firm == 99, "n"] = 4
    fit, zeros = sl.fepois("n ~ x | firm", data), (data.firm == 0).sum()
    assert fit.nobs() == len(fit.fitted()) == len(data) - zeros - 1
    assert f"Removed {zeros} rows in levels whose response is always 0.\nRemoved 1 row alone" in str(fit.summary())
    with pytest.warns(sl.StatlearnWarning, match=f"NaN in {zeros + 1} rows"):
        assert fit.predict(data).isna().sum() == zeros + 1


def test_levels_that_no_rows_link_have_no_joint_prediction(data):
    fit = sl.feols("y ~ x | firm + year", data[(data.firm < 15) == (data.year < 3)])
    with pytest.warns(sl.StatlearnWarning, match="no training rows link"):
        assert fit.predict({"x": 0, "firm": [1, 1, 20], "year": [0, 4, 4]}).isna().tolist() == [False, True, False]


def test_a_column_that_the_effects_explain_is_named(data):
    with pytest.warns(sl.StatlearnWarning, match=r"explain I\(firm/7 \+ year\)"):
        fit = sl.feols("y ~ I(firm / 7 + year) + x | firm + year", data)
    assert_allclose(fit.summary().table, sl.feols("y ~ x | firm + year", data).summary().table)


def test_an_infinite_coefficient_is_flagged(data):
    with pytest.warns(sl.StatlearnWarning, match="is infinite"):
        sl.fepois('I(n * (g != "c")) ~ g | firm', data)


def test_instruments_give_two_stages_and_survive_an_update(data):
    data.loc[:4, "z"] = np.nan
    fit = sl.feols("y ~ 1 | firm | price ~ z", data).update(". ~ . + x")
    first = sl.lm("price ~ z + x + factor(firm)", data)
    second = sl.lm("y ~ stage + x + factor(firm)", data.assign(stage=first.fitted()))
    assert_allclose(fit.coef()[["fit_price", "x"]], second.coef()[["stage", "x"]])
    assert_allclose(fit.fitted(), second.fitted())
    assert fit.summary().instruments["statistic"].iloc[0] == pytest.approx(
        first.summary().table.loc["z", "t value"] ** 2
    )
    with pytest.raises(sl.FormulaError, match="has instruments, and is not in the model"):
        fit.update(". ~ . - price")


def test_weak_and_missing_instruments_are_flagged(data):
    with pytest.warns(sl.StatlearnWarning, match="instruments are weak"):
        sl.feols("y ~ x | firm | price ~ w", data)
    with pytest.raises(sl.DataError, match="price needs 1 instrument, and has 0"):
        sl.feols("y ~ x | firm | price ~ I(2 * firm)", data)


def test_errors_may_be_chosen_at_the_fit_or_afterwards(data):
    fit = sl.feols("y ~ x | firm + year", data, "cluster")
    assert "clustered by firm (30 clusters)" in str(fit.summary())
    later = sl.feols("y ~ x | firm + year", data)
    assert_allclose(later.summary(cluster=data.firm.to_numpy()).table, fit.summary().table)
    assert_allclose(later.confint(cluster="firm"), fit.confint())
    assert_allclose(fit.summary(vcov="iid").table, later.summary().table)


def test_indicators_have_fixests_names_and_predict(data):
    fit = sl.feols('y ~ i(year, x, ref = 2) + i(g, keep = "b") | firm', data)
    assert list(fit.coef().index) == [*(f"year::{year}:x" for year in (0, 1, 3, 4, 5)), "g::b"]
    assert_allclose(fit.predict(data[:3]), fit.fitted()[:3])


def test_cross_validation_is_that_of_the_fit_with_dummies(data):
    fits = sl.feols("y ~ x | firm + year", data), sl.lm(f"y ~ x + {DUMMIES}", data)
    assert_allclose(*sl.compare(list(fits), folds=4).table["cv"])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ csw(x, z)", "several estimations"),
        ("c(y, n) ~ x", "several estimations"),
        ("y ~ x + ..controls", "macros"),
        ("y ~ l(x, 1) | firm", "panel operator"),
        ("y ~ z | firm[x]", "absorbed slopes"),
        ("y ~ x | firm | year", "starts the instruments"),
        ("y ~ i(g) / x", "leaves out its first level"),
        ("y ~ i(year, ref = 9)", "not among the levels"),
        ("y ~ x | z", "every row perfectly"),
    ],
)
def test_what_is_not_here_is_refused_by_name(data, formula, message):
    with pytest.raises(ValueError, match=message):
        sl.feols(formula, data)


def test_a_hypothesis_about_one_clustered_coefficient_has_the_summarys_p_value(data):
    fit = sl.feols("y ~ z + g | firm", data)
    clustered = fit.update(cluster="year")
    for found in (clustered.linear_hypothesis("gb = 0"), fit.linear_hypothesis("gb = 0", cluster="year")):
        assert found.df == (1, 5)
        assert found.p_value == pytest.approx(clustered.tidy().p_value[1])


def test_means_and_slopes_take_the_numbers_in_i_as_levels(data):
    fit, plain = sl.feols("y ~ i(year) + x | firm", data), sl.feols("y ~ factor(year) + x | firm", data)
    pd.testing.assert_frame_equal(fit.emmeans("year").table, plain.emmeans("year").table)
    pd.testing.assert_frame_equal(fit.avg_slopes().table, plain.avg_slopes().table)
    assert fit.plot_effect("x").lines


def test_an_event_studys_slopes_by_year_are_its_coefficients(data):
    fit = sl.feols("y ~ i(year, z, ref = 0) | firm + year", data)
    assert_allclose(fit.emtrends("year", "z").table["z.trend"][1:], fit.coef(), 1e-6)
    assert_allclose(fit.avg_slopes("z", by="year").table.std_error[1:], fit.tidy().std_error, 1e-6)


def test_the_levels_of_a_fixed_effect_are_not_compared_without_it(data):
    fit = sl.feols("y ~ x:g | g", data)
    assert fit.avg_slopes().table.term.tolist() == ["x"]
    assert fit.joint_tests().table["model term"].tolist() == ["x", "x:g"]
    for verb in (fit.avg_slopes, fit.emmeans, fit.plot_effect):
        with pytest.raises(ValueError, match="g is among the fixed effects"):
            verb("g")


@pytest.mark.parametrize("right", ["x | firm^g", "1 | firm", "x", "1"])
def test_the_formula_keeps_its_instruments(data, right, tmp_path):
    fit = sl.feols(
        f"y ~ {right} | price ~ z + z^2 + pmax(z, 0.123456789) + pmax(z, -0.987654321) + pmax(z, 1.23456789)", data
    )
    pd.testing.assert_series_equal(sl.feols(fit.formula(), data).coef(), fit.coef())
    assert sl.load(fit.save(tmp_path / "fit")).formula() == fit.formula()


@pytest.mark.parametrize("family", ["gaussian", "Gamma"])
def test_simulated_responses_are_those_of_the_fit_with_dummies(data, family):
    data = data.assign(y=100 + 5 * data.y)
    fit = sl.feglm("y ~ x | firm + year", data, family, weights="w", cluster="firm")
    plain = sl.glm(f"y ~ x + {DUMMIES}", data, family, weights="w")
    assert_allclose(fit.simulate(), plain.simulate(), 1e-5)


def test_nothing_is_simulated_with_instruments(data):
    with pytest.raises(ValueError, match="With instruments"):
        sl.feols("y ~ x | firm | price ~ z", data).simulate()


def test_a_refused_test_or_covariance_names_the_one_to_use(data):
    fit = sl.feols("y ~ x + z | firm", data)
    with pytest.raises(TypeError, match="linear_hypothesis"):
        sl.anova(fit.update(". ~ . - z"), fit)
    with pytest.raises(ValueError, match="pass cluster="):
        fit.newey_west()
