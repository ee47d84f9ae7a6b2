"""The exact AUC of predictions that lie in partitions, and their ROC curve."""

import operator
from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.formula.response import Response
from statlearn.inference.classifiers.delong import PooledArea, variance_by_trials, variance_by_units
from statlearn.inference.classifiers.predictions import WeightSpread
from statlearn.inference.classifiers.roc import Roc, with_class_note
from statlearn.partitioned.partitions import Partitions, by_field
from statlearn.partitioned.sorted_ranges import SortedRanges, Totals
from statlearn.resampling.losses import ends_of_ties, rounding_of, weight_below

MOST_THRESHOLDS = 10_000
_CLEAR_OF_TIES = 1000  # times the rounding of a probability


def class_totals(truth: Response, p: Vector) -> Totals:
    """The weight of events and of others at each probability."""
    return Totals.of(p, [truth.row_weights * truth.y, truth.row_weights * (1 - truth.y)])


def _ranges(parts: Partitions) -> SortedRanges:
    """An edge moves off its probability, so that those which are the same but for rounding stay together."""
    ranges = SortedRanges.of(parts)
    return replace(ranges, edges=[own + _CLEAR_OF_TIES * rounding_of(own) for own in ranges.edges])


def _tied(totals: Totals) -> Totals:
    return totals.up_to(np.flatnonzero(ends_of_ties(totals.keys))) if len(totals.keys) else totals


def _pairs(_: int, series: list[Totals]) -> Matrix:
    """For each series: the weight of events, of others, and of the pairs in which the event ranks higher."""
    classes = (_tied(one).totals[:2] for one in series)
    return np.array([[events.sum(), others.sum(), events @ weight_below(others)] for events, others in classes])


@np.errstate(all="ignore")
def _areas(by_range: Matrix) -> Vector:
    """From ranges x series of what `_pairs` gives."""
    events, others, pairs = np.moveaxis(by_range, 2, 0)
    across = events * (np.cumsum(others, axis=0) - others)
    return (pairs + across).sum(axis=0) / (events.sum(axis=0) * others.sum(axis=0))


def pooled_areas(parts: Partitions) -> Vector:
    """Each part has the `class_totals` of several series of predictions. One that lacks a class gets NaN."""
    return _areas(np.array(_ranges(parts).each(_pairs)))


def _with_squares(part: tuple[Response, Vector]) -> list[Totals]:
    """Sampling weights need the products of each row's weights too."""
    truth, p = part
    events, others = truth.row_weights * truth.y, truth.row_weights * (1 - truth.y)
    return [Totals.of(p, [events, others, events**2, others**2, events * others])]


def _sizes(part: tuple[Response, Vector]) -> tuple[WeightSpread, Vector]:
    """Also how many rows have events, others, and either."""
    weights, y = part[0].row_weights, part[0].y
    return WeightSpread.of(weights), np.count_nonzero([weights * y, weights * (1 - y), weights], axis=1)


@np.errstate(all="ignore")
def pooled_roc(parts: Partitions, notes: list[str]) -> Roc:
    """Each part has the truth and the event's probabilities."""
    weights, sizes = parts.pooled(_sizes, by_field(WeightSpread.joined, operator.add))
    ranges = _ranges(parts.then(_with_squares))
    by_range, lengths = zip(*ranges.each(lambda n, own: (_pairs(n, own), len(_tied(own[0]).keys))), strict=True)
    area, classes = float(_areas(np.array(by_range))[0]), np.array(by_range)[:, 0, :2]
    before, whole = np.cumsum(classes, axis=0) - classes, classes.sum(axis=0)
    share_kept = MOST_THRESHOLDS / sum(lengths)

    def spread(number: int, series: list[Totals]) -> tuple[Vector, Totals]:
        """The sums of squares and products of the placements about the area, and this range's part of the curve."""
        keys, totals = _tied(series[0])
        as_event = (before[number, 1] + weight_below(totals[1])) / whole[1] - area
        as_other = 1 - (before[number, 0] + weight_below(totals[0])) / whole[0] - area
        products = [as_event**2, as_other**2, as_event**2, as_other**2, as_event * as_other]
        return np.vecdot(totals, products), Totals(keys, totals[:2]).thinned(max(int(share_kept * len(keys)), 1))

    by_range, pieces = zip(*ranges.each(spread), strict=True)
    sums, (scores, totals) = np.sum(by_range, axis=0), Totals.merged(pieces)
    if weights.are_sampled:
        variance = variance_by_units(sums[2:] / [whole[0] ** 2, whole[1] ** 2, whole.prod()], sizes)
    else:
        variance = variance_by_trials(sums[:2] / weights.unit, whole / weights.unit)
    notes = [*notes, *weights.notes]
    if is_thinned := len(scores) < sum(lengths):
        notes.append(
            f"The table and the plot have {len(scores):,} of the {sum(lengths):,} thresholds. The AUC has all."
        )
    events, others = totals / weights.unit
    return Roc(scores, events, others, PooledArea(area, variance, is_thinned), with_class_note(notes, events, others))
