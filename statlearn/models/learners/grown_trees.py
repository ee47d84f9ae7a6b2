"""Trees as plain arrays: how they are grown from a matrix, and what they predict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.threads import spans, thread_map
from statlearn.models.learners.tree_records import GrowthRules, TrainingRows

_CELLS_RANKED_AT_ONCE = 250_000


@dataclass(frozen=True, eq=False)
class GrownTree:
    """`nodes` are NODE records, with the root first. `values` has each one's mean, or its shares of the classes."""

    nodes: np.ndarray
    values: Matrix
    levels: Index

    def predict(self, x: Matrix) -> Matrix:
        """The values of the leaves that the rows reach."""
        from statlearn.models.learners.tree_growth import find_leaves

        return self.values.take(find_leaves(self.nodes, self.levels, x), axis=0)

    @property
    def split_columns(self) -> Index:
        return self.nodes["column"][self.nodes["left"] >= 0]

    @property
    def leaves(self) -> int:
        return len(self.split_columns) + 1


@dataclass(frozen=True, eq=False)
class TreeEnsemble:
    """One or more trees, with the two ways to predict that a scikit-learn estimator has.

    Attributes
    ----------
    trees : sequence of GrownTree
        Each tree's nodes, as arrays.
    n_features_in_ : int
        The number of columns that they were grown on.
    """

    trees: Sequence[GrownTree]
    n_features_in_: int

    def _mean_values(self, x: ArrayLike) -> Matrix:
        matrix = np.require(x, float, ["C", "W", "E"])
        if matrix.ndim != 2 or matrix.shape[1] != self.n_features_in_:
            raise ValueError(f"x has the shape {matrix.shape}. It needs one column for each of the fit's features.")
        if np.isnan(matrix).any():
            raise ValueError("x has missing values. The fit's own predict gives NaN for such rows.")
        total = self.trees[0].predict(matrix)
        for tree in self.trees[1:]:
            total += tree.predict(matrix)
        return total / len(self.trees)

    @public
    def predict(self, x: ArrayLike) -> Vector:
        """The trees' mean prediction, or the number of the likeliest class.

        Parameters
        ----------
        x : matrix
            A column for each of the fit's `features`, with a factor as its level's number from 0.

        Returns
        -------
        ndarray
            One value for each row. R: ``predict``.

        Examples
        --------
        >>> from statlearn import dataset, tree
        >>> tree("Species ~ Petal.Length", dataset("iris")).estimator.predict([[1.5], [6.0]])
        array([0, 2])
        """
        values = self._mean_values(x)
        return values[:, 0] if values.shape[1] == 1 else values.argmax(axis=1)

    @public
    def predict_proba(self, x: ArrayLike) -> Matrix:
        """The trees' mean shares of the classes.

        Parameters
        ----------
        x : matrix
            A column for each of the fit's `features`, with a factor as its level's number from 0.

        Returns
        -------
        ndarray
            Rows by classes. R: ``predict(type = "prob")``.

        Examples
        --------
        >>> from statlearn import dataset, tree
        >>> tree("Species ~ Petal.Length", dataset("iris")).estimator.predict_proba([[1.5]])
        array([[1., 0., 0.]])
        """
        values = self._mean_values(x)
        if values.shape[1] == 1:
            raise ValueError("These trees predict numbers, and so have no probabilities. Use predict.")
        return values


def _dense_ranks(columns: Matrix) -> Index:
    """Each value's place among the distinct values of its row.

    >>> _dense_ranks(np.array([[0.5, -1, 0.5, 1e-300]]))
    array([[2, 0, 2, 1]], dtype=int32)
    """
    columns = np.ascontiguousarray(columns)
    order = columns.argsort(axis=1)
    ascending = np.take_along_axis(columns, order, axis=1)
    ranks = np.zeros(columns.shape, np.int32)
    np.put_along_axis(ranks, order[:, 1:], np.cumsum(ascending[:, 1:] > ascending[:, :-1], axis=1), axis=1)
    return ranks


def _unit_of(values: Vector) -> float:
    """A power of two near the largest value. Dividing by it is exact, and keeps squares from overflow and underflow."""
    return float(np.ldexp(0.5, np.frexp(np.abs(values).max())[1]))


@dataclass(frozen=True, eq=False)
class TreeGrower:
    """The training rows, ranked once for all the trees that are grown on them."""

    data: TrainingRows
    rules: GrowthRules
    response_unit: float

    @staticmethod
    def of(x: Matrix, is_unordered: Mask, y: Vector, classes: int, rules: GrowthRules) -> "TreeGrower":
        """`classes` is their number, or 0 for a regression."""
        blocks = spans(x.shape[1], max(_CELLS_RANKED_AT_ONCE // len(x), 1))
        ranks = np.concatenate(thread_map(lambda block: _dense_ranks(x.T[block]), blocks))
        ranks[is_unordered] = x.T[is_unordered]
        unit = 1.0 if classes else _unit_of(y)
        return TreeGrower(TrainingRows(x, ranks, is_unordered, y / unit, max(classes, 1)), rules, unit)

    def grow(self, weights: Vector | None, rng: np.random.Generator | None) -> GrownTree:
        """A tree on the rows of non-zero weight. `rng` draws the order in which each node tries the columns."""
        from statlearn.models.learners.tree_growth import RANDOM_MODULUS, grow

        if weights is None:
            weights = np.ones(len(self.data.y))
        unit = _unit_of(weights)
        rules = self.rules._replace(nodesize=self.rules.nodesize / unit)
        seed = 0 if rng is None else int(rng.integers(1, RANDOM_MODULUS))
        data, rows = self.data, np.flatnonzero(weights)
        is_unordered = data.is_unordered if data.is_unordered.any() else None
        most_levels_tried = rules.most_levels_tried if is_unordered is not None and data.outputs > 2 else None
        nodes, values, levels = grow(data, rules, rows, weights / unit, seed, is_unordered, most_levels_tried)
        return GrownTree(nodes.copy(), values * self.response_unit, levels.copy())
