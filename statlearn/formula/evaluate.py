"""Evaluating an expression on a table: learning from training data, or applying what was learned to new data."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Mask
from statlearn.base.errors import FormulaError, TermError, count, listing, suggestion
from statlearn.formula.functions import CONSTANTS, FUNCTIONS, Function, find_function
from statlearn.formula.operators import binary, check_lengths, truth, unary
from statlearn.formula.syntax import Bracket, Call, Chain, Keyword, Name, Node, Number, String, Unary, children, deparse
from statlearn.formula.vectors import ifelse
from statlearn.tables.columns import python_value
from statlearn.tables.csv_hints import misread_header, misread_text
from statlearn.tables.levels import LOGICAL_LEVELS, as_factor, spelled_like, text
from statlearn.tables.table import Table
from statlearn.tables.values import (
    Columns,
    Factor,
    Logical,
    Unusable,
    Value,
    all_finite,
    by_row,
    length,
    missing,
    raw,
    take,
)

_KEYWORDS = {
    "TRUE": CONSTANTS["T"],
    "FALSE": CONSTANTS["F"],
    "NULL": None,
    "NA": Logical(np.array(np.nan)),
    "NaN": np.array(np.nan),
    "Inf": np.array(np.inf),
}
# These make a value missing on purpose. Elsewhere, a NaN from numbers that were present is a fault.
_MAY_GIVE_MISSING = ("cut",)


@dataclass
class TransformState:
    """All that evaluation learns. It is plain data, but for the caller's own functions."""

    states: dict[str, Any] = field(default_factory=dict)  # by the text of the call
    constants: dict[str, Any] = field(default_factory=dict)
    functions: dict[str, Any] = field(default_factory=dict)
    column_levels: dict[str, tuple[list[str], bool]] = field(default_factory=dict)  # and whether they are ordered
    column_kinds: dict[str, str] = field(default_factory=dict)


def kind_of(value: Value) -> str:
    if isinstance(value, Factor):
        return "labels"
    return {"Logical": "true or false", "Dates": "dates"}.get(type(value).__name__, "numbers")


