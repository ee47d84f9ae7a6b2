"""The way into the elastic-net solver: it picks the quadratic model that suits the data's shape."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from statlearn.base import limits
from statlearn.base.arrays import ALL, Index, Mask, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import product, serial_blas, spans, thread_map
from statlearn.design.moments import cell_moments
from statlearn.design.parts import Numeric, numeric_parts, sparse_part, width
from statlearn.models.penalised.solver.active_set import CentredColumns
from statlearn.models.penalised.solver.bases import whitened_path
from statlearn.models.penalised.solver.cox_models import CoxGram, CoxResiduals
from statlearn.models.penalised.solver.cox_problem import CoxProblem
from statlearn.models.penalised.solver.likelihood_gram import InMemoryGram
from statlearn.models.penalised.solver.path_solver import PathSolver
from statlearn.models.penalised.solver.problem import CellTotals, Fits, NetProblem, NetSettings, Path
from statlearn.models.penalised.solver.quadratic_models import GaussianGram, QuadraticModel, ResidualModel
from statlearn.models.penalised.solver.ridge_axes import rotated_path, suits_rotation
from statlearn.models.penalised.solver.sparse_model import CentredSparseColumns, SparseModel
from statlearn.models.penalised.solver.spreads import column_moments, off_centre, own_spreads
from statlearn.tables.sparse import check_can_fill

MOST_GRAM_COLUMNS = 3000
_DENSE_CELLS = 200_000_000
_CACHED_CELLS = 200_000  # fits with larger Gram matrices of their own would drive each other out of the cache
_FEW_SPARSE_COLUMNS = 200
_FEW_ROWS = 2500  # up to here, a large Gram matrix comes quicker from the rows than from the cells' own
_MANY_RESIDUALS = 15_000
_MANY_TIMES = 1000  # rows of a Cox model, whose residuals cost more than a likelihood's
_WORK_FOR_A_THREAD = 10_000  # entries of the design, or of a Gram matrix
_WHOLE_COST = 3  # folds. The fit to all the rows is solved more closely.
_BYTES_AT_ONCE = 2e9
_BYTES_PER_ENTRY = 20  # of a dense design: itself, a centred copy, and one in single precision
_BYTES_PER_SPARSE_COLUMN = 1500  # in a fit: its penalty and state, and a path of 100 values while that is assembled
_FEWEST_FITS_AT_ONCE = 2
_MOST_FITS_AT_ONCE = 16
_LEAST_SHARE_LEFT = 0.01  # of a column's sum of squares, once a fold's rows are taken away
_LEAST_ERROR_SHARE = 1e-8  # of the terms that cancel to give a squared error, which leaves it eight digits


@dataclass(frozen=True, eq=False)
class Paths:
    """One path for each fit and, for least squares on cross-products, their centre and the cells' own."""

    paths: list[Path]
    moments: tuple[Vector, Matrix] | None = None
    off_centre: Mask | None = None  # fits x columns, where the fits shared one centre
    y_off_centre: Mask | bool = False  # for each fit

    def squared_error(self, cell: int, path: Path, values: Matrix) -> Vector | None:
        """The cell's mean squared error under each set of coefficients, if the cross-products can give it."""
        if self.moments is None:
            return None
        centre, moments = self.moments
        places = np.append(path.columns, len(centre) - 1)
        gram = moments[cell][np.ix_(places, places)]
        mixes = np.column_stack([values[:, 0], -np.ones(len(values))])
        mixes[:, 0] += mixes @ centre[places]
        errors = np.vecdot(mixes @ gram, mixes)
        if (errors < _LEAST_ERROR_SHARE * (mixes**2 @ gram.diagonal())).any():
            return None
        return errors / (gram[0, 0] or np.nan)


def stays_sparse(problem: NetProblem) -> bool:
    """Whether most of the columns are sparse, and too many or too long for the dense routes to be as quick."""
    design = problem.design
    is_mostly_sparse = design.sparse_width > max(_FEW_SPARSE_COLUMNS, design.p / 2)
    return is_mostly_sparse and not design.is_small and design.mix is None and problem.family != "cox"


