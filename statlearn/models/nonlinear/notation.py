"""A nonlinear formula, split into a curve in its parameters and the inputs that the data gives that curve."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from statlearn.base.arrays import Matrix
from statlearn.base.errors import FormulaError, collected_warnings, listing, suggestion
from statlearn.formula.blueprint import NewRows
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.functions import CONSTANTS, find_function
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.scope import caller_variables
from statlearn.formula.specials import Arguments, Special
from statlearn.formula.syntax import Bracket, Call, Chain, Formula, Name, Node, Number, Unary, deparse, names_in, walk
from statlearn.formula.terms import SpecialTerm
from statlearn.models.nonlinear.self_starting import MODELS, written_out
from statlearn.storage.blueprint_checks import dict_of, is_levels, record
from statlearn.tables.levels import as_factor
from statlearn.tables.table import Table
from statlearn.tables.values import Columns, Factor, Unusable, numbers, vector

_INPUT = "#x"  # with a number, these name the curve's inputs, and cannot be a parameter's name
_INDEX = "#index"


def _learn(term: SpecialTerm, columns: Arguments, constants: Arguments) -> dict[str, Any]:
    return {"levels": {key: as_factor(columns[key]).used_levels() for key in columns if key.startswith(_INDEX)}}


def _apply(state: Mapping[str, Any], columns: Arguments) -> Columns:
    """A row for each input. An index counts its levels from 1."""
    levels = state["levels"]
    rows = [
        as_factor(value).recoded(levels[key]).codes + 1 if key in levels else vector(value)
        for key, value in columns.items()
    ]
    return Columns(np.array(rows, float), None)


def _is_state(state: object) -> bool:
    return bool(record(levels=dict_of(is_levels))(state))


SPECIALS = {"curve": Special("inputs", _learn, _apply, _is_state, itemgetter("levels"))}


def input_columns(new: NewRows) -> Matrix:
    """Inputs x rows."""
    return numbers(new.specials[0].values) if new.specials else np.empty((0, new.design.n))


def unknown_names(right: Node, table: Table) -> list[str]:
    """Those that are neither columns nor the caller's numbers, and so must be parameters."""
    variables = {} if table.closed else caller_variables()

    def is_known(name: Name) -> bool:
        thing = variables.get(name.owner or name.id, variables.get(name.id.partition(".")[0]))
        is_the_callers = thing is not None and not callable(thing)
        return name.key in table or name.key in table.captured or name.key in CONSTANTS or is_the_callers

    return list(dict.fromkeys(node.key for node in walk(right) if isinstance(node, Name) and not is_known(node)))


def check_parameters(formula: Formula, parameters: Collection[str], table: Table) -> None:
    used = names_in(formula.right)
    if formula.left is None or (on_left := set(names_in(formula.left)).intersection(parameters)):
        why = "nls needs a response" if formula.left is None else f"{listing(sorted(on_left))} cannot stand"
        raise FormulaError(f'{why} on the left of ~. Write "response ~ curve", and give any weights as weights=.')
    if unused := [name for name in parameters if name not in used]:
        raise FormulaError(f"start has {listing(unused)}, which the formula lacks.{suggestion(unused[0], used)}")
    if lacking := [name for name in unknown_names(formula.right, table) if name not in parameters]:
        raise FormulaError(
            f"{lacking[0]!r} is no column of the data and has no starting value.{suggestion(lacking[0], table.names)} "
            f"If it is a parameter, add it, as in start={{{lacking[0]!r}: 1, ...}}."
        )
    if not parameters:
        raise FormulaError(
            f"{deparse(formula.right)} has no parameter: every name in it is a column or one of your variables. "
            "Name the parameters in start=, or use lm."
        )


def with_linear_parameters(right: Node) -> tuple[Node, list[str]]:
    """For algorithm="plinear": each column of cbind(), or else the whole right side, times a new parameter."""
    columns = right.arguments if isinstance(right, Call) and right.function == "cbind" else ((None, right),)
    labels = [name or (node.id if isinstance(node, Name) else "") for name, node in columns]
    names = [f".lin.{label}" if label else f".lin{number}" for number, label in enumerate(labels, 1)]
    if len(names) == 1 and not columns[0][0]:
        names = [".lin"]
    parts = [Chain((Name(name), Bracket(node)), ("*",)) for name, (_, node) in zip(names, columns, strict=True)]
    return parts[0] if len(parts) == 1 else Chain(tuple(parts), ("+",) * (len(parts) - 1)), names


