import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import statlearn as sl
from statlearn.models.survival.parametric.distributions import DISTRIBUTIONS
from statlearn.models.survival.parametric.likelihood import Ends
from statlearn.models.survival.parametric.survreg import survreg

FORMULA = "Surv(time, status) ~ karno + celltype"


@pytest.fixture
def veteran():
    return pd.read_csv(Path(__file__).parents[2] / "parity" / "data" / "veteran.csv.gz")


@pytest.mark.parametrize("dist", ["gaussian", "logistic", "extreme"])
@pytest.mark.parametrize("eta", [-6.0, 0.3, 50.0])
def test_derivatives_equal_differences_far_into_the_tails(dist, eta):
    ends = Ends(np.array([1, 1, -np.inf, 1]), np.array([1, np.inf, 1, 2]), DISTRIBUTIONS[dist])

    def terms(shift, stretch):
        return np.array(ends.terms(np.full(4, eta + shift), np.full(4, 1.3 * np.exp(stretch))))

    step = 1e-5
    by_eta, by_scale = (terms(step, 0) - terms(-step, 0)) / (2 * step), (terms(0, step) - terms(0, -step)) / (2 * step)
    assert_allclose(terms(0, 0)[1:], [by_eta[0], by_eta[1], by_scale[0], by_scale[3], by_scale[1]], 1e-5, 1e-6)


def test_without_censoring_a_lognormal_model_is_least_squares(veteran):
    fit, plain = survreg("Surv(time) ~ karno", veteran, dist="lognormal"), sl.lm("log(time) ~ karno", veteran)
    assert_allclose(fit.coef(), plain.coef())
    assert_allclose(fit.loglik(), plain.loglik() - np.log(veteran["time"]).sum())


def test_an_exponential_model_is_a_poisson_regression(veteran):
    fit = survreg(FORMULA, veteran, dist="exp")
    plain = sl.glm("status ~ karno + celltype + offset(log(time))", veteran, "poisson")
    assert_allclose(fit.coef(), -plain.coef(), 1e-6)
    assert_allclose(fit.confint("karno", method="profile"), -plain.confint("karno").iloc[:, ::-1], 1e-4)


def test_whole_number_weights_equal_repeated_rows(veteran):
    counts = np.arange(len(veteran)) % 3
    fit, plain = survreg(FORMULA, veteran, weights=counts), survreg(FORMULA, veteran.loc[veteran.index.repeat(counts)])
    assert_allclose(fit.summary().table, plain.summary().table, 1e-6)
    assert_allclose(fit.loglik(), plain.loglik())


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_change_the_tests(veteran, unit):
    changed = veteran.assign(time=veteran["time"] * unit, karno=veteran["karno"] / unit)
    own, other = (survreg(FORMULA, data, dist="extreme").summary().table["z"][:-1] for data in (veteran, changed))
    assert_allclose(own, other, 1e-6)


def test_a_large_design_gives_the_fit_of_its_distinct_rows(veteran):
    formula = f"{FORMULA} + strata(trt)"
    large, small = survreg(formula, pd.concat([veteran] * 400)), survreg(formula, veteran)
    assert_allclose(large.vcov() * 400, small.vcov(), 1e-6)


def test_an_aliased_column_is_nan_and_changes_nothing(veteran):
    with pytest.warns(sl.StatlearnWarning, match="aliased"):
        fit = survreg(f"{FORMULA} + I(2 * karno)", veteran)
    assert_allclose(fit.coef().dropna(), survreg(FORMULA, veteran).coef())


@pytest.mark.parametrize("dist", ["weibull", "lognormal", "loglogistic", "gaussian"])
@pytest.mark.parametrize("level", ["adeno", "large"])
def test_a_level_without_events_names_its_term(veteran, dist, level):
    veteran.loc[veteran["celltype"] == level, "status"] = 0
    with pytest.warns(sl.StatlearnWarning, match="of celltype is infinite"):
        survreg(FORMULA, veteran, dist=dist)


