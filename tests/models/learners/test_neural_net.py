import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose as close

import statlearn as sl


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
def test_a_network_learns_what_no_line_can(activation):
    data = pd.DataFrame(np.random.default_rng(1).uniform(-1, 1, (200, 2)), columns=["a", "b"])
    fit = sl.neural_net("I(a * b > 0) ~ a + b", data, hidden=8, activation=activation, decay=0.01, learning_rate=0.05)
    assert fit.score(loss="zero_one") < 0.05
    assert fit.loss_curve.iloc[-1] < fit.loss_curve.iloc[0] / 3


@pytest.mark.parametrize("response", ["y", "event"])
def test_a_networks_loss_is_the_mean_loss_plus_decay_whatever_the_batches(response, mixed):
    fit = sl.neural_net(f"{response} ~ x + z", mixed, hidden=(3, 2), decay=0.5, batch_size=40, activation="tanh")
    squares = sum(np.square(layer).sum() for layer in fit.estimator.coefs_)
    units = mixed.y.var() if response == "y" else 1
    close(fit.loss_curve.iloc[-1], fit.score() + units * 0.5 * squares / len(mixed), rtol=0.02)


def test_a_network_that_has_not_settled_says_so(mixed):
    with pytest.warns(sl.StatlearnWarning, match="not settled after 5 epochs"):
        sl.neural_net("event ~ x", mixed, epochs=5)
