"""Sums of the predictions in some rows, with one column set to other values."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.indicators import indicated_factors
from statlearn.formula.syntax import Call, Chain, Name, Node, walk
from statlearn.inference.difference_steps import STEP, ColumnScale, column_scales, difference_steps
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor, group_sums
from statlearn.inference.parts import Parts
from statlearn.inference.protocols import HasLinearPredictor
from statlearn.inference.reference_grid import (
    Predictor,
    inputs_of,
    size_of,
)
from statlearn.inference.training import TrainingRows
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


@dataclass(frozen=True, eq=False)
class SlopePlan:
    """How each column's effect is to be found. It holds no rows, so that it can go to each part of them."""

    blueprint: Blueprint
    estimates: Estimates
    predictor: LinearPredictor
    on_response_scale: bool
    columns: list[Predictor]
    lone_columns: dict[str, int]
    scales: dict[str, ColumnScale]  # of the columns whose slopes are found from differences

    @staticmethod
    def of(
        fit: HasLinearPredictor, parts: Parts[TrainingRows], columns: list[Predictor], on_response_scale: bool
    ) -> "SlopePlan":
        blueprint, estimates, predictor = fit.blueprint, fit.estimates, fit.linear_predictor()
        indicated = indicated_factors(blueprint.variables.values(), blueprint.memory.functions)
        stepped = inputs_of(blueprint, blueprint.levels).union(*map(blueprint.inputs, indicated))
        is_plain = estimates.null_space is None and not (predictor.classes or predictor.averages_means)
        lone_columns = _lone_columns(blueprint) if is_plain else {}
        moved = {
            one.name: one
            for one in columns
            if not (one.is_factor or one.name in lone_columns or one.name in stepped or isinstance(one.values, Columns))
        }
        scales = (
            column_scales(blueprint, parts.then(lambda rows: rows.table), moved, fit.training.nobs) if moved else {}
        )
        return SlopePlan(blueprint, estimates, predictor, on_response_scale, columns, lone_columns, scales)

    @property
    def means(self) -> int:
        if self.on_response_scale or not self.predictor.is_linear:
            return len(self.predictor.classes) or 1
        return len(self.predictor.link_rows(np.zeros((1, len(self.blueprint.assign))), len(self.estimates.values)))

    @property
    def labels(self) -> list[tuple[str, str]]:
        """Each effect's column and contrast."""
        found = []
        for column in self.columns:
            if column.is_factor:
                first, *others = as_factor(column.values).labels()
                found += [(column.name, f"{label} - {first}") for label in others]
            else:
                found.append((column.name, "dY/dX"))
        return found

    @property
    def may_jump(self) -> set[str]:
        """The columns whose differences, if they are all zero, show a staircase and not a slope of zero."""
        variables = self.blueprint.variables
        jumping = inputs_of(self.blueprint, [label for label, node in variables.items() if _may_jump(node)])
        return jumping.intersection(self.scales)


class Counterfactuals:
    """Each result is means x groups x (1 + estimates): a weighted sum, and then its gradient.

    It is None if some row has no prediction, or no slope.
    """

    def __init__(self, plan: SlopePlan, rows: TrainingRows, groups: Index, weights: Vector) -> None:
        self.plan = plan
        self.blueprint = plan.blueprint
        self.estimates = plan.estimates
        self.predictor = plan.predictor
        self.rows = rows
        self.table = rows.table
        self.groups = groups
        self.weights = weights
        self.shape = (plan.means, int(groups.max()) + 1, 1 + len(plan.estimates.values))

    def at(self, name: str, values: Value, multiplier: Vector | float = 1.0) -> Matrix | None:
        table = self.table.copy()
        table.extras[name] = values
        new, estimates = self.blueprint.read(table, "missing"), self.estimates
        if new.rows is not None or len(estimates.inestimable(new.design)):
            return None
        shares = self.weights * multiplier
        if self.plan.on_response_scale or not self.predictor.is_linear:
            return self.predictor.averages(estimates.values, new, self.groups, shares)
        matrix = group_sums(self.predictor.design(new), self.groups, shares[:, None])[..., 0]
        gradients = self.predictor.link_rows(matrix, len(estimates.values))
        averages = gradients @ estimates.values + (
            0 if new.offset is None else np.bincount(self.groups, shares * new.offset)
        )
        return np.concatenate([averages[..., None], gradients], axis=2)

    @cached_property
    def _along_predictor(self) -> Matrix:
        """The slope of the prediction in the linear predictor itself."""
        found = np.zeros(self.shape)
        if not self.plan.on_response_scale:
            found[..., 0] = np.bincount(self.groups, self.weights)
            return found
        link, new = self.predictor.link, self.rows.as_new()
        eta = self.predictor.eta(self.estimates.values, new)[:, 0]
        step = STEP * (np.abs(eta) if link.name in _LINKS_WITH_A_POLE else 1)
        above, at, below = (link.slope(own, link.inverse(own)) for own in (eta + step, eta, eta - step))
        bends = self.weights * (above - below) / (2 * step)
        found[0, :, 0] = np.bincount(self.groups, self.weights * at)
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

    def _slope(self, predictor: Predictor) -> Matrix | None:
        name = predictor.name
        if (steps := difference_steps(self.blueprint, self.table, predictor, self.plan.scales[name])) is None:
            return None
        x = numbers(self.table.column(name))
        above, below = x + steps, x - steps
        # Beside a large origin, the width is not quite twice the step. Where x is missing, it moves nothing.
        per_width = np.nan_to_num(1 / (above - below))
        return _difference(*(self.at(name, predictor.like(moved), per_width) for moved in (above, below)))

    def effects(self) -> Iterator[Matrix | None]:
        """In the order of the plan's labels."""
        for predictor in self.plan.columns:
            name, values = predictor.name, predictor.values
            if predictor.is_factor:
                first, *others = (
                    self.at(name, take(values, np.full(len(self.table), j))) for j in range(size_of(values))
                )
                yield from (_difference(own, first) for own in others)
            elif name in self.plan.lone_columns:
                yield self._column_slope(self.plan.lone_columns[name])
            else:
                yield self._slope(predictor) if name in self.plan.scales else None


def _difference(first: Matrix | None, second: Matrix | None) -> Matrix | None:
    return None if first is None or second is None else first - second
