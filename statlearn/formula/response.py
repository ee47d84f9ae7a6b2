"""The left of the formula as numbers that a model can take, and how it was read."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from statlearn.base.arrays import Index, Mask, Vector
from statlearn.base.errors import DataError, FormulaError, count, listing
from statlearn.formula.blueprint import Blueprint
from statlearn.formula.evaluate import Evaluator, kind_of
from statlearn.formula.model_frame import ModelFrame, refuse_negative_weights
from statlearn.formula.model_spec import ARGUMENT_COLUMNS
from statlearn.formula.screening import Screen
from statlearn.formula.survival_times import is_survival
from statlearn.formula.syntax import deparse
from statlearn.formula.terms import Terms
from statlearn.formula.variables import read_numbers
from statlearn.output.numbers import format_number
from statlearn.solvers.families import Family
from statlearn.tables.levels import as_factor, spelled_like
from statlearn.tables.table import Table
from statlearn.tables.values import Columns, Dates, Factor, Logical, Value, numbers, take


@dataclass(frozen=True, eq=False)
class Response:
    """The response's values. For classes, `y` is the class's number from 0; with two, that is 1 for the event.

    For times to an event, several responses, or the shares of classes that were counted, it has several columns.
    """

    y: Vector
    weights: Vector | None
    trials: Vector | None = None

    @property
    def nobs(self) -> int:
        return len(self.y) if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def total_weight(self) -> float:
        return float(len(self.y) if self.weights is None else self.weights.sum())

    @property
    def row_weights(self) -> Vector:
        """The weights, which are ones where none were given."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def take(self, rows: Index) -> "Response":
        return Response(self.y[rows], take(self.weights, rows), take(self.trials, rows))


@dataclass(frozen=True)
class ResponseSpec(ABC):
    """How to read the response, in training and in any data that is scored. Each kind is a subclass."""

    kind: ClassVar[str]
    in_words: ClassVar[str]
    default_loss: ClassVar[str]

    label: str
    classes: tuple[str, ...] = ()
    description: str = ""
    held_as: str = "labels"  # or "numbers" or "true or false"

    @abstractmethod
    def observe(self, value: Value, weights: Vector | None) -> Response:
        """The values of some rows, as the numbers that a model and a loss take."""

    def as_values(self, numbers: Vector) -> ExtensionArray | Vector:
        """Class numbers as values that compare equal to the response's own. NaN stays missing."""
        codes = np.nan_to_num(numbers, nan=-1).astype(np.intp)
        if self.held_as == "labels":
            return pd.Series(list(self.classes)).array.take(codes, allow_fill=True)
        if self.held_as == "numbers":
            return pd.api.extensions.take(pd.to_numeric(np.array(self.classes, object)), codes, allow_fill=True)
        return codes == 1 if (codes >= 0).all() else pd.array([False, True]).take(codes, allow_fill=True)

    def _class_numbers(self, value: Value) -> Vector:
        factor = spelled_like(as_factor(value), self.classes)
        if strange := [level for level in factor.used_levels() if level not in self.classes]:
            raise DataError(
                f"The response {self.label} has {listing(strange, 4)}, and the model knows {listing(self.classes)}."
            )
        return factor.recoded(self.classes).ranks() - 1

    def _one_column(self, value: Value) -> Vector:
        columns = np.atleast_2d(numbers(value))
        if len(columns) != 1:
            raise DataError(f"The response {self.label} has {len(columns)} columns. Fit one model to each.")
        return columns[0]


class NumericResponse(ResponseSpec):
    """A measurement or a count. A model's means are one number for each row."""

    kind = "numeric"
    in_words = "a numeric response"
    default_loss = "mse"

    def observe(self, value: Value, weights: Vector | None) -> Response:
        if isinstance(value, Factor):
            raise DataError(
                f"The response {self.label} holds labels ({listing(value.used_levels(), 4)}), and this model needs "
                'numbers. For two classes use glm(..., family="binomial"); for more, multinom.'
            )
        return Response(self._one_column(value), weights)


class BinomialResponse(ResponseSpec):
    """An event, or its share of some trials. A model's means are the event's probability in each row."""

    kind = "binary"
    in_words = "a response of two classes"
    default_loss = "log_loss"

    def observe(self, value: Value, weights: Vector | None) -> Response:
        if isinstance(value, Factor) or not self._holds_shares(value):
            return Response(self._class_numbers(value), weights)
        if isinstance(value, Columns) and len(value.values) == 2:
            fewest, trials = value.values.min(axis=0), value.values.sum(axis=0)
            _refuse(self.label, fewest, fewest < 0, "negative", "It must be cbind(successes, failures).")
            shares = value.values[0] / np.where(trials > 0, trials, 1)
            return Response(shares, trials if weights is None else trials * weights, trials)
        y = self._one_column(value)
        if y.min(initial=0) < 0 or y.max(initial=1) > 1:
            way_out = f"Write {self.label} == value to name the event, or cbind(successes, failures) for counts."
            _refuse(self.label, y, (y < 0) | (y > 1), "outside 0 to 1", way_out)
        return Response(y, weights)

    def _holds_shares(self, value: Value) -> bool:
        """False where two other numbers, such as 1 and 2, are the classes."""
        return self.held_as != "numbers" or self.classes in ((), ("0", "1")) or isinstance(value, Columns)


class ClassResponse(ResponseSpec):
    """One of several classes. A model's means are a row of probabilities for each row."""

    kind = "classes"
    in_words = "a response of classes"
    default_loss = "log_loss"

    def observe(self, value: Value, weights: Vector | None) -> Response:
        if isinstance(value, Columns) and len(value.values) > 1:
            raise one_class_needed(self.label)
        return Response(self._class_numbers(value), weights)

    def as_two_classes(self) -> BinomialResponse:
        return BinomialResponse(self.label, self.classes, self.description, self.held_as)


