"""The check that candidates predict the same thing, without which their losses cannot be compared."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from statlearn.base.arrays import Matrix
from statlearn.base.errors import DataError, listing
from statlearn.formula.parser import parse_expression
from statlearn.formula.response import Response, ResponseSpec
from statlearn.formula.syntax import Call, Name, names_in
from statlearn.selection.candidates import Candidate, Entrant

_SAME = 1e-8  # the share by which two candidates' responses or weights may differ
_INVERSES = {"log": "np.exp", "log1p": "np.expm1", "log2": "np.exp2", "sqrt": "np.square"}


def _why_other_classes(ours: ResponseSpec, theirs: ResponseSpec) -> str:
    if ours.classes != theirs.classes and set(ours.classes) == set(theirs.classes):
        return (
            f"with the classes in different orders ({listing(ours.classes, 4)} and {listing(theirs.classes, 4)}). "
            "Fit both to one categorical column."
        )
    return "which put the rows in different classes. Give both the same response."


def _why_other_numbers(first: Entrant, other: Entrant, can_transform: bool) -> str:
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


def _pair(first: Entrant, other: Entrant) -> str:
    ours, theirs = first.source.response_spec, other.source.response_spec
    return f"{first.name!r} predicts {ours.label} and {other.name!r} predicts {theirs.label}"


def check_same_kind(candidates: Sequence[Entrant]) -> None:
    first, *others = candidates
    for other in others:
        ours, theirs = first.source.response_spec, other.source.response_spec
        if ours.kind != theirs.kind or len(ours.classes) != len(theirs.classes):
            raise DataError(
                f"{_pair(first, other)}, but the first takes it as {ours.in_words} and the second as "
                f"{theirs.in_words}, so they have no loss in common. Use models of one kind of response, or call cv "
                "on each."
            )


def _why_other_response(first: Entrant, other: Entrant, can_transform: bool) -> str:
    ours, theirs = first.source.response_spec, other.source.response_spec
    is_transformed = first.back_transform or other.back_transform
    if ours.label == theirs.label and ours.classes == theirs.classes and not is_transformed:
        return "but their values differ in rows with the same label. Fit both to one data frame."
    if ours.kind == "survival":
        return "which differ. Give both the same times and events."
    if ours.kind == "numeric":
        return _why_other_numbers(first, other, can_transform)
    return _why_other_classes(ours, theirs)


@np.errstate(all="ignore")
def target_gaps(responses: Sequence[Response]) -> Matrix:
    """A row for each response after the first. All its entries are maxima, so those of parts can be joined.

    They are how far it lies beyond rounding from the first, the size of that, and the ratio of their weights each way.
    """
    first, *others = responses
    size, gaps = np.abs(first.y).max(), []
    for other in others:
        excess = np.inf
        if first.y.shape == other.y.shape:
            excess = np.where(first.y == other.y, 0, np.abs(first.y - other.y) - _SAME * np.abs(other.y)).max()
        ratios = np.ones(1)
        if first.weights is not None or other.weights is not None:
            ratios = first.row_weights / other.row_weights  # NaN, which fmax skips, where neither counts the row
        gaps.append([excess, size, np.fmax.reduce(ratios, initial=0), np.fmax.reduce(1 / ratios, initial=0)])
    return np.array(gaps)


def check_same_values(candidates: Sequence[Entrant], gaps: Matrix, can_transform: bool) -> None:
    """From their `target_gaps`. `can_transform` says whether the caller has a back_transform to advise."""
    first, *others = candidates
    for other, (excess, size, ratio, inverse_ratio) in zip(others, gaps.tolist(), strict=True):
        if not excess <= _SAME / 100 * size:
            raise DataError(f"{_pair(first, other)}, {_why_other_response(first, other, can_transform)}")
        if not ratio * inverse_ratio <= 1 + _SAME:
            raise DataError(
                f"{first.name!r} and {other.name!r} weight the rows differently, so their losses cannot be "
                "compared. Give both the same weights."
            )


def check_same_target(candidates: Sequence[Candidate], can_transform: bool = True) -> None:
    check_same_kind(candidates)
    responses = [replace(own := one.response, y=one.on_common_scale(own.y)) for one in candidates]
    check_same_values(candidates, target_gaps(responses), can_transform)
