"""How far to move a column in each row, so that a central difference gives the slope of the formula's variables."""

import operator
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import EPSILON, Mask, Matrix, Vector
from statlearn.base.errors import collected_warnings
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.syntax import Bracket, Call, Chain, Name, Node, Number
from statlearn.inference.parts import Parts, by_key
from statlearn.inference.reference_grid import Predictor
from statlearn.tables.table import Table
from statlearn.tables.values import numbers

STEP = 1e-4  # of the distance over which a function bends; a central difference then errs by about its square
_LEAST_STEP = 1e-8  # of a far outlier's distance from the median, so that the step is not lost in its rounding
_STEADY = 1e-5  # the share by which a true slope may change when the step narrows
_ROUNDING = 64 * EPSILON
_NARROWING = 16
_MOST_NARROWINGS = 16
_SAMPLED_ROWS = 1000  # enough to tell a column's scale


def _is_smooth(node: Node) -> bool:
    """Whether the variable is defined everywhere, and bends only on the scale of its column."""
    match node:
        case Name() | Number():
            return True
        case Bracket(inner) | Call("I" | "poly" | "ns" | "bs", ((None, inner), *_)):
            return _is_smooth(inner)
        case Chain((base, Number(2 | 3)), ("^",)):
            return _is_smooth(base)
    return False


def _is_logarithm(node: Node) -> bool:
    match node:
        case Call("log" | "log2" | "log10", ((None, Name()),)):
            return True
    return False


class ColumnScale(NamedTuple):
    """What all the rows say of a column, so that each part takes steps of the same size."""

    centre: float
    spread: float  # of the ordinary rows. A standard deviation would let one outlier set it
    mean_slopes: Matrix | float = 0.0  # in size, of each of the variables that need trials

    def first_steps(self, x: Vector) -> Vector:
        least = np.maximum(_LEAST_STEP * np.abs(x - self.centre), _ROUNDING * np.abs(x))
        return np.fmax(STEP * self.spread, least)


def _rough_medians(tables: Parts[Table], values_in: Callable[[Table], dict[str, Vector]]) -> dict[str, float]:
    """The median of the parts' medians, each of which counts for its number of values."""

    def medians(table: Table) -> dict[str, list[tuple[float, int]]]:
        samples = {name: (x[:: max(len(x) // _SAMPLED_ROWS, 1)], len(x)) for name, x in values_in(table).items()}
        return {name: [(float(np.median(sample)), size)] for name, (sample, size) in samples.items() if size}

    found = {}
    for name, by_part in tables.pooled(medians, by_key(operator.add)).items():
        values, sizes = np.array(sorted(by_part)).T
        found[name] = values[np.searchsorted(np.cumsum(sizes), sizes.sum() / 2)]
    return found


class _Variables:
    """The formula's variables that use one column, as functions of it."""

    def __init__(self, blueprint: Blueprint, table: Table, predictor: Predictor) -> None:
        nodes = [*blueprint.variables.values(), *blueprint.offsets]
        self.nodes = [node for node in nodes if predictor.name in blueprint.inputs(node) and not _is_smooth(node)]
        self.blueprint = blueprint
        self.table = table
        self.predictor = predictor

    @property
    def needs_trials(self) -> bool:
        return not all(map(_is_logarithm, self.nodes))

    def at(self, x: Vector) -> Matrix:
        """Columns x rows, NaN where a variable has no value."""
        table = self.table.copy()
        table.extras[self.predictor.name] = self.predictor.like(x)
        evaluator = Evaluator(table, self.blueprint.memory)
        with collected_warnings():
            return np.vstack([numbers(evaluator.variable(node)[0]) for node in self.nodes])

    def slopes(self, x: Vector, steps: Vector) -> tuple[Matrix, Matrix]:
        """Central differences, and how much of each may be rounding."""
        above, below = self.at(x + steps), self.at(x - steps)
        widths = (x + steps) - (x - steps)
        return (above - below) / widths, _ROUNDING * np.abs(above) / widths

    def narrow_slopes(self, x: Vector, steps: Vector) -> tuple[Matrix, Matrix, Matrix]:
        """The same with narrower steps, and the slopes' sizes, which are zero where there are none."""
        slopes, rounding = self.slopes(x, steps / 4)
        return slopes, rounding, np.abs(np.where(np.isfinite(slopes), slopes, 0))

    def is_steady(self, x: Vector, steps: Vector, mean_slopes: Matrix | float) -> Mask:
        """Whether a narrower step gives each row the same slopes."""
        wide, _ = self.slopes(x, steps)
        narrow, rounding, sizes = self.narrow_slopes(x, steps)
        allowed = _STEADY * (sizes + mean_slopes) + rounding
        return (np.isfinite(narrow) & (np.abs(wide - narrow) <= allowed)).all(axis=0) | np.isnan(x)


@np.errstate(all="ignore")
def column_scales(
    blueprint: Blueprint, tables: Parts[Table], predictors: Mapping[str, Predictor], rows: int
) -> dict[str, ColumnScale]:
    def present(table: Table) -> dict[str, Vector]:
        columns = {name: numbers(table.column(name)) for name in predictors}
        return {name: x[~np.isnan(x)] for name, x in columns.items()}

    def distances(table: Table) -> dict[str, Vector]:
        return {name: np.abs(x[x != centres[name]] - centres[name]) for name, x in present(table).items()}

    centres = _rough_medians(tables, present)
    spreads = _rough_medians(tables, distances)
    scales = {name: ColumnScale(centres[name], spreads.get(name, 1.0)) for name in predictors}
    tried = [one for one in predictors.values() if _Variables(blueprint, Table.empty(), one).needs_trials]

    def slope_sums(table: Table) -> dict[str, Matrix]:
        found = {}
        for predictor in tried:
            x = numbers(table.column(name := predictor.name))
            *_, sizes = _Variables(blueprint, table, predictor).narrow_slopes(x, scales[name].first_steps(x))
            found[name] = sizes.sum(axis=1, keepdims=True)
        return found

    sums = tables.pooled(slope_sums, by_key(operator.add)) if tried else {}
    return {name: scale._replace(mean_slopes=sums.get(name, 0.0) / rows) for name, scale in scales.items()}


@np.errstate(all="ignore")
def difference_steps(blueprint: Blueprint, table: Table, predictor: Predictor, scale: ColumnScale) -> Vector | None:
    """A step for each row. None if some row has no slope, as on a step of floor(x), or at zero in sqrt(x)."""
    x = numbers(table.column(predictor.name))
    steps = scale.first_steps(x)
    variables = _Variables(blueprint, table, predictor)
    if not variables.needs_trials:
        return np.minimum(steps, STEP * x) if variables.nodes else steps
    for _ in range(_MOST_NARROWINGS):
        is_steady = variables.is_steady(x, steps, scale.mean_slopes)
        if is_steady.all():
            return steps
        own_scale = np.where(x == 0, np.inf, STEP * np.abs(x))  # on which a logarithm bends
        steps = np.where(is_steady, steps, np.minimum(steps / _NARROWING, own_scale))
    return None
