"""Choosing each factor's levels and contrasts from the complete rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from statlearn.base.errors import FormulaError, TermError, listing, suggestion
from statlearn.formula.blueprint import Levels
from statlearn.formula.contrasts import coding_for
from statlearn.formula.model_spec import ModelSpec, column_or_expression
from statlearn.formula.syntax import deparse
from statlearn.formula.variables import VariableKey
from statlearn.tables.levels import as_factor
from statlearn.tables.table import Table
from statlearn.tables.values import Factor, Logical, Unusable, Value, take


def variable_label(key: str, table: Table) -> str:
    """A key of `contrasts`, as the formula's variable is labelled."""
    return deparse(column_or_expression(key, table))


def _chosen_contrasts(spec: ModelSpec, factors: Collection[str]) -> dict[str, object]:
    chosen = {}
    for key, contrast in (spec.contrasts or {}).items():
        label = variable_label(key, spec.table)
        if label not in factors and not spec.table.closed:  # a refit may have dropped the term
            known = f"Its factors are {listing(factors)}." if factors else "It has none."
            raise FormulaError(
                f"contrasts names {key!r}, which is not a factor in the model. {known}{suggestion(key, factors)}"
            )
        chosen[label] = contrast
    return chosen


def _without_rows(label: str, value: Factor | Logical, rows_were_dropped: bool) -> Factor:
    """The factor with just its used levels."""
    if isinstance(value, Logical):  # as in R, both levels count, whether or not they occur
        return as_factor(take(value, slice(0)))
    used = value.used_levels()
    if len(used) < 2:
        where = " in the complete rows" if rows_were_dropped else ""
        raise TermError(
            f"{label} has only one level{where}, {used[0]!r}, so it has no effect to estimate. Leave it out."
        )
    return replace(value, codes=value.codes[:0]).recoded(used)


def learn_levels(spec: ModelSpec, values: Mapping[VariableKey, Value], rows_were_dropped: bool) -> dict[str, Levels]:
    factors = {
        str(label): _without_rows(str(label), value, rows_were_dropped)
        for label, value in values.items()
        if isinstance(value, Factor | Logical)
    }
    chosen = _chosen_contrasts(spec, factors)
    levels = {}
    for label, factor in factors.items():
        try:
            levels[label] = Levels(list(factor.levels), *coding_for(factor, chosen.get(label), spec.ordered_degree))
        except Unusable as problem:
            raise FormulaError(f"{label} cannot be coded: {problem}") from None
    return levels
