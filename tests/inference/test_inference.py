import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import statlearn as sl
from statlearn import r
from statlearn.inference.distributions import studentised_range_tail


@pytest.fixture(params=["lm", "poisson"])
def fit(request, mixed):
    if request.param == "lm":
        return sl.lm("y ~ x + z + g", mixed, weights="w")
    return sl.glm("visits ~ x + z + g", mixed, "poisson", offset="w / 9")


@pytest.mark.parametrize(
    "robust", [{"vcov": "HC2"}, {"cluster": "w"}, {"cluster": ["w", "visits"], "vcov": "HC0"}], ids=str
)
@pytest.mark.filterwarnings("ignore:The robust variance")
def test_robust_errors_mean_the_same_everywhere(fit, robust, data_path):
    errors = pd.Series(np.diag(fit.vcov(**robust)), fit.coef().index) ** 0.5
    error, estimate = errors["gb"], fit.coef()["gb"]
    assert error != pytest.approx(fit.summary().coefficients.loc["gb"].iloc[1])
    assert fit.summary(**robust).coefficients.loc["gb", "Std. Error"] == pytest.approx(error)
    assert fit.tidy(**robust).set_index("term").loc["gb", "std_error"] == pytest.approx(error)
    assert fit.linear_hypothesis("gb", **robust).statistic == pytest.approx((estimate / error) ** 2)
    assert fit.emmeans("g", **robust).pairs().table["SE"][0] == pytest.approx(error)
    assert fit.avg_slopes("g", type="link", **robust).table["std_error"][0] == pytest.approx(error)
    assert np.ptp(fit.confint("gb", **robust).to_numpy()) == pytest.approx(2 * 1.97 * error, rel=0.01)


def test_rows_of_zero_weight_are_as_good_as_absent(mixed):
    zeroed, absent = sl.lm("y ~ x + g", mixed, weights="w - 1"), sl.lm("y ~ x + g", mixed[mixed.w > 1], weights="w - 1")
    pd.testing.assert_frame_equal(zeroed.vcov("HC1"), absent.vcov("HC1"))
    pd.testing.assert_frame_equal(zeroed.vcov(cluster="visits"), absent.vcov(cluster="visits"))
    pd.testing.assert_frame_equal(zeroed.drop1().table, absent.drop1().table)
    pd.testing.assert_series_equal(zeroed.rstudent(), absent.rstudent())
    assert (zeroed.dwtest().p_value, zeroed.bptest().p_value) == pytest.approx(
        (absent.dwtest().p_value, absent.bptest().p_value)
    )


def test_a_profile_end_raises_the_deviance_by_the_chi_squared_quantile(mixed):
    fit = sl.glm("event ~ x + g", mixed, "binomial", "probit")
    interval = fit.confint("x")
    for end in interval.iloc[0]:
        held = sl.glm("event ~ g", mixed, "binomial", "probit", offset=end * mixed.x)
        assert held.deviance() - fit.deviance() == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-5)
    assert (interval.columns.name, fit.confint(method="wald").columns.name) == ("profile", "Wald")


def test_a_profile_with_no_end_is_infinite(mixed):
    with pytest.warns(sl.StatlearnWarning, match="firth"):
        fit = sl.glm("I(event == 'yes' | g == 'c') ~ g", mixed, "binomial")
    with pytest.warns(sl.StatlearnWarning, match="gc never falls"):
        lower, upper = fit.confint("gc").iloc[0]
    assert 0 < lower < 5 and upper == np.inf


@pytest.mark.parametrize("contrast", ["contr.treatment", "contr.helmert", "contr.SAS"])
def test_type_3_does_not_depend_on_the_contrasts(mixed, contrast):
    tables = [
        sl.glm("visits ~ g * flag", mixed, "poisson", contrasts={"g": one}).anova(3).table
        for one in (contrast, "contr.sum")
    ]
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.filterwarnings("ignore:.*aliased, and so NaN")
def test_what_does_not_exist_is_nan_with_a_reason(r_data):
    cars = r_data("mtcars")
    gap = sl.lm("mpg ~ factor(cyl) * factor(gear)", cars)
    with pytest.warns(sl.StatlearnWarning, match="a cell is empty"):
        assert list(gap.anova(3).table["F value"].isna())[1:4] == [True, True, False]
    with pytest.warns(sl.StatlearnWarning, match="Not estimable"):
        assert list(gap.emmeans("cyl").table["emmean"].isna()) == [False, False, True]
    with pytest.warns(sl.StatlearnWarning, match="leverage 1"):
        assert gap.vcov("HC3").isna().all(axis=None)
    with pytest.warns(sl.StatlearnWarning, match="leverage 1"):
        assert gap.cooks_distance().isna().sum() == 2
    with pytest.warns(sl.StatlearnWarning, match="as many coefficients"):
        saturated = sl.lm("mpg ~ wt + hp", cars.iloc[1:4])
    with pytest.warns(sl.StatlearnWarning, match="no residual degrees"):
        assert saturated.anova().table["Pr(>F)"].isna().all()


