import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from tests.models.mixed.grouped_data import grouped

DATA = grouped(1)


@pytest.fixture(scope="module")
def fit():
    return sl.lmer("y ~ x + (x | g) + (1 | h)", DATA)


def test_re_form_keeps_just_the_effects_that_it_names(fit):
    population = fit.predict(DATA[["x"]], re_form="~0")
    np.testing.assert_allclose(population, fit.model_matrix() @ fit.fixef())
    intercepts = fit.ranef()["g"]["(Intercept)"][DATA.g.astype(str)].to_numpy()
    np.testing.assert_allclose(fit.predict(DATA[["x", "g"]], re_form="~ (1 | g)"), population + intercepts)
    pd.testing.assert_series_equal(fit.predict(re_form="(1 | h) + (x | g)"), fit.fitted())
    with pytest.raises(sl.FormulaError, match=r"\(x \| h\), which is no part"):
        fit.predict(re_form="~ (x | h)")


def test_a_new_group_gets_the_populations_mean_and_its_variance(fit):
    new = pd.DataFrame({"x": [0.0, 0.0], "g": [99, 3], "h": ["new", "h1"]})
    found = fit.predict(new, allow_new_levels=True, se_fit=True).iloc[0]
    variances = fit.varcorr().table["vcov"]
    assert found["fit"] == pytest.approx(fit.fixef().iloc[0])
    assert found["se_fit"] ** 2 == pytest.approx(fit.vcov().iloc[0, 0] + variances[0] + variances[3])
    assert fit.predict(new, unseen="missing").isna().tolist() == [True, False]
    with pytest.raises(sl.DataError, match=r"g has a level.*'99'.*allow_new_levels"):
        fit.predict(new)
    with pytest.raises(ValueError, match="too narrow"):
        fit.predict(new, re_form="~0", interval="prediction")


def test_a_new_combination_of_known_levels_is_a_new_group():
    fit = sl.lmer("y ~ x + (1 | g:h)", DATA[(DATA.g != 0) | (DATA.h != "h0")])
    with pytest.raises(sl.DataError, match="'0:h0'"):
        fit.predict({"x": [0], "g": [0], "h": ["h0"]})


def test_cv_says_whether_it_measures_new_rows_or_new_groups():
    fit = sl.lmer("y ~ x + (1 | g)", DATA)
    by_rows, by_groups = sl.cv(fit, 4), sl.cv(fit, 4, groups="g")
    assert "new rows in known levels of g" in str(by_rows.notes)
    assert "new levels of g, which get" in str(by_groups.notes)
    held_out = by_groups.folds == 1
    expected = fit.update(data=DATA[~held_out]).predict(DATA[held_out], re_form="~0")
    np.testing.assert_allclose(by_groups.predictions[held_out], expected, rtol=1e-6)


def test_the_bootstrap_draws_groups_and_counts_a_repeated_one_as_two(fit):
    nested = sl.lmer("y ~ x + (1 | g/h)", DATA)
    refits = nested.refits()
    assert refits.units_to_draw(None).max() == 11
    twice = np.concatenate([np.arange(len(DATA)), np.flatnonzero(DATA.g < 4)])
    relabelled = pd.concat([DATA, DATA[DATA.g < 4].assign(g=lambda own: own.g + 100)])
    assert refits.resample(twice).loglik() == pytest.approx(nested.update(data=relabelled).loglik())
    assert sl.boot(nested, replicates=60).se.iloc[0] == pytest.approx(np.sqrt(nested.vcov().iloc[0, 0]), rel=0.3)
    with pytest.raises(ValueError, match="crossed"):
        sl.boot(fit)


def test_simulated_responses_vary_as_the_model_says():
    fit = sl.lmer("y ~ (1 | g)", DATA)
    draws, (between, within) = fit.simulate(3000), fit.varcorr().table["vcov"]
    first, second = np.flatnonzero(DATA.g == 0)[:2]
    np.testing.assert_allclose(np.cov(draws.iloc[[first, second]]), between + within * np.eye(2), rtol=0.12)


def test_the_parametric_bootstrap_is_near_the_profile():
    fit = sl.glmer("count ~ x + (1 | g)", grouped(2, 400, 40), "poisson")
    np.testing.assert_allclose(fit.confint(method="boot", nsim=150), fit.confint(), atol=0.07)


