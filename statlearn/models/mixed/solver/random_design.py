"""Z, the columns of the random effects, which is never multiplied out.

A component is some columns that have an effect in each level of one grouping, with one covariance matrix. A vector of
effects holds each component in turn, column by column. Several vectors are the rows of a matrix.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.arrays import ALL, Index, Matrix, Vector
from statlearn.models.mixed.solver.cholesky import Pattern, fill_reducing_order

_COLLINEAR = 1e-10  # the share of a column's length that the earlier ones must leave


class Grouped(NamedTuple):
    """A component as it is given."""

    group: str
    codes: Index
    levels: int
    columns: Matrix  # columns x rows


class CollinearColumns(Exception):
    def __init__(self, component: int, column: int) -> None:
        self.component, self.column = component, column


@dataclass(frozen=True, eq=False)
class Component:
    """Its columns are made orthonormal, so that no predictor needs rescaling."""

    group: str
    codes: Index
    levels: int
    columns: Matrix
    mix: Matrix  # the given columns, times this, are these
    own: slice  # among the columns of all components
    effects: slice

    @property
    def width(self) -> int:
        return len(self.columns)

    def part_of(self, vectors: Matrix) -> Matrix:
        """Vectors x columns x levels."""
        return vectors[..., self.effects].reshape(*vectors.shape[:-1], self.width, self.levels)


class Pair(NamedTuple):
    """The block of Z'Z between two components. A cell is a level of each that share a row."""

    first: Component
    second: Component
    cells: Index  # of each row
    levels: tuple[Index, Index]  # of each cell
    entries: slice

    def block_of(self, entries: Vector) -> Matrix:
        """The first's columns x the second's x cells."""
        return entries[self.entries].reshape(self.first.width, self.second.width, -1)


def _orthonormal(columns: Matrix, weights: Vector | None, component: int) -> tuple[Matrix, Matrix]:
    """By Gram and Schmidt, which unlike a Gram matrix keeps its digits beside a large origin."""
    columns, mix, rows = columns.copy(), np.eye(len(columns)), columns.shape[1]
    for j, column in enumerate(columns):
        before = np.sqrt(column @ weighted(column, weights) / rows)
        for earlier in range(j):
            overlap = columns[earlier] @ weighted(column, weights) / rows
            column -= overlap * columns[earlier]
            mix[:, j] -= overlap * mix[:, earlier]
        length = np.sqrt(column @ weighted(column, weights) / rows) if j else before
        if not length > _COLLINEAR * before:
            raise CollinearColumns(component, j)
        column /= length
        mix[:, j] /= length
    return columns, mix


def weighted(values: Matrix, weights: Vector | None) -> Matrix:
    return values if weights is None else values * weights


def _cells(first: Component, second: Component) -> tuple[Index, tuple[Index, Index]]:
    if first.group == second.group:
        return first.codes, (np.arange(first.levels), np.arange(first.levels))
    parents = np.zeros(first.levels, second.codes.dtype)
    parents[first.codes] = second.codes
    if (parents.take(first.codes) == second.codes).all():
        return first.codes, (np.arange(first.levels), parents.astype(np.intp))
    cells, keys = pd.factorize(first.codes.astype(np.int64) * second.levels + second.codes)
    return cells.astype(np.uint32), np.divmod(keys, second.levels)


