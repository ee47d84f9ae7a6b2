"""Random forests."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, random_state, whole
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, count
from statlearn.base.threads import serial_blas
from statlearn.formula.model_spec import bind
from statlearn.models.learners.features import Scaling, feature_matrix, for_splitting
from statlearn.models.learners.learner import Learner, train
from statlearn.models.learners.out_of_bag import out_of_bag_values, permutation_rises
from statlearn.models.learners.plots import importance_plot
from statlearn.models.learners.supervised import read_task
from statlearn.models.model_call import ModelCall
from statlearn.output.numbers import format_general
from statlearn.output.table_result import TableResult

_ROWS_WORTH_THREADS = 1000  # smaller trees spend their time in Python, which threads cannot share


@dataclass(frozen=True, eq=False, repr=False)
class Forest(Learner):
    """A fitted forest. What comes from the out-of-bag rows is computed when first asked for."""

    @property
    def ntree(self) -> int:
        return self._trained.estimator.n_estimators

    @property
    def mtry(self) -> int:
        return self._trained.estimator.max_features

    @cached_property
    def _out_of_bag(self) -> Matrix:
        return out_of_bag_values(self._trained.estimator, self._trained.inputs(self._frame.design))

    def _error(self, y: Vector, values: Matrix) -> float:
        """The share misclassified or the mean squared error, from the trees' own values."""
        if self._classifies:
            return float(np.mean(values.argmax(axis=1) != y))
        return float(np.mean((self._trained.response.undo(values[:, 0]) - y) ** 2))

    @property
    def oob_error(self) -> float:
        """The share misclassified, or the mean squared error, with each row predicted by trees that never saw it."""
        known = ~np.isnan(self._out_of_bag[:, 0])
        return self._error(self._observed.y[known], self._out_of_bag[known]) if known.any() else np.nan

    @property
    def predicted(self) -> pd.Series:
        """Each training row's out-of-bag prediction."""
        values = self._out_of_bag
        if not self._classifies:
            return self._frame.by_row(self._trained.response.undo(values[:, 0]))
        return self._as_classes(self._frame.by_row(np.where(np.isnan(values[:, 0]), np.nan, values.argmax(axis=1))))

    @cached_property
    def _importance(self) -> pd.DataFrame:
        forest, edges = self._trained.estimator, np.cumsum([0, *self.blueprint.widths])
        groups = list(map(slice, edges[:-1], edges[1:]))
        x = self._trained.inputs(self._frame.design)
        rises = permutation_rises(forest, x, self._observed.y, groups, self._error, forest.random_state)
        if len(rises) < 2:
            raise DataError("Importance needs at least two trees that left some rows out. Raise ntree.")
        table = {"importance": rises.mean(axis=0), "se": rises.std(axis=0, ddof=1) / np.sqrt(len(rises))}
        labels = pd.Index(self.blueprint.terms.labels, name="term")
        return pd.DataFrame(table, labels).sort_values("importance", ascending=False, kind="stable")

    def importance(self) -> pd.DataFrame:
        """How much a tree's out-of-bag error rises when a term is shuffled: the mean over trees and its standard error.

        >>> from statlearn import dataset
        >>> fit = random_forest("mpg ~ weight + acceleration + factor(origin)", dataset("auto"), ntree=50)
        >>> fit.importance().index[0]
        'weight'
        """
        return self._importance.copy(deep=False)

    @property
    def _error_name(self) -> str:
        return "error rate" if self._classifies else "mean squared error"

    def _complexity(self) -> tuple[str, float]:
        return "leaves", sum(member.tree_.n_leaves for member in self._trained.estimator)

    def _description(self) -> list[str]:
        error, variance = self.oob_error, self._observed.y.var()
        shown = f"{error:.2%}" if self._classifies else format_general(error)
        if not self._classifies and variance:
            shown += f", which explains {1 - error / variance:.1%} of the variance"
        unscored = int(np.isnan(self._out_of_bag[:, 0]).sum())
        return [
            (
                f"A forest of {count(self.ntree, 'tree')}, trying {self.mtry} of "
                f"{count(len(self.features), 'column')} at each split."
            ),
            f"Out-of-bag {self._error_name}: {shown}.",
            *[f"That leaves out {count(unscored, 'row')} that every tree saw."] * bool(unscored),
        ]

    def summary(self) -> TableResult:
        """The out-of-bag error, and the terms' importance."""
        meaning = (
            f"importance: the rise in a tree's out-of-bag {self._error_name} when the term is shuffled. "
            "Correlated terms share theirs. se is over trees, so it does not test the term."
        )
        return self._summary("Permutation importance:", self.importance(), [meaning])

    def plot(self, ax: Any = None, *, top: int = 20) -> Any:
        """The importance of the `top` terms."""
        table = self._importance.head(whole("top", top))
        label = f"rise in out-of-bag {self._error_name} when shuffled"
        return importance_plot(ax, list(table.index), table["importance"].to_numpy(), table["se"].to_numpy(), label)

    def _diagnostic_plots(self, figure: Any) -> bool:
        self.plot(figure.add_subplot())
        return True


@public
def random_forest(
    formula: str,
    data: Any = None,
    *,
    ntree: int = 500,
    mtry: int | None = None,
    nodesize: int | None = None,
    max_depth: int | None = None,
    seed: int = 1,
    subset: Any = None,
    na_action: str = "omit",
) -> Forest:
    """Average `ntree` trees, each grown on a bootstrap resample and trying `mtry` random columns at each split.

    As in R's randomForest, `mtry` is the square root of the number of columns for classes and a third of it for
    numbers, and a node of `nodesize` rows or fewer (1 for classes, 5 for numbers) is not split.

    >>> from statlearn import dataset
    >>> random_forest("Species ~ .", dataset("iris"), ntree=50).oob_error < 0.08
    True
    """
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    spec = bind(formula, data, subset=subset, na_action=na_action)
    frame, response_spec, observed = read_task(spec, "random_forest", for_splitting)
    is_numeric, x = response_spec.kind == "numeric", feature_matrix(frame.design)
    width = x.shape[1]
    if mtry is not None and whole("mtry", mtry) > width:
        raise ValueError(f"mtry={mtry} is more than the formula's {count(width, 'column')}.")
    estimator = (RandomForestRegressor if is_numeric else RandomForestClassifier)(
        whole("ntree", ntree),
        max_features=mtry or (max(width // 3, 1) if is_numeric else math.isqrt(width)),
        min_samples_split=1 + ((5 if is_numeric else 1) if nodesize is None else whole("nodesize", nodesize)),
        max_depth=None if max_depth is None else whole("max_depth", max_depth),
        random_state=random_state(seed),
    )
    with serial_blas() as threads:
        estimator.set_params(n_jobs=threads if len(x) >= _ROWS_WORTH_THREADS else 1)
        trained = train(estimator, x, response_spec, observed, Scaling.for_trees(x), Scaling.for_trees(observed.y))
    estimator.set_params(n_jobs=1)  # threads would add up the trees' predictions in another order each time
    recipe = ModelCall.of(
        random_forest, spec, data, ntree=ntree, mtry=mtry, nodesize=nodesize, max_depth=max_depth, seed=seed
    )
    return Forest(recipe, frame, response_spec, observed, trained.warnings, trained)._announced()
