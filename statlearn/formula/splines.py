"""Spline bases: bs() and ns() with R's knots and parametrisation, and cr() and cc() with patsy's."""

from typing import TYPE_CHECKING

import numpy as np

from statlearn.base import limits
from statlearn.base.arrays import Matrix, Vector, quantiles_by_rank
from statlearn.base.errors import warn
from statlearn.formula.transform_state import State
from statlearn.tables.values import (
    Argument,
    Columns,
    Unusable,
    Value,
    all_finite,
    flag,
    one_number,
    one_string,
    vector,
    whole_number,
)

if TYPE_CHECKING:
    from scipy.interpolate import BSpline

_LEAST_CYCLIC_KNOTS = 2  # with fewer, patsy's basis is not smooth where the ends meet


def _spline(knots: Vector, coefficients: Matrix, degree: int) -> "BSpline":
    from scipy.interpolate import BSpline

    return BSpline.construct_fast(knots, np.ascontiguousarray(coefficients), degree)


def _finite(x: Value) -> Vector:
    x = vector(x)
    return x if all_finite(x) else x[np.isfinite(x)]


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


def _knots(x: Value, df: Argument, knots: Value | None, boundary: Value | None, degree: int, least: int) -> Vector:
    """The whole knot sequence. `least` is the number of columns with no interior knot."""
    x = _finite(x)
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
    x: Value,
    df: Argument = None,
    knots: Value | None = None,
    degree: Argument = 3,
    intercept: Argument = False,
    Boundary_knots: Value | None = None,
) -> State:
    degree = whole_number(degree, "the degree", 1, 20)
    full = flag(intercept, "intercept")
    sequence = _knots(x, df, knots, Boundary_knots, degree, degree + full)
    return {"knots": sequence, "degree": degree, "mix": np.eye(len(sequence) - degree - 1)[:, 1 - full :]}


def _end_pieces(state: State) -> "BSpline":
    """The spline without the basis functions that a knot on the boundary leaves with no width."""
    knots = state["knots"]
    degree = state["degree"]
    before, after = ((knots == end).sum() - degree - 1 for end in (knots[0], knots[-1]))
    return _spline(knots[before : len(knots) - after], state["mix"][before : len(state["mix"]) - after], degree)


def apply_bs(state: State, x: Value) -> Columns:
    return Columns(_end_pieces(state)(vector(x)).T)


def learn_ns(
    x: Value,
    df: Argument = None,
    knots: Value | None = None,
    intercept: Argument = False,
    Boundary_knots: Value | None = None,
) -> State:
    full = flag(intercept, "intercept")
    sequence = _knots(x, df, knots, Boundary_knots, 3, 1 + full)
    cubic = {"knots": sequence, "degree": 3, "mix": np.eye(len(sequence) - 4)[:, 1 - full :]}
    curvature = _end_pieces(cubic)(sequence[[0, -1]], nu=2)
    straight_at_ends = np.linalg.qr(curvature.T, mode="complete")[0][:, 2:]
    return {**cubic, "mix": cubic["mix"] @ straight_at_ends}


def apply_ns(state: State, x: Value) -> Columns:
    x = vector(x)
    spline = _end_pieces(state)
    nearest = np.clip(x, state["knots"][0], state["knots"][-1])
    basis = spline(nearest)
    beyond = np.flatnonzero(nearest != x)
    basis[beyond] += spline(nearest[beyond], nu=1) * (x - nearest)[beyond, None]
    return Columns(basis.T)


