import pytest

import statlearn as sl


def test_counts_without_overdispersion_have_an_infinite_theta():
    with pytest.warns(sl.StatlearnWarning, match="theta is infinite"):
        fit = sl.glm_nb("n ~ 1", {"n": [3, 4, 3, 4, 5, 4]})
    assert fit.fitted()[0] == pytest.approx(23 / 6)


def test_boot_of_a_negative_binomial_estimates_theta_anew(mixed):
    assert sl.boot(sl.glm_nb("I(visits^2) ~ x", mixed), lambda fit: fit.theta, replicates=5).se.item() > 0.01
