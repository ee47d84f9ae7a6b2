"""The parametric columns and the smooths' side by side. They are worked out in blocks, of which few are kept."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from statlearn.base.arrays import ALL, Index, Matrix, Rows, Vector
from statlearn.base.threads import product, spans, thread_map
from statlearn.design import Design
from statlearn.formula.blueprint import NewRows
from statlearn.models.additive.gram import Gram
from statlearn.models.additive.smooths import Smooth
from statlearn.tables.values import raw

Result = TypeVar("Result")

_BLOCK_CELLS, _LEAST_BLOCK_ROWS = 300_000, 1000
_MOST_HELD_CELLS = 4_000_000
_PARTS = 8  # whatever the number of threads, so that sums do not depend on it


class Block(NamedTuple):
    """Some rows. Vectors here have the dense columns first, and then the levels of the widest random effect."""

    dense: Matrix
    codes: Index
    values: Vector
    levels: int  # zero where there is no random effect

    def dot(self, coefficients: Matrix) -> Matrix:
        """For one vector of coefficients, or a column of them each."""
        q = self.dense.shape[1]
        found = self.dense @ coefficients[:q]
        return found + (coefficients[q + self.codes].T * self.values).T if self.levels else found

    def tdot(self, by_row: Vector) -> Vector:
        if not self.levels:
            return product(by_row, self.dense)
        return np.concatenate([product(by_row, self.dense), np.bincount(self.codes, by_row * self.values, self.levels)])

    def gram(self, weights: Vector | None) -> Gram:
        if weights is None:
            weights, dense = np.ones(len(self.dense)), product(self.dense.T, self.dense)
        elif weights.min() >= 0:
            scaled = self.dense * np.sqrt(weights)[:, None]
            dense = product(scaled.T, scaled)  # which BLAS does in half the time
        else:
            dense = product(self.dense.T * weights, self.dense)
        if not self.levels:
            return Gram(dense, dense[:0], weights[:0])
        from scipy.sparse import csc_array

        n, weighted = len(weights), weights * self.values
        cross = csc_array((weighted, self.codes, np.arange(n + 1)), (self.levels, n)) @ self.dense
        return Gram(dense, cross, np.bincount(self.codes, weighted * self.values, self.levels))

    def quadratic_forms(self, matrix: Gram) -> Vector:
        """x' matrix x, for each row x."""
        found = np.vecdot(self.dense @ matrix.dense, self.dense)
        if not self.levels:
            return found
        crossed = np.vecdot(matrix.cross[self.codes], self.dense)
        return found + self.values * (2 * crossed + self.values * matrix.levels[self.codes])


