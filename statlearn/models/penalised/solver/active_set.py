"""For data that is not tall: the centred columns, and a quick look at all of them for those that may enter."""

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.compiled import kernel
from statlearn.base.threads import spans, thread_map
from statlearn.models.penalised.solver.problem import NetProblem, off_centre, spreads

_TILE = 64  # columns. BLAS multiplies small matrices without copying them first, which is twice as quick.
_COSINE_ERROR = 1e-5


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
    grown, pulls, groups = np.empty(len(fits), np.bool_), np.empty(beta.shape[1]), working.shape[1]
    for place in range(len(fits)):
        k = fits[place]
        cosine, coefficient, penalty, may, chosen, cut = cosines[k], beta[k], lasso[k], allowed[k], working[k], cuts[k]
        for j in range(len(pulls)):
            pulls[j] = ((abs(cosine[j]) + _COSINE_ERROR) * lengths[j]) ** 2 + (1e300 if coefficient[j] != 0 else 0.0)
        for g in range(groups if groups < len(pulls) else 0):
            total = 0.0
            for j in range(starts[g], starts[g + 1]):
                total += pulls[j]
            pulls[g] = total
        added = False
        for g in range(groups):
            wanted = may[g] & (pulls[g] >= (cut * penalty[g]) ** 2)
            added |= wanted & ~chosen[g]
            chosen[g] = wanted | (chosen[g] & (not anew))
        grown[place] = added
    return grown


@kernel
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


class CentredColumns:
    """The design as one matrix, with a float32 copy in tiles for screening, and each fit's standard deviations."""

    def __init__(self, problem: NetProblem, weights: Matrix) -> None:
        columns = problem.design.dense().T
        self.values = (
            columns if columns.flags.writeable and columns.flags.c_contiguous else np.array(columns, order="C")
        )
        self.rough = np.empty((-(-len(columns) // _TILE), columns.shape[1], _TILE), np.float32)
        self.centre, self.lengths, self.spreads = (
            np.zeros(len(columns)),
            np.ones(len(columns)),
            np.empty((len(weights), len(columns))),
        )
        self.off_centre = np.empty(self.spreads.shape, bool)

        def prepare(part: slice) -> None:
            block, centre = self.values[part], self.centre[part]
            centre[:] = block.mean(axis=1) * problem.intercept
            centre[: part.start == 0] = 0
            block -= centre[:, None]
            squares = block**2
            moments = weights @ block.T, weights @ squares.T
            self.spreads[:, part], self.off_centre[:, part] = spreads(centre, *moments), off_centre(*moments)
            self.lengths[part] = np.maximum(np.sqrt(squares.sum(axis=1)), 1e-300)
            units = np.zeros((-(-len(block) // _TILE) * _TILE, block.shape[1]), np.float32)
            np.divide(block, self.lengths[part, None], out=units[: len(block)])
            self.rough[part.start // _TILE : -(-part.stop // _TILE)] = units.reshape(
                -1, _TILE, block.shape[1]
            ).transpose(0, 2, 1)

        thread_map(prepare, spans(len(columns), _TILE * max(2000 // columns.shape[1], 1)))


class Screen:
    """Every column's cosine with each fit's residuals, in single precision: enough to tell which may enter."""

    def __init__(self, columns: CentredColumns, fits: int, classes: int) -> None:
        self.tiles, self.lengths = columns.rough, np.tile(columns.lengths, classes)
        self.cosines, self.sizes = np.zeros((fits, len(self.lengths)), np.float32), np.ones(fits)

    def update(self, state: Matrix, fits: Index) -> None:
        residuals = state[fits]
        self.sizes[fits] = np.maximum(np.sqrt(np.einsum("kci,kci->k", residuals, residuals)), 1e-300)
        directions = (residuals / self.sizes[fits, None, None]).astype(np.float32).reshape(-1, state.shape[2])
        products = np.empty((len(directions), len(self.tiles), _TILE), np.float32)
        np.matmul(directions, self.tiles, out=products.transpose(1, 0, 2))
        self.cosines[fits] = products.reshape(len(directions), -1)[:, : len(self.lengths) // state.shape[1]].reshape(
            len(fits), -1
        )

    def admit(
        self,
        fits: Index,
        beta: Matrix,
        starts: Index,
        lasso: Matrix,
        cuts: Vector,
        allowed: Mask,
        working: Mask,
        anew: bool,
    ) -> Index:
        """Add to the working sets the groups whose gradient may pass `cuts` times their penalty.

        Returns the fits that grew.
        """
        return fits[
            _admit(fits, self.cosines, self.lengths, beta, starts, lasso, cuts / self.sizes, allowed, working, anew)
        ]
