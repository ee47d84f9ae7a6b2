"""The triangular factor of X' W X, with aliased columns set aside by R's rule: the earlier column stays."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import lapack

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.threads import spans, thread_map
from statlearn.design import Design, Sums, Working

# A Gram matrix cannot tell a pivot below this from zero.
_GRAM_PIVOT = 1e-10
# Bounds on the summed variance inflation, which is about the factor by which the Gram route magnifies rounding.
# The dearer QR would be, the more is accepted.
_INFLATION_SMALL, _INFLATION_TALL, _INFLATION_HUGE = 1e5, 1e7, 1e11
_HUGE_OPERATIONS = 1e11
_NOISE = 1e-13

# Measures each part of the rows from its design and weights, and joins the results in pairs.
Pooled = Callable[[Callable[[Design, Vector | None], Any], Callable[[Any, Any], Any]], Any]


def _lengths(matrix: Matrix) -> Vector:
    return np.sqrt(np.einsum("ij,ij->j", matrix, matrix))


@dataclass(frozen=True, eq=False)
class RFactor:
    """`rows` is R, with R'R = X'WX for the centred columns. It is square and upper triangular on the `kept` ones."""

    rows: Matrix
    kept: Index
    centre: Vector

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def aliased(self) -> Index:
        columns = np.arange(len(self.centre))
        return columns[:0] if self.rank == len(columns) else np.delete(columns, self.kept)

    @cached_property
    def _centred_norms(self) -> Vector:
        return _lengths(self.rows)

    @cached_property
    def factor(self) -> Matrix:
        """R for the columns as they are."""
        factor = self.rows + self.rows[:, :1] * self.centre
        # A column that is zero wherever there is weight comes back from centring as rounding noise.
        factor[:, _lengths(factor) <= _NOISE * self._centred_norms] = 0
        return factor

    @cached_property
    def norms(self) -> Vector:
        return _lengths(self.factor)

    def least_pivots(self, tol: float) -> Vector:
        """How much of each column the earlier ones must leave for it to stay."""
        return np.maximum(tol * self.norms, _NOISE * self._centred_norms)

    @cached_property
    def _inverse(self) -> Matrix:
        square = self.rows if self.rank == len(self.centre) else self.rows[:, self.kept]
        return lapack.dtrtri(square.T, lower=1)[0].T if self.rank else square

    @cached_property
    def root(self) -> Matrix:
        """A p x rank matrix whose product with its transpose inverts X'WX; aliased columns have rows of zeros."""
        root = np.zeros((len(self.centre), self.rank))
        root[self.kept] = self._inverse
        root[:1] -= self.centre @ root
        return root

    @cached_property
    def null_space(self) -> Matrix:
        """For each aliased column, the combination of columns that is zero in every row."""
        return self.relations(self.aliased)

    def relations(self, aliased: Index) -> Matrix:
        directions = -self.root @ self.factor[:, aliased]
        directions[aliased, np.arange(len(aliased))] = 1
        return directions

    @cached_property
    def entangled(self) -> Mask:
        """The aliased columns, and those that stand in for them: none of these estimates its own coefficient."""
        involved = (np.abs(self.null_space) * self.norms[:, None] > 1e-6 * self.norms[self.aliased]).sum(axis=1) > 0
        involved[self.aliased] = True
        return involved

    def effects(self, centred_score: Vector) -> Vector:
        """The step in orthonormal coordinates. `root` turns it into a step in the coefficients."""
        return centred_score[self.kept] @ self._inverse

    def inestimable(self, design: Design, weight: float, tol: float) -> Index:
        """The rows whose prediction would change with the choice of which aliased column to drop."""
        null, typical = self.null_space, self.norms[self.aliased] / np.sqrt(weight)
        # A relation that held in training to within tol must hold as closely, measured against the size of its parts.
        slack, found = 100 * max(tol, 1e-9), [np.empty(0, np.intp)]
        for rows in design.dense_spans() if null.size else []:
            block = design.dense(rows)
            found.append(
                rows.start
                + np.flatnonzero((np.abs(block @ null) > slack * (np.abs(block) @ np.abs(null) + typical)).any(axis=1))
            )
        return np.concatenate(found)

    def orthonormal_gram(self, design: Design, weights: Vector) -> Matrix:
        """X'WX under other weights, in the coordinates in which this one is the identity."""
        if design.is_small:
            columns = design.dot(self.root)
            return (columns.T * weights) @ columns
        gram = design.scan(None, lambda rows, _: Working(weights[rows], None)).gram_about(self.centre)
        return self._inverse.T @ gram[np.ix_(self.kept, self.kept)] @ self._inverse

    def inflation(self) -> float:
        return float(np.square(self._centred_norms[self.kept] * _lengths(self._inverse.T)).sum())


def factorise(
    design: Design, sums: Sums, weights: Callable[[], Vector | None], tol: float, like: RFactor | None = None
) -> RFactor:
    """From the Gram matrix where that is accurate, and else by QR.

    A column is aliased when the earlier ones leave less than `tol` of its length. `like` is an earlier factor of
    the same design, whose aliased columns need no second proof.
    """
    return factorise_parts(design, sums, lambda measure, _: measure(design, weights()), tol, like)


