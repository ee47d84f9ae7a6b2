"""The quadratic model of a design that is mostly zeros. Standardising only scales the penalty, so none is filled in."""

from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.compiled import kernel
from statlearn.design.moments import Bulk
from statlearn.models.penalised.solver.problem import TINY, NetProblem
from statlearn.models.penalised.solver.quadratic_models import ResidualModel
from statlearn.models.penalised.solver.spreads import off_centre, spreads

_MOSTLY_FILLED = 0.5  # of the rows. A column with more zeros lies near its centre already, for its spread.


class Entries(NamedTuple):
    """Column j has `values` in `rows`, from `starts[j]` up to the next start. Unsigned numbers index quickest."""

    starts: Index
    rows: Index
    values: Vector


@kernel
def add_columns(entries: Entries, places: Index, coefficients: Vector, eta: Matrix) -> None:
    """Add to `eta`, classes x rows, what these coefficients contribute."""
    starts, rows, values = entries
    for k in range(len(places)):
        if coefficients[k] != 0:
            c, j = (0, places[k]) if len(eta) == 1 else divmod(places[k], len(starts) - 1)
            own, coefficient = eta[c], coefficients[k]
            for entry in range(starts[j], starts[j + 1]):
                own[rows[entry]] += coefficient * values[entry]


class CentredSparseColumns:
    """The design by columns. Those that have few zeros to lose are centred, as a year or a price must be."""

    def __init__(self, problem: NetProblem, weights: Matrix) -> None:
        """`weights` are fits x rows. The columns are centred for the first fit."""
        from scipy import sparse

        values = problem.design.sparse().T.tocsr()
        count, rows = values.shape
        self.centre = np.zeros(count)
        self.is_filled = np.diff(values.indptr) > _MOSTLY_FILLED * rows
        if problem.intercept:
            full = 1 + np.flatnonzero(self.is_filled[1:])
            bulk = Bulk(problem.bulk.median[full], problem.bulk.deviation[full])
            self.centre[full] = bulk.centre(values[full] @ weights[0])
            if len(full):
                values = values - sparse.csr_array(self.centre[:, None]) @ sparse.csr_array(np.ones((1, rows)))
        if max(rows, values.nnz) < 2**31:  # passes are bound by memory, so narrow numbers are quicker
            values.indices, values.indptr = values.indices.astype(np.int32), values.indptr.astype(np.int32)
        squares = values.power(2)
        moments = (values @ weights.T).T, (squares @ weights.T).T
        self.values = values
        self.entries = Entries(
            values.indptr.astype(np.uint64), values.indices.view(f"u{values.indices.itemsize}"), values.data
        )
        self.spreads = np.ascontiguousarray(spreads(self.centre, *moments))
        self.off_centre = np.ascontiguousarray(off_centre(*moments))
        self.lengths = np.maximum(np.sqrt(squares.sum(axis=1)), TINY)

    def cosines(self, directions: Matrix) -> Matrix:
        """Between each of some unit vectors and each column."""
        products = self.values @ directions.T
        products /= self.lengths[:, None]
        return products.T

    def add_predictors(self, fits: Index, beta: Matrix, eta: Matrix) -> None:
        for fit, own in zip(fits, eta, strict=True):
            places = np.flatnonzero(beta[fit] != 0)
            add_columns(self.entries, places, beta[fit, places], own)


class SparseModel(ResidualModel):
    """`SparseDescent` minimises it."""

    def __init__(self, problem: NetProblem, columns: CentredSparseColumns, weights: Matrix, fits: slice) -> None:
        super().__init__(problem, columns, weights, fits)
        self.entries = columns.entries
        self.is_filled = np.tile(columns.is_filled, len(problem.y))  # for each coefficient

    def local_quadratic(self, fit: int, places: Index) -> tuple[Vector, Matrix]:
        """The negative gradient and the Hessian, among some of a fit's coefficients."""
        classes, columns = np.divmod(places, len(self.centre))
        values = self.columns[columns]
        cells = np.repeat(classes, np.diff(values.indptr)), values.indices
        weighted = values.copy()
        weighted.data *= self.curvature[fit][cells]
        hessian = (weighted @ values.T).toarray() * (classes[:, None] == classes)
        if self.probabilities.size:
            shared = values.copy()
            shared.data *= self.probabilities[fit][cells]
            hessian -= (weighted @ shared.T).toarray()
        return (values @ self.state[fit].T)[np.arange(len(places)), classes], hessian
