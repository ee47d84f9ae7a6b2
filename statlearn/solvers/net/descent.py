"""Minimising a quadratic plus the penalty: coordinate descent picks the coefficients, and conjugate gradients settle
them.

The quadratic comes in one of two forms, and only `_slope` and `_move` know which. With no weights, `vectors` is the
Hessian and `state` the negative gradient. With weights, `vectors` holds the data's columns and `state` the weighted
residuals of each class; `shares` then holds a multinomial's probabilities.
"""

from typing import NamedTuple

import numpy as np

from statlearn.arrays import Index, Mask, Matrix, Vector
from statlearn.compiled import inner_kernel, kernel

_MOST_PASSES = 10_000


class Quadratic(NamedTuple):
    vectors: Matrix
    weights: Matrix
    shares: Matrix


@inner_kernel
def _slope(q: Quadratic, state: Matrix, j: int) -> float:
    if q.weights.shape[0] == 0:
        return state[0, j]
    c = 0 if state.shape[0] == 1 else j // q.vectors.shape[0]
    column, total = j - c * q.vectors.shape[0], 0.0
    for i in range(state.shape[1]):
        total += q.vectors[column, i] * state[c, i]
    return total


@inner_kernel
def _move(q: Quadratic, state: Matrix, j: int, step: float) -> None:
    if q.weights.shape[0] == 0:
        for i in range(state.shape[1]):
            state[0, i] -= step * q.vectors[j, i]
        return
    c = 0 if state.shape[0] == 1 else j // q.vectors.shape[0]
    column = j - c * q.vectors.shape[0]
    for i in range(state.shape[1]):
        state[c, i] -= step * q.vectors[column, i] * q.weights[c, i]
    for other in range(q.shares.shape[0]):
        for i in range(state.shape[1]):
            state[other, i] += step * q.vectors[column, i] * q.weights[c, i] * q.shares[other, i]


@inner_kernel
def _clear(scratch: Matrix) -> None:
    for c in range(scratch.shape[0]):
        for i in range(scratch.shape[1]):
            scratch[c, i] = 0.0


@inner_kernel
def _curvature(q: Quadratic, scratch: Matrix, first: int, end: int) -> float:
    """A coordinate's second derivative, or Gershgorin's bound on a group's."""
    bound = 0.0
    for j in range(first, end):
        _clear(scratch)
        _move(q, scratch, j, -1.0)
        total = 0.0
        for k in range(first, end):
            total += abs(_slope(q, scratch, k))
        bound = max(bound, total)
    return bound


@inner_kernel
def _forward(upper: Matrix, size: int, values: Vector) -> None:
    for i in range(size):
        solved = values[i] = values[i] / upper[i, i]
        row, rest = upper[i, i + 1 : size], values[i + 1 : size]
        for k in range(len(row)):
            rest[k] -= solved * row[k]


@inner_kernel
def _backward(upper: Matrix, size: int, values: Vector) -> None:
    for i in range(size - 1, -1, -1):
        row, rest, total = upper[i, i + 1 : size], values[i + 1 : size], 0.0
        for k in range(len(row)):
            total += row[k] * rest[k]
        values[i] = (values[i] - total) / upper[i, i]


@inner_kernel
def _remove(upper: Matrix, members: Index, size: int, place: int) -> None:
    """Take a column out of a Cholesky factor, and make it triangular again by Givens rotations."""
    for i in range(size):
        row = upper[i, max(place, i - 1) : size]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for i in range(place, size - 1):
        members[i] = members[i + 1]
        top, bottom = upper[i, i : size - 1], upper[i + 1, i : size - 1]
        length = np.sqrt(top[0] ** 2 + bottom[0] ** 2)
        cosine, sine = top[0] / length, bottom[0] / length
        for k in range(len(top)):
            top[k], bottom[k] = cosine * top[k] + sine * bottom[k], cosine * bottom[k] - sine * top[k]


class Penalty(NamedTuple):
    """`lasso` and `ridge` have one entry for each group, and are multiplied by `strength`."""

    starts: Index
    lasso: Vector
    ridge: Vector
    lower: Vector
    upper: Vector
    strength: float


class Face(NamedTuple):
    """A Cholesky factor for the free coefficients. It lives from one lambda to the next, and may be out of date."""

    upper: Matrix
    members: Index  # the groups in it, each of one coefficient
    is_member: Mask
    counts: Index  # its size, and the conjugate-gradient steps that its age has cost
    space: Matrix  # four vectors to work in


@inner_kernel
def _is_free(penalty: Penalty, beta: Vector, g: int) -> bool:
    j = penalty.starts[g]
    unkinked = beta[j] != 0 or penalty.lasso[g] * penalty.strength == 0
    return penalty.starts[g + 1] == j + 1 and unkinked and penalty.lower[j] < beta[j] < penalty.upper[j]


