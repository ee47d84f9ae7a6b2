"""Cox's partial likelihood, with Efron's (1977), Breslow's or the exact treatment of tied times."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.threads import product, spans, thread_map
from statlearn.solvers.risk_sets import RiskSets

Ties = Literal["efron", "breslow", "exact"]

_LEAST_SHARE = 1e-9  # of a risk set's sum that later entries may leave, before too few digits remain
_BLOCK_CELLS, _CELLS_FOR_THREADS, _PARTS = 30_000, 300_000, 4


def weighted_gram(rows: Matrix, weights: Vector | None) -> Matrix:
    """In blocks that stay in the cache. The parts are the same for any number of threads."""
    blocks = spans(len(rows), max(_BLOCK_CELLS // max(rows.shape[1], 1), 256))

    def of_part(part: slice) -> Matrix:
        total = np.zeros((rows.shape[1],) * 2)
        for block in blocks[part]:
            total += product(rows[block].T if weights is None else rows[block].T * weights[block], rows[block])
        return total

    parts = spans(len(blocks), len(blocks) // _PARTS + 1) if rows.size > _CELLS_FOR_THREADS else [slice(None)]
    return np.sum(thread_map(of_part, parts), axis=0)


@dataclass(frozen=True, eq=False)
class PartialLikelihood:
    """Rows are in the order of the sets, and every weight is positive."""

    sets: RiskSets
    weights: Vector | None
    ties: Ties

    @cached_property
    def counts(self) -> Vector:
        """Of each slot's events."""
        return self.sets.events()

    @cached_property
    def exact_slots(self) -> Index:
        """Those that are summed over subsets, apart from the rest."""
        return np.flatnonzero(self.counts > 1) if self.ties == "exact" else np.empty(0, np.intp)

    @cached_property
    def deaths(self) -> Vector:
        """The weight of each row's event, outside those slots."""
        is_event = (
            self.sets.is_event & (self.counts.take(self.sets.last) == 1) if self.ties == "exact" else self.sets.is_event
        )
        return is_event * (1.0 if self.weights is None else self.weights)

    @cached_property
    def slot_weights(self) -> Vector:
        return self.sets.leaving(self.deaths)

    @cached_property
    def event_slots(self) -> Index:
        return np.flatnonzero(self.slot_weights)

    @cached_property
    def tied_slots(self) -> Index:
        return np.flatnonzero(self.counts > 1) if self.ties == "efron" else np.empty(0, np.intp)

    @cached_property
    def tied_rows(self) -> tuple[Index, Index]:
        """The events in those slots, and each one's place among the slots."""
        places = np.full(len(self.counts), -1)
        places[self.tied_slots] = np.arange(len(self.tied_slots))
        rows = np.flatnonzero(self.sets.is_event & (places.take(self.sets.last) >= 0))
        return rows, places.take(self.sets.last.take(rows))

    @cached_property
    def shares(self) -> Vector:
        """The weight of each row's denominator. Under Efron's method, tied events have their mean weight."""
        if self.weights is None or self.ties != "efron":
            return self.deaths
        return self.sets.is_event * (self.slot_weights / np.maximum(self.counts, 1)).take(self.sets.last)

    def at(self, eta: Vector, x: Matrix | None = None) -> "Hazards":
        """With `x`, rows x columns, it has derivatives in their coefficients too."""
        from statlearn.solvers.risk_kernels import efron_sums

        sets, x = self.sets, np.empty((len(eta), 0)) if x is None else x
        risks = np.exp(eta) if self.weights is None else np.exp(eta) * self.weights
        hazards, denominators = np.empty(len(sets.times)), np.ones(len(eta))
        means, gaps = (np.empty((len(slots), x.shape[1])) for slots in (self.event_slots, self.tied_slots))
        tied, entries = np.empty((len(gaps), 4)), sets.by_entry if sets.has_late_entry else sets.first[:0]
        rows = x, risks, self.deaths, sets.first, sets.last, entries
        least = efron_sums(*rows, sets.is_opening, self.ties == "efron", hazards, denominators, means, tied, gaps)
        loglik = self.deaths @ eta - self.shares @ np.log(denominators, out=denominators)
        return Hazards(
            self, x, eta, risks, float(loglik) if least > _LEAST_SHARE else -np.inf, hazards, means, tied, gaps
        )


