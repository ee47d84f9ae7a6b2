"""The block engine equals the plain matrix beside outliers, large origins and rare levels."""

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.design import Working
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from tests.conftest import force_large_data_path

TERMS = ["x", "z", "x:z", "g", "h", "g:x", "C(h, sum):z", "g:h", "ordered(h)", "a:b:x", "I(x^2)", "g:x:z"]


def awkward(seed):
    """A formula's right side, its data, and weights that are zero wherever there is an outlier."""
    rng = np.random.default_rng(seed)
    n = 150
    data = pd.DataFrame(
        {
            "x": rng.normal(size=n) + rng.choice([0, 2e3, 1.7e9]),
            "z": rng.normal(size=n) * rng.choice([1e-9, 1, 1e6]),
            "g": rng.choice(list("bcd"), n),
            "h": rng.choice(list("pqr"), n),
            "a": rng.random(n) < 0.5,
            "b": rng.random(n) < 0.03,
        }
    )
    data.loc[rng.choice(n, 3, replace=False), "g"] = ["a", "e", "e"]
    data.loc[0, "b"] = True
    weights = rng.uniform(0.5, 2, n)
    for column in ("x", "z"):
        rows = rng.choice(n, rng.integers(0, 4), replace=False)
        data.loc[rows, column] = rng.choice([999999, -1e12, 1e17])
        weights[rows] = 0
    right = " + ".join([rng.choice(["0", "1", "1"]), *rng.choice(TERMS, 5, replace=False)])
    return right, data, weights


def assert_close_entry_by_entry(found, expected, scale):
    """`scale` is the size of what was summed for each entry, so that a large entry cannot excuse a small one."""
    assert (np.abs(found - expected) <= 1e-11 * scale).all()


@pytest.mark.parametrize("seed", range(40))
def test_block_products_equal_those_of_the_plain_matrix(seed, monkeypatch):
    right, data, weights = awkward(seed)
    matrix = sl.model_matrix(f"~ {right}", data).to_numpy()
    force_large_data_path(monkeypatch)
    design = learn(bind(f"~ {right}", data)).design
    lengths = np.sqrt(weights @ matrix**2)
    beta = np.random.default_rng(seed).normal(size=design.p) / np.where(lengths > 0, lengths, 1)
    sizes = np.abs(matrix) @ np.abs(beta)

    np.testing.assert_allclose(design.dense(), matrix, rtol=1e-15)
    assert_close_entry_by_entry(design.dot(beta), matrix @ beta, sizes)
    assert_close_entry_by_entry(design.tdot(weights), weights @ matrix, lengths * np.sqrt(weights.sum()))
    assert_close_entry_by_entry(design.gram(weights), (matrix.T * weights) @ matrix, np.outer(lengths, lengths))

    predictor = np.empty(design.n)

    def keep_predictor(rows, eta):
        predictor[rows] = eta
        return Working(None, None)

    design.scan(beta, keep_predictor, gram=False)
    assert_close_entry_by_entry(predictor, matrix @ beta, sizes + np.median(sizes))


@pytest.mark.parametrize("outlier", [999999, 1e12, 1e17])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_an_outlier_of_weight_zero_changes_no_coefficient(mixed, data_path, family, outlier):
    data = mixed.assign(x=[-outlier, *mixed.x[1:]], w=[0, *mixed.w[1:]])
    fit = sl.glm("visits ~ x + g", data, family, weights="w")
    np.testing.assert_allclose(fit.coef(), sl.glm("visits ~ x + g", data[1:], family, weights="w").coef(), rtol=1e-7)
