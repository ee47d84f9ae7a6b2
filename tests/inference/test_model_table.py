from functools import partial

import numpy as np
import pandas as pd
import pytest

import statlearn as sl


@pytest.mark.parametrize("form", ["to_text", "to_html", "to_markdown", "to_latex"])
def test_a_fits_warnings_and_its_being_firths_are_beneath_the_table(mixed, form):
    with pytest.warns(sl.StatlearnWarning, match="separated"):
        separated = sl.glm("x > 0 ~ x", mixed, "binomial")
    fits = {"Plain": separated, "Penalised": separated.update(method="firth"), "Sound": sl.lm("y ~ x", mixed)}
    text = " ".join(getattr(sl.model_table(fits), form)().split())
    assert "Plain: Warning: The data are separated" in text
    assert "Penalised: Estimates are by Firth" in text
    assert "Sound:" not in text


def test_an_aliased_coefficient_is_marked_and_explained(mixed):
    with pytest.warns(sl.StatlearnWarning, match="aliased"):
        table = sl.model_table([sl.polr("grade ~ x + I(2 * x)", mixed)])
    assert table.table.loc["I(2 * x)", "(1)"] == "aliased"
    assert "is a linear combination of x" in table.notes[-1]


def coefficients(table):
    labels = list(table.table.index)
    return [label for label in labels[: labels.index("Response")] if label]


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"keep": "x"}, ["x"]),
        ({"keep": ["^g", "z"]}, ["gb", "gc", "z"]),
        ({"keep": "I(x^2)"}, ["I(x^2)"]),
        ({"omit": ["(Intercept)", ":", "g"]}, ["x", "I(x^2)", "z"]),
        ({"keep": "^x", "omit": "x:g"}, ["x"]),
    ],
)
def test_keep_and_omit_take_terms_and_regular_expressions(mixed, options, shown):
    table = sl.model_table([sl.lm("y ~ x * g + I(x^2) + z", mixed)], **options)
    assert coefficients(table) == list(table.tidy()["term"]) == shown


def test_a_note_says_what_is_hidden(mixed):
    fits = [sl.lm("y ~ x", mixed), sl.lm("y ~ x + factor(g)", mixed)]
    assert "(2): Not shown: factor(g) (2 coefficients)." in sl.model_table(fits, omit="factor(g)").notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "dose"}, "matches no coefficient"),
        ({"omit": "log("}, "neither a term nor"),
        ({"omit": "."}, "leave no coefficient"),
        ({"labels": {"dose": "Dose"}}, "no coefficient or term"),
        ({"vcov": ["HC1", "HC3"]}, "one entry for each model"),
        ({"vcov": {"Full": "HC1"}}, "Full"),
        ({"layout": "long"}, "wide"),
    ],
)
def test_an_option_that_fits_no_model_is_refused(mixed, options, message):
    with pytest.raises(ValueError, match=message):
        sl.model_table([sl.lm("y ~ x", mixed)], **options)


def test_each_model_can_have_its_own_covariance(mixed):
    fit = sl.lm("y ~ x", mixed)
    expected = [*fit.tidy()["std_error"], *fit.tidy(vcov="HC3")["std_error"]]
    for vcov in ([None, "HC3"], {"b": "HC3"}, [fit.vcov(), fit.vcov(vcov="HC3")]):
        assert list(sl.model_table({"a": fit, "b": fit}, vcov=vcov).tidy()["std_error"]) == pytest.approx(expected)
    clustered = sl.model_table([fit, fit], cluster={"(2)": "g"}).tidy()["std_error"]
    assert list(clustered) == [*expected[:2], *fit.tidy(cluster="g")["std_error"]]


def test_a_variables_label_serves_for_its_levels_and_interactions(mixed):
    fits = [sl.lm("y ~ x * g", mixed), sl.lm("y ~ g * x", mixed)]
    table = sl.model_table(fits, labels={"x": "Dose", "g": "Site", "gc": "Coast"})
    assert coefficients(table)[1:4] == ["Dose", "Site: b", "Coast"]
    assert [set(label.split(" × ")) for label in coefficients(table)[4:]] == [{"Dose", "Site: b"}, {"Dose", "Coast"}]


def test_each_model_marks_its_own_reference_level(mixed):
    moved = mixed.assign(g=pd.Categorical(mixed.g, ["b", "a", "c"]))
    table = sl.model_table([sl.lm("y ~ g", mixed), sl.lm("y ~ g", moved)], reference=True).table
    assert (table.loc[["ga", "gb", "gc"]] == "ref.").to_numpy().tolist() == [[1, 0], [0, 1], [0, 0]]


