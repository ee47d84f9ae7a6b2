"""Cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984)."""

import numpy as np

from statlearn.base.arrays import Index, Vector


def pruned_ends(left: Index, right: Index, errors: Vector, price: float) -> Index:
    """Where each node's rows end in the smallest subtree with the least error plus `price` for each leaf.

    Children come after their parents, and a leaf's are -1. `errors` are the nodes' own, were each a leaf.

    >>> children = np.array([1, -1, 3, -1, -1]), np.array([2, -1, 4, -1, -1])
    >>> pruned_ends(*children, np.array([10.0, 1, 3, 1, 1]), price=2)
    array([0, 1, 2, 2, 2])
    """
    costs, stays = errors + price, np.zeros(len(left), bool)
    parents = np.flatnonzero(left >= 0)
    for node in parents[::-1]:
        below = costs[left[node]] + costs[right[node]]
        stays[node] = below < costs[node] - 1e-12 * errors[0]  # a tie is not to be broken by rounding
        costs[node] = min(below, costs[node])
    ends = np.arange(len(left))
    for node in parents:
        if ends[node] != node or not stays[node]:
            ends[left[node]] = ends[right[node]] = ends[node]
    return ends
