"""The outcome of tune and compare."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from statlearn.arrays import Index, Matrix, Vector
from statlearn.display.document import Block, Grid, Note, Printable
from statlearn.display.numbers import format_general
from statlearn.display.selection_plots import loss_plot
from statlearn.errors import DataError, count, warn
from statlearn.formula.table import Table, as_table
from statlearn.inference.summary import note_blocks
from statlearn.losses import find_loss
from statlearn.models.fit import Fit, Search
from statlearn.resampling.loop import run_all
from statlearn.resampling.scheme import Scheme
from statlearn.resampling.scores import Scores, best_index, one_se_index, pool_rows
from statlearn.selection.contest import Contest, Round, Troubles
from statlearn.selection.validation import CrossValidation

_SAME = object()


def _choose_and_predict(contest: Contest, train: Index, test: Index) -> Matrix:
    return contest.candidates[contest.run(train).best].held_out(train, test)


def _outer_fold(contest: Contest, plan: Any, split: tuple[int, int]) -> Matrix:
    return _choose_and_predict(contest, plan.train(*split), plan.test(*split))


def _repeat_search(contest: Contest, place: int, one_se: bool, train: Index, test: Index) -> Matrix:
    """The whole choice again, for rows of the chosen fit's table."""
    chosen = contest.candidates[place]
    if any(candidate.back_transform for candidate in contest.candidates):
        raise DataError(
            "This model was chosen among responses on different scales. Cross-validate the choice with nested()."
        )
    positions = pd.Index(chosen.source._frame.positions[chosen.rows])
    rows, first = np.flatnonzero(positions.isin(train)), np.flatnonzero(~positions.duplicated())
    places = positions[first].get_indexer(test)
    played = contest.run(rows)
    winner = contest.candidates[_one_se(contest, played) if one_se else played.best]
    means = winner.held_out(rows, first[places[places >= 0]])
    return pd.api.extensions.take(means, np.where(places >= 0, np.cumsum(places >= 0) - 1, -1), allow_fill=True)


def complexities(contest: Contest) -> tuple[str, Vector] | None:
    """The candidates' complexities, where one measure fits them all."""
    if contest.nest is not None:
        return "coefficients", np.array([len(columns) for columns in contest.nest.members], float)
    units, values = zip(*(candidate.source._complexity() for candidate in contest.candidates), strict=True)
    return (units[0], np.array(values, float)) if len(set(units)) == 1 and units[0] else None


def _one_se(contest: Contest, played: Round) -> int:
    measured = complexities(contest)
    return one_se_index(*played.summary, contest.loss, None if measured is None else measured[1])


def _paired(played: Round, weights: Vector | None) -> tuple[Vector, Vector, Vector]:
    """Each candidate's difference from the best on the same folds, its standard error, and its share of folds won."""
    scores, best, estimates = played.scores, played.best, played.summary[0]
    plain = replace(scores.loss, root=False)
    with np.errstate(all="ignore"):
        # The delta method: a root's change is the mean's change over twice the root.
        slopes = (1 / (2 * estimates) if scores.loss.root else np.ones(len(estimates)))[:, None, None]
        if played.losses is not None and scores.within is not None:
            scaled = played.losses * slopes
            differences = pool_rows(
                plain, played.plan, scaled - scaled[best], played.scored * (1 if weights is None else weights)
            )
        else:
            differences = Scores(
                plain, scores.means * slopes - scores.means[best] * slopes[best], scores.weights, scores.rows
            )
        signed = np.where(
            played.out[:, None, None], np.inf, -scores.means if scores.loss.higher_is_better else scores.means
        )
        least = signed.min(axis=0)
        wins = (signed <= least + 1e-12 * np.abs(least))[:, (scores.weights > 0) & ~np.isnan(least)]
        shares = (wins / np.maximum(wins.sum(axis=0), 1)).mean(axis=1)
    return (
        estimates - estimates[best],
        np.where(played.out, np.nan, differences.summary()[1]),
        np.where(played.out, np.nan, shares),
    )


