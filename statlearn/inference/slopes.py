"""Average marginal effects: each predictor's slope, or its levels' differences, averaged over the rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import count, listing, warn
from statlearn.base.types import Grouping, Names
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.groupings import combination, complete_codes
from statlearn.formula.indicators import indicated_factors
from statlearn.formula.syntax import Call, Chain, Name, Node, walk
from statlearn.inference.covariance import Covariance, lost_error_notes
from statlearn.inference.difference_steps import STEP, difference_steps
from statlearn.inference.distributions import wald_ends, wald_tests
from statlearn.inference.linear_predictor import group_sums
from statlearn.inference.protocols import HasLinearPredictor
from statlearn.inference.reference_grid import (
    Predictor,
    absorbed_columns,
    inputs_of,
    named_columns,
    predictors_of,
    refuse_absorbed,
)
from statlearn.inference.response_scale import computed_response
from statlearn.inference.training import TrainingRows
from statlearn.output.table_result import TableResult, beside
from statlearn.tables.levels import as_factor
from statlearn.tables.values import Columns, Value, numbers, take

_LINKS_WITH_A_POLE = ("inverse", "1/mu^2")  # they bend on the scale of the predictor itself
_ROUNDING = frozenset({"floor", "ceiling", "ceil", "round", "trunc", "sign", "as.integer", "findInterval"})
_BREAKING = frozenset({"<", "<=", ">", ">=", "==", "!=", "%in%", "%%", "%/%"})


def _may_jump(node: Node) -> bool:
    return any(
        (isinstance(part, Call) and part.function.removeprefix("np.") in _ROUNDING)
        or (isinstance(part, Chain) and not _BREAKING.isdisjoint(part.operators))
        for part in walk(node)
    )


def _lone_columns(blueprint: Blueprint) -> dict[str, int]:
    """The place in the design of each predictor that enters once, as it is."""
    terms = blueprint.term_variables
    uses = Counter(name for nodes in (*terms, blueprint.offsets) for node in nodes for name in blueprint.inputs(node))
    return {
        node.key: int(np.searchsorted(blueprint.assign, number))
        for number, (node, *others) in enumerate(terms[: len(blueprint.widths)], 1)
        if isinstance(node, Name) and not others and uses[node.key] == 1 and blueprint.widths[number - 1] == 1
    }


class _Counterfactuals:
    """Averages of the prediction with one column set to other values.

    Each result is means x groups x (1 + estimates): the average, and then its gradient.
    """

    def __init__(
        self, fit: HasLinearPredictor, rows: TrainingRows, on_response_scale: bool, groups: Index, shares: Vector
    ) -> None:
        self.blueprint = blueprint = fit.blueprint
        self.estimates = fit.estimates
        self.predictor = fit.linear_predictor()
        self.rows = rows
        self.table = rows.table
        self.on_response_scale = on_response_scale
        self.groups = groups
        self.shares = shares
        variables = blueprint.variables
        indicated = indicated_factors(variables.values(), blueprint.memory.functions)
        self.stepped = inputs_of(blueprint, blueprint.levels).union(*map(blueprint.inputs, indicated))
        self.may_jump = inputs_of(blueprint, [label for label, node in variables.items() if _may_jump(node)])
        is_plain = self.estimates.null_space is None and not (self.predictor.classes or self.predictor.averages_means)
        self.lone_columns = _lone_columns(blueprint) if is_plain else {}

    def at(self, name: str, values: Value, multiplier: Vector | float = 1.0) -> Matrix:
        table = self.table.copy()
        table.extras[name] = values
        new, estimates = self.blueprint.read(table, "missing"), self.estimates
        if new.rows is not None or len(estimates.inestimable(new.design)):
            return self._nothing()
        shares = self.shares * multiplier
        if self.on_response_scale or not self.predictor.is_linear:
            return self.predictor.averages(estimates.values, new, self.groups, shares)
        matrix = group_sums(self.predictor.design(new), self.groups, shares[:, None])[..., 0]
        gradients = self.predictor.link_rows(matrix, len(estimates.values))
        averages = gradients @ estimates.values + (
            0 if new.offset is None else np.bincount(self.groups, shares * new.offset)
        )
        return np.concatenate([averages[..., None], gradients], axis=2)

    @property
    def means(self) -> int:
        if self.on_response_scale or not self.predictor.is_linear:
            return len(self.predictor.classes) or 1
        return len(self.predictor.link_rows(np.zeros((1, len(self.blueprint.assign))), len(self.estimates.values)))

    def _nothing(self) -> Matrix:
        return np.full((self.means, self.groups.max() + 1, 1 + len(self.estimates.values)), np.nan)

    @cached_property
    def _along_predictor(self) -> Matrix:
        """The average slope of the prediction in the linear predictor itself."""
        found = np.zeros(self._nothing().shape)
        if not self.on_response_scale:
            found[..., 0] = 1
            return found
        link, new = self.predictor.link, self.rows.as_new()
        eta = self.predictor.eta(self.estimates.values, new)[:, 0]
        step = STEP * (np.abs(eta) if link.name in _LINKS_WITH_A_POLE else 1)
        above, at, below = (link.slope(own, link.inverse(own)) for own in (eta + step, eta, eta - step))
        bends = self.shares * (above - below) / (2 * step)
        found[0, :, 0] = np.bincount(self.groups, self.shares * at)
        sums = group_sums(self.predictor.design(new), self.groups, bends[:, None])
        found[0, :, 1:] = [self.predictor.gradient(by_column, len(self.estimates.values)) for by_column in sums]
        return found

    def _column_slope(self, column: int) -> Matrix:
        """For a predictor that is one column of the design and no more, the chain rule needs no new design."""
        values = self.estimates.values
        picked = self.predictor.link_rows(np.eye(1, len(self.blueprint.assign), column), len(values))[0, 0]
        found = self._along_predictor * (picked @ values)
        found[..., 1:] += self._along_predictor[..., :1] * picked
        return found

    def _slope(self, predictor: Predictor) -> Matrix:
        name = predictor.name
        if (steps := difference_steps(self.blueprint, self.table, predictor)) is None:
            return self._nothing()
        x = numbers(self.table.column(name))
        above, below = x + steps, x - steps
        # Beside a large origin, the width is not quite twice the step. Where x is missing, it moves nothing.
        per_width = np.nan_to_num(1 / (above - below))
        found = self.at(name, predictor.like(above), per_width) - self.at(name, predictor.like(below), per_width)
        is_staircase = name in self.may_jump and not found.any()
        return self._nothing() if is_staircase else found

    def effects(self, predictor: Predictor) -> Iterator[tuple[str, Matrix]]:
        """Each contrast's label, and its averages."""
        name = predictor.name
        if predictor.is_factor:
            labels = as_factor(predictor.values).labels()
            first, *others = (
                self.at(name, take(predictor.values, np.full(len(self.table), j))) for j in range(len(labels))
            )
            yield from ((f"{label} - {labels[0]}", own - first) for label, own in zip(labels[1:], others, strict=True))
        elif name in self.lone_columns:
            yield "dY/dX", self._column_slope(self.lone_columns[name])
        elif name in self.stepped or isinstance(predictor.values, Columns):
            yield "dY/dX", self._nothing()
        else:
            yield "dY/dX", self._slope(predictor)


