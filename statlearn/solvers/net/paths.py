"""The way into the elastic-net solver: it picks the surface that suits the data's shape."""

from dataclasses import dataclass

import numpy as np

from statlearn.arrays import Matrix, Vector
from statlearn.design.moments import cell_moments
from statlearn.solvers.net.bases import rotated_path, suits_rotation, whitened_path
from statlearn.solvers.net.problem import LIKELIHOODS, Fits, NetProblem, NetSettings, Path
from statlearn.solvers.net.screening import CentredColumns
from statlearn.solvers.net.surfaces import GaussianGram, LikelihoodGram, RowSurface
from statlearn.solvers.net.walk import Walk
from statlearn.threads import serial_blas, spans, thread_map

_MOST_GRAM_COLUMNS = 3000
_DENSE_CELLS = 200_000_000
_CACHED_CELLS = 200_000  # fits with larger Gram matrices of their own would drive each other out of the cache
_WORK_FOR_A_THREAD = 10_000  # entries of the design, or of a Gram matrix


@dataclass(frozen=True, eq=False)
class Paths:
    """One path for each fit and, for least squares on cross-products, the cells' own."""

    paths: list[Path]
    moments: tuple[Vector, Matrix] | None = None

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
        return coefficients <= min(1.5 * n, _MOST_GRAM_COLUMNS)
    return coefficients <= min(n / 4, _MOST_GRAM_COLUMNS) and n * coefficients > 20_000


def fits_at_once(problem: NetProblem) -> int:
    """How many fits may walk together, within about two gigabytes."""
    side = min(problem.design.p, 2 * problem.design.n) * len(problem.y)
    return int(np.clip(2e9 / (32 * side**2 + 32 * problem.y.size), 2, 16))


def _first_intercepts(problem: NetProblem, fits: Fits) -> Matrix:
    if not problem.intercept:
        return np.zeros((len(fits.uses), len(problem.y)))
    weights = np.ones(problem.design.n) if problem.weights is None else problem.weights

    def means(values: Vector) -> Vector:
        totals = [
            fits.uses @ np.bincount(fits.cells, summed, fits.uses.shape[1]) for summed in (values * weights, weights)
        ]
        return totals[0] / totals[1]

    start = LIKELIHOODS[problem.family].link(np.column_stack([means(y) for y in problem.y]))
    return start if problem.offset is None else start - means(problem.offset)[:, None]


@serial_blas()
def fit_paths(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    def alone(own: NetProblem, inner: NetSettings, fit: Fits) -> Path:
        return _fit_paths(own, inner, fit).paths[0]

    singly = [Fits(fits.cells, uses[None]) for uses in fits.uses]
    if settings.standardize and len(settings.starts) - 1 < problem.design.p:
        return Paths(thread_map(lambda fit: whitened_path(problem, settings, fit, alone), singly))
    if suits_rotation(problem, settings):
        columns = CentredColumns(problem, fits.weights(problem.weights))
        return Paths(
            thread_map(lambda k: rotated_path(problem, settings, singly[k], columns, k, alone), range(len(singly)))
        )
    return _fit_paths(problem, settings, fits)


@np.errstate(over="ignore", under="ignore", invalid="ignore")
def _fit_paths(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    sizes, start, moments = fits.sizes(), _first_intercepts(problem, fits), None
    if uses_gram(problem):
        y, work = problem.y[0] if problem.offset is None else problem.y[0] - problem.offset, problem.design.p**2
        moments = cell_moments(problem.design, y, problem.weights, fits.cells, fits.uses.shape[1], problem.intercept)
        if problem.family != "gaussian":  # the fits share their passes over the rows, and those use the threads
            return Paths(Walk(problem, settings, LikelihoodGram(problem, fits, *moments), sizes, start).paths())
    else:
        weights, work = fits.weights(problem.weights), problem.design.n * problem.design.p
        columns = CentredColumns(problem, weights)

    def walk(team: slice) -> list[Path]:
        surface = (
            RowSurface(problem, columns, weights, team) if moments is None else GaussianGram(*moments, fits.uses[team])
        )
        return Walk(problem, settings, surface, sizes[team], start[team]).paths()

    with serial_blas() as threads:
        team_size = -(-len(sizes) // (threads if work > _WORK_FOR_A_THREAD else 1))
        teams = spans(len(sizes), 1 if moments is not None and work > _CACHED_CELLS else team_size)
        return Paths([path for paths in thread_map(walk, teams) for path in paths], moments)
