"""k-means clustering."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, random_state, whole
from statlearn.base.arrays import Matrix
from statlearn.base.docstrings import documented
from statlearn.base.errors import DataError, count, warn
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.model_spec import bind
from statlearn.output.document import Block, Heading
from statlearn.output.grids import frame_grid
from statlearn.output.table_result import TableResult
from statlearn.unsupervised.cluster_plots import cluster_plot, silhouette_plot
from statlearn.unsupervised.components import principal_axes
from statlearn.unsupervised.lloyd import Partition, best_partition, squared_distances
from statlearn.unsupervised.points import (
    POINT_PARAMETERS,
    Unsupervised,
    printed_call,
    read_points,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLUSTERS_TRIED = 10
_WEAK_SILHOUETTE = 0.25  # Kaufman and Rousseeuw's bound for no substantial structure


@dataclass(frozen=True, eq=False, repr=False)
class Kmeans(Unsupervised):
    """The result of `kmeans`: clusters, numbered from 1 in the order of their first rows.

    Centres and sums of squares are after any scaling; `profile` has the original units.

    Attributes
    ----------
    cluster, centers, size, withinss, tot_withinss, betweenss, totss
        As in R's result.
    k, silhouette, table
        The number of clusters, how well they stand apart, and the same for each number that was tried.
    """

    _chosen: Partition
    _tried: tuple[Partition, ...]

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self._chosen.centres)

    @property
    def _numbers(self) -> pd.Index:
        return pd.RangeIndex(1, self.k + 1, name="cluster")

    @property
    def cluster(self) -> pd.Series:
        """Each row's cluster, on the data's index."""
        return self._points.frame.by_row(self._chosen.clusters.copy())

    @property
    def centers(self) -> pd.DataFrame:
        """Each cluster's centre, after any scaling."""
        return pd.DataFrame(self._chosen.centres, self._numbers, self._points.names, copy=True)

    @property
    def size(self) -> pd.Series:
        """The number of rows in each cluster."""
        return pd.Series(np.bincount(self._chosen.clusters)[1:], self._numbers)

    @property
    def withinss(self) -> pd.Series:
        """Each cluster's sum of squared distances from its centre."""
        return pd.Series(self._chosen.withinss, self._numbers, copy=True)

    @property
    def tot_withinss(self) -> float:
        """The sum of `withinss`, which k-means makes as small as it can."""
        return float(self._chosen.withinss.sum())

    @property
    def totss(self) -> float:
        """The sum of squared distances from the mean of all rows."""
        return float(self._points.scaled.var(axis=0).sum() * self.nobs())

    @property
    def betweenss(self) -> float:
        """The part of `totss` that lies between clusters."""
        return self.totss - self.tot_withinss

    @property
    def silhouette(self) -> float:
        """The mean silhouette width: near 1 for clusters far apart, and near 0 for clusters that touch."""
        return self._chosen.silhouette

    @property
    def table(self) -> pd.DataFrame:
        """`tot_withinss` and `silhouette` for each number of clusters that was tried."""
        rows = [(own.withinss.sum(), own.silhouette) for own in self._tried]
        index = pd.Index([len(own.centres) for own in self._tried], name="k")
        return pd.DataFrame(rows, index, ["tot_withinss", "silhouette"])

    def profile(self) -> pd.DataFrame:
        """Each cluster's size and means in the original units, above those of all rows.

        R: ``aggregate(x, list(fit$cluster), mean)``.

        Returns
        -------
        DataFrame
            A row for each cluster, and a last one, "all".

        Examples
        --------
        >>> import statlearn as sl
        >>> found = sl.kmeans("~ Murder + Assault", sl.dataset("usarrests"), 2, scale=True)
        >>> found.profile().round(1)
                 size  Murder  Assault
        cluster
        1          22    11.7    251.5
        2          28     4.7    107.3
        all        50     7.8    170.8
        """
        return self._points.profile(self._chosen.clusters)

    @public
    def predict(self, newdata: DataLike | None = None) -> pd.Series:
        """The cluster with the nearest centre.

        R: ``clue::cl_predict``.

        Returns
        -------
        Series
            Cluster numbers on the data's index, with NaN for an incomplete row.

        Examples
        --------
        >>> import statlearn as sl
        >>> found = sl.kmeans("~ Murder + Assault", sl.dataset("usarrests"), 2, scale=True)
        >>> found.predict({"Murder": [15, 2], "Assault": [300, 50]}).tolist()
        [1, 2]
        """
        return self._points.by_row(newdata, lambda x: squared_distances(x, self._chosen.centres).argmin(axis=1) + 1)

    def tidy(self) -> pd.DataFrame:
        """A row for each cluster.

        R: ``broom::tidy``.

        Returns
        -------
        DataFrame
            The centre's coordinates, then `size`, `withinss` and `cluster`.

        Examples
        --------
        >>> import statlearn as sl
        >>> found = sl.kmeans("~ Murder + Assault", sl.dataset("usarrests"), 2, scale=True)
        >>> found.tidy().round(2)
           Murder  Assault  size  withinss  cluster
        0    ...
        """
        totals = pd.DataFrame({"size": self.size, "withinss": self.withinss, "cluster": self._numbers})
        return pd.concat([self.centers, totals], axis=1).reset_index(drop=True)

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
        """The profile, with the quality of the clustering.

        R: ``print`` of a ``kmeans`` result.

        Returns
        -------
        TableResult
            It prints with notes, and its `table` is `profile()`.

        Examples
        --------
        >>> import statlearn as sl
        >>> found = sl.kmeans("~ Murder + Assault", sl.dataset("usarrests"), 2, scale=True)
        >>> found.summary().notes[0]
        'K-means clustering of 50 rows into 2 clusters.'
        """
        notes = [*self._headline(), *self._scale_notes(), *self._notes()]
        if self.silhouette < _WEAK_SILHOUETTE:
            notes.append(f"A mean silhouette of {self.silhouette:.2f} is weak: the rows may have no distinct clusters.")
        return TableResult(["Cluster means, in the original units:"], self.profile(), notes)

    @public
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The clusters on their own one or two columns, or else on the first two principal components.

        R: ``cluster::clusplot``.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> from matplotlib.figure import Figure
        >>> found = sl.kmeans("~ Murder + Assault", sl.dataset("usarrests"), 2, scale=True)
        >>> found.plot(Figure().subplots()).get_xlabel()
        'Murder'
        """
        points = self._points
        clusters = self._chosen.clusters
        if len(points.names) == 1:
            return cluster_plot(ax, np.column_stack([points.original, clusters]), clusters, [*points.names, "cluster"])
        if len(points.names) == 2:
            return cluster_plot(ax, points.original, clusters, points.names)
        centred = points.scaled - points.scaled.mean(axis=0)
        sizes, axes = principal_axes(centred)
        titles = [f"PC{j + 1} ({sizes[j] ** 2 / (sizes @ sizes or 1):.0%})" for j in range(2)]
        return cluster_plot(ax, centred @ axes[:, :2], clusters, titles)

    @public
    def plot_silhouette(self, ax: "Axes | None" = None) -> "Axes":
        """The mean silhouette width for each number of clusters tried.

        R: ``factoextra::fviz_nbclust``.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> from matplotlib.figure import Figure
        >>> ax = sl.kmeans("~ .", sl.dataset("usarrests"), [2, 3, 4]).plot_silhouette(Figure().subplots())
        """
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
@documented(POINT_PARAMETERS)
def kmeans(
    formula: str,
    data: DataLike | None = None,
    centers: int | Iterable[int] | None = None,
    *,
    scale: bool = False,
    nstart: int = 10,
    iter_max: int = 300,
    seed: int = 1,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> Kmeans:
    """Divide the rows into clusters with the least sum of squared distances from their centres.

    R: ``kmeans``.

    Parameters
    ----------
    centers : int or list of int, optional
        The number of clusters. Of several numbers, by default 2 to 10, the one with the widest mean silhouette is kept.
    nstart : int
        The number of random starts, of which the best is kept.
    iter_max : int
        The most steps from each start.

    Returns
    -------
    Kmeans

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.kmeans("~ . - Species", sl.dataset("iris"), range(2, 5)).size.tolist()
    [53, 97]
    """
    settings = whole("nstart", nstart), whole("iter_max", iter_max), random_state(seed)
    spec = bind(formula, data, subset=subset, na_action=na_action)
    points = read_points(spec, "kmeans", scale)
    centers = list(centers) if isinstance(centers, Set | Iterator) else centers
    tried = tuple(best_partition(points.scaled, k, *settings) for k in _numbers_to_try(centers, points.scaled))
    chosen = tried[0] if len(tried) == 1 else max(tried, key=lambda own: np.nan_to_num(own.silhouette, nan=-1))
    if not chosen.converged:
        warn(f"k-means had not converged after {count(iter_max, 'step')}. Raise iter_max.")
    call = printed_call(kmeans, spec, data, centers=centers, scale=scale, nstart=nstart, iter_max=iter_max, seed=seed)
    return Kmeans(call, points, chosen, tried)