def test_anova_refuses_other_rows_and_warns_of_models_that_are_not_nested(mixed):
    with pytest.raises(sl.DataError, match="different rows"):
        sl.anova(sl.lm("y ~ x", mixed.head(60)), sl.lm("y ~ x + z", mixed.tail(60)))
    with pytest.warns(sl.StatlearnWarning, match="not nested"):
        sl.anova(sl.lm("y ~ x", mixed), sl.lm("y ~ g", mixed))
    assert sl.anova(sl.lm("y ~ x", mixed), sl.lm("y ~ ns(x, 3)", mixed)).table["Df"][2] == 2


def test_influence_equals_leaving_each_row_out(mixed):
    data = mixed.head(25)
    fit, without = sl.lm("y ~ x + z", data, weights="w"), sl.lm("y ~ x + z", data.iloc[1:], weights="w")
    unscaled = np.sqrt(np.diag(fit.summary().cov_unscaled))
    np.testing.assert_allclose(fit.dfbetas().iloc[0], (fit.coef() - without.coef()) / (without.sigma() * unscaled))


def test_the_exact_durbin_watson_p_value_matches_simulation(mixed):
    fit = sl.lm("y ~ poly(x, 4) * g", mixed.head(98))
    x, noise = fit.model_matrix().to_numpy(), np.random.default_rng(0).normal(size=(98, 20_000))
    residuals = noise - x @ np.linalg.lstsq(x, noise)[0]
    simulated = (np.diff(residuals, axis=0) ** 2).sum(axis=0) / (residuals**2).sum(axis=0)
    assert fit.dwtest().p_value == pytest.approx((simulated < fit.dwtest().statistic).mean(), abs=0.01)


def test_overdispersion_is_found_and_the_way_out_named(r_data):
    found = sl.glm("Days ~ Eth", r_data("quine"), "poisson").overdispersion()
    assert found.estimate == pytest.approx(sl.glm("Days ~ Eth", r_data("quine"), "quasipoisson").summary().dispersion)
    assert found.p_value < 1e-10 and "glm_nb" in repr(found)


@pytest.mark.parametrize("df", [1, 4, 60, np.inf])
def test_tukeys_distribution_equals_scipys(df):
    for means in (3, 12):
        np.testing.assert_allclose(
            studentised_range_tail([0.5, 3, 6], means, df),
            stats.studentized_range.sf([0.5, 3, 6], means, df),
            rtol=1e-6,
        )


def test_marginal_means_state_their_grid_and_treat_two_values_as_a_factor(mixed):
    data = mixed.assign(dose=np.where(mixed.z > 4, 10, 0))
    fit = sl.lm("y ~ g * dose + x", data)
    means = fit.emmeans("g")
    assert means.table["emmean"][0] == pytest.approx(
        fit.predict({"g": "a", "dose": [0, 10], "x": data.x.mean()}).mean()
    )
    assert "levels of dose (2)" in repr(means) and "Held at x = " in repr(means)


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


def test_classifier_tables_count_the_rows(mixed):
    fit, new = sl.glm("event ~ x + g", mixed.head(80), "binomial"), mixed.tail(40)
    p, truth = fit.predict(new, type="response"), new.event == "yes"
    table = fit.confusion(new, sl.cost(false_negative=4, false_positive=1))
    np.testing.assert_array_equal(table.table, pd.crosstab(truth, p > 0.2))
    assert table.sensitivity == (p[truth] > 0.2).mean()
    curve = fit.roc(new).table
    assert fit.roc(new).auc == pytest.approx(np.trapezoid(curve["sensitivity"], curve["specificity"]))
    bins = fit.calibration(new, bins=4).table
    np.testing.assert_allclose(bins["observed"], truth.groupby(pd.qcut(p, 4)).mean())