def test_without_treatment_contrasts_no_level_is_the_reference(mixed):
    ordered = mixed.assign(g=pd.Categorical(mixed.g, ordered=True))
    fits = [sl.lm("y ~ 0 + g", mixed), sl.lm("y ~ g", ordered), sl.lm("y ~ x:g", mixed)]
    assert "ref." not in str(sl.model_table(fits, reference=True))


def test_each_class_of_a_multinomial_model_has_a_reference_row(mixed):
    table = sl.model_table([sl.multinom("grade ~ g", mixed)], reference=True).table
    assert (table["(1)"] == "ref.").sum() == 2


def test_the_wide_layout_has_estimate_interval_and_p_value_on_one_line(mixed):
    fit = sl.glm("event ~ x + g", mixed, "binomial")
    row = fit.tidy(conf_int=True, exponentiate=True).iloc[2]
    table = sl.model_table([fit], layout="wide", exponentiate=True, stars=False).table
    interval = f"[{row.conf_low:.3f}, {row.conf_high:.3f}]"
    assert list(table.loc["gb", "(1)"]) == [f"{row.estimate:.3f}", interval, f"{row.p_value:.3f}"]


@pytest.fixture
def counts(mixed):
    rng = np.random.default_rng(2)
    return mixed.assign(k=rng.negative_binomial(3, 0.4, len(mixed)) * (rng.random(len(mixed)) < 0.6))


def cells(fit, **options):
    return sl.model_table([fit], layout="wide", stars=False, **options).table["(1)"]


@pytest.mark.parametrize("fitter", [sl.zeroinfl, sl.hurdle])
@pytest.mark.parametrize("right", ["x + g", "x + g | x + g"])
def test_both_parts_of_a_count_model_get_labels_and_reference_rows(counts, fitter, right):
    fit = fitter(f"k ~ {right}", counts)
    table = sl.model_table([fit], labels={"x": "Dose", "g": "Site"}, reference=True)
    own = ["(Intercept)", "Dose", "Site: a", "Site: b", "Site: c"]
    assert coefficients(table) == [f"{part}: {name}" for part in ("count", "zero") for name in own]
    assert table.table.loc["zero: Site: a", "(1)"] == "ref."
    assert coefficients(sl.model_table([fit])) == list(fit.coef().index)
    assert cells(fit, labels={"zero_gb": "B"}, digits=6).estimate["B"] == f"{fit.coef()['zero_gb']:.6f}"


def test_the_second_part_has_its_own_terms_and_contrasts(counts):
    fit = sl.hurdle("k ~ x | g + grade", counts, contrasts={"grade": "contr.sum"}, dist="negbin")
    shown = cells(fit, reference=True).estimate
    assert list(shown.index[shown == "ref."]) == ["zero_ga"]
    assert list(shown.index[6:8]) == ["zero_grade1", "zero_grade2"]
    assert shown["Theta"] == f"{fit.theta:.3f}"
    assert "Not shown: zero: g (2 coefficients)." in sl.model_table([fit], omit="g").notes


def test_a_model_of_the_precision_gets_labels_and_reference_rows(mixed):
    shown = cells(sl.betareg("I(z / 6) ~ x | g", mixed), labels={"g": "Site"}, reference=True).estimate
    assert list(shown.index[3:6]) == ["(phi): Site: a", "(phi): Site: b", "(phi): Site: c"]
    assert shown["(phi): Site: a"] == "ref."


@pytest.mark.parametrize(
    ("fitter", "left", "others"),
    [
        (sl.survreg, "Surv(z, flag)", ["Log(scale)"]),
        (sl.polr, "grade", ["low|mid", "mid|high"]),
        (sl.betareg, "I(z / 6)", ["(phi)"]),
        (partial(sl.hurdle, link="probit"), "k", ["zero_(Intercept)", "zero_x"]),
    ],
)
def test_only_effects_with_a_ratio_are_exponentiated(counts, fitter, left, others):
    fit = fitter(f"{left} ~ x", counts)
    pd.testing.assert_frame_equal(cells(fit, exponentiate=True).loc[others], cells(fit).loc[others])
    table = sl.model_table([fit], exponentiate=True)
    plain = sl.model_table([fit])
    for name in others:
        error = list(table.table.index).index(name) + 1
        assert table.table.iloc[error, 0] == plain.table.iloc[error, 0]
    is_ratio = ~plain.tidy().term.isin(others)
    assert table.tidy().exponentiated.tolist() == is_ratio.tolist()
    np.testing.assert_allclose(table.tidy().estimate[is_ratio], np.exp(plain.tidy().estimate[is_ratio]))
    assert table.notes[1].startswith("Not exponentiated: ")


