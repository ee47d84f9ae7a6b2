"""What glmnet returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Index, Vector, read_only
from statlearn.base.docstrings import documented
from statlearn.base.errors import count
from statlearn.models.penalised.penalised_fit import PATH_PARAMETERS, PenalisedFit
from statlearn.models.penalised.plots import path_plot
from statlearn.models.penalised.selected import NO_P_VALUES, STANDARDISED
from statlearn.output.axes import several
from statlearn.output.document import Block, Grid
from statlearn.output.numbers import format_together
from statlearn.output.table_result import TableResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Glmnet(PenalisedFit):
    """A penalised path, as `glmnet` gives it. R: an object of class ``glmnet``.

    In its methods, `s` picks lambdas. Between two of the path's own, coefficients are interpolated, as in R.
    """

    @property
    def df(self) -> Index:
        """The number of columns with a non-zero coefficient, at each lambda. R: ``fit$df``."""
        return self._record.path.selected().sum(axis=1)

    @property
    def dev_ratio(self) -> Vector:
        """The share of the null deviance that is explained, at each lambda. R: ``fit$dev.ratio``."""
        return read_only(self._record.path.dev_ratio)

    @property
    def nulldev(self) -> float:
        """The deviance with only the intercept and the offset. R: ``fit$nulldev``."""
        return self._record.nulldev

    @property
    def table(self) -> pd.DataFrame:
        """A row for each lambda, with `df` and the percentage of deviance explained. R: ``print(fit)``."""
        columns = {"Df": self.df, "%Dev": 100 * self.dev_ratio}
        if (relaxed := self._record.path.relaxed) is not None:
            columns["%Dev R"] = 100 * relaxed.dev_ratio
        return pd.DataFrame(columns | {"Lambda": self.lambda_}, pd.RangeIndex(1, len(self.lambda_) + 1))

    def deviance(self) -> Vector:
        """The deviance on the training rows. R: ``deviance(fit)``.

        Returns
        -------
        array
            One for each lambda.

        Examples
        --------
        >>> from statlearn import dataset, glmnet
        >>> glmnet("mpg ~ weight + year", dataset("auto"), lambda_=[1, 0]).deviance().round()
        array([5168., 4569.])
        """
        return (1 - self.dev_ratio) * self.nulldev

    @public
    @documented(PATH_PARAMETERS)
    def summary(self, s: float | None = None, *, gamma: float = 1) -> TableResult:
        """The terms that are selected at one lambda, largest first. R has no counterpart.

        Parameters
        ----------
        s : float, optional
            The lambda. It may be left out if the fit has only one.

        Returns
        -------
        TableResult
            For each term: its number of non-zero columns, its estimate if it has just one, and its standardised size.

        Examples
        --------
        >>> from statlearn import dataset, glmnet
        >>> list(glmnet("mpg ~ weight + year + acceleration", dataset("auto")).summary(s=1).table.index)
        ['weight', 'year']
        """
        reading = self._at_one(s, gamma)
        table, terms = self._selected(reading), count(len(self._listing.labels), "term")
        selected = f"At lambda = {reading.lambdas[0]:.4g}, {len(table):,} of {terms} selected:"
        notes = [STANDARDISED, NO_P_VALUES] if len(table) else [NO_P_VALUES]
        return TableResult(["Call:", self.call.text(), "", selected], table, (*notes, *self._notes()))

    @public
    @documented(PATH_PARAMETERS)
    def plot(self, ax: "Axes | None" = None, *, standardised: bool = True, gamma: float = 1) -> "Axes | list[Axes]":
        """Each coefficient against lambda. R: ``plot(fit, xvar = "lambda")``.

        Parameters
        ----------
        standardised : bool
            Whether to show each coefficient per standard deviation of its column, so that they compare.

        Returns
        -------
        Axes or list of Axes
            A multinomial fit draws on one for each class.

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from statlearn import dataset, glmnet
        >>> glmnet("mpg ~ weight + year", dataset("auto")).plot(Figure().subplots()).get_ylabel()
        'standardised coefficient'
        """
        path, _, values, _ = self._at(None, gamma)
        if np.count_nonzero(path.lambdas) < 2:
            raise ValueError("A path plot needs at least two lambdas above zero. For one, summary() lists the terms.")
        names = [self.blueprint.names[j - (not self.blueprint.terms.intercept)] for j in path.columns[1:]]
        curves = (values * path.spreads if standardised else values)[..., 1:]
        label = "standardised coefficient" if standardised else "coefficient"
        titles = self.response_spec.classes if curves.shape[1] > 1 else [""]
        axes = []
        for own, title, of_class in zip(several(ax, len(titles)), titles, curves.swapaxes(0, 1), strict=True):
            used = np.flatnonzero(of_class.any(axis=0))
            axes.append(path_plot(own, path.lambdas, of_class[:, used], [names[j] for j in used], label, title))
        return axes[0] if len(axes) == 1 else axes

    def complexity(self) -> tuple[str, float]:
        """A larger lambda is simpler."""
        return "lambda", -float(self.lambda_[-1])

    def _measures(self) -> dict[str, float]:
        return {"nulldev": self.nulldev, "nobs": self.nobs()}

    def _blocks(self) -> list[Block]:
        table = self.table
        percentages = [[f"{value:.2f}" for value in table[name]] for name in table.columns[1:-1]]
        lambdas = format_together([float(f"{value:.4g}") for value in self.lambda_], 4)
        grid = Grid(list(table.columns), [list(map(str, self.df)), *percentages, lambdas], list(map(str, table.index)))
        return [*super()._blocks(), "", grid]