def test_augment_keeps_the_datas_rows_and_index(r_data):
    air = r_data("airquality")
    assert len(sl.lm("Ozone ~ Wind", air).augment()) == 116
    padded = sl.lm("Ozone ~ Wind", air, na_action="exclude").augment()
    pd.testing.assert_series_equal(padded[".fitted"] + padded[".resid"], air.Ozone.astype(float), check_names=False)
    assert list(sl.lm("Ozone ~ Wind", air).augment(air.head(2), interval="confidence").columns[-3:]) == [
        ".fitted",
        ".lower",
        ".upper",
    ]


def test_firth_maximises_the_penalised_likelihood_and_its_tests_agree(mixed):
    data = mixed.head(30)
    fit = sl.glm("x > 0 ~ x + z", data, "binomial", method="firth")
    x, y = fit.model_matrix().to_numpy(), (data.x > 0).to_numpy()

    def penalised(beta):
        p = stats.logistic.cdf(x @ beta)
        return -2 * np.log(np.where(y, p, 1 - p)).sum() - np.linalg.slogdet((x.T * p * (1 - p)) @ x)[1]

    def profile(slope):
        return optimize.minimize(lambda rest: penalised([*rest, slope]), fit.coef()[:2], tol=1e-10).fun - penalised(
            fit.coef()
        )

    np.testing.assert_allclose(optimize.approx_fprime(fit.coef().to_numpy(), penalised), 0, atol=1e-5)
    assert fit.anova(2).table.loc["z", "LR Chisq"] == pytest.approx(profile(0), abs=1e-6)
    assert profile(fit.confint("z").iloc[0, 1]) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


def test_two_classes_in_multinom_and_polr_are_logistic_regression(mixed):
    logistic = sl.glm("event ~ x + g", mixed, "binomial")
    np.testing.assert_allclose(sl.multinom("event ~ x + g", mixed).vcov(), logistic.vcov(), rtol=1e-6)
    fits = [logistic, sl.multinom("event ~ x + g", mixed), sl.polr("factor(event) ~ x + g", mixed)]
    np.testing.assert_allclose(sl.compare(fits).table["cv"], sl.cv(logistic).estimate, rtol=1e-6)


def test_class_models_name_separation_and_polr_needs_an_order(mixed):
    with pytest.warns(sl.StatlearnWarning, match="separated: x "):
        sl.multinom("cut(x, 3) ~ x", mixed)
    with pytest.raises(sl.DataError, match="has no order"):
        sl.polr("g ~ x", mixed)


def test_counts_without_overdispersion_have_an_infinite_theta():
    with pytest.warns(sl.StatlearnWarning, match="theta is infinite"):
        fit = sl.glm_nb("n ~ 1", {"n": [3, 4, 3, 4, 5, 4]})
    assert fit.fitted()[0] == pytest.approx(23 / 6)


def test_boot_of_a_negative_binomial_estimates_theta_anew(mixed):
    assert sl.boot(sl.glm_nb("I(visits^2) ~ x", mixed), lambda fit: fit.theta, replicates=5).se.item() > 0.01


@pytest.mark.parametrize(
    ("left", "undo"),
    [
        ("log(z + 1)", np.expm1),
        ("log(2 + z)", lambda eta: np.exp(eta) - 2),
        ("log(z - 0.5)", lambda eta: np.exp(eta) + 0.5),
        ("log1p(z)", np.expm1),
        ("log2(z)", np.exp2),
        ("np.log10(z)", lambda eta: 10**eta),
        ("log(z, base = 3)", lambda eta: 3**eta),
        ("I(100 * log(z))", lambda eta: np.exp(eta / 100)),
        ("2 * sqrt(z + 1)", lambda eta: (eta / 2) ** 2 - 1),
    ],
)
def test_marginal_means_on_the_response_scale_undo_the_whole_transform(mixed, left, undo):
    fit, ends = sl.lm(f"{left} ~ g + x", mixed), ["lower.CL", "upper.CL"]
    on, back = fit.emmeans("g").table, fit.emmeans("g", type="response").table
    np.testing.assert_allclose(back[["response", *ends]], undo(on[["emmean", *ends]]))
    np.testing.assert_allclose(back.SE, on.SE * (undo(on.emmean + 1e-6) - undo(on.emmean - 1e-6)) / 2e-6, rtol=1e-6)


