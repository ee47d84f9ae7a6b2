"""Cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984)."""

from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index, Mask, Vector
from statlearn.models.learners.grown_trees import GrownTree

_TIE = 1e-12  # of a node's own cost: a split that saves less saves only rounding


def kept_splits(left: Index, errors: Vector, price: float) -> Mask:
    """Which nodes are split in the smallest subtree with the least error plus `price` for each leaf.

    `left` is each node's left child, or -1. `errors` are the nodes' own, were each a leaf.

    >>> kept_splits(np.array([1, -1, 3, -1, -1]), np.array([10.0, 1, 3, 1, 1]), price=2)
    array([ True, False, False, False, False])
    """
    costs = errors + price
    is_kept = np.zeros(len(left), bool)
    parents = np.flatnonzero(left >= 0)
    for node in parents[::-1]:
        below = costs[left[node]] + costs[left[node] + 1]
        is_kept[node] = below < costs[node] * (1 - _TIE)
        costs[node] = min(below, costs[node])
    for node in parents:
        if not is_kept[node]:
            is_kept[left[node] : left[node] + 2] = False
    return is_kept


def pruned(tree: GrownTree, cp: float) -> GrownTree:
    """The tree at a price for each leaf of `cp` times the root's error. Nodes keep their places."""
    nodes = tree.nodes.copy()
    nodes["left"][~kept_splits(nodes["left"], nodes["error"], cp * nodes["error"][0])] = -1
    return replace(tree, nodes=nodes)
