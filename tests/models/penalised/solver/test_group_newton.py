import numpy as np
import pytest

import statlearn as sl
from tests.models.penalised.simulated import (
    FAMILIES,
    ordinary,
)


@pytest.mark.parametrize("rows", [300, 16_000])
@pytest.mark.parametrize("intercept", ["0", "1"])
@pytest.mark.parametrize("family", FAMILIES)
def test_groups_of_unscaled_columns_far_from_zero_meet_the_optimality_conditions(family, intercept, rows):
    data = ordinary(family, np.random.default_rng(1), rows).assign(u=lambda d: 50 + 3 * d.a, v=lambda d: 1000 + d.b)
    formula = f"y ~ {intercept} + g + poly(u, 2, raw=TRUE) + cbind(v, c)"
    fit = sl.glmnet(formula, data, family, group=True, standardize=False, lambda_=[0.1, 0.003])
    x, y, terms = fit.model_matrix().to_numpy(), fit._problem.problem.y.T, fit.blueprint.assign
    if intercept == "1":
        x = x - x.mean(axis=0)
    for s in fit.lambda_:
        scores = x.T @ (y - fit.predict(s=s, type="response").to_numpy().reshape(y.shape)) / rows
        beta = fit.coef(s).to_numpy().reshape(scores.shape)
        for term in set(terms) - {0}:
            bound = s * np.sqrt(np.sum(terms == term))
            for own, score in zip(beta[terms == term].T, scores[terms == term].T, strict=True):
                if own.any():
                    gaps = score - bound * own / np.linalg.norm(own)
                    assert np.abs(gaps / x[:, terms == term].std(axis=0)).max() < 1e-3
                else:
                    assert np.linalg.norm(score) < 1.01 * bound


def test_without_an_intercept_a_vanishing_group_penalty_gives_least_squares(cars):
    formula = "mpg ~ 0 + factor(origin) + poly(weight, 2, raw=TRUE) + year"
    fit = sl.glmnet(formula, cars, group=True, standardize=False, lambda_=1e-9)
    np.testing.assert_allclose(fit.coef(), sl.lm(formula, cars).coef(), rtol=1e-3)
