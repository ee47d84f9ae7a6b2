"""Principal components."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, switch, whole
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.docstrings import documented
from statlearn.base.errors import DataError, one_of
from statlearn.base.types import DataLike, NaAction, PerRow
from statlearn.formula.model_spec import bind
from statlearn.models.learners.features import Scaling
from statlearn.output.document import Block, Grid, Heading, Note
from statlearn.output.grids import frame_grid
from statlearn.output.numbers import format_together
from statlearn.output.table_result import TableResult
from statlearn.unsupervised.component_plots import biplot, scree_plot
from statlearn.unsupervised.points import POINT_PARAMETERS, Unsupervised, printed_call, read_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOADING_DECIMALS = 10  # so that noise does not choose between loadings of one size

_Aspect: TypeAlias = Literal[
    "scores", "loadings", "eigenvalues", "u", "v", "d", "x", "samples", "rotation", "variables", "pcs"
]


def principal_axes(x: Matrix) -> tuple[Vector, Matrix]:
    """The singular values, and the axes in columns, each signed so that its largest loading is positive."""
    square = np.asarray(np.linalg.qr(x, mode="r")) if len(x) > x.shape[1] else x
    # With the largest columns first, one that holds a huge outlier does not swamp the smaller components.
    order = np.argsort(-np.abs(square).max(axis=0), kind="stable")
    _, sizes, axes = np.linalg.svd(square[:, order], full_matrices=False)
    axes = axes[:, np.argsort(order)]
    largest = axes[np.arange(len(axes)), np.abs(axes).round(_LOADING_DECIMALS).argmax(axis=1)]
    return sizes, axes.T * np.sign(largest)


def _long(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """A table with a column for each component, as one row for each entry."""
    rows, components = table.shape
    numbers = np.tile(np.arange(1, components + 1), rows)
    labels = table.index.to_flat_index().repeat(components)
    return pd.DataFrame({name: labels, "pc": numbers, "value": table.to_numpy().ravel()})


class Importance(TableResult):
    """The summary of principal components. It prints each row to its own decimal places, as R does.

    Attributes
    ----------
    importance : DataFrame
        The numbers, which are also in `table`.
    """

    def _blocks(self) -> list[Block]:
        deviations, *shares = self._table.to_numpy()
        rows = [format_together(deviations, 5), *([f"{share:.5f}" for share in own] for own in shares)]
        grid = Grid(list(self._table.columns), list(zip(*rows, strict=True)), list(self._table.index))
        return [Heading(self.heading[0]), grid, *map(Note, self.notes)]

    def tidy(self) -> pd.DataFrame:
        """A row for each component.

        R: ``broom::tidy(fit, matrix = "eigenvalues")``.

        Returns
        -------
        DataFrame
            `pc`, `std_dev`, `percent` and `cumulative`. The last two are shares of 1.

        Examples
        --------
        >>> import statlearn as sl
        >>> sl.prcomp("~ .", sl.dataset("usarrests")).summary().tidy().shape
        (4, 4)
        """
        deviations, shares, cumulative = self._table.to_numpy()
        numbers = np.arange(1, len(deviations) + 1)
        return pd.DataFrame({"pc": numbers, "std_dev": deviations, "percent": shares, "cumulative": cumulative})

    @property
    def importance(self) -> pd.DataFrame:
        """Each component's standard deviation, share of the variance and cumulative share, in a column."""
        return self.table


