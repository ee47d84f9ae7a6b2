"""Average marginal effects: each predictor's slope, or its levels' differences, averaged over the rows."""

import operator
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from statlearn.base.arrays import Mask, Matrix
from statlearn.base.errors import count, listing, warn
from statlearn.base.types import Grouping, Names
from statlearn.formula.groupings import combination, complete_codes
from statlearn.inference.counterfactuals import Counterfactuals, SlopePlan
from statlearn.inference.covariance import Covariance, lost_error_notes
from statlearn.inference.distributions import wald_ends, wald_tests
from statlearn.inference.grid_survey import find_predictors
from statlearn.inference.group_totals import GroupTotals, cell_codes
from statlearn.inference.parts import by_field
from statlearn.inference.protocols import HasLinearPredictor
from statlearn.inference.reference_grid import (
    absorbed_columns,
    inputs_of,
    named_columns,
    predictor_names,
    refuse_absorbed,
)
from statlearn.inference.response_scale import computed_response
from statlearn.inference.training import GroupedParts, TrainingRows
from statlearn.output.table_result import TableResult, beside
from statlearn.tables.levels import as_factor
from statlearn.tables.values import Value, take


def _is_by_trials(rows: TrainingRows) -> bool:
    """The weights of events and classes count cases. Others are precisions, and do not make a row more typical."""
    return rows.response_spec.kind != "numeric" and rows.response.weights is not None


def _sums(plan: SlopePlan, part: tuple[TrainingRows, list[Value]]) -> tuple[GroupTotals, Mask, bool] | None:
    """Each group's weight and then its sums; the effects that some row lacks; and whether rows count by trials."""
    if (rows := part[0].with_weight()) is None:
        return None
    used, everyone = np.flatnonzero(part[0].response.row_weights), np.arange(len(rows))
    columns = [take(column, used) for column in part[1]]
    groups = cell_codes([complete_codes("by", column, everyone) for column in columns], len(rows))
    weights = rows.response.row_weights if _is_by_trials(rows) else np.ones(len(rows))
    world = Counterfactuals(plan, rows, groups, weights)
    effects = list(world.effects())
    by_effect = [np.zeros(world.shape) if own is None else own for own in effects]
    sums = np.column_stack([np.bincount(groups, weights), *(np.hstack(list(own)) for own in by_effect)])
    return GroupTotals.of(columns, groups, sums), np.array([own is None for own in effects], bool), _is_by_trials(rows)


def _averages(plan: SlopePlan, sums: Matrix, is_lost: Mask) -> Matrix:
    """Effects x means x groups x (1 + estimates): each average, and then its gradient."""
    shape = (len(sums), len(is_lost), plan.means, 1 + len(plan.estimates.values))
    averages = (sums[:, 1:] / sums[:, :1]).reshape(shape).transpose(1, 2, 0, 3)
    may_jump = plan.may_jump
    for (name, _), own, lost in zip(plan.labels, averages, is_lost, strict=True):
        if lost or (name in may_jump and not own.any()):
            own[:] = np.nan
    return averages


def _group_labels(grouped: GroupedParts, keys: list[Value]) -> dict[str, Sequence[str | None]]:
    names = [
        name or ("by" if len(grouped.names) == 1 else f"by{number}") for number, name in enumerate(grouped.names, 1)
    ]
    return {name: as_factor(combination(own)).labels() for name, own in zip(names, grouped.by_way(keys), strict=True)}


@np.errstate(all="ignore")
def average_slopes(
    fit: HasLinearPredictor,
    covariance: Covariance,
    variables: Names | None,
    by: Grouping | None,
    on_response_scale: bool,
    level: float,
) -> TableResult:
    training, blueprint, predictor = fit.training, fit.blueprint, fit.linear_predictor()
    parts = training.parts().then(TrainingRows.with_weight)
    known = predictor_names(blueprint)
    in_terms = inputs_of(blueprint, blueprint.variables) - absorbed_columns(blueprint)
    names = named_columns(known, variables, "variables") or [one for one in known if one in in_terms]
    refuse_absorbed(blueprint, names)
    if by is None:
        grouped = GroupedParts(parts.then(lambda rows: (rows, [])), [], [])
    else:
        grouped = training.grouped_parts("by", by)
    columns = find_predictors(blueprint, parts.then(lambda rows: rows.frame), names)
    plan = SlopePlan.of(fit, parts, list(columns.values()), on_response_scale)
    join = by_field(operator.add, operator.or_, operator.or_)
    totals, is_lost, is_by_trials = grouped.parts.pooled(partial(_sums, plan), join)

    averages = _averages(plan, totals.sums, is_lost)
    effects, group_labels = plan.labels, _group_labels(grouped, totals.keys)
    found = averages.reshape(-1, averages.shape[-1])
    effect, mean, group = np.indices(averages.shape[:-1]).reshape(3, -1)
    keys: dict[str, object] = {"term": [effects[j][0] for j in effect], "contrast": [effects[j][1] for j in effect]}
    if plan.means > 1:
        keys["y_level"] = [predictor.classes[j] for j in mean]
    values = found[:, 0]
    errors = covariance.errors(found[:, 1:])
    df = covariance.df_of(found[:, 1:] @ covariance.root, fit.estimates.wald_df)
    lower, upper = wald_ends(values, errors, level, df).T
    statistics, p_values = wald_tests(values, errors, df)[:, 2:].T
    results = {"estimate": values, "std_error": errors, "conf_low": lower, "conf_high": upper}
    results |= {"statistic": statistics, "p_value": p_values}
    own = beside({name: [labels[j] for j in group] for name, labels in group_labels.items()}, [*keys, *results])

    how = ", by their trials" if is_by_trials else ""
    scale = "response" if on_response_scale else "link"
    notes = [f"On the {scale} scale, averaged over the {count(training.nobs, 'row')} of the fit{how}."]
    if computed := computed_response(blueprint, predictor):
        notes.append(f"The response is {computed}, and that is not undone.")
    notes += covariance.notes + lost_error_notes(values, errors, covariance)
    if lost := list(dict.fromkeys(effects[j][0] for j in effect[np.isnan(values)])):
        notes.append(
            f"No effect exists for {listing(lost)}: it acts in steps, has an infinite slope in some row, is aliased, "
            "or needs a cell that the data lacks."
        )
        warn(notes[-1])
    return TableResult(["Average slopes"], pd.DataFrame(keys | own | results), notes, _own_columns=list(own))
