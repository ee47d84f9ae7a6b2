"""Naive Bayes on numbers and factors together, with e1071's estimates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from statlearn.base.arguments import positive, public
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError, FormulaError
from statlearn.formula.blueprint import NewRows
from statlearn.formula.model_spec import bind
from statlearn.models.learners.features import as_ranks, feature_matrix, feature_names, from_factors, mean_and_sd
from statlearn.models.learners.supervised import Supervised, as_means, read_task, rows_that_count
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
        mean, sd = self.table[:, :1], np.where(self.table[:, 1:] > 0, self.table[:, 1:], threshold)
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
    """A fitted naive Bayes classifier."""

    _columns: tuple[Normal | Shares, ...]
    _least_share: float

    @property
    def apriori(self) -> pd.Series:
        """The number of training rows in each class, or their total weight."""
        return pd.Series(
            np.bincount(self._observed.y.astype(np.intp), self._observed.weights), list(self.response_spec.classes)
        )

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """For each predictor and class: a number's mean and standard deviation, or a factor's shares."""
        factors, classes = self.blueprint.factors, list(self.response_spec.classes)
        return {
            name: pd.DataFrame(
                column.table, classes, ["mean", "sd"] if isinstance(column, Normal) else factors[name].levels, copy=True
            )
            for name, column in zip(feature_names(self.blueprint), self._columns, strict=True)
        }

    def _means(self, new: NewRows) -> Matrix:
        evidence = np.repeat(np.log(self.apriori.to_numpy())[:, None], new.design.n, axis=1)
        for column, values in zip(self._columns, feature_matrix(new.design).T, strict=True):
            own = column.log_likelihood(values, self._least_share)
            own -= own.max(axis=0)  # so that a column far out in every class does not round the others away
            evidence += own
        return as_means(softmax(evidence, axis=0).T)

    def _complexity(self) -> tuple[str, float]:
        return "estimates", sum(column.table.size for column in self._columns)

    def _description(self) -> list[str]:
        return ["Naive Bayes: within a class, predictors are independent and numbers are normal."]

    def _details(self) -> list[Block]:
        prior = NamedValues(self.response_spec.classes, format_together(self.apriori / self._observed.total_weight, 4))
        tables: list[list[Block]] = [["", Heading(name), frame_grid(table)] for name, table in self.tables.items()]
        return ["", Heading("A-priori probabilities:"), prior, *(block for own in tables for block in own)]


@public
def naive_bayes(
    formula: str,
    data: Any = None,
    *,
    laplace: float = 0,
    threshold: float = 0.001,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
) -> NaiveBayes:
    """Classify by Bayes' rule, taking the predictors to be independent within each class.

    `laplace` is added to each count of a level in a class. In prediction, `threshold` stands in for a share or a
    standard deviation of zero. `weights` count as repeated rows.

    >>> from statlearn import dataset
    >>> naive_bayes("Species ~ .", dataset("iris")).tables["Petal.Width"].round(3)
                 mean     sd
    setosa      0.246  0.105
    versicolor  1.326  0.198
    virginica   2.026  0.275
    """
    added, floor = positive("laplace", laplace, or_zero=True), positive("threshold", threshold)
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
    members = [np.flatnonzero(counted.y == k) for k in range(len(response_spec.classes))]
    class_weights = [counted.take(rows).weights for rows in members]
    columns: list[Normal | Shares] = []
    for name, values, is_coded in zip(feature_names(blueprint), x.T, from_factors(blueprint), strict=True):
        by_class = [(values[rows], own) for rows, own in zip(members, class_weights, strict=True)]
        if is_coded:
            columns.append(Shares.of(by_class, len(blueprint.factors[name].levels), added))
        elif lone := [own for own, rows in zip(response_spec.classes, members, strict=True) if len(rows) < 2]:
            raise DataError(
                f"The response {response_spec.label} has one row of class {lone[0]!r}, so {name} has no "
                "standard deviation there. Merge that class with another, or leave it out."
            )
        else:
            columns.append(Normal.of(by_class))
    recipe = ModelCall.of(naive_bayes, spec, data, laplace=laplace, threshold=threshold)
    return NaiveBayes(recipe, frame, response_spec, observed, (), tuple(columns), floor)
