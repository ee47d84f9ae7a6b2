"""Ridge on a few axes that hold all of its solutions. Rotating the columns leaves its penalty as it was."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.base.threads import product
from statlearn.design import Design, Numeric
from statlearn.models.penalised.solver.active_set import CentredColumns
from statlearn.models.penalised.solver.bases import LEAST_AXIS, Solve
from statlearn.models.penalised.solver.path_solver import LEAST_ALPHA
from statlearn.models.penalised.solver.problem import Fits, NetProblem, NetSettings, Path

_WIDE = 1.5  # columns for each row
_MANY_COLUMNS = 450
_MOST_ROWS = 2500  # with more, one Gram matrix serves all the folds sooner than a search for each
_MOST_LOST = 1e-12  # of a column's variance, with the axes that are left out
_MOST_UNFITTED = 1e-18  # of the response's variance, likewise


class Axes(NamedTuple):
    """Orthonormal combinations of the scaled columns."""

    scores: Matrix  # axes x rows
    to_columns: Callable[[Matrix], Matrix]  # from coefficients of the axes, a set in each row


def _is_wide(problem: NetProblem) -> bool:
    return problem.design.p > _WIDE * problem.design.n


def suits_rotation(problem: NetProblem, settings: NetSettings) -> bool:
    """Whether this is plain ridge on many more columns than rows or, for least squares, on about as many."""
    is_plain = settings.is_unlimited.all() and settings.penalty_factor[1:].all() and not settings.has_groups
    if settings.alpha or settings.relax or not is_plain:
        return False
    is_square = problem.design.p > _MANY_COLUMNS and problem.design.n <= _MOST_ROWS
    is_steady = problem.intercept and settings.standardize and (settings.lambdas is None or settings.lambdas.all())
    return _is_wide(problem) or bool(problem.family == "gaussian" and is_square and is_steady)


def _principal_axes(scaled: Matrix, variances: Vector) -> Axes | None:
    """The coefficients lie in the span of the rows. None if a far larger column has drowned the others' axes."""
    sizes, axes = np.linalg.eigh(scaled.T @ scaled)
    kept = sizes > LEAST_AXIS * sizes.max()
    lost = np.square(scaled @ axes[:, ~kept]).sum(axis=1) / scaled.shape[1]
    if (lost > _MOST_LOST * variances).any():
        return None
    roots, axes = np.sqrt(sizes[kept]), axes[:, kept]
    return Axes(np.ascontiguousarray((axes * roots).T), lambda values: (values / roots) @ axes.T @ scaled.T)


def _krylov_axes(scaled: Matrix, weights: Vector, y: Vector, least_lambda: Callable[[Vector], float]) -> Axes | None:
    """The residuals of conjugate gradients at the least lambda. They span the solutions at every larger one too.

    `least_lambda` finds that from the gradient. None if they would be most of the axes that there are.
    """

    def covariances(values: Vector) -> Vector:
        return product(scaled, weights * (values - weights @ values))

    variance, residual = weights @ (y - weights @ y) ** 2, covariances(y)
    ridge = least_lambda(residual) / np.sqrt(variance)  # as in glmnet, lambda is in units of sd(y)
    axes, direction = np.empty((len(scaled) // 2, len(scaled))), residual
    for count in range(len(axes)):
        size = residual @ residual
        if size <= _MOST_UNFITTED * variance * ridge:
            break
        axes[count] = residual / np.sqrt(size)
        bent = covariances(product(direction, scaled)) + ridge * direction
        residual = residual - size / (direction @ bent) * bent
        residual -= axes[: count + 1] @ residual @ axes[: count + 1]  # rounding would undo their orthogonality
        direction = residual + (residual @ residual) / size * direction
    else:
        return None
    axes = axes[:count]
    return Axes(axes @ scaled, lambda values: values @ axes) if count else None


def rotated_path(
    problem: NetProblem, settings: NetSettings, fit: Fits, columns: CentredColumns, k: int, solve: Solve
) -> Path:
    """For the fit that is the `k`th of those that `columns` were prepared for."""
    spread, factors = columns.spreads[k], settings.penalty_factor
    used = np.flatnonzero((spread > 0) & np.isfinite(factors))
    scales = spread[used] if settings.standardize else np.ones(len(used))
    units = scales * np.sqrt(factors[used])
    scaled = columns.values[used]
    scaled /= units[:, None]
    min_ratio = float(settings.min_ratios(fit.rows(0).sum(), problem.design.p))

    def entering(gradient: Matrix) -> float:
        """The lambda at which the lasso would let in the first column."""
        return (np.abs(gradient * units) / (factors[used] * scales)).max(initial=0)

    def least_lambda(gradient: Vector) -> float:
        return entering(gradient) / LEAST_ALPHA * min_ratio if settings.lambdas is None else settings.lambdas[-1]

    if _is_wide(problem):
        axes = _principal_axes(scaled, (spread[used] / units) ** 2)
    else:
        axes = _krylov_axes(scaled, fit.weights(problem.weights)[0], problem.y_less_offset(), least_lambda)
    if axes is None:
        return solve(problem, settings, fit)

    def unrotated(values: Matrix) -> Matrix:
        return axes.to_columns(values.reshape(-1, values.shape[-1])[:, 1:])

    size = len(axes.scores) + 1
    inner = replace(
        settings,
        penalty_factor=np.append(0.0, np.ones(size - 1)),
        lower=np.full(size, -np.inf),
        upper=np.full(size, np.inf),
        starts=np.arange(size + 1),
        standardize=False,
        min_ratio=min_ratio,
        first_lambda=lambda gradient: np.array([entering(unrotated(gradient.reshape(len(problem.y), -1)))]),
    )
    found = solve(replace(problem, design=Design(problem.design.n, ((), (Numeric(axes.scores),)))), inner, fit)
    rotated = np.zeros((*found.values.shape[:2], size))
    rotated[..., found.columns] = found.values
    slopes = (unrotated(rotated) / units).reshape(*rotated.shape[:2], -1)
    values = np.concatenate([rotated[..., :1] - (slopes @ columns.centre[used])[..., None], slopes], axis=2)
    return replace(found, columns=np.append(0, used), values=values, spreads=np.append(0.0, spread[used]))
