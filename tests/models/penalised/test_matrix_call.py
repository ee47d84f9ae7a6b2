import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import statlearn as sl

NAMES = ["weight", "year", "horsepower"]


@pytest.fixture(scope="module")
def cars():
    return sl.dataset("auto")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, lambda x: x.to_numpy().tolist()])
def test_a_matrix_and_a_vector_give_the_formulas_fit_under_rs_names(cars, form):
    expected = sl.cv_glmnet("mpg ~ weight + year + horsepower", cars)
    x, y = form(cars[NAMES]), cars["mpg"].to_numpy()
    for fit in (sl.cv_glmnet(x, y), sl.cv_glmnet(x=x, y=y), sl.cv_glmnet(x, y=y[:, None])):
        assert list(fit.coef().index) == ["(Intercept)", "V1", "V2", "V3"]
        np.testing.assert_allclose(fit.coef(), expected.coef())
        np.testing.assert_allclose(fit.predict(cars[NAMES].to_numpy()), expected.fitted())
        assert list(fit.summary().table.index) == ["V1", "V2", "V3"]


def test_a_loaded_fit_predicts_a_bare_matrix_or_one_row(cars, tmp_path):
    x = cars[NAMES].to_numpy()
    fit = sl.glmnet(x, cars["mpg"], lambda_=0.5)
    fit.save(tmp_path / "fit.sl")
    loaded = sl.load(tmp_path / "fit.sl")
    np.testing.assert_allclose(loaded.predict(sparse.csc_array(x)), fit.fitted())
    assert loaded.predict(x[4]).item() == pytest.approx(fit.fitted().iloc[4])
    with pytest.raises(sl.DataError, match="V has 2 columns, and it had 3 in training"):
        loaded.predict(x[:, :2])


def test_a_tables_columns_keep_their_names_even_y(cars):
    x = cars[NAMES].rename(columns={"year": "y"})
    fit = sl.glmnet(x, cars["mpg"].sample(frac=1, random_state=0), lambda_=0.5)
    assert list(fit.coef().index) == ["(Intercept)", "weight", "y", "horsepower"]
    np.testing.assert_allclose(
        fit.predict(x), sl.glmnet("mpg ~ weight + year + horsepower", cars, lambda_=0.5).fitted()
    )


def test_of_two_columns_of_counts_the_second_is_the_event(cars):
    x, thrifty = cars[NAMES].to_numpy(), (cars["mpg"] > 25).to_numpy()
    fit = sl.glmnet(x, np.column_stack([~thrifty, thrifty]), "binomial", lambda_=0.01)
    np.testing.assert_allclose(fit.coef(), sl.glmnet(x, thrifty, "binomial", lambda_=0.01).coef())


def test_a_cox_response_is_read_by_its_columns_names(cars):
    y = pd.DataFrame({"status": cars["year"] % 2, "time": cars["mpg"]})
    expected = sl.glmnet("Surv(mpg, year %% 2) ~ weight + horsepower", cars, "cox", lambda_=0.01).coef()
    x = cars[["weight", "horsepower"]].to_numpy()
    for response in (y, y[["time", "status"]].to_numpy()):
        np.testing.assert_allclose(sl.glmnet(x, response, "cox", lambda_=0.01).coef(), expected)


def test_a_muddled_call_says_what_to_give(cars):
    x = cars[NAMES].to_numpy()
    with pytest.raises(sl.DataError, match="x has 392 rows, and y has 5"):
        sl.glmnet(x, cars["mpg"][:5])
    for arguments, named in [((x,), {}), ((), {}), (("mpg ~ .", cars), {"x": x}), ((cars, "mpg ~ ."), {})]:
        with pytest.raises(TypeError, match="a formula and its data"):
            sl.glmnet(*arguments, **named)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_fit_to_a_matrix_of_one_column_predicts_one(cars, form):
    x = form(cars[["weight"]].to_numpy())
    expected = sl.glmnet("mpg ~ weight", cars, lambda_=0.5).fitted()
    np.testing.assert_allclose(sl.glmnet(x, cars["mpg"], lambda_=0.5).predict(x), expected)


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray, np.ndarray.tolist])
def test_a_response_of_one_column_may_hold_labels(cars, form):
    x, labels = cars[NAMES].to_numpy(), np.where(cars["mpg"] > 25, "thrifty", "thirsty")
    fit = sl.glmnet(x, form(labels[:, None]), "binomial", lambda_=0.01)
    np.testing.assert_allclose(fit.coef(), sl.glmnet(x, labels, "binomial", lambda_=0.01).coef())


def test_a_fit_to_named_columns_asks_a_bare_matrix_for_names(cars):
    with pytest.raises(TypeError, match=r"finds 'weight', 'year'.* by name"):
        sl.glmnet(cars[NAMES], cars["mpg"], lambda_=0.5).predict(cars[NAMES].to_numpy())


def test_a_vector_as_x_is_told_to_be_a_matrix(cars):
    with pytest.raises(TypeError, match="x has one dimension"):
        sl.glmnet(cars["weight"], cars["mpg"])


@pytest.mark.parametrize(("fitter", "formula"), [(sl.lm, "y ~ words"), (sl.lmer, "y ~ words + (1 | g)")])
def test_other_fitters_refuse_a_very_wide_matrix_and_point_to_glmnet(fitter, formula):
    data = {"y": np.arange(20.0), "g": np.arange(20) % 2, "words": sparse.eye_array(20, 200_000)}
    with pytest.raises(sl.DataError, match="glmnet and cv_glmnet fit a sparse matrix"):
        fitter(formula, data)


@pytest.mark.parametrize("levels", [5, 250])
def test_sparse_dummies_are_ones_and_zeros_under_their_own_names(levels):
    rng = np.random.default_rng(1)
    codes = np.arange(1200) % levels
    x, y = pd.get_dummies(codes, prefix="g", sparse=True), rng.normal(size=levels)[codes]
    fit = sl.glmnet(x, y, alpha=0.5, lambda_=0.05)
    assert list(fit.coef().index[1:]) == list(x.columns)
    expected = sl.glmnet(np.eye(levels)[codes], y, alpha=0.5, lambda_=0.05).fitted()
    np.testing.assert_allclose(fit.predict(x), expected, atol=1e-4)


def test_sparse_logical_dummies_are_never_filled_in(monkeypatch):
    monkeypatch.setattr("statlearn.tables.sparse._FILLED_SHARE", 0)
    codes = np.arange(1200) % 250
    x = pd.get_dummies(codes, prefix="g", sparse=True)
    fit = sl.glmnet(x, codes, lambda_=1)
    np.testing.assert_allclose(fit.predict(x), fit.fitted())


def test_intercept_false_removes_the_intercept_also_in_a_refit(cars):
    fit = sl.cv_glmnet(cars[NAMES].to_numpy(), cars["mpg"], intercept=False)
    expected = sl.cv_glmnet("mpg ~ weight + year + horsepower - 1", cars).coef()
    np.testing.assert_allclose(fit.coef(), expected)
    np.testing.assert_allclose(fit.update().coef(), expected)
