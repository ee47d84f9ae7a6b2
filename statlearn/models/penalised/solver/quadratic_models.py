"""The loss of each fit as a quadratic about its current coefficients, kept in the form that suits the data's shape.

Coefficients here are those of the columns less `centre`, class after class.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.design import Sums, Working
from statlearn.models.penalised.solver.active_set import CentredColumns, Screen, predictors
from statlearn.models.penalised.solver.problem import LIKELIHOODS, Fits, NetProblem, off_centre, spreads

# How far a row's predictor may move before the Hessian is renewed, which keeps it right within a factor of e.
_MOST_DRIFT = 1.0

Note = Callable[[slice, Matrix], None]


class Surface:
    is_exact = False  # the loss is the quadratic itself
    screen: Screen | None = None  # where slopes are dear, only a working set of them is kept current
    centre: Vector
    spreads: Matrix  # fits x columns
    off_centre: Mask  # likewise
    loss: Vector  # per unit of weight
    saturated: Vector
    state: Matrix
    hessians: Matrix

    def _learn_spreads(self, means: Matrix, squares: Matrix) -> None:
        self.spreads, self.off_centre = spreads(self.centre, means, squares), off_centre(means, squares)

    def quadratic(self) -> tuple[Matrix, Matrix, Matrix]:
        """Each fit's vectors, weights and shares, as `descend` takes them."""
        none = np.empty((len(self.state), 0, 0))
        return self.hessians, none, none

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        """Bring `loss` and `state` to the fits' new coefficients.

        A `settled` fit's step was too small to bend the model.
        """
        raise NotImplementedError

    def reset(self, beta: Matrix, fits: Index) -> None:
        """The same, for coefficients that did not come from descending on the model."""
        self.move(beta, fits, np.zeros(len(fits), bool))

    def renew(self, beta: Matrix, fits: Index, attempt: int) -> Sequence[int]:
        """Update the curvature where that is due, and say for which fits."""
        return ()

    def anticipate(self, fits: Index) -> None:
        """Prepare for a step as long as the last one along the path."""

    def gradient(self) -> Matrix:
        """The negative gradient."""
        return self.state[:, 0]


def column_moments(moments: Matrix, uses: Mask) -> Matrix:
    """From the cells' cross-products, each fit's means of the centred columns, and then of their squares."""
    totals = uses @ np.stack([moments[:, 0, :-1], moments.diagonal(0, 1, 2)[:, :-1]])
    return totals / totals[0, :, :1]


class GaussianGram(Surface):
    """Least squares from cross-products alone."""

    is_exact = True

    def __init__(self, centre: Vector, moments: Matrix, uses: Mask) -> None:
        totals = np.tensordot(uses / (uses @ moments[:, 0, 0])[:, None], moments, 1)
        self.centre, self.level = centre[:-1], centre[-1]
        self.hessians = np.ascontiguousarray(totals[:, :-1, :-1])
        self._learn_spreads(self.hessians[:, 0], self.hessians.diagonal(0, 1, 2))
        self.products, self.squares = totals[:, -1, :-1].copy(), totals[:, -1, -1].copy()
        self.state, self.loss, self.saturated = self.products[:, None].copy(), self.squares / 2, np.zeros(len(uses))

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        pulls = self.products + self.state[:, 0]
        beyond_level = np.einsum("kj,kj->k", beta[:, 1:], pulls[:, 1:]) + (beta[:, 0] - self.level) * pulls[:, 0]
        self.loss = (self.squares - beyond_level) / 2

    def reset(self, beta: Matrix, fits: Index) -> None:
        for fit in fits:
            self.state[fit, 0] = self.products[fit] - self.hessians[fit] @ np.append(
                beta[fit, 0] - self.level, beta[fit, 1:]
            )
        super().reset(beta, fits)


def likelihood_sums(
    problem: NetProblem, coefficients: Matrix, weigh: Callable[[slice], Matrix], note: Note | None = None
) -> Sums:
    """Several fits' gradients and losses in one pass. `note` is shown each block's predictors."""

    def respond(rows: slice, flat: Matrix) -> Working:
        eta, y, own = flat.reshape(-1, len(problem.y), flat.shape[-1]), problem.y[:, rows], weigh(rows)
        if problem.offset is not None:
            eta += problem.offset[rows]
        if note is not None:
            note(rows, eta)
        loss, mu = LIKELIHOODS[problem.family].evaluate(eta, y)
        residuals = np.subtract(y, mu, out=mu)
        residuals *= own[:, None]
        return Working(None, residuals.reshape(flat.shape), np.einsum("ki,ki->k", loss, own))

    return problem.design.scan(coefficients, respond, gram=False)


