import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.models.penalised.solver import routes
from tests.models.penalised.simulated import (
    FAMILIES,
    FORMULA,
    ordinary,
    simulated,
)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_inference_holds_the_family_wise_error_and_finds_the_signal(family):
    runs, errors, found, covered = 30, 0, 0, 0
    for seed in range(runs):
        data = simulated(160, 25, seed, effects=(2.0, -1.5))
        table = sl.cv_glmnet(f"{FAMILIES[family]} ~ .", data, family, nlambda=15, folds=3).inference(4, level=0.8).table
        errors += (table["p_value"].iloc[2:] <= 0.2).any()
        found += table["p_value"].iloc[0] <= 0.2
        covered += ((table.iloc[:, 1] > 0) | (table.iloc[:, 2] < 0)).equals(table["p_value"] < 0.2)
    assert errors <= 0.2 * runs
    assert found >= 0.9 * runs
    assert covered == runs


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_the_splits_select_the_same_columns_by_either_route_beside_an_outlier(family, monkeypatch):
    data = ordinary(family, np.random.default_rng(0), 600)
    data.loc[1, "a"] = 999_999
    fit, tables = sl.cv_glmnet(FORMULA, data, family, nlambda=20, thresh=1e-10), []
    for gram in (True, False):
        monkeypatch.setattr(routes, "uses_gram", lambda problem, gram=gram: gram)
        tables.append(fit.inference(6).table)
    pd.testing.assert_frame_equal(*tables)


def test_a_fit_without_its_rows_says_that_splitting_needs_them(mixed, tmp_path):
    loaded = sl.load(sl.cv_glmnet("y ~ x + z", mixed).save(tmp_path / "fit"))
    for fit in (loaded, sl.cv_glmnet("y ~ x + z", dd.from_pandas(mixed, 2), folds=2)):
        with pytest.raises(ValueError, match="needs the training rows"):
            fit.inference()
