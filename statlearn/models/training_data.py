"""From a fitter's formula and data to its training rows, in memory or on Dask."""

from typing import overload

from statlearn.base.types import Contrasts, DataLike, PerRow
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import bind
from statlearn.formula.response import class_response, family_response
from statlearn.formula.specials import Specials
from statlearn.inference.training import TrainingRows
from statlearn.partitioned.partitioned_frame import PartitionedFrame, learn_partitions
from statlearn.partitioned.partitioned_rows import PartitionedRows, partitioned_rows
from statlearn.solvers.families import Family, find_family
from statlearn.tables.table import is_partitioned


def training_frame(
    formula: str,
    data: DataLike | None,
    weights: PerRow | None,
    offset: PerRow | None,
    subset: PerRow | None,
    na_action: str,
    contrasts: Contrasts | None,
    specials: Specials | None = None,
) -> ModelFrame | PartitionedFrame:
    """For a fitter that also takes a Dask DataFrame. Any other calls ``learn(bind(...))``."""
    if is_partitioned(data):
        return learn_partitions(formula, data, weights, offset, subset, na_action, contrasts, specials)
    return learn(bind(formula, data, weights, offset, subset, na_action, contrasts, specials))


@overload
def training_rows(frame: ModelFrame, family: str | Family | None) -> TrainingRows: ...
@overload
def training_rows(frame: PartitionedFrame, family: str | Family | None) -> PartitionedRows: ...
def training_rows(frame: ModelFrame | PartitionedFrame, family: str | Family | None) -> TrainingRows | PartitionedRows:
    """The frame with its response, read and checked as this family needs it; with None, as a share for each class."""
    found = None if family is None else find_family(family)
    if isinstance(frame, PartitionedFrame):
        return partitioned_rows(frame, found)
    return TrainingRows(frame, *(class_response(frame) if found is None else family_response(frame, found)))


def class_rows(frame: ModelFrame) -> TrainingRows:
    """The frame with its response read as classes.

    With two classes the response is binomial, so that the model can be compared with a logistic regression.
    """
    spec, response = class_response(frame)
    return TrainingRows(frame, spec.as_two_classes() if len(spec.classes) == 2 else spec, response)