def test_a_far_censored_outlier_is_not_an_infinite_coefficient(veteran):
    veteran.loc[veteran["status"].idxmin(), "karno"] = 10**7
    assert survreg(FORMULA, veteran).converged


def test_a_scale_of_zero_is_not_called_converged():
    with pytest.warns(sl.StatlearnWarning, match="did not converge"):
        survreg("Surv(time) ~ x", {"time": np.exp([1.0, 2, 3, 4]), "x": [1, 2, 3, 4]})


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("Surv(time - 1, status) ~ karno", {}, "not positive in 2 rows"),
        ("Surv(time, status > 5) ~ karno", {}, "no events"),
        ("Surv(time - 1, time, status) ~ karno", {}, "coxph"),
        (f"{FORMULA} + strata(trt)", {"scale": 1}, "fixed"),
        (FORMULA, {"dist": "log"}, "lognormal"),
        (FORMULA, {"dist": "exponential", "scale": 2}, "weibull"),
        (FORMULA, {"scale": -1}, "positive"),
    ],
)
def test_bad_input_says_what_is_wrong(veteran, formula, options, words):
    with pytest.raises(ValueError, match=words):
        survreg(formula, veteran, **options)


@pytest.mark.parametrize("dist", DISTRIBUTIONS)
def test_survival_at_a_quantile_is_its_complement(veteran, dist):
    fit, row = survreg(FORMULA, veteran, dist=dist), veteran.head(1)
    assert_allclose(fit.predict(row, times=fit.predict(row, p=[0.2, 0.7]).iloc[0]), [[0.8, 0.3]])


def test_a_weibull_risk_score_is_the_log_hazard_ratio(veteran):
    fit = survreg(FORMULA, veteran)
    risks = fit.risk_scores(fit.training.as_new())
    assert np.ptp(np.log(-np.log(fit.predict(times=50))) - risks) < 1e-10


def test_the_log_loss_of_the_training_rows_is_the_likelihood(veteran):
    fit = survreg(f"{FORMULA} + strata(trt)", veteran)
    assert_allclose(fit.score(loss="log_loss") * len(veteran), -fit.loglik())


def test_a_profile_interval_of_the_scale_ends_at_the_cutoff(veteran):
    fit = survreg(FORMULA, veteran)
    for end in fit.confint("Log(scale)", method="profile").iloc[0]:
        assert_allclose(fit.update(scale=np.exp(end)).deviance() - fit.deviance(), stats.chi2.ppf(0.95, 1), 1e-3)


def test_an_exponential_is_nested_in_a_weibull_and_other_strata_are_not(veteran):
    fit = survreg(FORMULA, veteran)
    assert abs(sl.anova(fit.update(dist="exponential"), fit).table["Df"].iloc[1]) == 1
    with pytest.warns(sl.StatlearnWarning, match="nested"):
        sl.anova(fit.update(". ~ . + strata(trt)"), fit.update(". ~ . + age + strata(prior)"))


def test_saved_and_pickled_fits_predict_alike_and_refuse_a_new_stratum(veteran, tmp_path):
    fit = survreg(f"{FORMULA} + strata(trt)", veteran)
    for copy in (sl.load(fit.save(tmp_path / "fit.statlearn")), pickle.loads(pickle.dumps(fit))):
        assert_allclose(copy.predict(veteran.tail(3), p=0.5), fit.predict(p=0.5).tail(3))
        assert str(copy.summary()) == str(fit.summary())
        with pytest.raises(sl.DataError, match="trt=3"):
            copy.predict(veteran.assign(trt=3), times=10)


def test_a_resample_that_draws_no_event_of_a_level_has_no_coefficient_for_it(veteran):
    veteran.loc[veteran.index[veteran["celltype"] == "large"][1:], "status"] = 0
    rows = np.flatnonzero((veteran["celltype"] != "large") | (veteran["status"] == 0))
    refits = survreg(FORMULA, veteran).refits()
    with pytest.warns(sl.StatlearnWarning, match="infinite"):
        assert refits.unidentified(refits.resample(rows)) == ["celltypelarge"]
