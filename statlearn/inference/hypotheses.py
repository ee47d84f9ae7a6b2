"""Wald tests of linear hypotheses, written in the coefficients' own names."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import FormulaError, listing, one_of, suggestion, warn
from statlearn.formula.parser import parse_expression
from statlearn.formula.syntax import Bracket, Chain, Name, Node, Number, Unary, deparse
from statlearn.inference.covariance import Covariance
from statlearn.inference.distributions import chi_square_tail, f_tail
from statlearn.inference.estimates import Estimates
from statlearn.inference.hypothesis_test import HypothesisTest

_SINGULAR = 1e-13  # the least eigenvalue of a correlation matrix that is more than rounding


def _linear(node: Node, names: Sequence[str], text: str) -> Vector:
    """Multiples of each coefficient, and then a constant."""
    match node:
        case Number(value):
            return value * np.eye(1, len(names) + 1, len(names))[0]
        case Name(name) if name.startswith("#"):
            return np.eye(1, len(names) + 1, int(name[1:]))[0]
        case Bracket(inner) | Unary("+", inner):
            return _linear(inner, names, text)
        case Unary("-", inner):
            return -_linear(inner, names, text)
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
    raise not_a_coefficient(node, names, text)


def not_a_coefficient(node: Node, names: Sequence[str], text: str) -> FormulaError:
    word = re.sub(r"`#(\d+)`", lambda found: names[int(found[1])], deparse(node))
    return FormulaError(
        f"In {text!r}, {word} is not a coefficient.{suggestion(word, names)} They are {listing(names, 12)}."
    )


def without_names(text: str, names: Sequence[str]) -> str:
    """Each coefficient's number in place of its name, since one such as I(x^2) would be parsed as a call."""

    def number(found: re.Match[str]) -> str:
        if names.count(found[2]) > 1:
            raise FormulaError(
                f"Several coefficients are named {found[2]!r}. Rename a column, or give the hypothesis as a matrix."
            )
        return f"`#{names.index(found[2])}`"

    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<![\w.])(`?)({pattern})\1(?![\w.])", number, text)


def parse_hypothesis(text: str, names: Sequence[str]) -> Vector:
    """
    >>> parse_hypothesis("2 I(x^2) = (Intercept) + 1", ["(Intercept)", "I(x^2)"])
    array([-1.,  2., -1.])
    """
    sides = re.split("==?", re.sub(r"(?<=[\d.])\s+(?=`#)", " * ", without_names(text, names)))
    if len(sides) > 2:
        raise FormulaError(f"{text!r} has more than one =. Give a list, with one equation in each entry.")
    try:
        trees = [parse_expression(side) for side in sides]
    except FormulaError:
        raise FormulaError(
            f"{text!r} cannot be read as an equation in the coefficients {listing(names, 12)}."
        ) from None
    return _linear(trees[0], names, text) - (_linear(trees[1], names, text) if len(trees) > 1 else 0)


def wald_statistic(differences: Vector, combinations: Matrix, covariance: Covariance) -> float:
    """NaN where the variances are singular, as they are with fewer clusters than hypotheses."""
    with np.errstate(all="ignore"):
        errors = covariance.errors(combinations)
        correlations = covariance.between(combinations) / np.outer(errors, errors)
    if not np.isfinite(correlations).all() or np.linalg.eigvalsh(correlations)[0] < _SINGULAR:
        return np.nan
    return float(differences / errors @ np.linalg.solve(correlations, differences / errors))


def f_test(
    differences: Vector, combinations: Matrix, covariance: Covariance, df_residual: float = np.inf
) -> tuple[float, tuple[int, float], float]:
    """Wald's statistic as an F, its degrees of freedom, and its p-value."""
    df, multiple = len(combinations), 1.0
    if not df or np.isnan(statistic := wald_statistic(differences, combinations, covariance)):
        return np.nan, (df, df_residual if covariance.small_sample is None else np.nan), np.nan
    if covariance.small_sample is not None:
        df_residual, multiple = covariance.small_sample.of_f_test(combinations @ covariance.root)
    statistic *= multiple / df
    tail = chi_square_tail(statistic * df, df) if df_residual == np.inf else f_tail(statistic, df, df_residual)
    return statistic, (df, df_residual), float(tail)


def _check_independent(matrix: Matrix, estimates: Estimates) -> None:
    sizes = np.linalg.norm(estimates.root, axis=1)  # so that the columns' units play no part
    scaled = matrix * np.where(sizes > 0, sizes, 1)
    lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
    if not lengths.all() or np.linalg.matrix_rank(scaled / lengths) < len(matrix):
        raise ValueError("A hypothesis is empty, or follows from the others. Leave it out.")


def _equations(texts: Sequence[str], rhs: ArrayLike, names: Sequence[str]) -> list[str]:
    """Each hypothesis with its right side, which is in the text or in `rhs`."""
    equations = []
    for text, value in zip(texts, np.resize(np.asarray(rhs, float), len(texts)), strict=True):
        is_equation = "=" in without_names(text, names)
        if is_equation and value:
            raise ValueError(f"{text!r} has its own right side, and rhs gives another, {value:g}. Leave rhs out.")
        equations.append(text if is_equation else f"{text} = {value:g}")
    return equations


def linear_hypothesis(
    estimates: Estimates,
    hypothesis: ArrayLike,
    rhs: ArrayLike,
    test: Literal["F", "Chisq"] | None,
    covariance: Covariance,
) -> HypothesisTest:
    one_of("test", test, (None, "F", "Chisq"))
    if not estimates.names:
        raise ValueError("The model has no coefficients to test.")
    entries, notes = np.ravel(np.array(hypothesis, object)).tolist(), []
    if entries and all(isinstance(entry, str) for entry in entries):
        rows = np.array([parse_hypothesis(text, estimates.labels) for text in entries])
        matrix, constants = rows[:, :-1], rows[:, -1]
        equations = _equations(entries, rhs, estimates.labels)
        notes.append(f"Hypothesis: {'; '.join(equations)}")
    else:
        matrix = np.array(hypothesis, float, ndmin=2)
        constants = np.zeros(len(matrix))
    df = len(matrix)
    if matrix.shape[1] != len(estimates.values) or np.size(rhs) not in (1, df):
        raise ValueError(
            f"A hypothesis matrix needs a column for each of the {len(estimates.values)} coefficients, and rhs a value "
            "for each row."
        )
    _check_independent(matrix, estimates)
    differences = matrix @ estimates.values + constants - np.asarray(rhs, float)
    is_aliased = matrix[:, estimates.aliased].any()
    statistic = np.nan if is_aliased else wald_statistic(differences, matrix, covariance)
    notes += covariance.notes
    if np.isnan(statistic):
        why = "it involves an aliased coefficient" if is_aliased else "the estimates have no full covariance"
        notes.append(f"This test does not exist: {why}.")
        warn(notes[-1])
    title, estimate = "Linear hypothesis test", float(differences[0]) if df == 1 else None
    if test == "F" or (test is None and (estimates.is_exact or covariance.small_sample)):
        # Where a model's own rules give its t tests fewer degrees of freedom, as for clusters in feols, F has those.
        left = min(covariance.df if covariance.sets_df else estimates.wald_df, estimates.df_residual)
        found = f_test(np.full(df, np.nan) if is_aliased else differences, matrix, covariance, left)
        return HypothesisTest(title, "F", *found, tuple(notes), estimate)
    return HypothesisTest(
        title, "Chisq", statistic, (df,), float(chi_square_tail(statistic, df)), tuple(notes), estimate
    )
