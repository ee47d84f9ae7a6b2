import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import statlearn as sl

CARS = sl.dataset("auto")


def test_the_ends_are_the_ranks_of_each_folds_prediction_with_its_errors():
    data = CARS[:99].assign(weight=CARS.weight.mask(CARS.index == 3))
    fit, new = sl.lm("mpg ~ poly(horsepower, 2) + weight", data), CARS[200:205]
    found = sl.cv(fit, 4)
    means = {
        fold: fit.update(data=data.drop(rows.index)).predict(new) for fold, rows in found.folds.groupby(found.folds)
    }
    centres, errors = np.array([means[fold] for fold in found.folds]), (data.mpg - found.predictions).abs().dropna()
    lower, upper = (np.sort(centres + sign * errors.to_numpy()[:, None], axis=0) for sign in (-1, 1))
    assert_allclose(found.predict(new, level=0.8), np.array([fit.predict(new), lower[18], upper[79]]).T)


@pytest.mark.parametrize(
    "fitter", [lambda *given: sl.glmnet(*given, lambda_=0.05), lambda *given: sl.random_forest(*given, ntree=15)]
)
def test_intervals_cover_the_stated_share_under_skewed_errors(fitter):
    rng, covered = np.random.default_rng(2), []
    for _ in range(25):
        data = pd.DataFrame(rng.normal(size=(400, 8))).add_prefix("x")
        data["y"] = data.x0**2 + data.x1 + rng.exponential(size=400)
        ends = sl.cv(fitter("y ~ .", data[:100]), 5).predict(data[100:])
        covered.append(data.y[100:].between(ends.lwr, ends.upr).mean())
    assert 0.88 < np.mean(covered) < 0.95


def test_a_level_that_a_fold_lacks_has_no_interval():
    data = CARS.assign(g=np.where(CARS.index == 0, "rare", CARS.origin))
    with pytest.warns(sl.StatlearnWarning):
        found = sl.cv(sl.lm("mpg ~ g", data))
    with pytest.warns(sl.StatlearnWarning, match="NaN in 1 row"):
        assert found.predict(data[:2]).lwr.isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (sl.lm("mpg ~ year", CARS, weights="cylinders"), "all rows as alike"),
        (sl.lm("mpg ~ year", CARS, offset=CARS.origin.to_numpy()), "naming a column"),
        (sl.glm("mpg > 25 ~ year", CARS, "binomial"), "numeric response"),
        (sl.lm("mpg ~ weight", CARS[:15]), "needs 19 held-out rows, and there are 15"),
    ],
)
def test_intervals_that_would_not_hold_are_refused(fit, message):
    with pytest.raises(ValueError, match=message):
        sl.cv(fit, 3).predict(CARS[:2], level=0.95)
