"""For data that is not tall: the centred columns, and a quick look at all of them for those that may enter."""

import math
from typing import Any, Protocol

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.compiled import kernel, lean_kernel
from statlearn.base.threads import spans, thread_map
from statlearn.design.moments import Bulk
from statlearn.models.penalised.solver.penalty import Penalties
from statlearn.models.penalised.solver.problem import TINY, NetProblem
from statlearn.models.penalised.solver.spreads import off_centre, spreads

_TILE = 64  # columns. BLAS multiplies small matrices without copying them first, which is twice as quick.
_COSINE_ERROR = 1e-5  # what single precision may lose, with room to spare
_ROWS_FOR_A_THREAD = 2000  # times a tile


@kernel
def _admit(
    fits: Index,
    cosines: Matrix,
    lengths: Vector,
    beta: Matrix,
    starts: Index,
    lasso: Matrix,
    cuts: Vector,
    allowed: Mask,
    working: Mask,
    anew: bool,
) -> Mask:
    groups = working.shape[1]
    grown = np.empty(len(fits), np.bool_)
    squares = np.empty(beta.shape[1])  # bounds on the squared gradient: of each coefficient, and then of each group
    for place in range(len(fits)):
        k = fits[place]
        cosine, coefficient = cosines[k], beta[k]
        for j in range(len(squares)):
            squares[j] = ((abs(cosine[j]) + _COSINE_ERROR) * lengths[j]) ** 2 + (np.inf if coefficient[j] != 0 else 0.0)
        if groups < len(squares):
            for g in range(groups):
                total = 0.0
                for j in range(starts[g], starts[g + 1]):
                    total += squares[j]
                squares[g] = total
        penalty, cut = lasso[k], cuts[k]
        may_enter, chosen = allowed[k], working[k]
        added = False
        for g in range(groups):
            wanted = may_enter[g] & (squares[g] >= (cut * penalty[g]) ** 2)
            added |= wanted & ~chosen[g]
            chosen[g] = wanted | (chosen[g] & (not anew))
        grown[place] = added
    return grown


@lean_kernel
def predictors(fits: Index, columns: Matrix, beta: Matrix, eta: Matrix) -> None:
    """Add each fit's X beta to `eta`, passing over the zeros in beta."""
    for place in range(len(fits)):
        for c in range(eta.shape[1]):
            own, out = beta[fits[place], c * len(columns) :], eta[place, c]
            for j in range(len(columns)):
                if own[j] != 0:
                    coefficient = own[j]
                    for i in range(len(out)):
                        out[i] += coefficient * columns[j, i]


def _tiles(columns: int) -> int:
    return math.ceil(columns / _TILE)


class ResidualColumns(Protocol):
    """What a model on residuals needs of the design, dense or sparse."""

    values: Any  # the columns less `centre`, one in each row
    centre: Vector
    lengths: Vector
    spreads: Matrix  # fits x columns
    off_centre: Mask  # likewise

    def cosines(self, directions: Matrix) -> Matrix: ...

    def add_predictors(self, fits: Index, beta: Matrix, eta: Matrix) -> None: ...


class CentredColumns:
    """The design as one matrix, with a float32 copy in tiles for screening, and each fit's standard deviations."""

    def __init__(self, problem: NetProblem, weights: Matrix) -> None:
        """`weights` are fits x rows. The columns are centred for the first fit."""
        columns = problem.design.dense().T
        count, rows = columns.shape
        is_ours = columns.flags.writeable and columns.flags.c_contiguous
        self.values = columns if is_ours else np.array(columns, order="C")
        self.tiles = np.empty((_tiles(count), rows, _TILE), np.float32)
        self.centre = np.zeros(count)
        self.lengths = np.ones(count)
        self.spreads = np.empty((len(weights), count))
        self.off_centre = np.empty(self.spreads.shape, bool)
        bulk = problem.bulk

        def prepare(part: slice) -> None:
            block = self.values[part]
            if problem.intercept:
                centre = Bulk(bulk.median[part], bulk.deviation[part]).centre(block @ weights[0])
                if part.start == 0:
                    centre[0] = 0
                block -= centre[:, None]
                self.centre[part] = centre
            squares = block**2
            moments = weights @ block.T, weights @ squares.T
            self.spreads[:, part] = spreads(self.centre[part], *moments)
            self.off_centre[:, part] = off_centre(*moments)
            self.lengths[part] = np.maximum(np.sqrt(squares.sum(axis=1)), TINY)
            units = np.zeros((_tiles(len(block)) * _TILE, rows), np.float32)
            np.divide(block, self.lengths[part, None], out=units[: len(block)])
            self.tiles[part.start // _TILE : _tiles(part.stop)] = units.reshape(-1, _TILE, rows).transpose(0, 2, 1)

        thread_map(prepare, spans(count, _TILE * max(_ROWS_FOR_A_THREAD // rows, 1)))

    def cosines(self, directions: Matrix) -> Matrix:
        """Between each of some unit vectors and each column."""
        products = np.empty((len(directions), len(self.tiles), _TILE), np.float32)
        np.matmul(directions.astype(np.float32), self.tiles, out=products.transpose(1, 0, 2))
        return products.reshape(len(directions), -1)[:, : len(self.lengths)]

    def add_predictors(self, fits: Index, beta: Matrix, eta: Matrix) -> None:
        predictors(fits, self.values, beta, eta)


class Screen:
    """Every column's cosine with each fit's residuals, in single precision: enough to tell which may enter."""

    def __init__(self, columns: ResidualColumns, fits: int, classes: int) -> None:
        self.columns = columns
        self.lengths = np.tile(columns.lengths, classes)
        self.cosines = np.zeros((fits, len(self.lengths)), np.float32)
        self.residual_norms = np.ones(fits)

    def update(self, state: Matrix, fits: Index) -> None:
        residuals = state[fits]
        norms = np.maximum(np.sqrt(np.einsum("kci,kci->k", residuals, residuals)), TINY)
        directions = (residuals / norms[:, None, None]).reshape(-1, state.shape[2])
        self.cosines[fits] = self.columns.cosines(directions).reshape(len(fits), -1)
        self.residual_norms[fits] = norms

    def admit(self, fits: Index, beta: Matrix, penalties: Penalties, cuts: Vector, working: Mask, anew: bool) -> Index:
        """Add to the working sets the groups whose gradient may pass `cuts` times their penalty.

        Returns the fits that grew.
        """
        penalty = penalties.starts, penalties.lasso, cuts / self.residual_norms, penalties.allowed
        return fits[_admit(fits, self.cosines, self.lengths, beta, *penalty, working, anew)]
