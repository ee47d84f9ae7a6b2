"""R's self-starting models. Each starts from a grid, on which its linear parameters are found by least squares."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import FormulaError
from statlearn.formula.parser import parse_expression
from statlearn.formula.syntax import Bracket, Call, Node, deparse, substitute
from statlearn.models.nonlinear.curve import Curve

_MOST_POINTS = 200  # more rows are averaged in runs of the input
_STARTS = 4
_RIDGE = 1e-12  # keeps the grid's collinear points solvable


def _lengths(x: Vector, size: int = 24) -> Vector:
    """From well within the closest two inputs' distance to well beyond their range."""
    distinct = np.unique(np.append(x, 0))
    return np.geomspace(np.diff(distinct).min(initial=1e300) / 4, 10 * np.ptp(distinct), size)


def _log_rates(x: Vector) -> Vector:
    return -np.log(_lengths(x))


def _crossed(first: Vector, second: Vector) -> list[Vector]:
    return [np.repeat(first, len(second)), np.tile(second, len(first))]


def _fast_and_slow(x: Vector) -> list[Vector]:
    rates = _log_rates(x)
    return [rates[places] for places in np.triu_indices(len(rates), 1)]


def _middles_and_scales(x: Vector, signs: tuple[int, ...] = (1, -1)) -> list[Vector]:
    middles = np.append(np.quantile(x, np.linspace(0, 1, 9)), x.mean() + np.ptp(x) * np.array([-1, -0.3, 0, 0.3, 1]))
    return _crossed(middles, np.outer(signs, np.ptp(x) * np.geomspace(0.01, 1, 8)).ravel())


def _offset_grid(x: Vector) -> list[Vector]:
    return _crossed(_log_rates(x - x.min()), x.min() + np.ptp(x) * np.array([-2, -1, -0.5, -0.2, -0.05, 0, 0.1, 0.3]))


def _gompertz_grid(x: Vector) -> list[Vector]:
    middles, scales = _middles_and_scales(x)
    return [np.exp(middles / scales), np.exp(-1 / scales)]


def _weibull_grid(x: Vector) -> list[Vector]:
    lengths, powers = _crossed(_lengths(x, 32), np.geomspace(0.3, 10, 9))
    return [-powers * np.log(lengths), powers]


class SelfStarting(NamedTuple):
    inputs: str  # the last is the one that the grid is drawn from
    parameters: str
    equation: str
    on_grid: str  # the curve is linear in its other parameters, or for SSfol in exp(-lCl)
    grid: Callable[[Vector], list[Vector]]


MODELS = {
    "SSasymp": SelfStarting(
        "input", "Asym R0 lrc", "Asym + (R0 - Asym) * exp(-exp(lrc) * input)", "lrc", lambda x: [_log_rates(x)]
    ),
    "SSasympOff": SelfStarting(
        "input", "Asym lrc c0", "Asym * (1 - exp(-exp(lrc) * (input - c0)))", "lrc c0", _offset_grid
    ),
    "SSasympOrig": SelfStarting(
        "input", "Asym lrc", "Asym * (1 - exp(-exp(lrc) * input))", "lrc", lambda x: [_log_rates(x)]
    ),
    "SSbiexp": SelfStarting(
        "input",
        "A1 lrc1 A2 lrc2",
        "A1 * exp(-exp(lrc1) * input) + A2 * exp(-exp(lrc2) * input)",
        "lrc1 lrc2",
        _fast_and_slow,
    ),
    "SSfol": SelfStarting(
        "Dose input",
        "lKe lKa lCl",
        "Dose * exp(lKe + lKa - lCl) * (exp(-exp(lKe) * input) - exp(-exp(lKa) * input)) / (exp(lKa) - exp(lKe))",
        "lKa lKe",
        _fast_and_slow,
    ),
    "SSfpl": SelfStarting(
        "input",
        "A B xmid scal",
        "A + (B - A) * plogis((input - xmid) / scal)",
        "xmid scal",
        lambda x: _middles_and_scales(x, (1,)),
    ),
    "SSgompertz": SelfStarting("x", "Asym b2 b3", "Asym * exp(-b2 * b3^x)", "b2 b3", _gompertz_grid),
    "SSlogis": SelfStarting(
        "input", "Asym xmid scal", "Asym * plogis((input - xmid) / scal)", "xmid scal", _middles_and_scales
    ),
    "SSmicmen": SelfStarting("input", "Vm K", "Vm * input / (K + input)", "K", lambda x: [_lengths(x)]),
    "SSweibull": SelfStarting(
        "x", "Asym Drop lrc pwr", "Asym - Drop * exp(-exp(lrc) * x^pwr)", "lrc pwr", _weibull_grid
    ),
}


def matched_arguments(call: Call) -> dict[str, Node]:
    """What a call gives each of its model's inputs and parameters, by name and then by position."""
    model = MODELS[call.function]
    wanted = f"{model.inputs} {model.parameters}".split()
    found = {name: value for name, value in call.arguments if name}
    unnamed = [value for name, value in call.arguments if not name]
    found |= dict(zip([name for name in wanted if name not in found], unnamed, strict=False))
    if len(call.arguments) != len(wanted) or found.keys() != set(wanted):
        raise FormulaError(f"{deparse(call)} does not match {call.function}({', '.join(wanted)}).")
    return {name: found[name] for name in wanted}


def written_out(call: Call) -> Node:
    arguments = matched_arguments(call)
    return Bracket(substitute(parse_expression(MODELS[call.function].equation), lambda name: arguments[name.id]))


def _few_points(columns: Matrix, weights: Vector) -> tuple[Matrix, Vector]:
    """The inputs and the response, which are the rows of `columns`, as at most so many weighted points."""
    if len(weights) <= _MOST_POINTS:
        return columns, weights
    order = np.argsort(columns[-2])
    firsts = np.linspace(0, len(order), _MOST_POINTS, endpoint=False).astype(np.intp)
    totals = np.add.reduceat(weights[order], firsts)
    return np.add.reduceat((columns * weights)[:, order], firsts, axis=1) / totals, totals


@np.errstate(all="ignore")
def starting_values(function: str, inputs: Matrix, y: Vector, weights: Vector) -> Matrix:
    """The best few points of a model's grid, best first."""
    model = MODELS[function]
    names = model.parameters.split()
    points, weights = _few_points(np.vstack([inputs, y]), weights)
    if not np.ptp(points[-2]):
        return np.empty((0, len(names)))
    grid = model.grid(points[-2])
    on_grid = [names.index(name) for name in model.on_grid.split()]
    linear = [place for place in range(len(names)) if place not in on_grid]
    starts = np.zeros((len(names), len(grid[0])))
    starts[on_grid] = grid

    curve = Curve(model.equation, dict.fromkeys(names, 0), model.inputs.split(), {})
    slopes = curve.at(starts[..., None], points[:-1], {}, linear).slopes
    roots = np.sqrt(weights)
    bases = np.stack(np.broadcast_arrays(*(slopes[place] * roots for place in linear)), axis=1)
    lengths = np.linalg.norm(bases, axis=2)
    bases = np.nan_to_num(bases / lengths[..., None])
    products = bases @ (points[-1] * roots)
    solved = np.linalg.solve(bases @ bases.mT + _RIDGE * np.eye(len(linear)), products[..., None])[..., 0]
    starts[linear] = (solved / lengths).T
    if function == "SSfol":  # its slope in lCl is minus the curve
        starts[linear] = -np.log(-starts[linear])
    order = np.argsort(-(solved * products).sum(axis=1))
    return starts.T[order[np.isfinite(starts[:, order]).all(axis=0)][:_STARTS]]
