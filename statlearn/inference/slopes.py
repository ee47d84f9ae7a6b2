"""Average marginal effects: each predictor's slope, or its levels' differences, averaged over the rows."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import count, listing, one_of, warn
from statlearn.design import Design
from statlearn.formula.model_spec import row_values
from statlearn.formula.syntax import Call, Chain, Name, Node, walk
from statlearn.inference.covariance import Covariance
from statlearn.inference.distributions import wald_tests
from statlearn.inference.intervals import wald_ends
from statlearn.inference.predictors import Predictor, inputs_of, named, predictors_of, size_of
from statlearn.inference.regression import Regression
from statlearn.inference.response_scale import computed_response
from statlearn.output.table_result import TableResult
from statlearn.solvers.families import LINKS, Link
from statlearn.tables.levels import as_factor, level_codes
from statlearn.tables.table import Table
from statlearn.tables.values import Columns, Value, missing, numbers, take

_STEP = 1e-4  # of a standard deviation; a central difference then errs by about its square
_LINKS_WITH_A_POLE = ("inverse", "1/mu^2")  # they bend on the scale of the predictor itself
_ROUNDING = frozenset({"floor", "ceiling", "ceil", "round", "trunc", "sign", "as.integer"})
_BREAKING = frozenset({"<", "<=", ">", ">=", "==", "!=", "%in%", "%%", "%/%"})


def _may_jump(node: Node) -> bool:
    return any(
        (isinstance(part, Call) and part.function.removeprefix("np.") in _ROUNDING)
        or (isinstance(part, Chain) and not _BREAKING.isdisjoint(part.operators))
        for part in walk(node)
    )


class _Counterfactuals:
    """Group averages of the prediction, and their gradients, with one column set to other values."""

    def __init__(self, model: Regression, table: Table, link: Link, groups: Index, shares: Vector) -> None:
        self.model, self.table, self.link, self.groups, self.shares = model, table, link, groups, shares

    def at(self, name: str, values: Value, factor: Any = 1.0) -> Matrix:
        """One row for each group: the average, and then its gradient."""
        table = self.table.copy()
        table.extras[name] = values
        new = self.model.frame.blueprint.read(table, "missing")
        if new.rows is not None or len(self.model.inestimable(new.design)):
            return np.full((self.groups.max() + 1, new.design.p + 1), np.nan)
        eta = new.design.dot(self.model.solution.beta) + (0 if new.offset is None else new.offset)
        mu, shares = self.link.inverse(eta), self.shares * factor
        return self._summed(new.design, shares * mu, shares * self.link.slope(eta, mu))

    def _summed(self, design: Design, values: Vector, pulls: Vector) -> Matrix:
        gradients = [design.tdot(pulls * (self.groups == group)) for group in range(self.groups.max() + 1)]
        return np.column_stack([np.bincount(self.groups, values), gradients])

    @cached_property
    def _along_predictor(self) -> Matrix:
        """The average slope of the prediction in the linear predictor itself."""
        eta, link = self.model.eta, self.link
        step = _STEP * (np.abs(eta) if link.name in _LINKS_WITH_A_POLE else 1)
        above, at, below = (link.slope(own, link.inverse(own)) for own in (eta + step, eta, eta - step))
        return self._summed(self.model.problem.design, self.shares * at, self.shares * (above - below) / (2 * step))

    def column_slope(self, column: int) -> Matrix:
        """For a predictor that is one column of the design and no more, the chain rule needs no new design."""
        found = self._along_predictor * self.model.solution.beta[column]
        found[:, 1 + column] += self._along_predictor[:, 0]
        return found

    def slope(self, predictor: Predictor, size: float = _STEP) -> Matrix:
        x = numbers(predictor.values)
        step: Any = size * np.nanstd(x)
        step = np.minimum(step, size * x) if x.min() > 0 else step  # a logarithm bends on the scale of x itself
        above, below = (self.at(predictor.name, predictor.like(x + side * step), 0.5 / step) for side in (1, -1))
        return above - below

    def slope_unless_stepped(self, predictor: Predictor) -> Matrix:
        """A staircase is flat between its steps, and on one its slope grows as the difference narrows.

        A hinge such as (x - 5) * (x > 5) does neither.
        """
        wide, narrow = self.slope(predictor), self.slope(predictor, _STEP / 4)
        is_steady = np.abs(narrow - wide)[:, 0].max() <= 0.05 * np.abs(wide[:, 0]).max()
        return wide if wide.any() and is_steady else wide * np.nan

    def effects(
        self, predictor: Predictor, is_smooth: bool, may_jump: bool, column: int | None
    ) -> Iterator[tuple[str, Matrix]]:
        name, rows = predictor.name, len(self.table)
        if predictor.is_factor:
            labels = as_factor(predictor.levels).labels()
            means = [self.at(name, take(predictor.levels, np.full(rows, j))) for j in range(size_of(predictor.levels))]
            yield from (
                (f"{label} - {labels[0]}", own - means[0]) for label, own in zip(labels[1:], means[1:], strict=True)
            )
        elif column is not None:
            yield "dY/dX", self.column_slope(column)
        elif is_smooth:
            yield "dY/dX", self.slope_unless_stepped(predictor) if may_jump else self.slope(predictor)
        else:
            yield "dY/dX", self.at(name, predictor.values) * np.nan


def _lone_columns(model: Regression) -> dict[str, int]:
    """The place in the design of each predictor that enters once, as it is."""
    if model.rank < len(model.names):
        return {}
    blueprint = model.frame.blueprint
    terms = [[blueprint.terms.variables[label] for label in term] for term in blueprint.terms.terms]
    uses = Counter(name for nodes in (*terms, blueprint.offsets) for node in nodes for name in blueprint.inputs(node))
    return {
        node.key: int(np.searchsorted(blueprint.assign, number))
        for number, (node, *others) in enumerate(terms, 1)
        if isinstance(node, Name) and not others and uses[node.key] == 1 and blueprint.widths[number - 1] == 1
    }


@np.errstate(all="ignore")
def average_slopes(
    model: Regression, covariance: Covariance, variables: Any, by: Any, scale: str, level: float
) -> TableResult:
    one_of("type", scale, ("response", "link"))
    frame, predictors = model.frame, predictors_of(model.frame)
    blueprint, table = (
        frame.blueprint,
        frame.spec.table if frame.rows is None else frame.spec.table.take(frame.rows),
    )
    uses = {label: blueprint.inputs(node) for label, node in blueprint.terms.variables.items()}
    names = named(predictors, variables, "variables") or list(
        dict.fromkeys(name for inputs in uses.values() for name in inputs)
    )
    stepped = inputs_of(blueprint, blueprint.factors)
    jumpy = {name for label, node in blueprint.terms.variables.items() if _may_jump(node) for name in uses[label]}
    groups, labels = np.zeros(len(table), np.int64), [""]
    if by is not None:
        values = take(row_values(frame.spec.table, "by", by), frame.positions)
        if missing(values).any():
            raise ValueError(f"by is missing in {count(int(missing(values).sum()), 'row')} of the fit.")
        groups, labels = level_codes(values)
    weights = model.prior_weights if model.family.is_binomial else (model.prior_weights > 0).astype(float)
    link = model.family.link if scale == "response" else LINKS["identity"]
    world = _Counterfactuals(model, table, link, groups, weights / np.bincount(groups, weights)[groups])
    keys, rows, columns = [], [np.empty((0, len(model.names) + 1))], _lone_columns(model)
    for name in names:
        is_smooth = name not in stepped and not isinstance(predictors[name].values, Columns)
        for contrast, found in world.effects(predictors[name], is_smooth, name in jumpy, columns.get(name)):
            keys += [(name, contrast, label) for label in labels]
            rows.append(found)
    found = np.vstack(rows)
    estimates, errors, df = (
        found[:, 0],
        covariance.errors(found[:, 1:]),
        model.df_residual if model.is_linear else np.inf,
    )
    result = pd.DataFrame(keys, columns=["term", "contrast", by if isinstance(by, str) else "by"]).iloc[
        :, : 2 + (by is not None)
    ]
    tests, ends = wald_tests(estimates, errors, df), wald_ends(estimates, errors, level, df)
    result[["estimate", "std_error", "conf_low", "conf_high", "statistic", "p_value"]] = np.column_stack(
        [tests[:, :2], ends, tests[:, 2:]]
    )
    notes = [
        (
            f"On the {scale} scale, averaged over the {count(model.nobs, 'row')} of the "
            f"fit{', by their trials' * (model.family.is_binomial and model.problem.weights is not None)}."
        )
    ]
    if computed := computed_response(model):
        notes.append(f"The response is {computed}, and that is not undone.")
    notes += [covariance.note] * covariance.is_robust
    if lost := list(dict.fromkeys(result["term"][np.isnan(estimates)])):
        notes.append(
            f"No effect exists for {listing(lost)}: it acts in steps, is aliased, or needs a cell that the data lacks."
        )
        warn(notes[-1])
    return TableResult(["Average slopes"], result, notes)
