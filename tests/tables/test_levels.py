import numpy as np
import pandas as pd
import pytest

import statlearn as sl
from tests.tables.samples import columns


def test_text_levels_sort_as_in_r():
    words = [
        " a",
        "_",
        "(a)",
        "+",
        "<1",
        "$",
        "1",
        "10",
        "2",
        "a b",
        "A b",
        "a_b",
        "a-b",
        "a1",
        "ab",
        "e",
        "E",
        "é",
        "f",
        "Z",
    ]
    assert columns("~ 0 + factor(g)", {"g": words[::-1]}) == ["factor(g)" + word for word in words]


def test_long_identifiers_keep_their_own_levels():
    assert len(columns("~ 0 + factor(id)", {"id": [2**60, 2**60 + 1, 2**60 + 2]})) == 3


def test_a_level_matches_whether_it_comes_as_an_integer_a_float_or_text():
    fit = sl.lm("y ~ factor(size)", {"y": [1.0, 2, 5, 6], "size": [5, 5, 100000, 100000]})
    for size in (100000, 1e5, "100000"):
        assert fit.predict({"size": [size]}).item() == pytest.approx(5.5)


def test_a_level_that_first_comes_late_in_a_long_column_is_found():
    g = pd.Categorical.from_codes(np.append(np.arange(150_000) % 2, 3), ["a", "b", "unused", "late"])
    assert columns("~ 0 + g", {"g": g}) == ["ga", "gb", "glate"]
