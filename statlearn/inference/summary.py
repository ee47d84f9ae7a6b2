"""summary() of any model with estimates. A family of models adds its own lines by a subclass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from statlearn.base.arrays import Matrix, Vector
from statlearn.inference.covariance import Covariance
from statlearn.inference.distributions import is_normal, wald_tests
from statlearn.inference.estimates import Estimates
from statlearn.inference.tidy import coefficient_rows
from statlearn.output.document import Block, Heading, note_blocks
from statlearn.output.grids import coefficient_table
from statlearn.output.labels import as_index
from statlearn.output.numbers import format_number
from statlearn.output.savable import Savable


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Savable):
    """A model's coefficients with their tests. It prints as R's does.

    Attributes
    ----------
    call : str
        The call that made the fit.
    notes : tuple of str
        What R's summary leaves the reader to guess, such as reference levels and dropped rows; and any warnings.
    """

    call: str
    notes: Sequence[str]
    _estimates: Estimates
    _covariance: Covariance

    @cached_property
    def _tests(self) -> Matrix:
        estimates = self._estimates
        return wald_tests(estimates.reported, estimates.blanked(self._covariance.errors()), self._df)

    @cached_property
    def _df(self) -> Vector | float:
        return self._covariance.coefficient_df

    @property
    def _headers(self) -> list[str]:
        letter = "z" if is_normal(self._df) else "t"
        return ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]

    @property
    def table(self) -> pd.DataFrame:
        """Each coefficient's estimate, standard error, statistic and p-value. As in R, aliased ones are left out."""
        kept, labels = self._estimates.kept, self._estimates.labels
        table = pd.DataFrame(
            self._tests[kept], as_index([labels[j] for j in kept]), as_index(self._headers), copy=False
        )
        if isinstance(self._df, np.ndarray):
            table.insert(2, "df", self._df[kept])
        return table

    @property
    def coefficients(self) -> pd.DataFrame:
        """The table of coefficients, laid out as R lays out this model's."""
        return self.table

    @property
    def aliased(self) -> pd.Series:
        """Whether each coefficient is aliased."""
        return pd.Series(np.isnan(self._estimates.reported), self._estimates.labels)

    def coef(self) -> pd.DataFrame:
        """The table of coefficients. R: ``coef(summary(fit))``.

        Returns
        -------
        DataFrame
            The same as `coefficients`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("mpg ~ weight", sl.dataset("auto")).summary().coef())
        ['Estimate', 'Std. Error', 't value', 'Pr(>|t|)']
        """
        return self.coefficients

    def tidy(self) -> pd.DataFrame:
        """The coefficients under the column names that every result shares. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            `term`, `estimate`, `std_error`, `statistic` and `p_value`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("mpg ~ weight", sl.dataset("auto")).summary().tidy()["term"])
        ['(Intercept)', 'weight']
        """
        return coefficient_rows(self._estimates, self._tests, df=self._df)

    def _coefficient_blocks(self, title: str = "Coefficients") -> list[Block]:
        labels, lost = self._estimates.labels, len(self._estimates.aliased)
        if not labels:
            return ["No Coefficients"]
        heading = f"{title}: ({lost} not defined because of singularities)" if lost else f"{title}:"
        return [Heading(heading), *coefficient_table(labels, self._headers, self._tests, df=self._df)]

    def _body(self) -> list[Block]:
        measures = {"Residual Deviance": self._estimates.deviance, "AIC": self._estimates.information_criterion(2)}
        lines = [f"{name}: {format_number(value)}" for name, value in measures.items() if not np.isnan(value)]
        return [*self._coefficient_blocks(), "", *lines] if lines else self._coefficient_blocks()

    def _blocks(self) -> list[Block]:
        return [Heading("Call:"), self.call, "", *self._body(), *note_blocks(self.notes)]
