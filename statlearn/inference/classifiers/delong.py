"""The variance of an AUC, and the test of two: DeLong, DeLong and Clarke-Pearson (1988)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import DataError, count, one_of
from statlearn.inference.classifiers.predictions import EventPredictions, JudgedRows
from statlearn.inference.distributions import two_sided_p
from statlearn.inference.hypothesis_test import HypothesisTest
from statlearn.resampling.losses import weight_below

Alternative = Literal["two.sided", "less", "greater"]

_ROUNDING = 1e-12  # of an area


def variance_by_trials(squares: Vector, trials: Vector) -> float:
    """From the placements' sums of squares about the area, and the number of trials: for events, and for others."""
    return float((squares / trials / (trials - 1)).sum())


def variance_by_units(products: Vector, sizes: Vector) -> float:
    """From the units' sums of squares for events and for others, and their sum of products; and the units in each."""
    if sizes.min() < 2:
        return np.nan
    return max(float(sizes / (sizes - 1) @ (products * [1, 1, 2])), 0.0)


@dataclass(frozen=True, eq=False)
class Placements:
    """For each row, the share of the other class that it is ranked rightly against: as an event, and as another."""

    judged: EventPredictions
    as_event: Vector
    as_other: Vector

    @staticmethod
    @np.errstate(all="ignore")
    def of(judged: EventPredictions, ranks: Index, events: Vector, others: Vector) -> "Placements":
        """`events` and `others` are the weights at each distinct score, and `ranks` the predictions' places there."""
        beaten = weight_below(others) / others.sum()
        beating = 1 - weight_below(events) / events.sum()
        return Placements(judged, judged.rows.averaged(beaten[ranks]), judged.rows.averaged(beating[ranks]))

    @cached_property
    @np.errstate(all="ignore")
    def area(self) -> float:
        events = self.judged.counts * self.judged.y
        return float(events @ self.as_event / events.sum())

    @property
    def units(self) -> float:
        """How many independent trials or groups there are."""
        counts, units = self.judged.counts, self.judged.units
        return float(counts.sum() if units is None else np.count_nonzero(np.bincount(units, counts)))

    @cached_property
    @np.errstate(all="ignore")
    def variance(self) -> float:
        """With groups, by Obuchowski's (1997) extension to clusters. Under sampling weights, each row is one."""
        y, counts, groups = self.judged.y, self.judged.counts, self.judged.units
        classes = [(counts * y, self.as_event - self.area), (counts * (1 - y), self.as_other - self.area)]
        if groups is None:
            squares = np.array([own @ gaps**2 for own, gaps in classes])
            return variance_by_trials(squares, np.array([own.sum() for own, _ in classes]))
        totals = [np.bincount(groups, own * gaps) / own.sum() for own, gaps in classes]
        sizes = np.array([*(np.count_nonzero(np.bincount(groups, own)) for own, _ in classes), self.units])
        return variance_by_units(np.array([totals[0] @ totals[0], totals[1] @ totals[1], totals[0] @ totals[1]]), sizes)


@dataclass(frozen=True)
class PooledArea:
    """What is kept in place of the placements, where the rows are on Dask."""

    area: float
    variance: float
    is_thinned: bool  # whether the curve has only some of its thresholds


def _matching_order(first: EventPredictions, second: EventPredictions) -> Index | None:
    """Where each row of the first is in the second, if both have the same labels."""
    own, other = first.rows.index, second.rows.index
    if own.equals(other):
        return np.arange(len(own))
    if len(own) != len(other) or not (own.is_unique and other.is_unique):
        return None
    order = other.get_indexer(own)
    return order if (order >= 0).all() else None


def _have_one_truth(first: EventPredictions, second: EventPredictions, order: Index) -> bool:
    return (
        len(first.y) == len(second.y)
        and np.allclose(first.y, second.y[order])
        and np.allclose(first.counts, second.counts[order])
    )


