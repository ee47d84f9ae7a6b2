"""A Cox model's training rows in their risk sets, and what each adds to the fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.formula.strata import strata_in
from statlearn.inference.training import TrainingRows
from statlearn.models.survival.cox_solver import CoxProblem
from statlearn.solvers.partial_likelihood import Hazards, PartialLikelihood, Ties
from statlearn.solvers.risk_sets import RiskSets
from statlearn.tables.levels import level_codes
from statlearn.tables.values import take

_MOST_EXACT_STEPS = 2e10


@dataclass(frozen=True, eq=False)
class CoxRows:
    """Rows of no weight are left out."""

    training: TrainingRows
    used: Index | None
    strata: list[str]
    problem: CoxProblem

    @staticmethod
    def of(training: TrainingRows, ties: Ties) -> "CoxRows":
        frame, response = training.frame, training.response
        used = None if training.nobs == len(training) else np.flatnonzero(response.row_weights)
        if used is not None:
            frame, response = frame.take(used), response.take(used)
        strata = strata_in(frame.specials)
        codes, labels = (None, []) if strata is None else level_codes(strata)
        sets = RiskSets.of(response.y, codes)
        if not sets.is_event.any():
            raise DataError(
                f"{training.response_spec.label} has no events, so there is nothing to fit. Check the status."
            )
        offset = None if frame.offset is None else (frame.offset - np.median(frame.offset))[sets.order]
        likelihood = PartialLikelihood(sets, take(response.weights, sets.order), ties)
        if ties == "exact":
            _check_exact(likelihood, frame.design.p)
        return CoxRows(training, used, labels, CoxProblem(frame.design, likelihood, offset))

    @property
    def sets(self) -> RiskSets:
        return self.problem.likelihood.sets

    @cached_property
    def places(self) -> Index:
        """Of the risk sets' rows among the training rows."""
        return self.sets.order if self.used is None else self.used[self.sets.order]

    def by_training_row(self, values: Matrix) -> Matrix:
        found = np.zeros((len(self.training), *values.shape[1:]))
        found[self.places] = values
        return found

    def hazards(self, beta: Vector, centre: Vector) -> Hazards:
        """For the columns as they are, less a centre. As in R, a fit with exact ties has Breslow's residuals."""
        problem, x = self.problem, self.problem.sorted_columns(np.vstack([-centre, np.eye(len(centre))]))
        if problem.likelihood.ties == "exact":
            problem = replace(problem, likelihood=replace(problem.likelihood, ties="breslow"))
        return problem.at(x, beta)

    def column_means(self) -> tuple[Vector, Vector]:
        """The columns' means, and the same with zero for those that hold only 0, 1 and -1, as in R."""
        design, response = self.problem.design, self.training.response
        weights = self.problem.likelihood.weights
        has_starts = response.y.shape[1] == 3  # for which R's means are not weighted
        weights = np.ones(design.n) if weights is None or has_starts else self.sets.unsorted(weights)
        means, is_dummy = design.tdot(weights)[1:] / weights.sum(), np.ones(design.p, bool)
        for rows in [slice(50), *design.dense_spans()]:
            if is_dummy[1:].any():
                block = design.dense(rows)[:, is_dummy]
                is_dummy[is_dummy] = ((block == 0) | (np.abs(block) == 1)).all(axis=0)
        return means, np.where(is_dummy[1:], 0, means)


def _check_exact(likelihood: PartialLikelihood, columns: int) -> None:
    if likelihood.weights is not None and (likelihood.weights != 1).any():
        raise ValueError('The exact likelihood takes no weights. Repeat the rows, or use ties="efron".')
    slots, at_risk = likelihood.exact_slots, likelihood.sets.at_risk(None)
    events = likelihood.counts[slots]
    if events @ (at_risk[slots] - events + 1) * (columns**2 + 20) > _MOST_EXACT_STEPS:
        raise DataError(
            f"The exact likelihood would take too long here: up to {events.max():,.0f} events share a time, among "
            f'up to {at_risk[slots].max():,.0f} rows. Use Efron\'s, or for whole periods a glm with the "cloglog" link.'
        )
