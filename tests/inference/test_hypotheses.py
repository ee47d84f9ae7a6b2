import numpy as np
import pandas as pd
import pytest

import statlearn as sl


def test_the_right_side_is_in_the_text_or_in_rhs_and_the_note_shows_it(mixed):
    fit = sl.lm("y ~ x + I(z >= 3)", mixed)
    written, given = fit.linear_hypothesis("x = 2"), fit.linear_hypothesis("x", 2)
    assert repr(written) == repr(given)
    assert "I(z >= 3)TRUE = 0" in repr(fit.linear_hypothesis("I(z >= 3)TRUE"))
    with pytest.raises(ValueError, match="Leave rhs out"):
        fit.linear_hypothesis("x = 1", 2)


def test_a_joint_test_of_a_factors_coefficients_is_its_f_test(mixed):
    fit = sl.lm("y ~ x + g", mixed, weights="w")
    expected = fit.anova().table.loc["g", "F value"]
    assert fit.linear_hypothesis(["gb", "gb = gc"]).statistic == pytest.approx(expected)
    assert fit.linear_hypothesis(np.eye(4)[2:]).statistic == pytest.approx(expected)


def test_a_name_that_two_coefficients_share_is_never_guessed_at(mixed):
    fit = sl.lm("y ~ g + gb", mixed.assign(gb=mixed.z))
    with pytest.raises(sl.FormulaError, match="Several coefficients are named 'gb'"):
        fit.linear_hypothesis("gb")
    assert fit.linear_hypothesis([0, 0, 0, 1], vcov=fit.vcov()).p_value == pytest.approx(fit.tidy()["p_value"][3])
    pd.testing.assert_frame_equal(fit.confint("gb"), fit.confint().iloc[[1, 3]])
