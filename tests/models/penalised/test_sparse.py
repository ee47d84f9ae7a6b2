import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import statlearn as sl
from statlearn.base import limits
from statlearn.models.penalised.solver import routes

ROWS, WORDS = 700, 900
SHORT = {"nlambda": 15, "lambda_min_ratio": 0.05}


def word_counts(rows=ROWS, words=WORDS, seed=0):
    """A few words are in most rows, and the rarest in about a dozen, so that no two columns are the same."""
    rng = np.random.default_rng(seed)
    shares = 1 / (np.arange(words) + 2.0)
    places = np.repeat(np.arange(rows), 15), rng.choice(words, 15 * rows, p=shares / shares.sum())
    x = sparse.csr_array((rng.uniform(0.5, 2, 15 * rows), places), (rows, words))
    x += sparse.random_array((rows, words), density=12 / rows, random_state=rng)
    eta = x[:, :30] @ rng.normal(0, 0.5, 30)
    eta = (eta - eta.mean()) / eta.std()
    return {
        "x": x,
        "y": eta + rng.normal(size=rows),
        "spam": (eta + rng.logistic(size=rows) > 0).astype(int),
        "replies": rng.poisson(np.exp(eta / 2)),
        "folder": np.array(["a", "b", "c"])[np.digitize(eta + rng.normal(size=rows), [-0.5, 0.5])],
        "time": rng.exponential(np.exp(-eta)),
        "sent": 1.7e9 + 100 * (eta + rng.normal(size=rows)),
        "sender": rng.choice(list("pqrst"), rows, p=[0.5, 0.3, 0.15, 0.045, 0.005]),
        "w": rng.integers(0, 4, rows).astype(float),
        "o": rng.normal(0, 0.2, rows),
    }


@pytest.fixture(scope="module")
def mail():
    return word_counts()


def filled(data):
    return data | {"x": data["x"].toarray()}


def as_frame(data, *others):
    frame = pd.DataFrame(data["x"].toarray()).add_prefix("x").astype(pd.SparseDtype(float, 0))
    return pd.concat([frame, pd.DataFrame({name: data[name] for name in others})], axis=1)


def assert_same_path(fit, dense, new, tolerance=1e-3):
    np.testing.assert_allclose(fit.lambda_, dense.lambda_, rtol=1e-6)
    np.testing.assert_allclose(fit.dev_ratio, dense.dev_ratio, atol=1e-5)
    np.testing.assert_allclose(fit.predict(new), dense.predict(filled(new)), atol=tolerance)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x", {}),
        ("y ~ x - 1", {}),
        ("y ~ x", {"alpha": 0.3, "standardize": False}),
        ("y ~ x", {"alpha": 0}),
        ("y ~ x", {"weights": "w", "offset": "o"}),
        ("y ~ x", {"lower_limits": 0, "upper_limits": 0.2}),
        ("y ~ sent + x + sender + poly(o, 3)", {"penalty_factor": {"sent": 0, "sender": 0, "x3": np.inf}}),
        ("y ~ x", {"subset": "w > 0"}),
        ("spam ~ x + sent", {"family": "binomial", "weights": "w"}),
        ("spam ~ x", {"family": "binomial", "link": "probit"}),
        ("replies ~ x", {"family": "poisson", "offset": "o"}),
        ("folder ~ x", {"family": "multinomial"}),
    ],
)
def test_a_sparse_matrix_gives_the_dense_path(mail, formula, options, monkeypatch):
    dense = sl.glmnet(formula, filled(mail), **SHORT, **options)
    monkeypatch.setattr(routes, "CentredColumns", None)  # so a dense route would fail
    monkeypatch.setattr(routes, "cell_moments", None)
    if "subset" in options:
        monkeypatch.setattr("statlearn.design.design.SMALL_CELLS", 1000)
    assert_same_path(sl.glmnet(formula, mail, **SHORT, **options), dense, mail)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("Surv(time, spam) ~ x", {"family": "cox"}),
        ("y ~ x + sender", {"group": True}),
        ("y ~ log1p(x) + x[, 1]", {}),
        ("y ~ x:o", {}),
    ],
)
def test_what_cannot_stay_sparse_gives_the_dense_path_too(formula, options):
    mail = word_counts(2600, 210)
    settings = {"nlambda": 5, "lambda_min_ratio": 0.3} | options
    assert_same_path(sl.glmnet(formula, mail, **settings), sl.glmnet(formula, filled(mail), **settings), mail, 1e-6)


