import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import statlearn as sl
from tests.models.mixed.grouped_data import grouped

GROUPS, SIZE = 6, 8


def one_way(seed, spread):
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(GROUPS), SIZE)
    return pd.DataFrame({"g": g, "y": spread * rng.normal(size=GROUPS)[g] + rng.normal(size=len(g))})


def degrees_of_freedom(found, variance):
    multiple = (found["upr"] - found["fit"]) / np.sqrt(variance)
    return optimize.brentq(lambda df: stats.t.ppf(0.975, df) - multiple, 1, 1e6)


def test_a_prediction_interval_has_the_degrees_of_freedom_of_its_mean_squares():
    data = one_way(1, 1.0)
    fit, by_group = sl.lmer("y ~ (1 | g)", data), data.groupby("g")["y"]
    squares, dfs = np.array([SIZE * by_group.mean().var(), by_group.var().mean()]), [GROUPS - 1, GROUPS * (SIZE - 1)]
    shares = squares * [(1 + 1 / GROUPS) / SIZE, 1 - 1 / SIZE]
    new, known = fit.predict({"g": [99, 0]}, allow_new_levels=True, interval="prediction", se_fit=True).iloc
    assert degrees_of_freedom(new, shares.sum()) == pytest.approx(shares.sum() ** 2 / (shares**2 / dfs).sum(), rel=1e-3)
    assert degrees_of_freedom(known, known["se_fit"] ** 2 + squares[1]) == pytest.approx(dfs[1], rel=0.05)
    population = fit.predict({"g": [0]}, re_form="~0", interval="confidence", se_fit=True).iloc[0]
    assert degrees_of_freedom(population, population["se_fit"] ** 2) == pytest.approx(dfs[0], rel=1e-3)


@pytest.mark.filterwarnings("ignore:g has only", "ignore:The fit is singular")
@pytest.mark.parametrize("seed", range(6))
def test_a_profile_interval_ends_on_the_cutoff_however_flat_the_likelihood(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"g": np.arange(48) // 24, "h": np.arange(48) // 6})
    y = 4 * rng.normal(size=8)[data.h] + rng.normal(size=48)
    same = [data[name].to_numpy()[:, None] == data[name].to_numpy() for name in "gh"]
    fit = sl.lmer("y ~ (1 | g/h)", data.assign(y=y), reml=False)
    upper = fit.confint("sd_(Intercept)|g").iloc[0, 1]

    def deviance(at):
        covariance = upper**2 * same[0] + at[1] ** 2 * same[1] + at[2] ** 2 * np.eye(48)
        return np.linalg.slogdet(2 * np.pi * covariance)[1] + (y - at[0]) @ np.linalg.solve(covariance, y - at[0])

    assert optimize.minimize(deviance, [0, 4, 1]).fun + 2 * fit.loglik() == pytest.approx(3.8415, abs=1e-3)


def test_a_loaded_model_says_which_errors_it_has(tmp_path):
    data = grouped(1)
    loaded = sl.load(sl.lmer("y ~ x + (1 | g)", data).save(tmp_path / "model"))
    with pytest.raises(ValueError, match='re_form="~0"'):
        loaded.predict(data, se_fit=True)
    assert loaded.predict(data, re_form="~0", interval="confidence").notna().all(axis=None)