@dataclass(frozen=True, eq=False)
class RandomDesign:
    components: list[Component]

    @staticmethod
    def of(given: Sequence[Grouped], weights: Vector | None) -> "RandomDesign":
        """It raises CollinearColumns."""
        components, width, size = [], 0, 0
        for number, (group, codes, levels, columns) in enumerate(given):
            own, effects = slice(width, width + len(columns)), slice(size, size + len(columns) * levels)
            orthonormal, mix = _orthonormal(columns, weights, number)
            components.append(Component(group, codes.astype(np.uint32), levels, orthonormal, mix, own, effects))
            width, size = own.stop, effects.stop
        return RandomDesign(components)

    @property
    def width(self) -> int:
        return self.components[-1].own.stop

    @property
    def size(self) -> int:
        return self.components[-1].effects.stop

    @cached_property
    def triangle(self) -> tuple[Index, Index]:
        """The rows and columns of the parameters in Λ, which is block diagonal with a lower triangle for each."""
        owners = np.repeat(np.arange(len(self.components)), [one.width for one in self.components])
        rows, columns = np.nonzero(np.tril(owners[:, None] == owners))
        return rows, columns

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each component with itself, and then with each other."""
        finest_first = sorted(self.components, key=lambda one: -one.levels)
        pairs, start = [], 0
        for first, second in [*((one, one) for one in self.components), *itertools.combinations(finest_first, 2)]:
            cells, levels = _cells(first, second)
            entries = slice(start, start + first.width * second.width * len(levels[0]))
            pairs.append(Pair(first, second, cells, levels, entries))
            start = entries.stop
        return pairs

    @cached_property
    def _entries(self) -> Index:
        """The row and the column of each entry of Z'Z."""
        found = np.empty((2, self.pairs[-1].entries.stop), np.uint32)
        for pair in self.pairs:
            first, second = (one.effects.start + one.levels * np.arange(one.width) for one in pair[:2])
            pair.block_of(found[0])[:] = first[:, None, None] + pair.levels[0]
            pair.block_of(found[1])[:] = second[:, None] + pair.levels[1]
        return found

    @cached_property
    def pattern(self) -> Pattern:
        """The grouping with most effects comes first."""
        effects = np.arange(self.size)
        by_group = [
            np.vstack([one.part_of(effects) for one in self.components if one.group == group])
            for group in dict.fromkeys(one.group for one in self.components)
        ]
        rows, columns = self._entries
        return Pattern.of(
            rows, columns, fill_reducing_order(rows, columns, max(by_group, key=np.size).ravel(), self.size)
        )

    def dot(self, effects: Vector) -> Vector:
        from statlearn.models.mixed.solver.kernels import add_from_cells

        found = np.zeros(len(self.components[0].codes))
        for one in self.components:
            add_from_cells(one.codes, one.columns, one.part_of(np.ascontiguousarray(effects)), found)
        return found

    def tdot(self, by_row: Matrix, rows: slice = ALL) -> Matrix:
        """Z' times each row of `by_row`, which holds some of the data's `rows`."""
        from statlearn.models.mixed.solver.kernels import cell_sums

        parts = [np.zeros((len(by_row), one.width, one.levels)) for one in self.components]
        for one, part in zip(self.components, parts, strict=True):
            cell_sums(one.codes[rows], np.ascontiguousarray(by_row), np.ascontiguousarray(one.columns[:, rows]), part)
        return np.hstack([part.reshape(len(by_row), part.shape[1] * part.shape[2]) for part in parts])

    def gram(self, weights: Vector | None) -> Vector:
        """The entries of Z'WZ."""
        from statlearn.models.mixed.solver.kernels import cell_sums

        entries = np.zeros(self.pairs[-1].entries.stop)
        for pair in self.pairs:
            cell_sums(pair.cells, weighted(pair.first.columns, weights), pair.second.columns, pair.block_of(entries))
        return entries

    def diagonal(self, entries: Vector) -> Vector:
        own = self.pairs[: len(self.components)]
        return np.concatenate([pair.block_of(entries).diagonal().T.ravel() for pair in own])

    def times(self, entries: Vector, vectors: Matrix) -> Matrix:
        """A matrix like Z'WZ times each vector."""
        from statlearn.models.mixed.solver.kernels import symmetric_product

        found, mirrored = np.zeros(vectors.shape), self.pairs[len(self.components) - 1].entries.stop
        symmetric_product(self._entries[0], self._entries[1], entries, mirrored, np.ascontiguousarray(vectors), found)
        return found

    def quadratic_forms(self, entries: Vector) -> Vector:
        """Each row of Z times such a matrix times itself."""
        from statlearn.models.mixed.solver.kernels import add_from_cells

        found = np.zeros(len(self.components[0].codes))
        for pair in self.pairs:
            block = pair.block_of(entries) * (1 if pair.first is pair.second else 2)
            for column, table in zip(pair.first.columns, block, strict=True):
                add_from_cells(pair.cells, pair.second.columns * column, table, found)
        return found

    def mixed(self, matrix: Matrix, vectors: Matrix) -> Matrix:
        """In each level, the effects times their component's block of a matrix like Λ."""
        found = np.empty(vectors.shape)
        for one in self.components:
            if one.width == 1:
                np.multiply(vectors[:, one.effects], matrix[one.own.start, one.own.start], out=found[:, one.effects])
            else:
                np.matmul(matrix[one.own, one.own], one.part_of(vectors), out=one.part_of(found))
        return found

    def mixed_entries(self, matrix: Matrix, entries: Vector) -> Vector:
        """The same on both sides of a matrix like Z'WZ."""
        found = np.empty(len(entries))
        for pair in self.pairs:
            left, right = matrix[pair.first.own, pair.first.own], matrix[pair.second.own, pair.second.own]
            both = (left[:, None, :, None] * right[:, None]).reshape(len(left) * len(right), -1)
            np.dot(both, entries[pair.entries].reshape(len(both), -1), found[pair.entries].reshape(len(both), -1))
        return found

    def outer(self, left: Matrix, right: Matrix) -> Matrix:
        """A matrix like Λ: the outer products of two sets of effects, summed over the levels and the vectors."""
        found = np.zeros((self.width, self.width))
        for one in self.components:
            found[one.own, one.own] = np.vecdot(one.part_of(left)[:, :, None], one.part_of(right)[:, None]).sum(axis=0)
        return found

    def by_parameter(self, vector: Vector) -> Matrix:
        """The derivative of the covariance in each entry of its lower triangle, times a vector."""
        found = np.zeros((len(self.triangle[0]), self.size))
        lines = iter(found)
        for one in self.components:
            own = one.part_of(vector)
            for a in range(one.width):
                for b in range(a + 1):
                    moved = one.part_of(next(lines))
                    moved[a], moved[b] = own[b], own[a]
        return found
