"""Whether each basis is large enough, and whether the smooths can be told apart."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.inference.parts import Parts, by_field
from statlearn.models.additive.additive_design import AdditiveDesign
from statlearn.models.additive.fitted_parts import FittedPart
from statlearn.models.additive.gram import Gram
from statlearn.models.additive.smooths import Smooth
from statlearn.partitioned.rows_by_place import rows_by_place

_NEIGHBOURS = 3
_MOST_ROWS = 5000  # as in mgcv
_NEARLY_FULL = 0.75  # of a basis's degrees of freedom
_SURPRISING = 0.01
_DEPENDENT = 1e-12  # as a share of the largest eigenvalue


class BasisCheck(NamedTuple):
    k_index: float
    p_value: float


def _neighbours(x: Matrix) -> tuple[Index, Index]:
    """Pairs of rows that lie side by side. Ties are paired at random, since the rows' own order may mean something."""
    shuffled = np.random.default_rng(1).permutation(x.shape[1])
    x = x[:, shuffled]
    if len(x) == 1:
        order = shuffled[np.argsort(x[0])]
        return order[:-1], order[1:]
    from scipy.spatial import KDTree

    points = (x / np.where(spreads := x.std(axis=1, keepdims=True), spreads, 1)).T
    nearest = KDTree(points).query(points, min(_NEIGHBOURS + 1, len(points)))[1]
    rows, ranks = np.nonzero(nearest != np.arange(len(points))[:, None])
    others = nearest[rows, ranks]
    first, second = np.divmod(np.unique(np.minimum(rows, others) * len(points) + np.maximum(rows, others)), len(points))
    return shuffled[first], shuffled[second]


def _checked_rows(rows: int) -> Index:
    return np.arange(rows) if rows <= _MOST_ROWS else np.random.default_rng(1).choice(rows, _MOST_ROWS, replace=False)


def basis_check(smooth: Smooth, parts: Parts[FittedPart]) -> BasisCheck:
    """The variance of the residuals from neighbours' differences, over their whole variance (Wood 2017, section 5.9).

    Below 1, there is a pattern left in them. The p-value is the normal approximation to that of a permutation test.
    """

    def with_rows(part: FittedPart) -> tuple[FittedPart, Index]:
        multipliers = smooth.multipliers(part.rows.design.inputs[smooth.source])
        return part, np.arange(part.rows.size) if multipliers is None else np.flatnonzero(multipliers)

    def read(found: tuple[FittedPart, Index], places: Index) -> Matrix:
        part, rows = found[0], found[1][places]
        return np.vstack([part.rows.design.inputs[smooth.source][: len(smooth.variables), rows], part.residuals[rows]])

    if smooth.is_random:
        return BasisCheck(np.nan, np.nan)
    sample = rows_by_place(parts.then(with_rows), lambda found: len(found[1]), _checked_rows, read)
    x, residuals = sample[:-1], sample[-1]
    if len(residuals) < 3 or not residuals.var():
        return BasisCheck(np.nan, np.nan)
    first, second = _neighbours(x)
    own = residuals - residuals.mean()
    correlation = np.mean(own[first] * own[second]) / own.var()
    return BasisCheck(1 - correlation, float(special.ndtr(-correlation * np.sqrt(len(first)))))


def small_basis_notes(design: AdditiveDesign, edf: Vector, parts: Parts[FittedPart]) -> list[str]:
    """For each smooth that uses nearly all of its basis and still leaves a pattern."""
    notes = []
    for smooth, own in zip(design.smooths, edf, strict=True):
        if own > _NEARLY_FULL * smooth.width:
            check = basis_check(smooth, parts)
            if check.p_value < _SURPRISING:
                notes.append(
                    f"k looks too small for {smooth.label}: it uses {own:.1f} of its {smooth.width} degrees of "
                    f"freedom, and neighbouring residuals are alike (k-index {check.k_index:.2f}). Double k."
                )
    return notes


def _inverse_root(gram: Matrix) -> Matrix:
    """It turns the columns into an orthonormal basis of their span."""
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    values, vectors = np.linalg.eigh(gram / np.outer(lengths, lengths))
    kept = values > _DEPENDENT * values.max(initial=0)
    return vectors[:, kept] / np.sqrt(values[kept]) / lengths[:, None]


def _shares_explained(gram: Matrix, beta: Vector, own: slice, others: Index) -> list[float]:
    explained = _inverse_root(gram[others[:, None], others]).T @ gram[others, own]
    whole, directions = gram[own, own], explained @ _inverse_root(gram[own, own])
    worst = np.linalg.norm(directions, 2) ** 2 if directions.size else 0.0
    return [min(worst, 1), np.square(explained @ beta[own]).sum() / (beta[own] @ whole @ beta[own])]


def concurvity(parts: Parts[AdditiveDesign], beta: Vector, full: bool) -> pd.DataFrame | dict[str, pd.DataFrame]:
    no_rows = np.arange(0)
    design, sums = parts.pooled(
        lambda own: (own.take(no_rows), own.gram(None)), by_field(lambda one, _: one, Gram.plus)
    )
    gram = sums.times(np.eye(design.p))[design.positions[:, None], design.positions]
    places = dict(zip(["para", *(smooth.label for smooth in design.smooths)], design.places, strict=True))
    places = {label: place for label, place in places.items() if place.stop > place.start}
    columns, measures = np.arange(design.p), ["worst", "observed"]
    if full:
        found = {label: _shares_explained(gram, beta, own, np.delete(columns, own)) for label, own in places.items()}
        return pd.DataFrame(found, measures)
    pairs = np.array(
        [[_shares_explained(gram, beta, own, columns[other]) for own in places.values()] for other in places.values()]
    )
    return {name: pd.DataFrame(pairs[..., at], list(places), list(places)) for at, name in enumerate(measures)}
