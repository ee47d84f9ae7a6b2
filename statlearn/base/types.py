"""The types of the arguments that many public functions share."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias

from numpy.typing import ArrayLike


class Tabular(Protocol):
    """A pandas, polars, Arrow or Dask table, or one row of a pandas table."""

    @property
    def shape(self) -> tuple[Any, ...]: ...


DataLike: TypeAlias = Tabular | Mapping[str, Any]
PerRow: TypeAlias = str | ArrayLike  # a column, an R expression, or one value per row
Grouping: TypeAlias = PerRow | Sequence[PerRow]  # one or several ways of grouping the rows
Names: TypeAlias = str | Sequence[str]
Contrasts: TypeAlias = Mapping[str, object]
FilePath: TypeAlias = str | PathLike[str]
NaAction: TypeAlias = Literal["omit", "exclude", "fail", "na.omit", "na.exclude", "na.fail"]
Unseen: TypeAlias = Literal["error", "missing"]