def uses_gram(problem: NetProblem) -> bool:
    n, coefficients = problem.design.n, problem.design.p * len(problem.y)
    if n * problem.design.p > _DENSE_CELLS and n > coefficients:
        return True
    if problem.family == "gaussian":
        return coefficients <= min(1.5 * n, MOST_GRAM_COLUMNS)
    if problem.family == "cox":
        return coefficients <= min(n / 4, MOST_GRAM_COLUMNS) and n >= _MANY_TIMES
    # Shared passes pay once the residuals outgrow the cache, or sooner where factor codes make a pass cheap.
    entries = sum(width(numeric_parts(term)) for term in problem.design.terms)
    is_mostly_factors = problem.design.p > 4 * entries
    is_tall = problem.y.size >= _MANY_RESIDUALS or (is_mostly_factors and n * coefficients > _CACHED_CELLS)
    return coefficients <= min(n / 4, MOST_GRAM_COLUMNS) and is_tall


def fits_at_once(problem: NetProblem) -> int:
    """How many fits may be solved together: fewer where memory is short."""
    spare = min(_BYTES_AT_ONCE, limits.memory() - _shared_bytes(problem))
    return int(np.clip(spare / _bytes_for_a_fit(problem), _FEWEST_FITS_AT_ONCE, _MOST_FITS_AT_ONCE))


def least_memory(problem: NetProblem) -> float:
    """The bytes that a path needs, or its cross-validation with the fewest fits at a time."""
    return _shared_bytes(problem) + _FEWEST_FITS_AT_ONCE * _bytes_for_a_fit(problem)


def _bytes_for_a_fit(problem: NetProblem) -> float:
    """About four square matrices, and four numbers for each row."""
    if stays_sparse(problem):
        return _BYTES_PER_SPARSE_COLUMN * problem.design.p * len(problem.y) + 64 * problem.y.size
    side = min(problem.design.p, 2 * problem.design.n) * len(problem.y)
    needed = 32 * side**2 + 32 * problem.y.size
    if problem.family == "cox" and not uses_gram(problem):  # its own columns, with their means in the risk sets
        needed += 16 * problem.design.n * problem.design.p
    return needed


def _shared_bytes(problem: NetProblem) -> float:
    if problem.family == "cox":  # a dense design, its sorted copy, and the risk sets' means
        return 2 * _BYTES_PER_ENTRY * problem.design.n * problem.design.p
    if stays_sparse(problem) or uses_gram(problem):
        return _bytes_for_a_fit(problem)
    return _BYTES_PER_ENTRY * problem.design.n * problem.design.p


