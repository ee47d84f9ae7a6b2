import numpy as np
import pytest

import statlearn as sl
from statlearn.models.penalised.solver import ridge_axes, routes

ROWS, COLUMNS = 480, 460


def square_data(case):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(ROWS, COLUMNS)) + rng.normal(size=(ROWS, 1))
    y = x[:, :5].sum(axis=1) + rng.normal(size=ROWS)
    if case == "large origins":
        x, y = x * 10.0 ** rng.integers(-1, 5, COLUMNS) + 1e7, y + 1e8
    elif case == "outliers":
        x[0, 0], x[1, 9] = 1e9, -1e7
    elif case == "rare and constant columns":
        x[:, 7], x[:, 8], x[:, 10] = np.arange(ROWS) == 4, 3, x[:, 11]
    return {"x": x, "y": y, "w": rng.integers(0, 3, ROWS), "o": rng.normal(size=ROWS)}


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("plain", {"weights": "w", "offset": "o", "penalty_factor": np.linspace(0.2, 3, COLUMNS)}),
        ("plain", {"lambda_": [100, 1, 0.1]}),
        ("large origins", {}),
        ("outliers", {}),
        ("rare and constant columns", {}),
    ],
)
def test_square_ridge_on_a_few_axes_is_ridge_on_all_the_columns(case, options, monkeypatch):
    found, search = [], ridge_axes._krylov_axes
    monkeypatch.setattr(ridge_axes, "_krylov_axes", lambda *given: found.append(search(*given)) or found[-1])
    settings = {"alpha": 0, "folds": 3, "nlambda": 8, "thresh": 1e-14} | options
    fit = sl.cv_glmnet("y ~ x", square_data(case), **settings)
    assert any(axes is not None for axes in found)
    monkeypatch.setattr(routes, "suits_rotation", lambda *_: False)
    plain = sl.cv_glmnet("y ~ x", square_data(case), **settings)
    np.testing.assert_allclose(fit.lambda_, plain.lambda_, rtol=1e-8)
    np.testing.assert_allclose(fit.cvm, plain.cvm, rtol=1e-5)
    np.testing.assert_allclose(fit.glmnet_fit.fitted(), plain.glmnet_fit.fitted(), rtol=1e-13, atol=1e-5)


def test_ridge_with_a_lambda_too_small_for_a_few_axes_is_still_exact():
    data = square_data("plain")
    x, y = data["x"] - data["x"].mean(axis=0), data["y"] - data["y"].mean()
    expected = np.linalg.solve(x.T @ x / ROWS + 1e-6 / y.std() * np.diag(x.var(axis=0)), x.T @ y / ROWS)
    np.testing.assert_allclose(sl.glmnet("y ~ x", data, alpha=0, lambda_=1e-6).coef()[1:], expected, atol=1e-4)
