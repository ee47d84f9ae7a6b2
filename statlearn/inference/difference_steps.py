"""How far to move a column in each row, so that a central difference gives the slope of the formula's variables."""

import numpy as np

from statlearn.base.arrays import EPSILON, Mask, Matrix, Vector
from statlearn.base.errors import collected_warnings
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.syntax import Bracket, Call, Chain, Name, Node, Number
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


def _first_steps(x: Vector) -> Vector:
    """On the scale of the ordinary rows. A standard deviation would let one outlier set it."""
    sample = x[~np.isnan(x)]
    sample = sample[:: max(len(sample) // _SAMPLED_ROWS, 1)]
    distances = np.abs(x - np.median(sample))
    apart = distances[distances > 0]
    spread = np.median(apart[:: max(len(apart) // _SAMPLED_ROWS, 1)]) if len(apart) else 1.0
    return np.fmax(STEP * spread, np.maximum(_LEAST_STEP * distances, _ROUNDING * np.abs(x)))


class _Variables:
    """The formula's variables that use one column, as functions of it."""

    def __init__(self, blueprint: Blueprint, table: Table, predictor: Predictor) -> None:
        nodes = [*blueprint.variables.values(), *blueprint.offsets]
        self.nodes = [node for node in nodes if predictor.name in blueprint.inputs(node) and not _is_smooth(node)]
        self.blueprint = blueprint
        self.table = table
        self.predictor = predictor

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

    def is_steady(self, x: Vector, steps: Vector) -> Mask:
        """Whether a narrower step gives each row the same slopes."""
        wide, _ = self.slopes(x, steps)
        narrow, rounding = self.slopes(x, steps / 4)
        sizes = np.abs(np.where(np.isfinite(narrow), narrow, 0))
        allowed = _STEADY * (sizes + sizes.mean(axis=1, keepdims=True)) + rounding
        return (np.isfinite(narrow) & (np.abs(wide - narrow) <= allowed)).all(axis=0) | np.isnan(x)


@np.errstate(all="ignore")
def difference_steps(blueprint: Blueprint, table: Table, predictor: Predictor) -> Vector | None:
    """A step for each row. None if some row has no slope, as on a step of floor(x), or at zero in sqrt(x)."""
    x = numbers(table.column(predictor.name))
    steps = _first_steps(x)
    variables = _Variables(blueprint, table, predictor)
    if all(map(_is_logarithm, variables.nodes)):  # the common cases need no trials
        return np.minimum(steps, STEP * x) if variables.nodes else steps
    for _ in range(_MOST_NARROWINGS):
        is_steady = variables.is_steady(x, steps)
        if is_steady.all():
            return steps
        own_scale = np.where(x == 0, np.inf, STEP * np.abs(x))  # on which a logarithm bends
        steps = np.where(is_steady, steps, np.minimum(steps / _NARROWING, own_scale))
    return None
