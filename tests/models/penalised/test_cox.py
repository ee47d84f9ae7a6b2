"""Penalised Cox models, against a gradient that is worked out one risk set at a time."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import statlearn as sl
from statlearn.models.penalised.solver import routes

FORMULA = "Surv(time, status) ~ x0 + x1 + x2 + g"

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def simulate(rows=150, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    times = rng.exponential(size=rows) * np.exp(0.5 * data["x1"] - data["x0"])
    data = data.assign(time=np.ceil(20 * times), status=(rng.random(rows) < 0.7) * 1, g=rng.choice(list("abc"), rows))
    start = np.floor(data["time"] * rng.random(rows) / 2)
    return data.assign(start=start, s=rng.choice(list("uv"), rows), w=rng.integers(0, 4, rows) / 2, o=rng.random(rows))


@pytest.fixture(params=[False, True], ids=["residuals", "gram"])
def route(request, monkeypatch):
    monkeypatch.setattr(routes, "uses_gram", lambda problem: request.param)


def efron_gradient(data, x, eta, weights, starts, strata):
    gradient, times = np.zeros(x.shape[1]), data["time"].to_numpy()
    is_event = (data["status"].to_numpy() == 1) & (weights > 0)
    for stratum, time in set(zip(strata[is_event], times[is_event], strict=True)):
        rows = (strata == stratum) & (starts < time) & (times >= time) & (weights > 0)
        dies, own = (is_event & (times == time))[rows], weights[rows]
        gradient += (own * dies) @ x[rows]
        for gone in np.arange(dies.sum()) / dies.sum():
            gradient -= own[dies].mean() * softmax(eta[rows] + np.log(own * (1 - gone * dies))) @ x[rows]
    return gradient / weights.sum()


def assert_optimal(fit, data, is_full=False, tolerance=2e-5):
    """`is_full` says that the fit has the data's weights, offset, starts and strata."""
    x, ones = fit.model_matrix().to_numpy()[:, 1:], np.ones(len(data))
    x = x - np.median(x, axis=0)
    weights, offset, starts, strata = data[["w", "o", "start", "s"]].to_numpy().T if is_full else (ones, 0, -ones, ones)
    weights, offset = np.asarray(weights, float), np.asarray(offset, float)
    sds = np.sqrt(np.cov(x.T, aweights=weights, ddof=0).diagonal())
    for strength in fit.lambda_[::6]:
        beta = fit.coef(strength).to_numpy()
        slopes = efron_gradient(data, x, x @ beta + offset, weights, starts, strata) / sds
        slopes -= strength * (1 - fit.alpha) * beta * sds
        lasso = strength * fit.alpha
        misses = np.where(beta == 0, np.abs(slopes) - lasso, np.abs(slopes - lasso * np.sign(beta)))
        assert misses.max() < tolerance * (1 + np.sqrt(strength))


@pytest.mark.parametrize("alpha", [1, 0.5, 0])
def test_a_path_with_weights_offsets_strata_and_late_entry_is_optimal(route, alpha):
    data, formula = simulate(), "Surv(start, time, status) ~ x0 + x1 + x2 + g + strata(s)"
    assert_optimal(sl.glmnet(formula, data, "cox", alpha=alpha, weights="w", offset="o"), data, is_full=True)


@pytest.mark.parametrize("alpha", [1, 0.3, 0])
def test_a_path_with_more_columns_than_rows_is_optimal(alpha):
    data = simulate(50, 120)
    assert_optimal(sl.glmnet("Surv(time, status) ~ . - start - s - w - o", data, "cox", alpha=alpha), data)


@pytest.mark.parametrize("size", [1e3, 1e7, -1e7])
@pytest.mark.parametrize("time", [0.5, 10, 1e4])
def test_a_path_beside_an_outlier_is_optimal(route, size, time):
    data = simulate()
    data.loc[0, ["x0", "time", "status"]] = size, time, 1
    assert_optimal(sl.glmnet(FORMULA, data, "cox"), data)


def test_an_outlier_that_has_the_first_event_changes_no_unpenalised_coefficient(route):
    data = simulate()
    data.loc[0, ["x0", "time", "status"]] = 1e6, 0.5, 1
    with_it, without = (sl.glmnet(FORMULA, rows, "cox", lambda_=0).coef() for rows in (data, data[1:]))
    np.testing.assert_allclose(with_it, without, atol=1e-4)


def test_large_origins_change_neither_coefficients_nor_losses(route):
    data = simulate()
    moved = data.assign(x0=data["x0"] + 1e8, o=data["o"] + 1e4, x1=data["x1"] - 1e6)
    fits = [sl.cv_glmnet(FORMULA + " + strata(s)", rows, "cox", offset="o", folds=3) for rows in (data, moved)]
    np.testing.assert_allclose(fits[0].coef("lambda.min"), fits[1].coef("lambda.min"), atol=1e-5)
    np.testing.assert_allclose(fits[0].cvm, fits[1].cvm, rtol=1e-4)
    assert fits[0].score(data) == pytest.approx(fits[1].score(moved), rel=1e-5)


def test_a_rare_level_without_events_is_finite_only_under_a_penalty(route):
    data = simulate()
    data.loc[:2, ["g", "status", "time"]] = "rare", 0, 30
    assert_optimal(sl.glmnet(FORMULA, data, "cox"), data)
    for options in ({"lambda_": 0}, {"penalty_factor": {"g": 0}}, {"relax": True}):
        with pytest.warns(UserWarning, match="separated: g can tell"):
            sl.glmnet(FORMULA, data, "cox", **options)


