"""The loss of each fit as a quadratic about its current coefficients, kept in the form that suits the data's shape.

Coefficients here are those of the columns less `centre`, class after class.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from statlearn.arrays import Index, Mask, Matrix, Vector
from statlearn.design import Design, Numeric, Working
from statlearn.solvers.net.descent import add_predictor, admit
from statlearn.solvers.net.problem import LIKELIHOODS, Fits, NetProblem
from statlearn.threads import spans, thread_map

_NONE = np.empty((0, 0))
# No row's predictor may move further than this before the Hessian is renewed, which keeps it right within a factor of e.
_MOST_DRIFT = 1.0
_TILE = 64  # columns. BLAS multiplies small matrices without copying them first, which is twice as quick.


def rough_centre(problem: NetProblem) -> Vector:
    design = problem.design
    centre = design.take(slice(0, None, max(design.n // 500, 1))).dense().mean(axis=0) * problem.intercept
    centre[0] = 0
    return centre


def spreads(centre: Vector, means: Matrix, squares: Matrix) -> Matrix:
    """Standard deviations from the moments of the centred columns. A constant column's is exactly zero."""
    variances = squares - means**2
    return np.sqrt(np.where(variances > 1e-13 * squares + 1e-28 * centre**2, variances, 0))


class Surface:
    is_exact = False  # the loss is the quadratic itself
    screen: "Screen | None" = None  # where slopes are dear, only a working set of them is kept current
    centre: Vector
    spreads: Matrix  # fits x columns
    loss: Vector  # per unit of weight
    saturated: Vector
    state: Matrix

    def quadratic(self, fit: int) -> tuple[Matrix, Matrix, Matrix]:
        raise NotImplementedError

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        """Bring `loss` and `state` to the fits' new coefficients. A `settled` fit's step was too small to bend the model."""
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


def cell_moments(problem: NetProblem, fits: Fits) -> tuple[Vector, Matrix]:
    """A centre for the columns and the response, and each cell's weighted cross-products of them, the response last."""
    design, weights = problem.design, problem.weights
    y = problem.y[0] if problem.offset is None else problem.y[0] - problem.offset
    joint = Design(design.n, (*design.terms, (Numeric(y[None]),)))
    if design.mix is not None:
        from scipy import sparse

        joint = joint.mixed(sparse.block_diag([design.mix, [[1.0]]], "csc"))
    centre = rough_centre(replace(problem, design=joint))
    sizes = np.bincount(fits.cells, minlength=fits.uses.shape[1])
    if len(sizes) > 1:
        order = np.argsort(fits.cells.astype(np.int16), kind="stable")
        joint, weights = joint.take(order), None if weights is None else weights[order]

    def moments(rows: slice) -> Matrix:
        own = None if weights is None else weights[rows]
        sums = joint.take(rows).scan(None, lambda block, _: Working(None if own is None else own[block], None))
        return sums.gram_about(centre)

    ends = np.cumsum(sizes)
    return centre, np.array(thread_map(moments, [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]))


class GaussianGram(Surface):
    """Least squares from cross-products alone."""

    is_exact = True

    def __init__(self, centre: Vector, moments: Matrix, uses: Mask) -> None:
        totals = np.tensordot(uses / (uses @ moments[:, 0, 0])[:, None], moments, 1)
        self.centre, self.level = centre[:-1], centre[-1]
        self.hessians = np.ascontiguousarray(totals[:, :-1, :-1])
        self.spreads = spreads(self.centre, self.hessians[:, 0], self.hessians.diagonal(0, 1, 2))
        self.products, self.squares = totals[:, -1, :-1].copy(), totals[:, -1, -1].copy()
        self.state, self.loss, self.saturated = self.products[:, None].copy(), self.squares / 2, np.zeros(len(uses))

    def quadratic(self, fit: int) -> tuple[Matrix, Matrix, Matrix]:
        return self.hessians[fit], _NONE, _NONE

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        pulls = self.products + self.state[:, 0]
        beyond_level = np.einsum("kj,kj->k", beta[:, 1:], pulls[:, 1:]) + (beta[:, 0] - self.level) * pulls[:, 0]
        self.loss = (self.squares - beyond_level) / 2

    def reset(self, beta: Matrix, fits: Index) -> None:
        for fit in fits:
            self.state[fit, 0] = self.products[fit] - self.hessians[fit] @ np.append(beta[fit, 0] - self.level, beta[fit, 1:])
        super().reset(beta, fits)