def _have_one_source(first: JudgedRows, second: JudgedRows, order: Index) -> bool:
    """Two samples can share labels and a sorted response, so the data's other columns must agree too."""
    shared = first.data.columns.intersection(second.data.columns)
    own, other = first.data[shared].take(first.positions), second.data[shared].take(second.positions[order])
    return len(shared) > 1 and own.equals(other)


def _pairing(first: EventPredictions, second: EventPredictions, paired: bool | None) -> Index | None:
    """Where each row of the first is in the second, or None for independent samples."""
    if paired is not None and not paired:
        return None
    order = _matching_order(first, second)
    if paired:
        order = np.arange(len(second.y)) if order is None else order
        if not _have_one_truth(first, second, order):
            raise DataError(
                f"paired=True needs the same rows, with the same events and weights. These curves, of {len(first.y):,} "
                f"and {len(second.y):,} rows, differ in those. Give both models the same complete rows."
            )
        return order
    if order is not None and _have_one_truth(first, second, order) and _have_one_source(first.rows, second.rows, order):
        return order
    if not (shared := int(first.rows.index.isin(second.rows.index).sum())):
        return None
    raise DataError(
        f"These curves, of {len(first.y):,} and {len(second.y):,} rows, share {count(shared, 'row label')}, but not "
        "all their rows, events, weights and columns. For one sample, give both models the same complete rows, or "
        "pass paired=True if they have them. For separate samples, pass paired=False."
    )


def _difference(first: Placements, second: Placements, order: Index) -> Placements:
    """Row by row, and in the groups of whichever has any."""
    groups, others = first.judged.rows.groups, second.judged.rows.groups
    if others is not None:
        others = others[order]
        if groups is not None and not np.array_equal(pd.factorize(groups)[0], pd.factorize(others)[0]):
            raise DataError("The two curves have their rows in different groups. Give both the same groups=.")
        groups = others
    judged = replace(first.judged, rows=replace(first.judged.rows, groups=groups))
    return Placements(judged, first.as_event - second.as_event[order], first.as_other - second.as_other[order])


@np.errstate(all="ignore")
def delong_test(first: Placements, second: Placements, paired: bool | None, alternative: Alternative) -> HypothesisTest:
    one_of("paired", paired, (None, True, False))
    one_of("alternative", alternative, ("two.sided", "less", "greater"))
    order = _pairing(first.judged, second.judged, paired)
    if order is None:
        title, name = "DeLong's test for two ROC curves", "D"
        variances = np.array([first.variance, second.variance])
        variance = variances.sum()
        df = float(variance**2 / (variances**2 / (np.array([first.units, second.units]) - 1)).sum())  # Welch's
    else:
        title, name = "DeLong's test for two correlated ROC curves", "Z"
        variance, df = _difference(first, second, order).variance, np.inf
    gap = first.area - second.area
    rank_alike = abs(gap) < _ROUNDING and variance < _ROUNDING**2
    statistic = 0.0 if rank_alike else float(gap / np.sqrt(variance))
    p_value = 1.0 if rank_alike else float(two_sided_p(np.array(statistic), df))
    if alternative != "two.sided" and not rank_alike:
        p_value = p_value / 2 if (statistic > 0) == (alternative == "greater") else 1 - p_value / 2
    claim = {"two.sided": "differs from", "less": "is less than", "greater": "is greater than"}[alternative]
    notes = [f"AUC {first.area:.4f} against {second.area:.4f}. Alternative: the first {claim} the second."]
    if order is None:
        notes.append("The two samples are taken to be independent.")
    if np.isnan(p_value):
        notes.append("There is no test: the classes have too few rows or groups to show how the areas vary.")
    notes += dict.fromkeys([*first.judged.notes, *second.judged.notes])
    return HypothesisTest(title, name, statistic, (df,) if order is None else (), p_value, tuple(notes), gap)
