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
