"""From a model frame to a numeric problem, and from that to its path."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from statlearn.base.arrays import Index, Vector
from statlearn.base.errors import FormulaError
from statlearn.design import Design
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.model_frame import ModelFrame, relearned_design
from statlearn.formula.response import Response, ResponseSpec
from statlearn.formula.strata import strata_in
from statlearn.formula.survival import survival_response
from statlearn.inference.training import TrainingRows
from statlearn.models.penalised.response_checks import ResponseRanges, check_response_varies
from statlearn.models.penalised.solver.cox_problem import CoxProblem
from statlearn.models.penalised.solver.likelihood import SolverFamily, glm_family
from statlearn.models.penalised.solver.problem import NetProblem, NetSettings, Path, PooledProblem
from statlearn.models.training_data import training_rows
from statlearn.partitioned.partitioned_frame import PartitionedFrame
from statlearn.partitioned.partitioned_rows import PartitionedRows
from statlearn.resampling.losses import indicators


@dataclass(frozen=True, eq=False)
class PathProblem:
    """The part of a fit that needs its rows, whether in memory or on Dask. A loaded model has none."""

    problem: PooledProblem
    settings: NetSettings

    def solve(self) -> Path:
        # The solver brings in numba, which only a fit needs.
        from statlearn.models.penalised import on_partitions, path_validation
        from statlearn.models.penalised.partitioned_problem import PartitionedProblem

        if isinstance(self.problem, PartitionedProblem):
            return on_partitions.whole_path(self.problem, self.settings)
        assert isinstance(self.problem, NetProblem)
        return path_validation.whole_path(self.problem, self.settings)


def with_ones(design: Design) -> Design:
    return design if design.intercept else Design(design.n, ((), *design.terms))


def _net_problem(
    frame: ModelFrame, family: SolverFamily, response_spec: ResponseSpec, observed: Response
) -> NetProblem:
    if family == "cox":
        status, strata = np.ascontiguousarray(observed.y[None, :, -1]), strata_in(frame.specials)
        rows = with_ones(frame.design), status, family, observed.weights, frame.offset
        return CoxProblem(*rows, intercept=True, times=observed.y, strata=strata).only_seeing()
    y = indicators(observed.y, len(response_spec.classes)) if family == "multinomial" else observed.y[None]
    design, intercept = with_ones(frame.design), frame.blueprint.terms.intercept
    return NetProblem(design, np.ascontiguousarray(y), family, observed.weights, frame.offset, intercept).only_seeing()


def _on_partitions(training: PartitionedRows, family: SolverFamily) -> PooledProblem:
    from statlearn.models.penalised.partitioned_problem import PartitionedProblem

    read = training.read

    def pose_part(part: ModelFrame) -> tuple[NetProblem, Vector]:
        own = read(part)
        return _net_problem(part, family, read.response_spec, own), own.y

    return PartitionedProblem(training.frame, family, read.response_spec, pose_part)


def _in_memory(training: TrainingRows, family: SolverFamily) -> NetProblem:
    from statlearn.models.penalised.solver.routes import least_memory

    problem = _net_problem(training.frame, family, training.response_spec, training.response)
    shape = problem.shape
    check_response_varies(ResponseRanges.of(problem, np.zeros(shape.rows, np.intp), 1), shape, training.response_spec)
    training.blueprint.check_memory(least_memory(problem))
    return problem


def pose(
    frame: ModelFrame | PartitionedFrame, family: SolverFamily
) -> tuple[TrainingRows | PartitionedRows, PooledProblem]:
    if family == "multinomial" and frame.blueprint.offsets:
        raise FormulaError("A multinomial model takes no offset: the same amount added to every class changes nothing.")
    training: TrainingRows | PartitionedRows
    if family == "cox":
        assert isinstance(frame, ModelFrame)
        training = TrainingRows(frame, *survival_response(frame, "glmnet", "right", "counting"))
    else:
        training = training_rows(frame, glm_family(family))
    if isinstance(training, PartitionedRows):
        return training, _on_partitions(training, family)
    return training, _in_memory(training, family)


def folds_must_relearn(blueprint: Blueprint, standardize: bool) -> bool:
    """Whether a fold's own rows would give other columns, beyond a scale that standardising takes out again."""
    in_products = {label for term in blueprint.terms.terms if len(term) > 1 for label in term}
    rescaled_anyway = standardize and blueprint.terms.intercept
    return not all(
        changes == {"scale"} and rescaled_anyway and label in blueprint.terms.variables and label not in in_products
        for label, changes in blueprint.relearning().items()
    )


def relearner(frame: ModelFrame, problem: NetProblem, standardize: bool) -> Callable[[Index], NetProblem] | None:
    """A function from training rows to the problem as they would define it, or none where they all define the same."""
    if not folds_must_relearn(frame.blueprint, standardize):
        return None

    def relearn(rows: Index) -> NetProblem:
        design, offset = relearned_design(frame, rows)
        return replace(problem, design=with_ones(design), offset=offset).only_seeing()

    return relearn
