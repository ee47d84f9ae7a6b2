import numpy as np
import pandas as pd
import pytest
from scipy import stats

import statlearn as sl
from statlearn.models import Submodels
from statlearn.models.regression.regression_submodels import GlmSubmodels


def test_a_profile_end_raises_the_deviance_by_the_chi_squared_quantile(mixed):
    fit = sl.glm("event ~ x + g", mixed, "binomial", "probit")
    interval = fit.confint("x")
    for end in interval.iloc[0]:
        held = sl.glm("event ~ g", mixed, "binomial", "probit", offset=end * mixed.x)
        assert held.deviance() - fit.deviance() == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-5)
    assert (interval.columns.name, fit.confint(method="wald").columns.name) == ("profile", "Wald")


def test_a_profile_with_no_end_is_infinite(mixed):
    with pytest.warns(sl.StatlearnWarning, match="firth"):
        fit = sl.glm("I(event == 'yes' | g == 'c') ~ g", mixed, "binomial")
    with pytest.warns(sl.StatlearnWarning, match="gc never falls"):
        lower, upper = fit.confint("gc").iloc[0]
    assert 0 < lower < 5 and upper == np.inf


def plain_profile(fit, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(GlmSubmodels, "quick_profile", Submodels.quick_profile)
        return fit.confint()


def count_refits(monkeypatch):
    calls, held = [], GlmSubmodels.held
    monkeypatch.setattr(GlmSubmodels, "held", lambda *arguments: calls.append(1) or held(*arguments))
    return calls


@pytest.mark.parametrize("outlier", [3, 40, 1e6])
@pytest.mark.parametrize(
    ("response", "family", "link"),
    [
        ("event", "binomial", "logit"),
        ("event", "binomial", "probit"),
        ("event", "binomial", "cloglog"),
        ("visits", "poisson", "log"),
        ("visits", "quasipoisson", "log"),
        ("w", "Gamma", "log"),
    ],
)
def test_batched_profiles_equal_refits_beside_an_outlier_and_a_rare_level(
    mixed, response, family, link, outlier, monkeypatch
):
    data = mixed.copy()
    data.iloc[0, [data.columns.get_loc(name) for name in ("x", "event")]] = outlier, "yes"
    data.loc[data.index[1:4], ["g", "event", "visits"]] = [["rare", "yes", 1], ["rare", "no", 0], ["rare", "no", 0]]
    fit = sl.glm(f"{response} ~ x + z + g", data, family, link, weights="w", offset="w / 9")
    plain = plain_profile(fit, monkeypatch)
    widths = np.ptp(plain.to_numpy(), axis=1, keepdims=True)
    np.testing.assert_allclose((fit.confint() - plain) / widths, 0, atol=1e-5)


def test_the_profiles_of_many_columns_need_no_refit(monkeypatch):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(1500, 60))).add_prefix("x")
    fit = sl.glm("y ~ .", data.assign(y=data.x0 + rng.logistic(size=1500) > 0), "binomial")
    refits = count_refits(monkeypatch)
    assert fit.confint().notna().all(axis=None) and not refits
    with monkeypatch.context() as patch:
        patch.setattr(GlmSubmodels, "quick_profile", Submodels.quick_profile)
        plain = fit.confint("x0")
    assert refits
    pd.testing.assert_frame_equal(fit.confint("x0"), plain)


@pytest.mark.parametrize("method", ["glm.fit", "firth"])
def test_a_slopes_profile_does_not_depend_on_the_origin(mixed, method):
    near, far = (
        sl.glm("event ~ x + g", mixed.assign(x=mixed.x + origin), "binomial", method=method).confint(["x", "gb"])
        for origin in (0, 1e6)
    )
    pd.testing.assert_frame_equal(near, far, rtol=1e-4)


def test_a_loaded_glm_is_sent_to_walds_intervals(mixed, tmp_path):
    fit = sl.glm("event ~ x", mixed, "binomial")
    loaded = sl.load(fit.save(tmp_path / "m"))
    with pytest.raises(ValueError, match='method="wald"'):
        loaded.confint()
    pd.testing.assert_frame_equal(loaded.confint(method="wald"), fit.confint(method="wald"))
