"""Hierarchical clustering."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import positive, public, whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.errors import DataError, count, one_of
from statlearn.formula.model_spec import bind
from statlearn.models.fit import read_only
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block
from statlearn.unsupervised.cluster_plots import dendrogram_plot
from statlearn.unsupervised.points import Unsupervised, numbered_by_appearance, read_points

# R's names, and scipy's.
_METHODS = {"complete": "complete", "single": "single", "average": "average", "mcquitty": "weighted", "ward.D2": "ward"}
_DISTANCES = {"euclidean": "euclidean", "manhattan": "cityblock", "maximum": "chebyshev"}
_MOST_ROWS = 30_000


@dataclass(frozen=True, eq=False, repr=False)
class Hclust(Unsupervised):
    """The rows, merged two groups at a time."""

    method: str
    dist_method: str
    _linkage: Matrix  # in scipy's form

    @property
    def height(self) -> Vector:
        return read_only(self._linkage[:, 2])

    @property
    def merge(self) -> Index:
        """What each step joins, as in R: -i is row i, and j is the group from step j, both counted from 1."""
        pairs = self._linkage[:, :2].astype(np.intp)
        return np.where(pairs < self.nobs(), -pairs - 1, pairs - self.nobs() + 1)

    @property
    def order(self) -> pd.Index:
        """The rows' labels, from left to right in the dendrogram."""
        from scipy.cluster.hierarchy import leaves_list

        return self._points.frame.index[leaves_list(self._linkage)]

    def _clusters(self, k: int | None, h: float | None) -> Index:
        from scipy.cluster.hierarchy import fcluster

        n = self.nobs()
        if (k is None) == (h is None):
            raise ValueError("Give either k, the number of clusters, or h, the height at which to cut.")
        if k is not None and whole("k", k) > n:
            raise ValueError(f"k={k} is more than the {count(n, 'row')}.")
        steps = np.searchsorted(self.height, positive("h", h, or_zero=True), "right") if k is None else n - k
        # Cut by step and not by height, so that tied heights still give k clusters.
        by_step = np.column_stack([self._linkage[:, :2], np.arange(1, n), self._linkage[:, 3]])
        return numbered_by_appearance(fcluster(by_step, steps + 0.5, "distance"))

    def cutree(self, k: int | None = None, *, h: float | None = None) -> pd.Series:
        """Each row's cluster, numbered from 1, when the tree is cut into `k` groups or at height `h`.

        >>> from statlearn import dataset
        >>> hclust("~ .", dataset("usarrests"), scale=True).cutree(3).head(3)
        Alabama    1
        Alaska     1
        Arizona    2
        dtype: int64
        """
        return self._points.frame.by_row(self._clusters(k, h))

    def profile(self, k: int | None = None, *, h: float | None = None) -> pd.DataFrame:
        """Each cluster's size and means in the original units, above those of all rows."""
        return self._points.profile(self._clusters(k, h))

    def plot(self, ax: Any = None, *, k: int | None = None, h: float | None = None) -> Any:
        """The dendrogram. With `k` or `h`, the clusters of that cut are coloured."""
        from scipy.cluster.hierarchy import leaves_list

        clusters = None if k is None and h is None else self._clusters(k, h)
        labels, title = list(self._points.frame.index), f"{self.method} linkage, {self.dist_method} distance"
        return dendrogram_plot(ax, self._linkage, leaves_list(self._linkage), labels, clusters, title)

    def _details(self) -> list[Block]:
        return [
            f"Cluster method   : {self.method}",
            f"Distance         : {self.dist_method}",
            f"Number of objects: {self.nobs()}",
        ]


@public
def hclust(
    formula: str,
    data: Any = None,
    method: str = "complete",
    *,
    distance: str = "euclidean",
    scale: bool = False,
    subset: Any = None,
    na_action: str = "omit",
) -> Hclust:
    """Cluster the rows from the bottom up: R's `hclust(dist(x, distance), method)`.

    `method` is complete, single, average, mcquitty or ward.D2, and `distance` euclidean, manhattan or maximum.

    >>> from statlearn import dataset
    >>> hclust("~ .", dataset("usarrests"), "average", scale=True).height[-2:].round(3)
    array([2.735, 3.322])
    """
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import pdist

    one_of("method", method, _METHODS)
    one_of("distance", distance, _DISTANCES)
    if method == "ward.D2" and distance != "euclidean":
        raise ValueError(f'Ward\'s method lessens sums of squares, so it needs distance="euclidean", not {distance!r}.')
    spec = bind(formula, data, subset=subset, na_action=na_action)
    points = read_points(spec, "hclust", scale)
    if (n := len(points.original)) > _MOST_ROWS:
        raise DataError(
            f"hclust holds the distance between every two rows, which for {n:,} rows takes {8e-9 * n**2:,.0f} GB. "
            f"The limit is {_MOST_ROWS:,} rows. Cluster a sample, or use kmeans."
        )
    by_row = np.ascontiguousarray(points.scaled)  # pdist is slower on columns
    steps = linkage(pdist(by_row, _DISTANCES[distance]), _METHODS[method])
    recipe = ModelCall.of(hclust, spec, data, method=method, distance=distance, scale=scale)
    return Hclust(recipe, points, method, distance, steps)
