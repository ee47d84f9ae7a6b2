"""Wald tests of linear hypotheses, written in the coefficients' own names."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import FormulaError, listing, one_of, suggestion, warn
from statlearn.formula.parser import parse_expression
from statlearn.formula.syntax import Bracket, Chain, Name, Node, Number, Unary, deparse
from statlearn.inference.assumptions import TestResult
from statlearn.inference.covariance import Covariance
from statlearn.inference.distributions import chi_square_tail, f_tail
from statlearn.inference.regression import Regression


def _linear(node: Node, names: Sequence[str], text: str) -> Vector:
    """Multiples of each coefficient, and then a constant."""
    match node:
        case Number(value):
            return value * np.eye(1, len(names) + 1, len(names))[0]
        case Name(name) if name.startswith("#"):
            return np.eye(1, len(names) + 1, int(name[1:]))[0]
        case Bracket(inner) | Unary("+" | "-", inner):
            return _linear(inner, names, text) * (-1 if getattr(node, "operator", "") == "-" else 1)
        case Chain(operands, operators) if operators[0] in ("+", "-", "*", "/"):
            left, *others = (_linear(operand, names, text) for operand in operands)
            for operator, right in zip(operators, others, strict=True):
                if operator in "+-":
                    left = left + right if operator == "+" else left - right
                elif not right[:-1].any() and (operator == "*" or right[-1]):
                    left = left * right[-1] if operator == "*" else left / right[-1]
                elif operator == "*" and not left[:-1].any():
                    left = right * left[-1]
                else:
                    raise FormulaError(f"{text!r} is not linear in the coefficients.")
            return left
    word = re.sub(r"`#(\d+)`", lambda found: names[int(found[1])], deparse(node))
    raise FormulaError(
        f"In {text!r}, {word} is not a coefficient.{suggestion(word, names)} They are {listing(names, 12)}."
    )


def parse_hypothesis(text: str, names: Sequence[str]) -> Vector:
    """
    >>> parse_hypothesis("2 I(x^2) = (Intercept) + 1", ["(Intercept)", "I(x^2)"])
    array([-1.,  2., -1.])
    """
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    marked = re.sub(rf"(?<![\w.])({pattern})(?![\w.])", lambda found: f"`#{names.index(found[0])}`", text)
    sides = re.split("==?", re.sub(r"(?<=[\d.])\s+(?=`#)", " * ", marked))
    if len(sides) > 2:
        raise FormulaError(f"{text!r} has more than one =. Give a list, with one equation in each entry.")
    try:
        trees = [parse_expression(side) for side in sides]
    except FormulaError:
        raise FormulaError(
            f"{text!r} cannot be read as an equation in the coefficients {listing(names, 12)}."
        ) from None
    return _linear(trees[0], names, text) - (_linear(trees[1], names, text) if len(trees) > 1 else 0)


def wald_statistic(estimates: Vector, variances: Matrix) -> float:
    """NaN where the variances are singular, as they are with fewer clusters than hypotheses."""
    with np.errstate(all="ignore"):
        errors = np.sqrt(variances.diagonal())
        correlations = variances / np.outer(errors, errors)
    if not np.isfinite(correlations).all() or np.linalg.eigvalsh(correlations)[0] < 1e-13:
        return np.nan
    return float(estimates / errors @ np.linalg.solve(correlations, estimates / errors))


def linear_hypothesis(
    model: Regression, hypothesis: Any, rhs: Any, test: str | None, covariance: Covariance
) -> TestResult:
    one_of("test", test, (None, "F", "Chisq"))
    texts = (
        [hypothesis]
        if isinstance(hypothesis, str)
        else list(hypothesis)
        if all(isinstance(one, str) for one in np.ravel(hypothesis))
        else []
    )
    if texts:
        rows = np.array([parse_hypothesis(text, model.names) for text in texts])
        matrix, constants = rows[:, :-1], rows[:, -1]
    else:
        matrix = np.array(hypothesis, float, ndmin=2)
        constants = np.zeros(len(matrix))
    if matrix.shape[1] != len(model.names) or np.size(rhs) not in (1, len(matrix)):
        raise ValueError(
            f"A hypothesis matrix needs a column for each of the {len(model.names)} coefficients, and rhs a value "
            "for each row."
        )
    scaled = matrix / np.where(model.solution.r_factor.norms > 0, model.solution.r_factor.norms, 1)
    df = len(matrix)
    if (
        not scaled.any(axis=1).all()
        or np.linalg.matrix_rank(scaled / np.linalg.norm(scaled, axis=1, keepdims=True)) < df
    ):
        raise ValueError("A hypothesis is empty, or follows from the others. Leave it out.")
    estimates = matrix @ model.solution.beta + constants - np.asarray(rhs, float)
    notes = [
        f"Hypothesis: {'; '.join(text if '=' in text or np.any(rhs) else text + ' = 0' for text in texts)}"
    ] * bool(texts) + [covariance.note] * covariance.is_robust
    statistic = wald_statistic(estimates, covariance.between(matrix))
    if matrix[:, model.solution.r_factor.aliased].any() or np.isnan(statistic):
        aliased = matrix[:, model.solution.r_factor.aliased].any()
        notes.append(
            "This test does not exist: "
            f"{'it involves an aliased coefficient' if aliased else 'the estimates have no full covariance'}."
        )
        statistic = np.nan
        warn(notes[-1])
    estimate = float(estimates[0]) if df == 1 else None
    if (test or ("F" if model.is_linear else "Chisq")) == "F":
        p_value = float(f_tail(statistic / df, df, model.df_residual))
        return TestResult(
            "Linear hypothesis test", "F", statistic / df, (df, model.df_residual), p_value, tuple(notes), estimate
        )
    return TestResult(
        "Linear hypothesis test", "Chisq", statistic, (df,), chi_square_tail(statistic, df), tuple(notes), estimate
    )
