import numpy as np
import pandas as pd
import pytest

import statlearn as sl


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


def test_exponentials_that_are_no_ratios_get_a_warning(mixed):
    for fit in (sl.lm("log(z) ~ x", mixed), sl.glm("visits ~ x", mixed, "poisson")):
        np.testing.assert_allclose(fit.tidy(exponentiate=True).estimate, np.exp(fit.coef()))
    probit = sl.glm("event ~ x", mixed, "binomial", link="probit")
    for fit in (sl.lm("z ~ x", mixed), sl.lm("log10(z) ~ x", mixed), probit):
        with pytest.warns(sl.StatlearnWarning, match="not ratios"):
            sl.model_table([fit], exponentiate=True)


SHARED_NAMES = {"term", "estimate", "std_error", "statistic", "df", "p_value", "conf_low", "conf_high"}
FURTHER_NAMES = {
    *("contrast", "y_level", "model", "method", "df_residual", "sumsq", "meansq", "rss", "deviance"),
    *("residual_deviance", "aic", "loglik", "parameters", "g", "grade"),
}
MODELS = {
    "lm": lambda data, right: sl.lm(f"y ~ {right}", data),
    "poisson": lambda data, right: sl.glm(f"visits ~ {right}", data, "poisson"),
    "binomial": lambda data, right: sl.glm(f"event ~ {right}", data, "binomial"),
    "Gamma": lambda data, right: sl.glm(f"z ~ {right}", data, "Gamma", "log"),
    "glm_nb": lambda data, right: sl.glm_nb(f"I(visits^2) ~ {right}", data),
    "polr": lambda data, right: sl.polr(f"grade ~ {right}", data),
    "multinom": lambda data, right: sl.multinom(f"grade ~ {right}", data),
}


def results(fit, factor, number):
    """Every result that holds a table, each with the shared columns that it must have."""
    test, interval = {"statistic", "p_value"}, {"estimate", "std_error", "conf_low", "conf_high"}
    coefficients = {"term", "estimate", "std_error", *test}
    means = fit.emmeans(factor, type="response")
    within = fit.emmeans(number, factor, at={number: [0, 1]}, type="response")
    return [
        (fit, coefficients),
        (fit.summary(), coefficients),
        (sl.model_table([fit]), coefficients),
        (fit.anova(1), {"term", "df", "p_value"}),
        (fit.anova(2), {"term", "df", *test}),
        (fit.drop1(test="Chisq"), {"term", "df", "p_value"}),
        (fit.add1("~ . + flag", test="Chisq"), {"term", "df", "p_value"}),
        (sl.anova(fit, fit.update("~ . + flag")), {"df", "p_value"}),
        (fit.linear_hypothesis(fit.estimates.labels[1]), {"estimate", "df", *test}),
        (means, interval),
        (means.pairs(level=0.9), interval | test),
        (within.pairs(level=0.9), interval | test),
        (fit.avg_slopes(by=factor), interval | coefficients),
    ]


@pytest.mark.parametrize("model", MODELS)
def test_every_result_is_tidy_under_the_same_column_names(mixed, model):
    for result, needed in results(MODELS[model](mixed, "x + g"), "g", "x"):
        table = result.tidy()
        assert needed <= set(table) <= SHARED_NAMES | FURTHER_NAMES
        assert table.index.equals(pd.RangeIndex(len(table)))


@pytest.mark.parametrize("model", ["lm", "poisson", "binomial", "multinom"])
@pytest.mark.parametrize(
    ("factor", "number"),
    [
        ("rate", "term"),
        ("term", "estimate"),
        ("contrast", "rate"),
        ("estimate", "contrast"),
        ("prob", "SE"),
        ("SE", "df"),
        ("df", "Residuals"),
        ("p.value", "emmean"),
        ("p_value", "model"),
        ("std_error", "ratio"),
        ("y_level", "response"),
        ("ratio", "statistic"),
    ],
)
def test_a_predictor_named_like_a_results_column_changes_no_number(mixed, model, factor, number):
    plain = MODELS[model](mixed, "x + g")
    named = MODELS[model](mixed.rename(columns={"g": factor, "x": number}), f"{number} + {factor}")
    for (ours, _), (theirs, _) in zip(results(named, factor, number), results(plain, "g", "x"), strict=True):
        table, expected = ours.tidy(), theirs.tidy()
        assert table.columns.is_unique and table.shape == expected.shape
        numeric = list(expected.select_dtypes("number"))
        pd.testing.assert_frame_equal(table[numeric], expected[numeric])
        if "g" in expected:
            assert list(table.iloc[:, expected.columns.get_loc("g")]) == list(expected["g"])
        assert len(repr(ours).splitlines()) == pytest.approx(len(repr(theirs).splitlines()), abs=2)
