"""What a basis needs to know of its variables' training values, wherever the rows are."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.inference.parts import Parts
from statlearn.models.additive.bases import Basis
from statlearn.partitioned.partitions import Partitions
from statlearn.partitioned.rows_by_place import rows_by_place
from statlearn.partitioned.sorted_ranges import DistinctKeys

_MOST_SAMPLED = 5000
_LONGEST_NUMBER = 23  # characters in a number's text, with the mark that follows it


class Ranked(Protocol):
    """Values in order, as an array has them."""

    def __len__(self) -> int: ...

    def __getitem__(self, ranks: Index, /) -> np.ndarray: ...


def distinct(x: Vector) -> Vector:
    ordered = np.sort(x)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]


def _as_text(points: Matrix) -> list[str]:
    return ["*".join([f"{value:.15g}" for value in point]) for point in points.T.tolist()]


def _exact_sum(values: list[float]) -> Fraction:
    rounded = math.fsum(values)
    return Fraction(rounded) + Fraction(math.fsum([*values, -rounded]))


class _Survey(NamedTuple):
    size: int
    sums: Vector
    lowest: Matrix  # a column for each variable: the first row in which it is least
    highest: Matrix

    @staticmethod
    def of(x: Matrix) -> "_Survey":
        return _Survey(x.shape[1], x.sum(axis=1), x[:, x.argmin(axis=1)], x[:, x.argmax(axis=1)])

    def joined(self, other: "_Survey") -> "_Survey":
        lowest = np.where(other.lowest.diagonal() < self.lowest.diagonal(), other.lowest, self.lowest)
        highest = np.where(other.highest.diagonal() > self.highest.diagonal(), other.highest, self.highest)
        return _Survey(self.size + other.size, self.sums + other.sums, lowest, highest)


@dataclass(frozen=True, eq=False)
class Covariates:
    """Each part is variables x rows."""

    parts: Parts[Matrix]
    dimension: int

    def only(self, variables: slice) -> "Covariates":
        if (dimension := len(range(self.dimension)[variables])) == self.dimension:
            return self
        return Covariates(self.parts.then(lambda x: x[variables]), dimension)

    @cached_property
    def _survey(self) -> _Survey:
        return self.parts.pooled(_Survey.of, _Survey.joined)

    @property
    def means(self) -> Vector:
        """Those of several variables are exact: on a grid, their last digit decides which points become knots."""
        if self.dimension == 1:
            return self._survey.sums / self._survey.size
        sums = self.parts.pooled(lambda x: np.array([_exact_sum(own.tolist()) for own in x]))
        return (sums / self._survey.size).astype(float)

    @property
    def ends(self) -> Vector:
        """The least and the greatest of all the values."""
        return np.array([self._survey.lowest.min(), self._survey.highest.max()])

    def moments(self, basis: Basis) -> Matrix:
        """The basis functions' means over the rows, and their mean squares."""
        size = self._survey.size
        return self.parts.pooled(lambda x: basis.moments(x) * (x.shape[1] / size))

    def sample(self) -> Matrix:
        """All the rows or, of many, evenly spaced ones and those where a variable is least or greatest."""
        step = self._survey.size // _MOST_SAMPLED + 1
        found = rows_by_place(self.parts, lambda x: x.shape[1], lambda n: np.arange(0, n, step), lambda x, at: x[:, at])
        return found if step == 1 else np.hstack([found, self._survey.lowest, self._survey.highest])

    def distinct_values(self, also: Vector | None = None) -> Ranked:
        """Of one variable, and `also` of some more values."""
        values = self.parts.then(lambda x: x[0] if also is None else np.append(x[0], also))
        return DistinctKeys.of(values) if isinstance(values, Partitions) else values.pooled(distinct)

    def distinct_points(self, centre: Vector, choose: Callable[[int], Index]) -> Matrix:
        """Some distinct rows, less the `centre`. As in mgcv, a choice among them goes by the order of their text."""
        points = self.parts.then(lambda x: np.unique(x - centre[:, None], axis=1))
        if not isinstance(points, Partitions):
            found = points.pooled(lambda own: own)
            ranks = choose(found.shape[1])
            return found if len(ranks) == found.shape[1] else found[:, np.argsort(_as_text(found))[ranks]]
        record = np.dtype([("text", f"S{_LONGEST_NUMBER * self.dimension}"), ("point", float, (self.dimension,))])

        def as_keys(own: Matrix) -> np.ndarray:
            records = np.empty(own.shape[1], record)
            records["text"], records["point"] = _as_text(own), own.T + 0.0  # which makes -0.0 the same as 0.0
            return records.view(f"S{record.itemsize}")

        keys = DistinctKeys.of(points.then(as_keys))
        ranks = choose(len(keys))
        found = keys[ranks].view(record)["point"].T
        return np.unique(found, axis=1) if len(ranks) == len(keys) else np.ascontiguousarray(found)
