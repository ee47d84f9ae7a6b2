"""Choosing among models of times to an event."""

import numpy as np
import pytest

import statlearn as sl
from tests.models.survival.test_coxph import patients

RIGHT, LATE = "Surv(time, status) ~ ", "Surv(entry, time, status) ~ "


@pytest.fixture
def data():
    return patients(300)


@pytest.mark.parametrize("loss", ["brier", "concordance", "partial_likelihood"])
def test_cox_lasso_and_weibull_models_all_beat_one_without_the_signal(data, loss):
    fits = {
        "noise": sl.coxph(RIGHT + "w", data),
        "cox": sl.coxph(RIGHT + "x", data),
        "lasso": sl.glmnet(RIGHT + "x + w", data, "cox", lambda_=0.02),
        "weibull": sl.survreg(RIGHT + "x", data),
    }
    scores = sl.compare(fits, loss=loss, folds=3).table["cv"]
    assert (scores.idxmin() if loss == "concordance" else scores.idxmax()) == "noise"


def test_the_training_concordance_is_the_summarys(data):
    fits = {right: sl.coxph(f"{LATE}{right} + strata(site)", data) for right in ("x", "w")}
    table = sl.compare(fits, loss="concordance", folds=3).table
    np.testing.assert_allclose(table["train"], [fit.summary().concordance[0] for fit in fits.values()])


def test_the_order_of_the_strata_does_not_make_other_risk_sets(data):
    rights = {"one": "x + strata(site) + strata(arm)", "other": "x + strata(arm) + strata(site)"}
    fits = {name: sl.coxph(RIGHT + right, data) for name, right in rights.items()}
    np.testing.assert_allclose(*sl.compare(fits, loss="concordance", folds=3).table["cv"])


def test_tune_gives_each_candidate_its_own_score(data):
    tuned = sl.tune(sl.survreg, RIGHT + "x", data, grid={"dist": ["weibull", "lognormal"]}, loss="log_loss", folds=3)
    fits = {dist: sl.survreg(RIGHT + "x", data, dist=dist) for dist in ("weibull", "lognormal")}
    np.testing.assert_allclose(tuned.table["cv"], sl.compare(fits, loss="log_loss", folds=3).table["cv"])


def test_step_drops_noise_and_keeps_the_strata(data):
    chosen = sl.step(sl.coxph(RIGHT + "x + arm + strata(site)", data))
    np.testing.assert_allclose(chosen.coef(), sl.coxph(RIGHT + "x + strata(site)", data).coef())


@pytest.mark.parametrize(
    ("formulas", "loss", "message"),
    [
        ([RIGHT + "x", RIGHT + "w"], "mse", "not one of 'brier'"),
        ([RIGHT + "x", RIGHT + "w"], "log_loss", "only survreg has a full likelihood"),
        ([LATE + "x", LATE + "w"], "brier", 'no whole curve. Use "partial_likelihood"'),
        ([RIGHT + "x", RIGHT + "x + strata(site)"], "concordance", "different strata"),
    ],
)
def test_a_loss_that_does_not_exist_for_the_models_is_refused(data, formulas, loss, message):
    with pytest.raises(ValueError, match=message):
        sl.compare({formula: sl.coxph(formula, data) for formula in formulas}, loss=loss)


def test_a_lognormal_model_has_no_partial_likelihood(data):
    with pytest.raises(ValueError, match="no hazard ratios"):
        sl.cv(sl.survreg(RIGHT + "x", data, dist="lognormal"), loss="partial_likelihood")


def test_whole_weights_give_the_brier_score_of_repeated_rows():
    cats = sl.dataset("cats")[:300].eval("w = 1 + 2 * (time > 30) * (event == 0)")
    weighted = sl.coxph("Surv(time, event) ~ black", cats, weights="w", ties="breslow")
    repeated = weighted.update(data=cats.loc[cats.index.repeat(cats.w)], weights=None)
    assert weighted.score() == pytest.approx(repeated.score())


def test_the_steps_of_a_cox_model_count_events_less_coefficients_as_r_does():
    fit = sl.coxph("Surv(time, event) ~ black", sl.dataset("cats"))
    assert sl.step(fit).steps["Resid. Df"].tolist() == [fit.nobs() - 1, fit.nobs()]