def _groups(rows: TrainingRows, used: Index, by: Grouping | None) -> tuple[Index, dict[str, Sequence[str | None]]]:
    """The group of each of the `used` rows, and each of the columns' labels in the groups."""
    if by is None:
        return np.zeros(len(used), np.int64), {}
    ways = rows.groupings("by", by)
    codes = complete_codes("by", combination([way.values for way in ways]), used)
    examples = used[np.unique(codes, return_index=True)[1]]
    names = [way.name or ("by" if len(ways) == 1 else f"by{number}") for number, way in enumerate(ways, 1)]
    return codes, {name: as_factor(take(way.values, examples)).labels() for name, way in zip(names, ways, strict=True)}


@np.errstate(all="ignore")
def average_slopes(
    fit: HasLinearPredictor,
    covariance: Covariance,
    variables: Names | None,
    by: Grouping | None,
    on_response_scale: bool,
    level: float,
) -> TableResult:
    training = fit.training.in_memory()
    blueprint = fit.blueprint
    predictor = fit.linear_predictor()
    used = np.flatnonzero(training.response.row_weights)  # the others may hold anything, since the fit never saw them
    rows = training if len(used) == len(training) else training.resampled(used, training.table.take(used))
    predictors = predictors_of(rows.frame)
    in_terms = inputs_of(blueprint, blueprint.variables) - absorbed_columns(blueprint)
    names = named_columns(list(predictors), variables, "variables") or [one for one in predictors if one in in_terms]
    refuse_absorbed(blueprint, names)
    groups, group_labels = _groups(training, used, by)
    # The weights of events and classes count cases. Others are precisions, and do not make a row more typical.
    counts_cases = fit.response_spec.kind != "numeric"
    weights = rows.response.row_weights if counts_cases else np.ones(len(rows))
    world = _Counterfactuals(fit, rows, on_response_scale, groups, weights / np.bincount(groups, weights)[groups])

    effects = [(name, *effect) for name in names for effect in world.effects(predictors[name])]
    found = np.reshape([averages for *_, averages in effects], (-1, 1 + len(fit.estimates.values)))
    effect, mean, group = np.indices((len(effects), world.means, groups.max() + 1)).reshape(3, -1)
    keys: dict[str, object] = {"term": [effects[j][0] for j in effect], "contrast": [effects[j][1] for j in effect]}
    if world.means > 1:
        keys["y_level"] = [predictor.classes[j] for j in mean]
    values = found[:, 0]
    errors = covariance.errors(found[:, 1:])
    df = covariance.df_of(found[:, 1:] @ covariance.root, fit.estimates.wald_df)
    lower, upper = wald_ends(values, errors, level, df).T
    statistics, p_values = wald_tests(values, errors, df)[:, 2:].T
    results = {"estimate": values, "std_error": errors, "conf_low": lower, "conf_high": upper}
    results |= {"statistic": statistics, "p_value": p_values}
    own = beside({name: [labels[j] for j in group] for name, labels in group_labels.items()}, [*keys, *results])

    how = ", by their trials" if counts_cases and rows.response.weights is not None else ""
    scale = "response" if on_response_scale else "link"
    notes = [f"On the {scale} scale, averaged over the {count(rows.nobs, 'row')} of the fit{how}."]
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
