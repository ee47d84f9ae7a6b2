"""Evaluating an expression on a table: learning from training data, or applying what was learned to new data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from statlearn.base.arrays import Mask
from statlearn.base.errors import FormulaError, TermError, count, listing, suggestion
from statlearn.formula.functions import CONSTANTS, FIT_METHODS, FUNCTIONS, Function, find_function
from statlearn.formula.operators import COMPARISONS, as_written, binary, check_lengths, rounded_to, truth, unary
from statlearn.formula.own_functions import OwnCall
from statlearn.formula.syntax import (
    INDEXING,
    Bracket,
    Call,
    Chain,
    Keyword,
    Name,
    Node,
    Number,
    String,
    Unary,
    children,
    deparse,
)
from statlearn.formula.transform_state import NUMBERS, TransformState, kind_of, misread_numbers
from statlearn.formula.vectors import ifelse
from statlearn.tables.csv_layout import misread_header
from statlearn.tables.levels import text
from statlearn.tables.table import Table
from statlearn.tables.values import (
    Columns,
    Factor,
    Logical,
    NeedsNumbers,
    SparseColumns,
    Unusable,
    Value,
    all_finite,
    by_row,
    has_long_integers,
    length,
    missing,
    numbers,
    raw,
)

__all__ = ["Evaluator", "TransformState", "kind_of"]

_KEYWORDS = {
    "TRUE": CONSTANTS["T"],
    "FALSE": CONSTANTS["F"],
    "NULL": None,
    "": None,
    "NA": Logical(np.array(np.nan)),
    "NaN": np.array(np.nan),
    "Inf": np.array(np.inf),
}


class Evaluator:
    """Without `memory`, it learns. Calls whose states the table has settled are applied and not learned."""

    def __init__(self, table: Table, memory: TransformState | None = None) -> None:
        self.table = table
        self.learning = memory is None
        self.memory = memory or TransformState(table.fixed_states())
        self.undefined: Mask | None = None  # the rows in which some step of the current variable had no result

    def function(self, call: Call) -> Function | None:
        """The built-in function that is called, or none for one of the caller's own."""
        return find_function(call.function, self.table.functions if self.learning else self.memory.functions)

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

    def sparse_variable(self, node: Node) -> SparseColumns | None:
        """The sparse matrix that this is the name of, if it is one."""
        if type(node) is not Name or type(value := self.table.extras.get(node.key)) is not SparseColumns:
            return None
        if not self._is_column(node.key):
            return None
        self._as_in_training(node.key, value)
        return value

    def _is_column(self, name: str) -> bool:
        return name in self.table if self.learning else name not in self.memory.constants

    def held_name(self, node: Node) -> str | None:
        """The text of a call such as y[-1] or fitted(fit), if its value is held under that name and not computed."""
        if not (isinstance(node, Call) and (node.function in INDEXING or node.function in FIT_METHODS)):
            return None
        name = deparse(node)
        if self.learning:
            return name if name in self.table.extras or name in self.table.captured else None
        return name if name in self.memory.column_kinds or name in self.memory.constants else None

    def inputs(self, node: Node) -> list[str]:
        """The columns on which the expression's value for a row depends."""
        if isinstance(node, Name):
            return [node.key] if self._is_column(node.key) else []
        if (held := self.held_name(node)) is not None:
            return self.inputs(Name(held))
        inner = children(node)
        if isinstance(node, Call) and (function := self.function(node)):
            inner = () if function.apply is None else tuple(child for _, child in function.quote(node.arguments))
            if function.takes_summary:
                inner = tuple(value for name, value in node.arguments if name == "x") or inner[:1]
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
            cause = self._misread(node) if isinstance(problem, NeedsNumbers) else None
            raise error(f"{deparse(node)} cannot be evaluated: {cause or problem}") from None

    def _misread(self, node: Node) -> str | None:
        hints = (misread_numbers(name, self.table.column(name)) for name in self.inputs(node) if name in self.table)
        return next(filter(None, hints), None)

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
        return self._as_in_training(name, self.table.column(name))

    def _as_in_training(self, name: str, column: Value) -> Value:
        if self.learning:
            self.memory.remember(name, column)
            return column
        held_numbers = self.memory.column_kinds.get(name, NUMBERS) == NUMBERS
        if held_numbers and isinstance(column, Logical) and name in self.table.without_zeros:
            return numbers(column)  # sparse dummies, which glmnet(x, y) reads as ones and zeros
        return self.memory.conformed(name, column)

    def _chain(self, node: Chain, dtype: np.dtype | None = None) -> Value:
        """With a `dtype`, arithmetic is done in that precision."""
        compares = any(operator in COMPARISONS or operator == "%in%" for operator in node.operators)
        read = self._compared if compares or dtype is not None else self.value
        left = read(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            if operator == "%in%" and self.varies(operand):
                raise Unusable("what follows %in% must be a fixed set of values, not a column.")
            right = read(operand)
            if operator in COMPARISONS or operator == "%in%":
                if not self.varies(operand):
                    left = self._as_written(node, left, right)
                elif not self.varies(node.operands[0]):
                    right = self._as_written(node, right, left)
                result = binary(operator, left, right)
            else:
                result = rounded_to(dtype, binary(operator, rounded_to(dtype, left), rounded_to(dtype, right)))
            left = self._watch(result, [left, right])
        return left

    def _compared(self, node: Node) -> Value:
        """One side of a comparison. Arithmetic on float32 columns stays float32, so 10 * 0.2 is 2, as in pandas."""
        if isinstance(node, Bracket):
            return self._compared(node.inner)
        if isinstance(node, Chain):
            dtypes = {self.table.narrow_float_type(name) for name in self.inputs(node)}
            if len(dtypes) == 1 and (dtype := dtypes.pop()) is not None:
                return self._chain(node, dtype)
        return self.value(node)

    def _as_written(self, node: Node, value: Value, constants: Value) -> Value:
        """So that the 0.2 of a float32 column equals the constant 0.2, as it does in pandas.

        Likewise a long identifier equals its digits in quotes.
        """
        if isinstance(value, np.ndarray) and isinstance(constants, Factor) and len(names := self.inputs(node)) == 1:
            if names[0] in self.table and value is self.table.column(names[0]):
                return self.table.column_for_levels(names[0])
        elif isinstance(value, np.ndarray) and isinstance(constants, np.ndarray):
            for name in self.inputs(node):
                if (dtype := self.table.narrow_float_type(name)) is not None:
                    return as_written(numbers(value), numbers(constants), dtype)
        return value

    def _watch(self, result: Any, arguments: Sequence[Value | None]) -> Any:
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
        if (held := self.held_name(node)) is not None:
            return self._held(held, node)
        function = self.function(node)
        if function is None:
            return self._own_function(node)
        if function.names_arguments and function.apply is not None:
            names = [name or (value.id if isinstance(value, Name) else "") for name, value in node.arguments]
            read = self._with_column_numbers if node.function in INDEXING else self.value
            return function.apply(*zip(names, map(read, children(node)), strict=True))
        data, named = function.match(node.arguments)
        if function.learn is not None:
            return self._stateful(node, function, data, named)
        if function is FUNCTIONS["ifelse"]:
            return self._choice(data[0], named["yes"], named["no"])
        if function is FUNCTIONS["findInterval"] and self.varies(named["vec"]):
            raise Unusable("vec must be a fixed set of values, not a column.")
        assert function.apply is not None
        values, settings = (
            [self.value(child) for child in data],
            {key: self.value(child) for key, child in named.items()},
        )
        if values and values[0] is None and node.function != "c":
            raise Unusable("it needs values, and got NULL.")
        return self._watch(function.apply(*values, **settings), [*values, *settings.values()])

    def _with_column_numbers(self, node: Node) -> Any:
        """In R a basis's columns are named by number, so those of poly(x, 3)[, -2] are 1 and 3."""
        value = self.value(node)
        function = self.function(node) if isinstance(node, Call) else None
        is_basis = function is not None and function.is_basis and function.relearning != "scale"
        if is_basis and isinstance(value, Columns) and value.names is None:
            return Columns(value.values, [str(j + 1) for j in range(len(value.values))])
        return value

    def _held(self, name: str, node: Call) -> Any:
        if self._is_column(name) and name not in self.table:
            origin = "chose rows of the training data" if node.function in INDEXING else "came from an earlier fit"
            raise TermError(
                f"{name} {origin}, so it has no value for new rows. Give the new data a column named {name!r}."
            )
        return self._named(name)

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
        for column in filter(has_long_integers, branches):
            if len(np.unique(column)) > len(np.unique(numbers(column))):
                raise Unusable("it would merge integers too long for floats. If they are labels, use as.character().")
        return ifelse(chosen, *branches)

    def argument(self, function: Function, node: Node) -> Any:
        if function.relearning != "levels" or not isinstance(node, Name):
            return self.value(node)
        if node.key in self.table and self._is_column(node.key):
            # Levels match by label, so a column that only serves as a factor may come as text or as numbers.
            column = self.table.column_for_levels(node.key)
            if isinstance(column, Factor):
                if self.learning:
                    self.value(node)  # which notes its type
                return column
        return self.value(node)

    def _stateful(self, node: Call, function: Function, data: list[Node], named: dict[str, Node]) -> Any:
        key = deparse(node)
        values = {}
        if key not in self.memory.states:
            assert function.learn is not None
            before = self.undefined
            values = {child: self.argument(function, child) for child in data}
            if any(value is None for value in values.values()):
                raise Unusable("it needs values, and got NULL.")
            if function.apply is None and self.undefined is not before and self.undefined is not None:
                raise Unusable(
                    f"what it summarises is not a finite number in {count(int(self.undefined.sum()), 'row')}."
                )
            settings = {name: self.value(child) for name, child in named.items()}
            self.memory.states[key] = function.learn(*(values[child] for child in data), **settings)
        state = self.memory.states[key]
        if function.apply is None:
            return state
        columns = [
            values[child] if child in values else self.argument(function, child)
            for place, child in enumerate(data)
            if place == 0 or self.varies(child)
        ]
        if function is FUNCTIONS["cut"]:  # which makes values missing on purpose, so they are no fault
            return function.apply(state, self._as_written(data[0], columns[0], state["breaks"]))
        return self._watch(function.apply(state, *columns), columns)

    def own_call(self, node: Call) -> OwnCall:
        """A call to one of the caller's functions, with its arguments evaluated."""
        if self.learning:
            self.memory.functions[node.function] = self.table.functions[node.function]
        return OwnCall(
            deparse(node),
            self.memory.functions[node.function],
            names=[name for name, _ in node.arguments],
            varying=[self.varies(child) for child in children(node)],
            arguments=[self.value(child) for child in children(node)],
        )

    def _own_function(self, node: Call) -> Any:
        call = self.own_call(node)
        if call.text in self.memory.states:
            result = self.memory.states[call.text].apply(call.arguments, is_refit=self.table.closed)
        else:
            self.memory.states[call.text] = call = call.trained_on(call.arguments)
            result = call.value
        return self._watch(result, list(call.arguments))
