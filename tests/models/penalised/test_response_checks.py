import dask.dataframe as dd
import numpy as np
import pytest

import statlearn as sl
from tests.models.penalised.simulated import (
    FOLDS,
    FORMULA,
    ordinary,
)


@pytest.mark.parametrize("place", [lambda data: data, lambda data: dd.from_pandas(data, 2)])
@pytest.mark.parametrize("row", [0, 7])
@pytest.mark.parametrize(
    ("family", "words"),
    [("gaussian", "one value only, 0"), ("poisson", "no count above zero"), ("binomial", "no row of class '1'")],
)
def test_a_fold_that_holds_out_all_the_variation_is_named(family, words, row, place):
    data = ordinary(family, np.random.default_rng(0), 30).assign(y=lambda d: 1.0 * (d.index == row))
    with pytest.raises(sl.DataError, match=f"{words} once fold {row % FOLDS} is held out") as error:
        sl.cv_glmnet(FORMULA, place(data), family, folds="fold")
    assert family == "gaussian" or "strata" not in str(error.value)  # which cannot share out one row


def test_strata_share_out_a_rare_class_as_advised():
    data = ordinary("binomial", np.random.default_rng(0), 30).assign(y=lambda d: 1.0 * d.index.isin([0, 3]))
    with pytest.raises(sl.DataError, match=r"2 such rows.*strata="):
        sl.cv_glmnet(FORMULA, data, "binomial", folds="fold")
    sl.cv_glmnet(FORMULA, data, "binomial", folds=3, strata="y")


def test_forward_folds_need_each_class_in_their_past():
    data = ordinary("binomial", np.random.default_rng(0), 40).assign(y=lambda d: 1.0 * (d.index > 25))
    with pytest.raises(sl.DataError, match="no row of class '1' once fold 1"):
        sl.cv_glmnet(FORMULA, data, "binomial", folds=sl.forward(3))
