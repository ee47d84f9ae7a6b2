"""The result of regsubsets()."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self, cast

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Vector
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import listing, one_of
from statlearn.base.types import DataLike, PerRow, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.inference.distributions import wald_tests
from statlearn.inference.prediction import PredictionType, RowsToPredict, prediction_type
from statlearn.models.fit import Fit
from statlearn.models.refits import Refits
from statlearn.models.regression.regression import Regression
from statlearn.models.regression.regression_submodels import LeastSquaresSubmodels
from statlearn.output.document import Block, blocks_of
from statlearn.output.table_result import TableResult
from statlearn.partitioned.lazy_prediction import by_partition
from statlearn.selection.plots import size_plot
from statlearn.selection.subsets.criteria import best_size
from statlearn.solvers.families import Family
from statlearn.solvers.glm_problem import Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PARAMETERS = parameter_table("""
size : int, optional
    The number of columns beside the intercept. By default, `best_size`.
""")
_CHOICE = "These columns were chosen by a search on these rows. The p-values ignore that choice."


class _SubsetRefits(Refits):
    def coefficients(self, fit: Fit) -> pd.Series:
        """A column that a resample does not choose has a coefficient of zero there."""
        return cast(Subsets, fit).coef().reindex(fit.blueprint.names, fill_value=0.0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Subsets(Fit):
    """The best linear model of each size, as `regsubsets` returns it. R: class ``regsubsets``.

    Attributes
    ----------
    best_size : int
        The number of columns, beside the intercept, that the criterion chose.
    """

    best_size: int
    _model: Regression
    _columns: list[Index]
    _table: pd.DataFrame
    _criterion: str

    def _place(self, size: int | None) -> int:
        size = self.best_size if size is None else size
        if size not in range(1, len(self._columns) + 1):
            raise ValueError(
                f"size={size!r} is not among those searched, 1 to {len(self._columns)}. nvmax= sets the largest."
            )
        return int(size) - 1

    def _solution(self, size: int | None) -> Solution:
        submodels = LeastSquaresSubmodels(self._model.estimates(self.blueprint.names), self._model, self.training)
        return submodels.solve(self._columns[self._place(size)])

    def _without_rows(self) -> Self:
        return replace(super()._without_rows(), _model=self._model.without_rows())

    def means(self, new: NewRows, size: int | None = None) -> Vector:
        """The mean of each row of the design in `new`, by the model of one `size`. Users call `predict`."""
        beta = np.zeros(new.design.p)
        beta[self._columns[self._place(size)]] = self._solution(size).beta
        return new.design.dot(beta) + (0 if new.offset is None else new.offset)

    def complexity(self) -> tuple[str, float]:
        """The number of coefficients, for the one-SE rule."""
        return "coefficients", len(self._columns[self._place(None)])

    def refits(self) -> Refits:
        """How `cv` and `boot` fit this model again to some of its rows."""
        return _SubsetRefits(self)

    def family(self) -> Family:
        """The error distribution, which is gaussian. R: ``family``.

        Returns
        -------
        Family

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.regsubsets("mpg ~ .", sl.dataset("auto")).family().name
        'gaussian'
        """
        return self._model.family

    @property
    def table(self) -> pd.DataFrame:
        """Each size's `rss`, `rsq`, `adjr2`, `cp` and `bic`, and any cross-validated loss. R: ``summary(fit)``."""
        return self._table.copy()

    @property
    def which(self) -> pd.DataFrame:
        """Whether each column is in the model of each size. R: ``summary(fit)$which``."""
        names = self.blueprint.names
        return pd.DataFrame([np.isin(np.arange(len(names)), own) for own in self._columns], self._table.index, names)

    @public
    @documented(_PARAMETERS)
    def coef(self, size: int | None = None) -> pd.Series:
        """The coefficients of the best model of one size. R: ``coef(fit, size)``.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.regsubsets("mpg ~ .", sl.dataset("auto")).coef(1).index)
        ['(Intercept)', 'weight']
        """
        return pd.Series(
            self._solution(size).beta, [self.blueprint.names[j] for j in self._columns[self._place(size)]], copy=True
        )

    @public
    @documented(_PARAMETERS)
    @by_partition
    def predict(
        self,
        newdata: DataLike | None = None,
        size: int | None = None,
        *,
        type: PredictionType | None = None,
        offset: PerRow | None = None,
        unseen: Unseen = "error",
    ) -> pd.Series:
        """A prediction for each row, by the best model of one size. R's leaps has none.

        Parameters
        ----------
        type : {"response", "link"}, optional
            The two are the same here.
        offset : str or array, optional
            The new rows' offset, for a model that was fitted with an array as its offset.

        Returns
        -------
        Series
            On the index of `newdata`, with NaN for an incomplete row.

        Examples
        --------
        >>> import statlearn as sl
        >>> cars = sl.dataset("auto")
        >>> sl.regsubsets("mpg ~ .", cars).predict(cars.head(1), size=1).round(2).tolist()
        [19.42]
        """
        prediction_type(self.response_spec, type or "response", "link")
        rows = RowsToPredict.of(self, newdata, unseen, offset)
        return rows.labelled(self.means(rows.new, size))

    @public
    @documented(_PARAMETERS)
    def fitted(self, size: int | None = None) -> pd.Series:
        """The means of the training rows, by the best model of one size. R: ``fitted``.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.regsubsets("mpg ~ .", sl.dataset("auto")).fitted())
        392
        """
        return self.predict(size=size)

    @public
    @documented(_PARAMETERS)
    def residuals(self, size: int | None = None) -> pd.Series:
        """The training rows' responses less their means, by the best model of one size. R: ``residuals``.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> round(float((sl.regsubsets("mpg ~ .", sl.dataset("auto")).residuals(1) ** 2).sum()))
        7321
        """
        return self._response_less(self.predict(size=size))

    @public
    @documented(_PARAMETERS)
    def summary(self, size: int | None = None) -> TableResult:
        """The coefficients of the best model of one size, with tests that ignore the search. R: ``summary(lm(...))``.

        Returns
        -------
        TableResult

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.regsubsets("mpg ~ .", sl.dataset("auto")).summary().table.shape
        (4, 4)
        """
        estimates, found = self.coef(size), self._solution(size)
        df = self.nobs() - len(estimates)
        errors = np.sqrt(found.deviance / df) * np.linalg.norm(found.r_factor.root, axis=1)
        table = pd.DataFrame(
            wald_tests(found.beta, errors, df), estimates.index, ["Estimate", "Std. Error", "t value", "Pr(>|t|)"]
        )
        heading = ["Call:", self.call.text(), "", f"The best model of size {self._place(size) + 1}:"]
        return TableResult(heading, table, (_CHOICE, *self._notes()))

    @public
    @documented(_PARAMETERS)
    def tidy(self, size: int | None = None) -> pd.DataFrame:
        """The coefficients of the best model of one size, as a plain table. R: ``broom::tidy(lm(...))``.

        Returns
        -------
        DataFrame
            `term`, `estimate`, `std_error`, `statistic` and `p_value`. The tests ignore the search.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.regsubsets("mpg ~ .", sl.dataset("auto")).tidy(2)["term"].tolist()
        ['(Intercept)', 'weight', 'year']
        """
        return self.summary(size).tidy()

    @public
    @documented(_PARAMETERS)
    def glance(self, size: int | None = None) -> pd.DataFrame:
        """Measures of the best model of one size, in one row. R: ``broom::glance``.

        Returns
        -------
        DataFrame
            `size`, `deviance`, `r_squared`, `adj_r_squared`, `cp`, leaps' `bic`, any cross-validated loss, and `nobs`.

        Examples
        --------
        >>> import statlearn as sl
        >>> int(sl.regsubsets("mpg ~ .", sl.dataset("auto")).glance()["size"][0])
        3
        """
        row = self._table.iloc[[self._place(size)]].reset_index()
        return row.rename(columns={"rss": "deviance", "rsq": "r_squared", "adjr2": "adj_r_squared"}).assign(
            nobs=self.nobs()
        )

    @public
    def plot(self, ax: "Axes | None" = None, *, criterion: str | None = None) -> "Axes":
        """Draw a criterion against the size, with a ring on its best. R: ``plot(summary(fit)$bic)``.

        Parameters
        ----------
        criterion : str, optional
            A column of `table`. By default, the one that chose the size.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.regsubsets("mpg ~ .", sl.dataset("auto")).plot(criterion="cp")
        """
        criterion = self._criterion if criterion is None else criterion
        one_of("criterion", criterion, self._table.columns.drop("se", errors="ignore"))
        values, errors = self._table[criterion], self._table["se"] if criterion == "cv" else None
        if values.isna().all():
            return size_plot(ax, values, errors, None)
        return size_plot(ax, values, errors, self.best_size if criterion == self._criterion else best_size(values))

    def _blocks(self) -> list[Block]:
        skip, names = int(self.blueprint.terms.intercept), self.blueprint.names
        chosen = [listing((names[j] for j in columns[skip:]), quote=False) for columns in self._columns]
        verdict = f"Best by {self._criterion}: size {self.best_size}."
        if self.best_size == len(chosen) < self._model.solution.r_factor.rank - skip:
            verdict += " That is the largest searched; nvmax= goes further."
        table = self._table.assign(columns=chosen)
        return blocks_of(TableResult(["Call:", self.call.text()], table, [verdict, *self._notes()]))