def likelihood_hessian(problem: NetProblem, coefficients: Matrix, weights: Vector, centre: Vector) -> Matrix:
    design, likelihood = problem.design, LIKELIHOODS[problem.family]
    eta = design.dot(coefficients.T).T
    mu = likelihood.means(eta if problem.offset is None else eta + problem.offset)

    def gram(row_weights: Vector) -> Matrix:
        return design.scan(None, lambda rows, _: Working(row_weights[rows], None)).gram_about(centre)

    if len(mu) == 1:
        return gram(weights * likelihood.variance(mu[0]))
    hessian = np.zeros((len(mu), design.p, len(mu), design.p))
    for first in range(len(mu)):
        for second in range(first):
            block = gram(weights * mu[first] * mu[second])
            hessian[first, :, second] = hessian[second, :, first] = -block
            hessian[first, :, first] += block
            hessian[second, :, second] += block
    return hessian.reshape(coefficients.size, coefficients.size)


class LikelihoodGram(Surface):
    """For tall data. One pass gives all fits' gradients; fits that lie close together share one Hessian.

    `eta` has what shows how far each fit's predictors have moved: fits x classes x anything.
    """

    def __init__(self, uses: Mask, centre: Vector, moments: Matrix, eta: Matrix, saturated: Vector) -> None:
        self.centre, self.eta, self.saturated = centre[:-1], eta, saturated
        self._learn_spreads(*column_moments(moments, uses))
        count, size = len(uses), eta.shape[1] * len(self.centre)
        self.state, self.loss = np.zeros((count, 1, size)), np.zeros(count)
        self.at, self.slope_at, self.surprise = (np.zeros((count, size)) for _ in range(3))
        self.anchors = np.full_like(self.eta, np.inf)  # where each fit's Hessian was taken
        self.hessians, self.extra_passes = np.empty((count, size, size)), 0

    def _pass(self, beta: Matrix, fits: Index) -> Sums:
        """The fits' sums over their rows at `beta`, which has a row for each of them. It also updates `eta`."""
        raise NotImplementedError

    def _hessian(self, beta: Vector, fit: int | None) -> Matrix:
        """Over one fit's rows, or over all."""
        raise NotImplementedError

    def anticipate(self, fits: Index) -> None:
        # The model errs in much the same way at each step, so the last error corrects the next.
        self.state[fits, 0] += self.surprise[fits]
        self.slope_at[fits] = np.nan

    def _uncentred(self, beta: Matrix) -> Matrix:
        coefficients = beta.reshape(-1, len(self.centre)).copy()
        coefficients[:, 0] -= coefficients @ self.centre
        return coefficients

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        near, far = fits[settled], fits[~settled]
        self.loss[near] -= (
            np.einsum("kj,kj->k", beta[near] - self.at[near], self.slope_at[near] + self.state[near, 0]) / 2
        )
        if len(far):
            sums = self._pass(beta[far], far)
            slopes = sums.score_about(self.centre).reshape(len(far), -1)
            anticipated = np.isnan(self.slope_at[far, :1])
            self.surprise[far] = np.where(
                anticipated, self.surprise[far] + slopes - self.state[far, 0], self.surprise[far]
            )
            self.loss[far], self.state[far, 0] = sums.total, slopes
        self.at[fits], self.slope_at[fits] = beta[fits], self.state[fits, 0]

    def _distances(self, fits: Index, others: Sequence[Matrix]) -> Vector:
        return np.array([np.abs(self.eta[fit] - other).max() for fit, other in zip(fits, others, strict=True)])

    def renew(self, beta: Matrix, fits: Index, attempt: int) -> Sequence[int]:
        if attempt >= 3:  # something peculiar to these fits' own rows is slowing them
            for fit in fits:
                self.hessians[fit], self.anchors[fit] = self._hessian(beta[fit], fit), self.eta[fit]
            self.surprise[fits] = 0
            return fits.tolist()
        self.extra_passes += attempt > 0
        overdue = self.extra_passes > 2 + beta.shape[1] / (10 * len(beta))
        stale = fits if overdue else fits[~(self._distances(fits, [self.anchors[fit] for fit in fits]) <= _MOST_DRIFT)]
        renewed: list[int] = []
        while len(stale):
            source, others = stale[0], np.setdiff1d(np.arange(len(beta)), renewed)
            near = others[self._distances(others, [self.eta[source]] * len(others)) <= _MOST_DRIFT / 2]
            near = np.union1d(near, [source])
            hessian = self._hessian(beta[source], None if len(near) > 1 else source)
            self.hessians[near] = hessian
            self.anchors[near], self.surprise[near], self.extra_passes = self.eta[source], 0, 0
            stale, renewed = np.setdiff1d(stale, near), renewed + near.tolist()
        return renewed