@inner_kernel
def _update_face(
    q: Quadratic, scratch: Matrix, beta: Vector, penalty: Penalty, groups: Index, working: Mask, face: Face
) -> bool:
    """Make the factor hold the free coefficients. False if they are too many for it."""
    upper, members, is_member, counts, space = face
    free = 0
    for g in groups:
        free += _is_free(penalty, beta, g)
    if free > len(members):
        return False
    renew = counts[1] > 4 + counts[0] // 12  # its age has cost as much as a new one would
    for place in range(counts[0] - 1, -1, -1):
        g = members[place]
        if renew or not (working[g] and _is_free(penalty, beta, g)):
            if not renew:
                _remove(upper, members, counts[0], place)
            is_member[g] = False
            counts[0] -= 1
    counts[1] *= not renew
    column = space[0]
    for g in groups:
        if not is_member[g] and _is_free(penalty, beta, g):
            size = counts[0]
            members[size] = g
            _clear(scratch)
            _move(q, scratch, penalty.starts[g], -1.0)
            for i in range(size + 1):
                column[i] = _slope(q, scratch, penalty.starts[members[i]])
            diagonal = pivot = column[size] + penalty.ridge[g] * penalty.strength
            if diagonal > 0:
                _forward(upper, size, column)
                for i in range(size):
                    upper[i, size] = column[i]
                    pivot -= column[i] ** 2
                # A dependent column gets a tiny pivot: the step then runs along the dependence until a coefficient is
                # zero.
                # A negative one that rounding cannot explain comes of the factor's age.
                aged = pivot < -1e-7 * diagonal
                upper[size, size] = np.sqrt(1e-2 * diagonal if aged else max(pivot, 1e-9 * diagonal))
                counts[1] += aged * (5 + size)
                is_member[g] = True
                counts[0] += 1
    return True


@inner_kernel
def _settle_face(
    q: Quadratic, state: Matrix, scratch: Matrix, beta: Vector, penalty: Penalty, face: Face, tol: float
) -> float:
    """Preconditioned conjugate gradients on the free coefficients.

    One that reaches zero or a limit stops there and leaves.
    """
    upper, members, is_member, counts, space = face
    residual, solved, direction, bent = space[0], space[1], space[2], space[3]
    gain, last = 0.0, 0.0
    for i in range(counts[0]):
        g = members[i]
        j = penalty.starts[g]
        residual[i] = _slope(q, state, j) - penalty.strength * (
            penalty.lasso[g] * np.sign(beta[j]) + penalty.ridge[g] * beta[j]
        )
    for _ in range(counts[0] + 25):
        size, product = counts[0], 0.0
        for i in range(size):
            solved[i] = residual[i]
        _forward(upper, size, solved)
        for i in range(size):
            product += solved[i] ** 2
        if not product > tol:
            break
        counts[1] += last > 0
        _backward(upper, size, solved)
        _clear(scratch)
        for i in range(size):
            direction[i] = solved[i] + (product / last * direction[i] if last > 0 else 0.0)
            _move(q, scratch, penalty.starts[members[i]], direction[i])
        curvature = descent = 0.0
        for i in range(size):
            g = members[i]
            bent[i] = penalty.strength * penalty.ridge[g] * direction[i] - _slope(q, scratch, penalty.starts[g])
            curvature += direction[i] * bent[i]
            descent += direction[i] * residual[i]
        step, blocker, wall = descent / max(curvature, 1e-12 * product), -1, 0.0
        for i in range(size):
            g = members[i]
            j = penalty.starts[g]
            edge = penalty.upper[j] if direction[i] > 0 else penalty.lower[j]
            if penalty.lasso[g] * penalty.strength > 0 and beta[j] * direction[i] < 0:
                edge = 0.0
            if direction[i] != 0 and (edge - beta[j]) / direction[i] < step:
                step, blocker, wall = (edge - beta[j]) / direction[i], i, edge
        if not (descent > 0 and (blocker >= 0 or curvature > 1e-12 * product)):
            break
        for i in range(size):
            beta[penalty.starts[members[i]]] += step * direction[i]
            residual[i] -= step * bent[i]
        for c in range(state.shape[0]):
            for i in range(state.shape[1]):
                state[c, i] += step * scratch[c, i]
        gain, last = gain + step * (2 * descent - step * curvature), product
        if blocker >= 0:
            beta[penalty.starts[members[blocker]]], is_member[members[blocker]], last = wall, False, 0.0
            _remove(upper, members, size, blocker)
            for i in range(blocker, size - 1):
                residual[i] = residual[i + 1]
            counts[0] -= 1
    return gain


