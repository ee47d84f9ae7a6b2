import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import statlearn as sl

pytestmark = pytest.mark.filterwarnings("ignore:At tau")
CARS = sl.dataset("auto")


def awkward(kind, rows=3001):
    rng = np.random.default_rng(4)
    x, g = rng.normal(size=rows), rng.choice(list("abcd"), rows, p=[0.6, 0.39, 0.008, 0.002])
    data = pd.DataFrame({"x": x, "g": g, "y": x + 30 * (g == "d") + np.exp(x / 2) * rng.normal(size=rows), "w": 1.0})
    changes = {
        "plain": {},
        "outliers": {"y": data.y + rng.standard_cauchy(rows) ** 3, "x": np.where(np.arange(rows) < 2, 1e4, x)},
        "ties": {"y": data.y.round(), "x": x.round()},
        "origin": {"y": data.y + 1e7, "x": x + 1e5},
        "weights": {"w": rng.lognormal(0, 2, rows) * (rng.uniform(size=rows) > 0.1)},
    }
    return data.assign(**changes[kind])


@pytest.mark.parametrize("tau", [0.02, 0.5, 0.85])
@pytest.mark.parametrize("kind", ["plain", "outliers", "ties", "origin", "weights"])
def test_the_rows_near_the_quantile_give_the_minimum_of_the_whole_programme(kind, tau):
    data = awkward(kind)
    fit = sl.rq("y ~ x + g", data, tau, weights="w")
    x = sl.model_matrix("y ~ scale(x) + g", data).mul(data.w, axis=0)
    y = (data.y - data.y.median()) * data.w
    whole = linprog(-y, A_eq=x.T, b_eq=np.zeros(5), bounds=(tau - 1, tau))
    assert fit.deviance() == pytest.approx(-whole.fun, rel=1e-9, abs=1e-5)
    assert (data.w * fit.residuals() * (tau - (fit.residuals() < 0))).sum() == pytest.approx(fit.deviance())


def test_a_median_of_an_even_count_says_that_it_is_not_unique():
    assert sl.rq("y ~ 1", {"y": [1.0, 2, 4, 8, 9]}).warnings == ()
    assert "may fit equally well" in sl.rq("y ~ 1", {"y": [1.0, 2, 4, 8]}).warnings[0]


def test_several_quantiles_are_the_single_fits():
    fits, one = sl.rq("mpg ~ log(weight)", CARS, [0.75, 0.1]), sl.rq("mpg ~ log(weight)", CARS, 0.75)
    assert list(fits.coef()) == ["tau= 0.10", "tau= 0.75"]
    assert "tau= 0.75" in str(fits)
    assert_allclose(fits.predict(CARS[:3])["tau= 0.75"], one.fitted()[:3])
    assert sl.cv(fits[0.75]).estimate == sl.cv(one).estimate
    with pytest.raises(AttributeError, match=r"fit\[0.1\]"):
        fits.emmeans("weight")


def test_cross_validation_uses_the_pinball_loss_of_the_models_quantile():
    fit = sl.rq("mpg ~ log(weight)", CARS, 0.9)
    found = sl.cv(fit)
    errors = CARS.mpg - np.ravel(found.predictions)
    assert found.estimate == pytest.approx(np.maximum(0.9 * errors, -0.1 * errors).mean())
    assert sl.compare([sl.lm("mpg ~ log(weight)", CARS), fit]).best.tau == 0.9
    with pytest.raises(ValueError, match=r"one quantile.*0\.5, 0\.9"):
        sl.compare([fit, fit.update(tau=0.5)])


def test_a_response_that_is_nearly_all_ties_has_no_standard_errors():
    fit = sl.rq("y ~ 1", {"y": [0.0] * 95 + [1.0] * 6})
    assert fit.summary().table["Std. Error"].isna().all()
    assert "leave no standard errors" in str(fit.summary())


def test_the_shared_verbs_work():
    fit = sl.rq("mpg ~ log(weight) + factor(origin)", CARS)
    assert fit.emmeans("origin").pairs().tidy()["estimate"].iloc[0] == pytest.approx(-fit.coef()["factor(origin)2"])
    assert fit.avg_slopes("weight").tidy()["estimate"].item() == pytest.approx(
        (fit.coef().iloc[1] / CARS.weight).mean()
    )
    assert "Quantile" in str(sl.model_table([fit]))


@pytest.mark.parametrize("tau", [0, 1, 90, "0.5", [], [0.5, np.nan]])
def test_a_quantile_outside_zero_to_one_is_refused(tau):
    with pytest.raises(ValueError, match="between 0 and 1"):
        sl.rq("mpg ~ weight", CARS, tau)
