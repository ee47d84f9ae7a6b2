"""Harrell's concordance: how often, of two rows, the one with the higher risk has the earlier event."""

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.base.threads import thread_map
from statlearn.solvers.risk_sets import RiskSets, tied_ranks

_SAME_RISK = 1e-12  # as a share of their range; rows with equal predictors can differ by rounding
_ROWS_FOR_THREADS = 10_000


def concordance(
    sets: RiskSets, risks: Vector, weights: Vector | None, clusters: Index | None = None
) -> tuple[float, float]:
    """Within strata, with its standard error by the infinitesimal jackknife. Rows are in the order of the sets."""
    from statlearn.solvers.risk_kernels import pairs_as_event, pairs_as_survivor

    order, ranks = np.argsort(risks), np.empty(len(risks), np.uint64)
    ordered = risks.take(order)
    ranks[order] = found = tied_ranks(ordered, _SAME_RISK * (ordered[-1] - ordered[0]))[0]
    nodes = [int(found[-1]) // 16 + 1]
    while nodes[-1] > 1:
        nodes.append((nodes[-1] - 1) // 16 + 1)
    weights = np.ones(len(risks)) if weights is None else weights
    levels = (16 * np.cumsum([0, *nodes])).astype(np.uint64)
    rows = ranks, weights, sets.is_event, sets.first, sets.last, sets.by_entry, levels
    both, each = (pairs_as_event, pairs_as_survivor), thread_map if len(risks) > _ROWS_FOR_THREADS else map
    pairs = np.add(*each(lambda count_pairs: count_pairs(*rows), both))
    compared, in_order = pairs @ weights
    if not compared > 0:
        return np.nan, np.nan
    influence = weights * (pairs[1] - in_order / compared * pairs[0]) / (compared / 2)
    error = np.linalg.norm(influence if clusters is None else np.bincount(clusters, influence))
    return float(in_order / compared), float(error)
