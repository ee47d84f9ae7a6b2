"""What the compiled loops that grow a tree take and give."""

from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector

# Children come after their parent, and the right child just after the left. Of a leaf, only `left`, `size` and `error`
# mean anything.
NODE = np.dtype(
    [
        ("threshold", "f8"),  # a number goes left if it is at most this
        ("column", "i4"),
        ("left", "i4"),  # the left child's place, or -1 for a leaf
        ("levels_start", "i4"),  # the run of the tree's `levels` that go left; empty for a split by threshold
        ("levels_stop", "i4"),
        ("low", "f8"),  # the node's training values on each side of the threshold
        ("high", "f8"),
        ("error", "f8"),  # were it a leaf: the weight that it misclassifies, or its squared error
        ("size", "i8"),  # its number of training rows
    ]
)


class TrainingRows(NamedTuple):
    """What all the trees of one fit share."""

    x: Matrix  # rows by columns, with a factor as its levels' codes
    ranks: Index  # columns by rows: a value's place among the column's distinct ones, or an unordered factor's code
    is_unordered: Mask  # by column
    y: Vector  # numbers, or classes counted from 0
    outputs: int  # the number of classes, or 1 for a regression


class GrowthRules(NamedTuple):
    """When a node is split, and how its split is sought."""

    mtry: int
    most_levels_tried: int  # with three or more classes, all sets are tried of up to this many levels
    max_depth: int
    max_leaves: int = 0  # 0 for no limit
    minsplit: int = 2
    minbucket: int = 1
    nodesize: float = 0.0  # a node of no more weight is not split
    cp: float = 0.0
