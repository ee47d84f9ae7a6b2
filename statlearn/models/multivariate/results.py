"""The printed results of a model with several responses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from statlearn.models.multivariate.joint_tests import MultivariateTest, SumsOfProducts
from statlearn.models.regression.summaries import LinearSummary
from statlearn.output.document import Block, Heading, blocks_of
from statlearn.output.savable import Savable
from statlearn.output.table_result import TableResult

_TIDY_NAMES = {"approx F": "statistic", "num Df": "num_df", "den Df": "den_df", "Hotelling-Lawley": "hl"}


@dataclass(frozen=True, eq=False, repr=False)
class ResponseSummaries(Savable, Mapping[str, LinearSummary]):
    """Each response's own summary, under its name. R: ``summary.mlm``."""

    _summaries: dict[str, LinearSummary]

    def __getitem__(self, response: str) -> LinearSummary:
        return self._summaries[response]

    def __iter__(self) -> Iterator[str]:
        return iter(self._summaries)

    def __len__(self) -> int:
        return len(self._summaries)

    def _saved_table(self) -> pd.DataFrame:
        return pd.concat({name: summary.table for name, summary in self.items()}, names=["response", "term"])

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for response, summary in self.items():
            blocks += [Heading(f"Response {response} :"), *blocks_of(summary), ""]
        return blocks[:-1]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ManovaTable(TableResult):
    """Each term's test on all the responses at once, after the terms before it. R: ``summary.manova``."""

    _sums: SumsOfProducts

    @property
    def ss(self) -> dict[str, pd.DataFrame]:
        """The sums of squares and products of each term, and of the residuals. R: ``summary(fit)$SS``."""
        sums = self._sums
        found = {term: effects.T @ effects for term, effects in sums.effects.items()} | {"Residuals": sums.residual}
        return {term: pd.DataFrame(found[term], sums.responses, sums.responses) for term in self._table.index}

    def _tidy_table(self) -> pd.DataFrame:
        return super()._tidy_table().rename(columns=lambda name: _TIDY_NAMES.get(name, name.lower()))


def manova_table(sums: SumsOfProducts, test: MultivariateTest, intercept: bool, notes: list[str]) -> ManovaTable:
    table = sums.table(test, intercept)
    if test == "Roy" and (table["Df"].iloc[:-1] > 1).any():
        notes = ["For a term with several degrees of freedom, Roy's p-value is only a lower bound.", *notes]
    heading = ["Multivariate Analysis of Variance Table", f"Responses: {', '.join(sums.responses)}"]
    return ManovaTable(heading, table, notes, _sums=sums)
