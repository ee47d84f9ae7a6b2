import numpy as np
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
