"""The middle of a robust covariance: sums of products of the rows' scores, or of the clusters'."""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, warn
from statlearn.formula.groupings import complete_codes
from statlearn.inference.estimates import Estimates
from statlearn.inference.group_totals import GroupTotals, cell_codes, merged
from statlearn.inference.parts import Parts, by_field
from statlearn.inference.row_scores import RowScores
from statlearn.inference.training import GroupedParts, TrainingRows
from statlearn.tables.levels import ranks
from statlearn.tables.values import Value


def _unclustered_meat(scores: RowScores, inflation: Vector | float = 1.0) -> Matrix:
    """A row that stands for several cases has the sum of their scores, and each of them counts on its own."""
    cases = scores.cases
    return scores.products(inflation / np.where(cases > 0, cases, np.inf))


def _leverage_powers(kind: str, relative: Vector, greatest: float) -> Vector:
    """Cribari-Neto and others' power of 1 - leverage, from each leverage and the greatest, as multiples of the mean."""
    if kind == "HC4":
        return np.minimum(relative, 4)
    if kind == "HC4m":
        return np.minimum(relative, 1) + np.minimum(relative, 1.5)
    return np.minimum(relative, max(4, 0.7 * greatest)) / 2


def _with_leverage(kind: str, model_name: str, scores: RowScores) -> tuple[RowScores, Vector]:
    if (leverage := scores.leverage()) is None:
        raise ValueError(f'{kind} needs each row\'s leverage, which {model_name} does not have. Use "HC0" or "HC1".')
    return scores, leverage


def heteroscedastic_meat(parts: Parts[RowScores], estimates: Estimates, kind: str, model_name: str) -> Matrix:
    add_each = by_field(operator.add, operator.add)
    if kind in ("HC0", "HC1"):
        meat, cases = parts.pooled(lambda scores: (_unclustered_meat(scores), scores.cases.sum()), add_each)
        return meat if kind == "HC0" else meat * (cases / estimates.df_residual)
    levered = parts.then(functools.partial(_with_leverage, kind, model_name))
    fixed_power = {"HC2": 1, "HC3": 2}.get(kind)
    if fixed_power is None:
        cases, greatest = levered.pooled(lambda part: (part[0].cases.sum(), part[1].max()), by_field(operator.add, max))
        mean = estimates.rank / cases

    def sums(part: tuple[RowScores, Vector]) -> tuple[Matrix, int]:
        scores, leverage = part
        if exact := int((leverage == 1).sum()):
            return np.full((estimates.rank,) * 2, np.nan), exact
        powers = fixed_power or _leverage_powers(kind, leverage / mean, greatest / mean)
        return _unclustered_meat(scores, 1 / (1 - leverage) ** powers), 0

    meat, exact = levered.pooled(sums, add_each)
    if exact:
        warn(f"{kind} does not exist: the model fits {count(exact, 'row')} exactly, with leverage 1. HC0 and HC1 do.")
    return meat


def check_clusters(clusters: int) -> int:
    if clusters < 2:
        raise DataError("cluster has one value, and clustered errors need at least two clusters.")
    return clusters


def multiway_meat(meat_of: Callable[[Index], Matrix], ways: Sequence[Index]) -> Matrix:
    """By inclusion and exclusion, so that two rows count once however many clusters they share."""
    parts = []
    for size in range(1, len(ways) + 1):
        for cells, *others in itertools.combinations(ways, size):
            for codes in others:
                cells = ranks(cells * (codes.max() + 1) + codes)
            parts.append((-1) ** (size + 1) * meat_of(cells))
    return functools.reduce(np.add, parts)


class ClusteredMeat(NamedTuple):
    meat: Matrix
    unclustered: Matrix
    cases: float
    clusters: list[int]  # in each way


def clustered_meat(grouped: GroupedParts, scores_of: Callable[[TrainingRows], RowScores]) -> ClusteredMeat:
    """The scores are summed once, in the cells where all the ways cross. Every cluster is a union of those."""

    def sums(part: tuple[TrainingRows, list[Value]]) -> tuple[GroupTotals, Matrix]:
        rows, columns = part
        scores, everyone = scores_of(rows), np.arange(len(rows))
        cells = cell_codes([complete_codes("cluster", column, everyone) for column in columns], len(rows))
        by_cell = np.column_stack([np.bincount(cells, scores.cases), scores.cluster_sums(cells)])
        return GroupTotals.of(columns, cells, by_cell), _unclustered_meat(scores)

    totals, unclustered = grouped.parts.pooled(sums, by_field(operator.add, operator.add))
    cases, by_cell = totals.sums[:, 0], totals.sums[:, 1:]

    def clusters_used(codes: Index) -> int:
        return int(np.count_nonzero(np.bincount(codes, cases)))

    def meat_of(codes: Index) -> Matrix:
        used = check_clusters(clusters_used(codes))
        sums = by_cell if codes.max() + 1 == len(codes) else merged(codes, by_cell)
        return sums.T @ sums * used / (used - 1)

    ways = [cell_codes(keys, len(cases)) for keys in grouped.by_way(totals.keys)]
    return ClusteredMeat(multiway_meat(meat_of, ways), unclustered, cases.sum(), list(map(clusters_used, ways)))
