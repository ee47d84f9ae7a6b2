"""A quadratic and a penalty, as the compiled descent sees them.

The quadratic comes in one of two forms, and only `slope` and `move` know which. With no weights, `vectors` is the
Hessian and `state` the negative gradient. With weights, `vectors` holds the data's columns and `state` the weighted
residuals of each class; `shares` then holds a multinomial's probabilities.
"""

from typing import NamedTuple

import numpy as np

from statlearn.base.arrays import Index, Matrix, Vector
from statlearn.base.compiled import inner_kernel


class Quadratic(NamedTuple):
    vectors: Matrix
    weights: Matrix
    shares: Matrix


@inner_kernel
def slope(q: Quadratic, state: Matrix, j: int) -> float:
    if q.weights.shape[0] == 0:
        return state[0, j]
    c = 0 if state.shape[0] == 1 else j // q.vectors.shape[0]
    column, total = j - c * q.vectors.shape[0], 0.0
    for i in range(state.shape[1]):
        total += q.vectors[column, i] * state[c, i]
    return total


@inner_kernel
def move(q: Quadratic, state: Matrix, j: int, step: float) -> None:
    if q.weights.shape[0] == 0:
        for i in range(state.shape[1]):
            state[0, i] -= step * q.vectors[j, i]
        return
    c = 0 if state.shape[0] == 1 else j // q.vectors.shape[0]
    column = j - c * q.vectors.shape[0]
    if q.shares.shape[0] == 0:
        for i in range(state.shape[1]):
            state[c, i] -= step * q.vectors[column, i] * q.weights[c, i]
    for other in range(q.shares.shape[0]):
        own = 1.0 if other == c else 0.0
        for i in range(state.shape[1]):
            state[other, i] += step * q.vectors[column, i] * q.weights[c, i] * (q.shares[other, i] - own)


@inner_kernel
def clear(scratch: Matrix) -> None:
    for c in range(scratch.shape[0]):
        for i in range(scratch.shape[1]):
            scratch[c, i] = 0.0


@inner_kernel
def curvature_bound(q: Quadratic, scratch: Matrix, first: int, end: int) -> float:
    """A coordinate's second derivative, or Gershgorin's bound on a group's."""
    bound = 0.0
    for j in range(first, end):
        clear(scratch)
        move(q, scratch, j, -1.0)
        total = 0.0
        for k in range(first, end):
            total += abs(slope(q, scratch, k))
        bound = max(bound, total)
    return bound


class Penalty(NamedTuple):
    """`lasso` and `ridge` have one entry for each group, and are multiplied by `strength`."""

    starts: Index
    lasso: Vector
    ridge: Vector
    lower: Vector
    upper: Vector
    strength: float


@inner_kernel
def penalty_value(penalty: Penalty, beta: Vector, groups: Index) -> float:
    total = 0.0
    for g in groups:
        squares = 0.0
        for j in range(penalty.starts[g], penalty.starts[g + 1]):
            squares += beta[j] ** 2
        total += penalty.lasso[g] * np.sqrt(squares) + penalty.ridge[g] * squares / 2
    return total * penalty.strength
