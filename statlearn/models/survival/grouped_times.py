"""Times to an event in groups, as survfit and survdiff read them from a formula."""

from dataclasses import dataclass, replace

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import FormulaError, warn
from statlearn.formula.model_frame import learn
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.strata import STRATA, labelled_cells, strata_in
from statlearn.formula.survival import Censoring, survival_response
from statlearn.formula.syntax import Call, Chain, Formula, Node, Number, deparse
from statlearn.formula.terms import expand
from statlearn.tables.csv_hints import doubtful_levels
from statlearn.tables.levels import level_codes
from statlearn.tables.values import Factor

_GROUPS = "survfit_groups"
_SPECIALS = {
    **STRATA,
    _GROUPS: replace(STRATA["strata"], role="groups", apply=lambda _, columns: labelled_cells(columns)),
}


@dataclass(frozen=True, eq=False)
class GroupedTimes:
    """Rows of no weight are left out."""

    y: Matrix
    weights: Vector | None
    groups: Index
    labels: list[str]  # just "" where there are no groups
    strata: Index | None
    notes: list[str]


def grouped_times(spec: ModelSpec, name: str, has_strata: bool, *allowed: Censoring) -> GroupedTimes:
    """Every variable on the right makes groups, as do strata() unless the analysis `has_strata` of its own."""
    terms = expand(spec.formula, spec.table.names if spec.table.has_columns else None, specials=STRATA)
    if terms.offsets:
        raise FormulaError(
            f"{name} takes no offset. For a test against expected events, use glm with the Poisson family."
        )
    variables = dict(terms.variables)
    if not has_strata:
        variables |= {label: node for special in terms.specials for label, node in special.arguments.items()}
    # Inside a special, an operator would cross terms. I() keeps it arithmetic.
    arguments = tuple(
        (None, Call("I", ((None, node),)) if isinstance(node, Chain) else node) for node in variables.values()
    )
    parts: list[Node] = [Number(1), *(special.node for special in terms.specials if has_strata)]
    parts += [Call(_GROUPS, arguments)] if arguments else []
    right = Chain(tuple(parts), ("+",) * (len(parts) - 1)) if len(parts) > 1 else parts[0]
    frame = learn(replace(spec, formula=Formula(spec.formula.left, right), specials=_SPECIALS))
    response_spec, response = survival_response(frame, name, *allowed)
    for node in variables.values():
        column = spec.table.column(label) if (label := deparse(node)) in spec.table else None
        if isinstance(column, Factor) and column.text and (doubt := doubtful_levels(label, column.used_levels())):
            warn(doubt)
    notes = [note for note in (response_spec.description, *frame.dropped.notes()) if note]
    if response.nobs < len(response.y):
        frame, response = frame.take(used := np.flatnonzero(response.row_weights)), response.take(used)
    groups = next((special.values for special in frame.specials if special.role == "groups"), None)
    codes, labels = (np.zeros(len(response.y), np.int64), [""]) if groups is None else level_codes(groups)
    strata = strata_in(frame.specials)
    return GroupedTimes(
        response.y, response.weights, codes, labels, None if strata is None else level_codes(strata)[0], notes
    )
