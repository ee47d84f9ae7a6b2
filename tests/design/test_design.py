import threading
import tracemalloc

import numpy as np
import pandas as pd
import patsy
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
        "flag * I(x > 0) * I(z > 3) + C(g, poly, 1):flag:x",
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
def test_a_matrix_built_in_blocks_equals_patsys(mixed, monkeypatch, right):
    whole = sl.model_matrix(f"~ {right}", mixed)
    monkeypatch.setattr("statlearn.design.design.PATSY_CELLS", 0)
    monkeypatch.setattr("statlearn.design.blocks._LEAST_BLOCK_ROWS", 17)
    monkeypatch.setattr("statlearn.design.blocks._BLOCK_CELLS", 1)
    pd.testing.assert_frame_equal(sl.model_matrix(f"~ {right}", mixed), whole, rtol=1e-14)


@pytest.fixture
def built_by_patsy(monkeypatch):
    """The matrices that patsy has built."""
    matrices = []
    build = patsy.build_design_matrices

    def recorded(*arguments, **options):
        matrices.extend(build(*arguments, **options))
        return matrices[-1:]

    monkeypatch.setattr(patsy, "build_design_matrices", recorded)
    return matrices


@pytest.mark.parametrize("right", ["1", "x + z", "0 + x", "x * g + poly(z, 2)"])
def test_patsy_builds_the_whole_matrix_once_for_a_fit_and_once_for_new_rows(mixed, built_by_patsy, right):
    fit = sl.lm(f"y ~ {right}", mixed)
    fit.summary()
    fit.predict(mixed.head(10))
    training, new = built_by_patsy
    np.testing.assert_array_equal(training, fit.model_matrix())
    np.testing.assert_allclose(new, training[:10], atol=1e-15)


def test_patsy_builds_up_to_200_000_entries(built_by_patsy):
    for rows in (100_000, 100_001):
        sl.model_matrix("~ x", {"x": np.arange(rows)})
    assert [matrix.shape for matrix in built_by_patsy] == [(100_000, 2)]


def test_designs_of_one_shape_keep_their_own_contrasts(mixed):
    for table in np.random.default_rng(0).normal(size=(2, 3, 2)):
        matrix = sl.model_matrix("~ g", mixed, contrasts={"g": table})
        np.testing.assert_array_equal(matrix.iloc[:, 1:], table[pd.Categorical(mixed.g).codes])


@pytest.mark.parametrize("rows", [1, 3, 4])
def test_a_few_rows_are_predicted_as_among_many(mixed, rows):
    fit = sl.lm("y ~ x * g * flag + C(factor(w), sum):z + cut(z, 6)", mixed)
    np.testing.assert_allclose(fit.predict(mixed.head(rows)), fit.fitted().head(rows), rtol=1e-12)


def test_a_few_columns_of_a_large_factor_are_built_without_the_others():
    levels = np.arange(50_000) % 500
    design = learn(bind("~ factor(g)", {"g": levels})).design.select(np.array([0, 7]))
    tracemalloc.start()
    matrix = design.dense()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(matrix, np.column_stack([np.ones(len(levels)), levels == 7]))
    assert peak < 20e6  # all the columns would take 200 MB