def test_a_variance_of_zero_has_an_interval_from_zero(r_data):
    with pytest.warns(sl.StatlearnWarning):
        fit = sl.lmer("yield ~ N + (1 | block) + (1 | P)", r_data("npk"))
    ends = fit.confint("sd_(Intercept)|P").iloc[0]
    assert ends.iloc[0] == 0
    assert ends.iloc[1] == pytest.approx(4.547, abs=0.002)  # as in lme4


def test_models_with_other_random_effects_are_not_nested(fit):
    sl.anova(sl.lm("y ~ x", DATA), fit.update(". ~ x + (x || g)"), fit)
    with pytest.warns(sl.StatlearnWarning, match="not nested"):
        sl.anova(fit.update(". ~ x + (1 | h)"), fit.update(". ~ x + (x | g)"))


def test_rows_of_zero_weight_are_not_fitted():
    data = DATA.assign(w=DATA.w * (DATA.index >= 20), y=DATA.y.mask(DATA.index < 20, 1e9))
    fits = [sl.lmer("y ~ x + (x | g)", own, weights="w") for own in (data, data[20:])]
    pd.testing.assert_frame_equal(*(own.summary().coefficients for own in fits), rtol=1e-6)
    pd.testing.assert_frame_equal(*(own.predict(data, se_fit=True) for own in fits), rtol=1e-6)


def test_a_loaded_model_keeps_kenward_and_rogers_degrees_of_freedom(fit, tmp_path):
    loaded = sl.load(fit.save(tmp_path / "model"))
    pd.testing.assert_frame_equal(loaded.emmeans("x").table, fit.emmeans("x").table)
    pd.testing.assert_frame_equal(loaded.tidy(effects="ran_vals"), fit.tidy(effects="ran_vals"))


def test_model_table_shows_the_variance_components(fit):
    table = sl.model_table([fit]).table["(1)"]
    assert table["SD x (g)"] == f"{fit.varcorr().table['sdcor'][1]:.3f}"
    assert table["Groups (h)"] == "6"


def test_the_caterpillar_has_each_group_in_order(fit):
    axes = fit.plot_ranef()
    assert [ax.get_title("left") for ax in axes] == ["(Intercept)", "x", "(Intercept)"]
    assert [label.get_text() for label in axes[2].get_yticklabels()] == list(
        fit.ranef()["h"].squeeze().sort_values().index
    )


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x + (1 | g) + (1 | few)", "few has only 2 levels"),
        ("y ~ x + (g | twin)", "g never varies within a level of twin"),
        ("y ~ x + h + (1 | h)", r"cannot tell the variances of \(1 \| h\)"),
        ("y ~ x + (1 | g) + (1 | twin)", r"cannot tell the variances of .*twin"),
        ("x ~ (1 | h)", r"singular: the variance of \(1 \| h\)"),
        ("y ~ x + (x | g) + (w | h)", r"singular.*such as \(1 \| h\)"),
        ("I(g^2) ~ (1 | g)", "hardly varies within groups"),
        ("y ~ x + I(2 * x) + (1 | g)", "aliased"),
    ],
)
def test_a_fit_that_means_little_warns(formula, words):
    with pytest.warns(sl.StatlearnWarning) as caught:
        sl.lmer(formula, DATA.assign(few=DATA.x > 0, twin=DATA.g + 50))
    assert any(pd.Series([str(one.message) for one in caught]).str.contains(words))


def test_separation_names_its_term():
    with pytest.warns(sl.StatlearnWarning, match="separated: h "):
        sl.glmer('I(event & h != "h0") ~ h + (1 | g)', DATA, "binomial")


def test_a_fit_that_the_edge_of_its_link_stopped_has_not_converged():
    with pytest.warns(sl.StatlearnWarning, match="edge of what the sqrt link allows"):
        assert not sl.glmer("I(count * (x > 0)) ~ x + (1 | g)", DATA, "poisson", "sqrt").converged


