"""The loss of each fit as a quadratic about its current coefficients, kept in the form that suits the data's shape.

The loss is half the deviance per unit of weight. Coefficients are those of the columns less `centre`, class after
class. The model for tall likelihoods is in likelihood_gram.py, and those for Cox's in cox_models.py.
"""

from collections.abc import Sequence

import numpy as np

from statlearn.base.arrays import ALL, Index, Mask, Matrix, Rows, Vector
from statlearn.models.penalised.solver.active_set import ResidualColumns, Screen
from statlearn.models.penalised.solver.likelihood import likelihood_of
from statlearn.models.penalised.solver.problem import TINY, NetProblem
from statlearn.models.penalised.solver.spreads import off_centre, spreads

_SHORT_STEP = 0.01  # of a predictor. Within it, a row's curvature changes by about that share at most.


class QuadraticModel:
    """By default each fit has a Hessian, and its `state` is the negative gradient."""

    is_exact = False  # the loss is the quadratic itself
    screen: Screen | None = None  # where the gradient is costly, only a working set of it is kept current
    centre: Vector
    spreads: Matrix  # fits x columns
    off_centre: Mask  # likewise
    deviance: Vector  # per unit of weight
    state: Matrix
    hessians: Matrix

    def quadratic(self) -> tuple[Matrix, Matrix, Matrix]:
        """Each fit's vectors, weights and shares, as `descend` takes them."""
        none = np.empty((len(self.state), 0, 0))
        return self.hessians, none, none

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        """Bring `deviance` and `state` to the fits' new coefficients.

        A `settled` fit's step was so small that the quadratic still holds.
        """
        raise NotImplementedError

    def reset(self, beta: Matrix, fits: Index) -> None:
        """The same, for coefficients that did not come from descending on the model."""
        self.move(beta, fits, np.zeros(len(fits), bool))

    def focus(self, working: Mask, starts: Index) -> None:
        """Learn which groups of coefficients may move from now on."""

    def renew(self, beta: Matrix, fits: Index, attempt: int) -> Sequence[int]:
        """Update the curvature where that is due, and say for which fits."""
        return ()

    def anticipate(self, fits: Index) -> None:
        """Prepare for a step as long as the last one along the path."""

    def negative_gradient(self, fits: Rows = ALL) -> Matrix:
        return self.state[fits, 0]

    def mean_curvature(self, fits: Index) -> Vector:
        """That of the first intercept."""
        return self.hessians[fits, 0, 0]

    def hessian(self, fit: int, places: Index) -> Matrix:
        """Among some of a fit's coefficients."""
        return self.hessians[fit][np.ix_(places, places)]

    def shift(self, fit: int, places: Index, step: Vector) -> None:
        """Change `state` as descending by this step would."""
        self.state[fit, 0] -= step @ self.hessians[fit, places]


class GaussianGram(QuadraticModel):
    """Least squares from cross-products alone."""

    is_exact = True

    def __init__(self, centre: Vector, moments: Matrix, uses: Mask) -> None:
        totals = np.tensordot(uses / (uses @ moments[:, 0, 0])[:, None], moments, 1)
        self.centre = centre[:-1]
        self.y_centre = centre[-1]
        self.hessians = np.ascontiguousarray(totals[:, :-1, :-1])
        means, squares = self.hessians[:, 0], self.hessians.diagonal(0, 1, 2)
        self.spreads = spreads(self.centre, means, squares)
        self.off_centre = off_centre(means, squares)
        self.products = totals[:, -1, :-1].copy()
        self.y_squares = totals[:, -1, -1].copy()
        self.state = self.products[:, None].copy()
        self.deviance = self.y_squares.copy()

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        # The residual sum of squares is y'y - beta'(X'y + X'r).
        both = self.products + self.state[:, 0]
        explained = np.einsum("kj,kj->k", beta[:, 1:], both[:, 1:]) + (beta[:, 0] - self.y_centre) * both[:, 0]
        self.deviance = self.y_squares - explained

    def reset(self, beta: Matrix, fits: Index) -> None:
        for fit in fits:
            centred = np.append(beta[fit, 0] - self.y_centre, beta[fit, 1:])
            self.state[fit, 0] = self.products[fit] - self.hessians[fit] @ centred
        super().reset(beta, fits)