@pytest.mark.parametrize(
    ("response", "family"),
    [("y", "gaussian"), ("spam", "binomial"), ("replies", "poisson"), ("folder", "multinomial")],
)
def test_an_unpenalised_raw_polynomial_beside_a_sparse_matrix_gives_the_dense_path(mail, response, family):
    year = 2000 + 10 * np.cbrt(mail["y"]) + 50 * mail["o"]
    data = mail | {"year": year, "square": year**2, "cube": year**3}
    formula = f"{response} ~ x + year + square + cube"
    free = {"year": 0, "square": 0, "cube": 0}
    options = {"family": family, "penalty_factor": free, "nlambda": 5, "lambda_min_ratio": 0.3}
    assert_same_path(sl.glmnet(formula, data, **options), sl.glmnet(formula, filled(data), **options), data)


def test_one_huge_weight_in_a_sparse_matrix_gives_the_dense_path(mail):
    data = mail | {"w": np.append(1e6, np.ones(ROWS - 1))}
    fit, dense = (sl.glmnet("y ~ x", own, weights="w", **SHORT) for own in (data, filled(data)))
    assert_same_path(fit, dense, data, tolerance=5e-3)


def test_words_of_one_row_or_none_leave_the_fitted_values_as_the_dense_ones(mail):
    rare = sparse.csr_array((np.ones(200), (np.arange(200) // 4, np.arange(200))), (ROWS, 250))
    twins = mail | {"x": sparse.hstack([mail["x"], rare])}
    assert_same_path(sl.glmnet("y ~ x", twins, **SHORT), sl.glmnet("y ~ x", filled(twins), **SHORT), twins)


def test_a_relaxed_sparse_fit_is_least_squares_on_what_was_selected(mail):
    fit = sl.glmnet("y ~ x", mail, lambda_=0.1, relax=True)
    chosen = mail["x"].toarray()[:, fit.coef().to_numpy()[1:] != 0]
    expected = sl.lm("y ~ x", {"x": chosen, "y": mail["y"]}).fitted()
    np.testing.assert_allclose(fit.fitted(gamma=0), expected, atol=1e-5)


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("spam", "binomial"), ("folder", "multinomial")])
def test_sparse_cross_validation_gives_the_dense_losses(mail, response, family):
    fit, dense = (sl.cv_glmnet(f"{response} ~ x", one, family, folds=4, **SHORT) for one in (mail, filled(mail)))
    np.testing.assert_allclose(fit.cvm, dense.cvm, rtol=5e-4)
    assert fit.lambda_1se == pytest.approx(dense.lambda_1se)
    pd.testing.assert_frame_equal(fit.summary().table, dense.summary().table, atol=1e-4)


def test_an_outlier_in_a_held_out_fold_does_not_change_that_folds_fit(mail):
    x = mail["x"].tolil()
    x[0, 0], x[1, 40] = 1e9, 1e9
    wild = mail | {"x": x}
    fit, dense = (
        sl.cv_glmnet("y ~ x", one, folds=3, loss="mae", thresh=1e-13, **SHORT) for one in (wild, filled(wild))
    )
    np.testing.assert_allclose(fit.cvm, dense.cvm, rtol=1e-5)


@pytest.mark.parametrize("form", [sparse.csc_matrix, sparse.coo_array, sparse.lil_matrix, lambda x: x.astype("f4")])
def test_every_sparse_format_gives_the_same_fit(mail, form):
    expected = sl.glmnet("y ~ x", mail, lambda_=0.1).coef()
    np.testing.assert_allclose(
        sl.glmnet("y ~ x", mail | {"x": form(mail["x"])}, lambda_=0.1).coef(), expected, atol=1e-5
    )


def test_a_sparse_matrix_can_be_one_of_the_callers_variables(mail):
    x, y = mail["x"], mail["y"]  # noqa: F841
    expected = sl.glmnet("y ~ x", mail, lambda_=0.1).coef()
    pd.testing.assert_series_equal(sl.glmnet("y ~ x", lambda_=0.1).coef(), expected)
    pd.testing.assert_series_equal(sl.glmnet("y ~ x", pd.DataFrame({"y": y}), lambda_=0.1).coef(), expected)
    with pytest.raises(sl.DataError, match="x has 700 values, and the data has 5 rows"):
        sl.glmnet("y ~ x", pd.DataFrame({"y": y[:5]}))


def test_sparse_pandas_columns_give_the_matrixs_fit(mail):
    frame = as_frame(mail, "sender", "y")
    fit = sl.glmnet("y ~ .", frame, **SHORT)
    assert fit.training.frame.design.sparse_width == WORDS
    expected = sl.glmnet("y ~ x + sender", mail, **SHORT)
    np.testing.assert_allclose(fit.coef(), expected.coef(), atol=1e-10)
    np.testing.assert_allclose(fit.predict(frame.head(9)), expected.fitted().head(9), atol=1e-10)
    plain = frame.head(9).astype({f"x{j}": float for j in range(5)})
    np.testing.assert_allclose(fit.predict(plain), expected.fitted().head(9), atol=1e-10)


def test_a_missing_entry_drops_its_row_and_an_infinite_one_is_an_error(mail):
    x = mail["x"].copy()
    x.data[x.indptr[7]] = np.nan
    for formula, data in (("y ~ x", mail | {"x": x}), ("y ~ .", as_frame(mail | {"x": x}, "y"))):
        fit = sl.glmnet(formula, data, lambda_=0.1)
        assert fit.nobs() == ROWS - 1
        assert np.flatnonzero(fit.predict(data).isna()).tolist() == [7]
    x.data[x.indptr[7]] = np.inf
    with pytest.raises(sl.DataError, match=r"first in row 7 \(x = Inf"):
        sl.glmnet("y ~ x", mail | {"x": x})


def test_editing_the_matrix_does_not_change_a_fit(mail):
    x = mail["x"].copy()
    fit = sl.glmnet("y ~ x", mail | {"x": x}, lambda_=0.1)
    before = fit.fitted()
    x.data[:] = 0
    pd.testing.assert_series_equal(fit.update().fitted(), before)


def test_other_models_take_a_sparse_matrix_as_its_dense_twin():
    for mail in (word_counts(200, 30), word_counts(20_000, 30)):
        for fitter in (sl.lm, lambda formula, data: sl.glm(formula, data, "binomial")):
            fit, dense = fitter("spam ~ x + sender", mail), fitter("spam ~ x + sender", filled(mail))
            np.testing.assert_allclose(fit.vcov(), dense.vcov(), rtol=1e-6, atol=1e-12)
            np.testing.assert_allclose(fit.predict(mail), dense.fitted() if fitter is sl.lm else dense.predict())
            np.testing.assert_allclose(fit.drop1().table, dense.drop1().table, rtol=1e-6, atol=1e-9)


def test_a_huge_matrix_is_never_filled_in(tmp_path):
    mail = word_counts(20_000, 30_000)  # 4.8 GB with its zeros
    sl.glmnet("spam ~ x", word_counts(), "binomial", lambda_=0.05)  # compiling would be traced too
    tracemalloc.start()
    try:
        fit = sl.cv_glmnet("spam ~ x + sender", mail, "binomial", folds=3, nlambda=5, lambda_min_ratio=0.2)
        expected = fit.predict(mail)
        assert fit.summary().table.index[0] in [f"x{j}" for j in range(1, 31)]
        assert fit.check(mail).empty
        assert sl.cv(sl.glmnet("y ~ x", mail, lambda_=0.1), folds=2).estimate < 1.5
        fit.save(tmp_path / "filter.sl")
        for twin in (sl.load(tmp_path / "filter.sl"), pickle.loads(pickle.dumps(fit))):
            pd.testing.assert_series_equal(twin.predict(mail), expected)
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ log1p(x)", {}, "fill in the zeros of the sparse matrix 'x'.*transform it before the fit"),
        ("y ~ x + sender", {"group": True}, "only with group=False"),
        ("y ~ x", {"lambda_": 0}, "coefficients without a penalty, and with sparse columns the limit is 3,000"),
    ],
)
def test_what_is_too_large_to_fill_in_is_refused(formula, options, message, monkeypatch):
    monkeypatch.setattr(limits, "memory", lambda: 1e9)
    with pytest.raises(sl.DataError, match=message):
        sl.glmnet(formula, word_counts(5000, 10_000), **options)
