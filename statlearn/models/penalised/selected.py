"""Which terms a penalised fit selected, and how much each matters."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.design import Sums, Working
from statlearn.formula.blueprint import Blueprint
from statlearn.models.penalised.solver.problem import NetProblem, Path, PooledProblem

NO_P_VALUES = "Penalised estimates are shrunk and were selected on these rows, so they have no ordinary p-values."
STANDARDISED = (
    "standardised: the standard deviation of the term's share of the linear predictor, "
    "signed where it is one coefficient."
)


class Listing(NamedTuple):
    """What a summary lists: the terms, except that each column of the user's own matrix counts as one."""

    labels: list[str]
    widths: Index
    terms: Index  # the blueprint's, counted from 0

    @staticmethod
    def of(blueprint: Blueprint) -> "Listing":
        matrices, first = blueprint.matrices, int(blueprint.terms.intercept)
        labels: list[str] = []
        counts = []
        for term, label, width in zip(blueprint.terms.terms, blueprint.terms.labels, blueprint.widths, strict=True):
            own = blueprint.names[first : first + width] if len(term) == 1 and term[0] in matrices else [label]
            labels += own
            counts.append(len(own))
            first += width
        terms = np.repeat(np.arange(len(counts)), counts)
        return Listing(labels, (np.array(blueprint.widths) // counts)[terms], terms)

    def places(self, path: Path) -> Index:
        """The place in the list of each of the path's columns after the first."""
        return np.searchsorted(np.cumsum(self.widths), path.columns[1:])


def _is_selected(values: Matrix) -> Mask:
    return (values[:, 1:] != 0).any(axis=0)


def share_of_folds(listing: Listing, fold_paths: Sequence[Path], strength: float) -> Vector:
    """For each term, the share of the folds that select it at one lambda."""
    chosen = [np.unique(listing.places(path)[_is_selected(path.at(np.array([strength]))[0])]) for path in fold_paths]
    return np.bincount(np.concatenate(chosen), minlength=len(listing.labels)) / len(chosen)


def term_covariances(listing: Listing, path: Path, problem: PooledProblem) -> dict[int, Matrix]:
    """Among the path's columns of each term that has several."""

    def scan(columns: Index, part: NetProblem) -> Sums:
        weights = part.weights
        return part.design.select(columns).scan(
            None, lambda rows, _: Working(None if weights is None else weights[rows], None)
        )

    places, found = listing.places(path), {}
    for place in np.flatnonzero(np.bincount(places) > 1):
        gram = problem.pooled(partial(scan, np.append(0, path.columns[1:][places == place]))).gram
        covariance = gram[1:, 1:] / gram[0, 0] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0] ** 2
        found[int(listing.terms[place])] = covariance
    return found


def selected_terms(
    listing: Listing, path: Path, values: Matrix, covariances: Mapping[int, Matrix], **more: Vector
) -> pd.DataFrame:
    """The largest first. `values` is classes x the path's columns, and `more` has further columns for the listing."""
    places, count = listing.places(path), len(listing.labels)
    columns = np.bincount(places[_is_selected(values)], minlength=count)
    slopes = values[:, 1:]
    standardised = slopes * path.spreads[1:]
    estimates, sizes = np.full(count, np.nan), np.zeros(count)
    sizes[places] = np.linalg.norm(standardised, axis=0)
    for place in np.flatnonzero(np.bincount(places) > 1):
        own = slopes[:, places == place]
        sizes[place] = np.sqrt(max(np.vdot(own @ covariances[listing.terms[place]], own), 0))
    if len(values) == 1:
        is_single = listing.widths[places] == 1
        estimates[places[is_single]], sizes[places[is_single]] = slopes[0, is_single], standardised[0, is_single]
    table = pd.DataFrame({"columns": columns, "estimate": estimates, "standardised": sizes} | more, listing.labels)
    table = table[columns > 0]
    return table.iloc[np.argsort(-table["standardised"].abs().to_numpy(), kind="stable")]
