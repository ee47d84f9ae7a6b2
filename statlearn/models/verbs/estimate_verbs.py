"""What a model gets from its `Estimates`: summaries, tables, and Wald's intervals and tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Generic, Literal, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public, switch
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import warn
from statlearn.base.threads import serial_blas
from statlearn.base.types import Grouping, Names
from statlearn.inference.covariance import Covariance, Vcov, covariance, newey_west
from statlearn.inference.delta_method import DeltaMethod, delta_method
from statlearn.inference.distributions import wald_tests
from statlearn.inference.estimates import Estimates
from statlearn.inference.hypotheses import linear_hypothesis
from statlearn.inference.hypothesis_test import HypothesisTest
from statlearn.inference.intervals import IntervalMethod, coefficient_intervals, interval_table, places_of
from statlearn.inference.protocols import HasLinearPredictor
from statlearn.inference.response_scale import gives_ratios
from statlearn.inference.summary import Summary
from statlearn.inference.tidy import coefficient_rows
from statlearn.models.fit import Fit
from statlearn.output.diagnostic_plots import estimates_plot
from statlearn.output.document import Block, Heading, NamedValues
from statlearn.output.numbers import format_together

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OwnSummary = TypeVar("OwnSummary", bound=Summary)

_PARAMETERS = parameter_table("""
method : {"profile", "wald"}, optional
    How intervals are found. By default, from the profile likelihood for a GLM, and else Wald's, which are exact for lm.
""")
SERIES_PARAMETERS = parameter_table("""
lag : int, optional
    The greatest distance at which two rows' errors count as correlated. By default, Newey and West's own choice.
order_by : str or array, optional
    Each row's time: a column, or one value per row. By default the rows are in order already.
prewhite : bool or int
    The order of a vector autoregression that is taken out of the scores first.
adjust : bool
    Whether to multiply by the number of rows over the residual degrees of freedom.
