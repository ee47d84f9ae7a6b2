"""Hierarchical clustering."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from statlearn.base import limits
from statlearn.base.arguments import positive, public, whole
from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.docstrings import documented, parameter_table
from statlearn.base.errors import DataError, count, one_of
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.model_spec import bind
from statlearn.output.document import Block
from statlearn.unsupervised.cluster_plots import dendrogram_plot
from statlearn.unsupervised.points import (
    POINT_PARAMETERS,
    Unsupervised,
    numbered_by_appearance,
    printed_call,
    read_points,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# R's names, and scipy's.
_METHODS = {"complete": "complete", "single": "single", "average": "average", "mcquitty": "weighted", "ward.D2": "ward"}
_DISTANCES = {"euclidean": "euclidean", "manhattan": "cityblock", "maximum": "chebyshev"}
_MOST_ROWS = 30_000
_BYTES_PER_SQUARED_ROW = 8  # half of a square matrix of distances, and scipy's working copy of it

_CUT = parameter_table("""
k : int, optional
    The number of clusters to cut the tree into.
h : float, optional
    The height at which to cut it, in place of `k`.
""")


@dataclass(frozen=True, eq=False, repr=False)
class Hclust(Unsupervised):
    """The result of `hclust`: the rows, merged two groups at a time. `cutree` turns it into clusters.

    Attributes
    ----------
    method : str
        The linkage, which says how far apart two groups are.
    dist_method : str
        The distance between two rows.
    height, merge, order
        The tree, as in R's result.
    """

    method: str
    dist_method: str
    _linkage: Matrix  # in scipy's form

    @property
    def height(self) -> Vector:
        """The distance between the two groups that each step joins."""
        return self._linkage[:, 2].copy()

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

    @public
    @documented(_CUT)
    def cutree(self, k: int | None = None, *, h: float | None = None) -> pd.Series:
        """Each row's cluster when the tree is cut into `k` groups, or at height `h`.

        R: ``cutree``.

        Returns
        -------
        Series
            On the data's index. Clusters are numbered from 1 in the order of their first rows.

        Examples
        --------
        >>> import statlearn as sl
        >>> tree = sl.hclust("~ .", sl.dataset("usarrests"), scale=True)
        >>> tree.cutree(3).head(3)
        Alabama    1
        Alaska     1
        Arizona    2
        dtype: int64
        """
        return self._points.frame.by_row(self._clusters(k, h))

    @public
    @documented(_CUT)
    def profile(self, k: int | None = None, *, h: float | None = None) -> pd.DataFrame:
        """Each cluster's size and means in the original units, above those of all rows.

        R: ``aggregate(x, list(cutree(tree, k)), mean)``.

        Returns
        -------
        DataFrame
            A row for each cluster, and a last one, "all".

        Examples
        --------
        >>> import statlearn as sl
        >>> tree = sl.hclust("~ .", sl.dataset("usarrests"), scale=True)
        >>> tree.profile(3)["size"].tolist()
        [8, 11, 31, 50]
        """
        return self._points.profile(self._clusters(k, h))

    def tidy(self) -> pd.DataFrame:
        """A row for each step of the merging.

        R: ``cbind(tree$merge, tree$height)``.

        Returns
        -------
        DataFrame
            `step`; `left` and `right`, the groups joined, coded as in `merge`; `height`; and the new group's `size`.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.hclust("~ x", {"x": [0, 1, 5]}).tidy()
           step  left  right  height  size
        0     1    -1     -2     1.0     2
        1     2    -3      1     5.0     3
        """
        left, right = self.merge.T
        sizes = self._linkage[:, 3].astype(np.intp)
        steps = np.arange(1, self.nobs())
        return pd.DataFrame({"step": steps, "left": left, "right": right, "height": self.height, "size": sizes})

    @public
    @documented(_CUT)
    def plot(self, ax: "Axes | None" = None, *, k: int | None = None, h: float | None = None) -> "Axes":
        """The dendrogram. With `k` or `h`, the clusters of that cut are coloured.

        R: ``plot`` and ``rect.hclust``.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> from matplotlib.figure import Figure
        >>> tree = sl.hclust("~ .", sl.dataset("usarrests"), scale=True)
        >>> ax = tree.plot(Figure().subplots(), k=4)
        """
        from scipy.cluster.hierarchy import leaves_list

        clusters = None if k is None and h is None else self._clusters(k, h)
        labels = list(self._points.frame.index)
        title = f"{self.method} linkage, {self.dist_method} distance"
        return dendrogram_plot(ax, self._linkage, leaves_list(self._linkage), labels, clusters, title)

    def _saved_table(self) -> pd.DataFrame:
        return self.tidy()

    def _details(self) -> list[Block]:
        return [
            f"Cluster method   : {self.method}",
            f"Distance         : {self.dist_method}",
            f"Number of objects: {self.nobs()}",
        ]


def _check_rows(n: int) -> None:
    most = min(_MOST_ROWS, int(np.sqrt(limits.memory() / _BYTES_PER_SQUARED_ROW)))
    if n > most:
        raise DataError(
            f"hclust holds the distance between every two rows, which for {n:,} rows takes "
            f"{limits.memory_text(_BYTES_PER_SQUARED_ROW * n**2)}. The limit here is {most:,} rows. "
            "Cluster a sample, or use kmeans."
        )


@public
@documented(POINT_PARAMETERS)
def hclust(
    formula: str,
    data: DataLike | None = None,
    method: Literal["complete", "single", "average", "mcquitty", "ward.D2"] = "complete",
    *,
    distance: Literal["euclidean", "manhattan", "maximum"] = "euclidean",
    scale: bool = False,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> Hclust:
    """Cluster the rows from the bottom up, joining the two nearest groups at each step.

    R: ``hclust(dist(x, distance), method)``.

    Parameters
    ----------
    method : {"complete", "single", "average", "mcquitty", "ward.D2"}
        How far apart two groups are: by their farthest rows; their nearest rows; the mean over all pairs of rows; the
        mean over the two groups that were merged; or the rise in the sum of squares.
    distance : {"euclidean", "manhattan", "maximum"}
        How far apart two rows are.

    Returns
    -------
    Hclust

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.hclust("~ .", sl.dataset("usarrests"), "average", scale=True).height[-2:].round(3)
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
    _check_rows(len(points.original))
    by_row = np.ascontiguousarray(points.scaled)  # pdist is slower on columns
    steps = linkage(pdist(by_row, _DISTANCES[distance]), _METHODS[method])
    call = printed_call(hclust, spec, data, method=method, distance=distance, scale=scale)
    return Hclust(call, points, method, distance, steps)