def _regression_knots(
    x: Vector, inner_count: int | None, knots: Value | None, lower_bound: Argument, upper_bound: Argument
) -> Vector:
    """The bounds, and between them the given knots or else quantiles of the distinct values."""
    low = x.min(initial=np.inf) if lower_bound is None else one_number(lower_bound, "lower_bound")
    high = x.max(initial=-np.inf) if upper_bound is None else one_number(upper_bound, "upper_bound")
    if not -np.inf < low < high < np.inf:
        raise Unusable("it needs at least two distinct values, and lower_bound must be below upper_bound.")
    if knots is not None:
        inner = np.unique(vector(knots))
        if inner_count is not None and inner_count != len(inner):
            raise Unusable(f"df asks for {inner_count} knots, and knots has {len(inner)}. Give only one of the two.")
    elif inner_count is None:
        raise Unusable("it needs df or knots, as in df = 5.")
    else:
        distinct = np.unique(x[(x >= low) & (x <= high)])
        if not len(distinct):
            raise Unusable("no values lie between lower_bound and upper_bound.")
        inner = quantiles_by_rank(distinct.take, len(distinct), np.arange(1, inner_count + 1) / (inner_count + 1))
    sequence = np.concatenate([[low], inner, [high]])
    if len(inner) > limits.SPLINE_COLUMNS or not (np.diff(sequence) > 0).all():
        raise Unusable(
            f"the knots, at most {limits.SPLINE_COLUMNS:,}, must differ and lie strictly between {low:g} and {high:g}. "
            "Move them, lower df, or widen lower_bound and upper_bound."
        )
    return sequence


def _is_centred(constraints: Argument) -> bool:
    if constraints is not None and one_string(constraints, "constraints") != "center":
        raise Unusable('constraints can only be "center".')
    return constraints is not None


def _inner_count(df: Argument, without_knots: int, least: int) -> int | None:
    """The inner knots that give `df` columns. Each adds one to the columns that there are `without_knots`."""
    if df is None:
        return None
    return whole_number(df, "df", without_knots + least, limits.SPLINE_COLUMNS) - without_knots


def _interpolating(knots: Vector, values: Matrix, ends: str) -> State:
    """The cubic splines that take each column of `values` at the knots."""
    from scipy.interpolate import make_interp_spline

    spline = make_interp_spline(knots, values, bc_type=ends)
    return {"knots": spline.t, "degree": 3, "mix": spline.c}


def column_sums(basis: Columns) -> Matrix:
    return basis.values.sum(axis=1, keepdims=True)


def centred_state(state: State, sums: Matrix) -> State:
    """With one column fewer, each of mean zero on the rows that gave these `column_sums`."""
    return {**state, "mix": state["mix"] @ np.linalg.qr(sums, mode="complete")[0][:, 1:]}


def learn_cr(
    x: Value,
    df: Argument = None,
    knots: Value | None = None,
    lower_bound: Argument = None,
    upper_bound: Argument = None,
    constraints: Argument = None,
) -> State:
    """A natural cubic spline whose coefficients are its values at the knots."""
    x = _finite(x)
    centred = _is_centred(constraints)
    inner_count = _inner_count(df, without_knots=1 if centred else 2, least=0)
    sequence = _regression_knots(x, inner_count, knots, lower_bound, upper_bound)
    state = _interpolating(sequence, np.eye(len(sequence)), "natural")
    return centred_state(state, column_sums(apply_cr(state, x))) if centred else state


def apply_cr(state: State, x: Value) -> Columns:
    return apply_ns(state, x)


def learn_cc(
    x: Value,
    df: Argument = None,
    knots: Value | None = None,
    lower_bound: Argument = None,
    upper_bound: Argument = None,
    constraints: Argument = None,
) -> State:
    """A cyclic cubic spline whose coefficients are its values at the knots, of which the last is the first again."""
    x = _finite(x)
    centred = _is_centred(constraints)
    inner_count = _inner_count(df, without_knots=0 if centred else 1, least=_LEAST_CYCLIC_KNOTS)
    sequence = _regression_knots(x, inner_count, knots, lower_bound, upper_bound)
    if len(sequence) - 2 < _LEAST_CYCLIC_KNOTS:
        raise Unusable(f"a cyclic spline needs at least {_LEAST_CYCLIC_KNOTS} knots between its bounds.")
    values = np.eye(len(sequence) - 1)
    state = _interpolating(sequence, np.vstack([values, values[0]]), "periodic")
    return centred_state(state, column_sums(apply_cc(state, x))) if centred else state


def apply_cc(state: State, x: Value) -> Columns:
    return Columns(_spline(state["knots"], state["mix"], state["degree"])(vector(x), extrapolate="periodic").T)
