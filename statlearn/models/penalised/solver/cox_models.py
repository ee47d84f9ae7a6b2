"""Quadratic models of the partial likelihood.

Both hold its whole information: X' diag(expected) X, less the squares of the risk sets' means. The diagonal alone
overstates the curvature, the more so the better the fit, and Newton's method then crawls.
"""

from collections.abc import Sequence

import numpy as np

from statlearn.base.arrays import ALL, Index, Mask, Matrix, Rows, Vector
from statlearn.design import Sums
from statlearn.models.penalised.solver.active_set import CentredColumns, Screen, predictors
from statlearn.models.penalised.solver.cox_problem import CoxProblem, CoxRows
from statlearn.models.penalised.solver.likelihood_gram import InMemoryGram
from statlearn.models.penalised.solver.problem import CellTotals, Fits
from statlearn.models.penalised.solver.quadratic_models import QuadraticModel


def _event_shares(samples: Sequence[CoxRows]) -> Vector:
    """Each is also the mean of the rows' expected events, which stands for an intercept's curvature."""
    return np.array([own.likelihood.deaths.sum() / own.weight for own in samples])


class CoxGram(InMemoryGram):
    """For tall data. The fits share their products with the design, and one information matrix while it serves."""

    def __init__(self, problem: CoxProblem, fits: Fits, centre: Vector, moments: Matrix, totals: CellTotals) -> None:
        super().__init__(problem, fits, centre, moments, totals)
        self.x = np.ascontiguousarray(problem.within_strata(problem.design.dense() - self.centre))
        self.x[:, 0] = 0
        self.offset = 0.0 if problem.offset is None else problem.offset
        self.samples = [CoxRows.of(problem, fits.rows(fit)) for fit in range(len(fits.uses))]
        self.whole = CoxRows.of(problem)
        self.saturated = np.zeros(len(self.samples))

    def _pass(self, beta: Matrix, fits: Index) -> Sums:
        eta = beta @ self.x.T
        self.positions[fits, 0] = eta
        eta += self.offset
        residuals = np.zeros_like(eta)
        deviances = [self.samples[fit].residuals(eta[k], residuals[k]) for k, fit in enumerate(fits)]
        return Sums(np.empty((0, 0)), residuals @ self.x, np.array(deviances) / 2, self.centre)

    def _hessian(self, beta: Vector, fit: int | None) -> Matrix:
        own = self.whole if fit is None else self.samples[fit]
        return own.at(self.x @ beta + self.offset, self.x[own.rows])[0].information() / own.weight

    def mean_curvature(self, fits: Index) -> Vector:
        return _event_shares(self.samples)[fits]


class _RowScreen(Screen):
    columns: CentredColumns

    def update(self, state: Matrix, fits: Index) -> None:
        super().update(state[..., : self.columns.values.shape[1]], fits)


class CoxResiduals(QuadraticModel):
    """For data that is not tall. It is weighted least squares, with the risk sets' means as rows of negative weight.

    `state` holds the rows' martingale residuals, and then those of the means, which start from zero. Each fit has
    its own means, and only for its working columns.
    """

    def __init__(self, problem: CoxProblem, columns: CentredColumns, fits: Fits, team: slice) -> None:
        self.columns = np.ascontiguousarray(problem.within_strata(columns.values.T).T)
        self.centre = columns.centre
        self.spreads = columns.spreads[team]
        self.off_centre = columns.off_centre[team]
        self.offset = 0.0 if problem.offset is None else problem.offset
        self.samples = [CoxRows.of(problem, fits.rows(fit)) for fit in range(len(fits.uses))[team]]
        count, self.rows = len(self.samples), problem.design.n
        height = self.rows + max(
            len(own.likelihood.event_slots) + len(own.likelihood.tied_slots) for own in self.samples
        )
        self.screen = _RowScreen(columns, count, 1)
        self.deviance = np.zeros(count)
        self.eta = np.zeros((count, self.rows))
        self.state = np.zeros((count, 1, height))
        self.curvature = np.zeros_like(self.state)
        self.vectors = np.zeros((count, len(self.columns), height))
        self.working = np.zeros((count, len(self.columns)), bool)

    def quadratic(self) -> tuple[Matrix, Matrix, Matrix]:
        return self.vectors, self.curvature, np.empty((len(self.state), 0, 0))

    def focus(self, working: Mask, starts: Index) -> None:
        self.working = np.repeat(working, np.diff(starts), axis=1) if working.shape != self.working.shape else working

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        eta = np.zeros((len(fits), 1, self.rows))
        predictors(fits, self.columns, beta, eta)
        self.eta[fits] = eta[:, 0] + self.offset
        self.state[fits] = 0
        for fit in fits.tolist():
            self.deviance[fit] = self.samples[fit].residuals(self.eta[fit], self.state[fit, 0])

    def renew(self, beta: Matrix, fits: Index, attempt: int) -> Sequence[int]:
        for fit in fits.tolist():
            own, places = self.samples[fit], np.flatnonzero(self.working[fit])
            x = self.columns[places].T
            hazards = own.at(self.eta[fit], np.ascontiguousarray(x[own.rows]))[0]
            extended = np.vstack([x, hazards.means, hazards.gaps])
            self.vectors[fit, places, : len(extended)] = extended.T
            self.curvature[fit, 0, own.rows] = hazards.expected / own.weight
            self.curvature[fit, 0, self.rows :] = -1 / own.weight
        return fits.tolist()

    def negative_gradient(self, fits: Rows = ALL) -> Matrix:
        gradient = self.state[fits, 0, : self.rows] @ self.columns.T
        for own, fit in zip(gradient, np.arange(len(self.state))[fits], strict=True):
            places = np.flatnonzero(self.working[fit])
            own[places] += self.vectors[fit, places, self.rows :] @ self.state[fit, 0, self.rows :]
        return gradient

    def mean_curvature(self, fits: Index) -> Vector:
        return _event_shares(self.samples)[fits]

    def hessian(self, fit: int, places: Index) -> Matrix:
        values = self.vectors[fit, places]
        return values * self.curvature[fit] @ values.T

    def shift(self, fit: int, places: Index, step: Vector) -> None:
        self.state[fit] -= step @ self.vectors[fit, places] * self.curvature[fit]
