"""k-means clustering."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, random_state, whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, warn
from statlearn.formula.model_spec import bind
from statlearn.models.learners.learner import complaints
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block, Heading
from statlearn.output.grids import frame_grid
from statlearn.output.table_result import TableResult
from statlearn.unsupervised.cluster_plots import cluster_plot, silhouette_plot
from statlearn.unsupervised.components import principal_axes
from statlearn.unsupervised.points import Unsupervised, numbered_by_appearance, read_points

_SILHOUETTE_ROWS = 5000  # it compares every pair, so more rows than this are sampled
_MOST_CLUSTERS_TRIED = 10


@dataclass(frozen=True, eq=False)
class Partition:
    x: Matrix
    clusters: Index  # from 1
    centres: Matrix
    converged: bool
    seed: int

    @cached_property
    def withinss(self) -> Vector:
        return np.bincount(self.clusters - 1, np.square(self.x - self.centres[self.clusters - 1]).sum(axis=1))

    @cached_property
    def silhouette(self) -> float:
        from sklearn.metrics import silhouette_score

        rows = np.random.default_rng(self.seed).permutation(len(self.x))[:_SILHOUETTE_ROWS]
        if not 1 < len(np.unique(self.clusters[rows])) < len(rows):
            return np.nan
        # Centred, because distances are computed from squares, which lose their digits far from zero.
        return float(silhouette_score(self.x[rows] - self.x[rows].mean(axis=0), self.clusters[rows]))


def _partition(x: Matrix, k: int, nstart: int, iter_max: int, seed: int) -> Partition:
    from sklearn.cluster import KMeans

    with complaints():  # its one complaint is of too few distinct rows, which is an error below
        found = KMeans(k, n_init=nstart, max_iter=iter_max, tol=0, random_state=seed).fit(x)
    order = pd.unique(found.labels_)
    if len(order) < k:
        raise DataError(f"centers={k} is more than the {count(len(order), 'distinct row')}. Ask for fewer.")
    clusters = numbered_by_appearance(found.labels_)
    # Its threads sum in no fixed order, so the centres are taken again to make them repeatable.
    centres = np.column_stack([np.bincount(clusters, column)[1:] for column in x.T]) / np.bincount(clusters)[1:, None]
    return Partition(x, clusters, centres, found.n_iter_ < iter_max, seed)


@dataclass(frozen=True, eq=False, repr=False)
class Kmeans(Unsupervised):
    """Clusters, numbered from 1 in the order of their first rows. Centres and sums of squares are after any scaling."""

    _chosen: Partition
    _tried: tuple[Partition, ...]

    @property
    def k(self) -> int:
        return len(self._chosen.centres)

    @property
    def _numbers(self) -> pd.Index:
        return pd.RangeIndex(1, self.k + 1, name="cluster")

    @property
    def cluster(self) -> pd.Series:
        return self._points.frame.by_row(self._chosen.clusters.copy())

    @property
    def centers(self) -> pd.DataFrame:
        return pd.DataFrame(self._chosen.centres, self._numbers, self._points.names, copy=True)

    @property
    def size(self) -> pd.Series:
        return pd.Series(np.bincount(self._chosen.clusters)[1:], self._numbers)

    @property
    def withinss(self) -> pd.Series:
        return pd.Series(self._chosen.withinss, self._numbers, copy=True)

    @property
    def tot_withinss(self) -> float:
        return float(self._chosen.withinss.sum())

    @property
    def totss(self) -> float:
        return float(self._points.scaled.var(axis=0).sum() * self.nobs())

    @property
    def betweenss(self) -> float:
        return self.totss - self.tot_withinss

    @property
    def silhouette(self) -> float:
        """The mean silhouette width: near 1 for clusters far apart, and near 0 for clusters that touch."""
        return self._chosen.silhouette

    @property
    def table(self) -> pd.DataFrame:
        """Each number of clusters that was tried."""
        rows = [(own.withinss.sum(), own.silhouette) for own in self._tried]
        index = pd.Index([len(own.centres) for own in self._tried], name="k")
        return pd.DataFrame(rows, index, ["tot_withinss", "silhouette"])

    def profile(self) -> pd.DataFrame:
        """Each cluster's size and means in the original units, above those of all rows.

        >>> from statlearn import dataset
        >>> kmeans("~ Murder + Assault", dataset("usarrests"), 2, scale=True).profile().round(1)
                 size  Murder  Assault
        cluster
        1          22    11.7    251.5
        2          28     4.7    107.3
        all        50     7.8    170.8
        """
        return self._points.profile(self._chosen.clusters)

    @public
    def predict(self, newdata: Any = None) -> pd.Series:
        """The cluster with the nearest centre."""
        from scipy.spatial.distance import cdist

        return self._points.by_row(newdata, lambda x: cdist(x, self._chosen.centres).argmin(axis=1) + 1)

    def _headline(self) -> list[str]:
        lines = [f"K-means clustering of {count(self.nobs(), 'row')} into {count(self.k, 'cluster')}."]
        if self.totss:
            lines.append(f"Between clusters lies {self.betweenss / self.totss:.1%} of the total sum of squares.")
        if len(self._tried) > 1:
            lines.append(
                f"k = {self.k} has the widest mean silhouette, {self.silhouette:.3f}, of the {len(self._tried)} tried."
            )
        return lines

    def summary(self) -> TableResult:
        """The profile, with the quality of the clustering."""
        notes = [*self._headline(), *self._scale_notes(), *self._notes()]
        if self.silhouette < 0.25:
            notes.append(f"A mean silhouette of {self.silhouette:.2f} is weak: the rows may have no distinct clusters.")
        return TableResult(["Cluster means, in the original units:"], self.profile(), notes)

    def plot(self, ax: Any = None) -> Any:
        """The clusters on their own one or two columns, or else on the first two principal components."""
        points, clusters = self._points, self._chosen.clusters
        if len(points.names) == 1:
            return cluster_plot(ax, np.column_stack([points.original, clusters]), clusters, [*points.names, "cluster"])
        if len(points.names) == 2:
            return cluster_plot(ax, points.original, clusters, points.names)
        centred = points.scaled - points.scaled.mean(axis=0)
        sizes, axes = principal_axes(centred)
        titles = [f"PC{j + 1} ({sizes[j] ** 2 / (sizes @ sizes or 1):.0%})" for j in range(2)]
        return cluster_plot(ax, centred @ axes[:, :2], clusters, titles)

    def plot_silhouette(self, ax: Any = None) -> Any:
        """The mean silhouette width for each number of clusters tried."""
        return silhouette_plot(ax, self.table.index.to_numpy(), self.table["silhouette"].to_numpy(), self.k)

    def _details(self) -> list[Block]:
        return [*self._headline(), "", Heading("Cluster means, in the original units:"), frame_grid(self.profile())]


def _numbers_to_try(centers: Any, x: Matrix) -> list[int]:
    if centers is None:
        most = min(_MOST_CLUSTERS_TRIED, len(x) - 1, len(pd.DataFrame(x).drop_duplicates()))
        if most < 2:
            raise DataError("There are too few distinct rows to choose a number of clusters. Give centers=.")
        return list(range(2, most + 1))
    if np.ndim(centers) > 1:
        raise ValueError("centers is a number of clusters, or several numbers to choose among, and not their places.")
    numbers = sorted({whole("centers", k, 2) for k in centers}) if np.ndim(centers) else [whole("centers", centers)]
    if not numbers or numbers[-1] >= len(x):
        raise DataError(f"centers={centers!r} must give numbers of clusters under the {count(len(x), 'row')}.")
    return numbers


@public
def kmeans(
    formula: str,
    data: Any = None,
    centers: int | Iterable[int] | None = None,
    *,
    scale: bool = False,
    nstart: int = 10,
    iter_max: int = 300,
    seed: int = 1,
    subset: Any = None,
    na_action: str = "omit",
) -> Kmeans:
    """Part the rows into `centers` clusters with the least sum of squares, keeping the best of `nstart` starts.

    Given several numbers, by default 2 to 10, it takes the one with the widest mean silhouette.

    >>> from statlearn import dataset
    >>> kmeans("~ . - Species", dataset("iris"), range(2, 5)).size.tolist()
    [53, 97]
    """
    settings = whole("nstart", nstart), whole("iter_max", iter_max), random_state(seed)
    spec = bind(formula, data, subset=subset, na_action=na_action)
    points = read_points(spec, "kmeans", scale)
    centers = list(centers) if isinstance(centers, Set | Iterator) else centers
    tried = tuple(_partition(points.scaled, k, *settings) for k in _numbers_to_try(centers, points.scaled))
    chosen = tried[0] if len(tried) == 1 else max(tried, key=lambda own: np.nan_to_num(own.silhouette, nan=-1))
    if not chosen.converged:
        warn(f"k-means had not converged after {count(iter_max, 'step')}. Raise iter_max.")
    recipe = ModelCall.of(kmeans, spec, data, centers=centers, scale=scale, nstart=nstart, iter_max=iter_max, seed=seed)
    return Kmeans(recipe, points, chosen, tried)
