import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.base.errors import collected_warnings
from statlearn.models.penalised.solver import routes
from statlearn.models.penalised.solver.path_solver import PathSolver
from tests.conftest import force_large_data_path
from tests.models.penalised.simulated import (
    FAMILIES,
    FOLDS,
    FORMULA,
    PLANTED,
    ordinary,
    planted,
    simulated,
)

FAULTS = ["predictor", "two predictors", "two folds", "response", "weight", "origin", "scale", "rare level"]
CASES = [
    (family, fault)
    for family in FAMILIES
    for fault in FAULTS
    if fault != "response" or family in ("gaussian", "poisson")
]
OPTIONS = {
    "lasso": {},
    "unscaled net": {"standardize": False, "alpha": 0.5},
    "relaxed": {"relax": True},
    "groups": {"group": True},
}
LAMBDAS = [0.05, 0.002]


def force(route, patch):
    """Send every fit down one route. Returns a list that fills with the names of the quadratic models that ran."""
    ran, paths = [], PathSolver.paths
    patch.setattr(PathSolver, "paths", lambda solver: ran.append(type(solver.model).__name__) or paths(solver))
    patch.setattr(routes, "uses_gram", lambda problem: route != "residuals")
    if route == "blocks":
        force_large_data_path(patch)
    if route == "own grams":
        patch.setattr(routes, "_CACHED_CELLS", 0)
    return ran


def model_of(route, family):
    if route == "residuals":
        return "ResidualModel"
    if family == "gaussian":
        return "GaussianGram"
    return "PartitionedGram" if route == "dask" else "InMemoryGram"


def assert_folds_equal_refits(fit, refits, data, gamma=1, tolerance=3e-3):
    """Their linear predictors agree on the ordinary rows. Of a multinomial's, only the differences count."""
    x = refits[0].update(data=data, lambda_=1e30, relax=False).model_matrix().to_numpy()[PLANTED:]
    for path, refit in zip(fit._validation.fold_paths, refits, strict=True):
        found = path.at(fit.lambda_, gamma) @ x[:, path.columns].T
        expected = refit.predict(data[PLANTED:], gamma=gamma).to_numpy().T.reshape(found.shape)
        if found.shape[1] > 1:
            found, expected = np.diff(found, axis=1), np.diff(expected, axis=1)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * max(expected.std(axis=-1).max(), 1))


def refitted(formula, data, family, options):
    """Each fold's own fit, solved to the limit."""
    return [
        sl.glmnet(formula, data[data.fold != k], family, weights="w", thresh=1e-14, **options) for k in range(FOLDS)
    ]


def check_routes(data, family, options, ways, monkeypatch):
    options = {"lambda_": LAMBDAS, **options}
    with collected_warnings() as expected:
        refits = refitted(FORMULA, data, family, options)
        whole = sl.glmnet(FORMULA, data, family, weights="w", thresh=1e-14, **options)
    assert not expected or "rare" in set(data.g)  # a level of one row is separated
    for route in ways:
        with monkeypatch.context() as patch, collected_warnings() as warned:
            ran = force(route, patch)
            own = dd.from_pandas(data, 2) if route == "dask" else data
            fit = sl.cv_glmnet(FORMULA, own, family, weights="w", folds="fold", thresh=1e-9, **options)
        assert model_of(route, family) in ran
        assert bool(warned) == bool(expected), route
        assert_folds_equal_refits(fit, refits, data)
        np.testing.assert_allclose(fit.glmnet_fit.dev_ratio, whole.dev_ratio, atol=1e-5)
        if options.get("relax") and not expected:
            assert_folds_equal_refits(fit, refits, data, gamma=0)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("family", "fault"), CASES)
def test_every_fold_of_every_route_equals_a_plain_refit(family, fault, options, monkeypatch):
    ways = ["residuals", "grams", "blocks", "own grams"] if family == "gaussian" else ["residuals", "grams", "blocks"]
    data = planted(fault, family, seed=CASES.index((family, fault)))
    check_routes(data, family, OPTIONS[options], ways, monkeypatch)


@pytest.mark.parametrize(
    ("family", "fault"),
    [
        *[("gaussian", fault) for fault in FAULTS if fault != "weight"],
        ("binomial", "predictor"),
        ("poisson", "response"),
        ("multinomial", "two folds"),
    ],
)
def test_so_does_every_fold_on_dask(family, fault, monkeypatch):
    check_routes(planted(fault, family, seed=1), family, {"lambda_": [0.05]}, ["dask"], monkeypatch)


def test_dask_refuses_a_weight_beside_which_the_spreads_would_be_lost():
    data = planted("weight", "gaussian", 0).assign(w=lambda d: np.where(d.w > 1, 1e15, 1))
    with pytest.raises(sl.DataError, match="most extreme values or weights"):
        sl.glmnet(FORMULA, dd.from_pandas(data, 2), weights="w")


