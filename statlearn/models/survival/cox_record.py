"""What a fitted Cox model holds beside its coefficients, as plain data."""

from dataclasses import dataclass, replace

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.models.survival.baseline import Baseline
from statlearn.models.survival.cox_rows import CoxRows
from statlearn.solvers.partial_likelihood import Ties
from statlearn.tables.values import take


@dataclass(frozen=True, eq=False)
class CoxRecord:
    ties: Ties
    events: int
    null_loglik: float
    score_test: float
    robust_score_test: float  # NaN unless the errors are robust
    concordance: tuple[float, float]  # with its standard error
    plain_root: Matrix | None  # of the model's own covariance, where the estimates have a robust one
    centre: Vector  # R's means of the columns
    mean_offset: float
    converged: bool
    is_matched: bool  # whether the strata are clogit's matched sets


@dataclass(frozen=True, eq=False)
class CoxCurves:
    """All that curves for new rows need. The baseline is for a row at the centre, with no offset."""

    baseline: Baseline
    counts: Matrix  # slots x (at risk, events, censored)
    variances: Vector  # of the cumulative hazard, given the coefficients
    mean_hazards: Matrix  # slots x columns: minus its gradient in them
    stratum_sizes: Vector
    stratum_means: Matrix

    def __post_init__(self) -> None:
        slots, columns = self.mean_hazards.shape
        shapes = self.counts.shape, self.variances.shape, self.stratum_means.shape
        if shapes != ((slots, 3), (slots,), (len(self.stratum_sizes), columns)):
            raise ValueError("the curves' parts differ in size")

    @staticmethod
    def of(rows: CoxRows, beta: Vector, centre: Vector) -> "CoxCurves":
        offset = rows.training.frame.offset
        as_given = replace(rows, problem=replace(rows.problem, offset=take(offset, rows.places)))
        hazards, sets = as_given.hazards(beta, centre), rows.sets
        weights = hazards.likelihood.weights
        events = sets.events(weights)
        strata = np.searchsorted(sets.openings, sets.last) - 1
        firsts = np.flatnonzero(np.diff(strata, prepend=-1))
        shares = np.ones(len(strata)) if weights is None else weights
        return CoxCurves(
            Baseline.of(hazards, rows.strata),
            np.column_stack([sets.at_risk(weights), events, sets.leaving(weights) - events]),
            sets.running(hazards.hazard_variances()),
            sets.running(hazards.mean_hazards()[0]),
            np.bincount(strata).astype(float),
            centre + np.add.reduceat(hazards.x * shares[:, None], firsts) / np.add.reduceat(shares, firsts)[:, None],
        )
