"""Standard errors of smooth functions of the coefficients, from their exact gradients."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from statlearn.base.arguments import finite
from statlearn.base.arrays import Vector
from statlearn.base.errors import FormulaError, listing, warn
from statlearn.formula.parser import parse_expression
from statlearn.formula.syntax import Bracket, Call, Chain, Name, Node, Number, Unary, walk
from statlearn.inference.covariance import Covariance, lost_error_notes
from statlearn.inference.distributions import interval_labels, wald_ends, wald_tests
from statlearn.inference.estimates import Estimates
from statlearn.inference.hypotheses import not_a_coefficient, without_names
from statlearn.output.table_result import TableResult


def _normal_density(x: float) -> float:
    return np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)


# Each function, and its derivative.
DERIVATIVES: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "exp": (np.exp, np.exp),
    "expm1": (np.expm1, np.exp),
    "log": (np.log, lambda x: 1 / x),
    "log1p": (np.log1p, lambda x: 1 / (1 + x)),
    "log2": (np.log2, lambda x: 1 / (x * np.log(2))),
    "log10": (np.log10, lambda x: 1 / (x * np.log(10))),
    "sqrt": (np.sqrt, lambda x: 0.5 / np.sqrt(x)),
    "plogis": (special.expit, lambda x: special.expit(x) * special.expit(-x)),
    "qlogis": (special.logit, lambda x: 1 / (x * (1 - x))),
    "pnorm": (special.ndtr, _normal_density),
    "dnorm": (_normal_density, lambda x: -x * _normal_density(x)),
    "sin": (np.sin, np.cos),
    "cos": (np.cos, lambda x: -np.sin(x)),
    "tan": (np.tan, lambda x: np.cos(x) ** -2),
    "atan": (np.arctan, lambda x: 1 / (1 + x**2)),
    "tanh": (np.tanh, lambda x: np.cosh(x) ** -2),
}
_OPERATORS = ("+", "-", "*", "/", "^")


class _Value(NamedTuple):
    value: float
    gradient: Vector


def _combined(left: _Value, operator: str, right: _Value) -> _Value:
    a, b = left.value, right.value
    if operator == "+":
        return _Value(a + b, left.gradient + right.gradient)
    if operator == "-":
        return _Value(a - b, left.gradient - right.gradient)
    if operator == "*":
        return _Value(a * b, b * left.gradient + a * right.gradient)
    if operator == "/":
        return _Value(a / b, (left.gradient - a / b * right.gradient) / b)
    gradient = b * a ** (b - 1) * left.gradient
    if right.gradient.any():  # else the base may be negative
        gradient = gradient + a**b * np.log(a) * right.gradient
    return _Value(a**b, gradient)


class _Expression:
    def __init__(self, text: str, names: Sequence[str], values: Vector, constants: Mapping[str, float]) -> None:
        self.text = text
        self.names = names
        self.values = values
        self.constants = {"pi": np.pi, **constants}

    def _constant(self, value: float) -> _Value:
        return _Value(np.float64(value), np.zeros(len(self.values)))

    def _coefficient(self, place: int) -> _Value:
        return _Value(self.values[place], np.eye(1, len(self.values), place)[0])

    def _at(self, node: Node) -> _Value:
        match node:
            case Number(value):
                return self._constant(value)
            case Name(name) if name.startswith("#"):
                return self._coefficient(int(name[1:]))
            case Name("Intercept") if "(Intercept)" in self.names:
                return self._coefficient(self.names.index("(Intercept)"))
            case Name(name) if name in self.constants:
                return self._constant(finite(name, self.constants[name]))
            case Bracket(inner) | Unary("+", inner):
                return self._at(inner)
            case Unary("-", inner):
                return _combined(self._constant(0), "-", self._at(inner))
            case Chain(operands, operators) if all(operator in _OPERATORS for operator in operators):
                total = self._at(operands[0])
                for operator, operand in zip(operators, operands[1:], strict=True):
                    total = _combined(total, operator, self._at(operand))
                return total
            case Call(function, ((None, inner),)) if function in DERIVATIVES:
                (of, slope), argument = DERIVATIVES[function], self._at(inner)
                return _Value(of(argument.value), slope(argument.value) * argument.gradient)
            case Call(function) if any(isinstance(part, Name) and part.id.startswith("#") for part in walk(node)):
                raise FormulaError(
                    f"In {self.text!r}, {function}() cannot be differentiated. These can, with one argument: "
                    f"{', '.join(DERIVATIVES)}."
                )
        raise not_a_coefficient(node, self.names, self.text)

    @np.errstate(all="ignore")
    def evaluate(self) -> _Value:
        numbered = without_names(self.text, self.names)
        try:
            tree = parse_expression(numbered)
        except FormulaError:
            raise FormulaError(
                f"{self.text!r} cannot be read as an expression in the coefficients {listing(self.names, 12)}."
            ) from None
        return self._at(tree)


class DeltaMethod(TableResult):
    """Functions of the coefficients, with their standard errors and intervals. R: class ``deltaMethod``."""

    def _tidy_table(self) -> pd.DataFrame:
        low, high = self._table.columns[2:4]
        return super()._tidy_table().rename(columns={low: "conf_low", high: "conf_high", "Hypothesis": "null_value"})


def delta_method(
    estimates: Estimates,
    texts: Sequence[str],
    names: Sequence[str],
    constants: Mapping[str, float],
    level: float,
    rhs: float | None,
    covariance: Covariance,
) -> DeltaMethod:
    """`names` are what the `texts` call the coefficients."""
    if not texts or not all(isinstance(text, str) for text in texts):
        raise TypeError('delta_method takes an expression in the coefficients, such as "a / b", or a list of them.')
    if len(names) != len(estimates.values):
        raise ValueError(f"parameter_names needs a name for each of {listing(estimates.labels, 12)}.")
    if shared := [name for name in constants if name in names]:
        raise ValueError(f"{listing(shared)} is both a coefficient and a constant. Rename the constant.")
    found = [_Expression(text, names, estimates.reported, constants).evaluate() for text in texts]
    values, gradients = np.array([one.value for one in found]), np.array([one.gradient for one in found])
    exists = np.isfinite(values) & np.isfinite(gradients).all(axis=1)
    errors = np.where(exists, covariance.errors(np.where(exists[:, None], gradients, 0)), np.nan)
    notes = [*covariance.notes, *lost_error_notes(values[exists], errors[exists], covariance)]
    if lost := [text for text, is_found in zip(texts, exists, strict=True) if not is_found]:
        notes.append(
            f"{listing(lost)} has no standard error: it uses an aliased coefficient, or has no finite value or slope "
            "at the estimates."
        )
        warn(notes[-1])
    columns = {"Estimate": values, "SE": errors}
    columns |= dict(zip(interval_labels(level), wald_ends(values, errors, level, np.inf).T, strict=True))
    if rhs is not None:
        tests = wald_tests(values - finite("rhs", rhs), errors, np.inf)
        columns |= {"Hypothesis": np.full(len(texts), float(rhs)), "z value": tests[:, 2], "Pr(>|z|)": tests[:, 3]}
    return DeltaMethod(["Delta method"], pd.DataFrame(columns, list(texts)), notes)
