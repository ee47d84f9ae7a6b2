"""Minimising a quadratic plus the penalty: coordinate descent picks coefficients, and `face` settles them."""

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.compiled import inlined_kernel, inner_kernel, lean_kernel
from statlearn.models.penalised.solver.face import SPACE, Face, settle_face, update_face
from statlearn.models.penalised.solver.objective_kernels import (
    Penalty,
    Quadratic,
    curvature_bound,
    move,
    penalty_value,
    slope,
)
from statlearn.models.penalised.solver.penalty import TWIN_MARGIN

_NEGLIGIBLE_MOVE = 1e-2  # of the tolerance. Such a move costs as much as any other.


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
        lasso = penalty.lasso[g] * penalty.strength
        squared_gradient = size = 0.0
        for j in range(first, end):
            slopes[j - first] = slope(q, state, j)
            squared_gradient += slopes[j - first] ** 2
            size += abs(beta[j])
        if size == 0 and squared_gradient <= lasso**2 * TWIN_MARGIN:
            continue
        if curvatures[g] < 0:
            curvatures[g] = curvature_bound(q, scratch, first, end)
        stiffness, length = curvatures[g] + penalty.ridge[g] * penalty.strength, 0.0
        for j in range(first, end):
            slopes[j - first] += curvatures[g] * beta[j]
            length += slopes[j - first] ** 2
        if not stiffness > 0:
            continue
        shrink = (1 - lasso / np.sqrt(length)) / stiffness if length > lasso**2 * TWIN_MARGIN else 0.0
        for j in range(first, end):
            new = min(max(shrink * slopes[j - first], penalty.lower[j]), penalty.upper[j])
            violation = stiffness * (new - beta[j]) ** 2
            if violation > _NEGLIGIBLE_MOVE * tol or (new == 0) != (beta[j] == 0):
                move(q, state, j, new - beta[j])
                beta[j] = new
                worst = max(worst, violation)
                gain += violation
    return worst, gain


@inlined_kernel
def _minimise(
    q: Quadratic,
    state: Matrix,
    scratch: Matrix,
    beta: Vector,
    penalty: Penalty,
    groups: Index,
    unsettled: Index,
    working: Mask,
    face: Face,
    curvatures: Vector,
    slopes: Vector,
    tol: float,
    passes: int,
) -> tuple[bool, float]:
    gain = 0.0
    for _ in range(passes):
        settled, size = False, 0
        if update_face(q, beta, penalty, groups, working, face):
            settled, fall = settle_face(q, state, scratch, beta, penalty, face, tol)
            gain += fall
        for g in groups:
            unsettled[size] = g
            size += not (settled and face.is_member[g])
        worst, swept = _sweep(q, state, scratch, beta, penalty, unsettled[:size], curvatures, slopes, tol)
        gain += swept
        if not worst > tol:
            return worst <= tol, gain
    return False, gain


@lean_kernel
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
    passes: int,
    results: Matrix,
    space: Matrix,
    moved: Matrix,
    listed: Index,
    slopes: Vector,
) -> None:
    """Minimise each of `fits` over its `working` groups, in place. A negative curvature is one not yet known.

    `results` gets, for each: whether the optimality conditions hold within `tol`, the model's fall in deviance, and the
    penalty's rise. The arguments after it are a `workspace`.
    """
    for place in range(len(fits)):
        k, size = fits[place], 0
        for g in range(working.shape[1]):
            listed[0, size] = g
            size += working[k, g]
        q, groups = Quadratic(vectors[min(k, len(vectors) - 1)], weights[k], shares[k]), listed[0, :size]
        penalty = Penalty(starts, lasso[k], ridge[k], lower, upper, strengths[k])
        face = Face(factors[k], members[k], is_member[k], counts[k], space, moved)
        before = penalty_value(penalty, beta[k], groups)
        own, known = state[k], curvatures[k]
        met, gain = _minimise(
            q, own, moved[0], beta[k], penalty, groups, listed[1], working[k], face, known, slopes, tol[k], passes
        )
        results[0, place] = met
        results[1, place] = gain
        results[2, place] = penalty_value(penalty, beta[k], groups) - before


def workspace(state: Matrix, beta: Matrix, working: Mask) -> tuple[Matrix, Matrix, Index, Vector]:
    """For one call of `descend`."""
    coefficients, groups = beta.shape[1], working.shape[1]
    space, moved = np.empty((SPACE, coefficients)), np.empty((SPACE, *state.shape[1:]))
    return space, moved, np.empty((2, groups + 1), np.int64), np.empty(coefficients - groups + 1)
