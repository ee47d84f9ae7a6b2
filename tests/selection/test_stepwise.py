import numpy as np
import pandas as pd
import pytest

import statlearn as sl


@pytest.mark.parametrize("family", ["gaussian", "poisson", "Gamma"])
def test_steps_aic_is_that_of_refitting(mixed, family):
    start = sl.glm("I(visits + 1) ~ flag + w", mixed, family, "log", weights="w")
    found = sl.step(start, "~ (x + z + g)^2 + flag + w")
    assert list(found.steps["AIC"].iloc[[0, -1]]) == pytest.approx([start.aic(), found.aic()])
    assert len(found.steps) > 2


def test_step_keeps_to_one_set_of_rows(r_data):
    found = sl.step(sl.lm("Temp ~ Wind + Solar.R + Day + Month", r_data("airquality")), k=25)
    assert "Solar.R" not in found.formula()
    assert found.nobs() == 146


# The paths and AICs are those of MASS::stepAIC.
@pytest.mark.parametrize(
    ("fitter", "right", "options", "path"),
    [
        (
            sl.polr,
            "Infl + Type + Cont",
            {"scope": "~ .^2"},
            {"": 3495.14930, "+ Infl:Type": 3484.63995, "+ Type:Cont": 3482.69492},
        ),
        (
            sl.polr,
            "1",
            {"scope": "~ Infl * Type * Cont", "k": np.log(1681)},
            {"": 3663.73191, "+ Infl": 3573.12409, "+ Type": 3545.44551, "+ Cont": 3538.56645},
        ),
        (
            sl.multinom,
            "1",
            {"scope": "~ Infl * Type * Cont"},
            {"": 3652.87762, "+ Infl": 3554.50626, "+ Type": 3510.14360, "+ Cont": 3498.08387},
        ),
        (
            sl.multinom,
            "Infl * Type * Cont",
            {},
            {
                "": 3527.42166,
                "- Infl:Type:Cont": 3509.36598,
                "- Infl:Cont": 3502.25004,
                "- Type:Cont": 3499.52882,
                "- Infl:Type": 3498.08387,
            },
        ),
    ],
)
def test_a_model_of_classes_takes_the_path_of_step_aic(r_data, fitter, right, options, path):
    steps = sl.step(fitter(f"Sat ~ {right}", r_data("housing"), weights="Freq"), **options).steps
    assert list(steps["Step"]) == list(path)
    np.testing.assert_allclose(steps["AIC"], list(path.values()), atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*aliased")
def test_a_negative_binomial_model_takes_the_path_of_step_aic(r_data):
    steps = sl.step(sl.glm_nb("Days ~ Eth * Sex * Age * Lrn", r_data("quine"))).steps
    assert list(steps["Step"]) == ["", "- Eth:Sex:Age:Lrn", "- Eth:Sex:Age"]
    np.testing.assert_allclose(steps["AIC"], [1095.32402, 1092.72786, 1089.40879], atol=1e-4)


def test_lost_rows_are_blamed_on_the_scopes_term_even_if_it_is_not_chosen(r_data):
    with pytest.warns(sl.StatlearnWarning, match=r"terms \(Solar.R\) are missing in 5 rows"):
        found = sl.step(sl.lm("Ozone ~ Temp", r_data("airquality")), "~ . + Solar.R + Wind", k=15)
    assert found.formula() == "Ozone ~ Temp + Wind"
    assert "missing values in Ozone (37), Solar.R (7)" in repr(found.summary())


def test_a_backward_search_loses_no_rows_to_terms_that_cannot_enter(r_data):
    fit = sl.lm("Ozone ~ Temp + Day", r_data("airquality"))
    pd.testing.assert_frame_equal(sl.step(fit, "~ . + Solar.R", direction="backward").steps, sl.step(fit).steps)


def test_starting_values_for_the_first_model_do_not_stop_a_search(mixed):
    fit = sl.glm("visits ~ x + w", mixed, "poisson")
    expected = sl.step(fit, "~ . + g + z").coef()
    np.testing.assert_allclose(sl.step(fit.update(start=[0, 0, 0]), "~ . + g + z").coef(), expected)
