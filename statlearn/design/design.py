"""A design matrix that is not multiplied out until someone asks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from statlearn.base.arrays import ALL, Index, Matrix, Rows, Vector
from statlearn.base.threads import spans
from statlearn.design.blocks import block_matrix
from statlearn.design.packed import Packed, Respond, Sums, Working
from statlearn.design.parts import Numeric, Sparse, Term, sparse_part, width

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

# Up to this many entries, patsy builds the model matrix. Beyond it, the block engine does.
PATSY_CELLS = 200_000
# Up to this many entries, holding the whole matrix is quicker than working from factor codes.
SMALL_CELLS = 500_000
_DENSE_BLOCK_CELLS = 250_000
_LEAST_DENSE_ROWS = 256
# A prediction for so few rows skips patsy, whose cost for each column would be a large part of the whole.
_FEW_ROWS = 3


@dataclass(frozen=True, eq=False)
class Design:
    """`n` rows of the terms' columns, times the sparse matrix `mix` if there is one."""

    n: int
    terms: tuple[Term, ...]
    mix: "csc_array | None" = None
    is_derived: bool = False  # cut from a model matrix, as in a resample or a profile, and so not patsy's to build

    @staticmethod
    def of(matrix: Matrix, intercept: bool = False) -> "Design":
        """A matrix as a design. With `intercept`, its first column is taken to be ones."""
        rest = (Numeric(matrix.T[int(intercept) :]),)
        return Design(len(matrix), ((), rest) if intercept else (rest,), is_derived=True)

    @staticmethod
    def joined(n: int, terms: Sequence[Term]) -> "Design":
        """With each run of single numeric columns made one term."""
        merged: list[Term] = []
        run: list[Vector] = []
        for term in terms:
            if len(term) == 1 and isinstance(term[0], Numeric) and term[0].width == 1:
                run.append(term[0].columns[0])
                continue
            if run:
                merged.append((Numeric.side_by_side(run),))
                run = []
            merged.append(term)
        if run:
            merged.append((Numeric.side_by_side(run),))
        return Design(n, tuple(merged))

    def compact(self) -> "Design":
        """The same with scattered columns copied into matrices, for work that passes over the rows very often."""
        terms = [
            (Numeric(np.asarray(term[0].columns)),) if len(term) == 1 and isinstance(term[0], Numeric) else term
            for term in self.terms
        ]
        return replace(self, terms=tuple(terms))

    @cached_property
    def p(self) -> int:
        return sum(map(width, self.terms)) if self.mix is None else self.mix.shape[1]

    @cached_property
    def intercept(self) -> bool:
        """Whether the first column is the intercept's."""
        return self.p > 0 and not self.terms[0] and (self.mix is None or bool(self.mix[0, 0] == 1))

    @property
    def is_small(self) -> bool:
        return self.n * self.p <= SMALL_CELLS

    @cached_property
    def sparse_width(self) -> int:
        """How many of the terms' columns are held without their zeros."""
        return sum(part.width for part in map(sparse_part, self.terms) if part is not None)

    def take(self, rows: Rows) -> "Design":
        taken = {part: part.take(rows) for part in dict.fromkeys(part for term in self.terms for part in term)}
        n = len(range(self.n)[rows]) if isinstance(rows, slice) else len(rows)
        return Design(n, tuple(tuple(taken[part] for part in term) for term in self.terms), self.mix, is_derived=True)

    def select(self, columns: Index) -> "Design":
        has_intercept = bool(self.intercept and len(columns) > 0 and columns[0] == 0)
        if self.is_small:
            return Design.of(self.dense()[:, columns], has_intercept)
        from scipy import sparse

        if self.sparse_width:
            rest = (Sparse(self.sparse()[:, columns[int(has_intercept) :]]),)
            return Design(self.n, ((), rest) if has_intercept else (rest,), is_derived=True)
        return self.mixed(sparse.eye_array(self.p, format="csc")[:, columns])

    def mixed(self, mix: "csc_array") -> "Design":
        """The design times a sparse matrix, which must pass an intercept on unchanged or drop it."""
        return replace(self, mix=mix if self.mix is None else (self.mix @ mix).tocsc())

    def dense(self, rows: Rows = ALL) -> Matrix:
        """The matrix itself, column-major. A small design's is shared, and so read-only."""
        if self.is_small:
            return self._matrix[rows]
        return _by_blocks(self if rows is ALL else self.take(rows))

    def sparse(self) -> "csr_array":
        """The matrix itself, without its zeros."""
        from scipy import sparse

        def without_zeros(term: Term) -> "csr_array":
            if (part := sparse_part(term)) is not None:
                return part.matrix
            alone = Design(self.n, (term,), is_derived=True)
            return sparse.vstack([sparse.csr_array(alone.dense(rows)) for rows in alone.dense_spans() or [ALL]], "csr")

        matrix = sparse.hstack([without_zeros(term) for term in self.terms], "csr")
        return matrix if self.mix is None else matrix @ self.mix

    def dense_spans(self, at_least: int = 1) -> list[slice]:
        """Row ranges whose dense blocks fit in a core's cache."""
        return spans(self.n, max(at_least, _DENSE_BLOCK_CELLS // max(self.p, 1), _LEAST_DENSE_ROWS))

    def scan(self, beta: Matrix | None, respond: Respond, gram: bool = True) -> Sums:
        """One pass over the rows: `respond` turns each block's predictor into what is to be summed.

        With one set of coefficients in each row of `beta`, the predictor and the score have a row for each.
        """
        return self._packed.scan(beta, respond, gram)

    def dot(self, beta: Matrix) -> Matrix:
        """X times a vector or a matrix."""
        if 0 < self.n <= _FEW_ROWS and self.mix is None:
            return block_matrix(self.terms, self.n) @ beta
        if self.is_small:
            return self._matrix @ beta
        return self.sparse() @ beta if self.sparse_width else self._packed.dot(beta)

    def row_norms(self, matrix: Matrix) -> Vector:
        """The squared length of each row of X times a matrix: the diagonal of X V X', for V = matrix matrix'."""
        return np.square(self._matrix @ matrix).sum(axis=1) if self.is_small else self._packed.row_norms(matrix)

    def tdot(self, values: Vector) -> Vector:
        """X' times a vector."""
        return self.scan(None, lambda rows, _: Working(None, values[rows]), gram=False).score_about(0)

    def gram(self, weights: Vector | None = None) -> Matrix:
        """X' W X."""
        sums = self.scan(None, lambda rows, _: Working(None if weights is None else weights[rows], None))
        return sums.gram_about(0)

    @cached_property
    def _matrix(self) -> Matrix:
        if self.is_derived or self.mix is not None or not 0 < self.n * self.p <= PATSY_CELLS:
            matrix = _by_blocks(self)
        else:
            from statlearn.design.multiply_out import patsy_matrix

            matrix = patsy_matrix(self.terms, self.n)
        matrix.flags.writeable = False
        return matrix

    @cached_property
    def _packed(self) -> Packed:
        held = Design.of(self._matrix, self.intercept) if self.is_small else self
        return Packed(held.n, held.terms, held.mix, held.intercept)

    def __getstate__(self) -> dict[str, Any]:
        return {"n": self.n, "terms": self.terms, "mix": self.mix, "is_derived": self.is_derived}


def _by_blocks(design: Design) -> Matrix:
    if design.mix is None:
        return block_matrix(design.terms, design.n)
    # A few rows at a time, since the mix may keep one column of thousands.
    out = np.empty((design.p, design.n))
    for rows in spans(design.n, max(_DENSE_BLOCK_CELLS // max(design.mix.shape[0], 1), _LEAST_DENSE_ROWS)):
        part = design.take(rows)
        out[:, rows] = design.mix.T @ block_matrix(part.terms, part.n).T
    return out.T