@pytest.mark.filterwarnings("ignore::statlearn.StatlearnWarning")
@pytest.mark.parametrize("seed", range(4))
def test_the_edge_of_a_link_neither_ends_the_search_nor_aliases_a_column(seed):
    data, nagq = grouped(seed, 60, 8), 1 + 4 * (seed % 2)
    for fit in (
        sl.glmer("I(event | x > 1) ~ x + (1 | g)", data, "binomial", "log", nagq=nagq),
        sl.glmer("I(count * (g > 0)) ~ x + (1 | g)", data, "poisson", "identity", nagq=nagq),
    ):
        assert np.isfinite(fit.fixef()).all()
        assert fit.converged or "link" in str(fit.warnings)


def test_a_huge_theta_is_called_infinite_only_if_the_counts_are_poissons():
    rng, theta = np.random.default_rng(0), 3e5
    means = np.exp(16 + rng.normal(size=12)[DATA.g])
    counts = rng.negative_binomial(theta, theta / (theta + means))
    assert not sl.glmer_nb("count ~ (1 | g)", DATA.assign(count=counts)).warnings
    with pytest.warns(sl.StatlearnWarning, match="as good as infinite"):
        sl.glmer_nb("count ~ (1 | g)", DATA.assign(count=rng.poisson(means)))


def test_a_group_of_zeros_that_holds_down_the_variance_warns():
    data = DATA.assign(count=(DATA["count"] + DATA.g) * (DATA.g > 0))
    with pytest.warns(sl.StatlearnWarning, match="edge of what the identity link allows"):
        sl.glmer("count ~ (1 | g)", data, "poisson", "identity")
    assert not sl.glmer("I(count + 5) ~ (1 | g)", data, "poisson", "identity").warnings


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: sl.lmer("y ~ x", DATA), "needs a random term.*use lm"),
        (lambda: sl.lmer("y ~ x + 1 | g", DATA), "brackets of its own"),
        (lambda: sl.lmer("y ~ (1 | I(g > 99))", DATA), "only one level"),
        (lambda: sl.lmer("y ~ (1 | x)", DATA), "a level for each of the 240 rows"),
        (lambda: sl.glmer("event ~ (1 | x)", DATA, "binomial"), "a level for each"),
        (lambda: sl.lmer("y ~ (x + I(2 * x) | g)", DATA), r"I\(2 \* x\) is zero or repeats"),
        (lambda: sl.lmer("y ~ (g | g)", DATA), "both sides"),
        (lambda: sl.lmer("y ~ (0 | g)", DATA), "an intercept or a slope"),
        (lambda: sl.lmer("y ~ (factor(g):h | w)", DATA), "The limit is 20 columns"),
        (lambda: sl.lmer("x ~ x:(1 | g)", DATA), "cannot be part of an interaction"),
        (lambda: sl.lmer("I(2 * x) ~ x + (1 | g)", DATA), "fit the response exactly"),
        (lambda: sl.glmer("y ~ (1 | g)", DATA), "use lmer"),
        (lambda: sl.glmer("event ~ (x | g)", DATA, "binomial", nagq=5), "one column"),
        (lambda: sl.lmer("y ~ x + (1 | g)", DATA, reml=False).anova(ddf="Kenward-Roger"), "REML"),
        (lambda: sl.lmer("y ~ x + (x | g)", DATA).update(". ~ . - (1 | g)"), r"not among the model's \(x \| g\)"),
        (lambda: sl.lmer("y ~ x + (1 | g)", DATA).add1("~ . + w + (1 | h)"), "cannot add a special term"),
        (lambda: sl.lmer("y ~ x * h + (1 | g)", DATA).drop1("h"), "h is part of an interaction"),
        (lambda: sl.lmer("y ~ x + (1 | g)", DATA).anova(type=0), "type=0"),
        (lambda: sl.lmer("y ~ x + (1 | g)", DATA).anova(test="t"), "'F'"),
        (lambda: sl.lmer("y ~ x + (1 | g)", DATA).tidy(effects=[]), "at least one"),
        (lambda: sl.lmer("y ~ x + (1 | g)", DATA).summary(ddf="Kenward-Roger", vcov="Satterthwaite"), "just one"),
        (lambda: sl.lme, r'lmer\("y ~ x \+ \(x \| g\)"'),
    ],
)
def test_bad_input_gets_a_clear_error(call, words):
    with pytest.raises((ValueError, AttributeError), match=words):
        call()
