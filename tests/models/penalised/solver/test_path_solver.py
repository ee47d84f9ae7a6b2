import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from tests.models.penalised.simulated import (
    FAMILIES,
    optimality_gap,
    simulated,
)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("alpha", [1, 0.3, 0])
@pytest.mark.parametrize("shape", [(2500, 10), (60, 250), (80, 60)], ids=str)
def test_every_lambda_meets_the_optimality_conditions_by_default(family, alpha, shape):
    fit = sl.glmnet(f"{FAMILIES[family]} ~ .", simulated(*shape), family, alpha=alpha)
    assert max(optimality_gap(fit, family, alpha, place) for place in range(0, len(fit.lambda_), 7)) < 2e-5


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("alpha", [1, 0.3, 0])
def test_so_does_every_lambda_on_data_tall_enough_for_shared_passes(family, alpha):
    fit = sl.glmnet(f"{FAMILIES[family]} ~ .", simulated(15_000, 6), family, alpha=alpha)
    stiffness = 1 + fit.lambda_ * (1 - alpha)  # under a strong ridge, the same slope costs less of the objective
    assert max(optimality_gap(fit, family, alpha, j, stiffness[j]) for j in range(0, len(stiffness), 7)) < 2e-5


@pytest.mark.parametrize(("family", "response"), [("gaussian", "y"), ("binomial", "event"), ("poisson", "visits")])
@pytest.mark.parametrize("intercept", ["1", "0"])
def test_no_penalty_gives_the_glm(mixed, family, response, intercept):
    formula = f"{response} ~ {intercept} + x + z + offset(w / 9)"
    fit = sl.glmnet(formula, mixed, family, lambda_=0, weights="w", thresh=1e-14)
    pd.testing.assert_series_equal(fit.coef(), sl.glm(formula, mixed, family, weights="w").coef(), rtol=1e-6)


def test_the_relaxed_fit_is_the_glm_of_the_selected_columns(mixed):
    fit = sl.glmnet("event ~ x + z + w + flag", mixed, "binomial", relax=True)
    relaxed = fit.coef(fit.lambda_[12], gamma=0)
    chosen = sl.glm("event ~ " + " + ".join(relaxed.index[relaxed != 0][1:]), mixed, "binomial")
    np.testing.assert_allclose(relaxed[relaxed != 0], chosen.coef(), rtol=1e-5)


def test_constant_and_duplicate_columns_change_no_prediction(mixed):
    odd = sl.glmnet("y ~ x + twin + same", mixed.assign(twin=mixed.x, same=0.1))
    assert not odd.coef().loc["same"].any()
    np.testing.assert_allclose(odd.predict(), sl.glmnet("y ~ x", mixed).predict(), atol=1e-9)


def test_small_gaussian_folds_are_solved_closely_enough_to_settle_a_near_tie():
    data = simulated(130, 20, correlation=0.97)
    usual, tight = (sl.cv_glmnet("y ~ .", data, **options) for options in ({}, {"thresh": 1e-15}))
    np.testing.assert_allclose(usual.cvm, tight.cvm, rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_elastic_net_may_free_more_correlated_columns_than_there_are_rows(family):
    data, options = simulated(30, 250, correlation=0.999), {"alpha": 0.05, "lambda_min_ratio": 1e-5, "nlambda": 20}
    fit = sl.cv_glmnet(f"{FAMILIES[family]} ~ .", data, family, folds=3, **options).glmnet_fit
    assert max(optimality_gap(fit, family, 0.05, place) for place in range(len(fit.lambda_))) < 5e-5


@pytest.mark.parametrize(("shape", "alpha"), [((60, 3), 1), ((20, 50), 1), ((20, 50), 0)], ids=str)
def test_without_an_intercept_a_column_far_from_zero_is_no_constant(shape, alpha):
    data = simulated(*shape).assign(time=1e9 + np.arange(shape[0]))
    fit = sl.glmnet("I(y + 50) ~ 0 + .", data, alpha=alpha, lambda_=0.1)
    assert fit.coef()["time"] > 0
    assert fit.predict().mean() == pytest.approx(data.y.mean() + 50, abs=1e-3)


def test_a_thresh_below_rounding_error_still_gives_the_optimum():
    fit = sl.glmnet(f"{FAMILIES['multinomial']} ~ .", simulated(200, 8), "multinomial", thresh=1e-25, nlambda=20)
    assert max(optimality_gap(fit, "multinomial", 1, place) for place in range(len(fit.lambda_))) < 1e-8


def test_a_relaxed_multinomial_refits_each_selected_column_for_every_class():
    data, response = simulated(200, 8), FAMILIES["multinomial"]
    fit = sl.glmnet(f"{response} ~ .", data, "multinomial", relax=True, nlambda=20)
    nonzero = fit.coef(s := fit.lambda_[4])[1:] != 0
    chosen = nonzero.index[nonzero.any(axis=1)]
    assert not nonzero.loc[chosen].all(axis=None)
    plain = sl.glmnet(f"{response} ~ {' + '.join(chosen)}", data, "multinomial", lambda_=0, thresh=1e-14)
    np.testing.assert_allclose(fit.predict(s=s, gamma=0, type="response"), plain.predict(type="response"), atol=1e-5)
