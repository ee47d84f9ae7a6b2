"""The outcome of tune and compare."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.errors import count, warn
from statlearn.inference.summary import note_blocks
from statlearn.models.fit import Fit
from statlearn.output.document import Block, Grid, Note, Printable
from statlearn.output.numbers import format_general
from statlearn.resampling.scores import best_index
from statlearn.selection.comparison import Choice, Comparison, CvRun
from statlearn.selection.comparison_table import one_se_place, paired_differences, training_and_test_losses
from statlearn.selection.nested import Procedure
from statlearn.selection.plots import loss_plot
from statlearn.selection.validation import CrossValidation
from statlearn.tables.table import as_table


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Printable):
    """`table` has each candidate's training and cross-validated loss, and its paired difference from the best."""

    notes: tuple[str, ...]
    _call: str
    _comparison: Comparison
    _cv_run: CvRun
    _table: pd.DataFrame

    @staticmethod
    def of(
        call: str,
        comparison: Comparison,
        labels: pd.Index,
        entered: Sequence[int],
        test: Any,
        notes: list[str],
        warnings: list[str],
    ) -> "Selection":
        """`labels` names all that were asked for; `entered` are those among them that could be fitted."""
        losses, test_notes = training_and_test_losses(comparison, None if test is None else as_table(test))
        cv_run = comparison.run(comparison.all_rows)
        columns = {"train": losses["train"], "cv": cv_run.summary[0], "se": cv_run.summary[1]}
        columns |= dict(
            zip(("diff", "diff_se", "wins"), paired_differences(cv_run, comparison.truth.weights), strict=True)
        )
        table = pd.DataFrame(columns | losses, list(entered))
        warnings = [*warnings, *cv_run.notes, *test_notes]
        for message in warnings:
            warn(message)
        return Selection(
            (*notes, *warnings), call, comparison, cv_run, table.reindex(range(len(labels))).set_axis(labels)
        )

    @property
    def table(self) -> pd.DataFrame:
        return self._table.copy(deep=False)

    @cached_property
    def _places(self) -> dict[bool, int]:
        return {False: self._cv_run.best, True: one_se_place(self._comparison, self._cv_run)}

    def _chosen(self, one_se: bool) -> Fit:
        comparison, place = self._comparison, self._places[one_se]
        chosen, is_alone = comparison.candidates[place], len(comparison.candidates) == 1
        if is_alone and comparison.loss.threshold in (None, chosen.fit._threshold):
            return chosen.fit
        if is_alone and (earlier := chosen.fit._search) is not None:
            return replace(chosen.fit, _search=replace(earlier, threshold=comparison.loss.threshold))
        note = (
            f"This model was chosen from {len(comparison.candidates)} by cross-validation on these rows. "
            "Its p-values and intervals ignore that choice."
        )
        procedure = Procedure(comparison, self._call, one_se)
        search = Choice(
            "" if is_alone else note,
            partial(procedure.held_out, place),
            threshold=comparison.loss.threshold,
            validate=procedure.validate,
            scheme=comparison.scheme,
            positions=chosen.positions,
        )
        return replace(chosen.fit, _search=search)

    @cached_property
    def best(self) -> Any:
        """The candidate with the best cross-validated loss, fitted to all the training rows."""
        return self._chosen(False)

    @cached_property
    def one_se(self) -> Any:
        """The simplest candidate within one standard error of the best.

        Where no measure fits all, the first is simplest.
        """
        return self._chosen(True)

    @property
    def best_params(self) -> dict[str, Any]:
        return dict(self._comparison.candidates[self._places[False]].params)

    @property
    def one_se_params(self) -> dict[str, Any]:
        return dict(self._comparison.candidates[self._places[True]].params)

    def predict(self, newdata: Any = None, **options: Any) -> Any:
        """The best candidate's predictions, through its `back_transform` if it has one."""
        inverse = self._comparison.candidates[self._places[False]].back_transform
        if inverse is not None and options.get("se_fit"):
            raise ValueError(
                "A standard error cannot go through back_transform. Ask for interval=, or use best.predict."
            )
        predicted = self.best.predict(newdata, **options)
        return predicted if inverse is None else predicted.transform(inverse)

    def nested(
        self,
        folds: Any = None,
        *,
        loss: Any = None,
        repeats: int | None = None,
        strata: Any = None,
        groups: Any = None,
        seed: int | None = None,
        n_jobs: int | None = None,
    ) -> CrossValidation:
        """The error of the whole procedure: in each outer fold the choice is made again, and its winner is scored.

        The best candidate's own estimate is too hopeful, since it was picked for being low. Whatever is not given is
        as in the search itself.
        """
        return Procedure(self._comparison, self._call).validate(folds, loss, repeats, strata, groups, seed, n_jobs)

    def verdict(self) -> str:
        """The outcome in two plain sentences."""
        comparison, (estimates, errors) = self._comparison, self._cv_run.summary
        best, simplest = self._places[False], self._places[True]
        names = [candidate.name for candidate in comparison.candidates]
        shown = [format_general(value) for value in estimates]
        first = (
            f"Of {count(len(self._table), 'candidate')}, {names[best]} predicts held-out rows best, with "
            f"{comparison.loss.name} "
            f"{shown[best]}{f' (standard error {format_general(errors[best], 2)})' * bool(np.isfinite(errors[best]))}."
        )
        if simplest != best:
            return (
                f"{first} The simplest that comes within one standard error of it is {names[simplest]}, with "
                f"{shown[simplest]}."
            )
        others = np.where(np.arange(len(names)) == best, np.nan, estimates)
        if np.isnan(others).all():
            return f"{first} There was no other to compare it with."
        second = best_index(others, comparison.loss)
        gap, error = (abs(values[second]) for values in paired_differences(self._cv_run, comparison.truth.weights)[:2])
        if np.isnan(error):
            return (
                f"{first} The next, {names[second]}, is behind by {format_general(gap, 3)}, and one split cannot say "
                "how surely."
            )
        how = "clearly behind" if gap > 2 * error else "too close to call"
        return (
            f"{first} The next, {names[second]}, is {how}: "
            f"the gap is {format_general(gap, 3)}, with standard error {format_general(error, 2)}."
        )

    def plot(self, ax: Any = None) -> Any:
        """Training, cross-validated and test loss against complexity."""
        table = self._table[self._table["train"].notna()]
        names = [str(candidate.name) for candidate in self._comparison.candidates]
        marks = {"best": self._places[False], "simplest within 1 SE": self._places[True]}
        return loss_plot(ax, table, names, marks, self._comparison.loss.name, self._comparison.loss.higher_is_better)

    def report(self, path: str | PathLike[str], *, nested: bool = False, title: str = "Model selection") -> Path:
        """Write one self-contained HTML page.

        `nested=True` adds the error of the whole procedure, which takes longer.
        """
        from statlearn.selection.report import write_report

        return write_report(self, Path(path), title, self.nested() if nested else None)

    def _grid(self) -> Grid:
        table, comparison = self._table, self._comparison
        labels = [", ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in table.index]
        columns = [
            [
                ""
                if np.isnan(value)
                else f"{value:.0%}"
                if name == "wins"
                else format_general(value, 3 if "se" in name or "diff" in name else 5)
                for value in table[name]
            ]
            for name in table
        ]
        entered, marks = np.flatnonzero(table["train"].notna()), [""] * len(table)
        if len(entered) == len(comparison.candidates):
            marks[entered[self._places[True]]], marks[entered[self._places[False]]] = "one_se", "best"
        corner = ", ".join(str(name) for name in table.index.names if name is not None)
        return Grid([corner, *table.columns, ""], [labels, *columns, marks], None, [0, len(columns) + 1])

    def _blocks(self) -> list[Block]:
        how = f"{self._comparison.loss} on {len(self._comparison.index):,} rows; {self._cv_run.plan.description}"
        return [self._call, how, "", self._grid(), "", Note(self.verdict()), *note_blocks(self.notes)]
