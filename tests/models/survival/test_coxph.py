"""coxph and clogit: their invariances, their concordance, and what they refuse."""

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.base.errors import DataError, FormulaError, TermError
from statlearn.solvers import concordance as pair_counts
from statlearn.solvers.risk_sets import RiskSets


def patients(rows=120, seed=1):
    """Whole days, with many ties."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows).round(1)
    time = np.ceil(rng.exponential(12 * np.exp(-x / 2)))
    columns = {
        "entry": np.floor(time * rng.uniform(size=rows)),
        "time": time,
        "status": 1 * (rng.uniform(size=rows) < 0.7),
        "x": x,
        "arm": rng.choice(["a", "b", "c"], rows),
        "site": rng.integers(3, size=rows),
        "w": rng.uniform(0.5, 2, rows),
    }
    return pd.DataFrame(columns)


@pytest.fixture
def data():
    return patients()


@pytest.mark.parametrize("ties", ["efron", "breslow", "exact"])
@pytest.mark.parametrize("response", ["Surv(time, status)", "Surv(entry, time, status)"])
@pytest.mark.parametrize(
    ("scale", "origin"), [(1 / 365.25, 0), (1e-9, 0), (1e9, 0), (1, -50), (1, 1.7e12), (1e-3, 2e9)]
)
def test_the_unit_and_the_origin_of_time_change_nothing(data, ties, response, scale, origin):
    moved = data.assign(time=data.time * scale + origin, entry=data.entry * scale + origin)
    plain, other = (sl.coxph(f"{response} ~ x + strata(site)", one, ties=ties) for one in (data, moved))
    np.testing.assert_allclose(other.coef(), plain.coef(), rtol=1e-9)
    np.testing.assert_allclose(other.summary().concordance, plain.summary().concordance)


def test_one_huge_time_ties_no_others(data):
    late, huge = (data.assign(time=data.time.where(data.index > 0, time)) for time in (1e3, 1e15))
    np.testing.assert_allclose(*(sl.coxph("Surv(time, status) ~ x", one).coef() for one in (late, huge)))


def test_times_that_differ_by_the_rounding_of_a_subtraction_are_tied(data):
    begin = 1000 * data.w
    rounded = data.assign(time=(begin + data.time / 10) - begin)
    assert rounded.time.nunique() > data.time.nunique()
    np.testing.assert_allclose(*(sl.coxph("Surv(time, status) ~ x", one).coef() for one in (data, rounded)))


@pytest.mark.parametrize("has_late_entry", [False, True])
@pytest.mark.parametrize("has_strata", [False, True])
@pytest.mark.parametrize("weights", [None, "w"])
def test_concordance_is_the_share_of_pairs_in_order(has_late_entry, has_strata, weights):
    data = patients(400)
    response = "Surv(entry, time, status)" if has_late_entry else "Surv(time, status)"
    fit = sl.coxph(f"{response} ~ x + arm{' + strata(site)' if has_strata else ''}", data, weights=weights)
    time, status, site = (data[name].to_numpy() for name in ("time", "status", "site"))
    # An event in each row, and the rows that outlive it in the columns.
    pairs = (status[:, None] == 1) & ((time > time[:, None]) | ((time == time[:, None]) & (status == 0)))
    if has_late_entry:
        pairs &= data.entry.to_numpy() < time[:, None]
    if has_strata:
        pairs &= site == site[:, None]
    sizes = pairs * np.outer(data.w, data.w) if weights else pairs
    risk = fit.fitted().to_numpy().round(10)
    in_order = (1 + np.sign(risk[:, None] - risk)) / 2
    assert fit.summary().concordance[0] == pytest.approx((sizes * in_order).sum() / sizes.sum())


def test_concordance_on_threads_equals_that_without(monkeypatch):
    data = patients(12_000)
    sets = RiskSets.of(data[["entry", "time", "status"]].to_numpy(float), data.site.to_numpy())
    rows = sets, (data.x + data.w).to_numpy()[sets.order], data.w.to_numpy()[sets.order]
    threaded = pair_counts.concordance(*rows)
    monkeypatch.setattr(pair_counts, "_ROWS_FOR_THREADS", len(data))
    assert pair_counts.concordance(*rows) == threaded


def test_a_level_with_no_events_has_an_infinite_coefficient_that_is_named(data):
    data.loc[data.arm == "c", "status"] = 0
    with pytest.warns(UserWarning, match="coefficient of arm is infinite"):
        fit = sl.coxph("Surv(time, status) ~ x + arm", data)
    without = sl.coxph("Surv(time, status) ~ x + arm", data[data.arm != "c"])
    np.testing.assert_allclose(fit.coef()[:2], without.coef(), atol=1e-5)


def test_a_term_that_is_constant_within_strata_has_no_estimate(data):
    with pytest.warns(UserWarning, match="site cannot be estimated"):
        fit = sl.coxph("Surv(time, status) ~ x + site + strata(site)", data)
    assert fit.coef().isna().tolist() == [False, True]


@pytest.mark.parametrize("type", ["link", "response"])
def test_the_slope_of_a_plain_column_equals_that_of_the_same_column_transformed(data, type):
    fits = [sl.coxph(f"Surv(time, status) ~ {x} + w + arm + strata(site)", data) for x in ("x", "I(2 * x)")]
    plain, transformed = (fit.avg_slopes(type=type).table[["estimate", "std_error"]] for fit in fits)
    np.testing.assert_allclose(plain, transformed, rtol=1e-5)
    multiplier = fits[0].predict(type="risk", reference="sample").mean() if type == "response" else 1
    assert plain["estimate"].iloc[0] == pytest.approx(fits[0].coef()["x"] * multiplier)


def test_every_coding_of_the_status_gives_one_fit(data):
    data["outcome"] = data.status.map({0: "alive", 1: "dead"})
    expected = sl.coxph("Surv(time, status) ~ x", data).coef()
    for status, event in [("status + 1", "2"), ("outcome == 'dead'", "TRUE")]:
        fit = sl.coxph(f"Surv(time, {status}) ~ x", data)
        np.testing.assert_allclose(fit.coef(), expected)
        assert f" is {event}." in str(fit.summary())


@pytest.mark.parametrize("right", ["x + arm", "x + strata(site) + offset(w)", "x + cluster(site)"])
def test_a_loaded_model_gives_the_same_predictions_and_curves(data, right, tmp_path):
    fit = sl.coxph(f"Surv(time, status) ~ {right}", data)
    fit.save(tmp_path / "cox.sl")
    loaded, new = sl.load(tmp_path / "cox.sl"), data[:5]
    for kind in ("lp", "risk", "expected", "survival"):
        pd.testing.assert_series_equal(loaded.predict(new, type=kind), fit.predict(new, type=kind))
    pd.testing.assert_frame_equal(loaded.survfit(new).tidy(), fit.survfit(new).tidy())
    pd.testing.assert_frame_equal(loaded.tidy(), fit.tidy())


@pytest.mark.parametrize(
    ("formula", "options", "error", "message"),
    [
        ("time ~ x", {}, FormulaError, "needs times to an event"),
        ("Surv(time, site) ~ x", {}, DataError, r"status is not 0 or 1 in \d+ rows, such as 2"),
        ("Surv(time, arm) ~ x", {}, TermError, "no competing risks"),
        ("Surv(day, status) ~ x", {}, TermError, "its times are dates"),
        ("Surv(time, entry, status) ~ x", {}, DataError, "stop is not after its start in 120 rows"),
        ("Surv(time, status, type = 'left') ~ x", {}, DataError, "Use survreg"),
        ("Surv(time, status, type = 'mstate') ~ x", {}, TermError, "no multi-state"),
        ("Surv(time, status, type = 'counting') ~ x", {}, TermError, "takes 3 columns"),
        ("Surv(time, 0 * status) ~ x", {}, DataError, "has no events"),
        ("Surv(time, status) ~ x + frailty(site)", {}, FormulaError, "random effect"),
        ("Surv(time, status) ~ tt(x)", {}, FormulaError, "time transform"),
        ("Surv(time, status) ~ pspline(x)", {}, FormulaError, "penalised spline"),
        ("Surv(time, status) ~ x + strata(site, sep = 1)", {}, TermError, "no settings"),
        ("Surv(time, status) ~ x + cluster(site)", {"cluster": "arm"}, FormulaError, "given twice"),
        ("Surv(time, status) ~ x", {"cluster": "site", "robust": False}, ValueError, "Leave one out"),
        ("Surv(time, status) ~ x + arm", {"cluster": "site"}, DataError, "3 clusters and 3 coefficients"),
        ("Surv(time, status) ~ x", {"ties": "exact", "weights": "w"}, ValueError, "takes no weights"),
        ("Surv(time, status) ~ x", {"ties": "exact", "robust": True}, ValueError, "no robust errors"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused_with_the_reason(data, formula, options, error, message):
    data["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(data.time, "D")
    with pytest.raises(error, match=message):
        sl.coxph(formula, data, **options)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit, data: fit.predict(data.assign(site=7)), "no baseline for 'site=7'"),
        (lambda fit, data: fit.predict(type="expected", se_fit=True), "no standard errors"),
        (lambda fit, data: fit.survfit(data[:2].assign(x=[1, np.nan])), "1 row with no prediction"),
        (lambda fit, data: fit.update(robust=True).anova(), "has robust errors"),
        (lambda fit, data: fit.update(robust=True).summary(cluster="arm"), "robust already"),
        (lambda fit, data: fit.update(ties="exact").residuals("score"), "no share for each row"),
        (lambda fit, data: fit.update("Surv(time - 1, status) ~ x").cox_zph("log"), "needs positive times"),
        (lambda fit, data: fit.update("Surv(0 * time, status) ~ x").cox_zph(), "at one time"),
        (lambda fit, data: fit.update(". ~ 1").cox_zph(), "no coefficients to test"),
        (lambda fit, data: fit.update(". ~ 1").plot(), "no coefficients to draw"),
        (lambda fit, data: sl.clogit("site ~ x", data), "response of 0 and 1"),
        (lambda fit, data: sl.clogit("status ~ x + strata(site)", data).survfit(), "no times"),
    ],
)
def test_what_a_fit_cannot_answer_is_refused_with_the_reason(data, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(sl.coxph("Surv(time, status) ~ x + strata(site)", data), data)


def test_an_exact_likelihood_that_would_take_too_long_is_refused():
    with pytest.raises(DataError, match="would take too long"):
        sl.clogit("status ~ x", patients(100_000))
