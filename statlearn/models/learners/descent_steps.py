"""A GLM by gradient descent, on whole or mini-batches.

The steps are taken on orthonormal columns, scaled so that the loss starts with a curvature of about 1 in every
direction. A learning rate then means the same for any data and family, and correlated columns do not slow the descent.
"""

from dataclasses import dataclass, replace

import numpy as np

from statlearn.base.arrays import ALL, Matrix, Vector
from statlearn.base.errors import DataError
from statlearn.base.threads import spans
from statlearn.design import Design
from statlearn.solvers.glm_problem import Problem
from statlearn.solvers.least_squares import least_squares

ALIASED = 1e-7  # lm's tol
_FIRST_RATE, _GROWTH = 0.5, 1.2
_RUNAWAY_EPOCHS = 10
_FLAT = 1e-4  # a curvature that has fallen below this means that estimates may be running away


class Diverged(ValueError):
    """The learning rate is too large. `losses` go on for a few epochs past the first that showed it."""

    losses: Vector


@dataclass(frozen=True, eq=False)
class Descent:
    beta: Vector  # zero for aliased columns
    aliased: Vector
    losses: Vector  # the mean deviance at the start and after each epoch
    converged: bool
    is_flat: bool


@dataclass(frozen=True, eq=False)
class _Surface:
    """The mean deviance as a function of the coefficients of `columns`."""

    problem: Problem
    columns: Matrix

    def at(self, point: Vector, rows: Vector | slice = ALL) -> tuple[float, Vector]:
        """The loss, and the way downhill: minus half its gradient."""
        columns, offset = self.columns[rows], self.problem.offset
        found = self.problem.working(rows, columns @ point + (0 if offset is None else offset[rows]))  # type: ignore[arg-type]
        if not np.isfinite(found.total):
            return np.inf, np.full(len(point), np.nan)
        return float(found.total) / len(columns), found.values @ columns / len(columns)

    def after_batches(self, point: Vector, rate: float, size: int, rng: np.random.Generator) -> Vector:
        order = rng.permutation(len(self.columns))
        for span in spans(len(order), size):
            point = point + rate * (span.stop - span.start) / size * self.at(point, order[span])[1]
        return point


def _flat_start(problem: Problem) -> tuple[Vector, Matrix, Vector]:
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


@np.errstate(all="ignore")
def descend(
    problem: Problem, learning_rate: float | None, batch_size: int | None, epochs: int, tol: float | None, seed: int
) -> Descent:
    """A given rate on whole batches stays fixed. Otherwise an epoch that raises the loss is undone and halves the rate,
    and one that lowers it lets the rate adapt, though not past a given one.
    """
    problem = problem.weighted_rows()
    if problem.weights is not None:
        problem = replace(problem, weights=problem.weights / problem.weights.mean())
    start, basis, aliased = _flat_start(problem)
    n, columns = problem.design.n, np.ascontiguousarray(problem.design.dot(basis))
    surface = _Surface(replace(problem, offset=problem.predictor(start)), columns)
    size, rng = min(batch_size or n, n), np.random.default_rng(seed)
    # Batches are noisy, so they stop at a twentieth of a standard error.
    tol = tol or (1e-7 if size == n else 0.05 / np.sqrt(n))
    rate, point = learning_rate or _FIRST_RATE, np.zeros(columns.shape[1])
    loss, downhill = surface.at(point)
    losses = [loss]

    def has_converged() -> bool:
        return bool(downhill @ downhill <= tol**2 * (loss + 1e-8 * losses[0]))

    def after_epoch(point: Vector, downhill: Vector) -> Vector:
        return point + rate * downhill if size == n else surface.after_batches(point, rate, size, rng)

    while len(losses) <= epochs and not has_converged():
        trial = after_epoch(point, downhill)
        trial_loss, trial_downhill = surface.at(trial)
        if learning_rate is not None and trial_loss > losses[0] * (1 + 1e-9 if size == n else 4):
            error = Diverged(
                f"Gradient descent diverged: by epoch {len(losses)} the loss had risen from {losses[0]:.4g} to "
                f"{trial_loss:.4g}. learning_rate={learning_rate:g} is too large; try {learning_rate / 4:g}, or leave "
                "it out to have it chosen."
            )
            for _ in range(_RUNAWAY_EPOCHS):
                if np.isfinite(trial_loss):
                    losses.append(trial_loss)
                    trial_loss, trial_downhill = surface.at(trial := after_epoch(trial, trial_downhill))
            error.losses = np.array(losses)
            raise error
        # Near the minimum the loss changes by less than its rounding, and only the gradient shows progress.
        is_tied = abs(trial_loss - loss) <= 1e-13 * loss
        is_better = trial_downhill @ trial_downhill < downhill @ downhill if is_tied else trial_loss < loss
        if is_better or (learning_rate is not None and size == n):
            turn = downhill - trial_downhill
            if learning_rate is None and size == n and turn @ downhill > 0:
                rate *= (turn @ downhill) / (turn @ turn)  # Barzilai and Borwein: 1 over the curvature just met
            else:
                rate = min(rate * _GROWTH, learning_rate or np.inf)
            point, loss, downhill = trial, trial_loss, trial_downhill
        else:
            rate /= 2
        losses.append(loss)
    beta = start + basis @ point
    curvatures = np.linalg.eigvalsh(Design.of(columns).gram(problem.working_weights(beta)) / n)
    return Descent(beta, aliased, np.array(losses), has_converged(), bool(curvatures.min(initial=1) < _FLAT))