def _in_sample(contest: Contest, table: Table | None) -> tuple[Vector, list[str]]:
    """Each candidate's loss, fitted to all its rows: on the common rows, or on those test rows that all can predict."""
    candidates, first = contest.candidates, contest.candidates[0]
    means: Any
    if contest.nest is not None:
        means = contest.nest.means(
            first.source._training_rows() if table is None else first.source._read(table, "missing")
        )
    else:
        means = [
            c.source._training_means() if table is None else c.source._predict_means(table.copy()) for c in candidates
        ]
    if table is None:
        truth, means = (
            contest.truth,
            [
                own if len(own) == len(c.rows) and c.rows is first.rows else own[c.rows]
                for own, c in zip(means, candidates, strict=True)
            ],
        )
    else:
        observed, rows = first.source._observe(table)
        usable = np.flatnonzero(~np.isnan(np.array(means)[:, rows].reshape(len(means), len(rows), -1)).any(axis=(0, 2)))
        if not len(usable):
            raise DataError(
                "No row of the test data can be scored: each lacks a value, or has a level not seen in training."
            )
        truth = observed.take(usable)
        truth, means = replace(truth, y=first.on_common_scale(truth.y)), [own[rows[usable]] for own in means]
    with np.errstate(all="ignore"):
        losses = [
            contest.loss.score(truth.y, c.on_common_scale(own).T, truth.weights)
            for c, own in zip(candidates, means, strict=True)
        ]
    lost = 0 if table is None else len(table) - len(truth.y)
    return np.array(losses), [
        f"The test loss leaves out {count(lost, 'row')} that some candidate cannot score."
    ] * bool(lost)


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Printable):
    """`table` has each candidate's training and cross-validated loss, and its paired difference from the best."""

    notes: tuple[str, ...]
    _call: str
    _contest: Contest
    _round: Round
    _table: pd.DataFrame

    @staticmethod
    def of(
        call: str,
        contest: Contest,
        labels: pd.Index,
        entered: Sequence[int],
        test: Any,
        notes: list[str],
        warnings: list[str],
    ) -> "Selection":
        """`labels` names all that were asked for; `entered` are those among them that could be fitted."""
        tested, test_notes = (None, []) if test is None else _in_sample(contest, as_table(test))
        played = contest.run(contest.all_rows)
        columns = {"train": _in_sample(contest, None)[0], "cv": played.summary[0], "se": played.summary[1]}
        columns |= dict(zip(("diff", "diff_se", "wins"), _paired(played, contest.truth.weights), strict=True))
        table = pd.DataFrame(columns if tested is None else {**columns, "test": tested}, list(entered))
        warnings = [*warnings, *played.notes, *test_notes]
        for message in warnings:
            warn(message)
        return Selection((*notes, *warnings), call, contest, played, table.reindex(range(len(labels))).set_axis(labels))

    @property
    def table(self) -> pd.DataFrame:
        return self._table.copy(deep=False)

    @cached_property
    def _places(self) -> dict[bool, int]:
        return {False: self._round.best, True: _one_se(self._contest, self._round)}

    def _chosen(self, one_se: bool) -> Fit:
        contest, place = self._contest, self._places[one_se]
        if len(contest.candidates) == 1:
            return contest.candidates[0].fit
        note = (
            f"This model was chosen from {len(contest.candidates)} by cross-validation on these rows. "
            "Its p-values and intervals ignore that choice."
        )
        return replace(
            contest.candidates[place].fit, _search=Search(note, partial(_repeat_search, contest, place, one_se))
        )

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
        return dict(self._contest.candidates[self._places[False]].params)

    @property
    def one_se_params(self) -> dict[str, Any]:
        return dict(self._contest.candidates[self._places[True]].params)

    def predict(self, newdata: Any = None, **options: Any) -> Any:
        """The best candidate's predictions."""
        return self.best.predict(newdata, **options)

    def nested(
        self,
        folds: Any = _SAME,
        *,
        loss: Any = None,
        repeats: int = 1,
        strata: Any = None,
        groups: Any = None,
        seed: int = 1,
        n_jobs: int | None = None,
    ) -> CrossValidation:
        """The error of the whole procedure: in each outer fold the choice is made again, and its winner is scored.

        The best candidate's own estimate is too hopeful, since it was picked for being low. Without `folds`, the outer
        folds are the search's own.
        """
        contest, first = self._contest, self._contest.candidates[0]
        scheme = contest.scheme
        if folds is not _SAME or (repeats, seed) != (1, 1) or strata is not None or groups is not None:
            asked = Scheme.of(
                first.source._recipe.table, 10 if folds is _SAME else folds, repeats, strata, groups, seed
            )
            scheme = asked.take(first.source._frame.positions[first.rows]).keeping_groups_of(scheme)
            if gaps := scheme.gaps():
                raise DataError(f"{' and '.join(gaps)} has missing values in rows that the search used. Fill them in.")
        outcome = first.source._outcome
        measure = (
            contest.loss
            if loss is None
            else find_loss(loss, outcome.kind, first.source._family, contest.truth.y, len(outcome.classes))
        )
        outer = replace(contest, loss=measure)
        plan = outer.plan(contest.all_rows, scheme)
        predicted, troubles = contest.empty_predictions(1, plan), Troubles(plan, [""])
        attempts = run_all(
            partial(_outer_fold, contest, plan), plan.splits, "Nested cross-validation", n_jobs or contest.n_jobs
        )
        for split, attempt in zip(plan.splits, attempts, strict=True):
            troubles.add((0, *split), attempt)
            if attempt.value is not None:
                predicted[0, split[0], plan.test(*split)] = attempt.value
        played = outer.judge(contest.all_rows, plan, predicted, troubles)
        return CrossValidation.of(self._call, outer, played, ["The whole search was repeated in each fold."])

    def verdict(self) -> str:
        """The outcome in two plain sentences."""
        contest, (estimates, errors) = self._contest, self._round.summary
        best, simplest = self._places[False], self._places[True]
        names, shown = (
            [candidate.name for candidate in contest.candidates],
            [format_general(value) for value in estimates],
        )
        first = (
            f"Of {count(len(self._table), 'candidate')}, {names[best]} predicts held-out rows best, with "
            f"{contest.loss.name} {shown[best]} (standard error {format_general(errors[best], 2)})."
        )
        if simplest != best:
            return (
                f"{first} The simplest that comes within one standard error of it is {names[simplest]}, with "
                f"{shown[simplest]}."
            )
        others = np.where(np.arange(len(names)) == best, np.nan, estimates)
        if np.isnan(others).all():
            return f"{first} There was no other to compare it with."
        second = best_index(others, contest.loss)
        gap, error = (abs(values[second]) for values in _paired(self._round, contest.truth.weights)[:2])
        how = "clearly behind" if gap > 2 * error else "too close to call"
        return (
            f"{first} The next, {names[second]}, is {how}: "
            f"the gap is {format_general(gap, 3)}, with standard error {format_general(error, 2)}."
        )

    def plot(self, ax: Any = None) -> Any:
        """Training, cross-validated and test loss against complexity."""
        table = self._table[self._table["train"].notna()]
        names = [str(candidate.name) for candidate in self._contest.candidates]
        marks = {"best": self._places[False], "simplest within 1 SE": self._places[True]}
        return loss_plot(ax, table, names, marks, self._contest.loss.name, self._contest.loss.higher_is_better)

    def report(self, path: str | PathLike[str], *, nested: bool = False, title: str = "Model selection") -> Path:
        """Write one self-contained HTML page.

        `nested=True` adds the error of the whole procedure, which takes longer.
        """
        from statlearn.selection.report import write_report

        return write_report(self, Path(path), title, self.nested() if nested else None)

    def _grid(self) -> Grid:
        table, contest = self._table, self._contest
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
        if len(entered) == len(contest.candidates):
            marks[entered[self._places[True]]], marks[entered[self._places[False]]] = "one_se", "best"
        corner = ", ".join(str(name) for name in table.index.names if name is not None)
        return Grid([corner, *table.columns, ""], [labels, *columns, marks], None, [0, len(columns) + 1])

    def _blocks(self) -> list[Block]:
        how = f"{self._contest.loss} on {len(self._contest.index):,} rows; {self._round.plan.description}"
        return [self._call, how, "", self._grid(), "", Note(self.verdict()), *note_blocks(self.notes)]
