"""A penalised problem whose rows lie in the partitions of a Dask DataFrame, and its likelihood's quadratic model."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.design import Sums
from statlearn.design.moments import Bulk
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.response import ResponseSpec
from statlearn.models.penalised.solver.likelihood import SolverFamily
from statlearn.models.penalised.solver.likelihood_gram import LikelihoodGram, likelihood_hessian, likelihood_sums
from statlearn.models.penalised.solver.problem import CellTotals, Measure, NetProblem, ProblemShape
from statlearn.partitioned.fold_labels import folds_of
from statlearn.partitioned.partitioned_frame import PartitionedFrame
from statlearn.partitioned.partitions import Partitions

# The rows' predictors are not at hand, so the furthest move is taken to be at least this many root mean squares.
_FURTHEST_MOVE = 3.0


class Part(NamedTuple):
    """One partition."""

    problem: NetProblem
    truth: Vector  # the response as losses take it
    cells: Index  # each row's fold plus one

    def weights(self, shares: Matrix) -> Matrix:
        """Fits x rows, from what a unit of weight in each cell counts for in each fit."""
        return shares[..., self.cells] * self.problem.prior_weights()


@dataclass(frozen=True, eq=False)
class PartitionedProblem:
    frame: PartitionedFrame
    family: SolverFamily
    response_spec: ResponseSpec
    pose: Callable[[ModelFrame], tuple[NetProblem, Vector]]  # a partition's problem and truth
    held_out: tuple[int, int] | None = None  # a repeat and a fold, whose rows have no weight in `pooled`

    @property
    def shape(self) -> ProblemShape:
        blueprint = self.frame.blueprint
        classes = len(self.response_spec.classes) if self.family == "multinomial" else 1
        return ProblemShape(self.family, blueprint.terms.intercept, self.frame.size, sum(blueprint.widths) + 1, classes)

    @cached_property
    def bulk(self) -> Bulk:
        return self.pooled(lambda part: SizedBulk(part.design.n, part.bulk), SizedBulk.joined).bulk

    def parts(self, repeat: int | None) -> Partitions:
        """Each partition as a `Part`. Without a repeat, all rows are in one cell."""
        pose = self.pose

        def posed(frame: ModelFrame) -> Part:
            problem, truth = pose(frame)
            cells = np.zeros(len(truth), np.int64) if repeat is None else folds_of(frame, repeat) + 1
            return Part(problem, truth, cells)

        return self.frame.frames.then(posed)

    def pooled(
        self, measure: Callable[[NetProblem], Measure], join: Callable[[Measure, Measure], Measure] = operator.add
    ) -> Measure:
        if self.held_out is None:
            return self.parts(None).pooled(lambda part: measure(part.problem), join)
        repeat, fold = self.held_out

        def of_training_rows(part: Part) -> Measure:
            return measure(replace(part.problem, weights=part.problem.prior_weights() * (part.cells != fold + 1)))

        return self.parts(repeat).pooled(of_training_rows, join)


class SizedBulk(NamedTuple):
    """The largest partition speaks for all."""

    rows: int
    bulk: Bulk

    def joined(self, other: "SizedBulk") -> "SizedBulk":
        return self if self.rows >= other.rows else other


def column_extremes(parts: Partitions, uses: Mask, columns: Index) -> tuple[Matrix, Matrix]:
    """The lowest and the highest values of some columns in each fit's rows."""

    def highest(part: Part) -> Matrix:
        design, used = part.problem.design.select(columns), part.weights(uses) > 0
        found = np.full((len(uses), 2, len(columns)), -np.inf)
        for rows in design.dense_spans():
            block = design.dense(rows)
            both = np.array([-block, block])
            found = np.maximum(found, [both.max(1, initial=-np.inf, where=own[rows, None]) for own in used])
        return found

    found = parts.pooled(highest, np.maximum)
    return -found[:, 0], found[:, 1]


class PartitionedGram(LikelihoodGram):
    """A fit's position is its coefficients."""

    def __init__(self, parts: Partitions, uses: Mask, centre: Vector, moments: Matrix, totals: CellTotals) -> None:
        columns = len(centre) - 1
        super().__init__(uses, centre, moments, totals, np.zeros((len(uses), totals.y.shape[1], columns)))
        self.parts = parts
        self.shares = uses / (uses @ totals.weights)[:, None]
        self.equal_shares = np.full(len(totals.weights), 1 / totals.weights.sum())
        total = moments.sum(axis=0)
        self.mean_products = total[:-1, :-1] / total[0, 0]
        lowest, highest = column_extremes(parts, uses.max(axis=0, keepdims=True), np.arange(columns))
        self.reaches = np.maximum(highest - self.centre, self.centre - lowest)[0]

    def _pass(self, beta: Matrix, fits: Index) -> Sums:
        self.positions[fits] = beta.reshape(len(fits), -1, len(self.centre))
        coefficients, shares = self._uncentred(beta), self.shares[fits]

        def sums(part: Part) -> Sums:
            weights = part.weights(shares)
            return likelihood_sums(part.problem, coefficients, lambda rows: weights[:, rows])

        return self.parts.pooled(sums)

    def _hessian(self, beta: Vector, fit: int | None) -> Matrix:
        coefficients, centre = self._uncentred(beta), self.centre
        shares = self.equal_shares if fit is None else self.shares[fit]
        return self.parts.pooled(
            lambda part: likelihood_hessian(part.problem, coefficients, part.weights(shares), centre)
        )

    def _distances(self, fits: Index, others: Sequence[Matrix]) -> Vector:
        moves = self.positions[fits] - np.reshape(others, self.positions[fits].shape)
        usual = _FURTHEST_MOVE * np.sqrt(np.abs(np.vecdot(moves @ self.mean_products, moves)))
        of_outliers = (np.abs(moves) * self.reaches).max(axis=2)
        return np.maximum(usual, of_outliers).max(axis=1)
