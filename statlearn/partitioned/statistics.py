"""Exact moments and quantiles of a vector that lies in partitions."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from statlearn.base.arrays import Index, Vector, quantiles_by_rank
from statlearn.partitioned.partitions import Partitions, by_field

_EDGES = 2048
_FEW_VALUES = 256


@dataclass(frozen=True)
class Moments:
    size: int
    mean: float
    squares: float  # about the mean
    low: float
    high: float

    @staticmethod
    def of(x: Vector) -> "Moments | None":
        return Moments(len(x), x.mean(), np.square(x - x.mean()).sum(), x.min(), x.max()) if len(x) else None

    def __add__(self, other: "Moments") -> "Moments":
        size, gap = self.size + other.size, other.mean - self.mean
        squares = self.squares + other.squares + gap**2 * self.size * other.size / size
        ends = min(self.low, other.low), max(self.high, other.high)
        return Moments(size, self.mean + gap * other.size / size, squares, *ends)


def _flipped(bits: Index) -> Index:
    """Between a float's bits and an integer in the floats' order, either way."""
    return bits ^ ((bits >> 63) & (2**63 - 1))


def _edges(low: float, high: float) -> Vector:
    """Evenly spaced, which suits most data, and evenly spaced among the floats, which bounds the passes for any."""
    first, last = _flipped(np.array([low, high]).view(np.int64)).tolist()
    among_floats = _flipped(np.array([first + (last - first) * j // _EDGES for j in range(_EDGES + 1)])).view(float)
    with np.errstate(all="ignore"):
        even = np.linspace(low, high, _EDGES)
    return np.unique(np.append(among_floats, even[(even > low) & (even < high)]))


def _ranked(vectors: Partitions, moments: Moments, ranks: Index) -> Vector:
    """Each pass counts the values up to some edges, and so narrows a bracket around each rank to a single value."""
    ends = {0: moments.low, moments.size - 1: moments.high}
    brackets = {rank: (ends.get(rank, moments.low), ends.get(rank, moments.high)) for rank in ranks.tolist()}

    def count(x: Vector) -> tuple[Index, Counter[float] | None]:
        """The counts, and those of each value in the brackets once these are few."""
        x = np.sort(x)
        inside = np.logical_or.reduce([(x >= low) & (x <= high) for low, high in wide])
        values, copies = np.unique(x[inside], return_counts=True)
        are_few = len(values) <= _FEW_VALUES * len(wide)
        return x.searchsorted(edges, "right"), Counter(dict(zip(values, copies, strict=True))) if are_few else None

    while wide := {(low, high) for low, high in brackets.values() if low < high}:
        edges = np.unique(np.concatenate([_edges(*bracket) for bracket in wide]))
        counts, few = vectors.pooled(count, by_field(np.add, lambda a, b: None if a is None or b is None else a + b))
        for rank, (low, high) in brackets.items():
            if low < high:
                place = counts.searchsorted(rank, "right")
                low, high = max(low, np.nextafter(edges[place - 1], np.inf)) if place else low, edges[place]
                if few is not None:
                    falling = sorted((value for value in few if low <= value <= high), reverse=True)
                    passed = np.cumsum([few[value] for value in falling])
                    low = high = falling[passed.searchsorted(counts[place] - rank)]
                brackets[rank] = low, high
    return np.array([brackets[rank][1] for rank in ranks.tolist()])


def quantiles(vectors: Partitions, moments: Moments, shares: Vector) -> Vector:
    return quantiles_by_rank(lambda ranks: _ranked(vectors, moments, ranks), moments.size, shares)
