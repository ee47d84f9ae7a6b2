"""The result of one test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statlearn.output.document import Block, Heading, Note
from statlearn.output.numbers import format_number, format_p_values
from statlearn.output.savable import Savable


@dataclass(frozen=True, eq=False, repr=False)
class HypothesisTest(Savable):
    """One test. R: an ``htest``.

    Attributes
    ----------
    name : str
        What the statistic is called.
    statistic, p_value : float
        NaN where the test does not exist; `notes` then says why.
    df : tuple of float
        The degrees of freedom: none, one, or two for an F test.
    estimate : float or None
        The quantity that is tested, if it is one number.
    """

    title: str
    name: str
    statistic: float
    df: tuple[float, ...]
    p_value: float
    notes: tuple[str, ...] = ()
    estimate: float | None = None

    @property
    def table(self) -> pd.DataFrame:
        """The statistic, its first degrees of freedom and the p-value, in one row."""
        row = {"statistic": self.statistic, "df": self.df[0] if self.df else np.nan, "p_value": self.p_value}
        return pd.DataFrame([row], [self.name])

    def tidy(self) -> pd.DataFrame:
        """The test as one row. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            `estimate` if there is one, `statistic`, `df`, `df_residual` for an F test, `p_value` and `method`.

        Examples
        --------
        >>> import statlearn as sl
        >>> list(sl.lm("mpg ~ weight", sl.dataset("auto")).bptest().tidy())
        ['statistic', 'df', 'p_value', 'method']
        """
        estimate = {} if self.estimate is None else {"estimate": self.estimate}
        dfs = dict(zip(("df", "df_residual"), self.df, strict=False))
        row = {**estimate, "statistic": self.statistic, **dfs, "p_value": self.p_value, "method": self.title}
        return pd.DataFrame([row])

    def _blocks(self) -> list[Block]:
        p_value = format_p_values([self.p_value], 4)[0]
        parts = [f"{self.name} = {format_number(self.statistic, 5, 'NaN')}"]
        if self.df:
            parts.append(f"df = {' and '.join(format_number(one) for one in self.df)}")
        parts.append(f"p-value {p_value}" if "<" in p_value else f"p-value = {p_value}")
        return [Heading(self.title), "", ", ".join(parts), *map(Note, self.notes)]
