import numpy as np
import pytest

from statlearn.models.penalised.solver.likelihood import likelihood_of
from statlearn.solvers.families import find_family


@pytest.mark.parametrize(
    ("name", "y"), [("gaussian", [-1, 0, 2.5]), ("binomial", [0, 0.3, 1]), ("poisson", [0, 1, 40])]
)
def test_the_loss_is_half_the_familys_deviance_and_the_means_are_its_means(name, y):
    family, likelihood = find_family(name), likelihood_of(name)
    y, eta = np.array([y], float), np.random.default_rng(0).normal(0, 3, (5, 1, 3))
    loss, mu = likelihood.evaluate(eta, y)
    np.testing.assert_allclose(mu, family.link.inverse(eta))
    np.testing.assert_allclose(2 * (loss - likelihood.saturated(y)), family.unit_deviance(y, mu)[:, 0])


def test_the_loss_of_a_confident_miss_keeps_growing():
    loss, _ = likelihood_of("binomial").evaluate(np.array([[1e6, -1e6, 1e6, -1e6]]), np.array([[0.0, 1, 1, 0]]))
    np.testing.assert_array_equal(loss, [1e6, 1e6, 0, 0])
