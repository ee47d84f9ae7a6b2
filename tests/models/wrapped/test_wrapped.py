"""The models that stand on statsmodels."""

from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.othermod.betareg import BetaModel

import statlearn as sl

CARS = sl.dataset("auto").assign(n=lambda cars: (cars.mpg.round() - 18).clip(lower=0), p=lambda cars: cars.mpg / 50)
FITS = {
    "rlm": partial(sl.rlm, "mpg ~ weight + factor(origin)"),
    "geeglm": partial(sl.geeglm, "mpg ~ weight + factor(origin)", id="year", corstr="exchangeable"),
    "zeroinfl": partial(sl.zeroinfl, "n ~ weight + factor(origin) | weight + year", dist="negbin"),
    "hurdle": partial(sl.hurdle, "n ~ weight + factor(origin) | 1"),
    "betareg": partial(sl.betareg, "p ~ weight + factor(origin) | year"),
    "adapter": partial(sl.from_statsmodels, sm.Poisson, "n ~ weight + factor(origin)"),
}


@pytest.mark.parametrize("name", FITS)
def test_a_model_has_the_shared_verbs_in_any_units(name, tmp_path):
    fit = FITS[name](CARS)
    np.testing.assert_allclose(FITS[name](CARS.assign(weight=CARS.weight * 1e6 + 1e11)).fitted(), fit.fitted(), 1e-5)
    above, below = (fit.predict(CARS.assign(weight=CARS.weight + step), type="response") for step in (0.5, -0.5))
    assert fit.avg_slopes("weight").table["estimate"].item() == pytest.approx((above - below).mean(), rel=1e-4)
    assert sl.load(fit.save(tmp_path / "fit")).emmeans("origin").tidy().equals(fit.emmeans("origin").tidy())
    assert "weight" in str(sl.model_table([fit]))
    assert len(sl.cv(fit, 3).tidy())


def test_beta_regression_reaches_the_maximum_that_statsmodels_finds():
    fit = sl.betareg("p ~ scale(weight) | 1", CARS)
    theirs = BetaModel(CARS.p, fit.model_matrix()).fit(disp=False)
    np.testing.assert_allclose(fit.coef(), theirs.params, 1e-4)
    in_r = [0.0003623834, 2.372143e-05, 0.0003992478, -2.688965e-05, -0.0001061993, 0.004944396]  # betareg's vcov
    np.testing.assert_allclose(fit.vcov().to_numpy()[np.tril_indices(3)], in_r, 1e-5)


@pytest.mark.parametrize("name", ["rlm", "geeglm", "zeroinfl", "betareg"])
def test_a_fit_that_stops_early_says_so(name):
    with pytest.warns(sl.StatlearnWarning) as caught:
        FITS[name](CARS, maxit=1)
    assert "did not converge" in str([one.message for one in caught])


def test_a_level_without_zeros_has_no_bound():
    with pytest.warns(sl.StatlearnWarning, match="no bound on zero_"):
        sl.hurdle("n ~ 1 | I(year > 79 & origin == 3)", CARS)


@pytest.mark.parametrize("weights", ["(year - 70) / cylinders", (CARS.year - 70).to_numpy()])
def test_weighted_least_squares_through_the_adapter_is_lm(weights):
    fit = sl.from_statsmodels(sm.WLS, "mpg ~ weight", CARS, columns={"weights": weights})
    plain = sl.lm("mpg ~ weight", CARS, weights=weights)
    assert fit.nobs() == plain.nobs() < len(CARS)
    np.testing.assert_allclose(fit.vcov(), plain.vcov())
    np.testing.assert_allclose(fit.fitted(), plain.fitted())
    np.testing.assert_allclose(sl.cv(fit, 3).estimate, sl.cv(plain, 3).estimate)
    np.testing.assert_allclose(fit.update(". ~ . + year").coef(), plain.update(". ~ . + year").coef())


def test_the_adapter_refuses_weights_that_the_class_would_ignore():
    with pytest.raises(ValueError, match=r"GLM takes no weights\. Use 'var_weights'"):
        sl.from_statsmodels(sm.GLM, "mpg ~ weight", CARS, columns={"weights": "year"})


def test_clustered_tests_through_the_adapter_are_statsmodels_own():
    options, used = {"cov_type": "cluster", "use_t": True}, CARS.query("origin < 3")
    fit = sl.from_statsmodels(
        sm.OLS, "mpg ~ weight", CARS, columns={"groups": "year"}, fit_options=options, subset="origin < 3"
    )
    own = sm.OLS(used.mpg, sm.add_constant(used.weight)).fit(**options, cov_kwds={"groups": used.year})
    np.testing.assert_allclose(fit.tidy()["p_value"], own.pvalues)
    assert np.isfinite(sl.cv(fit, 3).estimate)


def test_the_adapter_warns_of_a_level_with_no_events():
    with pytest.warns(sl.StatlearnWarning, match="no bound"):
        sl.from_statsmodels(sm.GLM, "weight > 4000 ~ factor(origin)", CARS, family=sm.families.Binomial())


def test_the_adapter_sends_quantile_regression_to_rq():
    from statsmodels.regression.quantile_regression import QuantReg

    with pytest.raises(ValueError, match="rq is exact"):
        sl.from_statsmodels(QuantReg, "mpg ~ weight", CARS)


def test_update_keeps_the_contrast_of_a_factor_that_is_only_after_the_bar():
    cars = sl.dataset("auto").assign(origin=lambda cars: cars["origin"].astype(str))
    fit = sl.hurdle("I(year %% 3) ~ weight | origin", cars, contrasts={"origin": "contr.sum"})
    assert fit.update(". ~ . + mpg | .").coef()[-2:].to_dict() == pytest.approx(fit.coef()[-2:].to_dict())
