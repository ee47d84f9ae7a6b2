"""Every fit needs each class, or some spread in the response, among the rows that it learns from."""

from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix
from statlearn.base.errors import DataError, count
from statlearn.formula.response import ResponseSpec
from statlearn.models.penalised.solver.likelihood import response_kind
from statlearn.models.penalised.solver.problem import NetProblem, ProblemShape
from statlearn.resampling.folds import Folding


class ResponseRanges(NamedTuple):
    """The extremes, in each cell, of the response or of each class's share. A row's cell is its fold plus one."""

    lows: Matrix  # cells x classes
    highs: Matrix
    nonzero: Index  # the number of rows, for each class

    @staticmethod
    def of(problem: NetProblem, cells: Index, count: int) -> "ResponseRanges":
        values = problem.y
        if problem.family == "gaussian":
            values = problem.y_less_offset()[None]
        elif response_kind(problem.family) == "binomial":
            values = np.vstack([1 - values, values])
        if problem.weights is not None:
            values, cells = values[:, problem.weights > 0], cells[problem.weights > 0]
        lows = np.full((len(values), count), np.inf)
        highs = -lows
        for own, low, high in zip(values, lows, highs, strict=True):
            np.maximum.at(high, cells, own)
            if response_kind(problem.family) == "gaussian":
                np.minimum.at(low, cells, own)
        return ResponseRanges(lows.T, highs.T, np.count_nonzero(values, axis=1))

    def joined(self, other: "ResponseRanges") -> "ResponseRanges":
        lows, highs = np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs)
        return ResponseRanges(lows, highs, self.nonzero + other.nonzero)


def _training_highs(highs: Matrix, is_forward: bool) -> Matrix:
    """The highest value among all the cells, and then among those that each fold learns from."""
    before = np.maximum.accumulate(highs)
    if is_forward:
        return np.vstack([before[-1], before[:-1]])
    after = np.maximum.accumulate(np.vstack([highs, np.full_like(highs[0], -np.inf)])[::-1])[::-1]
    return np.vstack([before[-1], np.maximum(before[:-1], after[2:])])


def _advice(shape: ProblemShape, rows: int) -> str:
    if response_kind(shape.family) == "gaussian":
        return ". Choose folds that share out the other values, as strata= does."
    remedy = (
        "Such data cannot be cross-validated"
        if response_kind(shape.family) in ("poisson", "cox")
        else "Merge or drop the class"
    )
    if rows > 1:
        remedy = "Choose folds that share them out, as strata= does"
    return f"; the data has {count(rows, 'such row')} in all. {remedy}."


def check_response_varies(
    ranges: ResponseRanges, shape: ProblemShape, response: ResponseSpec, plan: Folding | None = None, repeat: int = 0
) -> None:
    """Without a plan there is one cell."""
    is_forward = plan is not None and plan.is_forward
    highs = _training_highs(ranges.highs, is_forward)
    lacks: Mask = highs <= 0
    if response_kind(shape.family) == "gaussian":
        lacks = highs <= -_training_highs(-ranges.lows, is_forward)
        if not shape.intercept:
            lacks &= highs == 0
    if not lacks.any():
        return
    fit, place = np.argwhere(lacks)[0].tolist()
    if response_kind(shape.family) == "gaussian":
        what = f"one value only, {highs[fit, 0] + 0.0:g}"
    elif response_kind(shape.family) == "poisson":
        what = "no count above zero"
    elif response_kind(shape.family) == "cox":
        what = "no event"
    else:
        what = f"no row of class {response.classes[place]!r}"
    if plan is None or fit == 0:
        raise DataError(f"The response {response.label} has {what}, so there is nothing to fit.")
    raise DataError(
        f"The response {response.label} has {what} once {plan.split_name(repeat, fit - 1)} is held out"
        + _advice(shape, int(ranges.nonzero[place]))
    )
