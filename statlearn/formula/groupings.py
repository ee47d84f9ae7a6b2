"""The one reader of arguments that name columns, such as cluster=, groups=, strata= and by=.

Such an argument is a name, a list of names, R's one-sided formula, or one value per row. In the formula, `+` and `*`
separate several columns, and `:` and `^` combine them. None of these is ever arithmetic.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index
from statlearn.base.errors import DataError, FormulaError, count
from statlearn.base.types import Grouping
from statlearn.formula.model_spec import row_values
from statlearn.formula.parser import parse_expression, parse_formula
from statlearn.formula.syntax import DOT, Bracket, Chain, Name, Node, Number, Unary, deparse, names_in, quote_name
from statlearn.tables.levels import as_factor, ranks
from statlearn.tables.table import Table
from statlearn.tables.values import Columns, Factor, Value, missing, take

_SEPARATING = {"+", "*"}
_COMBINING = {":", "^"}
# These mean one thing in a formula and another in arithmetic, so neither reading is safe.
_AMBIGUOUS = {"-", "/", "|", "||"}


@dataclass(frozen=True, eq=False)
class Groups:
    """One way of grouping a table's rows. `name` is None for values that came without one."""

    name: str | None
    values: Value


def named_parts(argument: str, text: str, known: Container[str]) -> list[tuple[Node, ...]]:
    """What a one-sided formula names: a tuple for each part, with several members for a combination.

    >>> [[deparse(node) for node in part] for part in named_parts("by", "~ a + b:log(c)", ())]
    [['a'], ['b', 'log(c)']]
    """
    if text in known:
        return [(Name(text),)]

    def parts(node: Node) -> list[tuple[Node, ...]]:
        match node:
            case Bracket(inner):
                return parts(inner)
            case Chain(operands, operators) if _SEPARATING.issuperset(operators):
                return [part for operand in operands for part in parts(operand)]
            case Chain(operands, operators) if _COMBINING.issuperset(operators):
                found = [parts(operand) for operand in operands]
                if all(len(one) == 1 for one in found):
                    return [tuple(member for one in found for member in one[0])]
            case Chain(_, operators) if not _AMBIGUOUS.isdisjoint(operators):
                pass
            case Unary("-" | "+", _):
                pass
            case _ if names_in(node) and node != DOT:
                return [(node,)]
        raise FormulaError(
            f"{argument}={text!r} names columns: a + b for several, and a:b for their combination.{_way_out(node)}"
        )

    if _has_left_side(text):
        raise FormulaError(f"{argument}={text!r} names columns, so it has nothing on the left of ~.")
    return list(dict.fromkeys(parts(parse_expression(text.strip().removeprefix("~")))))


def _has_left_side(text: str) -> bool:
    try:
        return "~" in text and parse_formula(text).left is not None
    except FormulaError:  # the ~ may be part of a name in backticks
        return False


def _way_out(node: Node) -> str:
    """What to write for a part that is no name, sum or combination."""
    match node:
        case Chain((Number(), groups), ("|" | "||",)):
            return f" For the groups after the bar, write {deparse(groups)}."
        case Chain(operands, operators) if set(operators) == {"/"} and all(map(names_in, operands)):
            inner = ":".join(map(deparse, operands))
            return f" For groups within groups, write {inner}; for arithmetic, I({deparse(node)})."
    return f" For arithmetic, write I({deparse(node)})." if names_in(node) and node != DOT else ""


def combination(columns: Sequence[Value]) -> Value:
    """A level for each combination that occurs, the first column changing fastest. Missing if any column is."""
    if len(columns) == 1:
        return columns[0]
    complete = np.flatnonzero(~np.logical_or.reduce([missing(column) for column in columns]))
    cells = np.zeros(len(complete), np.int64)
    for column in reversed(columns):
        codes = ranks(take(column, complete))
        cells = ranks(cells * (codes.max(initial=0) + 1) + codes)
    examples = complete[np.unique(cells, return_index=True)[1]]
    labels = zip(*(as_factor(take(column, examples)).labels() for column in columns), strict=True)
    names = [":".join(map(str, parts)) for parts in labels]
    if len(set(names)) < len(names):  # the labels hold colons of their own
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    all_codes = np.full(len(missing(columns[0])), -1)
    all_codes[complete] = cells
    return Factor(all_codes, names)


def _lists_several(table: Table, given: Sequence[object]) -> bool:
    """Whether a list holds names or whole columns, and not one label for each row."""
    if all(isinstance(one, str) for one in given):
        return len(given) != len(table) or all(str(one) in table for one in given)
    return any(pd.api.types.is_list_like(one) for one in given)


def read_groupings(table: Table, argument: str, given: Grouping) -> list[Groups]:
    """Each way of grouping that the argument names, with a value for each of the table's rows."""
    if isinstance(given, str):
        return [
            Groups(
                ":".join(node.key if isinstance(node, Name) else deparse(node) for node in part),
                combination([_one_column(table, argument, deparse(node)) for node in part]),
            )
            for part in named_parts(argument, given, table)
        ]
    if isinstance(given, Real):
        raise TypeError(f"{argument}={given!r} must name a column, or give one value for each row.")
    if isinstance(given, pd.DataFrame):
        given = [column for _, column in given.items()]
    if isinstance(given, list | tuple) and _lists_several(table, given):
        if not given:
            raise ValueError(f"{argument} is an empty list. Name a column, or leave it out.")
        if len(given) > len(table.names) and all(isinstance(one, str) and one not in table for one in given):
            raise DataError(
                f"{argument} has {count(len(given), 'value')}, and the data has {count(len(table), 'row')}."
            )
        return [groups for one in given for groups in read_groupings(table, argument, one)]
    name = getattr(given, "name", None)
    return [Groups(None if name is None else str(name), _one_column(table, argument, given))]


def _one_column(table: Table, argument: str, given: object) -> Value:
    values = row_values(table, argument, given)
    if isinstance(values, Columns):
        if len(values.values) > 1:
            raise DataError(f"{argument} is a matrix. Give its columns as a list, or name them.")
        return values.values[0]
    return values


def read_one_grouping(table: Table, argument: str, given: Grouping) -> Value:
    """For an argument such as groups=, where several columns could mean their combination or each on its own."""
    found = read_groupings(table, argument, given)
    if len(found) > 1:
        names = [groups.name for groups in found if groups.name in table or isinstance(given, str)]
        if len(names) == len(found):
            written = [quote_name(name) if name in table else name for name in map(str, names)]
            way_out = f'Name one, or their combination: {argument}="{":".join(written)}".'
        else:
            way_out = "Give one, or a label for each row that combines them."
        raise FormulaError(
            f"{argument} names {count(len(found), 'column')}, and it takes one way of grouping the rows. {way_out}"
        )
    return found[0].values


def complete_codes(argument: str, values: Value, rows: Index) -> Index:
    """The groups of a fit's rows, numbered from 0."""
    values = take(values, rows)
    if absent := int(missing(values).sum()):
        raise DataError(
            f"{argument} is missing in {count(absent, 'row')} of the fit. Fill them in, or leave those rows out."
        )
    return ranks(values)
