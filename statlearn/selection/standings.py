"""How a selection came out: as a table, a plot and a verdict."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index
from statlearn.base.errors import count
from statlearn.inference.training import NoRowsError
from statlearn.output.document import Grid
from statlearn.output.numbers import format_general
from statlearn.resampling.scores import best_index
from statlearn.selection.comparison import Comparison, CvRun
from statlearn.selection.judging import Outcome
from statlearn.selection.partitioned_comparison import PartitionedComparison
from statlearn.selection.plots import loss_plot
from statlearn.selection.repeat_code import Code

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _cell(column: str, value: float) -> str:
    if np.isnan(value):
        return ""
    return (
        f"{value:.0%}" if column == "wins" else format_general(value, 3 if column in ("se", "diff", "diff_se") else 5)
    )


@dataclass(frozen=True, eq=False)
class Standings:
    call: str
    compared: Comparison | PartitionedComparison
    outcome: Outcome
    table: pd.DataFrame  # with a row for every candidate that was asked for
    entered: Index  # the rows of those that could be fitted, which `best` and `simplest` count among
    best: int
    simplest: int
    code: Code  # that repeats the search

    @property
    def comparison(self) -> Comparison:
        """With its rows, or a NoRowsError."""
        if not isinstance(self.compared, Comparison):
            raise NoRowsError(
                "This needs the held-out rows, and a choice among fits to a Dask DataFrame does not hold them. It has "
                "table, verdict, plot, best, one_se, predict and nested; for the rest, use the .compute() of a sample."
            )
        return self.compared

    @property
    def run(self) -> CvRun:
        """With the held-out predictions. It goes with `comparison`."""
        assert isinstance(self.outcome, CvRun)
        return self.outcome

    @property
    def labels(self) -> list[str]:
        return [", ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in self.table.index]

    def grid(self) -> Grid:
        table = self.table
        columns = [[_cell(name, value) for value in table[name]] for name in table]
        marks = [""] * len(table)
        marks[self.entered[self.simplest]] = "one_se"
        marks[self.entered[self.best]] = "best"
        corner = ", ".join(str(name) for name in table.index.names if name is not None)
        return Grid([corner, *table.columns, ""], [self.labels, *columns, marks], None, [0, len(columns) + 1])

    def plot(self, ax: "Axes | None") -> "Axes":
        names, loss = [str(candidate.name) for candidate in self.compared.candidates], self.compared.loss
        marks = {"best": self.best, "simplest within 1 SE": self.simplest}
        return loss_plot(ax, self.table.iloc[self.entered], names, marks, loss.name, bool(loss.higher_is_better))

    def verdict(self) -> str:
        estimates, errors = self.outcome.summary
        best, error = self.compared.candidates[self.best], errors[self.best]
        spread = f" (standard error {format_general(error, 2)})" if np.isfinite(error) else ""
        return (
            f"Of {count(len(self.table), 'candidate')}, {best.name} predicts held-out rows best, with "
            f"{self.compared.loss.name} {format_general(estimates[self.best])}{spread}. {self._runner_up()}"
        )

    def _runner_up(self) -> str:
        candidates, estimates = self.compared.candidates, self.outcome.summary[0]
        if self.simplest != self.best:
            return (
                f"The simplest that comes within one standard error of it is {candidates[self.simplest].name}, with "
                f"{format_general(estimates[self.simplest])}."
            )
        others = np.where(np.arange(len(candidates)) == self.best, np.nan, estimates)
        if np.isnan(others).all():
            return "There was no other to compare it with."
        second = best_index(others, self.compared.loss)
        name, (gap, error) = candidates[second].name, self.table[["diff", "diff_se"]].iloc[self.entered[second]].abs()
        if gap == 0:
            return f"The next, {name}, does just as well."
        if np.isinf(gap):
            return f"The next, {name}, has an infinite loss."
        if np.isnan(error):
            return f"The next, {name}, is behind by {format_general(gap, 3)}, and one split cannot say how surely."
        how = "clearly behind" if gap > 2 * error else "too close to call"
        return (
            f"The next, {name}, is {how}: "
            f"the gap is {format_general(gap, 3)}, with standard error {format_general(error, 2)}."
        )
