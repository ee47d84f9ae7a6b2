"""The coefficients that are free to move, and conjugate gradients on them, with a Cholesky factor that is kept."""

from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Mask, Matrix, Vector
from statlearn.base.compiled import inlined_kernel, inner_kernel
from statlearn.models.penalised.solver.objective_kernels import (
    Penalty,
    Quadratic,
    clear,
    move,
    slope,
)

SPACE = 8  # vectors to work in, and so the most columns that join a factor at once
_LEAST_PIVOT = 1e-9  # of the diagonal
_ROUNDED_PIVOT = 1e-7  # as far below zero as rounding can take one
_AGED_PIVOT = 1e-2
_FLAT = 1e-12  # a curvature, beside the one that the factor expects
_EXTRA_ITERATIONS = 25  # of conjugate gradients, which without rounding need one for each coefficient


@inner_kernel
def _forward(upper: Matrix, size: int, sides: Matrix, count: int) -> None:
    """Solve for `count` right-hand sides in one reading of the factor, four rows at a time."""
    for top in range(0, size, 4):
        end = min(top + 4, size)
        for side in range(count):
            values = sides[side]
            for i in range(top, end):
                values[i] /= upper[i, i]
                for k in range(i + 1, end):
                    values[k] -= values[i] * upper[i, k]
            if end < size:
                a, row_a = values[top], upper[top, end:]
                b, row_b = values[top + 1], upper[top + 1, end:]
                c, row_c = values[top + 2], upper[top + 2, end:]
                d, row_d = values[top + 3], upper[top + 3, end:]
                rest = values[end:size]
                for k in range(len(rest)):
                    rest[k] -= a * row_a[k] + b * row_b[k] + c * row_c[k] + d * row_d[k]


