"""bs() and ns(): B-spline bases with R's knots and parametrisation."""

from typing import Any

import numpy as np

from statlearn.base import limits
from statlearn.base.arrays import Matrix, Vector, quantiles_by_rank
from statlearn.base.errors import warn
from statlearn.tables.values import Columns, Unusable, all_finite, flag, vector, whole_number


def _spline(knots: Vector, coefficients: Matrix, degree: int) -> Any:
    from scipy.interpolate import BSpline

    return BSpline.construct_fast(knots, np.ascontiguousarray(coefficients), degree)


def _quantile_knots(x: Vector, number: int, low: float, high: float) -> Vector:
    inside = np.sort(x)
    inside = inside[inside.searchsorted(low) : inside.searchsorted(high, "right")]
    if not len(inside):
        raise Unusable("no values lie between the boundary knots.")
    knots = quantiles_by_rank(inside.take, len(inside), np.arange(1, number + 1) / (number + 1))
    for edge in (low, high):
        tied = knots == edge
        if tied.any() and tied.all():
            raise Unusable(f"so many values equal {edge:g} that every knot falls there. Give knots =, or lower df.")
        if tied.any():  # as in R, they move an eighth of the way to the next knot
            knots[tied] += (knots[~tied][0 if edge == low else -1] - edge) / 8
    return knots


def _knots(x: Any, df: Any, knots: Any, boundary: Any, degree: int, least: int) -> Vector:
    """The whole knot sequence. `least` is the number of columns with no interior knot."""
    x = vector(x)
    x = x if all_finite(x) else x[np.isfinite(x)]
    ends = (
        np.sort(vector(boundary)) if boundary is not None else np.array([x.min(initial=np.inf), x.max(initial=-np.inf)])
    )
    if len(ends) != 2 or not np.isfinite(ends).all() or ends[0] >= ends[1]:
        raise Unusable("it needs at least two distinct values, and Boundary.knots, if given, must be two numbers.")
    if knots is not None:
        inner = np.sort(vector(knots))
        if len(inner) > limits.SPLINE_COLUMNS or not ((inner >= ends[0]) & (inner <= ends[1])).all():
            raise Unusable(
                f"the knots, at most {limits.SPLINE_COLUMNS:,}, must lie between {ends[0]:g} and {ends[1]:g}. "
                "Move them, or widen Boundary.knots."
            )
    else:
        columns = least if df is None else whole_number(df, "df", 1, limits.SPLINE_COLUMNS)
        if columns < least:
            warn(f"df = {columns} is too small for this spline, which has {least} columns at the least.")
        inner = _quantile_knots(x, max(columns - least, 0), *ends)
    return np.concatenate([[ends[0]] * (degree + 1), inner, [ends[1]] * (degree + 1)])


def learn_bs(
    x: Any, df: Any = None, knots: Any = None, degree: Any = 3, intercept: Any = False, Boundary_knots: Any = None
) -> dict[str, Any]:
    degree, full = whole_number(degree, "the degree", 1, 20), flag(intercept, "intercept")
    sequence = _knots(x, df, knots, Boundary_knots, degree, degree + full)
    return {"knots": sequence, "degree": degree, "mix": np.eye(len(sequence) - degree - 1)[:, 1 - full :]}


def _end_pieces(state: dict[str, Any]) -> Any:
    """The spline without the basis functions that a knot on the boundary leaves with no width."""
    knots, degree = state["knots"], state["degree"]
    before, after = ((knots == end).sum() - degree - 1 for end in (knots[0], knots[-1]))
    return _spline(knots[before : len(knots) - after], state["mix"][before : len(state["mix"]) - after], degree)


def apply_bs(state: dict[str, Any], x: Any) -> Columns:
    return Columns(_end_pieces(state)(vector(x)).T)


def learn_ns(
    x: Any, df: Any = None, knots: Any = None, intercept: Any = False, Boundary_knots: Any = None
) -> dict[str, Any]:
    full = flag(intercept, "intercept")
    sequence = _knots(x, df, knots, Boundary_knots, 3, 1 + full)
    cubic = {"knots": sequence, "degree": 3, "mix": np.eye(len(sequence) - 4)[:, 1 - full :]}
    curvature = _end_pieces(cubic)(sequence[[0, -1]], nu=2)
    straight_at_ends = np.linalg.qr(curvature.T, mode="complete")[0][:, 2:]
    return {**cubic, "mix": cubic["mix"] @ straight_at_ends}


def apply_ns(state: dict[str, Any], x: Any) -> Columns:
    x, spline = vector(x), _end_pieces(state)
    nearest = np.clip(x, state["knots"][0], state["knots"][-1])
    basis = spline(nearest)
    beyond = np.flatnonzero(nearest != x)
    basis[beyond] += spline(nearest[beyond], nu=1) * (x - nearest)[beyond, None]
    return Columns(basis.T)
