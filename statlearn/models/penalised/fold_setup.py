"""cv_glmnet's arguments as a problem, folds and a loss, for rows in memory or in partitions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import bind
from statlearn.models.penalised.arguments import net_settings
from statlearn.models.penalised.on_partitions import validate_path
from statlearn.models.penalised.partitioned_problem import PartitionedProblem
from statlearn.models.penalised.path_validation import PathValidator, ValidatedPath
from statlearn.models.penalised.response_checks import ResponseRanges, check_response_varies
from statlearn.models.penalised.setup import Posed, folds_must_relearn, pose, relearner
from statlearn.models.penalised.solver.likelihood import glm_family
from statlearn.models.penalised.solver.problem import NetProblem, NetSettings
from statlearn.partitioned.fold_labels import split_partitions, summable_loss
from statlearn.partitioned.partitioned_frame import training_frame
from statlearn.resampling.folds import Plan
from statlearn.resampling.losses import Loss, find_loss
from statlearn.resampling.scheme import Scheme
from statlearn.resampling.scores import check_loss_suits


class CvSetup(NamedTuple):
    frame: ModelFrame
    posed: Posed
    settings: NetSettings  # with an alpha of 1
    plan: Plan
    loss: Loss
    fold_arguments: dict[str, Any]  # those that give these folds again
    validate: Callable[[NetSettings], ValidatedPath]


def in_memory(
    model: tuple[Any, ...], folds: dict[str, Any], family: str, loss: object, options: dict[str, Any]
) -> CvSetup:
    """`model` has the arguments of `training_frame`, `folds` those of `Scheme.of`, and `options` glmnet's others."""
    spec = bind(*model)
    scheme = Scheme.of(spec.table, *folds.values())
    fold_arguments = scheme.as_arguments(spec.table)
    frame = learn(replace(spec, companions=scheme.companions))
    settings = net_settings(frame.blueprint, 1, **options)
    posed = pose(frame, family)
    response_spec, observed, problem = posed
    assert isinstance(problem, NetProblem)
    plan = scheme.plan(frame.positions, frame.positions)
    for repeat, labels in enumerate(plan.labels):
        ranges = ResponseRanges.of(problem, labels + 1, plan.folds + 1)
        check_response_varies(ranges, problem.shape, response_spec, plan, repeat)
    measure = find_loss(loss, response_spec.kind, glm_family(family), observed.y, len(response_spec.classes))
    check_loss_suits(measure, plan)
    validate = PathValidator(problem, plan, measure, observed.y, relearner(frame, problem, settings.standardize))
    return CvSetup(frame, posed, settings, plan, measure, fold_arguments, validate)


def on_partitions(
    model: tuple[Any, ...], folds: dict[str, Any], family: str, loss: object, options: dict[str, Any]
) -> CvSetup:
    frame = training_frame(*model)
    settings = net_settings(frame.blueprint, 1, **options)
    posed = pose(frame, family)
    assert isinstance(posed.problem, PartitionedProblem)
    measure = summable_loss(loss, frame, posed.response_spec, glm_family(family))
    folded = split_partitions(frame, tuple(folds.values()))
    relearn = folds_must_relearn(frame.blueprint, settings.standardize)
    validate = partial(validate_path, posed.problem, folded=folded, loss=measure, relearn=relearn)
    return CvSetup(frame, posed, settings, folded.plan, measure, folds, validate)