def with_summaries_of_used_rows(spec: ModelSpec) -> ModelSpec:
    """Unlike lm, R's nls takes the subset and drops incomplete rows before it works out mean(x), scale(x) and so on."""
    table = spec.table
    sides = [side for side in (spec.formula.left, spec.formula.right) if side is not None]
    calls = [node for side in sides for node in walk(side) if isinstance(node, Call) and _summarises(node, table)]
    if not calls:
        return spec
    columns = dict.fromkeys(name for side in sides for name in names_in(side) if name in table)
    with collected_warnings():  # the fit will give them
        rows = learn(replace(spec, formula=Formula(None, Number(1)), table=table.copy(), companions=(*columns,))).rows
    if rows is None:
        return spec
    teacher = Evaluator(replace(table.take(rows), closed=False, settled=table.fixed_states()))
    with np.errstate(all="ignore"):
        for call in calls:
            teacher.value(call)
    states = {key: teacher.memory.states[key] for key in map(deparse, calls)}
    return replace(spec, table=replace(table, settled=table.settled | states))


def _summarises(call: Call, table: Table) -> bool:
    function = find_function(call.function, table.functions)
    return function is not None and function.learn is not None and function.relearning != "levels"


class Split:
    """`expression` is the right side, with a name in place of each of the largest parts that have no parameter."""

    def __init__(self, right: Node, parameters: Collection[str], table: Table) -> None:
        self.parameters = parameters
        self.table = table
        self.parts: dict[str, Node] = {}
        self.indices: dict[str, list[str | int]] = {}  # of each indexed parameter: its factors' keys, and numbers
        self.whole: set[str] = set()  # the parameters that appear without an index
        self.own_functions: set[str] = set()
        self.expression = self.in_inputs(right)

    def key_of(self, node: Node, prefix: str = _INPUT) -> str:
        while isinstance(node, Bracket):
            node = node.inner
        known = (key for key, part in self.parts.items() if part == node and key.startswith(prefix))
        key = next(known, f"{prefix}{len(self.parts) + 1}")
        self.parts[key] = node
        return key

    def _has_parameter(self, node: Node) -> bool:
        return any(name in self.parameters for name in names_in(node))

    def _index(self, parameter: str, index: Node) -> Node:
        if isinstance(index, Number) and index.value >= 1 and index.value % 1 == 0:
            self.indices.setdefault(parameter, []).append(int(index.value))
            return index
        if self._has_parameter(index) or not names_in(index):
            raise FormulaError(f"In {parameter}[{deparse(index)}], the index must be a factor, or a number from 1 up.")
        is_factor = isinstance(index, Name) and index.key in self.table
        if not (is_factor and isinstance(self.table.column(names_in(index)[0]), Factor)):
            index = Call("factor", ((None, index),))
        self.indices.setdefault(parameter, []).append(key := self.key_of(index, _INDEX))
        return Name(key)

    def in_inputs(self, node: Node) -> Node:
        match node:
            case Number():
                return node
            case Call(function) if function in MODELS:
                return self.in_inputs(written_out(node))
            case _ if not self._has_parameter(node):
                return Name(self.key_of(node))
            case Name(name):
                self.whole.add(name)
            case Bracket(inner):
                return Bracket(self.in_inputs(inner))
            case Unary(operator, inner):
                return Unary(operator, self.in_inputs(inner))
            case Chain(operands, operators):
                return Chain(tuple(map(self.in_inputs, operands)), operators)
            case Call("[" | "[[", ((None, Name(name)), (None, index))) if name in self.parameters:
                return Call("[", ((None, Name(name)), (None, self._index(name, index))))
            case Call(function, arguments):
                if find_function(function) is None:
                    self.own_functions.add(function)
                return Call(function, tuple((name, self.in_inputs(value)) for name, value in arguments))
        return node

    def formula(self, left: Node | None, without: Collection[str] = ()) -> Formula:
        """The formula that reads the parts from the data."""
        arguments = tuple((key, node) for key, node in self.parts.items() if key not in without)
        return Formula(left, Call("curve", arguments) if arguments else Number(1))

    def without_constants(self, spec: ModelSpec) -> tuple[ModelSpec, dict[str, float]]:
        """The parts that are the same in every row are worked out once."""
        evaluator, constants = Evaluator(spec.table), {}
        for key, node in self.parts.items():
            if not evaluator.varies(node):
                try:
                    constants[key] = float(numbers(evaluator.value(node)).item())
                except (Unusable, ValueError):
                    raise FormulaError(
                        f"{deparse(node)} must be one number, or have a value for each of the {len(spec.table)} rows."
                    ) from None
        return replace(spec, formula=self.formula(spec.formula.left, constants)), constants

    def check_inputs(self, spec: ModelSpec) -> None:
        """Name, as the user wrote it, a part that is not one column of numbers."""
        evaluator = Evaluator(spec.table)
        for key, node in self.parts.items():
            if not (key.startswith(_INPUT) and evaluator.varies(node)):
                continue
            value, text = evaluator.variable(node)[0], deparse(node)
            if isinstance(value, Factor):
                raise FormulaError(
                    f"{text} holds text or levels, and a curve needs numbers. Convert it, or give a "
                    f"parameter a value for each level, as in a[{text}]."
                ) from None
            if isinstance(value, Columns) and len(value.values) > 1:
                raise FormulaError(
                    f"{text} has {len(value.values)} columns. Give each a parameter, as in b1 * {text}[, 1] + ..."
                ) from None
