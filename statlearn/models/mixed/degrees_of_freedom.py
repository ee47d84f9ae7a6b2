"""How a linear mixed model's standard errors depend on its estimated variances."""

from collections.abc import Callable

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.threads import spans
from statlearn.inference.small_sample import SmallSample
from statlearn.models.mixed.solver.profiled import LinearPlace
from statlearn.models.mixed.solver.search import Place, exact_hessian, inverse_root

_BLOCK_CELLS = 500_000


def _changes(place: LinearPlace, variances: Callable[[LinearPlace], Matrix]) -> Matrix:
    """In some variances, for one standard error in each of some independent variance parameters.

    By the observed information (Giesbrecht and Burns 1985). The residual variance, which scales them all, comes last.
    """
    here, slopes = variances(place), []

    def note_slope(step: float, other: Place) -> None:
        assert isinstance(other, LinearPlace)
        slopes.append((variances(other) - here) / step)

    spread = inverse_root(exact_hessian(place, note_slope) / 2, place.units)
    return np.array([*np.tensordot(spread.T, slopes, 1), here * np.sqrt(2 / place.sums.df)])


def satterthwaite(place: LinearPlace) -> SmallSample:
    """For the fixed effects."""
    whitening = np.linalg.inv(place.root)

    def covariance(other: LinearPlace) -> Matrix:
        root = whitening @ other.root
        return root @ root.T * other.dispersion / place.dispersion

    return SmallSample("Satterthwaite", _changes(place, covariance))


def satterthwaite_df(place: LinearPlace, variances: Callable[[LinearPlace], Vector]) -> Vector:
    """For each of any variances that the model's parameters determine."""
    changes = _changes(place, variances)
    return place.sums.df * changes[-1] ** 2 / np.square(changes).sum(axis=0)


def _expected_information(place: LinearPlace, directions: Matrix) -> Matrix:
    """Half the traces of P Vi P Vj, from Z'PZ a few columns at a time. The last Vi is V itself."""
    design, system, fixed = place.sums.design, place.system, place.left[:-1]
    products, own = np.zeros((design.width,) * 4), np.zeros((design.width,) * 2)
    for first in design.components:
        for levels in spans(first.levels, _BLOCK_CELLS // (design.size * first.width) + 1):
            places = first.part_of(np.arange(design.size))[:, levels].ravel()
            units = np.zeros((len(places), design.size))
            units[np.arange(len(places)), places] = 1
            gram = design.times(system.gram, units)
            columns = system.left_by(system.spherical(gram), gram) - fixed[:, places].T @ fixed
            own[first.own, first.own] += np.einsum(
                "albl->ab", columns[:, places].reshape((first.width, len(places) // first.width) * 2)
            )
            for second in design.components:
                block = second.part_of(columns).reshape(first.width, -1, second.width, second.levels)
                flat = block.swapaxes(1, 2).reshape(first.width * second.width, -1)
                products[first.own, second.own, first.own, second.own] += (flat @ flat.T).reshape(
                    (first.width, second.width) * 2
                )
    among = np.einsum("iac,abcd,jbd->ij", directions, products, directions, optimize=True)
    with_whole = np.tensordot(directions, own, 2)
    return np.block([[among, with_whole[:, None]], [with_whole, place.sums.df]]) / 2


def kenward_roger(place: LinearPlace) -> SmallSample:
    """By the expected information, with the covariance inflated as in Kenward and Roger (1997)."""
    design, fixed = place.sums.design, place.left[:-1]
    rows, columns = design.triangle
    directions = np.zeros((len(rows), design.width, design.width))
    directions[np.arange(len(rows)), rows, columns] = directions[np.arange(len(rows)), columns, rows] = 1
    information = _expected_information(place, directions)
    spread = inverse_root(information, np.maximum(information.diagonal(), 1e-300) ** -0.5)
    changes, inflation = [], np.eye(len(fixed))
    for direction, whole in zip(np.tensordot(spread[:-1].T, directions, 1), spread[-1], strict=True):
        moves = design.mixed(direction, fixed)
        change = moves @ fixed.T
        inflation += 2 * (place.system.between(moves) - change @ change)
        changes.append(change + whole * np.eye(len(fixed)))
    return SmallSample("Kenward-Roger", np.array(changes), inflation)
