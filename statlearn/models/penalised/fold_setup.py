"""cv_glmnet's arguments as a problem, folds and a loss, for rows in memory or in partitions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import bind
from statlearn.formula.strata import STRATA
from statlearn.inference.training import TrainingRows
from statlearn.models.penalised.arguments import net_settings
from statlearn.models.penalised.cox_validation import CoxValidator, cox_loss
from statlearn.models.penalised.on_partitions import validate_path
from statlearn.models.penalised.partitioned_problem import PartitionedProblem
from statlearn.models.penalised.path_validation import PathValidator, ValidatedPath
from statlearn.models.penalised.response_checks import ResponseRanges, check_response_varies
from statlearn.models.penalised.setup import folds_must_relearn, pose, relearner
from statlearn.models.penalised.solver.likelihood import SolverFamily, glm_family
from statlearn.models.penalised.solver.problem import NetProblem, NetSettings, PooledProblem
from statlearn.models.training_data import training_frame
from statlearn.partitioned.fold_labels import split_partitions
from statlearn.partitioned.partitioned_frame import PartitionedFrame
from statlearn.partitioned.partitioned_rows import PartitionedRows
from statlearn.partitioned.scoring import poolable_loss
from statlearn.resampling.folds import Folding
from statlearn.resampling.loss_choice import LossLike, find_loss
from statlearn.resampling.losses import Loss
from statlearn.resampling.scheme import Resampling, Scheme
from statlearn.resampling.scores import check_loss_suits


class CvSetup(NamedTuple):
    training: TrainingRows | PartitionedRows
    problem: PooledProblem
    settings: NetSettings  # with an alpha of 1
    plan: Folding
    loss: Loss
    fold_arguments: dict[str, Any]  # those that give these folds again
    validate: Callable[[NetSettings], ValidatedPath]


def in_memory(
    model: tuple[Any, ...], folds: Resampling, family: SolverFamily, loss: LossLike | None, options: dict[str, Any]
) -> CvSetup:
    """`model` has the arguments of `training_frame`, and `options` glmnet's others."""
    spec = partial(bind, specials=STRATA if family == "cox" else None)(*model)
    scheme = Scheme.of(spec.table, *folds)
    fold_arguments = scheme.as_arguments(spec.table)
    frame = learn(replace(spec, companions=scheme.companions))
    settings = net_settings(frame.blueprint, 1, **options)
    training, problem = pose(frame, family)
    assert isinstance(problem, NetProblem)
    response_spec, y = training.response_spec, training.in_memory().response.y
    if family == "cox":
        status = np.zeros(len(spec.table))
        status[frame.positions] = y[:, -1]
        scheme = scheme.with_default_strata(status)
    plan = scheme.plan(frame.positions, frame.positions)
    for repeat, labels in enumerate(plan.labels):
        ranges = ResponseRanges.of(problem, labels + 1, plan.folds + 1)
        check_response_varies(ranges, problem.shape, response_spec, plan, repeat)
    if family == "cox":
        measure = cox_loss(loss, response_spec, y, training.in_memory().response.weights)
    else:
        measure = find_loss(loss, response_spec, [glm_family(family)], y, choosing=True, densities=False)
    check_loss_suits(measure, plan)
    validator = CoxValidator if family == "cox" else PathValidator
    validate = validator(problem, plan, measure, y, relearner(frame, problem, settings.standardize))
    return CvSetup(training, problem, settings, plan, measure, fold_arguments, validate)


def on_partitions(
    model: tuple[Any, ...], folds: Resampling, family: SolverFamily, loss: LossLike | None, options: dict[str, Any]
) -> CvSetup:
    frame = training_frame(*model)
    assert isinstance(frame, PartitionedFrame)
    settings = net_settings(frame.blueprint, 1, **options)
    training, problem = pose(frame, family)
    assert isinstance(problem, PartitionedProblem)
    measure = poolable_loss(loss, training.response_spec, [glm_family(family)], choosing=True, densities=False)
    folded = split_partitions(frame, folds)
    check_loss_suits(measure, folded.plan)
    relearn = folds_must_relearn(frame.blueprint, settings.standardize)
    validate = partial(validate_path, problem, folded=folded, loss=measure, relearn=relearn)
    return CvSetup(training, problem, settings, folded.plan, measure, folds._asdict(), validate)
