"""cv_glmnet's arguments as a problem, folds and a loss, for rows in memory or in partitions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from statlearn.families import Family, find_family
from statlearn.folds import Plan
from statlearn.formula.frame import Frame, learn
from statlearn.formula.request import bind
from statlearn.formula.response import Observed, Outcome
from statlearn.losses import Loss, find_loss
from statlearn.models.penalised import check_response_varies, folds_must_relearn, net_problem, net_settings, relearner
from statlearn.partitioned import paths as partitioned
from statlearn.partitioned.folds import split_partitions, summable_loss
from statlearn.partitioned.frame import training_frame
from statlearn.resampling.paths import ValidatedPath, validate_path
from statlearn.resampling.scheme import Scheme
from statlearn.resampling.scores import check_loss_suits
from statlearn.solvers.net.problem import NetProblem, NetSettings


class Trial(NamedTuple):
    frame: Frame
    outcome: Outcome
    observed: Observed
    problem: NetProblem
    settings: NetSettings
    plan: Plan
    loss: Loss
    resampling: dict[str, Any]  # the arguments that give these folds again
    validate: Callable[[NetSettings], ValidatedPath]


def _family(name: str) -> Family | None:
    return None if name == "multinomial" else find_family(name)


def in_memory(model: tuple[Any, ...], folds: tuple[Any, ...], family: str, loss: Any, options: dict[str, Any]) -> Trial:
    request = bind(*model)
    scheme = Scheme.of(request.table, *folds)
    resampling = scheme.as_arguments(request.table)
    frame = learn(replace(request, companions=scheme.companions))
    settings = net_settings(frame.blueprint, 1, **options)
    outcome, observed, problem = net_problem(frame, family)
    plan = scheme.plan(frame.positions, frame.positions)
    check_response_varies(problem, outcome, plan)
    measure = find_loss(loss, outcome.kind, _family(family), observed.y, len(outcome.classes))
    check_loss_suits(measure, plan)
    relearn = relearner(frame, problem, settings.standardize)
    validate = partial(validate_path, problem, plan=plan, loss=measure, truth=observed.y, relearn=relearn)
    return Trial(frame, outcome, observed, problem, settings, plan, measure, resampling, validate)


def on_partitions(
    model: tuple[Any, ...], folds: tuple[Any, ...], family: str, loss: Any, options: dict[str, Any]
) -> Trial:
    frame = training_frame(*model)
    settings = net_settings(frame.blueprint, 1, **options)
    outcome, observed, problem = net_problem(frame, family)
    assert isinstance(problem, partitioned.PartitionedNet)
    measure, folded = summable_loss(loss, frame, outcome, _family(family)), split_partitions(frame, folds)
    resampling = dict(zip(("folds", "repeats", "strata", "groups", "seed"), folds, strict=True))
    relearn = folds_must_relearn(frame.blueprint, settings.standardize)
    validate = partial(partitioned.validate_path, problem, folded=folded, loss=measure, relearn=relearn)
    return Trial(frame, outcome, observed, problem, settings, folded.plan, measure, resampling, validate)
