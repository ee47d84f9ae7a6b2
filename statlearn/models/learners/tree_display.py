"""A tree's nodes as a table, as printed lines, and as the text of a plot."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from statlearn.models.learners.grown_trees import GrownTree
from statlearn.models.learners.tree_rules import LevelSet, Node
from statlearn.output.document import Block, Grid
from statlearn.output.numbers import format_general

_MOST_LEAVES_DRAWN = 16
_INDENT = 2 * "\N{NO-BREAK SPACE}"  # HTML would collapse ordinary spaces


def node_table(tree: GrownTree, nodes: Sequence[Node], classes: Sequence[str]) -> pd.DataFrame:
    """Each node's number of rows and its prediction. A regression has no `classes`."""
    places = [node.place for node in nodes]
    values = tree.values[places]
    columns = {"n": tree.nodes["size"][places]}
    if classes:
        columns["prediction"] = np.array(classes)[values.argmax(axis=1)]
        columns |= {f"P({name})": shares for name, shares in zip(classes, values.T, strict=True)}
    else:
        columns["prediction"] = values[:, 0]
    return pd.DataFrame(columns, pd.Index([node.number for node in nodes], name="node"))


def _line(node: Node) -> str:
    condition = node.conditions[-1].printed() if node.conditions else "root"
    mark = " *" if node.is_leaf else ""
    return f"{_INDENT * node.depth}{node.number}) {condition}{mark}"


def printed_tree(tree: GrownTree, nodes: Sequence[Node], classes: Sequence[str]) -> list[Block]:
    """A line for each node, indented by its depth, as rpart prints."""
    table = node_table(tree, nodes, classes)
    format_float = "{:.3f}".format if classes else format_general
    cells = [list(map(format_float if column.dtype.kind == "f" else str, column)) for _, column in table.items()]
    grid = Grid(["node) split", *table.columns], [list(map(_line, nodes)), *cells], left_aligned=[0])
    legend = "* marks a leaf."
    if any(isinstance(condition, LevelSet) and condition.is_long for node in nodes for condition in node.conditions):
        legend += " rules() names every level."
    return [grid, legend]


def drawn_depth(nodes: Sequence[Node]) -> int:
    """The greatest depth at which the tree, cut off there, has few enough ends to be read."""
    depth = max(node.depth for node in nodes)
    while sum(node.depth == depth or (node.is_leaf and node.depth < depth) for node in nodes) > _MOST_LEAVES_DRAWN:
        depth -= 1
    return depth


def drawn_boxes(tree: GrownTree, nodes: Sequence[Node], classes: Sequence[str]) -> dict[int, tuple[str, list[str]]]:
    """By node number: the condition on the branch to it, and the lines in its box."""
    boxes = {}
    for node in nodes:
        values = tree.values[node.place]
        lines = [classes[values.argmax()], f"{values.max():.0%}"] if classes else [format_general(values[0], 3)]
        lines.append(f"n = {tree.nodes['size'][node.place]:,}")
        if not node.is_leaf:
            lines.append("…")
        boxes[node.number] = (node.conditions[-1].drawn() if node.conditions else "", lines)
    return boxes
