"""Scores and ROC curves of rows on Dask are those of the rows in memory."""

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.partitioned import ranking

pytestmark = pytest.mark.usefixtures("without_threads", "many_ranges")


@pytest.mark.parametrize(
    ("formula", "weights"),
    [
        ("sold ~ x + z", None),
        ("sold ~ g + poly(k, 2)", "w"),
        ("sold ~ g + k + offset(x / 3)", "share"),
        ("sold ~ 1", "0.5 + 0 * x"),
        ("cbind(count, w) ~ g * k", None),
        ("cbind(count, w) ~ x", "share"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*not a whole count")
def test_a_fit_has_the_same_roc_curve(awkward, spread_out, formula, weights):
    spread, held = (sl.glm(formula, data, "binomial", weights=weights) for data in (spread_out(awkward), awkward))
    ours, theirs = spread.roc(), held.roc()
    assert (ours.auc, ours.se) == pytest.approx((theirs.auc, theirs.se), rel=1e-12, abs=1e-15)
    assert spread.score(loss="auc") == pytest.approx(theirs.auc, rel=1e-12)
    assert str(ours) == str(theirs)
    pd.testing.assert_frame_equal(ours.table, theirs.table, rtol=1e-6)
    assert ours.best_threshold().sensitivity == pytest.approx(theirs.best_threshold().sensitivity)


def test_equal_rows_tie_however_their_predictions_round(awkward, spread_out):
    data = awkward.dropna()
    fit = sl.glm("sold ~ g * k + poly(fold, 2)", data, "binomial")
    p = fit.fitted().groupby([data["g"], data["k"], data["fold"]]).transform("first").to_numpy()
    gaps = p[data["sold"] == "yes", None] - p[data["sold"] == "no"]
    for rows in (data, spread_out(data)):
        assert fit.score(rows, "auc") == pytest.approx(np.mean((np.sign(gaps) + 1) / 2), rel=1e-13)
        assert len(fit.roc(rows).table) == len(np.unique(p)) + 1


@pytest.mark.parametrize(
    ("fit", "loss"),
    [
        (lambda data: sl.lm("y ~ ns(x, 3) + g + z", data, weights="w"), "rmse"),
        (lambda data: sl.glm("cost ~ z", data, "Gamma", "log", offset="log(x)"), "log_loss"),
        (lambda data: sl.glm("sold ~ x + g", data, "binomial"), sl.cost(false_negative=3, false_positive=1)),
        (lambda data: sl.gam("sold ~ s(x) + g", data, "binomial"), "auc"),
        (lambda data: sl.multinom("g ~ x", data), None),
        (lambda data: sl.rq("y ~ z", data, tau=0.8), None),
        (lambda data: sl.lm("y ~ z", data), lambda y, mu: np.abs(y - mu) ** 1.5),
    ],
)
def test_any_model_scores_a_dask_frame_and_counts_the_rows_left_out(awkward, spread_out, fit, loss):
    model = fit(awkward)
    with pytest.warns(sl.StatlearnWarning, match="leaves out") as caught:
        assert model.score(spread_out(awkward), loss) == pytest.approx(model.score(awkward, loss), rel=1e-10)
    first, second = (str(warning.message) for warning in caught)
    assert first == second


def test_one_class_is_set_against_the_rest(awkward, spread_out):
    data = awkward.dropna()
    fit = sl.multinom("g ~ x", data)
    assert str(fit.roc(spread_out(data), event="b")) == str(fit.roc(data, event="b"))
    with pytest.raises(ValueError, match="pass event="):
        fit.roc(spread_out(data))


def test_rows_of_one_class_have_no_auc(awkward, spread_out):
    with pytest.warns(sl.StatlearnWarning, match="one class only"):
        assert np.isnan(sl.glm("sold ~ x", awkward, "binomial").roc(spread_out(awkward.query("sold == 'no'"))).auc)


def test_a_long_curve_keeps_some_exact_points_and_its_whole_area(awkward, spread_out, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_THRESHOLDS", 40)
    fit = sl.glm("sold ~ x + u", awkward, "binomial")
    ours, theirs = fit.roc(spread_out(awkward)), fit.roc(awkward)
    assert (ours.auc, ours.se) == pytest.approx((theirs.auc, theirs.se), rel=1e-12)
    assert 30 < len(ours.table) <= 41
    places = theirs.table["threshold"].searchsorted(ours.table["threshold"] - 1e-12)
    np.testing.assert_allclose(ours.table, theirs.table.iloc[places], atol=1e-12)
    assert "of the 600 thresholds" in str(ours)
    with pytest.raises(ValueError, match="every threshold"):
        ours.best_threshold()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit, data: fit.roc().test(fit.roc()), "does not hold them"),
        (lambda fit, data: fit.score(data[["sold"]]), "no column 'x'"),
        (lambda fit, data: fit.score(data[data["x"] < 0]), "No row of the data"),
        (lambda fit, data: fit.score(loss=lambda y, p: np.abs(y - p).max()), "loss for each row"),
    ],
)
def test_what_cannot_be_scored_says_so(awkward, spread_out, call, message):
    data = spread_out(awkward)
    with pytest.raises(ValueError, match=message):
        call(sl.glm("sold ~ x", data, "binomial"), data)
