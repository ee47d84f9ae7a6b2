"""The way into the elastic-net solver: it picks the surface that suits the data's shape."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.threads import serial_blas, spans, thread_map
from statlearn.design.moments import cell_moments
from statlearn.design.parts import numeric_parts, width
from statlearn.models.penalised.solver.active_set import CentredColumns
from statlearn.models.penalised.solver.bases import rotated_path, suits_rotation, whitened_path
from statlearn.models.penalised.solver.path_solver import Walk
from statlearn.models.penalised.solver.problem import LIKELIHOODS, Fits, NetProblem, NetSettings, Path, own_spreads
from statlearn.models.penalised.solver.quadratic_models import GaussianGram, HeldLikelihood, RowSurface, Surface

MOST_GRAM_COLUMNS = 3000
_DENSE_CELLS = 200_000_000
_CACHED_CELLS = 200_000  # fits with larger Gram matrices of their own would drive each other out of the cache
_FEW_ROWS = 2500  # up to here, a large Gram matrix comes quicker from the rows than from the cells' own
_MANY_RESIDUALS = 15_000
_WORK_FOR_A_THREAD = 10_000  # entries of the design, or of a Gram matrix
_WHOLE_COST = 3  # folds. The fit to all the rows is solved more closely.


@dataclass(frozen=True, eq=False)
class Paths:
    """One path for each fit and, for least squares on cross-products, the cells' own."""

    paths: list[Path]
    moments: tuple[Vector, Matrix] | None = None
    off_centre: Mask | None = None  # fits x columns, where the fits shared one centre

    def squared_error(self, cell: int, path: Path, values: Matrix) -> Vector:
        """The cell's mean squared error under each set of coefficients, without going back to its rows."""
        assert self.moments is not None
        centre, moments = self.moments
        places = np.append(path.columns, len(centre) - 1)
        mixes = np.column_stack([values[:, 0], -np.ones(len(values))])
        mixes[:, 0] += mixes @ centre[places]
        return np.einsum("lj,lj->l", mixes @ moments[cell][np.ix_(places, places)], mixes) / (
            moments[cell, 0, 0] or np.nan
        )


def uses_gram(problem: NetProblem) -> bool:
    n, coefficients = problem.design.n, problem.design.p * len(problem.y)
    if n * problem.design.p > _DENSE_CELLS and n > coefficients:
        return True
    if problem.family == "gaussian":
        return coefficients <= min(1.5 * n, MOST_GRAM_COLUMNS)
    # Shared passes pay once the residuals outgrow the cache, or sooner where factor codes make a pass cheap.
    entries = sum(width(numeric_parts(term)) for term in problem.design.terms)
    is_tall = problem.y.size >= _MANY_RESIDUALS or (problem.design.p > 4 * entries and n * coefficients > 200_000)
    return coefficients <= min(n / 4, MOST_GRAM_COLUMNS) and is_tall


def fits_at_once(problem: NetProblem) -> int:
    """How many fits may walk together, within about two gigabytes."""
    side = min(problem.design.p, 2 * problem.design.n) * len(problem.y)
    return int(np.clip(2e9 / (32 * side**2 + 32 * problem.y.size), 2, 16))


def cell_totals(problem: NetProblem, cells: Index, count: int) -> Matrix:
    """For each cell, the weighted sums of one, of the offset, and of each row of y."""
    weights = np.ones(problem.design.n) if problem.weights is None else problem.weights
    summed = (1.0, 0.0 if problem.offset is None else problem.offset, *problem.y)
    return np.column_stack([np.bincount(cells, values * weights, count) for values in summed])


def first_intercepts(problem: NetProblem, totals: Matrix) -> Matrix:
    """From the cell totals summed for each fit."""
    means = totals / totals[:, :1]
    if not problem.intercept:
        return np.zeros_like(means[:, 2:])
    return LIKELIHOODS[problem.family].link(means[:, 2:]) - means[:, 1:2]


