"""Principal components."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from statlearn.base.arguments import public, switch, whole
from statlearn.base.arrays import Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.formula.model_spec import bind
from statlearn.models.fit import read_only
from statlearn.models.learners.features import Scaling
from statlearn.models.model_call import ModelCall
from statlearn.output.document import Block, Grid, Heading, Note
from statlearn.output.grids import frame_grid
from statlearn.output.numbers import format_together
from statlearn.output.table_result import TableResult
from statlearn.unsupervised.component_plots import biplot, scree_plot
from statlearn.unsupervised.points import Unsupervised, read_points


def principal_axes(x: Matrix) -> tuple[Vector, Matrix]:
    """The singular values, and the axes in columns, each signed so that its largest loading is positive."""
    square = np.linalg.qr(x, mode="r") if len(x) > x.shape[1] else x
    _, sizes, axes = np.linalg.svd(square, full_matrices=False)
    # Rounded, so that noise does not choose between loadings of one size.
    largest = axes[np.arange(len(axes)), np.abs(axes).round(10).argmax(axis=1)]
    return sizes, axes.T * np.sign(largest)


class Importance(TableResult):
    """Prints each row to its own decimal places, as R does."""

    def _blocks(self) -> list[Block]:
        deviations, *shares = self._table.to_numpy()
        rows = [format_together(deviations, 5), *([f"{share:.5f}" for share in own] for own in shares)]
        grid = Grid(list(self._table.columns), list(zip(*rows, strict=True)), list(self._table.index))
        return [Heading(self.heading[0]), grid, *map(Note, self.notes)]

    @property
    def importance(self) -> pd.DataFrame:
        return self.table


@dataclass(frozen=True, eq=False, repr=False)
class Prcomp(Unsupervised):
    """Principal components. `rotation` holds the loadings, and `x` the training rows' scores."""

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
        return read_only(self._sdev)

    @property
    def rotation(self) -> pd.DataFrame:
        return pd.DataFrame(self._rotation, self._points.names, self._labels[: self._rotation.shape[1]], copy=True)

    @property
    def center(self) -> pd.Series:
        return pd.Series(self._points.scaling.centre, self._points.names, copy=True)

    @property
    def scale(self) -> pd.Series:
        return pd.Series(self._points.scaling.spread, self._points.names, copy=True)

    @property
    def x(self) -> pd.DataFrame:
        return self.predict()

    @public
    def predict(self, newdata: Any = None) -> pd.DataFrame:
        """The scores of any rows, with the centres and scales of the training rows."""
        return self._points.by_row(newdata, lambda x: x @ self._rotation, self.rotation.columns)

    def summary(self) -> Importance:
        """Each component's standard deviation and share of the variance.

        >>> from statlearn import dataset
        >>> prcomp("~ .", dataset("usarrests"), scale=True).summary()
        Importance of components:
                                   PC1     PC2     PC3     PC4
        Standard deviation     1.57488 0.99487 0.59713 0.41645
        Proportion of Variance 0.62006 0.24744 0.08914 0.04336
        Cumulative Proportion  0.62006 0.86750 0.95664 1.00000
        """
        rows = ["Standard deviation", "Proportion of Variance", "Cumulative Proportion"]
        table = pd.DataFrame([self._sdev, self._shares, self._shares.cumsum()], rows, self._labels)
        return Importance(["Importance of components:"], table, [*self._scale_notes(), *self._notes()])

    def screeplot(self, ax: Any = None, *, npcs: int = 10) -> Any:
        """The share of the variance in each of the first `npcs` components, and its running total."""
        return scree_plot(ax, self._shares[: whole("npcs", npcs)])

    plot = screeplot

    def biplot(self, ax: Any = None, *, choices: tuple[int, int] = (1, 2)) -> Any:
        """The rows' scores on two components, counted from 1, with an arrow for each column's loadings."""
        kept = self._rotation.shape[1]
        if np.shape(choices) != (2,) or choices[0] == choices[1] or not set(choices) <= set(range(1, kept + 1)):
            raise ValueError(f"choices={choices!r} must be two different components, and this fit has 1 to {kept}.")
        pair, points = [int(choice) - 1 for choice in choices], self._points
        titles = [f"{self._labels[j]} ({self._shares[j]:.0%})" for j in pair]
        loadings = self._rotation[:, pair]
        return biplot(ax, points.scaled @ loadings, list(points.frame.index), loadings, points.names, titles)

    def _details(self) -> list[Block]:
        deviations = Note(" ".join(format_together(self._sdev, 4)))
        return [Heading("Standard deviations:"), deviations, "", Heading("Rotation:"), frame_grid(self.rotation)]


@public
def prcomp(
    formula: str,
    data: Any = None,
    *,
    center: bool = True,
    scale: bool = False,
    rank: int | None = None,
    subset: Any = None,
    na_action: str = "omit",
) -> Prcomp:
    """The principal components of a one-sided formula's columns. `rank` keeps only the first few.

    >>> from statlearn import dataset
    >>> prcomp("~ .", dataset("usarrests"), scale=True, rank=2).rotation.round(2)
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
    recipe = ModelCall.of(prcomp, spec, data, center=center, scale=scale, rank=rank)
    return Prcomp(recipe, points, sizes / np.sqrt(freedom), axes[:, :kept])
