"""The check that candidates predict the same thing, without which their losses cannot be compared."""

from collections.abc import Sequence

import numpy as np

from statlearn.base.arrays import Vector
from statlearn.base.errors import DataError, listing
from statlearn.formula.parser import parse_expression
from statlearn.formula.response import ResponseSpec
from statlearn.formula.syntax import Call, Name, names_in
from statlearn.selection.candidates import Candidate

_SAME = 1e-8  # the share by which two candidates' responses or weights may differ
_INVERSES = {"log": "np.exp", "log1p": "np.expm1", "log2": "np.exp2", "sqrt": "np.square"}


def _why_other_classes(ours: ResponseSpec, theirs: ResponseSpec) -> str:
    if ours.classes != theirs.classes and set(ours.classes) == set(theirs.classes):
        return (
            f"with the classes in different orders ({listing(ours.classes, 4)} and {listing(theirs.classes, 4)}). "
            "Fit both to one categorical column."
        )
    return "which put the rows in different classes. Give both the same response."


def _why_other_numbers(first: Candidate, other: Candidate, can_transform: bool) -> str:
    responses = [one.source.blueprint.terms.response for one in (first, other)]
    columns = [set(names_in(node)) if node is not None else set() for node in responses]
    if first.back_transform or other.back_transform:
        return "which are on different scales even after back_transform. It must undo each response's transform."
    if columns[0].isdisjoint(columns[1]):
        return "which are different columns. Give both the same response or, if one is a transform, use back_transform."
    transformed = (first if isinstance(responses[1], Name) else other).source.response_spec.label
    where = "Give compare" if can_transform else "Fit each, and give compare"
    return (
        f"which are on different scales, so their losses cannot be compared. {where} the function that undoes the "
        f"transform, as in back_transform={{{transformed!r}: {_inverse_of(transformed)}}}."
    )


def _inverse_of(label: str) -> str:
    """For advice: the function that undoes a response such as log(y), where that is certain."""
    match parse_expression(label):
        case Call(function, ((None, Name()),)) if function in _INVERSES:
            return _INVERSES[function]
    return "your_function"


def _check_same_response(first: Candidate, y: Vector, other: Candidate, can_transform: bool) -> None:
    ours, theirs = first.source.response_spec, other.source.response_spec
    pair = f"{first.name!r} predicts {ours.label} and {other.name!r} predicts {theirs.label}"
    if ours.kind != theirs.kind or len(ours.classes) != len(theirs.classes):
        raise DataError(
            f"{pair}, but the first takes it as {ours.in_words} and the second as {theirs.in_words}, so they have "
            "no loss in common. Use models of one kind of response, or call cv on each."
        )
    if y.shape == other.response.y.shape and np.allclose(
        y, other.on_common_scale(other.response.y), rtol=_SAME, atol=_SAME / 100 * np.abs(y).max()
    ):
        return
    is_transformed = first.back_transform or other.back_transform
    if ours.label == theirs.label and ours.classes == theirs.classes and not is_transformed:
        raise DataError(f"{pair}, but their values differ in rows with the same label. Fit both to one data frame.")
    if ours.kind == "survival":
        raise DataError(f"{pair}, which differ. Give both the same times and events.")
    if ours.kind == "numeric":
        raise DataError(f"{pair}, {_why_other_numbers(first, other, can_transform)}")
    raise DataError(f"{pair}, {_why_other_classes(ours, theirs)}")


def check_same_target(candidates: Sequence[Candidate], can_transform: bool = True) -> None:
    """`can_transform` says whether the caller has a back_transform to advise."""
    first, *others = candidates
    y, weights = first.on_common_scale(first.response.y), first.response.row_weights
    for other in others:
        _check_same_response(first, y, other, can_transform)
        theirs = other.response.row_weights
        if not np.allclose(weights / weights.sum(), theirs / theirs.sum(), rtol=_SAME, atol=0):
            raise DataError(
                f"{first.name!r} and {other.name!r} weight the rows differently, so their losses cannot be "
                "compared. Give both the same weights."
            )
