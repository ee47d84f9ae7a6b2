"""A curve's value and its gradient in the parameters, by the chain rule through its expression."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import FormulaError, listing
from statlearn.formula.parser import parse_expression
from statlearn.formula.syntax import Bracket, Call, Chain, Name, Node, Number, Unary, deparse
from statlearn.inference.delta_method import DERIVATIVES

Functions = Mapping[str, Callable[..., Any]]
Numbers = Any  # a number, or an array that broadcasts against the rows

_STEP = 6e-6  # the cube root of the machine's precision, which suits central differences
_ONE_ARGUMENT: dict[str, tuple[Callable[[Numbers], Numbers], Callable[[Numbers], Numbers]]] = {
    **DERIVATIVES,
    "abs": (np.abs, np.sign),
    "I": (np.positive, np.ones_like),
}
_TESTS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
BUILT_IN = (*_ONE_ARGUMENT, "pmin", "pmax", "ifelse")


class Dual(NamedTuple):
    """A value, and its slope in each parameter that moves it, by the parameter's place."""

    value: Numbers
    slopes: dict[int, Numbers]


def _chained(value: Numbers, *parts: tuple[Dual, Callable[[], Numbers]]) -> Dual:
    """Each part is an argument and the value's derivative in it, which is worked out only if it is needed."""
    slopes: dict[int, Numbers] = {}
    for argument, derivative in parts:
        if argument.slopes:
            outer = derivative()
            for place, inner in argument.slopes.items():
                slope = _times(outer, inner)
                slopes[place] = slopes[place] + slope if place in slopes else slope
    return Dual(value, slopes)


def _times(outer: Numbers, inner: Numbers) -> Numbers:
    if type(outer) is int and outer == 1:
        return inner
    if type(inner) is int and inner == 1:
        return outer
    product = outer * inner
    if np.isnan(np.sum(product)):  # where (x / k)^h has x = 0, or exp() overflows in a divisor, the curve is flat
        return np.where((outer == 0) | (inner == 0), 0.0, product)
    return product


def _combined(left: Dual, operator: str, right: Dual) -> Dual:
    a, b = left.value, right.value
    if operator == "+":
        return _chained(a + b, (left, lambda: 1), (right, lambda: 1))
    if operator == "-":
        return _chained(a - b, (left, lambda: 1), (right, lambda: -1))
    if operator == "*":
        return _chained(a * b, (left, lambda: b), (right, lambda: a))
    if operator == "/":
        ratio = a / b
        return _chained(ratio, (left, lambda: 1 / b), (right, lambda: ratio / -b))
    if operator == "^":
        power = a**b
        return _chained(power, (left, lambda: b * a ** (b - 1)), (right, lambda: _times(power, np.log(a))))
    if operator in _TESTS:
        return Dual(1.0 * _TESTS[operator](a, b), {})
    raise FormulaError(f"A parameter cannot pass through {operator}. Use + - * / ^ < > & |, or a function of your own.")


def _chosen(test: Numbers, yes: Dual, no: Dual) -> Dual:
    slopes = {j: np.where(test, yes.slopes.get(j, 0.0), no.slopes.get(j, 0.0)) for j in yes.slopes | no.slopes}
    return Dual(np.where(test, yes.value, no.value), slopes)


def _own_call(function: Callable[..., Any], names: Sequence[str | None], arguments: Sequence[Dual]) -> Dual:
    def moved(place: int, step: Numbers) -> Numbers:
        values = [one.value + step if j == place else one.value for j, one in enumerate(arguments)]
        pairs = list(zip(names, values, strict=True))
        result = function(*(value for name, value in pairs if not name), **{k: value for k, value in pairs if k})
        return np.asarray(result, float)

    def derivative(place: int) -> Callable[[], Numbers]:
        size = np.abs(arguments[place].value)
        step = _STEP * np.where(size > 0, size, 1)
        return lambda: (moved(place, step) - moved(place, -step)) / (2 * step)

    return _chained(moved(-1, 0), *((one, derivative(j)) for j, one in enumerate(arguments)))


def _applied(name: str, x: Dual) -> Dual:
    function, slope = _ONE_ARGUMENT[name]
    value = function(x.value)
    return _chained(value, (x, lambda: value if slope is function else slope(x.value)))


