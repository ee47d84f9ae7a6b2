from dataclasses import dataclass, make_dataclass
from typing import Any

import numpy as np
import pandas as pd
import pytest

from statlearn.storage.archive import read_archive, write_archive
from statlearn.storage.records import NotPlainError, as_plain, record_from


@dataclass
class Point:
    x: float


@dataclass
class Labelled(Point):
    label: str


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (dict[str, float] | float, {"a": 1.5}),
        (dict[int, str] | float, {2: "b"}),
        (float | tuple[float, ...], (1.0, 2.0)),
        (float | tuple[float, ...], 3.0),
        (list[Point | Labelled | None], [None, Point(np.inf)]),
        (tuple[int, str], (1, "$array")),
    ],
)
def test_a_field_comes_back_as_it_was(hint, value, tmp_path):
    holder = make_dataclass("Holder", [("part", hint)])
    assert record_from(holder, read_archive(write_archive(tmp_path / "file", as_plain(holder(value))))).part == value


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (dict[str, Any], {"a": 1}),
        (int, 2.0),
        (float, None),
        (float, np.array(1.0)),
        (list, [1]),
        (np.ndarray, np.array(["a"])),
        (Point, Labelled(1, "a")),
        (pd.DataFrame, pd.DataFrame({"a": [1, 2]}, ["x", "y"])),
        (pd.DataFrame, pd.DataFrame({"a": [True]}, [1])),
    ],
)
def test_a_field_that_would_not_come_back_is_refused_by_name(hint, value):
    with pytest.raises(NotPlainError, match=r"Holder\.part: "):
        as_plain(make_dataclass("Holder", [("part", hint)])(value))
