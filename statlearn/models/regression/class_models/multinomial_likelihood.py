"""The multinomial likelihood. Its parameters are each later class's coefficients on the orthonormalised columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import blas

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.threads import spans
from statlearn.design import Design, Working
from statlearn.solvers.r_factor import RFactor

_BLOCK_CELLS = 500_000
_LEAST_BLOCK_ROWS = 256
_LEAST_LOG_ODDS = -200  # smaller probabilities would give subnormal products, which are slow


def class_probabilities(eta: Matrix) -> Matrix:
    """Classes x rows, from the log odds of each class after the first."""
    return special.softmax(_with_reference(eta), axis=0)


def _with_reference(eta: Matrix) -> Matrix:
    return np.vstack([np.zeros(eta.shape[1]), eta])


def _residuals(probabilities: Matrix, codes: Index) -> Matrix:
    """Each later class's indicator less its probability."""
    residuals = -probabilities
    residuals[codes, np.arange(len(codes))] += 1
    return residuals[1:]


@dataclass(frozen=True, eq=False)
class Multinomial:
    design: Design
    codes: Index
    classes: int
    weights: Vector
    r_factor: RFactor

    def start(self) -> Vector:
        """The fit with only an intercept."""
        theta = np.zeros((self.classes - 1, self.r_factor.rank))
        if self.design.intercept:
            totals = np.maximum(np.bincount(self.codes, self.weights, self.classes), np.finfo(float).tiny)
            theta[:, 0] = (np.log(totals[1:]) - np.log(totals[0])) * self.r_factor.factor[0, 0]
        return theta.ravel()

    def to_estimates(self, theta: Matrix) -> Matrix:
        """The coefficients of the design's own columns, for a vector or for each column of a matrix."""
        by_class = theta.reshape(self.classes - 1, self.r_factor.rank, 1 if theta.ndim == 1 else theta.shape[1])
        return (self.r_factor.root @ by_class).reshape((self.classes - 1) * self.design.p, *theta.shape[1:])

    def from_estimates(self, estimates: Vector) -> Vector:
        return (self._by_class(estimates) @ self.r_factor.factor.T).ravel()

    def made_admissible(self, theta: Vector, start: Vector, held: Index) -> Vector:
        return theta

    def evaluate(self, theta: Vector) -> tuple[float, Callable[[], tuple[Vector, Matrix]]]:
        """The deviance, and a function that gives the gradient and the upper triangle of the information."""
        probabilities = np.empty((self.classes, self.design.n))

        def respond(rows: slice, eta: Matrix) -> Working:
            codes, weights = self.codes[rows], self.weights[rows]
            log_odds = _with_reference(eta)
            log_odds -= log_odds.max(axis=0)
            odds = np.exp(np.maximum(log_odds, _LEAST_LOG_ODDS))
            totals = odds.sum(axis=0)
            np.divide(odds, totals, out=probabilities[:, rows])
            loglik = weights @ (log_odds[codes, np.arange(len(codes))] - np.log(totals))
            return Working(None, weights * _residuals(probabilities[:, rows], codes), -2 * loglik)

        sums = self.design.scan(self._by_class(self.to_estimates(theta)), respond, gram=False)
        return float(sums.total), lambda: (self.r_factor.effects(sums.score).ravel(), self.information(probabilities))

    def information(self, probabilities: Matrix) -> Matrix:
        # Multiplying out a large design costs more than a few passes over its factor codes.
        if self.design.is_small or self.classes > self.design.p:
            return self.information_by_blocks(probabilities[1:])
        return self.information_by_pairs(probabilities[1:])

    def information_by_blocks(self, probabilities: Matrix) -> Matrix:
        """One symmetric product for each block of rows covers every pair of classes."""
        others, rank = len(probabilities), self.r_factor.rank
        size = others * rank
        information = np.zeros((size, size), order="F")
        if not size:
            return information
        within = np.zeros((size, rank))
        for rows in spans(self.design.n, max(_BLOCK_CELLS // size, _LEAST_BLOCK_ROWS)):
            columns = self.r_factor.root.T @ self.design.dense(rows).T * np.sqrt(self.weights[rows])
            shares = probabilities[:, None, rows]
            products = shares * columns
            information = blas.dsyrk(-1.0, products.reshape(size, -1).T, 1.0, information, trans=1, overwrite_c=1)
            products *= 1 - shares
            within += products.reshape(size, -1) @ columns.T
        for own in spans(size, rank):
            information[own, own] = within[own]
        return information

    def information_by_pairs(self, probabilities: Matrix) -> Matrix:
        """One pass over the rows for each pair of classes."""
        others, rank = len(probabilities), self.r_factor.rank
        information = np.zeros((others, rank, others, rank))
        for a, own in enumerate(probabilities):
            weighted = self.weights * own
            information[a, :, a] = self.r_factor.orthonormal_gram(self.design, weighted * (1 - own))
            for b in range(a + 1, others):
                information[a, :, b] = -self.r_factor.orthonormal_gram(self.design, weighted * probabilities[b])
        return information.reshape(others * rank, others * rank)

    def row_information(self, theta: Vector) -> Vector:
        """How much each row tells about its predictors."""
        probabilities = class_probabilities(self._predictors(theta))
        return self.weights * (probabilities * (1 - probabilities)).sum(axis=0)

    def margins(self, direction: Vector) -> Matrix:
        """How much a direction favours each row's own class over each rival."""
        moves = _with_reference(self._predictors(direction))
        return moves[self.codes, np.arange(len(self.codes))] - moves

    def rival_chances(self, theta: Vector) -> Matrix:
        """The probability of the rival in each margin."""
        return class_probabilities(self._predictors(theta))

    def scores(self, estimates: Vector) -> Matrix:
        """Each row's weighted gradient of the log likelihood in the estimates."""
        columns = self.design.dense()
        probabilities = class_probabilities(self._by_class(estimates) @ columns.T)
        residuals = self.weights * _residuals(probabilities, self.codes)
        return (residuals.T[:, :, None] * columns[:, None]).reshape(len(columns), len(estimates))

    def _by_class(self, estimates: Vector) -> Matrix:
        return estimates.reshape(self.classes - 1, self.design.p)

    def _predictors(self, theta: Vector) -> Matrix:
        return self.design.dot(self._by_class(self.to_estimates(theta)).T).T