""")


@dataclass(frozen=True, eq=False, repr=False)
class EstimateVerbs(Fit, Generic[OwnSummary]):
    """For a model with coefficients and their covariance. One that has `row_scores()` gets robust errors too.

    Attributes
    ----------
    estimates : Estimates
        The coefficients, their covariance and the likelihood, as plain data.
    """

    estimates: Estimates = field(kw_only=True)
    _default_intervals: ClassVar[IntervalMethod] = "wald"

    def _summarised(self, notes: tuple[str, ...], found: Covariance) -> OwnSummary:
        """A model with more to say returns a subclass of Summary, and names it in its list of bases."""
        return cast(OwnSummary, Summary(self.call.text(), notes, self.estimates, found))

    def _measures(self) -> dict[str, float]:
        own = {"loglik": self.loglik(), "aic": self.aic(), "bic": self.bic(), "deviance": self.deviance()}
        if np.isfinite(self.estimates.df_residual):
            own["df_residual"] = self.estimates.df_residual
        return own | super()._measures()

    @property
    def _tabled(self) -> slice:
        """The leading estimates, which `tidy` lists. The rest mean nothing one by one."""
        return slice(None)

    def _sample_size(self) -> float:
        """As the BIC counts it."""
        return self.nobs()

    def complexity(self) -> tuple[str, float]:
        """The number of coefficients, for the one-SE rule."""
        return "coefficients", self.rank

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased. R: ``fit$rank``."""
        return self.estimates.rank

    def coef(self) -> pd.Series:
        """The estimates. R: ``coef``.

        Returns
        -------
        Series
            Under R's names. An aliased column's is NaN.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ year", sl.dataset("auto")).coef().round(2).to_dict()
        {'(Intercept)': -70.01, 'year': 1.23}
        """
        return pd.Series(self.estimates.reported, self.estimates.labels)

    @public
    def vcov(self, vcov: Vcov | None = None, *, cluster: Grouping | None = None) -> pd.DataFrame:
        """The covariance of the estimates. R: ``vcov``, and sandwich's ``vcovHC`` and ``vcovCL``.

        Returns
        -------
        DataFrame
            With NaN for aliased coefficients.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(float(sl.lm("mpg ~ year", sl.dataset("auto")).vcov("HC3").loc["year", "year"]), 5)
        0.00735
        """
        return covariance(self, vcov, cluster).table(self.estimates)

    @public
    @documented(SERIES_PARAMETERS)
    def newey_west(
        self, lag: int | None = None, *, order_by: Grouping | None = None, prewhite: int = True, adjust: bool = False
    ) -> pd.DataFrame:
        """A covariance that is robust to autocorrelation and unequal variances. R: ``sandwich::NeweyWest``.

        Returns
        -------
        DataFrame
            To pass as `vcov=`. For the defaults, ``vcov="NeweyWest"`` does the same.

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.lm("mpg ~ weight", sl.dataset("auto"))
        >>> fit.confint(vcov=fit.newey_west(lag=4, prewhite=False)).shape
        (2, 2)
        """
        return newey_west(self, lag, order_by, prewhite, switch("adjust", adjust)).table(self.estimates)

    @public
    def summary(self, *, vcov: Vcov | None = None, cluster: Grouping | None = None) -> OwnSummary:
        """The coefficients with their tests, and measures of the fit. R: ``summary``, or ``lmtest::coeftest``.

        Returns
        -------
        Summary
            It prints as R's does, and has R's fields, such as `coefficients`, with underscores for dots.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).summary().r_squared, 3)
        0.693
        """
        found = covariance(self, vcov, cluster)
        return self._summarised((*self._notes(), *found.notes), found)

    @public
    @documented(_PARAMETERS)
    @serial_blas()
    def confint(
        self,
        parm: Names | None = None,
        level: float = 0.95,
        method: IntervalMethod | None = None,
        *,
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> pd.DataFrame:
        """Confidence intervals for the coefficients. R: ``confint`` and ``confint.default``.

        Returns
        -------
        DataFrame
            A lower and an upper end for each. The table's corner names the method.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ year", sl.dataset("auto")).confint("year").round(2)
        t     2.5 %  97.5 %
        year   1.06     1.4
        """
        labels, found = self.estimates.labels, covariance(self, vcov, cluster)
        places = places_of(parm, labels, self.estimates.names)
        ends, name = coefficient_intervals(self, places, level, method, self._default_intervals, found)
        return interval_table(ends, [labels[j] for j in places], level, name)

    @public
    def linear_hypothesis(
        self,
        hypothesis: Names | ArrayLike,
        rhs: ArrayLike = 0,
        *,
        test: Literal["F", "Chisq"] | None = None,
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> HypothesisTest:
        """A Wald test of linear restrictions on the coefficients. R: ``car::linearHypothesis``.

        Parameters
        ----------
        hypothesis : str, list of str or matrix
            Equations in the coefficients' names, as in ``["a = b", "2 * c = 1"]``, or a row of multiples for each.
        rhs : float or array
            What each row of the matrix is tested against.
        test : {"F", "Chisq"}, optional
            By default F for lm, and else chi-squared.

        Returns
        -------
        HypothesisTest
            With `statistic`, `df` and `p_value`.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ year", sl.dataset("auto")).linear_hypothesis("year = 1").p_value, 3)
        0.009
        """
        return linear_hypothesis(self.estimates, hypothesis, rhs, test, covariance(self, vcov, cluster))

    @public
    def delta_method(
        self,
        g: Names,
        *,
        level: float = 0.95,
        rhs: float | None = None,
        constants: Mapping[str, float] | None = None,
        parameter_names: Sequence[str] | None = None,
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> DeltaMethod:
        """A function of the coefficients, with its standard error and a normal interval. R: ``car::deltaMethod``.

        Parameters
        ----------
        g : str or list of str
            An R expression in the coefficients' names, such as ``"-x / (2 * I(x^2))"`` or ``"exp(Intercept + a)"``.
        rhs : float, optional
            A value to test it against.
        constants : dict, optional
            The values of any other names in it.
        parameter_names : list of str, optional
            Other names for all the coefficients, such as ``["b0", "b1"]``.

        Returns
        -------
        DeltaMethod
            A table with a row for each expression.

        Examples
        --------
        >>> import statlearn as sl
        >>> fit = sl.lm("mpg ~ horsepower + I(horsepower^2)", sl.dataset("auto"))
        >>> fit.delta_method("-horsepower / (2 * I(horsepower^2))").table["Estimate"].round().tolist()
        [189.0]
        """
        names = self.estimates.labels if parameter_names is None else list(parameter_names)
        texts, found = np.ravel(np.array(g, object)).tolist(), covariance(self, vcov, cluster)
        return delta_method(self.estimates, texts, names, constants or {}, level, rhs, found)

    def deviance(self) -> float:
        """The residual deviance, which for lm is the residual sum of squares. R: ``deviance``.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).deviance())
        7321
        """
        return self.estimates.deviance

    def loglik(self) -> float:
        """The log likelihood. R: ``logLik``.

        Returns
        -------
        float
            NaN for a model that has none, such as a quasi family.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).loglik())
        -1130
        """
        return self.estimates.loglik

    @public
    def aic(self, k: float = 2) -> float:
        """Akaike's information criterion. R: ``AIC``.

        Parameters
        ----------
        k : float
            The penalty for each parameter.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).aic())
        2266
        """
        return self.estimates.information_criterion(k)

    def bic(self) -> float:
        """The Bayesian information criterion. R: ``BIC``.

        Returns
        -------
        float

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).bic())
        2278
        """
        return self.estimates.information_criterion(float(np.log(self._sample_size())))

    @public
    @documented(_PARAMETERS)
    @serial_blas()
    def tidy(
        self,
        *,
        conf_int: bool = False,
        conf_level: float = 0.95,
        exponentiate: bool = False,
        method: IntervalMethod | None = None,
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> pd.DataFrame:
        """The coefficients as a plain table. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            `term`, `estimate`, `std_error`, `statistic` and `p_value`, with a row for each coefficient.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("mpg ~ weight", sl.dataset("auto")).tidy(conf_int=True))
        ['term', 'estimate', 'std_error', 'statistic', 'p_value', 'conf_low', 'conf_high']
        """
        return self._coefficient_rows(conf_int, conf_level, exponentiate, method, vcov, cluster)

    def _coefficient_rows(
        self,
        conf_int: bool,
        conf_level: float,
        exponentiate: bool,
        method: IntervalMethod | None,
        vcov: Vcov | None,
        cluster: Grouping | None,
    ) -> pd.DataFrame:
        estimates = self.estimates
        found = covariance(self, vcov, cluster)
        ends = None
        if (
            exponentiate
            and isinstance(self, HasLinearPredictor)
            and not gives_ratios(self.blueprint, self.linear_predictor())
        ):
            warn(
                f"The coefficients for {self.response_spec.label} are on no natural log or logit scale, so their "
                "exponentials are not ratios. Leave out exponentiate=True."
            )
        if conf_int:
            everyone = np.arange(len(estimates.values))
            ends, _ = coefficient_intervals(self, everyone, conf_level, method, self._default_intervals, found)
        tests = wald_tests(estimates.reported, estimates.blanked(found.errors()), df := found.coefficient_df)
        return coefficient_rows(estimates, tests, ends, exponentiate, df).iloc[self._tabled]

    @public
    @documented(_PARAMETERS)
    def plot_coef(
        self,
        ax: "Axes | None" = None,
        *,
        intercept: bool = False,
        conf_level: float = 0.95,
        exponentiate: bool = False,
        method: IntervalMethod | None = None,
        vcov: Vcov | None = None,
        cluster: Grouping | None = None,
    ) -> "Axes":
        """Draw the estimates with their intervals. R: ``modelsummary::modelplot``.

        Parameters
        ----------
        intercept : bool
            Whether to draw the intercept, or an ordinal model's thresholds, too.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> ax = sl.lm("mpg ~ factor(origin)", sl.dataset("auto")).plot_coef(vcov="HC3")
        """
        table = self._coefficient_rows(True, conf_level, exponentiate, method, vcov, cluster)
        table = table.assign(term=self.estimates.labels[self._tabled])
        if self.blueprint.terms.intercept and not intercept:
            table = table[self.estimates.design_columns[self._tabled] != 0]
        table = table.dropna(subset="estimate")
        label = f"{'exp(estimate)' if exponentiate else 'estimate'}, with {100 * conf_level:g}% interval"
        ends = table[["conf_low", "conf_high"]].to_numpy()
        return estimates_plot(ax, list(table["term"]), table["estimate"].to_numpy(), ends, label, exponentiate)

    def _coefficient_block(self) -> Block:
        return NamedValues(self.estimates.labels, format_together(self.estimates.reported, 4), gap=2)

    def _blocks(self) -> list[Block]:
        body = [Heading("Coefficients:"), self._coefficient_block()] if self.estimates.names else ["No coefficients"]
        return [*super()._blocks(), "", *body]
