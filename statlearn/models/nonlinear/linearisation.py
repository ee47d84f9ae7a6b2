"""What a curve gives the shared verbs: its gradient, its scores, and fits with one estimate held."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.design import Design, Numeric
from statlearn.formula.blueprint import Blueprint, NewRows
from statlearn.inference.estimates import Estimates
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.protocols import HasLinearPredictor
from statlearn.inference.row_scores import RowScores
from statlearn.inference.submodels import HeldFit, Submodels
from statlearn.inference.training import TrainingRows
from statlearn.models.nonlinear.curve import Curve, Functions
from statlearn.models.nonlinear.notation import input_columns
from statlearn.models.nonlinear.solver import Problem

_NO_TERMS = "A curve has no terms. To test a part of it, fit the curve without that part and use anova(small, large)."


def problem_of(rows: TrainingRows, curve: Curve, lower: Vector, upper: Vector) -> Problem:
    weights = rows.response.weights
    used = slice(None) if weights is None else np.flatnonzero(weights)
    roots = None if weights is None else np.sqrt(weights[used])
    columns, functions = input_columns(rows.as_new())[:, used], rows.blueprint.memory.functions
    return Problem(curve, functions, columns, rows.response.y[used], roots, lower, upper)


@dataclass(frozen=True, kw_only=True)
class CurvePredictor(LinearPredictor):
    curve: Curve
    functions: Functions
    values: Vector
    is_linear: bool = False

    def eta(self, values: Vector, new: NewRows) -> Matrix:
        return self.curve.means(values, input_columns(new), self.functions)[:, None].copy()

    def design(self, new: NewRows) -> Design:
        gradient = self.curve.gradient(self.values, input_columns(new), self.functions)
        return Design.joined(new.design.n, [(Numeric(gradient),)])

    def marginal_terms(self, blueprint: Blueprint, kept: object) -> Index:
        return np.ones(len(self.values), np.intp)


class CurveSubmodels(Submodels):
    layout = "variance"
    estimates_dispersion = True
    is_nonlinear = True
    notes = ("A test holds only if the smaller curve is a special case of the larger, which is not checked.",)
    why_no_search = _NO_TERMS

    def __init__(self, estimates: Estimates, problem: Problem) -> None:
        super().__init__(estimates, "a nonlinear curve")
        self.problem = problem

    def fit(self, columns: Index) -> NoReturn:
        raise ValueError(_NO_TERMS)

    def held(self, place: int, value: float, start: Vector | None) -> HeldFit | None:
        problem = self.problem
        if not problem.lower[place] <= value <= problem.upper[place]:
            return None
        for values in [self.estimates.values] if start is None else [start, self.estimates.values]:
            values = values.clip(problem.lower, problem.upper)
            values[place] = value
            if (found := problem.solve(values, place)).is_converged:
                return HeldFit(found.rss, found.values)
        return None


class CurveScores(RowScores):
    def __init__(self, fit: HasLinearPredictor) -> None:
        rows = fit.training.in_memory()
        weights = rows.response.row_weights
        super().__init__(fit.estimates, 1.0 * (weights > 0))
        self.design = fit.linear_predictor().design(rows.as_new())
        self.weighted_residuals = weights * (rows.response.y - fit.means(rows.as_new()))

    def block(self, rows: slice) -> Matrix:
        return np.where(self.cases[rows, None] > 0, self.design.dense(rows) * self.weighted_residuals[rows, None], 0)
