"""The data sets that come with statlearn."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd

from statlearn.base.errors import listing, suggestion


@cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads((files("statlearn.data") / "catalogue.toml").read_text("utf-8"))


def datasets() -> pd.DataFrame:
    """What each data set is, where it comes from, and on what terms.

    >>> datasets().loc["auto", "title"]
    'Fuel economy of 392 cars, 1970 to 1982'
    """
    return pd.DataFrame.from_dict(_catalogue(), orient="index")[["title", "source", "terms"]].rename_axis("name")


def dataset(name: str) -> pd.DataFrame:
    """A fresh copy of a data set. `datasets()` lists them.

    >>> dataset("auto").shape
    (392, 8)
    """
    key = str(name).lower()
    if key not in _catalogue():
        raise ValueError(
            f"There is no data set {name!r}.{suggestion(key, _catalogue())} There are {listing(_catalogue(), 30)}."
        )
    with (files("statlearn.data") / f"{key}.csv.gz").open("rb") as file:
        frame = pd.read_csv(file, compression="gzip")
    factors = _catalogue()[key].get("factors", {})
    return frame.astype(
        {column: pd.CategoricalDtype(levels) for column, levels in factors.items()}
    ).copy()  # in few blocks
