"""The triangular factor of X' W X, with aliased columns set aside by R's rule: the earlier column stays."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from statlearn.base import limits
from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import serial_blas, spans, thread_map
from statlearn.design import Design, Sums, Working

ALIASING_TOL = 1e-7  # R's, in lm
# A Gram matrix cannot tell a pivot below this from zero.
_GRAM_PIVOT = 1e-10
# Bounds on the summed variance inflation, which is about the factor by which the Gram route magnifies rounding.
# The dearer QR would be, the more is accepted.
_INFLATION_SMALL, _INFLATION_TALL, _INFLATION_HUGE = 1e5, 1e7, 1e11
_HUGE_OPERATIONS = 1e11
_NOISE = 1e-13  # what centring may leave of a column, as a share of its centred length
_INVOLVED = 1e-6  # the least share of an aliased column that another must supply to count in its relation
_RELATION_TOL = 1e-9  # the closest that a relation found from a Gram matrix can be expected to hold
_CHOLESKY_PANEL, _QR_PANEL = 64, 32
_GRAM_MATRICES = 4
_QR_CHUNKS = 4  # fixed, so that the factor is the same for any number of threads

# Measures each part of the rows from its design and weights, and joins the results in pairs.
Pooled = Callable[[Callable[[Design, Vector | None], Matrix], Callable[[Matrix, Matrix], Matrix]], Matrix]


class Size(NamedTuple):
    """The rows and columns of a design, and whether it is held as one matrix, which makes a pass over it cheap."""

    n: int
    p: int
    is_small: bool

    @staticmethod
    def of(design: Design) -> "Size":
        return Size(design.n, design.p, design.is_small)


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
        """The columns of the null space that belong to some of the aliased columns."""
        directions = -self.root @ self.factor[:, aliased]
        directions[aliased, np.arange(len(aliased))] = 1
        return directions

    @cached_property
    def entangled(self) -> Mask:
        """The aliased columns, and those that stand in for them: none of these estimates its own coefficient."""
        shares = np.abs(self.null_space) * self.norms[:, None]
        involved = np.count_nonzero(shares > _INVOLVED * self.norms[self.aliased], axis=1) > 0
        involved[self.aliased] = True
        return involved

    def effects(self, centred_score: Matrix) -> Matrix:
        """The step in orthonormal coordinates. `root` turns it into a step in the coefficients."""
        return centred_score[..., self.kept] @ self._inverse

    def orthonormal_gram(self, design: Design, weights: Vector) -> Matrix:
        """X'WX under other weights, in the coordinates in which this one is the identity."""
        if design.is_small:
            columns = design.dot(self.root)
            return (columns.T * weights) @ columns
        if self.inflation() > _most_inflation(Size.of(design)):  # a Gram matrix would lose what QR has kept
            blocks = ((design.dense(rows) @ self.root, weights[rows]) for rows in design.dense_spans())
            return reduce(np.add, ((columns.T * own) @ columns for columns, own in blocks))
        gram = design.scan(None, lambda rows, _: Working(weights[rows], None)).gram_about(self.centre)
        return self._inverse.T @ gram[np.ix_(self.kept, self.kept)] @ self._inverse

    def orthonormal_score(self, design: Design, values: Vector) -> Vector:
        """X' times a vector, in the same coordinates."""
        sums = design.scan(None, lambda rows, _: Working(None, values[rows]), gram=False)
        return self.effects(sums.score_about(self.centre))

    def inflation(self) -> float:
        """The sum of the columns' variance inflation factors."""
        return float(np.square(self._centred_norms[self.kept] * _lengths(self._inverse.T)).sum())


def factorise(
    design: Design, sums: Sums, weights: Callable[[], Vector | None], tol: float, like: RFactor | None = None
) -> RFactor:
    """From the Gram matrix where that is accurate, and else by QR.

    A column is aliased when the earlier ones leave less than `tol` of its length. `like` is an earlier factor of
    the same design, whose aliased columns need no second proof.
    """
    return factorise_parts(Size.of(design), sums, lambda measure, _: measure(design, weights()), tol, like)


def factorise_parts(size: Size, sums: Sums, pooled: Pooled, tol: float, like: RFactor | None) -> RFactor:
    """The same for rows that only `pooled` can reach."""
    if size.p > size.n:
        return _by_qr(sums.centre, pooled, tol)
    r_factor = cholesky(sums.gram, sums.centre)
    pivots = r_factor.rows[np.arange(r_factor.rank), r_factor.kept]
    if r_factor.inflation() < _most_inflation(size) and (pivots > r_factor.least_pivots(tol)[r_factor.kept]).all():
        if r_factor.rank == size.p or (like is not None and np.array_equal(like.kept, r_factor.kept)):
            return r_factor
        if not size.is_small and _aliasing_is_exact(r_factor, pooled, tol):
            return r_factor
    return _by_qr(sums.centre, pooled, tol)


