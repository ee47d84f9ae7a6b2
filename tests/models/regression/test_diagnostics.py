import numpy as np
import pytest

import statlearn as sl


def test_influence_equals_leaving_each_row_out(mixed):
    data = mixed.head(25)
    fit, without = sl.lm("y ~ x + z", data, weights="w"), sl.lm("y ~ x + z", data.iloc[1:], weights="w")
    unscaled = np.sqrt(np.diag(fit.summary().cov_unscaled))
    np.testing.assert_allclose(fit.dfbetas().iloc[0], (fit.coef() - without.coef()) / (without.sigma() * unscaled))


def test_the_exact_durbin_watson_p_value_matches_simulation(mixed):
    fit = sl.lm("y ~ poly(x, 4) * g", mixed.head(98))
    x, noise = fit.model_matrix().to_numpy(), np.random.default_rng(0).normal(size=(98, 20_000))
    residuals = noise - x @ np.linalg.lstsq(x, noise)[0]
    simulated = (np.diff(residuals, axis=0) ** 2).sum(axis=0) / (residuals**2).sum(axis=0)
    assert fit.dwtest().p_value == pytest.approx((simulated < fit.dwtest().statistic).mean(), abs=0.01)


def test_overdispersion_is_found_and_the_way_out_named(r_data):
    found = sl.glm("Days ~ Eth", r_data("quine"), "poisson").overdispersion()
    assert found.estimate == pytest.approx(sl.glm("Days ~ Eth", r_data("quine"), "quasipoisson").summary().dispersion)
    assert found.p_value < 1e-10 and "glm_nb" in repr(found)


def test_an_excluded_row_has_no_influence_measures(mixed):
    fit = sl.lm("y ~ x", mixed.assign(x=mixed.x.shift()), na_action="exclude")
    assert np.isnan(fit.hatvalues().iloc[0]) and fit.dfbetas().iloc[0].isna().all()


@pytest.mark.parametrize("origin", [1e3, 2e4])
@pytest.mark.parametrize("family", ["poisson", "gaussian"])
def test_bptest_does_not_depend_on_the_origin(mixed, family, origin):
    near, far = (sl.glm("visits ~ x + I(x^2) + g", mixed.assign(x=mixed.x + at), family).bptest() for at in (0, origin))
    assert far.df == near.df == (4,)
    assert far.statistic == pytest.approx(near.statistic, rel=1e-4)


@pytest.mark.parametrize("outlier", [1e3, 999_999, 1e9])
def test_bptest_keeps_every_column_beside_an_outlier(mixed, outlier):
    data = mixed.assign(x=np.append(outlier, mixed.x.iloc[1:]), z=np.append(outlier, mixed.z.iloc[1:]))
    fit = sl.glm("y ~ x + z", data)
    squares = fit.residuals() ** 2
    # The difference spans the same space as z, and is well conditioned.
    expected = len(data) * sl.lm("squares ~ x + I(z - x)", data.assign(squares=squares)).summary().r_squared
    assert fit.bptest().df == (2,)
    assert fit.bptest().statistic == pytest.approx(expected, rel=1e-5)
