import inspect

import pandas as pd
import pytest

import statlearn as sl
from statlearn import r
from statlearn.models.fit import Fit
from statlearn.models.kinds import kinds_of_fit


def test_rs_spellings_reach_the_coefficient_table_and_type_two_tests(mixed):
    fit = sl.glm("visits ~ x + g", mixed, "poisson")
    assert r.coef(r.summary(fit)).equals(fit.summary().coefficients)
    assert r.Anova(fit).table.equals(fit.anova(type=2).table)


def test_every_verb_of_every_model_is_forwarded():
    models = [kind for kind in (Fit, *kinds_of_fit()) if kind.__module__.startswith("statlearn.")]
    # A method without an example is one that a model supplies to the verbs, and not one for users.
    verbs = {
        name
        for kind in models
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_") and "Examples" in (method.__doc__ or "")
    }
    assert {"emmeans", "importance", "predict"} <= verbs
    assert verbs - set(r.__all__) == set()


def test_model_matrix_and_plot_take_a_fit_or_a_formula(mixed, axes):
    fit = sl.lm("y ~ x + g", mixed)
    pd.testing.assert_frame_equal(r.model_matrix(fit), r.model_matrix("y ~ x + g", mixed))
    assert "Cook" in r.plot(fit, axes(), which=4).get_ylabel()
    assert r.plot("y ~ x", mixed, ax=axes()).get_xlabel() == "x"


def test_a_verb_that_the_model_lacks_says_why(mixed):
    with pytest.raises(TypeError, match="model of classes"):
        r.confusion(sl.lm("y ~ x", mixed))


def test_criteria_of_other_rows_or_responses_warn(mixed):
    fit = sl.lm("y ~ x", mixed)
    assert r.AIC(fit, k=3) == fit.aic(3)
    with pytest.warns(sl.StatlearnWarning, match="different numbers of rows"):
        r.AIC(fit, fit.update(data=mixed[1:]))
    with pytest.warns(sl.StatlearnWarning, match="different responses"):
        r.BIC(fit, fit.update("I(2 * y) ~ ."))


@pytest.mark.parametrize("test", [r.lrtest, r.waldtest])
def test_a_model_without_a_term_keeps_to_the_rows_that_have_it(mixed, test):
    data = mixed.assign(x=mixed.x.mask(mixed.x > 1))
    incomplete, complete = sl.lm("y ~ x + g", data), sl.lm("y ~ x + g", data.dropna(subset="x"))
    pd.testing.assert_frame_equal(test(incomplete, "x").table, test(complete, "x").table)
    pd.testing.assert_frame_equal(test(incomplete).table, test(complete).table)


def test_lrtest_compares_mixed_models_by_maximum_likelihood():
    fit = sl.lmer("mpg ~ weight + (1 | year)", sl.dataset("auto"))
    expected = sl.anova(fit.update(". ~ . - weight"), fit).table["Chisq"][2]
    assert r.lrtest(fit).table["Chisq"][2] == pytest.approx(expected)


def test_a_search_leaves_the_starting_values_of_a_negative_binomial_behind(mixed, capsys):
    fit = sl.glm_nb("visits ~ x + flag", mixed, start=[1, 0, 0])
    assert r.stepAIC(fit).formula() == sl.step(fit.update(start=None)).formula()
    assert "Resid. Dev" in capsys.readouterr().out


def test_roc_test_compares_two_curves(mixed):
    small, large = (sl.glm(formula, mixed, "binomial").roc() for formula in ("event ~ x", "event ~ x + g"))
    assert r.roc_test(small, large).p_value == small.test(large).p_value
