"""Who is at risk at each time, for curves, the partial likelihood and concordance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector

_SAME_TIME = 1e-10  # as a share of the mean time; closer times differ only by the rounding of some subtraction
_WIDEST_TIE = 1e-6  # or else a distant origin, or one huge time, would tie times that are well apart


def tied_ranks(ordered: Vector, tolerance: float) -> tuple[Index, Mask]:
    """For sorted values: each one's rank among the distinct ones, from 0, and whether it is the first of its rank."""
    is_first = np.empty(len(ordered), bool)
    is_first[:1] = True
    np.greater(np.diff(ordered), tolerance, out=is_first[1:])
    return np.cumsum(is_first) - 1, is_first


def _tie_tolerance(ordered: Vector) -> float:
    last_digit = np.spacing(abs(ordered[len(ordered) // 2]))
    return float(max(min(_SAME_TIME * np.abs(ordered).mean(), _WIDEST_TIE), last_digit))


@np.errstate(invalid="ignore")
def _order_of(values: Vector | Index, is_stable: bool = False) -> Index:
    """Days and codes mostly fit in 16 bits, where numpy's stable sort takes linear time."""
    short = values.astype(np.uint16)
    return np.argsort(short, stable=True) if np.array_equal(short, values) else np.argsort(values, stable=is_stable)


@dataclass(frozen=True, eq=False)
class RiskSets:
    """A slot is a distinct time within a stratum. Each stratum opens with an empty slot, whose time is minus infinity.

    Rows are sorted by their `last` slot, and are at risk in the slots after their `first`, up to that one. Arrays of
    rows here are in that order.
    """

    order: Index  # of the data's rows
    first: Index
    last: Index
    is_event: Mask
    times: Vector  # of each slot
    openings: Index  # each stratum's empty slot, and then the number of slots
    has_late_entry: bool

    @staticmethod
    def of(y: Matrix, strata: Index | None = None) -> "RiskSets":
        """`y` has a column of any starts, of stops, and of statuses. `strata` count from 0."""
        order = _order_of(y[:, -2])
        stops = y[:, -2].take(order)
        tolerance = _tie_tolerance(stops)
        ranks, is_first = tied_ranks(stops, tolerance)
        distinct = np.append(-np.inf, stops[is_first])
        if strata is None:
            last, keys, bases = ranks + 1, np.arange(len(distinct)), np.zeros(1, np.int64)
            openings, first = np.array([0, len(distinct)]), np.zeros(len(order), np.int64)
        else:
            codes = strata.take(order)
            within = _order_of(codes, is_stable=True)
            order, codes = order.take(within), codes.take(within).astype(np.int64)
            bases = codes * len(distinct)
            own = bases + ranks.take(within) + 1
            last = tied_ranks(own, 0)[0] + codes + 1
            sizes = np.bincount(codes[np.append(True, last[1:] != last[:-1])]) + 1
            openings = np.append(0, np.cumsum(sizes))
            keys, first = np.repeat(np.arange(len(sizes)) * len(distinct), sizes), openings.take(codes)
            keys[last] = own
        if y.shape[1] == 3:
            passed = np.searchsorted(distinct, y[:, 0].take(order) + tolerance, "right") - 1
            entry = passed if strata is None else np.searchsorted(keys, bases + passed, "right") - 1
            first = np.minimum(entry, last - 1)
        times = distinct if strata is None else distinct.take(keys % len(distinct))
        return RiskSets(order, first, last, (y[:, -1] == 1).take(order), times, openings, y.shape[1] == 3)

    @property
    def strata(self) -> list[slice]:
        """Each one's slots, without the empty one."""
        return list(map(slice, (self.openings[:-1] + 1).tolist(), self.openings[1:].tolist()))

    @cached_property
    def is_opening(self) -> Mask:
        return self.times == -np.inf

    @cached_property
    def by_entry(self) -> Index:
        """The rows in the order of their first slots."""
        return np.argsort(self.first) if self.has_late_entry else np.arange(len(self.first))

    @cached_property
    def _sizes(self) -> Vector:
        return np.bincount(self.last, minlength=len(self.times)).astype(float)

    def unsorted(self, values: Matrix) -> Matrix:
        found = np.empty_like(values)
        found[self.order] = values
        return found

    def leaving(self, weights: Vector | None) -> Vector:
        """Each slot's sum over the rows that end there."""
        return self._sizes.copy() if weights is None else np.bincount(self.last, weights, len(self.times))

    def events(self, weights: Vector | None = None) -> Vector:
        return self.leaving(self.is_event if weights is None else weights * self.is_event)

    def running(self, values: Matrix) -> Matrix:
        """Sums over the slots so far, afresh in each stratum."""
        from statlearn.solvers.risk_kernels import running_sums

        if len(self.openings) == 2:
            return np.cumsum(values, axis=0)
        found = np.array(values, float, order="C")
        running_sums(found.reshape(len(found), -1), self.is_opening)
        return found

    def at_risk(self, weights: Vector | None) -> Vector:
        """Each slot's sum over the rows that are at risk there. It is added from the end, where the sums are small."""
        from statlearn.solvers.risk_kernels import running_sums

        changes = self.leaving(weights)
        if self.has_late_entry:
            changes -= np.bincount(self.first, weights, len(self.times))
        changes[self.is_opening] = 0
        found = changes[::-1].copy()
        running_sums(found[:, None], self.is_opening[::-1].copy())
        return found[::-1]

    def exposure(self, running: Matrix) -> Matrix:
        """For each row, how much a running sum grows while the row is at risk."""
        found = running.take(self.last, axis=0)
        return found - running.take(self.first, axis=0) if self.has_late_entry else found