def test_ratios_of_means_are_the_same_in_any_base_and_do_not_survive_a_shift(mixed):
    natural, common, shifted = (
        sl.lm(f"{left} ~ g + x", mixed).emmeans("g", type="response").pairs(level=0.9).table
        for left in ("log(z)", "log10(z)", "log(z + 1)")
    )
    pd.testing.assert_frame_equal(natural, common)
    assert "ratio" in natural
    assert "ratio" not in shifted


def test_marginal_means_say_what_they_measure_when_that_is_no_column(mixed):
    with pytest.warns(sl.StatlearnWarning, match=r"means of I\(1/z\)"):
        sl.lm("I(1/z) ~ g", mixed).emmeans("g", type="response")
    assert "log scale, to z/w." in str(sl.lm("log(z/w) ~ g", mixed).emmeans("g", type="response"))
    with pytest.raises(ValueError, match=r'emmeans\("g"\).pairs\(\)'):
        sl.lm("y ~ g", mixed).emmeans("pairwise ~ g")


@pytest.mark.parametrize(
    "term", ["floor(z)", "floor(w)", "ifelse(z > 3, 1, 0)", "w + as.numeric(w >= 2)", "I(w %/% 2)"]
)
def test_a_staircase_has_no_average_slope(mixed, term):
    with pytest.warns(sl.StatlearnWarning, match="acts in steps"):
        assert sl.lm(f"y ~ {term}", mixed).avg_slopes().table.estimate.isna().all()


def test_a_hinge_written_with_a_comparison_has_an_average_slope(mixed):
    fit = sl.lm("y ~ I((z - 3) * (z > 3))", mixed)
    assert fit.avg_slopes().table.estimate.item() == pytest.approx(fit.coef().iloc[1] * (mixed.z > 3).mean())


def test_exponentials_that_are_no_ratios_get_a_warning(mixed):
    for fit in (sl.lm("log(z) ~ x", mixed), sl.glm("visits ~ x", mixed, "poisson")):
        np.testing.assert_allclose(fit.tidy(exponentiate=True).estimate, np.exp(fit.coef()))
    probit = sl.glm("event ~ x", mixed, "binomial", link="probit")
    for fit in (sl.lm("z ~ x", mixed), sl.lm("log10(z) ~ x", mixed), probit):
        with pytest.warns(sl.StatlearnWarning, match="not ratios"):
            sl.model_table([fit], exponentiate=True)


def test_rs_spellings_reach_the_coefficient_table_and_type_two_tests(fit):
    assert r.coef(r.summary(fit)).equals(fit.summary().coefficients)
    assert r.Anova(fit).table.equals(fit.anova(type=2).table)


@pytest.fixture
def schools():
    """Region n has two schools and region s has three. A school's mean score is its number."""
    school = np.repeat([1, 3, 4, 6, 11], [2, 6, 2, 4, 2])
    return pd.DataFrame(
        {
            "region": np.where(school < 4, "n", "s"),
            "school": [f"s{number:02}" for number in school],
            "rank": pd.Series(school).map({1: "i", 3: "ii", 4: "i", 6: "ii", 11: "iii"}),
            "sex": ["f", "m"] * 8,
            "y": school + np.tile([1, -1, -1, 1], 4),
        }
    )


@pytest.mark.filterwarnings("ignore:.*([Aa]liased|Not estimable)")
@pytest.mark.parametrize(("right", "inner"), [("region + school", "school"), ("region/rank", "rank")])
def test_a_nested_factor_is_averaged_within_its_parent(schools, right, inner):
    fit = sl.lm(f"y ~ {right}", schools)
    assert list(fit.emmeans("region").table["emmean"]) == pytest.approx([2, 7])
    assert fit.emmeans().table["emmean"][0] == pytest.approx(4.5)
    means = fit.emmeans(inner)
    assert list(means.table["region"]) == list("nnsss") and f"{inner} in region" in repr(means)
    assert list(fit.emmeans(inner, "region").pairs(level=0.9).table["estimate"]) == pytest.approx([-2, -2, -7, -5])
    assert np.isnan(fit.emmeans("region", nesting=None).table["emmean"][0])
    last = fit.emmeans("region", at={inner: schools[inner].iloc[-1]}).table
    assert list(last["emmean"]) == pytest.approx([np.nan, 11], nan_ok=True) and np.isnan(last["SE"][0])


