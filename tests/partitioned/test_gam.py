"""A gam on Dask has the knots, constraints and smoothness that it has in memory."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.partitioned import sorted_ranges
from statlearn.partitioned.partitions import Partitions

pytestmark = pytest.mark.usefixtures("without_threads")


def assert_same_gam(spread, held, data):
    np.testing.assert_allclose(spread.gcv_ubre, held.gcv_ubre, rtol=1e-8)
    pd.testing.assert_frame_equal(spread.glance(), held.glance(), rtol=1e-6)
    pd.testing.assert_frame_equal(spread.anova().table, held.anova().table, rtol=1e-4, atol=1e-6)
    is_finite = held.sp < 1e4  # beyond that the criterion is flat
    pd.testing.assert_series_equal(spread.sp[is_finite], held.sp[is_finite], rtol=1e-3)
    pd.testing.assert_frame_equal(spread.predict(data, se_fit=True), held.predict(data, se_fit=True), atol=1e-6)
    assert spread.caveats() == held.caveats()


@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("s(x) + s(z, bs = 'cr') + g", {"weights": "w", "offset": "u"}),
        ("s(x, bs = 'ps') + s(u, bs = 'cc', k = 6) + s(g, bs = 're')", {"method": "REML", "knots": {"u": [0, 1]}}),
        ("te(x, z, k = 4) + ti(x, u, bs = 'tp', k = 3)", {"method": "ML", "subset": "k > min(k)"}),
        ("s(x, z, k = 12) + s(u, bs = 're')", {}),
        ("g + s(x, by = g, k = 5) + s(u, by = w, bs = 'cs', k = 4)", {"select": True, "method": "REML"}),
        ("0 + s(log(x), m = 3, k = 7)", {}),
        ("poly(u, 2) + x + s(I(x - mean(x)), k = 5, fx = TRUE)", {}),
    ],
)
def test_the_usual_smooths(awkward, spread_out, right, options):
    spread, held = (sl.gam(f"y ~ {right}", data, **options) for data in (spread_out(awkward), awkward))
    assert_same_gam(spread, held, awkward)


@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("sold", {"family": "binomial", "weights": "w"}),
        ("cbind(count, w)", {"family": "binomial", "link": "probit", "method": "REML"}),
        ("count", {"family": "poisson", "offset": "(z - 1e6) / 3", "method": "ML"}),
        ("count", {"family": "quasipoisson", "weights": "share"}),
        ("count", {"family": "nb"}),
        ("count", {"family": sl.tweedie(1.4), "method": "REML"}),
        ("cost", {"family": "Gamma", "link": "log", "method": "REML", "weights": "share"}),
        ("cost", {"family": "inverse.gaussian", "link": "log"}),
        ("I(y + 1e7)", {"scale": 2, "weights": "w"}),
    ],
)
def test_the_families(awkward, spread_out, response, options):
    formula = f"{response} ~ s(x, k = 6) + u"
    spread, held = (sl.gam(formula, data, **options) for data in (spread_out(awkward), awkward))
    assert_same_gam(spread, held, awkward)


def test_knots_and_checks_draw_the_same_values_from_many_rows(spread_out, monkeypatch):
    monkeypatch.setattr(sorted_ranges, "KEYS_IN_A_RANGE", 2500)
    monkeypatch.setattr(sorted_ranges, "RANGES_IN_A_PASS", 2)
    rng = np.random.default_rng(2)
    data = pd.DataFrame(rng.normal(size=(7000, 4)).round(3), columns=list("xuvt"))
    data["y"] = np.sin(6 * data["x"]) + data["u"] * data["v"] + np.abs(data["t"]) + rng.normal(size=len(data))
    formula = "y ~ s(x, k = 8) + s(u, v, k = 10) + s(t, bs = 'cr')"
    spread, held = sl.gam(formula, spread_out(data), method="REML"), sl.gam(formula, data, method="REML")
    assert_same_gam(spread, held, data[:50])
    assert "k looks too small for s(u,v)" in str(spread.summary())
    pd.testing.assert_frame_equal(spread.k_check().table, held.k_check().table, rtol=1e-5)


def test_a_grid_about_zero_has_mgcvs_knots_however_it_is_partitioned():
    u, v = (own.ravel() for own in np.meshgrid(*[np.linspace(-1.3, 1.3, 49)] * 2))
    y = np.sin(2 * u) * np.cos(v) + np.random.default_rng(0).normal(size=len(u)) / 3
    data = pd.DataFrame({"u": u, "v": v, "y": y}).sample(frac=1, random_state=1).reset_index(drop=True)
    for rows in (data, dd.from_pandas(data, 7)):
        assert sl.gam("y ~ s(u, v, k = 12)", rows).gcv_ubre == pytest.approx(0.113489544107, rel=1e-8)


@pytest.mark.parametrize("formula", ["I(g == 'a') ~ s(u, k = 4) + I(x > 2)", "I(x > 1.5) ~ s(x, k = 4, fx = TRUE)"])
def test_separation_is_told_of(awkward, spread_out, formula):
    with pytest.warns(sl.StatlearnWarning) as caught:
        sl.gam(formula, spread_out(awkward), "binomial")
        sl.gam(formula, awkward, "binomial")
    first, second = (str(warning.message) for warning in caught)
    assert first == second


def test_the_verbs_of_a_gam(awkward, spread_out, tmp_path):
    data = spread_out(awkward)
    spread, held = (sl.gam("y ~ g + s(x, by = g, k = 4) + s(z, k = 4)", own, method="REML") for own in (data, awkward))
    assert str(spread.summary()).split("\n\n")[1:] == str(held.summary()).split("\n\n")[1:]
    pd.testing.assert_frame_equal(spread.concurvity(), held.concurvity(), atol=1e-7)
    pd.testing.assert_frame_equal(spread.emmeans("g").table, held.emmeans("g").table, rtol=1e-4)
    np.testing.assert_allclose(spread.predict(data).compute(), held.predict(awkward), atol=1e-6)
    for copy in (sl.load(spread.save(tmp_path / "gam")), pickle.loads(pickle.dumps(spread))):
        assert_same_gam(copy, held, awkward)
    for ours, theirs in zip(spread.plot(), held.plot(), strict=True):
        np.testing.assert_allclose(ours.lines[-1].get_xydata(), theirs.lines[-1].get_xydata(), atol=1e-5)


def test_a_gam_is_tuned_with_knots_learned_in_each_fold(awkward, spread_out):
    spread, held = (
        sl.tune(sl.gam, "y ~ s(x, k = size, bs = 'cr')", data, {"size": [3, 7]}, folds=2)
        for data in (spread_out(awkward), awkward)
    )
    pd.testing.assert_frame_equal(spread.table, held.table, rtol=1e-5)


def test_what_comes_back_from_the_workers_does_not_grow_with_the_rows(spread_out, monkeypatch):
    sizes = []

    def recording(method):
        def recorded(*arguments, **options):
            sizes.append(len(pickle.dumps(found := method(*arguments, **options))))
            return found

        return recorded

    for name in ("pooled", "numbered", "exchanged"):
        monkeypatch.setattr(Partitions, name, recording(getattr(Partitions, name)))
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=200_000)})
    data["y"] = rng.random(len(data)) < 0.5 + np.sin(data["x"]) / 3
    assert sl.gam("y ~ s(x, k = 5)", spread_out(data), "binomial").score(loss="auc") > 0.6
    assert max(sizes) < len(data) / 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: sl.gam("y ~ s(x)", data).gam_check(), "does not hold them"),
        (lambda data: sl.gam("y ~ s(x)", data).plot(residuals=True), "does not hold them"),
        (lambda data: sl.gam("y ~ s(k)", data), "k has 4 distinct values"),
        (lambda data: sl.gam("y ~ s(g)", data), "g is text"),
        (lambda data: sl.gam("y ~ s(fold, bs = 're')", data), "holds whole numbers"),
        (lambda data: sl.gam("y ~ s(x, bs = 'ps')", data, knots={"x": [0, 2]}), "goes beyond"),
        (lambda data: sl.lm("y ~ s(x)", data), "gam"),
    ],
)
def test_what_a_gam_cannot_do_says_so(awkward, spread_out, call, message):
    with pytest.raises(ValueError, match=message):
        call(spread_out(awkward))
