"""A GLM by gradient descent, on whole or mini-batches.

The steps are taken on orthonormal columns, scaled so that the loss starts with a curvature of about 1 in every
direction. A learning rate then means the same for any data and family, and correlated columns do not slow the descent.
"""

from dataclasses import dataclass, replace

import numpy as np

from statlearn.base.arrays import ALL, Index, Matrix, Rows, Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import spans
from statlearn.design import Design
from statlearn.models.learners.divergence import DivergenceError, by_epoch
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.least_squares import least_squares

ALIASED = 1e-7  # lm's tol
_FIRST_RATE = 0.5
_RATE_GROWTH = 1.2
_TOL = 1e-7
_BATCH_TOL = 0.05  # in standard errors: batches are too noisy to come closer
_LOSS_FLOOR = 1e-8  # of the first loss, so that a perfect fit can converge
_LOSS_ROUNDING = 1e-13
# A loss this many times the first means divergence. Batches can raise it for a while by chance.
_DIVERGED = 1 + 1e-9
_DIVERGED_IN_BATCHES = 4
_EPOCHS_AFTER_DIVERGING = 10
_FLAT = 1e-4  # a curvature that has fallen below this means that estimates may be running away


@dataclass(frozen=True)
class Schedule:
    """The user's settings. None leaves the choice to the descent."""

    learning_rate: float | None
    batch_size: int | None
    epochs: int
    tol: float | None
    seed: int


@dataclass(frozen=True, eq=False)
class Descent:
    beta: Vector  # zero for aliased columns
    aliased: Index
    losses: Vector  # the mean deviance at the start and after each epoch
    converged: bool
    is_flat: bool


@dataclass(frozen=True, eq=False)
class _Position:
    point: Vector
    loss: float
    downhill: Vector  # minus half the gradient

    @property
    def steepness(self) -> float:
        return float(self.downhill @ self.downhill)

    def improves_on(self, other: "_Position") -> bool:
        # Near the minimum the loss changes by less than its rounding, and only the gradient shows progress.
        if abs(self.loss - other.loss) <= _LOSS_ROUNDING * other.loss:
            return self.steepness < other.steepness
        return self.loss < other.loss


@dataclass(frozen=True, eq=False)
class _Objective:
    """The mean deviance as a function of the coefficients of `columns`."""

    problem: Problem
    columns: Matrix
    batch_size: int
    rng: np.random.Generator

    @property
    def has_batches(self) -> bool:
        return self.batch_size < len(self.columns)

    def at(self, point: Vector, rows: Rows = ALL) -> _Position:
        columns, offset = self.columns[rows], self.problem.offset
        found = self.problem.working(rows, columns @ point + (0 if offset is None else offset[rows]))  # type: ignore[arg-type]
        if not np.isfinite(found.total):
            return _Position(point, np.inf, np.full(len(point), np.nan))
        return _Position(point, float(found.total) / len(columns), found.values @ columns / len(columns))

    def after_epoch(self, start: _Position, rate: float) -> _Position:
        if not self.has_batches:
            return self.at(start.point + rate * start.downhill)
        point, order = start.point, self.rng.permutation(len(self.columns))
        for span in spans(len(order), self.batch_size):
            point = point + rate * (span.stop - span.start) / self.batch_size * self.at(point, order[span]).downhill
        return self.at(point)


def _flat_start(problem: Problem) -> tuple[Vector, Matrix, Index]:
    """Coefficients that give about the mean response everywhere; the scaled basis; and the aliased columns."""
    family, n = problem.family, problem.design.n
    level = family.link.link(np.array([problem.mean_response()]))
    eta = np.full(n, level[0] - (0 if problem.offset is None else problem.offset.mean()))
    weights = problem.working(ALL, eta if problem.offset is None else eta + problem.offset).weights
    if weights is not None and np.isfinite(level[0]) and np.isfinite(weights).all():
        flat = least_squares(problem.design, eta, weights / n, ALIASED)
        if np.isfinite(problem.working(ALL, problem.predictor(flat.beta)).total):
            return flat.beta, flat.r_factor.root, flat.r_factor.aliased
    raise DataError(
        f"Gradient descent starts at the mean response, {problem.mean_response():g}, which the {family.link.name} link "
        "cannot give for every row. Check that the response varies, or use another link or glm."
    )


