"""The quadratic model of a likelihood on tall data, where a pass over the rows serves all the fits at once."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.threads import spans
from statlearn.design import Sums, Working
from statlearn.models.penalised.solver.likelihood import class_contrast_gram, likelihood_of
from statlearn.models.penalised.solver.problem import CellTotals, Fits, NetProblem
from statlearn.models.penalised.solver.quadratic_models import QuadraticModel
from statlearn.models.penalised.solver.spreads import column_moments, off_centre, spreads

# How far a row's predictor may move before the Hessian is renewed, which keeps it right within a factor of e.
_MOST_DRIFT = 1.0
_ATTEMPTS_WITH_A_SHARED_HESSIAN = 3
_LEAST_CURVATURE_SHARE = 0.02
_LEAST_MEAN_SHARE = 0.5
_ALIASED = 1e-10  # of the diagonal, for directions in which no row varies
_PREDICTORS_AT_ONCE = 100_000  # fewer would stay in the cache, but threads would then wait more for the GIL


def likelihood_sums(
    problem: NetProblem, coefficients: Matrix, weigh: Callable[[slice], Matrix], keep: Callable[..., None] | None = None
) -> Sums:
    """Several fits' negative gradients and losses in one pass. `keep` is given each block's rows and predictors."""
    likelihood = likelihood_of(problem.family)

    def respond(rows: slice, flat: Matrix) -> Working:
        eta = flat.reshape(-1, len(problem.y), flat.shape[-1])
        y, weights = problem.y[:, rows], weigh(rows)
        if problem.offset is not None:
            eta += problem.offset[rows]
        if keep is not None:
            keep(rows, eta)
        totals = np.empty(len(eta))
        for some in spans(len(eta), max(_PREDICTORS_AT_ONCE // y.size, 1)):
            losses, mu = likelihood.evaluate(eta[some], y)
            totals[some] = np.vecdot(losses, weights[some])
            np.multiply(likelihood.residuals(eta[some], y, mu), weights[some, None], out=eta[some])
        return Working(None, eta.reshape(flat.shape), totals)  # it now holds the weighted residuals

    return problem.design.scan(coefficients, respond, gram=False)


def likelihood_hessian(problem: NetProblem, coefficients: Matrix, weights: Vector, centre: Vector) -> Matrix:
    likelihood = likelihood_of(problem.family)
    eta = problem.predictor(coefficients)
    mu = likelihood.evaluate(eta, problem.y)[1]

    def gram(row_weights: Vector) -> Matrix:
        return problem.design.scan(None, lambda rows, _: Working(row_weights[rows], None)).gram_about(centre)

    if len(mu) == 1:
        return gram(weights * likelihood.curvature(eta, problem.y, mu)[0])
    return class_contrast_gram(len(mu), lambda first, second: gram(weights * mu[first] * mu[second]))


def _resemble_the_whole(uses: Mask, moments: Matrix, totals: CellTotals, varies: Mask) -> Mask:
    """Which fits have nearly the curvature of all the rows, in every direction that they can move in.

    One that holds out an outlier has not, and the outlier's curvature would hold its coefficient still.
    """
    grams = moments[:, :-1, :-1]
    whole = grams.sum(axis=0)
    overall = totals.y.sum(axis=0) / totals.weights.sum()
    # A count's curvature is its mean, so one huge count may have most of it.
    resembles = (totals.for_fits(uses).y_means > _LEAST_MEAN_SHARE * overall).all(axis=1)
    for fit in np.flatnonzero(resembles & ~uses.all(axis=1)):
        own = np.tensordot(uses[fit] * (totals.weights.sum() / (uses[fit] @ totals.weights)), grams, 1)
        excess = own - _LEAST_CURVATURE_SHARE * whole + np.diag(_ALIASED * own.diagonal())
        moving = np.append(0, np.flatnonzero(varies[fit]))
        try:
            np.linalg.cholesky(excess[np.ix_(moving, moving)])
        except np.linalg.LinAlgError:
            resembles[fit] = False
    return resembles


class LikelihoodGram(QuadraticModel):
    """Fits that lie close together, and whose rows resemble the whole data, share one Hessian over all the rows.

    `positions` show how far each fit's predictors have moved, and are fits x classes x anything.
    """

    def __init__(self, uses: Mask, centre: Vector, moments: Matrix, totals: CellTotals, positions: Matrix) -> None:
        self.centre = centre[:-1]
        means, squares = (values[:, :-1] for values in column_moments(moments, uses))
        self.spreads = spreads(self.centre, means, squares)
        self.off_centre = off_centre(means, squares)
        self.may_share = _resemble_the_whole(uses, moments, totals, self.spreads > 0)
        self.saturated = totals.for_fits(uses).saturated
        self.positions = positions
        self.anchors = np.full_like(positions, np.inf)  # where each fit's Hessian was taken
        count, size = len(uses), positions.shape[1] * len(self.centre)
        self.deviance = np.zeros(count)
        self.state = np.zeros((count, 1, size))
        self.hessians = np.empty((count, size, size))
        self.last_beta = np.zeros((count, size))
        self.last_state = np.zeros((count, size))
        self.last_error = np.zeros((count, size))  # of the model's gradient, after the first step at a lambda
        self.extra_passes = 0

    def _pass(self, beta: Matrix, fits: Index) -> Sums:
        """The fits' sums over their rows at `beta`, which has a row for each of them. It also updates `positions`."""
        raise NotImplementedError

    def _hessian(self, beta: Vector, fit: int | None) -> Matrix:
        """Over one fit's rows, or over all."""
        raise NotImplementedError

    def _distances(self, fits: Index, others: Sequence[Matrix]) -> Vector:
        """How far any row's predictor lies from another position, for each fit."""
        raise NotImplementedError

    def _uncentred(self, beta: Matrix) -> Matrix:
        coefficients = beta.reshape(-1, len(self.centre)).copy()
        coefficients[:, 0] -= coefficients @ self.centre
        return coefficients

    def anticipate(self, fits: Index) -> None:
        # The model errs in much the same way at each step, so the last error corrects the next.
        self.state[fits, 0] += self.last_error[fits]
        self.last_state[fits] = np.nan

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        near, far = fits[settled], fits[~settled]
        steps = beta[near] - self.last_beta[near]
        self.deviance[near] -= np.vecdot(steps, self.last_state[near] + self.state[near, 0])
        if len(far):
            sums = self._pass(beta[far], far)
            scores = sums.score_about(self.centre).reshape(len(far), -1)
            was_anticipated = np.isnan(self.last_state[far, :1])
            self.last_error[far] += np.where(was_anticipated, scores - self.state[far, 0], 0)
            self.deviance[far] = 2 * (sums.total - self.saturated[far])
            self.state[far, 0] = scores
        self.last_beta[fits] = beta[fits]
        self.last_state[fits] = self.state[fits, 0]

    def _take_hessians(self, beta: Matrix, source: int, fits: Index) -> None:
        self.hessians[fits] = self._hessian(beta[source], None if len(fits) > 1 else source)
        self.anchors[fits] = self.positions[source]
        self.last_error[fits] = 0

    def _stale(self, fits: Index) -> Index:
        count, size = self.last_beta.shape
        passes_per_hessian = 2 + size / (10 * count)
        if self.extra_passes > passes_per_hessian:
            return fits
        return fits[~(self._distances(fits, [self.anchors[fit] for fit in fits]) <= _MOST_DRIFT)]

    def renew(self, beta: Matrix, fits: Index, attempt: int) -> Sequence[int]:
        if attempt >= _ATTEMPTS_WITH_A_SHARED_HESSIAN:
            for fit in fits:
                self._take_hessians(beta, fit, np.array([fit]))
            return fits.tolist()
        self.extra_passes += attempt > 0
        stale = self._stale(fits)
        renewed: list[int] = []
        while len(stale):
            source = stale[0]
            near = np.array([source])
            if self.may_share[source]:
                others = np.setdiff1d(np.flatnonzero(self.may_share), renewed)
                is_near = self._distances(others, [self.positions[source]] * len(others)) <= _MOST_DRIFT / 2
                near = np.union1d(others[is_near], near)
            self._take_hessians(beta, source, near)
            self.extra_passes = 0
            stale = np.setdiff1d(stale, near)
            renewed += near.tolist()
        return renewed


