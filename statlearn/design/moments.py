"""Cross-products by cell, from which any union of cells' least squares follows without the rows."""

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.threads import thread_map
from statlearn.design.design import Design
from statlearn.design.packed import Working
from statlearn.design.parts import Numeric


def cell_moments(
    design: Design, y: Vector, weights: Vector | None, cells: Index, count: int, centred: bool
) -> tuple[Vector, Matrix]:
    """A centre for the columns and then y, and each cell's weighted cross-products about it.

    `centred` is only for a design with an intercept.
    """
    joint = Design(design.n, (*design.terms, (Numeric(y[None]),)))
    if design.mix is not None:
        from scipy import sparse

        joint = joint.mixed(sparse.block_diag([design.mix, [[1.0]]], "csc"))
    centre = np.zeros(joint.p)
    if centred:
        centre[1:] = joint.take(slice(0, None, max(design.n // 200, 1))).dense()[:, 1:].mean(axis=0)
    if count > 1:
        order = np.argsort(cells.astype(np.min_scalar_type(count)), kind="stable")
        joint, weights = joint.take(order), None if weights is None else weights[order]
    if joint.is_small:
        joint = Design.of(joint.dense(), joint.intercept)

    def moments(rows: slice) -> Matrix:
        own = None if weights is None else weights[rows]
        sums = joint.take(rows).scan(None, lambda block, _: Working(None if own is None else own[block], None))
        return sums.gram_about(centre)

    sizes = np.bincount(cells, minlength=count)
    ranges = [slice(end - size, end) for end, size in zip(np.cumsum(sizes), sizes, strict=True)]
    return centre, np.array([moments(rows) for rows in ranges] if joint.is_small else thread_map(moments, ranges))
