"""The left of the formula as numbers that a model can take, and how it was read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask, Vector
from statlearn.base.errors import DataError, FormulaError, count, listing
from statlearn.formula.blueprint import read_numbers
from statlearn.formula.evaluate import Evaluator, kind_of
from statlearn.formula.model_frame import ModelFrame, refuse_negative_weights
from statlearn.formula.model_spec import ARGUMENT_COLUMNS
from statlearn.formula.screening import Screen
from statlearn.formula.syntax import deparse
from statlearn.output.numbers import format_number
from statlearn.solvers.families import Family
from statlearn.tables.levels import as_factor, spelled_like
from statlearn.tables.table import Table
from statlearn.tables.values import Columns, Dates, Factor, Logical, Value, numbers, take


@dataclass(frozen=True, eq=False)
class Response:
    """For classes, `y` is the class's number from 0; with two, that is 1 for the event."""

    y: Vector
    weights: Vector | None
    trials: Vector | None = None

    @property
    def nobs(self) -> int:
        return len(self.y) if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def total_weight(self) -> float:
        return float(len(self.y) if self.weights is None else self.weights.sum())

    def take(self, rows: Index) -> "Response":
        return Response(self.y[rows], take(self.weights, rows), take(self.trials, rows))


@dataclass(frozen=True)
class ResponseSpec:
    """How to read the response, in training and in any data that is scored."""

    label: str
    kind: str  # "numeric", "binary" or "classes"
    classes: tuple[str, ...] = ()
    description: str = ""
    held_as: str = "labels"  # or "numbers" or "true or false"

    def as_values(self, numbers: Vector) -> Any:
        """Class numbers as values that compare equal to the response's own. NaN stays missing."""
        codes = np.nan_to_num(numbers, nan=-1).astype(np.intp)
        if self.held_as == "labels":
            return pd.array(list(self.classes), "str").take(codes, allow_fill=True)
        if self.held_as == "numbers":
            return pd.api.extensions.take(pd.to_numeric(np.array(self.classes, object)), codes, allow_fill=True)
        return codes == 1 if (codes >= 0).all() else pd.array([False, True]).take(codes, allow_fill=True)

    def observe(self, value: Value, weights: Vector | None) -> Response:
        if self.kind == "classes" or (self.kind == "binary" and isinstance(value, Factor)):
            factor = spelled_like(as_factor(value), self.classes)
            if strange := [level for level in factor.used_levels() if level not in self.classes]:
                raise DataError(
                    f"The response {self.label} has {listing(strange, 4)}, and the model knows {listing(self.classes)}."
                )
            return Response(factor.recoded(self.classes).ranks() - 1, weights)
        if isinstance(value, Factor):
            raise DataError(
                f"The response {self.label} holds labels ({listing(value.used_levels(), 4)}), and this model "
                "needs numbers. "
                'For two classes use glm(..., family="binomial"); for more, multinom.'
            )
        columns = np.atleast_2d(numbers(value))
        if len(columns) == 2 and self.kind == "binary":
            _refuse(
                self.label,
                columns.min(axis=0),
                columns.min(axis=0) < 0,
                "negative",
                "It must be cbind(successes, failures).",
            )
            trials = columns.sum(axis=0)
            return Response(
                columns[0] / np.where(trials > 0, trials, 1), trials if weights is None else trials * weights, trials
            )
        if len(columns) != 1:
            raise DataError(f"The response {self.label} has {len(columns)} columns. Fit one model to each.")
        y = columns[0]
        if self.kind == "binary" and (y.min(initial=0) < 0 or y.max(initial=1) > 1):
            way_out = f"Write {self.label} == value to name the event, or cbind(successes, failures) for counts."
            _refuse(self.label, y, (y < 0) | (y > 1), "outside 0 to 1", way_out)
        return Response(y, weights)


def _refuse(label: str, y: Vector, bad: Mask, what: str, way_out: str) -> None:
    if bad.any():
        example = format_number(y[bad.argmax()])
        raise DataError(
            f"The response {label} is {what} in {count(int(bad.sum()), 'row')}, such as {example}. {way_out}"
        )


def response_of(frame: ModelFrame) -> tuple[str, Value]:
    node = frame.blueprint.terms.response
    if node is None or frame.response is None:
        raise FormulaError(f'This model needs a response on the left of ~, as in "y {frame.spec.formula}".')
    return deparse(node), frame.response