@serial_blas()
def fit_paths(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    if settings.has_groups and stays_sparse(problem):
        problem = _filled(problem)
    found = _with_all_digits(problem, settings, fits)
    if problem.family == "cox":  # centring left a level, which the baseline takes up
        for path in found.paths:
            for own in (path, path.relaxed or path):
                own.values[..., 0] = 0
    return found


def _filled(problem: NetProblem) -> NetProblem:
    """The same problem with the zeros of its sparse terms written out, which groups need."""
    design = problem.design
    check_can_fill("the sparse columns", design.n * design.sparse_width, "They stay sparse only with group=False.")
    terms = [term if (part := sparse_part(term)) is None else (Numeric(part.block(ALL)),) for term in design.terms]
    dense = replace(problem, design=replace(design, terms=tuple(terms)))
    if least_memory(dense) > limits.memory():
        raise DataError(f"group=True would need {limits.memory_text(least_memory(dense))} here. Use group=False.")
    return dense


def _with_all_digits(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    found = _in_best_basis(problem, settings, fits)
    spoilt = _lost_digits(problem, fits, found)
    if not len(spoilt):
        return found
    paths = list(found.paths)
    for k in spoilt.tolist():
        own, fit = problem.only_seeing(fits.rows(k)), fits.only(k)
        again = _in_best_basis(own, settings, fit)
        if len(_lost_digits(own, fit, again)) and own.design.n * own.design.p <= _DENSE_CELLS:
            again = _in_best_basis(own, settings, fit, from_residuals=True)
        paths[k] = again.paths[0]
    return Paths(paths)


def _lost_digits(problem: NetProblem, fits: Fits, found: Paths) -> Index:
    """The fits for which the shared centre was too far off, as where they hold out outliers or weights are extreme.

    Each is fitted again about a centre of its own rows. Residuals alone are taken about the weighted means.
    """
    if found.off_centre is None or not problem.intercept:
        return np.empty(0, np.intp)
    return np.flatnonzero(own_spreads(problem, fits, found.off_centre).any(axis=1) | found.y_off_centre)


def _mend_spreads(problem: NetProblem, fits: Fits, spreads: Matrix, far: Mask) -> None:
    """Without an intercept nothing is centred, so a column far from zero could pass for a constant."""
    if not problem.intercept:
        spreads[far] = own_spreads(problem, fits, far)[far]


def _in_best_basis(problem: NetProblem, settings: NetSettings, fits: Fits, from_residuals: bool = False) -> Paths:
    def alone(own: NetProblem, inner: NetSettings, fit: Fits) -> Path:
        return _in_own_basis(own, inner, fit, from_residuals).paths[0]

    singly = [fits.only(k) for k in range(len(fits.uses))]
    if settings.standardize and settings.has_groups:
        return Paths(thread_map(lambda fit: whitened_path(problem, settings, fit, _mended_path), singly))
    if suits_rotation(problem, settings) and not stays_sparse(problem):
        columns = CentredColumns(problem, fits.weights(problem.weights))
        _mend_spreads(problem, fits, columns.spreads, columns.off_centre)
        paths = thread_map(lambda k: rotated_path(problem, settings, singly[k], columns, k, alone), range(len(singly)))
        return Paths(paths, None, columns.off_centre)
    return _in_own_basis(problem, settings, fits, from_residuals)


def _mended_path(problem: NetProblem, settings: NetSettings, fit: Fits) -> Path:
    found = _in_own_basis(problem, settings, fit, from_residuals=False)
    if len(_lost_digits(problem, fit, found)) and problem.design.n * problem.design.p <= _DENSE_CELLS:
        found = _in_own_basis(problem, settings, fit, from_residuals=True)
    return found.paths[0]


@np.errstate(over="ignore", under="ignore", invalid="ignore")
def _in_own_basis(problem: NetProblem, settings: NetSettings, fits: Fits, from_residuals: bool) -> Paths:
    design = problem.design
    if stays_sparse(problem):
        return _from_sparse_columns(problem, settings, fits)
    if from_residuals or not uses_gram(problem):
        weights = fits.weights(problem.weights)
        columns = CentredColumns(problem, weights)
        if isinstance(problem, CoxProblem):
            return _solve(problem, settings, fits, lambda team: CoxResiduals(problem, columns, fits, team), design.n)
        return _solve(problem, settings, fits, lambda team: ResidualModel(problem, columns, weights, team), design.n)
    if problem.family != "gaussian":
        return _from_likelihood_grams(problem, settings, fits)
    if design.p**2 > _CACHED_CELLS and design.n <= _FEW_ROWS:
        return _from_own_grams(problem, settings, fits)
    return _from_cell_grams(problem, settings, fits)


def _from_sparse_columns(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    weights = fits.weights(problem.weights)
    columns = CentredSparseColumns(problem, weights)

    def model(team: slice) -> SparseModel:
        return SparseModel(problem, columns, weights, team)

    return _solve(problem, settings, fits, model, problem.design.n)


def _moments(problem: NetProblem, cells: Index, count: int) -> tuple[Vector, Matrix]:
    return cell_moments(problem.design, problem.y_less_offset(), problem.weights, cells, count, problem.intercept)


def _y_off_centre(moments: Matrix, uses: Mask) -> Mask:
    return off_centre(*column_moments(moments, uses))[:, -1]


def _from_likelihood_grams(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    count = fits.uses.shape[1]
    centre, moments = _moments(problem, fits.cells, count)
    totals = CellTotals.of(problem, fits.cells, count)
    model: InMemoryGram
    if isinstance(problem, CoxProblem):
        model = CoxGram(problem, fits, centre, moments, totals)
    else:
        model = InMemoryGram(problem, fits, centre, moments, totals)
    # The fits stay in one team, since they share their passes over the rows, and those use the threads.
    return _solve(problem, settings, fits, lambda _: model, height=0, cell_totals=totals)


def _less_rows(problem: NetProblem, centre: Vector, whole: Matrix, rows: Index) -> Matrix | None:
    """The cross-products without some rows. None if those hold so much of a column that digits would be lost."""
    part = problem.take(rows)
    columns = (np.column_stack([part.design.dense(), part.y_less_offset()]) - centre).T * np.sqrt(part.prior_weights())
    found = product(columns, columns.T)
    np.subtract(whole, found, out=found)
    return found if (found.diagonal() >= _LEAST_SHARE_LEFT * whole.diagonal()).all() else None


def _from_own_grams(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    problem = replace(problem, design=problem.design.compact())
    weights = fits.weights(problem.weights)
    one_cell, everything = np.zeros_like(fits.cells), np.ones((1, 1), bool)
    y_off_centre = np.zeros(len(weights), bool)
    shared = _moments(problem, one_cell, 1) if len(weights) > 1 else None

    def own_moments(fit: int) -> tuple[Vector, Matrix]:
        if shared is not None:
            centre, (whole,) = shared
            if (found := _less_rows(problem, centre, whole, np.flatnonzero(~fits.rows(fit)))) is not None:
                return centre, found[None]
        return _moments(replace(problem, weights=weights[fit]), one_cell, 1)

    def model(team: slice) -> GaussianGram:
        centre, moments = own_moments(team.start)
        y_off_centre[team] = _y_off_centre(moments, everything)
        return GaussianGram(centre, moments, everything)

    return replace(_solve(problem, settings, fits, model, problem.design.p, singly=True), y_off_centre=y_off_centre)


def _from_cell_grams(problem: NetProblem, settings: NetSettings, fits: Fits) -> Paths:
    centre, moments = _moments(problem, fits.cells, fits.uses.shape[1])

    def model(team: slice) -> GaussianGram:
        return GaussianGram(centre, moments, fits.uses[team])

    p = problem.design.p
    found = _solve(problem, settings, fits, model, p, singly=p**2 > _CACHED_CELLS)
    return replace(found, moments=(centre, moments), y_off_centre=_y_off_centre(moments, fits.uses))


def _solve(
    problem: NetProblem,
    settings: NetSettings,
    fits: Fits,
    model_for: Callable[[slice], QuadraticModel],
    height: int,
    singly: bool = False,
    cell_totals: CellTotals | None = None,
) -> Paths:
    """Solve the fits in teams, each on a thread. `height` is the number of entries in one column of the model."""
    cell_totals = cell_totals or CellTotals.of(problem, fits.cells, fits.uses.shape[1])
    bulk = problem.bulk

    def run(team: slice) -> tuple[list[Path], Mask]:
        model, uses = model_for(team), fits.uses[team]
        _mend_spreads(problem, Fits(fits.cells, uses), model.spreads, model.off_centre)
        solver = PathSolver(problem.shape, settings, model, cell_totals.for_fits(uses), bulk)
        return solver.paths(), model.off_centre

    costs = np.where(fits.uses @ cell_totals.rows == problem.design.n, _WHOLE_COST, 1.0)
    with serial_blas() as threads:
        count = threads if height * problem.design.p > _WORK_FOR_A_THREAD else 1
        found, far = zip(*thread_map(run, spans(len(costs), 1) if singly else _teams(costs, count)), strict=True)
    return Paths([path for paths in found for path in paths], off_centre=np.vstack(far))


def _teams(costs: Vector, count: int) -> list[slice]:
    """Up to `count` runs of about equal cost.

    >>> _teams(np.array([3.0, 1, 1, 1]), 2)
    [slice(0, 1, None), slice(1, 4, None)]
    """
    middles = (np.cumsum(costs) - costs / 2) / costs.sum()
    edges = np.unique(np.searchsorted(middles, np.linspace(0, 1, count + 1), "right")).tolist()
    return list(itertools.starmap(slice, itertools.pairwise(edges)))
