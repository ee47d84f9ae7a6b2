"""Classification and regression trees."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arguments import positive, public, random_state, whole
from statlearn.base.arrays import Matrix
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_spec import bind
from statlearn.inference.training import TrainingRows
from statlearn.models.learners.grown_trees import GrownTree, TreeEnsemble, TreeGrower
from statlearn.models.learners.plots import tree_plot
from statlearn.models.learners.pruning import pruned
from statlearn.models.learners.supervised import Supervised, as_means
from statlearn.models.learners.task import read_task
from statlearn.models.learners.tree_columns import TreeColumn, for_splitting, tree_columns, tree_matrix, unordered
from statlearn.models.learners.tree_display import drawn_boxes, drawn_depth, node_table, printed_tree
from statlearn.models.learners.tree_records import GrowthRules
from statlearn.models.learners.tree_rules import Node, described_nodes, with_decimal_thresholds
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block
from statlearn.output.table_result import TableResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DEEPEST = 30  # as in rpart, whose node numbers double with each level
_DEFAULT_CP = 0.01
_MOST_LEVELS_TRIED = 15


@dataclass(frozen=True, eq=False, repr=False)
class Tree(Supervised):
    """A fitted tree, from `tree`. Printing it shows every node, and `rules()` gives the leaves as a table."""

    _columns: list[TreeColumn]
    _grown: GrownTree
    _pruned: GrownTree

    @property
    def features(self) -> list[str]:
        """The names of the columns that the tree could split on. A factor is one column."""
        return [column.name for column in self._columns]

    @property
    def estimator(self) -> TreeEnsemble:
        """A copy of the tree as grown, before pruning. It predicts from a matrix of the columns `features`."""
        return TreeEnsemble([copy.deepcopy(self._grown)], len(self._columns))

    @property
    def leaves(self) -> int:
        """The number of leaves after pruning."""
        return self._pruned.leaves

    def means(self, new: NewRows) -> Matrix:
        """The mean of each row of the design in `new` or, for classes, a row of probabilities. Users call `predict`."""
        values = self._pruned.predict(tree_matrix(new.design))
        return as_means(values) if self._classifies else values[:, 0]

    @cached_property
    def _nodes(self) -> list[Node]:
        return described_nodes(self._pruned, self._columns)

    def rules(self) -> pd.DataFrame:
        """For each leaf: the conditions that lead to it, its number of training rows, and what it predicts.

        Thresholds and sets of levels are given in full. R: ``rpart::path.rpart``.

        Returns
        -------
        DataFrame
            By rpart's node number, with `rule`, `n`, `prediction`, and for classes the probability of each.

        Examples
        --------
        >>> from statlearn import dataset
        >>> tree("mpg ~ factor(origin)", dataset("auto"), max_depth=1).rules().round(1)
                             rule    n  prediction
        node
        2     factor(origin) != 1  147        29.1
        3      factor(origin) = 1  245        20.0
        """
        leaves = [node for node in self._nodes if node.is_leaf]
        table = node_table(self._pruned, leaves, self.response_spec.classes)
        rules = [" & ".join(condition.exact() for condition in leaf.conditions) or "all rows" for leaf in leaves]
        table.insert(0, "rule", rules)
        return table

    def summary(self) -> TableResult:
        """The rules, and the losses on the training rows.

        R: ``summary`` of an ``rpart`` fit.

        Returns
        -------
        TableResult
            Its `table` is that of `rules`.

        Examples
        --------
        >>> from statlearn import dataset
        >>> tree("Species ~ Petal.Length", dataset("iris")).summary().table["n"].tolist()
        [50, 45, 55]
        """
        return self._summary("Rules:", self.rules(), [self._training_note()])

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the tree, as deep as leaves room to read it. Thresholds are rounded, but never past a training row.

        R: ``plot`` and ``text`` of an ``rpart`` fit.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from statlearn import dataset
        >>> ax = tree("Species ~ .", dataset("iris")).plot(Figure().add_subplot())
        """
        depth = drawn_depth(self._nodes)
        shown = [node for node in self._nodes if node.depth <= depth]
        title = self.response_spec.label
        if len(shown) < len(self._nodes):
            title += f": the top {depth} levels of a tree with {self.leaves:,} leaves"
        values = self._pruned.values[[node.place for node in shown]]
        boxes = drawn_boxes(self._pruned, shown, self.response_spec.classes)
        return tree_plot(ax, boxes, values.argmax(axis=1) if self._classifies else values[:, 0], title)

    def draw_diagnostics(self, figure: "Figure") -> bool:
        """Draw on a `figure` what a report shows of this fit."""
        self.plot(figure.add_subplot())
        return True

    def complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders such models from simple to flexible, for the one-SE rule."""
        return "leaves", self.leaves

    def _description(self) -> list[str]:
        depth = max(node.depth for node in self._nodes)
        return [f"A tree of depth {depth}, with {self.leaves:,} {'leaf' if self.leaves == 1 else 'leaves'}."]

    def _details(self) -> list[Block]:
        return ["", *printed_tree(self._pruned, self._nodes, self.response_spec.classes)]

    def __repr__(self) -> str:
        return super().__repr__().replace("\N{NO-BREAK SPACE}", " ")


@public
def tree(
    formula: str,
    data: DataLike | None = None,
    *,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    cp: float | None = None,
    minsplit: int = 20,
    minbucket: int | None = None,
    seed: int | None = None,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> Tree:
    """Grow a tree by the Gini index or by squared error, and prune it by cost and complexity.

    A response of labels, of true or false, or of 0 and 1 gives a classification tree. A number is split midway between
    two of its values, and an unordered factor into any two sets of levels. R: ``rpart::rpart``.

    Parameters
    ----------
    max_depth : int, optional
        The most splits between the root and a leaf, up to 30.
    max_leaves : int, optional
        The most leaves. The splits that gain most are made first.
    cp : float, optional
        A split stays if it lessens the training error by more than this share of the root's. By default 0.01, or no
        pruning if `max_depth` or `max_leaves` sets the size.
    minsplit : int
        The fewest rows that a node needs to be split.
    minbucket : int, optional
        The fewest rows in a leaf. By default, a third of `minsplit`.
    seed : int, optional
        Chooses at random among columns that split equally well. By default the first in the formula wins, as in rpart.

    Returns
    -------
    Tree

    Examples
    --------
    >>> from statlearn import dataset
    >>> tree("mpg ~ weight + year", dataset("auto"), max_leaves=3)
    Call:
    tree(formula = mpg ~ weight + year, max_leaves = 3)
    <BLANKLINE>
    Regression, on 392 rows and 2 terms.
    A tree of depth 2, with 3 leaves.
    <BLANKLINE>
    node) split              n prediction
    1) root                392      23.45
      2) weight <= 2764.5  191      29.42
        4) year <= 77.5 *  100      26.14
        5) year > 77.5 *    91      33.02
      3) weight > 2764.5 * 201      17.77
    * marks a leaf.
    """
    is_pruned = cp is not None or (max_depth is None and max_leaves is None)
    least_gain = _DEFAULT_CP if cp is None else positive("cp", cp, or_zero=True)
    rng = None if seed is None else np.random.default_rng(random_state(seed))
    spec = bind(formula, data, weights, subset=subset, na_action=na_action)
    frame, response_spec, observed = read_task(spec, "tree", for_splitting)
    columns = tree_columns(frame)
    rules = GrowthRules(
        mtry=len(columns),
        most_levels_tried=_MOST_LEVELS_TRIED,
        max_depth=_DEEPEST if max_depth is None else min(whole("max_depth", max_depth), _DEEPEST),
        max_leaves=0 if max_leaves is None else whole("max_leaves", max_leaves, 2),
        minsplit=whole("minsplit", minsplit, 2),
        minbucket=round(int(minsplit) / 3) if minbucket is None else whole("minbucket", minbucket),
        cp=least_gain if is_pruned else 0.0,
    )
    grower = TreeGrower.of(tree_matrix(frame.design), unordered(columns), observed.y, len(response_spec.classes), rules)
    grown = with_decimal_thresholds(grower.grow(observed.weights, rng))
    call = ModelCall.of(
        tree,
        spec,
        data,
        max_depth=max_depth,
        max_leaves=max_leaves,
        cp=cp,
        minsplit=minsplit,
        minbucket=minbucket,
        seed=seed,
    )
    kept = pruned(grown, least_gain) if is_pruned else grown
    return Tree(call, TrainingRows(frame, response_spec, observed), columns, grown, kept)
