"""The covariance of a model's estimates, and Wald's tests of any functions of them."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statlearn.base.arguments import public, switch
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.types import Grouping, Names
from statlearn.inference.covariance import Vcov, covariance, newey_west
from statlearn.inference.delta_method import DeltaMethod, delta_method
from statlearn.inference.estimates import Estimates
from statlearn.inference.hypotheses import linear_hypothesis
from statlearn.inference.hypothesis_test import HypothesisTest
from statlearn.models.fit import Fit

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


class CovarianceVerbs(Fit):
    """A part of `EstimateVerbs`."""

    estimates: Estimates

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
