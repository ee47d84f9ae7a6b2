import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.models.additive import additive_design, smoothness
from tests.parity.compare_additive import random_data


def curved(seed, n=300):
    rng = np.random.default_rng(seed)
    x, z, g = rng.uniform(size=n), rng.normal(size=n), rng.integers(8, size=n)
    truth = np.sin(2 * np.pi * x) + z / 3
    return pd.DataFrame({"x": x, "z": z, "g": pd.Categorical(g), "truth": truth}).assign(
        y=truth + rng.normal(size=n) / 2, count=rng.poisson(np.exp(truth)), w=rng.integers(1, 4, n)
    )


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("count", "poisson")])
def test_bands_cover_the_truth_in_about_95_rows_of_100(response, family):
    shares = []
    for seed in range(150):
        data = curved(seed)
        band = sl.gam(f"{response} ~ s(x) + s(z)", data, family, method="REML").predict(interval="confidence")
        shares.append(data.truth.between(band.lwr, band.upr).mean())
    assert 0.93 < np.mean(shares) < 0.98


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("count", "poisson")])
def test_an_unpenalised_cubic_spline_is_a_glm_on_a_natural_spline(response, family):
    data, knots = curved(1), [0, 0.2, 0.5, 0.7, 1]
    fit = sl.gam(f'{response} ~ s(x, bs = "cr", k = 5, fx = TRUE) + z', data, family, knots={"x": knots}, weights="w")
    plain = sl.glm(
        f"{response} ~ ns(x, knots = c(.2, .5, .7), Boundary.knots = c(0, 1)) + z", data, family, weights="w"
    )
    new = data.assign(x=3 * data.x - 1)
    pd.testing.assert_frame_equal(fit.predict(new, se_fit=True), plain.predict(new, se_fit=True), rtol=1e-6)
    assert fit.aic() == pytest.approx(plain.aic())


@pytest.mark.parametrize("right", ["s(x) + s(z)", "te(x, z)", 's(x, bs = "ps") + z', 's(x, bs = "cr") + s(z, by = w)'])
def test_origins_and_units_change_nothing(right):
    data = curved(2)
    moved = data.assign(x=1.7e9 + 1e4 * data.x, z=data.z * 1e-8, y=1e9 + 1e3 * data.y)
    fits = [sl.gam(f"y ~ {right}", own, method="REML") for own in (data, moved)]
    np.testing.assert_allclose((fits[1].fitted() - 1e9) / 1e3, fits[0].fitted(), atol=1e-4)