@dataclass(frozen=True, eq=False)
class Hazards:
    """The risk sets' sums at one linear predictor. `efron_sums` explains the last three."""

    likelihood: PartialLikelihood
    x: Matrix
    eta: Vector
    risks: Vector
    plain_loglik: float  # without the exact slots; not finite where the sums have lost their digits
    hazards: Vector  # of each slot, for a row whose predictor is zero
    means: Matrix
    tied: Matrix
    gaps: Matrix

    @cached_property
    def _exact(self) -> tuple[float, Vector, Matrix]:
        """The log likelihood, its gradient and the information in the exact slots."""
        from statlearn.solvers.risk_kernels import subset_moments

        sets, p = self.likelihood.sets, self.x.shape[1]
        loglik, expected, observed, information = 0.0, np.zeros(p), np.zeros(p), np.zeros((p, p))
        if len(slots := self.likelihood.exact_slots):
            closings = sets.openings[np.searchsorted(sets.openings, slots)]
            for slot, start, own, end in zip(
                slots, *np.searchsorted(sets.last, [slots, slots + 1, closings]), strict=True
            ):
                rows, events = (
                    start + np.flatnonzero(sets.first[start:end] < slot),
                    start + np.flatnonzero(sets.is_event[start:own]),
                )
                loglik += self.eta[events].sum() - subset_moments(
                    self.x, self.eta, rows, len(events), expected, information
                )
                observed += self.x[events].sum(axis=0)
        return loglik, observed - expected, information

    @property
    def loglik(self) -> float:
        return self.plain_loglik + self._exact[0]

    def accumulated(self, by_slot: Matrix, spared: Matrix) -> Matrix:
        """Each row's sum of something like the hazard while it is at risk. A tied event is `spared` some."""
        sets, (rows, places) = self.likelihood.sets, self.likelihood.tied_rows
        found = sets.exposure(sets.running(by_slot))
        found[rows] -= spared.take(places, axis=0)
        return found

    @cached_property
    def expected(self) -> Vector:
        """Each row's expected weight of events."""
        return self.risks * self.accumulated(self.hazards, self.tied[:, 0])

    @cached_property
    def gradient(self) -> Vector:
        return (self.likelihood.deaths - self.expected) @ self.x + self._exact[1]

    def information(self, by_slot: Vector | None = None) -> Matrix:
        """The sum of the risk sets' covariances, each times its `by_slot` if that is given."""
        if by_slot is None:
            found = weighted_gram(self.x, self.expected) - weighted_gram(self.means, None)
            return found - weighted_gram(self.gaps, None) + self._exact[2]
        of_events, of_tied = by_slot[self.likelihood.event_slots], by_slot[self.likelihood.tied_slots]
        expected = self.risks * self.accumulated(self.hazards * by_slot, self.tied[:, 0] * of_tied)
        return (
            weighted_gram(self.x, expected) - weighted_gram(self.means, of_events) - weighted_gram(self.gaps, of_tied)
        )

    @cached_property
    def slot_means(self) -> Matrix:
        """Of x in each slot's risk set; zero in a slot without events."""
        slots, found = self.likelihood.event_slots, np.zeros((len(self.hazards), self.x.shape[1]))
        found[slots] = self.means / np.sqrt(self.likelihood.slot_weights[slots])[:, None]
        return found

    def mean_hazards(self) -> tuple[Matrix, Matrix]:
        """Each slot's hazard times its mean of x, and what a tied event is spared of that."""
        slots = self.likelihood.tied_slots
        gaps = self.gaps / np.sqrt(self.likelihood.slot_weights[slots])[:, None]
        found = self.slot_means * self.hazards[:, None]
        found[slots] += gaps * self.tied[:, 2:3]
        return found, self.slot_means[slots] * self.tied[:, :1] + gaps * self.tied[:, 3:]

    def hazard_variances(self) -> Vector:
        weights = self.likelihood.slot_weights
        found = self.hazards**2 / np.where(weights > 0, weights, 1)
        found[self.likelihood.tied_slots] = self.tied[:, 1]
        return found

    def scores(self) -> Matrix:
        """Each row's share of the gradient."""
        deaths, own = self.likelihood.deaths, self.slot_means.take(self.likelihood.sets.last, axis=0)
        expected_means = self.risks[:, None] * self.accumulated(*self.mean_hazards())
        return (deaths - self.expected)[:, None] * self.x - deaths[:, None] * own + expected_means
