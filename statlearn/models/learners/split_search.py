"""The best split of one node by one column. Importing this imports numba.

The Gini index is the squared error of the classes' indicators, so one gain serves both tasks. Each row adds an
`amount` to one of the node's sums: its weight to its class's sum, or its weighted residual to a regression's only sum.
"""

from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.compiled import inlined_kernel, inner_kernel, kernel

TIE = 1e-12  # gains this close, relative to their size, differ only by rounding

# A sort key holds a row's rank in its high half, and the row's place in the node in its low half.
RANK_SHIFT = 32
PLACE_MASK = 2**RANK_SHIFT - 1

_FEW_KEYS = 32
_DIGIT_BITS = 8
DIGITS = 2**_DIGIT_BITS
_MOST_ORDERINGS = 8


class NodeRows(NamedTuple):
    """The rows of one node. The arrays by row may be longer than `size`."""

    size: int
    weight: float
    means: Vector  # each sum over the node, divided by the node's weight
    slots: Index  # by row: the sum that it adds to
    amounts: Vector
    weights: Vector
    minbucket: int


class LevelTotals(NamedTuple):
    """The levels of a factor that occur in a node."""

    codes: Index
    sizes: Index
    weights: Vector
    sums: Matrix


@inner_kernel
def _insertion_sort(keys: Index, size: int) -> None:
    for i in range(1, size):
        key = keys[i]
        j = i
        while j > 0 and keys[j - 1] > key:
            keys[j] = keys[j - 1]
            j -= 1
        keys[j] = key


@inner_kernel
def sort_keys(keys: Index, size: int, highest_rank: int, spare: Index, counts: Index) -> None:
    """Sort the first `size` keys in place: by insertion if they are few, and else by the digits of their ranks."""
    if size <= _FEW_KEYS:
        _insertion_sort(keys, size)
        return
    shift = RANK_SHIFT
    while highest_rank > 0:
        for digit in range(DIGITS):
            counts[digit] = 0
        for i in range(size):
            spare[i] = keys[i]
            counts[(keys[i] >> shift) & (DIGITS - 1)] += 1
        before = 0
        for digit in range(DIGITS):
            before, counts[digit] = before + counts[digit], before
        for i in range(size):
            digit = (spare[i] >> shift) & (DIGITS - 1)
            keys[counts[digit]] = spare[i]
            counts[digit] += 1
        shift += _DIGIT_BITS
        highest_rank >>= _DIGIT_BITS


@kernel
def _stable_order(values: Vector) -> Index:
    """By merging. numba's own argsort takes over a second to compile."""
    count = len(values)
    order, merged = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for i in range(count):
        order[i] = i
    width = 1
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for i in range(start, end):
                from_left = right == end or (left < middle and values[order[left]] <= values[order[right]])
                merged[i] = order[left if from_left else right]
                left += from_left
                right += not from_left
        order, merged = merged, order
        width *= 2
    return order


@inner_kernel
def _gain(node: NodeRows, size: int, weight: float, sums: Vector) -> float:
    """The fall in impurity when rows of this number, weight and sums are parted from the rest; 0 if they may not be."""
    if min(size, node.size - size) < node.minbucket or not 0 < weight < node.weight:
        return 0.0
    excess = 0.0
    for k in range(len(sums)):
        excess += (sums[k] - weight * node.means[k]) ** 2
    return excess * node.weight / (weight * (node.weight - weight))


@inner_kernel
def best_cut(node: NodeRows, keys: Index, sums: Vector) -> tuple[float, int]:
    """The gain of the best cut through sorted keys, and the number of rows below it. `sums` is working space."""
    for k in range(len(sums)):
        sums[k] = 0.0
    weight = 0.0
    best_gain, best_size = 0.0, 0
    for size in range(1, node.size):
        place = keys[size - 1] & PLACE_MASK
        weight += node.weights[place]
        sums[node.slots[place]] += node.amounts[place]
        if keys[size] >> RANK_SHIFT != keys[size - 1] >> RANK_SHIFT:
            gain = _gain(node, size, weight, sums)
            if gain > best_gain * (1 + TIE):
                best_gain, best_size = gain, size
    return best_gain, best_size


@kernel
def _level_totals(node: NodeRows, keys: Index) -> LevelTotals:
    count = 1
    for i in range(1, node.size):
        if keys[i] >> RANK_SHIFT != keys[i - 1] >> RANK_SHIFT:
            count += 1
    codes, sizes = np.zeros(count, np.int64), np.zeros(count, np.int64)
    weights, sums = np.zeros(count), np.zeros((count, len(node.means)))
    level = -1
    for i in range(node.size):
        code, place = keys[i] >> RANK_SHIFT, keys[i] & PLACE_MASK
        if level < 0 or code != codes[level]:
            level += 1
            codes[level] = code
        sizes[level] += 1
        weights[level] += node.weights[place]
        sums[level, node.slots[place]] += node.amounts[place]
    return LevelTotals(codes, sizes, weights, sums)