def _refuse(label: str, y: Vector, bad: Mask, what: str, way_out: str) -> None:
    if bad.any():
        example = format_number(y[bad.argmax()])
        raise DataError(
            f"The response {label} is {what} in {count(int(bad.sum()), 'row')}, such as {example}. {way_out}"
        )


def labelled_response(terms: Terms, value: Value | None) -> tuple[str, Value]:
    if terms.response is None or value is None:
        raise FormulaError(f'This model needs a response on the left of ~, as in "y {terms.text()}".')
    if is_survival(terms.response):
        raise FormulaError(
            f"{deparse(terms.response)} holds times to an event. Use coxph(formula, data), survreg, survfit, or glmnet "
            'with family="cox".'
        )
    return deparse(terms.response), value


def response_of(frame: ModelFrame) -> tuple[str, Value]:
    return labelled_response(frame.blueprint.terms, frame.response)


def binomial_spec(label: str, value: Value) -> BinomialResponse:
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
        return BinomialResponse(label, tuple(classes), f"Event: {label} is {classes[1]!r}, against {classes[0]!r}.")
    if isinstance(value, Logical):
        return BinomialResponse(label, ("FALSE", "TRUE"), f"Event: {label} is TRUE.", kind_of(value))
    if isinstance(value, Columns) and len(value.values) == 2:
        first = value.names[0] if value.names and value.names[0] else "the first column"
        return BinomialResponse(label, ("0", "1"), f"Event: what {first} counts.", "numbers")
    is_zero_one = ((numbers(value) == 0) | (numbers(value) == 1)).all()
    return BinomialResponse(
        label,
        ("0", "1"),
        f"Event: {label} is 1." if is_zero_one else f"Event: what {label} is the share of.",
        "numbers",
    )


def class_response(frame: ModelFrame) -> tuple[ClassResponse, Response]:
    label, value = response_of(frame)
    response_spec = class_spec(label, value)
    return response_spec, response_spec.observe(value, frame.weights)


def one_class_needed(label: str) -> DataError:
    return DataError(
        f"The response {label} has several columns, and this needs one class in each row. Stack the columns with "
        "DataFrame.melt, and give the counts as weights=."
    )


def column_names(value: Columns) -> list[str]:
    """Of a response. As in R, they are numbered if none has a name, and a gap among names is Y1, Y2 and so on."""
    if value.names is None:
        return [str(number) for number in range(1, len(value.values) + 1)]
    names = [name or f"Y{number}" for number, name in enumerate(value.names, 1)]
    if len(set(names)) < len(names):
        raise DataError(
            f"The response's columns are {listing(names)}. Give each its own name, as in cbind(a = x, b = y)."
        )
    return names


def counted_classes(label: str, value: Columns, weights: Vector | None) -> tuple[ClassResponse, Response]:
    """From a column of counts for each class: each row's shares of the classes, with its total as its weight."""
    fewest, totals = value.values.min(axis=0), value.values.sum(axis=0)
    _refuse(label, fewest, fewest < 0, "negative", "It must have a column of counts for each class.")
    shares = value.values / np.where(totals > 0, totals, 1)
    response = Response(shares.T, totals if weights is None else totals * weights)
    return ClassResponse(label, tuple(column_names(value))), response


def class_spec(label: str, value: Value) -> ClassResponse:
    if isinstance(value, Columns) and len(value.values) > 1:
        raise one_class_needed(label)
    classes = as_factor(value).used_levels()
    if len(classes) < 2:
        raise DataError(f"The response {label} has one class, {classes[0]!r}. It needs at least two.")
    return ClassResponse(label, tuple(classes), held_as="labels" if isinstance(value, Dates) else kind_of(value))


def family_response(frame: ModelFrame, family: Family) -> tuple[ResponseSpec, Response]:
    label, value = response_of(frame)
    response_spec = binomial_spec(label, value) if family.is_binomial else NumericResponse(label)
    observed = response_spec.observe(value, frame.weights)
    check_in_range(label, observed.y, family)
    if observed.trials is not None and observed.weights is not None and not observed.weights.any():
        raise DataError(f"The response {label} counts no trials at all.")
    return response_spec, observed


def check_in_range(label: str, y: Vector, family: Family) -> None:
    if family.is_count and not family.is_binomial:
        values = "counts" if family.power is None else "amounts of zero or more"
        _refuse(label, y, y < 0, "negative", f"The {family.name} family is for {values}.")
    elif family.bounds[0] == 0 and not family.is_binomial:
        _refuse(
            label,
            y,
            y <= 0,
            "zero or negative",
            f"The {family.name} family is for positive values; quasipoisson allows zeros.",
        )


def observe_new(blueprint: Blueprint, response_spec: ResponseSpec, table: Table) -> tuple[Response, Index]:
    """The response and weights of new data, and the rows that have both."""
    node, weights_node = blueprint.terms.response, blueprint.weights
    assert node is not None
    if weights_node == ARGUMENT_COLUMNS["weights"] and "(weights)" not in table:
        raise DataError(
            "The model was fitted with an array of weights, which this data lacks. "
            "Fit it with weights= naming a column."
        )
    screen = Screen(Evaluator(table, blueprint.memory))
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


def fraction_warnings(label: str, family: Family, fractions: int, is_weighted: bool) -> list[str]:
    if not fractions:
        return []
    what = f"{label} times its weight" if family.is_binomial and is_weighted else label
    way_out = (
        "Give the numbers of trials as weights=, or use quasibinomial." if family.is_binomial else "Use quasipoisson."
    )
    return [
        f"{what} is not a whole count in {count(fractions, 'row')}, so the standard errors and AIC may not hold. "
        + way_out
    ]
