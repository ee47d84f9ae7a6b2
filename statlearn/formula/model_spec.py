"""A formula bound to its data, complete in itself: it can be run again on any of the rows, anywhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from statlearn.base.errors import DataError, FormulaError, listing, one_of
from statlearn.base.types import Contrasts, DataLike, PerRow
from statlearn.formula.chosen_rows import with_rows_of
from statlearn.formula.contrasts import plain_contrast
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.parser import parse_expression, parse_formula
from statlearn.formula.scope import capture
from statlearn.formula.specials import Specials
from statlearn.formula.syntax import Formula, Name, Node, String, deparse, names_in
from statlearn.tables.table import Table, as_table
from statlearn.tables.values import Factor, Logical, Unusable, Value, length, numbers

# Arrays passed as arguments become columns under these names, so that they follow the rows.
ARGUMENT_COLUMNS = {name: Name(f"({name})") for name in ("weights", "offset", "subset")}


@dataclass(frozen=True, eq=False)
class ModelSpec:
    formula: Formula
    table: Table
    weights: Node | None = None
    offset: Node | None = None
    subset: Node | None = None
    na_action: str = "omit"
    contrasts: Contrasts | None = None
    subset_text: str | None = None  # as it was written
    companions: tuple[str, ...] = ()  # further columns, such as fold labels, that a row needs to be complete
    specials: Specials = field(default_factory=dict)
    ordered_degree: int | None = None  # of an ordered factor's polynomials, for a fitter that does not need them all

    def arguments(self) -> dict[str, Any]:
        """What a fitter must be given, beside the formula and the table, to make this spec again."""
        given: dict[str, Any] = {
            name: deparse(node) for name in ARGUMENT_COLUMNS if (node := getattr(self, name)) is not None
        }
        if self.na_action != "omit":
            given["na_action"] = self.na_action
        return {**given, "contrasts": self.contrasts} if self.contrasts else given


def column_or_expression(text: str, table: Table) -> Node:
    """As an argument, a column's name needs no backticks."""
    return Name(text) if text in table else parse_expression(text)


def _plain_contrasts(contrasts: Contrasts) -> Contrasts:
    plain = {}
    for factor, chosen in contrasts.items():
        try:
            plain[factor] = plain_contrast(chosen)
        except Unusable as problem:
            raise FormulaError(f"{factor} cannot be coded: {problem}") from None
    return plain


def bind(
    formula: str,
    data: DataLike | Table | None,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    subset: PerRow | None = None,
    na_action: str = "omit",
    contrasts: Contrasts | None = None,
    specials: Specials | None = None,
) -> ModelSpec:
    """`specials` are the fitter's own kinds of term, such as s(x)."""
    tree = parse_formula(formula)
    table = as_table(data)
    na_action = na_action.removeprefix("na.") if isinstance(na_action, str) else na_action
    one_of("na_action", na_action, ("omit", "exclude", "fail"))
    if not isinstance(contrasts, Mapping | None):
        raise TypeError('contrasts must be a dict from factors to contrasts, such as {"wool": "contr.sum"}.')
    given = {"weights": weights, "offset": offset, "subset": subset}
    nodes = {name: column_or_expression(value, table) for name, value in given.items() if isinstance(value, str)}
    expressions = [node for node in (tree.left, tree.right, *nodes.values()) if node is not None]
    capture(table, expressions, tree.right, specials or ())
    if tree.left is not None:
        table = with_rows_of(tree.left, table, expressions)
    for name, value in given.items():
        if value is not None and name not in nodes:
            if name == "subset" and np.asarray(value).dtype.kind in "iuf":
                raise DataError(
                    "subset holds numbers, which could count rows from 0 or, as in R, from 1. Pass True or False for "
                    "each row, or data.iloc[rows] as the data. "
                    'Inside quotes, as in subset="train", numbers count from 1.'
                )
            nodes[name] = ARGUMENT_COLUMNS[name]
            table.extras[f"({name})"] = table.per_row(name, value)
    spec = ModelSpec(
        tree,
        table,
        nodes.get("weights"),
        nodes.get("offset"),
        nodes.get("subset"),
        na_action,
        contrasts and _plain_contrasts(contrasts),
        specials=specials or {},
    )
    return spec if subset is None else _with_fixed_subset(replace(spec, subset_text=deparse(nodes["subset"])))


def row_values(table: Table, name: str, given: Any) -> Value:
    """An argument with a value for each row: an expression in the table's columns, or the values themselves."""
    if not isinstance(given, str):
        return table.per_row(name, np.full(len(table), given) if np.ndim(given) == 0 else given)
    node = column_or_expression(given, table)
    table = table.copy()
    capture(table, [node])
    value = Evaluator(table).variable(node)[0]
    return value.copy() if table.borrowed and isinstance(value, np.ndarray) else value


def _with_fixed_subset(spec: ModelSpec) -> ModelSpec:
    """Settle how often each row is used, so that a refit on some of the rows means the same ones."""
    table = spec.table
    node = spec.subset
    assert node is not None
    column = ARGUMENT_COLUMNS["subset"]
    with np.errstate(all="ignore"):
        value = Evaluator(table).value(node)
    if isinstance(value, Logical) and length(value) == len(table):
        uses = value.values
    elif node == column and isinstance(value, np.ndarray):
        return spec
    elif isinstance(value, np.ndarray) and not any(name in table.places for name in names_in(node)):
        uses = _uses_of_positions(np.atleast_1d(numbers(value)), len(table))
    else:
        levels = value.used_levels() if isinstance(value, Factor) else []
        example = f"{deparse(node)} == {deparse(String(levels[0])) if levels else 1}"
        held = f" It holds {listing(levels, 3)}." if levels else ""
        raise DataError(f"subset must be true or false for each of the {len(table)} rows, as in {example}.{held}")
    table.extras[column.id] = uses.astype(float)
    return replace(spec, subset=column)


def _uses_of_positions(positions: np.ndarray, rows: int) -> np.ndarray:
    """R's row numbers: from 1, and negative to leave a row out."""
    sizes = np.abs(positions)
    if not ((sizes >= 1) & (sizes <= rows) & (sizes % 1 == 0)).all() or len(set(np.sign(positions))) > 1:
        raise DataError(
            "subset's row numbers count from 1, as in R: "
            f"whole numbers up to {rows}, or all negative to leave rows out. "
            f"These run from {positions.min():g} to {positions.max():g}."
        )
    uses = np.bincount(sizes.astype(np.intp) - 1, minlength=rows)
    return uses == 0 if (positions < 0).any() else uses
