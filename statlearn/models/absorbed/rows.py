"""The rows of a model with fixed effects, less those that the effects fit perfectly; and the columns' names."""

import re
from dataclasses import dataclass, replace

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix
from statlearn.base.errors import DataError, FormulaError, count
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.indicators import indicator_names
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.parser import parse_formula
from statlearn.formula.response import Response
from statlearn.formula.syntax import Call, Chain, Formula, Node, children, deparse
from statlearn.formula.terms import Terms, expand
from statlearn.inference.training import TrainingRows
from statlearn.models.absorbed.absorber import Groupings
from statlearn.models.absorbed.effects import level_edges, level_numbers
from statlearn.models.absorbed.notation import instrument_sides
from statlearn.models.training_data import training_rows
from statlearn.solvers.families import Family


@dataclass(frozen=True, eq=False)
class PanelRows:
    training: TrainingRows
    groupings: Groupings | None
    instrumented: Index  # among the design's columns
    instruments: Matrix | None
    notes: list[str]


def _columns_of(blueprint: Blueprint, node: Node) -> Index:
    wanted = [frozenset(term) for term in expand(Formula(None, node)).terms]
    numbers = {frozenset(term): number for number, term in enumerate(blueprint.terms.terms, 1)}
    if not numbers.keys() >= set(wanted):
        raise FormulaError(f"{deparse(node)} has instruments, and is not in the model. Pass instruments=None.")
    return np.flatnonzero(np.isin(blueprint.assign, [numbers[term] for term in wanted]))


def _learn_with(spec: ModelSpec, added: str) -> ModelFrame:
    """With fixed effects, factors are coded as if there were an intercept, even after - 1."""
    right = spec.formula.right
    first, *later = right.operands if isinstance(right, Chain) and right.operators[0] == "|" else (right,)
    parts = [deparse(first) + added + (" + 1" if later else ""), *map(deparse, later)]
    return learn(replace(spec, formula=Formula(spec.formula.left, parse_formula("~" + " | ".join(parts)).right)))


def _frame_and_instruments(spec: ModelSpec, instruments: str | None) -> tuple[ModelFrame, Index, Matrix | None]:
    if instruments is None:
        return _learn_with(spec, ""), np.empty(0, np.intp), None
    left, right = instrument_sides(instruments)
    joint = _learn_with(spec, f" + {deparse(right)}")
    spec.table.also_missing = {**spec.table.also_missing, **joint.dropped.gaps}
    frame = _learn_with(spec, "")
    known = set(map(frozenset, frame.blueprint.terms.terms))
    own = [number for number, term in enumerate(joint.blueprint.terms.terms, 1) if frozenset(term) not in known]
    columns = joint.design.select(np.flatnonzero(np.isin(joint.blueprint.assign, own))).dense()
    return frame, _columns_of(frame.blueprint, left), np.array(columns, order="F")


def _perfectly_fitted(groupings: Groupings, response: Response, family: Family, kinds: str) -> dict[str, Mask]:
    """By reason. One row's removal may leave another alone in its level, so it goes on until none is."""
    from statlearn.models.absorbed.kernels import level_sums

    y, codes, is_kept = response.y, groupings.codes, response.row_weights > 0
    # A level stays if it has enough rows of each kind.
    needs: dict[str, tuple[Mask, int]] = {}
    if kinds in ("perfect_fit", "infinite_coef") and family.is_count and family.link.name not in ("identity", "sqrt"):
        needs["in levels whose response is always 0"] = y > 0, 1
        if family.is_binomial:
            needs["in levels whose response is always 1"] = y < 1, 1
    if kinds in ("perfect_fit", "singletons"):
        needs["alone in a level"] = np.ones(len(y), bool), 2
    found, before = {reason: np.zeros(len(y), bool) for reason in needs}, -1
    emptied = np.zeros(groupings.size, bool)
    while before != (before := int(is_kept.sum())):
        for reason, (is_counted, least) in needs.items():
            is_short = ~emptied & (level_sums(codes, is_kept, is_counted, groupings.size) < least)
            if is_short.any():
                found[reason] |= is_kept & is_short.take(codes).any(axis=0)
                is_kept &= ~found[reason]
                emptied |= is_short
    return found


def panel_rows(spec: ModelSpec, family: Family, instruments: str | None, removed_kinds: str) -> PanelRows:
    frame, instrumented, columns = _frame_and_instruments(spec, instruments)
    _check_indicators(frame.blueprint.terms)
    training, groupings = training_rows(frame, family), None
    removed = {"of no weight": training.response.row_weights == 0}
    if frame.specials:
        edges = level_edges(frame.blueprint.memory.states[frame.specials[0].label])
        groupings = Groupings(level_numbers(frame.specials[0], edges), edges)
        removed |= _perfectly_fitted(groupings, training.response, family, removed_kinds)
    notes = [f"Removed {count(int(rows.sum()), 'row')} {reason}." for reason, rows in removed.items() if rows.any()]
    if notes:
        if not len(kept := np.flatnonzero(~np.logical_or.reduce(list(removed.values())))):
            raise DataError(f"The fixed effects fit every row perfectly, so none is left. {' '.join(notes)}")
        frame = replace(frame.take(kept), dropped=frame.dropped)
        training = TrainingRows(frame, training.response_spec, training.response.take(kept))
        groupings = groupings and Groupings(groupings.codes.take(kept, axis=1), groupings.edges)
        columns = None if columns is None else np.asfortranarray(columns[kept])
    return PanelRows(training, groupings, instrumented, columns, notes)


def indicator_calls(terms: Terms) -> dict[str, Call]:
    return {label: node for label, node in terms.variables.items() if isinstance(node, Call) and node.function == "i"}


def _check_indicators(terms: Terms) -> None:
    """There fixest would keep the level that i() leaves out."""
    for label, call in indicator_calls(terms).items():
        is_crossed = any(label in term and len(term) > 1 for term in terms.terms)
        if len(call.arguments) == 1 and (is_crossed or not terms.intercept):
            factor = deparse(children(call)[0])
            raise FormulaError(
                f"{label} leaves out its first level, which a model needs here. Write factor({factor}), or "
                f"i({factor}, x) for a slope in each level."
            )


def column_names(blueprint: Blueprint, instrumented: Index) -> list[str]:
    """fixest's: year::2 for a column of i(year), and fit_price for one that is instrumented."""
    names = list(blueprint.names)
    for label, call in indicator_calls(blueprint.terms).items():
        if (state := blueprint.memory.states.get(label)) is not None:  # else it is the user's own function
            own, pattern = indicator_names(state, children(call)), re.compile(re.escape(label) + r"(\d*)")
            names = [pattern.sub(lambda found, own=own: own[int(found[1] or 1) - 1], name) for name in names]  # type: ignore[misc]
    return [f"fit_{name}" if j in instrumented else name for j, name in enumerate(names)]
