"""Cross-products by cell, from which any union of cells' least squares follows without the rows."""

from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector, spaced_rows
from statlearn.base.threads import thread_map
from statlearn.design.design import Design
from statlearn.design.packed import Working
from statlearn.design.parts import Numeric

# A mean or a standard deviation of this many typical deviations is the work of outliers.
OUTLYING = 100
_ROUNDING = 1e-14
_ROWS_FOR_A_MEAN = 200
ROWS_FOR_A_MEDIAN = 15


class Bulk(NamedTuple):
    """Where each column's ordinary values lie, judged from a few rows, whatever its outliers."""

    median: Vector
    deviation: Vector  # the upper quartile of the non-zero distances from it, and infinite if there are none

    @staticmethod
    def of(sample: Matrix) -> "Bulk":
        """From rows x columns.

        >>> Bulk.of(np.array([[1.0, 0], [2, 0], [3, 0], [5, 0], [999999, 0]]))
        Bulk(median=array([3., 0.]), deviation=array([ 2., inf]))
        """
        sample = sample[spaced_rows(len(sample), ROWS_FOR_A_MEDIAN)]
        median = np.sort(sample, axis=0)[len(sample) // 2]
        distances = np.abs(sample - median)
        is_same = distances <= _ROUNDING * np.abs(median)
        quartiles = 3 * np.maximum(np.count_nonzero(~is_same, axis=0) - 1, 0) // 4
        distances[is_same] = np.inf
        return Bulk(median, np.sort(distances, axis=0)[quartiles, np.arange(len(median))])

    def centre(self, means: Vector) -> Vector:
        """The means, or the median where outliers drag a mean so far that the other rows would lose digits to it."""
        return np.where(np.abs(means - self.median) > OUTLYING * self.deviation, self.median, means)


def cell_moments(
    design: Design, y: Vector, weights: Vector | None, cells: Index, count: int, centred: bool
) -> tuple[Vector, Matrix]:
    """A centre for the columns and then y, and each cell's weighted cross-products about it.

    `centred` is only for a design with an intercept.
    """
    joint = Design(design.n, (*design.terms, (Numeric(y[None]),)), is_derived=True)
    if design.mix is not None:
        from scipy import sparse

        joint = joint.mixed(sparse.block_diag([design.mix, [[1.0]]], "csc"))
    centre = np.zeros(joint.p)
    if centred:
        sample = joint.take(spaced_rows(design.n, _ROWS_FOR_A_MEAN)).dense()[:, 1:]
        centre[1:] = Bulk.of(sample).centre(sample.mean(axis=0))
    if count > 1:
        order = np.argsort(cells.astype(np.min_scalar_type(count)), kind="stable")
        joint = joint.take(order)
        weights = None if weights is None else weights[order]
    if joint.is_small:
        joint = Design.of(joint.dense(), joint.intercept)

    def moments(rows: slice) -> Matrix:
        own = None if weights is None else weights[rows]
        sums = joint.take(rows).scan(None, lambda block, _: Working(None if own is None else own[block], None))
        return sums.gram_about(centre)

    sizes = np.bincount(cells, minlength=count)
    ranges = [slice(end - size, end) for end, size in zip(np.cumsum(sizes), sizes, strict=True)]
    return centre, np.array([moments(rows) for rows in ranges] if joint.is_small else thread_map(moments, ranges))
