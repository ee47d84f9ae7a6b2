"""A tree's splits in the user's own columns, units and levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from statlearn.base.arrays import EPSILON, Index
from statlearn.base.errors import listing
from statlearn.models.learners.grown_trees import GrownTree
from statlearn.models.learners.tree_columns import TreeColumn

_MOST_LEVELS_PRINTED = 12
_MOST_LEVELS_DRAWN = 3
_ALL_DIGITS = 17
_PRINTED_DIGITS = 7  # as R prints
_PRINTED_SHARE_OF_GAP = 0.001  # how far printing may move a threshold, as a share of the gap that it halves
_DRAWN_DIGITS = 3
_SHORT_ENOUGH_TO_DRAW = 5
_SECONDS_IN_A_DAY = 86_400


def _to_digits(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _number_text(value: float) -> str:
    return repr(value).removesuffix(".0")


def decimal_midpoint(midpoint: float, low: float, high: float) -> float:
    """The midpoint without the last-digit noise of binary arithmetic, so that a rule reads short and is exact.

    >>> (0.1 + 0.7) / 2, decimal_midpoint((0.1 + 0.7) / 2, 0.1, 0.7)
    (0.39999999999999997, 0.4)
    """
    size = max(abs(low), abs(high))
    exponent = int(f"{size:e}".partition("e")[2])
    rounded = round(midpoint, 14 - exponent) + 0.0  # 15 digits of the larger end; adding zero drops the sign of -0
    return rounded if abs(rounded - midpoint) <= EPSILON * size and low <= rounded < high else midpoint


def with_decimal_thresholds(tree: GrownTree) -> GrownTree:
    nodes = tree.nodes.copy()
    splits = np.flatnonzero(nodes["left"] >= 0)
    nodes["threshold"][splits] = [
        decimal_midpoint(*ends) for ends in nodes[["threshold", "low", "high"]][splits].tolist()
    ]
    return replace(tree, nodes=nodes)


@dataclass(frozen=True)
class Bound:
    """One side of a threshold, which lies between the training values `low` and `high`."""

    column: TreeColumn
    sign: str
    threshold: float
    low: float
    high: float

    def exact(self) -> str:
        return self._text(self.threshold)

    def printed(self) -> str:
        slack = _PRINTED_SHARE_OF_GAP * (self.high - self.low)
        return self._text(self._shortest(_PRINTED_DIGITS, self.threshold - slack, self.threshold + slack))

    def drawn(self) -> str:
        if _to_digits(self.threshold, _SHORT_ENOUGH_TO_DRAW) == self.threshold:
            return self.exact()
        return self._text(self._shortest(_DRAWN_DIGITS, self.low, self.high))

    def _shortest(self, fewest_digits: int, start: float, stop: float) -> float:
        rounded = (_to_digits(self.threshold, digits) for digits in range(fewest_digits, _ALL_DIGITS))
        return next((value for value in rounded if start <= value < stop), self.threshold)

    def _text(self, threshold: float) -> str:
        return f"{self.column.name} {self.sign} {self._date() if self.column.is_date else _number_text(threshold)}"

    def _date(self) -> str:
        seconds = self.threshold * _SECONDS_IN_A_DAY
        if self.low <= round(seconds) / _SECONDS_IN_A_DAY < self.high:
            moment = pd.Timestamp(round(seconds), unit="s", tz=self.column.zone)
        else:
            moment = pd.Timestamp(round(seconds * 1e6), unit="us", tz=self.column.zone)
        return str(moment).removesuffix(" 00:00:00")


@dataclass(frozen=True, eq=False)
class LevelSet:
    """The codes of the levels that go one way, and of the others that can reach the same split."""

    column: TreeColumn
    own: Index
    others: Index

    @property
    def is_long(self) -> bool:
        return len(self.own) > _MOST_LEVELS_PRINTED and len(self.others) > 1

    def exact(self) -> str:
        return self._text(len(self.own))

    def printed(self) -> str:
        return self._text(_MOST_LEVELS_PRINTED)

    def drawn(self) -> str:
        return self._text(_MOST_LEVELS_DRAWN)

    def _text(self, most: int) -> str:
        name, levels = self.column.name, self.column.levels
        if len(self.own) == 1:
            return f"{name} = {levels[self.own[0]]}"
        if len(self.others) == 1:
            return f"{name} != {levels[self.others[0]]}"
        return f"{name} in {{{listing((levels[code] for code in self.own), most, quote=False)}}}"


Condition = Bound | LevelSet


@dataclass(frozen=True)
class Node:
    number: int  # rpart's: the children of k are 2k and 2k + 1
    place: int  # in the tree's arrays
    conditions: tuple[Condition, ...]  # from the root down
    is_leaf: bool

    @property
    def depth(self) -> int:
        return len(self.conditions)


def _sides(tree: GrownTree, parent: Node, columns: Sequence[TreeColumn]) -> tuple[Condition, Condition]:
    """What sends a row to the left child, and what to the right."""
    split = tree.nodes[parent.place]
    column = columns[split["column"]]
    if not column.levels:
        ends = split[["threshold", "low", "high"]].item()
        return Bound(column, "<=", *ends), Bound(column, ">", *ends)
    codes = np.arange(len(column.levels))
    for earlier in parent.conditions:
        if isinstance(earlier, LevelSet) and earlier.column is column:
            codes = earlier.own
    if column.is_unordered:
        goes_left = np.isin(codes, tree.levels[split["levels_start"] : split["levels_stop"]])
    else:
        goes_left = codes <= split["threshold"]
    left, right = codes[goes_left], codes[~goes_left]
    return LevelSet(column, left, right), LevelSet(column, right, left)


def described_nodes(tree: GrownTree, columns: Sequence[TreeColumn]) -> list[Node]:
    """Each node before its children, and its left branch before its right."""
    left_children = tree.nodes["left"].tolist()
    nodes = []
    waiting = [Node(1, 0, (), left_children[0] < 0)]
    while waiting:
        parent = waiting.pop()
        nodes.append(parent)
        if not parent.is_leaf:
            conditions = _sides(tree, parent, columns)
            for side in (1, 0):
                place = left_children[parent.place] + side
                path = (*parent.conditions, conditions[side])
                waiting.append(Node(2 * parent.number + side, place, path, left_children[place] < 0))
    return nodes
