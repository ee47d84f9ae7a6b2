import threading

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import statlearn as sl
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from tests.conftest import force_large_data_path


@pytest.mark.parametrize(
    "right",
    [
        "x + z + x:z",
        "g * flag + x",
        "0 + g:x + z",
        "poly(x, 2):g:ns(z, 2) + flag",
        "C(g, sum) * x + ordered(w)",
        "g / factor(w)",
    ],
)
def test_block_products_equal_those_of_patsys_matrix(mixed, monkeypatch, right):
    matrix = sl.model_matrix(f"~ {right}", mixed).to_numpy()
    force_large_data_path(monkeypatch)
    design, rng = learn(bind(f"~ {right}", mixed)).design, np.random.default_rng(0)
    beta, weights, some = rng.normal(size=(design.p, 3)), rng.random(design.n), np.arange(design.p)[::-2]
    np.testing.assert_allclose(design.dot(beta), matrix @ beta, atol=1e-12)
    np.testing.assert_allclose(design.tdot(weights), weights @ matrix, atol=1e-11)
    np.testing.assert_allclose(design.gram(weights), (matrix.T * weights) @ matrix, atol=1e-10)
    np.testing.assert_allclose(design.select(some).gram(), matrix[:, some].T @ matrix[:, some], atol=1e-10)


def test_the_answer_is_the_same_on_any_number_of_threads(mixed, monkeypatch):
    force_large_data_path(monkeypatch)
    with threadpool_limits(1):
        alone = sl.glm("visits ~ x * g", mixed, "poisson").vcov()
    assert alone.equals(sl.glm("visits ~ x * g", mixed, "poisson").vcov())


def test_blas_threads_are_left_as_they_were_found(mixed):
    sl.lm("y ~ x", mixed)
    with threadpool_limits(2):
        before = [library["num_threads"] for library in threadpool_info()]
        threads = [threading.Thread(target=lambda: [sl.lm("y ~ x * g", mixed) for _ in range(20)]) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert [library["num_threads"] for library in threadpool_info()] == before


@pytest.mark.parametrize(
    "right", ["x * g", "g:x:z + g:flag", "0 + C(g, helmert):z:flag", "poly(x, 2):g + poly(z, 1):g"]
)
def test_a_matrix_built_in_blocks_equals_one_built_at_once(mixed, monkeypatch, right):
    whole = sl.model_matrix(f"~ {right}", mixed)
    monkeypatch.setattr("statlearn.design.design._BUILT_ROWS", 17)
    monkeypatch.setattr("statlearn.design.design._DENSE_BLOCK_CELLS", 1)
    pd.testing.assert_frame_equal(sl.model_matrix(f"~ {right}", mixed), whole, rtol=1e-14)
