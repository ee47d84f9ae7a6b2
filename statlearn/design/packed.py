"""Products with a design, computed block by block without its dummies.

The design is X = Z T. Z holds the numeric terms' columns and then, for each term with factors, one indicator per
cell (times the term's numeric columns, if any). A row has few non-zero indicators, called its slots. T is the
sparse table of contrasts. Sums are taken over Z and brought to X at the end.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from statlearn.base.arrays import Matrix, Vector, spaced_rows
from statlearn.base.threads import product, spans, thread_map
from statlearn.design.blocks import write_term
from statlearn.design.parts import Coded, Part, Term, numeric_parts, width

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_BLOCK_CELLS = 400_000
_BLOCK_ROWS = 32_768
_LEAST_BLOCK_ROWS = 512
_MOST_CHUNKS = 16
_CHUNK_SUM_CELLS = 20_000_000  # all chunks' Gram matrices together
_ROWS_FOR_A_MEAN = 500
_ROWS_FOR_QUARTILES = 16
_NARROW_TERM = 4  # columns
_WASTEFUL_CELLS = 3  # for each column


class Working(NamedTuple):
    """One block's share of X' diag(weights) X, of X' values, and of any further sums."""

    weights: Vector | None
    values: Matrix | None  # a vector, or one row for each row of beta
    total: Any = 0.0


Respond = Callable[[slice, Matrix], Working]
_ChunkSums = tuple[Matrix, Matrix, Any]  # the Gram matrix and the score of Z, and the total


@dataclass(frozen=True, eq=False)
class Sums:
    """The sums for the columns less `centre`, which is zero without an intercept. Centring keeps digits."""

    gram: Matrix
    score: Matrix
    total: Any
    centre: Vector

    def score_about(self, centre: Vector | float) -> Matrix:
        return self.score + (self.centre - centre) * self.score[..., :1]

    def gram_about(self, centre: Vector | float) -> Matrix:
        shift = self.centre - centre
        half = self.gram + shift[:, None] * self.gram[:1]
        return half + half[:, :1] * shift

    def __add__(self, other: "Sums") -> "Sums":
        """With the sums of other rows of the same columns."""
        gram = self.gram + other.gram_about(self.centre) if self.gram.shape[0] == len(self.centre) else self.gram
        return Sums(gram, self.score + other.score_about(self.centre), self.total + other.total, self.centre)


def _extent(part: Part) -> int:
    return part.coding.levels if isinstance(part, Coded) else part.width


def _has_indicators(term: Term) -> bool:
    """Whether a term is summed from its factors' codes.

    One with a column or two and many cells, such as a product of two-level factors, is multiplied out, since the
    Gram matrix of Z grows with the square of the cells.
    """
    if not any(isinstance(part, Coded) for part in term):
        return False
    return width(term) > _NARROW_TERM or math.prod(map(_extent, term)) <= _WASTEFUL_CELLS * width(term)


def _contrasts(term: Term) -> "csc_array":
    from scipy import sparse

    def table(part: Part) -> "csc_array":
        if isinstance(part, Coded) and part.coding.table is not None:
            return sparse.csc_array(part.coding.table)
        identity = sparse.eye_array(_extent(part), format="csc")
        return identity[:, part.coding.dummies] if isinstance(part, Coded) else identity

    return reduce(lambda fast, slow: sparse.kron(slow, fast, "csc"), map(table, term))


def _typical(sample: Matrix) -> Vector:
    """Each row's mean, held between rough quartiles.

    An outlier can drag a mean so far that subtracting it rounds away the other values, and in a fold or a GLM that
    outlier may have no weight.
    """
    few = np.sort(sample[:, spaced_rows(sample.shape[1], _ROWS_FOR_QUARTILES)])
    quarter = few.shape[1] // 4
    means = sample.sum(axis=1) / sample.shape[1]
    return np.minimum(np.maximum(means, few[:, quarter]), few[:, -1 - quarter])