def test_factors_that_only_share_a_call_are_crossed(schools):
    assert len(sl.lm("y ~ sex + I(region == 'n' & sex == 'f')", schools).emmeans("region").table) == 2


@pytest.mark.filterwarnings("ignore:.*([Aa]liased|Not estimable)")
def test_pairs_are_adjusted_only_for_the_means_that_exist(schools):
    pairs = sl.lm("y ~ region * rank", schools).emmeans("rank", "region")
    assert pairs.pairs(level=0.9).table.iloc[0].equals(pairs.pairs("none", level=0.9).table.iloc[0])


@pytest.mark.parametrize("made", ["factor(z > 4)", "factor(round(z / 4))", "cut(z, 3)"])
def test_a_number_made_a_factor_is_averaged_over_the_same_values_in_every_group(mixed, made):
    fit = sl.lm(f"y ~ g + {made} + I(x > 0)", mixed)
    expected = fit.predict({"g": "a", "z": mixed.z.unique(), "x": mixed.x.mean()}).mean()
    assert fit.emmeans("g").table["emmean"][0] == pytest.approx(expected)


def test_means_beyond_the_training_range_say_so_unless_it_is_an_offset(mixed):
    fit = sl.glm("visits ~ g + z + offset(log(w))", mixed, "poisson")
    with pytest.warns(UserWarning, match="z = 99 is outside the training range"):
        assert "extrapolated" in repr(fit.emmeans("g", at={"z": [mixed.z.max(), 99]}).pairs())
    assert "extrapolated" not in repr(fit.emmeans("g", at={"z": mixed.z.max(), "w": 1000}))


def test_type_two_f_tests_of_counts_estimate_the_dispersion(mixed):
    plain, quasi = (sl.glm("visits ~ x + g", mixed, family) for family in ("poisson", "quasipoisson"))
    pd.testing.assert_frame_equal(plain.anova(2, test="F").table, quasi.anova(2, test="F").table)


@pytest.mark.parametrize(
    ("fitter", "options", "rest"), [(sl.polr, {"method": "probit"}, "x + offset(w / 9)"), (sl.multinom, {}, "0 + x")]
)
def test_a_term_of_a_class_model_is_tested_against_the_same_model_without_it(mixed, fitter, options, rest):
    full, less = (fitter(f"cut(y, 3) ~ {rest}{more}", mixed, **options) for more in (" + z", ""))
    assert full.anova().table.loc["z", "LR Chisq"] == pytest.approx(less.deviance() - full.deviance())


def test_polr_predicts_with_its_offset_and_multinom_always_gives_tables(mixed):
    fit = sl.polr("cut(y, 3) ~ x + offset(z / 9)", mixed)
    low = stats.logistic.cdf(fit.zeta.iloc[0] - fit.coef()["x"] * mixed.x - mixed.z / 9)
    np.testing.assert_allclose(fit.predict(mixed, type="probs").iloc[:, 0], low)
    two = sl.multinom("cut(y, 2) ~ x", mixed, weights="w")
    assert two.coef().shape == (1, 2) and two.fitted().shape == (len(mixed), 2)
    assert two.glance()["nobs"][0] == len(mixed)


def test_a_link_is_undone_but_not_a_transform_beneath_it(mixed):
    fit = sl.glm("sqrt(z) ~ g", mixed, "gaussian", "log")
    means = fit.emmeans("g", type="response")
    assert list(means.table["response"]) == pytest.approx(list(np.sqrt(mixed.z).groupby(mixed.g).mean()))
    assert "sqrt(z)" in repr(means)


def test_an_excluded_row_has_no_influence_measures(mixed):
    fit = sl.lm("y ~ x", mixed.assign(x=mixed.x.shift()), na_action="exclude")
    assert np.isnan(fit.hatvalues().iloc[0]) and fit.dfbetas().iloc[0].isna().all()


def test_single_term_deletions_of_a_negative_binomial_count_theta():
    fit = sl.glm_nb("round(mpg^2 / 20) ~ weight", sl.dataset("auto").assign(mpg=lambda cars: cars.mpg + cars.year % 9))
    assert fit.drop1().table["AIC"].iloc[0] == pytest.approx(fit.aic())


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