@dataclass(frozen=True, eq=False, repr=False)
class Prcomp(Unsupervised):
    """The result of `prcomp`: principal components, each signed so that its largest loading is positive.

    Attributes
    ----------
    sdev, rotation, x, center, scale
        As in R's result: standard deviations, loadings, scores, and how the columns were standardised.
    """

    _sdev: Vector
    _rotation: Matrix

    @property
    def _labels(self) -> list[str]:
        return [f"PC{number}" for number in range(1, len(self._sdev) + 1)]

    @property
    def _shares(self) -> Vector:
        return self._sdev**2 / (self._sdev**2).sum()

    @property
    def sdev(self) -> Vector:
        """The standard deviation of every component, even beyond `rank`."""
        return self._sdev.copy()

    @property
    def rotation(self) -> pd.DataFrame:
        """The loadings, with a row for each of the formula's columns and a column for each component."""
        return pd.DataFrame(self._rotation, self._points.names, self._labels[: self._rotation.shape[1]], copy=True)

    @property
    def center(self) -> pd.Series:
        """What was subtracted from each column: its mean, or 0."""
        return pd.Series(self._points.scaling.centre, self._points.names, copy=True)

    @property
    def scale(self) -> pd.Series:
        """What each column was divided by: its standard deviation, or 1."""
        return pd.Series(self._points.scaling.spread, self._points.names, copy=True)

    @property
    def x(self) -> pd.DataFrame:
        """The training rows' scores, on the data's index."""
        return self.predict()

    @public
    def predict(self, newdata: DataLike | None = None) -> pd.DataFrame:
        """The scores of any rows, with the centres and scales of the training rows.

        R: ``predict``.

        Returns
        -------
        DataFrame
            A column for each component, on the data's index, with NaN for an incomplete row.

        Examples
        --------
        >>> import statlearn as sl
        >>> found = sl.prcomp("~ .", sl.dataset("usarrests"), scale=True)
        >>> found.predict(sl.dataset("usarrests").head(1)).round(2)
                  PC1   PC2   PC3   PC4
        Alabama  0.98 -1.12 -0.44 -0.15
        """
        return self._points.by_row(newdata, lambda x: x @ self._rotation, self.rotation.columns)

    def summary(self) -> Importance:
        """Each component's standard deviation and share of the variance.

        R: ``summary``.

        Returns
        -------
        Importance

        Examples
        --------
        >>> import statlearn as sl
        >>> found = sl.prcomp("~ .", sl.dataset("usarrests"), scale=True)
        >>> found.summary()
        Importance of components:
                                   PC1     PC2     PC3     PC4
        Standard deviation     1.57488 0.99487 0.59713 0.41645
        Proportion of Variance 0.62006 0.24744 0.08914 0.04336
        Cumulative Proportion  0.62006 0.86750 0.95664 1.00000
        """
        rows = ["Standard deviation", "Proportion of Variance", "Cumulative Proportion"]
        table = pd.DataFrame([self._sdev, self._shares, self._shares.cumsum()], rows, self._labels)
        return Importance(["Importance of components:"], table, [*self._scale_notes(), *self._notes()])

    @public
    def tidy(self, matrix: _Aspect = "scores") -> pd.DataFrame:
        """The scores, the loadings or the components' variances, as a long table.

        R: ``broom::tidy``.

        Parameters
        ----------
        matrix : {"scores", "loadings", "eigenvalues"}
            Which table. broom's other names for them, such as "u", "v" and "d", work too.

        Returns
        -------
        DataFrame
            `row`, `pc` and `value` for scores; `column`, `pc` and `value` for loadings; and `pc`, `std_dev`, `percent`
            and `cumulative` for eigenvalues.

        Examples
        --------
        >>> import statlearn as sl
        >>> found = sl.prcomp("~ .", sl.dataset("usarrests"), scale=True)
        >>> found.tidy("loadings").head(2).round(2)
           column  pc  value
        0  Murder   1   0.54
        1  Murder   2  -0.42
        """
        one_of("matrix", matrix, get_args(_Aspect))
        if matrix in ("scores", "u", "x", "samples"):
            return _long(self.x, "row")
        if matrix in ("loadings", "v", "rotation", "variables"):
            return _long(self.rotation, "column")
        return self.summary().tidy()

    @public
    def screeplot(self, ax: "Axes | None" = None, *, npcs: int = 10) -> "Axes":
        """Each component's share of the variance, and the running total. `plot` is the same.

        R: ``screeplot``.

        Parameters
        ----------
        npcs : int
            The most components to show.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> from matplotlib.figure import Figure
        >>> found = sl.prcomp("~ .", sl.dataset("usarrests"), scale=True)
        >>> ax = found.screeplot(Figure().subplots())
        """
        return scree_plot(ax, self._shares[: whole("npcs", npcs)])

    plot = screeplot

    @public
    def biplot(self, ax: "Axes | None" = None, *, choices: tuple[int, int] = (1, 2)) -> "Axes":
        """The rows' scores on two components, with an arrow for each column's loadings.

        R: ``biplot(fit, scale = 0)``.

        Parameters
        ----------
        choices : pair of int
            The two components, counted from 1.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import statlearn as sl
        >>> from matplotlib.figure import Figure
        >>> found = sl.prcomp("~ .", sl.dataset("usarrests"), scale=True)
        >>> found.biplot(Figure().subplots(), choices=(1, 3)).get_ylabel()
        'PC3 (9%)'
        """
        kept = self._rotation.shape[1]
        if np.shape(choices) != (2,) or choices[0] == choices[1] or not set(choices) <= set(range(1, kept + 1)):
            raise ValueError(f"choices={choices!r} must be two different components, and this fit has 1 to {kept}.")
        pair = [int(choice) - 1 for choice in choices]
        points = self._points
        titles = [f"{self._labels[j]} ({self._shares[j]:.0%})" for j in pair]
        loadings = self._rotation[:, pair]
        return biplot(ax, points.scaled @ loadings, list(points.frame.index), loadings, points.names, titles)

    def _saved_table(self) -> pd.DataFrame:
        return self.rotation

    def _details(self) -> list[Block]:
        deviations = Note(" ".join(format_together(self._sdev, 4)))
        return [Heading("Standard deviations:"), deviations, "", Heading("Rotation:"), frame_grid(self.rotation)]


@public
@documented(POINT_PARAMETERS)
def prcomp(
    formula: str,
    data: DataLike | None = None,
    *,
    center: bool = True,
    scale: bool = False,
    rank: int | None = None,
    subset: PerRow | None = None,
    na_action: NaAction = "omit",
) -> Prcomp:
    """Principal components: the uncorrelated combinations of columns that hold the most variance.

    R: ``prcomp``.

    Parameters
    ----------
    center : bool
        Whether to subtract each column's mean.
    rank : int, optional
        How many components to keep loadings and scores for. By default, all.

    Returns
    -------
    Prcomp

    Examples
    --------
    >>> import statlearn as sl
    >>> sl.prcomp("~ .", sl.dataset("usarrests"), scale=True, rank=2).rotation.round(2)
               PC1   PC2
    Murder    0.54 -0.42
    Assault   0.58 -0.19
    UrbanPop  0.28  0.87
    Rape      0.54  0.17
    """
    kept = None if rank is None else whole("rank", rank)
    spec = bind(formula, data, subset=subset, na_action=na_action)
    points = read_points(spec, "prcomp", scale, switch("center", center))
    freedom = len(points.original) - 1
    if scale and not center:  # R then divides by the root mean square
        points = replace(points, scaling=Scaling(0.0, np.sqrt(np.square(points.original).sum(axis=0) / freedom)))
    sizes, axes = principal_axes(points.scaled)
    if not sizes[0]:
        raise DataError("No column varies, so there are no components.")
    call = printed_call(prcomp, spec, data, center=center, scale=scale, rank=rank)
    return Prcomp(call, points, sizes / np.sqrt(freedom), axes[:, :kept])
