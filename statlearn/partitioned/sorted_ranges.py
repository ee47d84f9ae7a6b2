"""Values that lie in partitions, put in order without bringing them together.

The values are cut into ranges of about equal size. Each partition sends its share of a range to the one task that
measures it, and a pass handles only so many ranges, so the cluster never holds all the values.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.base.threads import spans
from statlearn.partitioned.checksums import RowsChangedError
from statlearn.partitioned.partitions import Partitions

Result = TypeVar("Result")

KEYS_IN_A_RANGE = 2_000_000
RANGES_IN_A_PASS = 16
_KEYS_IN_A_SKETCH = 512


class Totals(NamedTuple):
    """Distinct keys in increasing order, with a column of totals for each."""

    keys: np.ndarray
    totals: Matrix

    @staticmethod
    def of(keys: np.ndarray, amounts: Sequence[np.ndarray] | Matrix = ()) -> "Totals":
        """Each of `amounts` has a number for each key."""
        if not len(amounts):
            distinct = np.unique(keys)
            return Totals(distinct, np.empty((0, len(distinct))))
        distinct, places = np.unique(keys, return_inverse=True)
        return Totals(distinct, np.array([np.bincount(places, own, len(distinct)) for own in amounts], float))

    @staticmethod
    def merged(pieces: Sequence["Totals"]) -> "Totals":
        return Totals.of(np.concatenate([one.keys for one in pieces]), np.hstack([one.totals for one in pieces]))

    def up_to(self, ends: Index) -> "Totals":
        """Just the keys at these places, each with the totals of those left out before it. The last must be one."""
        if len(ends) == len(self.keys):
            return self
        return Totals(self.keys[ends], np.add.reduceat(self.totals, np.append(0, ends[:-1] + 1), axis=1))

    def even_places(self, parts: int) -> Index:
        """Where each of so many parts ends, if they have about the same sum of totals."""
        reached = np.cumsum(self.totals.sum(axis=0))
        return np.append(reached.searchsorted(reached[-1] * np.arange(1, parts) / parts), len(reached) - 1)

    def thinned(self, most: int) -> "Totals":
        return self if len(self.keys) <= most else self.up_to(np.unique(self.even_places(most)))


def _sketches(series: Sequence[Totals]) -> list[Totals]:
    """A few keys of each series, with how many keys they stand for."""
    return [Totals(one.keys, np.ones((1, len(one.keys)))).thinned(_KEYS_IN_A_SKETCH) for one in series]


def _joined_sketches(first: Sequence[Totals], second: Sequence[Totals]) -> list[Totals]:
    return [Totals.merged(pair).thinned(_KEYS_IN_A_SKETCH) for pair in zip(first, second, strict=True)]


def _split(edges: Sequence[np.ndarray], wanted: range, series: Sequence[Totals]) -> list[list[Totals]]:
    pieces: list[list[Totals]] = [[] for _ in wanted]
    for own, (keys, totals) in zip(edges, series, strict=True):
        cuts = np.concatenate([[0], keys.searchsorted(own, "right"), [len(keys)]])
        for piece, number in zip(pieces, wanted, strict=True):
            within = slice(*cuts[number : number + 2]) if len(keys) else slice(0)
            piece.append(Totals(keys[within].copy(), totals[:, within].copy()))
    return pieces


def _measured(measure: Callable[[int, list[Totals]], Result], number: int, pieces: Sequence[list[Totals]]) -> Result:
    return measure(number, [Totals.merged(own) for own in zip(*pieces, strict=True)])


@dataclass(frozen=True, eq=False)
class SortedRanges:
    """Each of `parts` is a list with the `Totals` of each of several series. Equal keys fall in the same range."""

    parts: Partitions
    edges: list[np.ndarray]  # for each series, the greatest key of each range but the last
    count: int

    @staticmethod
    def of(parts: Partitions) -> "SortedRanges":
        """One pass. The edges decide only how evenly the work is shared."""
        sketches = parts.pooled(_sketches, _joined_sketches)
        count = max(math.ceil(sum(one.totals.sum() for one in sketches) / KEYS_IN_A_RANGE), 1)
        edges = [one.keys[one.even_places(count)[:-1]] if len(one.keys) else one.keys for one in sketches]
        return SortedRanges(parts, edges, count)

    def each(self, measure: Callable[[int, list[Totals]], Result]) -> list[Result]:
        """A result for each range, in order, from its number and its share of each series."""
        results = []
        for span in spans(self.count, RANGES_IN_A_PASS):
            wanted = range(self.count)[span]
            measures = [partial(_measured, measure, number) for number in wanted]
            results += self.parts.exchanged(partial(_split, self.edges, wanted), measures)
        return results


@dataclass(frozen=True, eq=False)
class DistinctKeys:
    """The distinct keys of all partitions in order, of which a few can be had by their ranks."""

    ranges: SortedRanges
    starts: Index  # the first rank in each range, and then the number of keys

    @staticmethod
    def of(keys: Partitions) -> "DistinctKeys":
        ranges = SortedRanges.of(keys.then(lambda own: [Totals.of(own)]))
        return DistinctKeys(ranges, np.cumsum([0, *ranges.each(lambda _, series: len(series[0].keys))]))

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, ranks: Index) -> np.ndarray:
        """The ranks must not fall."""
        starts = self.starts

        def keys(number: int, series: list[Totals]) -> np.ndarray:
            first, end = starts[number : number + 2]
            if len(series[0].keys) != end - first:
                raise RowsChangedError
            return series[0].keys[ranks[(ranks >= first) & (ranks < end)] - first]

        return np.concatenate(self.ranges.each(keys))
