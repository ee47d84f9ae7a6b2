import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.models.mixed.solver import cholesky, search
from statlearn.models.mixed.solver.cholesky import Cholesky, Pattern, fill_reducing_order
from statlearn.models.mixed.solver.estimation import solve
from tests.models.mixed.grouped_data import grouped


@pytest.mark.parametrize("dense_speed", [1e-3, 50, 1e9])
@pytest.mark.parametrize("seed", range(4))
def test_the_factor_solves_and_inverts_wherever_its_tail_starts(monkeypatch, dense_speed, seed):
    monkeypatch.setattr(cholesky, "_DENSE_SPEED", dense_speed)
    rng, size = np.random.default_rng(seed), 150
    half = rng.normal(size=(size, size)) * (rng.uniform(size=(size, size)) < 0.012) + np.eye(size)
    matrix = half @ half.T
    rows, columns = np.nonzero(np.tril(matrix))
    pattern = Pattern.of(rows, columns, fill_reducing_order(rows, columns, np.arange(1), size))
    found, whole = Cholesky.of_identity_plus(pattern, matrix[rows, columns]), matrix + np.eye(size)
    assert found.log_determinant == pytest.approx(np.linalg.slogdet(whole)[1])
    np.testing.assert_allclose(found.solve(whole[:3]), np.eye(size)[:3], atol=1e-12)
    np.testing.assert_allclose(found.inverse_entries(), np.linalg.inv(whole)[rows, columns], atol=1e-12)


@pytest.mark.parametrize(
    "fit",
    [
        lambda data: sl.lmer("y ~ x + (x | g) + (1 | h)", data, weights="w"),
        lambda data: sl.lmer("y ~ x + (x || g)", data, reml=False),
        lambda data: sl.glmer("count ~ x + (x | g) + (1 | h)", data, "poisson"),
        lambda data: sl.glmer("event ~ x + (1 | g) + (1 | h)", data, "binomial", "cloglog"),
        lambda data: sl.glmer("event ~ x + (1 | g)", data, "binomial", "probit", nagq=5),
    ],
)
def test_the_gradient_is_that_of_the_deviance(fit):
    best = solve(fit(grouped(1))._problem()).place
    place = best.moved(best.at + best.units)
    steps = 1e-4 * np.diag(best.units)
    rises = [place.moved(place.at + step).deviance - place.moved(place.at - step).deviance for step in steps]
    np.testing.assert_allclose(2 * steps @ place.gradient, rises, rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("reml", [True, False])
def test_the_likelihood_and_the_errors_of_predictions_are_those_of_dense_algebra(reml):
    data = grouped(2)
    fit = sl.lmer("y ~ x + (x | g) + (1 | g:h)", data, reml=reml, weights="w")
    table, x, y = fit.varcorr().table["vcov"].to_numpy(), fit.model_matrix().to_numpy(), data.y.to_numpy()
    same_g, same_h = (own.to_numpy()[:, None] == own.to_numpy() for own in (data.g, data.h))
    random = same_g * (table[0] * same_h + x @ table[[[1, 3], [3, 2]]] @ x.T)
    inverse = np.linalg.inv(random + np.diag(table[4] / data.w))
    information = x.T @ inverse @ x
    errors = y - x @ np.linalg.solve(information, x.T @ inverse @ y)
    deviance = errors @ inverse @ errors - np.linalg.slogdet(inverse)[1] + (len(y) - 2 * reml) * np.log(2 * np.pi)
    assert fit.deviance() == pytest.approx(deviance + reml * np.linalg.slogdet(information)[1], abs=1e-7)
    left = x - random @ inverse @ x
    variances = np.diag(random - random @ inverse @ random + left @ np.linalg.solve(information, left.T))
    np.testing.assert_allclose(fit.predict(data, se_fit=True)["se_fit"], np.sqrt(variances), rtol=1e-6)


def test_origins_and_units_change_nothing():
    data = grouped(3)
    moved = data.assign(x=1.7e9 + 1e4 * data.x, y=1e9 + 1e3 * data.y, w=data.w * 1e-9)
    fits = [sl.lmer("y ~ x + (x | g) + (1 | h)", own, weights="w") for own in (data, moved)]
    np.testing.assert_allclose((fits[1].fitted() - 1e9) / 1e3, fits[0].fitted(), atol=1e-5)
    pd.testing.assert_series_equal(*(fit.anova().table["DenDF"] for fit in fits), rtol=1e-3)
    counts = [sl.glmer("count ~ x + (x | g)", own, "poisson") for own in (data, moved)]
    np.testing.assert_allclose(counts[1].fitted(), counts[0].fitted(), rtol=1e-4)


def test_the_large_data_path_changes_nothing(monkeypatch):
    from tests.conftest import force_large_data_path

    data = grouped(4).assign(f=lambda own: np.where(own.index < 2, "rare", "common"))
    data.loc[5, "x"] = 300

    def fitted():
        return sl.lmer("y ~ x + f + (1 | g) + (1 | h)", data, weights="w").summary().coefficients

    expected = fitted()
    force_large_data_path(monkeypatch)
    monkeypatch.setattr("statlearn.design.design._DENSE_BLOCK_CELLS", 1)
    monkeypatch.setattr("statlearn.design.design._LEAST_DENSE_ROWS", 1)
    pd.testing.assert_frame_equal(fitted(), expected, rtol=1e-5)


def test_a_search_from_zero_leaves_it_where_the_likelihood_rises():
    best = solve(sl.lmer("y ~ x + (x | g)", grouped(5))._problem()).place
    assert search.search(best.moved(0 * best.at), is_thorough=False).place.deviance == pytest.approx(best.deviance)


def test_a_search_that_stops_short_says_so(monkeypatch):
    monkeypatch.setattr(search, "_MOST_STEPS", 0)
    with pytest.warns(sl.StatlearnWarning, match="did not converge"):
        assert not sl.lmer("y ~ x + (x | g)", grouped(5)).converged


def test_many_nested_levels_need_no_dense_matrix():
    import tracemalloc

    rng = np.random.default_rng(6)
    inner = np.arange(60_000) // 2
    data = pd.DataFrame({"b": inner, "a": inner // 2})
    data["y"] = rng.normal(size=15_000)[data.a] + rng.normal(size=30_000)[data.b] + rng.normal(size=len(data))
    tracemalloc.start()
    fit = sl.lmer("y ~ (1 | a) + (1 | b)", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6  # 15,000 levels squared are 1,800 MB
    np.testing.assert_allclose(fit.varcorr().table["sdcor"], 1, atol=0.03)