@inner_kernel
def _sweep(
    q: Quadratic,
    state: Matrix,
    scratch: Matrix,
    beta: Vector,
    penalty: Penalty,
    groups: Index,
    curvatures: Vector,
    slopes: Vector,
    tol: float,
) -> tuple[float, float]:
    """One coordinate update of each group. Returns the largest and the summed violation of its optimality condition."""
    worst = gain = 0.0
    for g in groups:
        first, end = penalty.starts[g], penalty.starts[g + 1]
        lasso, pull, size = penalty.lasso[g] * penalty.strength, 0.0, 0.0
        for j in range(first, end):
            slopes[j - first] = _slope(q, state, j)
            pull += slopes[j - first] ** 2
            size += abs(beta[j])
        if size == 0 and pull <= lasso**2 * (1 + 1e-9):  # the margin keeps out the twin of a column that is in
            continue
        if curvatures[g] < 0:
            curvatures[g] = _curvature(q, scratch, first, end)
        stiffness, length = curvatures[g] + penalty.ridge[g] * penalty.strength, 0.0
        for j in range(first, end):
            slopes[j - first] += curvatures[g] * beta[j]
            length += slopes[j - first] ** 2
        if not stiffness > 0:
            continue
        shrink = (1 - lasso / np.sqrt(length)) / stiffness if length > lasso**2 * (1 + 1e-9) else 0.0
        for j in range(first, end):
            new = min(max(shrink * slopes[j - first], penalty.lower[j]), penalty.upper[j])
            violation = stiffness * (new - beta[j]) ** 2
            if violation > tol / 100 or (new == 0) != (beta[j] == 0):  # a negligible move costs as much as any other
                _move(q, state, j, new - beta[j])
                beta[j], worst, gain = new, max(worst, violation), gain + violation
    return worst, gain


@inner_kernel
def _penalty_value(penalty: Penalty, beta: Vector, groups: Index) -> float:
    total = 0.0
    for g in groups:
        squares = 0.0
        for j in range(penalty.starts[g], penalty.starts[g + 1]):
            squares += beta[j] ** 2
        total += penalty.lasso[g] * np.sqrt(squares) + penalty.ridge[g] * squares / 2
    return total * penalty.strength


@inner_kernel
def _minimise(
    q: Quadratic,
    state: Matrix,
    scratch: Matrix,
    beta: Vector,
    penalty: Penalty,
    groups: Index,
    working: Mask,
    face: Face,
    curvatures: Vector,
    slopes: Vector,
    tol: float,
) -> tuple[bool, float]:
    gain = 0.0
    for _ in range(_MOST_PASSES):
        if _update_face(q, scratch, beta, penalty, groups, working, face):
            gain += _settle_face(q, state, scratch, beta, penalty, face, tol)
        worst, swept = _sweep(q, state, scratch, beta, penalty, groups, curvatures, slopes, tol)
        gain += swept
        if not worst > tol:
            return worst <= tol, gain
    return False, gain


@kernel
def descend(
    fits: Index,
    vectors: Matrix,
    weights: Matrix,
    shares: Matrix,
    state: Matrix,
    beta: Matrix,
    curvatures: Matrix,
    working: Mask,
    starts: Index,
    lasso: Matrix,
    ridge: Matrix,
    lower: Vector,
    upper: Vector,
    strengths: Vector,
    factors: Matrix,
    members: Index,
    is_member: Mask,
    counts: Index,
    tol: Vector,
) -> Matrix:
    """Minimise each of `fits` over its `working` groups, in place. A negative curvature is one not yet known.

    Returns, for each: whether the optimality conditions hold within `tol`, the model's fall in deviance, and the
    penalty's rise.
    """
    results, scratch, space = np.empty((3, len(fits))), np.empty(state.shape[1:]), np.empty((4, members.shape[1]))
    listed, slopes = np.empty(working.shape[1] + 1, np.int64), np.empty(beta.shape[1] - working.shape[1] + 1)
    for place in range(len(fits)):
        k, size = fits[place], 0
        for g in range(working.shape[1]):
            listed[size] = g
            size += working[k, g]
        q, groups = Quadratic(vectors[min(k, len(vectors) - 1)], weights[k], shares[k]), listed[:size]
        penalty = Penalty(starts, lasso[k], ridge[k], lower, upper, strengths[k])
        face, before = (
            Face(factors[k], members[k], is_member[k], counts[k], space),
            _penalty_value(penalty, beta[k], groups),
        )
        met, gain = _minimise(
            q, state[k], scratch, beta[k], penalty, groups, working[k], face, curvatures[k], slopes, tol[k]
        )
        results[0, place], results[1, place], results[2, place] = (
            met,
            gain,
            _penalty_value(penalty, beta[k], groups) - before,
        )
    return results