class HeldLikelihood(LikelihoodGram):
    """With the rows in memory."""

    def __init__(self, problem: NetProblem, fits: Fits, centre: Vector, moments: Matrix) -> None:
        self.problem, self.weights = replace(problem, design=problem.design.compact()), fits.weights(problem.weights)
        eta = np.zeros((len(fits.uses), *problem.y.shape), np.float32)
        saturated = self.weights @ LIKELIHOODS[problem.family].saturated(problem.y)
        super().__init__(fits.uses, centre, moments, eta, saturated)

    def _pass(self, beta: Matrix, fits: Index) -> Sums:
        chosen = slice(None) if len(fits) == len(self.weights) else fits

        def note(rows: slice, eta: Matrix) -> None:
            self.eta[chosen, :, rows] = eta

        return likelihood_sums(self.problem, self._uncentred(beta), lambda rows: self.weights[chosen, rows], note)

    def _hessian(self, beta: Vector, fit: int | None) -> Matrix:
        prior = np.ones(self.problem.design.n) if self.problem.weights is None else self.problem.weights
        weights = prior / prior.sum() if fit is None else self.weights[fit]
        return likelihood_hessian(self.problem, self._uncentred(beta), weights, self.centre)


class RowSurface(Surface):
    """For data that is not tall: the residuals are kept, and each slope is a product with them."""

    def __init__(self, problem: NetProblem, columns: CentredColumns, weights: Matrix, fits: slice) -> None:
        self.problem, self.likelihood, self.columns = problem, LIKELIHOODS[problem.family], columns
        self.centre, self.spreads, self.weights = columns.centre, columns.spreads[fits], weights[fits]
        self.off_centre = columns.off_centre[fits]
        self.is_exact, self.screen = problem.family == "gaussian", Screen(columns, len(self.weights), len(problem.y))
        self.saturated, self.loss = self.weights @ self.likelihood.saturated(problem.y), np.zeros(len(self.weights))
        self.state, self.curvature, self.shares = (np.zeros((len(self.weights), *problem.y.shape)) for _ in range(3))

    def quadratic(self) -> tuple[Matrix, Matrix, Matrix]:
        return (
            self.columns.values[None],
            self.curvature,
            self.shares if len(self.problem.y) > 1 else np.empty((len(self.state), 0, 0)),
        )

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        if self.is_exact:  # descending kept the residuals up to date
            self.loss = (self.state[:, 0] ** 2 / np.maximum(self.weights, 1e-300)).sum(axis=1) / 2
        else:
            self.reset(beta, fits)

    def reset(self, beta: Matrix, fits: Index) -> None:
        problem, weights = self.problem, self.weights[fits]
        eta = np.zeros((len(fits), *problem.y.shape))
        predictors(fits, self.columns.values, beta, eta)
        loss, mu = self.likelihood.evaluate(eta if problem.offset is None else eta + problem.offset, problem.y)
        self.loss[fits], self.state[fits] = np.einsum("ki,ki->k", loss, weights), (problem.y - mu) * weights[:, None]
        self.curvature[fits], self.shares[fits] = self.likelihood.variance(mu) * weights[:, None], mu

    def renew(self, beta: Matrix, fits: Index, attempt: int) -> Sequence[int]:
        return () if self.is_exact else fits.tolist()

    def gradient(self) -> Matrix:
        return (self.state.reshape(-1, self.problem.design.n) @ self.columns.values.T).reshape(len(self.state), -1)
