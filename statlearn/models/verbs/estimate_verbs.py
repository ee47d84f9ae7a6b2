"""What a model gets from its `Estimates`: the coefficients, with their summaries, intervals, tables and plots."""

from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar, cast

import numpy as np
import pandas as pd

from statlearn.base.arguments import public
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import warn
from statlearn.base.threads import serial_blas
from statlearn.base.types import Grouping, Names
from statlearn.inference.covariance import Covariance, Vcov, covariance
from statlearn.inference.distributions import wald_tests
from statlearn.inference.estimates import Estimates
from statlearn.inference.intervals import IntervalMethod, coefficient_intervals, interval_table, places_of
from statlearn.inference.protocols import HasLinearPredictor
from statlearn.inference.response_scale import gives_ratios
from statlearn.inference.summary import Summary
from statlearn.inference.table_rows import rows_of
from statlearn.inference.tidy import coefficient_rows
from statlearn.models.verbs.covariance_verbs import CovarianceVerbs
from statlearn.models.verbs.likelihood_verbs import LikelihoodVerbs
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


@dataclass(frozen=True, eq=False, repr=False)
class EstimateVerbs(CovarianceVerbs, LikelihoodVerbs, Generic[OwnSummary]):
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

    @property
    def _tabled(self) -> slice:
        """The leading estimates, which `tidy` lists. The rest mean nothing one by one."""
        return slice(None)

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
        shown = np.ones(len(table), bool)
        if self.blueprint.terms.intercept and not intercept:
            shown = self.estimates.design_columns[self._tabled] != 0
        if exponentiate:  # a scale or a threshold is no ratio
            shown &= [
                row.has_ratio for row in sorted(rows_of(self, len(table), False).values(), key=attrgetter("place"))
            ]
        table = table[shown].dropna(subset="estimate")
        label = f"{'exp(estimate)' if exponentiate else 'estimate'}, with {100 * conf_level:g}% interval"
        ends = table[["conf_low", "conf_high"]].to_numpy()
        return estimates_plot(ax, list(table["term"]), table["estimate"].to_numpy(), ends, label, exponentiate)

    def _coefficient_block(self) -> Block:
        return NamedValues(self.estimates.labels, format_together(self.estimates.reported, 4), gap=2)

    def _blocks(self) -> list[Block]:
        body = [Heading("Coefficients:"), self._coefficient_block()] if self.estimates.names else ["No coefficients"]
        return [*super()._blocks(), "", *body]
