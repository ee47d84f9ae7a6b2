"""A forest's resamples, and what it learns from the rows that each one left out."""

from collections.abc import Iterator, Sequence

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.models.learners.grown_trees import GrownTree


def resample(seed: int, tree: int, rows: int) -> tuple[Index, np.random.Generator]:
    """How often a tree draws each row, and the generator for its further choices.

    Each tree has a stream of its own, so threads change nothing and the counts need not be stored.
    """
    rng = np.random.default_rng([seed, tree])
    return np.bincount(rng.integers(rows, size=rows), minlength=rows), rng


def prediction_error(y: Vector, values: Matrix) -> float:
    """The mean squared error of one column of values, or the share that the classes' columns misclassify."""
    if values.shape[1] == 1:
        return float(np.mean((values[:, 0] - y) ** 2))
    return float(np.mean(values.argmax(axis=1) != y))


def _left_out(
    trees: Sequence[GrownTree], seed: int, rows: int
) -> Iterator[tuple[GrownTree, Index, np.random.Generator]]:
    for number, tree in enumerate(trees):
        counts, rng = resample(seed, number, rows)
        if not counts.all():
            yield tree, np.flatnonzero(counts == 0), rng


def out_of_bag_values(trees: Sequence[GrownTree], seed: int, x: Matrix) -> Matrix:
    """Each row's mean prediction, or class shares, over the trees that never saw it; NaN where all did."""
    sums = np.zeros((len(x), trees[0].values.shape[1]))
    votes = np.zeros(len(x))
    for tree, rows, _ in _left_out(trees, seed, len(x)):
        sums[rows] += tree.predict(x.take(rows, axis=0))
        votes[rows] += 1
    return sums / np.where(votes > 0, votes, np.nan)[:, None]


def permutation_rises(trees: Sequence[GrownTree], seed: int, x: Matrix, y: Vector, terms: Index) -> Matrix:
    """Trees by terms: the rise in a tree's out-of-bag error when all of a term's columns are shuffled as one.

    `terms` gives each column's term, in ascending order.
    """
    edges = np.searchsorted(terms, np.arange(terms[-1] + 2))
    rises = []
    for tree, rows, rng in _left_out(trees, seed, len(x)):
        own, truth = x.take(rows, axis=0), y[rows]
        order = rng.permutation(len(rows))
        before = prediction_error(truth, tree.predict(own))
        rise = np.zeros(len(edges) - 1)
        for term in np.unique(terms[tree.split_columns]):
            columns = slice(edges[term], edges[term + 1])
            unshuffled = own[:, columns].copy()
            own[:, columns] = unshuffled[order]
            rise[term] = prediction_error(truth, tree.predict(own)) - before
            own[:, columns] = unshuffled
        rises.append(rise)
    return np.array(rises)
