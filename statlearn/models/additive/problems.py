"""An additive model's training rows as a problem to solve: in memory, or in partitions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.inference.parts import Parts
from statlearn.inference.prediction import read_new
from statlearn.inference.training import TrainingRows
from statlearn.models.additive.additive_design import AdditiveDesign
from statlearn.models.additive.criteria import Numbers
from statlearn.models.additive.smooths import Smooth
from statlearn.models.additive.working_model import AdditiveProblem, AdditiveRows
from statlearn.models.regression.on_partitions import PartitionedProblem
from statlearn.partitioned.partitioned_frame import schema_of
from statlearn.partitioned.partitioned_rows import PartitionedRows
from statlearn.partitioned.partitions import Partitions
from statlearn.solvers.families import Family, find_family
from statlearn.solvers.glm_problem import Problem, Solution
from statlearn.solvers.irls import refit
from statlearn.solvers.r_factor import ALIASING_TOL, RFactor, Size
from statlearn.solvers.tweedie_density import SaturatedLikelihood
from statlearn.tables.values import take


def weighted_rows(smooths: Sequence[Smooth], family: Family, training: TrainingRows) -> AdditiveRows | None:
    """Those whose weight is not zero, if there are any."""
    design, response, offset = AdditiveDesign.of(training.as_new(), smooths), training.response, training.frame.offset
    if not training.nobs:
        return None
    if training.nobs < len(training):
        rows = np.flatnonzero(response.row_weights)
        design, response, offset = design.take(rows), response.take(rows), take(offset, rows)
    return AdditiveRows(design, family, response.y, response.weights, offset, response.trials)


@dataclass(frozen=True, eq=False)
class AdditivePartitions(AdditiveProblem):
    """The design has no rows here. Each pass lays out a partition's rows as it does."""

    training: PartitionedRows

    @property
    def size(self) -> int:
        return self.training.nobs

    def parts(self) -> Parts[AdditiveRows]:
        mix = self.design.mix
        posed = self.training.parts().then(partial(weighted_rows, self.design.smooths, self.family))
        return posed.then(lambda rows: replace(rows, design=replace(rows.design, mix=mix)))

    def _as_glm(self, parts: Parts[Problem], family: Family, has_offset: bool) -> PartitionedProblem:
        assert isinstance(parts, Partitions)
        size = Size(self.size, self.design.parametric.p, False)
        return PartitionedProblem(parts, size, family, self.training.total_weight, has_offset)

    def parametric(self) -> PartitionedProblem:
        has_offset = bool(self.training.blueprint.offsets)
        return self._as_glm(self.parts().then(AdditiveRows.parametric), self.family, has_offset)

    def parametric_fit(self) -> Solution:
        return refit(self.parametric())

    def flat_fit(self, level: float | None) -> tuple[Vector, RFactor]:
        family = find_family("gaussian")
        parts = self.parts().then(
            lambda rows: Problem(rows.design.parametric, rows.target(level), family, rows.weights)
        )
        found = refit(self._as_glm(parts, family, False), tol=ALIASING_TOL)
        return found.beta, found.r_factor

    @cached_property
    def _saturated_by_scale(self) -> SaturatedLikelihood:
        def exact(scales: Vector) -> Matrix:
            return self.parts().pooled(lambda rows: np.column_stack(rows.saturated_with_shape(scales)))

        return SaturatedLikelihood(exact)

    def saturated_with_shape(self, scale: Numbers) -> tuple[Numbers, Numbers]:
        return self._saturated_by_scale(scale)


def additive_problem(
    training: TrainingRows | PartitionedRows, smooths: Sequence[Smooth], family: Family
) -> AdditiveProblem:
    if isinstance(training, PartitionedRows):
        no_rows = read_new(training.blueprint, schema_of(training.frame.spec.table), "error")
        return AdditivePartitions(AdditiveDesign.of(no_rows, smooths), family, training)
    rows = weighted_rows(smooths, family, training)
    assert rows is not None
    return rows
