"""split(): training, validation and test frames."""

from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from statlearn.base.arguments import positive, public
from statlearn.base.arrays import Index
from statlearn.base.errors import DataError
from statlearn.base.random_streams import Stream
from statlearn.base.types import DataLike, Grouping
from statlearn.resampling.folds import ROUNDING_SLACK, shuffled, unit_strata
from statlearn.resampling.scheme import Scheme, strata_codes
from statlearn.tables.levels import ranks
from statlearn.tables.sparse import is_sparse_matrix
from statlearn.tables.table import as_table

Rows = TypeVar("Rows", bound=DataLike)


def _rows_of(column: Any, rows: Index) -> object:
    if is_sparse_matrix(column):
        return column.tocsr()[rows]
    return pd.Series(column).iloc[rows] if np.ndim(column) == 1 else np.asarray(column)[rows]


def _taken(data: DataLike, rows: Index) -> object:
    if isinstance(data, Mapping):
        return {name: _rows_of(column, rows) for name, column in data.items()}
    return data.take(rows) if hasattr(data, "take") else data[rows]  # type: ignore[index]


def _sizes(units: int, given: dict[str, float | None]) -> dict[str, int]:
    """Each part's count. What is left goes to `train` if that was not given, and else to `test`."""
    asked = {name: size for name, size in given.items() if size is not None} or {"train": 0.75}
    for name, size in asked.items():
        if positive(name, size) >= 1 and size % 1:
            raise ValueError(f"{name}={size!r} is neither a share between 0 and 1 nor a whole number.")
    counts = [size * units if size < 1 else size for size in asked.values()]
    ends = [int(end + ROUNDING_SLACK) for end in accumulate(counts, initial=0)]
    sizes = {name: end - start for name, (start, end) in zip(asked, pairwise(ends), strict=True)}
    rest = units - ends[-1]
    remainder = next((name for name in ("train", "test") if name not in asked), None)
    if remainder == "train" or (remainder and (rest or len(sizes) == 1)):
        sizes[remainder], rest = rest, 0
    if rest or min(sizes.values()) < 1:
        raise ValueError(
            f"The parts must be non-empty and add up to all {units:,} rows or groups; these come to {sizes}."
        )
    return {name: sizes[name] for name in given if name in sizes}


@public
def split(
    data: Rows,
    train: float | None = None,
    validation: float | None = None,
    test: float | None = None,
    *,
    strata: Grouping | None = None,
    groups: Grouping | None = None,
    seed: int = 1,
) -> tuple[Rows, ...]:
    """Deal the rows at random into (train, test) or (train, validation, test). R: ``rsample::initial_split``.

    Parameters
    ----------
    data : DataFrame or dict
        A pandas, polars or Arrow table, or a dict of columns.
    train : float, optional
        A share of the rows, or a count. By default, what the others leave, or 0.75. Under ``seed=n`` these are the
        rows of R's ``set.seed(n); sample(rows, size)``.
    validation : float, optional
        The same for a validation part. Without it there is none.
    test : float, optional
        The same for the test part. By default, what the others leave.

    Returns
    -------
    tuple
        The parts, which keep the data's type, index and order.

    Examples
    --------
    >>> import statlearn as sl
    >>> [len(part) for part in sl.split(sl.dataset("auto"), train=0.6, validation=0.2, test=0.2)]
    [235, 78, 79]
    """
    table = as_table(data, kept=False)
    scheme = Scheme.of(table, 2, 1, strata, groups, seed)
    if gaps := scheme.gaps():
        raise DataError(f"{' and '.join(gaps)} has missing values, so some rows have no place. Fill them in.")
    members = ranks(scheme.columns["groups"]) if groups is not None else None
    layers = unit_strata(strata_codes(scheme.columns["strata"]) if strata is not None else None, members)
    units = len(table) if members is None else int(members.max()) + 1
    sizes = _sizes(units, {"train": train, "validation": validation, "test": test})
    parts = np.empty(units, np.intp)
    parts[shuffled(Stream(seed), units, layers)] = np.repeat(np.arange(len(sizes)), list(sizes.values()))
    rows = [np.flatnonzero((parts if members is None else parts[members]) == part) for part in range(len(sizes))]
    return tuple(cast(Rows, _taken(data, own)) for own in rows)