def _divergence(
    objective: _Objective, trial: _Position, rate: float, given: float, losses: list[float]
) -> DivergenceError:
    error = DivergenceError(
        f"Gradient descent diverged: by epoch {len(losses)} the loss had risen from {losses[0]:.4g} to "
        f"{trial.loss:.4g}. learning_rate={given:g} is too large; try {given / 4:g}, or leave it out to have it chosen."
        " This error's loss_curve and plot() show the rise."
    )
    rise: list[float] = []
    while len(rise) < _EPOCHS_AFTER_DIVERGING and np.isfinite(trial.loss):
        rise.append(trial.loss)
        trial = objective.after_epoch(trial, rate)
    error.loss_curve = by_epoch(np.array(losses + rise))
    return error


def _next_rate(rate: float, before: _Position, after: _Position, given: float | None, has_batches: bool) -> float:
    turn = before.downhill - after.downhill
    if given is None and not has_batches and turn @ before.downhill > 0:
        return rate * (turn @ before.downhill) / (turn @ turn)  # Barzilai and Borwein: 1 over the curvature just met
    return min(rate * _RATE_GROWTH, given or np.inf)


def _minimise(objective: _Objective, schedule: Schedule) -> tuple[Vector, Vector, bool]:
    """The last point, the loss after each epoch, and whether that converged.

    A given rate without batches stays fixed. Otherwise an epoch that raises the loss is undone and halves the rate,
    and one that lowers it lets the rate adapt, though not past a given one.
    """
    rows, width = objective.columns.shape
    given, has_batches = schedule.learning_rate, objective.has_batches
    tol = schedule.tol or (_BATCH_TOL / np.sqrt(rows) if has_batches else _TOL)
    rate = given or _FIRST_RATE
    now = objective.at(np.zeros(width))
    losses = [now.loss]

    def has_converged() -> bool:
        return bool(now.steepness <= tol**2 * (now.loss + _LOSS_FLOOR * losses[0]))

    while len(losses) <= schedule.epochs and not has_converged():
        trial = objective.after_epoch(now, rate)
        if given is not None and trial.loss > losses[0] * (_DIVERGED_IN_BATCHES if has_batches else _DIVERGED):
            raise _divergence(objective, trial, rate, given, losses)
        if trial.improves_on(now) or (given is not None and not has_batches):
            rate = _next_rate(rate, now, trial, given, has_batches)
            now = trial
        else:
            rate /= 2
        losses.append(now.loss)
    return now.point, np.array(losses), has_converged()


@np.errstate(all="ignore")
def descend(problem: Problem, schedule: Schedule) -> Descent:
    """Minimise the deviance, starting from the mean response."""
    problem = problem.weighted_rows()
    if problem.weights is not None:
        problem = replace(problem, weights=problem.weights / problem.weights.mean())
    start, basis, aliased = _flat_start(problem)
    rows = problem.design.n
    columns = np.ascontiguousarray(problem.design.dot(basis))
    from_start = replace(problem, offset=problem.predictor(start))
    objective = _Objective(from_start, columns, schedule.batch_size or rows, np.random.default_rng(schedule.seed))
    point, losses, converged = _minimise(objective, schedule)
    beta = start + basis @ point
    curvatures = np.linalg.eigvalsh(Design.of(columns).gram(problem.working_weights(beta)) / rows)
    return Descent(beta, aliased, losses, converged, is_flat=bool(curvatures.min(initial=1) < _FLAT))
