import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from tests.tables.samples import CLEAN, PLAIN


@pytest.mark.parametrize("place", [0, 40])
def test_a_row_of_totals_gets_a_warning_unless_it_is_left_out(place):
    rows = CLEAN[["y", "x"]]
    data = pd.concat([rows[:place], rows.sum().round().to_frame().T, rows[place:]], ignore_index=True)
    with pytest.warns(sl.StatlearnWarning, match=f"Row {place} looks like a row of totals: its x"):
        sl.lm("y ~ log(x)", data)
    assert sl.lm("y ~ x", data, subset=data.index != place).nobs() == 40


@pytest.mark.parametrize("x", [2.0 ** np.arange(20), [0, 1] * 5 + [5], [*range(10), 500], [0] * 9 + [50]])
def test_a_large_last_value_is_not_taken_for_a_total(x):
    assert len(sl.model_matrix("~ x", {"x": x})) == len(x)


@pytest.mark.parametrize("unit", [1, 10, 0.5, 1000])
def test_small_counts_that_add_up_by_chance_are_no_total(unit):
    x = unit * np.array([1, 2, 3, 2, 4, 1, 3, 16])
    assert sl.lm("y ~ x", {"x": x, "copy": x, "double": 2 * x, "y": PLAIN.y[:8]}).nobs() == 8


@pytest.mark.parametrize(
    "other",
    [
        {"y": [*PLAIN.y[:7], PLAIN.y[:7].sum()]},
        {"region": [*"abcdefg", "Total"]},
        {"k": [50, 61, 43, 55, 70, 38, 47, 364]},
    ],
)
def test_a_small_total_is_found_where_another_column_agrees(other):
    with pytest.warns(sl.StatlearnWarning, match="Row 7 looks like a row of totals"):
        sl.model_matrix("~ x", {"x": [1, 2, 3, 2, 4, 1, 3, 16], **other})


def test_one_column_is_enough_where_it_matches_to_many_digits():
    with pytest.warns(sl.StatlearnWarning, match="row of totals"):
        sl.model_matrix("~ x", {"x": [*CLEAN.x[:9] + 0.01, (CLEAN.x[:9] + 0.01).sum()]})


def test_a_labelled_total_is_noticed_though_one_row_makes_up_most_of_it():
    data = pd.DataFrame({"x": [900, 10, 20, 30, 45, 17, 8, 1030], "name": [*"abcdefg", "Total"]})
    with pytest.warns(sl.StatlearnWarning, match="row of totals"):
        sl.lm("x ~ 1", data)
    assert not sl.lm("x ~ 1", {"x": [0, 1234.567, 0, 0, 0, 0, 0, 1234.567]}).warnings
