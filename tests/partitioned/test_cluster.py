"""Real worker processes on loopback."""

import logging
import os

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import statlearn as sl

MEMORY_LIMIT = 600e6
PARTITIONS, ROWS, COLUMNS = 110, 50_000, 40
FORMULA = "y ~ . - sold"


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # without a dashboard it still takes port 8787
    settings = {
        "distributed.worker.memory.pause": False,
        # By default a lost worker is never replaced if that takes over 15 s, as it may on a loaded machine.
        "distributed.deploy.lost-worker-timeout": "10 minutes",
    }
    with (
        dask.config.set(settings),
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, memory_limit=MEMORY_LIMIT, **options
        ) as cluster,
        Client(cluster) as own,
    ):
        yield own


def block(seed, rows):
    """Few distinct values, so that the files stay small."""
    rng = np.random.default_rng(seed)
    x = rng.integers(-2, 2, (COLUMNS, rows)).astype(float)
    data = pd.DataFrame(x.T, columns=[f"x{j}" for j in range(COLUMNS)]).assign(g=rng.choice(["b", "c"], rows))
    return data.assign(y=x[0] - x[1] + rng.integers(0, 4, rows), sold=x[0] + rng.logistic(size=rows) > 0)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder of Parquet files, and the same data as distinct rows with their counts in the index."""
    folder, usual, odd = tmp_path_factory.mktemp("parquet"), block(1, ROWS), block(2, 50).assign(g="a")
    usual.to_parquet(folder / "part.0.parquet")
    for number in range(1, PARTITIONS):
        os.link(folder / "part.0.parquet", folder / f"part.{number}.parquet")
    usual.iloc[:0].to_parquet(folder / "part.empty.parquet")
    odd.to_parquet(folder / "part.odd.parquet")
    assert PARTITIONS * usual.memory_usage().sum() > 3 * MEMORY_LIMIT
    return folder, pd.concat([usual, odd], ignore_index=True), np.repeat([PARTITIONS, 1], [ROWS, 50])


def test_data_larger_than_the_workers_memory(client, files):
    folder, distinct, counts = files
    before = set(client.nthreads())
    spread, held = sl.lm(FORMULA, dd.read_parquet(folder)), sl.lm(FORMULA, distinct, weights=counts)
    assert spread.nobs() == counts.sum()
    pd.testing.assert_series_equal(spread.coef(), held.coef(), rtol=1e-8)
    pd.testing.assert_frame_equal(spread.summary().cov_unscaled, held.summary().cov_unscaled, rtol=1e-7, atol=1e-13)
    assert spread.deviance() == pytest.approx(held.deviance(), rel=1e-10)
    total = spread.predict(dd.read_parquet(folder)).sum().compute()
    assert total == pytest.approx(distinct["y"] @ counts, rel=1e-9)
    assert set(client.nthreads()) == before, "a worker ran out of memory and was replaced"


def test_a_worker_is_lost_during_the_fit(client, files, tmp_path):
    folder, distinct, counts = files
    reads, before = tmp_path / "reads", set(client.nthreads())

    def dies_on_the_sixth_pass(part):
        if len(part) == 50:
            with reads.open("a") as log:
                log.write(".")
            if reads.stat().st_size == 6:
                os._exit(1)
        return part

    data = dd.read_parquet([folder / f"part.{name}.parquet" for name in (0, "empty", "odd", 1)])
    spread = sl.glm("sold ~ x0 + g", data.map_partitions(dies_on_the_sixth_pass, meta=distinct[:0]), "binomial")
    held = sl.glm("sold ~ x0 + g", distinct, "binomial", weights=np.minimum(counts, 2))
    assert reads.stat().st_size > 7
    assert before - set(client.nthreads())
    pd.testing.assert_frame_equal(spread.summary().coefficients, held.summary().coefficients, rtol=1e-6)
    client.wait_for_workers(2, timeout=600)


def test_cross_validation(client, cars):
    data = dd.from_pandas(cars, 3).persist()
    spread, held = (sl.cv_glmnet("mpg ~ weight + year + factor(origin)", own) for own in (data, cars))
    np.testing.assert_allclose(spread.cvm, held.cvm, rtol=1e-6)
    spread, held = (sl.cv(sl.lm("mpg ~ poly(horsepower, 2)", own), 2) for own in (data, cars))
    assert spread.estimate == pytest.approx(held.estimate)


def test_robust_errors_means_and_slopes(client, cars):
    spread, held = (sl.lm("mpg ~ log(weight) * factor(origin)", own) for own in (dd.from_pandas(cars, 3), cars))
    for verb in (
        lambda fit: fit.anova(3, vcov="HC4"),
        lambda fit: fit.emmeans("origin", weights="cells", cluster="year + cut(acceleration, 20)"),
        lambda fit: sl.anova(fit.update("~ log(weight)"), fit, cluster="year"),
        lambda fit: fit.avg_slopes(by="cylinders"),
    ):
        pd.testing.assert_frame_equal(verb(spread).table, verb(held).table)


def test_tune_and_boot_spread_through_joblib(client, cars):
    fit, grid = sl.lm("mpg ~ weight", cars), {"k": [2, 3]}
    with joblib.parallel_config(backend="dask"):
        before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        tuned = sl.tune(sl.lm, "mpg ~ ns(horsepower, k)", cars, grid=grid, folds=4)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > before
        processes = sl.boot(fit, statistic=lambda _: float(os.getpid()), replicates=20).t
        drawn = sl.boot(fit, replicates=50)
    assert set(np.ravel(processes)) <= set(client.run(os.getpid).values())
    pd.testing.assert_frame_equal(
        tuned.table, sl.tune(sl.lm, "mpg ~ ns(horsepower, k)", cars, grid=grid, folds=4).table
    )
    pd.testing.assert_frame_equal(drawn.table, sl.boot(fit, replicates=50).table)