def binary_outcome(label: str, value: Value) -> ResponseSpec:
    if isinstance(value, Factor):
        classes = list(value.levels) if len(value.levels) == 2 else value.used_levels()
        if len(classes) != 2:
            way_out = (
                f'Use multinom, or name one event: {label} == "{classes[-1]}".' if len(classes) > 2 else "It needs two."
            )
            raise DataError(
                f"The response {label} has {len(classes)} {'classes' if len(classes) > 2 else 'class'}: "
                f"{listing(classes)}. {way_out}"
            )
        return ResponseSpec(
            label, "binary", tuple(classes), f"Event: {label} is {classes[1]!r}, against {classes[0]!r}."
        )
    if isinstance(value, Logical):
        return ResponseSpec(label, "binary", ("FALSE", "TRUE"), f"Event: {label} is TRUE.", kind_of(value))
    if isinstance(value, Columns) and len(value.values) == 2:
        first = value.names[0] if value.names and value.names[0] else "the first column"
        return ResponseSpec(label, "binary", ("0", "1"), f"Event: what {first} counts.", "numbers")
    is_zero_one = ((numbers(value) == 0) | (numbers(value) == 1)).all()
    return ResponseSpec(
        label,
        "binary",
        ("0", "1"),
        f"Event: {label} is 1." if is_zero_one else f"Event: what {label} is the share of.",
        "numbers",
    )


def class_response(frame: ModelFrame) -> tuple[ResponseSpec, Response]:
    label, value = response_of(frame)
    response_spec = class_outcome(label, value)
    return response_spec, response_spec.observe(value, frame.weights)


def class_outcome(label: str, value: Value) -> ResponseSpec:
    if isinstance(value, Columns) and len(value.values) > 1:
        raise DataError(
            f"The response {label} has {len(value.values)} columns. Give each row one class, and counts as weights=."
        )
    classes = as_factor(value).used_levels()
    if len(classes) < 2:
        raise DataError(f"The response {label} has one class, {classes[0]!r}. It needs at least two.")
    return ResponseSpec(
        label, "classes", tuple(classes), held_as="labels" if isinstance(value, Dates) else kind_of(value)
    )


def family_response(frame: ModelFrame, family: Family) -> tuple[ResponseSpec, Response]:
    label, value = response_of(frame)
    response_spec = binary_outcome(label, value) if family.is_binomial else ResponseSpec(label, "numeric")
    observed = response_spec.observe(value, frame.weights)
    check_in_range(label, observed.y, family)
    if observed.trials is not None and observed.weights is not None and not observed.weights.any():
        raise DataError(f"The response {label} counts no trials at all.")
    return response_spec, observed


def check_in_range(label: str, y: Vector, family: Family) -> None:
    if family.is_count and not family.is_binomial:
        _refuse(label, y, y < 0, "negative", f"The {family.name} family is for counts.")
    elif family.bounds[0] == 0 and not family.is_binomial:
        _refuse(
            label,
            y,
            y <= 0,
            "zero or negative",
            f"The {family.name} family is for positive values; quasipoisson allows zeros.",
        )


def observe_new(frame: ModelFrame, response_spec: ResponseSpec, table: Table) -> tuple[Response, Index]:
    """The response and weights of new data, and the rows that have both."""
    node, weights_node = frame.blueprint.terms.response, frame.spec.weights
    assert node is not None
    if weights_node == ARGUMENT_COLUMNS["weights"] and "(weights)" not in table:
        raise DataError(
            "The model was fitted with an array of weights, which this data lacks. "
            "Fit it with weights= naming a column."
        )
    screen = Screen(Evaluator(table, frame.blueprint.memory))
    value = screen.read(response_spec.label, node)
    weights = None if weights_node is None else read_numbers(screen, "weights", weights_node)
    if (rows := screen.usable_rows()) is None:
        rows = np.arange(len(table))
    if weights is not None:
        weights = weights[rows]
        refuse_negative_weights(weights, table.index[rows])
    return response_spec.observe(take(value, rows), weights), rows


def count_fractions(observed: Response, family: Family) -> int:
    """A likelihood for counts does not hold for fractions."""
    if not family.fixed_dispersion:
        return 0
    sizes = observed.trials if observed.trials is not None else observed.weights if family.is_binomial else None
    counts = observed.y if sizes is None else observed.y * sizes
    return int((np.abs(counts - np.round(counts)) > (1e-3 if family.is_binomial else 1e-7)).sum())


def fraction_warnings(
    response_spec: ResponseSpec, observed: Response, family: Family, rows: int | None = None
) -> list[str]:
    """`rows` is the number of fractions, where they have been counted already."""
    if not (rows := count_fractions(observed, family) if rows is None else rows):
        return []
    what = response_spec.label + " times its weight" * (family.is_binomial and observed.weights is not None)
    way_out = (
        "Give the numbers of trials as weights=, or use quasibinomial." if family.is_binomial else "Use quasipoisson."
    )
    return [
        f"{what} is not a whole count in {count(rows, 'row')}, so the standard errors and AIC may not hold. {way_out}"
    ]
