"""Whether a learner classifies or regresses, and on which rows.

The first fit decides. A fold or a resample keeps its task and its classes, whichever values happen to be drawn.
"""

from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Index, Matrix
from statlearn.base.errors import DataError, FormulaError, listing
from statlearn.formula.model_frame import ModelFrame, learn
from statlearn.formula.model_spec import ModelSpec
from statlearn.formula.response import Response, ResponseSpec, class_response, family_response, response_of
from statlearn.formula.syntax import deparse
from statlearn.models.learners.features import Recoding, recoded, training_matrix
from statlearn.solvers.families import find_family
from statlearn.tables.table import Table
from statlearn.tables.values import Factor, Logical, numbers


def _task_key(label: str) -> str:
    return f"a learner's reading of {label}"


def keep_task(table: Table, response_spec: ResponseSpec) -> None:
    """Have every refit on rows of this table read the response in this way."""
    table.decided[_task_key(response_spec.label)] = response_spec


def is_refit(frame: ModelFrame) -> bool:
    return frame.spec.table.closed


def _decide_task(frame: ModelFrame, who: str, classifies: bool | None) -> tuple[ResponseSpec, Response]:
    label, value = response_of(frame)
    is_classes = isinstance(value, Factor | Logical) or bool(((numbers(value) == 0) | (numbers(value) == 1)).all())
    if classifies and not is_classes:
        raise DataError(
            f"{who} predicts classes, and the response {label} holds numbers. "
            f"If they stand for classes, write factor({label})."
        )
    if classifies is False and isinstance(value, Factor):
        raise DataError(
            f"{who} predicts numbers, and the response {label} holds labels ({listing(value.used_levels(), 4)}). "
            "Use a classifier."
        )
    if classifies is False or not is_classes:
        return family_response(frame, find_family("gaussian"))
    response_spec, observed = class_response(frame)
    if len(response_spec.classes) == 2:
        return family_response(frame, find_family("binomial"))
    return response_spec, observed


def _read_response(frame: ModelFrame, who: str, classifies: bool | None) -> tuple[ResponseSpec, Response]:
    label, value = response_of(frame)
    first = frame.spec.table.decided.get(_task_key(label)) if is_refit(frame) else None
    if first is not None and classifies in (None, bool(first.classes)):
        return first, first.observe(value, frame.weights)
    response_spec, observed = _decide_task(frame, who, classifies)
    keep_task(frame.spec.table, response_spec)
    return response_spec, observed


def read_task(
    spec: ModelSpec, who: str, recode: Recoding, classifies: bool | None = None, keeps_contrasts: bool = False
) -> tuple[ModelFrame, ResponseSpec, Response]:
    """Labels, true or false, and 0 or 1 are classes, unless `classifies` says that the model has only one task.

    Unless it `keeps_contrasts`, `recode` asks only whether a factor is ordered, so any number of levels will do.
    """
    frame = learn(spec if keeps_contrasts else replace(spec, ordered_degree=1))
    terms = frame.blueprint.terms
    if terms.offsets:
        raise FormulaError(f"{who} cannot honour the offset {deparse(terms.offsets[0])}. Make it a term, or use glm.")
    if not terms.terms:
        raise FormulaError(f"{who} needs at least one predictor on the right of ~.")
    if not terms.intercept:
        raise FormulaError(f"{who} has no intercept column to remove. Leave the - 1 or + 0 out of the formula.")
    return recoded(frame, recode), *_read_response(frame, who, classifies)


def class_sizes(response_spec: ResponseSpec, observed: Response) -> Index:
    """The number of rows in each class. In a refit, some may have none."""
    return np.bincount(observed.y.astype(np.intp), minlength=len(response_spec.classes))


def rows_that_count(frame: ModelFrame, response_spec: ResponseSpec, observed: Response) -> tuple[Matrix, Response]:
    """The features and the response, without the rows of zero weight."""
    x = training_matrix(frame)
    if observed.weights is None:
        return x, observed
    rows = np.flatnonzero(observed.weights)
    lacking = [name for k, name in enumerate(response_spec.classes) if not (observed.y[rows] == k).any()]
    if lacking and not is_refit(frame):
        raise DataError(
            f"Every row of class {listing(lacking)} in {response_spec.label} has zero weight. "
            "Give some a weight, or leave them out with subset=."
        )
    return x[rows], observed.take(rows)


def refuse_lone_rows(frame: ModelFrame, response_spec: ResponseSpec, observed: Response, consequence: str) -> None:
    """Refuse a class of one row in the user's own data. A refit must make do with the rows that it drew."""
    sizes = class_sizes(response_spec, observed)
    if sizes.min() < 2 and not is_refit(frame):
        raise DataError(
            f"The response {response_spec.label} has one row of class {response_spec.classes[sizes.argmin()]!r}, "
            f"{consequence}. Merge that class with another, or leave it out."
        )