def test_a_reference_level_without_events_is_named_too(route):
    data = simulate()
    data.loc[:2, ["g", "status", "time"]] = "Rare", 0, 30
    with pytest.warns(UserWarning, match="separated: g can tell"):
        sl.glmnet(FORMULA, data, "cox", lambda_=0)


def test_a_column_that_is_constant_within_strata_gets_no_coefficient(route):
    data = simulate().assign(z=lambda rows: 0.3 * (rows["s"] == "u"))
    assert sl.glmnet(FORMULA + " + z + strata(s)", data, "cox", lambda_=0).coef()["z"] == 0


def test_a_relaxed_fit_is_the_unpenalised_fit_of_its_columns(route):
    data = simulate()
    relaxed = (fit := sl.glmnet(FORMULA, data, "cox", relax=True)).coef(fit.lambda_[12], gamma=0)
    plain = sl.glmnet("Surv(time, status) ~ x0 + x1", data, "cox", lambda_=0).coef()
    pd.testing.assert_series_equal(relaxed[relaxed != 0], plain, atol=1e-6)


@pytest.mark.parametrize("standardize", [True, False])
def test_a_group_has_a_gradient_as_long_as_its_penalty(route, standardize):
    data, ones = simulate(), np.ones(150)
    fit = sl.glmnet(FORMULA, data, "cox", group=True, standardize=standardize, lambda_=0.005)
    x = fit.model_matrix().to_numpy()[:, 1:]
    gradient = efron_gradient(data, x, x @ fit.coef().to_numpy(), ones, -ones, ones)[3:]
    metric = np.cov(x[:, 3:].T, ddof=0) if standardize else np.eye(2)
    assert gradient @ np.linalg.solve(metric, gradient) == pytest.approx(2 * 0.005**2, rel=1e-2)


def test_both_routes_give_one_curve_though_a_fold_holds_out_an_outlier(monkeypatch):
    data, curves = simulate(400), []
    data.loc[0, ["x0", "time", "status"]] = 1e5, 0.5, 1
    for is_gram in (False, True):
        monkeypatch.setattr(routes, "uses_gram", lambda problem, is_gram=is_gram: is_gram)
        curves.append(sl.cv_glmnet(FORMULA, data, "cox", folds=4, lambda_=[0.1, 0.01, 1e-5], thresh=1e-10).cvm)
    np.testing.assert_allclose(*curves, rtol=1e-5)


@pytest.mark.parametrize("loss", ["brier", "concordance", "partial_likelihood"])
def test_the_loss_at_one_lambda_is_that_of_cv_on_its_default_folds(loss):
    data, formula = simulate(), "Surv(time, status) ~ poly(x0, 2) + x1 + strata(s)"
    options = {"lambda_": 0.05, "weights": "w + 1", "offset": "o", "thresh": 1e-12}
    inside = sl.cv_glmnet(formula, data, "cox", loss=loss, folds=4, **options)
    outside = sl.cv(sl.glmnet(formula, data, "cox", **options), loss=loss, folds=4)
    assert inside.cvm[0] == pytest.approx(outside.estimate, rel=1e-5)


@pytest.mark.parametrize("formula", [FORMULA, FORMULA + " + strata(s)"])
def test_a_saved_fit_predicts_and_scores_as_before(formula, tmp_path):
    data = simulate()
    for fit in (sl.cv_glmnet(formula, data, "cox", folds=3), sl.glmnet(formula, data, "cox", lambda_=0.02)):
        loaded = sl.load(fit.save(tmp_path / "fit.statlearn"))
        assert loaded.score(data, "brier") == fit.score(data, "brier")
        assert str(loaded.summary()) == str(fit.summary())
    path = sl.glmnet(formula, data, "cox")
    pd.testing.assert_frame_equal(sl.load(path.save(tmp_path / "path.statlearn")).predict(data), path.predict(data))


def test_what_cannot_be_done_is_refused():
    data = simulate()
    fit = sl.cv_glmnet(FORMULA, data, "cox", folds=3)
    refusals = {
        'family="cox"': lambda: sl.glmnet(FORMULA, data),
        "needs times to an event": lambda: sl.cv_glmnet("time ~ x0 + x1", data, "cox"),
        "has no event, so": lambda: sl.glmnet(FORMULA, data.assign(status=0), "cox"),
        "no event once": lambda: sl.cv_glmnet(FORMULA, data, "cox", folds="status"),
        "'deviance'": lambda: sl.cv_glmnet(FORMULA, data, "cox", loss="mse"),
        "'link'": lambda: fit.predict(type="class"),
        "Sample splitting": fit.inference,
        "relative risks": fit.residuals,
    }
    for words, call in refusals.items():
        with pytest.raises(ValueError, match=words):
            call()


@pytest.mark.parametrize("fitter", [sl.glmnet, sl.cv_glmnet])
def test_a_dask_frame_is_refused(fitter):
    dd = pytest.importorskip("dask.dataframe")
    with pytest.raises(ValueError, match="risk set reaches across"):
        fitter(FORMULA, dd.from_pandas(simulate(), 2), "cox")
