"""Classification and regression trees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import positive, public, random_state, whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_spec import bind
from statlearn.models.learners.features import Scaling, feature_matrix, for_splitting
from statlearn.models.learners.learner import Learner, train
from statlearn.models.learners.plots import tree_plot
from statlearn.models.learners.pruning import pruned_ends
from statlearn.models.learners.supervised import as_means, read_task
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block, Grid
from statlearn.output.numbers import format_general
from statlearn.output.table_result import TableResult

_DEEPEST = 30  # as in rpart, whose node numbers double with each level
_MOST_LEAVES_DRAWN = 16


def _threshold_text(value: float, size: float) -> str:
    """With no digits that are only the noise of single precision in a number of this size.

    >>> _threshold_text(0.055500001, 0.0555), _threshold_text(1234567.5, 1234567.5)
    ('0.0555', '1234567.5')
    """
    digits = next((n for n in range(1, 15) if abs(float(f"{value:.{n}g}") - value) <= 2**-23 * size), 15)
    return f"{float(f'{value:.{digits}g}'):.15g}"


def _shortened(exact: str, values: Vector) -> str:
    """A long threshold, rounded as far as leaves each of the values on its own side.

    >>> _shortened("7.9246113", np.array([7.9, 8.0])), _shortened("7.9246113", np.array([7.924, 7.926]))
    ('7.92', '7.925')
    """
    cut = float(exact)
    if float(f"{cut:.5g}") == cut:
        return exact
    low, high = values.max(where=values <= cut, initial=-np.inf), values.min(where=values > cut, initial=np.inf)
    return next((f"{near:.15g}" for n in range(3, 15) if low <= (near := float(f"{cut:.{n}g}")) < high), exact)


def _date_text(days: float) -> str:
    return str(pd.Timestamp(round(days * 86_400), unit="s")).removesuffix(" 00:00:00")


@dataclass(frozen=True)
class Node:
    number: int  # rpart's: the children of k are 2k and 2k + 1
    place: int  # scikit-learn's
    conditions: tuple[str, ...]  # from the root down
    is_leaf: bool


@dataclass(frozen=True, eq=False, repr=False)
class Tree(Learner):
    """A fitted tree. Its `estimator` is the tree as grown, before pruning."""

    _ends: Index  # for each grown node, the node of the pruned tree that its rows reach

    @property
    def _grown(self) -> Any:
        return self._trained.estimator.tree_

    @cached_property
    def _values(self) -> Matrix:
        values = self._grown.value[:, 0]
        return values if self._classifies else self._trained.response.undo(values[:, 0])

    def _means(self, new: NewRows) -> Matrix:
        leaves = self._trained.estimator.apply(self._trained.inputs(new.design)) if new.design.n else self._ends[:0]
        values = self._values[self._ends[leaves]]
        return as_means(values) if self._classifies else values

    def _conditions(self, place: int, x: Matrix | None = None) -> tuple[str, str]:
        """What sends a row to the left and to the right, in the user's own columns and levels.

        Given the features `x` of some rows, a threshold has only the digits that those rows need.
        """
        blueprint, column, scaling = self.blueprint, self._grown.feature[place], self._trained.columns
        cut = self._grown.threshold[place]
        number = blueprint.assign[column + 1] - 1
        label, *others = blueprint.terms.terms[number]
        if others or label not in blueprint.factors:
            centre, spread = np.take(scaling.centre, column), np.take(scaling.spread, column)
            shown = _threshold_text(cut * spread + centre, abs(cut * spread))
            if not others and blueprint.memory.column_kinds.get(label.strip("`")) == "dates":
                shown = _date_text(float(shown))
            elif x is not None:
                shown = _shortened(shown, x[:, column])
            return f"{self.features[column]} <= {shown}", f"{self.features[column]} > {shown}"
        factor = blueprint.factors[label]
        codes = factor.coding.rows(np.arange(len(factor.levels)))[:, column - sum(blueprint.widths[:number])]
        left, right = ([str(level) for level in np.array(factor.levels)[side]] for side in (codes <= cut, codes > cut))

        def among(own: list[str], rest: list[str]) -> str:
            if len(own) > 1 and len(rest) == 1:
                return f"{label} != {rest[0]}"
            return f"{label} = {own[0]}" if len(own) == 1 else f"{label} in {{{', '.join(own)}}}"

        return among(left, right), among(right, left)

    @cached_property
    def _nodes(self) -> list[Node]:
        """Each before its children."""
        nodes, lefts, rights = [], self._grown.children_left, self._grown.children_right
        waiting: list[tuple[int, int, tuple[str, ...]]] = [(1, 0, ())]
        while waiting:
            number, place, conditions = waiting.pop()
            left, right = lefts[place], rights[place]
            nodes.append(Node(number, place, conditions, bool(left < 0 or self._ends[left] != left)))
            if not nodes[-1].is_leaf:
                to_left, to_right = self._conditions(place)
                waiting += [
                    (2 * number + 1, right, (*conditions, to_right)),
                    (2 * number, left, (*conditions, to_left)),
                ]
        return nodes

    def _table(self, nodes: list[Node], first: dict[str, list[str]]) -> pd.DataFrame:
        places = [node.place for node in nodes]
        columns, values = {**first, "n": self._grown.n_node_samples[places]}, self._values[places]
        if self._classifies:
            columns["prediction"] = np.array(self.response_spec.classes)[values.argmax(axis=1)]
            columns |= {f"P({name})": shares for name, shares in zip(self.response_spec.classes, values.T, strict=True)}
        else:
            columns["prediction"] = values
        return pd.DataFrame(columns, pd.Index([node.number for node in nodes], name="node"))

    @property
    def leaves(self) -> int:
        return len(np.unique(self._ends[self._grown.children_left < 0]))

    def rules(self) -> pd.DataFrame:
        """For each leaf: the conditions that lead to it, its number of training rows, and what it predicts.

        >>> from statlearn import dataset
        >>> tree("mpg ~ factor(origin)", dataset("auto"), max_depth=1).rules().round(1)
                             rule    n  prediction
        node
        2     factor(origin) != 1  147        29.1
        3      factor(origin) = 1  245        20.0
        """
        leaves = [node for node in self._nodes if node.is_leaf]
        return self._table(leaves, {"rule": [" & ".join(node.conditions) or "all rows" for node in leaves]})

    def _complexity(self) -> tuple[str, float]:
        return "leaves", self.leaves

    def _description(self) -> list[str]:
        depth = max(len(node.conditions) for node in self._nodes)
        return [f"A tree of depth {depth}, with {self.leaves:,} {'leaf' if self.leaves == 1 else 'leaves'}."]

    def summary(self) -> TableResult:
        """The rules, and the losses on the training rows."""
        return self._summary(
            "Rules:", self.rules().round(3) if self._classifies else self.rules(), [self._training_note()]
        )

    def _details(self) -> list[Block]:
        # No-break spaces, because HTML would collapse ordinary ones.
        splits = [
            "\xa0\xa0" * len(node.conditions) + f"{node.number}) {('root', *node.conditions)[-1]}" + " *" * node.is_leaf
            for node in self._nodes
        ]
        table = self._table(self._nodes, {"node) split": splits})
        cells = [
            [
                (f"{v:.3f}" if self._classifies else format_general(v)) if isinstance(v, float) else str(v)
                for v in column
            ]
            for _, column in table.items()
        ]
        return ["", Grid(list(table.columns), cells, left_aligned=[0]), "* marks a leaf."]

    def __repr__(self) -> str:
        return super().__repr__().replace("\xa0", " ")

    def _short_conditions(self, parents: list[Node]) -> dict[int, str]:
        """For each of their children, by number."""
        x, texts = feature_matrix(self._frame.design), {}
        reached = self._trained.estimator.decision_path(self._trained.columns.apply(x)).tocsc()
        for node in parents:
            own = x[reached[:, node.place].indices]
            texts[2 * node.number], texts[2 * node.number + 1] = self._conditions(node.place, own)
        return texts

    def plot(self, ax: Any = None) -> Any:
        """The tree, as deep as leaves room to read it. Thresholds are rounded, but never past a training row."""
        nodes, cut = self._nodes, max(len(node.conditions) for node in self._nodes)
        while (
            sum(len(n.conditions) == cut or (n.is_leaf and len(n.conditions) < cut) for n in nodes) > _MOST_LEAVES_DRAWN
        ):
            cut -= 1
        shown = [node for node in nodes if len(node.conditions) <= cut]
        table, values = self._table(shown, {}), self._values[[node.place for node in shown]]
        texts = [
            [f"{prediction}", f"{value.max():.0%}"] if self._classifies else [format_general(prediction, 3)]
            for prediction, value in zip(table["prediction"], values, strict=True)
        ]
        conditions = self._short_conditions([node for node in shown if not node.is_leaf and len(node.conditions) < cut])
        boxes = {
            node.number: (
                conditions.get(node.number, ""),
                [*text, f"n = {n:,}", *["…"] * (not node.is_leaf and len(node.conditions) == cut)],
            )
            for node, text, n in zip(shown, texts, table["n"], strict=True)
        }
        part = f": the top {cut} levels of a tree with {self.leaves:,} leaves" * (len(shown) < len(nodes))
        return tree_plot(
            ax, boxes, values.argmax(axis=1) if self._classifies else values, f"{self.response_spec.label}{part}"
        )

    def _diagnostic_plots(self, figure: Any) -> bool:
        self.plot(figure.add_subplot())
        return True


@public
def tree(
    formula: str,
    data: Any = None,
    *,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    cp: float | None = None,
    minsplit: int = 20,
    minbucket: int | None = None,
    seed: int = 1,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
) -> Tree:
    """Grow a tree by the Gini index or by squared error, and prune it as rpart does.

    A split stays if it lessens the training error by more than `cp` of the root's. `cp` is 0.01 unless `max_depth` or
    `max_leaves` sets the size. A node needs `minsplit` rows to be split, and a leaf `minbucket`, by default a third
    as many. `seed` chooses among equally good splits.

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
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    settings = {
        "max_depth": _DEEPEST if max_depth is None else min(whole("max_depth", max_depth), _DEEPEST),
        "max_leaf_nodes": None if max_leaves is None else whole("max_leaves", max_leaves, 2),
        "min_samples_split": whole("minsplit", minsplit, 2),
        "min_samples_leaf": round(minsplit / 3) if minbucket is None else whole("minbucket", minbucket),
        "random_state": random_state(seed),
    }
    is_sized = max_depth is not None or max_leaves is not None
    least_gain = (None if is_sized else 0.01) if cp is None else positive("cp", cp, or_zero=True)
    spec = bind(formula, data, weights, subset=subset, na_action=na_action)
    frame, response_spec, observed = read_task(spec, "tree", for_splitting)
    is_numeric, x = response_spec.kind == "numeric", feature_matrix(frame.design)
    estimator = (DecisionTreeRegressor if is_numeric else DecisionTreeClassifier)(**settings)
    trained = train(estimator, x, response_spec, observed, Scaling.for_trees(x), Scaling.for_trees(observed.y))
    grown = estimator.tree_
    ends = np.arange(grown.node_count)
    if least_gain is not None:
        errors = grown.weighted_n_node_samples * (grown.impurity if is_numeric else 1 - grown.value[:, 0].max(axis=1))
        ends = pruned_ends(grown.children_left, grown.children_right, errors, least_gain * errors[0])
    recipe = ModelCall.of(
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
    return Tree(recipe, frame, response_spec, observed, trained.warnings, trained, ends)._announced()
