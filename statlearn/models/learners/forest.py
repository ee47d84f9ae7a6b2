"""Random forests."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, random_state, whole
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, count
from statlearn.base.threads import thread_map
from statlearn.base.types import DataLike, Grouping, NaAction, PerRow
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_spec import bind
from statlearn.inference.importance import TermImportance, ranked_importance
from statlearn.inference.prediction import RowsToPredict, class_calls
from statlearn.inference.training import TrainingRows
from statlearn.models.learners.grown_trees import GrownTree, TreeEnsemble, TreeGrower
from statlearn.models.learners.out_of_bag import out_of_bag_values, permutation_rises, prediction_error, resample
from statlearn.models.learners.supervised import Supervised, as_means
from statlearn.models.learners.task import read_task
from statlearn.models.learners.tree_columns import TreeColumn, for_splitting, tree_columns, tree_matrix, unordered
from statlearn.models.learners.tree_records import GrowthRules
from statlearn.models.model_call import ModelCall
from statlearn.output.numbers import format_general
from statlearn.output.table_result import TableResult
from statlearn.resampling.folds import Folds
from statlearn.resampling.loss_choice import LossLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_LEVELS_TRIED = 10  # as in randomForest
_ROWS_WORTH_THREADS = 300  # smaller trees spend much of their time in Python, which threads cannot share


@dataclass(frozen=True, eq=False, repr=False)
class Forest(Supervised):
    """A fitted forest, from `random_forest`. What comes from the out-of-bag rows is computed when first asked for.

    Attributes
    ----------
    mtry : int
        The number of columns that were tried at each split.
    """

    mtry: int
    _columns: list[TreeColumn]
    _ensemble: TreeEnsemble
    _seed: int

    @property
    def ntree(self) -> int:
        """The number of trees."""
        return len(self._ensemble.trees)

    @property
    def features(self) -> list[str]:
        """The names of the columns that the trees could split on. A factor is one column."""
        return [column.name for column in self._columns]

    @property
    def estimator(self) -> TreeEnsemble:
        """A copy of the trees. It predicts from a matrix of the columns `features`."""
        return copy.deepcopy(self._ensemble)

    def means(self, new: NewRows) -> Matrix:
        """The mean of each row of the design in `new` or, for classes, a row of probabilities. Users call `predict`."""
        x = tree_matrix(new.design)
        return as_means(self._ensemble.predict_proba(x)) if self._classifies else self._ensemble.predict(x)

    @cached_property
    def _out_of_bag(self) -> Matrix:
        return out_of_bag_values(self._ensemble.trees, self._seed, tree_matrix(self._rows.frame.design))

    @property
    def oob_error(self) -> float:
        """The share misclassified, or the mean squared error, with each row predicted by trees that never saw it."""
        known = ~np.isnan(self._out_of_bag[:, 0])
        return prediction_error(self._rows.response.y[known], self._out_of_bag[known]) if known.any() else np.nan

    @property
    def predicted(self) -> pd.Series:
        """Each training row's out-of-bag prediction; missing where every tree saw the row."""
        values = self._out_of_bag
        if not self._classifies:
            return self._rows.frame.by_row(values[:, 0].copy())
        return RowsToPredict.of(self, None, "error").classes(class_calls(values, self.threshold))

    @cached_property
    def _importance(self) -> tuple[Vector, Vector]:
        x = tree_matrix(self._rows.frame.design)
        terms = np.array([column.term for column in self._columns])
        rises = permutation_rises(self._ensemble.trees, self._seed, x, self._rows.response.y, terms)
        if len(rises) < 2:
            raise DataError("Importance needs at least two trees that left some rows out. Raise ntree.")
        return rises.mean(axis=0), rises.std(axis=0, ddof=1) / np.sqrt(len(rises))

    @public
    def importance(
        self,
        data: DataLike | None = None,
        *,
        folds: Folds | None = None,
        loss: LossLike | None = None,
        groups: Grouping | None = None,
        seed: int = 1,
    ) -> TermImportance:
        """How much a tree's out-of-bag error rises when a term is shuffled.

        Given `data`, `folds`, `loss` or `groups`, it is measured on held-out rows, as for every other model.
        R: ``randomForest::importance(type = 1, scale = FALSE)``.

        Parameters
        ----------
        data : DataFrame or dict, optional
            Rows that the model has not seen.
        folds : int, str, holdout(), forward() or array, optional
            As in `cv`.
        seed : int
            For the shuffles, and for random folds. Out of bag, the forest's own seed is used.

        Returns
        -------
        TermImportance
            A DataFrame by term, largest first: `importance`, the mean over the trees, and `se`, its standard error.

        Examples
        --------
        >>> from statlearn import dataset
        >>> fit = random_forest("mpg ~ weight + acceleration + factor(origin)", dataset("auto"), ntree=50)
        >>> fit.importance().index[0]
        'weight'
        """
        if any(given is not None for given in (data, folds, loss, groups)):
            return super().importance(data, folds=folds, loss=loss, groups=groups, seed=seed)
        measure = f"rise in out-of-bag {self._error_name} when shuffled"
        return ranked_importance(self.blueprint.terms.labels, *self._importance, measure)

    def summary(self) -> TableResult:
        """The out-of-bag error, and the terms' importance.

        R: ``print`` and ``importance`` of a ``randomForest`` fit.

        Returns
        -------
        TableResult
            Its `table` is that of `importance`.

        Examples
        --------
        >>> from statlearn import dataset
        >>> random_forest("mpg ~ weight + acceleration", dataset("auto"), ntree=50).summary().table.index.tolist()
        ['weight', 'acceleration']
        """
        meaning = (
            f"importance: the rise in a tree's out-of-bag {self._error_name} when the term is shuffled. "
            "Correlated terms share theirs. se is over trees, so it does not test the term."
        )
        return self._summary("Permutation importance:", pd.DataFrame(self.importance()), [meaning])

    @public
    def plot(self, ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
        """Draw the importance of the leading terms, with its standard error.

        R: ``randomForest::varImpPlot``.

        Parameters
        ----------
        top : int
            The most terms to show.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from statlearn import dataset
        >>> ax = random_forest("Species ~ .", dataset("iris"), ntree=20).plot(Figure().add_subplot(), top=3)
        """
        return self.importance().plot(ax, top=top)

    def draw_diagnostics(self, figure: "Figure") -> bool:
        """Draw on a `figure` what a report shows of this fit."""
        self.plot(figure.add_subplot())
        return True

    @property
    def _error_name(self) -> str:
        return "error rate" if self._classifies else "mean squared error"

    def complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders such models from simple to flexible, for the one-SE rule."""
        return "leaves", sum(tree.leaves for tree in self._ensemble.trees)

    def _description(self) -> list[str]:
        error = self.oob_error
        shown = f"{error:.2%}" if self._classifies else format_general(error)
        if not self._classifies and (variance := self._rows.response.y.var()):
            shown += f", which explains {1 - error / variance:.1%} of the variance"
        columns = count(len(self._columns), "column")
        lines = [
            f"A forest of {count(self.ntree, 'tree')}, trying {self.mtry} of {columns} at each split.",
            f"Out-of-bag {self._error_name}: {shown}.",
        ]
        if unscored := int(np.isnan(self._out_of_bag[:, 0]).sum()):
            lines.append(f"That leaves out {count(unscored, 'row')} that every tree saw.")
        return lines


def _growth_rules(
    columns: int, rows: int, classifies: bool, mtry: int | None, nodesize: int | None, max_depth: int | None
) -> GrowthRules:
    """The user's settings, with randomForest's defaults for the rest."""
    if mtry is None:
        mtry = math.isqrt(columns) if classifies else max(columns // 3, 1)
    elif whole("mtry", mtry) > columns:
        raise ValueError(f"mtry={mtry} is more than the formula's {count(columns, 'column')}. A factor counts as one.")
    if nodesize is None:
        nodesize = 1 if classifies else 5
    return GrowthRules(
        mtry=int(mtry),
        most_levels_tried=_MOST_LEVELS_TRIED,
        max_depth=rows if max_depth is None else whole("max_depth", max_depth),
        nodesize=float(whole("nodesize", nodesize)),
    )


@public
def random_forest(
    formula: str,
    data: DataLike | None = None,
    *,
    ntree: int = 500,
    mtry: int | None = None,
    nodesize: int | None = None,
    max_depth: int | None = None,
    seed: int = 1,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> Forest:
    """Average many trees, each grown on a bootstrap resample and trying a few random columns at each split.

    A response of labels, of true or false, or of 0 and 1 gives a classifier. An unordered factor is one column, which
    a node splits into any two sets of levels. R: ``randomForest::randomForest``.

    Parameters
    ----------
    ntree : int
        The number of trees.
    mtry : int, optional
        How many columns each split tries. By default the square root of their number for classes, and a third of it
        for a regression.
    nodesize : int, optional
        A node of this many drawn rows or fewer is not split. By default 1 for classes, and 5 for a regression.
    max_depth : int, optional
        The most splits between a root and a leaf. By default there is no limit.

    Returns
    -------
    Forest

    Examples
    --------
    >>> from statlearn import dataset
    >>> random_forest("Species ~ .", dataset("iris"), ntree=50).oob_error < 0.08
    True
    """
    numbers = range(whole("ntree", ntree))
    state = random_state(seed)
    spec = bind(formula, data, subset=subset, na_action=na_action)
    frame, response_spec, observed = read_task(spec, "random_forest", for_splitting)
    columns = tree_columns(frame)
    rows, classes = frame.design.n, len(response_spec.classes)
    rules = _growth_rules(len(columns), rows, classes > 0, mtry, nodesize, max_depth)
    grower = TreeGrower.of(tree_matrix(frame.design), unordered(columns), observed.y, classes, rules)

    def grow_one(number: int) -> GrownTree:
        return grower.grow(*resample(state, number, rows))

    trees = thread_map(grow_one, numbers) if rows >= _ROWS_WORTH_THREADS else list(map(grow_one, numbers))
    call = ModelCall.of(
        random_forest, spec, data, ntree=ntree, mtry=mtry, nodesize=nodesize, max_depth=max_depth, seed=seed
    )
    return Forest(
        call,
        TrainingRows(frame, response_spec, observed),
        rules.mtry,
        columns,
        TreeEnsemble(trees, len(columns)),
        state,
    )