class ResidualModel(QuadraticModel):
    """For data that is not tall. `state` holds the weighted residuals, and the gradient is a product with them."""

    def __init__(self, problem: NetProblem, columns: ResidualColumns, weights: Matrix, fits: slice) -> None:
        self.problem = problem
        self.likelihood = likelihood_of(problem.family)
        self.is_exact = problem.family == "gaussian"
        self.columns = columns.values
        self.add_predictors = columns.add_predictors
        self.centre = columns.centre
        self.spreads = columns.spreads[fits]
        self.off_centre = columns.off_centre[fits]
        self.weights = weights[fits]
        self.saturated = self.weights @ self.likelihood.saturated(problem.y)
        count, classes = len(self.weights), len(problem.y)
        self.screen = Screen(columns, count, classes)
        self.deviance = np.zeros(count)
        self.state = np.zeros((count, *problem.y.shape))
        self.last_state = np.zeros_like(self.state)  # where the quadratic was taken
        self.curvature = np.zeros_like(self.state)
        self.is_renewed = np.zeros(count, bool)
        self.probabilities = np.zeros_like(self.state) if classes > 1 else np.empty((count, 0, 0))

    def quadratic(self) -> tuple[Matrix, Matrix, Matrix]:
        return self.columns[None], self.curvature, self.probabilities

    def move(self, beta: Matrix, fits: Index, settled: Mask) -> None:
        if self.is_exact:  # descending kept the residuals up to date
            self.deviance = (self.state[:, 0] ** 2 / np.maximum(self.weights, TINY)).sum(axis=1)
            return
        stale = [fit for fit, is_near in zip(fits, settled, strict=True) if not (is_near and self._still_holds(fit))]
        if stale:
            self.reset(beta, np.array(stale))

    def _still_holds(self, fit: int) -> bool:
        """Whether no row's predictor has moved far from where the quadratic was taken. If so, update the deviance."""
        if self.probabilities.size:
            return False
        before, now = self.last_state[fit, 0], self.state[fit, 0]
        rises = (before - now) / np.maximum(self.curvature[fit, 0], TINY)
        if not np.abs(rises).max() < _SHORT_STEP:
            return False
        self.deviance[fit] -= rises @ (before + now)
        return True

    def reset(self, beta: Matrix, fits: Index) -> None:
        problem = self.problem
        chosen = slice(None) if len(fits) == len(self.weights) else fits
        weights = self.weights[chosen, None]
        eta = np.zeros((len(fits), *problem.y.shape))
        self.add_predictors(fits, beta, eta)
        if problem.offset is not None:
            eta += problem.offset
        losses, mu = self.likelihood.evaluate(eta, problem.y)
        self.deviance[chosen] = 2 * (np.vecdot(losses, weights[:, 0]) - self.saturated[chosen])
        self.state[chosen] = self.likelihood.residuals(eta, problem.y, mu) * weights
        self.last_state[chosen], self.is_renewed[chosen] = self.state[chosen], True
        self.curvature[chosen] = self.likelihood.curvature(eta, problem.y, mu) * weights
        if self.probabilities.size:
            self.probabilities[chosen] = mu

    def renew(self, beta: Matrix, fits: Index, attempt: int) -> Sequence[int]:
        renewed = fits[self.is_renewed[fits]]
        self.is_renewed[renewed] = False
        return renewed.tolist()

    def negative_gradient(self, fits: Rows = ALL) -> Matrix:
        residuals = self.state[fits]
        return (residuals.reshape(-1, residuals.shape[-1]) @ self.columns.T).reshape(len(residuals), -1)

    def mean_curvature(self, fits: Index) -> Vector:
        return self.curvature[fits, 0].sum(axis=1)

    def hessian(self, fit: int, places: Index) -> Matrix:
        classes, columns = np.divmod(places, len(self.columns))
        values = self.columns[columns]
        weighted = values * self.curvature[fit, classes]
        hessian = weighted @ values.T * (classes[:, None] == classes)
        if self.probabilities.size:
            hessian -= weighted @ (values * self.probabilities[fit, classes]).T
        return hessian

    def shift(self, fit: int, places: Index, step: Vector) -> None:
        classes, columns = np.divmod(places, len(self.columns))
        by_class = step * (classes == np.arange(len(self.problem.y))[:, None])
        self.state[fit] -= self.fall_of_residuals(fit, by_class @ self.columns[columns])

    def fall_of_residuals(self, fit: int, rise: Matrix) -> Matrix:
        """For a `rise` of the predictors, classes x rows."""
        fall = rise * self.curvature[fit]
        return fall - fall.sum(axis=0) * self.probabilities[fit] if self.probabilities.size else fall
