"""Cubic regression splines, their cyclic form, and P-splines (Wood 2017, section 5.3)."""

import math

import numpy as np

from statlearn.base.arrays import Matrix, Vector
from statlearn.models.additive.bases import Penalised, Piecewise
from statlearn.models.additive.covariates import Covariates, Ranked, distinct
from statlearn.tables.values import Unusable

_MARGIN = 0.001  # of the range, by which a P-spline reaches beyond the data


def too_few_values(name: str, found: int, k: int) -> Unusable:
    way_out = f"Set k = {found} or less, or write" if found > 2 else "Write"
    return Unusable(
        f"{name} has {found} distinct {'value' if found == 1 else 'values'}, and a basis of k = {k} needs as many. "
        f"{way_out} it as a plain term."
    )


def with_straight_ends(breaks: Vector, inner: Matrix, is_cyclic: bool = False) -> Piecewise:
    """From the pieces between the breaks. Beyond them, each function goes on along its tangent."""
    powers, h = np.arange(inner.shape[1]), breaks[-1] - breaks[-2]
    table = np.zeros((len(inner) + 2, max(len(powers), 4), inner.shape[2]))
    table[1:-1, : len(powers)] = inner
    table[0, :2] = table[1, :2]
    table[-1, 0] = h**powers @ inner[-1]
    table[-1, 1] = (powers[1:] * h ** powers[:-1]) @ inner[-1, 1:]
    return Piecewise(breaks, table, is_cyclic)


def _spread_knots(name: str, values: Ranked, k: int) -> Vector:
    """Evenly among the distinct values."""
    if len(values) < k:
        raise too_few_values(name, len(values), k)
    places = np.linspace(0, len(values) - 1, k)
    ranks = np.unique([np.floor(places), np.ceil(places)]).astype(np.intp)
    return np.interp(places, ranks, values[ranks])


def _checked(name: str, knots: Vector, *allowed: int) -> Vector:
    if len(knots) not in allowed or len(distinct(knots)) < len(knots):
        needed = " or ".join(map(str, allowed))
        raise Unusable(f"knots has {len(knots)} values for {name}, and this basis needs {needed} distinct ones.")
    return np.sort(knots)


def _interpolating(knots: Vector, is_cyclic: bool) -> Penalised:
    """The cubic splines that are 1 at one knot and 0 at the others. The penalty is the integrated squared curvature."""
    h, size = np.diff(knots)[:, None], len(knots) - is_cyclic
    at_knots = np.eye(size)[np.arange(len(knots)) % size]
    left, right = at_knots[:-1], at_knots[1:]
    slopes = (right - left) / h
    # The slope is continuous where `bending` times the curvatures at the knots equals the jump in the chords' slopes.
    bending = (left.T @ (h * (2 * left + right)) + right.T @ (h * (left + 2 * right))) / 6
    jumps = (left - right).T @ slopes
    curved = slice(None) if is_cyclic else slice(1, -1)  # a natural spline is straight at its ends
    curvatures = np.zeros((size, size))
    curvatures[curved] = np.linalg.solve(bending[curved, curved], jumps[curved])
    first, last = left @ curvatures, right @ curvatures
    inner = np.stack([left, slopes - h * (2 * first + last) / 6, first / 2, (last - first) / (6 * h)], axis=1)
    return Penalised(with_straight_ends(knots, inner, is_cyclic), jumps.T @ curvatures, 1 if is_cyclic else 2)


def cubic_spline(name: str, x: Covariates, k: int, knots: Vector | None) -> Penalised:
    knots = _spread_knots(name, x.distinct_values(), k) if knots is None else _checked(name, knots, k)
    return _interpolating(knots, False)


def cyclic_spline(name: str, x: Covariates, k: int, knots: Vector | None) -> Penalised:
    """Two knots give just the ends of the period."""
    if k < 4:
        raise Unusable("a cyclic spline needs k = 4 or more.")
    if knots is not None and len(knots := _checked(name, knots, 2, k)) == k:
        return _interpolating(knots, True)
    return _interpolating(_spread_knots(name, x.distinct_values(also=knots), k), True)


def p_spline(name: str, x: Covariates, k: int, orders: list[int], knots: Vector | None) -> Penalised:
    """B-splines of degree `orders[0] + 1` on even knots, whose differences of order `orders[-1]` are penalised."""
    from scipy.interpolate import BSpline

    degree, differences = orders[0] + 1, orders[-1]
    if len(orders) > 2 or k <= max(degree, differences):
        raise Unusable(f"a P-spline needs one or two values of m, and with these a k above {max(degree, differences)}.")
    least, greatest = x.ends
    if least == greatest:
        raise too_few_values(name, 1, k)
    knots = x.ends if knots is None else _checked(name, knots, 2, k + degree + 1)
    if len(knots) == 2:
        low, high = knots + _MARGIN * np.ptp(knots) * np.array([-1, 1])
        knots = low + (high - low) / (k - degree) * np.arange(-degree, k + 1)
    breaks = knots[degree : k + 1]
    if least < breaks[0] or greatest > breaks[-1]:
        raise Unusable(f"the knots cover {breaks[0]:g} to {breaks[-1]:g}, and {name} goes beyond that.")
    splines = BSpline(knots, np.eye(k), degree)
    inner = np.stack([splines(breaks[:-1], power) / math.factorial(power) for power in range(degree + 1)], axis=1)
    steps = np.diff(np.eye(k), differences, axis=0)
    return Penalised(with_straight_ends(breaks, inner), steps.T @ steps, differences)
