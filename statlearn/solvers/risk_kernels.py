"""The loops through risk sets. They run from the last slot to the first, so that rows join a sum more than leave it."""

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.compiled import inner_kernel, kernel


@kernel
def running_sums(values: Matrix, is_opening: Mask) -> None:
    for slot in range(1, len(values)):
        if not is_opening[slot]:
            for j in range(values.shape[1]):
                values[slot, j] += values[slot - 1, j]


@kernel
def efron_sums(
    x: Matrix,
    risks: Vector,
    deaths: Vector,
    first: Index,
    last: Index,
    by_entry: Index,
    is_opening: Mask,
    is_efron: bool,
    hazards: Vector,
    denominators: Vector,
    means: Matrix,
    tied: Matrix,
    gaps: Matrix,
) -> float:
    """One pass for the partial likelihood. `risks` have the rows' weights in them, and `deaths` are events' weights.

    Each event gets its `denominators`, and each slot its `hazards`. Each slot with events has a row in `means`: its
    risk set's mean, times the root of the events' weight. Under Efron's method, tied events leave the risk set in
    equal parts. Such a slot also has a row in `gaps`, whose square is the variance of those means, and one in `tied`.
    It gives the least share of a sum that subtracting rows has left, by which digits are lost.
    """
    p, row, waiting, mean_row, tied_row = x.shape[1], len(x) - 1, len(by_entry) - 1, len(means), len(tied)
    sums, own, total, peak, least, at_risk = np.zeros(p), np.zeros(p), 0.0, 0.0, 1.0, 0
    for slot in range(len(hazards) - 1, -1, -1):
        while waiting >= 0 and first[by_entry[waiting]] >= slot:
            gone = by_entry[waiting]
            total, waiting, at_risk = total - risks[gone], waiting - 1, at_risk - 1
            for j in range(p):
                sums[j] -= risks[gone] * x[gone, j]
        if is_opening[slot] or not at_risk:
            sums[:], total, peak, at_risk = 0.0, 0.0, 0.0, 0
        end, events, weight, own_total = row, 0, 0.0, 0.0
        while row >= 0 and last[row] == slot:
            for j in range(p):
                sums[j] += risks[row] * x[row, j]
            total, at_risk = total + risks[row], at_risk + 1
            events, weight, row = events + (deaths[row] > 0), weight + deaths[row], row - 1
        peak, hazards[slot] = max(peak, total), 0.0
        if not events:
            continue
        least, mean_row = min(least, total / peak), mean_row - 1
        if events == 1 or not is_efron:
            hazards[slot], scale = weight / total, np.sqrt(weight) / total
            denominators[row + 1 : end + 1] = total
            for j in range(p):
                means[mean_row, j] = scale * sums[j]
            continue
        own[:] = 0.0
        for dead in range(row + 1, end + 1):
            if deaths[dead] > 0:
                own_total += risks[dead]
                for j in range(p):
                    own[j] += risks[dead] * x[dead, j]
        # With the share f of the events gone, the mean has moved by g times the gap between the two means.
        inverse = spared = squares = moved = moved_squares = weighted = spared_weighted = f = 0.0
        for dead in range(row + 1, end + 1):
            if deaths[dead] > 0:
                denominators[dead] = left = total - f * own_total
                g = f * own_total / left
                inverse, spared, squares = inverse + 1 / left, spared + f / left, squares + 1 / left**2
                moved, moved_squares = moved + g / events, moved_squares + g * g / events
                weighted, spared_weighted, f = weighted + g / left, spared_weighted + f * g / left, f + 1 / events
        each, spread, tied_row = weight / events, np.sqrt(max(moved_squares - moved**2, 1e-300)), tied_row - 1
        hazards[slot], tied[tied_row, 0], tied[tied_row, 1] = each * inverse, each * spared, each * squares
        tied[tied_row, 2] = each * (weighted - moved * inverse) / spread
        tied[tied_row, 3] = each * (spared_weighted - moved * spared) / spread
        for j in range(p):
            gap = sums[j] / total - own[j] / own_total
            means[mean_row, j] = np.sqrt(weight) * (sums[j] / total + moved * gap)
            gaps[tied_row, j] = np.sqrt(weight) * spread * gap
    return least