@pytest.mark.parametrize("method", ["GCV.Cp", "REML", "ML"])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_blocks_and_elimination_change_nothing(monkeypatch, method, family):
    data = curved(3).assign(count=lambda own: own["count"] + own.g.cat.codes % 3)
    data.loc[0, "z"] = 40

    def fitted():
        fit = sl.gam('count ~ s(x) + s(g, bs = "re") + s(z, k = 5)', data, family, method=method, weights="w")
        return fit.predict(se_fit=True), fit.summary().s_table

    expected = fitted()
    monkeypatch.setattr(additive_design, "_BLOCK_CELLS", 40)
    monkeypatch.setattr(additive_design, "_MOST_HELD_CELLS", 2000)
    monkeypatch.setattr(additive_design, "_LEAST_BLOCK_ROWS", 17)
    monkeypatch.setattr(additive_design.AdditiveDesign, "_widest_random", None)
    for found, wanted in zip(fitted(), expected, strict=True):
        pd.testing.assert_frame_equal(found, wanted, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("method", ["GCV.Cp", "REML", "ML"])
@pytest.mark.parametrize(("family", "link"), [("gaussian", None), ("poisson", "sqrt"), ("Gamma", "log")])
def test_no_other_smoothness_scores_better(method, family, link):
    fit = sl.gam("I(count + 1) ~ s(x) + s(z, k = 5)", curved(4, 150), family, link, method=method)
    for place in range(2):
        for ratio in (1e-3, 0.8, 1.25, 1e3):
            other = fit.update(sp=fit.sp * np.where(np.arange(2) == place, ratio, 1))
            assert other.gcv_ubre > fit.gcv_ubre - 1e-7


def test_the_lower_of_two_minima_is_found(r_data):
    fit = sl.gam("TICKS ~ s(HEIGHT) + YEAR", r_data("grouseticks"), "nb")
    assert fit.gcv_ubre == pytest.approx(966.1, abs=0.05)  # mgcv stops at 971.3


def test_rows_of_zero_weight_are_not_fitted():
    data = curved(5)
    data.loc[:20, ["w", "y"]] = 0, 1e9
    options = {"weights": "w", "method": "REML", "knots": {"x": np.linspace(0, 1, 10)}}
    fits = [sl.gam('y ~ s(x, bs = "cr")', own, **options) for own in (data, data[21:])]
    np.testing.assert_allclose(fits[0].predict(data), fits[1].predict(data), atol=1e-5)


def test_a_nearly_exact_fit_keeps_its_digits():
    data = curved(6)
    fit = sl.gam("I(z + 1e-9 * y) ~ s(z) + s(x)", data, method="REML")
    assert fit.scale == pytest.approx(1e-18 * sl.gam("y ~ s(z) + s(x)", data, method="REML").scale, rel=1e-3)


def test_the_summary_says_when_k_is_too_small():
    data = curved(7, 1000).assign(y=lambda own: own.y + 3 * np.sin(25 * own.x**2))
    assert "k looks too small for s(x)" in str(sl.gam("y ~ s(x) + s(z)", data).summary())
    assert "too small" not in str(sl.gam("y ~ s(x, k = 40) + s(z)", data).summary())
    assert sl.gam("y ~ s(x) + z", data).k_check().table["p-value"].item() < 1e-6


def test_a_search_that_stops_short_says_so(monkeypatch):
    monkeypatch.setattr(smoothness, "_MOST_STEPS", 1)
    with pytest.warns(sl.StatlearnWarning, match="did not converge"):
        assert not sl.gam("y ~ s(x) + s(z)", curved(8)).converged


@pytest.mark.parametrize(
    ("formula", "family", "words"),
    [
        ("I(x > 0.5) ~ s(x) + z", "binomial", r"separated: .*s\(x\)"),
        ('I(count * (g != "3")) ~ s(x) + g', "poisson", "separated: g "),
        ("I(2 * z) ~ s(z)", "gaussian", "perfect"),
        ("y ~ s(x) + z + I(2 * z)", "gaussian", "aliased"),
        ("I(w > 1) + 1 ~ s(x)", "nb", "Poisson"),
    ],
)
def test_a_fit_that_means_little_warns(formula, family, words):
    with pytest.warns(sl.StatlearnWarning, match=words):
        sl.gam(formula, curved(9), family, method="REML")


@pytest.mark.parametrize(
    ("right", "options", "words"),
    [
        ("s(w)", {}, "w has 3 distinct values.*k = 3 or less"),
        ("s(g)", {}, 'g is a factor.*bs = "re"'),
        ("s(x, k = 200) + s(z, k = 200)", {}, "399 coefficients.*300 rows"),
        ('s(x, bs = "cp")', {}, "no basis 'cp'.*\"cc\""),
        ("s(x / 2)", {}, r"I\(x/2\)"),
        ('s(w, bs = "re")', {}, r"no factor.*factor\(w\).*I\(w\)"),
        ('s(x, w, bs = "re")', {}, r"factor\(w\)"),
        ("s(x, by = I(w > 1))", {}, r"is logical.*factor\(.*as.numeric\("),
        ('s(I(w > 1), bs = "re")', {}, "is logical"),
        ('s(x, bs = "ps", m = -1)', {}, "m must be 0 or more"),
        ("s(x, 5)", {}, "k = 5"),
        ("s(x, id = 1)", {}, "no argument 'id'"),
        ("s(x, k = 2)", {}, "k must be"),
        ('s(x, z, bs = "cr")', {}, r"te\(\)"),
        ("s(x) + s(x, k = 5)", {}, r"s\(x\) twice"),
        ("s(x):z", {}, "s"),
        ("s(I(x + 1e12 * (x > 0.99)))", {}, "unevenly"),
        ("t2(x, z)", {}, r"te\(x, z\)"),
        ("s(x)", {"sp": [1, 2]}, "sp must be 1 finite"),
        ("s(x)", {"knots": {"z": [0, 1]}}, "'z'"),
        ('s(x, bs = "cr")', {"knots": {"x": [0, 1]}}, "needs 10"),
        ("s(x)", {"method": "NCV"}, "REML"),
    ],
)
def test_bad_input_names_the_way_out(right, options, words):
    with pytest.raises(ValueError, match=words):
        sl.gam(f"y ~ {right}", curved(10), **options)


@pytest.mark.parametrize("right", ['s(x) + s(g, bs = "re")', "s(x, by = g, k = 4) + g"])
def test_a_new_level_is_an_error_or_missing_on_request(right):
    fit, new = sl.gam(f"y ~ {right}", curved(11)), pd.DataFrame({"x": 0.3, "g": [2, 99]})
    with pytest.raises(sl.DataError, match="'99'"):
        fit.predict(new)
    assert fit.predict(new, unseen="missing").isna().tolist() == [False, True]


def test_terms_and_the_lpmatrix_add_up_to_the_prediction():
    data = curved(12)
    fit = sl.gam('y ~ s(g, bs = "re") + te(x, z) + w', data)
    matrix, expected = fit.predict(data, type="lpmatrix"), fit.predict(data, se_fit=True)
    np.testing.assert_allclose(matrix @ fit.coef(), expected["fit"])
    np.testing.assert_allclose(np.sqrt((matrix @ fit.vcov() * matrix).sum(axis=1)), expected["se_fit"])
    terms = fit.predict(data, type="terms")
    np.testing.assert_allclose(terms.sum(axis=1) + fit.coef().iloc[0], expected["fit"])
    np.testing.assert_allclose(fit.predict(data.drop(columns="g"), exclude="s(g)"), expected["fit"] - terms["s(g)"])


def test_slopes_are_the_mean_differences_of_predictions():
    data = curved(13)
    fit = sl.gam("count ~ s(x) + z + s(z, by = w, k = 5)", data, "poisson")
    for name, found in fit.avg_slopes(["x", "z"]).tidy().set_index("term")["estimate"].items():
        above, below = (fit.predict(data.assign(**{name: data[name] + h}), type="response") for h in (1e-6, -1e-6))
        assert found == pytest.approx((above - below).mean() / 2e-6, rel=1e-4)


def test_tune_searches_k_and_boot_takes_the_parametric_coefficients():
    data = curved(14)
    assert sl.tune(sl.gam, "y ~ s(x, k = size) + z", data, {"size": [3, 10]}, folds=3).best_params == {"size": 10}
    fit = sl.gam("y ~ s(x) + z", data)
    errors = sl.boot(fit, replicates=60).tidy().set_index("term")["std_error"]
    assert list(errors.index) == list(fit.tidy()["term"]) == ["(Intercept)", "z"]
    assert errors["z"] == pytest.approx(fit.summary().p_table.loc["z", "Std. Error"], rel=0.3)


def test_each_kind_of_smooth_has_its_panel(axes):
    data = curved(15).assign(f=lambda own: np.where(own.w > 1, "$a$", "b"))
    fit = sl.gam('y ~ s(x, by = f) + f + te(z, w, k = 3) + s(g, bs = "re")', data)
    first, _, surface, random = fit.plot(axes(2, 2), residuals=True)
    curve = first.lines[-1]
    expected = fit.predict(data.iloc[[0] * 200].assign(x=curve.get_xdata(), f="$a$"), type="terms")["s(x):f$a$"]
    np.testing.assert_allclose(curve.get_ydata(), expected)
    assert (surface.get_xlabel(), surface.get_ylabel(), random.get_xlabel()) == ("z", "w", "Normal quantiles")
    assert len(fit.gam_check(axes(2, 2))) == 4


@pytest.mark.parametrize(
    ("term", "width"),
    [
        ('s(factor(w), bs = "re")', 3),
        ('s(I(w), bs = "re")', 1),
        ('s(w, g, bs = "re")', 8),
        ("s(x, by = factor(w > 1))", 18),
        ("s(x, by = as.numeric(w > 1))", 10),
    ],
)
def test_the_advice_on_groups_can_be_followed(term, width):
    assert len(sl.gam(f"y ~ {term}", curved(16)).coef()) == 1 + width


@pytest.mark.parametrize(("term", "m"), [("s(x", "c(NA, 1)"), ("s(x", "c(3, NA)"), ("te(x, z", "c(NA, 1)")])
def test_a_p_splines_missing_order_is_two(term, m):
    found, expected = (sl.gam(f'y ~ {term}, bs = "ps", m = {own})', curved(17)) for own in (m, m.replace("NA", "2")))
    assert found.gcv_ubre == expected.gcv_ubre


def test_a_model_of_smooths_alone_prints_and_loads(tmp_path):
    data = curved(18)
    fit = sl.gam("y ~ s(x) - 1", data)
    assert "s(x)" in str(fit.summary())
    fit.save(tmp_path / "fit")
    pd.testing.assert_series_equal(sl.load(tmp_path / "fit").predict(data), fit.predict(data))


def test_a_model_without_smooths_is_not_told_to_change_them():
    with pytest.raises(ValueError, match=r"no smooths.*plot_effect"):
        sl.gam("y ~ x", curved(19)).plot()
    with pytest.raises(sl.DataError, match=r"\(3 for the parametric terms\).*rows. Leave out"):
        sl.gam("y ~ x + z", curved(19).head(2))


def test_the_model_matrix_times_the_coefficients_is_the_fit():
    data = curved(20).assign(x=lambda own: own.x.where(own.index != 4))
    fit = sl.gam('y ~ s(g, bs = "re") + s(x) + z', data)
    pd.testing.assert_series_equal(fit.model_matrix() @ fit.coef(), fit.fitted(), check_names=False)


def test_a_new_group_gets_no_prediction_interval_that_ignores_groups():
    fit = sl.gam('y ~ s(x) + s(g, bs = "re")', curved(21))
    with pytest.raises(ValueError, match="too narrow"):
        fit.predict({"x": [0.5]}, exclude="s(g)", interval="prediction")


def test_a_curve_in_a_level_of_one_row_warns_at_the_callers_line():
    data = curved(22).assign(f=["rare"] + ["usual"] * 299)
    with pytest.warns(sl.StatlearnWarning, match=r"say nothing about s\(x\):frare") as caught:
        sl.gam("y ~ f + s(x, by = f)", data)
    assert caught[0].filename == __file__


def test_dates_are_numbers_of_days_in_any_unit():
    data = curved(23).assign(day=np.arange(300))
    data["date"] = pd.to_datetime(data.day + 18000, unit="D")
    found = sl.gam("y ~ s(x) + s(date)", data).predict(data.assign(date=data.date.dt.as_unit("s")))
    np.testing.assert_allclose(found, sl.gam("y ~ s(x) + s(day)", data).fitted(), atol=1e-6)


def test_a_surface_is_drawn_in_a_level_where_one_variable_is_constant(axes):
    data = curved(24).assign(f=lambda own: np.where(own.w > 1, "a", "b"), z=lambda own: own.z.where(own.w > 1, 0))
    varied, constant = sl.gam("y ~ f + te(x, z, by = f, k = 3)", data).plot(axes(1, 2))
    assert constant.get_ylim() == pytest.approx(varied.get_ylim())


def test_check_sees_the_variables_of_smooths():
    fit = sl.gam('y ~ s(x) + s(g, bs = "re")', curved(16))
    found = fit.check(pd.DataFrame({"x": [0.5, 7, 0.5], "g": ["2", "2", "99"]}))
    assert found["column"].tolist() == ["x", "g"]
    assert found["problem"].str.contains("outside the training range|not seen in training").all()


def test_removing_a_smooth_under_another_spelling_is_an_error():
    fit = sl.gam("y ~ s(x, k = 5) + s(z)", curved(1))
    with pytest.raises(sl.FormulaError, match=r"s\(x, k = 5\)"):
        fit.update(". ~ . - s(x)")
    assert fit.update(". ~ . - s(x, k=5) + s(x)").formula() == "y ~ s(z) + s(x)"


def test_dates_serve_as_knots_and_are_drawn_as_dates():
    data = curved(1).assign(day=lambda own: pd.Timestamp("2020-01-01") + pd.to_timedelta(365 * own.x, "D"))
    fit = sl.gam('y ~ s(day, bs = "cc")', data, knots={"day": pd.to_datetime(["2020-01-01", "2020-12-31"])})
    np.testing.assert_allclose(fit.fitted(), sl.gam('y ~ s(x, bs = "cc")', data, knots={"x": [0, 1]}).fitted(), 1e-4)
    (ax,) = fit.plot()
    assert "Jul" in [label.get_text() for label in ax.get_xticklabels()]


def test_marginal_means_say_that_a_random_effect_is_at_zero_and_a_new_group_points_to_exclude():
    fit = sl.gam('y ~ s(x) + s(g, bs = "re")', curved(1))
    notes = " ".join(fit.emmeans("x").notes)
    assert "g are at their mean of zero" in notes
    assert "Averaged" not in notes
    with pytest.raises(sl.DataError, match="exclude="):
        fit.predict({"x": [0.5], "g": ["new"]})


@pytest.mark.parametrize(
    ("seed", "number", "formula", "options", "mgcv_score"),
    [
        (8, 10, 'event ~ te(b, c, bs = "ps", k = c(5, 6)) + s(g, bs = "re")', ("binomial", "probit", True), 0.3264287),
        (11, 14, "y ~ s(b) + s(a) + ti(b, a) + offset(u / 5)", ("gaussian", None, False), 0.5048903),
    ],
)
def test_a_minimum_that_no_single_sweep_shows_is_found(seed, number, formula, options, mgcv_score):
    rng, (family, link, select) = np.random.default_rng(seed), options
    data = [random_data(rng) for _ in range(number + 1)][-1]
    fit = sl.gam(formula, data, family, link, select=select, weights=None if select else "w")
    assert fit.gcv_ubre <= mgcv_score
