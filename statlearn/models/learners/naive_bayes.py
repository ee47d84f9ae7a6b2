"""Naive Bayes on numbers and factors together, with e1071's estimates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from statlearn.base.arguments import positive, public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import FormulaError
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_spec import bind
from statlearn.inference.training import TrainingRows
from statlearn.models.learners.features import as_ranks, feature_matrix, feature_names, from_factors, mean_and_sd
from statlearn.models.learners.supervised import Supervised, as_means, for_all_classes
from statlearn.models.learners.task import class_sizes, read_task, refuse_lone_rows, rows_that_count
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block, Heading, NamedValues
from statlearn.output.grids import frame_grid
from statlearn.output.numbers import format_together

Sample = tuple[Vector, Vector | None]  # one class's values of a column, and their weights


@dataclass(frozen=True, eq=False)
class Normal:
    """A numeric column's mean and standard deviation in each class."""

    table: Matrix

    @staticmethod
    def of(by_class: list[Sample]) -> "Normal":
        return Normal(np.array([mean_and_sd(own, weights) for own, weights in by_class]))

    def log_likelihood(self, values: Vector, threshold: float) -> Matrix:
        mean, sd = np.hsplit(self.table, 2)
        sd = np.where(sd > 0, sd, threshold)
        return -0.5 * np.square((values - mean) / sd) - np.log(sd)


@dataclass(frozen=True, eq=False)
class Shares:
    """A factor's shares of its levels in each class."""

    table: Matrix

    @staticmethod
    def of(by_class: list[Sample], levels: int, laplace: float) -> "Shares":
        counts = np.array([np.bincount(own.astype(np.intp), weights, levels) for own, weights in by_class]) + laplace
        return Shares(counts / counts.sum(axis=1, keepdims=True))

    def log_likelihood(self, values: Vector, threshold: float) -> Matrix:
        return np.log(np.where(self.table > 0, self.table, threshold))[:, values.astype(np.intp)]


@dataclass(frozen=True, eq=False, repr=False)
class NaiveBayes(Supervised):
    """A fitted naive Bayes classifier, from `naive_bayes`. Printing it shows `apriori` and `tables`."""

    _columns: tuple[Normal | Shares, ...]
    _present: Index  # the classes that had rows, which in a resample may not be all
    _stand_in_for_zero: float
    _class_totals: Vector

    @property
    def apriori(self) -> pd.Series:
        """The number of training rows in each class, or their total weight."""
        return pd.Series(self._class_totals, list(self.response_spec.classes), copy=True)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """For each predictor, a table by class: a number's mean and standard deviation, or a factor's shares."""
        classes = list(self.response_spec.classes)
        present = [classes[k] for k in self._present]
        tables = {}
        for name, column in zip(feature_names(self.blueprint), self._columns, strict=True):
            headings = ["mean", "sd"] if isinstance(column, Normal) else self.blueprint.factors[name].levels
            tables[name] = pd.DataFrame(column.table, present, headings, copy=True).reindex(classes)
        return tables

    def means(self, new: NewRows) -> Matrix:
        """The mean of each row of the design in `new` or, for classes, a row of probabilities. Users call `predict`."""
        log_prior = np.log(self._class_totals[self._present])
        evidence = np.repeat(log_prior[:, None], new.design.n, axis=1)
        for column, values in zip(self._columns, feature_matrix(new.design).T, strict=True):
            own = column.log_likelihood(values, self._stand_in_for_zero)
            own -= own.max(axis=0)  # so that a column far out in every class does not round the others away
            evidence += own
        return as_means(for_all_classes(softmax(evidence, axis=0).T, self._present, len(self.response_spec.classes)))

    def complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders such models from simple to flexible, for the one-SE rule."""
        return "estimates", sum(column.table.size for column in self._columns)

    def _description(self) -> list[str]:
        return ["Naive Bayes: within a class, predictors are independent and numbers are normal."]

    def _details(self) -> list[Block]:
        prior = NamedValues(
            self.response_spec.classes, format_together(self._class_totals / self._class_totals.sum(), 4)
        )
        blocks: list[Block] = ["", Heading("A-priori probabilities:"), prior]
        for name, table in self.tables.items():
            blocks += ["", Heading(name), frame_grid(table)]
        return blocks


@public
def naive_bayes(
    formula: str,
    data: DataLike | None = None,
    *,
    laplace: float = 0,
    threshold: float = 0.001,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> NaiveBayes:
    """Classify by Bayes' rule, taking the predictors to be independent within each class.

    A number is normal within a class, and a factor has a share for each level. R: ``e1071::naiveBayes``.

    Parameters
    ----------
    laplace : float
        Added to each count of a level in a class.
    threshold : float
        In prediction, it stands in for a share or a standard deviation of zero.
    weights : str or array, optional
        How many times each row counts: a column, an R expression in the columns, or one value per row.

    Returns
    -------
    NaiveBayes

    Examples
    --------
    >>> from statlearn import dataset
    >>> naive_bayes("Species ~ .", dataset("iris")).tables["Petal.Width"].round(3)
                 mean     sd
    setosa      0.246  0.105
    versicolor  1.326  0.198
    virginica   2.026  0.275
    """
    added_count = positive("laplace", laplace, or_zero=True)
    stand_in_for_zero = positive("threshold", threshold)
    spec = bind(formula, data, weights, subset=subset, na_action=na_action)
    frame, response_spec, observed = read_task(spec, "naive_bayes", as_ranks, classifies=True)
    blueprint = frame.blueprint
    for term, label in zip(blueprint.terms.terms, blueprint.terms.labels, strict=True):
        if len(term) > 1:
            raise FormulaError(
                f"naive_bayes takes each predictor on its own, so it cannot use the interaction {label}. "
                "Join the terms with +, or make one predictor with I() or interaction()."
            )
    x, counted = rows_that_count(frame, response_spec, observed)
    names, is_factor = feature_names(blueprint), from_factors(blueprint)
    if not is_factor.all():
        first_number = names[is_factor.argmin()]
        refuse_lone_rows(frame, response_spec, counted, f"so {first_number} has no standard deviation there")
    present = np.flatnonzero(class_sizes(response_spec, counted))
    members = [np.flatnonzero(counted.y == k) for k in present]
    class_weights = [counted.take(rows).weights for rows in members]
    columns: list[Normal | Shares] = []
    for name, values, is_coded in zip(names, x.T, is_factor, strict=True):
        by_class = [(values[rows], own) for rows, own in zip(members, class_weights, strict=True)]
        if is_coded:
            columns.append(Shares.of(by_class, len(blueprint.factors[name].levels), added_count))
        else:
            columns.append(Normal.of(by_class))
    call = ModelCall.of(naive_bayes, spec, data, laplace=laplace, threshold=threshold)
    totals = np.bincount(observed.y.astype(np.intp), observed.weights, len(response_spec.classes))
    training = TrainingRows(frame, response_spec, observed)
    return NaiveBayes(call, training, tuple(columns), present, stand_in_for_zero, totals)
