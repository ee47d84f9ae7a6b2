"""Growing one tree, and sending rows down it. Importing this imports numba.

scikit-learn's trees cannot serve: they split no sets of levels, round the columns to single precision, and lose a
node's error beside an outlier in the response.
"""

from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.compiled import inlined_kernel, inner_kernel, kernel
from statlearn.models.learners.split_search import (
    DIGITS,
    PLACE_MASK,
    RANK_SHIFT,
    TIE,
    NodeRows,
    best_cut,
    best_level_set,
    sort_keys,
)
from statlearn.models.learners.tree_records import NODE, GrowthRules, TrainingRows

# Park and Miller's generator, whose state is one whole number from 1 to the modulus less 1.
RANDOM_MODULUS = 2**31 - 1
_RANDOM_MULTIPLIER = 48_271
_ROWS_IN_STEP = 256


class _Workspace(NamedTuple):
    rows: Index  # each node's rows are a run of these
    weights: Vector  # by row of the data
    columns: Index  # in the order in which they were last tried
    random_state: Index  # one number; 0 tries the columns in their own order
    keys: Index
    spare: Index
    digit_counts: Index
    sums: Vector
    means: Vector
    slots: Index
    amounts: Vector
    node_weights: Vector


class _Split(NamedTuple):
    gain: float
    column: int  # -1 if there is no split
    low: float
    high: float
    levels: Index


@inlined_kernel
def _workspace(data: TrainingRows, rows: Index, weights: Vector, seed: int) -> _Workspace:
    size = len(rows)
    random_state = np.zeros(1, np.int64)
    random_state[0] = seed
    return _Workspace(
        rows,
        weights,
        np.arange(len(data.ranks)),
        random_state,
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        np.zeros(DIGITS, np.int64),
        np.zeros(data.outputs),
        np.zeros(data.outputs),
        np.zeros(size, np.int64),
        np.zeros(size),
        np.zeros(size),
    )


@inner_kernel
def _read_classes(y: Vector, rows: Index, work: _Workspace, shares: Vector) -> tuple[float, float]:
    """Fill in a node's rows and its class shares. This gives its weight, and the weight that it misclassifies."""
    for k in range(len(shares)):
        shares[k] = 0.0
    for i in range(len(rows)):
        work.slots[i] = int(y[rows[i]])
        work.amounts[i] = work.node_weights[i] = work.weights[rows[i]]
        shares[work.slots[i]] += work.amounts[i]
    weight, largest = 0.0, 0.0
    for k in range(len(shares)):
        weight += shares[k]
        largest = max(largest, shares[k])
    for k in range(len(shares)):
        work.means[k] = shares[k] = shares[k] / weight
    return weight, weight - largest


@inner_kernel
def _read_numbers(y: Vector, rows: Index, work: _Workspace, value: Vector) -> tuple[float, float]:
    """Fill in a node's rows and its mean. This gives its weight and its squared error.

    Residuals are from the node's own mean, so that neither the origin nor an outlier in another node costs digits.
    """
    first = y[rows[0]]
    weight, total = 0.0, 0.0
    for i in range(len(rows)):
        work.node_weights[i] = work.weights[rows[i]]
        weight += work.node_weights[i]
        total += work.node_weights[i] * (y[rows[i]] - first)
    value[0] = first + total / weight
    total, error = 0.0, 0.0
    for i in range(len(rows)):
        residual = y[rows[i]] - value[0]
        work.amounts[i] = work.node_weights[i] * residual
        total += work.amounts[i]
        error += work.amounts[i] * residual
    work.means[0] = total / weight
    return weight, error


@inner_kernel
def _next_column(columns: Index, tried: int, random_state: Index) -> int:
    if random_state[0]:
        random_state[0] = random_state[0] * _RANDOM_MULTIPLIER % RANDOM_MODULUS
        drawn = tried + random_state[0] % (len(columns) - tried)
        columns[tried], columns[drawn] = columns[drawn], columns[tried]
    return columns[tried]


