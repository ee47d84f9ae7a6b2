"""summary() of a model with absorbed effects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statlearn.inference.summary import Summary
from statlearn.models.absorbed.instruments import InstrumentTests
from statlearn.output.document import Block
from statlearn.output.numbers import format_number, format_p_values

_TITLES = {
    "rmse": "RMSE",
    "r_squared": "R²",
    "adj_r_squared": "Adj. R²",
    "within_r_squared": "Within R²",
    "squared_correlation": "Squared correlation",
}


@dataclass(frozen=True, eq=False)
class Record:
    """What the fit holds beside its estimates, as plain data."""

    family: str
    link: str
    levels: dict[str, int]  # in each grouping
    errors: str  # which they are, in words
    removed: list[str]
    measures: dict[str, float]
    tests: InstrumentTests | None


@dataclass(frozen=True, eq=False, repr=False)
class AbsorbedSummary(Summary):
    """The coefficients with their tests, and measures of the fit. R: ``summary.fixest``.

    Attributes
    ----------
    nobs : int
        The number of rows that were fitted.
    """

    nobs: int
    _record: Record

    @property
    def errors(self) -> str:
        """Which standard errors these are."""
        return self._record.errors

    @property
    def r_squared(self) -> float:
        """The share of the response's variance that the terms and the effects explain; NaN outside `feols`."""
        return self._record.measures.get("r_squared", np.nan)

    @property
    def adj_r_squared(self) -> float:
        """The same, adjusted for their number."""
        return self._record.measures.get("adj_r_squared", np.nan)

    @property
    def within_r_squared(self) -> float:
        """The share that the terms explain of what the effects leave."""
        return self._record.measures.get("within_r_squared", np.nan)

    @property
    def instruments(self) -> pd.DataFrame | None:
        """Tests of the instruments' strength, of the need for them, and of their agreement. R: ``fitstat``."""
        tests = self._record.tests
        return tests and pd.DataFrame(tests.rows, tests.names, ["statistic", "df1", "df2", "p_value"], copy=True)

    def _test_lines(self, tests: InstrumentTests) -> list[str]:
        return [
            f"{name}: {format_number(statistic, 4)} on {df:.0f}{'' if np.isnan(left) else f' and {left:.0f}'} df, "
            f"p-value {format_p_values([p_value])[0]}"
            for name, (statistic, df, left, p_value) in zip(tests.names, tests.rows, strict=True)
        ]

    def _body(self) -> list[Block]:
        record = self._record
        head = [f"Observations: {self.nobs:,}"]
        if record.levels:
            head.append(f"Fixed effects: {', '.join(f'{name} ({size:,})' for name, size in record.levels.items())}")
        measures = {_TITLES[name]: value for name, value in record.measures.items()}
        if "rmse" not in record.measures:
            head.insert(0, f"Family: {record.family}, with the {record.link} link")
            measures = {"Deviance": self._estimates.deviance, "Log likelihood": self._estimates.loglik} | measures
        line = ", ".join(
            f"{name}: {format_number(value, 5)}" for name, value in measures.items() if not np.isnan(value)
        )
        tests = [] if record.tests is None else self._test_lines(record.tests)
        return [*head, record.errors, "", *self._coefficient_blocks(), "", line, *tests]
