"""A regression's measures of influence, checks of its assumptions, and diagnostic plots."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, whole
from statlearn.base.arrays import Matrix
from statlearn.base.docstrings import documented
from statlearn.base.errors import one_of
from statlearn.base.threads import serial_blas
from statlearn.base.types import Grouping
from statlearn.inference.autocorrelation import series_rows
from statlearn.inference.estimates import Estimates
from statlearn.inference.hypothesis_test import HypothesisTest
from statlearn.models.fit import Fit
from statlearn.models.regression import assumptions
from statlearn.models.regression.fitted_rows import FittedRows
from statlearn.models.regression.influence import Influence
from statlearn.models.regression.regression import Regression
from statlearn.models.regression.regression_fit import fitted_rows
from statlearn.models.verbs.covariance_verbs import SERIES_PARAMETERS
from statlearn.output.diagnostic_plots import diagnostic_panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class DiagnosticVerbs(Fit):
    """For lm, glm and glm_nb."""

    estimates: Estimates = field(kw_only=True)
    _model: Regression = field(kw_only=True)

    def _rows(self) -> FittedRows:
        return fitted_rows(self, self._model)

    def _influence(self) -> Influence:
        influence = Influence(self._rows(), self.estimates)
        influence.warn_of_exact_rows()
        return influence

    def _by_weighted_row(self, values: Matrix, columns: list[str] | None = None) -> pd.Series | pd.DataFrame:
        """As in R, a row of zero weight has no influence measures."""
        frame = self.training.in_memory().frame
        labelled = frame.by_row(values, columns)
        if self.nobs() == len(values):
            return labelled
        return labelled[(frame.by_row(self._rows().prior_weights) != 0).to_numpy()]

    def _row_measures(self) -> dict[str, Matrix]:
        rows, influence = self._rows(), self._influence()
        return {
            ".resid": rows.residuals("response" if self.estimates.is_exact else "deviance"),
            ".hat": rows.leverage,
            ".sigma": influence.sigma_without(),
            ".cooksd": influence.cooks_distance(),
            ".std.resid": influence.standardised(),
        }

    def hatvalues(self) -> pd.Series:
        """Each row's leverage. R: ``hatvalues``.

        Returns
        -------
        Series
            They add up to the rank.

        Examples
        --------
        >>> import statlearn as sl
        >>> round(float(sl.lm("mpg ~ weight", sl.dataset("auto")).hatvalues().sum()), 6)
        2.0
        """
        return self._by_weighted_row(self._rows().leverage)

    @public
    def rstandard(self, type: Literal["deviance", "pearson"] = "deviance") -> pd.Series:
        """Each residual over its standard error. R: ``rstandard``.

        Parameters
        ----------
        type : {"deviance", "pearson"}
            Which residuals. For `lm` they are the same.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> round(float(sl.lm("mpg ~ weight", sl.dataset("auto")).rstandard().max()), 2)
        3.82
        """
        one_of("type", type, ("deviance", "pearson"))
        return self._by_weighted_row(self._influence().standardised(type))

    def rstudent(self) -> pd.Series:
        """Each residual over a standard error that is estimated without its row. R: ``rstudent``.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> round(float(sl.lm("mpg ~ weight", sl.dataset("auto")).rstudent().max()), 2)
        3.89
        """
        return self._by_weighted_row(self._influence().studentised())

    def cooks_distance(self) -> pd.Series:
        """How far leaving each row out would move all the coefficients. R: ``cooks.distance``.

        Returns
        -------
        Series

        Examples
        --------
        >>> import statlearn as sl
        >>> round(float(sl.lm("mpg ~ weight", sl.dataset("auto")).cooks_distance().max()), 2)
        0.04
        """
        return self._by_weighted_row(self._influence().cooks_distance())

    def dfbetas(self) -> pd.DataFrame:
        """How far leaving each row out would move each coefficient, in standard errors. R: ``dfbetas``.

        Returns
        -------
        DataFrame
            A column for each coefficient that is not aliased.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight", sl.dataset("auto")).dfbetas().shape
        (392, 2)
        """
        return self._by_weighted_row(
            self._influence().dfbetas(), [self.estimates.names[j] for j in self.estimates.kept]
        )

    def vif(self) -> pd.Series | pd.DataFrame:
        """How much collinearity inflates each term's variance. R: ``car::vif``.

        Returns
        -------
        Series or DataFrame
            Where a term has several columns, a table of generalised VIFs.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight + horsepower", sl.dataset("auto")).vif().round(2).tolist()
        [3.96, 3.96]
        """
        return assumptions.variance_inflation(self.blueprint, self._model.solution.r_factor)

    @public
    def bptest(self, studentize: bool = True) -> HypothesisTest:
        """Breusch and Pagan's test of whether the variance changes with the predictors. R: ``lmtest::bptest``.

        Parameters
        ----------
        studentize : bool
            Whether to use Koenker's version, which does not assume normal errors.

        Returns
        -------
        HypothesisTest

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight", sl.dataset("auto")).bptest().p_value < 0.001
        True
        """
        return assumptions.breusch_pagan(self._model, self._rows(), studentize)

    @public
    @serial_blas()
    def dwtest(self, alternative: assumptions.Alternative = "greater") -> HypothesisTest:
        """Durbin and Watson's test of whether neighbouring rows' errors are correlated. R: ``lmtest::dwtest``.

        Parameters
        ----------
        alternative : {"greater", "less", "two.sided"}
            How the autocorrelation may differ from zero.

        Returns
        -------
        HypothesisTest

        Examples
        --------
        >>> import statlearn as sl
        >>> round(sl.lm("mpg ~ weight", sl.dataset("auto")).dwtest().statistic, 2)
        0.81
        """
        return assumptions.durbin_watson(self._model, self._rows(), alternative)

    @public
    @documented(SERIES_PARAMETERS)
    @serial_blas()
    def bgtest(
        self,
        order: int = 1,
        *,
        order_by: Grouping | None = None,
        type: Literal["Chisq", "F"] = "Chisq",
        fill: float | None = 0,
    ) -> HypothesisTest:
        """Breusch and Godfrey's test of whether errors are correlated with earlier ones. R: ``lmtest::bgtest``.

        Parameters
        ----------
        order : int
            How many rows back to look.
        type : {"Chisq", "F"}
            The statistic.
        fill : float or None
            What stands for the residuals before the first row. None or NaN leaves out the rows that would need it.

        Returns
        -------
        HypothesisTest

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.lm("mpg ~ weight", sl.dataset("auto")).bgtest(order=2).df
        (2,)
        """
        series = series_rows(self.training.in_memory(), order_by)
        return assumptions.breusch_godfrey(self._model, self._rows(), series, whole("order", order), type, fill)

    def overdispersion(self) -> HypothesisTest:
        """Pearson's test of whether counts vary more than their family says. R: ``performance::check_overdispersion``.

        Returns
        -------
        HypothesisTest
            Its `estimate` is the dispersion.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.glm("horsepower ~ year", sl.dataset("auto"), "poisson").overdispersion().p_value < 0.001
        True
        """
        single_trials = self._model.family.is_binomial and bool(np.isin(self._rows().problem.y, (0, 1)).all())
        return assumptions.overdispersion(self._model, single_trials)

    @public
    def plot(
        self, ax: "Axes | Sequence[Axes] | None" = None, *, which: int | Sequence[int] = (1, 2, 3, 5)
    ) -> "Axes | Sequence[Axes]":
        """R's diagnostic panels. R: ``plot(fit)``.

        Parameters
        ----------
        ax : Axes or list of Axes, optional
            One for each panel. By default, on a new figure.
        which : int or list of int
            R's numbers: 1 residuals, 2 Q-Q, 3 scale-location, 4 Cook's distance, 5 leverage.

        Returns
        -------
        Axes or list of Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> len(sl.lm("mpg ~ weight", sl.dataset("auto")).plot())
        4
        """
        numbers = np.ravel(which).tolist()
        for number in numbers or [which]:
            one_of("which", number, range(1, 6))
        rows, estimates = self._rows(), self.estimates
        influence, used = Influence(rows, estimates), np.flatnonzero(rows.prior_weights)
        values = [
            rows.eta,
            rows.residuals("pearson"),
            influence.standardised(),
            influence.standardised("pearson"),
            rows.leverage,
            influence.cooks_distance(),
        ]
        index = self.training.in_memory().frame.index[used]
        axes = diagnostic_panels(ax, numbers, np.array(values)[:, used], estimates.rank, index, estimates.is_exact)
        return axes if np.ndim(which) else axes[0]

    def draw_diagnostics(self, figure: "Figure") -> bool:
        """Draw on a `figure` what a report shows of this fit: R's four panels."""
        self.plot(list(figure.subplots(2, 2).flat))
        return True