@kernel
def subset_moments(x: Matrix, eta: Vector, rows: Index, size: int, mean: Vector, covariance: Matrix) -> float:
    """Among all subsets of `rows` of a `size`, each weighted by exp of its summed eta: the log of the total weight.

    The mean and the covariance of a subset's summed x are added to the last two arguments. Rows join one at a time.
    """
    p = x.shape[1]
    logs, means, covariances = np.full(size + 1, -np.inf), np.zeros((size + 1, p)), np.zeros((size + 1, p, p))
    logs[0], apart = 0.0, np.zeros(p)
    for seen in range(len(rows)):
        row = rows[seen]
        for k in range(min(size, seen + 1), max(size - len(rows) + seen, 0), -1):
            joined = logs[k - 1] + eta[row]
            logs[k] = joined if k == seen + 1 else np.logaddexp(logs[k], joined)
            share = np.exp(joined - logs[k])
            for a in range(p):
                apart[a] = means[k - 1, a] + x[row, a] - means[k, a]
                means[k, a] += share * apart[a]
            for a in range(p):
                for b in range(p):
                    within = covariances[k - 1, a, b] - covariances[k, a, b]
                    covariances[k, a, b] += share * (within + (1 - share) * apart[a] * apart[b])
    for a in range(p):
        mean[a] += means[size, a]
        for b in range(p):
            covariance[a, b] += covariances[size, a, b]
    return logs[size]


# Sums of weights by rank, in a tree with sixteen children to a node. A node's children lie in one or two cache lines.
_BITS, _CHILDREN = np.uint64(4), np.uint64(15)


@inner_kernel
def _add(tree: Vector, levels: Index, rank: np.uint64, weight: float) -> None:
    for start in levels:
        tree[start + rank] += weight
        rank >>= _BITS


@inner_kernel
def _below(tree: Vector, levels: Index, rank: np.uint64) -> float:
    """The weight of the lower ranks, and half that of this one."""
    total = tree[rank] / 2
    for start in levels:
        node, place = start + (rank & ~_CHILDREN), rank & _CHILDREN
        for child in range(_CHILDREN + np.uint64(1)):
            total += tree[node + child] if child < place else 0.0
        rank >>= _BITS
    return total


@kernel
def pairs_as_event(
    ranks: Index, weights: Vector, is_event: Mask, first: Index, last: Index, by_entry: Index, levels: Index
) -> Matrix:
    """For each event, the weight of the rows that outlive it, and of those that rank lower. A tie counts half.

    `levels` says where each level of the tree starts, and then its size.
    """
    tree, levels, pairs = np.zeros(levels[-1]), levels[:-1], np.zeros((2, len(ranks)))
    row, waiting, living = len(ranks) - 1, len(ranks) - 1, 0.0
    for slot in range(last[-1], 0, -1):
        while waiting >= 0 and first[by_entry[waiting]] >= slot:
            gone, waiting = by_entry[waiting], waiting - 1
            living -= weights[gone]
            _add(tree, levels, ranks[gone], -weights[gone])
        end = row
        while row >= 0 and last[row] == slot:
            row -= 1
        # A row that is censored here outlives the events here. Those events are not compared with each other.
        for turn in range(3):
            for i in range(row + 1, end + 1):
                if is_event[i] and turn == 1:
                    pairs[0, i], pairs[1, i] = living, _below(tree, levels, ranks[i])
                elif turn == 2 * is_event[i]:
                    living += weights[i]
                    _add(tree, levels, ranks[i], weights[i])
    return pairs


@kernel
def pairs_as_survivor(
    ranks: Index, weights: Vector, is_event: Mask, first: Index, last: Index, by_entry: Index, levels: Index
) -> Matrix:
    """For each row, the weight of the events that it outlives, and of those that rank higher."""
    tree, levels, pairs = np.zeros(levels[-1]), levels[:-1], np.zeros((2, len(ranks)))
    row, waiting, dead = 0, 0, 0.0
    for slot in range(last[-1] + 1):
        start = row
        while row < len(ranks) and last[row] == slot:
            row += 1
        for turn in range(3):
            for i in range(start, row):
                if is_event[i] and turn == 1:
                    dead += weights[i]
                    _add(tree, levels, ranks[i], weights[i])
                elif turn == 2 - 2 * is_event[i]:
                    pairs[0, i] += dead
                    pairs[1, i] += dead - _below(tree, levels, ranks[i])
        while waiting < len(ranks) and first[by_entry[waiting]] == slot:  # these have met none of the events so far
            new, waiting = by_entry[waiting], waiting + 1
            if dead > 0:
                pairs[0, new] -= dead
                pairs[1, new] -= dead - _below(tree, levels, ranks[new])
    return pairs
