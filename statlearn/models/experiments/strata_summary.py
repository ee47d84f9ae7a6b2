"""summary() of an analysis of variance with error strata."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from statlearn.models.experiments.stratum import Stratum
from statlearn.output.document import Block, Heading, note_blocks
from statlearn.output.savable import Savable
from statlearn.output.table_result import tidied


@dataclass(frozen=True, eq=False, repr=False)
class StrataSummary(Savable):
    """An analysis of variance for each error stratum. R: ``summary.aovlist``.

    Attributes
    ----------
    notes : tuple of str
        What a reader must know to use the tests, such as that the design is not balanced.
    """

    notes: Sequence[str]
    _strata: dict[str, Stratum]

    @property
    def strata(self) -> dict[str, pd.DataFrame]:
        """Each stratum's table, under its name, such as "block" or "Within"."""
        return {name: stratum.table() for name, stratum in self._strata.items()}

    @property
    def table(self) -> pd.DataFrame:
        """All the tables as one, by stratum and term."""
        return pd.concat(self.strata, names=["stratum", "term"])

    def tidy(self) -> pd.DataFrame:
        """The tables under the column names that every result shares. R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            `stratum`, `term`, `df`, `sumsq`, `meansq`, `statistic` and `p_value`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.aov("mpg ~ weight + Error(factor(year))", sl.dataset("auto")).summary().tidy()["df"].tolist()
        [1, 11, 1, 378]
        """
        return tidied(self.table)

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for name, stratum in self._strata.items():
            blocks += ["", Heading(f"Error: {name}"), *stratum.table_blocks()]
        return [*blocks[1:], *note_blocks(self.notes)]