@dataclass(frozen=True, eq=False)
class AdditiveDesign:
    """Its public methods are those of a `Design`, with the columns in the formula's order."""

    parametric: Design
    smooths: Sequence[Smooth]
    inputs: Sequence[Matrix]  # for each of the formula's specials
    mix: Matrix | None = None  # the combinations of the parametric columns to use in their place
    is_reused: bool = False  # whether there will be many passes

    is_small = False

    @staticmethod
    def of(new: NewRows, smooths: Sequence[Smooth]) -> "AdditiveDesign":
        return AdditiveDesign(new.design, smooths, [raw(special.values) for special in new.specials])

    @property
    def n(self) -> int:
        return self.parametric.n

    @cached_property
    def places(self) -> list[slice]:
        """The parametric columns, and then each smooth's."""
        first = self.parametric.p if self.mix is None else self.mix.shape[1]
        ends = np.cumsum([0, first, *(smooth.width for smooth in self.smooths)]).tolist()
        return list(map(slice, ends[:-1], ends[1:]))

    @property
    def p(self) -> int:
        return self.places[-1].stop

    @cached_property
    def _widest_random(self) -> Smooth | None:
        return max((one for one in self.smooths if one.is_random), key=lambda one: one.width, default=None)

    @cached_property
    def order(self) -> Index:
        """The columns as a block has them."""
        is_last = np.zeros(self.p, bool)
        for smooth, place in zip(self.smooths, self.places[1:], strict=True):
            is_last[place] = smooth is self._widest_random
        return np.argsort(is_last, kind="stable")

    @cached_property
    def positions(self) -> Index:
        """Where a block has each column."""
        return np.argsort(self.order)

    @cached_property
    def _spans(self) -> list[slice]:
        levels = 0 if self._widest_random is None else self._widest_random.width
        return spans(self.n, max(_BLOCK_CELLS // max(self.p - levels, 1), _LEAST_BLOCK_ROWS, levels)) or [slice(0, 0)]

    def _block(self, rows: Rows) -> Block:
        random, parametric = self._widest_random, self.parametric.dense(rows)
        levels, start = 0 if random is None else random.width, self.places[0].stop
        dense = np.empty((len(parametric), self.p - levels))
        dense[:, :start] = parametric if self.mix is None else parametric @ self.mix
        for smooth in self.smooths:
            if smooth is not random:
                smooth.fill(self.inputs[smooth.source][:, rows], dense, start)
                start += smooth.width
        if random is None:
            return Block(dense, np.empty(0, np.intp), np.empty(0), 0)
        return Block(dense, *random.entries(self.inputs[random.source][:, rows]), levels)

    @cached_property
    def _held(self) -> dict[int, Block]:
        """By their first rows. A pass over held blocks takes half the time."""
        return {}

    def _block_of_span(self, rows: slice) -> Block:
        if (block := self._held.get(rows.start)) is None:
            block = self._block(rows if len(self._spans) > 1 else ALL)
            if len(self._spans) == 1 or (self.is_reused and self.n * block.dense.shape[1] <= _MOST_HELD_CELLS):
                self._held[rows.start] = block
        return block

    def pooled(self, measure: Callable[[slice, Block], Result], join: Callable[[Result, Result], Result]) -> Result:
        """One pass: measure each block, and join the measures in order."""

        def of_part(part: slice) -> Result:
            return reduce(join, (measure(rows, self._block_of_span(rows)) for rows in self._spans[part]))

        return reduce(join, thread_map(of_part, spans(len(self._spans), math.ceil(len(self._spans) / _PARTS))))

    def by_row(self, measure: Callable[[Block], Matrix], *shape: int) -> Matrix:
        found = np.empty((self.n, *shape))

        def record(rows: slice, block: Block) -> int:
            found[rows] = measure(block)
            return len(block.dense)

        self.pooled(record, int.__add__)
        return found

    def gram(self, weights: Vector | None) -> Gram:
        return self.pooled(lambda rows, block: block.gram(None if weights is None else weights[rows]), Gram.plus)

    def dot(self, beta: Matrix) -> Matrix:
        design = self
        if beta.ndim == 1 and len(self._held) < len(self._spans):  # a curve is quicker to evaluate than its basis
            first, *parts = (beta[place] for place in self.places)
            smooths = [smooth.combined(own) for smooth, own in zip(self.smooths, parts, strict=True)]
            parts = [own if smooth.is_random else np.ones(1) for smooth, own in zip(smooths, parts, strict=True)]
            design, beta = replace(self, smooths=smooths, is_reused=False), np.concatenate([first, *parts])
        ordered = beta[design.order]
        return design.by_row(lambda block: block.dot(ordered), *beta.shape[1:])

    def tdot(self, values: Vector) -> Vector:
        total: Vector = self.pooled(lambda rows, block: block.tdot(values[rows]), np.add)
        return total[self.positions]

    def row_norms(self, matrix: Matrix) -> Vector:
        """The squared length of each row times `matrix`."""
        ordered = matrix[self.order]

        def norms(block: Block) -> Vector:
            parts = spans(matrix.shape[1], _BLOCK_CELLS // _LEAST_BLOCK_ROWS)  # a random effect makes it wide
            return sum((np.square(block.dot(ordered[:, part])).sum(axis=1) for part in parts), np.zeros(1))

        return self.by_row(norms)

    def take(self, rows: Rows) -> "AdditiveDesign":
        return replace(self, parametric=self.parametric.take(rows), inputs=[one[:, rows] for one in self.inputs])

    def dense(self, rows: Rows = ALL) -> Matrix:
        block = self._block(rows)
        if not block.levels:
            return block.dense
        dummies = np.zeros((len(block.dense), block.levels))
        dummies[np.arange(len(dummies)), block.codes] = block.values
        return np.hstack([block.dense, dummies])[:, self.positions]

    def dense_spans(self) -> list[slice]:
        return spans(self.n, _BLOCK_CELLS // self.p + 1)
