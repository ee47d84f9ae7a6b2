"""What lda and qda return."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import pandas as pd
from scipy.special import softmax

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.types import DataLike, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.inference.prediction import RowsToPredict
from statlearn.models.learners.features import feature_matrix, feature_names
from statlearn.models.learners.supervised import Supervised, as_means, for_all_classes
from statlearn.output.document import Block, Heading, NamedValues
from statlearn.output.grids import frame_grid
from statlearn.output.numbers import format_together
from statlearn.output.table_result import TableResult


class ClassMeans(pd.DataFrame):
    """R's ``fit$means``. Every model's `means` is also called with new rows, so this table takes that call."""

    _metadata = ["of_rows"]  # noqa: RUF012  pandas' list of the attributes that are not columns
    of_rows: Callable[[NewRows], Matrix]

    def __call__(self, new: NewRows) -> Matrix:
        return self.of_rows(new)


@dataclass(frozen=True, eq=False, repr=False)
class Discriminant(Supervised):
    """A classifier that takes each class to be multivariate normal."""

    _present: Index  # the classes that had rows, which in a resample may not be all
    _prior: Vector
    _centres: Matrix  # classes x columns

    def __post_init__(self) -> None:
        shape = (*self._prior.shape, len(feature_names(self.blueprint)))
        are_classes = self._present.dtype.kind == "i" and np.isin(self._present, range(len(self.response_spec.classes)))
        if not (np.all(are_classes) and self._present.shape == self._prior.shape and self._centres.shape == shape):
            raise ValueError("the classes' priors and means do not agree in size")

    @property
    def _labels(self) -> list[str]:
        return [self.response_spec.classes[k] for k in self._present]

    @property
    def prior(self) -> pd.Series:
        """Each class's probability before the predictors are seen."""
        return pd.Series(self._prior, self._labels, copy=True)

    @property
    def means(self) -> ClassMeans:
        """Each column's mean in each class. R: ``fit$means``."""
        table = ClassMeans(self._centres, self._labels, feature_names(self.blueprint), copy=True)
        table.of_rows = self._probabilities
        return table

    def _log_densities(self, x: Matrix) -> Matrix:
        """Rows x classes, up to a constant for each row."""
        raise NotImplementedError

    def _probabilities(self, new: NewRows) -> Matrix:
        with np.errstate(divide="ignore"):
            evidence = self._log_densities(feature_matrix(new.design)) + np.log(self._prior)
        return as_means(for_all_classes(softmax(evidence, axis=1), self._present, len(self.response_spec.classes)))

    def _without_rows(self) -> Self:  # type: ignore[override]
        return super(Supervised, self)._without_rows()  # unlike the other learners, it is plain data

    def summary(self) -> TableResult:
        """What was fitted, with each class's prior and means. R: ``print``.

        Returns
        -------
        TableResult
            Its `table` has a row for each class.

        Examples
        --------
        >>> from statlearn import dataset, lda
        >>> list(lda("Species ~ Petal.Width", dataset("iris")).summary().table)
        ['(Prior)', 'Petal.Width']
        """
        table = pd.concat([self.prior.rename("(Prior)"), self.means], axis=1)
        return self._summary("Prior probabilities and means of groups:", table)

    def _details(self) -> list[Block]:
        prior = NamedValues(self._labels, format_together(self._prior, 7))
        means = frame_grid(self.means)
        return ["", Heading("Prior probabilities of groups:"), prior, "", Heading("Group means:"), means]


@dataclass(frozen=True, eq=False, repr=False)
class Lda(Discriminant):
    """A fitted linear discriminant analysis, from `lda`. R: class ``lda``."""

    _scaling: Matrix
    _svd: Vector

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._scaling.shape != (self._centres.shape[1], *self._svd.shape):
            raise ValueError("the discriminants do not agree in size")

    @property
    def _axes(self) -> list[str]:
        return [f"LD{k + 1}" for k in range(len(self._svd))]

    @property
    def scaling(self) -> pd.DataFrame:
        """The coefficients of the discriminants, which have unit variance within a class. Signs are arbitrary."""
        return pd.DataFrame(self._scaling, feature_names(self.blueprint), self._axes, copy=True)

    @property
    def svd(self) -> pd.Series:
        """Each discriminant's standard deviation between the classes over that within them."""
        return pd.Series(self._svd, self._axes, copy=True)

    def _scores(self, x: Matrix) -> Matrix:
        return (x - self._prior @ self._centres) @ self._scaling

    @public
    def scores(self, newdata: DataLike | None = None, *, unseen: Unseen = "error") -> pd.DataFrame:
        """Each row's place on the discriminants. R: ``predict(fit)$x``.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> from statlearn import dataset, lda
        >>> lda("Species ~ .", dataset("iris")).scores().iloc[0].abs().round(2).tolist()
        [8.06, 0.3]
        """
        rows = RowsToPredict.of(self, newdata, unseen, None)
        return cast(pd.DataFrame, rows.labelled(self._scores(feature_matrix(rows.new.design)), self._axes))

    def _log_densities(self, x: Matrix) -> Matrix:
        centres = self._scores(self._centres)
        return self._scores(x) @ centres.T - np.square(centres).sum(axis=1) / 2

    def complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders such models from simple to flexible, for the one-SE rule."""
        columns = self._centres.shape[1]
        return "estimates", self._centres.size + columns * (columns + 1) / 2

    def _description(self) -> list[str]:
        return ["Linear discriminant analysis: the classes are normal, with one covariance."]

    def _details(self) -> list[Block]:
        blocks = [*super()._details(), "", Heading("Coefficients of linear discriminants:"), frame_grid(self.scaling)]
        if len(self._svd) > 1:
            shares = format_together((self._svd**2 / (self._svd @ self._svd)).round(4), 4)
            blocks += ["", Heading("Proportion of trace:"), NamedValues(self._axes, shares)]
        return blocks


@dataclass(frozen=True, eq=False, repr=False)
class Qda(Discriminant):
    """A fitted quadratic discriminant analysis, from `qda`. R: class ``qda``."""

    _whiteners: tuple[Matrix, ...]  # each takes a class's deviations to unit covariance

    def _log_densities(self, x: Matrix) -> Matrix:
        return np.column_stack(
            [
                np.linalg.slogdet(whitener)[1] - np.square((x - centre) @ whitener).sum(axis=1) / 2
                for centre, whitener in zip(self._centres, self._whiteners, strict=True)
            ]
        )

    def complexity(self) -> tuple[str, float]:
        """A unit, and a value that orders such models from simple to flexible, for the one-SE rule."""
        return "estimates", self._centres.size * (self._centres.shape[1] + 3) / 2

    def _description(self) -> list[str]:
        return ["Quadratic discriminant analysis: the classes are normal, each with its own covariance."]