@inner_kernel
def _sort_by_column(ranks: Index, rows: Index, work: _Workspace) -> bool:
    """Leave the node's sorted keys in the workspace, if the column varies in the node."""
    lowest = highest = ranks[rows[0]]
    for i in range(len(rows)):
        rank = ranks[rows[i]]
        lowest, highest = min(lowest, rank), max(highest, rank)
        work.keys[i] = np.int64(rank) << RANK_SHIFT | i
    if lowest < highest:
        sort_keys(work.keys, len(rows), int(highest), work.spare, work.digit_counts)
    return lowest < highest


@inlined_kernel
def _best_split(
    data: TrainingRows,
    rules: GrowthRules,
    work: _Workspace,
    rows: Index,
    node: NodeRows,
    error: float,
    is_unordered: Mask | None,
    most_levels_tried: int | None,
) -> _Split:
    """Among `mtry` columns. A tie goes to the first that was tried."""
    no_levels = work.spare[:0]
    best = _Split(TIE * error, -1, 0.0, 0.0, no_levels)
    for tried in range(rules.mtry):
        column = _next_column(work.columns, tried, work.random_state)
        if not _sort_by_column(data.ranks[column], rows, work):
            continue
        if is_unordered is not None and is_unordered[column]:
            gain, levels = best_level_set(node, work.keys, most_levels_tried)
            if gain > best.gain * (1 + TIE):
                best = _Split(gain, column, 0.0, 0.0, levels)
        else:
            gain, below = best_cut(node, work.keys, work.sums)
            if gain > best.gain * (1 + TIE):
                low = data.x[rows[work.keys[below - 1] & PLACE_MASK], column]
                high = data.x[rows[work.keys[below] & PLACE_MASK], column]
                best = _Split(gain, column, low, high, no_levels)
    return best


@inner_kernel
def _goes_left(node: np.void, levels: Index, value: float) -> bool:
    start, stop = node["levels_start"], node["levels_stop"]
    if start == stop:
        return value <= node["threshold"]
    while stop - start > 1:
        middle = (start + stop) // 2
        if levels[middle] <= value:
            start = middle
        else:
            stop = middle
    return levels[start] == value


@inner_kernel
def _partition(x: Matrix, node: np.void, levels: Index, rows: Index, spare: Index) -> int:
    """Put the rows that go left first, each side in its old order, and count them."""
    left, right = 0, 0
    for i in range(len(rows)):
        if _goes_left(node, levels, x[rows[i], node["column"]]):
            rows[left] = rows[i]
            left += 1
        else:
            spare[right] = rows[i]
            right += 1
    for i in range(right):
        rows[left + i] = spare[i]
    return left


@inlined_kernel
def _record(split: _Split, node: np.void, levels: Index, used: int) -> Index:
    """Write a split into its node, and its levels after the `used` ones. The array of levels grows if it must."""
    midpoint = split.low / 2 + split.high / 2
    node["column"] = split.column
    node["low"], node["high"] = split.low, split.high
    node["threshold"] = midpoint if split.low <= midpoint < split.high else split.low  # adjacent floats have none
    node["levels_start"], node["levels_stop"] = used, used + len(split.levels)
    if node["levels_stop"] > len(levels):
        earlier, levels = levels, np.zeros(2 * node["levels_stop"], np.int32)
        for i in range(used):
            levels[i] = earlier[i]
    for i in range(len(split.levels)):
        levels[used + i] = split.levels[i]
    return levels


@inner_kernel
def _take_next(waiting: Index, count: int, gains: Vector, best_first: bool) -> int:
    """Remove the newest of the `count` nodes that wait to be split, or the one that gains most."""
    place = count - 1
    if best_first:
        for i in range(count):
            if gains[waiting[i]] > gains[waiting[place]] * (1 + TIE):
                place = i
    taken = waiting[place]
    waiting[place] = waiting[count - 1]
    return taken


