"""A design matrix that is not multiplied out until someone asks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from statlearn.base.arrays import ALL, Index, Matrix, Rows, Vector
from statlearn.base.threads import spans, thread_map
from statlearn.design.packed import Packed, Respond, Sums, Working, few_rows
from statlearn.design.parts import Coded, Numeric, Term, is_plain, numeric_parts, width

# Up to this many entries, holding the whole matrix is quicker than working from factor codes.
SMALL_CELLS = 500_000
_DENSE_BLOCK_CELLS = 250_000
_FEW_ROWS, _BUILT_ROWS, _FEW_CELLS = 3, 32_768, 1000


@dataclass(frozen=True, eq=False)
class Design:
    """`n` rows of the terms' columns, times the sparse matrix `mix` if there is one."""

    n: int
    terms: tuple[Term, ...]
    mix: Any = None

    @staticmethod
    def of(matrix: Matrix, intercept: bool = False) -> "Design":
        """A matrix as a design. With `intercept`, its first column is taken to be ones."""
        rest = (Numeric(matrix.T[int(intercept) :]),)
        return Design(len(matrix), ((), rest) if intercept else (rest,))

    @staticmethod
    def joined(n: int, terms: Sequence[Term]) -> "Design":
        """With each run of single numeric columns made one term."""
        merged: list[Term] = []
        run: list[Vector] = []
        for term in terms:
            if len(term) == 1 and isinstance(term[0], Numeric) and term[0].width == 1:
                run.append(term[0].columns[0])
                continue
            merged += [(Numeric.side_by_side(run),), term] if run else [term]
            run = []
        return Design(n, (*merged, (Numeric.side_by_side(run),)) if run else tuple(merged))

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

    def take(self, rows: Rows) -> "Design":
        taken = {part: part.take(rows) for part in dict.fromkeys(part for term in self.terms for part in term)}
        n = len(range(self.n)[rows]) if isinstance(rows, slice) else len(rows)
        return Design(n, tuple(tuple(taken[part] for part in term) for term in self.terms), self.mix)

    def select(self, columns: Index) -> "Design":
        if self.is_small:
            return Design.of(self.dense()[:, columns], self.intercept and len(columns) > 0 and columns[0] == 0)
        from scipy import sparse

        return self.mixed(sparse.eye_array(self.p, format="csc")[:, columns])

    def mixed(self, mix: Any) -> "Design":
        """The design times a sparse matrix, which must pass an intercept on unchanged or drop it."""
        return replace(self, mix=mix if self.mix is None else (self.mix @ mix).tocsc())

    def dense(self, rows: Rows = ALL) -> Matrix:
        """The matrix itself, column-major. A small design's is shared, and so read-only."""
        if self.is_small:
            return self._matrix[rows]
        return (self if rows is ALL else self.take(rows))._build()

    def dense_spans(self, at_least: int = 1) -> list[slice]:
        """Row ranges whose dense blocks fit in a core's cache."""
        return spans(self.n, max(at_least, _DENSE_BLOCK_CELLS // max(self.p, 1), 256))

    def scan(self, beta: Matrix | None, respond: Respond, gram: bool = True) -> Sums:
        """One pass over the rows: `respond` turns each block's predictor into what is to be summed.

        With one set of coefficients in each row of `beta`, the predictor and the score have a row for each.
        """
        return self._packed.scan(beta, respond, gram)

    def dot(self, beta: Matrix) -> Matrix:
        """X times a vector or a matrix."""
        if 0 < self.n <= _FEW_ROWS and self.mix is None:
            return few_rows(self.terms, self.n) @ beta
        return self._matrix @ beta if self.is_small else self._packed.dot(beta)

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
        matrix = self._build()
        matrix.flags.writeable = False
        return matrix

    @cached_property
    def _packed(self) -> Packed:
        held = Design.of(self._matrix, self.intercept) if self.is_small else self
        return Packed(held.n, held.terms, held.mix, held.intercept)

    def _build(self) -> Matrix:
        out = np.empty((sum(map(width, self.terms)), self.n))
        if self.n:
            blocks = spans(self.n, max(_DENSE_BLOCK_CELLS // max(len(out), 1), _BUILT_ROWS))
            tables = {} if len(blocks) == 1 else _cell_tables(self.terms)
            thread_map(lambda rows: self._fill(rows, out[:, rows], tables), blocks)
        return (out if self.mix is None else self.mix.T @ out).T

    def _fill(self, rows: slice, out: Matrix, tables: dict[Term, Matrix]) -> None:
        products, start = [], 0
        places: list[int] = []
        for term in self.terms:
            place = slice(start, start := start + width(term))
            if not term:
                out[place] = 1
            elif is_plain(term) and isinstance(term[0], Numeric):
                term[0].write(rows, out[place], np.zeros(width(term)))
            elif term in tables:
                factors = [part for part in term if isinstance(part, Coded)]
                cells = np.ravel_multi_index([f.codes[rows] for f in factors], [f.coding.levels for f in factors])
                for column, target in zip(tables[term], out[place], strict=True):
                    column.take(cells, out=target, mode="clip")  # the default mode fills a buffer first
                    for part in numeric_parts(term):
                        target *= part.columns[0][rows]
            elif width(term):
                products.append(term)
                places += range(place.start, place.stop)
        if products:
            from statlearn.design.multiply_out import multiply_out

            rest = Design(self.n, tuple(products))
            out[places] = multiply_out((rest if out.shape[1] == self.n else rest.take(rows)).terms).T

    def __getstate__(self) -> dict[str, Any]:
        return {"n": self.n, "terms": self.terms, "mix": self.mix}


def _cell_tables(terms: Sequence[Term]) -> dict[Term, Matrix]:
    """For each term with few cells, its columns in each cell, for the rows to look up and scale by any numbers."""
    tables = {}
    for term in terms:
        codings = [part.coding for part in term if isinstance(part, Coded)]
        sizes = [coding.levels for coding in codings]
        if codings and width(numeric_parts(term)) == 1 and math.prod(sizes) <= _FEW_CELLS:
            grid = np.indices(sizes).reshape(len(sizes), -1)
            tables[term] = Design(grid.shape[1], (tuple(map(Coded, grid, codings)),))._build().T
    return tables