@inner_kernel
def _dot(first: Vector, second: Vector, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += first[i] * second[i]
    return total


@inner_kernel
def _backward(upper: Matrix, size: int, values: Vector) -> None:
    for i in range(size - 1, -1, -1):
        values[i] = (values[i] - _dot(upper[i, i + 1 :], values[i + 1 :], size - i - 1)) / upper[i, i]


class Face(NamedTuple):
    """A Cholesky factor for the free coefficients. It lives from one lambda to the next, and may be out of date."""

    upper: Matrix
    members: Index  # the groups in it, each of one coefficient
    is_member: Mask
    counts: Index  # its size, and the conjugate-gradient steps that its age has cost
    # To work in. While extending, new columns; while settling, the vectors that `settle_face` and `_propose` name.
    space: Matrix
    moved: Matrix  # as many states


@inner_kernel
def _is_free(penalty: Penalty, beta: Vector, g: int) -> bool:
    j = penalty.starts[g]
    unkinked = beta[j] != 0 or penalty.lasso[g] * penalty.strength == 0
    return penalty.starts[g + 1] == j + 1 and unkinked and penalty.lower[j] < beta[j] < penalty.upper[j]


@inner_kernel
def _remove(face: Face, place: int, solved: Vector) -> None:
    """Move a member to just past the factor's end. Givens rotations mend the triangle, and a forward solve with it."""
    upper, members, is_member, counts = face[:4]
    size, leaver = counts[0], members[place]
    for i in range(size):
        row = upper[i, max(place, i - 1) : size]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
        if i > place:
            members[i - 1], top = members[i], upper[i - 1, i - 1 : size - 1]
            length = np.sqrt(top[0] ** 2 + row[0] ** 2)
            cosine, sine = top[0] / length, row[0] / length
            solved[i - 1], solved[i] = (
                cosine * solved[i - 1] + sine * solved[i],
                cosine * solved[i] - sine * solved[i - 1],
            )
            for k in range(len(top)):
                top[k], row[k] = cosine * top[k] + sine * row[k], cosine * row[k] - sine * top[k]
    members[size - 1] = leaver
    is_member[leaver] = False
    counts[0] = size - 1


@inner_kernel
def _extend(q: Quadratic, penalty: Penalty, face: Face, count: int) -> None:
    """Take in the `count` members past the factor's end, from what moving each would do to the state."""
    upper, members, is_member, counts, columns, moved = face
    size = counts[0]
    for i in range(size + count):
        for new in range(max(i - size, 0), count):
            columns[new, i] = slope(q, moved[new], penalty.starts[members[i]])
    _forward(upper, size, columns, count)
    for new in range(count):
        column, place = columns[new], size + new
        for i in range(size, place):
            column[i] = (column[i] - _dot(column, columns[i - size], i)) / upper[i, i]
        diagonal = column[place] + penalty.ridge[members[place]] * penalty.strength
        pivot = diagonal - _dot(column, column, place)
        # A dependent column gets a tiny pivot: the step then runs along the dependence until a coefficient is zero.
        # A negative one that rounding cannot explain comes of the factor's age.
        aged = pivot < -_ROUNDED_PIVOT * diagonal
        upper[place, place] = np.sqrt(_AGED_PIVOT * diagonal if aged else max(pivot, _LEAST_PIVOT * diagonal))
        if aged:
            counts[1] += 5 + place
        is_member[members[place]] = True
    for i in range(size + count):
        for new in range(max(i - size + 1, 0), count):
            upper[i, size + new] = columns[new, i]
    counts[0] += count


@inlined_kernel
def update_face(q: Quadratic, beta: Vector, penalty: Penalty, groups: Index, working: Mask, face: Face) -> bool:
    """Make the factor hold the free coefficients. False if they are too many for it."""
    _, members, is_member, counts, space, moved = face
    free = waiting = 0
    for g in groups:
        free += _is_free(penalty, beta, g)
    if free > len(members):
        return False
    if counts[1] > 4 + counts[0] // 12:  # its age has cost as much as a new one would
        for place in range(counts[0]):
            is_member[members[place]] = False
        counts[0] = counts[1] = 0
    for place in range(counts[0] - 1, -1, -1):
        if not (working[members[place]] and _is_free(penalty, beta, members[place])):
            _remove(face, place, space[0])
    for g in groups:
        if not is_member[g] and _is_free(penalty, beta, g):
            members[counts[0] + waiting] = g
            j, own = penalty.starts[g], moved[waiting]
            clear(own)
            move(q, own, j, -1.0)
            waiting += slope(q, own, j) + penalty.ridge[g] * penalty.strength > 0
            if waiting == SPACE:
                _extend(q, penalty, face, waiting)
                waiting = 0
    if waiting:
        _extend(q, penalty, face, waiting)
    return True


@inner_kernel
def _reach(value: float, change: float, floor: float, ceiling: float) -> float:
    """How many times `change` takes `value` to a wall."""
    return np.inf if change == 0 else max(((ceiling if change > 0 else floor) - value) / change, 0.0)


@inlined_kernel
def _propose(face: Face, starts: Index, beta: Vector) -> None:
    """From a forward solve, the change that minimises the factor's own quadratic between the walls.

    A coefficient that meets a wall stops there and leaves the factor. That takes no product with the Hessian.
    """
    upper, members, _, counts, space, _ = face
    solved, newton, proposal = space[0], space[1], space[2]
    floor, ceiling = space[3], space[4]
    for i in range(counts[0]):
        proposal[members[i]] = 0.0
    while True:
        size = counts[0]
        step = 1.0
        blocker = -1
        for i in range(size):
            newton[i] = solved[i]
        _backward(upper, size, newton)
        for i in range(size):
            g = members[i]
            reach = _reach(beta[starts[g]] + proposal[g], newton[i], floor[g], ceiling[g])
            if reach < step:
                step, blocker = reach, i
        for i in range(size):
            proposal[members[i]] += step * newton[i]
            solved[i] *= 1 - step
        if blocker < 0:
            return
        g = members[blocker]
        proposal[g] = (ceiling[g] if newton[blocker] > 0 else floor[g]) - beta[starts[g]]
        _remove(face, blocker, solved)


@inner_kernel
def settle_face(
    q: Quadratic, state: Matrix, scratch: Matrix, beta: Vector, penalty: Penalty, face: Face, tol: float
) -> tuple[bool, float]:
    """Preconditioned conjugate gradients on the free coefficients, each between walls: its limits, and zero.

    Returns whether the factor's members now meet their optimality conditions, and the gain.
    """
    upper, members, _, counts, space, _ = face
    solved, proposal = space[0], space[2]
    floor, ceiling = space[3], space[4]
    residual, direction, bent = space[5], space[6], space[7]
    starts = penalty.starts
    gain = last = 0.0
    for g in members[: counts[0]]:
        j, lasso = starts[g], penalty.lasso[g] * penalty.strength
        residual[g] = slope(q, state, j) - lasso * np.sign(beta[j]) - penalty.strength * penalty.ridge[g] * beta[j]
        floor[g] = 0.0 if lasso > 0 and beta[j] > 0 else penalty.lower[j]
        ceiling[g] = 0.0 if lasso > 0 and beta[j] < 0 else penalty.upper[j]
    for _iteration in range(counts[0] + _EXTRA_ITERATIONS):
        size = counts[0]
        for i in range(size):
            solved[i] = residual[members[i]]
        _forward(upper, size, space, 1)
        product = _dot(solved, solved, size)
        if not product > tol:
            return product <= tol, gain
        counts[1] += last > 0
        _propose(face, starts, beta)
        some_left, movers = counts[0] < size, members[:size]
        clear(scratch)
        for g in movers:
            direction[g] = proposal[g] + (product / last * direction[g] if last > 0 and not some_left else 0.0)
            move(q, scratch, starts[g], direction[g])
        curvature = descent = 0.0
        reach = np.inf
        for g in movers:
            bent[g] = penalty.strength * penalty.ridge[g] * direction[g] - slope(q, scratch, starts[g])
            curvature += direction[g] * bent[g]
            descent += direction[g] * residual[g]
            reach = min(reach, _reach(beta[starts[g]], direction[g], floor[g], ceiling[g]))
        best = descent / max(curvature, _FLAT * product)
        # Up to twice the best step still gains, and the whole step leaves the leavers on their walls.
        step = 1.0 if some_left and best > 0.5 else min(best, reach)
        if not (descent > 0 and (step < best or curvature > _FLAT * product)):
            break
        for g in movers:
            j = starts[g]
            arrives = _reach(beta[j], direction[g], floor[g], ceiling[g]) <= step
            beta[j] = (ceiling[g] if direction[g] > 0 else floor[g]) if arrives else beta[j] + step * direction[g]
            residual[g] -= step * bent[g]
        for c in range(state.shape[0]):
            for i in range(state.shape[1]):
                state[c, i] += step * scratch[c, i]
        gain += step * (2 * descent - step * curvature)
        last = product if step == best and not some_left else 0.0
    return False, gain