@kernel
def grow(
    data: TrainingRows,
    rules: GrowthRules,
    rows: Index,
    weights: Vector,
    seed: int,
    is_unordered: Mask | None,
    most_levels_tried: int | None,
) -> tuple[np.ndarray, Matrix, Index]:
    """The nodes, values and levels of a GrownTree, as views of larger arrays. This reorders `rows`.

    `is_unordered` is None without such factors, and `most_levels_tried` with under three classes. numba then leaves
    out the searches that they are for, which are two fifths of the time to compile.
    """
    work = _workspace(data, rows, weights, seed)
    room = 2 * max(len(rows) // rules.minbucket, 1)
    nodes, values = np.empty(room, NODE), np.empty((room, data.outputs))
    starts, depths, gains = np.zeros(room, np.int64), np.zeros(room, np.int64), np.zeros(room)
    levels, used_levels = np.zeros(0, np.int32), 0
    waiting, waiting_count = np.zeros(room, np.int64), 0
    nodes[0]["size"] = len(rows)
    made, examined = 1, 0
    while True:
        for new in range(examined, made):
            node = nodes[new]
            own = rows[starts[new] : starts[new] + node["size"]]
            if data.outputs > 1:
                weight, error = _read_classes(data.y, own, work, values[new])
            else:
                weight, error = _read_numbers(data.y, own, work, values[new])
            node["left"], node["error"] = -1, error
            # A node with no more error than the price of a leaf would lose any split in pruning.
            is_worth_it = error > rules.cp * nodes[0]["error"]
            if is_worth_it and len(own) >= rules.minsplit and weight > rules.nodesize and depths[new] < rules.max_depth:
                summed = NodeRows(
                    len(own), weight, work.means, work.slots, work.amounts, work.node_weights, rules.minbucket
                )
                split = _best_split(data, rules, work, own, summed, error, is_unordered, most_levels_tried)
                if split.column >= 0:
                    levels = _record(split, node, levels, used_levels)
                    used_levels += len(split.levels)
                    gains[new] = split.gain
                    waiting[waiting_count] = new
                    waiting_count += 1
        examined = made
        if waiting_count == 0 or (made + 1) // 2 == rules.max_leaves:
            return nodes[:made], values[:made], levels[:used_levels]
        parent = _take_next(waiting, waiting_count, gains, rules.max_leaves > 0)
        waiting_count -= 1
        start, size = starts[parent], nodes[parent]["size"]
        left_size = _partition(data.x, nodes[parent], levels, rows[start : start + size], work.spare)
        nodes[parent]["left"] = made
        starts[made], nodes[made]["size"] = start, left_size
        starts[made + 1], nodes[made + 1]["size"] = start + left_size, size - left_size
        depths[made] = depths[made + 1] = depths[parent] + 1
        made += 2


@inner_kernel
def _descend(nodes: np.ndarray, levels: Index, x: Matrix, places: Index, moving: Index) -> None:
    """Move a few rows down together, one level at a time, so that their waits for memory overlap."""
    count = len(x)
    for row in range(count):
        moving[row] = row
    while count:
        still_moving = 0
        for i in range(count):
            row = moving[i]
            node = nodes[places[row]]
            places[row] = node["left"] + 1 - _goes_left(node, levels, x[row, node["column"]])
            moving[still_moving] = row
            still_moving += nodes[places[row]]["left"] >= 0
        count = still_moving


@kernel
def find_leaves(nodes: np.ndarray, levels: Index, x: Matrix) -> Index:
    """The place of the leaf that each row of `x` reaches."""
    places, moving = np.zeros(len(x), np.int64), np.zeros(_ROWS_IN_STEP, np.int64)
    if nodes[0]["left"] >= 0:
        for start in range(0, len(x), _ROWS_IN_STEP):
            stop = start + _ROWS_IN_STEP
            _descend(nodes, levels, x[start:stop], places[start:stop], moving)
    return places