def _most_inflation(size: Size) -> float:
    if size.is_small:
        return _INFLATION_SMALL
    return _INFLATION_HUGE if size.n * size.p**2 > _HUGE_OPERATIONS else _INFLATION_TALL


def cholesky(gram: Matrix, centre: Vector) -> RFactor:
    """Cholesky's method in column order, passing over each column that the earlier ones explain."""
    p = len(gram)
    floor = _GRAM_PIVOT * gram.diagonal()
    rows, failed = lapack.dpotrf(gram.T, lower=1) if p else (gram, 0)
    if not failed and (rows.diagonal() ** 2 > floor).all():
        return RFactor(rows.T, np.arange(p), centre)
    rows = np.zeros((p, p))
    for panel in spans(p, _CHOLESKY_PANEL):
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

    return bool(np.sqrt(pooled(left_over, np.add).max()) < max(tol, _RELATION_TOL))


def upper_factor(matrix: Matrix) -> Matrix:
    """R of a QR decomposition. The matrix may be overwritten."""
    size = min(matrix.shape)
    packed = lapack.dgeqrt(min(size, _QR_PANEL), np.asfortranarray(matrix), overwrite_a=1)[0]
    return np.triu(packed[:size])


def _check_memory_of_qr(design: Design, block_rows: int, chunks: int) -> None:
    with serial_blas() as threads:
        at_once = min(threads, chunks)
    factor_rows = min(design.n, design.p)
    # Each thread has a block, and a copy of it below a factor. The Gram route's matrices are still held.
    rows = at_once * (2 * block_rows + 2 * factor_rows) + (chunks + _GRAM_MATRICES) * factor_rows
    if (needed := 8 * rows * design.p) > limits.memory():
        raise DataError(
            f"Some of the {design.p:,} columns are collinear, or nearly so, and an accurate fit would need about "
            f"{limits.memory_text(needed)}. The limit here is {limits.memory_text(limits.memory())}. "
            "Merge levels, or leave out terms that nearly repeat others."
        )


def _upper_of_rows(centre: Vector, design: Design, weights: Vector | None) -> Matrix:
    def with_rows(upper: Matrix, rows: slice) -> Matrix:
        stacked = np.empty((len(upper) + len(range(design.n)[rows]), design.p), order="F")
        stacked[: len(upper)] = upper
        block = np.subtract(design.dense(rows), centre, out=stacked[len(upper) :])
        if weights is not None:
            block *= np.sqrt(weights[rows])[:, None]
        return upper_factor(stacked)

    blocks = design.dense_spans(at_least=4 * design.p)
    chunks = [blocks[share] for share in spans(len(blocks), math.ceil(len(blocks) / _QR_CHUNKS))]
    if not design.is_small:
        _check_memory_of_qr(design, len(range(design.n)[blocks[0]]), len(chunks))
    uppers = thread_map(lambda chunk: reduce(with_rows, chunk, np.empty((0, design.p))), chunks)
    if len(uppers) == 1:
        return uppers[0]
    return upper_factor(np.concatenate(uppers, out=np.empty((sum(map(len, uppers)), design.p), order="F")))


def _by_qr(centre: Vector, pooled: Pooled, tol: float) -> RFactor:
    p = len(centre)
    upper = pooled(partial(_upper_of_rows, centre), lambda *pair: upper_factor(np.vstack(pair)))
    upper *= np.where(upper.diagonal() < 0, -1, 1)[:, None]
    whole = RFactor(upper, np.arange(p), centre)
    least = whole.least_pivots(tol)
    if len(upper) == p and (upper.diagonal() > least).all():
        return whole
    return _without_aliased(upper, least, centre)


def _without_aliased(upper: Matrix, least: Vector, centre: Vector) -> RFactor:
    """Gram-Schmidt on the columns of a full factor, passing over each of which less than `least` is left."""
    basis = np.zeros((len(upper), len(upper)))
    rows = np.zeros(upper.shape)
    kept: list[int] = []
    for j, column in enumerate(upper.T):
        earlier = basis[: len(kept)]
        for _ in range(2):  # once is not enough for a column that is nearly explained
            shares = earlier @ column
            column = column - shares @ earlier
            rows[: len(kept), j] += shares
        left = np.linalg.norm(column)
        if left > least[j] and len(kept) < len(upper):
            basis[len(kept)] = column / left
            rows[len(kept), j] = left
            kept.append(j)
    return RFactor(rows[: len(kept)], np.array(kept, np.intp), centre)


def independent_columns(gram: Matrix, least_pivots: Vector) -> Mask:
    """Those of which the earlier independent ones leave enough."""
    kept, left = np.ones(len(gram), bool), gram.copy()
    for j in range(len(gram)):
        kept[j] = left[j, j] > least_pivots[j]
        if kept[j]:
            left[j:, j:] -= left[j, j:, None] * (left[j, j:] / left[j, j])
    return kept
