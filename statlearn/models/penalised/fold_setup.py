"""cv_glmnet's arguments as a problem, folds and a loss, for rows in memory or in partitions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import bind
from statlearn.formula.response import Response, ResponseSpec
from statlearn.models.penalised import on_partitions as partitioned
from statlearn.models.penalised.path_validation import ValidatedPath, validate_path
from statlearn.models.penalised.setup import (
    check_response_varies,
    folds_must_relearn,
    net_problem,
    net_settings,
    relearner,
)
from statlearn.models.penalised.solver.problem import NetProblem, NetSettings
from statlearn.partitioned.fold_labels import split_partitions, summable_loss
from statlearn.partitioned.partitioned_frame import training_frame
from statlearn.resampling.folds import Plan
from statlearn.resampling.losses import Loss, find_loss
from statlearn.resampling.scheme import Scheme
from statlearn.resampling.scores import check_loss_suits
from statlearn.solvers.families import Family, find_family


class Trial(NamedTuple):
    frame: ModelFrame
    response_spec: ResponseSpec
    observed: Response
    problem: NetProblem
    settings: NetSettings
    plan: Plan
    loss: Loss
    resampling: dict[str, Any]  # the arguments that give these folds again
    validate: Callable[[NetSettings], ValidatedPath]


def _family(name: str) -> Family | None:
    return None if name == "multinomial" else find_family(name)


def in_memory(model: tuple[Any, ...], folds: tuple[Any, ...], family: str, loss: Any, options: dict[str, Any]) -> Trial:
    spec = bind(*model)
    scheme = Scheme.of(spec.table, *folds)
    resampling = scheme.as_arguments(spec.table)
    frame = learn(replace(spec, companions=scheme.companions))
    settings = net_settings(frame.blueprint, 1, **options)
    response_spec, observed, problem = net_problem(frame, family)
    plan = scheme.plan(frame.positions, frame.positions)
    check_response_varies(problem, response_spec, plan)
    measure = find_loss(loss, response_spec.kind, _family(family), observed.y, len(response_spec.classes))
    check_loss_suits(measure, plan)
    relearn = relearner(frame, problem, settings.standardize)
    validate = partial(validate_path, problem, plan=plan, loss=measure, truth=observed.y, relearn=relearn)
    return Trial(frame, response_spec, observed, problem, settings, plan, measure, resampling, validate)


def on_partitions(
    model: tuple[Any, ...], folds: tuple[Any, ...], family: str, loss: Any, options: dict[str, Any]
) -> Trial:
    frame = training_frame(*model)
    settings = net_settings(frame.blueprint, 1, **options)
    response_spec, observed, problem = net_problem(frame, family)
    assert isinstance(problem, partitioned.PartitionedNet)
    measure, folded = summable_loss(loss, frame, response_spec, _family(family)), split_partitions(frame, folds)
    resampling = dict(zip(("folds", "repeats", "strata", "groups", "seed"), folds, strict=True))
    relearn = folds_must_relearn(frame.blueprint, settings.standardize)
    validate = partial(partitioned.validate_path, problem, folded=folded, loss=measure, relearn=relearn)
    return Trial(frame, response_spec, observed, problem, settings, folded.plan, measure, resampling, validate)
