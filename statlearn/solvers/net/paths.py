"""The way into the elastic-net solver: it picks the surface that suits the data's shape."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from statlearn.arrays import Matrix, Vector
from statlearn.design import Design, Working
from statlearn.design.parts import width
from statlearn.solvers.net.problem import LIKELIHOODS, Fits, NetProblem, NetSettings, Path
from statlearn.solvers.net.surfaces import CentredColumns, GaussianGram, LikelihoodGram, RowSurface, cell_moments, spreads
from statlearn.solvers.net.walk import Walk
from statlearn.threads import serial_blas, spans, thread_map

_MOST_GRAM_COLUMNS = 3000
_DENSE_CELLS = 200_000_000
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
        return np.einsum("lj,lj->l", mixes @ moments[cell][np.ix_(places, places)], mixes) / moments[cell, 0, 0]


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
        totals = [fits.uses @ np.bincount(fits.cells, summed, fits.uses.shape[1]) for summed in (values * weights, weights)]
        return totals[0] / totals[1]

    start = LIKELIHOODS[problem.family].link(np.column_stack([means(y) for y in problem.y]))
    return start if problem.offset is None else start - means(problem.offset)[:, None]


@serial_blas()
def fit_paths(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    if settings.standardize and len(settings.starts) - 1 < problem.design.p:
        return Paths(thread_map(lambda uses: _whitened_path(problem, settings, Fits(fits.cells, uses[None])), list(fits.uses)))
    return _fit_paths(problem, settings, fits)


@np.errstate(over="ignore", under="ignore", invalid="ignore")
def _fit_paths(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    sizes, start, moments = fits.sizes(), _first_intercepts(problem, fits), None
    if uses_gram(problem):
        moments, work = cell_moments(problem, fits), problem.design.p**2
        if problem.family != "gaussian":  # the fits share their passes over the rows, and those use the threads
            return Paths(Walk(problem, settings, LikelihoodGram(problem, fits, *moments), sizes, start).paths())
    else:
        weights, work = fits.weights(problem.weights), problem.design.n * problem.design.p
        columns = CentredColumns(problem, weights)

    def walk(team: slice) -> list[Path]:
        surface = RowSurface(problem, columns, weights, team) if moments is None else GaussianGram(*moments, fits.uses[team])
        return Walk(problem, settings, surface, sizes[team], start[team]).paths()

    with serial_blas() as threads:
        teams = spans(len(sizes), -(-len(sizes) // (threads if work > _WORK_FOR_A_THREAD else 1)))
        return Paths([path for paths in thread_map(walk, teams) for path in paths], moments)


def _whitening(problem: NetProblem, term: Any, weights: Vector) -> tuple[Matrix, Vector]:
    """A matrix that makes the term's columns orthonormal over the training rows, and their standard deviations."""
    sums = Design(problem.design.n, ((), term)).scan(None, lambda rows, _: Working(weights[rows], None))
    means, spread = sums.gram[0, 1:], spreads(sums.centre[1:], sums.gram[0, 1:], sums.gram.diagonal()[1:])
    inverse = np.divide(1, spread, np.zeros_like(spread), where=spread > 0)
    sizes, axes = np.linalg.eigh((sums.gram[1:, 1:] - np.outer(means, means)) * np.outer(inverse, inverse))
    kept = sizes > 1e-10
    return inverse[:, None] * axes[:, kept] / np.sqrt(sizes[kept]), spread


def _whitened_path(problem: NetProblem, settings: NetSettings, fit: Fits) -> Path:
    """The group lasso on orthonormalised groups, so that neither a reference level nor a basis changes the fit."""
    from scipy import sparse

    weights, blocks, spread, first = fit.weights(problem.weights)[0], [], np.zeros(problem.design.p), 0
    group_sizes = dict(zip(settings.starts[:-1].tolist(), np.diff(settings.starts).tolist(), strict=True))
    for term in problem.design.terms:
        size = width(term)
        if group_sizes.get(first, 1) > 1:
            block, spread[first : first + size] = _whitening(problem, term, weights)
            group_sizes[first] = block.shape[1]
        blocks.append(block if size > 1 and first + 1 not in group_sizes else sparse.eye_array(size))
        first += size
    mix = sparse.block_diag([sparse.coo_array(block) for block in blocks], "csc")
    origins, counts = np.array(list(group_sizes)), np.array(list(group_sizes.values()))
    inner = replace(
        settings,
        starts=np.append(0, np.cumsum(counts[counts > 0])),
        **{name: np.repeat(getattr(settings, name)[origins], counts) for name in ("penalty_factor", "lower", "upper")},
    )
    found = _fit_paths(replace(problem, design=problem.design.mixed(mix)), inner, fit).paths[0]
    back = mix[:, found.columns].tocsr()
    columns = np.flatnonzero(np.diff(back.indptr))
    spread = np.where(spread > 0, spread, abs(back) @ found.spreads)

    def restored(path: Path) -> Path:
        values = (back[columns] @ path.values.reshape(-1, len(path.columns)).T).T.reshape(*path.values.shape[:2], -1)
        return replace(path, columns=columns, values=values, spreads=spread[columns], relaxed=path.relaxed and restored(path.relaxed))

    return restored(found)