class LikelihoodGram(Surface):
    """For tall data. One pass gives all fits' gradients; fits that lie close together share one Hessian."""

    def __init__(self, problem: NetProblem, fits: Fits, centre: Vector, moments: Matrix) -> None:
        self.problem = problem = replace(problem, design=problem.design.compact())
        self.likelihood, self.centre = LIKELIHOODS[problem.family], centre[:-1]
        self.weights = fits.weights(problem.weights)
        totals = fits.uses @ np.stack([moments[:, 0, :-1], moments.diagonal(0, 1, 2)[:, :-1]])
        self.spreads = spreads(self.centre, *(totals / totals[0, :, :1]))
        self.saturated = self.weights @ self.likelihood.saturated(problem.y)
        count, classes, columns = len(fits.uses), len(problem.y), problem.design.p
        self.state, self.loss = np.zeros((count, 1, classes * columns)), np.zeros(count)
        self.at, self.slope_at, self.surprise = (np.zeros((count, classes * columns)) for _ in range(3))
        self.eta = np.zeros((count, classes, problem.design.n), np.float32)
        self.anchors = np.full_like(self.eta, np.inf)  # where each fit's Hessian was taken
        self.hessians, self.extra_passes = [_NONE] * count, 0

    def quadratic(self, fit: int) -> tuple[Matrix, Matrix, Matrix]:
        return self.hessians[fit], _NONE, _NONE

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
        self.loss[near] -= np.einsum("kj,kj->k", beta[near] - self.at[near], self.slope_at[near] + self.state[near, 0]) / 2
        if len(far):
            problem, chosen = self.problem, slice(None) if len(far) == len(beta) else far

            def respond(rows: slice, flat: Matrix) -> Working:
                eta, y, weights = flat.reshape(len(far), len(problem.y), -1), problem.y[:, rows], self.weights[chosen, rows]
                if problem.offset is not None:
                    eta += problem.offset[rows]
                self.eta[chosen, :, rows] = eta
                loss, mu = self.likelihood.evaluate(eta, y)
                residuals = np.subtract(y, mu, out=mu)
                residuals *= weights[:, None]
                return Working(None, residuals.reshape(flat.shape), np.einsum("ki,ki->k", loss, weights))

            sums = problem.design.scan(self._uncentred(beta[far]), respond, gram=False)
            slopes = sums.score_about(self.centre).reshape(len(far), -1)
            anticipated = np.isnan(self.slope_at[far, :1])
            self.surprise[far] = np.where(anticipated, self.surprise[far] + slopes - self.state[far, 0], self.surprise[far])
            self.loss[far], self.state[far, 0] = sums.total, slopes
        self.at[fits], self.slope_at[fits] = beta[fits], self.state[fits, 0]

    def _hessian(self, beta: Vector, weights: Vector) -> Matrix:
        problem, design = self.problem, self.problem.design
        eta = design.dot(self._uncentred(beta).T).T
        mu = self.likelihood.means(eta if problem.offset is None else eta + problem.offset)

        def gram(row_weights: Vector) -> Matrix:
            return design.scan(None, lambda rows, _: Working(row_weights[rows], None)).gram_about(self.centre)

        if len(mu) == 1:
            return np.ascontiguousarray(gram(weights * self.likelihood.variance(mu[0])))
        hessian = np.zeros((len(mu), design.p, len(mu), design.p))
        for first in range(len(mu)):
            for second in range(first):
                block = gram(weights * mu[first] * mu[second])
                hessian[first, :, second] = hessian[second, :, first] = -block
                hessian[first, :, first] += block
                hessian[second, :, second] += block
        return hessian.reshape(beta.size, beta.size)

    def _distances(self, fits: Index, others: Sequence[Matrix]) -> Vector:
        return np.array([np.abs(self.eta[fit] - other).max() for fit, other in zip(fits, others, strict=True)])

    def renew(self, beta: Matrix, fits: Index, attempt: int) -> Sequence[int]:
        if attempt >= 3:  # something peculiar to these fits' own rows is slowing them
            for fit in fits:
                self.hessians[fit], self.anchors[fit] = self._hessian(beta[fit], self.weights[fit]), self.eta[fit]
            self.surprise[fits] = 0
            return fits.tolist()
        self.extra_passes += attempt > 0
        overdue = self.extra_passes > 2 + beta.shape[1] / (10 * len(beta))
        stale = fits if overdue else fits[~(self._distances(fits, [self.anchors[fit] for fit in fits]) <= _MOST_DRIFT)]
        renewed: list[int] = []
        prior = self.problem.weights if self.problem.weights is not None else np.ones(self.problem.design.n)
        while len(stale):
            source, others = stale[0], np.setdiff1d(np.arange(len(beta)), renewed)
            near = others[self._distances(others, [self.eta[source]] * len(others)) <= _MOST_DRIFT / 2]
            near = np.union1d(near, [source])
            hessian = self._hessian(beta[source], prior / prior.sum() if len(near) > 1 else self.weights[source])
            for fit in near:
                self.hessians[fit] = hessian
            self.anchors[near], self.surprise[near], self.extra_passes = self.eta[source], 0, 0
            stale, renewed = np.setdiff1d(stale, near), renewed + near.tolist()
        return renewed