def factorise_parts(design: Design, sums: Sums, pooled: Pooled, tol: float, like: RFactor | None) -> RFactor:
    """The same for rows that only `pooled` can reach. Of the design it reads no more than the size."""
    if design.p > design.n:
        return _by_qr(sums.centre, pooled, tol)
    r_factor = cholesky(sums.gram, sums.centre)
    if design.is_small:
        bound = _INFLATION_SMALL
    else:
        bound = _INFLATION_HUGE if design.n * design.p**2 > _HUGE_OPERATIONS else _INFLATION_TALL
    pivots = r_factor.rows[np.arange(r_factor.rank), r_factor.kept]
    if r_factor.inflation() < bound and (pivots > r_factor.least_pivots(tol)[r_factor.kept]).all():
        if r_factor.rank == design.p or (like is not None and np.array_equal(like.kept, r_factor.kept)):
            return r_factor
        if not design.is_small and _aliasing_is_exact(r_factor, pooled, tol):
            return r_factor
    return _by_qr(sums.centre, pooled, tol)


def cholesky(gram: Matrix, centre: Vector) -> RFactor:
    """Cholesky's method in column order, passing over each column that the earlier ones explain."""
    p = len(gram)
    floor = _GRAM_PIVOT * gram.diagonal()
    rows, failed = lapack.dpotrf(gram.T, lower=1) if p else (gram, 0)
    if not failed and (rows.diagonal() ** 2 > floor).all():
        return RFactor(rows.T, np.arange(p), centre)
    rows = np.zeros((p, p))
    for panel in spans(p, 64):
        first = panel.start
        left = gram[panel, first:] - rows[:first, panel].T @ rows[:first, first:]
        for j in range(first, panel.stop):
            row = left[j - first, j - first :] - rows[first:j, j] @ rows[first:j, j:]
            if row[0] > floor[j]:
                rows[j, j:] = row / np.sqrt(row[0])
    kept = np.flatnonzero(rows.diagonal())
    return RFactor(rows[kept], kept, centre)


def _aliasing_is_exact(r_factor: RFactor, pooled: Pooled, tol: float) -> bool:
    """Try the aliased columns' relations on the rows themselves, all at once in two irregular mixtures."""
    norms = r_factor.norms[r_factor.aliased]
    mixtures = np.random.default_rng(0).uniform(1, 2, (len(norms), 2)) / np.where(norms > 0, norms, 1)[:, None]
    mixtures[::2, 1] *= -1
    directions = r_factor.null_space @ mixtures

    def left_over(design: Design, weights: Vector | None) -> Vector:
        squares = design.dot(directions) ** 2
        return squares.sum(axis=0) if weights is None else weights @ squares

    return bool(np.sqrt(pooled(left_over, np.add).max()) < max(tol, 1e-9))


def upper_factor(matrix: Matrix) -> Matrix:
    """R of a QR decomposition. The matrix may be overwritten."""
    size = min(matrix.shape)
    packed = lapack.dgeqrt(min(size, 32), np.asfortranarray(matrix), overwrite_a=1)[0]
    return np.triu(packed[:size])


def _upper_of_rows(centre: Vector, design: Design, weights: Vector | None) -> Matrix:
    def reduce(blocks: list[slice]) -> Matrix:
        upper = np.empty((0, design.p))
        for rows in blocks:
            block = design.dense(rows) - centre
            if weights is not None:
                block *= np.sqrt(weights[rows])[:, None]
            upper = upper_factor(np.vstack([upper, block]))
        return upper

    blocks = design.dense_spans(at_least=4 * design.p)
    uppers = thread_map(reduce, [blocks[share] for share in spans(len(blocks), -(-len(blocks) // 4))])
    return uppers[0] if len(uppers) == 1 else upper_factor(np.vstack(uppers))


def _by_qr(centre: Vector, pooled: Pooled, tol: float) -> RFactor:
    upper, p = pooled(partial(_upper_of_rows, centre), lambda *pair: upper_factor(np.vstack(pair))), len(centre)
    upper *= np.where(upper.diagonal() < 0, -1, 1)[:, None]
    whole = RFactor(upper, np.arange(p), centre)
    least = whole.least_pivots(tol)
    if len(upper) == p and (upper.diagonal() > least).all():
        return whole

    basis, rows = np.zeros((len(upper), len(upper))), np.zeros((len(upper), p))
    kept: list[int] = []
    for j in range(p):
        column, earlier = upper[:, j], basis[: len(kept)]
        for _ in range(2):  # once is not enough for a column that is nearly explained
            shares = earlier @ column
            column = column - shares @ earlier
            rows[: len(kept), j] += shares
        left = np.linalg.norm(column)
        if left > least[j] and len(kept) < len(upper):
            basis[len(kept)], rows[len(kept), j] = column / left, left
            kept.append(j)
    return RFactor(rows[: len(kept)], np.array(kept, np.intp), centre)
