"""From a mixed model's call to its fit."""

from dataclasses import replace
from typing import TypeVar

from statlearn.base.errors import DataError, FormulaError
from statlearn.base.threads import serial_blas
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import ModelSpec
from statlearn.models.fit import announced
from statlearn.models.mixed.components import components_of, mixed_problem, used_rows
from statlearn.models.mixed.diagnosis import check_groupings, diagnose
from statlearn.models.mixed.mixed_fit import MixedFit
from statlearn.models.mixed.results import estimates_of, record_of
from statlearn.models.mixed.solver.estimation import solve
from statlearn.models.model_call import ModelCall
from statlearn.models.training_data import training_rows
from statlearn.solvers.families import Family

AnyMixed = TypeVar("AnyMixed", bound=MixedFit)

_BYTES_PER_ENTRY = 24  # of the fixed columns, in each level and, for a generalised model, in each row


@serial_blas()
def fit_mixed(
    kind: type[AnyMixed],
    call: ModelCall,
    spec: ModelSpec,
    family: Family,
    *,
    reml: bool = False,
    nodes: int = 1,
    estimates_theta: bool = False,
) -> AnyMixed:
    training = training_rows(learn(spec), family)
    blueprint, design = training.blueprint, training.frame.design
    if not (components := components_of(blueprint)):
        plain = "lm" if family.is_gaussian else "glm_nb" if estimates_theta else "glm"
        raise FormulaError(f"{call.name} needs a random term, such as (1 | group). Without one, use {plain}.")
    if nodes > 1 and (len(components) > 1 or len(components[0].names) > 1):
        raise ValueError("nagq above 1 needs a model with one random term of one column, such as (1 | group).")
    if (y := training.response.y[used_rows(training)]).min() == y.max():
        raise DataError(f"The response {training.response_spec.label} is the same in every row, so nothing varies.")
    blueprint.check_memory_of_inverse()
    problem = replace(
        mixed_problem(training, components, family), reml=reml, nodes=nodes, estimates_theta=estimates_theta
    )
    blueprint.check_memory(
        _BYTES_PER_ENTRY * design.p * (3 * problem.random.size + (0 if problem.is_linear else design.n))
    )
    notes = check_groupings(components, problem)
    solution = solve(problem)
    record = record_of(solution)
    notes += diagnose(components, solution, record.effects, training)
    return announced(kind(call, training, record, estimates=estimates_of(solution, training), warnings=tuple(notes)))