@pytest.mark.parametrize("alpha", [1, 0])
@pytest.mark.parametrize(("family", "fault"), [case for case in CASES if case[0] != "multinomial"])
def test_wide_folds_equal_refits_that_neither_screen_nor_rotate(family, fault, alpha, monkeypatch):
    data = planted(fault, family, seed=2, rows=45)
    data = data.join(pd.DataFrame(np.random.default_rng(2).normal(size=(45, 70))).add_prefix("noise"))
    formula, options = "y ~ . - w - fold", {"alpha": alpha, "lambda_": [0.3, 0.1]}
    rotations, rotated_path = [], routes.rotated_path
    with monkeypatch.context() as patch:
        ran = force("residuals", patch)
        patch.setattr(routes, "rotated_path", lambda *given: rotations.append(1) or rotated_path(*given))
        fit = sl.cv_glmnet(formula, data, family, weights="w", folds="fold", thresh=1e-11, **options)
    assert set(ran) == {"ResidualModel"}
    assert bool(rotations) == (alpha == 0)
    force("grams", monkeypatch)
    monkeypatch.setattr(routes, "suits_rotation", lambda *_: False)
    assert_folds_equal_refits(fit, refitted(formula, data, family, options), data)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_tall_fold_keeps_a_column_whose_outlier_it_holds_out_by_default(family, monkeypatch):
    data = ordinary(family, np.random.default_rng(0), 16_000)
    data.loc[1, "a"] = -999_999
    assert routes.uses_gram(sl.glmnet(FORMULA, data, family, lambda_=1)._problem.problem)
    fit = sl.cv_glmnet(FORMULA, data, family, folds="fold", lambda_=LAMBDAS)
    force("residuals", monkeypatch)
    assert_folds_equal_refits(fit, refitted(FORMULA, data, family, {"lambda_": LAMBDAS}), data)


def test_a_fold_keeps_a_contrast_of_columns_whose_outlier_it_holds_out(monkeypatch):
    data = ordinary("binomial", np.random.default_rng(0))
    data["b"] = 1e4 * data.b + data.a
    data["a"] = data.b - 2 * data.a
    data.loc[0, "a"] += 5e3  # ordinary for the column, but not for a - b
    check_routes(data, "binomial", {"lambda_": [0]}, ["grams"], monkeypatch)


@pytest.mark.parametrize("route", ["residuals", "grams"])
@pytest.mark.parametrize("size", [999_999, 1e10])
def test_an_outlier_on_the_right_side_does_not_hold_its_coefficient_back(route, size, monkeypatch):
    data = ordinary("binomial", np.random.default_rng(0), 3000)
    expected = sl.glm(FORMULA, data[1:], "binomial").coef()
    data.loc[0, ["a", "y"]] = size, 1
    force(route, monkeypatch)
    fit = sl.cv_glmnet(FORMULA, data, "binomial", folds="fold", lambda_=1e-6, standardize=False)
    np.testing.assert_allclose(fit.coef(), expected, atol=1e-3)
    assert all(abs(path.values[0, 0, 1] - expected["a"]) < 0.2 for path in fit._validation.fold_paths)


def test_a_nearly_perfect_fit_has_the_squared_error_of_its_rows():
    data = ordinary("gaussian", np.random.default_rng(0))
    data["y"] = 1e8 * data.a + data.y
    found = sl.cv_glmnet(FORMULA, data, folds="fold", lambda_=0)
    assert found.cvm[0] == pytest.approx(sl.cv(sl.lm(FORMULA, data), "fold").estimate, rel=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_both_forms_of_the_solver_agree(mixed, monkeypatch, family):
    fits = []
    for gram in (True, False):
        monkeypatch.setattr(routes, "uses_gram", lambda problem, gram=gram: gram)
        fits.append(
            sl.cv_glmnet(
                f"{FAMILIES[family]} ~ x * g + z", mixed, family, weights="w", alpha=0.9, thresh=1e-13, nlambda=30
            )
        )
    np.testing.assert_allclose(fits[0].cvm, fits[1].cvm, rtol=1e-5)
    np.testing.assert_allclose(fits[0].cvsd, fits[1].cvsd, rtol=1e-4)


@pytest.mark.parametrize("intercept", ["1", "0"])
def test_gram_matrices_from_the_rows_equal_those_from_the_cells(mixed, monkeypatch, intercept):
    formula = f"y ~ {intercept} + x * g + z + offset(w)"
    from_cells = sl.cv_glmnet(formula, mixed, weights="w", thresh=1e-13)
    monkeypatch.setattr(routes, "_CACHED_CELLS", 0)
    from_rows = sl.cv_glmnet(formula, mixed, weights="w", thresh=1e-13)
    pd.testing.assert_frame_equal(from_rows.table, from_cells.table, rtol=1e-7)


@pytest.mark.parametrize(
    ("shape", "options"),
    [((60, 4), {}), ((30, 70), {}), ((30, 70), {"alpha": 0}), ((330, 450), {}), ((60, 4), {"group": True})],
    ids=str,
)
def test_an_outlier_does_not_reach_the_fold_that_holds_it_out(shape, options):
    data, labels = simulated(*shape), np.arange(shape[0]) % 3
    data["g"], data.loc[0, "x0"] = np.resize(list("abcd"), len(data)), 1e10
    options = {**options, "lambda_": 0.2, "thresh": 1e-14}
    errors = [
        sl.glmnet("y ~ .", data[labels != k], **options).predict(data[labels == k]) - data.y[labels == k]
        for k in range(3)
    ]
    found = sl.cv_glmnet("y ~ .", data, folds=labels, **options)
    assert found.cvm[0] == pytest.approx((pd.concat(errors) ** 2).mean(), rel=1e-4)


def test_values_that_differ_by_rounding_do_not_make_the_others_outliers():
    data = ordinary("gaussian", np.random.default_rng(0))
    data["a"] = np.where(data.a > 1.5, 1, np.where(data.b > 0, 0.3, 0.1 + 0.2))
    spread, held = (sl.glmnet(FORMULA, own, lambda_=0.01).coef() for own in (dd.from_pandas(data, 2), data))
    pd.testing.assert_series_equal(spread, held)
