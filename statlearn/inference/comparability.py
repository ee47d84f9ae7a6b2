"""Whether two fits are to the same rows, and whether one is nested in the other."""

import operator

import numpy as np

from statlearn.base.arrays import Mask, Vector
from statlearn.base.errors import DataError, listing
from statlearn.inference.pooled_squares import pooled_rss
from statlearn.inference.submodels import Submodels
from statlearn.inference.training import RowPair, Training, TrainingRows

_ROUNDING = 1e-14  # of a sum of squares


def _agreements(pair: RowPair) -> Mask:
    """Whether the rows and their responses are the same, and whether the weights are."""
    first, other = pair
    same_rows = first.frame.index.equals(other.frame.index) and np.array_equal(first.response.y, other.response.y)
    return np.array([same_rows, np.array_equal(first.response.row_weights, other.response.row_weights)])


def check_same_rows(first: Training, other: Training, number: int) -> None:
    pairs = first.paired_parts(other)
    if first.size != other.size:
        missing = {name: None for rows in (first, other) for name in rows.dropped.by_column}
        why = f", because of missing values in {listing(missing, quote=False)}" if missing else ""
        raise DataError(
            f"Model 1 is fitted to {first.size} rows and model {number} to {other.size}{why}. "
            "Fit both to the same rows."
        )
    same_rows, same_weights = pairs.pooled(_agreements, operator.and_)
    if not same_rows:
        ours, theirs = first.response_spec.label, other.response_spec.label
        what = "rows" if ours == theirs else f"responses, {ours} and {theirs}"
        raise DataError(f"Models 1 and {number} have different {what}, so no test can compare them.")
    if not same_weights:
        raise DataError(f"Models 1 and {number} weight the rows differently, so no test can compare them.")


def _offset_gap(pair: RowPair) -> Vector | float:
    first, other = (0.0 if rows.frame.offset is None else rows.frame.offset for rows in pair)
    return first - other


def have_same_offsets(first: Training, other: Training) -> bool:
    return first.paired_parts(other).pooled(lambda pair: not np.any(_offset_gap(pair)), operator.and_)


def _spans_within(inner: Training, small: Submodels, outer: Training, large: Submodels) -> bool:
    """Whether the larger design can give a random mixture of the smaller one's columns, and so all of them."""
    designs = inner.paired_parts(outer).then(lambda pair: (pair, small.design(pair[0])))
    sizes = np.sqrt(designs.pooled(lambda part: part[1].gram().diagonal()))
    beta = np.random.default_rng(0).normal(size=len(sizes)) / np.where(sizes > 0, sizes, 1)
    mixtures = designs.then(lambda part: (part[0][1], part[1].dot(beta) + _offset_gap(part[0])))
    # Equal names spare a solve only if the values agree too: ns(x, k) is other columns for another k.
    by_name = dict(zip(inner.blueprint.names, beta, strict=False))
    same = np.array([by_name.get(name, 0.0) for name in outer.blueprint.names])

    def squares(part: tuple[TrainingRows, Vector]) -> Vector:
        rows, mixture = part
        left = mixture - rows.frame.design.dot(same)
        return np.array([left @ left, mixture @ mixture])

    left, whole = mixtures.pooled(squares)
    if left <= _ROUNDING * whole:
        return True
    problems = mixtures.then(lambda part: (large.design(part[0]), part[1]))
    return bool(pooled_rss(problems, inner.size) <= _ROUNDING * whole)


def are_nested(*pair: tuple[Training, Submodels]) -> bool:
    (inner, small), (outer, large) = sorted(pair, key=lambda model: model[1].estimates.parameters)
    if small.kind not in (large.kind, large.limit_of_kind) or not small.random_structure() <= large.random_structure():
        return False
    return _spans_within(inner, small, outer, large)