class Evaluator:
    def __init__(self, table: Table, memory: TransformState | None = None) -> None:
        self.table, self.learning = table, memory is None
        self.memory = memory or TransformState(dict(table.settled))
        self.undefined: Mask | None = None

    def variable(self, node: Node) -> tuple[Value, Mask | None]:
        """A value for every row, and the rows in which some step had no defined result."""
        self.undefined = None
        if type(node) is Name and node.key in self.table and self._is_column(node.key):
            return self.value(node), None  # a column has a value for every row as it is
        with np.errstate(all="ignore"):
            value = self.value(node)
        size = None if value is None else length(value)
        if size != len(self.table) or not (self.learning or self.varies(node)):
            if not self.learning:
                raise TermError(
                    f"{deparse(node)} comes from no column, so it has no value for new data. Make it a column."
                )
            raise TermError(
                f"{deparse(node)} has {count(1 if size is None else size, 'value')}, and the data has "
                f"{count(len(self.table), 'row')}. Each variable needs one value per row."
            )
        return value, self.undefined

    def _is_column(self, name: str) -> bool:
        return name in self.table if self.learning else name not in self.memory.constants

    def inputs(self, node: Node) -> list[str]:
        """The columns on which the expression's value for a row depends."""
        if isinstance(node, Name):
            return [node.key] if self._is_column(node.key) else []
        inner = children(node)
        if isinstance(node, Call) and (function := find_function(node.function)):
            inner = () if function.apply is None else tuple(child for _, child in function.quote(node.arguments))
        return list(dict.fromkeys(name for child in inner for name in self.inputs(child)))

    def varies(self, node: Node) -> bool:
        return self._is_column(node.key) if type(node) is Name else bool(self.inputs(node))

    def value(self, node: Node) -> Any:
        try:
            match node:
                case Name():
                    return self._named(node.key)
                case Number(number):
                    return np.array(number)
                case String(string):
                    return text(string)
                case Keyword(word):
                    return _KEYWORDS[word]
                case Bracket(inner):
                    return self.value(inner)
                case Unary(operator, operand):
                    return unary(operator, self.value(operand))
                case Chain():
                    return self._chain(node)
            return self._call(node)
        except Unusable as problem:
            error = TermError if self.varies(node) else FormulaError
            causes = (
                filter(None, map(self._misread, self.inputs(node)))
                if "needs numbers" in str(problem) or "larger" in str(problem)
                else iter(())
            )
            raise error(f"{deparse(node)} cannot be evaluated: {next(causes, problem)}") from None

    def _misread(self, name: str) -> str | None:
        column = self.table.column(name) if name in self.table else None
        return misread_text(name, column, must_be_numbers=True) if isinstance(column, Factor) and column.text else None

    def _named(self, name: str) -> Any:
        memory = self.memory
        if not self._is_column(name):
            if self.learning:
                if name not in self.table.captured and name not in CONSTANTS:
                    raise FormulaError(f"{name!r} cannot stand inside a function or on the left of ~.")
                memory.constants[name] = self.table.captured.get(name, CONSTANTS.get(name))
            return memory.constants[name]
        if name not in self.table:
            raise TermError(
                f"The new data has no column {name!r}, which the model "
                f"needs.{misread_header(name, self.table.frame) or suggestion(name, self.table.names)} "
                f"Its columns are {listing(self.table.names, 12)}."
            )
        column = self.table.column(name)
        if self.learning:
            memory.column_kinds[name] = kind_of(column)
            if isinstance(column, Factor) and not column.text:
                memory.column_levels[name] = list(column.levels), column.ordered
            return column
        return self._conformed(name, column)

    def _conformed(self, name: str, column: Value) -> Value:
        """A column of new data in the form that it had in training."""
        was, now = self.memory.column_kinds.get(name, "numbers"), kind_of(column)
        if was == now == "numbers":
            return column
        if was != now and missing(column).all():  # a column with no values has no type worth the name
            column = np.full(len(self.table), np.nan)
            if was != "labels":
                return Logical(column) if was == "true or false" else column
        if was == "labels":
            factor = as_factor(column)
            if name not in self.memory.column_levels:
                return Factor(factor.codes, factor.levels, text=True)
            levels, ordered = self.memory.column_levels[name]
            return spelled_like(factor, levels).conformed(levels, ordered)
        if was == "true or false" and isinstance(column, Factor) and set(column.levels) <= set(LOGICAL_LEVELS):
            return Logical(column.recoded(LOGICAL_LEVELS).ranks() - 1)
        if was != now:
            example = f" such as {column.used_levels()[0]!r}" if isinstance(column, Factor) else ""
            raise TermError(
                f"Column {name!r} held {was} in training, and now holds {now}{example}. "
                f"{self._misread(name) or 'Convert it back.'}"
            )
        return column

    def _chain(self, node: Chain) -> Any:
        left = self.value(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            if operator == "%in%" and self.varies(operand):
                raise Unusable("what follows %in% must be a fixed set of values, not a column.")
            right = self.value(operand)
            left = self._watch(binary(operator, left, right), [left, right])
        return left

    def _watch(self, result: Any, arguments: list[Any]) -> Any:
        """Note the rows in which a NaN or an infinity has just appeared."""
        if (
            isinstance(result, np.ndarray | Columns)
            and length(result) == len(self.table)
            and not all_finite(raw(result))
        ):
            fresh = by_row(~np.isfinite(raw(result)))
            for argument in arguments:
                if argument is not None and length(argument) in (None, len(self.table)):
                    fresh &= ~missing(argument)
            self._note(fresh)
        return result

    def _note(self, rows: Mask) -> None:
        if rows.any():
            self.undefined = rows if self.undefined is None else self.undefined | rows

    def _call(self, node: Call) -> Any:
        function = find_function(node.function)
        if function is None:
            return self._own_function(node)
        if function.names_arguments and function.apply is not None:
            names = [name or (value.id if isinstance(value, Name) else "") for name, value in node.arguments]
            return function.apply(*zip(names, map(self.value, children(node)), strict=True))
        data, named = function.match(node.arguments)
        if function.learn is not None:
            return self._stateful(node, function, data, named)
        if function is FUNCTIONS["ifelse"]:
            return self._choice(data[0], named["yes"], named["no"])
        assert function.apply is not None
        values, settings = (
            [self.value(child) for child in data],
            {key: self.value(child) for key, child in named.items()},
        )
        if values and values[0] is None and node.function != "c":
            raise Unusable("it needs values, and got NULL.")
        return self._watch(function.apply(*values, **settings), [*values, *settings.values()])

    def _choice(self, test: Node, yes: Node, no: Node) -> Value:
        """ifelse(), in which a branch's faults count only in the rows that take it."""
        chosen, branches = self.value(test), []
        for branch, taken in ((yes, 1), (no, 0)):
            before, self.undefined = self.undefined, None
            branches.append(self.value(branch))
            faults, self.undefined = self.undefined, before
            if faults is not None:
                check_lengths(chosen, branches[-1])
                self._note(by_row(faults & (truth(chosen) == taken)))
        return ifelse(chosen, *branches)

    def _argument(self, function: Function, node: Node) -> Any:
        # Levels match by label, so a column that only serves as a factor may come as text or as numbers.
        if function.relearning == "levels" and isinstance(node, Name) and not self.learning and node.key in self.table:
            column = self.table.column(node.key)
            if isinstance(column, Factor) and self._is_column(node.key):
                return column
        return self.value(node)

    def _stateful(self, node: Call, function: Function, data: list[Node], named: dict[str, Node]) -> Any:
        key, values = deparse(node), {}
        if key not in self.memory.states:
            assert function.learn is not None
            before = self.undefined
            values = {child: self.value(child) for child in data}
            if any(value is None for value in values.values()):
                raise Unusable("it needs values, and got NULL.")
            if function.apply is None and self.undefined is not before and self.undefined is not None:
                raise Unusable(
                    f"what it summarises is not a finite number in {count(int(self.undefined.sum()), 'row')}."
                )
            settings = {name: self.value(child) for name, child in named.items()}
            self.memory.states[key] = function.learn(*(values[child] for child in data), **settings)
        if function.apply is None:
            return self.memory.states[key]
        rows = [
            values[child] if child in values else self._argument(function, child)
            for i, child in enumerate(data)
            if i == 0 or self.varies(child)
        ]
        result = function.apply(self.memory.states[key], *rows)
        return result if node.function in _MAY_GIVE_MISSING else self._watch(result, rows)

    def _own_function(self, node: Call) -> Any:
        if self.learning:
            self.memory.functions[node.function] = self.table.functions[node.function]
        values = [self.value(child) for child in children(node)]
        varying = [self.varies(child) for child in children(node)]

        def run(arguments: list[Any]) -> Any:
            pairs = list(zip((name for name, _ in node.arguments), map(_for_python, arguments), strict=True))
            try:
                result = self.memory.functions[node.function](
                    *(value for name, value in pairs if name is None), **{name: value for name, value in pairs if name}
                )
            except Exception as error:
                raise TermError(f"{deparse(node)} failed with {type(error).__name__}: {error}") from error
            return python_value(deparse(node), result)

        result, key = run(values), deparse(node)
        if self.learning:
            # A function such as x - x.mean() would give new data a different meaning, so try it on part of the rows.
            half = slice(len(self.table) // 2, None)
            self.memory.states[key] = True
            if any(varying) and result is not None:
                part = run(
                    [take(value, half) if varies else value for value, varies in zip(values, varying, strict=True)]
                )
                self.memory.states[key] = length(result) == len(self.table) and same_value(take(result, half), part)
        elif not self.memory.states[key]:
            raise TermError(
                f"{key} gives a row a value that depends on the other rows, so it cannot be applied to new data. "
                "Use scale(), mean() or sd(), which remember the training data, or make the column first."
            )
        return self._watch(result, values)


def _for_python(value: Any) -> Any:
    if isinstance(value, Factor):
        return value.labels()[0] if value.codes.ndim == 0 else pd.Series(value.labels(), dtype="str")
    if value is None:
        return None
    array = raw(value)
    if isinstance(value, Logical) and all_finite(array):
        array = array.astype(bool)
    if array.ndim:
        return array.T.astype(bool if array.dtype == bool else float)  # a copy, which the function is free to change
    return int(array) if array.dtype != bool and float(array).is_integer() else array.item()


def same_value(first: Any, second: Any) -> bool:
    if isinstance(first, Factor) and isinstance(second, Factor):
        return first.labels() == second.labels()
    alike = second is not None and raw(first).shape == raw(second).shape
    return alike and np.allclose(raw(first), raw(second), rtol=1e-10, atol=0, equal_nan=True)
