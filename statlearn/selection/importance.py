"""Permutation importance: how much worse held-out rows are predicted when one term is shuffled."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import warn
from statlearn.base.random_streams import Stream
from statlearn.base.threads import serial_blas
from statlearn.base.types import DataLike, Grouping
from statlearn.formula.blueprint import Blueprint
from statlearn.inference.importance import TermImportance, ranked_importance
from statlearn.inference.protocols import Model, family_of
from statlearn.inference.scoring import Predict, predictions_for, scorable_rows
from statlearn.models.fit import Fit
from statlearn.models.refits import predicting_like
from statlearn.resampling.folds import Folds, Plan
from statlearn.resampling.loss_choice import LossLike, find_loss
from statlearn.resampling.scheme import Scheme
from statlearn.resampling.scores import score_rows
from statlearn.selection.candidates import Candidate, Choice, check_predicts
from statlearn.selection.comparison import Comparison, CvRun, comparison_of
from statlearn.selection.comparison_table import paired_differences
from statlearn.tables.table import Table, as_table

_MOST_SHUFFLES = 5
_ROWS_TO_SHUFFLE = 5000  # in all, for each term: more would hardly steady its importance


def shuffled_terms(blueprint: Blueprint) -> dict[str, list[str]]:
    """The data's columns that are shuffled together, by label. Strata and grouping factors are left alone.

    Variables that share a column, as x and I(x^2) do, cannot move apart. They go by that column's name.
    """
    population = blueprint.population
    inputs = {label: list(dict.fromkeys(population.inputs(node))) for label, node in population.variables.items()}
    uses = Counter(name for names in inputs.values() for name in names)
    terms: dict[str, list[str]] = {}
    for label, names in inputs.items():
        if any(uses[name] > 1 for name in names):
            terms |= {name: [name] for name in names}
        elif names:
            terms[label] = names
    return terms


def _with_values_from(table: Table, donors: Table, names: Sequence[str]) -> Table:
    mixed = replace(table.copy(closed=True), frame=table.frame.copy(deep=False))
    for name in names:
        mixed.converted.pop(name, None)
        if name in donors.converted:
            mixed.converted[name] = donors.converted[name]
        if name in donors.extras:
            mixed.extras[name] = donors.extras[name]
        else:
            place = table.places[name]
            mixed.frame.isetitem(place, donors.frame.iloc[:, place].array)
    return mixed


@dataclass(frozen=True, eq=False)
class _Shuffles:
    """Permutations of all the rows. A held-out row takes a value from any row, so that small folds do no harm."""

    table: Table
    terms: Mapping[str, Sequence[str]]
    orders: Index  # shuffles x rows

    @staticmethod
    def of(table: Table, blueprint: Blueprint, seed: int) -> "_Shuffles":
        if not (terms := shuffled_terms(blueprint)):
            raise ValueError("This model has no predictors, so there is no term to shuffle.")
        rows, stream = len(table), Stream(seed)
        stream.indices(rows, rows)  # the same seed's first permutation dealt the folds
        shuffles = min(-(-_ROWS_TO_SHUFFLE // rows), _MOST_SHUFFLES)
        return _Shuffles(table, terms, np.array([stream.indices(rows, rows) for _ in range(shuffles)]))

    @property
    def versions(self) -> int:
        return 1 + len(self.terms) * len(self.orders)

    def _tables(self, rows: Index) -> Iterator[Table]:
        copies = self.table.take(np.tile(rows, len(self.orders)))
        donors = self.table.take(self.orders[:, rows].ravel())
        return (_with_values_from(copies, donors, names) for names in self.terms.values())

    def predictions(self, model: Model, predict: Predict, rows: Index) -> Matrix:
        """Of the rows as they are, and then under each shuffle of each term."""
        intact = predict(model, self.table.take(rows))
        shuffled = np.concatenate([predict(model, table) for table in self._tables(rows)]).reshape(-1, *intact.shape)
        # A row that is dealt a level which this fold's fit never saw stays as it was.
        return np.concatenate([intact[None], np.where(np.isnan(shuffled), intact, shuffled)])

    def importance(self, run: CvRun, weights: Vector | None) -> TermImportance:
        loss = run.scores.loss
        changes, errors = (own[1:].reshape(len(self.terms), -1) for own in paired_differences(run, weights, 0))
        sign, direction = (-1, "fall") if loss.higher_is_better else (1, "rise")
        # Each shuffle sees the same rows, so more of them steady the standard error and do not shrink it.
        error = np.sqrt(np.square(errors).mean(axis=1))
        measure = f"{direction} in held-out {loss.name} when shuffled"
        return ranked_importance(list(self.terms), sign * changes.mean(axis=1) + 0.0, error, measure)


def _fold_predictions(
    candidate: Candidate, shuffles: _Shuffles, predict: Predict, plan: Plan, split: tuple[int, int]
) -> Matrix:
    refit = candidate.call.refit(candidate.positions[plan.train(*split)])
    return candidate.on_common_scale(shuffles.predictions(refit, predict, plan.test(*split)))


def cross_validated_importance(comparison: Comparison, plan: Plan, seed: int) -> TermImportance:
    """For a comparison of one candidate."""
    (candidate,) = comparison.candidates
    shuffles = _Shuffles.of(candidate.call.table.take(candidate.positions), candidate.fit.blueprint, seed)
    predict = predicting_like(candidate.source, comparison.predict)
    job = partial(_fold_predictions, candidate, shuffles, predict, plan)
    run = comparison.run_splits(job, shuffles.versions, plan, "Shuffling terms")
    for note in run.notes:
        warn(note)
    return shuffles.importance(run, comparison.truth.weights)


def _importance_on(fit: Fit, table: Table, loss: LossLike | None, seed: int) -> TermImportance:
    truth, _, new = scorable_rows(fit, table)
    measure = find_loss(
        loss, fit.response_spec, [family_of(fit)], truth.y, choosing=False, models=[fit], weights=truth.weights
    )
    shuffles = _Shuffles.of(table if new.rows is None else table.take(new.rows), fit.blueprint, seed)
    rows = np.arange(len(truth.y))
    predicted = shuffles.predictions(fit, predictions_for(measure), rows)[:, None]
    plan = Plan.of(np.zeros((1, len(rows)), np.intp), [1], "the given rows")
    scored = truth.row_weights[None] > 0
    scores, losses = score_rows(measure, plan, truth.y, predicted, truth.weights, scored)
    run = CvRun(plan, predicted, scored, np.zeros(len(predicted), bool), scores, losses, [])
    return shuffles.importance(run, truth.weights)


def own_comparison(
    fit: Fit, folds: Folds | None, loss: LossLike | None, groups: Grouping | None, seed: int
) -> tuple[Comparison, list[str]]:
    """One fit, by default on the folds of any search that chose it, and otherwise on ten."""
    check_predicts(fit)
    candidate = Candidate(fit.call.name, fit, np.arange(len(fit.training.in_memory())))
    if folds is None and groups is None and isinstance(fit.search, Choice):
        scheme, places = candidate.own_scheme()
        candidate = replace(candidate, rows=np.flatnonzero(places >= 0))
        by_position = np.zeros(len(candidate.call.table), np.intp)  # a scheme has values for all of the table's rows
        by_position[candidate.positions] = places[places >= 0]
        return comparison_of([candidate], scheme.take(by_position), loss, None, choosing=False)
    scheme = Scheme.of(candidate.call.table, 10 if folds is None else folds, 1, None, groups, seed)
    return comparison_of([candidate], scheme, loss, None, choosing=False)


def importance_of(
    fit: Fit, data: DataLike | None, folds: Folds | None, loss: LossLike | None, groups: Grouping | None, seed: int
) -> TermImportance:
    if data is not None and (folds is not None or groups is not None):
        raise ValueError("data= gives the held-out rows, so there are no folds or groups. Give one or the other.")
    with serial_blas():
        if data is not None:
            return _importance_on(fit, as_table(data), loss, seed)
        comparison, notes = own_comparison(fit, folds, loss, groups, seed)
        for note in notes:
            warn(note)
        return cross_validated_importance(comparison, comparison.plan(comparison.all_rows), seed)
