"""The response of a partitioned frame: how to read it, and its totals."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from statlearn.base.errors import DataError
from statlearn.formula.model_frame import ModelFrame, refuse_no_weight
from statlearn.formula.response import (
    Response,
    ResponseSpec,
    binary_outcome,
    check_in_range,
    class_outcome,
    count_fractions,
    response_of,
)
from statlearn.partitioned.partitioned_frame import PartitionedFrame
from statlearn.partitioned.partitions import unheld
from statlearn.partitioned.pooled_levels import pooled_distinct
from statlearn.solvers.families import Family
from statlearn.tables.values import Factor, numbers


@dataclass(frozen=True)
class ResponseReader:
    response_spec: ResponseSpec
    family: Family | None  # none for classes

    def __call__(self, frame: ModelFrame) -> Response:
        observed = self.response_spec.observe(response_of(frame)[1], frame.weights)
        if self.family is not None:
            check_in_range(self.response_spec.label, observed.y, self.family)
        return observed


def _response_spec(frame: PartitionedFrame, family: Family | None) -> ResponseSpec:
    label, value = response_of(unheld(blueprint=frame.blueprint, response=frame.response_digest, spec=frame.spec))
    if family is None:
        if isinstance(value, Factor):
            return class_outcome(label, value)
        return class_outcome(label, pooled_distinct(label, frame.frames, lambda part: [part.response])[0])
    if not family.is_binomial:
        return ResponseSpec(label, "numeric")
    if isinstance(value, np.ndarray):
        has_shares = frame.frames.pooled(lambda part: not np.isin(numbers(part.response), (0, 1)).all(), operator.or_)
        value = np.array([0.5 * has_shares])
    return binary_outcome(label, value)


def observe(frame: PartitionedFrame, family: Family | None) -> tuple[ResponseReader, Any]:
    """Checks every row's response. The second result stands for the Response."""
    read = ResponseReader(_response_spec(frame, family), family)

    def totals(part: ModelFrame) -> Any:
        observed = read(part)
        fractions = 0 if family is None else count_fractions(observed, family)
        return np.array([observed.nobs, observed.total_weight, fractions, observed.weights is not None])

    nobs, total_weight, fractions, is_weighted = frame.frames.pooled(totals)
    if not total_weight and frame.spec.weights is None:
        raise DataError(f"The response {read.response_spec.label} counts no trials at all.")
    refuse_no_weight(total_weight)
    weights = unheld() if is_weighted else None
    return read, unheld(nobs=int(nobs), total_weight=float(total_weight), fractions=int(fractions), weights=weights)
