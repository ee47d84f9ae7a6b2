"""What a bagged ensemble learns from the rows that each member's resample left out."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector


def _left_out(forest: Any, rows: int) -> Iterator[tuple[Any, Index]]:
    for member, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        if len(own := np.flatnonzero(np.bincount(drawn, minlength=rows) == 0)):
            yield member.tree_, own


def out_of_bag_values(forest: Any, x: Matrix) -> Matrix:
    """Each row's mean prediction, or class shares, over the trees that never saw it; NaN where all did."""
    x = np.ascontiguousarray(x, np.float32)
    sums, votes = np.zeros((len(x), forest.estimators_[0].tree_.value.shape[2])), np.zeros((len(x), 1))
    for tree, rows in _left_out(forest, len(x)):
        sums[rows] += tree.predict(x[rows])
        votes[rows] += 1
    return sums / np.where(votes > 0, votes, np.nan)


def permutation_rises(
    forest: Any, x: Matrix, y: Vector, groups: Sequence[slice], error: Callable[[Vector, Matrix], float], seed: int
) -> Matrix:
    """Trees x groups: the rise in a tree's out-of-bag error when a group of columns is shuffled as one."""
    x, rng, rises = np.ascontiguousarray(x, np.float32), np.random.default_rng(seed), []
    for tree, rows in _left_out(forest, len(x)):
        own, truth, order = x[rows], y[rows], rng.permutation(len(rows))
        is_used = np.bincount(tree.feature[tree.feature >= 0], minlength=x.shape[1]) > 0
        before, after = error(truth, tree.predict(own)), np.zeros(len(groups))
        for place, columns in enumerate(groups):
            if is_used[columns].any():
                kept = own[:, columns].copy()
                own[:, columns] = kept[order]
                after[place] = error(truth, tree.predict(own)) - before
                own[:, columns] = kept
        rises.append(after)
    return np.array(rises)
