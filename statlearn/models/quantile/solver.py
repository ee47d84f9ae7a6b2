"""The exact minimum of the pinball loss, by scipy's HiGHS on just the rows that lie near it.

The others are taken to stay above it or below it, which is then checked (Portnoy and Koenker 1997).
"""

from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Mask, Matrix, Vector
from statlearn.base.errors import DataError

_LEAST_ROWS, _ROWS_FOR_EACH_COLUMN = 200, 20  # of a linear programme
_NARROWING, _STEPS_AT_EACH_WIDTH, _MOST_HALVINGS = 3, 2, 8
_RIDGE = 1e-3  # as a share of the mean curvature, for a rare level that has no row within the width
_ROUNDING, _AT_BOUND = 1e-12, 1e-9


class Vertex(NamedTuple):
    beta: Vector
    is_unique: bool


def _smoothed_loss(residuals: Vector, tau: float, width: float) -> float:
    inside = np.clip(residuals, -width, width)
    return (inside @ residuals - inside @ inside / 2) / (2 * width) + (tau - 0.5) * residuals.sum()


def _approximate(x: Matrix, y: Vector, tau: float, beta: Vector, near: int) -> Vector:
    """Newton's method on a loss whose corner is rounded over ever fewer rows, down to the `near` ones."""
    residuals, inside = y - x @ beta, len(y)
    while (inside := inside // _NARROWING) > near:
        if not (width := np.partition(np.abs(residuals), inside)[inside]) > 0:
            break
        for _ in range(_STEPS_AT_EACH_WIDTH):
            rows, loss = x[np.abs(residuals) <= width], _smoothed_loss(residuals, tau, width)
            curvature = rows.T @ rows + _RIDGE * inside / len(y) * np.eye(len(beta))
            step = np.linalg.solve(curvature, (np.clip(residuals, -width, width) + (2 * tau - 1) * width) @ x)
            change = x @ step
            for share in 0.5 ** np.arange(_MOST_HALVINGS):
                if _smoothed_loss(moved := residuals - share * change, tau, width) < loss:
                    beta, residuals = beta + share * step, moved
                    break
    return beta


def _programme(x: Matrix, residuals: Vector, tau: float, is_near: Mask) -> Vertex | None:
    """The step to the minimum, if there is one at which the other rows keep their sides. It solves the dual."""
    from scipy.optimize import linprog

    own, stretch = residuals[is_near], np.sqrt(len(x))
    unit = np.median(np.abs(own[own != 0])) if own.any() else 1.0  # since HiGHS has absolute tolerances
    pull = np.where(is_near, 0, tau - (residuals <= 0)) @ x
    rows = stretch * x[is_near].T
    found = linprog(-own / unit, A_eq=rows, b_eq=-stretch * pull, bounds=(tau - 1, tau), options={"presolve": False})
    if not found.success:
        return None
    between = (found.x > tau - 1 + _AT_BOUND) & (found.x < tau - _AT_BOUND)
    return Vertex(-found.eqlin.marginals * unit * stretch, bool(between.sum() >= x.shape[1]))


def solve_quantile(x: Matrix, y: Vector, tau: float, start: Vector) -> Vertex:
    """`x` has orthonormal columns, and any weights are in it and in `y`."""
    near, rounding = _LEAST_ROWS + _ROWS_FOR_EACH_COLUMN * x.shape[1], _ROUNDING * np.abs(y)
    beta = _approximate(x, y, tau, start, near)
    residuals, is_near = y - x @ beta, np.zeros(len(y), bool)
    residuals[np.abs(residuals) < rounding] = 0
    # A row with high leverage moves further with the coefficients, so it counts as nearer.
    distances = residuals**2 / np.maximum(np.einsum("ij,ij->i", x, x), _ROUNDING**2)
    while not is_near.all():
        is_near[np.argpartition(distances, min(near, len(y)) - 1)[:near]] = True
        if (step := _programme(x, residuals, tau, is_near)) is not None:
            crossed = ~is_near & (np.where(residuals > 0, 1, -1) * (residuals - x @ step.beta) < -rounding)
            if not crossed.any():
                return Vertex(beta + step.beta, step.is_unique)
        near *= 2
    raise DataError("The linear programme could not be solved. Look for an outlier in the response or the weights.")