class InMemoryGram(LikelihoodGram):
    """A fit's position is its predictors."""

    def __init__(self, problem: NetProblem, fits: Fits, centre: Vector, moments: Matrix, totals: CellTotals) -> None:
        self.problem = replace(problem, design=problem.design.compact())
        self.weights = fits.weights(problem.weights)
        super().__init__(fits.uses, centre, moments, totals, np.zeros((len(fits.uses), *problem.y.shape), np.float32))

    def _pass(self, beta: Matrix, fits: Index) -> Sums:
        chosen = slice(None) if len(fits) == len(self.weights) else fits

        def keep(rows: slice, eta: Matrix) -> None:
            self.positions[chosen, :, rows] = eta

        return likelihood_sums(self.problem, self._uncentred(beta), lambda rows: self.weights[chosen, rows], keep)

    def _hessian(self, beta: Vector, fit: int | None) -> Matrix:
        prior = self.problem.prior_weights()
        weights = prior / prior.sum() if fit is None else self.weights[fit]
        return likelihood_hessian(self.problem, self._uncentred(beta), weights, self.centre)

    def _distances(self, fits: Index, others: Sequence[Matrix]) -> Vector:
        return np.array([np.abs(self.positions[fit] - other).max() for fit, other in zip(fits, others, strict=True)])