def _located(name: str, x: Dual, location: Dual, scale: Dual) -> Dual:
    """A distribution's function, which has no value unless the scale is positive."""
    scale = Dual(np.where(scale.value > 0, scale.value, np.nan), scale.slopes)
    standard = _applied(name, _combined(_combined(x, "-", location), "/", scale))
    return _combined(standard, "/", scale) if name == "dnorm" else standard


def _called(call: Call, arguments: Sequence[Dual], functions: Functions) -> Dual:
    names = [name for name, _ in call.arguments]
    if call.function in functions:
        return _own_call(functions[call.function], names, arguments)
    match call.function.removeprefix("np.") if not any(names) else None, arguments:
        case str(name), [x] if name in _ONE_ARGUMENT:
            return _applied(name, x)
        case "log", [x, base]:
            return _combined(_applied("log", x), "/", _applied("log", base))
        case ("pnorm" | "dnorm" | "plogis") as name, [x, location]:
            return _applied(name, _combined(x, "-", location))
        case ("pnorm" | "dnorm" | "plogis") as name, [x, location, scale]:
            return _located(name, x, location, scale)
        case "pmin", [a, b]:
            return _chosen(np.isnan(a.value) | (a.value <= b.value), a, b)
        case "pmax", [a, b]:
            return _chosen(np.isnan(a.value) | (a.value >= b.value), a, b)
        case "ifelse", [test, yes, no]:
            return _chosen(test.value != 0, yes, no)
    raise FormulaError(
        f"A parameter cannot pass through this call of {call.function}(). It can through "
        f"{listing(BUILT_IN, len(BUILT_IN), quote=False)}, with unnamed arguments, and through a function of your own."
    )


@dataclass(frozen=True)
class Curve:
    """The right side of a formula, in which each part without a parameter has become a named input or constant."""

    expression: str
    parameters: dict[str, int]  # each one's length, or 0 for a single number
    inputs: list[str]
    constants: dict[str, float]

    @cached_property
    def tree(self) -> Node:
        return parse_expression(self.expression)

    @cached_property
    def places(self) -> dict[str, range]:
        """Where each parameter lies among the estimates."""
        places, first = {}, 0
        for name, size in self.parameters.items():
            places[name] = range(first, first := first + max(size, 1))
        return places

    @cached_property
    def names(self) -> list[str]:
        """R's names for the estimates."""
        return [
            f"{name}{number}" if len(own) > 1 else name
            for name, own in self.places.items()
            for number in range(1, len(own) + 1)
        ]

    @np.errstate(all="ignore")
    def at(self, values: Numbers, columns: Matrix, functions: Functions, moving: Sequence[int] = ()) -> Dual:
        """The curve at the rows of `columns`, inputs x rows, with its slopes in the `moving` estimates."""
        known = {name: Dual(np.float64(value), {}) for name, value in self.constants.items()}
        known |= {name: Dual(column, {}) for name, column in zip(self.inputs, columns, strict=True)}
        for name, own in self.places.items():
            known[name] = Dual(values[own[0]], {own[0]: 1} if own[0] in moving else {})

        def evaluate(node: Node) -> Dual:
            match node:
                case Number(value):
                    return Dual(np.float64(value), {})
                case Name(name):
                    return known[name]
                case Bracket(inner) | Unary("+", inner):
                    return evaluate(inner)
                case Unary("-", inner):
                    operand = evaluate(inner)
                    return _chained(-operand.value, (operand, lambda: -1))
                case Chain(operands, operators):
                    total = evaluate(operands[0])
                    for operator, other in zip(operators, operands[1:], strict=True):
                        total = _combined(total, operator, evaluate(other))
                    return total
                case Call("[", ((None, Name(name)), (None, index))):
                    own = self.places[name]
                    chosen = own[0] - 1 + evaluate(index).value.astype(np.intp)
                    return Dual(values[chosen], {j: 1.0 * (chosen == j) for j in own if j in moving})
                case Call(_, arguments):
                    return _called(node, [evaluate(value) for _, value in arguments], functions)
            raise FormulaError(f"{deparse(node)} cannot be part of a curve.")

        return evaluate(self.tree)

    def means(self, values: Vector, columns: Matrix, functions: Functions) -> Vector:
        return np.broadcast_to(self.at(values, columns, functions).value, columns.shape[1])

    def gradient(self, values: Vector, columns: Matrix, functions: Functions) -> Matrix:
        """Estimates x rows."""
        gradient = np.zeros((len(values), columns.shape[1]))
        for place, slope in self.at(values, columns, functions, range(len(values))).slopes.items():
            gradient[place] = slope
        return gradient