class CentredColumns:
    """The design as one matrix, with a float32 copy in tiles for screening, and each fit's standard deviations."""

    def __init__(self, problem: NetProblem, weights: Matrix) -> None:
        columns = problem.design.dense().T
        self.values = columns if columns.flags.writeable and columns.flags.c_contiguous else np.array(columns, order="C")
        self.rough = np.empty((-(-len(columns) // _TILE), columns.shape[1], _TILE), np.float32)
        self.centre, self.lengths, self.spreads = np.zeros(len(columns)), np.ones(len(columns)), np.empty((len(weights), len(columns)))

        def prepare(part: slice) -> None:
            block, centre = self.values[part], self.centre[part]
            centre[:] = block.mean(axis=1) * problem.intercept
            centre[: part.start == 0] = 0
            block -= centre[:, None]
            squares = block**2
            self.spreads[:, part] = spreads(centre, weights @ block.T, weights @ squares.T)
            self.lengths[part] = np.maximum(np.sqrt(squares.sum(axis=1)), 1e-300)
            units = np.zeros((-(-len(block) // _TILE) * _TILE, block.shape[1]), np.float32)
            np.divide(block, self.lengths[part, None], out=units[: len(block)])
            self.rough[part.start // _TILE : -(-part.stop // _TILE)] = units.reshape(-1, _TILE, block.shape[1]).transpose(0, 2, 1)

        thread_map(prepare, spans(len(columns), _TILE * max(2000 // columns.shape[1], 1)))


class Screen:
    """Every column's cosine with each fit's residuals, in single precision: enough to tell which may enter."""

    def __init__(self, columns: CentredColumns, fits: int, classes: int) -> None:
        self.tiles, self.lengths = columns.rough, np.tile(columns.lengths, classes)
        self.cosines, self.sizes = np.zeros((fits, len(self.lengths)), np.float32), np.ones(fits)

    def update(self, state: Matrix, fits: Index) -> None:
        residuals = state[fits]
        self.sizes[fits] = np.maximum(np.sqrt(np.einsum("kci,kci->k", residuals, residuals)), 1e-300)
        directions = (residuals / self.sizes[fits, None, None]).astype(np.float32).reshape(-1, state.shape[2])
        products = np.empty((len(directions), len(self.tiles), _TILE), np.float32)
        np.matmul(directions, self.tiles, out=products.transpose(1, 0, 2))
        self.cosines[fits] = products.reshape(len(directions), -1)[:, : len(self.lengths) // state.shape[1]].reshape(len(fits), -1)

    def admit(self, fit: int, beta: Vector, starts: Index, lasso: Vector, cut: float, allowed: Mask, working: Mask, anew: bool) -> int:
        return admit(self.cosines[fit], self.lengths, beta, starts, lasso, cut / self.sizes[fit], allowed, working, anew)


class RowSurface(Surface):
    """For data that is not tall: the residuals are kept, and each slope is a product with them."""

    def __init__(self, problem: NetProblem, columns: CentredColumns, weights: Matrix, fits: slice) -> None:
        self.problem, self.likelihood, self.columns = problem, LIKELIHOODS[problem.family], columns
        self.centre, self.spreads, self.weights = columns.centre, columns.spreads[fits], weights[fits]
        self.is_exact, self.screen = problem.family == "gaussian", Screen(columns, len(self.weights), len(problem.y))
        self.saturated, self.loss = self.weights @ self.likelihood.saturated(problem.y), np.zeros(len(self.weights))
        self.state, self.curvature, self.shares = (np.zeros((len(self.weights), *problem.y.shape)) for _ in range(3))

    def quadratic(self, fit: int) -> tuple[Matrix, Matrix, Matrix]:
        return self.columns.values, self.curvature[fit], self.shares[fit] if len(self.problem.y) > 1 else _NONE

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        problem, weights = self.problem, self.weights[fits]
        eta = np.zeros((len(fits), *problem.y.shape))
        for place, fit in enumerate(fits):
            add_predictor(self.columns.values, beta[fit].reshape(len(problem.y), -1), eta[place])
        loss, mu = self.likelihood.evaluate(eta if problem.offset is None else eta + problem.offset, problem.y)
        self.loss[fits], self.state[fits] = np.einsum("ki,ki->k", loss, weights), (problem.y - mu) * weights[:, None]
        self.curvature[fits], self.shares[fits] = self.likelihood.variance(mu) * weights[:, None], mu

    def renew(self, beta: Matrix, fits: Index, attempt: int) -> Sequence[int]:
        return () if self.is_exact else fits.tolist()

    def gradient(self) -> Matrix:
        return (self.state.reshape(-1, self.problem.design.n) @ self.columns.values.T).reshape(len(self.state), -1)
