import numpy as np
import pytest
from scipy import optimize, stats

import statlearn as sl


def test_firth_maximises_the_penalised_likelihood_and_its_tests_agree(mixed):
    data = mixed.head(30)
    fit = sl.glm("x > 0 ~ x + z", data, "binomial", method="firth")
    x, y = fit.model_matrix().to_numpy(), (data.x > 0).to_numpy()

    def penalised(beta):
        p = stats.logistic.cdf(x @ beta)
        return -2 * np.log(np.where(y, p, 1 - p)).sum() - np.linalg.slogdet((x.T * p * (1 - p)) @ x)[1]

    def profile(slope):
        return optimize.minimize(lambda rest: penalised([*rest, slope]), fit.coef()[:2], tol=1e-10).fun - penalised(
            fit.coef()
        )

    np.testing.assert_allclose(optimize.approx_fprime(fit.coef().to_numpy(), penalised), 0, atol=1e-5)
    assert fit.anova(2).table.loc["z", "LR Chisq"] == pytest.approx(profile(0), abs=1e-6)
    assert profile(fit.confint("z").iloc[0, 1]) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


def test_an_aliased_column_stands_in_for_a_dropped_one_in_firths_tests(mixed):
    with pytest.warns(sl.StatlearnWarning, match="aliased"):
        aliased = sl.glm("event ~ x + g + I(g == 'b')", mixed, "binomial", method="firth")
    plain = sl.glm("event ~ x + I(g == 'b') + I(g == 'c')", mixed, "binomial", method="firth")
    ours, theirs = (fit.drop1(test="Chisq").table[["Df", "LRT"]] for fit in (aliased, plain))
    np.testing.assert_allclose(ours.loc[["x", "g"]], theirs.iloc[[1, 3]], rtol=1e-6)


def test_firths_method_is_the_way_out_of_separation_that_the_warning_names(mixed):
    with pytest.warns(sl.StatlearnWarning, match='Use method="firth"'):
        separated = sl.glm("x > 0 ~ x", mixed, "binomial")
    assert np.isfinite(separated.update(method="firth").confint()).all(axis=None)
