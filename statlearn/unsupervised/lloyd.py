"""The search for k-means clusters: Lloyd's algorithm from several k-means++ starts.

scikit-learn gets each squared distance from one matrix product, as x'x - 2 x'c + c'c. That is quick, but it rounds
away the distances among points that are far from the mean, as all are beside one huge outlier. Such data are
clustered again from the differences themselves.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statlearn.base.arrays import EPSILON, Index, Matrix, Vector
from statlearn.base.errors import DataError, count
from statlearn.base.library_warnings import captured_warnings
from statlearn.unsupervised.points import numbered_by_appearance

_SILHOUETTE_ROWS = 5000  # it compares every pair, so more rows than this are sampled
_HARMLESS_ROUNDING = 1e-6  # as a share of the mean squared distance to a centre


@dataclass(frozen=True, eq=False)
class Partition:
    """The rows of `x` in clusters, which count from 1."""

    x: Matrix
    clusters: Index
    converged: bool
    seed: int

    @cached_property
    def centres(self) -> Matrix:
        return _means(self.x, self.clusters - 1)

    @cached_property
    def withinss(self) -> Vector:
        return np.bincount(self.clusters - 1, np.square(self.x - self.centres[self.clusters - 1]).sum(axis=1))

    @cached_property
    def suits_products(self) -> bool:
        """Whether distances from matrix products are accurate on the scale of these clusters."""
        rounding = EPSILON * np.square(np.ptp(self.x, axis=0)).sum()
        return bool(rounding <= _HARMLESS_ROUNDING * self.withinss.sum() / len(self.x))

    @cached_property
    def silhouette(self) -> float:
        from sklearn.metrics import silhouette_score

        rows = np.random.default_rng(self.seed).permutation(len(self.x))[:_SILHOUETTE_ROWS]
        sample = self.x[rows]
        clusters = self.clusters[rows]
        if not 1 < len(np.unique(clusters)) < len(rows):
            return np.nan
        if self.suits_products:
            return float(silhouette_score(sample - sample.mean(axis=0), clusters))
        return float(silhouette_score(sample, clusters, metric="minkowski"))  # Euclidean too, but from differences


def _means(x: Matrix, labels: Index) -> Matrix:
    """Each cluster is summed about one of its own rows, so that a large origin costs no digits."""
    sizes = np.bincount(labels)
    members = np.empty(len(sizes), np.intp)
    members[labels] = np.arange(len(x))
    origins = x[members]
    sums = [np.bincount(labels, column - origin[labels]) for column, origin in zip(x.T, origins.T, strict=True)]
    return origins + np.column_stack(sums) / sizes[:, None]


def squared_distances(x: Matrix, centres: Matrix) -> Matrix:
    from scipy.spatial.distance import cdist

    return cdist(x, centres, "sqeuclidean")


def _starting_centres(x: Matrix, k: int, generator: np.random.Generator) -> Matrix:
    """k-means++: each row's chance of being the next centre is its squared distance from those so far."""
    chosen = [int(generator.integers(len(x)))]
    nearest = squared_distances(x, x[chosen])[:, 0]
    while len(chosen) < k:
        if not nearest.any():
            raise DataError(f"centers={k} is more than the {count(len(chosen), 'distinct row')}. Ask for fewer.")
        chosen.append(generator.choice(len(x), p=nearest / nearest.sum()))
        nearest = np.minimum(nearest, squared_distances(x, x[chosen[-1:]])[:, 0])
    return x[chosen]


def _nearest_labels(x: Matrix, centres: Matrix) -> Index:
    """A centre that is nearest to no row takes the worst placed row that another cluster can spare."""
    distances = squared_distances(x, centres)
    labels = distances.argmin(axis=1)
    for empty in np.flatnonzero(np.bincount(labels, minlength=len(centres)) == 0):
        can_move = np.bincount(labels)[labels] > 1
        labels[np.where(can_move, distances.min(axis=1), -1).argmax()] = empty
    return labels


def _lloyd(x: Matrix, centres: Matrix, iter_max: int, seed: int) -> Partition:
    labels = _nearest_labels(x, centres)
    converged = False
    for _ in range(iter_max):
        previous = labels
        labels = _nearest_labels(x, _means(x, previous))
        if converged := np.array_equal(labels, previous):
            break
    return Partition(x, numbered_by_appearance(labels), converged, seed)


def best_partition(x: Matrix, k: int, nstart: int, iter_max: int, seed: int) -> Partition:
    from sklearn.cluster import KMeans

    with captured_warnings():  # its one warning is of too few clusters, which is dealt with below
        found = KMeans(k, n_init=nstart, max_iter=iter_max, tol=0, random_state=seed).fit(x)
    # Only its labels are kept: its threads sum the centres in no fixed order.
    quick = Partition(x, numbered_by_appearance(found.labels_), found.n_iter_ < iter_max, seed)
    if quick.clusters.max() == k and quick.suits_products:
        return quick
    generator = np.random.default_rng(seed)
    tried = (_lloyd(x, _starting_centres(x, k, generator), iter_max, seed) for _ in range(nstart))
    return min(tried, key=lambda partition: partition.withinss.sum())
