"""A penalised Cox problem, and the partial likelihood of the rows that one fit learns from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from statlearn.base.arrays import Index, Mask, Matrix, Rows, Vector
from statlearn.models.penalised.solver.problem import NetProblem, ProblemShape
from statlearn.solvers.partial_likelihood import Hazards, PartialLikelihood, Ties
from statlearn.solvers.risk_sets import RiskSets
from statlearn.tables.values import Factor

_SAFE_PREDICTOR = 100  # its exponential is far from overflowing
_DECISIVE_GAP = 60  # between two rows' predictors. The lower row then adds nothing to a sum with the higher.


@dataclass(frozen=True, eq=False)
class CoxProblem(NetProblem):
    """`y` is the status. The baseline takes up any level, so the columns are centred and yet no intercept is fitted."""

    times: Matrix  # as `RiskSets.of` takes them
    strata: Factor | None

    @cached_property
    def shape(self) -> ProblemShape:
        return super().shape._replace(intercept=False)

    def take(self, rows: Rows) -> "CoxProblem":
        taken = super().take(rows)
        assert isinstance(taken, CoxProblem)
        strata = None if self.strata is None else replace(self.strata, codes=self.strata.codes[rows])
        return replace(taken, times=self.times[rows], strata=strata)

    def within_strata(self, x: Matrix) -> Matrix:
        """Rows x columns, less their strata's medians. The likelihood is the same, and its sums keep their digits."""
        if self.strata is None:
            return x
        return x - pd.DataFrame(x).groupby(self.strata.codes).transform("median").to_numpy()


def _with_short_gaps(eta: Vector) -> Vector:
    """Predictors about their median, with outliers drawn in as far as changes no row's share of a risk set.

    >>> _with_short_gaps(np.array([1001.0, 1e9, 1000.0]))
    array([ 0., 60., -1.])
    """
    order, middle = np.argsort(eta), len(eta) // 2
    gaps = np.minimum(np.diff(eta[order]), _DECISIVE_GAP)
    found = np.zeros(len(eta))
    found[order[middle + 1 :]] = np.cumsum(gaps[middle:])
    found[order[:middle][::-1]] = -np.cumsum(gaps[:middle][::-1])
    return found


@dataclass(frozen=True, eq=False)
class CoxRows:
    """Some of a problem's rows. Its methods take predictors for all the problem's rows."""

    rows: Index  # in the order of the risk sets
    likelihood: PartialLikelihood
    strata: list[str]  # those that the rows have

    @staticmethod
    def of(problem: CoxProblem, used: Mask | bool = True, ties: Ties = "efron") -> "CoxRows":
        rows, codes, labels = np.flatnonzero(used & (problem.prior_weights() > 0)), None, []
        if problem.strata is not None:
            present, codes = np.unique(problem.strata.codes[rows], return_inverse=True)
            labels = [problem.strata.levels[code] for code in present]
        sets = RiskSets.of(problem.times[rows], codes)
        rows = rows[sets.order]
        weights = None if problem.weights is None else problem.weights[rows]
        return CoxRows(rows, PartialLikelihood(sets, weights, ties), labels)

    @cached_property
    def weight(self) -> float:
        weights = self.likelihood.weights
        return float(len(self.rows) if weights is None else weights.sum())

    @cached_property
    def saturated(self) -> float:
        """The log likelihood if each time's events were all the risk there."""
        slots = self.likelihood.event_slots
        weights, counts = self.likelihood.slot_weights[slots], self.likelihood.counts[slots]
        if self.likelihood.ties == "breslow":
            return -float(weights @ np.log(weights))
        return -float(weights @ (np.log(weights / counts) + special.gammaln(counts + 1) / counts))

    @np.errstate(all="ignore")
    def at(self, eta: Vector, x: Matrix | None = None) -> tuple[Hazards, float]:
        """The risk sets' sums, and the deviance. `x` has only these rows, in their order."""
        own = eta.take(self.rows)
        if np.abs(own).max() < _SAFE_PREDICTOR:
            hazards = self.likelihood.at(own, x)
            loglik = hazards.plain_loglik
        else:  # across a decisive gap, the log likelihood goes on in a straight line
            hazards = self.likelihood.at(_with_short_gaps(own), x)
            beyond = own - own[np.abs(hazards.eta).argmin()] - hazards.eta
            loglik = hazards.plain_loglik + (self.likelihood.deaths - hazards.expected) @ beyond
        return hazards, 2 * (self.saturated - loglik) if np.isfinite(loglik) else np.inf

    def residuals(self, eta: Vector, out: Vector) -> float:
        """Write these rows' martingale residuals to `out`, and give the deviance, both per unit of weight."""
        hazards, deviance = self.at(eta)
        out[self.rows] = (self.likelihood.deaths - hazards.expected) / self.weight
        return deviance / self.weight