def test_thresholds_are_not_tested(mixed):
    fit = sl.polr("grade ~ x", mixed)
    assert fit.tidy().p_value.max() < 0.05
    assert sl.model_table([fit]).table.loc["mid|high", "(1)"] == f"{fit.zeta['mid|high']:.3f}"
    assert cells(fit).p_value["mid|high"] == ""


def test_an_instrumented_term_takes_its_variables_label_and_row(mixed):
    data = mixed.assign(tax=mixed.x + mixed.z / 3)
    fits = {"IV": sl.feols("y ~ z | batch | x ~ tax + flag", data.assign(z=data.w)), "OLS": sl.lm("y ~ x", data)}
    assert coefficients(sl.model_table([fits["IV"]])) == ["fit_x", "z"]
    assert coefficients(sl.model_table([fits["IV"]], labels={"x": "Price"})) == ["Price", "z"]
    table = sl.model_table(fits)
    assert coefficients(table) == ["(Intercept)", "x", "z"]
    assert all(table.table.loc["x"])
    assert "IV: Instrumented: x." in table.notes


def test_the_levels_of_an_i_term_get_labels_and_a_reference(mixed):
    fit = sl.feols("y ~ i(g, x, ref = 'b') | batch", mixed)
    assert coefficients(sl.model_table([fit], reference=True)) == ["g::a:x", "g::b:x", "g::c:x"]
    shown = cells(fit, labels={"g": "Site", "x": "Dose"}, reference=True).estimate
    assert shown["Site: b × Dose"] == "ref."
    assert shown["Site: c × Dose"] == f"{fit.coef()['g::c:x']:.3f}"


def test_a_note_names_only_the_errors_that_are_shown(mixed):
    fit = sl.feols("y ~ x | g", mixed)
    assert fit.summary().errors in sl.model_table([fit]).notes
    notes = sl.model_table([fit], cluster="batch").notes
    assert fit.summary().errors not in notes
    assert fit.summary(cluster="batch").errors in notes


def test_several_responses_or_quantiles_get_a_column_each(mixed):
    several = {"Mean": sl.lm("cbind(y, z) ~ x", mixed), "Tail": sl.rq("y ~ x", mixed, [0.23, 0.77])}
    apart = {
        "Mean (1)": sl.lm("y ~ x", mixed),
        "Mean (2)": sl.lm("z ~ x", mixed),
        "Tail (1)": sl.rq("y ~ x", mixed, 0.23),
        "Tail (2)": sl.rq("y ~ x", mixed, 0.77),
    }
    table = sl.model_table(several, labels={"y": "Yield"}).table
    pd.testing.assert_frame_equal(table, sl.model_table(apart, labels={"y": "Yield"}).table)
    assert table.loc["Response"].tolist() == ["Yield", "z", "Yield", "Yield"]


def test_a_terms_levels_stay_together_across_models(mixed):
    fits = [sl.lm("y ~ g + x", mixed, subset="g != 'c'"), sl.lm("y ~ g + x", mixed)]
    assert coefficients(sl.model_table(fits)) == ["(Intercept)", "gb", "gc", "x"]


def test_a_note_names_the_smooths_that_have_no_rows(mixed):
    assert "Also in the model: s(z)." in sl.model_table([sl.gam("y ~ x + s(z)", mixed)]).notes


def test_a_note_names_the_class_that_the_others_are_compared_with(mixed):
    assert "Reference class: 'low'." in sl.model_table([sl.multinom("grade ~ x", mixed)]).notes


def test_a_table_names_a_cox_models_strata_and_robust_errors_and_a_negative_binomials_theta():
    cats = sl.dataset("cats")
    cox = sl.coxph("Surv(time, event) ~ black + strata(sex)", cats, robust=True)
    text = " ".join(str(sl.model_table([cox])).split())
    assert "Stratified by strata(sex)." in text
    assert "errors are robust" in text
    counts = sl.glm_nb("round(time) ~ black", cats)
    assert f"Theta {counts.theta:.3f}" in " ".join(str(sl.model_table([counts])).split())


def test_a_plot_of_ratios_leaves_out_what_is_no_ratio():
    from matplotlib.figure import Figure

    fit = sl.survreg("Surv(time + 1, event) ~ black", sl.dataset("cats"))
    for exponentiate, expected in ((True, {"black"}), (False, {"black", "Log(scale)"})):
        ax = fit.plot_coef(Figure().subplots(), exponentiate=exponentiate)
        assert {label.get_text() for label in ax.get_yticklabels()} == expected
