"""The maximum of the partial likelihood, by Newton's method on orthonormal columns."""

from dataclasses import dataclass, replace

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.threads import thread_map
from statlearn.design import Design
from statlearn.solvers.least_squares import r_factor_of
from statlearn.solvers.newton import Objective, Point, Progress, Quadratic, minimise
from statlearn.solvers.partial_likelihood import Hazards, PartialLikelihood
from statlearn.solvers.r_factor import RFactor, independent_columns

_NO_INFORMATION = 1e-11  # the share of a column's variance that lies within risk sets, beside the earlier columns'
_NO_GAIN = 1e-12  # in the deviance, for each event
_FLAT, _STILL_MOVING = 1e-6, 0.3  # a gain so small, from a step that still moves some row's predictor so far


@dataclass(frozen=True, eq=False)
class CoxProblem:
    """The design has an intercept, which the partial likelihood does not see. Its rows are in the data's order."""

    design: Design
    likelihood: PartialLikelihood
    offset: Vector | None  # in the order of the risk sets, and centred

    def sorted_columns(self, mix: Matrix) -> Matrix:
        """The design times a matrix, in the order of the risk sets."""
        places, found = self.likelihood.sets.unsorted(np.arange(self.design.n)), np.empty((self.design.n, mix.shape[1]))

        def fill(rows: slice) -> None:
            found[places[rows]] = self.design.dense(rows) @ mix

        thread_map(fill, self.design.dense_spans())
        return found

    def at(self, x: Matrix, coefficients: Vector) -> Hazards:
        eta = x @ coefficients
        return self.likelihood.at(eta if self.offset is None else eta + self.offset, x)


@dataclass(frozen=True, eq=False)
class CoxSolution:
    """Its vectors have an entry for each of the design's columns after the intercept."""

    beta: Vector
    root: Matrix  # of the covariance
    aliased: Index
    r_factor: RFactor  # of the design
    loglik: float
    converged: bool
    separating_direction: Vector | None
    null: Hazards  # where every coefficient is zero
    score_test: float
    eta: Vector  # in the order of the risk sets


class _PartialDeviance(Objective):
    def __init__(self, problem: CoxProblem, x: Matrix) -> None:
        self.problem, self.x = problem, x
        self.rounding = _NO_GAIN * float(problem.likelihood.counts.sum())

    def evaluate(self, at: Vector) -> Point:
        return self.point(at, self.problem.at(self.x, at))

    def point(self, at: Vector, hazards: Hazards, information: Matrix | None = None) -> Point:
        def quadratic() -> Quadratic:
            found = Quadratic.of(at, hazards.gradient, hazards.information() if information is None else information)
            return replace(found, rounding=self.rounding)

        return Point(-2 * hazards.loglik, quadratic)

    def separating_direction(self, quadratic: Quadratic, progress: Progress) -> Vector | None:
        is_flat = progress.is_slow and quadratic.gain < _FLAT
        return quadratic.step if is_flat and np.ptp(self.x @ quadratic.step) > _STILL_MOVING else None


def _exposures(problem: CoxProblem) -> Vector:
    """Each row's expected events where all are alike, in the data's order. Zero for one that is never compared."""
    likelihood = problem.likelihood
    sets, weights = likelihood.sets, likelihood.weights
    at_risk = sets.at_risk(weights)
    found = sets.exposure(sets.running(sets.events(weights) / np.where(at_risk > 0, at_risk, np.inf))).clip(0)
    return sets.unsorted(found if weights is None else found * weights)


@np.errstate(all="ignore")
def solve_cox(problem: CoxProblem) -> CoxSolution:
    exposures, size = _exposures(problem), problem.design.p
    r_factor = own = r_factor_of(problem.design, exposures)
    events, columns = exposures.sum(), np.arange(size)
    while True:
        mix = np.zeros((size, own.rank - 1))
        mix[columns] = own.root[:, 1:] * np.sqrt(events)
        x, start = problem.sorted_columns(mix), np.zeros(own.rank - 1)
        null = problem.at(x, start)
        information = null.information()
        is_informative = independent_columns(information, np.full(len(start), _NO_INFORMATION * events))
        if is_informative.all():
            break
        # Such a column is constant within strata or within risk sets. The later ones must be orthonormal without it.
        columns = columns[own.kept][np.append(True, is_informative)]
        own = r_factor_of(problem.design.select(columns), exposures)
    objective = _PartialDeviance(problem, x)
    first = objective.point(start, null, information)
    found = minimise(objective, first)
    direction = found.separating_direction
    return CoxSolution(
        beta=mix[1:] @ found.estimate,
        root=mix[1:] @ np.linalg.inv(found.quadratic.factor),
        aliased=np.setdiff1d(np.arange(size), columns[own.kept]) - 1,
        r_factor=r_factor,
        loglik=-found.deviance / 2,
        converged=found.converged and not found.on_boundary,
        separating_direction=None if direction is None else mix[1:] @ direction,
        null=null,
        score_test=first.quadratic().gain,
        eta=x @ found.estimate + (0 if problem.offset is None else problem.offset),
    )
