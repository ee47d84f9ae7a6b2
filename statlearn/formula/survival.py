"""Surv(): times to an event, some of which are censored."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from statlearn.base.arrays import Mask, Matrix, Vector
from statlearn.base.errors import DataError, FormulaError, count, listing
from statlearn.formula.evaluate import Evaluator
from statlearn.formula.model_frame import ModelFrame
from statlearn.formula.response import Response, ResponseSpec, response_of
from statlearn.formula.survival_times import INTERVAL, is_survival, status_node
from statlearn.formula.syntax import deparse
from statlearn.output.numbers import format_number
from statlearn.tables.values import Columns, Logical, Value, raw

Censoring = Literal["right", "left", "counting", "interval"]
_CODING = "event coding"  # a key of Table.decided


def _refuse(label: str, bad: Mask, values: Vector, what: str, way_out: str) -> None:
    if bad.any():
        examples = listing([format_number(value) for value in np.unique(values[bad])[:4]], quote=False)
        raise DataError(f"In {label}, {what} in {count(int(bad.sum()), 'row')}, such as {examples}. {way_out}")


@dataclass(frozen=True)
class SurvivalResponse(ResponseSpec):
    """Its values have a row for each of the data's, as in R: a start or lower end if there is one, a time, a status.

    The status is 1 for an event at that time and 0 for a censored one. Between intervals' ends it is R's code: 0 for
    an event after the first time, 1 at it, 2 before it, and 3 between the two.
    """

    kind = "survival"
    in_words = "times to an event"
    default_loss = "brier"

    censoring: Censoring = "right"
    event: int = 1  # the status that the data use for one
    is_matched: bool = False  # whether the data give just a status, as those of matched cases and controls do

    def observe(self, value: Value, weights: Vector | None) -> Response:
        y: Matrix = (np.array([np.ones(len(raw(value))), raw(value)]) if self.is_matched else raw(value).copy()).T
        status, codes = y[:, -1], (0, 1, 2, 3) if self.censoring == "interval" else (self.event - 1, self.event)
        way_out = (
            "It must be 0 and 1, 1 and 2, or logical. Name the one event, as in status == 2. statlearn has no "
            "competing risks."
        )
        is_known = (status >= codes[0]) & (status <= codes[-1]) & (status == np.floor(status))
        _refuse(self.label, ~is_known, status, f"the status is not {' or '.join(map(str, codes))}", way_out)
        status -= self.event - 1
        if self.censoring == "counting":
            way_out = "Mend those rows, or leave them out with subset=."
            _refuse(self.label, y[:, 1] <= y[:, 0], y[:, 1], "the stop is not after its start", way_out)
        elif self.censoring == "interval":
            _refuse(self.label, y[:, 1] < y[:, 0], y[:, 1], "an interval ends before it starts", "Mend those rows.")
        return Response(y, weights)


def survival_response(frame: ModelFrame, fitter: str, *allowed: Censoring) -> tuple[SurvivalResponse, Response]:
    node, value, table = frame.blueprint.terms.response, frame.response, frame.spec.table
    if not is_survival(node):
        raise FormulaError(f'{fitter} needs times to an event on the left of ~, as in "Surv(time, status) ~ x".')
    assert isinstance(value, Columns)
    assert value.names is not None
    label, censoring = deparse(node), value.names[-1]
    if censoring not in allowed:
        what = "start and stop times" if censoring == "counting" else f"{censoring}-censored times"
        other = "coxph" if censoring == "counting" else "survreg"
        raise DataError(f"{label} has {what}, which {fitter} does not take. Use {other}.")
    status = status_node(node)
    if censoring == INTERVAL or status is None:
        description = "" if censoring == INTERVAL else "Every row is an event."
        spec = SurvivalResponse(label, description=description, censoring=censoring)
        return spec, spec.observe(value, frame.weights)
    # All the data's rows settle the coding, since a subset or a fold may hold only ones.
    whole, key = Evaluator(table, frame.blueprint.memory).value(status), f"{_CODING} of {label}"
    if not (table.closed and key in table.decided):
        is_one_and_two = np.fmin.reduce(raw(whole), None) >= 1 and np.fmax.reduce(raw(whole), None) >= 2
        table.decided[key] = 2 if is_one_and_two else 1
    event = table.decided[key]
    description = f"Event: {deparse(status)} is {'TRUE' if isinstance(whole, Logical) else event}."
    spec = SurvivalResponse(label, description=description, censoring=censoring, event=event)
    return spec, spec.observe(value, frame.weights)


def matched_response(frame: ModelFrame) -> tuple[SurvivalResponse, Response]:
    """Cases and controls, as events and censored rows at one time."""
    label, value = response_of(frame)
    if not isinstance(value, np.ndarray | Logical) or not np.isin(raw(value), (0, 1)).all():
        raise DataError(
            f"clogit needs a response of 0 and 1, or a logical one. Name the cases, as in {label} == value."
        )
    description = f"Case: {label} is {'TRUE' if isinstance(value, Logical) else 1}."
    spec = SurvivalResponse(label, description=description, is_matched=True)
    return spec, spec.observe(value, frame.weights)
