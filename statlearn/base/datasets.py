"""The data sets that come with statlearn."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.errors import listing, suggestion


@cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads((files("statlearn.data") / "catalogue.toml").read_text("utf-8"))


def datasets() -> pd.DataFrame:
    """The data sets that come with statlearn.

    R: ``data()``.

    Returns
    -------
    DataFrame
        By name: each one's `title`, its `source`, and the `terms` on which it may be used.

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.datasets().loc["auto", "title"]
    'Fuel economy of 392 cars, 1970 to 1982'
    """
    return pd.DataFrame.from_dict(_catalogue(), orient="index")[["title", "source", "terms"]].rename_axis("name")


@public
def dataset(name: str) -> pd.DataFrame:
    """A fresh copy of a data set that comes with statlearn.

    R: ``data(name)``.

    Parameters
    ----------
    name : str
        One of the names in `datasets()`, in upper or lower case.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.dataset("auto").shape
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
    types = {column: pd.CategoricalDtype(levels) for column, levels in factors.items()}
    return frame.astype(types).copy()  # copying gathers the columns into a few blocks, which pandas reads faster
