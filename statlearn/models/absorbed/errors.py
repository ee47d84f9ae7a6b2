"""Standard errors under fixest's small-sample rules."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.threads import thread_map
from statlearn.inference.sandwich_meat import check_clusters, multiway_meat
from statlearn.models.absorbed.absorber import Groupings

_ROUNDING = 1e-10  # as a share of the largest eigenvalue


def absorbed_parameters(groupings: Groupings | None, ways: Sequence[Index] = ()) -> int:
    """The effects beyond the intercept. As in fixest, those that lie within clusters are not counted."""
    from statlearn.models.absorbed.kernels import is_nested

    if groupings is None:
        return 0
    counted = [not any(is_nested(levels, way, groupings.size) for way in ways) for levels in groupings.codes]
    return int((groupings.levels - 1)[counted].sum())


def meat(x: Matrix, root: Matrix, scores: Vector, ways: Sequence[Index]) -> Matrix:
    """In the root's coordinates, with no correction. Several ways of clustering count each pair of rows once."""
    from statlearn.models.absorbed.kernels import level_sums

    if not ways:
        rows = (x @ root).T * scores
        return rows @ rows.T

    def of_clusters(cells: Index) -> Matrix:
        summed = partial(level_sums, cells[None], scores, size=cells.max() + 1)
        sums = root.T @ np.array(thread_map(summed, list(x.T)))
        return sums @ sums.T

    return multiway_meat(of_clusters, ways)


def fewest_clusters(ways: Sequence[Index]) -> int:
    return check_clusters(min(int(way.max()) + 1 for way in ways))


def root_of(plain_root: Matrix, middle: Matrix) -> tuple[Matrix, bool]:
    """A square root of the covariance, and whether it had negative eigenvalues. As in fixest, they become zero."""
    outer, triangle = np.linalg.qr(plain_root.T)
    values, vectors = np.linalg.eigh(outer.T @ middle @ outer)
    if not len(values) or values[0] >= -_ROUNDING * values[-1]:
        return triangle.T @ vectors * np.sqrt(values.clip(0)), False
    values, vectors = np.linalg.eigh(plain_root @ middle @ plain_root.T)
    return vectors * np.sqrt(values.clip(0)), True
