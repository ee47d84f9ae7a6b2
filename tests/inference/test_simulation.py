import numpy as np
import pytest

import statlearn as sl


def test_draws_have_the_models_means_and_variances(mixed):
    weights = 1 + np.arange(120) % 3
    linear, counts = sl.lm("y ~ x", mixed, weights=weights), sl.glm_nb("visits ~ 1", mixed)
    events = sl.glm("event ~ x", mixed, "binomial")
    for fit, variances in (
        (linear, linear.sigma() ** 2 / weights),
        (counts, counts.fitted() + counts.fitted() ** 2 / counts.theta),
        (events, events.fitted() * (1 - events.fitted())),
    ):
        standardised = (fit.simulate(500).to_numpy().T - fit.fitted().to_numpy()) / np.sqrt(np.array(variances))
        assert [standardised.mean(), standardised.var()] == pytest.approx([0, 1], abs=0.04)


def test_a_seed_fixes_the_draws_and_a_quasi_family_has_none(mixed):
    fit = sl.glm("visits ~ x", mixed, "poisson")
    assert fit.simulate(seed=3).equals(fit.simulate(seed=3))
    assert not fit.simulate(seed=3).equals(fit.simulate(seed=4))
    with pytest.raises(ValueError, match="no distribution"):
        fit.update(family="quasipoisson").simulate()