class Packed:
    """A design as Z and T."""

    def __init__(self, n: int, terms: Sequence[Term], mix: "csc_array | None", intercept: bool) -> None:
        self.n = n
        self.intercept = intercept
        has_indicators = [_has_indicators(term) for term in terms]
        numeric = [term for term, flag in zip(terms, has_indicators, strict=True) if not flag]
        factored = [term for term, flag in zip(terms, has_indicators, strict=True) if flag]

        # A block holds the numeric terms' columns, then the numeric columns that multiply indicators.
        self.fills: list[tuple[Term, slice]] = []
        self.height = 0  # of a block
        for term in numeric:
            self._reserve(term)
        self.dense = self.height  # the columns of Z that are in the block
        self.size = self.height  # all the columns of Z
        self.cells = np.zeros((len(factored), n), np.int32)
        slots = [slot for number, term in enumerate(factored) for slot in self._add_indicators(number, term)]
        self.slots = np.array(slots, np.int64).reshape(-1, 3)

        self.table: csc_array | None = None
        if factored or mix is not None:
            from scipy import sparse

            table = sparse.block_diag([sparse.eye_array(self.dense), *map(_contrasts, factored)], "csc")
            order = np.argsort(np.argsort(np.repeat(has_indicators, [width(term) for term in terms]), kind="stable"))
            self.table = table[:, order] if mix is None else table[:, order] @ mix
        self.block_rows = min(max(_BLOCK_CELLS // max(self.height, 1), _LEAST_BLOCK_ROWS), _BLOCK_ROWS)

    def _reserve(self, term: Term) -> range:
        place = slice(self.height, self.height + width(term))
        self.fills.append((term, place))
        self.height = place.stop
        return range(place.start, place.stop)

    def _add_indicators(self, number: int, term: Term) -> list[tuple[int, int, int]]:
        """The term's slots: its number, the column of Z for its first cell, and the block row it carries (or -1)."""
        stride = 1
        starts = [self.size]
        for part in term:
            if isinstance(part, Coded):
                self.cells[number] += part.codes.astype(np.int32, copy=False) * stride
            else:
                starts = [start + stride * j for j in range(part.width) for start in starts]
            stride *= _extent(part)
        self.size += stride
        carried = self._reserve(parts) if (parts := numeric_parts(term)) else [-1]
        return [(number, start, row) for start, row in zip(starts, carried, strict=True)]

    @cached_property
    def centre(self) -> Vector:
        """Typical values of the numeric terms' columns. Any centre is valid; a near one is accurate."""
        centre = np.zeros(self.height)
        if self.intercept and self.n:
            sample = spaced_rows(self.n, _ROWS_FOR_A_MEAN)
            block = self._fill(sample, np.empty((self.height, len(range(self.n)[sample]))), None)
            centre[1 : self.dense] = _typical(block[1 : self.dense])
        return centre

    def _fill(self, rows: slice, block: Matrix, centre: Vector | None) -> Matrix:
        for term, place in self.fills:
            write_term(term, rows, block[place], None if centre is None else centre[place])
        return block

    def _blocks(self, chunk: slice, centre: Vector | None) -> Iterator[tuple[slice, Matrix]]:
        space = np.empty(self.height * min(self.block_rows, chunk.stop - chunk.start))
        for start in range(chunk.start, chunk.stop, self.block_rows):
            size = min(self.block_rows, chunk.stop - start)
            rows = slice(start, start + size)
            yield rows, self._fill(rows, space[: self.height * size].reshape(self.height, size), centre)

    def _chunks(self, most: int = _MOST_CHUNKS) -> list[slice]:
        # The split ignores the number of threads, so the sums come out the same on any machine.
        blocks = max(math.ceil(self.n / self.block_rows), 1)
        return spans(self.n, math.ceil(blocks / most) * self.block_rows)

    def _predictor(self, rows: slice, block: Matrix, gamma: Matrix) -> Matrix:
        eta = gamma[..., : self.dense] @ block[: self.dense]
        if len(self.slots):
            from statlearn.design.kernels import add_indicator_effects

            add_indicator_effects(block, self.cells, rows.start, self.slots, np.atleast_2d(gamma), np.atleast_2d(eta))
        return eta

    def _spread(self, beta: Matrix) -> Matrix:
        """Coefficients of X, one set in each row, as coefficients of Z."""
        return np.array(beta if self.table is None else (self.table @ beta.T).T, order="C")

    def dot(self, beta: Matrix) -> Matrix:
        return self._by_block(beta, np.empty((*beta.shape[1:], self.n)), lambda eta: eta).T

    def row_norms(self, matrix: Matrix) -> Vector:
        out = np.zeros(self.n)
        for part in spans(matrix.shape[1], max(8 * _BLOCK_CELLS // self.block_rows, 1)):
            out += self._by_block(matrix[:, part], np.empty(self.n), lambda eta: np.einsum("ki,ki->i", eta, eta))
        return out

    def _by_block(self, beta: Matrix, out: Matrix, finish: Callable[[Matrix], Matrix]) -> Matrix:
        gamma = self._spread(beta.T)

        def run(chunk: slice) -> None:
            for rows, block in self._blocks(chunk, None):
                out[..., rows] = finish(self._predictor(rows, block, gamma))

        thread_map(run, self._chunks())
        return out

    def scan(self, beta: Matrix | None, respond: Respond, with_gram: bool) -> Sums:
        centre = self.centre
        dense = self.dense
        gram_size = self.size if with_gram else 0
        gamma = None
        if beta is not None:
            gamma = self._spread(beta)
            gamma[..., :1] += (gamma[..., :dense] @ centre[:dense])[..., None]

        def run(chunk: slice) -> _ChunkSums:
            gram = np.zeros((gram_size, gram_size))
            score = np.zeros(self.size if gamma is None else gamma.shape)
            total = 0.0
            for rows, block in self._blocks(chunk, centre):
                eta = np.zeros(block.shape[1]) if gamma is None else self._predictor(rows, block, gamma)
                working = respond(rows, eta)
                total = total + working.total
                self._add_block(rows, block, working, gram, score)
            return gram, score, total

        most = min(max(_CHUNK_SUM_CELLS // max(gram_size**2, 1), 2), _MOST_CHUNKS)
        gram, score, total = reduce(_added, thread_map(run, self._chunks(most) or [slice(0, 0)]))
        centre = np.concatenate([centre[:dense], np.zeros(self.size - dense)])
        if self.table is not None:
            if with_gram:
                # One step at a time, so that each copy of a large matrix frees the one before.
                gram = _mirrored(gram, dense)
                gram = self.table.T @ gram
                gram = self.table.T @ gram.T
            score = (self.table.T @ score.T).T
            centre = self.table.T @ centre
        return Sums(gram, score, total, centre)

    def _add_block(self, rows: slice, block: Matrix, working: Working, gram: Matrix, score: Vector) -> None:
        weights, values, _ = working
        if len(self.slots):
            from statlearn.design.kernels import add_indicator_products, add_indicator_scores

            # Copies, so that the kernel always meets one kind of array and is compiled once.
            where = block, self.cells, rows.start, self.slots
            if values is not None:
                add_indicator_scores(*where, np.array(values, ndmin=2), np.atleast_2d(score))
            if gram.size:
                add_indicator_products(
                    *where, self.dense, np.ones(block.shape[1]) if weights is None else np.array(weights), gram
                )
        numeric = block[: self.dense]
        if values is not None:
            score[..., : self.dense] += product(values, numeric.T)
        if gram.size:
            if weights is not None:
                numeric *= np.sqrt(weights)
            gram[: self.dense, : self.dense] += product(numeric, numeric.T)


def _added(first: _ChunkSums, second: _ChunkSums) -> _ChunkSums:
    gram, score, total = first
    gram += second[0]
    score += second[1]
    return gram, score, total + second[2]


def _mirrored(gram: Matrix, dense: int) -> Matrix:
    """Complete a matrix in which each pair with an indicator was summed on one side of the diagonal only."""
    full = gram + gram.T
    np.fill_diagonal(full, gram.diagonal())
    full[:dense, :dense] = gram[:dense, :dense]
    return full