@serial_blas()
def fit_paths(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    found = _in_best_basis(problem, settings, fits)
    if found.off_centre is None or not problem.intercept:
        return found
    # An outlier that a fold holds out can pull the shared centre so far that the fold must be fitted about its own.
    paths = list(found.paths)
    spoilt = np.flatnonzero(own_spreads(problem, fits, found.off_centre).any(axis=1)).tolist()
    for k in spoilt:
        paths[k] = _in_best_basis(problem.blind_outside(fits.rows(k)), settings, fits.only(k)).paths[0]
    return Paths(paths, None if spoilt else found.moments)


def _mend_spreads(problem: NetProblem, fits: Fits, spreads: Matrix, far: Mask) -> None:
    """Without an intercept nothing is centred, so a column far from zero could pass for a constant."""
    if not problem.intercept:
        spreads[far] = own_spreads(problem, fits, far)[far]


def _in_best_basis(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    def alone(own: NetProblem, inner: NetSettings, fit: Fits) -> Path:
        return _fit_paths(own, inner, fit).paths[0]

    singly = [fits.only(k) for k in range(len(fits.uses))]
    if settings.standardize and len(settings.starts) - 1 < problem.design.p:
        return Paths(thread_map(lambda fit: whitened_path(problem, settings, fit, alone), singly))
    if suits_rotation(problem, settings):
        columns = CentredColumns(problem, fits.weights(problem.weights))
        _mend_spreads(problem, fits, columns.spreads, columns.off_centre)
        paths = thread_map(lambda k: rotated_path(problem, settings, singly[k], columns, k, alone), range(len(singly)))
        return Paths(paths, None, columns.off_centre)
    return _fit_paths(problem, settings, fits)


def _teams(costs: Vector, count: int) -> list[slice]:
    """Up to `count` runs of about equal cost.

    >>> _teams(np.array([3.0, 1, 1, 1]), 2)
    [slice(0, 1, None), slice(1, 4, None)]
    """
    middles = (np.cumsum(costs) - costs / 2) / costs.sum()
    edges = np.unique(np.searchsorted(middles, np.linspace(0, 1, count + 1), "right")).tolist()
    return list(itertools.starmap(slice, itertools.pairwise(edges)))


@np.errstate(over="ignore", under="ignore", invalid="ignore")
def _fit_paths(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    design, sizes, cells = problem.design, fits.sizes(), fits.uses.shape[1]
    start = first_intercepts(problem, fits.uses @ cell_totals(problem, fits.cells, cells))
    y = problem.y[0] if problem.offset is None else problem.y[0] - problem.offset
    costs = np.where(sizes == design.n, _WHOLE_COST, 1.0)

    def walk(surface: Callable[[slice], Surface], work: int, singly: bool = False) -> Paths:
        def run(team: slice) -> tuple[list[Path], Mask]:
            own = surface(team)
            _mend_spreads(problem, Fits(fits.cells, fits.uses[team]), own.spreads, own.off_centre)
            return Walk(problem, settings, own, sizes[team], start[team]).paths(), own.off_centre

        with serial_blas() as threads:
            teams = spans(len(sizes), 1) if singly else _teams(costs, threads if work > _WORK_FOR_A_THREAD else 1)
            found, far = zip(*thread_map(run, teams), strict=True)
        return Paths([path for paths in found for path in paths], off_centre=np.vstack(far))

    if not uses_gram(problem):
        weights = fits.weights(problem.weights)
        columns = CentredColumns(problem, weights)
        return walk(lambda team: RowSurface(problem, columns, weights, team), design.n * design.p)
    is_large = design.p**2 > _CACHED_CELLS
    if problem.family == "gaussian" and is_large and design.n <= _FEW_ROWS:
        design, weights = design.compact(), fits.weights(problem.weights)

        def from_rows(team: slice) -> Surface:
            own = cell_moments(design, y, weights[team.start], np.zeros_like(fits.cells), 1, problem.intercept)
            return GaussianGram(*own, np.ones((1, 1), bool))

        return walk(from_rows, design.p**2, singly=True)
    moments = cell_moments(design, y, problem.weights, fits.cells, cells, problem.intercept)
    if problem.family != "gaussian":  # the fits share their passes over the rows, and those use the threads
        return walk(lambda _: HeldLikelihood(problem, fits, *moments), work=0)
    return replace(walk(lambda team: GaussianGram(*moments, fits.uses[team]), design.p**2, is_large), moments=moments)
