import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.models.penalised.solver import routes
from tests.models.penalised.simulated import (
    simulated,
)


def test_rotated_ridge_equals_plain_ridge(monkeypatch):
    data, options = (
        simulated(30, 90),
        {"alpha": 0, "penalty_factor": {"x3": 4}, "thresh": 1e-14, "nlambda": 12, "folds": 3},
    )
    rotated = sl.cv_glmnet("y ~ .", data, **options)
    monkeypatch.setattr(routes, "suits_rotation", lambda *_: False)
    plain = sl.cv_glmnet("y ~ .", data, **options)
    np.testing.assert_allclose(rotated.lambda_, plain.lambda_)
    np.testing.assert_allclose(rotated.cvm, plain.cvm, rtol=1e-5)


def test_a_group_enters_whole_and_does_not_depend_on_its_coding(mixed, data_path):
    fit = sl.glmnet("y ~ x + g + ns(z, 3)", mixed, group=True, thresh=1e-14)
    for term in ("g", "ns"):
        inside = fit.coef().filter(regex=f"^{term}", axis=0) != 0
        assert (inside.all() == inside.any()).all()
        assert 0 < inside.all().sum() < len(fit.lambda_)
    recoded = sl.glmnet("y ~ x + relevel(factor(g), 'c') + ns(z, 3)", mixed, group=True, thresh=1e-14)
    pd.testing.assert_frame_equal(recoded.predict(mixed), fit.predict(mixed), atol=1e-6)


def test_one_group_is_its_least_squares_fit_shrunk(mixed):
    centred = sl.lm("y ~ g", mixed).fitted() - mixed.y.mean()
    shrink = 1 - 0.1 * np.sqrt(2) / centred.std(ddof=0)
    np.testing.assert_allclose(
        sl.glmnet("y ~ g", mixed, group=True, lambda_=0.1).predict(), mixed.y.mean() + shrink * centred
    )


@pytest.mark.parametrize("scale", [1e3, 1e6, 1e9])
def test_wide_ridge_keeps_small_columns_beside_a_huge_one(scale):
    data = simulated(20, 50)
    x, y = (data - data.mean()).drop(columns="y").to_numpy(), data.y.to_numpy()
    penalty = np.diag(np.append(scale**-2, np.ones(49))) * len(y) / y.std()
    fit = sl.glmnet("y ~ .", data.assign(x0=data.x0 * scale), alpha=0, lambda_=1, standardize=False, thresh=1e-14)
    np.testing.assert_allclose(fit.coef()[2:], np.linalg.solve(x.T @ x + penalty, x.T @ y)[1:], atol=1e-6)


def test_groups_without_an_intercept_or_a_penalty_give_least_squares(mixed):
    for formula, standardize in (("y ~ 0 + ns(x, 3) + z", True), ("y ~ 0 + g", False)):
        fit = sl.glmnet(formula, mixed, group=True, lambda_=0, standardize=standardize, thresh=1e-16)
        pd.testing.assert_series_equal(fit.coef(), sl.lm(formula, mixed).coef(), rtol=1e-6)
