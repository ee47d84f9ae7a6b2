"""Looking for signs that the columns of a formula were read from their file wrongly."""

from collections.abc import Mapping

from statlearn.base.errors import (
    DataError,
    TermError,
    warn,
)
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.syntax import Name, deparse, names_in
from statlearn.formula.terms import Terms
from statlearn.formula.variables import VariableKey
from statlearn.tables.csv_hints import doubtful_levels, misread_text
from statlearn.tables.csv_layout import shifted_columns, unnamed_column
from statlearn.tables.values import Factor, Value


def check_reading(spec: ModelSpec, terms: Terms, values: Mapping[VariableKey, Value], response: Value | None) -> None:
    """Refuse columns that were read from their file wrongly, and warn of those that only may have been."""
    table = spec.table
    notes: list[str | None] = []
    if table.closed:  # a refit on some rows: the whole table has passed
        return
    if (shifted := shifted_columns(table.frame)) is not None:
        raise DataError(shifted)
    for name in table.names:
        mend = unnamed_column(name)
        if mend and deparse(Name(name)) in terms.variables and name not in names_in(spec.formula.right):
            raise TermError(f"The dot would take in {name!r}, a column with no name. {mend}")
    variables = [(terms.variables.get(str(label)), value) for label, value in values.items()]
    for node, value in [*variables, (terms.response, response)]:
        if isinstance(value, Factor) and value.text and isinstance(node, Name):
            if (problem := misread_text(node.key, value)) is not None:
                raise TermError(problem)
            notes.append(doubtful_levels(deparse(node), value.used_levels()))
    for note in filter(None, notes):
        warn(note)
