"""update(): a call, run again with changes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from statlearn.base.types import DataLike
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.model_frame import contrasts_in_use
from statlearn.formula.parser import parse_formula
from statlearn.formula.scope import forget_rebound
from statlearn.formula.terms import Terms, expand, updated
from statlearn.models.model_call import ModelCall


def updated_fit(
    call: ModelCall, blueprint: Blueprint, formula: str | None, data: DataLike | None, changes: Mapping[str, object]
) -> Any:
    text = call.formula if formula is None else updated(blueprint.terms, formula)
    table = call.table.copy() if data is None else call.moved_to(data)
    arguments = {**(call.arguments if data is None else call.arguments_for_new_data(changes)), **changes}
    if formula is not None:
        tree = parse_formula(formula)
        forget_rebound(table, [side for side in (tree.left, tree.right) if side is not None])
        if "contrasts" in arguments and "contrasts" not in changes:
            terms = expand(parse_formula(text), specials=blueprint.specials)
            arguments["contrasts"] = contrasts_in_use(arguments["contrasts"], terms, table)
    return call.fitter(text, table, **arguments)


def with_terms(terms: Terms) -> str:
    """The formula for `update` that adds these terms. As in R, a scope's intercept and offsets play no part."""
    added = replace(terms, response=None, intercept=True, offsets=()).text().removeprefix("~")
    return f"~ . +{added}"
