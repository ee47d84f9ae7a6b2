"""A linear model of several responses: one least-squares fit for each, on the same rows and columns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.arrays import Matrix
from statlearn.base.errors import listing, one_of
from statlearn.base.types import DataLike, PerRow, Unseen
from statlearn.formula.blueprint import NewRows
from statlearn.inference.prediction import RowsToPredict
from statlearn.models.fit import Fit
from statlearn.models.multivariate.joint_tests import MultivariateTest, SumsOfProducts
from statlearn.models.multivariate.results import ManovaTable, ResponseSummaries, manova_table
from statlearn.output.document import Block, Heading
from statlearn.output.grids import frame_grid

if TYPE_CHECKING:
    from statlearn.models.regression.lm import Lm


@dataclass(frozen=True, eq=False, repr=False)
class SeveralResponses(Fit):
    """What `lm` and `manova` share. ``fit["y1"]`` is the linear model of one response, with all its verbs.

    Attributes
    ----------
    responses : list of str
        The responses' names.
    """

    responses: list[str]
    _fits: "list[Lm]"
    _sums: SumsOfProducts

    def __getitem__(self, response: str) -> "Lm":
        one_of("response", response, self.responses)
        return self._fits[self.responses.index(response)]

    def _one_at_a_time(self, what: str) -> str:
        return (
            f"{what} is for one response, and this fit has {listing(self.responses, quote=False)}. "
            f"Take one of them, as in fit[{self.responses[0]!r}]."
        )

    def means(self, new: NewRows) -> Matrix:
        """A column of means for each response. Users call `predict`."""
        return np.column_stack([fit.means(new) for fit in self._fits])

    def refits(self) -> NoReturn:
        """There are none, since no one loss covers responses in different units."""
        raise ValueError(self._one_at_a_time("Resampling"))

    def _without_rows(self) -> NoReturn:
        raise ValueError(self._one_at_a_time("A saved model"))

    def _stacked(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(tables, keys=self.responses, names=["response"]).reset_index(level=0).reset_index(drop=True)

    def _labels(self) -> list[str]:
        return [f"{name}:{term}" for name in self.responses for term in self.blueprint.names]

    def coef(self) -> pd.DataFrame:
        """The coefficients. R: ``coef``.

        Returns
        -------
        DataFrame
            A column for each response. An aliased coefficient is NaN.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).coef().loc["year"].round(2).to_dict()
        {'mpg': 1.23, 'weight': -71.28}
        """
        values = np.column_stack([fit.estimates.reported for fit in self._fits])
        return pd.DataFrame(values, self.blueprint.names, self.responses)

    def vcov(self) -> pd.DataFrame:
        """The covariance of all the coefficients, within and between the responses. R: ``vcov``.

        Returns
        -------
        DataFrame
            Labelled "response:coefficient".

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).vcov())
        ['mpg:(Intercept)', 'mpg:year', 'weight:(Intercept)', 'weight:year']
        """
        estimates = self._fits[0].estimates
        unscaled = estimates.root @ estimates.root.T
        unscaled[estimates.aliased] = np.nan
        unscaled[:, estimates.aliased] = np.nan
        between = self._sums.residual / (self._sums.df_residual or np.nan)
        return pd.DataFrame(np.kron(between, unscaled), self._labels(), self._labels())

    @public
    def confint(self, *, level: float = 0.95) -> pd.DataFrame:
        """An interval for each coefficient of each response. R: ``confint``.

        Returns
        -------
        DataFrame
            Labelled as `vcov` is.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).confint().shape
        (4, 2)
        """
        return pd.concat([fit.confint(level=level) for fit in self._fits]).set_axis(self._labels())

    @public
    def predict(  # type: ignore[override]
        self, newdata: DataLike | None = None, *, offset: PerRow | None = None, unseen: Unseen = "error"
    ) -> pd.DataFrame:
        """Each response's prediction for each row. For intervals, use ``fit["y1"].predict``. R: ``predict``.

        Parameters
        ----------
        offset : str or array, optional
            The new rows' offset, for a model that was fitted with an array as its offset.

        Returns
        -------
        DataFrame
            A column for each response, with NaN for an incomplete row.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).predict({"year": [80]}).round(1)
            mpg  weight
        0  28.4  2691.0
        """
        rows = RowsToPredict.of(self, newdata, unseen, offset)
        return rows.labelled(self.means(rows.new), self.responses)

    def fitted(self) -> pd.DataFrame:
        """The means of the training rows. R: ``fitted``.

        Returns
        -------
        DataFrame
            A column for each response.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).fitted().shape
        (392, 2)
        """
        return self.predict()

    def residuals(self) -> pd.DataFrame:
        """The training rows' responses less their means. R: ``residuals``.

        Returns
        -------
        DataFrame
            A column for each response.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).residuals())
        ['mpg', 'weight']
        """
        columns = [fit.residuals() for fit in self._fits]
        return pd.DataFrame(np.column_stack(columns), columns[0].index, self.responses)

    def sigma(self) -> pd.Series:
        """Each response's residual standard error. R: ``sigma``.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).sigma().round().tolist()
        [6.0, 809.0]
        """
        return pd.Series([fit.sigma() for fit in self._fits], self.responses)

    def df_residual(self) -> int:
        """The number of rows less the rank. R: ``df.residual``.

        Returns
        -------
        int

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).df_residual()
        390
        """
        return self._sums.df_residual

    def glance(self) -> pd.DataFrame:
        """Measures of each response's fit. R: ``broom::glance``, for one response at a time.

        Returns
        -------
        DataFrame
            A row for each `response`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).glance()["r_squared"].round(2).tolist()
        [0.34, 0.1]
        """
        return self._stacked([fit.glance() for fit in self._fits])

    @public
    def anova(self, *, test: MultivariateTest = "Pillai") -> ManovaTable:
        """Test the intercept and each term on all the responses at once, after those before it. R: ``anova.mlm``.

        Parameters
        ----------
        test : {"Pillai", "Wilks", "Hotelling-Lawley", "Roy"}
            The statistic. They agree for a term with one degree of freedom.

        Returns
        -------
        ManovaTable

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).anova().table["Df"].tolist()
        [1, 1, 390]
        """
        return self._tests(test, intercept=True)

    def _tests(self, test: MultivariateTest, intercept: bool) -> ManovaTable:
        return manova_table(self._sums, test, intercept, [*self.training.dropped.notes(), *self.caveats()])

    def _blocks(self) -> list[Block]:
        return [*super()._blocks(), "", Heading("Coefficients:"), frame_grid(self.coef())]

    if not TYPE_CHECKING:  # a type checker would take this to mean that every name exists

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("_") and "_fits" in vars(self) and name in dir(self._fits[0]):
                raise AttributeError(self._one_at_a_time(name))
            return super().__getattr__(name)

        # A property with no value leads to the message above.
        score = plot_effect = property(doc="This is for one response at a time.")


@dataclass(frozen=True, eq=False, repr=False)
class Mlm(SeveralResponses):
    """A linear model of several responses, as `lm` and `aov` return it for ``cbind(y1, y2)``. R: class ``mlm``."""

    def summary(self) -> ResponseSummaries:
        """Each response's own summary. R: ``summary``.

        Returns
        -------
        ResponseSummaries
            It reads like a dict, by response.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).summary()["mpg"].r_squared, 3)
        0.337
        """
        return ResponseSummaries({name: self[name].summary() for name in self.responses})

    @public
    def tidy(self, *, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        """The coefficients of every response in one table. R: ``broom::tidy``.

        Parameters
        ----------
        conf_int : bool
            Add `conf_low` and `conf_high`.

        Returns
        -------
        DataFrame
            `response`, `term`, `estimate`, `std_error`, `statistic` and `p_value`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("cbind(mpg, weight) ~ year", sl.dataset("auto")).tidy()["response"].tolist()
        ['mpg', 'mpg', 'weight', 'weight']
        """
        return self._stacked([fit.tidy(conf_int=conf_int, conf_level=conf_level) for fit in self._fits])
