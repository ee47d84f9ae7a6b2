"""What follows the bar in y ~ x | z, as a design of its own."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import FormulaError
from statlearn.base.types import Contrasts
from statlearn.design import Coding, Design
from statlearn.formula.blueprint import Blueprint, Levels, NewRows
from statlearn.formula.evaluate import TransformState
from statlearn.formula.factor_coding import learn_levels
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.parser import parse_formula
from statlearn.formula.specials import Arguments, Special, Specials
from statlearn.formula.syntax import DOT, Chain, Formula, deparse, walk
from statlearn.formula.terms import LATER_PART, SpecialTerm, Terms, expand
from statlearn.formula.transform_state import State
from statlearn.formula.variables import VariableKey
from statlearn.storage.blueprint_checks import dict_of, is_levels
from statlearn.tables.table import Table
from statlearn.tables.values import Columns, Unusable, Value, length, vector


def _terms(text: str) -> Terms:
    return expand(parse_formula(f"~ {text}"))


def _learn(contrasts: Contrasts, term: SpecialTerm, columns: Arguments, constants: Arguments) -> State:
    if constants:
        raise Unusable(f"{next(iter(constants))} has no value for each row.")
    text = deparse(term.node)
    values: dict[VariableKey, Value] = {label: columns[label] for label in _terms(text).variables}
    own = {label: contrast for label, contrast in contrasts.items() if label in values}
    factors = learn_levels(ModelSpec(Formula(None, term.node), Table.empty(), contrasts=own), values, True)
    suffixes = {
        label: list(value.names or map(str, range(1, len(value.values) + 1)))
        for label, value in columns.items()
        if isinstance(value, Columns) and len(value.values) != 1
    }
    return {
        "terms": text,
        "levels": {label: factor.levels for label, factor in factors.items()},
        "codings": {label: factor.coding.rows(np.arange(len(factor.levels))) for label, factor in factors.items()},
        "suffixes": suffixes | {label: factor.suffixes for label, factor in factors.items()},
    }


def _coding(table: Matrix, levels: list[str], suffixes: list[str]) -> Coding:
    """The state keeps every coding as a table. One of treatment contrasts gets its reference level back."""
    left_out = [j for j, level in enumerate(levels) if level not in suffixes]
    if len(left_out) == 1:
        treatment = Coding(len(levels), baseline=left_out[0])
        if np.array_equal(table, treatment.rows(np.arange(len(levels)))):
            return treatment
    return Coding(len(levels), table=table)


def _blueprint(state: State) -> Blueprint:
    suffixes = state["suffixes"]
    factors = {
        label: Levels(levels, _coding(state["codings"][label], levels, suffixes[label]), suffixes[label])
        for label, levels in state["levels"].items()
    }
    numeric = {label: own for label, own in suffixes.items() if label not in factors}
    return Blueprint(_terms(state["terms"]), TransformState(), factors, numeric, {}, ())


def _apply(state: State, columns: Arguments) -> Value:
    """The design's columns and then the offset; or nothing for an intercept alone, which has no rows to count."""
    if not columns:
        return None  # type: ignore[return-value]
    blueprint = _blueprint(state)
    values: dict[VariableKey, Value] = {
        label: blueprint.known(label, columns[label]) if label in blueprint.factors else columns[label]
        for label in blueprint.terms.variables
    }
    n = length(next(iter(columns.values()))) or 0
    offset = sum((vector(columns[deparse(node)]) for node in blueprint.terms.offsets), np.zeros(n))
    return Columns(np.vstack([blueprint.design(values, n).dense().T, offset]))


def _levels(state: State) -> Mapping[str, list[str]]:
    return state["levels"]


def _is_state(state: object) -> bool:
    if not isinstance(state, dict) or not isinstance(state.get("terms"), str):
        return False
    levels, suffixes = state["levels"], state["suffixes"]
    if not (dict_of(is_levels)(levels) and dict_of(is_levels)(suffixes)):
        return False
    codings = {label: state["codings"][label] for label in levels}
    return bool(_blueprint(state).names) and all(
        isinstance(table, np.ndarray) and table.shape == (len(levels[label]), len(suffixes[label]))
        for label, table in codings.items()
    )


def second_part_specials(contrasts: Contrasts | None = None, moves_means: bool = True) -> Specials:
    learn_part = partial(_learn, contrasts if isinstance(contrasts, Mapping) else {})
    return {LATER_PART: Special("second part", learn_part, _apply, _is_state, _levels, is_nuisance=not moves_means)}


def learn_two_parts(spec: ModelSpec, repeats_first: bool) -> ModelFrame:
    """`repeats_first` says whether a formula without a bar means the same terms, and offsets, in both parts."""
    left, right = spec.formula.left, spec.formula.right
    names = spec.table.names if spec.table.has_columns else None
    if isinstance(right, Chain) and right.operators[0] == "|":
        if len(right.operands) > 2:
            raise FormulaError("This model's formula has at most two parts, as in y ~ x | z.")
        first, second = right.operands
    elif repeats_first and expand(spec.formula, names, specials=spec.specials).offsets:
        first = second = right
    else:
        return learn(spec)
    if DOT in walk(second):
        second = parse_formula(expand(Formula(left, second), names).text()).right
    # The second part was given its own contrasts, and the first would refuse those for a factor that it lacks.
    in_first = expand(Formula(left, first), names, specials=spec.specials).variables
    in_second = _terms(deparse(second)).variables
    contrasts = {key: own for key, own in (spec.contrasts or {}).items() if key in in_first or key not in in_second}
    return learn(replace(spec, formula=Formula(left, Chain((first, second), ("|",))), contrasts=contrasts or None))


def second_blueprint(blueprint: Blueprint) -> Blueprint | None:
    """Of the terms after the bar, if there is one."""
    specials = blueprint.terms.specials
    return _blueprint(blueprint.memory.states[specials[0].label]) if specials else None


def second_names(blueprint: Blueprint) -> list[str] | None:
    """Of the columns after the bar, if there is one."""
    second = second_blueprint(blueprint)
    return None if second is None else second.names


def second_design(new: NewRows) -> tuple[Design, Vector | None]:
    """The design after the bar, and its offset. Without a bar, it is the first design again."""
    if not new.specials:
        return new.design, None
    if not isinstance(found := new.specials[0].values, Columns):
        return Design.of(np.ones((new.design.n, 1)), True), None
    matrix, offset = found.values[:-1].T, found.values[-1]
    has_intercept = bool(matrix.size) and bool((matrix[:, 0] == 1).all())
    return Design.of(matrix, has_intercept), offset if offset.any() else None
