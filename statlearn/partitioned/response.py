"""The response of a partitioned frame: how to read it, and its totals."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from statlearn.errors import DataError
from statlearn.families import Family
from statlearn.formula.frame import Frame, refuse_no_weight
from statlearn.formula.response import (
    Observed,
    Outcome,
    binary_outcome,
    check_in_range,
    class_outcome,
    count_fractions,
    response_of,
)
from statlearn.formula.values import Factor, numbers
from statlearn.partitioned.frame import PartitionedFrame
from statlearn.partitioned.levels import pooled_distinct
from statlearn.partitioned.partitions import unheld


@dataclass(frozen=True)
class ResponseReader:
    outcome: Outcome
    family: Family | None  # none for classes

    def __call__(self, frame: Frame) -> Observed:
        observed = self.outcome.observe(response_of(frame)[1], frame.weights)
        if self.family is not None:
            check_in_range(self.outcome.label, observed.y, self.family)
        return observed


def _outcome(frame: PartitionedFrame, family: Family | None) -> Outcome:
    label, value = response_of(unheld(blueprint=frame.blueprint, response=frame.response_digest, request=frame.request))
    if family is None:
        if isinstance(value, Factor):
            return class_outcome(label, value)
        return class_outcome(label, pooled_distinct(label, frame.frames, lambda part: [part.response])[0])
    if not family.is_binomial:
        return Outcome(label, "numeric")
    if isinstance(value, np.ndarray):
        has_shares = frame.frames.pooled(lambda part: not np.isin(numbers(part.response), (0, 1)).all(), operator.or_)
        value = np.array([0.5 * has_shares])
    return binary_outcome(label, value)


def observe(frame: PartitionedFrame, family: Family | None) -> tuple[ResponseReader, Any]:
    """Checks every row's response. The second result stands for the Observed."""
    read = ResponseReader(_outcome(frame, family), family)

    def totals(part: Frame) -> Any:
        observed = read(part)
        fractions = 0 if family is None else count_fractions(observed, family)
        return np.array([observed.nobs, observed.total_weight, fractions, observed.weights is not None])

    nobs, total_weight, fractions, is_weighted = frame.frames.pooled(totals)
    if not total_weight and frame.request.weights is None:
        raise DataError(f"The response {read.outcome.label} counts no trials at all.")
    refuse_no_weight(total_weight)
    weights = unheld() if is_weighted else None
    return read, unheld(nobs=int(nobs), total_weight=float(total_weight), fractions=int(fractions), weights=weights)
