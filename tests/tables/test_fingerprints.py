"""Edits to the arrays behind a frame never reach a fit: small data is copied, and large data is checked."""

import pickle

import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.tables.table import COPIED_CELLS


def frame_on(rows, width, dtype=float, order="F"):
    values = np.random.default_rng(0).integers(1, 50, (rows, width)).astype(dtype, order=order)
    return values, pd.DataFrame(values, columns=[f"v{j}" for j in range(width)], copy=False)


@pytest.mark.parametrize("shape", [(200, 2), (2000, 2 * COPIED_CELLS // 2000)], ids=["small", "few columns of many"])
def test_the_columns_of_an_ordinary_fit_are_its_own(shape):
    values, data = frame_on(*shape)
    fit = sl.lm("v0 ~ log(v1)", data, weights="v1")
    before = sl.cv(fit).estimate, fit.residuals().copy()
    values[:50] = 9
    data["v1"].array[60] = 1000
    for own in (fit, fit.update(), pickle.loads(pickle.dumps(fit)).update()):
        assert sl.cv(own).estimate == before[0]
        pd.testing.assert_series_equal(own.residuals(), before[1])


def swap(column):
    column[[0, 1024]] = column[[1024, 0]]


def reverse(column):
    column[5:9] = column[5:9][::-1].copy()


def add_one(column):
    column[-1] += 1


@pytest.mark.parametrize("edit", [swap, reverse, add_one])
@pytest.mark.parametrize(
    ("rows", "width", "dtype", "order", "has_gap"),
    [
        (COPIED_CELLS + 7, 2, float, "F", False),
        (COPIED_CELLS + 7, 2, float, "C", True),
        (COPIED_CELLS + 7, 2, np.int64, "F", False),
        (1100, 300, float, "C", False),
        (1100, 300, float, "F", True),
    ],
)
def test_any_edit_to_a_large_fits_column_is_refused(edit, rows, width, dtype, order, has_gap):
    values, data = frame_on(rows, width, dtype, order)
    if has_gap:
        values[[2, -2], 1] = np.nan
    frame = learn(bind("v0 ~ .", data))
    table = frame.spec.table
    assert frame.design.n == rows - 2 * has_gap
    frame.check_unchanged()
    pickle.loads(pickle.dumps(table)).check_unchanged()
    edit(values[:, 1])
    for use in (
        frame.check_unchanged,
        lambda: table.take(np.arange(5)),
        lambda: bind("v0 ~ .", table.copy(closed=True)),
        pickle.loads(pickle.dumps(table)).check_unchanged,
    ):
        with pytest.raises(sl.DataError, match=r"'v1'.* was changed in place"):
            use()


def test_a_large_fit_makes_no_copy_and_minds_no_edit_that_cannot_reach_it():
    values, data = frame_on(COPIED_CELLS, 3)
    fit = sl.lm("v0 ~ v1", data)
    assert np.shares_memory(learn(bind("v0 ~ v1", data)).response, values)
    values[:, 2] = 0
    if not pd.__version__.startswith("2."):  # where pandas' own edits do reach it, and so are refused
        data.loc[:9, "v1"] = 0.0
    pd.testing.assert_series_equal(fit.update().coef(), fit.coef())