@inner_kernel
def _move(levels: LevelTotals, level: int, chosen: Mask, size: int, weight: float, sums: Vector) -> tuple[int, float]:
    """Put a level into the chosen set or take it out. This updates `sums`, and gives the set's new size and weight."""
    sign = -1 if chosen[level] else 1
    chosen[level] = not chosen[level]
    for k in range(len(sums)):
        sums[k] += sign * levels.sums[level, k]
    return size + sign * levels.sizes[level], weight + sign * levels.weights[level]


@kernel
def _best_in_order(node: NodeRows, levels: LevelTotals, slot: int) -> tuple[float, Mask]:
    """The best set of first levels, when they are sorted by their mean response or by their share of one class."""
    count = len(levels.codes)
    means = np.zeros(count)
    for level in range(count):
        means[level] = levels.sums[level, slot] / levels.weights[level]
    order = _stable_order(means)
    chosen, sums = np.zeros(count, np.bool_), np.zeros(len(node.means))
    size, weight = 0, 0.0
    best_gain, best_count = 0.0, 0
    for i in range(count - 1):
        size, weight = _move(levels, order[i], chosen, size, weight, sums)
        gain = _gain(node, size, weight, sums)
        if gain > best_gain * (1 + TIE):
            best_gain, best_count = gain, i + 1
    for i in range(count):
        chosen[order[i]] = i < best_count
    return best_gain, chosen


@kernel
def _best_of_all(node: NodeRows, levels: LevelTotals) -> tuple[float, Mask]:
    """Try every set that lacks the last level. In Gray's order, each differs from the one before by one level."""
    count = len(levels.codes)
    chosen, sums = np.zeros(count, np.bool_), np.zeros(len(node.means))
    size, weight = 0, 0.0
    best_gain, best_bits = 0.0, 0
    for step in range(1, 1 << (count - 1)):
        level = 0
        while not (step >> level) & 1:
            level += 1
        size, weight = _move(levels, level, chosen, size, weight, sums)
        gain = _gain(node, size, weight, sums)
        if gain > best_gain * (1 + TIE):
            best_gain, best_bits = gain, step ^ (step >> 1)
    for level in range(count):
        chosen[level] = (best_bits >> level) & 1
    return best_gain, chosen


@kernel
def _improved(node: NodeRows, levels: LevelTotals, start: Mask, gain: float) -> tuple[float, Mask]:
    """Move one level at a time to the other side, for as long as that raises the gain."""
    chosen, sums = np.zeros(len(start), np.bool_), np.zeros(len(node.means))
    size, weight = 0, 0.0
    for level in range(len(start)):
        if start[level]:
            size, weight = _move(levels, level, chosen, size, weight, sums)
    has_moved = True
    while has_moved:
        has_moved = False
        for level in range(len(start)):
            size, weight = _move(levels, level, chosen, size, weight, sums)
            trial = _gain(node, size, weight, sums)
            if trial > gain * (1 + TIE):
                gain, has_moved = trial, True
            else:
                size, weight = _move(levels, level, chosen, size, weight, sums)
    return gain, chosen


@inlined_kernel
def _best_by_search(node: NodeRows, levels: LevelTotals) -> tuple[float, Mask]:
    """For too many levels to try all sets: sort them by each of the commonest classes, and improve on each result."""
    best_gain, best = 0.0, np.zeros(len(levels.codes), np.bool_)
    by_share = _stable_order(node.means)
    for i in range(min(len(by_share), _MOST_ORDERINGS)):
        slot = by_share[-1 - i]
        if node.means[slot] > 0:
            gain, chosen = _best_in_order(node, levels, slot)
            gain, chosen = _improved(node, levels, chosen, gain)
            if gain > best_gain * (1 + TIE):
                best_gain, best = gain, chosen
    return best_gain, best


@inlined_kernel
def best_level_set(node: NodeRows, keys: Index, most_levels_tried: int | None) -> tuple[float, Index]:
    """The gain of the best split of an unordered factor, and the sorted codes of the levels on its lighter side.

    For numbers or two classes, the best set is a run of the levels in the order of their means (Breiman, Friedman,
    Olshen and Stone, 1984). Then `most_levels_tried` is None. For more classes there is no such order.
    """
    levels = _level_totals(node, keys)
    if most_levels_tried is None:
        gain, chosen = _best_in_order(node, levels, len(node.means) - 1)
    elif len(levels.codes) <= most_levels_tried:
        gain, chosen = _best_of_all(node, levels)
    else:
        gain, chosen = _best_by_search(node, levels)
    weight = 0.0
    for level in range(len(chosen)):
        if chosen[level]:
            weight += levels.weights[level]
    is_even = abs(2 * weight - node.weight) <= TIE * node.weight
    lighter_side = chosen[0] if is_even else 2 * weight < node.weight
    count = 0
    for level in range(len(chosen)):
        if chosen[level] == lighter_side:
            levels.codes[count] = levels.codes[level]
            count += 1
    return gain, levels.codes[:count]
