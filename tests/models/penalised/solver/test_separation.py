import dask.dataframe as dd
import numpy as np
import pytest
from scipy.optimize import linprog

import statlearn as sl
from statlearn.base.errors import collected_warnings
from tests.models.penalised.simulated import (
    FOLDS,
    FORMULA,
    ordinary,
    planted,
)

SEPARABLE = ["binomial", "poisson", "multinomial"]
WITHOUT_A_PENALTY = [{"relax": True}, {"penalty_factor": {"rare": 0}}, {"lambda_": [0.1, 0]}]


def with_a_rare_level(family, is_separated, rows=300):
    """Its rows lack one outcome, or have it just once in each fold."""
    data = ordinary(family, np.random.default_rng(3), rows)
    data["rare"] = np.arange(rows) < rows // 8
    data.loc[data.rare, "y"] = data.y.clip(lower=1) if family != "poisson" else 0
    if not is_separated:
        data.loc[: FOLDS - 1, "y"] = 1 if family == "poisson" else 0
    return data


def warnings_of(fitter, *arguments, **options):
    with collected_warnings() as found:
        fitter(*arguments, **options)
    return found


def validated(*arguments, **options):
    return sl.cv_glmnet(*arguments, folds="fold", **options)


@pytest.mark.parametrize("fitter", [sl.glmnet, validated])
@pytest.mark.parametrize("options", WITHOUT_A_PENALTY, ids=str)
@pytest.mark.parametrize("family", SEPARABLE)
def test_a_term_that_separates_some_rows_is_named_and_one_that_nearly_does_is_not(family, options, fitter, data_path):
    found = warnings_of(fitter, "y ~ a + rare + g", with_a_rare_level(family, True), family, nlambda=20, **options)
    assert found and all("separated: rare can tell" in message for message in found)
    fitter("y ~ a + rare + g", with_a_rare_level(family, False), family, nlambda=20, **options)


@pytest.mark.parametrize("family", SEPARABLE)
def test_tall_data_and_dask_find_it_too(family):
    options = {"penalty_factor": {"rare": 0}, "lambda_": 0.1}
    for data in (with_a_rare_level(family, True, 16_000), dd.from_pandas(with_a_rare_level(family, True), 2)):
        with pytest.warns(sl.StatlearnWarning, match="separated: rare can tell"):
            sl.glmnet("y ~ a + rare", data, family, **options)


@pytest.mark.parametrize("place", [lambda data: data, lambda data: dd.from_pandas(data, 2)])
def test_a_fold_that_holds_out_the_only_exception_is_reported(place):
    data = with_a_rare_level("poisson", True)
    data.loc[0, "y"] = 1
    with pytest.warns(sl.StatlearnWarning, match="In 1 fold, the training rows are separated: rare"):
        validated("y ~ a + rare", place(data), "poisson", penalty_factor={"rare": 0}, lambda_=0.1)


@pytest.mark.parametrize("family", SEPARABLE)
def test_the_advice_ends_the_warning(family):
    data = with_a_rare_level(family, True)
    advice = [warnings_of(sl.glmnet, "y ~ a + rare", data, family, **options)[0] for options in WITHOUT_A_PENALTY]
    for message, words in zip(advice, ["relax=False", "penalty_factor above zero", "lambda above zero"], strict=True):
        assert words in message
    sl.glmnet("y ~ a + rare", data, family, relax=False, penalty_factor={"rare": 0.1}, lambda_=[0.1, 1e-4])


def test_a_limit_that_stops_the_coefficient_leaves_a_finite_solution():
    data = with_a_rare_level("binomial", True)
    sl.glmnet("y ~ a + rare", data, "binomial", lambda_=0, upper_limits={"rare": 30})
    with pytest.warns(sl.StatlearnWarning, match="separated: rare"):
        sl.glmnet("y ~ a + rare", data, "binomial", lambda_=0, lower_limits={"rare": 0})


def test_classes_that_overlap_in_two_rows_are_not_separated():
    x = np.linspace(-1, 1, 10_000)
    y = x > 0
    y[[4999, 5000]] = y[[5000, 4999]]
    assert sl.glmnet("y ~ x", {"x": x, "y": y}, "binomial", lambda_=0).dev_ratio[0] > 0.999


@pytest.mark.parametrize("fault", ["predictor", "two predictors", "origin", "scale", "weight"])
@pytest.mark.parametrize("family", SEPARABLE)
def test_outliers_and_odd_scales_neither_hide_nor_feign_it(family, fault):
    data = planted(fault, family, seed=4).assign(twin=lambda d: d.c, rare=lambda d: d.index >= 220)
    formula = f"{FORMULA} + twin + rare"
    sl.glmnet(formula, data, family, weights="w", lambda_=0)
    data.loc[data.rare, "y"] = 0
    with pytest.warns(sl.StatlearnWarning, match="separated: rare can"):
        sl.glmnet(formula, data, family, weights="w", lambda_=0)


def is_separated(x, y, family):
    """By one linear programme over all the rows."""
    if family == "multinomial":
        classes = np.eye(3)
        margins = np.array(
            [np.kron(classes[own] - other, row) for row, own in zip(x, y, strict=True) for other in classes]
        )
    else:
        margins = np.vstack([-x, x[y > 0]]) if family == "poisson" else (2 * y[:, None] - 1) * x
    return linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun < -1e-7


@pytest.mark.parametrize("family", SEPARABLE)
def test_small_random_data_warns_exactly_when_it_is_separated(family):
    verdicts = set()
    for seed in range(40):
        rng = np.random.default_rng(seed)
        data = ordinary(family, rng, {"binomial": 22, "poisson": 10, "multinomial": 30}[family]).round()
        with collected_warnings() as found:
            fit = sl.glmnet(f"y ~ {seed % 2} + a + b + g", data, family, lambda_=0)
        expected = is_separated(fit.model_matrix().to_numpy(), data.y.to_numpy(), family)
        assert ["separated" in message for message in found] == ([True] if expected else []), seed
        verdicts.add(expected)
    assert verdicts == {True, False}
