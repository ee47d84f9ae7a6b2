"""Means as combinations of a model's estimates, and weighted sums of those means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.threads import spans
from statlearn.inference.averaging import Grid
from statlearn.inference.covariance import Covariance
from statlearn.inference.estimates import Estimates, NullSpace
from statlearn.inference.linear_predictor import LinearPredictor
from statlearn.inference.protocols import HasLinearPredictor

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK_CELLS = 500_000
_CANCELLED = 1e-10  # a sum that is a smaller share of its terms is rounding
_DEPENDENT = 1e-7  # a singular value this small, among rows of length one, is rounding


@dataclass(frozen=True, eq=False)
class Combinations:
    """Quantities that are linear in the estimates, or are taken to be by the delta method."""

    values: Vector
    projected: Matrix  # their gradients, times the covariance's root
    covariance: Covariance
    # A value may be arbitrary and a difference still be estimable, so that is judged last, from rows of the design.
    design_rows: Matrix
    null_space: NullSpace | None

    def take(self, rows: Index) -> "Combinations":
        return replace(
            self, values=self.values[rows], projected=self.projected[rows], design_rows=self.design_rows[rows]
        )

    def summed(self, weights: "Matrix | csr_array") -> "Combinations":
        """A weighted sum for each row of `weights`. Sparse weights leave out a NaN that they do not use."""
        values, projected, sizes = weights @ self.values, weights @ self.projected, abs(weights)
        # Where the model makes a sum zero, one rounding error divided by another must not pass for a test.
        is_fixed = np.linalg.norm(projected, axis=1) <= _CANCELLED * (sizes @ np.linalg.norm(self.projected, axis=1))
        projected[is_fixed] = 0
        values[is_fixed & (np.abs(values) <= _CANCELLED * (sizes @ np.abs(self.values)))] = 0
        return replace(self, values=values, projected=projected, design_rows=weights @ self.design_rows)

    def slopes_to(self, other: "Combinations", step: float) -> "Combinations":
        return replace(
            self,
            values=(other.values - self.values) / step,
            projected=(other.projected - self.projected) / step,
            design_rows=(other.design_rows - self.design_rows) / step,
        )

    def estimated(self) -> tuple[Vector, Vector]:
        """The values and their standard errors; NaN where they are not estimable."""
        values = self.values
        if self.null_space is not None:
            values = np.where(self.null_space.breaks(self.design_rows), np.nan, values)
        return values, np.where(np.isnan(values), np.nan, self.covariance.projected_errors(self.projected))

    def df(self, common: float) -> Vector | float:
        return self.covariance.df_of(self.projected, common)

    def estimated_sums(self, weights: "csr_array | None", common_df: float) -> Matrix:
        """Values, standard errors and degrees of freedom. Block by block, since 500 means have 124,750 pairs."""

        def numbers(own: Combinations) -> Matrix:
            return np.array(np.broadcast_arrays(*own.estimated(), own.df(common_df)))

        if weights is None:
            return numbers(self)
        block = max(_BLOCK_CELLS // max(self.projected.shape[1], 1), 1)
        return np.hstack([numbers(self.summed(weights[rows])) for rows in spans(weights.shape[0], block)])

    def correlation_root(self) -> Matrix:
        """Rows x their rank, whose product with its transpose is the correlation matrix."""
        middle, root = self.covariance.middle, self.projected
        if isinstance(middle, np.ndarray):
            variances, axes = np.linalg.eigh(middle)
            root = root @ (axes * np.sqrt(variances.clip(0)))
        left, sizes, _ = np.linalg.svd(root / np.linalg.norm(root, axis=1, keepdims=True), full_matrices=False)
        return (left * sizes)[:, sizes > _DEPENDENT]


def _averaged_means(fit: HasLinearPredictor, grid: Grid, kept: Sequence[str]) -> Matrix:
    """Each average over the whole grid, and then its gradient, for means that are not linear in the estimates."""
    estimates, size = fit.estimates, grid.nesting.cells(kept)
    found = grid.crossed(kept, [name for name in grid.varying if name not in kept])
    is_whole = found.is_whole(size)
    is_whole[found.cells[estimates.inestimable(found.new.design)]] = False
    predictor = fit.linear_predictor()
    averages = np.full((len(predictor.classes) or 1, size, 1 + len(estimates.values)), np.nan)
    if is_whole.any():
        cells = np.flatnonzero(is_whole)
        averages[:, cells] = predictor.averages(estimates.values, *found)[:, cells]
    return averages[:, grid.existing(kept)].reshape(-1, averages.shape[2])


def _link_rows(fit: HasLinearPredictor, predictor: LinearPredictor, grid: Grid, kept: Sequence[str]) -> list[Matrix]:
    """The means' gradients, their offsets, and their rows of the design."""
    estimates = fit.estimates
    if not predictor.is_linear:
        found = _averaged_means(fit, grid, kept)
        return [found[:, 1:], found[:, 0] - found[:, 1:] @ estimates.values, found[:, :0]]
    matrix, offset = grid.averaged_design(predictor, kept)
    rows = predictor.link_rows(matrix, len(estimates.values))
    design_rows = np.tile(matrix[:, : len(fit.blueprint.assign) if estimates.null_space else 0], (len(rows), 1))
    return [np.concatenate(rows), np.tile(offset, len(rows)), design_rows]


def _combined(estimates: Estimates, covariance: Covariance, parts: Sequence[Matrix]) -> Combinations:
    gradients, offsets, design_rows = parts
    values = gradients @ estimates.values + offsets
    return Combinations(values, gradients @ covariance.root, covariance, design_rows, estimates.null_space)


def link_means(
    fit: HasLinearPredictor, grid: Grid, kept: Sequence[str], covariance: Covariance, for_plot: bool = False
) -> Combinations:
    """For each combination of the kept names; with several predictors, for each of them in turn."""
    predictor = fit.linear_predictor().for_plots() if for_plot else fit.linear_predictor()
    return _combined(fit.estimates, covariance, _link_rows(fit, predictor, grid, kept))


def link_slopes(
    fit: HasLinearPredictor, grids: tuple[Grid, Grid], step: float, kept: Sequence[str], covariance: Covariance
) -> Combinations:
    """From one grid to another. The designs are subtracted first, so that the columns that stay cancel exactly."""
    before, after = (_link_rows(fit, fit.linear_predictor(), grid, kept) for grid in grids)
    changes = [(later - earlier) / step for earlier, later in zip(before, after, strict=True)]
    return _combined(fit.estimates, covariance, changes)


def probabilities(fit: HasLinearPredictor, grid: Grid, kept: Sequence[str], covariance: Covariance) -> Combinations:
    """Class by class. As in R, it is the probabilities that are averaged."""
    flat = _averaged_means(fit, grid, kept)
    return Combinations(flat[:, 0], flat[:, 1:] @ covariance.root, covariance, flat[:, :0], None)
